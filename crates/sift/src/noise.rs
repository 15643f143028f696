//! One gene's variance in each sample, as a sum of components with a prior on their logarithms.

use super::layout::Layout;
use super::priors::Priors;
use crate::linalg::simd::{dot, sum};
use crate::linalg::{Matrix, cholesky, combine_rows, row_products};

/// A residual beyond this many standard deviations loses weight.
const OUTLIER: f64 = 3.0;
/// Skewed noise reaches further before it is an outlier, by this many times its coefficient of variation.
const SKEW_REACH: f64 = 2.0;
/// The first rescaling shrinks the noise to no less than this, as the first fit flatters it.
const LEAST_RESCALE: f64 = 0.3;
/// The longest step down of a log size. Further, and the component could never come back.
const LONGEST_FALL: f64 = 2.0;
/// Degrees of freedom are held where Student's distribution has a variance, and is not yet normal to rounding.
const DF_RANGE: (f64, f64) = (2.0, 1e4);

pub struct Noise {
    /// Each component's variance in each sample, for a size of 1.
    pub shapes: Matrix,
    /// The variance that needs no estimate: Poisson noise, or a floor.
    pub known: Vec<f64>,
    /// The samples with no value, whose known variance is vast.
    pub missing: Vec<usize>,
    /// The components' sizes.
    pub sizes: Vec<f64>,
    pub variance: Vec<f64>,
    /// The share of each sample's variance that the fit has absorbed.
    pub leverage: Vec<f64>,
    /// Squared residuals over their variance, with outliers cut back and leverage added.
    pub ratios: Vec<f64>,
    /// One over the variance, and less for an outlier.
    pub weights: Vec<f64>,
    /// The Cholesky factor of the posterior precision of the log sizes.
    pub factor: Vec<f64>,
    /// Where the last scoring step aimed, before it was eased.
    pub target: Vec<f64>,
    scaled: Matrix,
    scores: Vec<f64>,
    work: Vec<f64>,
    step: Vec<f64>,
}

impl Noise {
    pub fn new(layout: &Layout) -> Self {
        let (components, by_sample) = (layout.components(), vec![0.0; layout.samples()]);
        Self {
            shapes: Matrix::zeros(components, layout.samples()),
            known: by_sample.clone(),
            missing: Vec::with_capacity(layout.samples()),
            sizes: vec![0.0; components],
            variance: by_sample.clone(),
            leverage: by_sample.clone(),
            ratios: by_sample.clone(),
            weights: by_sample.clone(),
            factor: vec![0.0; components * components],
            scaled: Matrix::zeros(components, layout.samples()),
            scores: by_sample.clone(),
            work: by_sample,
            target: vec![0.0; components],
            step: vec![0.0; components],
        }
    }

    pub fn total(&mut self, log_sizes: &[f64], priors: &Priors) {
        self.sizes.iter_mut().zip(log_sizes).for_each(|(size, log)| *size = log.exp());
        combine_rows(&self.sizes, self.shapes.values(), &mut self.variance);
        for ((variance, known), relative) in
            self.variance.iter_mut().zip(&self.known).zip(&priors.sample_noise)
        {
            *variance = (*variance + known) * relative;
        }
    }

    /// Sets `ratios` and `weights`. `skew` times the standard deviation is the coefficient of variation, or 0 for
    /// noise that is not skewed.
    pub fn weigh(&mut self, residuals: &[f64], skew: &[f64]) {
        let n = residuals.len();
        let (variance, skew, leverage) = (&self.variance[..n], &skew[..n], &self.leverage[..n]);
        let (ratios, weights) = (&mut self.ratios[..n], &mut self.weights[..n]);

        for i in 0..n {
            let weight = 1.0 / variance[i];
            let ratio = residuals[i] * residuals[i] * weight;
            let limit = OUTLIER + SKEW_REACH * skew[i] * variance[i].sqrt();
            let kept = if ratio < limit * limit { ratio } else { limit * limit };
            ratios[i] = kept + leverage[i];
            weights[i] = weight * (kept + 1e-300) / (ratio + 1e-300);
        }
        self.missing.iter().for_each(|&i| ratios[i] = 1.0);
    }

