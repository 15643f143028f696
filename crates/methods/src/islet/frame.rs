//! A design's cross products, made once for all genes. Subjects lie side by side, one in each lane.

use crate::linalg::simd::{LANES, Lanes};
use crate::linalg::{LeastSquares, Matrix};

pub struct Frame {
    /// The number of fixed coefficients.
    pub size: usize,
    pub solver: LeastSquares,
    /// `X'X` and its inverse.
    pub gram: Matrix,
    pub inverse_gram: Matrix,
    /// For each vector of subjects and each cell type, the sums over a subject's samples of its proportion times
    /// each column of `X`, and then room for the response. `X` starts with the proportions, so `P'P` leads.
    pub products: Vec<Lanes>,
}

impl Frame {
    pub fn new(
        columns: Matrix,
        solver: LeastSquares,
        proportions: &Matrix,
        subjects: &[(String, Vec<usize>)],
    ) -> Self {
        let (size, types) = (columns.rows(), proportions.cols());
        let mut products = vec![Lanes::ZERO; subjects.len().div_ceil(LANES) * types * (size + 1)];
        for (column, values) in columns.iter_rows().enumerate() {
            sum_by_subject(values, proportions, subjects, &mut products[column..], size + 1);
        }
        Self {
            size,
            gram: columns.times_transposed(&columns),
            inverse_gram: solver.covariance(),
            solver,
            products,
        }
    }
}

/// Writes each subject's `P'values` to every `stride`-th vector of `out`.
pub fn sum_by_subject(
    values: &[f64],
    proportions: &Matrix,
    subjects: &[(String, Vec<usize>)],
    out: &mut [Lanes],
    stride: usize,
) {
    let types = proportions.cols();
    for (subject, (_, samples)) in subjects.iter().enumerate() {
        for k in 0..types {
            let sum = samples.iter().map(|&sample| proportions[(sample, k)] * values[sample]).sum();
            out[(subject / LANES * types + k) * stride].as_mut_array()[subject % LANES] = sum;
        }
    }
}
