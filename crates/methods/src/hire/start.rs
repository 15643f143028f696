//! A random start: proportions and profiles fitted to each other in turn.

use rand::RngExt;
use rand_distr::Exp1;

use super::em::Parameters;
use crate::linalg::Simplex;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{LeastSquares, Matrix, Nnls};
use crate::progress::{Cancelled, Progress};
use crate::stats::random::{order_by_id, stream};
use crate::study::Expression;

/// The alternation stops when the residual sum of squares falls by less than this.
const TOLERANCE: f64 = 0.1;
const MOST_ROUNDS: usize = 300;
const FIRST_VARIANCE: f64 = 0.0025;

/// Proportions, samples in rows, that explain `values` (sites in rows) by profiles between 0 and 1.
pub fn proportions(
    values: &Matrix,
    samples: &[String],
    types: usize,
    seed: u32,
    index: usize,
    progress: &Progress,
) -> Result<Matrix, Cancelled> {
    let mut proportions = Matrix::zeros(samples.len(), types);
    let mut draws = stream(seed, "hire", index);
    for sample in order_by_id(samples) {
        // Dirichlet(2, …, 2): a gamma variable of shape 2 is the sum of two exponential ones.
        let row = proportions.row_mut(sample);
        row.fill_with(|| draws.sample::<f64, _>(Exp1) + draws.sample::<f64, _>(Exp1));
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|share| *share /= total);
    }

    let (by_sample, mut simplex, mut before) = (values.transposed(), Simplex::new(types), f64::INFINITY);
    for _ in 0..MOST_ROUNDS {
        let Some(profiles) = bounded_profiles(values, &proportions) else { break };
        let (gram, moments) = (profiles.times_transposed(&profiles), by_sample.times_transposed(&profiles));
        let fit = |(sample, y): (usize, &[f64])| {
            simplex.minimise(gram.values(), moments.row(sample), dot(y, y), proportions.row_mut(sample))
        };
        let squares: f64 = by_sample.iter_rows().enumerate().map(fit).sum();
        progress.check()?;
        if std::mem::replace(&mut before, squares) - squares < TOLERANCE {
            break;
        }
    }
    Ok(proportions)
}

/// Least squares within 0 and 1, a cell type in each row; None if the proportions are collinear.
///
/// The multipliers of the bounds solve a non-negative problem in the coefficients' covariance.
fn bounded_profiles(values: &Matrix, proportions: &Matrix) -> Option<Matrix> {
    let (solver, types) = (LeastSquares::factor(&proportions.transposed()).ok()?, proportions.cols());
    let covariance = solver.covariance();
    let sign = |bound: usize| if bound < types { 1.0 } else { -1.0 };
    let pushes = Matrix::from_fn(2 * types, types, |bound, k| sign(bound) * covariance[(bound % types, k)]);
    let dual = Matrix::from_fn(2 * types, 2 * types, |a, b| sign(b) * pushes[(a, b % types)]);
    let (mut nnls, mut excess, mut multipliers) =
        (Nnls::new(2 * types), vec![0.0; 2 * types], vec![0.0; 2 * types]);

    let mut profiles = Matrix::zeros(values.rows(), types);
    for (site, projection) in values.times_transposed(solver.basis()).iter_rows().enumerate() {
        let levels = profiles.row_mut(site);
        solver.solve(projection, levels);
        levels
            .iter()
            .enumerate()
            .for_each(|(k, level)| (excess[k], excess[types + k]) = (-level, level - 1.0));
        if excess.iter().any(|&excess| excess > 0.0) {
            multipliers.fill(0.0);
            nnls.refine(dual.values(), &excess, &mut multipliers);
            pushes.iter_rows().zip(&multipliers).for_each(|(push, &size)| add_scaled(levels, size, push));
        }
    }
    Some(profiles.transposed())
}

/// Each site's least-squares levels under `proportions`; None if those are collinear.
pub fn parameters(sites: &Expression, proportions: Matrix) -> Option<Parameters> {
    let (solver, types) = (LeastSquares::factor(&proportions.transposed()).ok()?, proportions.cols());
    let (mut values, mut projection) = (vec![0.0; sites.samples()], vec![0.0; types]);
    let mut levels = Matrix::zeros(sites.genes(), types);
    for site in 0..sites.genes() {
        sites.read(site, &mut values);
        solver.project(&values, &mut projection);
        solver.solve(&projection, levels.row_mut(site));
    }
    Some(Parameters {
        proportions,
        levels,
        variances: Matrix::filled(sites.genes(), types + 1, FIRST_VARIANCE),
    })
}
