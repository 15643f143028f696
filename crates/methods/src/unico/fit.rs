//! Unico's steps, with a gene in each lane: scale, means, covariance, and the regression that is tested.

use std::ops::Range;

use super::cone::{Cone, triangle};
use super::{Options, Test};
use crate::linalg::simd::{LANES, Lanes};
use crate::linalg::{Matrix, Nnls};
use crate::linear::{
    NormalEquations, WeightedDesign, WeightedFit, extract, gather, insert, lane_dot, lane_sum, read_lanes,
    zeros, zip_into,
};
use crate::stats::quantile;
use crate::study::{MixtureModel, Study};

const MEAN_PASSES: usize = 2;
const COVARIANCE_PASSES: usize = 3;
/// In units of a gene's standard deviation, like the two below.
const LEAST_LEVEL: f64 = 1e-7;
pub const LEAST_ENTRY: f64 = 1e-4;
const LARGEST_ENTRY: f64 = 1e4;

pub struct Problem<'a> {
    study: &'a Study,
    options: &'a Options,
    means: WeightedDesign,
    /// Products of two proportions, which turn a packed covariance into each sample's variance.
    variances: WeightedDesign,
    tested: Range<usize>,
}

impl<'a> Problem<'a> {
    pub fn new(study: &'a Study, model: &MixtureModel, options: &'a Options) -> Self {
        let product = |(i, j, weight)| {
            study.proportions.iter_rows().map(|p: &[f64]| weight * (p[i] * p[j])).collect::<Vec<f64>>()
        };
        let products = Matrix::from_rows(study.samples.len(), triangle(study.cell_types.len()).map(product));
        let (means, variances) = (WeightedDesign::new(&model.columns), WeightedDesign::new(&products));
        Self { study, options, means, variances, tested: model.all_tested() }
    }
}

/// The working space and the results of `LANES` genes.
pub struct Genes<'a> {
    problem: &'a Problem<'a>,
    pub scale: Lanes,
    pub regression: WeightedFit<'a>,
    pub samples_used: Lanes,
    /// The weighted residual sum of squares of the tested regression.
    pub squares: Lanes,
    /// For the asymptotic test, each tested coefficient's variance.
    pub sandwich: Vec<Lanes>,
    values: Vec<Lanes>,
    /// 1 for a sample that is used, else 0.
    inliers: Vec<Lanes>,
    weights: Vec<Lanes>,
    means: Vec<Lanes>,
    residuals: Vec<Lanes>,
    squared_residuals: Vec<Lanes>,
    variances: Vec<Lanes>,
    covariance: Vec<Lanes>,
    packed: Vec<Lanes>,
    equations: NormalEquations<'a>,
    cone: Cone,
    converged: Lanes,
    nnls: Nnls,
    scratch: Vec<f64>,
}

