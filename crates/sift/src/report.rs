//! Averages a gene's patterns into what is reported for each cell type.

use std::f64::consts::LN_2;

use super::layout::Layout;
use super::link::Link;
use super::lobes::Lobes;
use super::mode::Change;
use super::patterns::extra_unchanged;
use super::priors::Priors;
use super::search::Search;
use crate::results::{Estimate, Status};
use crate::stats::mean;
use crate::stats::tails::normal_upper;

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
    statistic: f64,
    p_value: f64,
    /// The type that changes most often when this one does not, and the chance of that.
    rival: (u8, f32),
}

/// Fills each cell type's posterior, and returns the log Bayes factor of some change against none.
pub fn summarise(
    search: &Search,
    layout: &Layout,
    priors: &Priors,
    weights: &mut Vec<f64>,
    out: &mut [Posterior],
) -> f64 {
    let candidates = &search.candidates;
    let best = candidates[1..].iter().map(|c| c.log_posterior).fold(f64::NEG_INFINITY, f64::max);
    weights.clear();
    weights.extend(
        candidates.iter().map(|c| if c.pattern.size() == 0 { 0.0 } else { (c.log_posterior - best).exp() }),
    );
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);

    for &k in &layout.testable {
        out[k] = Posterior::of(k, search, weights, layout, priors);
    }
    best + (total / priors.patterns.changed_share()).ln() - candidates[0].log_evidence
}

/// Turns all genes' log Bayes factors into their chances of no change, with the share of changed genes
/// that fits them best.
pub fn chances_of_no_change(log_factors: &[f64]) -> (Vec<f64>, f64) {
    let factors: Vec<f64> = log_factors.iter().map(|log| log.clamp(-600.0, 600.0).exp()).collect();
    let tested = || factors.iter().filter(|factor| !factor.is_nan());
    let extra = extra_unchanged(tested().count());
    let slope = |share: f64| {
        let genes: f64 = tested().map(|factor| (factor - 1.0) / (1.0 + share * (factor - 1.0))).sum();
        genes - extra / (1.0 - share) + 0.1 / share
    };
    let (mut low, mut high) = (-25.0, 0.0);
    for _ in 0..40 {
        let middle: f64 = 0.5 * (low + high);
        if slope(middle.exp()) > 0.0 { low = middle } else { high = middle }
    }
    let share = low.exp();
    (factors.iter().map(|factor| (1.0 - share) / (1.0 + share * (factor - 1.0))).collect(), share)
}

/// One cell type's reported values.
pub struct Row {
    pub estimate: Estimate,
    pub fold_interval: [f64; 2],
    pub false_sign_rate: f64,
    pub ambiguous_with: f64,
}

impl Posterior {
    /// Of cell type `k`, given each candidate's share of the chance that the gene changes.
    fn of(k: usize, search: &Search, weights: &[f64], layout: &Layout, priors: &Priors) -> Self {
        let (candidates, types, link) = (&search.candidates, layout.types(), layout.link);
        let (mut change, mut effect) = (Lobes::default(), Lobes::default());
        let (mut rises, mut falls, mut still, mut rivals) = (0.0, 0.0, 0.0, [0.0; 32]);
        let mut middle = 0.0;
        // Far unlikelier patterns are not worth a tail probability.
        let changed = candidates.iter().zip(weights).filter(|(candidate, _)| candidate.pattern.has(k));
        let least = 1e-6 * changed.fold(0.0, |most, (_, weight)| weight.max(most));
        for (index, &weight) in weights.iter().enumerate().skip(1).filter(|&(_, &weight)| weight > 0.0) {
            let (low, high) = (search.levels(index)[k], search.levels(index)[types + k]);
            middle += weight * link.halfway(low, high);
            match search.changes(index)[k] {
                Change::Fitted { size, variance, information, effect_variance } if weight > least => {
                    let wrong = normal_upper(size.abs() / variance.sqrt());
                    rises += weight * if size > 0.0 { 1.0 - wrong } else { wrong };
                    falls += weight * if size > 0.0 { wrong } else { 1.0 - wrong };
                    // The data's share of the precision is as doubtful as the noise that it rests on.
                    let share = (information * variance).min(1.0);
                    let widen = 1.0 + share * (priors.inflation[k] * (1.0 + 2.5 / search.df[k]) - 1.0);
                    // The likelihood is normal in the lower level, so it falls off slowly towards larger folds.
                    let lean =
                        if link == Link::Log { (3.0 * share * variance).min(variance.sqrt()) } else { 0.0 };
                    change.add(weight, size, variance * widen, lean.copysign(size));
                    effect.add(weight, high - low, effect_variance * widen, 0.0);
                }
                Change::Fitted { .. } => {}
                Change::Held { .. } => {
                    still += weight;
                    candidates[index].pattern.types().for_each(|other| rivals[other] += weight);
                }
            }
        }
        let rival = (0..types).max_by(|&a, &b| rivals[a].total_cmp(&rivals[b])).unwrap_or(0);
        let (statistic, p_value) = search.test(k, priors.inflation[k]);
        Self {
            rises: rises as f32,
            falls: falls as f32,
            still: still + f64::min(rises, falls),
            middle,
            unchanged: search.levels(0)[k],
            change: change.mean(),
            squared_effect: effect.mean_square(),
            change_interval: change.interval(),
            effect_interval: effect.interval(),
            statistic,
            p_value,
            rival: (rival as u8, rivals[rival] as f32),
        }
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
            let zero = if false_sign_rate > 0.05 { 0.0 } else { point };
            [lower.min(point).min(zero), upper.max(point).max(zero)]
        };
        let [lower, upper] = cover(self.effect_interval.map(|end| end / span), effect);
        let (here, (rival, there)) = (some * f64::from(self.rises.max(self.falls)), self.rival);
        let there = some * f64::from(there);
        let ambiguous = here.min(there) >= 0.2 && here + there >= 0.9;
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
        Row {
            estimate,
            fold_interval: cover(self.change_interval, change).map(fold),
            false_sign_rate,
            ambiguous_with: if ambiguous { f64::from(rival) } else { f64::NAN },
        }
    }
}
