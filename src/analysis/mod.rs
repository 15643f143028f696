//! From files and a [`Recipe`] to an [`Outcome`]. A [`Session`] holds the files, and redoes only the steps
//! whose inputs changed.

mod cache;
mod catalogue;
mod cell_types;
pub mod compare;
mod cost;
mod edit;
mod evidence;
pub mod explore;
mod gene_table;
mod library;
mod outcome;
mod programme_names;
mod rebase;
mod recipe;
mod review;
mod run;
mod session;
mod settle;
pub mod share;
mod truth;
mod verdict;

pub use catalogue::*;
pub use cell_types::*;
pub use cost::*;
pub use edit::*;
pub use gene_table::*;
pub use outcome::*;
pub use recipe::*;
pub use review::*;
pub use run::*;
pub use session::*;
pub use settle::*;
pub use truth::Scores;
pub use verdict::*;

use crate::methods::MethodError;
use crate::progress::Cancelled;
use crate::proportions::ProportionsError;
use crate::study::dataset::DataError;

#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Data(#[from] DataError),
    #[error(transparent)]
    Proportions(#[from] ProportionsError),
    #[error(transparent)]
    Method(#[from] MethodError),
    #[error(
        "there are no cell type proportions; add a table of them, a signature or labelled cells, or estimate them without a reference"
    )]
    NoProportions,
    /// The page answers this by supplying the file and asking again.
    #[error("cellsift's own file {0} is not loaded")]
    NeedsData(String),
    #[error(
        "this run would need about {:.1} GB, and a browser tab has {:.1}; choose fewer methods or comparisons at once, or use the command line",
        needed / 1e9, limit / 1e9
    )]
    TooLarge { needed: f64, limit: f64 },
    /// What is wrong with the recipe, and what to do.
    #[error("{0}")]
    Recipe(String),
}

impl AnalysisError {
    /// Whether the same call could still succeed, with nothing changed by the user.
    pub fn is_interruption(&self) -> bool {
        matches!(
            self,
            Self::Cancelled(_)
                | Self::NeedsData(_)
                | Self::Data(DataError::Cancelled(_))
                | Self::Proportions(ProportionsError::Cancelled(_))
                | Self::Method(MethodError::Cancelled(_))
        )
    }
}
