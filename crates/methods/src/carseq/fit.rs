//! One gene's means at a fixed dispersion, by Fisher scoring with the means held non-negative.

use super::model::{Model, Ties};
use crate::count_model::{Counts, Sloped, assign, times, total};
use crate::linalg::simd::{Lanes, dot, exp_bounded, ln_positive};
use crate::linalg::{Nnls, cholesky};
use crate::study::Study;

/// e^-30, the bound that stands for zero and keeps every sample's mean positive.
pub const ZERO: f64 = 9.357_622_968_840_175e-14;
/// A step that promises less than this gain in log-likelihood is not taken.
pub const TOLERANCE: f64 = 1e-6;
/// A fit that stops with more than this still promised has failed.
const ACCEPTABLE: f64 = 1e-2;
/// A mean at zero would have all the weight.
const LEAST_VARIANCE: f64 = 0.01;
pub const MOST_STEPS: usize = 100;

/// A gene's current parameters, what follows from them, and space to work in.
pub struct Fitter<'a> {
    pub model: &'a Model,
    pub counts: Counts,
    pub parameters: Vec<f64>,
    pub dispersion: f64,
    /// The parameters of the bulk and of the full fit, from which others start.
    pub bulk: Vec<f64>,
    pub full: Vec<f64>,
    /// `depth × exp(x'β)`.
    scale: Vec<Lanes>,
    pub means: Vec<Lanes>,
    /// `1 / (1 + αμ)`.
    pub damping: Vec<Lanes>,
    /// `Σ y ln μ`.
    count_part: f64,
    pub mixed_part: Sloped,
    pub score: Vec<f64>,
    /// The lower triangle of `J'WJ`.
    pub information: Vec<f64>,
    pub direction: Vec<f64>,
    /// `scale / μ`.
    ratio: Vec<Lanes>,
    per_sample: Vec<Lanes>,
    pub matrices: [Vec<f64>; 3],
    pub vectors: [Vec<f64>; 3],
    nnls: Nnls,
}

impl<'a> Fitter<'a> {
    pub fn new(model: &'a Model) -> Self {
        let (vector, matrix) = (|| vec![0.0; model.size], || vec![0.0; model.size * model.size]);
        Self {
            model,
            counts: Counts::new(&model.layout),
            parameters: vector(),
            dispersion: f64::NAN,
            bulk: vector(),
            full: vector(),
            scale: model.layout.depth.clone(),
            means: model.layout.zeros(),
            damping: model.layout.zeros(),
            count_part: 0.0,
            mixed_part: Sloped { value: 0.0, slope: 0.0 },
            score: vector(),
            information: matrix(),
            direction: vector(),
            ratio: model.layout.zeros(),
            per_sample: model.layout.zeros(),
            matrices: std::array::from_fn(|_| matrix()),
            vectors: std::array::from_fn(|_| vector()),
            nnls: Nnls::new(model.size),
        }
    }

    /// False if the gene has no reads.
    pub fn read(&mut self, study: &Study, gene: usize) -> bool {
        self.counts.read(&self.model.layout, &study.expression, gene)
    }

    /// Brings the means up to date with the parameters, and returns [`Self::objective`].
    pub fn evaluate(&mut self) -> f64 {
        let model = self.model;
        if model.covariates > 0 {
            model.covariate_columns.combine(&self.parameters, &mut self.per_sample);
            let factors = self.per_sample.iter().map(|log| exp_bounded(log.fast_min(Lanes::splat(100.0))));
            assign(&mut self.scale, factors.zip(&model.layout.depth).map(|(factor, &depth)| factor * depth));
        }
        model.share_columns.combine(&self.parameters, &mut self.per_sample);
        assign(&mut self.means, times(&self.per_sample, &self.scale));
        self.count_part = total(
            self.counts.values.iter().zip(&self.means).map(|(&y, &mean)| y * ln_positive(positive(mean))),
        );
        self.set_dispersion(self.dispersion);
        self.objective()
    }

    pub fn set_dispersion(&mut self, dispersion: f64) {
        self.dispersion = dispersion;
        self.mixed_part = self.counts.mixed_part(dispersion, &self.means, &mut self.damping);
    }

    /// The terms of the log-likelihood that vary with the means.
    pub fn objective(&self) -> f64 {
        self.count_part + self.mixed_part.value
    }

    /// Without `-Σ ln y!`.
    pub fn log_likelihood(&self) -> f64 {
        self.objective() + self.counts.gamma_part(self.dispersion).value
    }

    /// Brings the score and the information up to date.
    pub fn differentiate(&mut self) {
        assign(
            &mut self.ratio,
            self.scale.iter().zip(&self.means).map(|(&scale, &mean)| scale / positive(mean)),
        );
        let residuals = self.counts.values.iter().zip(&self.means).map(|(&count, &mean)| count - mean);
        assign(
            &mut self.per_sample,
            residuals.zip(&self.damping).map(|(residual, &damping)| residual * damping),
        );
        self.model.covariate_columns.sums(&self.per_sample, &mut self.score);
        self.per_sample.iter_mut().zip(&self.ratio).for_each(|(value, &ratio)| *value *= ratio);
        self.model.share_columns.add_sums(&self.per_sample, &mut self.score);
        self.weigh_products(|damping| damping);
    }

