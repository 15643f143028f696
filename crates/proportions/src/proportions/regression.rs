//! The estimators that regress each sample on a signature.

use super::dwls::{Dwls, Stop};
use super::matched::{Matched, closed_rows};
use super::rpc::Huber;
use super::svr::Svr;
use super::{Estimated, Estimator, EstimatorOptions, Mixtures, ProportionsError, Uncertainty, icedt, logfit};
use crate::linalg::{Matrix, Nnls, WeightedGram, cholesky, combine_rows, row_products};
use crate::progress::Progress;
use crate::stats::median;
use crate::study::DataKind;

pub(super) fn estimate(
    estimator: Estimator,
    mixtures: &Mixtures,
    matched: &mut Matched,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let mut cell_types = matched.cell_types.clone();
    let is_expression = mixtures.kind != DataKind::Methylation;
    let own_share = if estimator == Estimator::Logfit { 1.0 } else { 0.0 };
    // Whichever estimator gives the shares, LogFit says how sure they are and how well the reference suits.
    let logs = is_expression.then(|| logfit::fit(matched, &progress.part(own_share))).transpose()?;
    let columns = |genes: &[usize]| matched.columns.select_columns(genes);
    let amounts = match estimator {
        Estimator::Logfit => logs.iter().flat_map(|logs| logs.amounts.clone()).collect(),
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
        Estimator::Icedt => icedt::estimate(mixtures, matched, &mut cell_types, options, progress)?,
        _ => nonnegative_fits(matched, progress)?,
    };
    let proportions = closed_rows(amounts, mixtures, estimator)?;
    // ICeD-T's tumour, which has no signature, comes first.
    let unsigned = cell_types.len() - matched.cell_types.len();
    let linear_fit = |(i, row): (usize, &[f64])| matched.sample_fit(i, &row[unsigned..]);
    let fits: Vec<_> = match &logs {
        Some(logs) if estimator == Estimator::Logfit => logs.fits.clone(),
        _ => proportions.iter_rows().enumerate().map(linear_fit).collect(),
    };
    let correlations =
        logs.as_ref().map_or(&fits, |logs| &logs.fits).iter().map(|fit| fit.correlation.max(-1.0));
    let typical_fit = Some(median(&mut correlations.collect::<Vec<_>>()));
    let uncertainty = (unsigned == 0).then(|| match logs {
        Some(logs) => Uncertainty::around(&proportions, logs),
        None => Uncertainty::linear(matched, &proportions),
    });
    let report = matched.report();
    let mut signature_genes = matched.bulk_rows.clone();
    signature_genes.sort_unstable();
    Ok(Estimated {
        fits,
        typical_fit,
        uncertainty,
        overlap: Some(matched.overlap.clone()),
        signature_genes: Some(signature_genes),
        notices: matched.notices.iter().cloned().chain(report.doubt()).collect(),
        signature: Some(report),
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
