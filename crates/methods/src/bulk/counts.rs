//! What the logarithm of a count owes to its size: its bias, and its precision (Law and others, 2014).

use crate::order::Order;
use crate::stats::median;

/// Added to a count before its logarithm.
pub const HALF_READ: f64 = 0.5;
/// Above this mean count the logarithm's bias is under 1e-4.
pub const UNBIASED: f64 = 30.0;
/// The trend of the noise is drawn through the medians of at most this many bins, of at least so many genes.
const BINS: (usize, usize) = (20, 50);

/// A function of the log of a mean count, tabulated. It is flat beyond its ends.
pub struct Curve {
    start: f64,
    steps_per_unit: f64,
    values: Vec<f64>,
}

impl Curve {
    const STEPS: usize = 256;

    fn new(start: f64, end: f64, function: impl Fn(f64) -> f64) -> Self {
        let steps_per_unit = Self::STEPS as f64 / (end - start);
        let values = (0..=Self::STEPS + 1).map(|step| function(start + step as f64 / steps_per_unit));
        Self { start, steps_per_unit, values: values.collect() }
    }

    #[inline]
    pub fn at(&self, log_mean: f64) -> f64 {
        let place = ((log_mean - self.start) * self.steps_per_unit).clamp(0.0, Self::STEPS as f64);
        let step = place as u32;
        let [low, high] = [0, 1].map(|next| self.values[step as usize + next]);
        low + (place - f64::from(step)) * (high - low)
    }

    /// How far the mean of `ln(count + ½)` lies above the log of a Poisson count's mean. Left in, it makes weak
    /// genes seem higher in whichever group was sequenced less deeply.
    pub fn bias() -> Self {
        let logs = Vec::from_iter((0..4 * UNBIASED as u32).map(|count| (f64::from(count) + HALF_READ).ln()));
        Self::new(-10.0, UNBIASED.ln(), |log_mean| {
            let (mean, mut expected) = (log_mean.exp(), 0.0);
            let mut chance = (-mean).exp();
            for (next, log) in (1..).zip(&logs) {
                expected += chance * log;
                chance *= mean / f64::from(next);
            }
            expected - log_mean
        })
    }

    /// The inverse of the typical variance, from genes' mean log counts and residual variances.
    /// None if they are too few, or too alike, to show a trend.
    pub fn precision(mut genes: Vec<[f64; 2]>) -> Option<Self> {
        genes.order_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
        let bins = (genes.len() / BINS.1).min(BINS.0);
        let knot = |bin: usize| {
            let own = &genes[bin * genes.len() / bins..(bin + 1) * genes.len() / bins];
            [0, 1].map(|field| median(&mut Vec::from_iter(own.iter().map(|gene| gene[field]))))
        };
        let mut knots = Vec::from_iter((0..bins).map(knot).filter(|&[_, variance]| variance > 0.0));
        knots.dedup_by(|a, b| a[0] - b[0] < 1e-6);
        let [[start, _], .., [end, _]] = knots[..] else { return None };
        Some(Self::new(start, end, |log_mean| {
            let next = knots.partition_point(|knot| knot[0] <= log_mean).clamp(1, knots.len() - 1);
            let ([from, low], [to, high]) = (knots[next - 1], knots[next]);
            1.0 / (low * (high / low).powf((log_mean - from) / (to - from)))
        }))
    }
}
