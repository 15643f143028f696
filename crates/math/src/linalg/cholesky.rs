//! Small symmetric positive definite systems, one at a time (`f64`) or one in each lane.
//!
//! A factor holds `L` below the diagonal and `1 / L[i][i]` on it, so that solving never divides.

use super::simd::Real;
use crate::vectorised;

/// Replaces the lower triangle of the `n` × `n` matrix by its factor.
///
/// A matrix that is not positive definite leaves values that are not finite; see [`succeeded`].
#[inline]
pub fn factor<T: Real>(a: &mut [T], n: usize) {
    let Some(&any) = a.first() else { return };
    vectorised!(any, {
        // Column by column, so that the products below a pivot need not wait for its root.
        for j in 0..n {
            let (own, below) = a[j * n..n * n].split_at_mut(n);
            let (known, pivot) = own.split_at_mut(j);
            let inverse = any.constant(1.0) / subtract_products(pivot[0], known, known).sqrt();
            pivot[0] = inverse;
            for i in 0..n - j - 1 {
                let row = &mut below[i * n..][..=j];
                row[j] = subtract_products(row[j], known, row) * inverse;
            }
        }
    });
}

#[inline(always)]
fn subtract_products<T: Real>(mut rest: T, a: &[T], b: &[T]) -> T {
    for (&a, &b) in a.iter().zip(b) {
        rest -= a * b;
    }
    rest
}

/// Whether [`factor`] was given a positive definite matrix.
#[inline]
pub fn succeeded(factor: &[f64], n: usize) -> bool {
    n == 0 || factor[n * n - 1].is_finite()
}

/// Replaces `b` by `L⁻¹b`, whose squared length is `b'A⁻¹b`.
#[inline]
pub fn solve_lower<T: Real>(factor: &[T], b: &mut [T]) {
    let (n, Some(&any)) = (b.len(), b.first()) else { return };
    vectorised!(any, {
        for i in 0..n {
            let row = &factor[i * n..][..=i];
            b[i] = subtract_products(b[i], &b[..i], row) * row[i];
        }
    });
}

/// Replaces `b` by `L'⁻¹b`.
#[inline]
pub fn solve_upper<T: Real>(factor: &[T], b: &mut [T]) {
    let (n, Some(&any)) = (b.len(), b.first()) else { return };
    vectorised!(any, {
        for i in (0..n).rev() {
            let row = &factor[i * n..][..=i];
            let x = b[i] * row[i];
            b[i] = x;
            for (b, &l) in b[..i].iter_mut().zip(row) {
                *b -= l * x;
            }
        }
    });
}

/// Replaces `b` by `A⁻¹b`.
#[inline]
pub fn solve<T: Real>(factor: &[T], b: &mut [T]) {
    solve_lower(factor, b);
    solve_upper(factor, b);
}

/// Writes the full, symmetric `A⁻¹` into `out`.
#[inline]
pub fn inverse<T: Real>(factor: &[T], n: usize, out: &mut [T]) {
    let Some(&any) = factor.first() else { return };
    vectorised!(any, {
        // Takahashi's recurrence: each column follows from those to its right. That column of the factor is first
        // copied to the row that it will fill, where it lies in one piece.
        for j in (0..n).rev() {
            let (own, below) = out[j * n..n * n].split_at_mut(n);
            let (pivot, (diagonal, column)) = (factor[j * n + j], own[j..].split_at_mut(1));
            for (entry, k) in column.iter_mut().zip(j + 1..) {
                *entry = factor[k * n + j];
            }
            for i in 0..column.len() {
                let row = &mut below[i * n..][..n];
                row[j] = subtract_products(any.constant(0.0), column, &row[j + 1..]) * pivot;
            }
            let mut rest = pivot;
            for (i, entry) in column.iter_mut().enumerate() {
                let value = below[i * n + j];
                rest -= std::mem::replace(entry, value) * value;
            }
            diagonal[0] = rest * pivot;
        }
    });
}

/// `ln det A`, for `n` of at least 1.
#[inline]
pub fn log_determinant<T: Real>(factor: &[T], n: usize) -> T {
    vectorised!(factor[0], {
        let mut sum = factor[0].constant(0.0);
        // One logarithm serves four pivots; more could overflow.
        for start in (0..n).step_by(4) {
            let mut pivots = factor[start * n + start];
            for i in start + 1..n.min(start + 4) {
                pivots *= factor[i * n + i];
            }
            sum += pivots.ln();
        }
        sum * -2.0
    })
}
