//! How well a method's ranking and calls agree with a simulation's truth.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::linalg::Matrix;
use crate::results::Effects;

/// The false discovery rate below which a change is called.
pub const NOMINAL_FDR: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Score {
    /// The share of true changes among a cell type's top n genes, n being its number of true changes;
    /// the mean over cell types.
    pub tdr: f64,
    /// The share of true changes that are called.
    pub power: f64,
    /// The share of calls that are false.
    pub fdr: f64,
    /// The share of true changes in the longest top list, over all cell types, that is 95% right.
    pub r#yield: f64,
    pub calls: usize,
}

impl std::fmt::Display for Score {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { tdr, power, fdr, r#yield: found, calls } = self;
        write!(out, "tdr {tdr:.3}  power {power:.3}  fdr {fdr:.3}  yield {found:.3}  calls {calls}")
    }
}

/// Scores `effects` against the log2 fold changes in `truth`, which has the same genes and cell types.
pub fn score(effects: &Effects, truth: &Matrix) -> Score {
    score_genes(effects, &(0..truth.rows()).collect::<Vec<_>>(), truth)
}

/// Scores a run on the rows `genes` of `truth`. The other genes count as untested.
pub fn score_genes(effects: &Effects, genes: &[usize], truth: &Matrix) -> Score {
    Ranking::new(effects, genes, truth).score()
}

/// One gene in one cell type.
#[derive(Clone, Copy)]
pub struct Entry {
    pub gene: usize,
    pub cell_type: usize,
    pub changed: bool,
    /// Infinite where there is no value.
    pub fdr: f64,
    pub p_value: f64,
}

impl Entry {
    pub fn is_called(&self) -> bool {
        self.fdr < NOMINAL_FDR
    }
}

/// Every gene and cell type, by false discovery rate and then by p-value; the untested come last.
pub struct Ranking {
    pub entries: Vec<Entry>,
    pub cell_types: usize,
}

pub fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn true_changes<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> usize {
    entries.into_iter().filter(|entry| entry.changed).count()
}

impl Ranking {
    pub fn new(effects: &Effects, genes: &[usize], truth: &Matrix) -> Self {
        let cell_types = truth.cols();
        assert_eq!(effects.estimates.len(), genes.len() * cell_types, "an estimate for each gene and type");
        let untested = |(position, &change): (usize, &f64)| Entry {
            gene: position / cell_types,
            cell_type: position % cell_types,
            changed: change != 0.0,
            fdr: f64::INFINITY,
            p_value: f64::INFINITY,
        };
        let mut entries: Vec<Entry> = truth.values().iter().enumerate().map(untested).collect();
        for (gene, estimates) in genes.iter().zip(effects.estimates.chunks(cell_types)) {
            for (entry, estimate) in entries[gene * cell_types..].iter_mut().zip(estimates) {
                entry.fdr = entry.fdr.min(estimate.fdr);
                entry.p_value = entry.p_value.min(estimate.p_value);
            }
        }
        entries.sort_by(|a, b| a.fdr.total_cmp(&b.fdr).then(a.p_value.total_cmp(&b.p_value)));
        Self { entries, cell_types }
    }

    pub fn of_cell_type(&self, cell_type: usize) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(move |entry| entry.cell_type == cell_type)
    }

    /// The mean over cell types of the share of true changes among the first `top(cell type)` genes.
    pub fn true_discovery_rate(&self, top: impl Fn(usize) -> usize) -> f64 {
        let rate = |k| {
            let top = top(k);
            share(true_changes(self.of_cell_type(k).take(top)), top)
        };
        (0..self.cell_types).map(rate).sum::<f64>() / self.cell_types as f64
    }

    pub fn score(&self) -> Score {
        let changes = true_changes(&self.entries);
        let called = &self.entries[..self.entries.partition_point(Entry::is_called)];
        let (mut found, mut found_precisely) = (0, 0);
        for (rank, entry) in self.entries.iter().enumerate() {
            found += usize::from(entry.changed);
            if 20 * found >= 19 * (rank + 1) {
                found_precisely = found;
            }
        }
        Score {
            tdr: self.true_discovery_rate(|k| true_changes(self.of_cell_type(k)).max(1)),
            power: share(true_changes(called), changes),
            fdr: share(called.len() - true_changes(called), called.len()),
            r#yield: share(found_precisely, changes),
            calls: called.len(),
        }
    }
}
