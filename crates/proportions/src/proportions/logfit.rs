//! LogFit: a robust regression of each sample's log levels on the log of a mixture of the cell types.
//!
//! Between platforms a gene's level is off by a factor, not by an amount. One trend of that factor with gene length
//! is found from the mean sample. Each sample is fitted alone; and then again, with each gene's own factor taken
//! from all samples and with less weight on the genes that stray from sample to sample.

use super::matched::Matched;
use super::regression::{Equations, Regression};
use super::uncertainty::share_covariance;
use super::{SampleFit, distance};
use crate::linalg::Matrix;
use crate::linalg::simd::{dot, ln_positive, map_in_place, sum};
use crate::parallel::try_map;
use crate::progress::{Cancelled, Progress};
use crate::stats::{correlation, mean, median};

/// Added to levels before their logarithm, as a share of a typical marker's level in its own type.
const FLOOR: f64 = 0.04;
/// The degrees of freedom of the residuals' t distribution, and of the prior on a gene's variance.
const FREEDOM: f64 = 4.0;
/// No log residual is taken to be more exact than this, squared.
const LEAST_VARIANCE: f64 = 1e-4;
/// Full steps can swing between two sets of weights, so later ones are halved.
const FULL_STEPS: usize = 6;
const STEPS: usize = 40;
const TOLERANCE: f64 = 1e-4;
/// With fewer samples, a gene's own factor cannot be told from its noise.
const FEWEST_TO_POOL: usize = 3;

pub(super) struct LogFit {
    /// In no unit; None where nothing fits.
    pub amounts: Vec<Option<Vec<f64>>>,
    /// For each sample, that of its shares.
    pub covariances: Vec<Matrix>,
    /// On the log scale.
    pub fits: Vec<SampleFit>,
}

pub(super) fn fit(matched: &Matched, progress: &Progress) -> Result<LogFit, Cancelled> {
    let model = Model::new(&matched.columns);
    let mut samples = matched.samples.clone();
    let start = model.align(&mut samples, matched.log_lengths.as_deref());
    let each = |fit: &(dyn Fn(&mut Work, usize) -> Fitted + Sync)| {
        let progress = progress.part(0.5 / samples.rows() as f64);
        try_map(
            0..samples.rows(),
            || model.work(),
            |work, sample| progress.advance(1.0).map(|()| fit(work, sample)),
        )
    };
    let mut fitted = each(&|work, sample| model.fit(samples.row(sample), &start, None, work))?;
    let fits = fitted.iter().zip(samples.iter_rows()).map(|(fit, sample)| model.judge(sample, fit)).collect();
    if fitted.len() >= FEWEST_TO_POOL {
        let genes = Pooled::of(&fitted);
        fitted = each(&|work, sample| {
            model.fit(samples.row(sample), &fitted[sample].amounts, Some(&genes), work)
        })?;
    } else {
        progress.advance(0.5)?;
    }
    Ok(LogFit {
        covariances: fitted.iter().map(|fit| share_covariance(&fit.amounts, &fit.information)).collect(),
        amounts: fitted.into_iter().map(|fit| (sum(&fit.amounts) > 0.0).then_some(fit.amounts)).collect(),
        fits,
    })
}

struct Model {
    regression: Regression,
    /// For amounts that sum to 1.
    floor: f64,
}

struct Work {
    equations: Equations,
    /// The mixture's levels plus the floor.
    expected: Vec<f64>,
    response: Vec<f64>,
    trial: Vec<f64>,
}

struct Fitted {
    amounts: Vec<f64>,
    /// On the log scale, with NaN for a missing value.
    residuals: Vec<f64>,
    information: Vec<f64>,
}

/// What all samples say of each gene.
struct Pooled {
    offsets: Vec<f64>,
    variances: Vec<f64>,
    /// Less for a gene that is far from the reference in every sample.
    trust: Vec<f64>,
}

