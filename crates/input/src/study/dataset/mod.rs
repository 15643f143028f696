//! From the user's files to studies that are ready to test.
//!
//! [`Inputs`] holds the files and knows which is which, [`Dataset::join`] matches the expression table with the
//! sample sheet, and [`Dataset::prepare`] adds proportions and a design.

mod column_type;
mod error;
mod file;
mod genes;
mod id_column;
mod inputs;
mod join;
mod kind;
mod listing;
mod matching;
mod parts;
mod per_sample;
mod plan;
mod prepare;
mod proportions;
mod recipe;
mod replicates;
mod roles;
mod samples;
mod share_columns;
mod share_rows;
mod sheet;
mod signature;
mod sites;
mod values;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use error::*;
pub use file::{FileChoices, FilePreview, InputFile, Orientation, Role, Strand};
pub use id_column::{Question, Unpaired};
pub use inputs::Inputs;
pub use matching::match_samples;
pub(super) use plan::{Plan, tied_cell_types};
pub use prepare::Prepared;
pub use proportions::Proportions;
pub(super) use proportions::often_negative;
pub use recipe::*;
pub use sheet::SheetColumn;
pub use sites::Locus;

use super::check::SampleOverview;
use super::{DataKind, Expression};
use crate::io::{Labelled, Table};
use crate::notice::Notice;

/// The expression table joined with the sample sheet. Cheap to clone.
///
/// It depends on the recipe's kind, scale, column settings, id columns, pairs, assigned groups and dropped samples.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// Every gene once, with NaN for a missing value. It is linear unless `unconfirmed_scale` is set.
    pub expression: Expression,
    /// In the order of the expression file, under the sheet's ids, without those that were dropped.
    pub samples: Vec<String>,
    pub kind: DataKind,
    /// One for each gene, if the file has them.
    pub symbols: Option<Arc<[String]>>,
    /// One for each site, if there is a manifest.
    pub loci: Option<Arc<[Option<Locus>]>>,
    pub columns: Vec<SheetColumn>,
    pub notices: Vec<Notice>,
    /// The scale that the values seem to be on, while the user has not said.
    pub unconfirmed_scale: Option<Scale>,
    /// What is left over in the expression table and the sheet.
    unpaired: Unpaired,
    /// The names in the expression table come first.
    namings: Vec<share_rows::Naming>,
    /// Whether each gene's mean has been taken away.
    is_centred: bool,
    file: String,
    kind_reason: String,
    suspected_scale: Option<Scale>,
    survey: kind::Survey,
    pub(super) overview: Arc<OnceLock<SampleOverview>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct DatasetSummary {
    pub genes: u32,
    pub samples: Vec<String>,
    pub kind: DataKind,
    /// A sentence that says what kind was found and why.
    pub kind_reason: String,
    /// The scale that the file seems to be on, if not linear, whether or not the user has answered.
    pub suspected_scale: Option<Scale>,
    /// Whether nothing can run until the user names the scale.
    pub needs_scale: bool,
    /// Whether the values look like z-scores, which no scale undoes.
    pub is_centred: bool,
    /// The names in the expression table that differ from their samples' ids, each with that id.
    pub matched: Vec<(String, String)>,
    pub has_symbols: bool,
    pub columns: Vec<SheetColumn>,
    /// The column most likely to be the one to compare.
    pub likely_group: Option<String>,
    pub notices: Vec<Notice>,
}

impl Dataset {
    pub fn summary(&self) -> DatasetSummary {
        let share_rows::Naming { names, samples, .. } = &self.namings[0];
        let matched =
            names.iter().zip(samples).map(|(name, &sample)| (name.clone(), self.samples[sample].clone()));
        DatasetSummary {
            genes: self.expression.genes() as u32,
            samples: self.samples.clone(),
            kind: self.kind,
            kind_reason: self.kind_reason.clone(),
            suspected_scale: self.suspected_scale,
            needs_scale: self.unconfirmed_scale.is_some(),
            is_centred: self.is_centred,
            matched: matched.filter(|(name, id)| name != id).collect(),
            has_symbols: self.symbols.is_some(),
            columns: self.columns.clone(),
            likely_group: sheet::likely_group(&self.columns).map(|column| column.name.clone()),
            notices: self.notices.clone(),
        }
    }

    /// Refuses values that look like logarithms. Call it before any use of `expression` as a mixture.
    pub fn check_scale(&self) -> Result<(), DataError> {
        self.unconfirmed_scale.map_or(Ok(()), |suspected| {
            let file = self.file.clone();
            Err(if self.is_centred {
                DataError::Centred { file }
            } else {
                DataError::UnconfirmedScale { file, suspected }
            })
        })
    }

    /// Each sample's sum over all genes: for counts, its number of reads.
    pub fn totals(&self) -> &[f64] {
        &self.survey.totals
    }

    /// For each sample, the number of genes that have no value in it.
    pub fn missing_values(&self) -> &[u32] {
        &self.survey.missing
    }
}

/// A copy of a small table with cell types in its columns, each of which has a name of its own.
fn oriented(table: &Table, transposed: bool, file: &str) -> Result<Labelled, DataError> {
    let Labelled { rows, columns, values } = table.to_labelled()?;
    let (rows, columns, values) =
        if transposed { (columns, rows, values.transposed()) } else { (rows, columns, values) };
    let used: Vec<usize> = (0..columns.len())
        .filter(|&k| !columns[k].is_empty() || values.column(k).any(f64::is_finite))
        .collect();
    let mut seen = HashSet::new();
    if let Some(name) = used.iter().map(|&k| &columns[k]).find(|&name| name.is_empty() || !seen.insert(name))
    {
        let fault = if name.is_empty() {
            "a cell type has no name".to_owned()
        } else {
            format!("cell type {name} is there twice")
        };
        return Err(DataError::in_file(file, format!("{fault}; give each a name of its own")));
    }
    Ok(Labelled {
        rows,
        values: values.select_columns(&used),
        columns: used.iter().map(|&k| columns[k].clone()).collect(),
    })
}
