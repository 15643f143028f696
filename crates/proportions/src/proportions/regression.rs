//! The estimators that regress each sample on a signature.

use super::dwls::{Dwls, Stop};
use super::matched::{Matched, closed_rows};
use super::rpc::Huber;
use super::svr::Svr;
use super::{Estimated, Estimator, EstimatorOptions, Mixtures, ProportionsError, icedt};
use crate::linalg::{Matrix, Nnls, WeightedGram, cholesky, combine_rows, row_products};
use crate::progress::Progress;

pub(super) fn estimate(
    estimator: Estimator,
    mixtures: &Mixtures,
    mut matched: Matched,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let mut cell_types = matched.cell_types.clone();
    let columns = |genes: &[usize]| matched.columns.select_columns(genes);
    let amounts = match estimator {
        Estimator::Dwls => {
            let stop = if options.converge { Stop::CONVERGED } else { Stop::PUBLISHED };
            let prepare = |genes: &[usize]| Dwls::new(&columns(genes), stop, options.seed);
            matched.fit_each(progress, prepare, |dwls, _, sample| {
                let mut proportions = vec![0.0; cell_types.len()];
                dwls.solve(sample, &mut dwls.scratch(), &mut proportions).then_some(proportions)
            })?
        }
        Estimator::Rpc => matched.fit_each(
            progress,
            |genes| Huber::new(&columns(genes)),
            |huber, _, sample| huber.fit(sample),
        )?,
        Estimator::Svr => {
            let prepare = |genes: &[usize]| Svr::new(columns(genes), options.svr_scale_each_type);
            matched.fit_each(progress, prepare, |svr, _, sample| svr.fit(sample))?
        }
        Estimator::Icedt => icedt::estimate(mixtures, &mut matched, &mut cell_types, options, progress)?,
        _ => nonnegative_fits(&matched, progress)?,
    };
    let proportions = closed_rows(amounts, mixtures, estimator)?;
    // ICeD-T's tumour, which has no signature, comes first.
    let unsigned = cell_types.len() - matched.cell_types.len();
    let fits =
        proportions.iter_rows().enumerate().map(|(i, row)| matched.sample_fit(i, &row[unsigned..])).collect();
    let report = matched.report();
    matched.notices.extend(report.doubt());
    matched.bulk_rows.sort_unstable();
    Ok(Estimated {
        fits,
        overlap: Some(matched.overlap),
        signature_genes: Some(matched.bulk_rows),
        signature: Some(report),
        notices: matched.notices,
        ..Estimated::new(estimator, mixtures, cell_types, proportions)
    })
}

/// Each sample's non-negative least squares coefficients, in the units of the data.
pub(super) fn nonnegative_fits(
    matched: &Matched,
    progress: &Progress,
) -> Result<Vec<Option<Vec<f64>>>, ProportionsError> {
    let prepare = |genes: &[usize]| Regression::new(matched.columns.select_columns(genes));
    Ok(matched.fit_each(progress, prepare, |regression, _, sample| {
        let mut amounts = vec![0.0; regression.size()];
        regression.nonnegative(sample, &mut regression.scratch(), &mut amounts);
        Some(amounts)
    })?)
}

/// Weighted least squares on one design, for many responses and weights.
#[derive(Clone, Debug)]
pub(super) struct Regression {
    /// A design column in each row.
    pub columns: Matrix,
    pub gram: WeightedGram,
}

/// The normal equations of one fit.
#[derive(Clone, Debug)]
pub(super) struct Equations {
    /// 1 until they are set.
    pub weights: Vec<f64>,
    pub matrix: Vec<f64>,
    pub right: Vec<f64>,
    weighted: Vec<f64>,
    nnls: Nnls,
}

impl Regression {
    pub fn new(columns: Matrix) -> Self {
        Self { gram: WeightedGram::new(&columns), columns }
    }

    /// The design with a last column of ones.
    pub fn with_intercept(columns: &Matrix) -> Self {
        let ones = vec![1.0; columns.cols()];
        Self::new(Matrix::from_rows(columns.cols(), columns.iter_rows().chain([&ones[..]])))
    }

    pub fn size(&self) -> usize {
        self.columns.rows()
    }

    pub fn genes(&self) -> usize {
        self.columns.cols()
    }

    pub fn scratch(&self) -> Equations {
        let (size, genes) = (self.size(), self.genes());
        Equations {
            weights: vec![1.0; genes],
            matrix: vec![0.0; size * size],
            right: vec![0.0; size],
            weighted: vec![0.0; genes],
            nnls: Nnls::new(size),
        }
    }

    /// `out = X'values`.
    pub fn project(&self, values: &[f64], out: &mut [f64]) {
        row_products(values, self.columns.values(), self.genes(), out);
    }

    pub fn fitted(&self, coefficients: &[f64], out: &mut [f64]) {
        combine_rows(coefficients, self.columns.values(), out);
    }

    pub fn residuals(&self, response: &[f64], coefficients: &[f64], out: &mut [f64]) {
        self.fitted(coefficients, out);
        out.iter_mut().zip(response).for_each(|(out, y)| *out = y - *out);
    }

    fn form(&self, response: &[f64], equations: &mut Equations) {
        let Equations { weights, matrix, right, weighted, .. } = equations;
        self.gram.fill(weights, matrix);
        weighted.iter_mut().zip(weights.iter().zip(response)).for_each(|(out, (w, y))| *out = w * y);
        self.project(weighted, right);
    }

    pub fn nonnegative(&self, response: &[f64], equations: &mut Equations, out: &mut [f64]) {
        self.form(response, equations);
        equations.nnls.solve(&equations.matrix, &equations.right, out);
    }

    /// None if the design is singular under these weights.
    pub fn unconstrained<'a>(&self, response: &[f64], equations: &'a mut Equations) -> Option<&'a [f64]> {
        self.form(response, equations);
        cholesky::factor(&mut equations.matrix, self.size());
        cholesky::solve(&equations.matrix, &mut equations.right);
        cholesky::succeeded(&equations.matrix, self.size()).then_some(&equations.right)
    }
}
