//! Averages a gene's patterns into what is reported for each cell type.

use std::f64::consts::LN_2;

use super::gene::Gene;
use super::layout::Layout;
use super::link::Link;
use super::lobes::Lobes;
use super::mode::{Change, LEAST_INFORMATION};
use super::patterns::{Pattern, extra_unchanged};
use super::search::{Candidate, Search};
use crate::linalg::simd::{LANES, Lanes, add_scaled, load};
use crate::results::{Estimate, Status};
use crate::stats::mean;

/// A pattern with this share of the likeliest one's weight is left out of the intervals.
const NEGLIGIBLE: f64 = 1e-6;
/// The likelihood is normal in the lower level, so it falls off slowly towards larger folds: a log-normal variable's
/// skewness is this many times its spread.
const SKEWNESS: f64 = 3.0;
/// An interval holds zero unless the false sign rate is under this.
const INTERVAL_TAIL: f64 = 0.05;
pub const NORMAL_95: f64 = 1.96;
/// Two cell types are ambiguous if each has at least the first chance of a change, and together the second.
const AMBIGUOUS: (f64, f64) = (0.2, 0.9);
/// The share of changed genes is found by this many halvings of its logarithm's range, under a prior that keeps it
/// off zero by a tenth of a gene.
const HALVINGS: usize = 40;
const LEAST_LOG_SHARE: f64 = -25.0;
const IMAGINED_CHANGES: f64 = 0.1;
/// A gene is never taken for changed before its own data are seen, however many others are.
const MOST_CHANGED: f64 = 0.5;
/// Bayes factors are held where they cannot overflow.
const LARGEST_LOG: f64 = 600.0;

/// How much a variance must grow for the normal 95% interval to be Student's.
pub fn student_widening(df: f64) -> f64 {
    1.0 + 2.5 / df
}

/// One cell type's posterior, given that the gene changes somewhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct Posterior {
    /// The chances that this type rises and that it falls.
    rises: f32,
    falls: f32,
    /// The chance that it does not move the likelier way, kept apart so that it keeps its digits near zero.
    still: f64,
    /// Its level halfway between the sides, and its level if nothing changes.
    middle: f64,
    unchanged: f64,
    /// The means of the change and of the squared difference in level.
    change: f64,
    squared_effect: f64,
    /// 95% intervals of the change and of the difference in level, given that this type changes.
    change_interval: [f64; 2],
    effect_interval: [f64; 2],
    /// The change by this type's own data, with no prior on it, and its standard error.
    unshrunk: [f32; 2],
    statistic: f64,
    p_value: f64,
    /// The type that changes most often when this one does not, and the chance of that.
    rival: (u8, f32),
}

/// Writes each candidate's share of the chance that the gene changes, and returns the log Bayes factor of some change
/// against none.
pub fn weigh(gene: &Gene, search: &Search, weights: &mut Vec<f64>) -> f64 {
    let (priors, (none, changed)) = (gene.priors, search.candidates.split_at(1));
    let log_total = share_out(changed, &|c| c.log_prior + c.log_evidence, weights);
    if priors.place_trust < 1.0 {
        let doubted = |c: &Candidate| {
            let vague = priors.vague_patterns.log_chance(c.pattern);
            vague + priors.pattern_trust() * (c.log_prior - vague) + priors.place_trust * c.log_evidence
        };
        share_out(changed, &doubted, weights);
    }
    log_total - priors.patterns.changed_share().ln() - none[0].log_evidence
}

/// Writes 0 for no change and then the shares of the `changed`. Returns the logarithm of what was shared.
fn share_out(changed: &[Candidate], log_weight: &dyn Fn(&Candidate) -> f64, weights: &mut Vec<f64>) -> f64 {
    let log_weights = || changed.iter().map(log_weight);
    let best = log_weights().fold(f64::NEG_INFINITY, f64::max);
    weights.clear();
    weights.push(0.0);
    weights.extend(log_weights().map(|log| (log - best).exp()));
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    best + total.ln()
}

