use serde::{Deserialize, Serialize};

use crate::results::Estimate;

/// What counts as a hit, in every view, file and sentence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
}
