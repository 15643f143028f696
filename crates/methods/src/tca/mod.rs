//! TCA (Rahmani et al., 2019): each sample has a hidden level in each cell type, with a variance for each type.

mod fit;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::fit::{Fit, Genes, Problem};
use super::linear::{
    self, GeneFit, RobustTests, Statistic, Tests, joint_test, lane_groups, reference_levels, uncalibrated,
};
use super::{About, MethodError};
use crate::linalg::simd::{LANES, dot};
use crate::linalg::{Matrix, combine_rows};
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Profiler, Status};
use crate::study::{CovariateRole, DesignError, MixtureModel, Study};

const ROLE: CovariateRole = CovariateRole::Shared;

pub const ABOUT: About = About {
    name: "TCA",
    summary: "Lets each cell type vary from person to person by its own amount, and estimates each sample's profile.",
    citation: "Rahmani et al. (2019), Cell-type-specific resolution epigenetics without the need for cell sorting \
               or single-cell biology",
    overall_test: true,
    cost: 0.4,
    profile: Some(profile),
    ..About::REGRESSION
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VarianceFit {
    /// # Likelihood
    /// Weights each sample by its expected noise, which leads to the paper's estimates.
    Likelihood,
    /// # Moments
    /// The package's fit, which favours samples that the pass before happened to fit closely.
    Moments,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Fit of the variances
    /// How each cell type's variation between people is estimated.
    #[schemars(extend("fault" = true))]
    pub variance_fit: VarianceFit,
    /// # Put genes on one scale
    /// Divides each gene by its own noise for the fit. Without this, results depend on the data's units.
    #[schemars(extend("fault" = true))]
    pub standardise: bool,
    /// # Stray intercept
    /// Adds to the tests a column that the package has and the model does not. It costs power.
    #[schemars(extend("fault" = true))]
    pub stray_intercept: bool,
    /// # Most passes
    /// Further passes fit the variances to noise, which brings false calls. The fit also stops once it gains little.
    #[schemars(range(min = 1, max = 100))]
    #[schemars(extend("fault" = true))]
    pub max_passes: u32,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            variance_fit: VarianceFit::Likelihood,
            standardise: true,
            stray_intercept: false,
            max_passes: 2,
            robust_errors: true,
        }
    }
}

