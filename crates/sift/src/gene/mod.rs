//! One gene's working fit, in which every cell type may change. It settles the weights, and leaves the
//! likelihood as a quadratic in the levels, with covariates, hidden factors and subjects integrated out.

mod guide;
mod posterior;

use std::mem::swap;

use self::guide::Guide;
use super::layout::Layout;
use super::link::Link;
use super::mode::{Modes, Problem};
use super::noise::Noise;
use super::priors::Priors;
use super::quadratic::Quadratic;
use super::slab::Slab;
use super::subjects::{Share, Subjects};
use crate::linalg::simd::{Lanes, exp_bounded, map_in_place, sum};
use crate::linalg::{Matrix, combine_rows};

/// Most fits settle in three rounds. One that has not after these is doubted by what it still had to gain.
const MOST_ROUNDS: usize = 12;
/// A fit has settled when a round moves the noise by little more than its own uncertainty (squared), would gain
/// under one unit of log likelihood, and moves no shift by a tenth.
const SETTLED_NOISE: f64 = 1.5;
const SETTLED_GAIN: f64 = 1.0;
const SETTLED_SHIFT: f64 = 0.1;
/// The shifts together may move a value by this much on the log scale, which only a runaway fit reaches.
const LARGEST_SHIFT: f64 = 8.0;
/// Variances relative to the gene's squared level: the least for values with no counting noise, and a missing value's.
const LEAST_VARIANCE: f64 = 1e-8;
const MISSING_VARIANCE: f64 = 1e20;

/// A gene's parameters.
#[derive(Clone, Debug, Default)]
pub struct Fit {
    /// The mean over samples.
    pub mean: f64,
    /// Each cell type's level on the reference side, then on the tested side.
    pub levels: Vec<f64>,
    pub log_noise: Vec<f64>,
    /// The effects of the covariates, then of the hidden factors.
    pub shifts: Vec<f64>,
    /// The gene's own multipliers of the prior precision of its baseline and of its loadings.
    pub tightness: f64,
    pub loading_tightness: f64,
    /// How many of the baseline's levels the data rather than the prior determine.
    pub known_levels: f64,
    pub leverage: Vec<f64>,
    /// How many of the changes the data rather than the prior determine.
    pub fitted_changes: f64,
    pub share: Share,
}

/// What a gene's posterior says about the priors of baselines and of loadings.
pub struct Spread {
    pub baseline: Vec<f64>,
    pub baseline_covariance: Matrix,
    /// Each factor's expected squared loading, relative to the gene's noise.
    pub squared_loadings: Vec<f64>,
}

/// One gene's data and scratch space.
pub struct Gene<'a> {
    pub layout: &'a Layout,
    pub priors: &'a Priors,
    pub index: usize,
    pub fit: Fit,
    pub guide: Guide,
    /// The mix that is typical of each side.
    pub mixes: [Vec<f64>; 2],
    values: Vec<f64>,
    /// The mixture's level in each sample, the link's slope there, and for skewed noise one over the level.
    mixed: Vec<f64>,
    pub slopes: Vec<f64>,
    pub skew: Vec<f64>,
    pub residuals: Vec<f64>,
    /// How the fitted values move with each shift, and then with each level.
    pub columns: Matrix,
    whitened: Matrix,
    pub noise: Noise,
    subjects: Subjects,
    gram: Vec<f64>,
    /// The Cholesky factor of the shifts' posterior precision, and its inverse times the rest of `gram`.
    shift_factor: Vec<f64>,
    overlaps: Matrix,
    pub quadratic: Quadratic,
    pub modes: Modes,
    level_factor: Vec<f64>,
    /// The posterior covariance of the levels on the link's scale.
    level_covariance: Vec<f64>,
    pub spread: Spread,
    /// The quadratic's log likelihood at its mode: near zero once the fit has settled.
    pub peak: f64,
    /// The log likelihood that the working fit still had to gain, and at least 1.
    pub unsettled: f64,
    /// The share of the data's evidence for a change that the programmes' chance imbalance leaves.
    pub trust: f64,
    /// The last solve's largest change in a shift.
    stride: f64,
    /// The gene's typical variance on the link's scale.
    pub relative_noise: f64,
    work: Vec<f64>,
    moves: Vec<f64>,
    shift_step: Vec<f64>,
}