/// Turns all genes' log Bayes factors into their chances of no change, with the share of changed genes
/// that fits them best.
pub fn chances_of_no_change(log_factors: &[f64]) -> (Vec<f64>, f64) {
    let factors: Vec<f64> =
        log_factors.iter().map(|log| log.clamp(-LARGEST_LOG, LARGEST_LOG).exp()).collect();
    let gains = Vec::from_iter(factors.iter().filter(|factor| !factor.is_nan()).map(|factor| factor - 1.0));
    let extra = extra_unchanged(gains.len());
    let slope = |share: f64| {
        let gains = gains.chunks(LANES).map(|gains| load(gains, 0.0));
        let genes = gains.fold(Lanes::ZERO, |sum, gains| sum + gains / (gains * share + 1.0)).reduce_add();
        genes - extra / (1.0 - share) + IMAGINED_CHANGES / share
    };
    let (mut low, mut high) = (LEAST_LOG_SHARE, MOST_CHANGED.ln());
    for _ in 0..HALVINGS {
        let middle: f64 = 0.5 * (low + high);
        if slope(middle.exp()) > 0.0 { low = middle } else { high = middle }
    }
    let share = low.exp();
    (factors.iter().map(|factor| (1.0 - share) / (1.0 + share * (factor - 1.0))).collect(), share)
}

/// The names and meanings of the columns that Sift adds to each row.
pub const COLUMNS: [(&str, &str); 7] = [
    ("log2_fold_change_lower", "The lower end of the 95% interval of the log2 fold change."),
    ("log2_fold_change_upper", "The upper end of the 95% interval of the log2 fold change."),
    ("false_sign_rate", "The chance that the gene does not change this way in this cell type."),
    ("ambiguous_with", "The cell type that may have changed instead."),
    ("unshrunk_log2_fold_change", "The log2 fold change with no prior on it, for plots and meta-analysis."),
    ("unshrunk_log2_fold_change_lower", "The lower end of the unshrunk estimate's 95% interval."),
    ("unshrunk_log2_fold_change_upper", "The upper end of the unshrunk estimate's 95% interval."),
];
pub const FALSE_SIGN_RATE: usize = 2;

/// One cell type's reported values.
pub struct Row {
    pub estimate: Estimate,
    /// The values of [`COLUMNS`].
    pub extras: [f64; COLUMNS.len()],
}

impl Posterior {
    /// Of cell type `k`, given each candidate's share of the chance that the gene changes.
    pub fn of(k: usize, gene: &Gene, search: &Search, weights: &[f64]) -> Self {
        let Gene { layout, priors, .. } = gene;
        let (candidates, types, link) = (&search.candidates, layout.types(), layout.link);
        let (mut change, mut effect) = (Lobes::default(), Lobes::default());
        let (mut rises, mut falls, mut still, mut rivals) = (0.0, 0.0, 0.0, [0.0; 32]);
        let (mut middle, mut own) = (0.0, [0.0; 3]);
        // The unlisted type's share is too rough to tell its own change from one that it has with others.
        let is_masked = |pattern: Pattern| k < layout.listed() && pattern.has(layout.listed());
        let changed =
            candidates.iter().zip(weights).filter(|(c, _)| c.pattern.has(k) && !is_masked(c.pattern));
        let least = NEGLIGIBLE * changed.fold(0.0, |most, (_, weight)| weight.max(most));
        for (index, &weight) in weights.iter().enumerate().skip(1).filter(|&(_, &weight)| weight > 0.0) {
            let (low, high) = (search.levels(index)[k], search.levels(index)[types + k]);
            middle += weight * if low == high { low } else { link.halfway(low, high) };
            match search.changes(index)[k] {
                Change::Fitted { .. } if is_masked(candidates[index].pattern) => still += weight,
                Change::Fitted { size, variance, own_size, information, effect_variance, wrong }
                    if weight > least =>
                {
                    rises += weight * if size > 0.0 { 1.0 - wrong } else { wrong };
                    falls += weight * if size > 0.0 { wrong } else { 1.0 - wrong };
                    // The data's share of the precision is as doubtful as the noise that it rests on.
                    let share = (information * variance).min(1.0);
                    let widen = 1.0 + share * (priors.inflation[k] * student_widening(gene.df[k]) - 1.0);
                    let lean = if link == Link::Log {
                        (SKEWNESS * share * variance).min(variance.sqrt())
                    } else {
                        0.0
                    };
                    change.add(weight, size, variance * widen, lean.copysign(size));
                    let error = priors.inflation[k] * student_widening(gene.df[k])
                        / information.max(LEAST_INFORMATION);
                    add_scaled(&mut own, weight, &[1.0, own_size, own_size * own_size + error]);
                    effect.add(weight, high - low, effect_variance * widen, 0.0);
                }
                Change::Fitted { .. } => {}
                Change::Held { .. } => still += weight,
            }
        }
        // A rival matters only to a type that may well have changed.
        if f64::max(rises, falls) >= 0.5 * AMBIGUOUS.0 {
            for (candidate, weight) in candidates.iter().zip(weights).filter(|(c, _)| !c.pattern.has(k)) {
                candidate.pattern.types().for_each(|other| rivals[other] += weight);
            }
        }
        let rival = (0..layout.listed()).max_by(|&a, &b| rivals[a].total_cmp(&rivals[b])).unwrap_or(0);
        let ([statistic, p_value], [change_interval, effect_interval]) =
            (search.test(k), Lobes::intervals([&change, &effect]));
        Self {
            rises: rises as f32,
            falls: falls as f32,
            still: still + f64::min(rises, falls),
            middle,
            unchanged: search.levels(0)[k],
            change: change.mean(),
            squared_effect: effect.mean_square(),
            change_interval,
            effect_interval,
            unshrunk: [own[1] / own[0], (own[2] / own[0] - (own[1] / own[0]).powi(2)).sqrt()]
                .map(|value| value as f32),
            statistic,
            p_value,
            rival: (rival as u8, rivals[rival] as f32),
        }
    }

