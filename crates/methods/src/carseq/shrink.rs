//! Shrunken fold changes: the posterior mode when each log mean is its cell type's level plus a normal deviation.

use super::fit::{Fitter, MOST_STEPS, TOLERANCE, ZERO};
use super::model::Model;
use crate::linalg::cholesky;
use crate::linalg::simd::dot;

/// Weak penalties that keep a cell type's level, and a covariate's effect, finite.
const LEVEL_PRECISION: f64 = 1e-4;
const COVARIATE_PRECISION: f64 = 1e-6;
/// No log mean changes by more in one step.
const LONGEST_STEP: f64 = 2.0;

/// Writes each testable cell type's shrunken natural log ratio and its standard error.
pub fn fit(fitter: &mut Fitter, full: &[f64], dispersion: f64, prior_sd: f64, out: &mut [[f64; 2]]) {
    let model = fitter.model;
    let Some(sides) = model.sides().filter(|_| dispersion.is_finite()) else { return };
    let prior = Prior { model, precision: prior_sd.powi(-2) };
    start(fitter, full, dispersion);
    let moved =
        |j, from: f64, by: f64| if j < model.covariates { from + by } else { (from * by.exp()).max(ZERO) };
    for _ in 0..MOST_STEPS {
        linearise(fitter, &prior, true);
        fitter.direction.copy_from_slice(&fitter.score);
        cholesky::solve(&fitter.matrices[0], &mut fitter.direction);
        let longest =
            fitter.direction[model.covariates..].iter().fold(LONGEST_STEP, |most, step| step.abs().max(most));
        fitter.direction.iter_mut().for_each(|step| *step *= LONGEST_STEP / longest);
        let promised = dot(&fitter.score, &fitter.direction);
        if promised < TOLERANCE || !fitter.advance(promised, moved, |parameters| prior.penalty(parameters)) {
            break;
        }
    }

    // The variance of a contrast c is v'Iv, where (I + Λ)v = c.
    linearise(fitter, &prior, false);
    for (k, out) in out.iter_mut().enumerate().filter(|&(k, _)| model.reduced[k].is_some()) {
        let ([reference, tested], v) = (sides.map(|cell| model.mean(cell, k)), &mut fitter.direction);
        v.fill(0.0);
        (v[reference], v[tested]) = (-1.0, 1.0);
        cholesky::solve(&fitter.matrices[0], v);
        let row = |i: usize| &fitter.information[i * model.size..][..=i];
        let variance: f64 =
            (0..model.size).map(|i| v[i] * (2.0 * dot(row(i), &v[..=i]) - row(i)[i] * v[i])).sum();
        *out = [(fitter.parameters[tested] / fitter.parameters[reference]).ln(), variance.max(0.0).sqrt()];
    }
}

/// Starts each cell type at its mean over the cells, raised from zero.
fn start(fitter: &mut Fitter, full: &[f64], dispersion: f64) {
    let model = fitter.model;
    let means = &full[model.covariates..];
    let lowest = 0.02 * means.iter().sum::<f64>() / means.len() as f64;
    fitter.parameters.copy_from_slice(full);
    for k in 0..model.types {
        let level = means[k..].iter().step_by(model.types).sum::<f64>() / model.layout.cells.len() as f64;
        fitter.parameters[model.mean(0, k)..]
            .iter_mut()
            .step_by(model.types)
            .for_each(|mean| *mean = level.max(lowest));
    }
    fitter.dispersion = dispersion;
    fitter.evaluate();
}

/// Turns the score and the information to log means, and factors the penalised information in `matrices[0]`.
///
/// A mean that is heading for zero has hardly any information. With `damped`, the curvature that the log
/// scale adds is counted too, which keeps its steps short.
fn linearise(fitter: &mut Fitter, prior: &Prior, damped: bool) {
    fitter.differentiate();
    let Fitter { model, parameters, score, information, matrices: [factor, ..], .. } = fitter;
    let scale = |j: usize| if j < model.covariates { 1.0 } else { parameters[j] };
    for (i, row) in information.chunks_exact_mut(model.size).enumerate() {
        row[..=i].iter_mut().enumerate().for_each(|(j, entry)| *entry *= scale(i) * scale(j));
        score[i] *= scale(i);
    }
    factor.copy_from_slice(information);
    if damped {
        (model.covariates..model.size).for_each(|j| factor[j * model.size + j] -= score[j].min(0.0));
    }
    prior.add_derivatives(parameters, score, factor);
    cholesky::factor(factor, model.size);
}

/// The penalty on log means, with each cell type's level set to its best value.
struct Prior<'a> {
    model: &'a Model,
    precision: f64,
}

impl Prior<'_> {
    fn means(&self, k: usize) -> impl Iterator<Item = usize> + Clone {
        (self.model.mean(0, k)..self.model.size).step_by(self.model.types)
    }

    /// The best level is this times the sum of the cell type's log means.
    fn pooling(&self) -> f64 {
        self.precision / (self.model.layout.cells.len() as f64 * self.precision + LEVEL_PRECISION)
    }

    fn penalty(&self, parameters: &[f64]) -> f64 {
        let of_type = |k| {
            let logs = self.means(k).map(|j| parameters[j].ln());
            let (sum, squares) =
                logs.fold((0.0, 0.0), |(sum, squares), log| (sum + log, squares + log * log));
            self.precision * (squares - self.pooling() * sum * sum)
        };
        let covariates = &parameters[..self.model.covariates];
        0.5 * ((0..self.model.types).map(of_type).sum::<f64>()
            + COVARIATE_PRECISION * dot(covariates, covariates))
    }

    fn add_derivatives(&self, parameters: &[f64], score: &mut [f64], information: &mut [f64]) {
        let size = self.model.size;
        for j in 0..self.model.covariates {
            score[j] -= COVARIATE_PRECISION * parameters[j];
            information[j * size + j] += COVARIATE_PRECISION;
        }
        for means in (0..self.model.types).map(|k| self.means(k)) {
            let level = self.pooling() * means.clone().map(|j| parameters[j].ln()).sum::<f64>();
            for i in means.clone() {
                score[i] -= self.precision * (parameters[i].ln() - level);
                means.clone().for_each(|j| {
                    information[i * size + j] += self.precision * (f64::from(i == j) - self.pooling())
                });
            }
        }
    }
}
