//! Small operations on vectors that hold a different problem in each lane.

use crate::design::{TILE, Tile};
use crate::linalg::simd::Real;
use crate::linalg::vectors::{Simd, Wide};

#[inline(always)]
pub fn read_lane<S: Simd>(from: &[Wide<S>], lane: usize, to: &mut [f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = from.lanes()[lane]);
}

#[inline(always)]
pub fn write_lane<S: Simd>(from: &[f64], lane: usize, to: &mut [Wide<S>]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| to.lanes_mut()[lane] = from);
}

/// `start` plus the products of `a` and `b`, as far as the shorter goes.
#[inline(always)]
pub fn add_inner<T: Real>(mut start: T, a: &[T], b: &[T]) -> T {
    for (&a, &b) in a.iter().zip(b) {
        start = a.times_plus(b, start);
    }
    start
}

/// `out += factor × values`.
#[inline(always)]
pub fn add_times<T: Real>(out: &mut [T], factor: T, values: &[T]) {
    for (out, &value) in out.iter_mut().zip(values) {
        *out = value.times_plus(factor, *out);
    }
}

#[inline(always)]
fn add_tile<T: Real>(start: T, a: &Tile<T>, b: &Tile<T>) -> T {
    a[3].times_plus(b[3], a[2].times_plus(b[2], a[1].times_plus(b[1], a[0].times_plus(b[0], start))))
}

/// Adds each row's weighted sum to `out`.
#[inline(always)]
pub fn add_weighted<T: Real>(out: &mut [T], rows: &[Tile<T>], weights: &Tile<T>) {
    for (out, row) in out.iter_mut().zip(rows) {
        *out = add_tile(*out, row, weights);
    }
}

/// Adds the rows' weighted products to the lower triangle of `gram`, which has `size` columns, at their `places`.
#[inline(always)]
pub fn add_products<T: Real>(
    gram: &mut [T],
    size: usize,
    places: &[usize],
    rows: &[Tile<T>],
    weights: Tile<T>,
) {
    let rows = &rows[..places.len()];
    for (i, (row, &place)) in rows.iter().zip(places).enumerate() {
        let weighted = [row[0] * weights[0], row[1] * weights[1], row[2] * weights[2], row[3] * weights[3]];
        let out = &mut gram[place * size..][..size];
        for (other, &column) in rows[..i + 1].iter().zip(places) {
            out[column] = add_tile(out[column], &weighted, other);
        }
    }
}

/// For each of `N` samples, the sum over the lower triangle of `form` of each entry times its two rows.
#[inline(always)]
pub fn quadratic_forms<T: Real, const N: usize>(
    form: &[T],
    size: usize,
    places: &[usize],
    rows: &[[T; N]],
) -> [T; N] {
    let (zeros, rows) = ([form[0].constant(0.0); N], &rows[..places.len()]);
    let mut totals = zeros;
    for (i, (row, &place)) in rows.iter().zip(places).enumerate() {
        let (mut sums, entries) = (zeros, &form[place * size..][..size]);
        for (other, &column) in rows[..i + 1].iter().zip(places) {
            let entry = entries[column];
            for sample in 0..N {
                sums[sample] = other[sample].times_plus(entry, sums[sample]);
            }
        }
        for sample in 0..N {
            totals[sample] = sums[sample].times_plus(row[sample], totals[sample]);
        }
    }
    totals
}

const _: () = assert!(TILE == 4, "the tiles above are written out");
