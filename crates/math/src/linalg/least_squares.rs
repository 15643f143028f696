use super::simd::{add_scaled, dot};
use super::{Matrix, combine_rows, row_products};

/// A column with less than this share of its length outside the earlier ones depends on them, as in R.
const RANK_TOLERANCE: f64 = 1e-7;

/// Columns of a design that are linearly dependent, by position; the last is made of the others.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("columns {0:?} are linearly dependent")]
pub struct Dependent(pub Vec<usize>);

/// Ordinary least squares of many responses on one design `X = QR`, factored once.
#[derive(Clone, Debug)]
pub struct LeastSquares {
    /// `Q'`: orthonormal rows, the first `j` of which span the first `j` columns of `X`.
    basis: Matrix,
    /// `R'⁻¹`: row `j` gives basis row `j` as a combination of the columns of `X`.
    recipes: Matrix,
}

/// Takes from `values` their part along each orthonormal row of `basis`, and returns how much that was.
pub fn remove_span(basis: &[f64], values: &mut [f64]) -> Vec<f64> {
    let count = basis.len().checked_div(values.len()).unwrap_or(0);
    let (mut totals, mut overlaps, mut part) = (vec![0.0; count], vec![0.0; count], vec![0.0; values.len()]);
    // Gram-Schmidt is orthogonal to rounding error when done twice.
    for _ in (0..2).filter(|_| count > 0) {
        row_products(values, basis, values.len(), &mut overlaps);
        combine_rows(&overlaps, basis, &mut part);
        add_scaled(values, -1.0, &part);
        add_scaled(&mut totals, 1.0, &overlaps);
    }
    totals
}

impl LeastSquares {
    /// `columns` holds a design column in each row.
    pub fn factor(columns: &Matrix) -> Result<Self, Dependent> {
        let size = columns.rows();
        let length = |values: &[f64]| dot(values, values).sqrt();
        let (mut basis, mut recipes) = (columns.clone(), Matrix::zeros(size, size));
        for j in 0..size {
            let (mut rest, mut recipe) = (columns.row(j).to_vec(), vec![0.0; size]);
            let overlaps = remove_span(&basis.values()[..j * columns.cols()], &mut rest);
            combine_rows(&overlaps, &recipes.values()[..j * size], &mut recipe);
            recipe.iter_mut().for_each(|value| *value = -*value);
            recipe[j] = 1.0;
            let (whole, left) = (length(columns.row(j)), length(&rest));
            if left <= RANK_TOLERANCE * whole {
                let involved =
                    |&i: &usize| i == j || (recipe[i] * length(columns.row(i))).abs() > 1e-4 * whole;
                return Err(Dependent((0..=j).filter(involved).collect()));
            }
            basis.row_mut(j).iter_mut().zip(rest).for_each(|(to, value)| *to = value / left);
            recipes.row_mut(j).iter_mut().zip(recipe).for_each(|(to, value)| *to = value / left);
        }
        Ok(Self { basis, recipes })
    }

    pub fn coefficients(&self) -> usize {
        self.basis.rows()
    }

    pub fn residual_df(&self) -> usize {
        self.basis.cols() - self.basis.rows()
    }

    /// `Q'`, an orthonormal basis of the design in rows.
    pub fn basis(&self) -> &Matrix {
        &self.basis
    }

    /// `(X'X)⁻¹`: the coefficients' covariance for a residual variance of 1.
    pub fn covariance(&self) -> Matrix {
        let inverse = self.recipes.transposed();
        inverse.times_transposed(&inverse)
    }

    /// `Q'y` for each response in `responses`. A block of responses is much faster than one.
    pub fn project(&self, responses: &[f64], projections: &mut [f64]) {
        row_products(responses, self.basis.values(), self.basis.cols(), projections);
    }

    /// The coefficients that belong to one response's projection.
    pub fn solve(&self, projection: &[f64], coefficients: &mut [f64]) {
        combine_rows(projection, self.recipes.values(), coefficients);
    }

    /// Turns rows of weights on the coefficients into weights on a projection that give the same sums.
    pub fn on_projection(&self, weights: &Matrix) -> Matrix {
        weights.times_transposed(&self.recipes)
    }

    /// The fitted values that belong to one response's projection.
    pub fn fitted(&self, projection: &[f64], fitted: &mut [f64]) {
        combine_rows(projection, self.basis.values(), fitted);
    }

    /// The residual sum of squares of one response.
    pub fn residual_squares(&self, response: &[f64], projection: &[f64]) -> f64 {
        let total = dot(response, response);
        let difference = total - dot(projection, projection);
        if difference > 1e-5 * total {
            return difference;
        }
        // The mean dwarfs the noise, so the subtraction has lost digits.
        let residual =
            |(i, y): (usize, &f64)| y - self.basis.column(i).zip(projection).map(|(q, u)| q * u).sum::<f64>();
        response.iter().enumerate().map(residual).map(|r| r * r).sum()
    }
}
