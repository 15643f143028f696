//! Weighted least squares on one design, with a gene and its own weights in each lane.

use std::collections::HashMap;

use super::{extract, lane_dot, lane_sum, zeros, zip_into};
use crate::linalg::simd::{Lanes, dot};
use crate::linalg::{LaneProduct, Matrix, cholesky};

/// A column with less than this share of its squared length outside the others depends on them.
const DEPENDENT: f64 = 1e-13;

/// A design, with the products of its columns that `X'WX` needs.
pub struct WeightedDesign {
    size: usize,
    samples: usize,
    columns: LaneProduct,
    rows: LaneProduct,
    /// The distinct products: an indicator times itself repeats many of them, and makes others zero.
    products: LaneProduct,
    distinct: usize,
    /// For each entry of the lower triangle, row by row, its place among `products`.
    places: Vec<usize>,
}

impl WeightedDesign {
    /// `columns` holds a design column in each row.
    pub fn new(columns: &Matrix) -> Self {
        let (size, samples) = (columns.rows(), columns.cols());
        let (mut known, mut products) = (HashMap::new(), Vec::new());
        let mut place = |(i, j): (usize, usize)| {
            let product = || columns.row(i).iter().zip(columns.row(j)).map(|(a, b)| a * b + 0.0);
            // Without its last bits, a product is nearly always the same in any order of multiplication.
            let nonzero = product().enumerate().filter(|&(_, value)| value != 0.0);
            let key: Vec<(usize, u64)> =
                nonzero.map(|(sample, value)| (sample, value.to_bits() >> 16)).collect();
            let next = known.len();
            *known.entry(key).or_insert_with(|| {
                products.extend(product());
                next
            })
        };
        let places = (0..size).flat_map(|i| (0..=i).map(move |j| (i, j))).map(&mut place).collect();
        let products = LaneProduct::new(&Matrix::new(known.len(), samples, products));
        let (rows, columns) = (LaneProduct::new(&columns.transposed()), LaneProduct::new(columns));
        Self { size, samples, columns, rows, products, distinct: known.len(), places }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// `Xb`.
    pub fn predict(&self, coefficients: &[Lanes], out: &mut [Lanes]) {
        self.rows.apply(coefficients, out);
    }

    /// `y - Xb`.
    pub fn residuals(&self, response: &[Lanes], coefficients: &[Lanes], out: &mut [Lanes]) {
        self.predict(coefficients, out);
        out.iter_mut().zip(response).for_each(|(out, &y)| *out = y - *out);
    }
}

/// `X'WX` and `X'Wy`.
pub struct NormalEquations<'a> {
    pub design: &'a WeightedDesign,
    pub gram: Vec<Lanes>,
    pub moments: Vec<Lanes>,
    sums: Vec<Lanes>,
    weighted: Vec<Lanes>,
}

impl<'a> NormalEquations<'a> {
    pub fn new(design: &'a WeightedDesign) -> Self {
        let WeightedDesign { size, samples, distinct, .. } = *design;
        let [gram, moments, sums, weighted] = [size * size, size, distinct, samples].map(zeros);
        Self { design, gram, moments, sums, weighted }
    }

    pub fn fill(&mut self, weights: &[Lanes], response: &[Lanes]) {
        let (size, mut places) = (self.design.size, self.design.places.iter());
        self.design.products.apply(weights, &mut self.sums);
        for i in 0..size {
            for (j, &place) in (0..=i).zip(&mut places) {
                (self.gram[i * size + j], self.gram[j * size + i]) = (self.sums[place], self.sums[place]);
            }
        }
        self.fill_moments(weights, response);
    }

    fn fill_moments(&mut self, weights: &[Lanes], response: &[Lanes]) {
        zip_into(&mut self.weighted, weights, response, |weight, y| weight * y);
        self.design.columns.apply(&self.weighted, &mut self.moments);
    }
}

/// One weighted fit for each lane. Where the weights leave the design singular, its values are NaN.
pub struct WeightedFit<'a> {
    equations: NormalEquations<'a>,
    pub coefficients: Vec<Lanes>,
    pub residuals: Vec<Lanes>,
    /// `(X'WX)⁻¹`, after [`Self::invert`].
    pub covariance: Vec<Lanes>,
    /// The stray intercept's own fit on the design: coefficients, and residuals over their weighted squares.
    stray: [Vec<Lanes>; 2],
    spare: Vec<Lanes>,
}

impl<'a> WeightedFit<'a> {
    pub fn new(design: &'a WeightedDesign) -> Self {
        let WeightedDesign { size, samples, .. } = *design;
        let [coefficients, residuals, covariance, spare] = [size, samples, size * size, samples].map(zeros);
        let stray = [size, samples].map(zeros);
        Self { equations: NormalEquations::new(design), coefficients, residuals, covariance, stray, spare }
    }

    pub fn fit(&mut self, weights: &[Lanes], response: &[Lanes]) {
        let size = self.coefficients.len();
        self.equations.fill(weights, response);
        let NormalEquations { design, gram, moments, .. } = &mut self.equations;
        self.coefficients.iter_mut().enumerate().for_each(|(j, length)| *length = gram[j * size + j]);
        cholesky::factor(gram, size);
        let lost = |(j, &length): (usize, &Lanes)| length * gram[j * size + j] * gram[j * size + j];
        let singular = self
            .coefficients
            .iter()
            .enumerate()
            .map(lost)
            .fold(Lanes::ZERO, Lanes::max)
            .simd_gt(1.0 / DEPENDENT);
        gram[size * size - 1] = singular.select(Lanes::splat(f64::NAN), gram[size * size - 1]);

        self.coefficients.copy_from_slice(moments);
        cholesky::solve(gram, &mut self.coefficients);
        design.residuals(response, &self.coefficients, &mut self.residuals);
    }

