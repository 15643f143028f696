//! What every fit needs of the covariance `s V`, where a subject's block of `V` is `I + P Λ P'`.
//!
//! `Λ` holds the ratios of the cell types' variances between subjects to the residual variance `s`. By Woodbury's
//! identity, only systems as large as the number of cell types are solved. The response is the least-squares
//! residual, which keeps its sums of squares from losing digits.

use super::frame::{Frame, sum_by_subject};
use super::model::Model;
use super::scoring::Derivatives;
use crate::count_model::total;
use crate::linalg::cholesky;
use crate::linalg::simd::{Lanes, dot};

pub struct Fitter<'a> {
    pub model: &'a Model,
    pub frame: &'a Frame,
    pub ratios: Vec<f64>,
    pub residual_variance: f64,
    /// Set when a fit ends.
    pub coefficients: Vec<f64>,
    least_squares: Vec<f64>,
    /// How far the current coefficients are from those of least squares.
    pub shift: Vec<f64>,
    residuals: Vec<f64>,
    residual_squares: f64,
    /// `P'[X y]`, and `P'V⁻¹[X y]`, laid out as in [`Frame::products`].
    products: Vec<Lanes>,
    pub weighted_products: Vec<Lanes>,
    /// The lower triangle of `[X y]'V⁻¹[X y]`.
    pub weighted_gram: Vec<f64>,
    /// The Cholesky factor of `X'V⁻¹X`.
    pub factor: Vec<f64>,
    /// `ln det V`.
    pub log_determinant: f64,
    pub derivatives: Derivatives,
    roots: Vec<f64>,
    system: Vec<Lanes>,
    solved: Vec<Lanes>,
    sums: Vec<Lanes>,
}

impl<'a> Fitter<'a> {
    pub fn new(model: &'a Model) -> Self {
        let (frame, types, width) = (&model.frame, model.types, model.frame.size + 1);
        Self {
            model,
            frame,
            ratios: vec![1.0; types],
            residual_variance: f64::NAN,
            coefficients: vec![0.0; frame.size],
            least_squares: vec![0.0; frame.size],
            shift: vec![0.0; frame.size],
            residuals: vec![0.0; model.proportions.rows()],
            residual_squares: 0.0,
            products: frame.products.clone(),
            weighted_products: frame.products.clone(),
            weighted_gram: vec![0.0; width * width],
            factor: vec![0.0; frame.size * frame.size],
            log_determinant: 0.0,
            derivatives: Derivatives::new(model),
            roots: vec![0.0; types],
            system: vec![Lanes::ZERO; types * types],
            solved: vec![Lanes::ZERO; types * width],
            sums: vec![Lanes::ZERO; width * width],
        }
    }

    pub fn samples(&self) -> f64 {
        self.residuals.len() as f64
    }

    /// Starts from least squares, with every variance equal to the mean squared residual. False if there is none.
    pub fn load(&mut self, frame: &'a Frame, values: &[f64]) -> bool {
        self.frame = frame;
        [&mut self.shift, &mut self.least_squares]
            .into_iter()
            .for_each(|vector| vector.resize(frame.size, 0.0));
        frame.solver.project(values, &mut self.shift);
        frame.solver.solve(&self.shift, &mut self.least_squares);
        frame.solver.fitted(&self.shift, &mut self.residuals);
        self.residuals.iter_mut().zip(values).for_each(|(residual, value)| *residual = value - *residual);
        self.products.clone_from(&frame.products);
        self.weighted_products.resize(self.products.len(), Lanes::ZERO);
        let Model { proportions, subjects, .. } = self.model;
        sum_by_subject(
            &self.residuals,
            proportions,
            subjects,
            &mut self.products[frame.size..],
            frame.size + 1,
        );

        self.residual_squares = dot(&self.residuals, &self.residuals);
        self.residual_variance = self.residual_squares / self.samples();
        self.shift.fill(0.0);
        self.ratios.fill(1.0);
        self.residual_squares > 1e-24 * dot(values, values)
    }

