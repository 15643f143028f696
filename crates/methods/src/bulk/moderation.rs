//! Empirical Bayes moderation of variances (Smyth, 2004), towards a trend in the genes' means.

use super::genes::Fit;
use crate::linalg::{LeastSquares, Matrix};
use crate::stats::quantile;
use crate::stats::special::{digamma, trigamma};
use crate::stats::tails::critical_value;

/// Fewer genes than this get one prior variance, not a trend.
const GENES_FOR_TREND: usize = 100;
/// Fewer genes than this say nothing about one another.
const GENES_FOR_PRIOR: usize = 10;
/// Beyond this many degrees of freedom a prior is as good as exact.
const MOST_PRIOR_DF: f64 = 1e4;

/// Replaces each testable gene's variance by its posterior, and returns the degrees of freedom that this adds.
pub fn moderate(fits: &mut [Fit]) -> f64 {
    let mut fits = Vec::from_iter(fits.iter_mut().filter(|fit| fit.is_testable()));
    // An exact fit would otherwise have an infinite log.
    let least = 1e-5 * quantile(&mut Vec::from_iter(fits.iter().map(|fit| fit.variance)), 0.5);
    if fits.len() < GENES_FOR_PRIOR || least == 0.0 {
        return 0.0;
    }
    // The log of a variance estimated on `df` degrees of freedom has this bias and variance.
    let moments = |df: f64| [digamma(df / 2.0) - (df / 2.0).ln(), trigamma(df / 2.0)];
    let most_df = fits.iter().map(|fit| fit.residual_df).max().unwrap_or(1);
    let by_df = Vec::from_iter((1..=most_df).map(|df| moments(df as f64)));
    let own = |fit: &Fit| by_df[fit.residual_df - 1];
    let logs = Vec::from_iter(fits.iter().map(|fit| fit.variance.max(least).ln() - own(fit)[0]));
    let (trend, scatter) = fit_trend(fits.iter().map(|fit| fit.mean).collect(), &logs);

    let by_chance = fits.iter().map(|fit| own(fit)[1]).sum::<f64>() / fits.len() as f64;
    let excess = (scatter - by_chance).max(trigamma(MOST_PRIOR_DF / 2.0));
    let prior_df = (2.0 * critical_value(excess, trigamma)).min((most_df * (fits.len() - 1)) as f64);
    let [bias, _] = moments(prior_df);
    for (fit, trend) in fits.iter_mut().zip(trend) {
        let df = fit.residual_df as f64;
        fit.variance = (df * fit.variance + prior_df * (trend + bias).exp()) / (df + prior_df);
    }
    prior_df
}

/// A cubic in the means, flat beyond their outer hundredths, and the variance about it.
fn fit_trend(means: Vec<f64>, logs: &[f64]) -> (Vec<f64>, f64) {
    let mut sorted = means.clone();
    let (low, high) = (quantile(&mut sorted, 0.01), quantile(&mut sorted, 0.99));
    let position = |gene: usize| 2.0 * (means[gene].clamp(low, high) - low) / (high - low) - 1.0;
    let powers = |count| Matrix::from_fn(count, means.len(), |power, gene| position(gene).powi(power as i32));
    let most = if means.len() >= GENES_FOR_TREND && high - low > 1e-9 { 4 } else { 1 };
    let solver = (1..=most).rev().find_map(|count| LeastSquares::factor(&powers(count)).ok());
    let solver = solver.expect("a constant alone is independent");
    let (mut projection, mut trend) = (vec![0.0; solver.coefficients()], vec![0.0; logs.len()]);
    solver.project(logs, &mut projection);
    solver.fitted(&projection, &mut trend);
    (trend, solver.residual_squares(logs, &projection) / solver.residual_df() as f64)
}
