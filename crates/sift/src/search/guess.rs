//! Weighs single changes by their score tests at no change. Most are so unlikely that this is all they need.

use super::{Candidate, LARGEST_START, Proposal, Search};
use crate::gene::Gene;
use crate::linalg::simd::{LANES, Lanes, Real, exp_bounded, ln_positive};
use crate::mode::{Change, Found, LEAST_INFORMATION};
use crate::patterns::Pattern;
use crate::priors::Priors;
use crate::stats::tails::normal_beyond;

/// A change is fitted unless its guess has this much less log posterior than no change.
const PLAIN: f64 = 4.0;
/// So is one whose test reaches this, as a score test understates a large change in a rare type.
const PLAIN_STATISTIC: f64 = 2.0;

/// One type's change one way, as its score test has it.
#[derive(Clone, Copy)]
struct Guess {
    /// What it adds to the log likelihood of no change, and to the rest of the log evidence.
    gain: f64,
    occam: f64,
    scores: [f64; 3],
    information: f64,
    size: f64,
    variance: f64,
    wrong: f64,
    folds: [f64; 2],
}

/// For a rise and a fall in each of two cell types.
const SIGNS: [f64; LANES] = [1.0, -1.0, 1.0, -1.0];

/// What changes of a `size` multiply the odds of the baseline by, on each side.
fn folds(size: Lanes, anchor: f64) -> [Lanes; 2] {
    [-anchor, 1.0 - anchor].map(|share| exp_bounded(size * share))
}

/// `stretch` is how much further than its slope a typical change moves each level.
fn guess(changes: [Change; LANES], stretch: Lanes, Priors { slab, anchor, .. }: &Priors) -> [Guess; LANES] {
    let fields = changes.map(|change| match change {
        Change::Held { score, information, level_variance, .. } => [score, information, level_variance],
        Change::Fitted { .. } => [0.0; 3],
    });
    let [score, information, level_variance] = [0, 1, 2].map(|at| Lanes::from(fields.map(|lane| lane[at])));
    let (score, information) = (score * stretch, information * stretch * stretch);
    // What a change does to the tissue is as uncertain as the level that it multiplies.
    let doubt = level_variance * (slab.centre * slab.centre);
    let kept = 1.0 / (information * doubt + 1.0);
    let widening = (ln_positive(kept) + score * score * doubt * kept) * 0.5;
    let (score, information) = (score * Lanes::from(SIGNS) * kept, information * kept);

    let gain = |size: Lanes| size * (score - information * size * 0.5);
    let tilted = slab.tilt(score - information * slab.centre, information);
    let size = tilted.mean + slab.centre;
    let occam = widening + tilted.log_evidence + gain(Lanes::splat(slab.centre)) - gain(size);
    let wrong = normal_beyond(size.abs() / tilted.variance.sqrt()) * 0.5;
    let (gain, size) = (gain(size), (size * Lanes::from(SIGNS)).within(-LARGEST_START, LARGEST_START));
    let folds = folds(size, *anchor);
    std::array::from_fn(|lane| {
        let own = |all: Lanes| all.as_array()[lane];
        let [gain, occam, information, size, variance, wrong] =
            [gain, occam, information, size, tilted.variance, wrong].map(own);
        Guess {
            gain,
            occam,
            scores: tilted.scores.map(own),
            information,
            size,
            variance,
            wrong,
            folds: folds.map(own),
        }
    })
}

impl Search {
    /// Makes candidates of the unlikely single changes, and proposes the others, best first.
    pub(super) fn propose_single(&mut self, gene: &Gene) {
        let (Priors { slab, anchor, .. }, link) = (gene.priors, gene.layout.link);
        let typical = Lanes::from(SIGNS) * slab.centre.hypot(slab.scale);
        let folds = folds(typical, *anchor).map(Lanes::to_array);
        self.proposals.clear();
        for pair in gene.layout.testable.chunks(2) {
            let types = [pair[0], pair[0], pair[pair.len() - 1], pair[pair.len() - 1]];
            let moves = std::array::from_fn(|lane| {
                let level = self.levels[types[lane]];
                let [low, high] = folds.map(|folds| link.of_odds(link.odds(level) * folds[lane]));
                (high - low) / link.slope(level)
            });
            let guesses = guess(types.map(|k| self.changes[k]), Lanes::from(moves) / typical, gene.priors);
            (0..2 * pair.len())
                .for_each(|lane| self.admit_or_propose(gene, types[lane], SIGNS[lane], &guesses[lane]));
        }
        self.proposals.sort_unstable_by(|a, b| b.promise.total_cmp(&a.promise));
    }

    #[inline]
    fn admit_or_propose(&mut self, gene: &Gene, k: usize, sign: f64, guess: &Guess) {
        let Change::Held { score, information: at_zero, test, level_variance, level_pull } = self.changes[k]
        else {
            return;
        };
        let &Guess {
            gain,
            occam,
            scores: [by_centre, by_scale, by_tail],
            information,
            size,
            variance,
            wrong,
            folds,
        } = guess;
        let (null, index, pattern) = (self.candidates[0], self.candidates.len(), Pattern::NONE.with(k, sign));
        let found = Found {
            likelihood: null.found.likelihood + gain,
            occam: null.found.occam + occam,
            scores: [by_centre, by_scale, by_tail, -size * level_pull],
            ..null.found
        };
        self.candidates.push(Candidate {
            pattern,
            found,
            log_prior: gene.priors.patterns.log_chance(pattern),
            ..null
        });
        self.weigh(gene, index, null.likelihood + gain);
        let promise = self.candidates[index].log_posterior;
        if test[0] * sign > PLAIN_STATISTIC || promise > null.log_posterior - PLAIN {
            self.candidates.pop();
            return self.proposals.push(Proposal { pattern, parent: 0, size, promise });
        }

        let (types, link, level) = (self.types, gene.layout.link, self.levels[k]);
        self.levels.extend_from_within(..2 * types);
        self.changes.extend_from_within(..types);
        let levels = &mut self.levels[index * 2 * types..];
        [levels[k], levels[types + k]] =
            folds.map(|fold| link.confine(link.of_odds(link.odds(level) * fold)));
        let own_size = score / at_zero.max(LEAST_INFORMATION);
        let effect_variance = link.slope(level).powi(2) * (variance + size * size * level_variance);
        self.changes[index * types + k] =
            Change::Fitted { size, variance, own_size, information, effect_variance, wrong };
    }
}
