//! Robust partial correlations (Teschendorff et al., 2017): Huber regression with an intercept.

use super::regression::Regression;
use crate::linalg::Matrix;
use crate::linalg::simd::{add_scaled, dot};
use crate::stats::median;

const ROUNDS: usize = 50;
const TOLERANCE: f64 = 1e-4;
/// Residuals beyond this many standard deviations lose weight.
const BEND: f64 = 1.345;
/// The median absolute value of a standard normal variable.
const NORMAL_MEDIAN: f64 = 0.6745;

pub(super) struct Huber(Regression);

impl Huber {
    pub fn new(columns: &Matrix) -> Self {
        Self(Regression::with_intercept(columns))
    }

    /// The cell types' coefficients, some of which may be negative.
    pub fn fit(&self, sample: &[f64]) -> Option<Vec<f64>> {
        let (regression, mut equations) = (&self.0, self.0.scratch());
        let (mut residuals, mut previous) = (vec![0.0; sample.len()], vec![0.0; sample.len()]);
        regression.residuals(sample, regression.unconstrained(sample, &mut equations)?, &mut residuals);
        for _ in 0..ROUNDS {
            previous.iter_mut().zip(&residuals).for_each(|(size, residual)| *size = residual.abs());
            let bend = BEND * median(&mut previous) / NORMAL_MEDIAN;
            if bend == 0.0 {
                break;
            }
            equations.weights.iter_mut().zip(&residuals).for_each(|(w, r)| *w = (bend / r.abs()).min(1.0));
            std::mem::swap(&mut residuals, &mut previous);
            regression.residuals(sample, regression.unconstrained(sample, &mut equations)?, &mut residuals);
            let before = dot(&previous, &previous);
            add_scaled(&mut previous, -1.0, &residuals);
            if dot(&previous, &previous) <= TOLERANCE * TOLERANCE * before {
                break;
            }
        }
        Some(equations.right[..regression.size() - 1].to_vec())
    }
}
