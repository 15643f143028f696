//! Finds a gene's likely patterns, size by size, four at a time.

#[cfg(test)]
mod oracle;

use std::array::from_fn;

use super::evidence::Evidence;
use super::gene::Gene;
use super::layout::Layout;
use super::mode::{Change, Modes, SCORES};
use super::patterns::Pattern;
use crate::linalg::Matrix;
use crate::linalg::simd::{LANES, add_scaled};
use crate::stats::tails::normal_two_sided;

/// Larger patterns are not searched for, but for those in which every cell type changes the same way.
const LARGEST: usize = 8;
/// The most patterns of one size that are fitted, unless there are more single changes.
const WIDTH: usize = 32;
/// A pattern that promises this much less log posterior than the best is left out.
const MARGIN: f64 = 6.0;
/// Added to the promise of the best pattern's children, which are all fitted so that each cell type has an interval.
const FIRST_IN_LINE: f64 = 1e3;
/// The log evidence for some change one way that is worth a fit of all cell types changing that way.
const HINT: f64 = 2.0;
/// The skew correction seldom wins back more than the rest of this share of a pattern's lost likelihood.
const SURE_LOSS: f64 = 0.6;
/// A fit starts from a change of at most twenty-fold.
const LARGEST_START: f64 = 3.0;
/// A score test is only a linear guess, so proposals widen the slab by these multiples of its squared scale and centre.
const GUESS_WIDENING: [f64; 2] = [2.0, 0.1];

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub pattern: Pattern,
    pub log_evidence: f64,
    pub log_posterior: f64,
    pub scores: [f64; SCORES],
}

/// A fitted pattern with one more change.
#[derive(Clone, Copy)]
struct Proposal {
    pattern: Pattern,
    parent: usize,
    /// The new change's likely size.
    size: f64,
    promise: f64,
}

impl Proposal {
    const NONE: Self = Self { pattern: Pattern::NONE, parent: 0, size: 0.0, promise: 0.0 };
}

pub struct Search {
    types: usize,
    pub modes: Modes,
    proposals: Vec<Proposal>,
    /// The first is the pattern of no change.
    pub candidates: Vec<Candidate>,
    levels: Vec<f64>,
    changes: Vec<Change>,
    /// The highest log posterior so far.
    pub best: f64,
    pub evidence: Evidence,
    gradients: Matrix,
}

impl Search {
    pub fn new(layout: &Layout) -> Self {
        let types = layout.types();
        Self {
            types,
            modes: Modes::new(types),
            proposals: Vec::new(),
            candidates: Vec::new(),
            levels: Vec::new(),
            changes: Vec::new(),
            best: 0.0,
            evidence: Evidence::new(layout),
            gradients: Matrix::zeros(LANES, 2 * types),
        }
    }

    /// A candidate's reference levels and then its tested levels.
    pub fn levels(&self, candidate: usize) -> &[f64] {
        &self.levels[candidate * 2 * self.types..][..2 * self.types]
    }

    pub fn changes(&self, candidate: usize) -> &[Change] {
        &self.changes[candidate * self.types..][..self.types]
    }

    pub fn run(&mut self, gene: &mut Gene) {
        self.prepare(gene);
        let testable = &gene.layout.testable;
        self.fit(gene, &[Proposal::NONE]);
        let mut parents = 0..1;
        for _ in 0..testable.len().min(LARGEST) {
            let mut proposals = std::mem::take(&mut self.proposals);
            self.propose(gene, parents.clone(), &mut proposals);

            proposals.truncate(WIDTH.max(2 * testable.len()));
            proposals.chunks(LANES).for_each(|batch| self.fit(gene, batch));
            self.proposals = proposals;
            parents = parents.end..self.candidates.len();
        }
        [1.0, -1.0].into_iter().for_each(|sign| self.try_whole_tissue(gene, sign));
    }

