//! Each gene's likelihood with its weights held, and the ways in which it is loosened.

use crate::lanes::{add_inner, add_times};
use crate::linalg::cholesky;
use crate::linalg::simd::Real;
use crate::linalg::vectors::{Simd, Wide};
use crate::link::Link;
use crate::vectorised;

/// Keeps a matrix positive definite when cell types outnumber the samples, and changes nothing else.
const JITTER: f64 = 1e-9;

/// The first two blocks of a [`Quadratic`](crate::quadratic::Quadratic), for a gene in each lane.
pub struct Likelihood<S: Simd> {
    pub gram: Vec<Wide<S>>,
    pub linear: Vec<Wide<S>>,
    factor: Vec<Wide<S>>,
    shared: Vec<Wide<S>>,
}

impl<S: Simd> Likelihood<S> {
    pub fn new(simd: S, types: usize) -> Self {
        let zeros = |size: usize| vec![Wide::splat(simd, 0.0); size];
        let [gram, linear, factor, shared] =
            [4 * types, 2, types, 2 * types + 2].map(|each| zeros(types * each));
        Self { gram, linear, factor, shared }
    }

    /// Keeps one share of what the data say about both sides together, and another of what they say beyond that.
    pub fn discount(&mut self, together: Wide<S>, apart: Wide<S>) {
        vectorised!(apart, {
            let (size, types, zero) = (self.linear.len(), self.linear.len() / 2, apart.constant(0.0));
            let (gram, linear) = (&mut self.gram[..], &mut self.linear[..]);
            let (factor, shared) = (&mut self.factor[..], &mut self.shared[..(size + 1) * types]);
            for i in 0..=size {
                let row = if i < size { &gram[i * size..] } else { &*linear };
                for k in 0..types {
                    shared[i * types + k] = row[k] + row[types + k];
                }
            }
            for k in 0..types {
                for j in 0..=k {
                    factor[k * types + j] = shared[k * types + j] + shared[(types + k) * types + j];
                }
                factor[k * types + k] = factor[k * types + k] * (1.0 + JITTER) + f64::MIN_POSITIVE;
            }
            cholesky::factor(factor, types);
            for row in shared.chunks_exact_mut(types) {
                cholesky::solve_lower(factor, row);
            }
            for i in 0..=size {
                for j in 0..size.min(i + 1) {
                    let part = add_inner(zero, &shared[i * types..][..types], &shared[j * types..])
                        * (together - apart);
                    if i < size {
                        let entry = gram[i * size + j].times_plus(apart, part);
                        (gram[i * size + j], gram[j * size + i]) = (entry, entry);
                    } else {
                        linear[j] = linear[j].times_plus(apart, part);
                    }
                }
            }
        });
    }

    /// Lets the sides move apart from `levels` in proportion to their slopes, by a normal amount with this `variance`.
    pub fn slacken(&mut self, levels: &[Wide<S>], link: Link, variance: Wide<S>) {
        vectorised!(variance, {
            let (size, zero) = (levels.len(), variance.constant(0.0));
            let (direction, image) = self.shared[..2 * size].split_at_mut(size);
            for (j, (to, &level)) in direction.iter_mut().zip(levels).enumerate() {
                *to = link.slope(level) * if 2 * j < size { -0.5 } else { 0.5 };
            }
            for (image, row) in image.iter_mut().zip(self.gram.chunks_exact(size)) {
                *image = add_inner(zero, row, direction);
            }
            let weight = -variance / (variance * add_inner(zero, image, direction) + 1.0);
            let pull = add_inner(zero, &self.linear, direction);
            for (row, &own) in self.gram.chunks_exact_mut(size).zip(&*image) {
                add_times(row, weight * own, image);
            }
            add_times(&mut self.linear, weight * pull, image);
        });
    }

    /// The constant that makes the log likelihood zero at `levels`.
    #[inline(always)]
    pub fn constant_at(&self, levels: &[Wide<S>]) -> Wide<S> {
        let zero = levels[0].constant(0.0);
        let mut constant = zero;
        for ((row, &linear), &level) in self.gram.chunks_exact(levels.len()).zip(&self.linear).zip(levels) {
            constant += level * (linear - add_inner(zero, row, levels) * 0.5);
        }
        constant
    }
}
