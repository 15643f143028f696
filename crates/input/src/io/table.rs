//! A table of numbers with named rows and columns, of any size.

use std::sync::Arc;

use super::table_body::{Body, Slot};
use super::{
    Grid, Labelled, Layout, Limits, Numbers, ReadError, Rows, Source, excerpt, is_annotation_heading,
    is_index_heading,
};
use crate::linalg::Matrix;
use crate::notice::{Notice, count, list};
use crate::progress::Progress;

/// A column of words beside the numbers.
#[derive(Clone, Debug)]
pub struct TextColumn {
    pub name: String,
    pub cells: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub file: String,
    /// The heading of the ids.
    pub corner: String,
    pub ids: Arc<[String]>,
    /// The names of the columns of `values`.
    pub columns: Vec<String>,
    /// NaN where a value is missing.
    pub values: Numbers,
    pub annotations: Vec<TextColumn>,
    /// Columns that only number the rows, beside real ids.
    pub row_numbers: Vec<TextColumn>,
    pub has_header: bool,
    /// What the file says about its samples, above the values.
    pub sheet: Option<Grid>,
    /// The first cell or row that a table of numbers cannot have. A sample sheet may well have one.
    pub fault: Option<ReadError>,
    pub notices: Vec<Notice>,
}

impl Table {
    /// Reads `rows`, which have just been opened on `source`.
    pub fn read(mut rows: Rows, source: &dyn Source) -> Result<Self, ReadError> {
        let layout = Layout::find(&mut rows)?;
        let file = rows.file().to_owned();
        let slots = slots(&layout);
        let names = |wanted: Slot| {
            let columns = slots.iter().zip(&layout.header).filter(move |(slot, _)| **slot == wanted);
            columns.map(|(_, name)| name.clone())
        };
        let body = Body::read(rows, source, &layout, &slots)?;
        let columns: Vec<String> = names(Slot::Number).collect();
        let mut fault = body.fault;
        if let Some(declared) = layout.declared_rows.filter(|&declared| declared > body.ids.len()) {
            let (declared, found) = (count(declared, "row"), body.ids.len());
            let problem = format!(
                "the file says it has {declared} but has {found}; download it again or correct line 2"
            );
            fault = fault.or(Some(ReadError::in_file(&file, problem)));
        }
        let (mut annotations, mut row_numbers) = (Vec::new(), Vec::new());
        for (column, cells) in (0..slots.len()).filter(|&column| slots[column] == Slot::Text).zip(body.texts)
        {
            let kind = if layout.row_numbers.contains(&column) { &mut row_numbers } else { &mut annotations };
            kind.push(TextColumn { name: layout.header[column].clone(), cells });
        }
        let mut ids = TextColumn { name: layout.header[layout.id_column].clone(), cells: body.ids };
        if let Some(entrez) = row_numbers.iter().position(|numbers| are_gene_numbers(numbers, &ids)) {
            annotations.insert(0, std::mem::replace(&mut ids, row_numbers.remove(entrez)));
        }
        let mut notices = layout.notices;
        if row_numbers.iter().any(|numbers| is_index_heading(&numbers.name)) {
            notices.push(Notice::repair(format!("The row numbers in {file} were skipped.")));
        }
        Ok(Self {
            corner: ids.name,
            values: body.values.finish(ids.cells.len(), columns.len()),
            ids: ids.cells.into(),
            has_header: layout.has_header,
            sheet: layout.sheet,
            annotations,
            row_numbers,
            notices,
            columns,
            fault,
            file,
        })
    }

    /// Refuses a table that has words among its numbers, ragged rows or no numbers.
    pub fn check(&self) -> Result<(), ReadError> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        if self.values.count() == 0 {
            let example =
                self.annotations.first().and_then(|column| column.cells.first()).or(self.ids.first());
            let example =
                example.map(|cell| format!(" (a cell reads {:?})", excerpt(cell))).unwrap_or_default();
            let problem =
                format!("no column holds numbers{example}; a table of names and numbers is needed here");
            return Err(ReadError::in_file(&self.file, problem));
        }
        Ok(())
    }

    /// Refuses a table whose columns have no names.
    pub fn check_header(&self) -> Result<(), ReadError> {
        let problem = "the table has no header; add a first line that names its columns";
        if self.has_header { Ok(()) } else { Err(ReadError::in_file(&self.file, problem)) }
    }

    /// Says which columns of words were passed over, if any.
    pub fn annotation_notice(&self) -> Option<Notice> {
        let names: Vec<&String> =
            self.annotations.iter().map(|column| &column.name).filter(|name| !name.is_empty()).collect();
        let text = format!("In {}, these columns were taken as annotation: {}.", self.file, list(&names));
        (!names.is_empty()).then(|| Notice::repair(text))
    }

    /// Refuses a table that is too large to be copied.
    pub fn matrix(&self) -> Result<&Matrix, ReadError> {
        self.values.full().ok_or_else(|| too_large_to_copy(&self.file))
    }

    pub fn to_labelled(&self) -> Result<Labelled, ReadError> {
        Ok(Labelled {
            rows: self.ids.to_vec(),
            columns: self.columns.clone(),
            values: self.matrix()?.clone(),
        })
    }
}

pub(crate) fn too_large_to_copy(file: &str) -> ReadError {
    let problem = "so large a table must be usable as it is: expression on the linear scale, with a row for each gene \
                   and a column for each sample; save it so, keep fewer genes or samples, or use the cellsift command line";
    ReadError::in_file(file, problem)
}

/// Reads a table of numbers in any supported form. Columns of words are left out; missing values are NaN.
pub fn read_labelled(
    source: &dyn Source,
    limits: &Limits,
    progress: &Progress,
) -> Result<Labelled, ReadError> {
    let table = Table::read(Rows::open(source, limits, progress)?, source)?;
    table.check()?;
    table.to_labelled()
}

/// Entrez ids beside symbols reach far beyond the row numbers of any table of genes.
fn are_gene_numbers(numbers: &TextColumn, ids: &TextColumn) -> bool {
    let largest = numbers.cells.iter().filter_map(|cell| cell.parse::<usize>().ok()).max().unwrap_or(0);
    let accessions =
        ids.cells.iter().take(100).filter(|id| id.bytes().filter(u8::is_ascii_digit).count() > 4);
    largest > (3 * ids.cells.len()).max(100_000) && 2 * accessions.count() < ids.cells.len().min(100)
}

fn slots(layout: &Layout) -> Vec<Slot> {
    // In a table with genes in columns, a gene may be called like an annotation.
    let may_annotate = layout.header.len() < 5_000;
    let slot = |(column, name): (usize, &String)| match column {
        _ if column == layout.id_column => Slot::Id,
        _ if layout.row_numbers.contains(&column) => Slot::Text,
        _ if column < layout.id_column && name.is_empty() => Slot::Skip,
        _ if !layout.numeric[column] || may_annotate && is_annotation_heading(name) => Slot::Text,
        _ => Slot::Number,
    };
    layout.header.iter().enumerate().map(slot).collect()
}
