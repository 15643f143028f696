//! Each gene's answer: whether the tissue differs, why, and where.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Comparison;
use crate::results::{Cause, CellTypeSet, Effects, Estimate, Status};
use crate::study::DataKind;

/// The false discovery rate of the verdicts in files.
pub const VERDICT_FDR: f64 = 0.05;

/// The page knows these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum GeneVerdict {
    /// No change was found.
    None = 0,
    /// The tissue differs, and the data cannot say why.
    Unclear = 1,
    /// The tissue differs, and the mix of cells accounts for it.
    Mix = 2,
    /// It changed inside cells.
    Cells = 3,
}

impl GeneVerdict {
    pub fn of(tissue: &Estimate, cause: &Cause, fdr: f64) -> Self {
        match (cause.within_fdr < fdr, tissue.fdr < fdr, cause.mix_fdr < fdr) {
            (true, ..) => Self::Cells,
            (_, true, true) => Self::Mix,
            (_, true, false) => Self::Unclear,
            (_, false, _) => Self::None,
        }
    }

    /// The word used in files.
    pub fn code(self) -> &'static str {
        ["none", "unclear", "mix", "cells"][self as usize]
    }
}

impl Comparison {
    /// The results of the method that tells the mix from the cells, if it ran.
    pub fn with_causes(&self) -> Option<&Effects> {
        self.fits.iter().map(|fit| &*fit.effects).find(|effects| !effects.causes.is_empty())
    }

    /// The test of the whole tissue, for a gene of the study or one that was set aside.
    pub fn tissue(&self, gene: Result<usize, Status>) -> Estimate {
        let estimate = gene.and_then(|gene| Ok(self.bulk.as_ref().ok_or(Status::Singular)?.estimates[gene]));
        estimate.unwrap_or_else(Estimate::untested)
    }

    pub fn cause(&self, gene: Result<usize, Status>) -> Cause {
        let (Ok(index), Some(effects)) = (gene, self.with_causes()) else { return Cause::UNKNOWN };
        let Estimate { effect, log2_fold_change, .. } = self.tissue(gene);
        effects.causes[index].adding_up_to(if self.study.kind == DataKind::Methylation {
            effect
        } else {
            log2_fold_change
        })
    }

    /// The cell types of a set, in the study's order.
    pub fn members(&self, set: CellTypeSet) -> Vec<&str> {
        set.members().map(|k| &self.study.cell_types[k][..]).collect()
    }

    /// Such as "Monocytes", "T or NK cells" or "not placed".
    pub fn place(&self, set: Option<CellTypeSet>) -> String {
        let name = |set: CellTypeSet| {
            self.study.lineages.name(&Vec::from_iter(set.members()), &self.study.cell_types)
        };
        set.map_or_else(|| "not placed".to_owned(), name)
    }
}
