//! What all genes have in common.

use super::layout::Layout;
use super::patterns::PatternPrior;
use crate::linalg::simd::{Lanes, Real, exp_bounded, ln_positive};
use crate::linalg::{Matrix, cholesky};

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
    /// For each cell type, how much more its test varies in unchanged genes than the model says.
    pub inflation: Vec<f64>,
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
        let noise = (0..components)
            .map(|j| {
                if j < types {
                    -3.0
                } else if j < types + 2 {
                    -5.5
                } else {
                    -7.0
                }
            })
            .collect();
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
            inflation: vec![1.0; types],
            subject_share: (0.5, 0.05),
        }
    }

    pub fn noise_mean(&self, component: usize, level: f64) -> f64 {
        self.noise.mean[component] + self.noise_trend[component] * (level - self.typical_level)
    }
}

/// The size of a change on the link's scale is `centre` plus a mixture of three normal variables: one of `scale`,
/// and two wider ones that lie further from zero.
#[derive(Clone, Copy, Debug)]
pub struct Slab {
    pub centre: f64,
    pub scale: f64,
    /// The share of changes in the two wider parts.
    pub tail: f64,
}

/// The posterior of one change's distance from the slab's centre.
pub struct Tilted {
    /// The log of the marginal likelihood, relative to that of a distance of zero.
    pub log_evidence: Lanes,
    pub mean: Lanes,
    pub variance: Lanes,
    /// The slopes of `log_evidence` in the slab's centre, its log scale and the log odds of its tail.
    pub scores: [Lanes; 3],
}

impl Slab {
    pub const START: Self = Self { centre: 0.6, scale: 0.35, tail: 0.12 };

    /// Modes are found under a Student prior, which is near the mixture and has no bumps. This is the
    /// precision of the normal prior that pulls as hard as it does at `distance` from the centre.
    #[inline(always)]
    pub fn precision<T: Real>(self, distance: T) -> T {
        const DF: f64 = 4.0;
        T::from(DF + 1.0) / (distance * distance + T::from((DF + 1.0) * self.scale * self.scale))
    }

    /// Combines the mixture with the log likelihood `pull × distance - information × distance² / 2`, where the
    /// distance is counted away from zero.
    pub fn tilt(self, pull: Lanes, information: Lanes) -> Tilted {
        let own = self.scale * self.scale;
        // Each part's weight, its mean, its variance that grows with the scale, and its fixed variance.
        let parts = [
            (1.0 - self.tail, 0.0, own, 0.0),
            (5.0 / 6.0 * self.tail, 1.5 * self.scale, 4.0 * own, 0.0),
            (self.tail / 6.0, 3.0 * self.scale, 5.0 * own, 1.5),
        ];
        let posteriors = parts.map(|(_, shift, scaled, fixed)| {
            let precision = 1.0 / (scaled + fixed);
            let (variance, pull) = (1.0 / (information + precision), pull + shift * precision);
            (pull * variance, variance, (pull * pull * variance - shift * shift * precision) * 0.5)
        });
        let highest = posteriors[0].2.fast_max(posteriors[1].2).fast_max(posteriors[2].2);
        let [mut total, mut mean, mut square, mut by_centre, mut by_scale, mut by_tail] = [Lanes::ZERO; 6];
        for (j, (weight, shift, scaled, fixed)) in parts.into_iter().enumerate() {
            let (precision, (centre, variance, exponent)) = (1.0 / (scaled + fixed), posteriors[j]);
            let weight = exp_bounded(exponent - highest) * weight * (variance * precision).sqrt();
            let offset = centre - shift;
            total += weight;
            mean += weight * centre;
            square += weight * (centre * centre + variance);
            by_centre += weight * offset * precision;
            by_scale += weight
                * (((offset * offset + variance) * precision - 1.0) * scaled + offset * shift)
                * precision;
            by_tail += weight * (f64::from(j > 0) - self.tail);
        }
        let [mean, square, by_centre, by_scale, by_tail] =
            [mean, square, by_centre, by_scale, by_tail].map(|sum| sum / total);
        Tilted {
            log_evidence: ln_positive(total) + highest,
            mean,
            variance: square - mean * mean,
            scores: [by_centre, by_scale, by_tail],
        }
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
