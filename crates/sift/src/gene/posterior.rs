//! The linear algebra of a working fit: the quadratic, its mode, and the spread about that.

use super::Gene;
use crate::linalg::simd::{LANES, add_scaled, dot, sum};
use crate::linalg::{cholesky, combine_rows};
use crate::noise::lower_gram;
use crate::patterns::Pattern;
use crate::quadratic::Quadratic;
use crate::slab::Slab;
use crate::subjects::MOST_SHARED;

/// The working fit's prior on every cell type's change.
const WORKING_SLAB: Slab = Slab { centre: 0.0, scale: 0.4, tail: 0.0 };
/// The prior variance of a covariate's effect per standard deviation: wide enough to be no constraint.
const COVARIATE_VARIANCE: f64 = 4.0;
/// What the mix does to a gene is known to this share of itself, unless the proportions explain all that genes share. Error in
/// them flattens the levels by its share of their variance, which may be more.
const MIX_DOUBT: f64 = 0.15;
/// No sample is fitted wholly, so each keeps a residual to learn its variance from.
const MOST_LEVERAGE: f64 = 0.98;
/// Degrees of freedom of the Student prior on a gene's loadings: a few genes follow a factor far more than most.
const LOADING_DF: f64 = 4.0;

impl Gene<'_> {
    /// The share of variance between subjects, shrunk towards that of all genes.
    fn subject_share(&self) -> f64 {
        let ((typical, variance), own) = (self.priors.subject_share, self.fit.share);
        (typical + (own.value - typical) * variance / (variance + own.variance)).clamp(0.0, MOST_SHARED)
    }

    /// Forms the quadratic at the present fit and weights, and finds its mode.
    pub(super) fn linearise(&mut self) {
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
        self.relative_noise = (n - self.noise.missing.len()) as f64 / dot(&self.work, &self.work);
        self.subjects.whiten(
            &layout.subjects,
            share,
            &self.noise,
            &self.priors.sample_noise,
            &mut self.whitened,
        );
        lower_gram(self.whitened.values(), n, &mut self.gram);

        for j in 0..shifts {
            let variance = match j.checked_sub(layout.covariates.len()) {
                Some(factor) => {
                    self.priors.factors.variances[factor] * self.relative_noise / self.fit.loading_tightness
                }
                None => COVARIATE_VARIANCE,
            };
            self.gram[j * rows + j] += 1.0 / variance;
            self.gram[(rows - 1) * rows + j] -= self.fit.shifts[j] / variance;
            self.shift_factor[j * shifts..][..=j].copy_from_slice(&self.gram[j * rows..][..=j]);
        }
        cholesky::factor(&mut self.shift_factor, shifts);
        let Quadratic { gram, linear, .. } = &mut self.quadratic;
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
        for (j, linear) in linear[..2 * types].iter_mut().enumerate() {
            *linear += dot(&gram.row(j)[..2 * types], &self.fit.levels);
        }
        self.find_mode();
    }

    /// A hidden factor is seen only in the residuals. How it runs along the mix is unknown, and so is the chance part
    /// of a shift that is kept; to a gene that follows the factor, both are more noise.
    pub(super) fn allow_for_chance(&mut self) {
        (self.unsettled, self.trust) = (self.peak.abs().max(1.0), 1.0);
        let (factors, loadings) = (&self.priors.factors, self.loadings());
        if !loadings.is_empty() {
            let scale = self.relative_noise * factors.df;
            let kept =
                loadings.iter().zip(&factors.kept).map(|(loading, kept)| loading * loading * kept).sum();
            let [together, apart] = [dot(loadings, loadings), kept].map(|squares| scale / (scale + squares));
            self.quadratic.discount(together, apart);
            self.trust = apart;
        }
        if factors.count() > 0 || self.layout.is_mix_estimated() {
            // Carrying the levels from one side's mix to the other's errs in proportion to the distance.
            let (link, levels) = (self.layout.link, &self.fit.levels);
            let tissue = |mix: &Vec<f64>| {
                0.5 * (dot(mix, &levels[..mix.len()]) + dot(mix, &levels[mix.len()..])) / sum(mix)
            };
            let [low, high] = self.mixes.each_ref().map(|mix| link.apply(link.confine(tissue(mix))));
            let slack = MIX_DOUBT.max(self.layout.unreliability) * (high - low);
            self.quadratic.slacken(levels.iter().map(|&level| link.slope(level)), slack * slack);
        }
        self.find_mode();
    }

    /// Finds the quadratic's posterior mode with every cell type changing.
    fn find_mode(&mut self) {
        let (types, link) = (self.layout.types(), self.layout.link);
        let Self { fit, quadratic, priors, guide, .. } = self;
        quadratic.centre(&fit.levels);
        quadratic.extend(priors.anchor);
        let problem = guide.problem(quadratic, priors, fit.known_levels, WORKING_SLAB, link);
        let start = |_, k: usize| [fit.levels[k], fit.levels[types + k]];
        self.modes.find(problem, [Pattern::all(0..types, 1.0); LANES], start);
        self.peak = self.modes.likelihood.as_array()[0];
    }

    /// Moves the levels and shifts to that mode, and measures their uncertainty.
    pub(super) fn solve(&mut self) {
        let (types, link) = (self.layout.types(), self.layout.link);
        let Self { fit, moves, shift_step, .. } = self;
        // The shifts follow the levels' moves, and their own score, which is the last row of the overlaps.
        moves[..2 * types].copy_from_slice(&fit.levels);
        self.modes.read_levels(0, &mut fit.levels);
        fit.levels.iter_mut().for_each(|level| *level = link.confine(*level));
        add_scaled(&mut moves[..2 * types], -1.0, &fit.levels);
        combine_rows(moves, self.overlaps.values(), shift_step);
        cholesky::solve_upper(&self.shift_factor, shift_step);
        self.stride = shift_step.iter().fold(0.0, |most, step| step.abs().max(most));
        add_scaled(&mut fit.shifts, 1.0 / self.stride.max(1.0), shift_step);

        if !self.layout.subjects.is_empty() {
            // The residuals at the new mode, to first order.
            let steps = shift_step.iter().map(|step| -step).chain(moves.iter().copied());
            self.columns
                .iter_rows()
                .zip(steps)
                .for_each(|(column, step)| add_scaled(&mut self.residuals, step, column));
        }
        self.modes.read_factor(&mut self.level_factor);
        self.measure_leverage();
        self.tighten();
    }

    /// Makes the shifts' columns uncorrelated under the posterior, and lets them follow each level's column.
    pub(super) fn project(&mut self) {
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
        leverage
            .iter_mut()
            .zip(&self.noise.weights)
            .for_each(|(sum, weight)| *sum = (*sum * weight).min(MOST_LEVERAGE));
        if !layout.subjects.is_empty() {
            let errors = self.columns.iter_rows().chain([&self.residuals[..]]);
            self.fit.share = self.subjects.estimate_share(
                &layout.subjects,
                &self.noise,
                &self.priors.sample_noise,
                self.priors.subject_share.0,
                errors,
            );
        }
    }

    /// Loosens the priors of a gene that lies far out in them, which gives them Student tails.
    fn tighten(&mut self) {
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
        let anchor = priors.anchor;
        fit.fitted_changes = 0.0;
        for k in 0..types {
            let (low, high) = (link.apply(fit.levels[k]), link.apply(fit.levels[types + k]));
            self.spread.baseline[k] = low + anchor * (high - low);
            fit.fitted_changes +=
                (1.0 - covariance(k, k, [-1.0, 1.0]) * WORKING_SLAB.precision(high - low)).max(0.0);
        }
        for k in 0..types {
            (0..types).for_each(|j| {
                self.spread.baseline_covariance[(k, j)] = covariance(k, j, [1.0 - anchor, anchor])
            });
        }
        let precision = &self.guide.baseline(priors).spread.precision;
        let unknown = dot(precision.values(), self.spread.baseline_covariance.values());
        fit.tightness = self.modes.tightness.as_array()[0];
        fit.known_levels = (types as f64 - fit.tightness * unknown).clamp(1.0, types as f64);

        let mut distance = 0.0;
        for (factor, square) in self.spread.squared_loadings.iter_mut().enumerate() {
            let j = self.layout.covariates.len() + factor;
            let variance = self.shift_factor[j * shifts + j].powi(2);
            *square = (fit.shifts[j].powi(2) + variance) / self.relative_noise;
            distance += *square / priors.factors.variances[factor];
        }
        fit.loading_tightness = (LOADING_DF + priors.factors.count() as f64) / (LOADING_DF + distance);
    }

    /// What the hidden factors would add to each fitted value if the levels were `levels`.
    pub fn hidden_part(&self, levels: &[f64]) -> Vec<f64> {
        let moves: Vec<f64> =
            self.fit.levels.iter().zip(levels).map(|(old, new)| old - new).chain([1.0]).collect();
        let (mut shifts, mut part) = (vec![0.0; self.shifts()], vec![0.0; self.values.len()]);
        combine_rows(&moves, self.overlaps.values(), &mut shifts);
        cholesky::solve_upper(&self.shift_factor, &mut shifts);
        add_scaled(&mut shifts, 1.0, &self.fit.shifts);
        combine_rows(&shifts[self.layout.covariates.len()..], self.priors.factors.scores.values(), &mut part);
        part.iter_mut().zip(&self.slopes).for_each(|(part, slope)| *part *= slope);
        part
    }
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
