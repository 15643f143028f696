//! Principal axes: all of a few rows, or the leading ones of many.

use super::{Matrix, combine_rows};
use crate::order::Order;
use crate::progress::{Cancelled, Progress};

/// The eigenvectors (in rows) and eigenvalues of `rows × rowsᵀ` that are not rounding, largest first.
pub fn principal_axes(rows: &Matrix) -> (Matrix, Vec<f64>) {
    if rows.rows() == 0 {
        return Default::default();
    }
    let eigen = rows.times_transposed(rows).to_nalgebra().symmetric_eigen();
    let values = &eigen.eigenvalues;
    let mut order: Vec<usize> = (0..values.len()).filter(|&j| values[j] > 1e-12 * values.max()).collect();
    order.order_by(|&a, &b| values[b].total_cmp(&values[a]));
    let axes = Matrix::from_fn(order.len(), values.len(), |row, col| eigen.eigenvectors[(col, order[row])]);
    (axes, order.iter().map(|&j| values[j]).collect())
}

/// Orthonormal rows with the span of `rows`, along their principal axes.
pub fn orthonormal(rows: &Matrix) -> Matrix {
    let (axes, squares) = principal_axes(rows);
    let mut basis = Matrix::zeros(axes.rows(), rows.cols());
    for (j, square) in squares.iter().enumerate() {
        let weights: Vec<f64> = axes.row(j).iter().map(|weight| weight / square.sqrt()).collect();
        combine_rows(&weights, rows.values(), basis.row_mut(j));
    }
    basis
}

/// At most `count` leading eigenvectors (in rows) and eigenvalues of the rows' mean outer product, by `steps` of
/// subspace iteration. The last few converge slowly, so ask for more than are wanted.
pub fn leading_directions(
    rows: &Matrix,
    count: usize,
    steps: usize,
    progress: &Progress,
) -> Result<(Matrix, Vec<f64>), Cancelled> {
    let (by_column, stride) = (rows.transposed(), (rows.rows() / count).max(1));
    let mut basis = Matrix::from_rows(rows.cols(), rows.iter_rows().step_by(stride).take(count));
    for _ in 0..steps {
        basis = orthonormal(&basis.times_transposed(rows).times_transposed(&by_column));
        progress.check()?;
    }
    let (rotation, squares) = principal_axes(&basis.times_transposed(rows));
    let means = squares.iter().map(|square| square / rows.rows() as f64).collect();
    Ok((rotation.times_transposed(&basis.transposed()), means))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::linalg::simd::dot;

    #[test]
    fn the_leading_directions_are_the_first_principal_axes() {
        let rows = Matrix::from_fn(90, 12, |i, j| ((i * i + 7 * i * j + j) as f64).sin() / (1 + j) as f64);
        let (axes, squares) = principal_axes(&rows.transposed());
        let (directions, means) = leading_directions(&rows, 6, 20, &Progress::silent()).unwrap();
        for j in 0..3 {
            assert!((dot(axes.row(j), directions.row(j)).abs() - 1.0).abs() < 1e-9);
            assert!((squares[j] / 90.0 / means[j] - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn rows_that_are_missing_or_zero_have_no_directions() {
        for rows in [Matrix::zeros(0, 5), Matrix::zeros(3, 5)] {
            assert_eq!(leading_directions(&rows, 4, 2, &Progress::silent()).unwrap().1, [0.0; 0]);
        }
    }
}
