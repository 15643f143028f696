//! Hidden factors: whatever moves many genes together and is neither the cell mix nor a covariate.
//!
//! Loadings come from residuals that have the tested effects taken out, so true changes make no factor.
//! How far a factor also runs along the tested effects is then read from the genes that look unchanged.

use super::{Learner, chance};
use crate::design::Design;
use crate::fitter::Step;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky, combine_rows, leading_directions};
use crate::priors::Factors;
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, median};

/// Each factor costs every gene a degree of freedom and some time, and needs genes to be known from.
const MOST: usize = 20;
const DF_EACH: f64 = 3.0;
const GENES_EACH: usize = 20;
/// Subspace iteration follows this many more directions than are wanted, for this many steps.
const SPARE: usize = 4;
const POWER_STEPS: usize = 5;
/// How far a factor's eigenvalue must exceed the largest of pure noise.
const MARGIN: f64 = 1.15;
/// A faint factor's loadings are taken for at least half signal, and its variance for a tenth of the noise.
const LEAST_RELIABILITY: f64 = 0.5;
const LEAST_VARIANCE: f64 = 0.1;
/// A gene loses weight in the regression beyond this many times the median misfit.
const MISFIT_LIMIT: f64 = 3.0;
const ROBUST_STEPS: usize = 4;

/// A row for each gene, in its own standard deviations.
pub struct Residuals {
    pub genes: Vec<usize>,
    /// What the working fit leaves.
    pub left: Matrix,
    /// What its changes add to the fitted values.
    changes: Matrix,
    /// How the gene would answer to more of each cell type.
    pub shares: Matrix,
    /// How it would answer to more of a cell type that is not listed: least if it is the marker of one that is.
    pub breadth: Vec<f64>,
    /// The residual degrees of freedom of a typical gene.
    pub df: f64,
}

/// Factors as found, in rows.
pub struct Found {
    /// Within the groups, of length 1.
    pub within: Matrix,
    /// Along the tested effects.
    pub between: Matrix,
    pub loadings: Matrix,
    /// Of the loadings, relative to the noise.
    pub variances: Vec<f64>,
}

impl Learner<'_> {
    pub(super) fn find_factors(&mut self, progress: &Progress) -> Result<(Residuals, Found), Cancelled> {
        let residuals = self.residuals(progress)?;
        // Samples that share a subject make eigenvalues larger by this much.
        let largest_subject = self.layout.subjects.iter().map(Vec::len).max().unwrap_or(1);
        let design_effect = 1.0 + (largest_subject - 1) as f64 * self.priors.subject_share.0;
        let found = find(&residuals, design_effect, progress)?;

        let (kept, records) = chance::kept_shares(self.layout, &found, &residuals);
        let mut scores = found.within.clone();
        for (j, kept) in kept.iter().enumerate() {
            add_scaled(scores.row_mut(j), 1.0 - kept, found.between.row(j));
            scores
                .row_mut(j)
                .iter_mut()
                .zip(&self.priors.sample_noise)
                .for_each(|(score, noise)| *score *= noise.sqrt());
        }
        self.priors.chance_inflation =
            chance::inflation(self.layout, &found, &residuals, &kept, design_effect);
        self.priors.factors =
            Factors { scores, variances: found.variances.clone(), kept, records, df: residuals.df };
        Ok((residuals, found))
    }

    fn residuals(&mut self, progress: &Progress) -> Result<Residuals, Cancelled> {
        let (samples, types) = (self.layout.samples(), self.layout.types());
        let mix: Vec<f64> = self.layout.proportions.iter_rows().map(mean).collect();
        let empty = |_: &Design| [(); 6].map(|()| Vec::new());
        let blocks =
            self.gather(self.fits.len(), Step::Unchanged, progress, empty, |gene, search, parts| {
                let [left, changes, shares, breadth, used, genes] = parts;
                let (moved, misfit) = search.unchanged(gene);
                if misfit.is_finite() {
                    let roots = gene.weights.iter().map(|weight| weight.sqrt());
                    left.extend(
                        gene.residuals.iter().zip(roots.clone()).map(|(residual, root)| residual * root),
                    );
                    changes.extend(moved.iter().zip(roots).map(|(moved, root)| -moved * root));
                    let (levels, scale) = (
                        &gene.fit.levels,
                        gene.layout.link.slope(gene.fit.mean) * gene.relative_noise.sqrt(),
                    );
                    let parts = (0..types).map(|k| (mix[k], 0.5 * (levels[k] + levels[types + k]) / scale));
                    shares.extend(parts.clone().map(|(share, level)| share * level));
                    breadth.push(parts.map(|(share, level)| share * level.sqrt()).sum::<f64>().powi(2));
                    genes.push(gene.index as f64);
                    used.push(sum(&gene.fit.leverage));
                }
            })?;
        let [left, changes, shares, breadth, mut used, genes] = [0, 1, 2, 3, 4, 5]
            .map(|part| blocks.iter().flat_map(|block| &block[part]).copied().collect::<Vec<f64>>());
        Ok(Residuals {
            left: Matrix::new(used.len(), samples, left),
            changes: Matrix::new(used.len(), samples, changes),
            shares: Matrix::new(used.len(), types, shares),
            breadth,
            genes: genes.iter().map(|&gene| gene as usize).collect(),
            df: samples as f64 - median(&mut used),
        })
    }
}

