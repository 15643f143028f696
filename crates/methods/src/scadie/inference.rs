//! From a fit and its covariance to estimates and tests.

use super::groups::Noise;
use super::panel::Panel;
use super::resample::triangle;
use crate::linalg::cholesky;
use crate::linalg::simd::dot;
use crate::results::{Estimate, Status};
use crate::stats::tails::{chi_squared_upper, fisher_upper, normal_two_sided, student_two_sided};

pub struct Inference<'a> {
    pub profiles: &'a Panel,
    /// What each gene was divided by.
    pub scales: &'a [f64],
    pub covariance: Option<Panel>,
    /// Least squares on the final proportions, below whose errors none may fall.
    pub floor: Option<Noise>,
    /// None for the normal distribution.
    pub degrees_of_freedom: Option<f64>,
    pub types: usize,
}

impl Inference<'_> {
    pub fn two_sided(&self, statistic: f64) -> f64 {
        self.degrees_of_freedom
            .map_or_else(|| normal_two_sided(statistic), |df| student_two_sided(statistic, df))
    }

    fn level(&self, gene: usize, group: usize, k: usize) -> f64 {
        self.profiles.get(gene, group * self.types + k) * self.scales[gene]
    }

    /// The covariance of contrasts `i` and `j ≤ i` by resampling.
    fn resampled(&self, covariance: &Panel, gene: usize, k: usize, (i, j): (usize, usize)) -> f64 {
        covariance.get(gene, triangle(i, j) * self.types + k) * self.scales[gene].powi(2)
    }

    /// The same by least squares.
    fn least(floor: &Noise, gene: usize, k: usize, (i, j): (usize, usize)) -> f64 {
        let own = if i == j { floor.variances[(i + 1, k)] } else { 0.0 };
        floor.deviations[gene].powi(2) * (floor.variances[(0, k)] + own)
    }

    /// The second group against the reference, with an interval of `critical` errors either side.
    pub fn contrast(&self, gene: usize, k: usize, critical: f64) -> Estimate {
        let estimate = Estimate::from_means(self.level(gene, 0, k), self.level(gene, 1, k));
        let Some(covariance) = &self.covariance else { return estimate };
        let least = self.floor.as_ref().map_or(0.0, |floor| Self::least(floor, gene, k, (0, 0)));
        let estimate =
            estimate.with_error(self.resampled(covariance, gene, k, (0, 0)).max(least).sqrt(), critical);
        match estimate.status {
            Status::NoVariance => estimate,
            _ => Estimate { p_value: self.two_sided(estimate.statistic), ..estimate },
        }
    }

    /// Whether any group differs: the smaller of the two covariances' Wald statistics, as an F ratio.
    ///
    /// `scratch` has room for a matrix and a vector of the size of `contrasts`.
    pub fn overall(&self, gene: usize, k: usize, contrasts: usize, scratch: &mut [f64]) -> Estimate {
        let reference = self.level(gene, 0, k);
        let estimate = Estimate { mean_reference: reference, ..Estimate::untested(Status::OverallTest) };
        let Some(covariance) = &self.covariance else { return estimate };
        let (matrix, differences) = scratch.split_at_mut(contrasts * contrasts);
        let mut wald = |entry: &dyn Fn((usize, usize)) -> f64| {
            for i in 0..contrasts {
                (0..=i).for_each(|j| matrix[i * contrasts + j] = entry((i, j)));
                differences[i] = self.level(gene, i + 1, k) - reference;
            }
            cholesky::factor(matrix, contrasts);
            cholesky::solve_lower(matrix, differences);
            dot(differences, differences)
        };
        let resampled = wald(&|entry| self.resampled(covariance, gene, k, entry));
        let least =
            self.floor.as_ref().map_or(f64::NAN, |floor| wald(&|entry| Self::least(floor, gene, k, entry)));
        // A singular covariance gives NaN or infinity, and `min` then takes the other.
        let (wald, size) = (resampled.min(least), contrasts as f64);
        if !wald.is_finite() {
            return Estimate { status: Status::NoVariance, ..estimate };
        }
        let p_value = match self.degrees_of_freedom {
            Some(df) => fisher_upper(wald / size, size, df),
            None => chi_squared_upper(wald, size),
        };
        Estimate { statistic: wald / size, p_value, ..estimate }
    }
}
