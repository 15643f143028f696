//! The posterior mode of a gene's levels under a pattern, with a gene and a pattern of one size in each lane.
//!
//! With weights held, the likelihood is quadratic in the levels, so nothing here depends on the samples.

use super::batch::Likelihood;
use super::gene::{Fit, Gene};
use super::lanes::add_inner;
use super::link::Link;
use super::patterns::Pattern;
use super::slab::Slab;
use crate::linalg::simd::{Real, ln_positive};
use crate::linalg::vectors::{MOST_LANES, Simd, Wide};
use crate::linalg::{Matrix, cholesky};
use crate::stats::tails::normal_beyond;
use crate::vectorised;

/// The log evidence has slopes in the slab's centre, log scale and tail, and in the anchor.
pub const SCORES: usize = 4;
/// Degrees of freedom of the Student prior on a gene's baseline: marker genes lie far outside the rest.
const BASELINE_DF: f64 = 3.0;
/// The longest step, as a share of a level: it may fall to a quarter, and expression may grow four-fold.
const LONGEST_STEP: f64 = 0.75;
const RISE_DISCOUNT: f64 = 0.25;
/// The last step is short unless the search for the mode gave up, and then it means nothing beyond this.
const LONGEST_LAST_STEP: f64 = 0.2;
/// Most modes take three steps, and a marker's about ten.
const MOST_STEPS: usize = 25;
/// Newton's method stops once it expects to gain less log posterior than half of this.
const TOLERANCE: f64 = 0.1;

/// Data that leave a change uncertain by more than 10 on the link's scale say nothing of it.
pub const LEAST_INFORMATION: f64 = 0.01;

/// What all lanes have in common.
#[derive(Clone, Copy)]
pub struct Setting {
    pub anchor: f64,
    pub slab: Slab,
    pub link: Link,
}

pub struct BaselinePrior<S: Simd> {
    pub centre: Vec<Wide<S>>,
    pub precision: Vec<Wide<S>>,
}

impl<S: Simd> BaselinePrior<S> {
    pub fn new(simd: S, types: usize) -> Self {
        let zero = Wide::splat(simd, 0.0);
        Self { centre: vec![zero; types], precision: vec![zero; types * types] }
    }
}

/// A pattern to fit, from the reference levels and the tested levels in `start`.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub gene: &'a Gene<'a>,
    pub pattern: Pattern,
    pub start: &'a [f64],
}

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

/// The unknowns are a level for each cell type (on the reference side, if it changes), then the tested
/// level of each changed type. In each lane the changed types come first.
pub struct Modes<S: Simd> {
    simd: S,
    types: usize,
    changed: usize,
    /// For each lane, the column of its quadratic for each unknown. Less a block, that is the cell type.
    columns: Vec<usize>,
    order: Vec<usize>,
    gram: Vec<Wide<S>>,
    linear: Vec<Wide<S>>,
    pub constant: Wide<S>,
    /// For each type that is held, the quadratic's row for moving it apart, its own entry and its linear term; then
    /// its inflation and degrees of freedom.
    apart: Vec<Wide<S>>,
    baseline: BaselinePrior<S>,
    /// The baseline's precision, spread over the unknowns by their shares in it.
    curvature: Vec<Wide<S>>,
    /// How many of the baseline's levels the data determine.
    known_levels: Wide<S>,
    signs: Vec<Wide<S>>,
    pub levels: Vec<Wide<S>>,
    pub slopes: Vec<Wide<S>>,
    linked: Vec<Wide<S>>,
    offsets: Vec<Wide<S>>,
    /// The baseline's precision times its offset from the prior mean.
    pull: Vec<Wide<S>>,
    step: Vec<Wide<S>>,
    work: Vec<Wide<S>>,
    /// The Cholesky factor of the posterior precision on the link's scale.
    pub factor: Vec<Wide<S>>,
    pub likelihood: Wide<S>,
    /// The multiplier of the baseline's precision, which each pattern fits for itself to give Student tails.
    pub tightness: Wide<S>,
    /// Twice the log posterior that the last step was expected to gain.
    gain: Wide<S>,
    /// The fields of each place's [`Change`], and the rest of [`Found`].
    changes: Vec<[Wide<S>; 6]>,
    occam: Wide<S>,
    scores: [Wide<S>; SCORES],
}