    /// For each sample, over its standard deviation: the slopes of its mean in `Σ p γ` and in `x'β`, and its residual.
    pub fn linearise(&mut self, [of_means, of_covariates]: &mut [Vec<f64>; 2], residuals: &mut [f64]) {
        self.evaluate();
        let layout = &self.model.layout;
        let units = self
            .means
            .iter()
            .zip(&self.damping)
            .map(|(&mean, &damping)| (damping / mean.fast_max(Lanes::splat(LEAST_VARIANCE))).sqrt());
        assign(&mut self.ratio, units);
        for (values, out) in [(&self.scale, of_means), (&self.means, of_covariates)] {
            assign(&mut self.per_sample, times(values, &self.ratio));
            layout.restore(&self.per_sample, out);
        }
        let misfits = self.counts.values.iter().zip(&self.means).map(|(&count, &mean)| count - mean);
        assign(&mut self.per_sample, misfits.zip(&self.ratio).map(|(misfit, &unit)| misfit * unit));
        layout.restore(&self.per_sample, residuals);
    }

    /// Fills `information` with `J'WJ` for the weights `weight(damping) / μ`.
    pub fn weigh_products(&mut self, weight: impl Fn(Lanes) -> Lanes) {
        let [two_covariates, mixed, two_shares] = &self.model.products;
        let weights = || self.damping.iter().map(|&damping| weight(damping));
        self.information.fill(0.0);
        if self.model.covariates > 0 {
            for (products, factors) in [(two_covariates, &self.means), (mixed, &self.scale)] {
                assign(&mut self.per_sample, weights().zip(factors).map(|(weight, &factor)| weight * factor));
                products.add_sums(&self.per_sample, &mut self.information);
            }
        }
        assign(
            &mut self.per_sample,
            weights().zip(times(&self.scale, &self.ratio)).map(|(weight, factor)| weight * factor),
        );
        two_shares.add_sums(&self.per_sample, &mut self.information);
    }

    /// Climbs from evaluated parameters that obey `ties`, and leaves the information up to date.
    /// False if it did not converge.
    pub fn fit_means(&mut self, ties: &Ties) -> bool {
        let covariates = self.model.covariates;
        let mut steps = 0..MOST_STEPS;
        loop {
            self.differentiate();
            self.find_direction(ties);
            let promised = dot(&self.score, &self.direction);
            let moved =
                |j, from: f64, by: f64| if j < covariates { from + by } else { (from + by).max(ZERO) };
            if promised < TOLERANCE || steps.next().is_none() || !self.advance(promised, moved, |_| 0.0) {
                return promised < ACCEPTABLE;
            }
        }
    }

    /// Goes along `direction`, shortening the step until the objective less `penalty` gains a fair share of
    /// what was `promised`. If no step does, stays and returns false.
    pub fn advance(
        &mut self,
        promised: f64,
        moved: impl Fn(usize, f64, f64) -> f64,
        penalty: impl Fn(&[f64]) -> f64,
    ) -> bool {
        let start = self.objective() - penalty(&self.parameters);
        self.vectors[0].copy_from_slice(&self.parameters);
        let mut step = 1.0;
        while step * promised > TOLERANCE / 100.0 && step > 1e-12 {
            for (j, (to, &from)) in self.parameters.iter_mut().zip(&self.vectors[0]).enumerate() {
                *to = moved(j, from, step * self.direction[j]);
            }
            let share = (self.evaluate() - penalty(&self.parameters) - start) / (step * promised);
            if share >= 0.1 {
                return true;
            }
            // The top of the parabola through what is known.
            step *= (0.5 / (1.0 - share)).max(0.2);
        }
        self.parameters.copy_from_slice(&self.vectors[0]);
        self.evaluate();
        false
    }

    /// Sets `direction` to lead to the top of the quadratic model, within the ties and bounds.
    ///
    /// The `β` are free, so they are eliminated first; what is left is non-negative least squares.
    fn find_direction(&mut self, ties: &Ties) {
        let (size, free) = (ties.size, self.model.covariates);
        let bounded = size - free;
        let ([folded, factor, reduced], [score, excess, target]) = (&mut self.matrices, &mut self.vectors);
        ties.fold(&self.information, folded);
        score.fill(0.0);
        for (j, slot) in ties.pairs() {
            score[slot] += self.score[j];
            excess[slot] = self.parameters[j] - ZERO;
        }
        let ((free_score, score), excess) = (score[..size].split_at_mut(free), &mut excess[free..size]);

        (0..free).for_each(|i| factor[i * free..][..free].copy_from_slice(&folded[i * size..][..free]));
        cholesky::factor(factor, free);
        cholesky::solve_lower(factor, free_score);
        let rows = &mut folded[free * size..size * size];
        rows.chunks_exact_mut(size).for_each(|row| cholesky::solve_lower(factor, &mut row[..free]));
        for (i, (row, out)) in rows.chunks_exact(size).zip(reduced.chunks_exact_mut(bounded)).enumerate() {
            out.copy_from_slice(&row[free..]);
            if free > 0 {
                out.iter_mut()
                    .zip(rows.chunks_exact(size))
                    .for_each(|(out, other)| *out -= dot(&row[..free], &other[..free]));
            }
            score[i] += dot(out, excess) - dot(&row[..free], free_score);
        }
        let (free_step, step) = target[..size].split_at_mut(free);
        step.copy_from_slice(excess);
        self.nnls.refine(&reduced[..bounded * bounded], score, step);

        free_step.copy_from_slice(free_score);
        for ((step, excess), row) in step.iter_mut().zip(excess).zip(rows.chunks_exact(size)) {
            *step -= *excess;
            free_step.iter_mut().zip(row).for_each(|(free_step, overlap)| *free_step -= overlap * *step);
        }
        cholesky::solve_upper(factor, free_step);
        self.direction
            .iter_mut()
            .zip(&ties.slots)
            .for_each(|(to, slot)| *to = slot.map_or(0.0, |slot| target[slot]));
    }
}

/// Keeps the padding's mean of 0 out of logarithms and divisions.
#[inline(always)]
fn positive(means: Lanes) -> Lanes {
    means.fast_max(Lanes::splat(1e-200))
}
