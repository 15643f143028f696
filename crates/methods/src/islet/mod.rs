//! ISLET (Feng and others, 2023): a linear mixed model for several samples from each subject, in which every
//! subject has a level of its own in every cell type.

mod em;
mod fit;
mod frame;
mod model;
mod profile;
mod scoring;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::fit::Fitter;
use self::frame::Frame;
use self::model::Model;
use self::scoring::Criterion;
use super::{About, MethodError};
use crate::linalg::Matrix;
use crate::linalg::simd::dot;
use crate::notice::Notice;
use crate::parallel::map_blocks;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::tails::{NORMAL_95, chi_squared_upper, student_95, student_two_sided};
use crate::study::Study;

pub const ABOUT: About = About {
    name: "ISLET",
    summary: "For several samples from each subject: compares groups, allowing for each subject's own level in each cell type.",
    citation: "Feng and others (2023), Genome Biology 24:174",
    caveat: Some(
        "When slopes are tested, the effect is per unit of time, and there are no means or fold change.",
    ),
    paired: false,
    repeated: true,
    needs_subjects: true,
    cost: 5.0,
    profile: Some(profile::profile),
    ..About::REGRESSION
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Fit and test
    /// How the variances are estimated, and which test follows.
    #[schemars(extend("fault" = true))]
    pub fit: MixedFit,
    /// # Time column
    /// Test whether the groups change at different rates along this numeric covariate, and not whether their levels differ.
    pub time: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MixedFit {
    /// # REML and t test
    /// Keeps false positives at their stated rate even with few subjects.
    #[default]
    Reml,
    /// # Maximum likelihood
    /// The likelihood ratio test, which makes too many calls with fewer than about 50 subjects.
    MaximumLikelihood,
    /// # Fourteen EM updates
    /// The likelihood ratio test as the authors' package makes it, stopping before the fit has converged.
    FourteenUpdates,
}

impl Options {
    pub fn published() -> Self {
        Self { fit: MixedFit::FourteenUpdates, time: None }
    }
}

/// The results of several genes, one after another.
#[derive(Default)]
struct Fits {
    estimates: Vec<Estimate>,
    subject_variances: Vec<f64>,
    dfs: Vec<f64>,
    residual_variances: Vec<f64>,
    twice_log_likelihoods: Vec<f64>,
    parameters: Vec<f64>,
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let model =
        Model::new(study, options.time.as_deref().map(|name| model::find_time(study, name)).transpose()?)?;
    model.check_subjects(study)?;
    let reduced = if options.fit == MixedFit::Reml { Vec::new() } else { model.reduced_frames(study) };
    let intervals = Intervals::new();
    let scratch = || (Fitter::new(&model), vec![0.0; study.samples.len()]);
    let blocks = map_blocks(study.genes(), 8, progress, scratch, |(fitter, values), genes| {
        let mut fits = Fits::default();
        for gene in genes {
            study.expression.read(gene, values);
            test_gene(fitter, values, options.fit, &reduced, &intervals, &mut fits);
        }
        fits
    })?;

    let joined = |part: fn(&Fits) -> &Vec<f64>| blocks.iter().flat_map(part).copied().collect::<Vec<f64>>();
    let parameters = joined(|fits| &fits.parameters);
    let mut effects = Effects {
        cell_types: study.cell_types.clone(),
        estimates: blocks.iter().flat_map(|fits| &fits.estimates).copied().collect(),
        extras: vec![Extra::new(
            "subject_variance",
            "The variance between subjects of the cell type's level.",
            joined(|fits| &fits.subject_variances),
        )],
        gene_extras: vec![Extra::new(
            "residual_variance",
            "The variance left within a subject.",
            joined(|fits| &fits.residual_variances),
        )],
        parameters: Some(Matrix::new(study.genes(), profile::width(&model), parameters)),
        ..Effects::default()
    };
    if options.fit == MixedFit::Reml {
        effects.extras.push(Extra::new("df", "The t test's degrees of freedom.", joined(|fits| &fits.dfs)));
    } else {
        let meaning = "Twice the full model's log-likelihood, without its constant.";
        effects.gene_extras.push(Extra::new(
            "twice_log_likelihood",
            meaning,
            joined(|fits| &fits.twice_log_likelihoods),
        ));
    }
    if let Some(time) = model.time {
        let time = &study.design.covariates[time].name;
        effects.notices.push(Notice::info(format!(
            "ISLET compared slopes: each effect is a difference in the change per unit of {time}."
        )));
    }
    effects.adjust_p_values();
    Ok(effects)
}

fn test_gene<'a>(
    fitter: &mut Fitter<'a>,
    values: &[f64],
    kind: MixedFit,
    reduced: &'a [Option<Frame>],
    intervals: &Intervals,
    out: &mut Fits,
) {
    let (model, first) = (fitter.model, out.estimates.len());
    let fitted = fit(fitter, &model.frame, values, kind);
    let or_missing = |value: f64| if fitted.is_ok() { value } else { f64::NAN };
    out.residual_variances.push(or_missing(fitter.residual_variance));
    out.subject_variances
        .extend(fitter.ratios.iter().map(|ratio| or_missing(ratio * fitter.residual_variance)));
    out.twice_log_likelihoods.push(fitted.unwrap_or(f64::NAN));
    out.parameters.extend(profile::parameters(fitter).map(or_missing));
    for k in 0..model.types {
        let (estimate, df) = match (fitted, model.tested(k)) {
            (Ok(_), Some(tested)) => wald_test(fitter, k, tested, kind, intervals),
            (Ok(_), None) => (Estimate::untested(Status::CellTypeAbsent), f64::NAN),
            (Err(status), _) => (Estimate::untested(status), f64::NAN),
        };
        out.estimates.push(estimate);
        out.dfs.push(df);
    }

    let Ok(full) = fitted else { return };
    for (frame, estimate) in reduced.iter().zip(&mut out.estimates[first..]) {
        match frame.as_ref().map(|frame| fit(fitter, frame, values, kind)) {
            Some(Ok(without)) => {
                estimate.statistic = (full - without).max(0.0);
                estimate.p_value = chi_squared_upper(estimate.statistic, 1.0);
            }
            Some(Err(status)) => *estimate = Estimate::untested(status),
            None => {}
        }
    }
}

