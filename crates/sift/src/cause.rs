//! Splits a gene's change in the tissue into what the mix explains and the rest, and places the rest.

use std::f64::consts::LN_2;

use super::gene::Gene;
use super::layout::Layout;
use super::link::Link;
use super::report::{NORMAL_95, student_widening};
use super::search::Search;
use crate::linalg::simd::dot;
use crate::parallel;
use crate::results::{Cause, CellTypeSet, Part};
use crate::stats::tails::{normal_two_sided, normal_upper};
use crate::stats::{mean, median, running_mean_fdr};

/// The chance with which a place must hold a changed cell type.
pub const SURE: f64 = 0.95;
/// The mix is credited only against at least these prior odds of a change inside cells: it needs evidence too.
const LEAST_CHANGED: f64 = 0.3;
/// Nor does a gene pass on the strength of the others: its rate is at least this share of its own chance of error.
const OWN_SHARE: f64 = 0.5;
/// A sure change inside cells counts against the mix from this share of the whole. Its estimate is shrunk, so less than half.
const LEAST_WITHIN: f64 = 0.25;

/// A pattern with less weight is not worth a logarithm.
const NEGLIGIBLE: f64 = 1e-4;

/// A mean and a standard deviation.
type Spread = [f32; 2];

/// One gene's change, on the log scale for expression.
#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    /// From the working fit, which lets every cell type change.
    mix: Spread,
    within: Spread,
    total_error: f32,
    /// The part within cells, given that there is a change.
    if_changed: Spread,
    /// None if it takes all the cell types.
    place: Option<CellTypeSet>,
}

impl Split {
    /// `weights` are the candidates' shares of the chance that the gene changes. `slopes` is scratch space.
    pub fn of(gene: &Gene, search: &Search, weights: &[f64], slopes: &mut [f64]) -> Self {
        let (Gene { layout, priors, mode, .. }, [before, after]) = (gene, &gene.design.mixes);
        let (types, is_log) = (layout.types(), layout.link == Link::Log);
        // The tissue as it was, with the new mix, and with the new levels too.
        let tissues = |levels: &[f64]| {
            [dot(before, &levels[..types]), dot(after, &levels[..types]), dot(after, &levels[types..])]
        };
        let scaled = |tissue: f64| if is_log { tissue.ln() } else { tissue };

        let stages = tissues(&mode.levels);
        let widen = mean(&priors.inflation) * student_widening(mean(&gene.df));
        let mut error = |[first, second, third]: [f64; 3]| {
            let slope = |stage: usize| if is_log { 1.0 / stages[stage] } else { 1.0 };
            let [first, second, third] = [first * slope(0), second * slope(1), third * slope(2)];
            for k in 0..types {
                (slopes[k], slopes[types + k]) = (first * before[k] + second * after[k], third * after[k]);
            }
            (widen * mode.variance_of(slopes)).sqrt() as f32
        };
        let [was, mixed, is] = stages.map(scaled);

        let (mut first, mut second) = (0.0, 0.0);
        for (index, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight > NEGLIGIBLE) {
            let [_, mixed, is] = tissues(search.levels(index));
            let within = if is_log { (is / mixed).ln() } else { is - mixed };
            first += weight * within;
            second += weight * within * within;
        }
        Self {
            mix: [(mixed - was) as f32, error([-1.0, 1.0, 0.0])],
            within: [(is - mixed) as f32, error([0.0, -1.0, 1.0])],
            total_error: error([-1.0, 0.0, 1.0]),
            if_changed: [first as f32, (second - first * first).max(0.0).sqrt() as f32],
            place: place(search, weights, layout),
        }
    }

