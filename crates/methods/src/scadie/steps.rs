//! The updates within one group: profiles from proportions, and proportions from profiles.
//!
//! A refit is a count for each sample: 0 if it is left out, more if the bootstrap drew it again.

use super::groups::present;
use super::panel::{Panel, Support, VECTORS, WIDTH};
use super::products::{cross_products, weighted_sums};
use super::solver::LaneSolver;
use crate::linalg::simd::add_scaled;
use crate::linalg::{Matrix, Nnls};
use crate::parallel::{self, fill_blocks};
use crate::progress::{Cancelled, Progress};
use crate::proportions::dwls::{Dwls, Stop};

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

impl<'a> Side<'a> {
    pub fn new(data: Panel, start: &'a Matrix, progress: &'a Progress) -> Result<Self, Cancelled> {
        Ok(Self { start_products: weighted_sums(start, &data, progress)?, data, start, progress })
    }

    pub fn start(&self) -> &Matrix {
        self.start
    }

    pub fn equations(&self, proportions: &Matrix, counts: &[f64]) -> Result<Equations, Cancelled> {
        let weights = weighted(proportions, counts);
        let products = weighted_sums(&weights, &self.data, self.progress)?;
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
            parallel::for_each(products.tasks(), |blocks| {
                for (block, out) in blocks {
                    for (share, out) in self.start.column(sample).zip(out.chunks_exact_mut(WIDTH)) {
                        add_scaled(out, (counts[sample] - 1.0) * share, self.data.rows(block, sample, 1));
                    }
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
        let (types, kept) = (previous.rows(), present(previous));
        let sums = cross_products((profiles, first, types), &self.data, chosen, self.progress)?;
        let sides = sums.select_columns(&kept);
        let (gram, mut nnls) = (sides.select_rows(&kept), Nnls::new(kept.len()));
        Ok(refined(previous, &kept, |sample, shares| {
            nnls.solve(gram.values(), sides.row(types + sample), shares)
        }))
    }

    /// The same by dampened weighted least squares.
    pub fn dampened_proportions(
        &self,
        (profiles, first): (&Panel, usize),
        chosen: Option<&Panel>,
        previous: &Matrix,
    ) -> Result<Matrix, Cancelled> {
        let kept = present(previous);
        let is_used = |&gene: &usize| {
            chosen.is_none_or(|chosen| chosen.get(gene, 0) > 0.0)
                && kept.iter().any(|k| profiles.get(gene, first + k) > 0.0)
        };
        let genes: Vec<usize> = (0..profiles.blocks() * WIDTH).filter(is_used).collect();
        if genes.len() < kept.len() {
            return Ok(previous.clone());
        }
        let signature =
            Matrix::from_fn(kept.len(), genes.len(), |j, i| profiles.get(genes[i], first + kept[j]));
        // The amounts are near proportions here, so the published stopping rule has no unit.
        let dwls = Dwls::new(&signature, Stop::PUBLISHED, 1);
        let mut shares = Matrix::zeros(previous.cols(), kept.len());
        let scratch = || (dwls.scratch(), vec![0.0; genes.len()]);
        fill_blocks(
            shares.values_mut(),
            kept.len(),
            1,
            &self.progress.part(0.0),
            scratch,
            |(scratch, values), sample, out| {
                values
                    .iter_mut()
                    .zip(&genes)
                    .for_each(|(value, &gene)| *value = self.data.get(gene, sample.start));
                dwls.solve(values, scratch, out);
            },
        )?;
        Ok(refined(previous, &kept, |sample, out| out.copy_from_slice(shares.row(sample))))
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
