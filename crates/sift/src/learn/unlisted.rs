//! A cell type that the proportions leave out, found as a hidden factor and made one more cell type.
//!
//! More of such a type raises its own genes, and dilutes the markers of all the others against the genes that every
//! cell has. A programme does only the first.

use super::factors::{Found, Residuals};
use crate::layout::Layout;
use crate::linalg::simd::{dot, sum};
use crate::linalg::{Matrix, Nnls, combine_rows};
use crate::link::Link;
use crate::stats::{ascending_order, mean, median, quantile};

/// For one standard deviation of the factor, the markers of every listed type must fall by 7%, which real
/// programmes seldom reach; or by this many times the range of their middle half. A type that is missed draws wrong
/// places, and one that is imagined only costs some.
const LARGE_DILUTION: f64 = 0.07;
const CLEAR_DILUTION: f64 = 1.15;
/// One gene in this many, and at least a few, are taken for a type's markers; and one in this many for everyone's.
const GENES_A_MARKER: usize = 100;
const FEWEST_MARKERS: usize = 10;
const GENES_A_COMMON: usize = 4;
/// The type keeps this share of the listed types' sum in every sample, so that its levels stay determined.
const LEAST_SHARE: f64 = 1e-3;

/// The unlisted type's markers, if the factors show one.
pub fn markers(layout: &Layout, found: &Found, residuals: &Residuals) -> Option<Vec<usize>> {
    let (genes, count) = (residuals.genes.len(), found.loadings.rows());
    if count == 0 || layout.link != Link::Log || layout.unlisted.is_some() {
        return None;
    }
    let noise: Vec<f64> = residuals.shares.iter_rows().map(|shares| 1.0 / sum(shares)).collect();
    let top = |value: &dyn Fn(usize) -> f64, wanted: usize| -> Vec<usize> {
        ascending_order(&(0..genes).map(value).collect::<Vec<_>>()).into_iter().rev().take(wanted).collect()
    };
    // How far a set's typical gene moves with each factor.
    let moves = |rows: &[usize]| -> Vec<f64> {
        let typical = |loadings: &[f64]| {
            median(&mut rows.iter().map(|&row| loadings[row] * noise[row]).collect::<Vec<_>>())
        };
        found.loadings.iter_rows().map(|loadings| typical(loadings) / residuals.df.sqrt()).collect()
    };
    let (types, markers) = (layout.types(), FEWEST_MARKERS.max(genes / GENES_A_MARKER));
    let common = moves(&top(&|row| residuals.breadth[row] * noise[row], genes / GENES_A_COMMON));
    let sets: Vec<_> =
        (0..types).map(|k| top(&|row| residuals.shares[(row, k)] * noise[row], markers)).collect();
    let own: Vec<_> = sets.iter().map(|rows| moves(rows)).collect();
    let falls = Matrix::from_fn(types, count, |k, j| common[j] - own[k][j]);

    // The blend of factors in which the least of the falls is greatest is the point of their hull nearest to zero.
    let (mut gram, mut weights, mut blend) =
        (falls.times_transposed(&falls), vec![0.0; types], vec![0.0; count]);
    gram.values_mut().iter_mut().for_each(|entry| *entry += 1.0);
    Nnls::new(types).solve(gram.values(), &vec![1.0; types], &mut weights);
    combine_rows(&weights, falls.values(), &mut blend);
    let mut loadings = vec![0.0; genes];
    combine_rows(&blend, found.loadings.values(), &mut loadings);
    let dilution = dot(&blend, &blend).sqrt() / sum(&weights);
    let rising = top(&|row| loadings[row], markers);
    let scale = 1.0 / (dot(&blend, &blend) * residuals.df).sqrt();
    let scatter = |rows: &Vec<usize>| {
        let mut moves: Vec<f64> = rows.iter().map(|&row| loadings[row] * noise[row] * scale).collect();
        quantile(&mut moves, 0.75) - quantile(&mut moves, 0.25)
    };
    let scatter = dot(&sets.iter().map(scatter).collect::<Vec<_>>(), &weights) / sum(&weights);
    // Two sets of markers often fall together by accident, so they must do so twice as clearly.
    let is_clear = match types {
        ..=2 => dilution > scatter * 2.0 * CLEAR_DILUTION,
        _ => dilution > LARGE_DILUTION.min(scatter * CLEAR_DILUTION),
    };
    is_clear.then(|| rising.iter().map(|&row| residuals.genes[row]).collect())
}

/// Adds the type, with the mean share of a listed one, in proportion to its markers.
pub fn add(layout: &mut Layout, markers: Vec<usize>) {
    let (samples, types) = (layout.samples(), layout.types());
    let (mut values, mut shares) = (vec![0.0; samples], vec![0.0; samples]);
    for &gene in &markers {
        let level = layout.expression.read_filled(gene, &mut values);
        shares.iter_mut().zip(&values).for_each(|(share, value)| *share += (value / level).max(0.0));
    }
    let scale = 1.0 / (mean(&shares) * types as f64);
    shares.iter_mut().for_each(|share| *share = (*share * scale).max(LEAST_SHARE));
    layout.proportions = Matrix::from_rows(samples, layout.proportions.iter_rows().chain([&shares[..]]));
    layout.testable.push(types);
    layout.unlisted = Some(markers);
}
