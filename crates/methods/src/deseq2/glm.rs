//! One gene's coefficients at a given dispersion.

use std::f64::consts::LN_2;

use super::Options;
use crate::MethodError;
use crate::count_model::{Column, Counts, Layout, Rows, assign, times, total};
use crate::linalg::simd::{Lanes, dot, exp_bounded, ln_positive};
use crate::linalg::{LeastSquares, Matrix, cholesky};
use crate::stats::mean;
use crate::study::{CovariateRole, MixtureModel, Study};

/// A penalty of 1e-6 on log2 coefficients, which keeps them finite when a group has no reads.
pub const RIDGE: f64 = 1e-6 / (LN_2 * LN_2);
const LOWEST_MEAN: f64 = 0.5;
const MOST_STEPS: usize = 100;
/// Reweighting is abandoned when a coefficient passes this.
const RUNAWAY: f64 = 30.0;
/// What follows then keeps coefficients within 30 on the log2 scale.
const BOUND: f64 = 30.0 * LN_2;

/// The design, in the forms that every gene's fit needs.
pub struct Regression {
    pub size: usize,
    pub residual_df: usize,
    pub layout: Layout,
    pub columns: Rows,
    pub products: Rows,
    /// For each cell type, its tested coefficients.
    pub tested: Vec<Vec<usize>>,
    /// For each cell type, the weights on the coefficients that give its log level in the reference group.
    pub reference_levels: Vec<Vec<f64>>,
    /// 1 for a sample, 0 for padding.
    pub present: Vec<Lanes>,
    pub inverse_depth: Vec<Lanes>,
    log_depth: Vec<Lanes>,
    /// `(X'X)⁻¹X'`.
    projector: Rows,
}

impl Regression {
    pub fn new(study: &Study, options: &Options) -> Result<Self, MethodError> {
        let mut model = MixtureModel::new(study, CovariateRole::Shared)?;
        let reference_levels =
            (0..study.cell_types.len()).map(|k| code(&mut model, study, k, options.centre)).collect();
        let solver = LeastSquares::factor(&model.columns).unwrap_or(model.solver);
        let projector = solver.covariance().times_transposed(&model.columns.transposed());

        let layout = Layout::new(study, options.median_of_ratios)?;
        let arranged = |rows: &Matrix| -> Vec<Column> {
            rows.iter_rows().map(|row| layout.arranged(row)).enumerate().collect()
        };
        let (size, columns) = (model.columns.rows(), arranged(&model.columns));
        let present = layout.arranged(&vec![1.0; layout.samples]);
        let padded_depth =
            || layout.depth.iter().zip(&present).map(|(&depth, &present)| depth + (Lanes::ONE - present));
        Ok(Self {
            size,
            residual_df: solver.residual_df(),
            products: Rows::products(&layout, &columns, &columns, size),
            columns: Rows::new(&layout, columns),
            projector: Rows::new(&layout, arranged(&projector)),
            tested: model.tested,
            reference_levels,
            inverse_depth: padded_depth().zip(&present).map(|(depth, &present)| present / depth).collect(),
            log_depth: padded_depth().map(ln_positive).collect(),
            present,
            layout,
        })
    }
}

/// Centres the tested column of cell type `k` if asked, and returns the weights for its reference level.
///
/// A numeric phenotype's reference is its mean: at 0 the exponential could be far outside the data.
fn code(model: &mut MixtureModel, study: &Study, k: usize, centre: bool) -> Vec<f64> {
    let mut weights = model.reference_level(k);
    let [tested] = model.tested[k][..] else { return weights };
    let column = model.columns.row_mut(tested);
    let phenotype = &study.design.tested[0].values;
    let inside = |sample: &usize| study.design.in_stratum(*sample);
    let sides = study.design.sides();
    let compared: Vec<usize> =
        sides.as_ref().map_or_else(|| (0..column.len()).filter(inside).collect(), |sides| sides.concat());
    let (middle, reference) = if sides.is_some() {
        (0.5, 0.0)
    } else {
        let middle = mean(&compared.iter().map(|&sample| phenotype[sample]).collect::<Vec<_>>());
        (middle, middle)
    };
    let shift = if centre { middle } else { 0.0 };
    compared.iter().for_each(|&sample| column[sample] -= shift * study.proportions[(sample, k)]);
    weights[tested] = reference - shift;
    weights
}

