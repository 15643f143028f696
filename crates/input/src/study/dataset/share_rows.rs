//! Which rows of a table of proportions belong to which samples.

use std::collections::HashSet;

use super::id_column::{Candidate, choose, heading, may_hold_ids};
use super::matching::{match_samples, overlap, renaming_notice};
use super::share_columns::chosen_method;
use super::{DataError, DataRecipe, Dataset, InputFile, Inputs, Question, Role, Unpaired};
use crate::io::{Labelled, TextColumn, has_word};
use crate::notice::{Notice, count};
use crate::study::position_of;

/// One way in which the samples are named: each name with its sample. A sample of several runs has several.
#[derive(Clone, Debug)]
pub(super) struct Naming {
    /// Of the sheet's column, unless these are the ids that the study or the expression table goes by.
    pub heading: Option<String>,
    pub names: Vec<String>,
    pub samples: Vec<usize>,
}

/// A table with cell types in columns and its ids as row names, and the rows of each sample.
pub(super) struct Keyed {
    pub given: Labelled,
    pub rows: Vec<Vec<usize>>,
    /// Whether these are the rows of one method among several.
    pub by_method: bool,
}

impl Dataset {
    /// What the user could settle: about the sheet, and then about the proportions.
    pub fn questions(&self, inputs: &Inputs, recipe: &DataRecipe) -> Vec<Question> {
        let about_proportions = |file: &InputFile| match self.given_proportions(inputs, recipe) {
            Err(error) => error.question(),
            Ok(_) => {
                let Keyed { given, rows, .. } = self.key_proportions(file, recipe, &mut Vec::new()).ok()?;
                self.left_over(file.name(), &given.rows, &rows).question()
            }
        };
        let of_sheet = self.unpaired.clone().question();
        of_sheet
            .into_iter()
            .chain(inputs.with_role(Role::Proportions).filter_map(about_proportions))
            .collect()
    }

    fn left_over(&self, file: &str, ids: &[String], rows: &[Vec<usize>]) -> Unpaired {
        let used: HashSet<&String> = rows.iter().flatten().map(|&row| &ids[row]).collect();
        let lacking = (0..self.samples.len()).filter(|&sample| rows.get(sample).is_none_or(Vec::is_empty));
        Unpaired::new(
            (file, ids.iter().filter(|id| !used.contains(id)).map(String::as_str)),
            ("the study", lacking.map(|sample| self.samples[sample].as_str())),
        )
    }

    pub(super) fn key_proportions(
        &self,
        file: &InputFile,
        recipe: &DataRecipe,
        notices: &mut Vec<Notice>,
    ) -> Result<Keyed, DataError> {
        let (name, table) = (file.name(), file.numbers()?);
        table.check_header()?;
        let found = |ids: &[String]| {
            let by_hand = ids.iter().filter(|id| recipe.paired_samples.contains_key(*id)).count();
            self.namings.iter().map(|naming| overlap(&naming.names, ids)).fold(by_hand, usize::max)
        };
        let in_rows = || {
            table.annotations.iter().map(|column| found(&column.cells)).fold(found(&table.ids), usize::max)
        };
        let transposed = file.is_transposed(|| match (found(&table.columns), in_rows()) {
            (0, 0) => table.columns.len() == self.samples.len() && table.ids.len() != self.samples.len(),
            (in_columns, in_rows) => in_columns > in_rows,
        });
        if transposed {
            notices.push(Notice::repair(format!("{name} has cell types in rows, and was turned.")));
        }
        let mut given = super::oriented(table, transposed, name)?;
        let mut columns = vec![TextColumn {
            name: if transposed { String::new() } else { table.corner.clone() },
            cells: given.rows.clone(),
        }];
        columns.extend(table.annotations.iter().chain(&table.row_numbers).filter(|_| !transposed).cloned());
        let of_method = rows_of_method(&columns, recipe, name)?;
        if let Some(rows) = &of_method {
            columns.iter_mut().for_each(|column| {
                column.cells = rows.iter().map(|&row| column.cells[row].clone()).collect()
            });
            given.values = given.values.select_rows(rows);
        }
        let texts = columns.len();
        columns.extend(given.columns.iter().take(50).enumerate().map(|(at, name)| TextColumn {
            name: name.clone(),
            cells: given.values.column(at).map(|number| number.to_string()).collect(),
        }));

        let key = self.choose_key(&columns, recipe, name)?;
        let key =
            key.ok_or_else(|| DataError::Unmatched(Box::new(self.left_over(name, &columns[0].cells, &[]))))?;
        let is_chosen = position_of(recipe.id_columns.iter().map(String::as_str), &key.heading).is_some();
        if key.numbers_rows() && !is_chosen && !table.row_numbers.is_empty() {
            return Err(DataError::WhichIds { file: name.to_owned(), columns: vec![key.heading] });
        }
        if let Some(at) = key.position.checked_sub(texts) {
            given.columns.remove(at);
            given.values = given
                .values
                .select_columns(&Vec::from_iter((0..given.values.cols()).filter(|&other| other != at)));
        }
        let pairs = key
            .rows
            .iter()
            .zip(&self.samples)
            .filter_map(|(rows, id)| Some((key.ids[*rows.first()?].as_str(), id.as_str())));
        notices.extend(renaming_notice(name, pairs));
        let extra = key.ids.len().saturating_sub(key.rows.iter().map(Vec::len).sum());
        if extra > 0 {
            let extra = count(extra, "row");
            notices.push(Notice::info(format!(
                "Ignored {extra} of {name} for samples that are not in the study."
            )));
        }
        Ok(Keyed {
            given: Labelled { rows: key.ids, ..given },
            rows: key.rows,
            by_method: of_method.is_some(),
        })
    }

