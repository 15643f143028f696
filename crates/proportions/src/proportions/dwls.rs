//! Dampened weighted least squares (Tsoucas et al., 2019).
//!
//! Each gene is weighted by the inverse square of its fitted value, up to a cap that is chosen for each
//! sample as the one that makes the fit steadiest across random halves of the genes.

use super::regression::{Equations, Regression};
use super::subsets::random_half;
use super::{close, distance};
use crate::linalg::simd::{add_scaled, sum};
use crate::linalg::{Matrix, cholesky};

const SUBSETS: u32 = 30;
/// The caps that are tried are 1, 2, 4 and so on, at most this many.
const MAX_CAPS: usize = 96;
/// The share of each round's new solution that is taken.
const STEP: f64 = 0.2;

/// The iteration ends when a round changes the amounts by at most `absolute + relative × their sum`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stop {
    pub absolute: f64,
    pub relative: f64,
    pub rounds: usize,
}

impl Stop {
    /// Independent of the units of the sample and of the signature.
    pub const CONVERGED: Self = Self { absolute: 0.0, relative: 1e-6, rounds: 1000 };
    /// SCADIE's rule, which usually ends after one round.
    pub const PUBLISHED: Self = Self { absolute: 0.25, relative: 0.0, rounds: 30 };
}

/// A solver for one signature, to be shared among threads.
#[derive(Clone, Debug)]
pub struct Dwls {
    regression: Regression,
    /// For each gene, the lower triangle of its row's outer product, and then the row.
    products: Matrix,
    subsets: Vec<Vec<usize>>,
    stop: Stop,
}

/// One thread's working space. It fits any solver with as many genes and cell types.
#[derive(Clone, Debug)]
pub struct Scratch {
    equations: Equations,
    trial: Vec<f64>,
    /// For each gene, the first cap that its weight does not exceed.
    bins: Vec<usize>,
    /// Caps × packed equations: the terms of the genes below each cap, weighted, and of those above, not.
    below: Matrix,
    above: Matrix,
    /// Caps × cell types: the running mean of the solutions.
    means: Matrix,
}

impl Dwls {
    /// `columns` holds a cell type in each row. The authors' subsets are those of `seed` 1.
    pub fn new(columns: &Matrix, stop: Stop, seed: u32) -> Self {
        let (types, genes) = (columns.rows(), columns.cols());
        let mut products = Vec::with_capacity(genes * packed_size(types));
        for row in columns.transposed().iter_rows() {
            products.extend((0..types).flat_map(|i| row[..=i].iter().map(move |value| value * row[i])));
            products.extend_from_slice(row);
        }
        let mut subsets: Vec<_> = (0..SUBSETS).map(|i| random_half(genes, seed.wrapping_add(i))).collect();
        subsets.iter_mut().for_each(|subset| subset.sort_unstable());
        let products = Matrix::new(genes, packed_size(types), products);
        Self { regression: Regression::new(columns.clone()), products, subsets, stop }
    }

    pub fn scratch(&self) -> Scratch {
        let types = self.regression.size();
        Scratch {
            equations: self.regression.scratch(),
            trial: vec![0.0; types],
            bins: vec![0; self.regression.genes()],
            below: Matrix::zeros(MAX_CAPS + 1, packed_size(types)),
            above: Matrix::zeros(MAX_CAPS + 1, packed_size(types)),
            means: Matrix::zeros(MAX_CAPS, types),
        }
    }

    /// Writes one sample's proportions. False if no cell type fits it at all. Does not allocate.
    pub fn solve(&self, sample: &[f64], scratch: &mut Scratch, proportions: &mut [f64]) -> bool {
        let amounts = proportions;
        scratch.equations.weights.fill(1.0);
        self.regression.nonnegative(sample, &mut scratch.equations, amounts);
        if sum(amounts) > 0.0 {
            self.weigh(amounts, f64::INFINITY, &mut scratch.equations.weights);
            let cap = self.steadiest_cap(sample, scratch);
            let Scratch { equations, trial, .. } = scratch;
            for _ in 0..self.stop.rounds {
                self.weigh(amounts, cap, &mut equations.weights);
                self.regression.nonnegative(sample, equations, trial);
                let change = STEP * distance(amounts, trial);
                amounts.iter_mut().zip(trial.iter()).for_each(|(x, new)| *x += STEP * (new - *x));
                if change <= self.stop.absolute + self.stop.relative * sum(amounts) {
                    break;
                }
            }
            if self.stop.relative > 0.0 {
                // Damping only approaches 0, and a trace of an absent type would pass for a measurement.
                amounts
                    .iter_mut()
                    .zip(trial.iter())
                    .filter(|(_, new)| **new == 0.0)
                    .for_each(|(x, _)| *x = 0.0);
            }
        }
        close(amounts)
    }

