//! Empirical Bayes moderation of variances (Smyth, 2004), towards a trend in the genes' means.

use crate::linalg::{LeastSquares, Matrix};
use crate::linear::Fits;
use crate::stats::quantile;
use crate::stats::special::{digamma, trigamma};
use crate::stats::tails::critical_value;

/// Fewer genes than this get one prior variance, not a trend.
const GENES_FOR_TREND: usize = 100;
/// Fewer genes than this say nothing about one another.
const GENES_FOR_PRIOR: usize = 10;
/// Beyond this many degrees of freedom a prior is as good as exact.
const MOST_PRIOR_DF: f64 = 1e4;

/// Each gene's posterior variance, and the degrees of freedom that they all have.
pub fn moderate(fits: &Fits) -> (Vec<f64>, f64) {
    let (variances, df) = (fits.variances(), fits.residual_df);
    // An exact fit would otherwise have an infinite log.
    let least = 1e-5 * quantile(&mut variances.clone(), 0.5);
    if fits.genes() < GENES_FOR_PRIOR || least == 0.0 {
        return (variances, df);
    }
    let logs: Vec<f64> = variances.iter().map(|variance| variance.max(least).ln()).collect();
    let (trend, scatter) = fit_trend((0..fits.genes()).map(|gene| fits.get(gene).mean).collect(), &logs);

    // The log of a scaled F variable has these moments.
    let excess = (scatter - trigamma(df / 2.0)).max(trigamma(MOST_PRIOR_DF / 2.0));
    let prior_df = (2.0 * critical_value(excess, trigamma)).min(df * (fits.genes() - 1) as f64);
    let bias = |df: f64| digamma(df / 2.0) - (df / 2.0).ln();
    let shift = bias(prior_df) - bias(df);
    let posterior =
        |(variance, trend): (&f64, f64)| (df * variance + prior_df * (trend + shift).exp()) / (df + prior_df);
    (variances.iter().zip(trend).map(posterior).collect(), df + prior_df)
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
