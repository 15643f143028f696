//! Linear ν-support vector regression, as CIBERSORT uses it (Newman et al., 2015).
//!
//! With few cell types the primal problem is small, so an interior point method solves it exactly in some
//! twenty weighted least squares steps, where solvers of the dual take time quadratic in the genes.

use super::close;
use super::regression::Regression;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, cholesky, combine_rows};
use crate::stats::{mean, variance};

const NUS: [f64; 3] = [0.25, 0.5, 0.75];
const ROUNDS: usize = 80;
/// The mean duality gap at which the solution is taken as exact.
const GAP: f64 = 1e-11;

pub(super) struct Svr {
    /// Each gene twice, once for each side of the tube. Unknowns: the weights, the intercept, the half-width.
    hinges: Regression,
    /// The signature on the scale on which the values of ν are compared.
    compared: Matrix,
    scale_each_type: bool,
}

impl Svr {
    pub fn new(columns: Matrix, scale_each_type: bool) -> Self {
        let (types, genes) = (columns.rows(), columns.cols());
        let mut scaled = columns.clone();
        scaled
            .values_mut()
            .chunks_mut(if scale_each_type { genes } else { types * genes })
            .for_each(standardise);
        let hinges = Matrix::from_fn(types + 1, 2 * genes, |k, hinge| {
            let value = if k < types { scaled[(k, hinge % genes)] } else { 1.0 };
            if hinge < genes { value } else { -value }
        });
        let compared = if scale_each_type { columns } else { scaled };
        Self { hinges: Regression::with_intercept(&hinges), compared, scale_each_type }
    }

    pub fn fit(&self, sample: &[f64]) -> Option<Vec<f64>> {
        let mut scaled = sample.to_vec();
        standardise(&mut scaled);
        let targets: Vec<f64> = scaled.iter().copied().chain(scaled.iter().map(|value| -value)).collect();
        let candidate = |&nu: &f64| {
            let mut weights = self.minimise(&targets, nu);
            close(&mut weights).then(|| {
                let mut residuals = vec![0.0; sample.len()];
                combine_rows(&weights, self.compared.values(), &mut residuals);
                add_scaled(&mut residuals, -1.0, if self.scale_each_type { sample } else { &scaled });
                (dot(&residuals, &residuals), weights)
            })
        };
        NUS.iter().filter_map(candidate).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, weights)| weights)
    }

    /// Minimises `|w|²/2 + ν m ε + Σ max(0, target - hinge'z)` by Mehrotra's predictor and corrector.
    fn minimise(&self, targets: &[f64], nu: f64) -> Vec<f64> {
        let (size, count) = (self.hinges.size(), targets.len());
        let types = size - 2;
        let mut unknowns = vec![0.0; size];
        let mut hinges: Vec<Hinge> = targets.iter().map(|&target| Hinge::start(target, nu)).collect();
        let mut steps = vec![Hinge::default(); count];
        let mut equations = self.hinges.scratch();
        let [mut residuals, mut pulls, mut work] = [(); 3].map(|()| vec![0.0; count]);
        for _ in 0..ROUNDS {
            let gap = hinges.iter().map(Hinge::gap).sum::<f64>() / count as f64;
            let (weights, matrix, step) =
                (&mut equations.weights, &mut equations.matrix, &mut equations.right);
            weights.iter_mut().zip(&hinges).for_each(|(weight, hinge)| *weight = hinge.weight());
            self.hinges.gram.fill(weights, matrix);
            (0..types).for_each(|k| matrix[k * size + k] += 1.0);
            cholesky::factor(matrix, size);
            if gap < GAP || !cholesky::succeeded(matrix, size) {
                break;
            }
            self.hinges.residuals(targets, &unknowns, &mut residuals);

            // Newton's direction towards a gap of `aim`, corrected for the curvature along the last direction.
            let mut direction = |aim: f64, steps: &mut [Hinge]| {
                for i in 0..count {
                    let (hinge, last) = (hinges[i], steps[i]);
                    let slack = (aim - last.dual * last.slack) / hinge.dual;
                    let excess = (aim - last.rest * last.excess) / hinge.rest;
                    steps[i] = Hinge { slack, excess, ..last };
                    pulls[i] = weights[i] * (residuals[i] + slack - excess);
                    work[i] = hinge.dual + pulls[i];
                }
                self.hinges.project(&work, step);
                add_scaled(&mut step[..types], -1.0, &unknowns[..types]);
                step[size - 1] -= nu * (count / 2) as f64;
                cholesky::solve(matrix, step);
                self.hinges.fitted(step, &mut work);
                let mut steepest = 0.0;
                for i in 0..count {
                    let shrinkage = steps[i].complete(&hinges[i], pulls[i] - weights[i] * work[i]);
                    steepest = larger(shrinkage, steepest);
                }
                (0.995 / steepest).min(1.0)
            };
            steps.fill(Hinge::default());
            let reach = direction(0.0, &mut steps);
            let predicted: f64 =
                hinges.iter().zip(&steps).map(|(hinge, step)| hinge.moved(reach, step).gap()).sum();
            let reach = direction(gap * (predicted / count as f64 / gap).powi(3), &mut steps);
            hinges.iter_mut().zip(&steps).for_each(|(hinge, step)| *hinge = hinge.moved(reach, step));
            add_scaled(&mut unknowns, reach, step);
        }
        unknowns.truncate(types);
        unknowns
    }
}

/// One hinge's variables, all positive; or a step in them.
#[derive(Clone, Copy, Default)]
struct Hinge {
    dual: f64,
    /// `1 - dual`, kept apart for its digits.
    rest: f64,
    /// How far inside the tube the gene is.
    slack: f64,
    /// How far outside.
    excess: f64,
}

impl Hinge {
    fn start(target: f64, nu: f64) -> Self {
        Self {
            dual: nu / 2.0,
            rest: 1.0 - nu / 2.0,
            slack: (-target).max(0.0) + 1.0,
            excess: target.max(0.0) + 1.0,
        }
    }

    fn gap(&self) -> f64 {
        (self.dual * self.slack + self.rest * self.excess) / 2.0
    }

    fn weight(&self) -> f64 {
        self.dual * self.rest / (self.excess * self.dual + self.slack * self.rest)
    }

    /// Finishes a step from `from`, given its change in the dual. Returns the largest relative fall.
    fn complete(&mut self, from: &Self, dual: f64) -> f64 {
        let (dual_fall, rest_fall) = (-dual / from.dual, dual / from.rest);
        (self.dual, self.rest) = (dual, -dual);
        self.slack += from.slack * (dual_fall - 1.0);
        self.excess += from.excess * (rest_fall - 1.0);
        larger(larger(dual_fall, rest_fall), larger(-self.slack / from.slack, -self.excess / from.excess))
    }

    fn moved(&self, reach: f64, step: &Self) -> Self {
        Self {
            dual: self.dual + reach * step.dual,
            rest: self.rest + reach * step.rest,
            slack: self.slack + reach * step.slack,
            excess: self.excess + reach * step.excess,
        }
    }
}

/// One instruction, where `f64::max` spends several on NaN.
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

fn standardise(values: &mut [f64]) {
    let (centre, spread) = (mean(values), variance(values).sqrt());
    values.iter_mut().for_each(|value| *value = (*value - centre) / spread);
}
