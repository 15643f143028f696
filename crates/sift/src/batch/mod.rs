//! Working fits of several genes at once, one in each lane. No gene's result depends on its neighbours.

mod exchange;
mod likelihood;
mod noise;
mod posterior;
mod subjects;

pub use self::likelihood::Likelihood;
use self::noise::Noise;
pub use self::subjects::MOST_SHARED;
use self::subjects::Subjects;
use crate::design::{Design, TILE, Tile};
use crate::gene::{Fit, Gene, Spread};
use crate::linalg::Matrix;
use crate::linalg::simd::{Real, exp_bounded};
use crate::linalg::vectors::{MOST_LANES, Simd, Vectors, Wide};
use crate::link::Link;
use crate::mode::{BaselinePrior, Change, Found, Modes, Task};
use crate::{dispatch, vectorised};

/// Most fits settle in three rounds. One that has not after these is doubted by what it still had to gain.
const MOST_ROUNDS: usize = 12;
/// A fit has settled when a round moves the noise by little more than its own uncertainty (squared), would gain
/// under one unit of log likelihood, and moves no shift by a tenth.
const SETTLED_NOISE: f64 = 1.5;
const SETTLED_GAIN: f64 = 1.0;
const SETTLED_SHIFT: f64 = 0.1;
/// The shifts together may move a value by this much on the log scale, which only a runaway fit reaches.
const LARGEST_SHIFT: f64 = 8.0;
/// The least variance of values with no counting noise, relative to the gene's squared level.
const LEAST_VARIANCE: f64 = 1e-8;

/// A batch of any width. At most [`Self::count`] of the genes are `chosen`: all reset, or all begun.
pub trait Lanes {
    fn count(&self) -> usize;
    /// Improves the noise and then the levels, once.
    fn improve(&mut self, genes: &mut [Gene], chosen: &[usize]);
    /// Takes the fits for settled after one more step on the noise.
    fn settle(&mut self, genes: &mut [Gene], chosen: &[usize]);
    /// Improves the fits until enough have settled, and adds the others to the `waiting`.
    fn converge(&mut self, genes: &mut [Gene], chosen: &[usize], waiting: &mut Vec<usize>);
    fn fit_patterns(&mut self, tasks: &[Task]);
    fn read_pattern(&self, lane: usize, levels: &mut [f64], changes: &mut [Change]) -> Found;
    fn gain_from(&mut self, gradients: &Matrix) -> [f64; MOST_LANES];
}

pub fn new<'a>(vectors: Vectors, design: &'a Design) -> Box<dyn Lanes + 'a> {
    dispatch!(vectors, simd => Box::new(Batch::new(simd, design)) as Box<dyn Lanes>)
}

/// One slot of the design.
#[derive(Clone, Copy)]
pub struct Value<S: Simd> {
    /// NaN if it is missing. It then has no residual, precision or weight.
    value: Wide<S>,
    residual: Wide<S>,
    /// The link's slope at the mixture's level, and for skewed noise one over that level.
    slope: Wide<S>,
    skew: Wide<S>,
    /// The variance that needs no estimate: Poisson noise, or a floor.
    known: Wide<S>,
    variance: Wide<S>,
    precision: Wide<S>,
    /// The precision, and less for an outlier.
    weight: Wide<S>,
    /// The share of the variance that the fit has absorbed.
    leverage: Wide<S>,
}

struct Batch<'a, S: Simd> {
    simd: S,
    design: &'a Design<'a>,
    fit: Fit<Wide<S>>,
    baseline: BaselinePrior<S>,
    values: Vec<Value<S>>,
    /// How many of the values are not missing.
    present: Wide<S>,
    noise: Noise<S>,
    subjects: Subjects<S>,
    /// One tile's columns, and the products of all tiles'.
    rows: Vec<Tile<Wide<S>>>,
    gram: Vec<Wide<S>>,
    /// The Cholesky factor of the shifts' posterior precision, and its inverse times the rest of `gram`.
    shift_factor: Vec<Wide<S>>,
    overlaps: Vec<Wide<S>>,
    /// How far the shifts give way to each level, and then how far the residuals move them.
    follows: Vec<Wide<S>>,
    /// Room for the levels' columns, if shifts take from them.
    projected: Vec<Tile<Wide<S>>>,
    /// The gene's typical variance on the link's scale.
    relative_noise: Wide<S>,
    likelihood: Likelihood<S>,
    modes: Modes<S>,
    /// The same two for the genes that have settled, while the others go on; the modes also serve the search.
    loosened: Likelihood<S>,
    patterns: Modes<S>,
    /// The last solve's change in each shift, and then in each level.
    steps: Vec<Wide<S>>,
    /// The posterior covariance of the levels on the link's scale.
    level_covariance: Vec<Wide<S>>,
    spread: Spread<Wide<S>>,
    work: Vec<Wide<S>>,
}

