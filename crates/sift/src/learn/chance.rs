//! How much of what sets the sides apart can be chance, as rotations of the labels would show it in the residuals.

use super::factors::{Found, Residuals};
use crate::layout::{Layout, standardised};
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, orthonormal};
use crate::parallel;
use crate::shift::Records;
use crate::stats::tails::student_two_sided;
use crate::stats::{mean, variance};

/// The chance that a study with nothing to find has some factor taken for a programme. It is low, as one
/// such mistake makes dozens of false calls.
const PROGRAMME_LEVEL: f64 = 0.01;
/// Once one has been, each factor keeps what its squared statistic has beyond this (James and Stein's rule, with a margin).
const CHANCE_SQUARE: f64 = 2.0;
/// Inflation is put down to chance up to this many of its standard deviations.
const INFLATION_REACH: f64 = 1.5;
/// Removing a large imbalance leaves some: up to this times the square of the variance that it added to a statistic.
const LEFT_OVER: f64 = 0.15;
/// Each gene is paired with this many others to measure their correlation.
const PAIRS_EACH: usize = 16;
/// The correlation needs this many dimensions, and at least a third of all.
const FEWEST_DIMENSIONS: usize = 4;
/// Genes in one parallel task.
const BLOCK: usize = 32;

/// For each factor, the share of its shift between the sides that neither chance, the mix nor a record explains;
/// and the records that explain away a shift.
pub fn kept_shares(layout: &Layout, found: &Found, residuals: &Residuals) -> (Vec<f64>, Vec<String>) {
    let (count, mut causes) = (found.within.rows(), Vec::new());
    let Some(records) = Records::new(layout).filter(|_| count > 0) else { return (vec![0.0; count], causes) };
    let stands_out =
        |statistic: f64| student_two_sided(statistic, records.plain.df) * (count as f64) < PROGRAMME_LEVEL;
    let shares = residuals.shares.transposed();
    let of_mix =
        orthonormal(&Matrix::from_rows(shares.cols(), shares.iter_rows().chain([&residuals.breadth[..]])));
    let square = |j: usize| {
        let (mut scores, loadings) = (found.within.row(j).to_vec(), found.loadings.row(j));
        add_scaled(&mut scores, 1.0, found.between.row(j));
        let mut statistic = records.plain.shift(&scores).statistic.abs();
        if let Some((name, left)) = records.followed(&scores) {
            if stands_out(statistic)
                && !stands_out(left.statistic)
                && !causes.iter().any(|known| known == name)
            {
                causes.push(name.to_owned());
            }
            statistic = statistic.min(left.statistic.abs());
        }
        // A factor whose genes are the cell types' markers is error in the proportions.
        let like_mix =
            of_mix.iter_rows().map(|row| dot(row, loadings).powi(2)).sum::<f64>() / dot(loadings, loadings);
        statistic * statistic * (1.0 - like_mix)
    };
    let squares: Vec<f64> = (0..count).map(square).collect();
    let largest = squares.iter().copied().fold(0.0, f64::max);
    let any = stands_out(largest.sqrt());
    let kept = |square: &f64| if any { (1.0 - CHANCE_SQUARE / square).max(0.0) } else { 0.0 };
    (squares.iter().map(kept).collect(), causes)
}

/// The most that chance widens the genes' statistics. Over rotations of the labels, their mean square has twice the
/// mean squared correlation of two genes as its variance. Subjects alone raise that by their `design_effect`.
pub fn inflation(
    layout: &Layout,
    found: &Found,
    residuals: &Residuals,
    kept: &[f64],
    design_effect: f64,
) -> f64 {
    // Once programmes show that many genes truly change, wide statistics are no sign of chance.
    if kept.iter().any(|&kept| kept > 0.0) {
        return 1.0;
    }
    let (n, genes) = (layout.samples(), residuals.left.rows());
    // What the fits absorb is removed exactly, so that the number of dimensions left is known.
    let changes =
        layout.proportions.iter_rows().map(|p| p.iter().zip(&layout.position).map(|(p, t)| p * t).collect());
    let fitted = found.within.iter_rows().chain(layout.proportions.iter_rows()).map(<[f64]>::to_vec);
    let covariates = layout.covariates.iter().map(|(column, _)| column.clone());
    let mut basis =
        standardised([layout.position.clone()].into_iter().chain(covariates).chain(fitted).chain(changes));
    basis.truncate((n - 1).saturating_sub(FEWEST_DIMENSIONS.max(n / 3)));
    let dimensions = (n - 1 - basis.len()) as f64;
    let mut rest = residuals.left.clone();
    parallel::for_each(rest.values_mut().chunks_mut(BLOCK * n), |rows| {
        for row in rows.chunks_exact_mut(n) {
            let centre = mean(row);
            row.iter_mut().for_each(|value| *value -= centre);
            basis.iter().for_each(|column| add_scaled(row, -dot(row, column) / (n - 1) as f64, column));
            let length = dot(row, row).sqrt().max(f64::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= length);
        }
    });
    let pairs = Vec::from_iter((0..genes).flat_map(|a| (a + 1..genes).take(PAIRS_EACH).map(move |b| (a, b))));
    let square = |(): &mut (), pair: usize| dot(rest.row(pairs[pair].0), rest.row(pairs[pair].1)).powi(2);
    let squares = parallel::numbers(pairs.len(), || (), square);
    let error = (variance(&squares) / squares.len() as f64).sqrt();
    let shared = (mean(&squares) - design_effect / dimensions - 2.0 * error).max(0.0);
    let removed =
        found.between.iter_rows().zip(&found.variances).map(|(shift, variance)| variance * dot(shift, shift));
    1.0 + f64::max(INFLATION_REACH * (2.0 * shared).sqrt(), LEFT_OVER * removed.sum::<f64>().powi(2))
}