impl<'a> Genes<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        let (samples, types) = (problem.study.samples.len(), problem.study.cell_types.len());
        let [values, inliers, weights, residuals, squared_residuals, variances] = [samples; 6].map(zeros);
        Self {
            problem,
            scale: Lanes::ONE,
            regression: WeightedFit::new(&problem.means),
            samples_used: Lanes::ZERO,
            squares: Lanes::ZERO,
            sandwich: zeros(problem.tested.len()),
            values,
            inliers,
            weights,
            means: zeros(problem.means.size()),
            residuals,
            squared_residuals,
            variances,
            covariance: zeros(types * types),
            packed: zeros(problem.variances.size()),
            equations: NormalEquations::new(&problem.variances),
            cone: Cone::new(types),
            converged: Lanes::ZERO,
            nnls: Nnls::new(types),
            scratch: vec![0.0; (LANES * samples).max(types * (types + 2))],
        }
    }

    pub fn fit(&mut self, genes: Range<usize>, covariances: Option<&Matrix>) {
        read_lanes(&self.problem.study.expression, genes.clone(), &mut self.scratch, &mut self.values);
        self.standardise();
        self.fit_means();
        self.converged = !Lanes::ZERO;
        match covariances {
            Some(given) => gather(
                &given.values()[genes.start * given.cols()..genes.end * given.cols()],
                &mut self.covariance,
            ),
            None => self.fit_covariance(),
        }
        self.regress();
    }

    pub fn converged(&self, lane: usize) -> bool {
        self.converged.to_bitmask() >> lane & 1 == 1
    }

    /// The coefficients of the means in the data's units, and then the covariance.
    pub fn parameters(&self, lane: usize, out: &mut [f64]) {
        let (means, covariance) = out.split_at_mut(self.means.len());
        extract(&self.means, lane, means);
        means.iter_mut().for_each(|mean| *mean *= self.scale.as_array()[lane]);
        extract(&self.covariance, lane, covariance);
    }

    /// Chooses the inliers, and divides by their standard deviation.
    fn standardise(&mut self) {
        self.inliers.fill(Lanes::ONE);
        let (mean, spread) = self.moments();
        self.scale = spread;
        if let Some(limit) = self.problem.options.outlier_sd {
            let is_inlier = |value: Lanes| (value - mean).abs().simd_le(limit * spread) & Lanes::ONE;
            self.inliers.iter_mut().zip(&self.values).for_each(|(inlier, &value)| *inlier = is_inlier(value));
            self.scale = self.moments().1.max(1e-4 * spread);
        }
        let unit = 1.0 / self.scale;
        self.values.iter_mut().for_each(|value| *value *= unit);
    }

    fn moments(&self) -> (Lanes, Lanes) {
        let count = lane_sum(self.inliers.iter().copied());
        let mean = lane_dot(&self.inliers, &self.values) / count;
        let squares =
            self.inliers.iter().zip(&self.values).map(|(&inlier, &x)| inlier * (x - mean) * (x - mean));
        (mean, (lane_sum(squares) / (count - 1.0)).sqrt())
    }

    fn fit_means(&mut self) {
        self.weights.copy_from_slice(&self.inliers);
        for _ in 0..MEAN_PASSES {
            self.regression.fit(&self.weights, &self.values);
            self.means.copy_from_slice(&self.regression.coefficients);
            if self.problem.options.non_negative {
                self.keep_levels_positive();
            }
            self.problem.means.residuals(&self.values, &self.means, &mut self.residuals);
            zip_into(&mut self.weights, &self.inliers, &self.residuals, robust_weight);
        }
        zip_into(&mut self.squared_residuals, &self.residuals, &self.residuals, |a, b| a * b);
    }

    /// The constraints' multipliers solve a non-negative problem in the levels' own covariance.
    fn keep_levels_positive(&mut self) {
        let (types, size) = (self.problem.study.cell_types.len(), self.means.len());
        self.regression.invert();
        let covariance = &self.regression.covariance;
        let (block, rest) = self.scratch.split_at_mut(types * types);
        let (shortfalls, multipliers) = rest[..2 * types].split_at_mut(types);
        for lane in 0..LANES {
            block
                .chunks_exact_mut(types)
                .zip(covariance.chunks_exact(size))
                .for_each(|(to, row)| extract(row, lane, to));
            extract(&self.means, lane, shortfalls);
            shortfalls.iter_mut().for_each(|level| *level = -*level);
            self.nnls.solve(block, shortfalls, multipliers);
            insert(multipliers, lane, &mut self.packed);
        }
        for (mean, row) in self.means.iter_mut().zip(covariance.chunks_exact(size)) {
            *mean += lane_dot(&row[..types], &self.packed);
        }
        self.means[..types].iter_mut().for_each(|level| *level = level.fast_max(Lanes::splat(LEAST_LEVEL)));
    }

    fn fit_covariance(&mut self) {
        let typical = self.quantile_of_squares(0.5).max(Lanes::splat(1e-6));
        self.weights.copy_from_slice(&self.inliers);
        self.cone.restart();
        for _ in 0..COVARIANCE_PASSES {
            self.equations.fill(&self.weights, &self.squared_residuals);
            let ridge = self.problem.options.penalty * lane_sum(self.weights.iter().copied()) * typical;
            self.converged &= self.cone.minimise(&mut self.equations.gram, &self.equations.moments, ridge);
            self.problem.variances.residuals(
                &self.squared_residuals,
                self.cone.solution(),
                &mut self.variances,
            );
            zip_into(&mut self.weights, &self.inliers, &self.variances, robust_weight);
        }
        let types = self.problem.study.cell_types.len();
        for ((i, j, weight), &entry) in triangle(types).zip(self.cone.solution()) {
            let size = (entry.abs() / weight)
                .fast_max(Lanes::splat(LEAST_ENTRY))
                .fast_min(Lanes::splat(LARGEST_ENTRY));
            // An entry that is zero but for the solver's tolerance has no sign to keep.
            let entry = entry.simd_lt(-1e-7).select(-size, size);
            (self.covariance[i * types + j], self.covariance[j * types + i]) = (entry, entry);
        }
    }

    fn quantile_of_squares(&mut self, probability: f64) -> Lanes {
        let squares = &mut self.scratch[..self.values.len()];
        Lanes::from_array(std::array::from_fn(|lane| {
            extract(&self.squared_residuals, lane, squares);
            quantile(squares, probability)
        }))
    }

    /// Least squares weighted by each sample's variance.
    fn regress(&mut self) {
        let Problem { study, options, variances, tested, .. } = self.problem;
        let types = study.cell_types.len();
        for ((i, j, weight), packed) in triangle(types).zip(&mut self.packed) {
            *packed = self.covariance[i * types + j] * weight;
        }
        variances.predict(&self.packed, &mut self.variances);
        if options.test == Test::Asymptotic {
            let least = self.quantile_of_squares(0.05);
            self.inliers
                .iter_mut()
                .zip(&self.squared_residuals)
                .for_each(|(inlier, square)| *inlier &= square.simd_ge(least));
        }
        // Clamping the entries can leave a variance at or below zero.
        let least = Lanes::splat(LEAST_ENTRY);
        zip_into(&mut self.weights, &self.inliers, &self.variances, |inlier, variance| {
            inlier / variance.fast_max(least)
        });

        self.regression.fit(&self.weights, &self.values);
        self.regression.invert();
        if options.stray_intercept {
            self.regression.add_stray_intercept(&self.weights);
        }
        self.samples_used = lane_sum(self.inliers.iter().copied());
        self.squares = self.regression.residual_squares(&self.weights, &self.values);
        if options.test == Test::Asymptotic {
            for (variance, j) in self.sandwich.iter_mut().zip(tested.clone()) {
                *variance = self.regression.sandwich_variance(j, &self.weights, &self.residuals);
            }
        }
    }
}

/// A misfit beyond 1 counts as if it were 1.
fn robust_weight(inlier: Lanes, misfit: Lanes) -> Lanes {
    inlier / (misfit * misfit).fast_max(Lanes::ONE)
}
