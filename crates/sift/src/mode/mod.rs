//! The posterior mode of a gene's levels under a pattern, with a gene and a pattern of one size in each lane.
//!
//! With weights held, the likelihood is quadratic in the levels, so nothing here depends on the samples.

mod describe;

pub use self::describe::{Change, Found, LEAST_INFORMATION, SCORES, normal_score};
use super::batch::Likelihood;
use super::gene::{Fit, Gene};
use super::lanes::add_inner;
use super::link::Link;
use super::patterns::Pattern;
use super::slab::Slab;
use crate::linalg::simd::{Real, ln_positive};
use crate::linalg::vectors::{MOST_LANES, Simd, Wide};
use crate::linalg::{Matrix, cholesky};
use crate::vectorised;

/// Degrees of freedom of the Student prior on a gene's baseline: marker genes lie far outside the rest.
const BASELINE_DF: f64 = 3.0;
/// The longest step, as a share of a level: it may fall to a quarter, and expression may grow four-fold.
const LONGEST_STEP: f64 = 0.75;
const RISE_DISCOUNT: f64 = 0.25;
/// Most modes take three steps, and a marker's about ten.
const MOST_STEPS: usize = 25;
/// Newton's method stops once it expects to gain less log posterior than half of this.
const TOLERANCE: f64 = 0.05;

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
