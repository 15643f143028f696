//! One gene's working fit, in which every cell type may change. It settles the weights, and leaves the
//! likelihood as a quadratic in the levels, with covariates, hidden factors and subjects integrated out.

use std::mem::swap;

use super::layout::Layout;
use super::link::Link;
use super::mode::{Modes, Problem, Quadratic};
use super::noise::{Noise, lower_gram};
use super::patterns::Pattern;
use super::priors::{Priors, Slab};
use super::subjects::{MOST_SHARED, Share, Subjects};
use crate::linalg::simd::{LANES, Lanes, add_scaled, dot, map_in_place};
use crate::linalg::{Matrix, cholesky, combine_rows};
use crate::stats::mean;

const MOST_ROUNDS: usize = 12;
/// The prior variance of a covariate's effect per standard deviation: wide enough to be no constraint.
const COVARIATE_VARIANCE: f64 = 4.0;
/// Degrees of freedom of the Student prior on a gene's loadings on the hidden factors.
const LOADING_DF: f64 = 4.0;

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
    pub fit: Fit,
    values: Vec<f64>,
    /// The mixture's level in each sample, the link's slope there, and the skewness per standard deviation.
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
    modes: Modes,
    level_factor: Vec<f64>,
    /// The posterior covariance of the levels on the link's scale.
    level_covariance: Vec<f64>,
    pub spread: Spread,
    relative_noise: f64,
    work: Vec<f64>,
    small: Vec<f64>,
}

impl<'a> Gene<'a> {
    pub fn new(layout: &'a Layout, priors: &'a Priors) -> Self {
        let (samples, types) = (layout.samples(), layout.types());
        let shifts = layout.covariates.len() + priors.factors.rows();
        let (rows, by_sample) = (shifts + 2 * types + 1, vec![0.0; samples]);
        Self {
            layout,
            priors,
            fit: Fit::default(),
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
            spread: Spread { baseline: vec![0.0; types],
            baseline_covariance: Matrix::zeros(types, types),
            squared_loadings: vec![0.0; priors.factors.rows()] },
            relative_noise: 0.0,
            work: by_sample,
            small: vec![0.0; rows],
        }
    }

    pub fn shifts(&self) -> usize {
        self.overlaps.cols()
    }

    /// The gene's mean on the link's scale.
    pub fn level(&self) -> f64 {
        self.layout.link.apply(self.fit.mean)
    }