    /// The chance that the mix does not account for the tissue's change: that there is none, or that at least half
    /// of it lies within cells.
    fn doubt_of_mix(&self, offset: f64, changed: f64) -> f64 {
        let [mix, within, centre, spread] =
            [self.mix[0], self.within[0], self.if_changed[0], self.if_changed[1]].map(f64::from);
        let (total, error) = (mix - offset + within, f64::from(self.total_error));
        // Whatever the other genes do, the mix is not credited with a gene whose own interval says otherwise.
        if within.abs() > NORMAL_95 * f64::from(self.within[1]) && within.abs() > LEAST_WITHIN * total.abs() {
            return 1.0;
        }
        let (half, spread) = (0.5 * total.abs(), spread.hypot(0.5 * error));
        let large = normal_upper((half - centre) / spread) + normal_upper((half + centre) / spread);
        (changed * large).max(normal_two_sided(total / error))
    }
}

/// Adds cell types, the likeliest first, until they hold a changed one.
fn place(search: &Search, weights: &[f64], layout: &Layout) -> Option<CellTypeSet> {
    let (mut set, mut held) = (0_u32, 0.0);
    while held < SURE && (set.count_ones() as usize) < layout.testable.len() {
        let mut gains = [0.0; CellTypeSet::MOST];
        for (candidate, weight) in search.candidates.iter().zip(weights) {
            if (candidate.pattern.up | candidate.pattern.down) & set == 0 {
                candidate.pattern.types().for_each(|k| gains[k] += weight);
            }
        }
        let others = layout.testable.iter().filter(|&&k| set >> k & 1 == 0);
        let &best = others.max_by(|&&a, &&b| gains[a].total_cmp(&gains[b]))?;
        (set, held) = (set | 1 << best, held + gains[best]);
    }
    layout.as_place(CellTypeSet(set))
}

/// `log_factors` are NaN for the genes that were not tested, and `none` is each one's chance of no change.
pub fn causes(
    splits: &[Split],
    log_factors: &[f64],
    none: &[f64],
    changed_share: f64,
    layout: &Layout,
) -> Vec<Cause> {
    let tested = || splits.iter().zip(log_factors).filter(|(_, factor)| !factor.is_nan());
    // The tissue's own test takes the typical gene for unchanged, so the parts are made to agree with that.
    let mut totals: Vec<f64> = tested().map(|(split, _)| f64::from(split.mix[0] + split.within[0])).collect();
    let offset = if layout.has_typical_gene() { median(&mut totals) } else { 0.0 };
    let unit = if layout.link == Link::Log { LN_2 } else { 1.0 } * layout.span.unwrap_or(1.0);
    let part = |[centre, error]: Spread, offset: f64| {
        let (change, reach) = ((f64::from(centre) - offset) / unit, NORMAL_95 * f64::from(error) / unit);
        Part { change, lower: change - reach, upper: change + reach }
    };

    let prior = changed_share.max(LEAST_CHANGED);
    let changed = |factor: f64| 1.0 / (1.0 + (1.0 - prior) / prior * (-factor).exp());
    let doubt = |(): &mut (), gene: usize| match log_factors[gene] {
        factor if factor.is_nan() => f64::NAN,
        factor => splits[gene].doubt_of_mix(offset, changed(factor)),
    };
    let doubts = parallel::numbers(splits.len(), || (), doubt);
    let (within_rates, mix_rates) = (running_mean_fdr(none), running_mean_fdr(&doubts));
    let cause = |(gene, split): (usize, &Split)| match log_factors[gene] {
        factor if factor.is_nan() => Cause::UNKNOWN,
        _ => Cause {
            mix: part(split.mix, offset),
            within: part(split.within, 0.0),
            within_fdr: within_rates[gene],
            mix_fdr: mix_rates[gene].max(OWN_SHARE * doubts[gene]),
            cell_types: split.place,
            programme: None,
        },
    };
    splits.iter().enumerate().map(cause).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sure_change_inside_cells_is_not_put_down_to_the_mix() {
        let split = |within| Split { mix: [1.0, 0.1], within, total_error: 0.2, ..Split::default() };
        let doubts =
            [[0.9, 0.3], [0.1, 0.3], [0.1, 0.01]].map(|within| split(within).doubt_of_mix(0.0, 0.01));
        assert!(doubts[0] == 1.0 && doubts[1] < 0.01 && doubts[2] < 0.01, "{doubts:?}");
    }
}
