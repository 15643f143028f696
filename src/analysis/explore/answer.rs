//! What a run found, in sentences.

use std::cmp::Reverse;

use serde::Serialize;
use ts_rs::TS;

use super::{Thresholds, Verdict, View};
use crate::analysis::{AnalysisError, Outcome};
use crate::methods::Method;
use crate::notice::{count, list};
use crate::order::Order;
use crate::proportions::composition::{CompositionTest, ShareTest};
use crate::stats::running_mean_fdr;
use crate::study::{DataKind, Groups};

/// The level at which the mix of cells is said to differ. The user's thresholds are about genes.
const MIX_LEVEL: f64 = 0.05;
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
    pub bulk: Option<BulkContrast>,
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

/// How the ordinary test of the whole tissue compares, in genes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, TS)]
pub struct BulkContrast {
    pub hits: usize,
    /// Hits in a cell type that are none in bulk.
    pub hidden: usize,
    /// Hits in bulk that are none in any cell type.
    pub bulk_only: usize,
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
        let (mut genes, mut bulk) = (0, BulkContrast::default());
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
            let (inside, in_bulk) = self.found_by(gene, thresholds);
            genes += usize::from(inside);
            bulk.hits += usize::from(in_bulk);
            bulk.hidden += usize::from(inside && !in_bulk);
            bulk.bulk_only += usize::from(in_bulk && !inside);
        }
        let has_rates = cell_types.iter().any(|tally| tally.tested > 0);
        let bulk = (has_rates && self.comparison.bulk.is_some()).then_some(bulk);
        let points = [
            ("Changes", self.changes(&cell_types, genes)),
            ("Cell mix", self.comparison.composition.as_ref().map(|test| self.mix(test))),
            ("Power", self.power(&cell_types, detectable).filter(|_| has_rates)),
            ("Joint test", self.joint_test(thresholds)),
            ("Bulk test", bulk.map(|bulk| self.against_bulk(bulk, genes))),
        ];
        let points = points.into_iter().filter_map(|(topic, text)| Some(AnswerPoint { topic, text: text? }));
        let headline = if has_rates {
            self.headline(genes, thresholds)
        } else {
            format!(
                "{} gave no false discovery rates here, so nothing is called.",
                self.fit.method.about().name
            )
        };
        Answer { headline, points: points.collect(), genes, cell_types, bulk }
    }

    fn noun(&self) -> &'static str {
        if self.comparison.study.kind == DataKind::Methylation { "site" } else { "gene" }
    }

    fn headline(&self, genes: usize, thresholds: &Thresholds) -> String {
        let optimistic = if self.fit.method == Method::Cedar { ", which is optimistic" } else { "" };
        let size = match thresholds.fold_change {
            least if least > 0.0 => format!("; at least {}-fold", rounded(least.exp2(), 2)),
            _ => String::new(),
        };
        let tested = count(self.comparison.study.genes(), self.noun());
        let found = match genes {
            0 => format!("no change within a cell type among {tested}"),
            _ => format!("{} of {tested} changed within a cell type", digits(genes)),
        };
        format!(
            "{} finds {found} ({}; FDR below {}%{optimistic}{size}).",
            self.fit.method.about().name,
            self.comparison.label,
            rounded(100.0 * thresholds.fdr, 10),
        )
    }

    /// What "higher" refers to, such as "in case".
    fn side(&self) -> String {
        let design = &self.comparison.study.design;
        match &design.groups {
            Some(Groups { factor, tested: Some(tested), .. }) => format!("in {}", factor.levels[*tested]),
            Some(_) => format!("between levels of {}", design.variable),
            None => format!("as {} rises", design.variable),
        }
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
        text = format!("{}, {text}.", capitalised(&self.side()));
        if changed.iter().map(|tally| tally.hits).sum::<usize>() > genes {
            text += &format!(" A {} can count in several cell types.", self.noun());
        }
        let quiet = cell_types.iter().filter(|tally| tally.hits == 0 && tally.tested > 0);
        let quiet = list(quiet.map(|tally| &tally.cell_type));
        Some(if quiet.is_empty() { text } else { format!("{text} None was found in {quiet}.") })
    }

    fn mix(&self, test: &CompositionTest) -> String {
        if test.p_value.is_nan() || test.p_value >= MIX_LEVEL {
            return "The mix of cells shows no clear shift.".to_owned();
        }
        let phrase = |share: &ShareTest| {
            let way = match share.difference {
                Some(difference) if difference > 0.0 => "more ",
                Some(_) => "less ",
                None => "",
            };
            match share.means[..] {
                [from, to] => {
                    format!("{way}{} ({:.1}% against {:.1}%)", share.cell_type, 100.0 * to, 100.0 * from)
                }
                _ => format!("{way}{}", share.cell_type),
            }
        };
        match list(test.cell_types.iter().filter(|share| share.fdr < MIX_LEVEL).map(phrase)) {
            shifts if shifts.is_empty() => {
                "The mix of cells shifts, though no single type stands out.".to_owned()
            }
            shifts => format!("The mix of cells shifts {}: {shifts}.", self.side()),
        }
    }

    fn power(&self, cell_types: &[CellTypeHits], detectable: &[f64]) -> Option<String> {
        let is_methylation = self.comparison.study.kind == DataKind::Methylation;
        // A doubling, or as much as methylation commonly moves.
        let large = if is_methylation { 0.2 } else { 1.0 };
        let is_weak = |&(tally, &change): &(&CellTypeHits, &f64)| {
            tally.tested > 0 && tally.hits < FEW_HITS && change > large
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

    fn joint_test(&self, thresholds: &Thresholds) -> Option<String> {
        let (effects, limit) = (&self.fit.effects, thresholds.fdr);
        let found = match effects.extra("joint_fdr") {
            Some(rates) => rates.iter().filter(|&&fdr| fdr < limit).count(),
            None => {
                let chances = effects.extra("any_change")?.iter().map(|chance| 1.0 - chance);
                running_mean_fdr(&Vec::from_iter(chances)).into_iter().filter(|&fdr| fdr < limit).count()
            }
        };
        Some(format!(
            "A test of all cell types at once, which does not say where, finds {}.",
            self.some(found)
        ))
    }

    fn against_bulk(&self, BulkContrast { hits, hidden, bulk_only }: BulkContrast, genes: usize) -> String {
        let mut text = format!("An ordinary test of the whole tissue finds {}", self.some(hits));
        if hidden > 0 && hits > 0 {
            text += &format!(", and misses {} of the {} found here", digits(hidden), digits(genes));
        }
        text += ".";
        if bulk_only > 0 {
            text += &format!(
                " Its hits include {} placed in no cell type: the mix of cells may be the cause, or the change \
                 may be too small to place.",
                digits(bulk_only)
            );
        }
        text
    }

    fn some(&self, genes: usize) -> String {
        if genes == 0 { "nothing".to_owned() } else { count(genes, self.noun()) }
    }
}

fn digits(number: usize) -> String {
    count(number, "").trim_end_matches([' ', 's']).to_owned()
}

fn rounded(value: f64, places: i32) -> f64 {
    (value * 10_f64.powi(places)).round() / 10_f64.powi(places)
}

/// For our own words, which start with an ASCII letter.
fn capitalised(text: &str) -> String {
    text[..1].to_ascii_uppercase() + &text[1..]
}