impl<'a> Gene<'a> {
    pub fn new(layout: &'a Layout, priors: &'a Priors) -> Self {
        let (samples, types) = (layout.samples(), layout.types());
        let shifts = layout.covariates.len() + priors.factors.count();
        let (rows, by_sample) = (shifts + 2 * types + 1, vec![0.0; samples]);
        Self {
            layout,
            priors,
            index: 0,
            fit: Fit::default(),
            guide: Guide::new(types),
            mixes: layout.mixes(),
            values: by_sample.clone(),
            mixed: by_sample.clone(),
            slopes: by_sample.clone(),
            skew: by_sample.clone(),
            residuals: by_sample.clone(),
            columns: Matrix::zeros(rows - 1, samples),
            whitened: Matrix::zeros(rows, samples),
            noise: Noise::new(layout),
            subjects: Subjects::new(layout.components(), rows),
            gram: vec![0.0; rows * rows],
            shift_factor: vec![0.0; shifts * shifts],
            overlaps: Matrix::zeros(2 * types + 1, shifts),
            quadratic: Quadratic::new(types),
            modes: Modes::new(types),
            level_factor: vec![0.0; 4 * types * types],
            level_covariance: vec![0.0; 4 * types * types],
            spread: Spread {
                baseline: vec![0.0; types],
                baseline_covariance: Matrix::zeros(types, types),
                squared_loadings: vec![0.0; priors.factors.count()],
            },
            peak: 0.0,
            unsettled: 1.0,
            trust: 1.0,
            stride: 0.0,
            relative_noise: 0.0,
            work: by_sample,
            moves: vec![1.0; 2 * types + 1],
            shift_step: vec![0.0; shifts],
        }
    }

    pub fn shifts(&self) -> usize {
        self.overlaps.cols()
    }

    /// The gene's mean on the link's scale.
    pub fn level(&self) -> f64 {
        self.layout.link.apply(self.fit.mean)
    }

    pub fn loadings(&self) -> &[f64] {
        &self.fit.shifts[self.layout.covariates.len()..]
    }