    /// By the ids of the study or of the expression table, which deconvolution tools use; else through the sheet.
    fn choose_key(
        &self,
        columns: &[TextColumn],
        recipe: &DataRecipe,
        file: &str,
    ) -> Result<Option<Candidate>, DataError> {
        let candidate = |position: usize, naming: &Naming| {
            let TextColumn { name, cells } = &columns[position];
            let paired = cells
                .iter()
                .map(|id| recipe.paired_samples.get(id).filter(|id| naming.names.contains(id)).unwrap_or(id));
            let mut rows = vec![Vec::new(); self.samples.len()];
            for (&sample, row) in
                naming.samples.iter().zip(match_samples(&naming.names, &Vec::from_iter(paired)))
            {
                let new = row.filter(|row| !rows[sample].contains(row));
                rows[sample].extend(new);
            }
            Candidate { position, heading: heading(name, 0), ids: cells.clone(), rows }
        };
        let positions =
            (0..columns.len()).filter(|&at| at == 0 || may_hold_ids(&columns[at].name, &columns[at].cells));
        let direct = |position| {
            let namings = self.namings.iter().filter(|naming| naming.heading.is_none());
            namings.map(|naming| candidate(position, naming)).max_by_key(Candidate::matched)
        };
        let mut candidates: Vec<Candidate> = positions.clone().filter_map(direct).collect();
        if candidates.iter().all(|candidate| 2 * candidate.matched() <= self.samples.len()) {
            for naming in &self.namings {
                let Some(heading) = &naming.heading else { continue };
                let linked = positions
                    .clone()
                    .map(|position| candidate(position, naming))
                    .filter(|own| !own.numbers_rows());
                candidates.extend(linked.map(|own| Candidate { heading: heading.clone(), ..own }));
            }
        }
        choose(candidates, &recipe.id_columns, file)
    }
}

/// In a table with a row for each sample and method, the rows of the chosen method.
fn rows_of_method(
    columns: &[TextColumn],
    recipe: &DataRecipe,
    file: &str,
) -> Result<Option<Vec<usize>>, DataError> {
    let Some(column) = columns.iter().find(|column| has_word(&column.name, "method tool algorithm")) else {
        return Ok(None);
    };
    let mut seen = HashSet::new();
    let methods: Vec<&str> =
        column.cells.iter().map(String::as_str).filter(|method| seen.insert(*method)).collect();
    if methods.len() < 2 || 2 * methods.len() > column.cells.len() {
        return Ok(None);
    }
    let chosen = methods[chosen_method(&methods, recipe.proportions_method.as_deref(), file)?];
    Ok(Some((0..column.cells.len()).filter(|&row| column.cells[row] == chosen).collect()))
}
