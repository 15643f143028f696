//! Whether a score of the samples shifts between the sides by more than a rotation of the labels would make it.
//!
//! The chance of a rotation is known in closed form: it is Student's distribution.

use super::layout::Layout;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, cholesky};
use crate::stats::tails::{fisher_upper, student_two_sided};
use crate::stats::{mean, variance};

/// The penalty on a score's slope in a proportion: a gene's usual noise over the usual variance between cell types.
/// It keeps the test possible with more cell types than samples.
const MIX_PENALTY: f64 = 0.02;
/// Lets columns repeat one another.
const JITTER: f64 = 1e-9;
/// With less than this share of the position left, the other columns all but tell the sides.
const LEAST_LEFT: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub size: f64,
    pub statistic: f64,
    pub p_value: f64,
}

/// A regression on the position, with the mix, the covariates and any further columns held.
pub struct ShiftTest<'a> {
    layout: &'a Layout,
    /// Rows whose products are the regression's hat matrix.
    basis: Matrix,
    /// The position, less what the columns say of it.
    tested: Vec<f64>,
    pub df: f64,
}

impl<'a> ShiftTest<'a> {
    /// None if the columns leave nothing to test.
    pub fn new(layout: &'a Layout, further: &[Vec<f64>]) -> Option<Self> {
        Self::holding(layout, layout.shares(), further)
    }

    /// Lets each cell type shift by itself too, or the genes that change in one type would seem to move together.
    pub fn by_cell_type(layout: &'a Layout) -> Option<Self> {
        let (mix, types, middle) = (layout.shares(), layout.types(), mean(&layout.position));
        let centres: Vec<f64> = mix.iter_rows().map(mean).collect();
        let column = |j: usize, i: usize| match j.checked_sub(types) {
            Some(k) => (mix[(k, i)] - centres[k]) * (layout.position[i] - middle),
            None => mix[(j, i)],
        };
        Self::holding(layout, Matrix::from_fn(2 * types, layout.samples(), column), &[])
    }

    fn holding(layout: &'a Layout, mix: Matrix, further: &[Vec<f64>]) -> Option<Self> {
        let (n, ones) = (layout.samples(), vec![1.0; layout.samples()]);
        let held = layout.covariates.iter().map(|(column, _)| column).chain(further).chain([&ones]);
        let columns = Matrix::from_rows(n, mix.iter_rows().chain(held.map(Vec::as_slice)));
        let (size, mut factor) = (columns.rows(), columns.times_transposed(&columns));
        (0..size)
            .for_each(|j| factor[(j, j)] += if j < mix.rows() { MIX_PENALTY } else { JITTER * n as f64 });
        cholesky::factor(factor.values_mut(), size);
        let mut by_sample = columns.transposed();
        by_sample
            .values_mut()
            .chunks_exact_mut(size)
            .for_each(|row| cholesky::solve_lower(factor.values(), row));
        let df = (n - 1) as f64 - dot(by_sample.values(), by_sample.values());
        let mut test = Self { layout, basis: by_sample.transposed(), tested: Vec::new(), df };
        test.tested = test.adjusted(&layout.position);
        let whole = variance(&layout.position) * n as f64;
        (df >= 1.0 && dot(&test.tested, &test.tested) > LEAST_LEFT * whole).then_some(test)
    }

    /// What the columns leave of the `scores`.
    pub fn adjusted(&self, scores: &[f64]) -> Vec<f64> {
        let mut left = scores.to_vec();
        self.basis.iter_rows().for_each(|row| add_scaled(&mut left, -dot(row, scores), row));
        left
    }

    /// Writes what the columns and the position leave of the `scores`, and returns the slope on the position.
    pub fn regress(&self, scores: &[f64], left: &mut [f64]) -> f64 {
        left.copy_from_slice(scores);
        self.basis.iter_rows().for_each(|row| add_scaled(left, -dot(row, scores), row));
        let size = dot(left, &self.tested) / dot(&self.tested, &self.tested);
        add_scaled(left, -size, &self.tested);
        size
    }

    fn fit(&self, scores: &[f64]) -> (f64, Vec<f64>) {
        let mut left = vec![0.0; scores.len()];
        (self.regress(scores, &mut left), left)
    }

    pub fn shift(&self, scores: &[f64]) -> Shift {
        let ((size, left), squares) = (self.fit(scores), dot(&self.tested, &self.tested));
        let (mut variance, mut df) = (dot(&left, &left) * squares / self.df, self.df);
        if !self.layout.subjects.is_empty() {
            // A subject's samples count as one.
            let mut terms: Vec<f64> =
                left.iter().zip(&self.tested).map(|(left, tested)| left * tested).collect();
            let mut units = terms.len() as f64;
            for members in &self.layout.subjects {
                terms[members[0]] = members.iter().map(|&i| std::mem::take(&mut terms[i])).sum();
                units -= (members.len() - 1) as f64;
            }
            df = (units - 2.0).clamp(1.0, self.df);
            variance = dot(&terms, &terms) * (units / df).max(left.len() as f64 / self.df);
        }
        let statistic = size * squares / variance.sqrt();
        Shift { size, statistic, p_value: student_two_sided(statistic, df) }
    }

    /// The p-value of what this test's further columns explain of the `scores`, beyond those of a `smaller` test.
    pub fn explains(&self, smaller: &Self, scores: &[f64]) -> f64 {
        let [full, rest] = [self, smaller].map(|test| test.fit(scores).1).map(|left| dot(&left, &left));
        let gained = smaller.df - self.df;
        if gained < 0.5 {
            1.0
        } else {
            fisher_upper((rest - full).max(0.0) / gained / (full / self.df), gained, self.df)
        }
    }
}

/// The shift test by itself, and with each recorded column held.
pub struct Records<'a> {
    pub plain: ShiftTest<'a>,
    held: Vec<(&'a str, ShiftTest<'a>)>,
}

impl<'a> Records<'a> {
    pub fn new(layout: &'a Layout) -> Option<Self> {
        let held = layout
            .records
            .iter()
            .filter_map(|(name, columns)| Some((&name[..], ShiftTest::new(layout, columns)?)));
        Some(Self { plain: ShiftTest::new(layout, &[])?, held: held.collect() })
    }

    /// The record that the scores follow within the groups, if any, and the shift that it leaves.
    pub fn followed(&self, scores: &[f64]) -> Option<(&'a str, Shift)> {
        /// Over all the records. Following one by chance would cost a true programme.
        const LEVEL: f64 = 0.01;
        let tried = self.held.iter().map(|(name, test)| (test.explains(&self.plain, scores), *name, test));
        let (p_value, name, test) = tried.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (p_value * (self.held.len() as f64) < LEVEL).then(|| (name, test.shift(scores)))
    }
}
