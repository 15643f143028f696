//! The posterior mode of a gene's levels under a pattern, for four patterns of one size at once.
//!
//! With weights held, the likelihood is quadratic in the levels, so nothing here depends on the samples.

use std::array::from_fn;

use super::link::Link;
use super::patterns::Pattern;
use super::quadratic::Quadratic;
use super::slab::Slab;
use crate::linalg::simd::{LANES, Lanes, ln_positive};
use crate::linalg::{Matrix, cholesky};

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
const TOLERANCE: f64 = 0.05;

/// Data that leave a change uncertain by more than 10 on the link's scale say nothing of it.
pub const LEAST_INFORMATION: f64 = 0.01;

/// What a gene's patterns are fitted to.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub quadratic: &'a Quadratic,
    /// The baseline's prior.
    pub centre: &'a [f64],
    pub precision: &'a Matrix,
    /// How many of the baseline's levels the data determine.
    pub known_levels: f64,
    pub anchor: f64,
    pub slab: Slab,
    pub link: Link,
}

/// The unknowns are a level for each cell type (on the reference side, if it changes), then the tested
/// level of each changed type. In each lane the changed types come first.
pub struct Modes {
    types: usize,
    changed: usize,
    /// The cell type at each place, and the column of the quadratic for each unknown.
    order: Vec<[usize; LANES]>,
    columns: Vec<[usize; LANES]>,
    gram: Vec<Lanes>,
    linear: Vec<Lanes>,
    precision: Vec<Lanes>,
    prior_mean: Vec<Lanes>,
    signs: Vec<Lanes>,
    centres: Vec<Lanes>,
    levels: Vec<Lanes>,
    slopes: Vec<Lanes>,
    linked: Vec<Lanes>,
    offsets: Vec<Lanes>,
    /// The baseline's precision times its offset from the prior mean.
    pull: Vec<Lanes>,
    step: Vec<Lanes>,
    work: Vec<Lanes>,
    /// The Cholesky factor of the posterior precision on the link's scale.
    factor: Vec<Lanes>,
    pub likelihood: Lanes,
    /// The multiplier of the baseline's precision, which each pattern fits for itself to give Student tails.
    pub tightness: Lanes,
    /// Twice the log posterior that the last step was expected to gain.
    gain: Lanes,
}

impl Modes {
    pub fn new(types: usize) -> Self {
        let (vector, square) = (vec![Lanes::ZERO; 2 * types], vec![Lanes::ZERO; 4 * types * types]);
        Self {
            types,
            changed: 0,
            order: vec![[0; LANES]; types],
            columns: vec![[0; LANES]; 2 * types],
            gram: square.clone(),
            linear: vector.clone(),
            precision: square.clone(),
            prior_mean: vector.clone(),
            signs: vector.clone(),
            centres: vector.clone(),
            levels: vector.clone(),
            slopes: vector.clone(),
            linked: vector.clone(),
            offsets: vector.clone(),
            pull: vector.clone(),
            step: vector.clone(),
            work: vector,
            factor: square,
            likelihood: Lanes::ZERO,
            gain: Lanes::ZERO,
            tightness: Lanes::ONE,
        }
    }

    /// `start(lane, cell_type)` gives the levels on both sides to start from.
    pub fn find(
        &mut self,
        problem: Problem,
        patterns: [Pattern; LANES],
        start: impl Fn(usize, usize) -> [f64; 2],
    ) {
        self.gather(problem, patterns, start);
        let size = self.size();
        for remaining in (0..MOST_STEPS).rev() {
            self.linearise(problem);
            cholesky::factor(&mut self.factor, size);
            let step = &mut self.step[..size];
            cholesky::solve_lower(&self.factor, step);
            let gain = inner(step, step);
            cholesky::solve_upper(&self.factor, step);
            let settled = gain.to_array().iter().all(|&gain| gain < TOLERANCE);
            if settled || remaining == 0 {
                self.gain = gain.min(Lanes::ONE);
                return self.advance(problem.link);
            }
            self.advance(problem.link);
        }
    }

    fn size(&self) -> usize {
        self.types + self.changed
    }

