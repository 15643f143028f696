//! Thin matrix products, blocked to fit the sixteen vector registers that a browser can count on.

use fearless_simd::{Select, SimdBase, SimdFloat};

use super::Matrix;
use super::simd::{Lanes, Real};
use super::vectors::{MOST_LANES, Simd, Wide};
use crate::{dispatch, parallel, vectorised};

/// The multiplications that repay handing them to another thread.
const WORTH_A_TASK: usize = 1 << 18;

/// `out = a bᵀ`: the dot product of each row of `a` with each row of `b`, all `length` long.
///
/// An entry's rounding does not depend on the rows around it.
pub fn row_products(a: &[f64], b: &[f64], length: usize, out: &mut [f64]) {
    dispatch!(simd => row_products_with(simd, a, b, length, out));
}

/// [`row_products`] for a kernel that has chosen its vectors.
#[inline(always)]
pub fn row_products_with<S: Simd>(simd: S, a: &[f64], b: &[f64], length: usize, out: &mut [f64]) {
    let (a_rows, b_rows) = (a.len() / length, b.len() / length);
    assert_eq!(out.len(), a_rows * b_rows);
    if length < S::f64s::LEN {
        return short_products(a, b, length, out);
    }
    let mut row = 0;
    while row + 2 <= a_rows {
        product_strip::<S, 2>(simd, &a[row * length..], b, length, b_rows, &mut out[row * b_rows..]);
        row += 2;
    }
    if row < a_rows {
        product_strip::<S, 1>(simd, &a[row * length..], b, length, b_rows, &mut out[row * b_rows..]);
    }
}

fn short_products(a: &[f64], b: &[f64], length: usize, out: &mut [f64]) {
    let mut out = out.iter_mut();
    for a in a.chunks_exact(length) {
        for (b, out) in b.chunks_exact(length).zip(&mut out) {
            *out = a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
        }
    }
}

fn product_strip<S: Simd, const A: usize>(
    simd: S,
    a: &[f64],
    b: &[f64],
    length: usize,
    stride: usize,
    out: &mut [f64],
) {
    vectorised!(simd, {
        let mut col = 0;
        while col < stride {
            let (b, out) = (&b[col * length..], &mut out[col..]);
            col += match stride - col {
                1 => product_tile::<S, A, 1>(simd, a, b, length, out, stride),
                2 => product_tile::<S, A, 2>(simd, a, b, length, out, stride),
                3 | 5 | 6 | 9 => product_tile::<S, A, 3>(simd, a, b, length, out, stride),
                _ => product_tile::<S, A, 4>(simd, a, b, length, out, stride),
            };
        }
    });
}

/// Fills an `A` × `B` corner of `out` and returns `B`.
#[inline(always)]
fn product_tile<S: Simd, const A: usize, const B: usize>(
    simd: S,
    a: &[f64],
    b: &[f64],
    length: usize,
    out: &mut [f64],
    stride: usize,
) -> usize {
    const PLACES: [f64; MOST_LANES] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let (width, zero) = (S::f64s::LEN, S::f64s::splat(simd, 0.0));
    let a: [_; A] = std::array::from_fn(|i| &a[i * length..][..length]);
    let b: [_; B] = std::array::from_fn(|j| &b[j * length..][..length]);
    let (mut sums, mut at) = ([[zero; B]; A], 0);
    while at < length && length - at >= width {
        for j in 0..B {
            let right = S::f64s::from_slice(simd, &b[j][at..][..width]);
            for i in 0..A {
                sums[i][j] = S::f64s::from_slice(simd, &a[i][at..][..width]).mul_add(right, sums[i][j]);
            }
        }
        at += width;
    }
    if at < length {
        // The last vector overlaps the one before.
        let last = length - width;
        let is_new = S::f64s::from_slice(simd, &PLACES[..width]).simd_ge((at - last) as f64);
        for j in 0..B {
            let right = S::f64s::from_slice(simd, &b[j][last..]);
            for i in 0..A {
                let sum = S::f64s::from_slice(simd, &a[i][last..]).mul_add(right, sums[i][j]);
                sums[i][j] = is_new.select(sum, sums[i][j]);
            }
        }
    }
    for i in 0..A {
        for j in 0..B {
            out[i * stride + j] = sums[i][j].reduce_sum();
        }
    }
    B
}

