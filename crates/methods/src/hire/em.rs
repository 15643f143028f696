//! HIRE's EM algorithm. The hidden levels' posterior covariance is a diagonal less a rank-one matrix,
//! so it is never stored.

use std::f64::consts::TAU;

use crate::linalg::simd::{LANES, Lanes, add_scaled, dot, ln_positive, load, sum};
use crate::linalg::{Matrix, Simplex};
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::ascending_order;
use crate::study::Expression;

pub const MOST_ITERATIONS: usize = 1000;
const TOLERANCE: f64 = 1e-5;
/// Stops a site that is fitted exactly from taking over the likelihood.
const LEAST_VARIANCE: f64 = 1e-10;

#[derive(Clone, Debug)]
pub struct Parameters {
    /// Samples in rows.
    pub proportions: Matrix,
    /// Each site's level in each cell type where all covariates are 0.
    pub levels: Matrix,
    /// Each site's variance in each cell type, and then that of its measurement error.
    pub variances: Matrix,
}

#[derive(Clone)]
pub struct Run {
    pub parameters: Parameters,
    /// For each site, term by term, a slope in each cell type.
    pub slopes: Matrix,
    pub log_likelihood: f64,
    pub iterations: usize,
}

impl Run {
    /// Latent types have no order of their own.
    pub fn largest_type_first(self) -> Self {
        let Parameters { proportions, levels, variances } = &self.parameters;
        let types = proportions.cols();
        let order =
            ascending_order(&(0..types).map(|k| -proportions.column(k).sum::<f64>()).collect::<Vec<_>>());
        let slopes: Vec<usize> = (0..self.slopes.cols()).map(|j| j - j % types + order[j % types]).collect();
        let parameters = Parameters {
            proportions: proportions.select_columns(&order),
            levels: levels.select_columns(&order),
            variances: variances.select_columns(&[&order[..], &[types]].concat()),
        };
        Self { parameters, slopes: self.slopes.select_columns(&slopes), ..self }
    }
}

/// `covariates` has a term in each row.
pub fn run(
    sites: &Expression,
    covariates: &Matrix,
    start: Parameters,
    progress: &Progress,
) -> Result<Run, Cancelled> {
    let slopes = Matrix::zeros(sites.genes(), covariates.rows() * start.levels.cols());
    let mut now = Run { parameters: start, slopes, log_likelihood: f64::NAN, iterations: 0 };
    let (mut next, mut before, mut left) = (now.clone(), f64::NAN, 1.0);
    loop {
        // A step finds the likelihood of the parameters that it starts from, so the last step is thrown away.
        now.log_likelihood = step(sites, covariates, &now, &mut next, progress)?;
        let settled = now.iterations > 1 && (now.log_likelihood - before).abs() <= TOLERANCE * before.abs();
        if settled || now.iterations == MOST_ITERATIONS || now.log_likelihood.is_nan() {
            return progress.advance(left).map(|()| now);
        }
        progress.advance(0.01 * left)?;
        (before, left, next.iterations) = (now.log_likelihood, 0.99 * left, now.iterations + 1);
        std::mem::swap(&mut now, &mut next);
    }
}

