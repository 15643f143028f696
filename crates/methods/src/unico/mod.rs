//! Unico (Chen, Rahmani et al., 2024): hidden levels with a full covariance between cell types, fitted by moments.

mod cone;
mod fit;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::fit::{Genes, LEAST_ENTRY, Problem};
use super::linear::{
    self, GeneFit, RobustTests, Statistic, change, joint_columns, lane_groups, reference_levels, uncalibrated,
};
use super::{About, MethodError};
use crate::linalg::{Matrix, combine_rows, row_products};
use crate::notice::Notice;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Profiler, Status};
use crate::stats::tails::{NORMAL_95, fisher_upper, normal_two_sided, student_95, student_two_sided};
use crate::stats::{mean, variance};
use crate::study::{CovariateRole, DesignError, MixtureModel, Study};

const ROLE: CovariateRole = CovariateRole::Shared;
/// Genes in one parallel task.
const TASK: usize = 16;
/// For each coefficient. About here the two tests are level in simulations that suit the parametric one.
const SAMPLES_FOR_ASYMPTOTIC: usize = 16;

pub const ABOUT: About = About {
    name: "Unico",
    summary: "Like TCA, but lets cell types vary together from person to person, and assumes no distribution to fit that.",
    citation: "Chen, Rahmani et al. (2024), doi:10.1101/2024.01.27.577588",
    max_cell_types: 16,
    cost: 2.5,
    profile: Some(profile),
    ..About::REGRESSION
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// # By the size of the study
    /// Asymptotic with at least 16 samples for each coefficient, else parametric: the better calibrated of the two.
    BySize,
    /// # Parametric
    /// Student's test in a weighted regression. It makes too many calls when the groups' noise differs.
    Parametric,
    /// # Asymptotic
    /// Assumes no distribution. It makes many false calls in small studies.
    Asymptotic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Test
    /// How an effect's error is estimated.
    #[schemars(extend("fault" = true))]
    pub test: Test,
    /// # Leave out samples beyond
    /// In standard deviations from a gene's mean. It ignores groups and cell mix, so it can discard real signal.
    #[schemars(range(min = 1.0, max = 100.0))]
    pub outlier_sd: Option<f64>,
    /// # Penalty on the covariance
    /// Larger values pull the covariance between cell types towards zero.
    #[schemars(range(min = 0.0001, max = 100.0))]
    pub penalty: f64,
    /// # Keep reference levels positive
    /// Applies while the covariance is fitted. Results then depend on which group is the reference.
    #[schemars(extend("fault" = true))]
    pub non_negative: bool,
    /// # Stray intercept
    /// Adds to the tests a column that the package has and the model does not. It costs power.
    #[schemars(extend("fault" = true))]
    pub stray_intercept: bool,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls. It replaces only the test that goes by the study's size.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            test: Test::BySize,
            outlier_sd: None,
            penalty: 0.01,
            non_negative: false,
            stray_intercept: false,
            robust_errors: true,
        }
    }
}

