//! Finds a gene's likely patterns, size by size. A [`Searcher`] fits what it proposes.

mod fit;
mod guess;
#[cfg(test)]
mod oracle;

use std::ops::Range;

pub use self::fit::{Reach, Searcher};
use super::evidence::{self, temper};
use super::gene::Gene;
use super::layout::Layout;
use super::mode::{Change, Found, normal_score};
use super::patterns::Pattern;
use crate::linalg::simd::{Real, add_scaled, exp_bounded};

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
    /// Its posterior chance over that of the best, once the search has ended.
    pub weight: f64,
    pub found: Found,
    /// With the skew correction, if it has had one.
    likelihood: f64,
    pub log_prior: f64,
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
    proposals: Vec<Proposal>,
    /// The first is the pattern of no change.
    pub candidates: Vec<Candidate>,
    /// The candidates that the last proposals made.
    latest: Range<usize>,
    levels: Vec<f64>,
    changes: Vec<Change>,
    /// The highest log posterior so far.
    pub best: f64,
    /// The same, counting the candidates that still wait for their correction.
    bar: f64,
    /// The cell type whose change alone would explain most.
    leading: usize,
}

impl Search {
    pub fn new(layout: &Layout) -> Self {
        Self {
            types: layout.types(),
            proposals: Vec::new(),
            candidates: Vec::new(),
            latest: 0..0,
            levels: Vec::new(),
            changes: Vec::new(),
            best: 0.0,
            bar: 0.0,
            leading: 0,
        }
    }

    /// A candidate's reference levels and then its tested levels.
    pub fn levels(&self, candidate: usize) -> &[f64] {
        &self.levels[candidate * 2 * self.types..][..2 * self.types]
    }

    pub fn changes(&self, candidate: usize) -> &[Change] {
        &self.changes[candidate * self.types..][..self.types]
    }

    /// How far the fitted values move from the working fit to no change, and the log likelihood lost.
    pub fn unchanged(&self, gene: &Gene) -> (Vec<f64>, f64) {
        (gene.moved_to(self.levels(0)), -self.candidates[0].found.likelihood)
    }

    /// What the mix alone leaves of each value, the hidden factors' part of that, and the log likelihood lost.
    pub fn beyond_mix(&self, gene: &Gene) -> ([Vec<f64>; 2], f64) {
        let (mut left, misfit) = self.unchanged(gene);
        left.iter_mut().zip(&gene.residuals).for_each(|(moved, residual)| *moved = residual - *moved);
        let hidden = gene.hidden_part(self.levels(0));
        add_scaled(&mut left, 1.0, &hidden);
        ([left, hidden], misfit)
    }

    /// Proposes no change. Only its mode is wanted unless the search `is_full`.
    fn begin(&mut self, is_full: bool) {
        self.candidates.clear();
        self.levels.clear();
        self.changes.clear();
        self.proposals.clear();
        self.proposals.push(Proposal::NONE);
        (self.latest, self.best) = (0..0, f64::NEG_INFINITY);
        self.bar = if is_full { f64::NEG_INFINITY } else { f64::INFINITY };
    }

    /// A change in every cell type need not be reachable through likely smaller patterns.
    fn propose_whole_tissue(&mut self, gene: &Gene) {
        self.proposals.clear();
        for sign in [1.0, -1.0] {
            let (pattern, null) =
                (Pattern::all(gene.layout.testable.iter().copied(), sign), self.candidates[0]);
            let hints = |candidate: &Candidate| {
                candidate.log_evidence > null.log_evidence + HINT
                    && candidate.pattern.types().all(|k| candidate.pattern.sign(k) == sign)
            };
            if self.candidates.iter().any(hints)
                && self.candidates.iter().all(|known| known.pattern != pattern)
            {
                let size = 0.5 * sign * gene.priors.slab.centre;
                self.proposals.push(Proposal { pattern, size, ..Proposal::NONE });
            }
        }
    }

    /// Proposes the promising patterns with one change more than one of the latest, best first.
    fn propose_larger(&mut self, gene: &Gene) {
        let (slab, prior) = (gene.priors.slab, &gene.priors.patterns);
        let variance = GUESS_WIDENING[0] * slab.scale.powi(2) + GUESS_WIDENING[1] * slab.centre.powi(2);

        self.proposals.clear();
        for parent in self.latest.clone() {
            let Candidate { pattern, log_evidence, log_posterior, .. } = self.candidates[parent];
            let leads = log_posterior == self.best;
            // Most children could not gain enough even under the likeliest prior and with the likelier sign.
            let needed = self.best - MARGIN - log_evidence - prior.most_log_chance_of_child(pattern);
            let bound = slab.centre.powi(2) + 2.0 * variance * needed;
            for &k in gene.layout.testable.iter().filter(|_| pattern.size() < LARGEST) {
                let Change::Held { score, information, .. } = self.changes(parent)[k] else { continue };
                let widening = 1.0 + information * variance;
                if !leads && (slab.centre + score.abs() * variance).powi(2) < bound * widening {
                    continue;
                }
                let base = log_evidence - 0.5 * widening.ln();
                for sign in [1.0, -1.0] {
                    let (centre, pattern) = (sign * slab.centre, pattern.with(k, sign));
                    let size = (centre + score * variance) / widening;
                    let gain = 0.5 * (size * size * widening - centre * centre) / variance;
                    let promise =
                        base + gain + prior.log_chance(pattern) + if leads { FIRST_IN_LINE } else { 0.0 };
                    if leads || promise > self.best - MARGIN {
                        let size = size.clamp(-LARGEST_START, LARGEST_START);
                        self.proposals.push(Proposal { pattern, parent, size, promise });
                    }
                }
            }
        }
        if self.latest.len() > 1 {
            self.proposals
                .sort_unstable_by(|a, b| a.pattern.cmp(&b.pattern).then(b.promise.total_cmp(&a.promise)));
            self.proposals.dedup_by_key(|proposal| proposal.pattern);
        }
        self.proposals.sort_unstable_by(|a, b| b.promise.total_cmp(&a.promise));
        self.proposals.truncate(WIDTH.max(2 * gene.layout.testable.len()));
    }