    /// A change in every cell type need not be reachable through likely smaller patterns.
    fn try_whole_tissue(&mut self, gene: &Gene, sign: f64) {
        let (pattern, null) = (Pattern::all(gene.layout.testable.iter().copied(), sign), self.candidates[0]);
        let hints = |candidate: &Candidate| {
            let agrees = candidate.pattern.types().all(|k| candidate.pattern.sign(k) == sign);
            agrees && candidate.log_evidence > null.log_evidence + HINT
        };
        if self.candidates.iter().any(hints) && self.candidates.iter().all(|known| known.pattern != pattern) {
            self.fit(
                gene,
                &[Proposal { pattern, size: 0.5 * sign * gene.priors.slab.centre, ..Proposal::NONE }],
            );
        }
    }

    /// Fits no change alone. Returns how far the fitted values move from the working fit, and the log likelihood lost.
    pub fn fit_unchanged(&mut self, gene: &mut Gene) -> (&[f64], f64) {
        self.prepare(gene);
        self.fit(gene, &[Proposal::NONE]);
        (self.evidence.move_to(gene, &self.levels), -self.modes.likelihood.as_array()[0])
    }

    /// What the mix alone leaves of each value, the hidden factors' part of that, and the log likelihood lost.
    pub fn beyond_mix(&mut self, gene: &mut Gene) -> ([Vec<f64>; 2], f64) {
        let (moved, misfit) = self.fit_unchanged(gene);
        let mut left: Vec<f64> =
            gene.residuals.iter().zip(moved).map(|(residual, moved)| residual - moved).collect();
        let hidden = gene.hidden_part(self.levels(0));
        add_scaled(&mut left, 1.0, &hidden);
        ([left, hidden], misfit)
    }

    fn prepare(&mut self, gene: &mut Gene) {
        self.candidates.clear();
        self.levels.clear();
        self.changes.clear();
        self.best = f64::NEG_INFINITY;
        self.evidence.prepare(gene);
    }

    /// The promising patterns with one change more than a parent, best first.
    fn propose(&self, gene: &Gene, parents: std::ops::Range<usize>, proposals: &mut Vec<Proposal>) {
        let (slab, prior) = (gene.priors.slab, &gene.priors.patterns);
        let variance = GUESS_WIDENING[0] * slab.scale.powi(2) + GUESS_WIDENING[1] * slab.centre.powi(2);

        proposals.clear();
        for parent in parents {
            let Candidate { pattern, log_evidence, log_posterior, .. } = self.candidates[parent];
            for &k in &gene.layout.testable {
                let Change::Held { score, information } = self.changes(parent)[k] else { continue };
                let widening = 1.0 + information * variance;
                let base = log_evidence - 0.5 * widening.ln();
                for sign in [1.0, -1.0] {
                    let (centre, pattern) = (sign * slab.centre, pattern.with(k, sign));
                    let size = (centre + score * variance) / widening;
                    let gain = 0.5 * (size * size * widening - centre * centre) / variance;
                    let leads = log_posterior == self.best;
                    if !leads && base + gain < self.best - MARGIN {
                        continue;
                    }
                    let promise =
                        base + gain + prior.chance(pattern).ln() + if leads { FIRST_IN_LINE } else { 0.0 };
                    if leads || promise > self.best - MARGIN {
                        proposals.push(Proposal {
                            pattern,
                            parent,
                            size: size.clamp(-LARGEST_START, LARGEST_START),
                            promise,
                        });
                    }
                }
            }
        }
        proposals.sort_unstable_by(|a, b| a.pattern.cmp(&b.pattern).then(b.promise.total_cmp(&a.promise)));
        proposals.dedup_by_key(|proposal| proposal.pattern);
        proposals.sort_unstable_by(|a, b| b.promise.total_cmp(&a.promise));
    }