impl Model {
    fn new(columns: &Matrix) -> Self {
        let mut peaks =
            Vec::from_iter((0..columns.cols()).map(|gene| columns.column(gene).fold(0.0, f64::max)));
        peaks.retain(|&peak| peak > 0.0);
        Self { regression: Regression::new(columns.clone()), floor: FLOOR * median(&mut peaks) }
    }

    fn work(&self) -> Work {
        let [expected, response] = [(); 2].map(|()| vec![0.0; self.regression.genes()]);
        Work {
            equations: self.regression.scratch(),
            expected,
            response,
            trial: vec![0.0; self.regression.size()],
        }
    }

    /// Puts the samples on the reference's scale, without their trend in gene length. Returns their mean's amounts.
    fn align(&self, samples: &mut Matrix, log_lengths: Option<&[f64]>) -> Vec<f64> {
        const ROUNDS: usize = 4;
        let (genes, types) = (self.regression.genes(), self.regression.size());
        let level = mean(self.regression.columns.values());
        for sample in samples.values_mut().chunks_mut(genes) {
            sample.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
            let factor = level / known_mean(sample.iter().copied());
            sample.iter_mut().for_each(|value| *value *= factor);
        }
        let typical = Vec::from_iter((0..genes).map(|gene| known_mean(samples.column(gene))));
        let mut work = self.work();
        let mut fitted = self.fit(&typical, &vec![1.0 / types as f64; types], None, &mut work);
        let Some(log_lengths) = log_lengths else { return fitted.amounts };

        let (centre, mut slope, mut factors) = (mean(log_lengths), 0.0_f64, Vec::new());
        for _ in 0..ROUNDS {
            let (mut along, mut spread) = (0.0, f64::MIN_POSITIVE);
            let variance = robust_variance(&fitted.residuals, &mut work.response);
            for (residual, length) in fitted.residuals.iter().zip(log_lengths).filter(|(r, _)| !r.is_nan()) {
                let weight = t_weight(*residual, variance) * (length - centre);
                (along, spread) = (along + weight * residual, spread + weight * (length - centre));
            }
            // Reads grow in proportion to length and counts of transcripts not at all; either side may be either.
            slope = (slope + along / spread).clamp(-1.0, 1.0);
            factors = log_lengths.iter().map(|length| (slope * (centre - length)).exp()).collect();
            let adjusted = Vec::from_iter(typical.iter().zip(&factors).map(|(level, factor)| level * factor));
            fitted = self.fit(&adjusted, &fitted.amounts, None, &mut work);
        }
        samples
            .values_mut()
            .iter_mut()
            .zip(factors.iter().cycle())
            .for_each(|(value, factor)| *value *= factor);
        fitted.amounts
    }

    /// Gauss-Newton steps, each a non-negative weighted regression.
    fn fit(&self, sample: &[f64], start: &[f64], pooled: Option<&Pooled>, work: &mut Work) -> Fitted {
        let Work { equations, expected, response, trial } = work;
        let (mut amounts, mut residuals) = (start.to_vec(), vec![0.0; sample.len()]);
        for step in 0..STEPS {
            let floor = self.floor * sum(&amounts);
            if !floor.is_normal() {
                break;
            }
            self.regression.fitted(&amounts, expected);
            for ((residual, expected), value) in residuals.iter_mut().zip(expected.iter_mut()).zip(sample) {
                *expected += floor;
                *residual = if value.is_nan() { 1.0 } else { (value + floor) / *expected };
            }
            map_in_place(&mut residuals, ln_positive);
            residuals.iter_mut().zip(sample).filter(|(_, y)| y.is_nan()).for_each(|(r, _)| *r = f64::NAN);
            let common = if pooled.is_none() { robust_variance(&residuals, response) } else { 0.0 };
            for gene in 0..sample.len() {
                let (offset, variance, trust) = pooled
                    .map_or((0.0, common, 1.0), |p| (p.offsets[gene], p.variances[gene], p.trust[gene]));
                let residual = residuals[gene] - offset;
                (equations.weights[gene], response[gene]) = match residual.is_nan() {
                    true => (0.0, 0.0),
                    false => (
                        trust * t_weight(residual, variance) / (variance * expected[gene] * expected[gene]),
                        expected[gene] * (1.0 + residual) - floor,
                    ),
                };
            }
            self.regression.nonnegative(response, equations, trial);
            let is_last = distance(&amounts, trial) <= TOLERANCE * sum(&amounts) || step + 1 == STEPS;
            let share = if (step < FULL_STEPS || is_last) && sum(trial) > 0.0 { 1.0 } else { 0.5 };
            amounts
                .iter_mut()
                .zip(trial.iter())
                .for_each(|(old, new)| *old = (1.0 - share) * *old + share * new);
            if is_last {
                break;
            }
        }
        Fitted { amounts, residuals, information: equations.matrix.clone() }
    }