    fn gather(
        &mut self,
        problem: Problem,
        patterns: [Pattern; LANES],
        start: impl Fn(usize, usize) -> [f64; 2],
    ) {
        let (types, changed) = (self.types, patterns[0].size());
        self.changed = changed;
        for (lane, pattern) in patterns.into_iter().enumerate() {
            for (place, k) in pattern.types().chain((0..types).filter(|&k| !pattern.has(k))).enumerate() {
                self.order[place][lane] = k;
            }
        }
        for (place, &order) in self.order.iter().enumerate() {
            let sides: [[f64; 2]; LANES] = from_fn(|lane| start(lane, order[lane]));
            self.levels[place] = Lanes::from(sides.map(|side| side[0]));
            self.prior_mean[place] = Lanes::from(order.map(|k| problem.centre[k]));
            if place < changed {
                self.levels[types + place] = Lanes::from(sides.map(|side| side[1]));
                self.signs[place] = Lanes::from(from_fn(|lane| patterns[lane].sign(order[lane])));
                self.centres[place] = self.signs[place] * problem.slab.centre;
                (self.columns[place], self.columns[types + place]) = (order, order.map(|k| types + k));
            } else {
                self.columns[place] = order.map(|k| 2 * types + k);
            }
        }
        let columns = &self.columns[..types + changed];
        gather_square(&problem.quadratic.gram, columns, &mut self.gram);
        gather_square(problem.precision, &self.order, &mut self.precision);
        for (linear, columns) in self.linear.iter_mut().zip(columns) {
            *linear = Lanes::from(columns.map(|column| problem.quadratic.linear[column]));
        }
    }

    /// Puts the log posterior's gradient in `step` and its curvature in `factor`.
    fn linearise(&mut self, problem: Problem) {
        let (types, changed, size) = (self.types, self.changed, self.size());
        let (link, anchor) = (problem.link, problem.anchor);
        for i in 0..size {
            self.slopes[i] = link.slope(self.levels[i]);
            self.linked[i] = ln_positive(link.odds(self.levels[i]));
        }
        for k in 0..types {
            let shift = if k < changed { self.change(k) * anchor } else { Lanes::ZERO };
            self.offsets[k] = self.linked[k] + shift - self.prior_mean[k];
        }
        for (pull, row) in self.pull.iter_mut().zip(self.precision.chunks_exact(types).take(types)) {
            *pull = inner(row, &self.offsets);
        }
        let tightness =
            (BASELINE_DF + problem.known_levels) / (inner(&self.pull[..types], &self.offsets) + BASELINE_DF);
        self.pull[..types].iter_mut().for_each(|pull| *pull *= tightness);
        self.tightness = tightness;

        let mut likelihood = Lanes::splat(-problem.quadratic.constant);
        for i in 0..size {
            let (place, share) = match i {
                _ if i < changed => (i, 1.0 - anchor),
                _ if i < types => (i, 1.0),
                _ => (i - types, anchor),
            };
            let gram = &self.gram[i * size..][..size];
            let score = self.linear[i] - inner(gram, &self.levels);
            likelihood += (score + self.linear[i]) * self.levels[i] * 0.5;
            let (slope, score) = (self.slopes[i], score * self.slopes[i]);
            self.step[i] = score - self.pull[place] * share;

            let (row, precision) =
                (&mut self.factor[i * size..][..=i], &self.precision[place * types..][..types]);
            for ((entry, &gram), &other) in row.iter_mut().zip(gram).zip(&self.slopes) {
                *entry = gram * other * slope;
            }
            let mut add = |from: usize, precision: &[Lanes], share: f64| {
                let share = tightness * share;
                row.iter_mut().skip(from).zip(precision).for_each(|(entry, &value)| *entry += value * share);
            };
            add(0, &precision[..changed], share * (1.0 - anchor));
            add(changed, &precision[changed..], share);
            add(types, &precision[..changed], share * anchor);
            // The link's own curvature, where it steadies the step.
            row[i] += (-(self.pull[place] * share) * link.bend(self.levels[i])).max(Lanes::ZERO);
        }
        self.likelihood = likelihood;

        for k in 0..changed {
            let (distance, tested) = (self.change(k) - self.centres[k], types + k);
            let precision = problem.slab.precision(distance);
            self.step[k] += precision * distance;
            self.step[tested] -= precision * distance;
            self.factor[k * size + k] += precision;
            self.factor[tested * size + tested] += precision;
            self.factor[tested * size + k] -= precision;
        }
    }