impl<S: Simd> Modes<S> {
    pub fn new(simd: S, types: usize) -> Self {
        let zero = Wide::splat(simd, 0.0);
        let [linear, signs, levels, slopes, linked, offsets, pull, step, work] =
            [(); 9].map(|()| vec![zero; 2 * types]);
        let [gram, curvature, factor] = [(); 3].map(|()| vec![zero; 4 * types * types]);
        Self {
            simd,
            types,
            changed: 0,
            columns: vec![0; MOST_LANES * 2 * types],
            order: vec![0; MOST_LANES * types],
            gram,
            linear,
            constant: zero,
            apart: vec![zero; types * (2 * types + 4)],
            baseline: BaselinePrior::new(simd, types),
            curvature,
            known_levels: zero,
            signs,
            levels,
            slopes,
            linked,
            offsets,
            pull,
            step,
            work,
            factor,
            likelihood: zero,
            tightness: zero,
            gain: zero,
            changes: vec![[zero; 6]; types],
            occam: zero,
            scores: [zero; SCORES],
        }
    }

    /// With every cell type changing, from the levels of the `fit`, at which the log likelihood counts as zero.
    pub fn find_all_changed(
        &mut self,
        setting: Setting,
        likelihood: &Likelihood<S>,
        baseline: &BaselinePrior<S>,
        fit: &Fit<Wide<S>>,
    ) {
        (self.changed, self.known_levels) = (self.types, fit.known_levels);
        self.constant = vectorised!(self.simd, likelihood.constant_at(&fit.levels));
        self.gram.copy_from_slice(&likelihood.gram);
        self.linear.copy_from_slice(&likelihood.linear);
        self.baseline.centre.copy_from_slice(&baseline.centre);
        self.baseline.precision.copy_from_slice(&baseline.precision);
        self.levels.copy_from_slice(&fit.levels);
        self.signs.fill(Wide::splat(self.simd, 1.0));
        self.find(setting);
    }

    /// Fits patterns of one size, for [`Self::read`]. Spare lanes repeat the last.
    pub fn find_patterns(&mut self, setting: Setting, tasks: &[Task]) {
        self.changed = tasks[0].pattern.size();
        for lane in 0..Wide::<S>::LANES {
            self.gather(lane, &tasks[lane.min(tasks.len() - 1)]);
        }
        vectorised!(self.simd, {
            for (size, matrix) in [(self.size(), &mut self.gram), (self.types, &mut self.baseline.precision)]
            {
                for i in 0..size {
                    for j in 0..i {
                        matrix[j * size + i] = matrix[i * size + j];
                    }
                }
            }
        });
        self.find(setting);
        self.describe(setting);
    }

    #[inline(always)]
    fn size(&self) -> usize {
        self.types + self.changed
    }

