//! Hidden factors: whatever moves many genes together and is neither the cell mix nor a covariate.
//!
//! Loadings come from residuals that have the tested effects taken out, so true changes make no factor.
//! How far a factor also runs along the tested effects is then read from the genes that look unchanged.

use super::Learner;
use crate::gene::Gene;
use crate::layout::Layout;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky, combine_rows, row_products};
use crate::order::Order;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::search::Search;
use crate::stats::{mean, median};

const MOST: usize = 20;
const POWER_STEPS: usize = 5;
/// How far a factor's eigenvalue must exceed the largest of pure noise.
const MARGIN: f64 = 1.15;

/// Genes' standardised residuals, and what their fitted changes add to the fitted values on that scale.
struct Residuals {
    left: Matrix,
    changes: Matrix,
    /// The residual degrees of freedom of a typical gene.
    df: f64,
    /// How much larger than 1 an eigenvalue can be because samples share subjects.
    design_effect: f64,
}

impl Learner<'_> {
    pub(super) fn find_factors(&mut self, progress: &Progress) -> Result<(), Cancelled> {
        let (scratch, samples) = (|layout: &Layout| Search::new(layout), self.layout.samples());
        let empty = |_: &Gene| [(); 3].map(|()| Vec::new());
        let blocks =
            self.gather(self.fits.len(), progress, scratch, empty, |gene, search, [left, changes, used]| {
                gene.settle();
                let (moved, misfit) = search.fit_unchanged(gene);
                if misfit.is_finite() {
                    let roots = gene.noise.weights.iter().map(|weight| weight.sqrt());
                    left.extend(
                        gene.residuals.iter().zip(roots.clone()).map(|(residual, root)| residual * root),
                    );
                    changes.extend(moved.iter().zip(roots).map(|(moved, root)| -moved * root));
                    used.push(sum(&gene.noise.leverage));
                }
            })?;
        let [left, changes, mut used] =
            [0, 1, 2].map(|part| blocks.iter().flat_map(|block| &block[part]).copied().collect::<Vec<f64>>());
        let largest_subject = self.layout.subjects.iter().map(Vec::len).max().unwrap_or(1);
        let residuals = Residuals {
            left: Matrix::new(used.len(), samples, left),
            changes: Matrix::new(used.len(), samples, changes),
            df: samples as f64 - median(&mut used),
            design_effect: 1.0 + (largest_subject - 1) as f64 * self.priors.subject_share.0,
        };
        let (mut factors, variances) = find(&residuals, progress)?;
        for factor in factors.values_mut().chunks_exact_mut(samples) {
            factor
                .iter_mut()
                .zip(&self.priors.sample_noise)
                .for_each(|(value, noise)| *value *= noise.sqrt());
        }
        (self.priors.factors, self.priors.factor_variance) = (factors, variances);
        Ok(())
    }
}

/// The factors in rows, and the variance of their loadings relative to the noise that they leave.
fn find(residuals: &Residuals, progress: &Progress) -> Result<(Matrix, Vec<f64>), Cancelled> {
    let Residuals { left, df, design_effect, .. } = residuals;
    let (genes, samples) = (left.rows(), left.cols());
    let most = MOST.min((df / 3.0) as usize).min(genes / 20);
    if most == 0 {
        return Ok((Matrix::zeros(0, samples), Vec::new()));
    }
    let (directions, eigenvalues) = leading_directions(left, most + 4, progress)?;

    // The edge of the Marchenko-Pastur law.
    let edge = MARGIN * design_effect * (1.0 + (df / genes as f64).sqrt()).powi(2);
    let (mut rest, mut count) = (dot(left.values(), left.values()) / genes as f64, 0);
    while count < most.min(eigenvalues.len()) && eigenvalues[count] > edge * rest / (df - count as f64) {
        rest -= eigenvalues[count];
        count += 1;
    }
    if count == 0 {
        return Ok((Matrix::zeros(0, samples), Vec::new()));
    }
    let noise = (rest / (df - count as f64)).max(1e-6 * eigenvalues[0]);
    let mut factors = Matrix::from_rows(samples, directions.iter_rows().take(count));
    let along_changes = regress_robustly(&residuals.changes, &left.times_transposed(&factors));
    for (j, eigenvalue) in eigenvalues[..count].iter().enumerate() {
        // Noise in the loadings flattens the regression by this much.
        let reliability = (1.0 - noise / eigenvalue).max(0.5);
        add_scaled(factors.row_mut(j), 1.0 / reliability, along_changes.row(j));
    }
    Ok((factors, eigenvalues[..count].iter().map(|value| (value / noise - 1.0).max(0.1)).collect()))
}

