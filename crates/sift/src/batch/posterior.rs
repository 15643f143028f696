//! The linear algebra of a working fit: the quadratic, its mode, and the spread about that.

use super::subjects::{MOST_SHARED, Samples};
use super::{Batch, Value};
use crate::design::{Columns, Design, TILE, Tile};
use crate::lanes::{add_inner, add_products, add_times, quadratic_forms};
use crate::linalg::cholesky;
use crate::linalg::simd::Real;
use crate::linalg::vectors::{Simd, Wide};
use crate::mode::Setting;
use crate::slab::Slab;
use crate::vectorised;

/// The working fit's prior on every cell type's change.
const WORKING_SLAB: Slab = Slab { centre: 0.0, scale: 0.4, tail: 0.0 };
/// What the mix does to a gene is known to this share of itself, unless the proportions explain all that genes share.
/// Error in them flattens the levels by its share of their variance, which may be more.
const MIX_DOUBT: f64 = 0.15;
/// No sample is fitted wholly, so each keeps a residual to learn its variance from.
const MOST_LEVERAGE: f64 = 0.98;
/// Degrees of freedom of the Student prior on a gene's loadings: a few genes follow a factor far more than most.
const LOADING_DF: f64 = 4.0;

/// Writes how one tile's fitted values move with each of its `columns`, and then its residuals.
#[inline(always)]
pub(super) fn fill_rows<S: Simd>(
    rows: &mut [Tile<Wide<S>>],
    columns: &Columns,
    design: &Design,
    values: &Tile<Value<S>>,
    shapes: &[Tile<Wide<S>>],
) {
    for (j, (row, column)) in rows.iter_mut().zip(&columns.values).enumerate() {
        let acts_in = if j < columns.shifts { Some(design.acts_in[columns.places[j]]) } else { None };
        for sample in 0..TILE {
            row[sample] = match acts_in {
                None => values[0].slope.constant(column[sample]),
                Some(None) => values[sample].slope * column[sample],
                Some(Some(k)) => shapes[k][sample].sqrt() * column[sample],
            };
        }
    }
    rows[columns.values.len()] =
        [values[0].residual, values[1].residual, values[2].residual, values[3].residual];
}

