//! One method's results for one comparison, or the whole tissue's, and their rows.

use serde::Serialize;
use ts_rs::TS;

use super::{GeneCause, Thresholds, Verdict};
use crate::analysis::{AnalysisError, Comparison, Outcome};
use crate::methods::Method;
use crate::results::{AMBIGUOUS_WITH, Block, Cell, Effects, Estimate, Extra, Status};
use crate::study::DataKind;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub outcome: &'a Outcome,
    /// The position of `comparison` in the outcome.
    pub(super) position: usize,
    pub comparison: &'a Comparison,
    /// None for the whole tissue.
    pub method: Option<Method>,
    pub effects: &'a Effects,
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
    /// Only in the rows of the whole tissue.
    pub cause: Option<GeneCause>,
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
            cause: None,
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

fn name_of(method: Option<Method>) -> &'static str {
    method.map_or("The test of the whole tissue", |method| method.about().name)
}

impl<'a> View<'a> {
    /// Without a `method`, the view is of the whole tissue.
    pub fn new(
        outcome: &'a Outcome,
        position: usize,
        method: impl Into<Option<Method>>,
    ) -> Result<Self, AnalysisError> {
        let method = method.into();
        let view = outcome.comparisons.get(position).and_then(|comparison| {
            let block = match method {
                Some(method) => {
                    outcome.block(comparison, comparison.fits.iter().find(|fit| fit.method == method)?)
                }
                None => outcome.bulk_block(comparison)?,
            };
            Some(Self { outcome, position, comparison, method, effects: block.effects, block })
        });
        view.ok_or_else(|| {
            AnalysisError::Recipe(format!("{} has no results for this comparison", name_of(method)))
        })
    }

    pub(super) fn name(&self) -> &'static str {
        name_of(self.method)
    }

    /// A gene's symbol if it has one, else its id.
    pub fn label(&self, gene: usize) -> &'a str {
        label(&self.block, gene)
    }

    pub fn is_methylation(&self) -> bool {
        self.comparison.study.kind == DataKind::Methylation
    }

    /// All genes of the file, tested or not.
    pub fn genes(&self) -> usize {
        self.outcome.genes.ids.len()
    }

    /// The cell types that the method saw.
    pub fn cell_types(&self) -> &'a [String] {
        &self.effects.cell_types
    }

    pub fn row(&self, gene: usize, cell_type: usize, thresholds: &Thresholds) -> ResultRow {
        let cause = self.method.is_none().then(|| self.cause(gene, thresholds));
        ResultRow { cause, ..ResultRow::new(&self.block, gene, cell_type, thresholds) }
    }

    /// The gene's estimate in each of the method's cell types; none if it was set aside.
    pub(super) fn estimates(&self, gene: usize) -> &'a [Estimate] {
        let types = self.cell_types().len();
        self.outcome.genes.tested[gene].map_or(&[], |at| &self.effects.estimates[at * types..][..types])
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
        self.best(most, &|gene| {
            let estimate = self.estimates(gene).get(cell_type).filter(|estimate| keep(estimate))?;
            Some([estimate.fdr, estimate.p_value])
        })
    }

    /// The `most` genes with the smallest keys, in order. NaN comes last, and ties go by id.
    pub(super) fn best(&self, most: usize, key: &dyn Fn(usize) -> Option<[f64; 2]>) -> Vec<usize> {
        let mut best = Vec::new();
        for gene in 0..self.genes() {
            let Some(key) = key(gene) else { continue };
            let entry = (key.map(|value| value.min(f64::INFINITY)), &self.outcome.genes.ids[gene], gene);
            if best.len() < most || best.last().is_some_and(|last| entry < *last) {
                best.insert(best.partition_point(|other| *other < entry), entry);
                best.truncate(most);
            }
        }
        best.into_iter().map(|(.., gene)| gene).collect()
    }
}
