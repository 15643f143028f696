//! Depth told apart from composition.
//!
//! Ratios to a typical sample absorb part of each sample's cell mix, which bends the mixing model. Here the
//! factors `s` are fitted in `y[g][i] ≈ s[i] × proportions[i]'μ[g]`, on genes that look unchanged.

use super::trimmed_ratios;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, WeightedGram, cholesky, combine_rows, row_products};
use crate::order::Order;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, mean_of_present, quantile};
use crate::study::{DataKind, Expression, Study};

const GENES: usize = 2000;
const FEWEST_GENES: usize = 20;
const QUIET_SHARE: f64 = 0.6;
const ROUNDS: usize = 6;
const SOLVER_STEPS: usize = 10;
const BLOCK: usize = 64;
/// A residual beyond this many standard deviations loses weight.
const OUTLIER: f64 = 3.0;

/// Each sample's size factor, with geometric mean 1. Any depth that `study` already has is ignored.
///
/// All groups take part alike, so the answer does not depend on which of them are compared.
pub fn composition_aware(study: &Study, progress: &Progress) -> Result<Vec<f64>, Cancelled> {
    let mut counts = most_expressed(&study.expression);
    let mut depth = mean_ratios(&counts);
    let (samples, types) = (depth.len(), study.proportions.cols());
    if counts.rows() < FEWEST_GENES || types == 0 || samples < types + 3 {
        return progress
            .advance(1.0)
            .map(|()| trimmed_ratios(&study.expression, study.kind).unwrap_or(depth));
    }
    fill_gaps(&mut counts, &depth);
    let (mixing, start) = (Mixing::new(study), depth.clone());
    let mut fits: Vec<GeneFit> = counts.iter_rows().map(|counts| GeneFit::new(counts, types)).collect();
    for _ in 0..ROUNDS {
        let inverse_depth: Vec<f64> = depth.iter().map(|depth| 1.0 / depth).collect();
        parallel::for_each_with(
            fits.chunks_mut(BLOCK),
            || Matrix::zeros(4, samples),
            |scratch, fits| fits.iter_mut().for_each(|fit| fit.update(&mixing, &inverse_depth, scratch)),
        );
        let limit = quantile(&mut fits.iter().map(|fit| fit.change).collect::<Vec<_>>(), QUIET_SHARE);
        let quiet: Vec<&GeneFit> = fits.iter().filter(|fit| fit.change <= limit).collect();
        let drift: Vec<f64> = depth.iter().zip(&start).map(|(depth, start)| (depth / start).ln()).collect();
        let step = newton_step(&mixing, &quiet, &drift);
        if step.iter().all(|step| step.is_finite()) {
            depth.iter_mut().zip(step).for_each(|(depth, step)| *depth *= step.clamp(-0.5, 0.5).exp());
            centre(&mut depth);
        }
        progress.advance(1.0 / ROUNDS as f64)?;
    }
    Ok(depth)
}

/// The raw values of the highest genes that are never negative. Their order, and ties, depend on the values alone.
fn most_expressed(expression: &Expression) -> Matrix {
    let total = |counts: &mut Vec<f64>, gene| {
        expression.read_raw(gene, counts);
        let is_negative = counts.iter().fold(false, |any, &count| any | (count < 0.0));
        if is_negative { 0.0 } else { mean_of_present(counts) }
    };
    let totals = parallel::numbers(expression.genes(), || vec![0.0; expression.samples()], total);
    let least = quantile(&mut totals.clone(), (1.0 - GENES as f64 / totals.len() as f64).max(0.0));
    let chosen: Vec<usize> = (0..totals.len()).filter(|&g| totals[g] >= least && totals[g] > 0.0).collect();
    let counts = expression.select_genes(&chosen).with_depth(&vec![1.0; expression.samples()]).to_matrix();
    let squares = |row: &[f64]| row.iter().map(|count| count.max(0.0).powi(2)).sum();
    let keys: Vec<[f64; 2]> = counts.iter_rows().map(|row| [mean_of_present(row), squares(row)]).collect();
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.order_by(|&a, &b| keys[a][0].total_cmp(&keys[b][0]).then(keys[a][1].total_cmp(&keys[b][1])));
    counts.select_rows(&order)
}

/// Each sample's mean ratio to the genes' means: a start that zeros and a few huge genes do not upset.
fn mean_ratios(counts: &Matrix) -> Vec<f64> {
    // The small start keeps a sample without reads above zero.
    let (mut depth, mut genes) = (vec![1e-3; counts.cols()], vec![1e-3; counts.cols()]);
    for counts in counts.iter_rows() {
        let inverse = 1.0 / mean_of_present(counts);
        for i in (0..counts.len()).filter(|&i| !counts[i].is_nan()) {
            depth[i] += counts[i] * inverse;
            genes[i] += 1.0;
        }
    }
    depth.iter_mut().zip(genes).for_each(|(depth, genes)| *depth /= genes);
    centre(&mut depth);
    depth
}

