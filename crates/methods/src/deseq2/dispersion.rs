//! One gene's dispersion, at fixed means.
//!
//! The search is the package's gradient ascent and not an exact maximiser: where it stops decides which
//! genes shape the trend, so another search would give other results.

use super::GeneWise;
use super::glm::{Fitter, Regression};
use super::prior::Prior;
use crate::count_model::{Sloped, assign, times, total, trace_of_product};
use crate::linalg::cholesky;
use crate::linalg::simd::Lanes;

pub const LOWEST: f64 = 1e-8;
const MOST_TRIALS: usize = 100;

fn highest(fitter: &Fitter) -> f64 {
    (fitter.regression.layout.samples as f64).max(10.0)
}

/// Fits the gene at a rough dispersion, and maximises the Cox-Reid adjusted likelihood at those means.
pub fn gene_wise(fitter: &mut Fitter) -> GeneWise {
    let (base_mean, start) = moments(fitter);
    fitter.fit(start);
    let highest = highest(fitter);
    let mut objective = Objective { fitter, centre: 0.0, precision: 0.0 };
    let ascent = objective.ascend(start.ln());
    let mut dispersion = if ascent.gained { ascent.position.exp().min(highest) } else { start };
    if [1, MOST_TRIALS].contains(&ascent.trials) && dispersion > 10.0 * LOWEST {
        dispersion = objective.best_on_grid(highest);
    }
    GeneWise { base_mean, dispersion: dispersion.clamp(LOWEST, highest) }
}

/// The posterior mode. A gene far above the trend keeps its own estimate.
pub fn shrunken(fitter: &mut Fitter, gene: GeneWise, prior: &Prior) -> f64 {
    let (trend, highest) = (prior.trend.at(gene.base_mean), highest(fitter));
    if prior.spread.is_nan() || (gene.dispersion / trend).ln() > 2.0 * prior.spread {
        return gene.dispersion;
    }
    let mut objective = Objective { fitter, centre: trend.ln(), precision: 1.0 / prior.variance };
    let ascent = objective.ascend(if gene.dispersion > 0.1 * trend { gene.dispersion } else { trend }.ln());
    let mode =
        if ascent.trials == MOST_TRIALS { objective.best_on_grid(highest) } else { ascent.position.exp() };
    mode.clamp(LOWEST, highest)
}

/// The mean count, and the smaller of two moment estimates of the dispersion: with and without the design.
fn moments(fitter: &mut Fitter) -> (f64, f64) {
    let Regression { columns, inverse_depth, present, residual_df, layout, .. } = fitter.regression;
    fitter.least_squares(|level| level);
    columns.combine(&fitter.coefficients, &mut fitter.means);
    let (levels, samples) = (&fitter.per_sample, layout.samples as f64);
    let excess = levels.iter().zip(&fitter.means).zip(present).map(|((&level, &fitted), &present)| {
        let fitted = fitted.fast_max(Lanes::ONE);
        present * ((level - fitted) * (level - fitted) - fitted) / (fitted * fitted)
    });
    let mean = total(levels.iter().copied()) / samples;
    let squares =
        total(levels.iter().zip(present).map(|(&level, &present)| present * (level - mean) * (level - mean)));
    let counting_noise = mean * total(inverse_depth.iter().copied()) / samples;
    let marginal = (squares / (samples - 1.0) - counting_noise) / (mean * mean);
    (mean, (total(excess) / *residual_df as f64).min(marginal).max(LOWEST).min(highest(fitter)))
}

/// The Cox-Reid adjusted likelihood of `ln α`, times a normal prior.
struct Objective<'a, 'b> {
    fitter: &'a mut Fitter<'b>,
    centre: f64,
    precision: f64,
}

struct Ascent {
    position: f64,
    trials: usize,
    /// Whether the objective rose by more than a millionth of itself.
    gained: bool,
}

