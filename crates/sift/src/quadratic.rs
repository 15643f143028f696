//! A gene's likelihood with its weights held.

use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, cholesky};

/// Keeps a matrix positive definite when cell types outnumber the samples, and changes nothing else.
const JITTER: f64 = 1e-9;

/// The log likelihood `linear'θ - θ'Aθ/2 - constant` of the reference levels followed by the tested levels.
///
/// Two more blocks of columns serve the patterns: both sides moved together, and moved apart.
pub struct Quadratic {
    pub gram: Matrix,
    pub linear: Vec<f64>,
    pub constant: f64,
    factor: Vec<f64>,
    shared: Matrix,
    direction: Vec<f64>,
    image: Vec<f64>,
}

impl Quadratic {
    pub fn new(types: usize) -> Self {
        Self {
            gram: Matrix::zeros(4 * types, 4 * types),
            linear: vec![0.0; 4 * types],
            constant: 0.0,
            direction: vec![0.0; 2 * types],
            image: vec![0.0; 2 * types],
            factor: vec![0.0; types * types],
            shared: Matrix::zeros(2 * types + 1, types),
        }
    }

    /// Keeps one share of what the data say about both sides together, and another of what they say beyond that.
    pub fn discount(&mut self, together: f64, apart: f64) {
        let Self { gram, linear, factor, shared, .. } = self;
        let types = shared.cols();
        for i in 0..=2 * types {
            let row = if i < 2 * types { gram.row(i) } else { &linear[..] };
            (0..types).for_each(|k| shared[(i, k)] = row[k] + row[types + k]);
        }
        for k in 0..types {
            (0..=k).for_each(|j| factor[k * types + j] = shared[(k, j)] + shared[(types + k, j)]);
            factor[k * types + k] = factor[k * types + k] * (1.0 + JITTER) + f64::MIN_POSITIVE;
        }
        cholesky::factor(factor, types);
        shared.values_mut().chunks_exact_mut(types).for_each(|row| cholesky::solve_lower(factor, row));
        for i in 0..2 * types {
            let part = |j: usize| (together - apart) * dot(shared.row(i), shared.row(j));
            (0..2 * types).for_each(|j| gram[(i, j)] = apart * gram[(i, j)] + part(j));
            linear[i] = apart * linear[i] + part(2 * types);
        }
    }

    /// Lets the sides move apart from `levels` in proportion to their `slopes`, by a normal amount with this `variance`.
    pub fn slacken(&mut self, slopes: impl Iterator<Item = f64>, variance: f64) {
        let Self { gram, linear, direction, image, .. } = self;
        let size = direction.len();
        direction
            .iter_mut()
            .zip(slopes)
            .enumerate()
            .for_each(|(j, (to, slope))| *to = if 2 * j < size { -0.5 } else { 0.5 } * slope);
        (0..size).for_each(|j| image[j] = dot(&gram.row(j)[..size], direction));
        let (weight, pull) =
            (variance / (1.0 + variance * dot(image, direction)), dot(&linear[..size], direction));
        for j in 0..size {
            add_scaled(&mut gram.row_mut(j)[..size], -weight * image[j], image);
            linear[j] -= weight * image[j] * pull;
        }
    }

    /// Makes the log likelihood zero at `levels`.
    pub fn centre(&mut self, levels: &[f64]) {
        let term = |(j, level): (usize, &f64)| {
            level * (self.linear[j] - 0.5 * dot(&self.gram.row(j)[..levels.len()], levels))
        };
        self.constant = levels.iter().enumerate().map(term).sum();
    }

    /// Fills the last two blocks from the first two.
    pub fn extend(&mut self, anchor: f64) {
        let types = self.linear.len() / 4;
        let extend = |values: &mut [f64], width: usize| {
            let (sides, rest) = values.split_at_mut(2 * width);
            let ((low, high), (together, apart)) = (sides.split_at(width), rest.split_at_mut(width));
            for i in 0..width {
                together[i] = low[i] + high[i];
                apart[i] = (1.0 - anchor) * high[i] - anchor * low[i];
            }
        };
        extend(&mut self.linear, types);
        (0..2 * types).for_each(|row| extend(self.gram.row_mut(row), types));
        extend(self.gram.values_mut(), 4 * types * types);
    }
}
