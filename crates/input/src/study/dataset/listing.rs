//! Which row of the sample sheet describes each column of the expression table.

use std::collections::{HashMap, HashSet};

use super::id_column::{Candidate, choose, heading, may_hold_ids};
use super::matching::{examples, match_samples, overlap, without_lane};
use super::samples::{Bulk, Sample};
use super::{DataError, DataRecipe, InputFile, Unpaired};
use crate::io::{Grid, Table, TextRow, has_word, is_among, is_missing};
use crate::notice::{Notice, list};
use crate::study::position_of;

/// Ids come before this many columns of measurements.
const MOST_COLUMNS: usize = 500;
/// Headings under which SRA and ENA name what a run was made of.
const SPECIMEN_HEADINGS: &str = "sample sampleid samplename biosample sampleaccession geoaccession geoaccessionexp \
    experiment experimentaccession libraryname";

/// Turns the sheet if need be, and gives it the ids by which the expression table can be oriented.
pub(super) fn orient_sheet(grid: &Grid, file: &InputFile, table: &Table) -> Grid {
    let found = |ids: &[&str]| {
        overlap(ids, &table.columns).max(if table.ids.len() <= 20_000 { overlap(ids, &table.ids) } else { 0 })
    };
    let header: Vec<&str> = grid.header.iter().map(String::as_str).collect();
    let ids: Vec<&str> = grid.column(grid.id_column).collect();
    let score = |column: usize| {
        let cells: Vec<&str> = grid.column(column).collect();
        // Any numeric column may happen to hold some gene's number.
        let is_id = column == grid.id_column || cells.iter().any(|cell| cell.contains(char::is_alphabetic));
        (if is_id && column < 10 { found(&cells) } else { overlap(&cells, &table.columns) }, column)
    };
    let (mut matched, mut id_column) = (overlap(&ids, &table.columns), grid.id_column);
    if 2 * matched <= ids.len().min(table.columns.len()) {
        let best = |score: &dyn Fn(usize) -> (usize, usize)| {
            let scores = (0..grid.header.len().min(MOST_COLUMNS)).map(score);
            scores.max_by_key(|&(score, column)| (score, column == grid.id_column))
        };
        let in_header =
            best(&|column| (overlap(&Vec::from_iter(grid.column(column)), &table.columns), column));
        let best = in_header.filter(|&(score, _)| 2 * score > table.columns.len()).or_else(|| best(&score));
        (matched, id_column) = best.unwrap_or((matched, id_column));
    }
    if file.is_transposed(|| 2 * matched <= grid.rows.len() && found(&header) > matched.max(1)) {
        let mut turned = grid.transposed();
        turned.notices.push(Notice::repair(format!("{} has samples in columns, and was turned.", grid.file)));
        return turned;
    }
    Grid { id_column, ..grid.clone() }
}

