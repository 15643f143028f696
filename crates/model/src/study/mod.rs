//! Joined and checked data, designs and normalisation: everything a method is given.

mod checked;
pub mod depth;
mod design;
mod expression;
mod interaction;
mod lineages;
mod model;
mod screen;
mod shuffle;
mod units;
mod variable;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use checked::*;
pub use design::*;
pub use expression::*;
pub use interaction::*;
pub use lineages::*;
pub use model::*;
pub use screen::*;
pub use shuffle::*;
pub use units::*;
pub use variable::*;

use crate::linalg::Matrix;

/// What the bulk values are, once on a linear scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum DataKind {
    /// Read counts, possibly estimated and so fractional.
    Counts,
    /// TPM, FPKM or array intensities.
    Continuous,
    /// Beta values between 0 and 1.
    Methylation,
}

impl DataKind {
    pub const ALL: &[Self] = &[Self::Counts, Self::Continuous, Self::Methylation];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Counts => "read counts",
            Self::Continuous => "continuous expression (TPM, FPKM or array intensities)",
            Self::Methylation => "methylation beta values",
        }
    }
}

/// One comparison on one data set, ready to test. Cheap to clone.
///
/// Every gene varies, and has a value in at least two thirds of each group; NaN stands for the rest.
/// Every cell type is present in some sample.
#[derive(Clone, Debug)]
pub struct Study {
    pub expression: Expression,
    pub kind: DataKind,
    pub samples: Vec<String>,
    pub cell_types: Vec<String>,
    /// Samples in rows, each summing to 1.
    pub proportions: Matrix,
    pub design: Design,
    /// The genes that are in the signature matrix, if there is one.
    pub signature_genes: Option<Vec<usize>>,
    /// Genes × cell types: linear levels in the reference, which mix by shares of RNA. NaN for a gene that it
    /// lacks. It may be of another platform, so only the ratios within a gene carry over.
    pub reference: Option<Arc<Matrix>>,
    /// Samples × cell types: the standard errors of `proportions`, if they were estimated here.
    pub proportion_errors: Option<Matrix>,
    pub lineages: Lineages,
}

impl Study {
    pub fn genes(&self) -> usize {
        self.expression.genes()
    }

    /// The study of these genes alone.
    pub fn select_genes(&self, genes: &[usize]) -> Self {
        let among = |markers: &Vec<usize>| {
            let mut is_marker = vec![false; self.genes()];
            markers.iter().for_each(|&gene| is_marker[gene] = true);
            (0..genes.len()).filter(|&at| is_marker[genes[at]]).collect()
        };
        Self {
            expression: self.expression.select_genes(genes),
            signature_genes: self.signature_genes.as_ref().map(among),
            reference: self.reference.as_ref().map(|levels| Arc::new(levels.select_rows(genes))),
            ..self.clone()
        }
    }

    /// The same study with the one cell type "bulk".
    pub fn whole_tissue(&self) -> Self {
        let (cell_types, proportions) = (vec!["bulk".to_owned()], Matrix::filled(self.samples.len(), 1, 1.0));
        Self {
            cell_types,
            proportions,
            reference: None,
            proportion_errors: None,
            lineages: Lineages::default(),
            ..self.clone()
        }
    }

    /// Whether the cell type is present on every side of the comparison.
    ///
    /// If not, a method must still serve the others; what it reports for this one is discarded.
    pub fn is_comparable(&self, cell_type: usize) -> bool {
        let present =
            |sample: &usize| self.design.compares(*sample) && self.proportions[(*sample, cell_type)] > 0.0;
        match &self.design.groups {
            Some(_) => self.design.shown_groups().iter().all(|(_, samples)| samples.iter().any(present)),
            None => (0..self.samples.len()).filter(present).count() > 1,
        }
    }
}
