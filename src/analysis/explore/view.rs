//! One method's results for one comparison, and their rows.

use serde::Serialize;
use ts_rs::TS;

use super::{Thresholds, Verdict};
use crate::analysis::{AnalysisError, Comparison, Fit, Outcome};
use crate::methods::Method;
use crate::results::{AMBIGUOUS_WITH, Block, Cell, Estimate, Extra, Status};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub outcome: &'a Outcome,
    /// The position of `comparison` in the outcome.
    pub(super) position: usize,
    pub comparison: &'a Comparison,
    pub fit: &'a Fit,
    pub block: Block<'a>,
}

/// One gene in one cell type, as the page shows it. NaN stands for no value.
#[derive(Clone, Debug, Serialize, TS)]
pub struct ResultRow {
    pub gene: usize,
    pub id: String,
    /// The symbol if there is one, else the id.
    pub label: String,
    pub cell_type: String,
    pub verdict: Verdict,
    pub mean_reference: f64,
    pub mean_tested: f64,
    pub effect: f64,
    pub lower: f64,
    pub upper: f64,
    pub log2_fold_change: f64,
    pub p_value: f64,
    pub fdr: f64,
    pub status: Status,
    pub ambiguous_with: Option<String>,
    /// In the order of the overview's `extras`.
    pub extras: Vec<f64>,
}

impl ResultRow {
    pub(super) fn new(block: &Block, gene: usize, cell_type: usize, thresholds: &Thresholds) -> Self {
        let estimate = block.estimate(gene, cell_type);
        Self {
            gene,
            id: block.genes.ids[gene].clone(),
            label: label(block, gene).to_owned(),
            cell_type: block.cell_types().nth(cell_type).cloned().unwrap_or_default(),
            verdict: thresholds.call(&estimate),
            mean_reference: estimate.mean_reference,
            mean_tested: estimate.mean_tested,
            effect: estimate.effect,
            lower: estimate.lower,
            upper: estimate.upper,
            log2_fold_change: estimate.log2_fold_change,
            p_value: estimate.p_value,
            fdr: estimate.fdr,
            status: estimate.status,
            ambiguous_with: match block.extra(AMBIGUOUS_WITH, gene, cell_type) {
                Cell::Text(name) => Some(name.to_owned()),
                Cell::Number(_) => None,
            },
            extras: numeric_extras(block).map(|extra| number(block, &extra.name, gene, cell_type)).collect(),
        }
    }
}

pub(super) fn label<'a>(block: &Block<'a>, gene: usize) -> &'a str {
    let symbol = block.genes.symbols.as_ref().map(|symbols| &symbols[gene]);
    symbol.filter(|symbol| !symbol.is_empty()).unwrap_or(&block.genes.ids[gene])
}

pub(super) fn numeric_extras<'a>(block: &Block<'a>) -> impl Iterator<Item = &'a Extra> + use<'a> {
    block.effects.extras.iter().chain(&block.effects.gene_extras).filter(|extra| extra.name != AMBIGUOUS_WITH)
}

pub(super) fn number(block: &Block, extra: &str, gene: usize, cell_type: usize) -> f64 {
    match block.extra(extra, gene, cell_type) {
        Cell::Number(value) => value,
        Cell::Text(_) => f64::NAN,
    }
}

impl<'a> View<'a> {
    pub fn new(outcome: &'a Outcome, position: usize, method: Method) -> Result<Self, AnalysisError> {
        let found = outcome.comparisons.get(position).and_then(|comparison| {
            Some((comparison, comparison.fits.iter().find(|fit| fit.method == method)?))
        });
        let (comparison, fit) = found.ok_or_else(|| {
            AnalysisError::Recipe(format!("{} has no results for this comparison", method.about().name))
        })?;
        Ok(Self { outcome, position, comparison, fit, block: outcome.block(comparison, fit) })
    }

    /// All genes of the file, tested or not.
    pub fn genes(&self) -> usize {
        self.outcome.genes.ids.len()
    }

    /// The cell types that the method saw.
    pub fn cell_types(&self) -> &'a [String] {
        &self.fit.effects.cell_types
    }

    pub fn row(&self, gene: usize, cell_type: usize, thresholds: &Thresholds) -> ResultRow {
        ResultRow::new(&self.block, gene, cell_type, thresholds)
    }

    /// The gene's estimate in each of the method's cell types; none if it was set aside.
    pub(super) fn estimates(&self, gene: usize) -> &'a [Estimate] {
        let types = self.cell_types().len();
        self.outcome.genes.tested[gene].map_or(&[], |at| &self.fit.effects.estimates[at * types..][..types])
    }

    /// Whether the gene is a hit in some cell type, and whether it is one in the bulk test.
    pub(super) fn found_by(&self, gene: usize, thresholds: &Thresholds) -> (bool, bool) {
        let bulk = self.comparison.bulk.as_ref().zip(self.outcome.genes.tested[gene].ok());
        (
            self.estimates(gene).iter().any(|estimate| thresholds.is_hit(estimate)),
            bulk.is_some_and(|(bulk, at)| thresholds.is_hit(&bulk.estimates[at])),
        )
    }

    /// The `most` genes with the best evidence in a cell type among those that `keep` accepts, best first.
    pub(super) fn strongest(
        &self,
        cell_type: usize,
        most: usize,
        keep: &dyn Fn(&Estimate) -> bool,
    ) -> Vec<usize> {
        let key = |gene: usize, estimate: &Estimate| {
            let or_last = |value: f64| value.min(f64::INFINITY);
            (or_last(estimate.fdr), or_last(estimate.p_value), &self.outcome.genes.ids[gene], gene)
        };
        let mut best = Vec::with_capacity(most + 1);
        for gene in 0..self.genes() {
            let Some(estimate) = self.estimates(gene).get(cell_type).filter(|e| keep(e)) else { continue };
            let entry = key(gene, estimate);
            if best.len() < most || best.last().is_some_and(|last| entry < *last) {
                best.insert(best.partition_point(|other| *other < entry), entry);
                best.truncate(most);
            }
        }
        best.into_iter().map(|(.., gene)| gene).collect()
    }
}
