use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::results::Estimate;

/// What counts as a hit, in every view, file and sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Thresholds {
    pub fdr: f64,
    /// The least absolute log2 fold change.
    pub fold_change: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { fdr: 0.05, fold_change: 0.0 }
    }
}

impl Thresholds {
    /// A row without a fold change is judged by its FDR alone: often the gene is off in one group.
    #[inline]
    pub fn is_hit(&self, estimate: &Estimate) -> bool {
        let size = estimate.log2_fold_change.abs();
        estimate.fdr < self.fdr && (size >= self.fold_change || size.is_nan())
    }

    #[inline]
    pub fn call(&self, estimate: &Estimate) -> Verdict {
        match direction(estimate) {
            _ if !self.is_hit(estimate) => Verdict::None,
            sign if sign > 0.0 => Verdict::Up,
            sign if sign < 0.0 => Verdict::Down,
            _ => Verdict::Changed,
        }
    }
}

/// What a row says under some thresholds. The page knows these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(rename = "HitVerdict")]
pub enum Verdict {
    None = 0,
    Up = 1,
    Down = 2,
    /// A hit with no direction, as in a test of all groups at once.
    Changed = 3,
}

/// A number with the sign of the change, or NaN.
pub(super) fn direction(estimate: &Estimate) -> f64 {
    if estimate.effect.is_nan() { estimate.log2_fold_change } else { estimate.effect }
}