fn find(residuals: &Residuals, design_effect: f64, progress: &Progress) -> Result<Found, Cancelled> {
    let Residuals { left, changes, df, .. } = residuals;
    let (genes, samples) = (left.rows(), left.cols());
    let [within, between, loadings] = [samples, samples, genes].map(|length| Matrix::zeros(0, length));
    let none = Found { within, between, loadings, variances: Vec::new() };
    let most = MOST.min((df / DF_EACH) as usize).min(genes / GENES_EACH);
    if most == 0 {
        return Ok(none);
    }
    let (directions, eigenvalues) = leading_directions(left, most + SPARE, POWER_STEPS, progress)?;

    // The edge of the Marchenko-Pastur law.
    let edge = MARGIN * design_effect * (1.0 + (df / genes as f64).sqrt()).powi(2);
    let (mut rest, mut count) = (dot(left.values(), left.values()) / genes as f64, 0);
    while count < most.min(eigenvalues.len()) && eigenvalues[count] > edge * rest / (df - count as f64) {
        rest -= eigenvalues[count];
        count += 1;
    }
    if count == 0 {
        return Ok(none);
    }
    let noise = (rest / (df - count as f64)).max(1e-6 * eigenvalues[0]);
    let within = Matrix::from_rows(samples, directions.iter_rows().take(count));
    let loadings = within.times_transposed(left);
    let slopes = regress_robustly(changes, &loadings.transposed());
    // Noise in the loadings flattens the regression.
    let reliability = |j: usize| (1.0 - noise / eigenvalues[j]).max(LEAST_RELIABILITY);
    let between = Matrix::from_fn(count, samples, |j, i| slopes[(j, i)] / reliability(j));

    let variance =
        |loadings: &[f64]| (dot(loadings, loadings) / genes as f64 / noise - 1.0).max(LEAST_VARIANCE);
    Ok(Found { within, between, variances: loadings.iter_rows().map(variance).collect(), loadings })
}

/// The coefficients (in rows) of each gene's `responses` on its `loadings`; a gene far from the fit loses weight.
fn regress_robustly(responses: &Matrix, loadings: &Matrix) -> Matrix {
    let (genes, count) = (loadings.rows(), loadings.cols());
    let (by_sample, by_factor) = (responses.transposed(), loadings.transposed());
    let mut coefficients = Matrix::zeros(count, responses.cols());
    let mut fitted = vec![0.0; responses.cols()];
    for _ in 0..ROBUST_STEPS {
        let misfit = |gene: usize| {
            combine_rows(loadings.row(gene), coefficients.values(), &mut fitted);
            add_scaled(&mut fitted, -1.0, responses.row(gene));
            dot(&fitted, &fitted)
        };
        let misfits: Vec<f64> = (0..genes).map(misfit).collect();
        let limit = MISFIT_LIMIT * median(&mut misfits.clone()) + 1e-12 * mean(&misfits) + f64::MIN_POSITIVE;
        let weighted =
            Matrix::from_fn(count, genes, |j, gene| by_factor[(j, gene)] * limit / misfits[gene].max(limit));
        let mut gram = weighted.times_transposed(&by_factor);
        cholesky::factor(gram.values_mut(), count);
        let mut solved = by_sample.times_transposed(&weighted);
        solved.values_mut().chunks_exact_mut(count).for_each(|row| cholesky::solve(gram.values(), row));
        coefficients = solved.transposed();
    }
    coefficients
}
