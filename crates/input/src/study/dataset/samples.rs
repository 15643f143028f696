//! Which side of the expression table holds the samples, and which row of the sheet describes each.

use std::collections::HashMap;
use std::sync::Arc;

use super::matching::{examples, match_samples, overlap, renaming_notice, sample_in_path};
use super::{DataError, InputFile};
use crate::io::{Grid, ReadError, Table, is_among};
use crate::linalg::Matrix;
use crate::notice::{Notice, list};

/// The expression table with genes in rows.
pub(super) struct Bulk {
    pub values: Arc<Matrix>,
    pub genes: Arc<[String]>,
    pub columns: Vec<String>,
    pub transposed: bool,
}

/// One of the study's samples.
pub(super) struct Sample {
    pub id: String,
    pub column: usize,
    /// In the sheet, if there is one.
    pub row: usize,
}

/// Turns the sheet if need be, and sets its ids to the column that best matches the expression table.
pub(super) fn key_sheet(grid: &Grid, file: &InputFile, table: &Table) -> Grid {
    let found = |ids: &[&str]| {
        overlap(ids, &table.columns).max(if table.ids.len() <= 20_000 { overlap(ids, &table.ids) } else { 0 })
    };
    let header: Vec<&str> = grid.header.iter().map(String::as_str).collect();
    let by_columns = |grid: &Grid| {
        let ids: Vec<&str> = grid.column(grid.id_column).collect();
        let usual = (overlap(&ids, &table.columns), grid.id_column);
        if 2 * usual.0 > ids.len().min(table.columns.len()) {
            return usual;
        }
        let score = |column: usize| {
            let cells: Vec<&str> = grid.column(column).collect();
            // Any numeric column may happen to hold some gene's number.
            let is_id =
                column == grid.id_column || cells.iter().any(|cell| cell.contains(char::is_alphabetic));
            (if is_id && column < 10 { found(&cells) } else { overlap(&cells, &table.columns) }, column)
        };
        (0..grid.header.len())
            .map(score)
            .max_by_key(|&(score, column)| (score, column == grid.id_column))
            .unwrap_or(usual)
    };
    let (matched, id_column) = by_columns(grid);
    if file.is_transposed(|| 2 * matched <= grid.rows.len() && found(&header) > matched.max(1)) {
        let mut turned = grid.transposed();
        turned.notices.push(Notice::repair(format!("{} has samples in columns, and was turned.", grid.file)));
        return turned;
    }
    Grid { id_column, ..grid.clone() }
}

impl Bulk {
    pub fn as_it_is(table: &Table) -> Self {
        Self {
            values: table.values.clone(),
            genes: table.ids.clone(),
            columns: table.columns.clone(),
            transposed: false,
        }
    }

    /// `known` are sample ids from the other files.
    pub fn orient(table: &Table, file: &InputFile, known: &[&str], notices: &mut Vec<Notice>) -> Self {
        let transposed = file.is_transposed(|| {
            let in_columns = overlap(&table.columns, known);
            if 2 * in_columns > known.len().min(table.columns.len()) && table.columns.len() <= table.ids.len()
            {
                return false;
            }
            let in_rows = overlap(&table.ids, known);
            let is_wide = table.columns.len() > table.ids.len();
            if in_rows == in_columns {
                is_wide && (table.columns.len() > 1000 || is_among(&table.corner, "sample sampleid"))
            } else {
                in_rows > in_columns
            }
        });
        if !transposed {
            return Self::as_it_is(table);
        }
        notices.push(Notice::repair(format!("{} has samples in rows, and was turned.", table.file)));
        Self {
            values: Arc::new(table.values.transposed()),
            genes: table.columns.as_slice().into(),
            columns: table.ids.to_vec(),
            transposed,
        }
    }

    /// Every named column, for a study without a sheet.
    pub fn all_samples(&self, file: &str, notices: &mut Vec<Notice>) -> Result<Vec<Sample>, DataError> {
        let mut ids: Vec<&str> = self
            .columns
            .iter()
            .map(|name| if name.ends_with(".bam") { sample_in_path(name) } else { name })
            .collect();
        if ids.iter().collect::<std::collections::HashSet<_>>().len() < ids.len() {
            ids = self.columns.iter().map(String::as_str).collect();
        }
        let named = (0..ids.len()).filter(|&column| !ids[column].is_empty());
        let samples = named.map(|column| Sample { id: ids[column].to_owned(), column, row: 0 }).collect();
        self.without_repeats(samples, file, notices)
    }