    /// The chance of a rise, or of a fall.
    pub fn chance_of(&self, rise: bool) -> f64 {
        f64::from(if rise { self.rises } else { self.falls })
    }

    /// `none` is the chance that the gene changes nowhere.
    pub fn row(&self, none: f64, layout: &Layout) -> Row {
        let (link, some, span) = (layout.link, 1.0 - none, layout.span.unwrap_or(1.0));
        let middle = link.apply(link.confine(some * self.middle + none * self.unchanged));
        let sides = |change: f64| [-0.5, 0.5].map(|half| link.invert(middle + half * change));
        let fold = |change: f64| match link {
            Link::Log => change / LN_2 / span,
            Link::Logit => (sides(change)[1] / sides(change)[0]).log2() / span,
        };
        let change = some * self.change;
        let [low, high] = sides(change);
        let (effect, false_sign_rate) = ((high - low) / span, (none + some * self.still).min(1.0));
        let mean_reference =
            if layout.span.is_some() { low + (high - low) * mean(&layout.position) } else { low };

        // The interval holds the change if there is one, and zero too unless a change is all but sure.
        let cover = |[lower, upper]: [f64; 2], point: f64| {
            let zero = if false_sign_rate > INTERVAL_TAIL { 0.0 } else { point };
            [lower.min(point).min(zero), upper.max(point).max(zero)]
        };
        let [lower, upper] = cover(self.effect_interval.map(|end| end / span), effect);
        let (here, (rival, there)) = (some * f64::from(self.rises.max(self.falls)), self.rival);
        let there = some * f64::from(there);
        let ambiguous = here.min(there) >= AMBIGUOUS.0 && here + there >= AMBIGUOUS.1;
        let estimate = Estimate {
            effect,
            standard_error: (some * self.squared_effect - (high - low).powi(2)).max(0.0).sqrt() / span,
            lower,
            upper,
            mean_reference,
            mean_tested: mean_reference + effect,
            log2_fold_change: fold(change),
            statistic: self.statistic,
            p_value: self.p_value,
            fdr: f64::NAN,
            status: if ambiguous { Status::Ambiguous } else { Status::Ok },
        };
        let [lower, upper] = cover(self.change_interval, change).map(fold);
        let [own, error] = self.unshrunk.map(f64::from);
        let [own, own_lower, own_upper] = [0.0, -NORMAL_95, NORMAL_95].map(|reach| fold(own + reach * error));
        let rival = if ambiguous { f64::from(rival) } else { f64::NAN };
        Row { estimate, extras: [lower, upper, false_sign_rate, rival, own, own_lower, own_upper] }
    }
}