    fn weigh(&self, amounts: &[f64], cap: f64, weights: &mut [f64]) {
        self.regression.fitted(amounts, weights);
        let largest = weights.iter().fold(0.0, |largest, &f| if f > largest { f } else { largest });
        for weight in weights {
            let raw = (largest / *weight).powi(2);
            *weight = if raw < cap { raw } else { cap };
        }
    }

    /// The cap with the least variance of the solution across the subsets, given the uncapped weights.
    fn steadiest_cap(&self, sample: &[f64], scratch: &mut Scratch) -> f64 {
        let types = self.regression.size();
        let bin = |weight: f64| weight.log2().ceil() as usize;
        let weights = &scratch.equations.weights;
        let caps =
            bin(weights.iter().copied().filter(|w| w.is_finite()).fold(1.0, f64::max)).clamp(1, MAX_CAPS);
        scratch.bins.iter_mut().zip(weights).for_each(|(to, &weight)| *to = bin(weight).min(caps));
        scratch.means.values_mut().fill(0.0);

        let (mut solved, mut squares) = ([0.0; MAX_CAPS], [0.0; MAX_CAPS]);
        for subset in self.subsets.iter().filter(|subset| subset.len() >= types) {
            self.sum_by_cap(subset, sample, caps, scratch);
            for cap in 0..caps {
                if !scratch.solve_at(cap) {
                    continue;
                }
                solved[cap] += 1.0;
                for (mean, value) in scratch.means.row_mut(cap).iter_mut().zip(&scratch.trial) {
                    let gap = value - *mean;
                    *mean += gap / solved[cap];
                    squares[cap] += gap * (value - *mean);
                }
            }
        }
        let variance = |cap: &usize| squares[*cap] / (solved[*cap] - 1.0);
        let best =
            (0..caps).filter(|&cap| solved[cap] > 1.0).min_by(|a, b| variance(a).total_cmp(&variance(b)));
        2.0_f64.powi(best.unwrap_or(0) as i32)
    }

    /// One pass over a subset's genes gives its normal equations under every cap.
    fn sum_by_cap(&self, subset: &[usize], sample: &[f64], caps: usize, scratch: &mut Scratch) {
        let Scratch { equations, bins, below, above, .. } = scratch;
        let width = self.products.cols();
        let triangle = width - self.regression.size();
        let (below, above) =
            (&mut below.values_mut()[..(caps + 1) * width], &mut above.values_mut()[..caps * width]);
        below.fill(0.0);
        above.fill(0.0);
        for &gene in subset {
            let (products, row) = self.products.row(gene).split_at(triangle);
            let add = |sums: &mut [f64], weight: f64| {
                add_scaled(&mut sums[..triangle], weight, products);
                add_scaled(&mut sums[triangle..width], weight * sample[gene], row);
            };
            if bins[gene] < caps {
                add(&mut below[bins[gene] * width..], equations.weights[gene]);
            }
            if bins[gene] > 0 {
                add(&mut above[(bins[gene] - 1) * width..], 1.0);
            }
        }
        for cap in 1..caps {
            let (lower, this) = below[(cap - 1) * width..][..2 * width].split_at_mut(width);
            add_scaled(this, 1.0, lower);
            let (this, higher) = above[(caps - cap - 1) * width..][..2 * width].split_at_mut(width);
            add_scaled(this, 1.0, higher);
        }
    }
}

impl Scratch {
    /// Puts the unconstrained solution under one cap in `trial`, scaled to sum to 1. False if there is none.
    fn solve_at(&mut self, cap: usize) -> bool {
        let (types, limit) = (self.trial.len(), 2.0_f64.powi(cap as i32));
        let mut packed =
            self.below.row(cap).iter().zip(self.above.row(cap)).map(|(low, high)| low + limit * high);
        let matrix = &mut self.equations.matrix;
        for (i, row) in matrix.chunks_exact_mut(types).enumerate() {
            row[..=i].iter_mut().zip(&mut packed).for_each(|(to, value)| *to = value);
        }
        self.trial.iter_mut().zip(packed).for_each(|(to, value)| *to = value);
        cholesky::factor(matrix, types);
        cholesky::solve(matrix, &mut self.trial);
        let total = sum(&self.trial);
        self.trial.iter_mut().for_each(|value| *value /= total);
        total.is_normal()
    }
}

fn packed_size(types: usize) -> usize {
    types * (types + 3) / 2
}