/// Gives a missing value the gene's mean at the sample's depth, which pulls the depth neither way.
fn fill_gaps(counts: &mut Matrix, depth: &[f64]) {
    for counts in counts.values_mut().chunks_mut(depth.len()).filter(|counts| sum(counts).is_nan()) {
        let level =
            mean_of_present(&Vec::from_iter(counts.iter().zip(depth).map(|(count, depth)| count / depth)));
        for (count, depth) in counts.iter_mut().zip(depth).filter(|(count, _)| count.is_nan()) {
            *count = level * depth;
        }
    }
}

fn centre(depth: &mut [f64]) {
    let typical = (depth.iter().map(|depth| depth.ln()).sum::<f64>() / depth.len() as f64).exp();
    depth.iter_mut().for_each(|depth| *depth /= typical);
}

struct Mixing {
    /// A row for each cell type.
    proportions: Matrix,
    gram: WeightedGram,
    /// An orthonormal basis of what differences between groups could add to the proportions.
    changes: Matrix,
    /// 1 if the values have the noise of counting, else 0: their unit is then arbitrary.
    counting: f64,
}

impl Mixing {
    fn new(study: &Study) -> Self {
        let proportions = study.proportions.transposed();
        let terms = || study.design.tested.iter().chain(&study.design.other_groups);
        let beyond_proportions = |columns: Vec<Vec<f64>>| {
            let mut basis = Vec::new();
            extend_basis(&mut basis, proportions.iter_rows().map(<[f64]>::to_vec));
            let known = basis.len();
            extend_basis(&mut basis, columns);
            (basis.len() + 2 < proportions.cols()).then(|| basis.split_off(known))
        };
        let interactions = terms().flat_map(|term| {
            proportions.iter_rows().map(|p| p.iter().zip(&term.values).map(|(p, x)| p * x).collect())
        });
        // A small study can only show a change in the tissue as a whole, and a tiny one not even that.
        let changes = beyond_proportions(interactions.collect())
            .or_else(|| beyond_proportions(terms().map(|term| term.values.clone()).collect()))
            .unwrap_or_default();
        let changes = Matrix::from_rows(proportions.cols(), changes);
        let counting = f64::from(study.kind == DataKind::Counts);
        Self { gram: WeightedGram::new(&proportions), proportions, changes, counting }
    }
}

/// Adds to the orthonormal `basis` whatever is new in each of `columns`.
fn extend_basis(basis: &mut Vec<Vec<f64>>, columns: impl IntoIterator<Item = Vec<f64>>) {
    for mut column in columns {
        let whole = dot(&column, &column);
        for known in basis.iter().chain(basis.iter()) {
            let overlap = dot(known, &column);
            add_scaled(&mut column, -overlap, known);
        }
        let left = dot(&column, &column);
        if left > 1e-14 * whole {
            basis.push(column.iter().map(|value| value / left.sqrt()).collect());
        }
    }
}

/// One gene's weighted regression on the proportions.
struct GeneFit<'a> {
    counts: &'a [f64],
    levels: Vec<f64>,
    /// The Cholesky factor of `P'WP`.
    factor: Vec<f64>,
    fitted: Vec<f64>,
    /// Weight × fitted value.
    pull: Vec<f64>,
    /// Each sample's term of the gradient in log depth.
    score: Vec<f64>,
    /// The share of the squared residuals that differences between groups would explain.
    change: f64,
}

impl<'a> GeneFit<'a> {
    fn new(counts: &'a [f64], types: usize) -> Self {
        let zeros = vec![0.0; counts.len()];
        Self {
            counts,
            levels: vec![0.0; types],
            factor: vec![0.0; types * types],
            fitted: vec![mean(counts); counts.len()],
            pull: zeros.clone(),
            score: zeros,
            change: 0.0,
        }
    }

    fn update(&mut self, mixing: &Mixing, inverse_depth: &[f64], scratch: &mut Matrix) {
        let (samples, types) = (self.counts.len(), self.levels.len());
        let (values, rest) = scratch.values_mut().split_at_mut(samples);
        let (weights, rest) = rest.split_at_mut(samples);
        let (work, projections) = rest.split_at_mut(samples);
        let (fitted, counts) = (&mut self.fitted[..samples], &self.counts[..samples]);
        let inverse_depth = &inverse_depth[..samples];

        (0..samples).for_each(|i| values[i] = counts[i] * inverse_depth[i]);
        let floor = 0.1 * mean(values);
        for i in 0..samples {
            let (level, residual) = (fitted[i].max(floor), values[i] - fitted[i]);
            work[i] = (residual * residual - mixing.counting * level * inverse_depth[i]) / (level * level);
        }
        let dispersion = mean(work).max(1e-4);
        for i in 0..samples {
            let (level, residual) = (fitted[i].max(floor), values[i] - fitted[i]);
            let variance = level * (mixing.counting * inverse_depth[i] + dispersion * level);
            weights[i] = 1.0 / variance.max(residual * residual / (OUTLIER * OUTLIER));
            work[i] = weights[i] * values[i];
        }

        mixing.gram.fill(weights, &mut self.factor);
        // Proportions that are tied to one another must not stop the fit.
        let ridge = 1e-9 * self.factor.iter().step_by(types + 1).sum::<f64>();
        self.factor.iter_mut().step_by(types + 1).for_each(|entry| *entry += ridge);
        cholesky::factor(&mut self.factor, types);
        row_products(work, mixing.proportions.values(), samples, &mut self.levels);
        cholesky::solve(&self.factor, &mut self.levels);
        combine_rows(&self.levels, mixing.proportions.values(), fitted);

        let (pull, score) = (&mut self.pull[..samples], &mut self.score[..samples]);
        for i in 0..samples {
            pull[i] = weights[i] * fitted[i];
            score[i] = pull[i] * (values[i] - fitted[i]);
            work[i] = weights[i].sqrt() * (values[i] - fitted[i]);
        }
        let projections = &mut projections[..mixing.changes.rows()];
        row_products(work, mixing.changes.values(), samples, projections);
        self.change = dot(projections, projections) / dot(work, work).max(f64::MIN_POSITIVE);
    }