impl Options {
    pub fn published() -> Self {
        Self {
            test: Test::Asymptotic,
            outlier_sd: Some(2.0),
            penalty: 0.01,
            non_negative: true,
            stray_intercept: true,
            robust_errors: false,
        }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    analyse(study, options, None, progress)
}

/// [`run`] with each gene's covariance given as a row, in units of the gene's standard deviation.
#[cfg(test)]
pub(crate) fn run_with_covariances(
    study: &Study,
    options: &Options,
    covariances: &Matrix,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    analyse(study, options, Some(covariances), progress)
}

fn analyse(
    study: &Study,
    options: &Options,
    given: Option<&Matrix>,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let model = MixtureModel::new(study, ROLE)?;
    let robust = options.robust_errors && options.test == Test::BySize;
    let (test, notice) = if robust { (Test::Parametric, None) } else { choose_test(options.test, &model) };
    let fitting = progress.part(if robust { 0.85 } else { 1.0 });
    let options = &Options { test, ..options.clone() };
    let (problem, report) = (Problem::new(study, &model, options), Report::new(study, &model, options)?);
    let (types, width) = (study.cell_types.len(), model.columns.rows() + study.cell_types.len().pow(2));
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let mut parameters = Matrix::zeros(study.genes(), width);
    let mut summaries = vec![Summary::NONE; study.genes()];

    let rows = parameters.values_mut().chunks_mut(TASK * width);
    let tasks = effects.estimates.chunks_mut(TASK * types).zip(summaries.chunks_mut(TASK)).zip(rows);
    let scratch = || (Genes::new(&problem), GeneFit::new(&report.levels, model.all_tested().len()));
    parallel::try_for_each(tasks.enumerate(), scratch, |(genes, own), (task, ((out, summaries), rows))| {
        for group in lane_groups(0..summaries.len()) {
            genes.fit(task * TASK + group.start..task * TASK + group.end, given);
            for (lane, i) in group.enumerate() {
                summaries[i] = report.gene(
                    genes,
                    lane,
                    own,
                    &mut rows[i * width..][..width],
                    &mut out[i * types..][..types],
                );
            }
        }
        fitting.advance(summaries.len() as f64 / study.genes() as f64)
    })?;

    let column = |field: fn(&Summary) -> f64| summaries.iter().map(field).collect();
    effects.gene_extras = joint_columns(column(|s| s.joint_statistic), column(|s| s.joint_p_value));
    if robust {
        correct(study, &model, options, &parameters, &mut effects, &progress.part(0.15))?;
    } else {
        effects.notices.extend(notice.into_iter().chain([uncalibrated(ABOUT.name)]));
    }
    effects.adjust_p_values();
    effects.gene_extras.push(Extra::new(
        "samples_used",
        "The samples that the gene's test used.",
        column(|s| s.samples),
    ));
    effects.parameters = Some(parameters);
    Ok(effects)
}

/// Robust errors for the regression that was tested, with its weights and its samples.
fn correct(
    study: &Study,
    model: &MixtureModel,
    options: &Options,
    parameters: &Matrix,
    effects: &mut Effects,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let (types, shares) = (study.cell_types.len(), &study.proportions);
    let product =
        |pair: usize, sample: usize| shares[(sample, pair / types)] * shares[(sample, pair % types)];
    let products = Matrix::from_fn(types * types, study.samples.len(), product);
    let variances = |gene: usize, values: &[f64], out: &mut [f64]| {
        combine_rows(&parameters.row(gene)[model.columns.rows()..], products.values(), out);
        out.iter_mut().for_each(|variance| *variance = variance.max(LEAST_ENTRY));
        if let Some(limit) = options.outlier_sd {
            let (middle, reach) = (mean(values), limit * variance(values).sqrt());
            let outliers = out.iter_mut().zip(values).filter(|(_, value)| (*value - middle).abs() > reach);
            outliers.for_each(|(variance, _)| *variance = f64::INFINITY);
        }
    };
    RobustTests::new(study, model, Statistic::Student, effects)
        .with_fitted_weights(types * (types + 1) / 2)
        .correct_weighted(effects, progress, variances)
}

fn choose_test(asked: Test, model: &MixtureModel) -> (Test, Option<Notice>) {
    if asked != Test::BySize {
        return (asked, None);
    }
    let (samples, coefficients) = (model.columns.cols(), model.columns.rows());
    let large = samples >= SAMPLES_FOR_ASYMPTOTIC * coefficients;
    let (test, name) =
        if large { (Test::Asymptotic, "asymptotic") } else { (Test::Parametric, "parametric") };
    let text = format!(
        "Unico used its {name} test, the better calibrated with {samples} samples for {coefficients} coefficients."
    );
    (test, Some(Notice::info(text)))
}

#[derive(Clone, Copy)]
struct Summary {
    samples: f64,
    joint_statistic: f64,
    joint_p_value: f64,
}

impl Summary {
    const NONE: Self = Self { samples: f64::NAN, joint_statistic: f64::NAN, joint_p_value: f64::NAN };
}

struct Report<'a> {
    model: &'a MixtureModel,
    options: &'a Options,
    levels: Matrix,
    coefficients: usize,
    /// By degrees of freedom, from 1; they vary with the samples left out.
    critical: Vec<f64>,
}

