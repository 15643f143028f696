//! Changes to a recipe that answer a finding.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::notice::list;
use crate::study::dataset::{ColumnType, DataRecipe, Merge, Scale};
use crate::study::{CovariateChoice, DesignRecipe};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Remedy {
    MergeCellTypes { cell_types: Vec<String> },
    DropCellType { cell_type: String },
    DropSamples { samples: Vec<String> },
    AddCovariate { column: String },
    DropCovariate { column: String },
    UseSubject { column: String },
    IgnoreSubject,
    SetScale { scale: Scale },
    TreatAsGroups { column: String },
    KeepLowCounts,
}

impl Remedy {
    /// The text of its button.
    pub fn label(&self) -> String {
        match self {
            Self::MergeCellTypes { cell_types } => format!("Merge {}", list(cell_types)),
            Self::DropCellType { cell_type } => format!("Drop {cell_type}"),
            Self::DropSamples { samples } => format!("Leave out {}", list(samples)),
            Self::AddCovariate { column } => format!("Adjust for {column}"),
            Self::DropCovariate { column } => format!("Do not adjust for {column}"),
            Self::UseSubject { column } => format!("Use {column} as the subject"),
            Self::IgnoreSubject => "Do not pair the samples".to_owned(),
            Self::SetScale { scale } => format!("They are {}", scale.describe()),
            Self::TreatAsGroups { column } => format!("Treat {column} as groups"),
            Self::KeepLowCounts => "Keep genes with few reads".to_owned(),
        }
    }

    /// Applying a remedy twice is the same as once.
    pub fn apply(&self, data: &mut DataRecipe, design: &mut DesignRecipe) {
        let mut drop_covariate =
            |column: &str| design.covariates.retain(|choice| !same_column(&choice.column, column));
        match self {
            Self::MergeCellTypes { cell_types } => {
                add_once(&mut data.merged_cell_types, &Merge::of(cell_types.clone()))
            }
            Self::DropCellType { cell_type } => add_once(&mut data.dropped_cell_types, cell_type),
            Self::DropSamples { samples } => {
                samples.iter().for_each(|id| add_once(&mut data.dropped_samples, id))
            }
            Self::AddCovariate { column } => {
                drop_covariate(column);
                design.covariates.push(CovariateChoice { column: column.clone(), role: None });
            }
            Self::DropCovariate { column } => drop_covariate(column),
            Self::UseSubject { column } => {
                drop_covariate(column);
                design.subject = Some(column.clone());
            }
            Self::IgnoreSubject => design.subject = None,
            Self::SetScale { scale } => data.scale = Some(*scale),
            Self::TreatAsGroups { column } => {
                _ = data.column_types.insert(column.clone(), ColumnType::Groups)
            }
            Self::KeepLowCounts => data.filter_low_counts = false,
        }
    }

    /// The same change on the command line: flags to add, quoted for a shell, or words for what to take away.
    pub fn flag(&self) -> String {
        let flag = |name: &str, value: &str| format!("--{name} {}", shell_word(value));
        match self {
            Self::MergeCellTypes { cell_types } if cell_types.iter().any(|name| name.contains('+')) => {
                flag("merge", &format!("{}={}", cell_types.join("+"), cell_types.join(",")))
            }
            Self::MergeCellTypes { cell_types } => flag("merge", &cell_types.join("+")),
            Self::DropCellType { cell_type } => flag("drop-cell-type", cell_type),
            Self::DropSamples { samples } => {
                samples.iter().map(|id| flag("drop-sample", id)).collect::<Vec<_>>().join(" ")
            }
            Self::AddCovariate { column } => flag("covariates", column),
            Self::DropCovariate { column } => format!("--covariates without {}", shell_word(column)),
            Self::UseSubject { column } => flag("subject", column),
            Self::IgnoreSubject => "no --subject".to_owned(),
            Self::SetScale { scale } => flag("scale", scale.code()),
            Self::TreatAsGroups { column } => flag("as-groups", column),
            Self::KeepLowCounts => "--no-filter".to_owned(),
        }
    }
}

pub(super) fn same_column(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}

fn add_once<T: PartialEq + Clone>(items: &mut Vec<T>, item: &T) {
    if !items.contains(item) {
        items.push(item.clone());
    }
}

fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-_.,/".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
