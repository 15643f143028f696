//! The updates within one group: profiles from proportions, and proportions from profiles.
//!
//! A refit is a count for each sample: 0 if it is left out, more if the bootstrap drew it again.

use rayon::prelude::*;

use super::groups::present;
use super::panel::{Panel, Support, TASK, VECTORS, WIDTH};
use super::solver::LaneSolver;
use crate::linalg::simd::add_scaled;
use crate::linalg::{Matrix, Nnls, combine_rows, row_products};
use crate::progress::{Cancelled, Progress};

/// One group's data and starting point.
pub struct Side<'a> {
    /// A row for each sample.
    data: Panel,
    /// Cell types × samples, like all proportions here.
    start: &'a Matrix,
    start_products: Panel,
    progress: &'a Progress,
}

/// The normal equations of every gene's profile: `HH'` and `Hy` for proportions `H`.
pub struct Equations {
    pub gram: Matrix,
    pub products: Panel,
}

fn weighted(proportions: &Matrix, counts: &[f64]) -> Matrix {
    Matrix::from_fn(proportions.rows(), counts.len(), |k, sample| proportions[(k, sample)] * counts[sample])
}

fn products(weights: &Matrix, data: &Panel, progress: &Progress) -> Result<Panel, Cancelled> {
    Panel::build(data.blocks(), weights.rows(), progress, || (), |(), block, out| {
        for (weights, out) in weights.iter_rows().zip(out.chunks_exact_mut(WIDTH)) {
            combine_rows(weights, data.block(block), out);
        }
    })
}

impl<'a> Side<'a> {
    pub fn new(data: Panel, start: &'a Matrix, progress: &'a Progress) -> Result<Self, Cancelled> {
        Ok(Self { start_products: products(start, &data, progress)?, data, start, progress })
    }

    pub fn start(&self) -> &Matrix {
        self.start
    }

    pub fn equations(&self, proportions: &Matrix, counts: &[f64]) -> Result<Equations, Cancelled> {
        let weights = weighted(proportions, counts);
        let products = products(&weights, &self.data, self.progress)?;
        Ok(Equations { gram: weights.times_transposed(proportions), products })
    }

    /// The equations at the starting proportions; a sample left out is subtracted from the full sums.
    pub fn starting_equations(&self, counts: &[f64]) -> Result<Equations, Cancelled> {
        let changed: Vec<usize> = (0..counts.len()).filter(|&sample| counts[sample] != 1.0).collect();
        if changed.len() > 1 {
            return self.equations(self.start, counts);
        }
        let mut products = self.start_products.clone();
        for sample in changed {
            products.blocks_mut().enumerate().for_each(|(block, out)| {
                for (share, out) in self.start.column(sample).zip(out.chunks_exact_mut(WIDTH)) {
                    add_scaled(out, (counts[sample] - 1.0) * share, self.data.rows(block, sample, 1));
                }
            });
        }
        Ok(Equations { gram: weighted(self.start, counts).times_transposed(self.start), products })
    }

    /// Each gene's non-negative profile.
    pub fn profiles(&self, equations: &Equations, guess: Option<&Support>) -> Result<Panel, Cancelled> {
        let types = self.start.rows();
        let solver = || LaneSolver::new(equations.gram.values(), types);
        Panel::build(self.data.blocks(), types, self.progress, solver, |solver, block, out| {
            for vector in 0..VECTORS {
                solver.solve([equations.products.block(block)].into_iter(), guess, (block, vector), out);
            }
        })
    }

    /// Each sample's proportions, by NNLS on the profiles in the rows of `profiles` from `first` on.
    ///
    /// `chosen` is 1 for the genes to use and 0 for the others.
    pub fn proportions(
        &self,
        (profiles, first): (&Panel, usize),
        chosen: Option<&Panel>,
        previous: &Matrix,
    ) -> Result<Matrix, Cancelled> {
        let (types, samples, blocks) = (previous.rows(), previous.cols(), self.data.blocks());
        // The rows of W'W, then those of Y'W.
        let size = (types + samples) * types;
        let task = |task: usize| {
            let (mut total, mut part, mut used) = (vec![0.0; size], vec![0.0; size], vec![0.0; types * WIDTH]);
            for block in task * TASK..blocks.min((task + 1) * TASK) {
                used.copy_from_slice(profiles.rows(block, first, types));
                if let Some(chosen) = chosen {
                    used.iter_mut().zip(chosen.block(block).iter().cycle()).for_each(|(level, used)| *level *= used);
                }
                row_products(&used, &used, WIDTH, &mut part[..types * types]);
                row_products(self.data.block(block), &used, WIDTH, &mut part[types * types..]);
                add_scaled(&mut total, 1.0, &part);
            }
            self.progress.check().map(|()| total)
        };
        let parts: Vec<Vec<f64>> = (0..blocks.div_ceil(TASK)).into_par_iter().map(task).collect::<Result<_, _>>()?;
        let mut sums = vec![0.0; size];
        parts.iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
        let sums = Matrix::new(types + samples, types, sums);

        let kept = present(previous);
        let gram = sums.select_rows(&kept).select_columns(&kept);
        let (sides, mut nnls) = (sums.select_columns(&kept), Nnls::new(kept.len()));
        Ok(refined(previous, &kept, |sample, shares| nnls.solve(gram.values(), sides.row(types + sample), shares)))
    }
}

/// New shares of the `kept` cell types, scaled to sum to 1. A sample that nothing fits stays as it was.
fn refined(previous: &Matrix, kept: &[usize], mut solve: impl FnMut(usize, &mut [f64])) -> Matrix {
    let (mut proportions, mut shares) = (previous.clone(), vec![0.0; kept.len()]);
    for sample in 0..previous.cols() {
        solve(sample, &mut shares);
        let total: f64 = shares.iter().sum();
        if total > 0.0 {
            kept.iter().zip(&shares).for_each(|(&k, share)| proportions[(k, sample)] = share / total);
        }
    }
    proportions
}
