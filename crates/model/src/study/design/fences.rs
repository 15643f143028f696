//! Keeps one sample from deciding the slope on a numeric phenotype.

use super::Design;
use crate::stats::quantile;

/// A numeric phenotype counts as no further from its middle half than this many times that half's spread: for normal
/// values, two standard deviations. Tukey's 1.5 leaves a few samples enough leverage to make false calls.
const FENCE: f64 = 1.0;

impl Design {
    /// With a numeric phenotype's far-out values drawn in to the fences, and how many those were.
    pub fn drawn_in(&self) -> (Self, usize) {
        let (mut design, mut moved) = (self.clone(), 0);
        if self.groups.is_none() {
            let values = &mut design.tested[0].values;
            let inside = Vec::from_iter((0..values.len()).filter(|&sample| self.in_stratum(sample)));
            let mut compared = Vec::from_iter(inside.iter().map(|&sample| values[sample]));
            let [low, high] = [0.25, 0.75].map(|share| quantile(&mut compared, share));
            // A number that is mostly one value is in effect a group.
            let reach = if high > low { FENCE * (high - low) } else { f64::INFINITY };
            for sample in inside {
                let within = values[sample].clamp(low - reach, high + reach);
                moved += usize::from(std::mem::replace(&mut values[sample], within) != within);
            }
        }
        (design, moved)
    }
}