/// Returns twice the log-likelihood.
fn fit<'a>(fitter: &mut Fitter<'a>, frame: &'a Frame, values: &[f64], kind: MixedFit) -> Result<f64, Status> {
    if !fitter.load(frame, values) {
        return Err(Status::NoVariance);
    }
    let likelihood = match kind {
        MixedFit::Reml => fitter.maximise(Criterion::Restricted),
        MixedFit::MaximumLikelihood => fitter.maximise(Criterion::Full),
        MixedFit::FourteenUpdates => Some(fitter.expectation_maximisation(14)),
    };
    likelihood.filter(|value| value.is_finite()).ok_or(Status::NotConverged)
}

/// The estimate and its degrees of freedom. Without REML, a likelihood ratio test then replaces this one.
fn wald_test(
    fitter: &mut Fitter,
    k: usize,
    tested: usize,
    kind: MixedFit,
    intervals: &Intervals,
) -> (Estimate, f64) {
    let (model, effect) = (fitter.model, fitter.coefficients[tested]);
    let estimate = if model.time.is_some() {
        Estimate { effect, ..Estimate::EMPTY }
    } else {
        let reference = dot(&model.reference_levels[k], &fitter.coefficients);
        Estimate { effect, ..Estimate::from_means(reference, reference + effect) }
    };
    let error = fitter.standard_error(tested);
    if kind != MixedFit::Reml {
        return (estimate.with_error(error, NORMAL_95), f64::NAN);
    }
    let df = fitter.satterthwaite_df(tested);
    let estimate = estimate.with_error(error, intervals.critical(df));
    (Estimate { p_value: student_two_sided(estimate.statistic, df), ..estimate }, df)
}

/// Student's 95% quantile at any degrees of freedom from 1. Its log is smooth in `1 / df`, and is interpolated.
struct Intervals(Vec<f64>);

impl Intervals {
    const STEPS: usize = 256;

    fn new() -> Self {
        let quantile =
            |step: usize| if step == 0 { NORMAL_95 } else { student_95(Self::STEPS as f64 / step as f64) };
        Self((0..=Self::STEPS).map(|step| quantile(step).ln()).collect())
    }

    fn critical(&self, df: f64) -> f64 {
        let position = Self::STEPS as f64 / df;
        let step = (position as usize).min(Self::STEPS - 1);
        (self.0[step] + (position - step as f64) * (self.0[step + 1] - self.0[step])).exp()
    }
}