impl<'a, S: Simd> Batch<'a, S> {
    fn new(simd: S, design: &'a Design) -> Self {
        let (types, components, shifts) =
            (design.layout.types(), design.layout.components(), design.shifts());
        let (rows, zero) = (shifts + 2 * types + 1, Wide::splat(simd, 0.0));
        let [residual, slope, skew, known, variance, precision, weight, leverage] = [zero; 8];
        let value = Wide::splat(simd, f64::NAN);
        let missing = Value { value, residual, slope, skew, known, variance, precision, weight, leverage };
        Self {
            simd,
            design,
            fit: Fit::filled(design, zero),
            baseline: BaselinePrior::new(simd, types),
            values: vec![missing; design.slots.len()],
            present: zero,
            noise: Noise::new(simd, design),
            subjects: Subjects::new(simd, components, rows),
            rows: vec![[zero; TILE]; rows],
            gram: vec![zero; rows * rows],
            shift_factor: vec![zero; shifts * shifts],
            overlaps: vec![zero; (2 * types + 1) * shifts],
            follows: vec![zero; (2 * types + 1) * shifts],
            projected: vec![[zero; TILE]; 2 * types * exchange::STRETCH],
            relative_noise: zero,
            likelihood: Likelihood::new(simd, types),
            modes: Modes::new(simd, types),
            loosened: Likelihood::new(simd, types),
            patterns: Modes::new(simd, types),
            steps: vec![zero; rows - 1],
            level_covariance: vec![zero; 4 * types * types],
            spread: Spread::filled(design, zero),
            work: vec![zero; (shifts * shifts).max(types * (components + 2)).max(design.slots.len())],
        }
    }

    /// Takes up the genes where they were left, or makes a rough first fit of ones that have been reset.
    fn take_up(&mut self, genes: &mut [Gene], chosen: &[usize]) {
        self.load(genes, chosen);
        self.evaluate();
        if genes[chosen[0]].fit.leverage.is_empty() {
            self.values.iter_mut().for_each(|value| value.weight = value.precision);
            self.linearise();
            self.solve();
            self.evaluate();
            self.noise.rescale(&self.values, &mut self.fit.log_noise, self.design.layout.samples());
            self.noise.weigh(&mut self.values, &self.fit.log_noise, self.design);
        }
    }

    /// Takes one step on the noise, and forms the quadratic. Returns the step's squared length in posterior standard
    /// deviations.
    fn reweigh(&mut self) -> Wide<S> {
        let moved = self.noise.improve(&self.values, &mut self.fit, self.design);
        self.noise.weigh(&mut self.values, &self.fit.log_noise, self.design);
        self.linearise();
        moved
    }

