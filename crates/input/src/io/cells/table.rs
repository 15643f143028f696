//! Cells or sorted samples in a table of text, either way round.

use super::labels::{Column, Labels, NO_LABELS};
use super::sums::Sums;
use crate::io::{Layout, Limits, ReadError, Row, Rows, Source};
use crate::progress::Progress;

/// The names of the columns of numbers, and where they are.
fn value_columns(layout: &Layout) -> (Vec<String>, Vec<usize>) {
    let holds_values =
        |&at: &usize| layout.numeric[at] && at != layout.id_column && !layout.row_numbers.contains(&at);
    (0..layout.header.len()).filter(holds_values).map(|at| (layout.header[at].clone(), at)).unzip()
}

/// Labels for columns that are named after their cell types, such as `Liver_1` and `Liver_2`.
pub(super) fn labels_from_header(source: &dyn Source, limits: &Limits) -> Result<Labels, ReadError> {
    fn stem(name: &str) -> &str {
        let is_number = |text: &str| text.trim_start_matches("rep").parse::<u32>().is_ok();
        name.rsplit_once(['_', '.', '-', ' '])
            .filter(|(_, end)| is_number(end))
            .map_or(name, |(stem, _)| stem)
    }
    let (ids, _) = value_columns(&Layout::find(&mut Rows::open(source, limits, &Progress::silent())?)?);
    let column = Column::new("the column names", ids.iter().map(|id| stem(id)));
    // Names that never recur are more likely ids than cell types.
    if column.levels.len() < 2 || 2 * column.levels.len() > ids.len() {
        return Err(ReadError::in_file(source.name(), NO_LABELS));
    }
    Ok(Labels { file: source.name().to_owned(), ids, columns: vec![column] })
}

pub(super) fn read(
    source: &dyn Source,
    sums: &mut Sums,
    limits: &Limits,
    progress: &Progress,
) -> Result<(), ReadError> {
    let mut rows = Rows::open(source, limits, progress)?;
    let layout = Layout::find(&mut rows)?;
    let (names, columns) = value_columns(&layout);
    let width = layout.header.len();
    let mut each_row = |work: &mut dyn FnMut(&Row) -> Result<(), ReadError>| {
        while let Some(row) = rows.next_row()? {
            if row.cells().skip(width).any(|cell| !cell.is_empty()) {
                return Err(row.error(width, "the row has more cells than the header; correct it"));
            }
            work(row)?;
        }
        Ok(())
    };
    if names.iter().any(|name| sums.has_label(name)) {
        let cells = sums.cells(&names)?;
        let is_symbol = |&at: &usize| {
            let name = layout.header[at].to_lowercase();
            at != layout.id_column
                && !layout.numeric[at]
                && (name.contains("symbol") || name.contains("name"))
        };
        let symbols = (0..width).find(is_symbol);
        each_row(&mut |row| {
            let gene = sums.gene(row.cell(layout.id_column), symbols.map(|at| row.cell(at)))?;
            columns
                .iter()
                .zip(&cells)
                .try_for_each(|(&at, &cell)| row.number(at).map(|value| sums.add(cell, gene, value)))
        })?;
    } else {
        let mut genes = Vec::new();
        each_row(&mut |row| {
            let Some(cell) = sums.cell(row.cell(layout.id_column))? else { return Ok(()) };
            if genes.is_empty() {
                genes = names.iter().map(|name| sums.gene(name, None)).collect::<Result<_, _>>()?;
            }
            columns
                .iter()
                .zip(&genes)
                .try_for_each(|(&at, &gene)| row.number(at).map(|value| sums.add(Some(cell), gene, value)))
        })?;
    }
    sums.note(layout.notices);
    Ok(())
}