    fn judge(&self, sample: &[f64], fitted: &Fitted) -> SampleFit {
        let floor = self.floor * sum(&fitted.amounts);
        let known = sample.iter().zip(&fitted.residuals).filter(|(value, _)| !value.is_nan());
        let (observed, residuals): (Vec<f64>, Vec<f64>) = known.map(|(y, r)| ((y + floor).ln(), *r)).unzip();
        let expected = Vec::from_iter(observed.iter().zip(&residuals).map(|(log, residual)| log - residual));
        let centre = mean(&observed);
        let spread: f64 = observed.iter().map(|log| (log - centre).powi(2)).sum();
        let relative_error = (dot(&residuals, &residuals) / spread).sqrt().min(1.0);
        SampleFit { correlation: correlation(&observed, &expected), relative_error }
    }
}

impl Pooled {
    fn of(fitted: &[Fitted]) -> Self {
        let (genes, freedom) = (0..fitted[0].residuals.len(), fitted.len() as f64 - 1.0);
        let residuals = |gene: usize| fitted.iter().map(move |fit| fit.residuals[gene]);
        let offsets = Vec::from_iter(genes.clone().map(|gene| known_mean(residuals(gene))));
        let spread =
            |gene: usize| known_mean(residuals(gene).map(|residual| (residual - offsets[gene]).powi(2)));
        let own = Vec::from_iter(genes.map(|gene| spread(gene) * (1.0 + 1.0 / freedom)));
        let typical = median(&mut Vec::from_iter(own.iter().copied().filter(|variance| !variance.is_nan())));
        // The typical variance is added once more, so that no gene leads for being steady by chance.
        let moderated =
            |own: &f64| (FREEDOM * typical + freedom * own) / (FREEDOM + freedom) + typical + LEAST_VARIANCE;
        let among_genes = robust_variance(&offsets, &mut vec![0.0; offsets.len()]);
        let trust = offsets.iter().map(|&offset| t_weight(offset, among_genes)).collect();
        Self { variances: own.iter().map(moderated).collect(), trust, offsets }
    }
}

fn t_weight(residual: f64, variance: f64) -> f64 {
    (FREEDOM + 1.0) / (FREEDOM + residual * residual / variance)
}

/// From the median size of the residuals that are not NaN.
fn robust_variance(residuals: &[f64], space: &mut [f64]) -> f64 {
    let sizes = residuals.iter().filter(|residual| !residual.is_nan()).map(|residual| residual.abs());
    let count = space.iter_mut().zip(sizes).map(|(to, size)| *to = size).count();
    (1.4826 * median(&mut space[..count])).powi(2) + LEAST_VARIANCE
}

pub(super) fn known_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let known = values.into_iter().filter(|value| !value.is_nan());
    let (total, count) = known.fold((0.0, 0.0), |(total, count), value| (total + value, count + 1.0));
    total / count
}
