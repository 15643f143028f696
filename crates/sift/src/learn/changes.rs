//! The priors on changes: the weights of the patterns, the size of a change, and the anchor.

use std::ops::Range;

use super::Learner;
use crate::fitter::Step;
use crate::gene::Gene;
use crate::linalg::simd::{add_scaled, sum};
use crate::linalg::{Matrix, cholesky};
use crate::link::Link::Logit;
use crate::mode::SCORES;
use crate::patterns::{Pattern, extra_unchanged};
use crate::progress::{Cancelled, Progress};
use crate::search::Search;
use crate::slab::Slab;
use crate::stats::quantile;

/// EM on the pattern weights needs no new fits, so each round takes many steps.
const EM_STEPS: usize = 12;
/// Real changes are never all of one size.
const LEAST_RELATIVE_SCALE: f64 = 0.15;
/// Nor are they told from inflation below about 5%.
const LEAST_SCALE: f64 = 0.05;
/// A pattern this much less likely than the best, on the log scale, stays so under any weights that EM reaches.
const MARGIN: f64 = 10.0;
/// For each parameter: the precision that holds it near the start while few genes have changed,
const HOLDS: [f64; PARAMETERS] = [10.0, 3.0, 1.0, 10.0, 10.0, 10.0];
/// and its longest step, the centre's being in scales.
const LONGEST_STEPS: [f64; PARAMETERS] = [1.0, 0.5, 1.0, 0.5, 1.0, 1.0];
/// The tilts know nothing of the imagined genes that EM has just weighed, so they take only this share of their step.
const TILT_SHARE: f64 = 0.25;
/// The slab's centre, its log scale, its tail, the anchor, and two tilts of the patterns: to any change and to many.
pub const PARAMETERS: usize = SCORES + 2;

/// Some genes' likely patterns.
#[derive(Default)]
struct Evidence {
    genes: Vec<Range<usize>>,
    likelihoods: Vec<(Pattern, f64)>,
    /// The slopes of each log likelihood in the parameters before the tilts.
    scores: Vec<[f64; SCORES]>,
    /// Each gene's [`Search::plain_statistics`] in each cell type.
    statistics: Vec<[f64; 2]>,
}

impl Evidence {
    fn add(&mut self, search: &Search) {
        let first = self.scores.len();
        for candidate in &search.candidates {
            if candidate.log_posterior > search.best - MARGIN && sum(&candidate.found.scores).is_finite() {
                self.likelihoods.push((candidate.pattern, (candidate.log_evidence - search.best).exp()));
                self.scores.push(candidate.found.scores);
            }
        }
        if self.scores.len() > first {
            self.genes.push(first..self.scores.len());
        }
    }

    fn genes(&self) -> impl Iterator<Item = (&[(Pattern, f64)], &[[f64; SCORES]])> + Clone {
        self.genes.iter().map(|range| (&self.likelihoods[range.clone()], &self.scores[range.clone()]))
    }
}