/// `out = Σ weights[j] × rows[j]`, each row being as long as `out`.
pub fn combine_rows(weights: &[f64], rows: &[f64], out: &mut [f64]) {
    dispatch!(simd => combine_rows_with(simd, weights, rows, out));
}

/// [`combine_rows`] for a kernel that has chosen its vectors.
#[inline(always)]
pub fn combine_rows_with<S: Simd>(simd: S, weights: &[f64], rows: &[f64], out: &mut [f64]) {
    let (length, width) = (out.len(), Wide::<S>::LANES);
    assert_eq!(rows.len(), weights.len() * length);
    if length < width {
        for (i, out) in out.iter_mut().enumerate() {
            *out =
                weights.iter().enumerate().fold(0.0, |sum, (j, weight)| sum + weight * rows[j * length + i]);
        }
        return;
    }
    let mut at = 0;
    while at + 4 * width <= length {
        combine_tile::<S, 4>(simd, weights, rows, at, out);
        at += 4 * width;
    }
    while at < length {
        // The last vector may overlap the one before.
        combine_tile::<S, 1>(simd, weights, rows, at.min(length - width), out);
        at += width;
    }
}

#[inline(always)]
fn combine_tile<S: Simd, const N: usize>(simd: S, weights: &[f64], rows: &[f64], at: usize, out: &mut [f64]) {
    let (mut sums, width) = ([Wide::splat(simd, 0.0); N], Wide::<S>::LANES);
    for (j, &weight) in weights.iter().enumerate() {
        let (row, weight) = (&rows[j * out.len() + at..][..N * width], Wide::splat(simd, weight));
        for (part, sum) in sums.iter_mut().enumerate() {
            *sum = Wide::load(simd, &row[part * width..]).times_plus(weight, *sum);
        }
    }
    for (part, sum) in sums.into_iter().enumerate() {
        sum.store(&mut out[at + part * width..]);
    }
}

impl Matrix {
    /// `self × otherᵀ`. A large product is shared among the threads.
    pub fn times_transposed(&self, other: &Matrix) -> Matrix {
        assert_eq!(self.cols(), other.cols());
        let mut out = Matrix::zeros(self.rows(), other.rows());
        let per_row = other.values().len();
        if per_row == 0 {
            return out;
        }
        let rows = WORTH_A_TASK.div_ceil(per_row).next_multiple_of(4);
        let multiply =
            |(out, rows): (&mut [f64], &[f64])| row_products(rows, other.values(), self.cols(), out);
        if rows >= self.rows() {
            multiply((out.values_mut(), self.values()));
        } else {
            let blocks = out.values_mut().chunks_mut(rows * other.rows());
            parallel::for_each(blocks.zip(self.values().chunks(rows * self.cols())), multiply);
        }
        out
    }
}

/// A fixed matrix, laid out to multiply vectors that hold a different problem in each lane.
#[derive(Clone, Debug)]
pub struct LaneProduct {
    /// Three rows at a time, column by column, from the first column that is not zero to the last.
    strips: Vec<(usize, Vec<[f64; 3]>)>,
}

impl LaneProduct {
    pub fn new(matrix: &Matrix) -> Self {
        let strip = |first: usize| {
            let entry = |row: usize, col: usize| if row < matrix.rows() { matrix[(row, col)] } else { 0.0 };
            let column = |col: usize| [0, 1, 2].map(|row| entry(first + row, col));
            let used = |&col: &usize| column(col) != [0.0; 3];
            let start = (0..matrix.cols()).find(used).unwrap_or(0);
            let end = (0..matrix.cols()).rfind(used).map_or(0, |last| last + 1);
            (start, (start..end).map(column).collect())
        };
        Self { strips: (0..matrix.rows()).step_by(3).map(strip).collect() }
    }

    /// `out = matrix × vector`.
    pub fn apply(&self, vector: &[Lanes], out: &mut [Lanes]) {
        for ((start, strip), out) in self.strips.iter().zip(out.chunks_mut(3)) {
            let mut sums = [Lanes::ZERO; 3];
            for (column, &value) in strip.iter().zip(&vector[*start..]) {
                sums.iter_mut().zip(column).for_each(|(sum, &entry)| *sum += value * entry);
            }
            match out.first_chunk_mut() {
                Some(out) => *out = sums,
                None => out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum),
            }
        }
    }
}