impl<'a> Report<'a> {
    fn new(study: &Study, model: &'a MixtureModel, options: &'a Options) -> Result<Self, DesignError> {
        let (samples, coefficients) =
            (study.samples.len(), model.columns.rows() + usize::from(options.stray_intercept));
        if samples <= coefficients {
            return Err(DesignError::TooFewSamples { samples, coefficients });
        }
        let critical = parallel::map(1..samples - coefficients + 1, |df| student_95(df as f64));
        Ok(Self { model, options, levels: reference_levels(study, model), coefficients, critical })
    }

    /// Fills the parameters and estimates of the gene in `lane`.
    fn gene(
        &self,
        genes: &Genes,
        lane: usize,
        own: &mut GeneFit,
        parameters: &mut [f64],
        out: &mut [Estimate],
    ) -> Summary {
        let [scale, samples, squares] =
            [genes.scale, genes.samples_used, genes.squares].map(|v| v.as_array()[lane]);
        let (df, first) = (samples - self.coefficients as f64, self.model.all_tested().start);
        genes.parameters(lane, parameters);
        let solved = own.take(&genes.regression, lane, scale) && df >= 1.0;
        if !solved || !genes.converged(lane) {
            out.fill(Estimate::untested(if solved { Status::NotConverged } else { Status::Singular }));
            return Summary::NONE;
        }
        let coefficients = &mut parameters[..self.levels.cols()];
        if self.options.stray_intercept {
            // It absorbs part of every level, so those come from the fit before.
            row_products(coefficients, self.levels.values(), coefficients.len(), &mut own.levels);
        } else {
            coefficients.copy_from_slice(own.coefficients());
        }

        let (variance, tested) = (squares * scale * scale / df, own.tested().len());
        for ((out, position), &level) in out.iter_mut().zip(&self.model.tested).zip(&own.levels) {
            let Some(j) = position.first().map(|j| j - first) else {
                *out = Estimate::untested(Status::Singular);
                continue;
            };
            let estimate = change(level, own.tested()[j]);
            *out = if self.options.test == Test::Parametric {
                let error = (variance * own.covariance[j * tested + j]).sqrt();
                let estimate = estimate.with_error(error, self.critical[df as usize - 1]);
                Estimate { p_value: student_two_sided(estimate.statistic, df), ..estimate }
            } else {
                let error =
                    if squares > 0.0 { scale * genes.sandwich[j].as_array()[lane].sqrt() } else { 0.0 };
                let estimate = estimate.with_error(error, NORMAL_95);
                Estimate { p_value: normal_two_sided(estimate.statistic), ..estimate }
            };
        }
        let joint_statistic = own.joint_statistic(variance);
        Summary { samples, joint_statistic, joint_p_value: fisher_upper(joint_statistic, tested as f64, df) }
    }
}

/// The best linear guess at the hidden levels. `parameters` are the coefficients and then the covariance.
fn profile<'a>(study: &'a Study, parameters: &'a Matrix) -> Profiler<'a> {
    linear::profiler(study, ROLE, parameters, |covariance, proportions, k, shares| {
        let (types, mut totals) = (proportions.rows(), vec![0.0; shares.len()]);
        // The type's own row comes last, and stays.
        for j in (k + 1..types).chain(0..=k) {
            combine_rows(&covariance[j * types..][..types], proportions.values(), shares);
            totals
                .iter_mut()
                .zip(&*shares)
                .zip(proportions.row(j))
                .for_each(|((total, share), p)| *total += share * p);
        }
        let scaled = shares.iter_mut().zip(totals).filter(|(_, total)| *total > LEAST_ENTRY);
        scaled.for_each(|(share, total)| *share /= total);
    })
}