    /// Of the symmetric matrices, it fills the lower triangles.
    fn gather(&mut self, lane: usize, &Task { gene, pattern, start }: &Task) {
        let (types, changed, size) = (self.types, self.changed, self.size());
        let (order, columns) =
            (&mut self.order[lane * types..][..types], &mut self.columns[lane * size..][..size]);
        let mut next = [changed, 0];
        for k in 0..types {
            let place = &mut next[usize::from(pattern.has(k))];
            order[*place] = k;
            *place += 1;
        }
        for (place, &k) in order.iter().enumerate() {
            self.levels[place].lanes_mut()[lane] = start[k];
            self.baseline.centre[place].lanes_mut()[lane] = gene.guide.centre[k];
            if place < changed {
                self.levels[types + place].lanes_mut()[lane] = start[types + k];
                self.signs[place].lanes_mut()[lane] = pattern.sign(k);
                (columns[place], columns[types + place]) = (k, types + k);
            } else {
                columns[place] = 2 * types + k;
            }
        }
        let pick = |row: &[f64], columns: &[usize], out: &mut [Wide<S>]| {
            out.iter_mut().zip(columns).for_each(|(out, &column)| out.lanes_mut()[lane] = row[column]);
        };
        let (quadratic, precision) = (&gene.quadratic, &gene.guide.baseline(gene.priors).spread.precision);
        pick(&quadratic.linear, columns, &mut self.linear);
        for (i, &column) in columns.iter().enumerate() {
            pick(quadratic.gram.row(column), &columns[..=i], &mut self.gram[i * size..]);
        }
        for (place, &k) in order.iter().enumerate() {
            pick(precision.row(k), &order[..=place], &mut self.baseline.precision[place * types..]);
        }
        for (held, &k) in order[changed..].iter().enumerate() {
            let (row, out) =
                (quadratic.gram.row(3 * types + k), &mut self.apart[held * (size + 4)..][..size + 4]);
            pick(row, columns, out);
            out[size].lanes_mut()[lane] = row[3 * types + k];
            out[size + 1].lanes_mut()[lane] = quadratic.linear[3 * types + k];
            out[size + 2].lanes_mut()[lane] = gene.priors.inflation[k];
            out[size + 3].lanes_mut()[lane] = gene.df[k];
        }
        self.constant.lanes_mut()[lane] = quadratic.constant;
        self.known_levels.lanes_mut()[lane] = gene.fit.known_levels;
    }

    /// An unknown's place among the cell types, and its share in that type's baseline.
    #[inline(always)]
    fn share(&self, unknown: usize, anchor: f64) -> (usize, f64) {
        match unknown {
            _ if unknown < self.changed => (unknown, 1.0 - anchor),
            _ if unknown < self.types => (unknown, 1.0),
            _ => (unknown - self.types, anchor),
        }
    }

    fn find(&mut self, setting: Setting) {
        vectorised!(self.simd, {
            let (size, zero) = (self.size(), self.gain.constant(0.0));
            for i in 0..size {
                let (place, share) = self.share(i, setting.anchor);
                for j in 0..=i {
                    let (other, its_share) = self.share(j, setting.anchor);
                    self.curvature[i * size + j] =
                        self.baseline.precision[place * self.types + other] * (share * its_share);
                }
            }
            for remaining in (0..MOST_STEPS).rev() {
                self.linearise(setting);
                let (factor, step) = (&mut self.factor[..], &mut self.step[..size]);
                cholesky::factor(factor, size);
                cholesky::solve_lower(factor, step);
                let gain = add_inner(zero, step, step);
                cholesky::solve_upper(factor, step);

                // Steps are taken in the levels themselves, where the likelihood's narrow ridges are straight.
                let rise = if setting.link == Link::Log { RISE_DISCOUNT } else { 1.0 };
                let mut longest = zero.constant(LONGEST_STEP);
                for &step in &*step {
                    longest = (-step).at_least(step * rise).at_least(longest);
                }
                // A lane that has arrived waits for its last step, so that it ends the same in any company.
                let is_moving = gain.above(zero.constant(TOLERANCE));
                let (is_last, length) = (remaining == 0 || !is_moving.any(), LONGEST_STEP / longest);
                for ((level, &slope), &step) in self.levels.iter_mut().zip(&self.slopes).zip(&*step) {
                    let moved = (slope * step).times_plus(length, *level);
                    *level = if is_last { moved } else { is_moving.select(moved, *level) };
                }
                if is_last {
                    self.gain = gain.at_most(zero.constant(1.0));
                    break;
                }
            }
        });
    }