/// The leading eigenvectors (in rows) and eigenvalues of the rows' mean outer product, by subspace iteration.
fn leading_directions(
    rows: &Matrix,
    count: usize,
    progress: &Progress,
) -> Result<(Matrix, Vec<f64>), Cancelled> {
    let by_sample = rows.transposed();
    let mut basis = Matrix::from_rows(rows.cols(), rows.iter_rows().step_by(rows.rows() / count).take(count));

    for _ in 0..POWER_STEPS {
        let image = product(&product(&basis, rows), &by_sample);
        basis = orthonormal(&image);
        progress.check()?;
    }

    let (rotation, squares) = principal_axes(&product(&basis, rows));
    Ok((
        product(&rotation, &basis.transposed()),
        squares.iter().map(|square| square / rows.rows() as f64).collect(),
    ))
}

/// `a × bᵀ`.
fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let mut out = Matrix::zeros(a.rows(), b.rows());
    let blocks = out.values_mut().chunks_mut(4 * b.rows()).zip(a.values().chunks(4 * a.cols()));
    parallel::for_each(blocks, |(out, rows)| row_products(rows, b.values(), b.cols(), out));
    out
}

/// The eigenvectors (in rows) and eigenvalues of `rows × rowsᵀ` that are not rounding, largest first.
fn principal_axes(rows: &Matrix) -> (Matrix, Vec<f64>) {
    let eigen = rows.times_transposed(rows).to_nalgebra().symmetric_eigen();
    let values = &eigen.eigenvalues;
    let mut order: Vec<usize> = (0..values.len()).filter(|&j| values[j] > 1e-12 * values.max()).collect();
    order.order_by(|&a, &b| values[b].total_cmp(&values[a]));
    let axes = Matrix::from_fn(order.len(), values.len(), |row, col| eigen.eigenvectors[(col, order[row])]);
    (axes, order.iter().map(|&j| values[j]).collect())
}

fn orthonormal(rows: &Matrix) -> Matrix {
    let (axes, squares) = principal_axes(rows);
    let mut basis = Matrix::zeros(axes.rows(), rows.cols());
    for (j, square) in squares.iter().enumerate() {
        let weights: Vec<f64> = axes.row(j).iter().map(|weight| weight / square.sqrt()).collect();
        combine_rows(&weights, rows.values(), basis.row_mut(j));
    }
    basis
}

/// The coefficients (in rows) of each gene's `responses` on its `loadings`; a gene far from the fit loses weight.
fn regress_robustly(responses: &Matrix, loadings: &Matrix) -> Matrix {
    let (genes, count) = (loadings.rows(), loadings.cols());
    let (by_sample, by_factor) = (responses.transposed(), loadings.transposed());
    let mut coefficients = Matrix::zeros(count, responses.cols());
    let mut fitted = vec![0.0; responses.cols()];
    for _ in 0..4 {
        let misfit = |gene: usize| {
            combine_rows(loadings.row(gene), coefficients.values(), &mut fitted);
            add_scaled(&mut fitted, -1.0, responses.row(gene));
            dot(&fitted, &fitted)
        };
        let misfits: Vec<f64> = (0..genes).map(misfit).collect();
        let limit = 3.0 * median(&mut misfits.clone()) + 1e-12 * mean(&misfits) + f64::MIN_POSITIVE;
        let weighted =
            Matrix::from_fn(count, genes, |j, gene| by_factor[(j, gene)] * limit / misfits[gene].max(limit));
        let mut gram = weighted.times_transposed(&by_factor);
        cholesky::factor(gram.values_mut(), count);
        let mut solved = product(&by_sample, &weighted);
        solved.values_mut().chunks_exact_mut(count).for_each(|row| cholesky::solve(gram.values(), row));
        coefficients = solved.transposed();
    }
    coefficients
}
