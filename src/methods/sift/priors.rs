//! What all genes have in common.

use super::layout::Layout;
use super::patterns::PatternPrior;
use crate::linalg::{Matrix, cholesky};

/// Degrees of freedom of the Student prior on the size of a change.
pub const SLAB_DF: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Priors {
    /// Of a gene's level in each cell type, on the link's scale.
    pub baseline: Normal,
    /// Where the baseline lies between the reference side (0) and the tested side (1).
    pub anchor: f64,
    pub slab: Slab,
    pub patterns: PatternPrior,
    /// Of the logarithms of the variance components, for a gene at `typical_level`.
    pub noise: Normal,
    /// How the mean of `noise` moves with the gene's level.
    pub noise_trend: Vec<f64>,
    pub typical_level: f64,
    /// Each sample's variance relative to that of a typical sample.
    pub sample_noise: Vec<f64>,
    /// Hidden factors in rows.
    pub factors: Matrix,
    /// The variance of each factor's loadings, relative to a gene's noise.
    pub factor_variance: Vec<f64>,
    /// The mean and variance over genes of the share of biological variance that lies between subjects.
    pub subject_share: (f64, f64),
}

impl Priors {
    /// A vague start, for genes whose levels have this mean and variance.
    pub fn vague(layout: &Layout, level: f64, level_variance: f64) -> Self {
        let (types, components) = (layout.types(), layout.components());
        let exchangeable = |size, shared: f64, own: f64| {
            Matrix::from_fn(size, size, |i, j| shared + if i == j { own } else { 0.0 })
        };
        // Biological noise starts mostly in the cell types.
        let noise = (0..components).map(|j| if j < types { -3.0 } else { -5.5 }).collect();
        Self {
            baseline: Normal::new(vec![level; types], exchangeable(types, level_variance + 0.1, 0.7)),
            anchor: 0.5,
            slab: Slab::START,
            patterns: PatternPrior::new(types, &layout.testable),
            noise: Normal::new(noise, exchangeable(components, 1.0, 1.0)),
            noise_trend: vec![0.0; components],
            typical_level: level,
            sample_noise: vec![1.0; layout.samples()],
            factors: Matrix::zeros(0, layout.samples()),
            factor_variance: Vec::new(),
            subject_share: (0.5, 0.05),
        }
    }

    pub fn noise_mean(&self, component: usize, level: f64) -> f64 {
        self.noise.mean[component] + self.noise_trend[component] * (level - self.typical_level)
    }
}

/// A change is `±centre` plus `scale` times a Student variable, on the link's scale.
#[derive(Clone, Copy, Debug)]
pub struct Slab {
    pub centre: f64,
    pub scale: f64,
}

impl Slab {
    pub const START: Self = Self { centre: 0.6, scale: 0.35 };

    /// The precision of the normal prior that pulls as hard as this one at `distance` from the centre.
    pub fn precision(self, distance: f64) -> f64 {
        (SLAB_DF + 1.0) / (SLAB_DF * self.scale * self.scale + distance * distance)
    }
}

/// A multivariate normal distribution.
#[derive(Clone, Debug)]
pub struct Normal {
    pub mean: Vec<f64>,
    pub precision: Matrix,
}

impl Normal {
    pub fn new(mean: Vec<f64>, mut covariance: Matrix) -> Self {
        let size = mean.len();
        let mut precision = Matrix::zeros(size, size);
        cholesky::factor(covariance.values_mut(), size);
        cholesky::inverse(covariance.values(), size, precision.values_mut());
        Self { mean, precision }
    }
}
