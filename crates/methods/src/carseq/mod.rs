//! CARseq (Jin, Chen, Lin and Sun, 2021): negative binomial counts whose mean is a mixture of non-negative
//! cell type means, and a likelihood ratio test for each cell type.

mod dispersion;
mod fit;
mod gene;
mod model;
mod shrink;

use std::f64::consts::LN_2;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::fit::Fitter;
use self::gene::{Dispersion, GeneFit, Test};
use self::model::Model;
use super::count_model::genes_per_block;
use super::linear::{RobustTests, Statistic, uncalibrated};
use super::{About, MethodError};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Extra};
use crate::stats::quantile;
use crate::stats::tails::NORMAL_95;
use crate::study::{DataKind, Study};

pub const ABOUT: About = About {
    name: "CARseq",
    summary: "Models read counts as a mixture of cell types, none of which can have negative expression.",
    citation: "Jin, Chen, Lin and Sun (2021), Nature Computational Science 1:253",
    caveat: Some(
        "A cell type's mean is often estimated at exactly zero in one group. The test still holds, but only the \
         shrunken fold change is finite.",
    ),
    kinds: &[DataKind::Counts],
    numeric_phenotype: false,
    overall_test: true,
    cost: 5.0,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Plain size factors
    /// Use median-of-ratios size factors in place of the study's, which allow for the cell mix.
    pub median_of_ratios: bool,
    /// # Refit with the final dispersion
    /// Fit means and dispersion in turn until they agree. Without this, errors include variation that is due to the cell mix.
    #[schemars(extend("fault" = true))]
    pub alternate: bool,
    /// # Small-sample test
    /// With fewer than four samples for each coefficient, as in paired designs, use an F test at the full model's dispersion. The usual test then makes too many calls.
    #[schemars(extend("fault" = true))]
    pub small_sample_test: bool,
    /// # Shrunken fold changes
    /// Also report fold changes that are pulled towards zero where the data say little. P-values do not change.
    pub shrink: bool,
    /// # Width of the shrinkage prior
    /// The prior standard deviation of a group's natural log deviation. By default it is learned from all genes.
    #[schemars(range(min = 0.01, max = 100.0))]
    pub prior_sd: Option<f64>,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            median_of_ratios: false,
            alternate: true,
            small_sample_test: true,
            shrink: true,
            prior_sd: None,
            robust_errors: true,
        }
    }
}

