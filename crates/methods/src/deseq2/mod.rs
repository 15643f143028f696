//! DESeq2 (Love, Huber and Anders, 2014) with proportion × group interactions: a negative binomial
//! regression with a log link, whose dispersions are shrunk towards a trend over all genes.

mod dispersion;
mod glm;
mod local;
mod prior;
mod trend;
mod wald;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::glm::{Fitter, Regression};
use self::prior::Prior;
use super::count_model::genes_per_block;
use super::linear::{confirm, uncalibrated};
use super::{About, MethodError};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Extra, Status};
use crate::study::{DataKind, Study};

pub const ABOUT: About = About {
    name: "DESeq2",
    summary: "The usual bulk test for read counts, with a term for each cell type's proportion in each group.",
    citation: "Love, Huber and Anders (2014), doi:10.1186/s13059-014-0550-8",
    caveat: Some(
        "DESeq2 mixes cell types on the log scale, whereas RNA adds up. Its fold change and means are those of \
         the tissue extrapolated to a pure sample of the cell type, not the cell type's own.",
    ),
    kinds: &[DataKind::Counts],
    overall_test: true,
    cost: 2.8,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Plain size factors
    /// Use DESeq2's median-of-ratios size factors in place of the study's, which allow for the cell mix.
    pub median_of_ratios: bool,
    /// # Dispersion trend
    /// How the typical noise of a gene depends on its mean count.
    pub trend: TrendShape,
    /// # Treat both groups alike
    /// Centre the tested variable, so that DESeq2's slight penalty on coefficients does not favour the reference group.
    #[schemars(extend("fault" = true))]
    pub centre: bool,
    /// # Robust errors
    /// A change must also show, with robust errors, in the mixture on the linear scale. Without this, half of the calls can be false.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TrendShape {
    /// # Parametric
    /// Falls with the mean towards a constant. If that does not fit, the local trend is used.
    Parametric,
    /// # Local
    /// A smooth curve of any shape.
    Local,
    /// # Constant
    /// The same for every gene.
    Mean,
}

impl Default for Options {
    fn default() -> Self {
        Self { median_of_ratios: false, trend: TrendShape::Parametric, centre: true, robust_errors: true }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { median_of_ratios: true, centre: false, robust_errors: false, ..Self::default() }
    }
}

/// What a gene says of itself, before the others are consulted. NaN for a gene without reads.
#[derive(Clone, Copy)]
struct GeneWise {
    base_mean: f64,
    dispersion: f64,
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let regression = Regression::new(study, options)?;
    let (size, types) = (regression.size, study.cell_types.len());
    let block = genes_per_block(study.samples.len(), size);

    // Each gene's coefficients are kept, since both searches for its dispersion use the same means.
    let width = size + 2;
    let mut first_fits = vec![f64::NAN; study.genes() * width];
    let fitter = || Fitter::new(&regression);
    fill_blocks(&mut first_fits, width, block, &progress.part(0.5), fitter, |fitter, genes, out| {
        for (gene, out) in genes.zip(out.chunks_exact_mut(width)) {
            if fitter.read(study, gene) {
                let GeneWise { base_mean, dispersion } = dispersion::gene_wise(fitter);
                out[..size].copy_from_slice(&fitter.coefficients);
                out[size..].copy_from_slice(&[base_mean, dispersion]);
            }
        }
    })?;
    let gene_wise: Vec<GeneWise> = first_fits
        .chunks(width)
        .map(|fit| GeneWise { base_mean: fit[size], dispersion: fit[size + 1] })
        .collect();

    let mut effects = Effects { cell_types: study.cell_types.clone(), ..Effects::default() };
    let prior = Prior::estimate(&gene_wise, options.trend, regression.residual_df, &mut effects.notices);

    let blocks = map_blocks(study.genes(), block, &progress.part(0.45), fitter, |fitter, genes| {
        let mut tests = Vec::with_capacity(genes.len() * types);
        let mut dispersions = Vec::with_capacity(genes.len());
        for gene in genes {
            if fitter.read(study, gene) {
                fitter.set_coefficients(&first_fits[gene * width..][..size]);
                let dispersion = dispersion::shrunken(fitter, gene_wise[gene], &prior);
                wald::test(fitter, dispersion, &mut tests);
                dispersions.push(dispersion);
            } else {
                tests.extend((0..types).map(|_| (Estimate::untested(Status::LowExpression), f64::NAN)));
                dispersions.push(f64::NAN);
            }
        }
        (tests, dispersions)
    })?;

    let dispersions = blocks.iter().flat_map(|(_, dispersions)| dispersions).copied().collect();
    let errors;
    (effects.estimates, errors) = blocks.into_iter().flat_map(|(tests, _)| tests).unzip();
    effects.extras =
        vec![Extra::new("log2_fold_change_se", "The standard error of the log2 fold change.", errors)];
    effects.gene_extras = gene_extras(&gene_wise, &prior, dispersions);
    effects.scalars = prior.scalars();
    if options.robust_errors {
        // On the log scale a shift in the mix, or a change in one cell type, moves the coefficients of the others.
        confirm(study, &mut effects, &progress.part(0.05))?;
    } else {
        progress.advance(0.05)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }
    effects.adjust_p_values();
    Ok(effects)
}

fn gene_extras(genes: &[GeneWise], prior: &Prior, dispersions: Vec<f64>) -> Vec<Extra> {
    let each = |value: &dyn Fn(&GeneWise) -> f64| genes.iter().map(value).collect();
    vec![
        Extra::new("base_mean", "The mean count, after dividing by depth.", each(&|gene| gene.base_mean)),
        Extra::new("dispersion_gene", "The dispersion from this gene alone.", each(&|gene| gene.dispersion)),
        Extra::new(
            "dispersion_trend",
            "The typical dispersion of genes with this mean count.",
            each(&|gene| prior.trend.at(gene.base_mean)),
        ),
        Extra::new("dispersion", "The dispersion used in the test.", dispersions),
    ]
}
