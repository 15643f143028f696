//! CellDMC (Zheng et al., 2018): least squares on proportions, their products with the phenotype, and covariates.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::linear::{Fits, RobustTests, Statistic, Tests, uncalibrated};
use super::{About, MethodError};
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::{CovariateRole, DataKind, MixtureModel, Study};

pub const ABOUT: About = About {
    name: "CellDMC",
    summary: "A fast linear model, made for methylation, in which covariates act on the whole tissue.",
    citation: "Zheng, Breeze, Beck and Teschendorff (2018), doi:10.1038/s41592-018-0213-x",
    overall_test: true,
    cost: 0.05,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Keep methylation effects within ±1
    /// Cuts off estimates larger than beta values allow. Tests, means and intervals stay as they are.
    #[schemars(extend("fault" = true))]
    pub clamp_methylation: bool,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { clamp_methylation: false, robust_errors: true }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { clamp_methylation: true, robust_errors: false }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let model = MixtureModel::new(study, CovariateRole::Shared)?;
    let fits = Fits::new(study, &model, &progress.part(0.3))?;
    let tests = Tests::new(study, &model, fits.residual_df);
    let mut effects = fits.test(study, &tests, &fits.variances(), &progress.part(0.2))?;
    if options.robust_errors {
        RobustTests::new(study, &model, Statistic::Student, &effects)
            .correct(&mut effects, &progress.part(0.5))?;
    } else {
        progress.advance(0.5)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }
    effects.adjust_p_values();
    if options.clamp_methylation && study.kind == DataKind::Methylation {
        effects.estimates.iter_mut().for_each(|estimate| estimate.effect = estimate.effect.clamp(-1.0, 1.0));
    }
    Ok(effects)
}
