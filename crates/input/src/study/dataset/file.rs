//! One file that the user has brought.

use std::cell::OnceCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::DataError;
use super::roles::{SHEET_HEADINGS, has_heading};
use crate::io::{
    DecimalMark, Format, Grid, Limits, Packaging, ReadError, ReadOptions, Rows, Source, Table, TextRow,
    excerpt, is_series_without_values, parse_number,
};
use crate::notice::Notice;
use crate::progress::Progress;

const PREVIEW_ROWS: usize = 6;
const PREVIEW_COLUMNS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Expression,
    Samples,
    Proportions,
    Signature,
    Cells,
    CellLabels,
    GeneSets,
    /// A methylation array's manifest.
    Sites,
}

/// The user's corrections to how a file is read. Whatever is None is worked out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct FileChoices {
    pub role: Option<Role>,
    pub sheet: Option<String>,
    pub orientation: Option<Orientation>,
    /// Chosen on one of STAR's files, it holds for all.
    pub strand: Option<Strand>,
    pub decimal_mark: Option<DecimalMark>,
    /// The other roles that the file serves, each with its own choices. None lets it fill any that no file has.
    pub also: Option<Vec<FileChoices>>,
}

/// Usually genes are in the rows of expression and signatures, and samples in those of sheets and proportions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Orientation {
    Usual,
    Transposed,
}

/// The three columns of counts in STAR's `ReadsPerGene.out.tab`, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Strand {
    Unstranded,
    Forward,
    Reverse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct FilePreview {
    pub name: String,
    /// None for a file that is not used, because another has its role.
    pub role: Option<Role>,
    pub guessed: bool,
    /// The other roles that it serves, from other sheets or columns.
    pub also: Vec<Role>,
    pub format: String,
    /// Of numbers, or of text in a sample sheet; None for a file that is read only when it is used.
    pub rows: Option<u32>,
    pub columns: Option<u32>,
    /// The top left corner, header first.
    pub cells: Vec<Vec<String>>,
    pub sheets: Vec<String>,
    /// Whether `choices.strand` applies.
    pub has_strands: bool,
    pub choices: FileChoices,
    pub repairs: Vec<Notice>,
}

#[derive(Clone)]
pub struct InputFile {
    pub source: Rc<dyn Source>,
    pub choices: FileChoices,
    /// As chosen or worked out; None if another file has the role that this one would have.
    pub role: Option<Role>,
    pub(super) content: Rc<Content>,
    /// The same file in the other roles that it could serve.
    pub(super) parts: Vec<InputFile>,
}

/// What was read from a file; it does not depend on the other files.
pub(super) struct Content {
    pub shape: Shape,
    pub limits: Limits,
    format: String,
    corner: Vec<Vec<String>>,
    sheets: Vec<String>,
    /// The one that was read.
    sheet: Option<String>,
    grid: OnceCell<Result<Grid, ReadError>>,
}

pub(super) enum Shape {
    Table(Box<Table>),
    /// Read as text, or streamed by those who use it.
    Unparsed(Role),
    Hdf5,
    MatrixMarket,
    /// The lists that name the columns and rows of a Matrix Market file.
    Barcodes,
    Features,
}

impl FileChoices {
    pub fn with_role(role: Role) -> Self {
        Self { role: Some(role), ..Self::default() }
    }

    pub fn read_options(&self) -> ReadOptions {
        ReadOptions { sheet: self.sheet.clone(), decimal_mark: self.decimal_mark, separator: None }
    }
}

