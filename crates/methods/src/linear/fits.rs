//! Every gene's ordinary least-squares fit on one design.

use std::ops::Range;

use super::{BLOCK, TASK, Tests, joint_test, reference_levels};
use crate::linalg::simd::dot;
use crate::linalg::{LeastSquares, Matrix, row_products};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Extra};
use crate::stats::quantile;
use crate::study::{Expression, MixtureModel, Study};

/// Residual squares below this share of the fitted ones are rounding error.
const EXACT_FIT: f64 = 1e-24;

/// What the tests need of each gene's fit.
pub struct Fits {
    /// A row for each gene, in the order of [`Fit`]'s fields.
    rows: Matrix,
    types: usize,
    /// The tested coefficients' covariance for a residual variance of 1.
    pub covariance: Matrix,
    pub residual_df: f64,
}

#[derive(Clone, Copy)]
pub struct Fit<'a> {
    pub variance: f64,
    /// The sum of squares that the tested columns explain.
    pub explained: f64,
    /// Each cell type's level in a typical reference sample.
    pub levels: &'a [f64],
    pub tested: &'a [f64],
}

impl Fits {
    pub fn new(study: &Study, model: &MixtureModel, progress: &Progress) -> Result<Self, Cancelled> {
        let levels = reference_levels(study, model);
        let regression =
            Regression { columns: &model.columns, solver: &model.solver, tested: model.all_tested(), levels };
        Self::fit(&study.expression, &regression, progress)
    }

    /// Fits `samples` alone on `columns`, which `solver` has factored. Every coefficient counts as tested.
    pub fn of_samples(
        expression: &Expression,
        samples: &[usize],
        columns: &Matrix,
        solver: &LeastSquares,
        progress: &Progress,
    ) -> Result<Self, Cancelled> {
        let regression = Regression { columns, solver, tested: 0..columns.rows(), levels: Matrix::default() };
        let expression = expression.select_samples(samples);
        Self::fit(&expression, &regression, progress)
    }

    fn fit(expression: &Expression, regression: &Regression, progress: &Progress) -> Result<Self, Cancelled> {
        let Regression { columns, solver, tested, levels } = regression;
        let (size, samples, residual_df) = (columns.rows(), columns.cols(), solver.residual_df() as f64);
        let readout = regression.readout();
        let width = 2 + readout.rows();
        let mut rows = Matrix::zeros(expression.genes(), width);
        let scratch = || [BLOCK * samples, BLOCK * size].map(|n| vec![0.0; n]);
        fill_blocks(
            rows.values_mut(),
            width,
            TASK,
            progress,
            scratch,
            |[block, projections], genes, out| {
                for (first, out) in genes.step_by(BLOCK).zip(out.chunks_mut(BLOCK * width)) {
                    let count = out.len() / width;
                    let (block, projections) =
                        (&mut block[..count * samples], &mut projections[..count * size]);
                    block
                        .chunks_exact_mut(samples)
                        .zip(first..)
                        .for_each(|(to, gene)| expression.read(gene, to));
                    solver.project(block, projections);
                    let fits = block.chunks_exact(samples).zip(projections.chunks_exact(size));
                    for ((response, projection), out) in fits.zip(out.chunks_exact_mut(width)) {
                        let squares = solver.residual_squares(response, projection);
                        let exact = squares < EXACT_FIT * dot(projection, projection);
                        out[0] = if exact { 0.0 } else { squares / residual_df };
                        out[1] = dot(&projection[tested.clone()], &projection[tested.clone()]);
                        row_products(projection, readout.values(), size, &mut out[2..]);
                    }
                }
            },
        )?;
        let tested: Vec<usize> = tested.clone().collect();
        let covariance = solver.covariance().select_rows(&tested).select_columns(&tested);
        Ok(Self { rows, types: levels.rows(), covariance, residual_df })
    }

    pub fn genes(&self) -> usize {
        self.rows.rows()
    }

    #[inline]
    pub fn get(&self, gene: usize) -> Fit<'_> {
        let row = self.rows.row(gene);
        let (levels, tested) = row[2..].split_at(self.types);
        Fit { variance: row[0], explained: row[1], levels, tested }
    }

    pub fn variances(&self) -> Vec<f64> {
        self.rows.column(0).collect()
    }

    /// The residual variances, with the lowest tenth raised to the tenth percentile as in TOAST.
    pub fn floored_variances(&self) -> Vec<f64> {
        let floor = quantile(&mut self.variances(), 0.1);
        self.rows.column(0).map(|variance| variance.max(floor)).collect()
    }

    /// Tests each gene in each cell type, given its residual variance. Leaves the FDR to the caller.
    pub fn test(
        &self,
        study: &Study,
        tests: &Tests,
        variances: &[f64],
        progress: &Progress,
    ) -> Result<Effects, Cancelled> {
        let mut effects = Effects::empty(self.genes(), &study.cell_types);
        let scratch = || tests.scratch();
        fill_blocks(&mut effects.estimates, self.types, TASK, progress, scratch, |scratch, genes, out| {
            for (gene, out) in genes.zip(out.chunks_exact_mut(self.types)) {
                let Fit { levels, tested, .. } = self.get(gene);
                tests.report(levels, tested, self.covariance.values(), variances[gene], scratch, out);
            }
        })?;
        Ok(effects)
    }

    /// The F test of all cell types at once, given each gene's residual variance.
    pub fn joint_test(&self, variances: &[f64]) -> Vec<Extra> {
        let tested = self.covariance.rows() as f64;
        let statistic = |(gene, &variance): (usize, &f64)| {
            if variance > 0.0 { self.get(gene).explained / (tested * variance) } else { f64::NAN }
        };
        joint_test(variances.iter().enumerate().map(statistic).collect(), tested, self.residual_df)
    }
}

struct Regression<'a> {
    columns: &'a Matrix,
    solver: &'a LeastSquares,
    tested: Range<usize>,
    /// A row of weights on the coefficients for each cell type.
    levels: Matrix,
}

impl Regression<'_> {
    /// Weights on a projection that give the reference levels and the tested coefficients.
    fn readout(&self) -> Matrix {
        let size = self.columns.rows();
        let unit = |j: usize| (0..size).map(|i| f64::from(i == j)).collect::<Vec<f64>>();
        let mut weights = Vec::from_iter(self.levels.iter_rows().map(<[f64]>::to_vec));
        weights.extend(self.tested.clone().map(unit));
        self.solver.on_projection(&Matrix::from_rows(size, weights))
    }
}
