use crate::genes::GeneOverlap;
use crate::notice::count;
use crate::progress::Cancelled;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProportionsError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(
        "too few shared genes: {} of the reference's {} can be used with the bulk data, and at least {needed} are needed. The bulk data have ids like {}, the reference like {}; use the same species and kind of id in both",
        overlap.shared,
        count(overlap.reference_genes, "gene"),
        overlap.bulk_examples.join(", "),
        overlap.reference_examples.join(", ")
    )]
    TooFewSharedGenes { overlap: Box<GeneOverlap>, needed: usize },
    #[error("the reference has {} with expressed genes, and at least two are needed", count(*.0, "cell type"))]
    TooFewCellTypes(usize),
    #[error(
        "the signatures of {cell_types} are copies or mixtures of one another on the shared genes, so they cannot be told apart; merge these cell types or drop one"
    )]
    DependentCellTypes { cell_types: String },
    #[error(
        "the signature has the value {value} for gene {gene:?} in {cell_type:?}; it must hold expression on a linear scale, neither logs nor scores"
    )]
    BadSignatureValue { gene: String, cell_type: String, value: f64 },
    #[error(
        "nothing but zeros or missing values in {samples} for the genes that proportions are estimated from; leave out empty samples"
    )]
    EmptySamples { samples: String },
    #[error(
        "{estimator} finds no mixture of the reference's cell types that fits {samples}; check that the reference is of this tissue, or leave such samples out"
    )]
    NoFit { estimator: &'static str, samples: String },
    #[error(
        "the purity of sample {sample:?} is {purity}; give the tumour's share as a number from 0 to 0.99"
    )]
    BadPurity { sample: String, purity: f64 },
    /// The estimator cannot serve these data or this reference.
    #[error("{0}")]
    Unsuitable(String),
}
