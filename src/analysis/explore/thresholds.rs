use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::wording::rounded;
use crate::results::Estimate;

/// What counts as a hit, in every view, file and sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct Thresholds {
    pub fdr: f64,
    /// The least absolute log2 fold change.
    pub fold_change: f64,
    /// The least absolute effect, which for methylation is a difference in beta.
    pub difference: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { fdr: 0.05, fold_change: 0.0, difference: 0.0 }
    }
}

impl Thresholds {
    #[inline]
    pub fn is_hit(&self, estimate: &Estimate) -> bool {
        estimate.fdr < self.fdr && self.is_large(estimate.log2_fold_change, estimate.effect)
    }

    /// A size that is not known passes no threshold but zero.
    #[inline]
    pub(super) fn is_large(&self, log2_fold_change: f64, effect: f64) -> bool {
        let passes = |size: f64, least: f64| least == 0.0 || size.abs() >= least;
        passes(log2_fold_change, self.fold_change) && passes(effect, self.difference)
    }

    /// Whether the row passes the FDR, and lacks the size that a threshold asks about.
    pub(super) fn cannot_size(&self, estimate: &Estimate) -> bool {
        let lacks = |size: f64, least: f64| least > 0.0 && size.is_nan();
        estimate.fdr < self.fdr
            && (lacks(estimate.log2_fold_change, self.fold_change) || lacks(estimate.effect, self.difference))
    }

    /// Such as "FDR below 5%; at least 2-fold".
    pub fn in_words(&self) -> String {
        let mut text = format!("FDR below {}%", rounded(100.0 * self.fdr, 10));
        if self.fold_change > 0.0 {
            text += &format!("; at least {}-fold", rounded(self.fold_change.exp2(), 2));
        }
        if self.difference > 0.0 {
            text += &format!("; a difference of at least {}", self.difference);
        }
        text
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
