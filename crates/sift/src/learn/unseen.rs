//! Error in proportions that the genes barely follow, and so cannot mend.
//!
//! A true change in the mix moves thousands of genes, so it lies among their leading components. An error does not.

use crate::layout::{Layout, Span};
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, leading_directions};
use crate::progress::{Cancelled, Progress};

/// The components are half of the dimensions, but no more than the cell types and this many.
const MOST_OTHERS: usize = 30;
const POWER_STEPS: usize = 3;
/// Exact proportions that vary little leave about this share of their variance outside the components.
const USUAL_UNSEEN: f64 = 0.3;
/// No proportion shrinks to less than this share of itself.
const LEAST_KEPT: f64 = 0.1;

/// Returns the share of the proportions' variance within the groups that seems to be error, and takes that share off
/// their part outside the components of the `genes`.
pub fn shrink(layout: &mut Layout, genes: &[usize], progress: &Progress) -> Result<f64, Cancelled> {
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

    let mut unseen = layout.shares();
    unseen.values_mut().chunks_exact_mut(n).for_each(|row| held.remove(row));
    let whole = dot(unseen.values(), unseen.values());
    let seen = unseen.times_transposed(&components).times_transposed(&components.transposed());
    add_scaled(unseen.values_mut(), -1.0, seen.values());
    // An error lies evenly in all dimensions, those of the components too.
    let outside = (dimensions - components.rows()) as f64 / dimensions as f64;
    let share = (dot(unseen.values(), unseen.values()) / whole / outside).min(1.0);
    let error = ((share - USUAL_UNSEEN) / (1.0 - USUAL_UNSEEN)).max(0.0);
    for (proportion, unseen) in layout.proportions.values_mut().iter_mut().zip(unseen.values()) {
        *proportion = (*proportion - error * unseen).max(LEAST_KEPT * *proportion);
    }
    Ok(error)
}
