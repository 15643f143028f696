//! The log-normal prior of the dispersions.

use super::trend::Trend;
use super::{GeneWise, TrendShape};
use crate::notice::Notice;
use crate::order::Order;
use crate::stats::median;
use crate::stats::special::trigamma;
use crate::stats::tails::{chi_squared_upper, normal_upper};

/// Estimates below this are at the floor, and say nothing of the trend.
const INFORMATIVE: f64 = 1e-6;
const LOWEST_VARIANCE: f64 = 0.25;

pub struct Prior {
    pub trend: Trend,
    /// The robust standard deviation of the log estimates about the trend. NaN if there is no prior.
    pub spread: f64,
    /// The part of their variance that sampling does not explain.
    pub variance: f64,
}

impl Prior {
    pub fn estimate(genes: &[GeneWise], shape: TrendShape, df: usize, notices: &mut Vec<Notice>) -> Self {
        let mut informative: Vec<GeneWise> =
            genes.iter().copied().filter(|gene| gene.dispersion > INFORMATIVE).collect();
        if informative.is_empty() {
            notices.push(Notice::warning(
                "No gene varies more than counting alone explains, so DESeq2 used each gene's own dispersion. \
                 Check that the samples are biological replicates.",
            ));
            return Self { trend: Trend::Constant(f64::NAN), spread: f64::NAN, variance: f64::NAN };
        }
        // Sorted, so that the sums do not depend on the order of the genes.
        informative
            .order_by(|a, b| a.base_mean.total_cmp(&b.base_mean).then(a.dispersion.total_cmp(&b.dispersion)));
        let trend = Trend::fit(genes, &informative, shape, notices);
        let mut residuals: Vec<f64> =
            informative.iter().map(|gene| (gene.dispersion / trend.at(gene.base_mean)).ln()).collect();
        let middle = median(&mut residuals);
        let spread = 1.4826
            * median(&mut residuals.iter().map(|residual| (residual - middle).abs()).collect::<Vec<_>>());
        let variance = if df > 3 {
            spread * spread - trigamma(df as f64 / 2.0)
        } else {
            match_histogram(&residuals, df as f64)
        };
        Self { trend, spread, variance: variance.max(LOWEST_VARIANCE) }
    }

    pub fn scalars(&self) -> Vec<(String, f64)> {
        let mut scalars =
            vec![("log_residual_variance", self.spread.powi(2)), ("prior_variance", self.variance)];
        if let Trend::Parametric([level, extra]) = self.trend {
            scalars.extend([("trend_a0", level), ("trend_a1", extra)]);
        }
        scalars.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

/// With so few degrees of freedom, a log estimate is far from normal. Finds the variance at which
/// `ln(χ² / df)` plus normal noise has the histogram nearest to the residuals', by Kullback-Leibler
/// divergence. The package simulates that histogram; here it is integrated, so no seed is needed.
fn match_histogram(residuals: &[f64], df: f64) -> f64 {
    const BINS: usize = 40;
    const WIDTH: f64 = 0.5;
    /// Keeps a stray gene in a nearly empty bin from deciding the fit.
    const LEAST_SHARE: f64 = 1e-4;
    let edge = |bin: usize| (bin as f64 - BINS as f64 / 2.0) * WIDTH;
    let mut observed = [0.0; BINS];
    for residual in residuals.iter().filter(|residual| residual.abs() < edge(BINS)) {
        observed[(((residual - edge(0)) / WIDTH) as usize).min(BINS - 1)] += 1.0;
    }
    let above = |log: f64| chi_squared_upper(df * log.exp(), df);
    let sampling: Vec<(f64, f64)> = (-200..40)
        .map(|step| f64::from(step) / 10.0)
        .map(|log| (log, above(log - 0.05) - above(log + 0.05)))
        .collect();
    let agreement = |variance: f64| {
        let beyond = |edge: f64| {
            sampling.iter().map(|(log, share)| share * normal_upper((edge - log) / variance.sqrt())).sum()
        };
        let tails: [f64; BINS + 1] = std::array::from_fn(|bin| beyond(edge(bin)));
        let share = |bin: usize| (tails[bin] - tails[bin + 1]) / (tails[0] - tails[BINS]);
        (0..BINS).map(|bin| observed[bin] * (share(bin) + LEAST_SHARE).ln()).sum::<f64>()
    };
    let (mut low, mut high) = (LOWEST_VARIANCE, 8.0);
    while high - low > 1e-3 {
        let middle = (low + high) / 2.0;
        if agreement(middle + 1e-4) > agreement(middle) { low = middle } else { high = middle }
    }
    low
}