impl Bulk {
    /// The columns that the sheet lists, under the sheet's ids, and what is left over in both files.
    /// The sheet's `id_column` is set to those ids.
    pub fn listed_samples(
        &self,
        table: &Table,
        sheet: &mut Grid,
        recipe: &DataRecipe,
        notices: &mut Vec<Notice>,
    ) -> Result<(Vec<Sample>, Unpaired), DataError> {
        let names: Vec<&str> = self
            .columns
            .iter()
            .map(|name| recipe.paired_samples.get(name).unwrap_or(name).as_str())
            .collect();
        restore_first_row(sheet, &names, notices);
        let key = key(sheet, &names, recipe, notices)?;
        let (file, sheet_file) = (table.file.as_str(), sheet.file.as_str());
        let ids: Vec<&str> = sheet.column(sheet.id_column).collect();
        let specimens = specimen_column(sheet, recipe);
        let sample = |(column, rows): (usize, &Vec<usize>)| {
            let row = *rows.first()?;
            let specimen = sheet.rows[row].cell(specimens.unwrap_or(sheet.id_column)).to_owned();
            Some(Sample { id: ids[row].to_owned(), specimen, column, rows: rows.clone() })
        };
        let samples: Vec<Sample> = key.iter().enumerate().filter_map(sample).collect();

        let used: HashSet<&str> = samples.iter().map(|sample| sample.id.as_str()).collect();
        let is_left = |&column: &usize| key.get(column).is_none_or(Vec::is_empty);
        let left = (0..names.len()).filter(is_left).map(|column| self.columns[column].as_str());
        let unpaired =
            Unpaired::new((file, left), (sheet_file, ids.iter().copied().filter(|id| !used.contains(id))));
        if samples.is_empty() {
            return Err(DataError::Unmatched(Box::new(unpaired)));
        }
        if let Some(column) = table.annotations.iter().find(|column| unpaired.ids.contains(&column.name)) {
            let cell = column.cells.iter().position(|cell| cell.parse::<f64>().is_err()).unwrap_or(0);
            let problem = format!(
                "sample {} holds words, such as {:?} in row {}; correct them, or take the sample out of {sheet_file}",
                column.name,
                examples(&column.cells[cell..=cell]),
                table.ids[cell]
            );
            return Err(DataError::in_file(file, problem));
        }
        if unpaired.ids.contains(&table.corner) && table.ids.iter().all(|id| id.parse::<f64>().is_ok()) {
            let problem =
                format!("its first column is sample {}; put a column of gene ids before it", table.corner);
            return Err(DataError::in_file(file, problem));
        }
        for (names, has, lacks) in [(&unpaired.ids, sheet_file, file), (&unpaired.names, file, sheet_file)] {
            if !names.is_empty() {
                let names = list(names);
                notices
                    .push(Notice::warning(format!("Left out, being in {has} but not in {lacks}: {names}.")));
            }
        }
        Ok((self.without_repeats(samples, file, notices)?, unpaired))
    }
}

/// A sheet whose supposed header names a sample has none.
fn restore_first_row(sheet: &mut Grid, names: &[&str], notices: &mut Vec<Notice>) {
    let first = sheet.header[sheet.id_column].as_str();
    if first.is_empty() && !sheet.header.iter().all(String::is_empty) || !names.contains(&first) {
        return;
    }
    let unnamed = vec![String::new(); sheet.header.len()];
    let cells = std::mem::replace(&mut sheet.header, unnamed);
    if !cells[sheet.id_column].is_empty() {
        sheet.rows.insert(0, TextRow { line: 1, cells });
    }
    notices.push(Notice::repair(format!("{} has no header, so its columns are numbered.", sheet.file)));
}

