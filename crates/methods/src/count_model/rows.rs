use std::collections::HashMap;
use std::ops::Range;

use super::Layout;
use crate::linalg::simd::{Lanes, add_scaled, flat, flat_mut};
use crate::linalg::{combine_rows, row_products};

/// The rows that go to a kernel at once, with their numbers on the stack.
const BATCH: usize = 32;

/// Fixed rows with a value for each sample, each feeding one position of a result.
///
/// Within a cell, most columns of an interaction design are zero or repeat another, and so are their
/// products. Only the distinct ones are kept, which makes `X'WX` three times cheaper for two groups.
pub struct Rows(Vec<Part>);

/// The distinct rows within one cell.
struct Part {
    span: Range<usize>,
    values: Vec<Lanes>,
    positions: Vec<Vec<usize>>,
}

/// A position in a vector of coefficients, and the design column that belongs to it.
pub type Column = (usize, Vec<Lanes>);

impl Rows {
    pub fn new(layout: &Layout, rows: impl IntoIterator<Item = Column>) -> Self {
        let part = |span| (Part { span, values: Vec::new(), positions: Vec::new() }, HashMap::new());
        let mut parts: Vec<_> = layout.cells.iter().map(|cell| part(cell.span.clone())).collect();
        for (position, row) in rows {
            for (part, seen) in &mut parts {
                let values = &row[part.span.clone()];
                if values.iter().all(|&lanes| lanes == Lanes::ZERO) {
                    continue;
                }
                let bits: Vec<_> = values.iter().map(|lanes| lanes.to_array().map(f64::to_bits)).collect();
                let distinct = *seen.entry(bits).or_insert_with(|| {
                    part.values.extend_from_slice(values);
                    part.positions.push(Vec::new());
                    part.positions.len() - 1
                });
                part.positions[distinct].push(position);
            }
        }
        Self(parts.into_iter().map(|(part, _)| part).collect())
    }

    /// The products of two sets of columns that fall in the lower triangle of a `size` × `size` matrix.
    pub fn products(layout: &Layout, left: &[Column], right: &[Column], size: usize) -> Self {
        let products = left.iter().flat_map(|(i, a)| {
            let product =
                move |(j, b): &Column| (i * size + j, a.iter().zip(b).map(|(&a, &b)| a * b).collect());
            right.iter().filter(move |(j, _)| j <= i).map(product)
        });
        Self::new(layout, products)
    }

    /// Adds each row's weighted sum to its position in `out`.
    pub fn add_sums(&self, weights: &[Lanes], out: &mut [f64]) {
        let mut sums = [0.0; BATCH];
        for Part { span, values, positions } in &self.0 {
            let weights = flat(&weights[span.clone()]);
            for (positions, values) in positions.chunks(BATCH).zip(values.chunks(BATCH * span.len())) {
                row_products(weights, flat(values), weights.len(), &mut sums[..positions.len()]);
                for (positions, sum) in positions.iter().zip(&sums) {
                    positions.iter().for_each(|&position| out[position] += sum);
                }
            }
        }
    }

    /// Replaces `out` by the weighted sums.
    pub fn sums(&self, weights: &[Lanes], out: &mut [f64]) {
        out.fill(0.0);
        self.add_sums(weights, out);
    }

    /// Writes the sum of the rows, each multiplied by the coefficient at its position.
    pub fn combine(&self, coefficients: &[f64], out: &mut [Lanes]) {
        let total =
            |positions: &Vec<usize>| positions.iter().map(|&position| coefficients[position]).sum::<f64>();
        let mut factors = [0.0; BATCH];
        for Part { span, values, positions } in &self.0 {
            let (out, first) = (flat_mut(&mut out[span.clone()]), positions.len().min(BATCH));
            let (values, rest) = flat(values).split_at(first * out.len());
            factors.iter_mut().zip(positions).for_each(|(factor, positions)| *factor = total(positions));
            combine_rows(&factors[..first], values, out);
            for (positions, values) in positions[first..].iter().zip(rest.chunks_exact(out.len())) {
                add_scaled(out, total(positions), values);
            }
        }
    }
}

/// `tr(AB)` for symmetric matrices, from their lower triangles.
pub fn trace_of_product(a: &[f64], b: &[f64], size: usize) -> f64 {
    let row = |i: usize| {
        let (a, b) = (&a[i * size..][..=i], &b[i * size..][..=i]);
        2.0 * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() - a[i] * b[i]
    };
    (0..size).map(row).sum()
}
