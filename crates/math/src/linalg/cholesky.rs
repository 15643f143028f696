//! Small symmetric positive definite systems, one at a time (`f64`) or one in each lane (`Lanes`).
//!
//! A factor holds `L` below the diagonal and `1 / L[i][i]` on it, so that solving never divides.

use super::simd::Real;

/// Replaces the lower triangle of the `n` × `n` matrix by its factor.
///
/// A matrix that is not positive definite leaves values that are not finite; see [`succeeded`].
#[inline]
pub fn factor<T: Real>(a: &mut [T], n: usize) {
    for i in 0..n {
        let (above, row) = a.split_at_mut(i * n);
        let row = &mut row[..=i];
        for (j, other) in above.chunks_exact(n).enumerate() {
            row[j] = subtract_products(row[j], &row[..j], other) * other[j];
        }
        row[i] = T::from(1.0) / subtract_products(row[i], &row[..i], row).sqrt();
    }
}

#[inline(always)]
fn subtract_products<T: Real>(from: T, a: &[T], b: &[T]) -> T {
    a.iter().zip(b).fold(from, |rest, (&a, &b)| rest - a * b)
}

/// Whether [`factor`] was given a positive definite matrix.
#[inline]
pub fn succeeded(factor: &[f64], n: usize) -> bool {
    n == 0 || factor[n * n - 1].is_finite()
}

/// Replaces `b` by `L⁻¹b`, whose squared length is `b'A⁻¹b`.
#[inline]
pub fn solve_lower<T: Real>(factor: &[T], b: &mut [T]) {
    let n = b.len();
    for i in 0..n {
        let row = &factor[i * n..][..=i];
        b[i] = subtract_products(b[i], &b[..i], row) * row[i];
    }
}

/// Replaces `b` by `L'⁻¹b`.
#[inline]
pub fn solve_upper<T: Real>(factor: &[T], b: &mut [T]) {
    let n = b.len();
    for i in (0..n).rev() {
        let row = &factor[i * n..][..=i];
        let x = b[i] * row[i];
        b[i] = x;
        b[..i].iter_mut().zip(row).for_each(|(b, &l)| *b -= l * x);
    }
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
    // Takahashi's recurrence: each column follows from those to its right.
    for j in (0..n).rev() {
        let pivot = factor[j * n + j];
        for i in (j..n).rev() {
            let start = if i == j { pivot } else { T::from(0.0) };
            let value = (j + 1..n).fold(start, |rest, k| rest - factor[k * n + j] * out[i * n + k]) * pivot;
            out[i * n + j] = value;
            out[j * n + i] = value;
        }
    }
}

/// `ln det A`.
#[inline]
pub fn log_determinant<T: Real>(factor: &[T], n: usize) -> T {
    // One logarithm serves four pivots; more could overflow.
    let pivots =
        |start: usize| (start..n.min(start + 4)).fold(T::from(1.0), |all, i| all * factor[i * n + i]);
    (0..n).step_by(4).fold(T::from(0.0), |sum, start| sum + pivots(start).ln()) * T::from(-2.0)
}