impl Learner<'_> {
    pub(super) fn learn_changes(
        &mut self,
        genes: usize,
        rounds: usize,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        for _ in 0..rounds {
            let add = |gene: &Gene, search: &Search, evidence: &mut Evidence| {
                evidence.add(search);
                if gene.priors.chance_inflation > 1.0 {
                    evidence
                        .statistics
                        .extend((0..gene.layout.types()).map(|k| search.plain_statistics(gene, k)));
                }
            };
            let progress = progress.part(1.0 / rounds as f64);
            let blocks = self.gather(genes, Step::Search, &progress, |_| Evidence::default(), add)?;
            self.priors.patterns.learn(blocks.iter().flat_map(Evidence::genes).map(|gene| gene.0), EM_STEPS);
            self.learn_sizes(&blocks);
            self.learn_inflation(&blocks);
        }
        Ok(())
    }

    /// Factors too weak to find widen the bulk of a cell type's statistics, and would pass for many small changes.
    /// That is taken out as far as chance explains it.
    fn learn_inflation(&mut self, blocks: &[Evidence]) {
        /// A probability, and that quantile of a squared standard normal variable.
        const QUANTILE: (f64, f64) = (0.85, 2.072);
        const CLEARLY_CHANGED: f64 = 3.5;
        /// A type's statistics look narrow once small changes in the others have soaked up their width. Those at no change
        /// show it still, but true changes widen them by up to this much.
        const TRUE_WIDTH: f64 = 1.2;
        let types = self.layout.types();
        for (k, inflation) in self.priors.inflation.iter_mut().enumerate() {
            let statistics =
                || blocks.iter().flat_map(|block| block.statistics.iter().skip(k).step_by(types));
            let [averaged, at_no_change] = [0, 1].map(|kind| {
                let bulk = statistics().map(|both| both[kind]).filter(|z| z.abs() < CLEARLY_CHANGED);
                quantile(&mut Vec::from_iter(bulk.map(|z| z * z)), QUANTILE.0) / QUANTILE.1
            });
            *inflation = averaged.max(at_no_change / TRUE_WIDTH).max(1.0).min(self.priors.chance_inflation);
        }
    }

    /// A Newton step whose information is the sum of the genes' squared scores. Smaller changes trade off
    /// against more of them, along which EM would crawl, so the patterns are tilted in the same step.
    fn learn_sizes(&mut self, blocks: &[Evidence]) {
        let priors = &mut self.priors;
        let (mut step, mut information) = ([0.0; PARAMETERS], Matrix::zeros(PARAMETERS, PARAMETERS));
        let expected = [priors.patterns.changed_share(), priors.patterns.mean_size()];
        for (likelihoods, scores) in blocks.iter().flat_map(Evidence::genes) {
            let (mut score, mut total) = ([0.0; PARAMETERS], 0.0);
            for (&(pattern, likelihood), &[centre, scale, tail, anchor]) in likelihoods.iter().zip(scores) {
                let (weight, size) = (likelihood * priors.patterns.chance(pattern), pattern.size() as f64);
                let scores = [centre, scale, tail, anchor, size.min(1.0) - expected[0], size - expected[1]];
                add_scaled(&mut score, weight, &scores);
                total += weight;
            }
            let score = score.map(|score| score / total);
            add_scaled(&mut step, 1.0, &score);
            (0..PARAMETERS).for_each(|j| add_scaled(information.row_mut(j), score[j], &score));
        }

        let extra = extra_unchanged(blocks.iter().map(|block| block.genes.len()).sum());
        add_scaled(&mut step[SCORES..], -extra, &expected);
        let (Slab { centre, scale, tail }, start) = (priors.slab, Slab::START);
        let offsets = [
            start.centre - centre,
            (start.scale / scale).ln(),
            Logit.apply(start.tail) - Logit.apply(tail),
            0.5 - priors.anchor,
            0.0,
            0.0,
        ];
        for (j, precision) in HOLDS.into_iter().enumerate() {
            step[j] += precision * offsets[j];
            information[(j, j)] += precision;
        }
        cholesky::factor(information.values_mut(), PARAMETERS);
        cholesky::solve(information.values(), &mut step);
        let mut limits = LONGEST_STEPS;
        limits[0] *= scale;
        let excess =
            step.iter().zip(limits).fold(1.0_f64, |most, (step, limit)| most.max(step.abs() / limit));
        // Squared scores understate the information of real genes, so whole steps would swing to and fro.
        let turns = |j: usize| step[j] * self.last_step[j] < 0.0;
        let share = |j: usize| {
            if j >= SCORES {
                TILT_SHARE
            } else if turns(j) {
                0.5
            } else {
                1.0
            }
        };
        let step = std::array::from_fn(|j| share(j) * step[j] / excess);
        self.last_step = step;

        let centre = (centre + step[0]).max(0.0);
        priors.slab = Slab {
            centre,
            scale: (scale * step[1].exp()).max(LEAST_RELATIVE_SCALE * centre).max(LEAST_SCALE),
            tail: Logit.invert(Logit.apply(tail) + step[2]),
        };
        priors.anchor = (priors.anchor + step[3]).clamp(0.0, 1.0);
        priors.patterns.tilt(step[4], step[5]);
    }
}
