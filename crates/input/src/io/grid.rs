//! A small table held as text.

use super::described::geo_sheet;
use super::{
    DecimalMark, Layout, Limit, Limits, ReadError, ReadOptions, Rows, Source, TextRow, is_index_heading,
};
use crate::notice::Notice;
use crate::progress::Progress;

/// What a cell costs in memory besides its text.
pub(super) const CELL_OVERHEAD: u64 = 32;

/// A header and the rows below it, such as a sample sheet or a table of cell labels.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    pub file: String,
    /// Empty names where the file has none.
    pub header: Vec<String>,
    /// A row may end early; its other cells are empty.
    pub rows: Vec<TextRow>,
    /// The column that most likely holds the rows' ids.
    pub id_column: usize,
    /// The columns in which a program has numbered the rows.
    pub row_numbers: Vec<usize>,
    pub decimal_mark: Option<DecimalMark>,
    pub notices: Vec<Notice>,
}

impl Grid {
    /// Skips titles, comments and empty rows.
    pub fn read(source: &dyn Source, options: &ReadOptions, limits: &Limits) -> Result<Self, ReadError> {
        let file = source.name();
        let mut stream = Rows::open_with(source, options, limits, &Progress::silent())?;
        if let Some(sheet) = geo_sheet(file, stream.head()) {
            return Ok(sheet);
        }
        let Layout { header, id_column, mut row_numbers, sheet, notices, .. } = Layout::find(&mut stream)?;
        if let Some(sheet) = sheet {
            return Ok(sheet);
        }
        row_numbers.retain(|&column| is_index_heading(&header[column]));
        let (mut rows, mut size) = (Vec::new(), 0);
        let is_workbook = !stream.sheets().is_empty();
        let written_width = stream.head().iter().map(|row| row.cells.len()).min().unwrap_or(0);
        while let Some(row) = stream.next_row()? {
            let mut kept = row.to_text();
            if kept.is_comment() && (kept.filled() < 2 || kept.cells.len() < header.len()) {
                stream.blocks.pass_over(1)?;
                continue;
            }
            if kept.extent() > header.len().max(written_width) && !is_workbook {
                let problem = "the row has more cells than the header; put quotes around any cell that holds \
                               the separator, or name the column";
                return Err(row.error(header.len(), problem));
            }
            // Two stray quotes would swallow the rows between them.
            let holds_rows = |cell: &String| {
                cell.contains('\n') && cell.matches(['\t', ',', ';']).count() + 1 >= header.len()
            };
            if let Some(column) = kept.cells.iter().take(id_column + 1).position(holds_rows) {
                return Err(
                    row.error(column, "a quotation mark here is closed only on a later line; remove it")
                );
            }
            kept.cells.truncate(header.len());
            size += kept.cells.iter().map(|cell| cell.len() as u64 + CELL_OVERHEAD).sum::<u64>();
            rows.push(kept);
            limits.check(Limit::Rows, rows.len() as u64, file)?;
            limits.check(Limit::LabelSize, size, file)?;
        }
        Ok(Self {
            file: file.to_owned(),
            header,
            rows,
            id_column,
            row_numbers,
            decimal_mark: stream.decimal_mark(),
            notices,
        })
    }

    pub fn column(&self, column: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.rows.iter().map(move |row| row.cell(column))
    }

    /// The same table with the column of ids as its header.
    pub fn transposed(&self) -> Self {
        let turned = |column: usize| {
            let cells = [self.header[column].as_str()].into_iter().chain(self.column(column));
            cells.map(str::to_owned).collect()
        };
        let line = self.rows.first().map_or(1, |row| row.line.saturating_sub(1));
        let rows =
            (self.id_column + 1..self.header.len()).map(|column| TextRow { line, cells: turned(column) });
        let (header, rows) = (turned(self.id_column), rows.collect());
        Self { header, rows, id_column: 0, row_numbers: Vec::new(), ..self.clone() }
    }
}
