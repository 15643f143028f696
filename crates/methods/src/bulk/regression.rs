//! Weighted least squares within blocks, with a gene in each lane. A weight of zero is a missing value.

use super::layout::Layout;
use crate::linalg::cholesky;
use crate::linalg::simd::Lanes;
use crate::linear::{lane_dot, lane_sum, zeros};

/// A column with less than this share of its squared length outside the earlier ones depends on them.
const DEPENDENT: f64 = 1e-10;
/// Residual squares below this share of the response's are rounding error.
const EXACT_FIT: f64 = 1e-24;

pub struct Regression<'a> {
    layout: &'a Layout,
    /// As [`cholesky::factor`] leaves it, but with 0 on the diagonal for a column that depends on earlier ones.
    factor: Vec<Lanes>,
    lengths: Vec<Lanes>,
    block_sums: Vec<Lanes>,
    coefficients: Vec<Lanes>,
    pub fitted: Vec<Lanes>,
    pub residual_df: Lanes,
    pub variance: Lanes,
    /// The sum of squares that the tested columns explain; NaN if the values that are there do not determine them.
    pub explained: Lanes,
}

impl<'a> Regression<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        let size = layout.columns;
        let [factor, lengths, block_sums, coefficients, fitted] =
            [size * size, size, size, size, layout.units.len()].map(zeros);
        let [residual_df, variance, explained] = [Lanes::ZERO; 3];
        Self { layout, factor, lengths, block_sums, coefficients, fitted, residual_df, variance, explained }
    }

    pub fn fit(&mut self, weights: &[Lanes], response: &[Lanes]) {
        let blocks = self.fill_equations(weights, response);
        let rank = self.factor_equations();
        cholesky::solve_lower(&self.factor, &mut self.coefficients);
        let (size, first) = (self.layout.columns, self.layout.columns - self.layout.tested);
        let unknown = |j: usize| self.factor[j * size + j].simd_gt(0.0).select(Lanes::ZERO, f64::NAN.into());
        let tested = &self.coefficients[first..];
        self.explained = lane_dot(tested, tested) + lane_sum((first..size).map(unknown));
        cholesky::solve_upper(&self.factor, &mut self.coefficients);
        self.residual_df = lane_sum(weights.iter().map(|&weight| one_if_positive(weight))) - blocks - rank;
        self.variance = self.residual_squares(weights, response) / self.residual_df;
    }

    /// The last coefficient, and its standard error for a residual variance of 1.
    pub fn last(&self) -> [Lanes; 2] {
        [self.coefficients[self.layout.columns - 1], self.factor[self.factor.len() - 1]]
    }

    /// `X'WX` and `X'Wy` about each block's means. Returns the number of blocks that have a value.
    fn fill_equations(&mut self, weights: &[Lanes], response: &[Lanes]) -> Lanes {
        let Self { layout, factor: gram, lengths, block_sums: sums, coefficients: moments, .. } = self;
        let (size, mut blocks) = (layout.columns, Lanes::ZERO);
        [&mut *gram, &mut *lengths, &mut *moments].into_iter().for_each(|values| values.fill(Lanes::ZERO));
        for block in &layout.blocks {
            let (mut total, mut weighted_sum) = (Lanes::ZERO, Lanes::ZERO);
            sums.fill(Lanes::ZERO);
            for unit in block.clone() {
                let (row, weight, y) = (&layout.rows[unit], weights[unit], response[unit]);
                total += weight;
                weighted_sum += weight * y;
                for (at, &(i, x)) in row.iter().enumerate() {
                    let weighted = weight * x;
                    sums[i] += weighted;
                    moments[i] += weighted * y;
                    lengths[i] += weighted * x;
                    row[..at].iter().for_each(|&(j, other)| gram[i * size + j] += weighted * other);
                }
            }
            let inverse = inverse_or_zero(total);
            for i in 0..size {
                let centre = sums[i] * inverse;
                moments[i] -= centre * weighted_sum;
                (0..=i).for_each(|j| gram[i * size + j] -= centre * sums[j]);
            }
            blocks += one_if_positive(total);
        }
        blocks
    }

    /// Passes over the columns that a gene's missing values, or the blocks, make redundant. Returns the rank.
    fn factor_equations(&mut self) -> Lanes {
        let (size, mut rank) = (self.layout.columns, Lanes::ZERO);
        for (i, &length) in self.lengths.iter().enumerate() {
            let (above, row) = self.factor.split_at_mut(i * size);
            for (j, other) in above.chunks_exact(size).enumerate() {
                row[j] = (row[j] - lane_dot(&row[..j], other)) * other[j];
            }
            let left = length + row[i] - lane_dot(&row[..i], &row[..i]);
            row[i] = left.simd_gt(DEPENDENT * length).select(1.0 / left.sqrt(), Lanes::ZERO);
            rank += one_if_positive(row[i]);
        }
        rank
    }

    /// Also writes the fitted values.
    fn residual_squares(&mut self, weights: &[Lanes], response: &[Lanes]) -> Lanes {
        let (mut squares, mut whole) = (Lanes::ZERO, Lanes::ZERO);
        for block in &self.layout.blocks {
            let (mut total, mut rest) = (Lanes::ZERO, Lanes::ZERO);
            for unit in block.clone() {
                let slopes = lane_sum(self.layout.rows[unit].iter().map(|&(j, x)| self.coefficients[j] * x));
                self.fitted[unit] = slopes;
                total += weights[unit];
                rest += weights[unit] * (response[unit] - slopes);
            }
            let level = rest * inverse_or_zero(total);
            for unit in block.clone() {
                self.fitted[unit] += level;
                let residual = response[unit] - self.fitted[unit];
                squares += weights[unit] * residual * residual;
            }
            whole += total * level * level;
        }
        squares.simd_lt(EXACT_FIT * whole).select(Lanes::ZERO, squares)
    }
}

#[inline]
fn one_if_positive(values: Lanes) -> Lanes {
    values.simd_gt(0.0).select(Lanes::ONE, Lanes::ZERO)
}

#[inline]
fn inverse_or_zero(values: Lanes) -> Lanes {
    values.simd_gt(0.0).select(1.0 / values, Lanes::ZERO)
}
