//! What all genes have in common.

use super::layout::Layout;
use super::patterns::PatternPrior;
use super::slab::Slab;
use crate::linalg::simd::{Real, sum};
use crate::linalg::{Matrix, cholesky};

/// At the start, the variance of a gene's log level between cell types: about a two-fold difference.
const CONTRAST_VARIANCE: f64 = 0.7;
/// The same about a reference's levels, and the share of its contrasts that is believed.
const REFERENCE_VARIANCE: f64 = 0.3;
const REFERENCE_TRUST: f64 = 0.9;
/// Keeps the start proper when all genes have one level.
const LEAST_LEVEL_VARIANCE: f64 = 0.1;
/// At the start, the log variances of each cell type (a spread of 20%), and of the tissue, shot noise and the
/// constant, which must earn their place.
const TYPE_NOISE: f64 = -3.0;
const OTHER_NOISE: [f64; 3] = [-5.5, -5.5, -7.0];
/// At the start, subjects hold anything from none to all of the variance.
const SUBJECT_SHARE: (f64, f64) = (0.5, 0.05);

#[derive(Clone, Debug)]
pub struct Priors {
    /// For genes that the reference lacks, and for those that it has.
    pub baselines: [Baseline; 2],
    /// Where the baseline lies between the reference side (0) and the tested side (1).
    pub anchor: f64,
    pub slab: Slab,
    pub patterns: PatternPrior,
    /// As they were before any gene was seen.
    pub vague_patterns: PatternPrior,
    /// Of the logarithms of the variance components, for a gene at `typical_level`.
    pub noise: Normal,
    /// How the mean of `noise` moves with the gene's level.
    pub noise_trend: Vec<f64>,
    pub typical_level: f64,
    /// Each sample's variance relative to that of a typical sample.
    pub sample_noise: Vec<f64>,
    pub factors: Factors,
    /// For each cell type, how much more its test varies in unchanged genes than the model says.
    pub inflation: Vec<f64>,
    /// The most inflation that chance explains.
    pub chance_inflation: f64,
    /// The power to which the evidence on places is taken: under 1 if the proportions are in error.
    pub place_trust: f64,
    /// The mean and variance over genes of the share of biological variance that lies between subjects.
    pub subject_share: (f64, f64),
}

/// A gene's level in each cell type, on the link's scale: `spread`, plus `trust` times the reference's contrasts.
#[derive(Clone, Debug)]
pub struct Baseline {
    pub spread: Normal,
    pub trust: f64,
}

/// Whatever moves many genes together, and is neither the given mix nor a covariate.
#[derive(Clone, Debug, Default)]
pub struct Factors {
    /// What is adjusted for, a row for each factor. Its part within the groups has length 1.
    pub scores: Matrix,
    /// The variance of each factor's loadings, relative to a gene's noise.
    pub variances: Vec<f64>,
    /// The share of each factor's difference between the sides that is kept as a finding. That share of its chance
    /// imbalance stays in the data too.
    pub kept: Vec<f64>,
    /// The records that explain a factor's difference better than the sides do, so that it is not kept.
    pub records: Vec<String>,
    /// The residual degrees of freedom over which a factor's length is spread.
    pub df: f64,
}

impl Factors {
    pub fn count(&self) -> usize {
        self.variances.len()
    }
}

impl Priors {
    /// The power for what was learned of the patterns. Rough proportions misplace all genes alike, so it is doubted twice.
    pub fn pattern_trust(&self) -> f64 {
        self.place_trust * self.place_trust
    }

    /// A vague start, for genes whose levels have this mean and variance.
    pub fn vague(layout: &Layout, level: f64, level_variance: f64) -> Self {
        let (types, components) = (layout.types(), layout.components());
        let exchangeable = |size, shared: f64, own: f64| {
            Matrix::from_fn(size, size, |i, j| shared + if i == j { own } else { 0.0 })
        };
        let baseline = |(own, trust)| {
            let covariance = exchangeable(types, level_variance + LEAST_LEVEL_VARIANCE, own);
            Baseline { spread: Normal::new(vec![level; types], covariance), trust }
        };
        let noise = std::iter::repeat_n(TYPE_NOISE, types).chain(OTHER_NOISE).collect();
        Self {
            baselines: [(CONTRAST_VARIANCE, 0.0), (REFERENCE_VARIANCE, REFERENCE_TRUST)].map(baseline),
            anchor: 0.5,
            slab: Slab::START,
            patterns: PatternPrior::new(types, &layout.testable),
            vague_patterns: PatternPrior::new(types, &layout.testable),
            noise: Normal::new(noise, exchangeable(components, 1.0, 1.0)),
            noise_trend: vec![0.0; components],
            typical_level: level,
            sample_noise: vec![1.0; layout.samples()],
            factors: Factors::default(),
            inflation: vec![1.0; types],
            chance_inflation: 1.0,
            place_trust: 1.0,
            subject_share: SUBJECT_SHARE,
        }
    }

    #[inline(always)]
    pub fn noise_mean<T: Real>(&self, component: usize, level: T) -> T {
        (level - self.typical_level) * self.noise_trend[component] + self.noise.mean[component]
    }
}

/// A multivariate normal distribution.
#[derive(Clone, Debug)]
pub struct Normal {
    pub mean: Vec<f64>,
    pub precision: Matrix,
}

impl Normal {
    pub fn new(mean: Vec<f64>, covariance: Matrix) -> Self {
        Self { mean, precision: inverse(covariance) }
    }

    /// Widens it until the values of one draw have at least this `variance` about their own mean.
    pub fn keep_apart(&mut self, variance: f64) {
        let (mut covariance, size) = (self.covariance(), self.mean.len());
        let trace: f64 = (0..size).map(|k| covariance[(k, k)]).sum();
        let lacking = variance - (trace - sum(covariance.values()) / size as f64) / (size - 1) as f64;
        if lacking > 0.0 {
            (0..size).for_each(|k| covariance[(k, k)] += lacking);
            self.precision = inverse(covariance);
        }
    }

    pub fn covariance(&self) -> Matrix {
        inverse(self.precision.clone())
    }
}

fn inverse(mut matrix: Matrix) -> Matrix {
    let size = matrix.rows();
    let mut inverse = Matrix::zeros(size, size);
    cholesky::factor(matrix.values_mut(), size);
    cholesky::inverse(matrix.values(), size, inverse.values_mut());
    inverse
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_that_are_too_alike_are_kept_apart() {
        let covariance = |own: f64| Matrix::from_fn(3, 3, |i, j| 4.0 + if i == j { own } else { 0.0 });
        for (own, expected) in [(0.1, 0.5), (0.9, 0.9)] {
            let mut normal = Normal::new(vec![0.0; 3], covariance(own));
            normal.keep_apart(0.5);
            let (found, expected) = (normal.covariance(), covariance(expected));
            assert!(found.values().iter().zip(expected.values()).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
