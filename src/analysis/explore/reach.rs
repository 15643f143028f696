//! Which level a study can reach, and what more samples would buy. It is known before any method runs.

use serde::Serialize;
use ts_rs::TS;

use super::power::sampled_genes;
use super::wording::noun;
use crate::methods::{Method, bulk};
use crate::progress::Progress;
use crate::results::Estimate;
use crate::stats::tails::{critical_value, student_two_sided};
use crate::stats::{mean, median, variance};
use crate::study::{DataKind, Study, depth};

/// The p-value that a test of all genes demands, roughly, and the normal deviate for a power of 80%.
const DEMANDED: f64 = 1e-3;
const POWER: f64 = 0.84;
/// The standard errors that tell one cell type from the rest at 5%, with the same power.
const TO_PLACE: f64 = 1.96 + POWER;
/// What moderation commonly adds to the degrees of freedom.
const PRIOR_DF: f64 = 4.0;
/// A change that real studies have many of: 3-fold, or 15 points of methylation.
const LARGE: [f64; 2] = [1.585, 0.15];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum AnswerLevel {
    Tissue,
    Cause,
    Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Reach {
    pub level: AnswerLevel,
    /// The level, in a sentence.
    pub summary: &'static str,
    /// Why it cannot go beyond the whole tissue.
    pub obstacle: Option<String>,
    /// The changes that it can find and place, and those that a larger study could.
    pub sizes: Option<String>,
}

impl Reach {
    pub fn of(study: &Study) -> Self {
        let obstacle = match study.cell_types.len() {
            1 => Some(
                "Telling the mix from the cells takes a reference for this tissue, or its proportions."
                    .to_owned(),
            ),
            _ => Method::ALL[0].obstacle(study),
        };
        let (is_beta, error) = (study.kind == DataKind::Methylation, typical_error(study));
        let samples = (0..study.samples.len()).filter(|&sample| study.design.compares(sample)).count() as f64;
        let found = |times: f64| {
            let df = (times * samples - 2.0).max(1.0) + PRIOR_DF;
            (critical_value(DEMANDED, |t| student_two_sided(t, df)) + POWER) * error / times.sqrt()
        };
        // A change is put down to a cell type by how it grows with that type's share.
        let placed =
            |times: f64| (TO_PLACE * error / times.sqrt() / spread_of_shares(study)).max(found(times));
        let (large, size) = (LARGE[usize::from(is_beta)], |change| size_in_words(change, is_beta));
        let level = match obstacle {
            Some(_) => AnswerLevel::Tissue,
            None if placed(1.0) <= large => AnswerLevel::Place,
            None => AnswerLevel::Cause,
        };
        let sizes = (error > 0.0).then(|| {
            let start = format!("A typical {} is found from about {}", noun(study.kind), size(found(1.0)));
            let needed = samples * (placed(1.0) / large).powi(2);
            match level {
                AnswerLevel::Place => format!(
                    "{start} and placed from {}; twice the samples would make that {} and {}.",
                    size(placed(1.0)), size(found(2.0)), size(placed(2.0))
                ),
                AnswerLevel::Cause if needed < 1000.0 => format!(
                    "{start}, or {} with twice the samples. Placing a change of {} by its own data takes about {} samples.",
                    size(found(2.0)), size(large), 10.0 * (needed / 10.0).ceil()
                ),
                _ => format!("{start}, or {} with twice the samples.", size(found(2.0))),
            }
        });
        let summary = match level {
            AnswerLevel::Tissue => "This study can show what differs in the whole tissue, but not why.",
            AnswerLevel::Cause if study.reference.is_some() => {
                "This study can tell a change in the mix from one inside cells. It will place a change mostly where the reference shows that few cell types express the gene."
            }
            AnswerLevel::Cause => {
                "This study can tell a change in the mix from one inside cells, but will place few in a cell type."
            }
            AnswerLevel::Place => {
                "This study can tell a change in the mix from one inside cells, and can place large changes in a cell type."
            }
        };
        Self { level, summary, obstacle, sizes }
    }
}

/// The median standard error of the whole tissue's change, in log2 or in beta. NaN if there is no one change.
fn typical_error(study: &Study) -> f64 {
    let mut study = study.whole_tissue();
    study.expression = study.expression.select_genes(&sampled_genes(&study));
    if let Some(depth) = depth::trimmed_ratios(&study.expression, study.kind) {
        study.expression = study.expression.with_depth(&depth);
    }
    let Ok(effects) = bulk::run(&study, &Progress::silent()) else { return f64::NAN };
    let error = |estimate: &Estimate| match study.kind {
        DataKind::Methylation => estimate.standard_error,
        _ => estimate.log2_fold_change / estimate.statistic,
    };
    let errors = effects.estimates.iter().map(error).filter(|error| error.is_finite());
    median(&mut Vec::from_iter(errors)) * super::power::span(&study)
}

/// The coefficient of variation of a share within the groups, each cell type counting by its size.
fn spread_of_shares(study: &Study) -> f64 {
    let groups = study.design.shown_groups();
    let spread = |k: usize| {
        let shares = |samples: &[usize]| Vec::from_iter(samples.iter().map(|&i| study.proportions[(i, k)]));
        let variances = groups.iter().filter(|(_, own)| own.len() > 1).map(|(_, own)| variance(&shares(own)));
        mean(&Vec::from_iter(variances)).sqrt()
    };
    (0..study.cell_types.len()).map(spread).sum::<f64>().max(f64::MIN_POSITIVE)
}

fn size_in_words(change: f64, is_beta: bool) -> String {
    match change.exp2() {
        _ if is_beta => format!("{:.1} percentage points", 100.0 * change.min(1.0)),
        fold @ ..1.2 => format!("{fold:.2}-fold"),
        fold @ ..2.95 => format!("{fold:.1}-fold"),
        fold => format!("{fold:.0}-fold"),
    }
}
