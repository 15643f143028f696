//! What one method found cell type by cell type, in sentences.

use std::cmp::Reverse;

use serde::Serialize;
use ts_rs::TS;

use super::wording::{capitalised, digits, noun, side};
use super::{Thresholds, Verdict, View};
use crate::analysis::{AnalysisError, Outcome};
use crate::methods::Method;
use crate::notice::{count, list};
use crate::order::Order;

/// With fewer hits than this, a reader may conclude that nothing happens in a cell type.
const FEW_HITS: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Answer {
    /// How many genes changed, by which method and thresholds.
    pub headline: String,
    /// What follows the headline, each under a short topic.
    pub points: Vec<AnswerPoint>,
    /// The genes that are a hit in any cell type.
    pub genes: usize,
    pub cell_types: Vec<CellTypeHits>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct AnswerPoint {
    pub topic: &'static str,
    /// Full sentences, which also stand without their topic.
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct CellTypeHits {
    pub cell_type: String,
    /// The genes that have an FDR.
    pub tested: usize,
    /// Includes those with no direction.
    pub hits: usize,
    pub up: usize,
    pub down: usize,
}

impl AnswerPoint {
    /// Those of the topics that have something to say.
    pub(super) fn all(points: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<Self> {
        let point = |(topic, text): (_, Option<String>)| {
            Some(Self { topic, text: text.filter(|text| !text.is_empty())? })
        };
        points.into_iter().filter_map(point).collect()
    }
}

impl Answer {
    /// The headline and then the points, as plain text.
    pub fn sentences(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.headline[..]).chain(self.points.iter().map(|point| &point.text[..]))
    }
}

/// Fails if the outcome has no such comparison or method.
pub fn answer(
    outcome: &Outcome,
    comparison: usize,
    method: Method,
    thresholds: &Thresholds,
) -> Result<Answer, AnalysisError> {
    let view = View::new(outcome, comparison, method)?;
    Ok(view.answer(thresholds, &view.detectable_changes()))
}

impl View<'_> {
    pub(super) fn answer(&self, thresholds: &Thresholds, detectable: &[f64]) -> Answer {
        let mut genes = 0;
        let empty = |name: &String| CellTypeHits { cell_type: name.clone(), ..CellTypeHits::default() };
        let mut cell_types: Vec<CellTypeHits> = self.cell_types().iter().map(empty).collect();
        for gene in 0..self.genes() {
            for (tally, estimate) in cell_types.iter_mut().zip(self.estimates(gene)) {
                let verdict = thresholds.call(estimate);
                tally.tested += usize::from(!estimate.fdr.is_nan());
                tally.hits += usize::from(verdict != Verdict::None);
                tally.up += usize::from(verdict == Verdict::Up);
                tally.down += usize::from(verdict == Verdict::Down);
            }
            genes += usize::from(self.found_by(gene, thresholds).0);
        }
        let has_rates = cell_types.iter().any(|tally| tally.tested > 0);
        let points = AnswerPoint::all([
            ("Thresholds", self.unsized_rows(thresholds)),
            ("Changes", self.changes(&cell_types, genes)),
            ("Power", self.power(&cell_types, detectable).filter(|_| has_rates)),
        ]);
        let headline = if has_rates {
            self.headline(genes, thresholds)
        } else {
            format!("{} gave no false discovery rates here, so nothing is called.", self.name())
        };
        Answer { headline, points, genes, cell_types }
    }

    fn noun(&self) -> &'static str {
        noun(self.comparison.study.kind)
    }

    fn headline(&self, genes: usize, thresholds: &Thresholds) -> String {
        let tested = count(self.comparison.study.genes(), self.noun());
        let found = match genes {
            0 => format!("no change within a cell type among {tested}"),
            _ => format!("{} of {tested} changed within a cell type", digits(genes)),
        };
        format!("{} finds {found} ({}; {}).", self.name(), self.comparison.label, thresholds.in_words(),)
    }

    /// Says how many rows a threshold on size leaves out for having no size.
    pub(super) fn unsized_rows(&self, thresholds: &Thresholds) -> Option<String> {
        let rows = self.effects.estimates.iter().filter(|estimate| thresholds.cannot_size(estimate)).count();
        (rows > 0).then(|| {
            format!(
                "Left out by the threshold on size, having no size to judge: {} below the FDR.",
                count(rows, "row")
            )
        })
    }

    fn changes(&self, cell_types: &[CellTypeHits], genes: usize) -> Option<String> {
        let mut changed: Vec<&CellTypeHits> = cell_types.iter().filter(|tally| tally.hits > 0).collect();
        changed.order_by_key(|tally| (Reverse(tally.hits), &tally.cell_type));
        let phrase = |tally: &&CellTypeHits| match (tally.up, tally.down) {
            (0, 0) => format!("{} has {} changed", tally.cell_type, digits(tally.hits)),
            (up, 0) => format!("{} has {} up", tally.cell_type, digits(up)),
            (0, down) => format!("{} has {} down", tally.cell_type, digits(down)),
            (up, down) => format!("{} has {} up and {} down", tally.cell_type, digits(up), digits(down)),
        };
        let mut text = Vec::from_iter(changed.iter().map(phrase)).join("; ");
        if text.is_empty() {
            return None;
        }
        text = format!("{}, {text}.", capitalised(&side(&self.comparison.study.design)));
        if changed.iter().map(|tally| tally.hits).sum::<usize>() > genes {
            text += &format!(" A {} can count in several cell types.", self.noun());
        }
        let quiet = cell_types.iter().filter(|tally| tally.hits == 0 && tally.tested > 0);
        let quiet = list(quiet.map(|tally| &tally.cell_type));
        Some(if quiet.is_empty() { text } else { format!("{text} None was found in {quiet}.") })
    }

    fn power(&self, cell_types: &[CellTypeHits], detectable: &[f64]) -> Option<String> {
        let is_methylation = self.is_methylation();
        // A doubling, or as much as methylation commonly moves.
        let large = if is_methylation { 0.2 } else { 1.0 };
        let is_weak = |&(tally, &change): &(&CellTypeHits, &f64)| {
            // A method that tells causes borrows more strength than a plain regression has.
            self.effects.causes.is_empty() && tally.tested > 0 && tally.hits < FEW_HITS && change > large
        };
        let weak = Vec::from_iter(cell_types.iter().zip(detectable).filter(is_weak));
        let least = weak.iter().map(|(_, change)| **change).fold(f64::INFINITY, f64::min);
        let untested = cell_types.iter().filter(|tally| tally.tested == 0).map(|tally| &tally.cell_type);
        let untested = list(untested.chain(self.block.absent_cell_types));
        let mut sentences = Vec::new();
        if !weak.is_empty() {
            let size = match least {
                _ if is_methylation => format!("by roughly {:.0} percentage points", 100.0 * least.min(1.0)),
                _ => format!("roughly {:.0}-fold", 1.0 + least),
            };
            sentences.push(format!(
                "The study has too little power in {}, so a lack of hits there says little: a typical {} would \
                 have to change {size} or more for a plain regression to find it.",
                list(weak.iter().map(|(tally, _)| &tally.cell_type)),
                self.noun()
            ));
        }
        if !untested.is_empty() {
            sentences.push(format!("{untested} could not be tested."));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}