impl Options {
    pub fn published() -> Self {
        Self {
            variance_fit: VarianceFit::Moments,
            standardise: false,
            stray_intercept: true,
            max_passes: 10,
            robust_errors: false,
        }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let model = MixtureModel::new(study, ROLE)?;
    let (samples, coefficients) =
        (study.samples.len(), model.columns.rows() + usize::from(options.stray_intercept));
    if samples <= coefficients {
        return Err(DesignError::TooFewSamples { samples, coefficients }.into());
    }
    let problem = Problem::new(study, &model, options);
    let mut fit = problem.fit(&progress.part(0.6))?;
    let mut effects = test(&problem, &model, &mut fit, (samples - coefficients) as f64, &progress.part(0.1))?;

    let (types, parameters) = (study.cell_types.len(), fit.parameters(model.columns.rows()));
    if options.robust_errors {
        let variances = |gene: usize, _: &[f64], out: &mut [f64]| {
            combine_rows(&parameters.row(gene)[model.columns.rows()..], problem.squares.values(), out);
        };
        let robust = RobustTests::new(study, &model, Statistic::Student, &effects).with_fitted_weights(types);
        robust.correct_weighted(&mut effects, &progress.part(0.3), variances)?;
    } else {
        progress.advance(0.3)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }
    effects.adjust_p_values();

    let spreads =
        parameters.iter_rows().flat_map(|row| row[model.columns.rows()..][..types].iter().map(|v| v.sqrt()));
    let meaning = "The standard deviation of the cell type's level from person to person.";
    effects.extras.push(Extra::new("sigma", meaning, spreads.collect()));
    effects.scalars = vec![
        ("tau".to_owned(), fit.noise.sqrt()),
        ("passes".to_owned(), f64::from(fit.passes)),
        ("log_likelihood".to_owned(), fit.log_likelihood),
    ];
    effects.parameters = Some(parameters);
    Ok(effects)
}

/// Weighted least squares under the fitted variances.
fn test(
    problem: &Problem,
    model: &MixtureModel,
    fit: &mut Fit,
    df: f64,
    progress: &Progress,
) -> Result<Effects, Cancelled> {
    let (study, stray_intercept, noise) = (problem.study, problem.options.stray_intercept, fit.noise);
    let (tests, levels) = (Tests::new(study, model, df), reference_levels(study, model));
    let (types, tested, width) = (study.cell_types.len(), model.all_tested().len(), fit.rows.cols());
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let mut joint = vec![f64::NAN; study.genes()];

    let rows = fit.rows.values_mut().chunks_mut(fit::TASK * width);
    let tasks = effects.estimates.chunks_mut(fit::TASK * types).zip(joint.chunks_mut(fit::TASK)).zip(rows);
    let scratch = || (Genes::new(problem), GeneFit::new(&levels, tested), tests.scratch());
    parallel::try_for_each(
        tasks.enumerate(),
        scratch,
        |(genes, own, scratch), (task, ((out, joint), rows))| {
            let first = task * fit::TASK;
            for (group, rows) in lane_groups(first..first + joint.len()).zip(rows.chunks_mut(LANES * width)) {
                let squares = genes.test(group.clone(), rows, noise);
                for (lane, (gene, row)) in group.zip(rows.chunks_exact_mut(width)).enumerate() {
                    let (out, scale) = (&mut out[(gene - first) * types..][..types], row[width - 1]);
                    if !own.take(&genes.means, lane, scale) {
                        out.fill(Estimate::untested(Status::Singular));
                        continue;
                    }
                    let variance = squares.as_array()[lane] * scale * scale / df;
                    tests.report(&own.levels, own.tested(), &own.covariance, variance, scratch, out);
                    if stray_intercept {
                        use_last_pass(&levels, model, row, scale, out);
                    } else {
                        row.iter_mut().zip(own.coefficients()).for_each(|(to, value)| *to = value / scale);
                    }
                    joint[gene - first] = own.joint_statistic(variance);
                }
            }
            progress.advance(joint.len() as f64 / study.genes() as f64)
        },
    )?;
    effects.gene_extras = joint_test(joint, tested as f64, df);
    Ok(effects)
}

/// The stray intercept absorbs part of every level, so means and effects are those of the fit without it.
fn use_last_pass(levels: &Matrix, model: &MixtureModel, row: &[f64], scale: f64, out: &mut [Estimate]) {
    for ((estimate, own), weights) in out.iter_mut().zip(&model.tested).zip(levels.iter_rows()) {
        if let ([j], true) = (&own[..], estimate.standard_error > 0.0) {
            let fitted = linear::change(scale * dot(weights, &row[..weights.len()]), scale * row[*j]);
            let critical = (estimate.upper - estimate.effect) / estimate.standard_error;
            let fitted = fitted.with_error(estimate.standard_error, critical);
            *estimate = Estimate { statistic: estimate.statistic, p_value: estimate.p_value, ..fitted };
        }
    }
}

/// The expected hidden levels, given the bulk value. `parameters` are the coefficients and then the variances.
fn profile<'a>(study: &'a Study, parameters: &'a Matrix) -> Profiler<'a> {
    linear::profiler(study, ROLE, parameters, |variances, proportions, k, shares| {
        shares.fill(variances[proportions.rows()]);
        for (row, variance) in proportions.iter_rows().zip(variances) {
            shares.iter_mut().zip(row).for_each(|(total, p)| *total += p * p * variance);
        }
        shares.iter_mut().zip(proportions.row(k)).for_each(|(total, p)| *total = p * variances[k] / *total);
    })
}
