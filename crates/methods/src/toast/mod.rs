//! TOAST (Li et al., 2019): least squares on proportions and their products with every design variable.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::linear::{Fits, RobustTests, Statistic, Tests, uncalibrated};
use super::{About, MethodError};
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::{CovariateRole, MixtureModel, Study};

const ROLE: CovariateRole = CovariateRole::PerCellType;

pub const ABOUT: About = About {
    name: "TOAST",
    summary: "A fast linear model with a test in each cell type and one of all cell types at once.",
    citation: "Li, Wu, Jin and Wu (2019), doi:10.1093/bioinformatics/btz196",
    caveat: Some("Its statistic is F, which has no sign."),
    covariates: Some(ROLE),
    overall_test: true,
    cost: 0.05,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Floor the smallest variances
    /// Raises the noise of the quietest tenth of the genes, so that tiny changes in them are not called.
    pub shrink_variance: bool,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { shrink_variance: false, robust_errors: true }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { shrink_variance: true, robust_errors: false }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let model = MixtureModel::new(study, ROLE)?;
    let fits = Fits::new(study, &model, &progress.part(0.3))?;
    let variances = if options.shrink_variance { fits.floored_variances() } else { fits.variances() };
    let tests = Tests::new(study, &model, fits.residual_df).squared();
    let mut effects = fits.test(study, &tests, &variances, &progress.part(0.2))?;
    effects.gene_extras = fits.joint_test(&variances);
    if options.robust_errors {
        RobustTests::new(study, &model, Statistic::Fisher, &effects)
            .correct(&mut effects, &progress.part(0.5))?;
    } else {
        progress.advance(0.5)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }
    effects.adjust_p_values();
    Ok(effects)
}