    pub fn invert(&mut self) {
        cholesky::inverse(&self.equations.gram, self.coefficients.len(), &mut self.covariance);
    }

    /// After [`Self::invert`], adds the column of ones that TCA's and Unico's packages put beside the weighted design.
    ///
    /// It can be nearly dependent on the others, so it is swept out through its own residuals.
    pub fn add_stray_intercept(&mut self, weights: &[Lanes]) {
        let [slopes, rest] = &mut self.stray;
        let column = &mut self.spare;
        zip_into(column, weights, weights, |w, _| w.simd_gt(0.0).select(1.0 / w.sqrt(), Lanes::ZERO));
        self.equations.fill_moments(weights, column);
        slopes.copy_from_slice(&self.equations.moments);
        cholesky::solve(&self.equations.gram, slopes);
        self.equations.design.residuals(column, slopes, rest);

        let squares = weighted_dot(weights, rest, rest);
        let independent = squares.simd_gt(1e-14 * weighted_dot(weights, column, column));
        let variance = independent.select(1.0 / squares, Lanes::ZERO);
        let coefficient = weighted_dot(weights, rest, &self.residuals) * variance;
        for (residual, rest) in self.residuals.iter_mut().zip(rest) {
            *residual -= coefficient * *rest;
            *rest *= variance;
        }
        for (j, row) in self.covariance.chunks_exact_mut(slopes.len()).enumerate() {
            self.coefficients[j] -= coefficient * slopes[j];
            row.iter_mut().zip(&*slopes).for_each(|(entry, &slope)| *entry += variance * slopes[j] * slope);
        }
    }

    /// The variance of coefficient `j` if each sample's error were as large as `errors` says.
    pub fn sandwich_variance(&mut self, j: usize, weights: &[Lanes], errors: &[Lanes]) -> Lanes {
        let NormalEquations { design, gram, moments: row, .. } = &mut self.equations;
        row.fill(Lanes::ZERO);
        row[j] = Lanes::ONE;
        cholesky::solve(gram, row);
        design.predict(row, &mut self.spare);
        let [slopes, rest] = &self.stray;
        self.spare.iter_mut().zip(rest).for_each(|(pull, &rest)| *pull -= slopes[j] * rest);
        self.spare.iter_mut().zip(weights.iter().zip(errors)).for_each(|(pull, (&w, &e))| *pull *= w * e);
        lane_dot(&self.spare, &self.spare)
    }

    /// The weighted residual sum of squares; 0 for a fit that is exact but for rounding.
    pub fn residual_squares(&self, weights: &[Lanes], response: &[Lanes]) -> Lanes {
        let squares = weighted_dot(weights, &self.residuals, &self.residuals);
        squares.simd_lt(1e-20 * weighted_dot(weights, response, response)).select(Lanes::ZERO, squares)
    }
}

fn weighted_dot(weights: &[Lanes], a: &[Lanes], b: &[Lanes]) -> Lanes {
    lane_sum(weights.iter().zip(a.iter().zip(b)).map(|(&w, (&a, &b))| w * a * b))
}

/// One lane of a [`WeightedFit`], as the tests need it.
pub struct GeneFit<'a> {
    reference_levels: &'a Matrix,
    coefficients: Vec<f64>,
    pub levels: Vec<f64>,
    /// Of the tested coefficients.
    pub covariance: Vec<f64>,
    tested: usize,
}

impl<'a> GeneFit<'a> {
    /// The last `tested` coefficients are the tested ones.
    pub fn new(reference_levels: &'a Matrix, tested: usize) -> Self {
        let [coefficients, levels, covariance] =
            [reference_levels.cols(), reference_levels.rows(), tested * tested].map(|n| vec![0.0; n]);
        Self { reference_levels, coefficients, levels, covariance, tested }
    }

    /// Takes a lane of `fit` whose response had been divided by `scale`. False if it has no solution.
    pub fn take(&mut self, fit: &WeightedFit, lane: usize, scale: f64) -> bool {
        let (size, first) = (self.coefficients.len(), self.coefficients.len() - self.tested);
        extract(&fit.coefficients, lane, &mut self.coefficients);
        self.coefficients.iter_mut().for_each(|value| *value *= scale);
        for (level, weights) in self.levels.iter_mut().zip(self.reference_levels.iter_rows()) {
            *level = dot(weights, &self.coefficients);
        }
        for i in 0..self.tested {
            let row = &fit.covariance[(first + i) * size + first..];
            extract(row, lane, &mut self.covariance[i * self.tested..][..self.tested]);
        }
        self.coefficients.iter().all(|value| value.is_finite())
    }

    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    pub fn tested(&self) -> &[f64] {
        &self.coefficients[self.coefficients.len() - self.tested..]
    }

    /// The F statistic of all tested coefficients, for a residual `variance`. Uses up the fit.
    pub fn joint_statistic(&mut self, variance: f64) -> f64 {
        let first = self.coefficients.len() - self.tested;
        let statistic = super::wald(&mut self.coefficients[first..], &mut self.covariance) / variance;
        if variance > 0.0 { statistic } else { f64::NAN }
    }
}
