//! How far estimated shares stray from sample to sample. A bias that all samples share is not part of it.

use super::close;
use super::logfit::{LogFit, known_mean};
use super::matched::Matched;
use super::regression::Regression;
use crate::linalg::simd::sum;
use crate::linalg::{Matrix, cholesky};

/// Markers move together within a person, which a regression cannot see. On mixtures of real people's cells the
/// errors were about twice what independent genes would give.
const INFLATION: f64 = 2.0;

/// For each sample, the covariance of its shares of RNA.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uncertainty(pub Vec<Matrix>);

impl Uncertainty {
    /// The standard error of the summed share of some cell types.
    pub fn error(&self, sample: usize, cell_types: &[usize]) -> f64 {
        let pairs = cell_types.iter().flat_map(|&a| cell_types.iter().map(move |&b| (a, b)));
        pairs.map(|pair| self.0[sample][pair]).sum::<f64>().max(0.0).sqrt()
    }

    /// Samples × cell types.
    pub fn errors(&self) -> Matrix {
        let types = self.0.first().map_or(0, Matrix::rows);
        Matrix::from_fn(self.0.len(), types, |sample, k| self.error(sample, &[k]))
    }

    /// That of LogFit, and as much again as `shares` stray from its own.
    pub(super) fn around(shares: &Matrix, LogFit { amounts, mut covariances, .. }: LogFit) -> Self {
        let mut gaps = Matrix::zeros(shares.rows(), shares.cols());
        for (sample, mut own) in amounts.into_iter().enumerate().filter_map(|(i, own)| Some((i, own?))) {
            close(&mut own);
            (0..own.len()).for_each(|k| gaps[(sample, k)] = shares[(sample, k)] - own[k]);
        }
        let usual = Vec::from_iter((0..shares.cols()).map(|k| known_mean(gaps.column(k))));
        for (covariance, gaps) in covariances.iter_mut().zip(gaps.iter_rows()) {
            let gap = |k: usize| gaps[k] - usual[k];
            *covariance =
                Matrix::from_fn(gaps.len(), gaps.len(), |a, b| covariance[(a, b)] + gap(a) * gap(b));
        }
        Self(covariances)
    }

    /// For methylation, whose errors are amounts: from the residuals, less each site's mean one.
    pub(super) fn linear(matched: &Matched, shares: &Matrix) -> Self {
        let regression = Regression::new(matched.columns.clone());
        let (samples, sites, types) = (shares.rows(), regression.genes(), regression.size());
        let mut residuals = Matrix::zeros(samples, sites);
        (0..samples)
            .for_each(|i| regression.residuals(matched.samples.row(i), shares.row(i), residuals.row_mut(i)));
        let offset = |site: usize| if samples > 2 { known_mean(residuals.column(site)) } else { 0.0 };
        let offsets: Vec<f64> = (0..sites).map(offset).collect();
        let covariance = |sample: usize| {
            let own = residuals.row(sample);
            let variance =
                known_mean(own.iter().zip(&offsets).map(|(residual, offset)| (residual - offset).powi(2)));
            let weight = |residual: &f64| if residual.is_nan() { 0.0 } else { 1.0 / variance.max(1e-8) };
            let mut information = vec![0.0; types * types];
            regression.gram.fill(&Vec::from_iter(own.iter().map(weight)), &mut information);
            share_covariance(shares.row(sample), &information)
        };
        Self((0..samples).map(covariance).collect())
    }
}

/// The covariance of `amounts` over their sum, from the information matrix of the amounts.
pub(super) fn share_covariance(amounts: &[f64], information: &[f64]) -> Matrix {
    let (types, total) = (amounts.len(), sum(amounts));
    let mut factor = information.to_vec();
    cholesky::factor(&mut factor, types);
    let slope = |share: usize, amount: usize| (f64::from(share == amount) - amounts[share] / total) / total;
    let mut roots = Matrix::from_fn(types, types, |share, amount| INFLATION * slope(share, amount));
    (0..types).for_each(|share| cholesky::solve_lower(&factor, roots.row_mut(share)));
    let covariance = roots.times_transposed(&roots);
    // A share lies between 0 and 1, so no variance is above a quarter.
    let is_sound = (0..types).all(|k| covariance[(k, k)] <= 0.25);
    if is_sound { covariance } else { Matrix::from_fn(types, types, |a, b| 0.25 * f64::from(a == b)) }
}
