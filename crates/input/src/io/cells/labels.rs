//! What is known about each cell, and which columns hold its type and its subject.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::io::{
    Layout, Limit, Limits, ReadError, Rows, Source, is_among, is_missing, is_unrecorded, plain_name,
};
use crate::notice::list;
use crate::progress::Progress;

pub(super) const NO_LABELS: &str =
    "the cells have no labels; add a table with each cell's id and its cell type (--cell-labels)";

/// Parts of column names, the most telling first.
const TYPE_WORDS: &[&str] = &[
    "celltype",
    "cellontologyclass",
    "annotation",
    "type",
    "label",
    "cluster",
    "leiden",
    "louvain",
    "class",
];
/// What annotators call the droplets that they could give no type.
const UNLABELLED: &str = "none unassigned unlabelled unlabeled unannotated unclassified unidentified undetermined \
    undefined doublet doublets multiplet multiplets lowquality";
const SUBJECT_WORDS: &[&str] =
    &["subject", "donor", "patient", "individual", "participant", "sample", "origident"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct CellChoices {
    /// The column of cell types. By default it is guessed from the names.
    pub cell_type: Option<String>,
    /// The column of subjects, likewise.
    pub subject: Option<String>,
    /// Takes all cells as one subject's.
    pub pool_subjects: bool,
    /// Where an h5ad file has its counts: a layer, `X` or `raw/X`. By default, wherever there are whole numbers.
    pub layer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
pub struct CellColumns {
    /// The file that holds the labels.
    pub file: String,
    pub cells: usize,
    pub columns: Vec<LabelColumn>,
    /// The columns that are used unless others are chosen.
    pub guess: CellChoices,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
pub struct LabelColumn {
    pub name: String,
    /// The number of distinct labels.
    pub levels: usize,
    pub examples: Vec<String>,
}

/// One label, or none, for each cell.
#[derive(Default)]
pub(super) struct Column {
    pub name: String,
    pub levels: Vec<String>,
    pub codes: Vec<Option<u32>>,
    positions: HashMap<String, u32>,
}

impl Column {
    pub fn new<'a>(name: &str, labels: impl IntoIterator<Item = &'a str>) -> Self {
        let mut column = Self { name: name.to_owned(), ..Self::default() };
        labels.into_iter().for_each(|label| column.push(label));
        column
    }

    fn push(&mut self, label: &str) {
        let known = self.positions.contains_key(label);
        let code = (known || !self.is_no_label(label)).then(|| {
            self.positions.get(label).copied().unwrap_or_else(|| {
                self.levels.push(label.to_owned());
                *self.positions.entry(label.to_owned()).or_insert(self.levels.len() as u32 - 1)
            })
        });
        self.codes.push(code);
    }

    /// Cells of an unknown donor still have a type, so only a column of types has words for none.
    fn is_no_label(&self, label: &str) -> bool {
        let is_of_subjects = || SUBJECT_WORDS.iter().any(|word| plain_name(&self.name).contains(word));
        is_missing(label) || (is_unrecorded(label) || is_among(label, UNLABELLED)) && !is_of_subjects()
    }

    /// A column with thousands of values holds measurements, and is not worth its memory.
    pub fn holds_labels(&self) -> bool {
        self.levels.len() <= 5000
    }

    pub fn label(&self, cell: usize) -> Option<&str> {
        self.codes[cell].map(|code| self.levels[code as usize].as_str())
    }
}

pub(super) struct Labels {
    pub file: String,
    pub ids: Vec<String>,
    pub columns: Vec<Column>,
}

impl Labels {
    pub fn read(source: &dyn Source, limits: &Limits) -> Result<Self, ReadError> {
        let mut rows = Rows::open(source, limits, &Progress::silent())?;
        let Layout { header, id_column, row_numbers, .. } = Layout::find(&mut rows)?;
        let name =
            |at: usize| if header[at].is_empty() { format!("column {}", at + 1) } else { header[at].clone() };
        let others = (0..header.len()).filter(|&at| at != id_column && !row_numbers.contains(&at));
        let mut columns: Vec<_> = others.map(|at| (at, Column::new(&name(at), []))).collect();
        let (mut ids, mut size) = (Vec::new(), 0);
        while let Some(row) = rows.next_row()? {
            ids.push(row.cell(id_column).to_owned());
            columns.iter_mut().for_each(|(at, column)| column.push(row.cell(*at)));
            columns.retain(|(_, column)| column.holds_labels());
            size += (row.cell(id_column).len() + 8 * columns.len()) as u64;
            limits.check(Limit::Rows, ids.len() as u64, source.name())?;
            limits.check(Limit::LabelSize, size, source.name())?;
        }
        Ok(Self {
            file: source.name().to_owned(),
            ids,
            columns: columns.into_iter().map(|entry| entry.1).collect(),
        })
    }

    pub fn describe(&self) -> CellColumns {
        let column = |column: &Column| LabelColumn {
            name: column.name.clone(),
            levels: column.levels.len(),
            examples: column.levels.iter().take(5).cloned().collect(),
        };
        let cell_type = self.likely_type();
        let name = |column: Option<&Column>| column.map(|column| column.name.clone());
        CellColumns {
            file: self.file.clone(),
            cells: self.ids.len(),
            columns: self.columns.iter().map(column).collect(),
            guess: CellChoices {
                cell_type: name(cell_type),
                subject: name(self.likely(SUBJECT_WORDS, cell_type)),
                ..CellChoices::default()
            },
        }
    }

    /// The columns of cell types and of subjects.
    pub fn choose(&self, choices: &CellChoices) -> Result<(&Column, Option<&Column>), ReadError> {
        let refusal = |problem: &str| {
            let names = list(self.columns.iter().map(|column| &column.name));
            let problem = if names.is_empty() {
                NO_LABELS.to_owned()
            } else {
                format!("{problem}; the columns are {names}")
            };
            ReadError::in_file(&self.file, problem)
        };
        let named = |name: &Option<String>| {
            let find = |name: &String| {
                let found = self.columns.iter().find(|column| column.name == *name);
                found.ok_or_else(|| refusal(&format!("there is no column of labels called {name:?}")))
            };
            name.as_ref().map(find).transpose()
        };
        let cell_type = (named(&choices.cell_type)?.or_else(|| self.likely_type()))
            .ok_or_else(|| refusal("choose the column that holds the cell types (--cell-type-column)"))?;
        let subject = named(&choices.subject)?.or_else(|| self.likely(SUBJECT_WORDS, Some(cell_type)));
        Ok((cell_type, subject.filter(|_| !choices.pool_subjects)))
    }

    fn likely_type(&self) -> Option<&Column> {
        self.likely(TYPE_WORDS, None).or(self.columns.first().filter(|_| self.columns.len() == 1))
    }

    /// The column with the most telling word in its name, and of those the one with the least else.
    fn likely(&self, words: &[&str], taken: Option<&Column>) -> Option<&Column> {
        let rank = |column: &Column| {
            let name = column.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            Some((words.iter().position(|word| name.contains(word))?, name.len(), name))
        };
        let is_free =
            |column: &&Column| column.levels.len() > 1 && taken.is_none_or(|taken| taken.name != column.name);
        let ranked = self.columns.iter().filter(is_free).filter_map(|column| Some((rank(column)?, column)));
        ranked.min_by(|a, b| a.0.cmp(&b.0)).map(|(_, column)| column)
    }
}
