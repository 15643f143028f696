//! Expectation-maximisation, for a fixed number of updates.

use super::fit::Fitter;
use crate::linalg::simd::dot;

impl Fitter<'_> {
    /// Returns twice the log-likelihood after the last update.
    pub fn expectation_maximisation(&mut self, updates: usize) -> f64 {
        let (samples, subjects) = (self.samples(), self.model.subjects.len() as f64);
        let mut gradient = std::mem::take(&mut self.coefficients);
        for _ in 0..updates {
            self.weigh();
            let (variance, mut squares) = (self.residual_variance, self.weighted_squares(&mut gradient));
            for k in 0..self.model.types {
                let (ratio, (deviations, trace)) = (self.ratios[k], self.sums_over_subjects(k));
                let surprise = ratio * (deviations - variance * trace);
                squares -= surprise;
                self.ratios[k] = ratio * (variance + surprise / subjects);
            }
            self.residual_variance = squares / samples;
            self.ratios.iter_mut().for_each(|ratio| *ratio /= self.residual_variance);
            self.shift
                .iter_mut()
                .zip(self.frame.inverse_gram.iter_rows())
                .for_each(|(shift, row)| *shift += dot(row, &gradient));
        }
        self.weigh();
        let squares = self.weighted_squares(&mut gradient);
        self.coefficients = gradient;
        self.finish();
        -(samples * self.residual_variance.ln() + self.log_determinant + squares / self.residual_variance)
    }

    /// Returns `r'V⁻¹r` at the current coefficients, and sets `gradient` to `X'V⁻¹r`.
    fn weighted_squares(&self, gradient: &mut Vec<f64>) -> f64 {
        let ((response, squares), width) = (self.weighted_response(), self.frame.size + 1);
        let entry = |i: usize, j: usize| self.weighted_gram[i.max(j) * width + i.min(j)];
        let fitted =
            |i: usize| self.shift.iter().enumerate().map(|(j, shift)| entry(i, j) * shift).sum::<f64>();
        gradient.clear();
        gradient.extend(response.iter().enumerate().map(|(i, response)| response - fitted(i)));
        squares - dot(&self.shift, response) - dot(&self.shift, gradient)
    }
}
