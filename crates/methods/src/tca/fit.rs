//! TCA's alternation between the means and the variances, with a gene in each lane.

use std::f64::consts::TAU;
use std::ops::Range;

use super::{Options, VarianceFit};
use crate::linalg::simd::{LANES, Lanes, ln_positive};
use crate::linalg::{Matrix, Nnls};
use crate::linear::{
    NormalEquations, WeightedDesign, WeightedFit, extract, gather, insert, lane_dot, lane_groups, lane_sum,
    read_lanes, scatter, zeros, zip_into,
};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
use crate::study::{MixtureModel, Study};

/// Genes in one parallel task.
pub const TASK: usize = 32;
const LEAST_VARIANCE: f64 = 1e-4;
/// Keeps the weights of the moment fit finite.
const LEAST_MISFIT: f64 = 1e-6;
/// Passes stop when the log-likelihood gains less than this share of itself.
const TOLERANCE: f64 = 1e-3;

pub struct Problem<'a> {
    pub study: &'a Study,
    pub options: &'a Options,
    means: WeightedDesign,
    /// The squared proportions, and ones for the noise.
    pub squares: Matrix,
    variances: WeightedDesign,
}

pub struct Fit {
    /// For each gene: coefficients, the cell types' variances, its own noise, and the scale that it was divided by.
    pub rows: Matrix,
    /// τ², which all genes share.
    pub noise: f64,
    pub passes: u32,
    pub log_likelihood: f64,
}

impl Fit {
    /// For each gene, in the data's units: the coefficients, the cell types' variances and the shared noise.
    pub fn parameters(&self, coefficients: usize) -> Matrix {
        let width = self.rows.cols() - 1;
        Matrix::from_fn(self.rows.rows(), width, |gene, j| {
            let scale = self.rows[(gene, width)];
            let value = if j == width - 1 { self.noise } else { self.rows[(gene, j)] };
            value * if j < coefficients { scale } else { scale * scale }
        })
    }
}

impl<'a> Problem<'a> {
    pub fn new(study: &'a Study, model: &MixtureModel, options: &'a Options) -> Self {
        let types = study.cell_types.len();
        let square = |k, sample| if k < types { study.proportions[(sample, k)].powi(2) } else { 1.0 };
        let squares = Matrix::from_fn(types + 1, study.samples.len(), square);
        let variances = WeightedDesign::new(&squares);
        Self { study, options, means: WeightedDesign::new(&model.columns), squares, variances }
    }

    pub fn fit(&self, progress: &Progress) -> Result<Fit, Cancelled> {
        let width = self.means.size() + self.variances.size() + 1;
        let rows = Matrix::filled(self.study.genes(), width, 1.0);
        let mut fit = Fit { rows, noise: 0.0, passes: 0, log_likelihood: f64::NEG_INFINITY };
        let mut left = 1.0;
        while fit.passes < self.options.max_passes {
            let share = left / f64::from(self.options.max_passes.min(fit.passes + 4) - fit.passes);
            left -= share;
            self.update(&mut fit, &progress.part(0.75 * share))?;
            let reached = self.log_likelihood(&fit, &progress.part(0.25 * share))?;
            if reached - std::mem::replace(&mut fit.log_likelihood, reached) < TOLERANCE * reached.abs() {
                break;
            }
        }
        progress.advance(left)?;
        Ok(fit)
    }

    fn update(&self, fit: &mut Fit, progress: &Progress) -> Result<(), Cancelled> {
        let (width, noise, first) = (fit.rows.cols(), fit.noise, fit.passes == 0);
        fill_blocks(
            fit.rows.values_mut(),
            width,
            TASK,
            progress,
            || Genes::new(self),
            |lanes, genes, rows| {
                for (genes, rows) in lane_groups(genes).zip(rows.chunks_mut(LANES * width)) {
                    lanes.read(genes, rows, noise);
                    lanes.update(first);
                    scatter(&lanes.parameters, rows);
                }
            },
        )?;
        let own: Vec<f64> = fit.rows.column(width - 2).filter(|noise| noise.is_finite()).collect();
        fit.noise = own.iter().sum::<f64>() / own.len() as f64;
        fit.passes += 1;
        Ok(())
    }

    fn log_likelihood(&self, fit: &Fit, progress: &Progress) -> Result<f64, Cancelled> {
        let width = fit.rows.cols();
        let sums = map_blocks(
            fit.rows.rows(),
            TASK,
            progress,
            || Genes::new(self),
            |lanes, genes| {
                let sum = |genes: Range<usize>| {
                    lanes.read(
                        genes.clone(),
                        &fit.rows.values()[genes.start * width..genes.end * width],
                        fit.noise,
                    );
                    lanes.log_likelihood().to_array()[..genes.len()]
                        .iter()
                        .filter(|l| l.is_finite())
                        .sum::<f64>()
                };
                lane_groups(genes).map(sum).sum::<f64>()
            },
        )?;
        Ok(sums.iter().sum())
    }
}

