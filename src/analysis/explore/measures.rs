//! The coordinates of genes in plots.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::thresholds::direction;
use super::{Thresholds, View};
use crate::analysis::evidence::Evidence;
use crate::parallel;
use crate::results::{Estimate, UNSHRUNK};
use crate::stats::mean_of_present;

/// What an axis shows. Each stands for the best that the method has to offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(rename = "GeneMeasure")]
pub enum Measure {
    /// The log2 fold change, or the effect. Infinite for a row that has a direction but no fold change.
    Change,
    /// The log2 fold change before any shrinkage.
    Unshrunk,
    /// The parts of the tissue's change that come from the mix and from inside cells.
    Mix,
    Within,
    /// Minus log10 of the p-value, or of the chance of no change.
    Evidence,
    /// The gene's mean in the tissue.
    Level,
}

/// Names for the axes; None where the method has nothing to show.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct MeasureLabels {
    pub change: Option<&'static str>,
    /// Whether `change` is a log2 fold change.
    pub is_fold: bool,
    pub evidence: Option<&'static str>,
    pub level: &'static str,
    pub unshrunk: Option<&'static str>,
    pub mix: Option<&'static str>,
    pub within: Option<&'static str>,
}

/// Reads measures from one method's rows.
pub struct Ruler<'a> {
    view: View<'a>,
    /// The mean of each tested gene.
    levels: &'a [f64],
    is_methylation: bool,
    by_fold: bool,
    evidence: Evidence<'a>,
    unshrunk: Option<&'a [f64]>,
}

impl View<'_> {
    /// The mean of each tested gene over all samples.
    pub(super) fn levels(&self) -> Vec<f64> {
        let expression = &self.comparison.study.expression;
        let level = |values: &mut Vec<f64>, gene| {
            expression.read(gene, values);
            mean_of_present(values)
        };
        parallel::numbers(expression.genes(), || vec![0.0; expression.samples()], level)
    }

    /// Each gene's [`super::Verdict`] in a cell type, as its number.
    pub fn verdicts(&self, cell_type: usize, thresholds: &Thresholds) -> Vec<u8> {
        let verdict = |gene| self.estimates(gene).get(cell_type).map_or(0, |e| thresholds.call(e) as u8);
        (0..self.genes()).map(verdict).collect()
    }

    /// The best hits of a cell type and their names, best first.
    pub fn named_hits(&self, cell_type: usize, most: usize, thresholds: &Thresholds) -> Vec<(usize, String)> {
        let genes = self.strongest(cell_type, most, &|estimate| thresholds.is_hit(estimate));
        genes.into_iter().map(|gene| (gene, self.label(gene).to_owned())).collect()
    }

    fn any(&self, field: fn(&Estimate) -> f64) -> bool {
        self.effects.estimates.iter().any(|estimate| !field(estimate).is_nan())
    }
}

impl<'a> Ruler<'a> {
    pub(super) fn new(view: View<'a>, levels: &'a [f64]) -> Self {
        let is_methylation = view.is_methylation();
        let by_fold = !is_methylation && view.any(|estimate| estimate.log2_fold_change);
        let unshrunk = view.effects.extra(UNSHRUNK).filter(|_| by_fold);
        Self { view, levels, is_methylation, by_fold, unshrunk, evidence: Evidence::of(view.effects) }
    }

    pub fn labels(&self) -> MeasureLabels {
        let change = match (self.by_fold, self.is_methylation) {
            (true, _) => "log2 fold change",
            (false, true) => "Change in methylation",
            (false, false) => "Effect ÷ mean expression",
        };
        let has_causes = self.view.method.is_none() && self.view.comparison.with_causes().is_some();
        let part =
            |of_folds, of_betas| has_causes.then_some(if self.is_methylation { of_betas } else { of_folds });
        MeasureLabels {
            unshrunk: self.unshrunk.map(|_| "log2 fold change, unshrunk"),
            mix: part("From the mix (log2 fold change)", "From the mix (change in beta)"),
            within: part("Inside cells (log2 fold change)", "Inside cells (change in beta)"),
            change: self.view.any(direction).then_some(change),
            is_fold: self.by_fold,
            evidence: if self.evidence.is_posterior() {
                Some("−log10 (1 − posterior)")
            } else {
                self.view.any(|estimate| estimate.p_value).then_some("−log10 p")
            },
            level: if self.is_methylation { "Mean methylation" } else { "log10 mean expression" },
        }
    }

    /// NaN if the row has no such value.
    pub fn read(&self, measure: Measure, gene: usize, cell_type: usize) -> f32 {
        let (Ok(position), Ok(tested)) =
            (self.view.block.position(gene, cell_type), self.view.outcome.genes.tested[gene])
        else {
            return f32::NAN;
        };
        let (estimate, level) = (&self.view.effects.estimates[position], self.levels[tested]);
        let value = match measure {
            Measure::Change if self.is_methylation => estimate.effect,
            Measure::Change if !self.by_fold => estimate.effect / level.abs(),
            Measure::Change if !estimate.log2_fold_change.is_nan() => estimate.log2_fold_change,
            Measure::Change if estimate.effect == 0.0 => 0.0,
            Measure::Change => estimate.effect * f64::INFINITY,
            Measure::Unshrunk => self.unshrunk.map_or(f64::NAN, |changes| changes[position]),
            Measure::Mix => self.view.parts(gene).mix.change,
            Measure::Within => self.view.parts(gene).within.change,
            Measure::Evidence => self.evidence.strength(position),
            Measure::Level if self.is_methylation => level,
            Measure::Level if level > 0.0 => level.log10(),
            Measure::Level => f64::NAN,
        };
        value as f32
    }

    /// The measure of every gene in a cell type.
    pub fn column(&self, measure: Measure, cell_type: usize) -> Vec<f32> {
        (0..self.view.genes()).map(|gene| self.read(measure, gene, cell_type)).collect()
    }
}
