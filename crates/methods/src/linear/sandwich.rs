//! By how much a regression misjudges its errors when samples differ in their noise.
//!
//! An estimate is a weighted sum of the samples, so its variance is read from the residuals of the samples that it
//! leans on (HC2: MacKinnon and White, 1985). Few samples may carry it, which the degrees of freedom allow for
//! (Bell and McCaffrey, 2002). Several coefficients at once keep their F statistic, with Box's approximation.

use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky, combine_rows, row_products};

/// A sample with less than this left of `1 - leverage` is fitted exactly, and its residual says nothing.
const EXACT: f64 = 1e-8;

/// One test's variance over that for a noise of 1 in every sample, and its degrees of freedom.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub variance: f64,
    pub numerator_df: f64,
    pub df: f64,
}

/// One design under one set of weights, and the space to judge a response in.
#[derive(Clone)]
pub struct Sandwich {
    samples: usize,
    /// The coefficients of each test.
    tests: Vec<Vec<usize>>,
    /// A design column in each row, each sample divided by its assumed noise. [`Self::factor`] makes them orthonormal.
    pub columns: Vec<f64>,
    factor: Vec<f64>,
    /// For each test, orthonormal rows that span the sums it is made of.
    directions: Vec<Vec<f64>>,
    /// A row for each test: each sample's share in it.
    shares: Vec<f64>,
    /// `1 / (1 - leverage)`, or 0 for a sample that is fitted exactly.
    boosts: Vec<f64>,
    /// For each test, the share of the samples that are fitted exactly.
    blind: Vec<f64>,
    /// For each test, the number of samples that it effectively rests on.
    carriers: Vec<f64>,
    /// For each test, its degrees of freedom for each of those. It is below 1 as residuals are correlated.
    independence: Vec<f64>,
    residual_df: f64,
    per_sample: Vec<f64>,
    per_column: Vec<f64>,
    per_test: Vec<f64>,
}

impl Sandwich {
    /// For `columns` as they are, which must be independent.
    pub fn new(columns: &Matrix, tests: Vec<Vec<usize>>) -> Self {
        let (size, samples, count) = (columns.rows(), columns.cols(), tests.len());
        let mut plain = Self {
            samples,
            columns: columns.values().to_vec(),
            factor: vec![0.0; size * size],
            directions: tests.iter().map(|test| vec![0.0; test.len() * samples]).collect(),
            shares: vec![0.0; count * samples],
            boosts: vec![0.0; samples],
            blind: vec![0.0; count],
            carriers: vec![0.0; count],
            independence: Vec::new(),
            residual_df: 0.0,
            per_sample: vec![0.0; samples],
            per_column: vec![0.0; size],
            per_test: vec![0.0; count],
            tests,
        };
        plain.factor();
        plain.independence = (0..count).map(|test| plain.exact_df(test) / plain.carriers[test]).collect();
        plain
    }

    /// Takes in new [`Self::columns`].
    pub fn factor(&mut self) {
        let (samples, size) = (self.samples, self.per_column.len());
        orthonormalise(&mut self.columns, &mut self.factor, &mut self.per_sample);
        sum_squares(&self.columns, &mut self.boosts);
        // A sample of no weight has no leverage either.
        self.residual_df =
            self.boosts.iter().filter(|&&leverage| leverage > 0.0).count() as f64 - size as f64;
        for boost in &mut self.boosts {
            *boost = if 1.0 - *boost < EXACT { 0.0 } else { 1.0 / (1.0 - *boost) };
        }
        for (test, directions) in self.tests.iter().zip(&mut self.directions) {
            for (&j, direction) in test.iter().zip(directions.chunks_exact_mut(samples)) {
                self.per_column.fill(0.0);
                self.per_column[j] = 1.0;
                cholesky::solve_lower(&self.factor, &mut self.per_column);
                combine_rows(&self.per_column[j..], &self.columns[j * samples..], direction);
            }
        }
        let any_exact = self.boosts.contains(&0.0);
        for (test, shares) in self.shares.chunks_exact_mut(samples).enumerate() {
            let (directions, width) = (&mut self.directions[test], self.tests[test].len());
            if width > 1 && self.tests[test].iter().copied().eq(size - width..size) {
                directions.copy_from_slice(&self.columns[(size - width) * samples..]);
            } else {
                orthonormalise(directions, &mut self.factor, &mut self.per_sample);
            }
            sum_squares(directions, shares);
            let unseen = || shares.iter().zip(&self.boosts).filter(|pair| *pair.1 == 0.0).map(|pair| pair.0);
            self.blind[test] = if any_exact { unseen().sum() } else { 0.0 };
            self.carriers[test] = (width * width) as f64 / dot(shares, shares);
        }
    }

    /// Satterthwaite's, for equal noise. It costs as much as a fit for each test, so weights only rescale it.
    fn exact_df(&self, test: usize) -> f64 {
        let (samples, size) = (self.samples, self.per_column.len());
        let shares = &self.shares[test * samples..][..samples];
        let loads: Vec<f64> = shares.iter().zip(&self.boosts).map(|(share, boost)| share * boost).collect();
        let weigh =
            |row: &[f64]| row.iter().zip(&loads).map(|(value, load)| value * load).collect::<Vec<_>>();
        let weighted = Matrix::from_rows(samples, self.columns.chunks_exact(samples).map(weigh));
        let mut overlaps = vec![0.0; size * size];
        row_products(weighted.values(), &self.columns, samples, &mut overlaps);
        let own =
            |(&load, &boost): (&f64, &f64)| if boost > 0.0 { load * load * (2.0 / boost - 1.0) } else { 0.0 };
        let variance = loads.iter().zip(&self.boosts).map(own).sum::<f64>() + dot(&overlaps, &overlaps);
        // Samples that are fitted exactly take the pooled variance, whose degrees of freedom are known.
        sum(shares).powi(2) / (variance + self.blind[test].powi(2) / self.residual_df)
    }

