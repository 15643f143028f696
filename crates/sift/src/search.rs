//! Finds a gene's likely patterns, size by size, and weighs the evidence for each.

use std::array::from_fn;

use super::gene::Gene;
use super::layout::Layout;
use super::link::Link;
use super::mode::{Change, Modes, SCORES};
use super::patterns::Pattern;
use crate::linalg::simd::{LANES, sum};
use crate::linalg::{Matrix, combine_rows, row_products};
use crate::stats::tails::normal_two_sided;

/// Larger patterns are not searched for, but for those in which every cell type changes the same way.
const LARGEST: usize = 8;
/// The most patterns of one size that are fitted, unless there are more single changes.
const WIDTH: usize = 32;
/// A pattern that promises this much less log posterior than the best is left out.
const MARGIN: f64 = 6.0;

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
    modes: Modes,
    proposals: Vec<Proposal>,
    /// The first is the pattern of no change.
    pub candidates: Vec<Candidate>,
    levels: Vec<f64>,
    changes: Vec<Change>,
    /// The highest log posterior so far.
    pub best: f64,
    /// For each cell type, the degrees of freedom of the variance that its test rests on.
    pub df: Vec<f64>,
    /// The cell type whose change alone would explain most.
    leading: usize,
    moves: Vec<f64>,
    work: Vec<f64>,
    slopes: Vec<f64>,
    gradients: Matrix,
    /// The shares of each sample's variance that are constant and that grow as the level, not its square.
    constant_share: Vec<f64>,
    shot_share: Vec<f64>,
}

impl Search {
    pub fn new(layout: &Layout) -> Self {
        let (types, samples) = (layout.types(), layout.samples());
        Self {
            types,
            modes: Modes::new(types),
            proposals: Vec::new(),
            candidates: Vec::new(),
            levels: Vec::new(),
            changes: Vec::new(),
            best: 0.0,
            df: vec![0.0; types],
            leading: 0,
            moves: vec![0.0; 2 * types],
            work: vec![0.0; samples],
            slopes: vec![0.0; samples],
            gradients: Matrix::zeros(LANES, 2 * types),
            constant_share: vec![0.0; samples],
            shot_share: vec![0.0; samples],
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
            agrees && candidate.log_evidence > null.log_evidence + 2.0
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
        self.move_to(gene, 0);
        (&self.work, -self.modes.likelihood.as_array()[0])
    }

    /// Puts in `work` how far the fitted values move from the working fit to a candidate.
    fn move_to(&mut self, gene: &Gene, candidate: usize) {
        let (n, levels) = (self.work.len(), &self.levels[candidate * 2 * self.types..]);
        self.moves.iter_mut().zip(levels).zip(&gene.fit.levels).for_each(|((to, new), old)| *to = new - old);
        combine_rows(&self.moves, &gene.columns.values()[gene.shifts() * n..], &mut self.work);
    }

    fn prepare(&mut self, gene: &mut Gene) {
        self.candidates.clear();
        self.levels.clear();
        self.changes.clear();
        self.best = f64::NEG_INFINITY;
        for (df, proportions) in self.df.iter_mut().zip(gene.layout.proportions.iter_rows()) {
            *df = gene.noise.degrees_of_freedom(proportions, gene.priors);
        }
        let (noise, shot) = (&gene.noise, self.types + 1);
        for (i, relative) in gene.priors.sample_noise.iter().enumerate() {
            let share = |j: usize| noise.sizes[j] * noise.shapes[(j, i)];
            let (constant, shot) = (share(shot + 1), share(shot) + noise.known[i]);
            let scale = relative / noise.variance[i];
            (self.constant_share[i], self.shot_share[i]) = (constant * scale, shot * scale);
        }
    }

    /// The promising patterns with one change more than a parent, best first.
    fn propose(&self, gene: &Gene, parents: std::ops::Range<usize>, proposals: &mut Vec<Proposal>) {
        let (slab, prior) = (gene.priors.slab, &gene.priors.patterns);
        // Wider than the slab, as the score test is only a linear guess.
        let variance = 2.0 * slab.scale.powi(2) + 0.1 * slab.centre.powi(2);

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
                    // Every child of the best pattern is fitted, so that each cell type has an interval.
                    let leads = log_posterior == self.best;
                    if !leads && base + gain < self.best - MARGIN {
                        continue;
                    }
                    let promise = base + gain + prior.chance(pattern).ln() + if leads { 1e3 } else { 0.0 };
                    if leads || promise > self.best - MARGIN {
                        proposals.push(Proposal { pattern, parent, size: size.clamp(-3.0, 3.0), promise });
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
            self.leading = self.leading_type();
        }

        let (likelihoods, occam) = (self.modes.likelihood.to_array(), weight.occam.to_array());
        let log_priors = lanes.map(|proposal| gene.priors.patterns.chance(proposal.pattern).ln());
        let mut corrections = [0.0; LANES];
        self.gradients.values_mut().fill(0.0);
        for lane in 0..batch.len() {
            self.modes.read_levels(lane, &mut self.levels[(first + lane) * 2 * types..][..2 * types]);
            let hope = self.temper(gene, 0.6 * likelihoods[lane]) + occam[lane] + log_priors[lane];
            if hope > self.best - MARGIN && link == Link::Log && gene.layout.subjects.is_empty() {
                corrections[lane] = self.skew_correction(gene, first + lane, lane);
            }
        }
        let regained = self.modes.gain_from(&self.gradients).to_array();
        for (lane, &Proposal { pattern, .. }) in batch.iter().enumerate() {
            // The correction moves the mode, and one Newton step cannot be trusted far.
            let correction = corrections[lane] + regained[lane].min(corrections[lane].abs() + 1.0);
            // Nor can the midpoint rule, in a gene whose noise exceeds its mean.
            let correction = correction.max(-1.0 - 0.5 * likelihoods[lane].abs());
            let log_evidence = self.temper(gene, likelihoods[lane] + correction) + occam[lane];
            let log_evidence = if log_evidence.is_nan() { f64::NEG_INFINITY } else { log_evidence };
            let log_posterior = log_evidence + log_priors[lane];
            self.best = self.best.max(log_posterior);
            let scores = weight.scores.map(|score| score.as_array()[lane]);
            self.candidates.push(Candidate { pattern, log_evidence, log_posterior, scores });
        }
    }

    fn leading_type(&self) -> usize {
        let gain = |&k: &usize| match self.changes(0)[k] {
            Change::Held { score, information } => score * score / (information + 1.0),
            Change::Fitted { .. } => 0.0,
        };
        (0..self.types).max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(0)
    }

    /// Integrates over the uncertain variance, which gives a log likelihood Student tails.
    fn temper(&self, gene: &Gene, likelihood: f64) -> f64 {
        // In a gene whose noise exceeds its mean the fit may never settle, and its weights are that much in doubt.
        let scale = gene.priors.inflation[self.leading] * gene.peak.abs().max(1.0);
        let (df, deviance) = (self.df[self.leading], 2.0 * (gene.peak - likelihood) / scale);
        // The other cell types' noise accounts for this much of the deviance.
        let others = (gene.fit.fitted_changes - 1.0).max(0.0);
        let excess = (deviance - others) / df;
        if excess > 0.0 { -0.5 * (df + 1.0) * excess.ln_1p() } else { -0.5 * (deviance.max(-2.0) - others) }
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
            let z = normal_score(score / (information * inflation).sqrt(), self.df[k]);
            total += weight;
            statistic += weight * z;
            p_value += weight * normal_two_sided(z);
        }
        (statistic / total, p_value / total)
    }