    pub fn problem(&self, slab: Slab) -> Problem<'_> {
        let (quadratic, tightness) = (&self.quadratic, self.fit.tightness);
        Problem { quadratic, priors: self.priors, tightness, slab, link: self.layout.link }
    }

    /// Makes a rough first fit of a gene. False if it is the same in all the compared samples.
    pub fn start(&mut self, gene: usize) -> bool {
        let (layout, priors, shifts) = (self.layout, self.priors, self.shifts());
        layout.expression.read(gene, &mut self.values);
        if self.values.iter().all(|&value| value == self.values[0]) {
            return false;
        }
        let fit = &mut self.fit;
        fit.mean = layout.link.confine(mean(&self.values));
        refill(&mut fit.levels, 2 * layout.types(), fit.mean);
        refill(&mut fit.shifts, shifts, 0.0);
        fit.log_noise.clear();
        fit.log_noise.extend((0..layout.components()).map(|j| priors.noise_mean(j, layout.link.apply(fit.mean))));
        (fit.tightness, fit.loading_tightness) = (1.0, 1.0);
        fit.share = Share { value: 0.0, variance: f64::INFINITY, worth: 1.0 };

        self.evaluate();
        self.noise.weights.iter_mut().zip(&self.noise.variance).for_each(|(weight, v)| *weight = 1.0 / v);
        self.linearise();
        self.solve(true);
        self.evaluate();
        self.noise.rescale(&mut self.fit.log_noise, &self.residuals);
        self.noise.total(&self.fit.log_noise, priors);
        true
    }

    /// Takes up a gene from where [`Self::suspend`] left it in `fit`, or starts it.
    pub fn resume(&mut self, gene: usize, fit: &mut Fit) {
        if fit.levels.is_empty() {
            self.start(gene);
            fit.leverage.resize(self.values.len(), 0.0);
            return;
        }
        self.layout.expression.read(gene, &mut self.values);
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
        self.solve(true);
        self.evaluate();
        self.noise.weigh(&self.residuals, &self.skew);
    }

    /// What the hidden factors would add to each fitted value if the levels were `levels`.
    pub fn hidden_part(&self, levels: &[f64]) -> Vec<f64> {
        let moves: Vec<f64> = self.fit.levels.iter().zip(levels).map(|(old, new)| old - new).chain([1.0]).collect();
        let (mut shifts, mut part) = (vec![0.0; self.shifts()], vec![0.0; self.values.len()]);
        combine_rows(&moves, self.overlaps.values(), &mut shifts);
        cholesky::solve_upper(&self.shift_factor, &mut shifts);
        add_scaled(&mut shifts, 1.0, &self.fit.shifts);
        combine_rows(&shifts[self.layout.covariates.len()..], self.priors.factors.values(), &mut part);
        part.iter_mut().zip(&self.slopes).for_each(|(part, slope)| *part *= slope);
        part
    }

    /// Improves the fit until it settles, and leaves the quadratic and the columns at it.
    pub fn converge(&mut self) {
        for round in 0..MOST_ROUNDS {
            let moved = self.reweigh();
            self.linearise();
            if round >= 2 && moved < 0.5 || round + 1 == MOST_ROUNDS {
                break;
            }
            self.solve(round != 1 || !self.layout.subjects.is_empty());
            self.evaluate();
        }
        self.project();
    }

    /// Sets the fitted values, the residuals and the variances from the parameters.
    fn evaluate(&mut self) {
        let Self { layout, fit, noise, .. } = self;
        let (n, types, link) = (layout.samples(), layout.types(), layout.link);
        let (position, mixed) = (&layout.position[..n], &mut self.mixed[..n]);
        mixed.fill(0.0);
        for (k, proportions) in layout.proportions.iter_rows().enumerate() {
            let (low, rise) = (fit.levels[k], fit.levels[types + k] - fit.levels[k]);
            let (shape, proportions) = (&mut noise.shapes.row_mut(k)[..n], &proportions[..n]);
            for i in 0..n {
                let level = low + rise * position[i];
                mixed[i] += proportions[i] * level;
                shape[i] = (proportions[i] * link.slope(level)).powi(2);
            }
        }
        let slopes = &mut self.slopes[..n];
        (0..n).for_each(|i| slopes[i] = link.slope(mixed[i]));

        let factors = self.priors.factors.iter_rows().map(|factor| (factor, None));
        let covariates = layout.covariates.iter().map(|(values, cell_type)| (&values[..], *cell_type));
        for (j, (values, cell_type)) in covariates.chain(factors).enumerate() {
            let column = self.columns.row_mut(j).iter_mut().zip(values);
            match cell_type {
                None => column.zip(&*slopes).for_each(|((to, x), slope)| *to = x * slope),
                Some(k) => column.zip(noise.shapes.row(k)).for_each(|((to, x), shape)| *to = x * shape.sqrt()),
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
                map_in_place(shift, |log| log.max(Lanes::splat(-8.0)).min(Lanes::splat(8.0)).exp());
            }
            (0..n).for_each(|i| residuals[i] = values[i] * shift[i] - mixed[i]);
        }

        let typical = link.slope(fit.mean);
        noise.shapes.row_mut(types).iter_mut().zip(&*slopes).for_each(|(shape, slope)| *shape = slope * slope);
        let (shot, known) = (&mut noise.shapes.row_mut(types + 1)[..n], &mut noise.known[..n]);
        if layout.counts {
            let depth = &layout.expression.depth()[..n];
            (0..n).for_each(|i| shot[i] = mixed[i] * shift[i] / depth[i]);
            known.copy_from_slice(shot);
        } else {
            (0..n).for_each(|i| shot[i] = slopes[i] * typical);
            known.fill(1e-8 * typical * typical);
            }
noise.shapes.row_mut(types + 2).fill(typical * typical);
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

    /// The share of variance between subjects, shrunk towards that of all genes.
    fn subject_share(&self) -> f64 {
        let ((typical, variance), own) = (self.priors.subject_share, self.fit.share);
        (typical + (own.value - typical) * variance / (variance + own.variance)).clamp(0.0, MOST_SHARED)
    }

    /// Forms the quadratic at the present fit and weights.
    fn linearise(&mut self) {
        let (layout, shifts, share) = (self.layout, self.shifts(), self.subject_share());
        let (n, types, rows) = (layout.samples(), layout.types(), self.whitened.rows());
        for (k, proportions) in layout.proportions.iter_rows().enumerate() {
            let samples = || proportions.iter().zip(&layout.position);
            let low = self.columns.row_mut(shifts + k).iter_mut().zip(samples());
            low.for_each(|(to, (p, position))| *to = p * (1.0 - position));
            let high = self.columns.row_mut(shifts + types + k).iter_mut().zip(samples());
            high.for_each(|(to, (p, position))| *to = p * position);
        }
        self.work.iter_mut().zip(&self.noise.weights).for_each(|(root, weight)| *root = weight.sqrt());
        for (j, row) in self.columns.iter_rows().chain([&self.residuals[..]]).enumerate() {
            let scaled = row.iter().zip(&self.work).map(|(value, root)| value * root);
            self.whitened.row_mut(j).iter_mut().zip(scaled).for_each(|(to, value)| *to = value);
        }
        self.work.iter_mut().zip(&self.slopes).for_each(|(root, slope)| *root *= slope);
        self.relative_noise = n as f64 / dot(&self.work, &self.work);
        self.subjects.whiten(&layout.subjects, share, &self.noise, &self.priors.sample_noise, &mut self.whitened);
        lower_gram(self.whitened.values(), n, &mut self.gram);

        for j in 0..shifts {
            let variance = match j.checked_sub(layout.covariates.len()) {
                Some(factor) => self.priors.factor_variance[factor] * self.relative_noise / self.fit.loading_tightness,
                None => COVARIATE_VARIANCE,
            };
            self.gram[j * rows + j] += 1.0 / variance;
            self.gram[(rows - 1) * rows + j] -= self.fit.shifts[j] / variance;
            self.shift_factor[j * shifts..][..=j].copy_from_slice(&self.gram[j * rows..][..=j]);
        }
        cholesky::factor(&mut self.shift_factor, shifts);
        let Quadratic { gram, linear, constant } = &mut self.quadratic;
        for i in 0..=2 * types {
            let row = &self.gram[(shifts + i) * rows..][..rows];
            self.overlaps.row_mut(i).copy_from_slice(&row[..shifts]);
            cholesky::solve_lower(&self.shift_factor, self.overlaps.row_mut(i));
            for j in 0..(i + 1).min(2 * types) {
                let entry = row[shifts + j] - dot(self.overlaps.row(i), self.overlaps.row(j));
                if i < 2 * types { (gram[(i, j)], gram[(j, i)]) = (entry, entry) } else { linear[j] = entry }
            }
        }
        // So far `linear` is the score at the fit, where the log likelihood is to be zero.
        *constant = 0.0;
        for (j, level) in self.fit.levels.iter().enumerate() {
            let moved = dot(&gram.row(j)[..2 * types], &self.fit.levels);
            *constant += level * (linear[j] + 0.5 * moved);
            linear[j] += moved;
        }
        self.quadratic.extend(self.priors.anchor);
    }

    /// Moves the levels and shifts to the quadratic's posterior mode, and with `spread` measures their uncertainty.
    fn solve(&mut self, spread: bool) {
        let (types, shifts, link) = (self.layout.types(), self.shifts(), self.layout.link);
        let slab = Slab { centre: 0.0, scale: 0.4 };
        let Self { fit, quadratic, priors, .. } = self;
        let problem = Problem { quadratic, priors, tightness: fit.tightness, slab, link };
        let start = |_, k: usize| [fit.levels[k], fit.levels[types + k]];
        self.modes.find(problem, [Pattern::all(0..types, 1.0); LANES], start);
        let (moves, step) = self.small.split_at_mut(2 * types);
        moves.copy_from_slice(&fit.levels);
        self.modes.read_levels(0, &mut fit.levels);
        fit.levels.iter_mut().for_each(|level| *level = link.confine(*level));
        moves.iter_mut().zip(&fit.levels).for_each(|(before, after)| *before -= after);
        step[0] = 1.0;
        combine_rows(&self.small[..=2 * types], self.overlaps.values(), &mut self.gram[..shifts]);
        let step = &mut self.gram[..shifts];
        if spread && !self.layout.subjects.is_empty() {
            // The residuals at the new mode, to first order.
            for (j, moved) in self.small[..2 * types].iter().enumerate() {
                add_scaled(&mut self.residuals, *moved, self.columns.row(shifts + j));
            }
        }
        cholesky::solve_upper(&self.shift_factor, step);
        for (j, step) in step.iter().enumerate() {
            add_scaled(&mut self.residuals, -step, self.columns.row(j));
        }
        let longest = step.iter().fold(1.0_f64, |most, step| most.max(step.abs()));
        add_scaled(&mut fit.shifts, 1.0 / longest, step);
        if spread {
            self.modes.read_factor(&mut self.level_factor);
            self.measure_leverage();
            self.tighten(slab);
        }
    }

    /// Makes the shifts' columns uncorrelated under the posterior, and lets them follow each level's column.
    fn project(&mut self) {
        let (n, shifts) = (self.layout.samples(), self.shifts());
        if shifts == 0 {
            return;
        }
        let (shift_columns, level_columns) = self.columns.values_mut().split_at_mut(shifts * n);
        solve_rows(&self.shift_factor, shift_columns, &mut self.work);
        for (column, overlaps) in level_columns.chunks_exact_mut(n).zip(self.overlaps.iter_rows()) {
            combine_rows(overlaps, shift_columns, &mut self.work);
            add_scaled(column, -1.0, &self.work);
        }
    }

    /// Turns the columns into rows whose products are the posterior covariance of the fitted values.
    fn measure_leverage(&mut self) {
        self.project();
        let (layout, n, shifts) = (self.layout, self.layout.samples(), self.shifts());
        let level_columns = &mut self.columns.values_mut()[shifts * n..];
        for (column, &level) in level_columns.chunks_exact_mut(n).zip(&self.fit.levels) {
            let slope = layout.link.slope(level);
            column.iter_mut().for_each(|value| *value *= slope);
        }
        solve_rows(&self.level_factor, level_columns, &mut self.work);
        let leverage = &mut self.noise.leverage;
        leverage.fill(0.0);
        for row in self.columns.iter_rows() {
            leverage.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
        }
        leverage.iter_mut().zip(&self.noise.weights).for_each(|(sum, weight)| *sum = (*sum * weight).min(0.98));
        if !layout.subjects.is_empty() {
            let errors = self.columns.iter_rows().chain([&self.residuals[..]]);
            self.fit.share = self.subjects.estimate_share(&layout.subjects, &self.noise, &self.priors.sample_noise, errors);
        }
    }

    /// Loosens the priors of a gene that lies far out in them, which gives them Student tails.
    fn tighten(&mut self, slab: Slab) {
        let (types, shifts, link) = (self.layout.types(), self.shifts(), self.layout.link);
        let (priors, fit) = (self.priors, &mut self.fit);
        cholesky::inverse(&self.level_factor, 2 * types, &mut self.level_covariance);
        let covariance = |k: usize, j: usize, [low, high]: [f64; 2]| {
            let side = |row: usize| {
                let row = &self.level_covariance[row * 2 * types..];
                low * row[j] + high * row[types + j]
            };
            low * side(k) + high * side(types + k)
        };
        let (mut distance, anchor) = (0.0, priors.anchor);
        fit.fitted_changes = 0.0;
        for k in 0..types {
            let (low, high) = (link.apply(fit.levels[k]), link.apply(fit.levels[types + k]));
            self.spread.baseline[k] = low + anchor * (high - low);
            fit.fitted_changes += (1.0 - covariance(k, k, [-1.0, 1.0]) * slab.precision(high - low)).max(0.0);
        }
        let offset = |k: usize| self.spread.baseline[k] - priors.baseline.mean[k];
        for k in 0..types {
            for j in 0..types {
                let covariance = covariance(k, j, [1.0 - anchor, anchor]);
                self.spread.baseline_covariance[(k, j)] = covariance;
                distance += priors.baseline.precision[(k, j)] * (offset(k) * offset(j) + covariance);
            }
        }
        let df = 10.0;
        fit.tightness = (df + types as f64) / (df + distance);

        let mut distance = 0.0;
        for (factor, square) in self.spread.squared_loadings.iter_mut().enumerate() {
            let j = self.layout.covariates.len() + factor;
            let variance = self.shift_factor[j * shifts + j].powi(2);
            *square = (fit.shifts[j].powi(2) + variance) / self.relative_noise;
            distance += *square / priors.factor_variance[factor];
        }
        fit.loading_tightness = (LOADING_DF + self.spread.squared_loadings.len() as f64) / (LOADING_DF + distance);
    }

    /// Forms the quadratic and the columns again after [`Self::improve`] or [`Self::resume`].
    pub fn settle(&mut self) {
        self.reweigh();
        self.linearise();
        self.project();
    }
}

fn refill(values: &mut Vec<f64>, length: usize, value: f64) {
    values.clear();
    values.resize(length, value);
}

/// Replaces `rows` by `L⁻¹ rows`. `work` is as long as a row.
fn solve_rows(factor: &[f64], rows: &mut [f64], work: &mut [f64]) {
    let (length, size) = (work.len(), rows.len() / work.len());
    for i in 0..size {
        let (done, rest) = rows.split_at_mut(i * length);
        combine_rows(&factor[i * size..][..i], done, work);
        let pivot = factor[i * size + i];
        rest.iter_mut().zip(&*work).for_each(|(value, known)| *value = (*value - known) * pivot);
    }
}