    #[inline]
    fn change(&self, place: usize) -> Lanes {
        self.linked[self.types + place] - self.linked[place]
    }

    /// Steps in the levels themselves, where the likelihood's narrow ridges are straight.
    fn advance(&mut self, link: Link) {
        let size = self.size();
        let rise = if link == Link::Log { RISE_DISCOUNT } else { 1.0 };
        let longest =
            self.step[..size].iter().fold(Lanes::splat(LONGEST_STEP), |most, &s| most.max(-s).max(s * rise));
        let length = LONGEST_STEP / longest;
        for ((level, &slope), &step) in self.levels.iter_mut().zip(&self.slopes).zip(&self.step[..size]) {
            *level += slope * step * length;
        }
    }

    /// Under the normal priors that stand in for the slab at the mode.
    fn laplace(&self, problem: Problem) -> Lanes {
        let mut penalty = inner(&self.pull[..self.types], &self.offsets);
        penalty +=
            self.tightness * BASELINE_DF - ln_positive(self.tightness) * (BASELINE_DF + self.types as f64);
        for k in 0..self.changed {
            let distance = self.change(k) - self.centres[k];
            penalty += problem.slab.precision(distance) * distance * distance;
        }
        (self.gain - penalty - cholesky::log_determinant(&self.factor, self.size())) * 0.5
    }

    /// Writes the reference levels and then the tested levels of one lane.
    pub fn read_levels(&self, lane: usize, out: &mut [f64]) {
        for (place, order) in self.order.iter().enumerate() {
            let tested = if place < self.changed { self.types + place } else { place };
            out[order[lane]] = self.levels[place].as_array()[lane];
            out[self.types + order[lane]] = self.levels[tested].as_array()[lane];
        }
    }

    /// The log posterior that a Newton step would gain if each lane's row of `gradients`, which is in the
    /// levels on both sides, were added at the mode.
    pub fn gain_from(&mut self, gradients: &Matrix) -> Lanes {
        let (types, work) = (self.types, &mut self.work[..self.types + self.changed]);
        for ((work, columns), &slope) in work.iter_mut().zip(&self.columns).zip(&self.slopes) {
            let gradient = |lane: usize| match columns[lane].checked_sub(2 * types) {
                Some(k) => gradients[(lane, k)] + gradients[(lane, types + k)],
                None => gradients[(lane, columns[lane])],
            };
            *work = Lanes::from(from_fn(gradient)) * slope;
        }
        cholesky::solve_lower(&self.factor, work);
        inner(work, work) * 0.5
    }

    /// The posterior variance, in the first lane, of a function with these slopes in the levels on both sides.
    /// Every cell type must have changed.
    pub fn variance_of(&mut self, slopes: impl Iterator<Item = f64>) -> f64 {
        self.work
            .iter_mut()
            .zip(slopes)
            .zip(&self.slopes)
            .for_each(|((work, slope), &own)| *work = own * slope);
        cholesky::solve_lower(&self.factor, &mut self.work);
        inner(&self.work, &self.work).as_array()[0]
    }

    /// Writes the first lane's Cholesky factor.
    pub fn read_factor(&self, out: &mut [f64]) {
        out.iter_mut().zip(&self.factor).for_each(|(out, entry)| *out = entry.as_array()[0]);
    }