    /// The columns that the sheet lists, under the sheet's ids.
    pub fn listed_samples(
        &self,
        table: &Table,
        sheet: &Grid,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Sample>, DataError> {
        let (file, sheet_file) = (&table.file, &sheet.file);
        let ids: Vec<&str> = sheet.column(sheet.id_column).collect();
        let rows = match_samples(&self.columns, &ids);
        let sample = |(column, row): (usize, &Option<usize>)| {
            row.map(|row| Sample { id: ids[row].to_owned(), column, row })
        };
        let samples: Vec<Sample> = rows.iter().enumerate().filter_map(sample).collect();
        if samples.is_empty() {
            return Err(DataError::Unusable(format!(
                "no sample of {sheet_file} ({}) is in {file} ({}); use the same ids in both files",
                examples(&ids),
                examples(&self.columns)
            )));
        }
        let by_id: HashMap<&str, usize> =
            samples.iter().map(|sample| (sample.id.as_str(), sample.row)).collect();
        check_repeated_rows(sheet, &by_id)?;
        let only_in_sheet: Vec<&str> =
            ids.iter().copied().filter(|id| !id.is_empty() && !by_id.contains_key(id)).collect();
        if let Some(column) =
            table.annotations.iter().find(|column| only_in_sheet.contains(&column.name.as_str()))
        {
            let cell = column.cells.iter().position(|cell| cell.parse::<f64>().is_err()).unwrap_or(0);
            let problem = format!(
                "sample {} holds words, such as {:?} in row {}; correct them, or take the sample out of {sheet_file}",
                column.name,
                examples(&column.cells[cell..=cell]),
                table.ids[cell]
            );
            return Err(DataError::in_file(file, problem));
        }
        let only_in_bulk =
            self.columns.iter().zip(&rows).filter(|(name, row)| row.is_none() && !name.is_empty());
        let only_in_bulk: Vec<&str> = only_in_bulk.map(|(name, _)| name.as_str()).collect();
        for (names, has, lacks) in [(only_in_sheet, sheet_file, file), (only_in_bulk, file, sheet_file)] {
            if !names.is_empty() {
                notices.push(Notice::warning(format!(
                    "Left out, being in {has} but not in {lacks}: {}.",
                    list(names)
                )));
            }
        }
        self.without_repeats(samples, file, notices)
    }

    /// A column that is there twice counts once; two different columns under one id are refused.
    fn without_repeats(
        &self,
        mut samples: Vec<Sample>,
        file: &str,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Sample>, DataError> {
        let mut firsts: HashMap<String, usize> = HashMap::new();
        for Sample { id, column, .. } in &samples {
            let first = *firsts.entry(id.clone()).or_insert(*column);
            let bits = |column: usize| self.values.column(column).map(f64::to_bits);
            if first != *column && !bits(first).eq(bits(*column)) {
                let problem =
                    format!("sample {id} is there twice, with different values; rename one or remove it");
                return Err(DataError::in_file(file, problem));
            }
            if first != *column {
                notices.push(Notice::repair(format!(
                    "{file} has sample {id} twice with the same values; one copy is used."
                )));
            }
        }
        samples.retain(|sample| firsts[&sample.id] == sample.column);
        notices.extend(renaming_notice(
            file,
            samples.iter().map(|sample| (self.columns[sample.column].as_str(), sample.id.as_str())),
        ));
        Ok(samples)
    }
}

fn check_repeated_rows(sheet: &Grid, used: &HashMap<&str, usize>) -> Result<(), ReadError> {
    for row in &sheet.rows {
        let id = row.cell(sheet.id_column);
        let Some(first) = used.get(id).map(|&first| &sheet.rows[first]) else { continue };
        let differs =
            |&column: &usize| !sheet.header[column].is_empty() && row.cell(column) != first.cell(column);
        if let Some(column) = (0..sheet.header.len()).find(differs) {
            let problem = format!(
                "sample {id} is also on line {}, with another {}; keep one row for each sample",
                first.line, sheet.header[column]
            );
            return Err(ReadError::at_cell(&sheet.file, row.line, column + 1, problem));
        }
    }
    Ok(())
}