/// One gene's fit, and the space to make it in.
pub struct Fitter<'a> {
    pub regression: &'a Regression,
    pub counts: Counts,
    pub coefficients: Vec<f64>,
    pub means: Vec<Lanes>,
    /// `1 / (1 + αμ)`.
    pub damping: Vec<Lanes>,
    pub weights: Vec<Lanes>,
    /// `ln(μ / depth)`.
    predictor: Vec<Lanes>,
    pub per_sample: Vec<Lanes>,
    /// `X'WX`, or its factor.
    pub information: Vec<f64>,
    pub matrices: [Vec<f64>; 2],
    pub vectors: [Vec<f64>; 3],
}

impl<'a> Fitter<'a> {
    pub fn new(regression: &'a Regression) -> Self {
        let (size, layout) = (regression.size, &regression.layout);
        Self {
            regression,
            counts: Counts::new(layout),
            coefficients: vec![0.0; size],
            means: layout.zeros(),
            damping: layout.zeros(),
            weights: layout.zeros(),
            predictor: layout.zeros(),
            per_sample: layout.zeros(),
            information: vec![0.0; size * size],
            matrices: std::array::from_fn(|_| vec![0.0; size * size]),
            vectors: std::array::from_fn(|_| vec![0.0; size]),
        }
    }

    /// False if the gene has no reads.
    pub fn read(&mut self, study: &Study, gene: usize) -> bool {
        self.counts.read(&self.regression.layout, &study.expression, gene)
    }

    pub fn set_coefficients(&mut self, coefficients: &[f64]) {
        self.coefficients.copy_from_slice(coefficients);
        self.update_means(LOWEST_MEAN.ln());
    }

    /// Sets the coefficients to the least-squares fit of `transform` of the counts divided by depth.
    pub fn least_squares(&mut self, transform: impl Fn(Lanes) -> Lanes) {
        assign(
            &mut self.per_sample,
            times(&self.counts.values, &self.regression.inverse_depth).map(transform),
        );
        self.regression.projector.sums(&self.per_sample, &mut self.coefficients);
    }

    /// Fits the coefficients and their means. False if they did not converge.
    pub fn fit(&mut self, dispersion: f64) -> bool {
        self.reweight(dispersion) || self.climb_within_bounds(dispersion)
    }

    /// Fills `information` for the current means and damping.
    pub fn update_information(&mut self) {
        assign(&mut self.weights, times(&self.means, &self.damping));
        self.regression.products.sums(&self.weights, &mut self.information);
    }

    pub fn add_ridge(&mut self) {
        self.information.iter_mut().step_by(self.regression.size + 1).for_each(|diagonal| *diagonal += RIDGE);
    }

    fn start(&mut self) {
        self.least_squares(|level| ln_positive(level + 0.1));
    }

    fn update_means(&mut self, lowest_log: f64) {
        let Regression { columns, log_depth, layout, .. } = self.regression;
        columns.combine(&self.coefficients, &mut self.predictor);
        for (predictor, &log_depth) in self.predictor.iter_mut().zip(log_depth) {
            *predictor =
                predictor.fast_max(Lanes::splat(lowest_log) - log_depth).fast_min(Lanes::splat(300.0));
        }
        assign(
            &mut self.means,
            self.predictor.iter().zip(&layout.depth).map(|(&log, &depth)| exp_bounded(log) * depth),
        );
    }

    /// Updates the means and damping, and returns the terms of the log-likelihood that vary with them.
    fn evaluate(&mut self, dispersion: f64, lowest_log: f64) -> f64 {
        self.update_means(lowest_log);
        self.counts.mixed_part(dispersion, &self.means, &mut self.damping).value
            + total(times(&self.counts.values, &self.predictor))
    }