    /// What the quasi-likelihood adds to the quadratic, because the variance moves with the mean: the
    /// midpoint rule on the way from the working fit to the candidate's. Its gradient goes in a row of `gradients`.
    fn skew_correction(&mut self, gene: &Gene, candidate: usize, row: usize) -> f64 {
        self.move_to(gene, candidate);
        let n = self.work.len();
        let (work, slopes) = (&mut self.work[..n], &mut self.slopes[..n]);
        let (residuals, weights, skew) = (&gene.residuals[..n], &gene.noise.weights[..n], &gene.skew[..n]);
        let (constant, shot) = (&self.constant_share[..n], &self.shot_share[..n]);
        for i in 0..n {
            let (moved, square) = (work[i], 1.0 - constant[i] - shot[i]);
            let ratio = 1.0 + 0.5 * moved * skew[i];
            let ratio = if ratio > 0.5 { ratio } else { 0.5 };
            let inverse = 1.0 / (constant[i] + ratio * (shot[i] + ratio * square));
            let quadratic = moved * (residuals[i] - 0.5 * moved);
            let growth = (0.5 * shot[i] + ratio * square) * skew[i] * inverse * inverse;
            work[i] = weights[i] * quadratic * (inverse - 1.0);
            slopes[i] = weights[i] * ((residuals[i] - moved) * (inverse - 1.0) - quadratic * growth);
        }
        row_products(slopes, &gene.columns.values()[gene.shifts() * n..], n, self.gradients.row_mut(row));
        sum(work)
    }
}

/// The normal score with about the tail of Student's `t` (Wallace, 1959).
fn normal_score(t: f64, df: f64) -> f64 {
    ((8.0 * df + 1.0) / (8.0 * df + 3.0) * (df * (t * t / df).ln_1p()).sqrt()).copysign(t)
}
