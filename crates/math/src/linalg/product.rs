//! Thin matrix products, blocked to fit the sixteen vector registers that a browser can count on.

use wide::f64x2;

use super::Matrix;
use super::simd::{LANES, Lanes, load, store};
use crate::parallel;

/// The multiplications that repay handing them to another thread.
const WORTH_A_TASK: usize = 1 << 18;

/// `out = a bᵀ`: the dot product of each row of `a` with each row of `b`, all `length` long.
///
/// An entry's rounding does not depend on the rows around it.
pub fn row_products(a: &[f64], b: &[f64], length: usize, out: &mut [f64]) {
    let (a_rows, b_rows) = (a.len() / length, b.len() / length);
    assert_eq!(out.len(), a_rows * b_rows);
    let mut row = 0;
    while row + 2 <= a_rows {
        product_strip::<2>(&a[row * length..], b, length, &mut out[row * b_rows..]);
        row += 2;
    }
    if row < a_rows {
        product_strip::<1>(&a[row * length..], b, length, &mut out[row * b_rows..]);
    }
}

fn product_strip<const A: usize>(a: &[f64], b: &[f64], length: usize, out: &mut [f64]) {
    let stride = b.len() / length;
    let mut col = 0;
    while col < stride {
        let (b, out) = (&b[col * length..], &mut out[col..]);
        col += match stride - col {
            1 => product_tile::<A, 1>(a, b, length, out, stride),
            2 => product_tile::<A, 2>(a, b, length, out, stride),
            3 | 5 | 6 | 9 => product_tile::<A, 3>(a, b, length, out, stride),
            _ => product_tile::<A, 4>(a, b, length, out, stride),
        };
    }
}

/// Fills an `A` × `B` corner of `out` and returns `B`.
#[inline(always)]
fn product_tile<const A: usize, const B: usize>(
    a: &[f64],
    b: &[f64],
    length: usize,
    out: &mut [f64],
    stride: usize,
) -> usize {
    let pairs = length / 2;
    let a_pairs: [_; A] = std::array::from_fn(|i| &a[i * length..].as_chunks::<2>().0[..pairs]);
    let b_pairs: [_; B] = std::array::from_fn(|j| &b[j * length..].as_chunks::<2>().0[..pairs]);
    let mut sums = [[f64x2::ZERO; B]; A];
    for pair in 0..pairs {
        for j in 0..B {
            let right = f64x2::from_array(b_pairs[j][pair]);
            for i in 0..A {
                sums[i][j] += f64x2::from_array(a_pairs[i][pair]) * right;
            }
        }
    }
    for i in 0..A {
        for j in 0..B {
            let odd = if length % 2 == 1 { a[(i + 1) * length - 1] * b[(j + 1) * length - 1] } else { 0.0 };
            out[i * stride + j] = sums[i][j].reduce_add() + odd;
        }
    }
    B
}

/// `out = Σ weights[j] × rows[j]`, each row being as long as `out`.
pub fn combine_rows(weights: &[f64], rows: &[f64], out: &mut [f64]) {
    const TILE: usize = 4 * LANES;
    let length = out.len();
    assert_eq!(rows.len(), weights.len() * length);
    let (tiles, rest) = out.as_chunks_mut::<TILE>();
    for (index, tile) in tiles.iter_mut().enumerate() {
        let mut sums = [Lanes::ZERO; TILE / LANES];
        for (j, &weight) in weights.iter().enumerate() {
            let row = rows[j * length + index * TILE..][..TILE].as_chunks::<LANES>().0;
            sums.iter_mut().zip(row).for_each(|(sum, &row)| *sum += Lanes::from_array(row) * weight);
        }
        tile.as_chunks_mut::<LANES>().0.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum.to_array());
    }
    let start = length - rest.len();
    for (index, out) in rest.chunks_mut(LANES).enumerate() {
        let column = |j: usize| load(&rows[j * length + start + index * LANES..], 0.0);
        store(
            weights.iter().enumerate().fold(Lanes::ZERO, |sum, (j, &weight)| sum + column(j) * weight),
            out,
        );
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
