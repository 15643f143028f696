//! What GEO's series matrices and GCT files say about their samples, above the values.

use super::{Grid, TextRow};
use crate::notice::Notice;

/// GEO's fields that tell samples apart. Submitters name their columns of counts after any of them.
const GEO_FIELDS: [&str; 4] = ["geo_accession", "title", "source_name_ch1", "description"];
const MOST_COLUMNS: usize = 500;

pub(super) fn starts_series_table(row: &TextRow) -> bool {
    row.cell(0) == "!series_matrix_table_begin"
}

/// Whether these first rows are of a series matrix without values, as a sequencing study's is.
pub fn is_series_without_values(head: &[TextRow]) -> bool {
    head.iter().any(starts_series_table) && head.iter().filter(|row| !row.is_comment()).count() < 2
}

/// The `!Sample_` lines among the first rows of a series matrix, with a column for each characteristic.
pub(super) fn geo_sheet(file: &str, head: &[TextRow]) -> Option<Grid> {
    let begin = head.iter().position(starts_series_table)?;
    let ids = head.get(begin + 1)?.cells.get(1..)?;
    let mut columns: Vec<(&str, Vec<&str>)> = vec![("sample", ids.iter().map(String::as_str).collect())];
    for row in head[..begin].iter().filter(|row| row.cells.len() == ids.len() + 1) {
        let Some(key) = row.cell(0).strip_prefix("!Sample_") else { continue };
        let cells = row.cells[1..].iter().map(String::as_str);
        if GEO_FIELDS.contains(&key) && row.cells[1..] != *ids && columns.len() < MOST_COLUMNS {
            columns.push((key.trim_end_matches("_ch1"), cells.collect()));
        } else if key.starts_with("characteristics") {
            // Samples need not list their characteristics in the same order.
            for (sample, (name, value)) in
                cells.enumerate().filter_map(|(sample, cell)| Some((sample, cell.split_once(':')?)))
            {
                let known = columns.iter().skip(1).position(|(other, _)| *other == name.trim());
                let column = known.map_or(columns.len(), |position| position + 1);
                if column == columns.len() && column < MOST_COLUMNS {
                    columns.push((name.trim(), vec![""; ids.len()]));
                }
                columns.get_mut(column).into_iter().for_each(|(_, cells)| cells[sample] = value.trim());
            }
        }
    }
    sheet(file, "!Sample_ lines", &columns)
}

/// The rows that a table, such as a GCT 1.3, has between its header and its genes. `first` is the column of the first sample.
pub(super) fn rows_sheet(file: &str, header: &TextRow, rows: &[TextRow], first: usize) -> Option<Grid> {
    let samples = first..header.extent();
    let mut columns = vec![("sample", samples.clone().map(|column| header.cell(column)).collect())];
    columns.extend(rows.iter().map(|row| (row.cell(0), samples.clone().map(|at| row.cell(at)).collect())));
    sheet(file, "rows of sample data", &columns)
}

fn sheet(file: &str, part: &str, columns: &[(&str, Vec<&str>)]) -> Option<Grid> {
    let row = |sample: usize| TextRow {
        line: sample + 1,
        cells: columns.iter().map(|(_, cells)| cells[sample].to_owned()).collect(),
    };
    (columns.len() > 1).then(|| Grid {
        file: file.to_owned(),
        header: columns.iter().map(|&(name, _)| name.to_owned()).collect(),
        rows: (0..columns[0].1.len()).map(row).collect(),
        notices: vec![Notice::info(format!("The {part} of {file} serve as the sample sheet."))],
        ..Grid::default()
    })
}