    /// Iteratively reweighted least squares, stopping as the package does.
    fn reweight(&mut self, dispersion: f64) -> bool {
        let Regression { size, columns, log_depth, .. } = self.regression;
        let constant = self.counts.gamma_part(dispersion).value - self.counts.log_factorials()
            + total(times(&self.counts.values, log_depth));
        self.start();
        self.evaluate(dispersion, LOWEST_MEAN.ln());
        let mut previous = f64::NAN;
        for _ in 1..MOST_STEPS {
            self.update_information();
            let samples = self.counts.values.iter().zip(&self.means).zip(&self.predictor).zip(&self.damping);
            let working =
                samples.map(|(((&count, &mean), &log), &damping)| (mean * log + count - mean) * damping);
            assign(&mut self.per_sample, working);
            columns.sums(&self.per_sample, &mut self.coefficients);
            self.add_ridge();
            cholesky::factor(&mut self.information, *size);
            cholesky::solve(&self.information, &mut self.coefficients);
            if !self.coefficients.iter().all(|coefficient| coefficient.abs() <= RUNAWAY) {
                return false;
            }
            let deviance = -2.0 * (constant + self.evaluate(dispersion, LOWEST_MEAN.ln()));
            if (deviance - previous).abs() < 1e-8 * (deviance.abs() + 0.1) {
                return true;
            }
            previous = deviance;
        }
        false
    }

    /// Projected Newton steps on the penalised likelihood, which is concave once the means have no floor.
    fn climb_within_bounds(&mut self, dispersion: f64) -> bool {
        let objective = |fit: &mut Self| {
            fit.evaluate(dispersion, f64::NEG_INFINITY)
                - 0.5 * RIDGE * dot(&fit.coefficients, &fit.coefficients)
        };
        self.start();
        self.coefficients.iter_mut().for_each(|coefficient| *coefficient = coefficient.clamp(-BOUND, BOUND));
        let mut best = objective(self);
        let converged = (0..4 * MOST_STEPS).any(|_| {
            let promised = self.newton_direction(dispersion);
            if promised < 1e-10 {
                return true;
            }
            self.vectors[2].copy_from_slice(&self.coefficients);
            for halvings in 0..40 {
                let [_, direction, from] = &self.vectors;
                for ((to, from), direction) in self.coefficients.iter_mut().zip(from).zip(direction) {
                    *to = (from + direction * 0.5_f64.powi(halvings)).clamp(-BOUND, BOUND);
                }
                let value = objective(self);
                if value > best {
                    best = value;
                    return false;
                }
            }
            // Nothing higher can be told from rounding.
            self.coefficients.copy_from_slice(&self.vectors[2]);
            true
        });
        self.update_means(LOWEST_MEAN.ln());
        converged
    }

    /// Puts in `vectors[1]` the Newton step that moves no coefficient out through a bound that it is on,
    /// and returns the slope along it.
    fn newton_direction(&mut self, dispersion: f64) -> f64 {
        let Regression { size, columns, products, .. } = self.regression;
        let samples = || self.counts.values.iter().zip(&self.means).zip(&self.damping);
        assign(&mut self.per_sample, samples().map(|((&count, &mean), &damping)| (count - mean) * damping));
        let curvatures = samples()
            .map(|((&count, &mean), &damping)| (count * dispersion + 1.0) * mean * damping * damping);
        assign(&mut self.weights, curvatures);
        products.sums(&self.weights, &mut self.information);
        self.add_ridge();

        let ([gradient, direction, _], [factor, _]) = (&mut self.vectors, &mut self.matrices);
        columns.sums(&self.per_sample, gradient);
        gradient.iter_mut().zip(&self.coefficients).for_each(|(gradient, value)| *gradient -= RIDGE * value);
        direction.copy_from_slice(gradient);
        for pass in 0..=*size {
            let mut held = false;
            for (j, &value) in self.coefficients.iter().enumerate() {
                if value.abs() > BOUND - 1e-9 && value * direction[j] > 0.0 {
                    (0..*size).for_each(|i| self.information[i.max(j) * size + i.min(j)] = f64::from(i == j));
                    (gradient[j], held) = (0.0, true);
                }
            }
            if pass > 0 && !held {
                break;
            }
            factor.copy_from_slice(&self.information);
            direction.copy_from_slice(gradient);
            cholesky::factor(factor, *size);
            cholesky::solve(factor, direction);
        }
        dot(gradient, direction)
    }
}
