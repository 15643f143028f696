//! What a pattern's mode says: its evidence, and the change in each cell type.

use super::{BASELINE_DF, Modes, Setting};
use crate::lanes::add_inner;
use crate::linalg::cholesky;
use crate::linalg::simd::{Real, ln_positive};
use crate::linalg::vectors::{Simd, Wide};
use crate::slab::Slab;
use crate::stats::tails::normal_beyond;
use crate::vectorised;

/// The log evidence has slopes in the slab's centre, log scale and tail, and in the anchor.
pub const SCORES: usize = 4;
/// The last step is short unless the search for the mode gave up, and then it means nothing beyond this.
const LONGEST_LAST_STEP: f64 = 0.2;
/// Data that leave a change uncertain by more than 10 on the link's scale say nothing of it.
pub const LEAST_INFORMATION: f64 = 0.01;

/// One pattern at its mode.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub likelihood: f64,
    /// What the Laplace approximation of the log evidence adds to the log likelihood.
    pub occam: f64,
    pub scores: [f64; SCORES],
    pub tightness: f64,
}

/// One cell type's change under one pattern, on the link's scale.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// `own_size` and `information` are the data's alone, and `effect_variance` is that of the difference in level.
    /// `wrong` is the chance that the change has the other sign than its `size`.
    Fitted { size: f64, variance: f64, own_size: f64, information: f64, effect_variance: f64, wrong: f64 },
    /// Held at zero: the score test of letting it go, with its normal score and p-value under the type's inflation.
    /// The level's posterior variance and the prior's pull on it are known only where nothing changes.
    Held { score: f64, information: f64, test: [f64; 2], level_variance: f64, level_pull: f64 },
}

impl Change {
    pub const UNKNOWN: Self =
        Self::Held { score: 0.0, information: 0.0, test: [0.0, 1.0], level_variance: 0.0, level_pull: 0.0 };
}

/// The normal score with about the tail of Student's `t` (Wallace, 1959).
#[inline(always)]
pub fn normal_score<T: Real>(t: T, df: T) -> T {
    // The square is kept off zero, where the logarithm over it would lose its digits.
    let ratio = t * t / df + 1.0 + 1e-8;
    (df * 8.0 + 1.0) / (df * 8.0 + 3.0) * (ln_positive(ratio) / (ratio - 1.0)).sqrt() * t
}

impl<S: Simd> Modes<S> {
    /// Under the normal priors that stand in for the slab at the mode.
    #[inline(always)]
    fn laplace(&self, slab: Slab) -> Wide<S> {
        let mut penalty =
            self.tightness * BASELINE_DF - ln_positive(self.tightness) * (BASELINE_DF + self.types as f64);
        penalty = add_inner(penalty, &self.pull[..self.types], &self.offsets);
        for k in 0..self.changed {
            let distance = self.distance(k, slab);
            penalty += slab.precision(distance) * distance * distance;
        }
        (self.gain - penalty - cholesky::log_determinant(&self.factor, self.size())) * 0.5
    }

    /// Works out the evidence, and what the mode says about a change in each cell type.
    pub(super) fn describe(&mut self, Setting { slab, .. }: Setting) {
        vectorised!(self.simd, {
            let (size, zero) = (self.size(), self.gain.constant(0.0));
            (self.occam, self.scores) = (self.laplace(slab), [zero; SCORES]);
            for place in 0..self.changed {
                self.changes[place] = self.restore_slab(slab, place);
            }
            for place in self.changed..self.types {
                let (apart, work) =
                    (&self.apart[(place - self.changed) * (size + 4)..][..size + 4], &mut self.work[..size]);
                let score = apart[size + 1] - add_inner(zero, &apart[..size], &self.levels);
                for ((work, &overlap), &slope) in work.iter_mut().zip(apart).zip(&self.slopes) {
                    *work = overlap * slope;
                }
                cholesky::solve_lower(&self.factor, work);
                let (information, slope) = (apart[size] - add_inner(zero, work, work), self.slopes[place]);
                let (score, information) =
                    (score * slope, (information * slope * slope).at_least(zero + 1e-12));
                let z = normal_score(score / (information * apart[size + 2]).sqrt(), apart[size + 3]);
                self.changes[place][..4].copy_from_slice(&[score, information, z, normal_beyond(z.abs())]);
                if self.changed == 0 {
                    work.fill(zero);
                    work[place] = zero + 1.0;
                    cholesky::solve_lower(&self.factor, work);
                    self.changes[place][4..]
                        .copy_from_slice(&[add_inner(zero, work, work), self.pull[place]]);
                }
            }
        });
    }

    /// Swaps one change's stand-in prior for the slab. Returns the fields of [`Change::Fitted`].
    #[inline(always)]
    fn restore_slab(&mut self, slab: Slab, place: usize) -> [Wide<S>; 6] {
        let (tested, sign, one) = (self.types + place, self.signs[place], self.gain.constant(1.0));
        let (distance, variance) = (self.distance(place, slab), self.variance(place, [one; 2]));
        let information = (1.0 / variance - slab.precision(distance)).at_least(one.constant(0.0));
        let last_step = (self.step[tested] - self.step[place]).within(-LONGEST_LAST_STEP, LONGEST_LAST_STEP);
        let (pull, centre) = ((distance + last_step) / variance, sign * slab.centre);
        let tilted = slab.tilt(pull * sign, information);
        self.occam += tilted.log_evidence - (pull * pull * variance + variance.ln()) * 0.5;
        for (sum, score) in self.scores.iter_mut().zip(tilted.scores) {
            *sum += score;
        }
        self.scores[3] -= self.change(place) * self.pull[place];
        let effect_variance = self.variance(place, [self.slopes[place], self.slopes[tested]]);
        let own_size = centre + pull / information.at_least(one.constant(LEAST_INFORMATION));
        let size = centre + tilted.mean * sign;
        let wrong = normal_beyond(size.abs() / tilted.variance.sqrt()) * 0.5;
        [size, tilted.variance, own_size, information, effect_variance, wrong]
    }

    /// The posterior variance of a changed type's weighted difference between sides.
    #[inline(always)]
    fn variance(&mut self, place: usize, [low, high]: [Wide<S>; 2]) -> Wide<S> {
        let (work, zero) = (&mut self.work[..self.types + self.changed], low.constant(0.0));
        work.fill(zero);
        (work[place], work[self.types + place]) = (-low, high);
        cholesky::solve_lower(&self.factor, work);
        add_inner(zero, work, work)
    }

    /// Writes one lane's reference levels and then its tested levels, and its change in each cell type.
    pub fn read(&self, lane: usize, levels: &mut [f64], changes: &mut [Change]) -> Found {
        let (types, own) = (self.types, |all: &Wide<S>| all.lanes()[lane]);
        for (place, (&k, fields)) in self.order[lane * types..].iter().zip(&self.changes).enumerate() {
            levels[k] = own(&self.levels[place]);
            (levels[types + k], changes[k]) = if place < self.changed {
                let [size, variance, own_size, information, effect_variance, wrong] =
                    fields.each_ref().map(own);
                let change = Change::Fitted { size, variance, own_size, information, effect_variance, wrong };
                (own(&self.levels[types + place]), change)
            } else {
                let [score, information, z, p_value, level_variance, level_pull] = fields.each_ref().map(own);
                (
                    levels[k],
                    Change::Held { score, information, test: [z, p_value], level_variance, level_pull },
                )
            };
        }
        let (likelihood, scores) = (own(&self.likelihood), self.scores.each_ref().map(own));
        Found { likelihood, occam: own(&self.occam), scores, tightness: own(&self.tightness) }
    }
}