    /// Returns a proposal's pattern, and writes the levels on both sides that its fit starts from.
    fn start(&self, gene: &Gene, proposal: usize, out: &mut [f64]) -> Pattern {
        let (Proposal { pattern, parent, size, .. }, types) = (self.proposals[proposal], self.types);
        if pattern == Pattern::NONE {
            (0..types).for_each(|k| out[k] = 0.5 * (gene.fit.levels[k] + gene.fit.levels[types + k]));
            return pattern;
        }
        out.copy_from_slice(self.levels(parent));
        let (link, half) = (gene.layout.link, (0.5 * size).exp());
        for k in pattern.types().filter(|&k| !self.candidates[parent].pattern.has(k)) {
            let odds = link.odds(out[k]);
            [out[k], out[types + k]] =
                [odds / half, odds * half].map(|odds| link.confine(link.of_odds(odds)));
        }
        pattern
    }

    /// Makes a candidate of a proposal whose levels and changes `read` writes. True if it is worth [`Self::correct`]ing.
    fn admit(
        &mut self,
        gene: &Gene,
        proposal: usize,
        read: impl FnOnce(&mut [f64], &mut [Change]) -> Found,
    ) -> bool {
        let (types, index, pattern) = (self.types, self.candidates.len(), self.proposals[proposal].pattern);
        self.levels.resize((index + 1) * 2 * types, 0.0);
        self.changes.resize((index + 1) * types, Change::UNKNOWN);
        let found = read(&mut self.levels[index * 2 * types..], &mut self.changes[index * types..]);
        if index == 0 {
            self.leading = evidence::leading_type(&self.changes);
        }
        let log_prior = gene.priors.patterns.log_chance(pattern);
        self.candidates.push(Candidate {
            pattern,
            log_evidence: 0.0,
            log_posterior: 0.0,
            weight: 0.0,
            found,
            likelihood: 0.0,
            log_prior,
        });
        self.weigh(gene, index, found.likelihood);
        let leading = self.leading;
        let hope = || temper(gene, leading, SURE_LOSS * found.likelihood) + found.occam + log_prior;
        let (least, log_posterior) = (self.bar - MARGIN, self.candidates[index].log_posterior);
        self.bar = self.bar.max(log_posterior);
        evidence::is_skewed(gene.layout) && (log_posterior > least || hope() > least)
    }

    /// Takes in a candidate's skew `correction`, and what one Newton step has `regained` as that moves the mode.
    fn correct(&mut self, gene: &Gene, index: usize, correction: f64, regained: f64) {
        self.weigh(
            gene,
            index,
            evidence::corrected(self.candidates[index].found.likelihood, correction, regained),
        );
    }

    fn weigh(&mut self, gene: &Gene, index: usize, likelihood: f64) {
        let candidate = &mut self.candidates[index];
        let log_evidence = temper(gene, self.leading, likelihood) + candidate.found.occam;
        candidate.likelihood = likelihood;
        candidate.log_evidence = if log_evidence.is_nan() { f64::NEG_INFINITY } else { log_evidence };
        candidate.log_posterior = candidate.log_evidence + candidate.log_prior;
    }

    /// To be called once all the proposals have been admitted and corrected.
    fn conclude(&mut self) {
        self.latest = self.latest.end..self.candidates.len();
        let latest = self.candidates[self.latest.clone()].iter();
        self.best = latest.fold(self.best, |best, candidate| best.max(candidate.log_posterior));
        self.bar = self.best;
    }

    fn end(&mut self) {
        self.candidates.iter_mut().for_each(|c| c.weight = exp_bounded(c.log_posterior - self.best));
    }

    /// The score test of a change in one cell type, averaged over what the others may do if it has none:
    /// the mean normal score, and the mean p-value.
    pub fn test(&self, k: usize) -> [f64; 2] {
        self.average_where_held(k, |_, test| test)
    }

    /// With no inflation taken out: the same mean normal score, and the normal score at no change.
    pub fn plain_statistics(&self, gene: &Gene, k: usize) -> [f64; 2] {
        let at_no_change = match self.changes(0)[k] {
            Change::Held { score, information, .. } => normal_score(score / information.sqrt(), gene.df[k]),
            Change::Fitted { .. } => f64::NAN,
        };
        [self.average_where_held(k, |t, _| [normal_score(t, gene.df[k]), 0.0])[0], at_no_change]
    }

    /// `value` is given a pattern's plain `t` statistic, and its test.
    #[inline]
    fn average_where_held(&self, k: usize, value: impl Fn(f64, [f64; 2]) -> [f64; 2]) -> [f64; 2] {
        let held = || self.candidates.iter().enumerate().filter(|(_, c)| !c.pattern.has(k));
        let least = held().fold(0.0, |most, (_, c)| c.weight.at_least(most)) * (-MARGIN).exp();
        let (mut total, mut sums) = (0.0, [0.0; 2]);
        for (index, candidate) in held().filter(|(_, c)| c.weight > least) {
            let Change::Held { score, information, test, .. } = self.changes(index)[k] else { continue };
            total += candidate.weight;
            add_scaled(&mut sums, candidate.weight, &value(score / information.sqrt(), test));
        }
        sums.map(|sum| sum / total)
    }
}
