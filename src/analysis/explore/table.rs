//! Sorting and filtering the rows of one method. A row's number is `gene × cell types + cell type`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::known::unquoted;
use super::view::{label, number};
use super::{ResultRow, Thresholds, View};
use crate::analysis::GeneVerdict;
use crate::order::Order;
use crate::results::ESTIMATE_COLUMNS;
use crate::stats::ascending_order;

#[derive(Clone, Debug, PartialEq, Deserialize, TS)]
pub struct RowOrder {
    /// A column of results.tsv, or `mix`, `within`, `within_fdr` or `verdict`. Ties go by p-value, and rows with no value come last either way.
    pub column: String,
    pub descending: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, TS)]
pub struct RowFilter {
    /// Words, any of which the id or symbol must contain, in either case. Whole names are listed first.
    pub search: String,
    pub cell_type: Option<usize>,
    pub kind: RowKind,
    /// Only these genes.
    pub genes: Option<Vec<usize>>,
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
    /// The rows of genes with a verdict.
    Cells,
    Mix,
    Unclear,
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
        self.sorted(
            &rows,
            &RowOrder { column: "p_value".to_owned(), descending: false },
            &Thresholds::default(),
        )
    }

    /// `rows` in another order; ties stay as they are.
    pub(super) fn sorted(&self, rows: &[u32], order: &RowOrder, thresholds: &Thresholds) -> Vec<u32> {
        let (types, sign) = (self.rows_a_gene(), if order.descending { -1.0 } else { 1.0 });
        let key = self.sort_key(&order.column, thresholds);
        // Keys are read in the order of memory, and only then shuffled.
        let keys = Vec::from_iter((0..rows.len()).map(|row| sign * key(row / types, row % types)));
        let keys = Vec::from_iter(rows.iter().map(|&row| keys[row as usize]));
        let missing = (0..rows.len()).filter(|&at| keys[at].is_nan());
        ascending_order(&keys).into_iter().chain(missing).map(|at| rows[at]).collect()
    }

    fn sort_key<'a>(
        &'a self,
        column: &'a str,
        thresholds: &'a Thresholds,
    ) -> Box<dyn Fn(usize, usize) -> f64 + 'a> {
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
            "mix" => Box::new(move |gene, _| self.parts(gene).mix.change),
            "within" => Box::new(move |gene, _| self.parts(gene).within.change),
            "within_fdr" => Box::new(move |gene, _| self.parts(gene).within_fdr),
            "verdict" => Box::new(move |gene, _| {
                let verdict = self.verdict(gene, thresholds);
                3.0 * f64::from(GeneVerdict::Cells as u8 - verdict as u8) + self.sureness(gene, verdict)[0]
            }),
            "status" => Box::new(move |gene, k| f64::from(block.estimate(gene, k).status as u8)),
            extra => Box::new(move |gene, k| number(block, extra, gene, k)),
        }
    }

    /// Whether each gene is among `genes`; without any list, all are.
    pub(super) fn marked(&self, genes: Option<&[usize]>) -> Vec<bool> {
        let mut marked = vec![genes.is_none(); self.genes()];
        genes
            .into_iter()
            .flatten()
            .filter(|&&gene| gene < self.genes())
            .for_each(|&gene| marked[gene] = true);
        marked
    }

    /// Those of `rows` that pass, in the same order, but that genes named in full come first.
    pub(super) fn filtered(&self, rows: &[u32], filter: &RowFilter, thresholds: &Thresholds) -> Vec<u32> {
        let (mut search, listed) = (Search::new(&filter.search), self.marked(filter.genes.as_deref()));
        let (types, list) = (self.rows_a_gene(), &self.outcome.genes);
        let only_hits = matches!(filter.kind, RowKind::Hits | RowKind::Hidden);
        let mut matches = vec![Match::None; rows.len()];
        for (gene, matches) in matches.chunks_mut(types).enumerate().filter(|(gene, _)| listed[*gene]) {
            let of_kind = match filter.kind {
                RowKind::All | RowKind::Hits => true,
                RowKind::Hidden => self.found_by(gene, thresholds) == (true, false),
                RowKind::BulkOnly => self.found_by(gene, thresholds) == (false, true),
                RowKind::Cells => self.verdict(gene, thresholds) == GeneVerdict::Cells,
                RowKind::Mix => self.verdict(gene, thresholds) == GeneVerdict::Mix,
                RowKind::Unclear => self.verdict(gene, thresholds) == GeneVerdict::Unclear,
            };
            let names =
                [&list.ids[gene]].into_iter().chain(list.symbols.iter().map(|symbols| &symbols[gene]));
            let found = names.filter(|_| of_kind).map(|name| search.of(name)).max().unwrap_or(Match::None);
            for (k, own) in matches.iter_mut().enumerate() {
                let passes = filter.cell_type.is_none_or(|chosen| chosen == k)
                    && (!only_hits || self.estimates(gene).get(k).is_some_and(|e| thresholds.is_hit(e)));
                *own = if passes { found } else { Match::None };
            }
        }
        let matches = &matches;
        let with = |wanted: Match| rows.iter().copied().filter(move |&row| matches[row as usize] == wanted);
        with(Match::Whole).chain(with(Match::Part)).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    None,
    Part,
    Whole,
}

struct Search {
    words: Vec<String>,
    lowered: String,
}

impl Search {
    fn new(text: &str) -> Self {
        let words = text.split(|c: char| c.is_whitespace() || ",;".contains(c)).map(unquoted);
        Self {
            words: words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect(),
            lowered: String::new(),
        }
    }

    fn of(&mut self, name: &str) -> Match {
        if self.words.is_empty() {
            return Match::Part;
        }
        self.lowered.clear();
        self.lowered.extend(name.chars().flat_map(char::to_lowercase));
        let found = self.words.iter().filter(|word| self.lowered.contains(*word));
        found
            .map(|word| if *word == self.lowered { Match::Whole } else { Match::Part })
            .max()
            .unwrap_or(Match::None)
    }
}

fn alphabetical_ranks(names: &mut dyn Iterator<Item = &str>) -> Vec<f64> {
    let mut named: Vec<(String, usize)> = names.map(str::to_lowercase).zip(0..).collect();
    named.order_by(Ord::cmp);
    let mut ranks = vec![0.0; named.len()];
    named.iter().enumerate().for_each(|(rank, &(_, position))| ranks[position] = rank as f64);
    ranks
}