impl Options {
    pub fn published() -> Self {
        Self {
            median_of_ratios: true,
            alternate: false,
            small_sample_test: false,
            robust_errors: false,
            ..Self::default()
        }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let dispersion = if options.alternate { Dispersion::Alternated } else { Dispersion::UpdatedOnce };
    analyse(study, options, progress, |_| dispersion)
}

/// As [`run`], with each gene's θ (the inverse of its dispersion) given for all of its fits.
#[cfg(test)]
pub(crate) fn run_with_theta(
    study: &Study,
    options: &Options,
    theta: &[f64],
    progress: &Progress,
) -> Result<Effects, MethodError> {
    analyse(study, options, progress, |gene| Dispersion::Given(1.0 / theta[gene]))
}

fn analyse(
    study: &Study,
    options: &Options,
    progress: &Progress,
    dispersion: impl Fn(usize) -> Dispersion + Sync,
) -> Result<Effects, MethodError> {
    let mut effects = Effects { cell_types: study.cell_types.clone(), ..Effects::default() };
    let model = Model::new(study, options, &mut effects.notices)?;
    let shrinks = options.shrink && model.sides().is_some();
    let block = genes_per_block(study.samples.len(), model.size).div_ceil(4);
    let fitter = || Fitter::new(&model);

    let testing = progress.part(if shrinks { 0.75 } else { 0.9 });
    let blocks = map_blocks(study.genes(), block, &testing, fitter, |fitter, genes| {
        let mut fits = Fits::with_capacity(genes.len(), &model);
        for gene in genes {
            fits.genes.push(gene::test(fitter, study, gene, dispersion(gene), &mut fits.tests));
            fits.parameters.extend_from_slice(&fitter.full);
        }
        fits
    })?;
    let mut fits = Fits::with_capacity(study.genes(), &model);
    blocks.into_iter().for_each(|block| fits.append(block));
    fits.report(&mut effects);
    if options.robust_errors {
        correct(study, &model, &fits, &mut effects, &progress.part(0.1))?;
    } else {
        progress.advance(0.1)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }

    if shrinks {
        let prior_sd = options.prior_sd.unwrap_or_else(|| learn_prior_sd(&fits.tests));
        let mut shrunken = vec![[f64::NAN; 2]; fits.tests.len()];
        fill_blocks(
            &mut shrunken,
            model.types,
            block,
            &progress.part(0.15),
            fitter,
            |fitter, genes, out| {
                for (gene, out) in genes.zip(out.chunks_exact_mut(model.types)) {
                    if fitter.read(study, gene) {
                        let parameters = &fits.parameters[gene * model.size..][..model.size];
                        shrink::fit(fitter, parameters, fits.genes[gene].dispersion_of_means, prior_sd, out);
                    }
                }
            },
        )?;
        let column = |i: usize| shrunken.iter().map(|pair| pair[i] / LN_2).collect();
        effects.extras.extend([
            Extra::new(
                "shrunken_log2_fold_change",
                "The log2 fold change, pulled towards zero where the data say little.",
                column(0),
            ),
            Extra::new("shrunken_se", "The standard error of the shrunken log2 fold change.", column(1)),
        ]);
        effects.scalars.push(("prior_sd".to_owned(), prior_sd));
    }
    effects.adjust_p_values();
    Ok(effects)
}

/// Scales each likelihood ratio and error by the noise that the residuals show, over what the model assumes.
fn correct(
    study: &Study,
    model: &Model,
    fits: &Fits,
    effects: &mut Effects,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let linearise = |fitter: &mut Fitter, gene: usize, slopes: &mut [Vec<f64>; 2], residuals: &mut [f64]| {
        fitter.read(study, gene);
        fitter.parameters.copy_from_slice(&fits.parameters[gene * model.size..][..model.size]);
        fitter.dispersion = fits.genes[gene].dispersion_of_means;
        fitter.linearise(slopes, residuals);
    };
    let robust = RobustTests::new(study, &model.linear, Statistic::LikelihoodRatio, effects);
    robust.correct_linearised(effects, progress, || Fitter::new(model), linearise)?;
    for ((error, new), old) in effects.extras[0].values.iter_mut().zip(&effects.estimates).zip(&fits.tests) {
        *error *= new.standard_error / old.estimate.standard_error;
    }
    Ok(())
}

/// The normal prior whose 95% range is that of the finite log fold changes.
fn learn_prior_sd(tests: &[Test]) -> f64 {
    let sizes = tests.iter().map(|test| test.estimate.log2_fold_change.abs() * LN_2);
    let sd = quantile(&mut sizes.filter(|size| size.is_finite()).collect::<Vec<_>>(), 0.95) / NORMAL_95;
    if sd.is_nan() { 1.0 } else { sd.max(0.01) }
}

/// The results of several genes, one after another.
struct Fits {
    genes: Vec<GeneFit>,
    tests: Vec<Test>,
    /// The full model's.
    parameters: Vec<f64>,
}

impl Fits {
    fn with_capacity(genes: usize, model: &Model) -> Self {
        Self {
            genes: Vec::with_capacity(genes),
            tests: Vec::with_capacity(genes * model.types),
            parameters: Vec::with_capacity(genes * model.size),
        }
    }

    fn append(&mut self, other: Self) {
        self.genes.extend(other.genes);
        self.tests.extend(other.tests);
        self.parameters.extend(other.parameters);
    }

    fn report(&self, effects: &mut Effects) {
        effects.estimates = self.tests.iter().map(|test| test.estimate).collect();
        let errors = self.tests.iter().map(|test| test.log_ratio_error / LN_2).collect();
        effects.extras =
            vec![Extra::new("log2_fold_change_se", "The standard error of the log2 fold change.", errors)];
        let each = |value: fn(&GeneFit) -> f64| self.genes.iter().map(value).collect();
        effects.gene_extras = vec![
            Extra::new(
                "theta",
                "The inverse of the gene's dispersion: larger means less noisy.",
                each(|gene| 1.0 / gene.dispersion),
            ),
            Extra::new(
                "log_likelihood",
                "The log-likelihood of the full model.",
                each(|gene| gene.log_likelihood),
            ),
        ];
    }
}
