//! Weighs single changes by their score tests at no change. Most are so unlikely that this is all they need.

use super::{Candidate, LARGEST_START, Proposal, Search};
use crate::gene::Gene;
use crate::linalg::simd::{LANES, Lanes, Real, exp_bounded, ln_positive};
use crate::mode::{Change, Found, LEAST_INFORMATION};
use crate::patterns::Pattern;
use crate::stats::tails::normal_beyond;

/// A change is fitted unless its guess has this much less log posterior than no change.
const PLAIN: f64 = 4.0;
/// So is one whose test reaches this, as a score test understates a large change in a rare type.
const PLAIN_STATISTIC: f64 = 2.0;

impl Search {
    /// Makes candidates of the unlikely single changes, and proposes the others.
    pub(super) fn propose_single(&mut self, gene: &Gene) {
        let (null, types, slab, link) = (self.candidates[0], self.types, gene.priors.slab, gene.layout.link);
        let signs = Lanes::from([1.0, -1.0, 1.0, -1.0]);
        self.proposals.clear();
        for pair in gene.layout.testable.chunks(LANES / 2) {
            let mut fields = [[0.0; LANES]; 3];
            for lane in 0..2 * pair.len() {
                if let Change::Held { score, information, level_variance, .. } = self.changes[pair[lane / 2]]
                {
                    (fields[0][lane], fields[1][lane], fields[2][lane]) =
                        (score, information, level_variance);
                }
            }
            let [score, information, level_variance] = fields.map(Lanes::from);
            // What a change does to the tissue is as uncertain as the level that it multiplies.
            let doubt = level_variance * (slab.centre * slab.centre);
            let kept = 1.0 / (information * doubt + 1.0);
            let widening = (ln_positive(kept) + score * score * doubt * kept) * 0.5;
            let (score, information) = (score * signs * kept, information * kept);
            let gain = |size: Lanes| size * (score - information * size * 0.5);
            let tilted = slab.tilt(score - information * slab.centre, information);
            let size = tilted.mean + slab.centre;
            let occam = widening + tilted.log_evidence + gain(Lanes::splat(slab.centre)) - gain(size);
            let wrong = normal_beyond(size.abs() / tilted.variance.sqrt()) * 0.5;
            let [low, high] = [-gene.priors.anchor, 1.0 - gene.priors.anchor].map(|share| {
                exp_bounded((size * signs).within(-LARGEST_START, LARGEST_START) * share).to_array()
            });
            let [gain, occam, size, variance, wrong] =
                [gain(size), occam, size * signs, tilted.variance, wrong].map(Lanes::to_array);
            let [by_centre, by_scale, by_tail] = tilted.scores.map(Lanes::to_array);

            for lane in 0..2 * pair.len() {
                let (k, size, variance, index) =
                    (pair[lane / 2], size[lane], variance[lane], self.candidates.len());
                let Change::Held { score, information, test, level_variance, level_pull } = self.changes[k]
                else {
                    continue;
                };
                let pattern = Pattern::NONE.with(k, signs.as_array()[lane]);
                let found = Found {
                    likelihood: null.found.likelihood + gain[lane],
                    occam: null.found.occam + occam[lane],
                    scores: [by_centre[lane], by_scale[lane], by_tail[lane], -size * level_pull],
                    ..null.found
                };
                let log_prior = gene.priors.patterns.log_chance(pattern);
                self.candidates.push(Candidate { pattern, found, log_prior, ..null });
                self.weigh(gene, index, null.likelihood + gain[lane]);
                if test[0] * signs.as_array()[lane] > PLAIN_STATISTIC
                    || self.candidates[index].log_posterior > null.log_posterior - PLAIN
                {
                    self.candidates.pop();
                    let size = size.clamp(-LARGEST_START, LARGEST_START);
                    self.proposals.push(Proposal { pattern, size, ..Proposal::NONE });
                    continue;
                }
                self.levels.extend_from_within(..2 * types);
                self.changes.extend_from_within(..types);
                let (level, levels) = (self.levels[k], &mut self.levels[index * 2 * types..]);
                [levels[k], levels[types + k]] =
                    [low[lane], high[lane]].map(|fold| link.confine(link.of_odds(link.odds(level) * fold)));
                self.changes[index * types + k] = Change::Fitted {
                    size,
                    variance,
                    own_size: score / information.max(LEAST_INFORMATION),
                    information,
                    effect_variance: link.slope(level).powi(2) * (variance + size * size * level_variance),
                    wrong: wrong[lane],
                };
            }
        }
    }
}
