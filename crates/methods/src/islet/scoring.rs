//! The variances at the maximum, by Fisher scoring, and the small-sample test that follows.
//!
//! The parameters are the cell types' variances and then the residual one, all in units of the current residual
//! variance. Below, `R` is `V⁻¹` for the full likelihood, and `V⁻¹` less its part in the span of `X` for REML.

use super::fit::{Fitter, lanes_dot};
use super::model::Model;
use crate::linalg::simd::{Lanes, dot};
use crate::linalg::{Nnls, cholesky};

const MOST_STEPS: usize = 200;
/// In twice the log-likelihood: a step that promises less is not taken, and a fit left with more has failed.
const TOLERANCE: f64 = 1e-6;
const ACCEPTABLE: f64 = 1e-2;
/// The residual variance stays above this share of a typical sample's variance between subjects.
const LEAST_RESIDUAL: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    Full,
    Restricted,
}

pub struct Derivatives {
    /// Twice the score, and twice the expected information: `tr(R Vₐ R Vᵦ)`.
    score: Vec<f64>,
    information: Vec<f64>,
    /// For each cell type, `Σ ff'` over the subjects' rows `f` of `P'V⁻¹X`, in coordinates where `X'V⁻¹X = I`.
    leverages: Vec<f64>,
    /// Each cell type's mean squared proportion.
    shares: Vec<f64>,
    whitened: Vec<Lanes>,
    leverage_sums: Vec<Lanes>,
    information_sums: Vec<Lanes>,
    start: Vec<f64>,
    step: Vec<f64>,
    vector: Vec<f64>,
    contrast: Vec<f64>,
    nnls: Nnls,
}

impl Derivatives {
    pub fn new(model: &Model) -> Self {
        let (types, size) = (model.types, model.frame.size);
        Self {
            score: vec![0.0; types + 1],
            information: vec![0.0; (types + 1) * (types + 1)],
            leverages: vec![0.0; types * size * size],
            shares: (0..types).map(|k| model.frame.gram[(k, k)] / model.proportions.rows() as f64).collect(),
            whitened: vec![Lanes::ZERO; types * size],
            leverage_sums: vec![Lanes::ZERO; types * size * size],
            information_sums: vec![Lanes::ZERO; types * types],
            start: vec![0.0; types + 1],
            step: vec![0.0; types + 1],
            vector: vec![0.0; types + 1],
            contrast: vec![0.0; size],
            nnls: Nnls::new(types + 1),
        }
    }

    /// Sets `step` to lead from `ratios` to the top of the quadratic model, and returns the slope along it.
    fn find_step(&mut self, ratios: &[f64]) -> f64 {
        let types = ratios.len();
        let lowest = (LEAST_RESIDUAL * dot(ratios, &self.shares)).clamp(LEAST_RESIDUAL, 1.0);
        self.start[..types].copy_from_slice(ratios);
        self.start[types] = 1.0 - lowest;
        let rows = self.information.chunks_exact(types + 1).zip(&self.score);
        self.vector
            .iter_mut()
            .zip(rows)
            .for_each(|(target, (row, score))| *target = score + dot(row, &self.start));
        self.step.copy_from_slice(&self.start);
        self.nnls.refine(&self.information, &self.vector, &mut self.step);
        self.step.iter_mut().zip(&self.start).for_each(|(step, start)| *step -= start);
        dot(&self.step, &self.score)
    }
}