    /// Puts the log posterior's gradient in `step` and its curvature in `factor`.
    #[inline(always)]
    fn linearise(&mut self, Setting { anchor, slab, link }: Setting) {
        let (types, changed, size, zero) = (self.types, self.changed, self.size(), self.gain.constant(0.0));
        let (levels, slopes, linked) =
            (&self.levels[..size], &mut self.slopes[..size], &mut self.linked[..size]);
        let (offsets, pull, centre) =
            (&mut self.offsets[..types], &mut self.pull[..types], &self.baseline.centre[..types]);
        for i in 0..size {
            slopes[i] = link.slope(levels[i]);
            linked[i] = ln_positive(link.odds(levels[i]));
        }
        for k in 0..types {
            offsets[k] = linked[k] - centre[k];
        }
        for k in 0..changed {
            offsets[k] += (linked[types + k] - linked[k]) * anchor;
        }
        for (k, pull) in pull.iter_mut().enumerate() {
            *pull = add_inner(zero, offsets, &self.baseline.precision[k * types..]);
        }
        let tightness = (self.known_levels + BASELINE_DF) / add_inner(zero + BASELINE_DF, pull, offsets);
        for pull in pull {
            *pull *= tightness;
        }

        let mut likelihood = zero;
        for i in 0..size {
            let (place, share) = self.share(i, anchor);
            let (levels, slopes, gram) =
                (&self.levels[..size], &self.slopes[..size], &self.gram[i * size..][..size]);
            let (linear, slope, pull) = (self.linear[i], slopes[i], self.pull[place] * share);
            let score = linear - add_inner(zero, gram, levels);
            likelihood = (score + linear).times_plus(levels[i], likelihood);
            self.step[i] = score * slope - pull;

            let (row, curvature) =
                (&mut self.factor[i * size..][..i + 1], &self.curvature[i * size..][..i + 1]);
            for j in 0..i + 1 {
                row[j] = (gram[j] * slopes[j]).times_plus(slope, curvature[j] * tightness);
            }
            // The link's own curvature, where it steadies the step.
            row[i] += (-pull * link.bend(levels[i])).at_least(zero);
        }
        (self.likelihood, self.tightness) = (likelihood * 0.5 - self.constant, tightness);

        for k in 0..changed {
            let (distance, tested) = (self.distance(k, slab), types + k);
            let precision = slab.precision(distance);
            self.step[k] += precision * distance;
            self.step[tested] -= precision * distance;
            self.factor[k * size + k] += precision;
            self.factor[tested * size + tested] += precision;
            self.factor[tested * size + k] -= precision;
        }
    }

    #[inline(always)]
    fn change(&self, place: usize) -> Wide<S> {
        self.linked[self.types + place] - self.linked[place]
    }

    /// Of a change from the slab's centre.
    #[inline(always)]
    fn distance(&self, place: usize, slab: Slab) -> Wide<S> {
        self.change(place) - self.signs[place] * slab.centre
    }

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
    fn describe(&mut self, Setting { slab, .. }: Setting) {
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

    /// The log posterior that a Newton step would gain if each lane's row of `gradients`, which is in the
    /// levels on both sides, were added at the mode.
    pub fn gain_from(&mut self, gradients: &Matrix) -> [f64; MOST_LANES] {
        let (types, size, mut gains) = (self.types, self.size(), [0.0; MOST_LANES]);
        for lane in 0..Wide::<S>::LANES {
            let gradient = gradients.row(lane);
            for (work, &column) in self.work.iter_mut().zip(&self.columns[lane * size..][..size]) {
                work.lanes_mut()[lane] = match column.checked_sub(2 * types) {
                    Some(k) => gradient[k] + gradient[types + k],
                    None => gradient[column],
                };
            }
        }
        vectorised!(self.simd, {
            let work = &mut self.work[..size];
            for (work, &slope) in work.iter_mut().zip(&self.slopes) {
                *work *= slope;
            }
            cholesky::solve_lower(&self.factor, work);
            (add_inner(self.gain.constant(0.0), work, work) * 0.5).store(&mut gains);
        });
        gains
    }
}