    /// Calls `visit(lane, cell_type, ..)` with what the mode says about a change in each cell type.
    pub fn describe(&mut self, problem: Problem, mut visit: impl FnMut(usize, usize, Change)) -> Weight {
        let (types, size) = (self.types, self.size());
        let mut weight = Weight { occam: self.laplace(problem), scores: [Lanes::ZERO; SCORES] };
        for place in 0..types {
            let order = self.order[place];
            if place < self.changed {
                let values = self.restore_slab(problem.slab, place, &mut weight);
                for (lane, k) in order.into_iter().enumerate() {
                    let [size, variance, own_size, information, effect_variance] =
                        values.map(|value| value.as_array()[lane]);
                    visit(lane, k, Change::Fitted { size, variance, own_size, information, effect_variance });
                }
                continue;
            }
            let Quadratic { gram, linear, .. } = problem.quadratic;
            let (apart, slope) = (order.map(|k| 3 * types + k), self.slopes[place]);
            let (rows, work) = (apart.map(|row| gram.row(row)), &mut self.work[..size]);
            let mut score = Lanes::from(apart.map(|row| linear[row]));
            for (i, work) in work.iter_mut().enumerate() {
                let overlap = Lanes::from(from_fn(|lane| rows[lane][self.columns[i][lane]]));
                score -= overlap * self.levels[i];
                *work = overlap * self.slopes[i];
            }
            cholesky::solve_lower(&self.factor, work);
            let own = Lanes::from(from_fn(|lane| rows[lane][apart[lane]]));
            let (score, information) = (score * slope, (own - inner(work, work)) * slope * slope);
            for (lane, k) in order.into_iter().enumerate() {
                let (score, information) = (score.as_array()[lane], information.as_array()[lane].max(1e-12));
                visit(lane, k, Change::Held { score, information });
            }
        }
        weight
    }

    /// Swaps one change's stand-in prior for the slab. Returns the fields of [`Change::Fitted`].
    fn restore_slab(&mut self, slab: Slab, place: usize, weight: &mut Weight) -> [Lanes; 5] {
        let (tested, centre) = (self.types + place, self.centres[place]);
        let (distance, variance) = (self.change(place) - centre, self.variance(place, [Lanes::ONE; 2]));
        let information = (1.0 / variance - slab.precision(distance)).max(Lanes::ZERO);
        let last_step = (self.step[tested] - self.step[place])
            .fast_max(Lanes::splat(-LONGEST_LAST_STEP))
            .fast_min(Lanes::splat(LONGEST_LAST_STEP));
        let pull = (distance + last_step) / variance;
        let tilted = slab.tilt(pull * self.signs[place], information);
        weight.occam += tilted.log_evidence - (pull * pull * variance + variance.ln()) * 0.5;
        weight.scores.iter_mut().zip(tilted.scores).for_each(|(sum, score)| *sum += score);
        weight.scores[3] -= self.change(place) * self.pull[place];
        let effect_variance = self.variance(place, [self.slopes[place], self.slopes[tested]]);
        let own_size = centre + pull / information.max(Lanes::splat(LEAST_INFORMATION));
        [centre + tilted.mean * self.signs[place], tilted.variance, own_size, information, effect_variance]
    }

    /// The posterior variance of a changed type's weighted difference between sides.
    fn variance(&mut self, place: usize, [low, high]: [Lanes; 2]) -> Lanes {
        let work = &mut self.work[..self.types + self.changed];
        work.fill(Lanes::ZERO);
        (work[place], work[self.types + place]) = (-low, high);
        cholesky::solve_lower(&self.factor, work);
        inner(work, work)
    }
}

/// What the Laplace approximation of a pattern's log evidence adds to its log likelihood.
pub struct Weight {
    pub occam: Lanes,
    pub scores: [Lanes; SCORES],
}

/// One cell type's change under one pattern, on the link's scale.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// `own_size` and `information` are the data's alone, and `effect_variance` is that of the difference in level.
    Fitted { size: f64, variance: f64, own_size: f64, information: f64, effect_variance: f64 },
    /// Held at zero: the score test of letting it go.
    Held { score: f64, information: f64 },
}

#[inline(always)]
fn inner(a: &[Lanes], b: &[Lanes]) -> Lanes {
    a.iter().zip(b).fold(Lanes::ZERO, |sum, (&a, &b)| sum + a * b)
}

/// Each lane's own rows and columns of a symmetric matrix.
fn gather_square(matrix: &Matrix, chosen: &[[usize; LANES]], out: &mut [Lanes]) {
    let size = chosen.len();
    for (i, rows) in chosen.iter().enumerate() {
        let rows = rows.map(|row| matrix.row(row));
        for (j, columns) in chosen[..=i].iter().enumerate() {
            let entry = Lanes::from(from_fn(|lane| rows[lane][columns[lane]]));
            (out[i * size + j], out[j * size + i]) = (entry, entry);
        }
    }
}