/// Settles the sheet's column of ids, and gives the rows of each of `names`; none at all if nothing matches.
fn key(
    sheet: &mut Grid,
    names: &[&str],
    recipe: &DataRecipe,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Vec<usize>>, DataError> {
    let without_lanes: Vec<String> = names.iter().map(|name| without_lane(name)).collect();
    let has_lanes = names.iter().zip(&without_lanes).any(|(name, other)| name != other);
    let candidate = |position: usize, heading: String, ids: Vec<String>| {
        let mut firsts = match_samples(names, &ids);
        if has_lanes && firsts.contains(&None) {
            let by_sample = match_samples(&without_lanes, &ids);
            let matched = |firsts: &[Option<usize>]| firsts.iter().flatten().count();
            // A sheet that lists lanes, and leaves some out, does not want those.
            if matched(&by_sample) > matched(&firsts) && ids.iter().all(|id| without_lane(id) == *id) {
                firsts = by_sample;
            }
        }
        let mut rows: HashMap<&String, Vec<usize>> = HashMap::new();
        ids.iter().enumerate().for_each(|(row, id)| rows.entry(id).or_default().push(row));
        let rows =
            firsts.iter().map(|first| first.map_or(Vec::new(), |row| rows[&ids[row]].clone())).collect();
        Candidate { position, heading, ids, rows }
    };
    let columns = (0..sheet.header.len().min(MOST_COLUMNS)).filter(|&column| column != sheet.id_column);
    let single = |column: usize| {
        let (name, ids) = (&sheet.header[column], Vec::from_iter(sheet.column(column).map(str::to_owned)));
        (column == sheet.id_column || may_hold_ids(name, &ids))
            .then(|| candidate(column, heading(name, column), ids))
    };
    let mut candidates: Vec<Candidate> =
        [sheet.id_column].into_iter().chain(columns).filter_map(single).collect();
    if candidates.iter().all(|candidate| 2 * candidate.matched() <= names.len().min(sheet.rows.len())) {
        let joined = joined_columns(sheet, names).into_iter();
        candidates.extend(joined.map(|(heading, ids)| candidate(sheet.header.len(), heading, ids)));
    }
    let Some(key) = choose(candidates, &recipe.id_columns, &sheet.file)? else { return Ok(Vec::new()) };
    let is_chosen = position_of(recipe.id_columns.iter().map(String::as_str), &key.heading).is_some();
    if key.numbers_rows() && !is_chosen {
        if sheet.row_numbers.contains(&key.position) {
            return Err(DataError::WhichIds { file: sheet.file.clone(), columns: vec![key.heading] });
        }
        notices.push(Notice::warning(format!(
            "The samples were matched by the unnamed numbers in the first column of {}; check that these are their ids, and not row numbers.",
            sheet.file
        )));
    } else if key.position > 0 {
        notices.push(Notice::info(format!("The samples are matched by {} in {}.", key.heading, sheet.file)));
    }
    if key.position == sheet.header.len() {
        for (row, id) in sheet.rows.iter_mut().zip(key.ids) {
            row.cells.resize(key.position, String::new());
            row.cells.push(id);
        }
        sheet.header.push(key.heading);
    }
    sheet.id_column = key.position;
    Ok(key.rows)
}

/// Ids made of two columns, as an array's are of its chip and its position there.
fn joined_columns(sheet: &Grid, names: &[&str]) -> Vec<(String, Vec<String>)> {
    let is_part = |&column: &usize| {
        let is_found = |cell: &&str| !cell.is_empty() && names.iter().any(|name| name.contains(cell));
        2 * sheet.column(column).take(20).filter(is_found).count() > sheet.rows.len().min(20)
    };
    let parts: Vec<usize> = (0..sheet.header.len().min(MOST_COLUMNS)).filter(is_part).take(6).collect();
    let pairs = parts.iter().flat_map(|&a| parts.iter().filter(move |&&b| b != a).map(move |&b| (a, b)));
    let joined = |(a, b): (usize, usize)| {
        let ids = sheet.rows.iter().map(|row| format!("{}_{}", row.cell(a), row.cell(b)));
        (format!("{} and {}", sheet.header[a], sheet.header[b]), ids.collect())
    };
    pairs.map(joined).collect()
}

/// In a sheet of sequencing runs, the finest column that names their samples, if some sample has several.
fn specimen_column(sheet: &Grid, recipe: &DataRecipe) -> Option<usize> {
    let is_run =
        |id: &str| ["SRR", "ERR", "DRR"].iter().any(|start| id.starts_with(start)) || without_lane(id) != id;
    let own = &sheet.header[sheet.id_column];
    let are_runs = has_word(own, "run lane") || sheet.column(sheet.id_column).all(is_run);
    let is_chosen =
        position_of(recipe.id_columns.iter().map(String::as_str), &heading(own, sheet.id_column)).is_some();
    let distinct = |column: usize| sheet.column(column).collect::<HashSet<_>>().len();
    let names_samples = |&column: &usize| {
        is_among(&sheet.header[column], SPECIMEN_HEADINGS) && !sheet.column(column).any(is_missing)
    };
    let finest =
        (0..sheet.header.len()).filter(names_samples).rev().max_by_key(|&column| distinct(column))?;
    let is_of_one_group = |column: usize| {
        let pairs: HashSet<(&str, &str)> = sheet.column(finest).zip(sheet.column(column)).collect();
        !has_word(&sheet.header[column], "group condition treatment time timepoint")
            || pairs.len() == distinct(finest)
    };
    // Fewer than four are conditions, not samples.
    (are_runs
        && (0..sheet.header.len()).all(is_of_one_group)
        && !is_chosen
        && (4..distinct(sheet.id_column)).contains(&distinct(finest)))
    .then_some(finest)
}
