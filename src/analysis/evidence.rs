//! One scale for the evidence of every method, whatever its own statistic.

use crate::results::{Effects, Estimate};
use crate::stats::median;

/// Smaller p-values count as this.
const SMALLEST_P: f64 = 1e-300;
/// Too little to reorder two different p-values that matter.
const TIE_BREAK: f64 = 1e-9;

/// `-log₁₀` of the p-value, or else of 1 − posterior; negative for a fall, and NaN for no test.
pub struct Evidence<'a> {
    effects: &'a Effects,
    posterior: Option<&'a [f64]>,
}

impl<'a> Evidence<'a> {
    pub fn of(effects: &'a Effects) -> Self {
        let has_p_values = || effects.estimates.iter().any(|estimate| !estimate.p_value.is_nan());
        Self { effects, posterior: effects.extra("posterior").filter(|_| !has_p_values()) }
    }

    pub fn is_posterior(&self) -> bool {
        self.posterior.is_some()
    }

    /// Without its sign. `row` is a position among the estimates.
    pub fn strength(&self, row: usize) -> f64 {
        let chance = match self.posterior {
            Some(posterior) => (1.0 - posterior[row]).clamp(f64::EPSILON, 1.0),
            None => self.effects.estimates[row].p_value.clamp(SMALLEST_P, 1.0),
        };
        -chance.log10()
    }

    pub fn at(&self, row: usize) -> f64 {
        let estimate = &self.effects.estimates[row];
        // P-values from permutations tie at their floor, where the statistic still tells genes apart.
        let size = estimate.statistic.abs();
        let tie_break = if size.is_nan() { 0.0 } else { TIE_BREAK * (1.0 - 1.0 / (1.0 + size)) };
        let strength = tie_break + self.strength(row);
        if is_fall(estimate) { -strength } else { strength }
    }
}

/// A row may have a fold change without an effect.
pub fn is_fall(estimate: &Estimate) -> bool {
    estimate.effect < 0.0 || estimate.effect.is_nan() && estimate.log2_fold_change < 0.0
}

/// The median of the values that are not NaN. `space` saves an allocation a row.
pub fn median_of(values: impl Iterator<Item = f64>, space: &mut Vec<f64>) -> f64 {
    space.clear();
    space.extend(values.filter(|value| !value.is_nan()));
    median(space)
}
