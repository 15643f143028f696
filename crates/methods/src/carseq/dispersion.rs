//! The dispersion `α = 1/θ` that maximises `ℓ - weight × ln det J'WJ`, and its alternation with the means.

use super::fit::Fitter;
use super::model::Ties;
use crate::count_model::{total, trace_of_product};
use crate::linalg::cholesky;
use crate::linalg::simd::Lanes;

/// e^-10 and e^5.
const RANGE: [f64; 2] = [4.539_992_976_248_485e-5, 148.413_159_102_576_6];
/// The relative change at which the dispersion has settled.
const SETTLED: f64 = 1e-4;
const MOST_ROUNDS: usize = 25;

impl Fitter<'_> {
    /// Fits the means and the dispersion in turn. False if the means did not converge.
    pub fn alternate(&mut self, ties: &Ties, weight: f64) -> bool {
        let mut converged = false;
        for _ in 0..MOST_ROUNDS {
            converged = self.fit_means(ties);
            if !self.update_dispersion(ties, weight) {
                break;
            }
        }
        converged
    }

    /// Leaves the means as they are.
    pub fn fit_dispersion(&mut self, ties: &Ties, weight: f64) {
        for _ in 0..MOST_ROUNDS {
            self.differentiate();
            if !self.update_dispersion(ties, weight) {
                break;
            }
        }
    }

    /// Finds where the slope is zero, and says whether that was a move. Needs the information, and spoils it.
    ///
    /// The determinant's slope is a sum of `1 - damping` weighted by leverage. Leverages hardly depend on the
    /// dispersion, so one search keeps their mean fixed; once it no longer moves, it is exact.
    fn update_dispersion(&mut self, ties: &Ties, weight: f64) -> bool {
        let start = self.dispersion;
        let leverage = if weight > 0.0 { weight * self.mean_leverage(ties) } else { 0.0 };
        let (mut below, mut above, mut previous) = (0.0, f64::INFINITY, None);
        for _ in 0..50 {
            let (here, step) = (self.dispersion, self.scoring_step(leverage));
            if step > 0.0 {
                below = here
            } else {
                above = here
            }
            let stretch =
                previous.map_or(1.0, |(there, before): (f64, f64)| (here - there) / (before - step));
            // A secant that points backwards means that the root is still far.
            let next = if stretch > 0.0 { here + stretch * step } else { here * 4.0_f64.powf(step.signum()) };
            let next = next.clamp(here / 20.0, here * 20.0).clamp(RANGE[0], RANGE[1]);
            if next.is_nan() || (next - here).abs() < SETTLED / 2.0 * here {
                break;
            }
            previous = Some((here, step));
            self.set_dispersion(if below < next && next < above { next } else { (below * above).sqrt() });
        }
        (self.dispersion - start).abs() > SETTLED * start
    }

    /// A Fisher scoring step in `α`, nearly exact both for large counts and for nearly Poisson ones.
    fn scoring_step(&self, leverage: f64) -> f64 {
        let shares = || self.damping.iter().map(|&damping| Lanes::ONE - damping);
        let slope = self.counts.gamma_part(self.dispersion).slope
            + self.mixed_part.slope
            + leverage * total(shares());
        self.dispersion * slope / (0.5 * total(shares().map(|share| share * share)))
    }

    fn mean_leverage(&mut self, ties: &Ties) -> f64 {
        let [factor, inverse, _] = &mut self.matrices;
        ties.fold(&self.information, factor);
        cholesky::factor(factor, ties.size);
        cholesky::inverse(factor, ties.size, inverse);
        self.weigh_products(|damping| damping * (Lanes::ONE - damping));
        let [derivative, inverse, _] = &mut self.matrices;
        ties.fold(&self.information, derivative);
        let leverage = trace_of_product(inverse, derivative, ties.size)
            / total(self.damping.iter().map(|&d| Lanes::ONE - d));
        // Means at zero can make the information singular to rounding.
        if (0.0..=1.0).contains(&leverage) {
            leverage
        } else {
            ties.size as f64 / self.model.layout.samples as f64
        }
    }
}
