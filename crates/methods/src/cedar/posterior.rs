//! Each gene's likelihood under every pattern of changes, from its one full fit.
//!
//! Leaving out a set of coefficients `b` adds `b'C⁻¹b` to the residual sum of squares. A set's Cholesky factor
//! extends that of the set without its last leaf, so each set costs one more product for each term.

use crate::linalg::simd::{LANES, Lanes, exp_bounded, ln_positive};
use crate::linalg::{LaneProduct, Matrix, cholesky};
use crate::linear::{Fits, insert, lane_dot, lane_groups, lane_sum, zeros};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};

/// What is known of one gene in one cell type.
#[derive(Clone, Copy)]
pub struct Chances {
    /// One minus the posterior.
    pub unchanged: f64,
    /// The prior chance of a change, given the other cell types as they look if there is none here.
    /// So it is independent of this cell type's own estimate when nothing changed.
    pub expected: f64,
}

/// Everything here is indexed by the set of leaves that did not change.
pub struct Patterns {
    /// For each set but the empty one, the rows of `L⁻¹` that its last leaf adds.
    whitening: LaneProduct,
    terms: usize,
    log_prior: Vec<f64>,
    /// For each leaf and each set that holds it, the chance that the leaf changes if the others are as in the set.
    conditional: Matrix,
    samples: f64,
}

impl Patterns {
    /// `blocks` has each leaf's tested coefficients; `prior` is indexed by the leaves that changed.
    pub fn new(fits: &Fits, blocks: &[&[usize]], prior: &[f64], samples: usize) -> Self {
        let terms = blocks.first().map_or(0, |block| block.len());
        let mut whitening = Matrix::zeros((prior.len() - 1) * terms, fits.covariance.rows());
        for set in 1..prior.len() {
            let members = (0..blocks.len()).filter(|leaf| set >> leaf & 1 == 1);
            let columns: Vec<usize> = members.flat_map(|leaf| blocks[leaf]).copied().collect();
            let mut factor = fits.covariance.select_rows(&columns).select_columns(&columns).into_values();
            cholesky::factor(&mut factor, columns.len());
            for term in 0..terms {
                let mut row = vec![0.0; columns.len()];
                row[columns.len() - terms + term] = 1.0;
                cholesky::solve_upper(&factor, &mut row);
                columns
                    .iter()
                    .zip(row)
                    .for_each(|(&j, value)| whitening[((set - 1) * terms + term, j)] = value);
            }
        }
        let log_prior = prior.iter().rev().map(|chance| chance.ln()).collect();
        let conditional = Matrix::from_fn(blocks.len(), prior.len(), |leaf, set| {
            let changed = prior.len() - 1 - set;
            let (with, without) = (prior[changed | 1 << leaf], prior[changed]);
            if with > 0.0 { with / (with + without) } else { 0.0 }
        });
        Self {
            whitening: LaneProduct::new(&whitening),
            terms,
            log_prior,
            conditional,
            samples: samples as f64,
        }
    }

    /// For each gene and each of `types` cell types; NaN for those that are no leaf.
    pub fn chances(
        &self,
        fits: &Fits,
        leaves: &[usize],
        types: usize,
        progress: &Progress,
    ) -> Result<Vec<Chances>, Cancelled> {
        let sets = self.log_prior.len();
        let mut chances = vec![Chances { unchanged: f64::NAN, expected: f64::NAN }; fits.genes() * types];
        let scratch = || [fits.covariance.rows(), (sets - 1) * self.terms, sets].map(zeros);
        fill_blocks(
            &mut chances,
            types,
            64,
            progress,
            scratch,
            |[tested, whitened, weights], genes, out| {
                for (genes, out) in lane_groups(genes).zip(out.chunks_mut(LANES * types)) {
                    let mut squares = Lanes::ONE;
                    for (lane, fit) in genes.map(|gene| fits.get(gene)).enumerate() {
                        insert(fit.tested, lane, tested);
                        squares.as_mut_array()[lane] = fit.variance * fits.residual_df;
                    }
                    self.whitening.apply(tested, whitened);
                    let total = self.weigh(whitened, squares, weights);
                    let total = squares.simd_gt(0.0).select(total, Lanes::splat(f64::NAN));
                    for (leaf, &k) in leaves.iter().enumerate() {
                        let (mut unchanged, mut expected) = (Lanes::ZERO, Lanes::ZERO);
                        for set in (0..sets).filter(|set| set >> leaf & 1 == 1) {
                            unchanged += weights[set];
                            expected += weights[set] * self.conditional[(leaf, set)];
                        }
                        let chances =
                            (unchanged / total).to_array().into_iter().zip((expected / unchanged).to_array());
                        for (out, (unchanged, expected)) in out.chunks_exact_mut(types).zip(chances) {
                            out[k] = Chances { unchanged: unchanged.clamp(0.0, 1.0), expected };
                        }
                    }
                }
            },
        )?;
        Ok(chances)
    }

    /// Writes prior times likelihood for each set, up to a factor, and returns their sum.
    fn weigh(&self, whitened: &[Lanes], residual_squares: Lanes, weights: &mut [Lanes]) -> Lanes {
        let unit = 1.0 / residual_squares;
        weights[0] = Lanes::ONE;
        for set in 1..weights.len() {
            let added = &whitened[(set - 1) * self.terms..][..self.terms];
            weights[set] = weights[set - (1 << set.ilog2())] + lane_dot(added, added) * unit;
        }
        let mut largest = Lanes::splat(f64::MIN);
        for (weight, &prior) in weights.iter_mut().zip(&self.log_prior) {
            *weight = ln_positive(*weight) * (-self.samples / 2.0) + prior;
            largest = largest.fast_max(*weight);
        }
        weights.iter_mut().for_each(|weight| *weight = exp_bounded(*weight - largest));
        lane_sum(weights.iter().copied())
    }
}
