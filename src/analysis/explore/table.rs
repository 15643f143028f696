//! Sorting and filtering the rows of one method. A row's number is `gene × cell types + cell type`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::view::{label, number};
use super::{Measure, ResultRow, Ruler, Thresholds, View};
use crate::order::Order;
use crate::results::ESTIMATE_COLUMNS;
use crate::stats::ascending_order;

#[derive(Clone, Debug, PartialEq, Deserialize, TS)]
pub struct RowOrder {
    /// A column of results.tsv. Ties go by p-value, and rows with no value come last either way.
    pub column: String,
    pub descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, TS)]
pub struct RowFilter {
    /// Words, any of which the id or symbol must contain, in either case.
    pub search: String,
    pub cell_type: Option<usize>,
    pub kind: RowKind,
    /// Only these genes.
    pub genes: Option<Vec<usize>>,
    /// The sides of a box drawn on a plot.
    pub ranges: Vec<MeasureRange>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    #[default]
    All,
    Hits,
    /// Hits in genes that the bulk test misses.
    Hidden,
    /// The rows of genes that only the bulk test finds.
    BulkOnly,
}

/// Both ends are included, and may be infinite.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, TS)]
pub struct MeasureRange {
    pub measure: Measure,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct RowWindow {
    /// The rows that pass the filter.
    pub total: usize,
    /// The position among them of the first of `rows`.
    pub start: usize,
    pub rows: Vec<ResultRow>,
}

impl View<'_> {
    /// Counts the cell types that no sample has too, so that the table is that of results.tsv.
    pub(super) fn rows_a_gene(&self) -> usize {
        self.block.cell_types().count()
    }

    /// Every row, by p-value.
    pub(super) fn rows_by_evidence(&self) -> Vec<u32> {
        let rows = Vec::from_iter(0..(self.genes() * self.rows_a_gene()) as u32);
        self.sorted(&rows, &RowOrder { column: "p_value".to_owned(), descending: false })
    }

    /// `rows` in another order; ties stay as they are.
    pub(super) fn sorted(&self, rows: &[u32], order: &RowOrder) -> Vec<u32> {
        let (types, sign) = (self.rows_a_gene(), if order.descending { -1.0 } else { 1.0 });
        let key = self.sort_key(&order.column);
        // Keys are read in the order of memory, and only then shuffled.
        let keys = Vec::from_iter((0..rows.len()).map(|row| sign * key(row / types, row % types)));
        let keys = Vec::from_iter(rows.iter().map(|&row| keys[row as usize]));
        let missing = (0..rows.len()).filter(|&at| keys[at].is_nan());
        ascending_order(&keys).into_iter().chain(missing).map(|at| rows[at]).collect()
    }

    fn sort_key<'a>(&'a self, column: &'a str) -> Box<dyn Fn(usize, usize) -> f64 + 'a> {
        let block = &self.block;
        if let Some((_, field)) = ESTIMATE_COLUMNS.into_iter().find(|(name, _)| *name == column) {
            return Box::new(move |gene, k| field(&block.estimate(gene, k)));
        }
        match column {
            "gene" => {
                let ranks = alphabetical_ranks(&mut (0..self.genes()).map(|gene| label(block, gene)));
                Box::new(move |gene, _| ranks[gene])
            }
            "cell_type" => {
                let ranks = alphabetical_ranks(&mut block.cell_types().map(String::as_str));
                Box::new(move |_, k| ranks[k])
            }
            "status" => Box::new(move |gene, k| f64::from(block.estimate(gene, k).status as u8)),
            extra => Box::new(move |gene, k| number(block, extra, gene, k)),
        }
    }

    /// Those of `rows` that pass, in the same order.
    pub(super) fn filtered(
        &self,
        rows: &[u32],
        filter: &RowFilter,
        thresholds: &Thresholds,
        ruler: &Ruler,
    ) -> Vec<u32> {
        let words = filter.search.split([' ', ',', '\t']).filter(|word| !word.is_empty());
        let words: Vec<String> = words.map(str::to_lowercase).collect();
        let mut lowered = String::new();
        let mut matches = |name: &str| {
            lowered.clear();
            lowered.extend(name.chars().flat_map(char::to_lowercase));
            words.iter().any(|word| lowered.contains(word))
        };
        let mut listed = vec![filter.genes.is_none(); self.genes()];
        filter
            .genes
            .iter()
            .flatten()
            .filter(|&&gene| gene < self.genes())
            .for_each(|&gene| listed[gene] = true);

        let (types, list) = (self.rows_a_gene(), &self.outcome.genes);
        let only_hits = matches!(filter.kind, RowKind::Hits | RowKind::Hidden);
        let mut passes = vec![false; rows.len()];
        for (gene, passes) in passes.chunks_mut(types).enumerate().filter(|(gene, _)| listed[*gene]) {
            let of_kind = match filter.kind {
                RowKind::All | RowKind::Hits => true,
                RowKind::Hidden => self.found_by(gene, thresholds) == (true, false),
                RowKind::BulkOnly => self.found_by(gene, thresholds) == (false, true),
            };
            let symbol = list.symbols.as_ref().map(|symbols| &symbols[gene][..]);
            if !(of_kind
                && (words.is_empty() || matches(&list.ids[gene]) || symbol.is_some_and(&mut matches)))
            {
                continue;
            }
            for (k, passes) in passes.iter_mut().enumerate() {
                let inside = |range: &MeasureRange| {
                    (range.low..=range.high).contains(&f64::from(ruler.read(range.measure, gene, k)))
                };
                *passes = filter.cell_type.is_none_or(|chosen| chosen == k)
                    && (!only_hits || self.estimates(gene).get(k).is_some_and(|e| thresholds.is_hit(e)))
                    && filter.ranges.iter().all(inside);
            }
        }
        rows.iter().copied().filter(|&row| passes[row as usize]).collect()
    }
}

fn alphabetical_ranks(names: &mut dyn Iterator<Item = &str>) -> Vec<f64> {
    let mut named: Vec<(String, usize)> = names.map(str::to_lowercase).zip(0..).collect();
    named.order_by(Ord::cmp);
    let mut ranks = vec![0.0; named.len()];
    named.iter().enumerate().for_each(|(rank, &(_, position))| ranks[position] = rank as f64);
    ranks
}
