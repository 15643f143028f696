//! Scales each cell type's share between the sides so that its typical gene is unchanged.
//!
//! This is normalisation, one cell type at a time. It takes up a depth that is off between the groups, a type's
//! RNA content, and proportions whose errors flatten their shift.

use super::Learner;
use crate::fitter::Step;
use crate::gene::Gene;
use crate::layout::Layout;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky, row_products};
use crate::progress::{Cancelled, Progress};
use crate::search::Search;
use crate::stats::median;

/// No gene is trusted to be unchanged to better than 5%, so that the best measured ones do not decide alone.
const OWN_VARIANCE: f64 = 0.0025;
/// The prior variance of a step in a log scale.
const STEP_VARIANCE: f64 = 0.04;
/// A gene has half its weight at this many times the median misfit, and soon none.
const MISFIT_LIMIT: f64 = 2.5;
const ROBUST_STEPS: usize = 6;

/// One gene's log evidence for no change, as a quadratic in the log scales.
pub(super) struct Pull {
    pub score: Vec<f64>,
    information: Matrix,
}

impl Pull {
    /// From the `levels` of no change, which are integrated out.
    pub fn new(gene: &Gene, levels: &[f64], tightness: f64) -> Self {
        let (types, gram) = (gene.layout.types(), &gene.quadratic.gram);
        let (together, apart) = (2 * types, 3 * types);
        let block = |rows: usize, cols: usize| {
            Matrix::from_fn(types, types, |k, j| levels[k] * levels[j] * gram[(rows + k, cols + j)])
        };
        let (mut factor, overlaps, mut information) =
            (block(together, together), block(apart, together), block(apart, apart));
        add_scaled(
            factor.values_mut(),
            tightness,
            gene.guide.baseline(gene.priors).spread.precision.values(),
        );
        cholesky::factor(factor.values_mut(), types);
        let mut solved = overlaps.clone();
        solved.values_mut().chunks_exact_mut(types).for_each(|row| cholesky::solve(factor.values(), row));
        add_scaled(information.values_mut(), -1.0, overlaps.times_transposed(&solved).values());
        // The working fit's levels carry the scales to the gene: those of no change have soaked up some of the difference.
        let carry: Vec<f64> =
            (0..types).map(|k| 0.5 * (gene.fit.levels[k] + gene.fit.levels[types + k]) / levels[k]).collect();
        let score =
            |k: usize| carry[k] * (levels[k] * gene.quadratic.linear[apart + k] - sum(overlaps.row(k)));
        let score: Vec<f64> = (0..types).map(score).collect();
        let information = Matrix::from_fn(types, types, |k, j| carry[k] * carry[j] * information[(k, j)]);
        if gene.guide.has_reference {
            return Self { score, information };
        }
        // Levels that only the samples know are too rough to tell the types' scales apart.
        let size = types as f64;
        Self {
            score: vec![sum(&score) / size; types],
            information: Matrix::filled(types, types, sum(information.values()) / (size * size)),
        }
    }

    /// The same, if the gene may also have small changes of its own.
    fn loosened(mut self) -> Self {
        let types = self.score.len();
        let mut factor =
            Matrix::from_fn(types, types, |k, j| OWN_VARIANCE * self.information[(k, j)] + f64::from(k == j));
        cholesky::factor(factor.values_mut(), types);
        let rows = self.information.values_mut().chunks_exact_mut(types).chain([&mut self.score[..]]);
        rows.for_each(|row| cholesky::solve(factor.values(), row));
        self
    }

    /// The largest squared statistic of one cell type, or of all together, that is left after a `step`.
    fn misfit(&self, step: &[f64], left: &mut [f64]) -> f64 {
        row_products(step, self.information.values(), step.len(), left);
        left.iter_mut().zip(&self.score).for_each(|(left, score)| *left = score - *left);
        let whole = sum(left).powi(2) / (sum(self.information.values()) + 1.0);
        (0..step.len()).map(|k| left[k] * left[k] / (self.information[(k, k)] + 1.0)).fold(whole, f64::max)
    }
}

impl Learner<'_> {
    pub(super) fn balance(&mut self, genes: usize, progress: &Progress) -> Result<(), Cancelled> {
        if !self.layout.has_typical_gene() {
            return Ok(());
        }
        let pull = |gene: &Gene, search: &Search, pulls: &mut Vec<Pull>| {
            let pull = Pull::new(gene, search.levels(0), search.candidates[0].found.tightness).loosened();
            pulls.extend(dot(&pull.score, &pull.score).is_finite().then_some(pull));
        };
        let blocks = self.gather(genes, Step::Unchanged, &progress.part(0.0), |_| Vec::new(), pull)?;
        let step = robust_step(&blocks.into_iter().flatten().collect::<Vec<_>>(), self.layout.types());
        let Layout { proportions, position, .. } = &mut *self.layout;
        for (row, step) in proportions.values_mut().chunks_exact_mut(position.len()).zip(step) {
            row.iter_mut()
                .zip(&*position)
                .for_each(|(share, position)| *share *= (step * (position - 0.5)).exp());
        }
        Ok(())
    }
}

fn robust_step(pulls: &[Pull], types: usize) -> Vec<f64> {
    let (mut step, mut left) = (vec![0.0; types], vec![0.0; types]);
    for _ in 0..ROBUST_STEPS {
        let misfits: Vec<f64> = pulls.iter().map(|pull| pull.misfit(&step, &mut left)).collect();
        let limit = MISFIT_LIMIT * median(&mut misfits.clone()) + f64::MIN_POSITIVE;
        let mut information = Matrix::from_fn(types, types, |k, j| f64::from(k == j) / STEP_VARIANCE);
        step.fill(0.0);
        for (pull, misfit) in pulls.iter().zip(misfits) {
            let weight = 1.0 / (1.0 + (misfit / limit).powi(2));
            add_scaled(&mut step, weight, &pull.score);
            add_scaled(information.values_mut(), weight, pull.information.values());
        }
        cholesky::factor(information.values_mut(), types);
        cholesky::solve(information.values(), &mut step);
    }
    step
}