/// Writes the parameters that follow `now` into `next`, and returns the log-likelihood of `now`.
fn step(
    sites: &Expression,
    covariates: &Matrix,
    now: &Run,
    next: &mut Run,
    progress: &Progress,
) -> Result<f64, Cancelled> {
    let (types, block) = (now.parameters.levels.cols(), (sites.genes() / 256).max(64));
    let shares = now.parameters.proportions.transposed();
    let Run { parameters: Parameters { proportions, levels, variances }, slopes, .. } = next;
    let width = slopes.cols();
    let blocks =
        levels.values_mut().chunks_mut(block * types).zip(slopes.values_mut().chunks_mut(block * width));
    let blocks = blocks.zip(variances.values_mut().chunks_mut(block * (types + 1))).enumerate();
    let sums = parallel::try_map(
        blocks,
        || Site::new(&shares, covariates),
        |site, (index, ((levels, slopes), variances))| {
            let mut sums = Sums::new(types, sites.samples());
            let rows = levels.chunks_exact_mut(types).zip(slopes.chunks_exact_mut(width));
            for (row, ((levels, slopes), variances)) in
                (index * block..).zip(rows.zip(variances.chunks_exact_mut(types + 1)))
            {
                let old = now.parameters.variances.row(row);
                sites.read(row, &mut site.values);
                levels.copy_from_slice(now.parameters.levels.row(row));
                slopes.copy_from_slice(now.slopes.row(row));
                sums.log_likelihood += site.expect(levels, slopes, old);
                site.maximise(levels, slopes, old, variances);
                site.add_to(&mut sums, old, 1.0 / variances[types]);
            }
            progress.check().map(|()| sums)
        },
    );
    let mut total = Sums::new(types, sites.samples());
    sums?.iter().for_each(|sums| total.add(sums));
    total.solve(proportions);
    Ok(total.log_likelihood)
}

/// Over sites, each sample's `H`, `b` and `c` in the expected misfit `p'Hp - 2b'p + c` of its proportions.
struct Sums {
    /// The lower triangle, an entry in each row.
    gram: Matrix,
    moments: Matrix,
    squares: Vec<f64>,
    log_likelihood: f64,
}

impl Sums {
    fn new(types: usize, samples: usize) -> Self {
        let [gram, moments] = [types * (types + 1) / 2, types].map(|rows| Matrix::zeros(rows, samples));
        Self { gram, moments, squares: vec![0.0; samples], log_likelihood: 0.0 }
    }

    fn add(&mut self, other: &Self) {
        add_scaled(self.gram.values_mut(), 1.0, other.gram.values());
        add_scaled(self.moments.values_mut(), 1.0, other.moments.values());
        add_scaled(&mut self.squares, 1.0, &other.squares);
        self.log_likelihood += other.log_likelihood;
    }

    fn solve(&self, proportions: &mut Matrix) {
        let (types, moments) = (proportions.cols(), self.moments.transposed());
        let (mut simplex, mut gram) = (Simplex::new(types), vec![0.0; types * types]);
        for (sample, &squares) in self.squares.iter().enumerate() {
            let pairs = (0..types).flat_map(|k| (0..=k).map(move |l| (k, l)));
            for ((k, l), entry) in pairs.zip(self.gram.column(sample)) {
                (gram[k * types + l], gram[l * types + k]) = (entry, entry);
            }
            simplex.minimise(&gram, moments.row(sample), squares, proportions.row_mut(sample));
        }
    }
}

/// One site's posterior, a value for each sample. Matrices have a cell type in each row.
struct Site<'a> {
    shares: &'a Matrix,
    covariates: &'a Matrix,
    /// Each covariate's sum of squares.
    totals: Vec<f64>,
    values: Vec<f64>,
    /// The posterior means.
    hidden: Matrix,
    /// The posterior means less the levels that the covariates predict.
    departures: Matrix,
    /// One over the variance of the bulk value.
    precisions: Vec<f64>,
    /// The residuals times the precisions.
    pulls: Vec<f64>,
    spare: Vec<f64>,
}

impl<'a> Site<'a> {
    fn new(shares: &'a Matrix, covariates: &'a Matrix) -> Self {
        let [values, precisions, pulls, spare] = [shares.cols(); 4].map(|samples| vec![0.0; samples]);
        let totals = covariates.iter_rows().map(|x| dot(x, x)).collect();
        let (hidden, departures) = (shares.clone(), shares.clone());
        Self { shares, covariates, totals, values, hidden, departures, precisions, pulls, spare }
    }