    /// Brings the weighted products, the factor and the determinant up to date with the ratios.
    pub fn weigh(&mut self) {
        let (types, size, width) = (self.model.types, self.frame.size, self.frame.size + 1);
        let Self { roots, system, solved, sums, .. } = self;
        roots.iter_mut().zip(&self.ratios).for_each(|(root, ratio)| *root = ratio.sqrt());
        sums.fill(Lanes::ZERO);
        let mut log_determinant = Lanes::ZERO;
        let blocks = self
            .products
            .chunks_exact(types * width)
            .zip(self.weighted_products.chunks_exact_mut(types * width));
        for (products, weighted) in blocks {
            for (k, (row, out)) in
                products.chunks_exact(width).zip(system.chunks_exact_mut(types)).enumerate()
            {
                (0..=k).for_each(|l| out[l] = row[l] * (roots[k] * roots[l]) + f64::from(k == l));
            }
            cholesky::factor(system, types);
            log_determinant += cholesky::log_determinant(system, types);
            // With U = L⁻¹ √Λ P'[X y], V⁻¹ takes U'U off the cross products.
            for (column, solved) in solved.chunks_exact_mut(types).take(width).enumerate() {
                (0..types).for_each(|k| solved[k] = products[k * width + column] * roots[k]);
                cholesky::solve_lower(system, solved);
            }
            for (i, a) in solved.chunks_exact(types).take(width).enumerate() {
                for (j, b) in solved.chunks_exact(types).take(i + 1).enumerate() {
                    let product = lanes_dot(a, b);
                    sums[i * width + j] += product;
                    if j < types {
                        weighted[j * width + i] = products[j * width + i] - product;
                        if i < types {
                            weighted[i * width + j] = weighted[j * width + i];
                        }
                    }
                }
            }
        }
        self.log_determinant = log_determinant.reduce_add();
        for (i, j) in (0..width).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let plain = if i < size {
                self.frame.gram[(i, j)]
            } else if j < size {
                0.0
            } else {
                self.residual_squares
            };
            self.weighted_gram[i * width + j] = plain - sums[i * width + j].reduce_add();
        }
        (0..size).for_each(|i| {
            self.factor[i * size..][..size].copy_from_slice(&self.weighted_gram[i * width..][..size])
        });
        cholesky::factor(&mut self.factor, size);
    }

    /// `X'V⁻¹y` and `y'V⁻¹y`.
    pub fn weighted_response(&self) -> (&[f64], f64) {
        let row = &self.weighted_gram[self.frame.size * (self.frame.size + 1)..];
        (&row[..self.frame.size], row[self.frame.size])
    }

    /// `P'V⁻¹r` at the current coefficients, from one row of the weighted products.
    /// Times the cell type's ratio, it is a subject's expected deviation.
    pub fn weighted_residual(&self, row: &[Lanes]) -> Lanes {
        row.iter()
            .zip(&self.shift)
            .fold(row[self.frame.size], |rest, (&product, &shift)| rest - product * shift)
    }

    /// Over all subjects, the cell type's `(P'V⁻¹r)²` and its entry on the diagonal of `P'V⁻¹P`.
    pub fn sums_over_subjects(&self, k: usize) -> (f64, f64) {
        let (types, width) = (self.model.types, self.frame.size + 1);
        let squares = self
            .weighted_products
            .chunks_exact(width)
            .skip(k)
            .step_by(types)
            .map(|row| self.weighted_residual(row));
        let trace = self.weighted_products[k * width + k..].iter().step_by(types * width);
        (total(squares.map(|residual| residual * residual)), total(trace.copied()))
    }

    pub fn finish(&mut self) {
        self.coefficients.clear();
        self.coefficients
            .extend(self.least_squares.iter().zip(&self.shift).map(|(start, shift)| start + shift));
    }

    /// Undoes [`Self::finish`], to return to a saved fit.
    pub fn restore(&mut self, ratios: &[f64], coefficients: &[f64]) {
        self.ratios.copy_from_slice(ratios);
        self.shift
            .iter_mut()
            .zip(coefficients)
            .zip(&self.least_squares)
            .for_each(|((shift, value), start)| *shift = value - start);
        self.weigh();
    }
}

#[inline(always)]
pub fn lanes_dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    a.iter().zip(b).fold(Lanes::ZERO, |sum, (&a, &b)| sum + a * b)
}