impl Objective<'_, '_> {
    /// The objective without the adjustment, which is dear.
    fn unadjusted(&mut self, position: f64) -> Sloped {
        let (fitter, dispersion) = (&mut *self.fitter, position.exp());
        let pull = self.precision * (self.centre - position);
        fitter.counts.gamma_part(dispersion)
            + fitter.counts.mixed_part(dispersion, &fitter.means, &mut fitter.damping)
            + Sloped { value: -0.5 * pull * (self.centre - position), slope: pull }
    }

    /// The adjustment at the position last evaluated.
    fn adjustment(&mut self) -> f64 {
        let fitter = &mut *self.fitter;
        fitter.update_information();
        cholesky::factor(&mut fitter.information, fitter.regression.size);
        -0.5 * cholesky::log_determinant(&fitter.information, fitter.regression.size)
    }

    /// The most that the adjustment can be a `step` on from `known`. With `n` coefficients its slope lies between
    /// 0 and `n / 2`, and grows by at most `n / 8` a unit.
    fn adjustment_ceiling(&self, known: Sloped, step: f64) -> f64 {
        let size = self.fitter.regression.size as f64;
        known.value + (step * (known.slope + size / 16.0 * step)).min(size / 2.0 * step.max(0.0))
    }

    /// The slope of the adjustment last evaluated.
    fn adjustment_slope(&mut self, position: f64) -> f64 {
        let Fitter { regression, weights, per_sample, information, matrices: [inverse, squared], .. } =
            self.fitter;
        assign(per_sample, times(weights, weights));
        regression.products.sums(per_sample, squared);
        cholesky::inverse(information, regression.size, inverse);
        0.5 * position.exp() * trace_of_product(inverse, squared, regression.size)
    }

    fn ascend(&mut self, mut position: f64) -> Ascent {
        let start = self.unadjusted(position);
        let mut adjustment = Sloped { value: self.adjustment(), slope: self.adjustment_slope(position) };
        let first = start + adjustment;
        let Sloped { mut value, mut slope } = first;
        let (mut rate, mut trials, mut accepted) = (1.0, 0, 0);
        while trials < MOST_TRIALS {
            trials += 1;
            let proposal = (position + rate * slope).clamp(-30.0, 10.0);
            if proposal != position + rate * slope {
                rate = (proposal - position) / slope;
            }
            let trial = self.unadjusted(proposal);
            // With large counts, the last rise is smaller than the rounding of the objective.
            let enough = 1e-4 * rate * slope * slope - 1e-15 * value.abs();
            // Most trials overshoot so far that no adjustment could save them.
            let ceiling = self.adjustment_ceiling(adjustment, proposal - position);
            let hopeless = trial.value + ceiling - value + 1e-8 < enough;
            let adjusted = if hopeless { ceiling } else { self.adjustment() };
            let rise = trial.value + adjusted - value;
            if rise.is_nan() || rise < enough {
                rate /= 2.0;
                continue;
            }
            position = proposal;
            if rise >= 1e-6 && position < (LOWEST / 10.0).ln() {
                break;
            }
            value = trial.value + adjusted;
            if rise < 1e-6 {
                break;
            }
            adjustment = Sloped { value: adjusted, slope: self.adjustment_slope(position) };
            slope = trial.slope + adjustment.slope;
            accepted += 1;
            rate = (1.1 * rate).min(1.0) / if accepted % 5 == 0 { 2.0 } else { 1.0 };
        }
        Ascent { position, trials, gained: value - first.value >= 1e-6 * first.value.abs() }
    }

    /// The best dispersion on a coarse grid, refined on a fine one.
    fn best_on_grid(&mut self, highest: f64) -> f64 {
        let mut best = |from: f64, to: f64| {
            let positions = (0..20).map(|point| from + (to - from) * f64::from(point) / 19.0);
            let scored =
                positions.map(|position| (position, self.unadjusted(position).value + self.adjustment()));
            scored.fold((from, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
        };
        let (coarse, spacing) = (best(LOWEST.ln(), highest.ln()), (highest / LOWEST).ln() / 19.0);
        best(coarse - spacing, coarse + spacing).exp()
    }
}