    /// Scales all components alike to the size of the residuals: a start for [`Self::improve`].
    pub fn rescale(&mut self, log_sizes: &mut [f64], residuals: &[f64]) {
        let (mut excess, mut unknown) = (self.missing.len() as f64, 0.0);
        for (i, residual) in residuals.iter().enumerate() {
            let weight = 1.0 / self.variance[i];
            excess += residual * residual * weight + self.leverage[i] - 1.0;
            unknown += (1.0 - self.known[i] * weight).max(0.0) * (1.0 - self.leverage[i]);
        }
        let shift =
            (1.0 + excess / (unknown + 0.5 * (residuals.len() as f64).sqrt())).max(LEAST_RESCALE).ln();
        log_sizes.iter_mut().for_each(|log| *log += shift);
    }

    /// One scoring step on the log sizes, each sample counting as `worth`. Returns the squared length of the
    /// step in posterior standard deviations.
    pub fn improve(
        &mut self,
        log_sizes: &mut [f64],
        level: f64,
        skew: &[f64],
        worth: f64,
        priors: &Priors,
    ) -> f64 {
        let (n, components) = (skew.len(), log_sizes.len());
        let (variance, leverage, scores) = (&self.variance[..n], &self.leverage[..n], &mut self.scores[..n]);
        let (work, relative) = (&mut self.work[..n], &priors.sample_noise[..n]);
        for i in 0..n {
            // A squared residual of Gamma noise varies more than one of normal noise.
            let kurtosis = 2.0 + 6.0 * variance[i] * skew[i] * skew[i];
            let free = 1.0 - leverage[i];
            let root = (worth * free / kurtosis).sqrt();
            work[i] = root * relative[i] / variance[i];
            scores[i] = root * (self.ratios[i] - 1.0) / free;
        }
        for (j, size) in self.sizes.iter().enumerate() {
            let shapes = self.shapes.row(j).iter().zip(&*work);
            self.scaled
                .row_mut(j)
                .iter_mut()
                .zip(shapes)
                .for_each(|(to, (shape, by))| *to = size * shape * by);
        }
        lower_gram(self.scaled.values(), n, &mut self.factor);
        row_products(scores, self.scaled.values(), n, &mut self.step);
        for (j, precision) in priors.noise.precision.iter_rows().enumerate() {
            for (l, precision) in precision.iter().enumerate() {
                self.factor[j * components + l] += precision;
                self.step[j] -= precision * (log_sizes[l] - priors.noise_mean(l, level));
            }
        }
        cholesky::factor(&mut self.factor, components);
        cholesky::solve_lower(&self.factor, &mut self.step);
        let length = dot(&self.step, &self.step);
        cholesky::solve_upper(&self.factor, &mut self.step);
        (0..components).for_each(|j| self.target[j] = log_sizes[j] + self.step[j]);
        // A step on a logarithm overshoots upwards.
        let ease = |step: f64| if step > 0.0 { step.ln_1p() } else { step.max(-LONGEST_FALL) };
        log_sizes.iter_mut().zip(&self.step).for_each(|(log, &step)| *log += ease(step));
        length
    }

    /// Satterthwaite's degrees of freedom for the variance of an estimate that rests on `column`.
    pub fn degrees_of_freedom(&mut self, column: &[f64], priors: &Priors) -> f64 {
        let n = column.len();
        let (work, weights) = (&mut self.work[..n], &self.weights[..n]);
        (0..n).for_each(|i| work[i] = column[i] * column[i] * weights[i]);
        let total = sum(work).max(f64::MIN_POSITIVE);
        let (variance, relative) = (&self.variance[..n], &priors.sample_noise[..n]);
        (0..n).for_each(|i| work[i] *= relative[i] / variance[i]);
        row_products(work, self.shapes.values(), n, &mut self.step);
        self.step.iter_mut().zip(&self.sizes).for_each(|(share, size)| *share *= size / total);
        cholesky::solve_lower(&self.factor, &mut self.step);
        (2.0 / dot(&self.step, &self.step)).clamp(DF_RANGE.0, DF_RANGE.1)
    }
}

/// Fills the lower triangle of `out` with the products of `rows`, each `length` long.
pub fn lower_gram(rows: &[f64], length: usize, out: &mut [f64]) {
    let size = rows.len() / length;
    for first in (0..size).step_by(2) {
        let end = size.min(first + 2);
        let strip = &mut out[first * size..end * size];
        row_products(
            &rows[first * length..end * length],
            &rows[..end * length],
            length,
            &mut strip[..(end - first) * end],
        );
        if end - first == 2 {
            strip.copy_within(end..2 * end, size);
        }
    }
}