impl Fitter<'_> {
    /// Returns twice the log-likelihood at its maximum, if that is reached.
    pub fn maximise(&mut self, criterion: Criterion) -> Option<f64> {
        let (mut best, mut steps) = (self.profile(criterion), 0..MOST_STEPS);
        loop {
            self.differentiate(criterion);
            let promised = self.derivatives.find_step(&self.ratios);
            let higher = (promised > TOLERANCE && steps.next().is_some())
                .then(|| self.advance(criterion, best, promised));
            let Some(higher) = higher.flatten() else {
                self.finish();
                cholesky::factor(&mut self.derivatives.information, self.model.types + 1);
                return (promised < ACCEPTABLE).then_some(best);
            };
            best = higher;
        }
    }

    /// Takes the step, or as much of it as gains a fair share of what was `promised`.
    fn advance(&mut self, criterion: Criterion, from: f64, promised: f64) -> Option<f64> {
        let mut go = |length: f64| {
            let Derivatives { start, step, .. } = &self.derivatives;
            let residual = 1.0 + length * step[self.model.types];
            for ((ratio, start), step) in self.ratios.iter_mut().zip(start).zip(step) {
                *ratio = (start + length * step).max(0.0) / residual;
            }
            self.profile(criterion)
        };
        let mut length = 1.0;
        while length * promised > TOLERANCE / 100.0 {
            let value = go(length);
            let share = (value - from) / (length * promised);
            if share >= 0.25 {
                return Some(value);
            }
            length *= (0.5 / (1.0 - share)).max(0.1);
        }
        go(0.0);
        None
    }

    fn observations(&self, criterion: Criterion) -> f64 {
        self.samples() - if criterion == Criterion::Restricted { self.frame.size as f64 } else { 0.0 }
    }

    /// Sets the coefficients and the residual variance to their best at the current ratios, and returns twice
    /// the log-likelihood.
    fn profile(&mut self, criterion: Criterion) -> f64 {
        self.weigh();
        let mut shift = std::mem::take(&mut self.shift);
        let (response, squares) = self.weighted_response();
        shift.copy_from_slice(response);
        cholesky::solve(&self.factor, &mut shift);
        self.residual_variance = (squares - dot(&shift, response)) / self.observations(criterion);
        self.shift = shift;
        let fixed = if criterion == Criterion::Restricted {
            cholesky::log_determinant(&self.factor, self.frame.size)
        } else {
            0.0
        };
        -(self.observations(criterion) * (self.residual_variance.ln() + 1.0) + self.log_determinant + fixed)
    }

    fn differentiate(&mut self, criterion: Criterion) {
        // Without REML, no columns are projected out.
        let size = if criterion == Criterion::Restricted { self.frame.size } else { 0 };
        self.sum_information(size);
        let (types, stride) = (self.model.types, self.model.types + 1);
        let mut residual_trace = self.observations(criterion);
        for k in 0..types {
            let (deviations, trace) = self.sums_over_subjects(k);
            let Derivatives { score, information, leverages, information_sums, vector: traces, .. } =
                &mut self.derivatives;
            let leverage = |k: usize| &leverages[k * size * size..][..size * size];
            traces[k] = trace - leverage(k).iter().step_by(size + 1).sum::<f64>();
            score[k] = deviations / self.residual_variance - traces[k];
            residual_trace -= self.ratios[k] * traces[k];
            for l in 0..=k {
                information[k * stride + l] =
                    information_sums[k * types + l].reduce_add() + dot(leverage(k), leverage(l));
                information[l * stride + k] = information[k * stride + l];
            }
        }
        // The residual variance's entries follow from RVR = R.
        let Derivatives { score, information, vector: traces, .. } = &mut self.derivatives;
        traces[types] = residual_trace;
        score[types] = -dot(&score[..types], &self.ratios);
        for k in 0..stride {
            information[k * stride + types] =
                traces[k] - dot(&information[k * stride..][..types], &self.ratios);
            information[types * stride + k] = information[k * stride + types];
        }
    }

    /// The sums over subjects that the information is made of, with `size` columns projected out.
    fn sum_information(&mut self, size: usize) {
        let (types, width) = (self.model.types, self.frame.size + 1);
        let Derivatives { leverages, whitened, leverage_sums, information_sums, .. } = &mut self.derivatives;
        leverage_sums.fill(Lanes::ZERO);
        information_sums.fill(Lanes::ZERO);
        for block in self.weighted_products.chunks_exact(types * width) {
            for (k, row) in block.chunks_exact(width).enumerate() {
                let (earlier, own) = whitened.split_at_mut(k * size);
                for i in 0..size {
                    let factor = &self.factor[i * size..][..=i];
                    own[i] =
                        own[..i].iter().zip(factor).fold(row[i], |rest, (&f, &l)| rest - f * l) * factor[i];
                    let sums = &mut leverage_sums[(k * size + i) * size..][..=i];
                    sums.iter_mut().zip(&*own).for_each(|(sum, &other)| *sum += own[i] * other);
                }
                for l in 0..=k {
                    let other = if l == k { &own[..size] } else { &earlier[l * size..][..size] };
                    information_sums[k * types + l] += row[l] * (row[l] - lanes_dot(own, other) * 2.0);
                }
            }
        }
        for (matrix, i) in (0..types).flat_map(|k| (0..size).map(move |i| (k * size * size, i))) {
            for j in 0..=i {
                leverages[matrix + i * size + j] = leverage_sums[matrix + i * size + j].reduce_add();
                leverages[matrix + j * size + i] = leverages[matrix + i * size + j];
            }
        }
    }

    /// One coefficient in the coordinates where `X'V⁻¹X = I`; its squared length is the variance over `s`.
    fn whiten(&mut self, coefficient: usize) -> f64 {
        let contrast = &mut self.derivatives.contrast;
        contrast.fill(0.0);
        contrast[coefficient] = 1.0;
        cholesky::solve_lower(&self.factor, contrast);
        dot(contrast, contrast)
    }

    pub fn standard_error(&mut self, coefficient: usize) -> f64 {
        (self.whiten(coefficient) * self.residual_variance).sqrt()
    }

    /// The degrees of freedom of the χ² that varies as much as the coefficient's estimated variance
    /// (Satterthwaite, 1946), after a REML fit.
    pub fn satterthwaite_df(&mut self, coefficient: usize) -> f64 {
        let (variance, types, size) = (self.whiten(coefficient), self.model.types, self.frame.size);
        let most = self.observations(Criterion::Restricted);
        let Derivatives { information, leverages, vector: gradient, contrast, .. } = &mut self.derivatives;
        for (gradient, leverage) in gradient.iter_mut().zip(leverages.chunks_exact(size * size)) {
            *gradient = leverage
                .chunks_exact(size)
                .zip(&*contrast)
                .map(|(row, weight)| weight * dot(row, contrast))
                .sum();
        }
        gradient[types] = variance - dot(&gradient[..types], &self.ratios);
        cholesky::solve_lower(information, gradient);
        // If the design cannot tell some variances apart, this is NaN and the cautious bound is taken.
        (variance * variance / dot(gradient, gradient)).max(1.0).min(most)
    }
}