    fn fit(&mut self, gene: &Gene, batch: &[Proposal]) {
        let (types, first, link) = (self.types, self.candidates.len(), gene.layout.link);
        let problem = gene.problem(gene.priors.slab);
        let lanes: [Proposal; LANES] = from_fn(|lane| batch[lane.min(batch.len() - 1)]);
        let start = |lane: usize, k: usize| {
            let Proposal { pattern, parent, size, .. } = lanes[lane];
            if first == 0 {
                return [0.5 * (gene.fit.levels[k] + gene.fit.levels[types + k]); 2];
            }
            let levels = &self.levels[parent * 2 * types..];
            if !pattern.has(k) || self.candidates[parent].pattern.has(k) {
                return [levels[k], levels[types + k]];
            }
            let level = link.apply(levels[k]);
            [-0.5 * size, 0.5 * size].map(|shift| link.confine(link.invert(level + shift)))
        };
        self.modes.find(problem, lanes.map(|proposal| proposal.pattern), start);

        self.levels.resize((first + batch.len()) * 2 * types, 0.0);
        self.changes.resize((first + batch.len()) * types, Change::Held { score: 0.0, information: 0.0 });
        let weight = self.modes.describe(problem, |lane, k, change| {
            if lane < batch.len() {
                self.changes[(first + lane) * types + k] = change;
            }
        });
        if first == 0 {
            self.evidence.lead(&self.changes[..types]);
        }

        let (likelihoods, occam) = (self.modes.likelihood.to_array(), weight.occam.to_array());
        let log_priors = lanes.map(|proposal| gene.priors.patterns.chance(proposal.pattern).ln());
        let mut corrections = [0.0; LANES];
        self.gradients.values_mut().fill(0.0);
        for lane in 0..batch.len() {
            let levels = &mut self.levels[(first + lane) * 2 * types..][..2 * types];
            self.modes.read_levels(lane, levels);
            let hope =
                self.evidence.temper(gene, SURE_LOSS * likelihoods[lane]) + occam[lane] + log_priors[lane];
            if hope > self.best - MARGIN && Evidence::is_skewed(gene) {
                corrections[lane] = self.evidence.skew_correction(gene, levels, self.gradients.row_mut(lane));
            }
        }
        let regained = self.modes.gain_from(&self.gradients).to_array();
        for (lane, &Proposal { pattern, .. }) in batch.iter().enumerate() {
            let likelihood = Evidence::corrected(likelihoods[lane], corrections[lane], regained[lane]);
            let log_evidence = self.evidence.temper(gene, likelihood) + occam[lane];
            let log_evidence = if log_evidence.is_nan() { f64::NEG_INFINITY } else { log_evidence };
            let log_posterior = log_evidence + log_priors[lane];
            self.best = self.best.max(log_posterior);
            let scores = weight.scores.map(|score| score.as_array()[lane]);
            self.candidates.push(Candidate { pattern, log_evidence, log_posterior, scores });
        }
    }

    /// The score test of a change in one cell type, averaged over what the others may do if it has none:
    /// the mean normal score, and the mean p-value.
    pub fn test(&self, k: usize, inflation: f64) -> (f64, f64) {
        let held = || self.candidates.iter().enumerate().filter(|(_, c)| !c.pattern.has(k));
        let best = held().map(|(_, c)| c.log_posterior).fold(f64::NEG_INFINITY, f64::max);
        let (mut total, mut statistic, mut p_value) = (0.0, 0.0, 0.0);
        for (index, candidate) in held().filter(|(_, c)| c.log_posterior > best - MARGIN) {
            let Change::Held { score, information } = self.changes(index)[k] else { continue };
            let weight = (candidate.log_posterior - best).exp();
            let z = normal_score(score / (information * inflation).sqrt(), self.evidence.df[k]);
            total += weight;
            statistic += weight * z;
            p_value += weight * normal_two_sided(z);
        }
        (statistic / total, p_value / total)
    }
}

/// The normal score with about the tail of Student's `t` (Wallace, 1959).
fn normal_score(t: f64, df: f64) -> f64 {
    ((8.0 * df + 1.0) / (8.0 * df + 3.0) * (df * (t * t / df).ln_1p()).sqrt()).copysign(t)
}