impl InputFile {
    pub(super) fn read(
        source: Rc<dyn Source>,
        choices: FileChoices,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Self, DataError> {
        let content = Rc::new(Content::read(&*source, &choices, limits, progress)?);
        Ok(Self { role: choices.role, source, choices, content, parts: Vec::new() })
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub(super) fn sheet(&self) -> Option<&String> {
        self.content.sheet.as_ref()
    }

    /// Says what a file serves as, beside its own role.
    pub(super) fn part_notice(&self) -> Option<Notice> {
        let part = self.sheet().map(|sheet| format!("Sheet {sheet} of ")).unwrap_or_default();
        let role = match self.role? {
            Role::Expression => "expression table",
            Role::Samples => "sample sheet",
            Role::Proportions => "proportions",
            _ => "reference",
        };
        Some(Notice::info(format!("{part}{} gives the {role}.", self.name())))
    }

    pub(super) fn table(&self) -> Option<&Table> {
        match &self.content.shape {
            Shape::Table(table) => Some(table),
            _ => None,
        }
    }

    /// The file as a sound table of numbers.
    pub(super) fn numbers(&self) -> Result<&Table, DataError> {
        let table =
            self.table().ok_or_else(|| DataError::in_file(self.name(), "this is not a table of numbers"))?;
        table.check()?;
        Ok(table)
    }

    /// The file as text, read when first asked for.
    pub(super) fn grid(&self) -> Result<&Grid, DataError> {
        let options = ReadOptions { sheet: self.sheet().cloned(), ..self.choices.read_options() };
        let read = || Grid::read(&*self.source, &options, &self.content.limits);
        Ok(self.content.grid.get_or_init(read).as_ref().map_err(Clone::clone)?)
    }

    pub(super) fn is_transposed(&self, by_ids: impl FnOnce() -> bool) -> bool {
        self.choices.orientation.map_or_else(by_ids, |orientation| orientation == Orientation::Transposed)
    }

    pub(super) fn preview(&self, also: Vec<Role>) -> FilePreview {
        let grid =
            Some(self).filter(|file| file.role == Some(Role::Samples)).and_then(|file| file.grid().ok());
        let (size, repairs) = match (grid, self.table()) {
            (Some(grid), _) => (Some((grid.rows.len(), grid.header.len())), grid.notices.clone()),
            (None, Some(table)) => {
                let repairs = table.notices.iter().cloned().chain(table.annotation_notice());
                (Some((table.ids.len(), table.columns.len())), repairs.collect())
            }
            (None, None) => (None, Vec::new()),
        };
        FilePreview {
            name: self.name().to_owned(),
            role: self.role,
            guessed: self.choices.role.is_none(),
            also,
            format: self.content.format.clone(),
            rows: size.map(|(rows, _)| rows as u32),
            columns: size.map(|(_, columns)| columns as u32),
            cells: self.content.corner.clone(),
            sheets: self.content.sheets.clone(),
            has_strands: self.table().is_some_and(super::per_sample::is_from_star),
            choices: self.choices.clone(),
            repairs,
        }
    }
}

impl Content {
    fn read(
        source: &dyn Source,
        choices: &FileChoices,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Self, DataError> {
        let content = |shape, format: String, corner, sheets, sheet| Self {
            shape,
            limits: *limits,
            format,
            corner,
            sheets,
            sheet,
            grid: OnceCell::new(),
        };
        let single_cell = match Packaging::of(source, limits)?.format {
            Format::Hdf5 => Some((Shape::Hdf5, "HDF5 (h5ad) single-cell data")),
            Format::MatrixMarket => Some((Shape::MatrixMarket, "Matrix Market single-cell counts")),
            Format::Text | Format::Workbook => None,
        };
        if let Some((shape, format)) = single_cell {
            if choices.role.is_some_and(|role| role != Role::Cells) {
                let problem = format!(
                    "{format} can only serve as a single-cell reference; bring this table as text or .xlsx"
                );
                return Err(DataError::in_file(source.name(), problem));
            }
            return Ok(content(shape, format.to_owned(), Vec::new(), Vec::new(), None));
        }
        let mut rows = Rows::open_with(source, &choices.read_options(), limits, progress)?;
        let (format, sheets, corner) = (rows.describe(), rows.sheets().to_vec(), corner(rows.head()));
        let sheet = rows.sheet().cloned();
        let shape = match (choices.role, unparsed_shape(source.name(), rows.head())) {
            (Some(Role::Expression), Some(Shape::Unparsed(Role::Samples))) => {
                let problem = "this series matrix has no values, as is usual for sequencing; give it as the sample \
                               sheet, and the counts from the series' supplementary files as the expression";
                return Err(DataError::in_file(source.name(), problem));
            }
            (None, Some(shape)) | (Some(Role::Cells), Some(shape @ (Shape::Barcodes | Shape::Features))) => {
                shape
            }
            (
                Some(role @ (Role::Samples | Role::Cells | Role::CellLabels | Role::GeneSets | Role::Sites)),
                _,
            ) => {
                rows.next_row()?.ok_or_else(|| {
                    DataError::in_file(source.name(), "the file is empty; bring one with a table in it")
                })?;
                Shape::Unparsed(role)
            }
            (role, _) => {
                let table = Table::read(rows, source)?;
                // A sheet with a row for each subject and visit is long too.
                let may_be_sheet =
                    role.is_none() && table.ids.len() < 2_000 && has_heading(&table, SHEET_HEADINGS);
                Shape::Table(Box::new(table.spread().filter(|_| !may_be_sheet).unwrap_or(table)))
            }
        };
        Ok(content(shape, format, corner, sheets, sheet))
    }
}

fn corner(head: &[TextRow]) -> Vec<Vec<String>> {
    let rows = head
        .iter()
        .filter(|row| !row.is_comment() || row.filled() > 1 && !row.cell(0).starts_with("!Series"));
    rows.take(PREVIEW_ROWS)
        .map(|row| row.cells.iter().take(PREVIEW_COLUMNS).map(|cell| excerpt(cell)).collect())
        .collect()
}

/// Recognises the files that are lists rather than tables.
fn unparsed_shape(name: &str, head: &[TextRow]) -> Option<Shape> {
    let (name, first) = (name.to_lowercase(), head.first()?);
    let is_number = |cell: &String| parse_number(cell, None).is_some_and(f64::is_finite);
    let no_numbers = || !head.iter().flat_map(|row| &row.cells).any(is_number);
    let is_barcode = |row: &TextRow| row.cell(0).split(|c| !"ACGT".contains(c)).any(|run| run.len() >= 12);
    // Unlike the rows of a sheet, gene sets may be longer than the first, and have no gaps.
    let are_sets = || {
        let is_set =
            |row: &TextRow| row.extent() > 2 && row.filled() + 1 >= row.extent() && !is_number(&row.cells[0]);
        let lengths: std::collections::HashSet<usize> = head.iter().map(TextRow::extent).collect();
        let longer =
            head.iter().any(|row| row.extent() > first.extent() + 1) || first.extent() > 30 && no_numbers();
        head.iter().all(is_set) && (first.cell(1).starts_with("http") || lengths.len() > 3 && longer)
    };
    if is_series_without_values(head) {
        Some(Shape::Unparsed(Role::Samples))
    } else if super::sites::is_manifest(head) {
        Some(Shape::Unparsed(Role::Sites))
    } else if name.ends_with(".gmt") || name.ends_with(".gmt.gz") || are_sets() {
        Some(Shape::Unparsed(Role::GeneSets))
    } else if head.iter().all(|row| row.extent() == 1)
        && (name.contains("barcodes") || head.iter().all(is_barcode))
    {
        Some(Shape::Barcodes)
    } else if first.cell(2) == "Gene Expression"
        || ["features", "genes"].iter().any(|word| name.contains(word)) && first.extent() <= 3 && no_numbers()
    {
        Some(Shape::Features)
    } else {
        None
    }
}
