//! Why and where a gene changed, and the genes that change together.

use serde::Serialize;
use ts_rs::TS;

/// Some of a study's cell types, by position. It holds the first [`CellTypeSet::MOST`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellTypeSet(pub u32);

impl CellTypeSet {
    pub const MOST: usize = u32::BITS as usize;

    pub fn of(cell_types: impl IntoIterator<Item = usize>) -> Self {
        Self(cell_types.into_iter().fold(0, |set, k| set | 1 << k))
    }

    pub fn has(self, cell_type: usize) -> bool {
        cell_type < Self::MOST && self.0 >> cell_type & 1 == 1
    }

    pub fn members(self) -> impl Iterator<Item = usize> + Clone {
        (0..Self::MOST).filter(move |&k| self.has(k))
    }
}

/// A log2 fold change of the whole tissue (for methylation, a difference in beta), with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[ts(rename = "ChangePart")]
pub struct Part {
    pub change: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Part {
    pub const UNKNOWN: Self = Self { change: f64::NAN, lower: f64::NAN, upper: f64::NAN };
}

/// One gene's change in the tissue, split by its cause. NaN stands for no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// What the shift in the mix of cells would do by itself.
    pub mix: Part,
    /// The rest, which comes from inside the cells.
    pub within: Part,
    /// Of any change inside cells.
    pub within_fdr: f64,
    /// Small when there is evidence that the change inside cells is a small part of the tissue's.
    pub mix_fdr: f64,
    /// The smallest set that holds a changed type with a chance of 95%; None if that takes them all.
    pub cell_types: Option<CellTypeSet>,
    /// The position of the programme that the gene's hit rests on.
    pub programme: Option<usize>,
}

impl Cause {
    pub const UNKNOWN: Self = Self {
        mix: Part::UNKNOWN,
        within: Part::UNKNOWN,
        within_fdr: f64::NAN,
        mix_fdr: f64::NAN,
        cell_types: None,
        programme: None,
    };
}

/// Genes that move together from sample to sample, and shift with the groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Programme {
    /// Such as "P1".
    pub name: String,
    /// Positions among the study's genes, with signed loadings, the strongest first.
    pub genes: Vec<(usize, f64)>,
    /// Where it acts; None if it could not be placed.
    pub cell_types: Option<CellTypeSet>,
    /// One for each sample of the study; NaN if the sample took no part.
    pub scores: Vec<f64>,
    /// In the units of the scores, tested minus reference.
    pub shift: f64,
    pub statistic: f64,
    pub p_value: f64,
    /// The sample sheet's column, or the technical measure, that the scores follow.
    pub follows: Option<String>,
    /// The gene set that it is richest in. A method leaves this to whoever has gene sets.
    pub gene_set: Option<String>,
}

impl Programme {
    /// The loading of its strongest gene. A factor's sign is arbitrary, so this says which way is up.
    pub fn lead(&self) -> f64 {
        self.genes.first().map_or(0.0, |&(_, loading)| loading)
    }
}
