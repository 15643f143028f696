//! How well the genes' verdicts and places agree with a simulation's truth.

use serde::Serialize;
use ts_rs::TS;

use super::NOMINAL_FDR;
use crate::linalg::Matrix;
use crate::results::Effects;

/// Counts of genes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct VerdictScore {
    /// Those that truly changed in some cell type, tested or not.
    pub changed: usize,
    /// Those with the verdict `cells`, and those of them that truly changed.
    pub called: usize,
    pub right: usize,
    /// Those of `right` that were placed, and those of them whose place holds a type that truly changed.
    pub placed: usize,
    pub rightly_placed: usize,
}

impl VerdictScore {
    /// Scores a run on the rows `genes` of `truth`. None for a method that gives no verdicts.
    pub fn of(effects: &Effects, genes: &[usize], truth: &Matrix) -> Option<Self> {
        let is_changed = |row: &[f64]| row.iter().any(|&change| change != 0.0);
        let mut score =
            Self { changed: truth.iter_rows().filter(|row| is_changed(row)).count(), ..Self::default() };
        for (cause, &gene) in effects.causes.iter().zip(genes) {
            if cause.within_fdr < NOMINAL_FDR {
                let row = truth.row(gene);
                let place = cause.cell_types.filter(|_| is_changed(row));
                score.called += 1;
                score.right += usize::from(is_changed(row));
                score.placed += usize::from(place.is_some());
                score.rightly_placed +=
                    usize::from(place.is_some_and(|set| set.members().any(|k| row[k] != 0.0)));
            }
        }
        (!effects.causes.is_empty()).then_some(score)
    }
}