    pub fn df(&self, test: usize) -> f64 {
        (self.carriers[test] * self.independence[test]).min(self.residual_df).max(1.0)
    }

    /// Fills in each test's spread for `response`, which is overwritten, and returns the residual variance.
    pub fn judge(&mut self, response: &mut [f64], out: &mut [Spread]) -> f64 {
        let samples = self.samples;
        row_products(response, &self.columns, samples, &mut self.per_column);
        combine_rows(&self.per_column, &self.columns, &mut self.per_sample);
        response.iter_mut().zip(&self.per_sample).for_each(|(value, fitted)| *value -= fitted);
        let pooled = dot(response, response) / self.residual_df;
        let noise = response;
        noise.iter_mut().zip(&self.boosts).for_each(|(value, boost)| *value = value.powi(2) * boost);
        row_products(noise, &self.shares, samples, &mut self.per_test);
        for (test, out) in out.iter_mut().enumerate() {
            let (width, total) = (self.tests[test].len(), self.per_test[test] + self.blind[test] * pooled);
            let numerator_df = if width > 1 { self.dimensions(test, noise) } else { 1.0 };
            *out = Spread { variance: total / width as f64, numerator_df, df: self.df(test) };
        }
        pooled
    }

    /// `(tr S)² / tr S²` for the covariance `S` of a test's directions: how many of them hold its variance.
    fn dimensions(&mut self, test: usize, noise: &[f64]) -> f64 {
        let (directions, samples) = (&self.directions[test], self.samples);
        let (mut trace, mut squares) = (0.0, 0.0);
        for (i, direction) in directions.chunks_exact(samples).enumerate() {
            self.per_sample.iter_mut().zip(direction.iter().zip(noise)).for_each(|(to, (a, b))| *to = a * b);
            let row = &mut self.per_column[..=i];
            row_products(&self.per_sample, &directions[..(i + 1) * samples], samples, row);
            trace += row[i];
            squares += 2.0 * dot(row, row) - row[i] * row[i];
        }
        (trace * trace / squares).max(1.0)
    }
}

/// Gram-Schmidt on `rows`, each as long as `spare`. Leaves their Cholesky factor in `factor`.
fn orthonormalise(rows: &mut [f64], factor: &mut [f64], spare: &mut [f64]) {
    /// A row that loses more than this of its squared length has lost digits too, which a second pass restores.
    const CANCELLED: f64 = 1e-4;
    let (length, count) = (spare.len(), rows.len() / spare.len());
    for j in 0..count {
        let (done, rest) = rows.split_at_mut(j * length);
        let (row, overlaps) = (&mut rest[..length], &mut factor[j * count..][..j]);
        row_products(row, done, length, overlaps);
        combine_rows(overlaps, done, spare);
        row.iter_mut().zip(&*spare).for_each(|(value, part)| *value -= part);
        let mut squares = dot(row, row);
        if squares < CANCELLED * dot(overlaps, overlaps) {
            for (other, overlap) in done.chunks_exact(length).zip(overlaps) {
                let left = dot(row, other);
                add_scaled(row, -left, other);
                *overlap += left;
            }
            squares = dot(row, row);
        }
        let unit = 1.0 / squares.sqrt();
        row.iter_mut().for_each(|value| *value *= unit);
        factor[j * count + j] = unit;
    }
}

fn sum_squares(rows: &[f64], out: &mut [f64]) {
    out.fill(0.0);
    for row in rows.chunks_exact(out.len()) {
        out.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two groups' means: the variance is Welch's, and the degrees of freedom his for equal noise.
    #[test]
    fn two_means_give_welchs_error() {
        let (mut values, sizes) = ([1.0, 4.0, 2.0, 9.0, 20.0, 5.0, 14.0, 2.0], [3.0, 5.0]);
        let variances = [&values[..3], &values[3..]].map(crate::stats::variance);
        let columns = Matrix::from_fn(2, 8, |column, sample| f64::from(column == 0 || sample >= 3));
        let mut spread = [Spread::default()];
        Sandwich::new(&columns, vec![vec![1]]).judge(&mut values, &mut spread);

        let unit: f64 = 1.0 / sizes[0] + 1.0 / sizes[1];
        assert!(
            (spread[0].variance * unit - variances[0] / sizes[0] - variances[1] / sizes[1]).abs() < 1e-10
        );
        let df = unit.powi(2) / sizes.iter().map(|n| 1.0 / (n * n * (n - 1.0))).sum::<f64>();
        assert!((spread[0].df - df).abs() < 1e-10);
    }

    #[test]
    fn pairs_give_the_paired_t_test() {
        let mut values = [1.0, 4.0, 2.0, 9.0, 20.0, 25.0, 14.0, 12.0];
        let indicator =
            |j: usize, sample: usize| f64::from(if j < 4 { sample / 2 == j } else { sample % 2 == 1 });
        let mut spread = [Spread::default()];
        Sandwich::new(&Matrix::from_fn(5, 8, indicator), vec![vec![4]]).judge(&mut values, &mut spread);
        assert!((2.0 * spread[0].variance - crate::stats::variance(&[3.0, 7.0, 5.0, -2.0])).abs() < 1e-10);
        assert!((spread[0].df - 3.0).abs() < 1e-10);
    }
}
