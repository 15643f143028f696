//! Error in proportions that the genes barely follow, and so cannot mend.
//!
//! A true change in the mix moves thousands of genes, so it lies among their leading components. An error does not.

use crate::layout::{Layout, Span};
use crate::linalg::simd::dot;
use crate::linalg::{Matrix, leading_directions};
use crate::progress::{Cancelled, Progress};

/// The components are half of the dimensions, but no more than the cell types and this many.
const MOST_OTHERS: usize = 30;
const POWER_STEPS: usize = 3;
/// Exact proportions that vary little leave about this share of their variance outside the components.
const USUAL_UNSEEN: f64 = 0.3;

/// The share of the proportions' variance within the groups that the `genes` take for error.
pub fn error(layout: &Layout, genes: &[usize], progress: &Progress) -> Result<f64, Cancelled> {
    let (n, mut held) = (layout.samples(), Span::default());
    let columns = layout.covariates.iter().map(|(column, _)| column).chain([&layout.position]);
    let dimensions = n - 1 - columns.filter_map(|column| held.add(column.clone())).count();
    let read = |&gene: &usize| {
        let mut values = vec![0.0; n];
        layout.expression.read_filled(gene, &mut values);
        held.remove(&mut values);
        let length = dot(&values, &values).sqrt().max(f64::MIN_POSITIVE);
        Vec::from_iter(values.iter().map(|value| value / length))
    };
    let count = (dimensions / 2).min(layout.types() + MOST_OTHERS);
    let (components, _) =
        leading_directions(&Matrix::from_rows(n, genes.iter().map(read)), count, POWER_STEPS, progress)?;

    let mut shares = layout.shares();
    shares.values_mut().chunks_exact_mut(n).for_each(|row| held.remove(row));
    let [seen, whole] =
        [&shares.times_transposed(&components), &shares].map(|part| dot(part.values(), part.values()));
    // An error lies evenly in all dimensions, those of the components too.
    let outside = (dimensions - components.rows()) as f64 / dimensions as f64;
    let unseen = ((1.0 - seen / whole) / outside).min(1.0);
    Ok(((unseen - USUAL_UNSEEN) / (1.0 - USUAL_UNSEEN)).max(0.0))
}