    /// Sets the fitted values, the residuals and the variances from the parameters.
    fn evaluate(&mut self) {
        self.noise.set_sizes(&self.fit.log_noise);
        vectorised!(self.simd, {
            let Self { design, fit, noise, .. } = self;
            let (types, link, counts) = (design.layout.types(), design.layout.link, design.layout.counts);
            let (zero, typical, sizes) = (fit.mean.constant(0.0), link.slope(fit.mean), &noise.sizes[..]);
            let (lows, rises) = (&fit.levels[..types], &mut self.work[..types]);
            for k in 0..types {
                rises[k] = fit.levels[types + k] - lows[k];
            }
            let tiles = self.values.as_chunks_mut().0.iter_mut().zip(design.slots.as_chunks::<TILE>().0);
            let proportions = design.proportions.values().chunks_exact(TILE * types);
            let rows = noise.shapes.chunks_exact_mut(types + 3).zip(proportions).zip(&design.tiles);
            for ((values, slots), ((shapes, proportions), columns)) in tiles.zip(rows) {
                let (own, others) = shapes.split_at_mut(types);
                for sample in 0..TILE {
                    let (value, slot): (&mut Value<S>, _) = (&mut values[sample], slots[sample]);
                    let (proportions, mut mixed, mut noisy) =
                        (&proportions[sample * types..][..types], zero, zero);
                    let (position, noise_position) =
                        (zero.constant(slot.position), zero.constant(slot.noise_position));
                    for k in 0..types {
                        let (level, share) =
                            (rises[k].times_plus(noise_position, lows[k]), zero.constant(proportions[k]));
                        let spread = link.slope(level) * share;
                        own[k][sample] = spread * spread;
                        if link == Link::Log {
                            noisy += spread;
                        } else {
                            noisy = level.times_plus(share, noisy);
                            mixed = rises[k].times_plus(position, lows[k]).times_plus(share, mixed);
                        }
                    }
                    value.slope = link.slope(noisy);

                    let (mut whole, mut shift) = (zero, zero);
                    for (&j, column) in columns.places[..columns.shifts].iter().zip(&columns.values) {
                        match design.acts_in[j] {
                            None => whole = fit.shifts[j].times_plus(zero.constant(column[sample]), whole),
                            Some(k) => shift += fit.shifts[j] * own[k][sample].sqrt() * column[sample],
                        }
                    }
                    // Shifts multiply expression, so the data are divided by them; they add to methylation.
                    let (residual, mut shot) = if link == Link::Logit {
                        (value.value - whole.times_plus(value.slope, shift) - mixed, zero)
                    } else if fit.shifts.is_empty() {
                        value.skew = 1.0 / noisy;
                        (value.value - noisy, noisy * slot.inverse_depth)
                    } else {
                        value.skew = 1.0 / noisy;
                        let factor = exp_bounded(
                            -shift.times_plus(value.skew, whole).within(-LARGEST_SHIFT, LARGEST_SHIFT),
                        );
                        (value.value * factor - noisy, noisy * factor * slot.inverse_depth)
                    };
                    value.residual = value.value.is_number().select(residual, zero);
                    if counts {
                        value.known = shot;
                    } else {
                        (shot, value.known) = (value.slope * typical, typical * typical * LEAST_VARIANCE);
                    }
                    others[0][sample] = value.slope * value.slope;
                    others[1][sample] = shot;
                    others[2][sample] = typical * typical;
                }
                noise::total(values, slots, shapes, sizes);
            }
        });
    }
}

impl<S: Simd> Lanes for Batch<'_, S> {
    fn count(&self) -> usize {
        Wide::<S>::LANES
    }

    fn improve(&mut self, genes: &mut [Gene], chosen: &[usize]) {
        self.take_up(genes, chosen);
        self.reweigh();
        self.solve();
        self.evaluate();
        self.give_spread(genes, chosen);
        chosen.iter().enumerate().for_each(|(lane, &gene)| self.suspend(lane, &mut genes[gene]));
    }

    fn settle(&mut self, genes: &mut [Gene], chosen: &[usize]) {
        self.take_up(genes, chosen);
        self.reweigh();
        let places = std::array::from_fn(|lane| chosen.get(lane).copied());
        self.finish(genes, &places);
        self.give_samples(genes, &places);
    }

    fn converge(&mut self, genes: &mut [Gene], chosen: &[usize], waiting: &mut Vec<usize>) {
        self.take_up(genes, chosen);
        let mut going: [_; MOST_LANES] = std::array::from_fn(|lane| chosen.get(lane).copied());
        loop {
            let (moved, mut settled) = (self.reweigh(), [None; MOST_LANES]);
            for (lane, place) in going.iter_mut().enumerate() {
                let Some(Gene { rounds, .. }) = place.map(|gene| &mut genes[gene]) else { continue };
                let [moved, peak, stride] =
                    [moved, self.modes.likelihood, self.fit.stride].map(|all| all.lanes()[lane]);
                let is_still = moved < SETTLED_NOISE && peak.abs() < SETTLED_GAIN && stride < SETTLED_SHIFT;
                *rounds += 1;
                settled[lane] = place.take_if(|_| *rounds > 1 && is_still || *rounds == MOST_ROUNDS);
            }
            if settled.iter().any(Option::is_some) {
                self.finish(genes, &settled);
            }
            let left = going.iter().flatten().count();
            if left == 0 {
                return;
            }
            self.solve();
            // Stragglers wait for others to fill the lanes with.
            if left < chosen.len() && 4 * left <= 3 * self.count() {
                for (lane, gene) in
                    going.into_iter().enumerate().filter_map(|(lane, gene)| Some((lane, gene?)))
                {
                    self.suspend(lane, &mut genes[gene]);
                    waiting.push(gene);
                }
                return;
            }
            self.evaluate();
        }
    }

    fn fit_patterns(&mut self, tasks: &[Task]) {
        self.patterns.find_patterns(self.setting(self.design.priors.slab), tasks);
    }

    fn read_pattern(&self, lane: usize, levels: &mut [f64], changes: &mut [Change]) -> Found {
        self.patterns.read(lane, levels, changes)
    }

    fn gain_from(&mut self, gradients: &Matrix) -> [f64; MOST_LANES] {
        self.patterns.gain_from(gradients)
    }
}