    /// The E step. Returns the site's log-likelihood.
    fn expect(&mut self, levels: &[f64], slopes: &[f64], variances: &[f64]) -> f64 {
        let (types, residuals) = (levels.len(), &mut self.spare);
        residuals.copy_from_slice(&self.values);
        self.precisions.fill(variances[types]);
        for (k, shares) in self.shares.iter_rows().enumerate() {
            let expected = self.hidden.row_mut(k);
            expected.fill(levels[k]);
            self.covariates
                .iter_rows()
                .enumerate()
                .for_each(|(m, x)| add_scaled(expected, slopes[m * types + k], x));
            add_products(residuals, -1.0, expected, shares);
            add_products(&mut self.precisions, variances[k], shares, shares);
        }
        // One logarithm serves four variances.
        let product = |run: &[f64]| run.chunks(LANES).fold(Lanes::ONE, |all, four| all * load(four, 1.0));
        let logs =
            self.precisions.chunks(4 * LANES).fold(Lanes::ZERO, |logs, run| logs + ln_positive(product(run)));
        for ((precision, pull), residual) in self.precisions.iter_mut().zip(&mut self.pulls).zip(&*residuals)
        {
            *precision = 1.0 / *precision;
            *pull = residual * *precision;
        }
        for (k, shares) in self.shares.iter_rows().enumerate() {
            let (departures, variance) = (self.departures.row_mut(k), variances[k]);
            departures
                .iter_mut()
                .zip(shares.iter().zip(&self.pulls))
                .for_each(|(to, (p, pull))| *to = variance * p * pull);
            add_scaled(self.hidden.row_mut(k), 1.0, departures);
        }
        -0.5 * (logs.reduce_add() + dot(residuals, &self.pulls) + TAU.ln() * residuals.len() as f64)
    }

    /// The M step for everything but the proportions.
    fn maximise(&mut self, levels: &mut [f64], slopes: &mut [f64], old: &[f64], variances: &mut [f64]) {
        let (types, samples) = (levels.len(), self.values.len() as f64);
        for (k, shares) in self.shares.iter_rows().enumerate() {
            let departures = self.departures.row_mut(k);
            let level = (levels[k] + sum(departures) / samples).clamp(0.0, 1.0);
            let shift = level - std::mem::replace(&mut levels[k], level);
            departures.iter_mut().for_each(|departure| *departure -= shift);
            for (m, x) in self.covariates.iter_rows().enumerate() {
                let shift = dot(departures, x) / self.totals[m];
                slopes[m * types + k] += shift;
                add_scaled(departures, -shift, x);
            }
            self.spare.iter_mut().zip(shares).for_each(|(square, share)| *square = share * share);
            let explained = old[k] * old[k] * dot(&self.spare, &self.precisions);
            variances[k] = old[k] + (dot(departures, departures) - explained) / samples;
        }
        variances[types] = old[types]
            + old[types].powi(2) * (dot(&self.pulls, &self.pulls) - sum(&self.precisions)) / samples;
        variances.iter_mut().for_each(|variance| *variance = variance.max(LEAST_VARIANCE));
    }

    fn add_to(&mut self, sums: &mut Sums, old: &[f64], weight: f64) {
        let mut entries = sums.gram.values_mut().chunks_exact_mut(self.values.len());
        for (k, (shares, hidden)) in self.shares.iter_rows().zip(self.hidden.iter_rows()).enumerate() {
            self.spare
                .iter_mut()
                .zip(shares.iter().zip(&self.precisions))
                .for_each(|(to, (p, t))| *to = p * t);
            for (l, entry) in (0..=k).zip(&mut entries) {
                let (own, both) = (if k == l { old[k] } else { 0.0 }, old[k] * old[l]);
                let (means, reach) =
                    (hidden.iter().zip(self.hidden.row(l)), self.spare.iter().zip(self.shares.row(l)));
                for (entry, ((a, b), (c, d))) in entry.iter_mut().zip(means.zip(reach)) {
                    *entry += weight * (own + a * b - both * (c * d));
                }
            }
            add_products(sums.moments.row_mut(k), weight, &self.values, hidden);
        }
        add_products(&mut sums.squares, weight, &self.values, &self.values);
    }
}

/// `out += factor × a × b`, entry by entry.
#[inline]
fn add_products(out: &mut [f64], factor: f64, a: &[f64], b: &[f64]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out += factor * (a * b));
}
