//! Samples of one subject share part of every variance component.

use super::noise::Noise;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, combine_rows, row_products};

pub const MOST_SHARED: f64 = 0.97;

/// Scratch space for a Kalman filter over each subject's samples, whose state is the subject's own effects.
pub struct Subjects {
    loadings: Vec<f64>,
    gain: Vec<f64>,
    covariance: Matrix,
    means: Matrix,
    innovation: Vec<f64>,
}

/// A gene's own estimate of the share of its variance components that lies between subjects.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub value: f64,
    pub variance: f64,
    /// How much of an independent sample each sample is worth for estimating variances.
    pub worth: f64,
}

impl Subjects {
    pub fn new(components: usize, rows: usize) -> Self {
        Self {
            loadings: vec![0.0; components],
            gain: vec![0.0; components],
            covariance: Matrix::zeros(components, components),
            means: Matrix::zeros(components, rows),
            innovation: vec![0.0; rows],
        }
    }

    /// Makes the samples of `rows`, which have variance 1 already, uncorrelated too.
    pub fn whiten(
        &mut self,
        subjects: &[Vec<usize>],
        share: f64,
        noise: &Noise,
        relative: &[f64],
        rows: &mut Matrix,
    ) {
        let components = self.loadings.len();
        for members in subjects {
            self.means.values_mut().fill(0.0);
            self.covariance.values_mut().fill(0.0);
            self.covariance.values_mut().iter_mut().step_by(components + 1).for_each(|entry| *entry = 1.0);
            for &i in members {
                self.load(noise, i, share * relative[i] * noise.weights[i]);
                row_products(&self.loadings, self.covariance.values(), components, &mut self.gain);
                let variance = 1.0 - dot(&self.loadings, &self.loadings) + dot(&self.loadings, &self.gain);
                combine_rows(&self.loadings, self.means.values(), &mut self.innovation);
                let scale = 1.0 / variance.sqrt();
                for (row, innovation) in self.innovation.iter_mut().enumerate() {
                    *innovation = rows[(row, i)] - *innovation;
                    rows[(row, i)] = *innovation * scale;
                }
                for (j, gain) in self.gain.iter().enumerate() {
                    add_scaled(self.means.row_mut(j), gain / variance, &self.innovation);
                    add_scaled(self.covariance.row_mut(j), -gain / variance, &self.gain);
                }
            }
        }
    }

    fn load(&mut self, noise: &Noise, sample: usize, scale: f64) {
        for (j, loading) in self.loadings.iter_mut().enumerate() {
            *loading = (noise.sizes[j] * noise.shapes[(j, sample)] * scale).sqrt();
        }
    }

    /// Matches the products of residuals within subjects to their expectation. `errors` are the residuals
    /// followed by rows whose products are the posterior covariance of the fitted values.
    pub fn estimate_share<'a>(
        &mut self,
        subjects: &[Vec<usize>],
        noise: &Noise,
        relative: &[f64],
        typical: f64,
        errors: impl Iterator<Item = &'a [f64]>,
    ) -> Share {
        let (mut products, mut squares) = (0.0, 0.0);
        for row in errors {
            for members in subjects {
                let scaled = members.iter().map(|&i| row[i] * noise.weights[i].sqrt());
                let (total, own) = scaled.fold((0.0, 0.0), |(total, own), x| (total + x, own + x * x));
                products += total * total - own;
                squares += own * (members.len() - 1) as f64;
            }
        }
        let (mut expected, mut pairs) = (0.0, 0.0);
        for members in subjects {
            self.gain.fill(0.0);
            for &i in members {
                self.load(noise, i, relative[i] * noise.weights[i]);
                expected += 2.0 * dot(&self.gain, &self.loadings);
                add_scaled(&mut self.gain, 1.0, &self.loadings);
            }
            pairs += (members.len() * (members.len() - 1)) as f64;
        }
        let (correlation, most) = (products / squares.max(1e-300), (expected / pairs).max(1e-3));
        // Weighing a gene by its own correlation would favour the high ones.
        let (samples, positive) = (noise.weights.len() as f64, (typical * most).min(0.9));
        let others = pairs / subjects.iter().map(Vec::len).sum::<usize>() as f64;
        Share {
            value: correlation / most,
            variance: 2.0 * ((1.0 - positive) * (1.0 + others * positive) / most).powi(2) / pairs,
            worth: 1.0 / (1.0 + pairs / samples * positive),
        }
    }
}