    /// Adds to `out` the part of a move of log depth along `direction` that this gene's levels would absorb.
    fn add_absorbed(&self, mixing: &Mixing, direction: &[f64], scratch: &mut [f64], out: &mut [f64]) {
        let (work, levels) = scratch.split_at_mut(direction.len());
        work.iter_mut().zip(&self.pull).zip(direction).for_each(|((work, pull), step)| *work = pull * step);
        row_products(work, mixing.proportions.values(), direction.len(), levels);
        cholesky::solve(&self.factor, levels);
        combine_rows(levels, mixing.proportions.values(), work);
        out.iter_mut().zip(&self.pull).zip(work).for_each(|((out, pull), work)| *out += pull * *work);
    }
}

/// Adds one gene's term to the last slice, with the first as scratch space.
type AddGene<'a> = dyn Fn(&GeneFit, &mut [f64], &mut [f64]) + Sync + 'a;

/// The Gauss-Newton step on log depth with every gene's levels profiled out.
///
/// Conjugate gradients solve it in time linear in the samples, as only a few directions are slow.
fn newton_step(mixing: &Mixing, fits: &[&GeneFit], drift: &[f64]) -> Vec<f64> {
    let (types, samples) = (mixing.proportions.rows(), mixing.proportions.cols());
    let total = |add: &AddGene| {
        let of_block = |fits: &[&GeneFit]| {
            let (mut scratch, mut out) = (vec![0.0; samples + types], vec![0.0; samples]);
            fits.iter().for_each(|fit| add(fit, &mut scratch, &mut out));
            out
        };
        let mut total = vec![0.0; samples];
        let blocks = parallel::map(fits.chunks(BLOCK), of_block);
        blocks.iter().for_each(|block| add_scaled(&mut total, 1.0, block));
        total
    };
    let mut residual = total(&|fit, _, out| add_scaled(out, 1.0, &fit.score));
    let mut diagonal = total(&|fit, _, out| {
        out.iter_mut().zip(&fit.pull).zip(&fit.fitted).for_each(|((out, pull), level)| *out += pull * level);
    });
    // Where proportions leave much that genes share, the slow directions would chase it: hold them to the start.
    let anchor = 1e-4 + shared_residual(fits, samples - types);
    for i in 0..samples {
        residual[i] -= anchor * diagonal[i] * drift[i];
        diagonal[i] += anchor * diagonal[i] + 1.0;
    }

    let (mut step, mut direction, mut previous) = (vec![0.0; samples], vec![0.0; samples], 1.0);
    for _ in 0..SOLVER_STEPS {
        let scaled: Vec<f64> = residual.iter().zip(&diagonal).map(|(r, d)| r / d).collect();
        let size = dot(&scaled, &residual);
        if size < 1e-6 {
            break;
        }
        direction.iter_mut().zip(scaled).for_each(|(to, scaled)| *to = scaled + size / previous * *to);
        let mut image = total(&|fit, scratch, out| fit.add_absorbed(mixing, &direction, scratch, out));
        (0..samples).for_each(|i| image[i] = diagonal[i] * direction[i] - image[i]);
        let length = size / dot(&direction, &image);
        add_scaled(&mut step, length, &direction);
        add_scaled(&mut residual, -length, &image);
        previous = size;
    }
    step
}

/// The mean squared correlation of two genes' residuals, beyond what chance gives.
fn shared_residual(fits: &[&GeneFit], df: usize) -> f64 {
    let squared_correlation = |pair: &[&GeneFit]| {
        let (a, b) = (&pair[0].score, &pair[1].score);
        dot(a, b).powi(2) / (dot(a, a) * dot(b, b)).max(f64::MIN_POSITIVE)
    };
    (mean(&fits.windows(2).map(squared_correlation).collect::<Vec<_>>()) - 1.0 / df as f64).max(0.0)
}
