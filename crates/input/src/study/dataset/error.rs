use super::matching::examples;
use super::{Scale, Unpaired};
use crate::io::ReadError;
use crate::notice::list;
use crate::progress::Cancelled;
use crate::study::DesignError;

/// Why the files do not make a study.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DataError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Read(ReadError),
    #[error(transparent)]
    Design(#[from] DesignError),
    #[error("there is no expression table yet; add a file with genes in rows and samples in columns")]
    NoExpression,
    #[error("there are no groups to compare; add a sample sheet, or assign the samples to groups")]
    NoGroups,
    #[error(
        "the values in {file} look like {}, but they are needed on their plain, linear scale; confirm the scale so that it can be \
         undone (--scale {} on the command line), or say that they are linear (--scale linear)",
        suspected.describe(), suspected.code()
    )]
    UnconfirmedScale { file: String, suspected: Scale },
    #[error(
        "the values in {file} look like z-scores or other centred values, whose mean is 0; cell types mix by their \
         levels, so bring the values as they were before scaling; only log ratios can be undone (--scale log2)"
    )]
    Centred { file: String },
    #[error(
        "no sample of {} ({}) is in {} ({}); use the same ids in both, or pair them (--pair NAME=ID)",
        .0.other, examples(&.0.ids), .0.file, examples(&.0.names)
    )]
    Unmatched(Box<Unpaired>),
    #[error("{}", which_ids(file, columns))]
    WhichIds { file: String, columns: Vec<String> },
    #[error(
        "{file} stacks the estimates of {} methods ({}); choose one (--proportions-method), and one that gives \
         fractions rather than scores", methods.len(), list(methods)
    )]
    WhichMethod { file: String, methods: Vec<String> },
    #[error(
        "there are no cell type proportions for {}{}; add them, or leave out each such sample (--drop-sample)",
        list(samples), cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default()
    )]
    MissingProportions { samples: Vec<String>, cause: Option<String> },
    #[error("there are no reads or values for {}; leave out each such sample (--drop-sample)", list(samples))]
    EmptySamples { samples: Vec<String> },
    #[error(
        "the proportions of {} are tied to one another (one is a multiple or a sum of the others), so their genes \
         cannot be told apart; merge these cell types or drop one", cell_types.join(", ")
    )]
    TiedCellTypes { cell_types: Vec<String> },
    #[error(
        "column {column:?} holds numbers, but sample {sample} has {value:?}; correct it, leave the sample out, \
         or treat the column as groups"
    )]
    NotANumber { column: String, sample: String, value: String },
    #[error("there is no cell type {name:?} to merge or drop; the cell types are {available}")]
    NoSuchCellType { name: String, available: String },
    #[error(
        "all genes have too few reads to be tested; turn the low-count filter off, or check the kind of data"
    )]
    AllGenesFiltered,
    /// Anything else that no remedy within the product can mend.
    #[error("{0}")]
    Unusable(String),
}

impl From<ReadError> for DataError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Cancelled(cancelled) => Self::Cancelled(cancelled),
            error => Self::Read(error),
        }
    }
}

impl DataError {
    pub(super) fn in_file(file: &str, problem: impl Into<String>) -> Self {
        Self::Read(ReadError::in_file(file, problem))
    }
}

fn which_ids(file: &str, columns: &[String]) -> String {
    match columns {
        [only] => format!(
            "only the row numbers of {file} match the samples; use the same ids in all files, or say that these \
             numbers are the ids (--id-column '{only}')"
        ),
        _ => format!(
            "the rows of {file} can be matched by {}, which pair the samples differently; say which column holds the \
             ids (--id-column)",
            list(columns)
        ),
    }
}
