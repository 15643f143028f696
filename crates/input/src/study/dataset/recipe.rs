//! The user's choices about their data.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::study::DataKind;
pub use crate::study::depth::Normalisation;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct DataRecipe {
    /// None works it out from the values.
    pub kind: Option<DataKind>,
    /// None takes the values as linear, unless they look like logarithms: those wait for an answer.
    pub scale: Option<Scale>,
    /// The columns that hold the samples' ids, where the files leave a choice.
    pub id_columns: Vec<String>,
    /// For a name in the expression table or the proportions, the sample's id in the study.
    pub paired_samples: BTreeMap<String, String>,
    /// Which estimates to use, of a table that stacks those of several methods.
    pub proportions_method: Option<String>,
    /// Sample sheet columns whose type the user has set.
    pub column_types: BTreeMap<String, ColumnType>,
    /// For a sample sheet column, new names for its levels. Levels given one name become one.
    pub renamed_levels: BTreeMap<String, BTreeMap<String, String>>,
    /// Each sample's group, for a study without a sample sheet. It becomes the column `group`.
    pub assigned_groups: BTreeMap<String, String>,
    pub dropped_samples: Vec<String>,
    /// Applied in order, so a later merge can take in an earlier one.
    pub merged_cell_types: Vec<Merge>,
    /// Applied after the merges.
    pub dropped_cell_types: Vec<String>,
    /// Make what given proportions lack of 1 a cell type "Other", instead of rescaling them.
    pub add_other: bool,
    /// Leave given proportions as they are if they sum to 1 within rounding.
    pub keep_rounded_proportions: bool,
    pub filter_low_counts: bool,
    /// Methylation has no depth, and is never normalised.
    pub normalisation: Normalisation,
}

impl Default for DataRecipe {
    fn default() -> Self {
        Self {
            kind: None,
            scale: None,
            id_columns: Vec::new(),
            paired_samples: BTreeMap::new(),
            proportions_method: None,
            column_types: BTreeMap::new(),
            renamed_levels: BTreeMap::new(),
            assigned_groups: BTreeMap::new(),
            dropped_samples: Vec::new(),
            merged_cell_types: Vec::new(),
            dropped_cell_types: Vec::new(),
            add_other: false,
            keep_rounded_proportions: false,
            filter_low_counts: true,
            normalisation: Normalisation::default(),
        }
    }
}

impl DataRecipe {
    /// Hands the data to the methods as their authors' packages would get them.
    pub fn apply_published(&mut self) {
        self.filter_low_counts = false;
        self.normalisation = Normalisation::None;
        self.keep_rounded_proportions = true;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Numbers,
    Groups,
}

/// The scale that the expression file is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Linear,
    Log2,
    Log2PlusOne,
    Ln,
    LnPlusOne,
    Log10,
    Log10PlusOne,
    MValues,
    Percent,
}

impl Scale {
    pub const ALL: &[Self] = &[
        Self::Linear,
        Self::Log2,
        Self::Log2PlusOne,
        Self::Ln,
        Self::LnPlusOne,
        Self::Log10,
        Self::Log10PlusOne,
        Self::MValues,
        Self::Percent,
    ];

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Linear => ("linear", "linear values"),
            Self::Log2 => ("log2", "log2 values"),
            Self::Log2PlusOne => ("log2-plus-one", "log2(x + 1) values"),
            Self::Ln => ("ln", "natural logarithms"),
            Self::LnPlusOne => ("ln-plus-one", "ln(x + 1) values"),
            Self::Log10 => ("log10", "log10 values"),
            Self::Log10PlusOne => ("log10-plus-one", "log10(x + 1) values"),
            Self::MValues => ("m-values", "methylation M values"),
            Self::Percent => ("percent", "methylation percentages"),
        }
    }

    /// Its name on the command line.
    pub fn code(self) -> &'static str {
        self.names().0
    }

    pub fn describe(self) -> &'static str {
        self.names().1
    }
}

impl FromStr for Scale {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        let code = code.to_lowercase().replace('_', "-");
        let codes = || crate::notice::list(Self::ALL.iter().map(|scale| scale.code()));
        Self::ALL
            .iter()
            .copied()
            .find(|scale| scale.code() == code)
            .ok_or_else(|| format!("the scales are {}", codes()))
    }
}

/// Cell types whose proportions are added up under one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Merge {
    pub name: String,
    pub cell_types: Vec<String>,
}

impl Merge {
    /// Named after its parts, as in `CD4+CD8`.
    pub fn of(cell_types: Vec<String>) -> Self {
        Self { name: cell_types.join("+"), cell_types }
    }
}

/// `A+B`, or `Name=A,B` for a name of one's own or for cell types with a plus in theirs.
impl FromStr for Merge {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            |text: &str, mark: char| text.split(mark).map(|part| part.trim().to_owned()).collect::<Vec<_>>();
        let separated = |text: &str| parts(text, if text.contains(',') { ',' } else { '+' });
        let merge = match text.split_once('=') {
            Some((name, cell_types)) => {
                Self { name: name.trim().to_owned(), cell_types: separated(cell_types) }
            }
            None => Self::of(separated(text)),
        };
        let is_whole =
            merge.cell_types.len() > 1 && !merge.cell_types.iter().chain([&merge.name]).any(String::is_empty);
        is_whole.then_some(merge).ok_or_else(|| "write a merge as A+B or as Name=A,B".to_owned())
    }
}
