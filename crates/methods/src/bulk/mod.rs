//! The ordinary test that ignores cell types, to show what the mixture hid or invented.

mod logarithm;
mod moderation;
mod units;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::logarithm::Logarithm;
use self::units::Units;
use super::linear::{Fits, Tests};
use super::{About, MethodError};
use crate::parallel;
use crate::progress::Progress;
use crate::results::{Effects, Estimate};
use crate::stats::mean;
use crate::study::{CovariateRole, DataKind, MixtureModel, Study};

/// The name of the one cell type in the results.
pub const CELL_TYPE: &str = "bulk";

pub const ABOUT: About = About {
    name: "Bulk",
    summary: "The ordinary test of the whole tissue, which ignores cell types.",
    citation: "Smyth (2004), doi:10.2202/1544-6115.1027",
    caveat: Some("It cannot tell a change inside cells from a change in the mix of cells."),
    overall_test: true,
    repeated: true,
    needs_proportions: false,
    cost: 0.04,
    ..About::REGRESSION
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {}

impl Options {
    pub fn published() -> Self {
        Self {}
    }
}

pub fn run(study: &Study, _: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    let (units, logarithm) = (Units::of(study), Logarithm::new());
    let tissue = &units.study;
    let model = MixtureModel::new(tissue, CovariateRole::Shared)?;
    let fits = Fits::of_responses(tissue, &model, &progress.part(0.9), |gene, scratch, out| {
        units.read(scratch, out, |values| {
            study.expression.read(gene, values);
            take_logs(&logarithm, study.kind, values);
        });
    })?;
    let (variances, df) = moderation::moderate(&fits);
    let tests = Tests::new(tissue, &model, df);
    let mut effects = fits.test(tissue, &tests, &variances, &progress.part(0.1))?;
    if study.kind != DataKind::Methylation {
        parallel::for_each(effects.estimates.chunks_mut(1024), |estimates| {
            let with_effect = estimates.iter_mut().filter(|estimate| !estimate.effect.is_nan());
            with_effect.for_each(|estimate| *estimate = undo_logs(estimate, tests.critical()));
        });
    }
    effects.adjust_p_values();
    Ok(effects)
}

/// Adds half a read first, or where there are no reads a hundredth of the gene's mean, which has no unit.
fn take_logs(logarithm: &Logarithm, kind: DataKind, values: &mut [f64]) {
    let offset = match kind {
        DataKind::Methylation => return,
        DataKind::Counts => 0.5,
        DataKind::Continuous => (0.01 * mean(values).abs()).max(f64::MIN_POSITIVE),
    };
    values.iter_mut().for_each(|value| *value = offset + if *value > 0.0 { *value } else { 0.0 });
    values.iter_mut().for_each(|value| *value = logarithm.of(*value));
}

/// Geometric means and their difference, whose interval holds the midpoint of the two logs fixed.
fn undo_logs(logs: &Estimate, critical: f64) -> Estimate {
    let middle = (logs.mean_reference + logs.effect / 2.0).exp();
    let difference = |log_ratio: f64| 2.0 * middle * (log_ratio / 2.0).sinh();
    let (lower, upper) = (difference(logs.lower), difference(logs.upper));
    let means = Estimate::from_means(logs.mean_reference.exp(), logs.mean_tested.exp());
    Estimate {
        lower,
        upper,
        statistic: logs.statistic,
        p_value: logs.p_value,
        ..means.with_error((upper - lower) / (2.0 * critical), critical)
    }
}