/// The working space of `LANES` genes.
pub struct Genes<'a> {
    problem: &'a Problem<'a>,
    pub means: WeightedFit<'a>,
    spreads: NormalEquations<'a>,
    /// As in a row of [`Fit::rows`].
    parameters: Vec<Lanes>,
    values: Vec<Lanes>,
    variances: Vec<Lanes>,
    weights: Vec<Lanes>,
    rows: Vec<f64>,
    nnls: Nnls,
    one_gene: [Vec<f64>; 3],
}

impl<'a> Genes<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let (samples, size) = (problem.study.samples.len(), problem.variances.size());
        let [values, variances, weights] = [samples; 3].map(zeros);
        Self {
            problem,
            means: WeightedFit::new(&problem.means),
            spreads: NormalEquations::new(&problem.variances),
            parameters: zeros(problem.means.size() + size + 1),
            values,
            variances,
            weights,
            rows: vec![0.0; LANES * samples],
            nnls: Nnls::new(size),
            one_gene: [size * size, size, size].map(|length| vec![0.0; length]),
        }
    }

    /// Reads the genes, and sets each sample's variance from their `rows` and the shared `noise`.
    fn read(&mut self, genes: Range<usize>, rows: &[f64], noise: f64) {
        let last = self.parameters.len() - 1;
        gather(rows, &mut self.parameters);
        read_lanes(&self.problem.study.expression, genes, &mut self.rows, &mut self.values);
        let unit = 1.0 / self.parameters[last];
        self.values.iter_mut().for_each(|value| *value *= unit);
        self.parameters[last - 1] = Lanes::splat(noise);
        self.problem
            .variances
            .predict(&self.parameters[self.problem.means.size()..last], &mut self.variances);
    }

    fn fit_means(&mut self) {
        self.weights.iter_mut().zip(&self.variances).for_each(|(weight, &variance)| *weight = 1.0 / variance);
        self.means.fit(&self.weights, &self.values);
    }

    fn update(&mut self, first: bool) {
        self.fit_means();
        let (size, options) = (self.problem.means.size(), self.problem.options);
        let mut unit = Lanes::ONE;
        if first && options.standardise {
            let [noise, total] = [&self.means.residuals, &self.values].map(|values| lane_dot(values, values));
            let scale = (noise.fast_max(1e-16 * total) / self.values.len() as f64).sqrt();
            self.parameters[size + self.problem.variances.size()] = scale;
            unit = 1.0 / scale;
        }
        self.parameters.iter_mut().zip(&self.means.coefficients).for_each(|(to, &value)| *to = value * unit);

        let squares = &mut self.means.residuals;
        squares.iter_mut().for_each(|residual| *residual = (*residual * unit) * (*residual * unit));
        match options.variance_fit {
            _ if first => self.weights.fill(Lanes::ONE),
            VarianceFit::Likelihood => self.weights.iter_mut().for_each(|weight| *weight *= *weight),
            VarianceFit::Moments => {
                zip_into(&mut self.weights, squares, &self.variances, |square, variance| {
                    let misfit = (square - variance).abs().fast_max(Lanes::splat(LEAST_MISFIT));
                    1.0 / (misfit * misfit)
                })
            }
        }
        self.spreads.fill(&self.weights, squares);
        (0..LANES).for_each(|lane| self.solve_variances(lane));
    }

    /// Least squares with every variance at least [`LEAST_VARIANCE`].
    fn solve_variances(&mut self, lane: usize) {
        let [gram, moments, excess] = &mut self.one_gene;
        extract(&self.spreads.gram, lane, gram);
        extract(&self.spreads.moments, lane, moments);
        for (moment, row) in moments.iter_mut().zip(gram.chunks_exact(excess.len())) {
            *moment -= LEAST_VARIANCE * row.iter().sum::<f64>();
        }
        self.nnls.solve(gram, moments, excess);
        excess.iter_mut().for_each(|variance| *variance += LEAST_VARIANCE);
        insert(excess, lane, &mut self.parameters[self.problem.means.size()..]);
    }

    fn log_likelihood(&mut self) -> Lanes {
        let residuals = &mut self.means.residuals;
        self.problem.means.residuals(&self.values, &self.parameters[..self.problem.means.size()], residuals);
        let misfit = lane_sum(residuals.iter().zip(&self.variances).map(|(&r, &variance)| r * r / variance));
        // One logarithm serves four variances; more could overflow.
        let logs =
            self.variances.chunks(4).map(|four| ln_positive(four.iter().fold(Lanes::ONE, |all, &v| all * v)));
        -0.5 * (misfit + lane_sum(logs) + TAU.ln() * residuals.len() as f64)
    }

    /// Leaves the fit that is tested in `means`, and returns its residual sum of squares.
    pub fn test(&mut self, genes: Range<usize>, rows: &[f64], noise: f64) -> Lanes {
        self.read(genes, rows, noise);
        self.fit_means();
        self.means.invert();
        if self.problem.options.stray_intercept {
            self.means.add_stray_intercept(&self.weights);
        }
        self.means.residual_squares(&self.weights, &self.values)
    }
}