impl<S: Simd> Batch<'_, S> {
    /// Forms the quadratic at the present fit and weights, and finds its mode.
    pub(super) fn linearise(&mut self) {
        self.fill_gram();
        vectorised!(self.simd, {
            let Self { design, fit, likelihood, .. } = self;
            let (shifts, size, zero) = (design.shifts(), fit.levels.len(), fit.mean.constant(0.0));
            let (gram, rows) = (&mut self.gram[..], shifts + size + 1);
            let (factor, overlaps) = (&mut self.shift_factor[..], &mut self.overlaps[..]);
            let loading_precision = fit.loading_tightness / self.relative_noise;
            for j in 0..shifts {
                if let Some(factor) = j.checked_sub(design.covariates()) {
                    let precision = loading_precision * (1.0 / design.priors.factors.variances[factor]);
                    gram[j * rows + j] += precision;
                    gram[(rows - 1) * rows + j] -= fit.shifts[j] * precision;
                } else {
                    let mut pull = zero;
                    for (l, &precision) in design.covariate_precision.row(j).iter().enumerate() {
                        gram[j * rows + l] += zero.constant(precision);
                        pull += fit.shifts[l] * precision;
                    }
                    gram[(rows - 1) * rows + j] -= pull;
                }
                factor[j * shifts..][..=j].copy_from_slice(&gram[j * rows..][..=j]);
            }
            cholesky::factor(factor, shifts);
            for i in 0..=size {
                let (row, own) = (&gram[(shifts + i) * rows..][..rows], i * shifts..(i + 1) * shifts);
                overlaps[own.clone()].copy_from_slice(&row[..shifts]);
                cholesky::solve_lower(factor, &mut overlaps[own.clone()]);
                for j in 0..size.min(i + 1) {
                    let entry =
                        row[shifts + j] - add_inner(zero, &overlaps[own.clone()], &overlaps[j * shifts..]);
                    if i < size {
                        (likelihood.gram[i * size + j], likelihood.gram[j * size + i]) = (entry, entry);
                    } else {
                        likelihood.linear[j] = entry;
                    }
                }
            }
            self.follows.copy_from_slice(overlaps);
            for i in 0..=size {
                cholesky::solve_upper(factor, &mut self.follows[i * shifts..][..shifts]);
            }
            // So far `linear` is the score at the fit, where the log likelihood is to be zero.
            for (linear, row) in likelihood.linear.iter_mut().zip(likelihood.gram.chunks_exact(size)) {
                *linear = add_inner(*linear, row, &fit.levels);
            }
        });
        self.modes.find_all_changed(self.setting(WORKING_SLAB), &self.likelihood, &self.baseline, &self.fit);
    }

    pub(super) fn setting(&self, slab: Slab) -> Setting {
        Setting { anchor: self.design.priors.anchor, slab, link: self.design.layout.link }
    }

    /// The weighted products of the shifts' columns, the levels' and the residuals.
    fn fill_gram(&mut self) {
        vectorised!(self.simd, {
            let Self { design, fit, noise, subjects, .. } = self;
            let (gram, rows, zero) = (&mut self.gram[..], &mut self.rows[..], fit.mean.constant(0.0));
            // The share of variance between subjects is shrunk towards that of all genes.
            let ((typical, variance), own) = (design.priors.subject_share, fit.share);
            let share = ((own.value - typical) * variance / (own.variance + variance) + typical)
                .within(0.0, MOST_SHARED);
            let mut information = zero;
            gram.fill(zero);
            let tiles = self.values.as_chunks().0.iter().zip(design.slots.as_chunks().0).zip(&design.tiles);
            for (((values, slots), columns), shapes) in
                tiles.zip(noise.shapes.chunks_exact(noise.sizes.len()))
            {
                fill_rows(rows, columns, design, values, shapes);
                let mut weights = [zero; TILE];
                for (weight, value) in weights.iter_mut().zip(values) {
                    *weight = value.weight;
                    information += value.weight * value.slope * value.slope;
                }
                if !design.subjects.is_empty() {
                    weights =
                        subjects.whiten(Samples { values, slots, shapes, sizes: &noise.sizes }, share, rows);
                }
                add_products(gram, rows.len(), &columns.places, rows, weights);
            }
            self.relative_noise = self.present / information;
        });
    }

    /// A hidden factor is seen only in the residuals. How it runs along the mix is unknown, and so is the chance part
    /// of a shift that is kept; to a gene that follows the factor, both are more noise.
    ///
    /// Leaves the quadratic in `loosened` and its mode in `patterns`, and returns the share of the evidence that is left.
    /// None if there is nothing to allow for.
    pub(super) fn allow_for_chance(&mut self) -> Option<Wide<S>> {
        if self.design.priors.factors.count() == 0 && !self.design.layout.is_mix_estimated() {
            return None;
        }
        self.loosened.gram.copy_from_slice(&self.likelihood.gram);
        self.loosened.linear.copy_from_slice(&self.likelihood.linear);
        let trust = vectorised!(self.simd, {
            let (Design { layout, priors, mixes, .. }, zero) = (self.design, self.fit.mean.constant(0.0));
            let (loadings, mut trust) = (&self.fit.shifts[self.design.covariates()..], zero + 1.0);
            if !loadings.is_empty() {
                let (scale, mut kept) = (self.relative_noise * priors.factors.df, zero);
                for (&loading, &share) in loadings.iter().zip(&priors.factors.kept) {
                    kept += loading * loading * share;
                }
                trust = scale / (scale + kept);
                self.loosened.discount(scale / add_inner(scale, loadings, loadings), trust);
            }
            // Carrying the levels from one side's mix to the other's errs in proportion to the distance.
            let (link, levels, mut sides) = (layout.link, &self.fit.levels, [zero; 2]);
            for (side, mix) in sides.iter_mut().zip(mixes) {
                for (k, &share) in mix.iter().enumerate() {
                    *side += (levels[k] + levels[mix.len() + k]) * share;
                }
                *side = link.apply(link.confine(*side * (0.5 / mix.iter().sum::<f64>())));
            }
            let slack = (sides[1] - sides[0]) * MIX_DOUBT.max(layout.unreliability);
            self.loosened.slacken(levels, link, slack * slack);
            trust
        });
        self.patterns.find_all_changed(self.setting(WORKING_SLAB), &self.loosened, &self.baseline, &self.fit);
        Some(trust)
    }

    /// Moves the levels and shifts to the quadratic's mode, and measures their uncertainty.
    pub(super) fn solve(&mut self) {
        vectorised!(self.simd, {
            let Self { design, fit, .. } = self;
            let (shifts, zero) = (design.shifts(), fit.mean.constant(0.0));
            let (shift_steps, level_steps) = self.steps.split_at_mut(shifts);
            for ((level, step), &mode) in fit.levels.iter_mut().zip(&mut *level_steps).zip(&self.modes.levels)
            {
                let old = std::mem::replace(level, design.layout.link.confine(mode));
                *step = *level - old;
            }
            // The shifts follow their own score, which is the last row, and the levels' moves.
            shift_steps.copy_from_slice(&self.follows[level_steps.len() * shifts..]);
            for (j, &step) in level_steps.iter().enumerate() {
                add_times(shift_steps, -step, &self.follows[j * shifts..]);
            }
            fit.stride = zero;
            for step in &*shift_steps {
                fit.stride = step.abs().at_least(fit.stride);
            }
            add_times(&mut fit.shifts, 1.0 / fit.stride.at_least(zero + 1.0), shift_steps);
        });
        cholesky::inverse(&self.modes.factor, self.fit.levels.len(), &mut self.level_covariance);
        self.fill_form();
        self.measure_leverage();
        self.tighten();
    }

    /// Puts in `gram` the lower triangle of the posterior covariance of the shifts and the levels, with the entries
    /// off the diagonal doubled.
    fn fill_form(&mut self) {
        vectorised!(self.simd, {
            let (shifts, levels, link) =
                (self.design.shifts(), &self.fit.levels[..], self.design.layout.link);
            let (size, rows, zero) = (levels.len(), shifts + levels.len(), levels[0].constant(0.0));
            let (form, follows, own) = (&mut self.gram[..rows * rows], &self.follows[..], &mut self.work[..]);
            cholesky::inverse(&self.shift_factor, shifts, own);
            for a in 0..size {
                let (with_shifts, with_levels) = form[(shifts + a) * rows..][..rows].split_at_mut(shifts);
                let (slope, covariance) = (link.slope(levels[a]), &self.level_covariance[a * size..][..size]);
                with_shifts.fill(zero);
                for b in 0..size {
                    with_levels[b] = covariance[b] * slope * link.slope(levels[b]);
                    add_times(with_shifts, -with_levels[b], &follows[b * shifts..]);
                }
                for j in 0..shifts {
                    add_times(&mut own[j * shifts..][..=j], -follows[a * shifts + j], with_shifts);
                }
            }
            for j in 0..shifts {
                form[j * rows..][..=j].copy_from_slice(&own[j * shifts..][..=j]);
            }
            for i in 0..rows {
                for entry in &mut form[i * rows..][..i] {
                    *entry = *entry + *entry;
                }
            }
        });
    }

    fn measure_leverage(&mut self) {
        vectorised!(self.simd, {
            let Self { design, noise, subjects, .. } = self;
            let (form, rows, size) = (&self.gram[..], &mut self.rows[..], self.steps.len());
            let tiles =
                self.values.as_chunks_mut().0.iter_mut().zip(design.slots.as_chunks().0).zip(&design.tiles);
            for (((values, slots), columns), shapes) in
                tiles.zip(noise.shapes.chunks_exact(noise.sizes.len()))
            {
                fill_rows(rows, columns, design, values, shapes);
                let places = &columns.places[..columns.values.len()];
                let variances = quadratic_forms(form, size, places, rows);
                for (value, variance) in values.iter_mut().zip(variances) {
                    value.leverage = (variance * value.weight).within(0.0, MOST_LEVERAGE);
                }
                if !design.subjects.is_empty() {
                    // The residuals at the new mode, to first order.
                    let (columns, residuals) = rows.split_at_mut(size);
                    for (column, &step) in columns.iter().zip(&self.steps) {
                        add_times(&mut residuals[0], -step, column);
                    }
                    let tile = Samples { values, slots, shapes, sizes: &noise.sizes };
                    subjects.correlate(tile, rows, (form, places), variances);
                }
            }
        });
        if !self.design.subjects.is_empty() {
            self.fit.share = self.subjects.share(self.design);
        }
    }

    /// Loosens the priors of a gene that lies far out in them, which gives them Student tails.
    fn tighten(&mut self) {
        vectorised!(self.simd, {
            let (fit, spread, Design { layout, priors, .. }) = (&mut self.fit, &mut self.spread, self.design);
            let (types, shifts, link, anchor) =
                (layout.types(), fit.shifts.len(), layout.link, priors.anchor);
            let zero = fit.mean.constant(0.0);
            fit.fitted_changes = zero;
            for k in 0..types {
                let [of_low, of_high] =
                    [k, types + k].map(|row| &self.level_covariance[row * 2 * types..][..2 * types]);
                let (low, high) = (link.apply(fit.levels[k]), link.apply(fit.levels[types + k]));
                spread.baseline[k] = low + (high - low) * anchor;
                let variance = of_low[k] - of_low[types + k] * 2.0 + of_high[types + k];
                fit.fitted_changes += (1.0 - variance * WORKING_SLAB.precision(high - low)).at_least(zero);
                for j in 0..types {
                    spread.baseline_covariance[k * types + j] = of_low[j] * (1.0 - anchor).powi(2)
                        + (of_low[types + j] + of_high[j]) * (anchor * (1.0 - anchor))
                        + of_high[types + j] * anchor.powi(2);
                }
            }
            let unknown = add_inner(zero, &self.baseline.precision, &spread.baseline_covariance);
            fit.tightness = self.modes.tightness;
            fit.known_levels = (types as f64 - fit.tightness * unknown).within(1.0, types as f64);

            let mut distance = zero;
            for (factor, square) in spread.squared_loadings.iter_mut().enumerate() {
                let j = self.design.covariates() + factor;
                let (loading, error) = (fit.shifts[j], self.shift_factor[j * shifts + j]);
                *square = (loading * loading + error * error) / self.relative_noise;
                distance += *square * (1.0 / priors.factors.variances[factor]);
            }
            fit.loading_tightness = (LOADING_DF + priors.factors.count() as f64) / (distance + LOADING_DF);
        });
    }
}