    pub fn problem(&self, slab: Slab) -> Problem<'_> {
        self.guide.problem(&self.quadratic, self.priors, self.fit.known_levels, slab, self.layout.link)
    }

    /// Reads a gene and returns its mean, which also stands in for its missing values.
    fn load(&mut self, gene: usize) -> f64 {
        self.index = gene;
        let (values, missing) = (&mut self.values, &mut self.noise.missing);
        self.guide.load(gene, self.layout, self.priors);
        self.layout.expression.read(gene, values);
        missing.clear();
        if sum(values).is_nan() {
            missing.extend((0..values.len()).filter(|&i| values[i].is_nan()));
        }
        missing.iter().for_each(|&i| values[i] = 0.0);
        let mean = sum(values) / (values.len() - missing.len()) as f64;
        missing.iter().for_each(|&i| values[i] = mean);
        mean
    }

    /// Makes a rough first fit of a gene. False if it is the same in all the compared samples that have it.
    pub fn start(&mut self, gene: usize) -> bool {
        let (layout, priors, shifts, mean) = (self.layout, self.priors, self.shifts(), self.load(gene));
        let mut present = self.values.iter().enumerate().filter(|(i, _)| !self.noise.missing.contains(i));
        if present.next().is_none_or(|(_, first)| present.all(|(_, value)| value == first)) {
            return false;
        }
        let fit = &mut self.fit;
        fit.mean = layout.link.confine(mean);
        refill(&mut fit.levels, 2 * layout.types(), fit.mean);
        refill(&mut fit.shifts, shifts, 0.0);
        fit.log_noise.clear();
        fit.log_noise
            .extend((0..layout.components()).map(|j| priors.noise_mean(j, layout.link.apply(fit.mean))));
        (fit.tightness, fit.loading_tightness, fit.known_levels) = (1.0, 1.0, 1.0);
        fit.share = Share { value: 0.0, variance: f64::INFINITY, worth: 1.0 };

        self.evaluate();
        self.noise.weights.iter_mut().zip(&self.noise.variance).for_each(|(weight, v)| *weight = 1.0 / v);
        self.linearise();
        self.solve();
        self.evaluate();
        self.noise.rescale(&mut self.fit.log_noise, &self.residuals);
        self.noise.total(&self.fit.log_noise, priors);
        true
    }

    /// Takes up a gene from where [`Self::suspend`] left it in `fit`, or starts it.
    pub fn resume(&mut self, gene: usize, fit: &mut Fit) {
        if fit.levels.is_empty() {
            self.start(gene);
            // A fit that has not settled would bias what is learned from it.
            self.improve();
            fit.leverage.resize(self.values.len(), 0.0);
            return;
        }
        self.load(gene);
        swap(&mut self.noise.leverage, &mut fit.leverage);
        swap(&mut self.fit, fit);
        swap(&mut self.fit.leverage, &mut fit.leverage);
        let shifts = self.shifts();
        self.fit.shifts.resize(shifts, 0.0);
        self.evaluate();
    }

    pub fn suspend(&mut self, fit: &mut Fit) {
        swap(&mut self.fit, fit);
        swap(&mut self.fit.leverage, &mut fit.leverage);
        swap(&mut self.noise.leverage, &mut fit.leverage);
    }

    /// Improves the noise and then the levels, once.
    pub fn improve(&mut self) {
        self.reweigh();
        self.linearise();
        self.solve();
        self.evaluate();
        self.noise.weigh(&self.residuals, &self.skew);
    }

    /// Improves the fit until it settles, and leaves the quadratic and the columns at it.
    pub fn converge(&mut self) {
        for round in 0..MOST_ROUNDS {
            let moved = self.reweigh();
            self.linearise();
            if (round > 0
                && moved < SETTLED_NOISE
                && self.peak.abs() < SETTLED_GAIN
                && self.stride < SETTLED_SHIFT)
                || round + 1 == MOST_ROUNDS
            {
                break;
            }
            self.solve();
            self.evaluate();
        }
        self.project();
        self.allow_for_chance();
    }

    /// Sets the fitted values, the residuals and the variances from the parameters.
    fn evaluate(&mut self) {
        let Self { layout, fit, noise, .. } = self;
        let (n, types, link) = (layout.samples(), layout.types(), layout.link);
        let (position, mixed) = (&layout.position[..n], &mut self.mixed[..n]);
        let (noise_position, slopes) = (&layout.noise_position[..n], &mut self.slopes[..n]);
        mixed.fill(0.0);
        slopes.fill(0.0);
        for (k, proportions) in layout.proportions.iter_rows().enumerate() {
            let (low, rise) = (fit.levels[k], fit.levels[types + k] - fit.levels[k]);
            let (shape, proportions) = (&mut noise.shapes.row_mut(k)[..n], &proportions[..n]);
            for i in 0..n {
                let level = low + rise * noise_position[i];
                mixed[i] += proportions[i] * (low + rise * position[i]);
                slopes[i] += proportions[i] * level;
                shape[i] = (proportions[i] * link.slope(level)).powi(2);
            }
        }
        slopes.iter_mut().for_each(|level| *level = link.slope(*level));

        let factors = self.priors.factors.scores.iter_rows().map(|factor| (factor, None));
        let covariates = layout.covariates.iter().map(|(values, cell_type)| (&values[..], *cell_type));
        for (j, (values, cell_type)) in covariates.chain(factors).enumerate() {
            let column = self.columns.row_mut(j).iter_mut().zip(values);
            match cell_type {
                None => column.zip(&*slopes).for_each(|((to, x), slope)| *to = x * slope),
                Some(k) => {
                    column.zip(noise.shapes.row(k)).for_each(|((to, x), shape)| *to = x * shape.sqrt())
                }
            }
        }

        // Shifts multiply expression, so the data are divided by them; they add to methylation.
        let (shift, residuals, values) = (&mut self.work[..n], &mut self.residuals[..n], &self.values[..n]);
        combine_rows(&fit.shifts, &self.columns.values()[..fit.shifts.len() * n], shift);
        if link == Link::Logit {
            (0..n).for_each(|i| residuals[i] = values[i] - shift[i] - mixed[i]);
        } else {
            let skew = &mut self.skew[..n];
            (0..n).for_each(|i| skew[i] = 1.0 / mixed[i]);
            if fit.shifts.is_empty() {
                shift.fill(1.0);
            } else {
                (0..n).for_each(|i| shift[i] *= -skew[i]);
                map_in_place(shift, |log| {
                    exp_bounded(
                        log.fast_max(Lanes::splat(-LARGEST_SHIFT)).fast_min(Lanes::splat(LARGEST_SHIFT)),
                    )
                });
            }
            (0..n).for_each(|i| residuals[i] = values[i] * shift[i] - mixed[i]);
        }

        let typical = link.slope(fit.mean);
        noise
            .shapes
            .row_mut(types)
            .iter_mut()
            .zip(&*slopes)
            .for_each(|(shape, slope)| *shape = slope * slope);
        let (shot, known) = (&mut noise.shapes.row_mut(types + 1)[..n], &mut noise.known[..n]);
        if layout.counts {
            let depth = &layout.expression.depth()[..n];
            (0..n).for_each(|i| shot[i] = mixed[i] * shift[i] / depth[i]);
            known.copy_from_slice(shot);
        } else {
            (0..n).for_each(|i| shot[i] = slopes[i] * typical);
            known.fill(LEAST_VARIANCE * typical * typical);
        }
        noise.shapes.row_mut(types + 2).fill(typical * typical);
        for &i in &noise.missing {
            (residuals[i], noise.known[i]) = (0.0, MISSING_VARIANCE * typical * typical);
        }
        noise.total(&fit.log_noise, self.priors);
    }

    /// One step on the noise. Returns its squared length in posterior standard deviations.
    fn reweigh(&mut self) -> f64 {
        let (level, worth) = (self.level(), self.fit.share.worth);
        self.noise.weigh(&self.residuals, &self.skew);
        let moved = self.noise.improve(&mut self.fit.log_noise, level, &self.skew, worth, self.priors);
        self.noise.total(&self.fit.log_noise, self.priors);
        self.noise.weigh(&self.residuals, &self.skew);
        moved
    }

    /// Forms the quadratic and the columns again after [`Self::improve`] or [`Self::resume`].
    pub fn settle(&mut self) {
        self.reweigh();
        self.linearise();
        self.project();
        self.allow_for_chance();
    }
}

fn refill(values: &mut Vec<f64>, length: usize, value: f64) {
    values.clear();
    values.resize(length, value);
}
