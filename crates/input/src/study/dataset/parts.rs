//! A file that serves several roles: a workbook with a table on each sheet, or a sample sheet with proportions in it.

use std::rc::Rc;

use super::matching::overlap;
use super::samples::is_statistic;
use super::share_columns::whole_among;
use super::{DataError, FileChoices, InputFile, Role, roles};
use crate::io::{Limits, Source, sheet_names};
use crate::progress::Progress;

const MOST_SHEETS: usize = 12;
/// The roles that a part can have, the most needed first.
const ROLES: [Role; 4] = [Role::Expression, Role::Samples, Role::Proportions, Role::Signature];
/// A larger file is no sample sheet.
const LARGEST_SHEET: u64 = 20_000_000;

/// Reads a file, with the other roles that it can serve as its `parts`.
pub(super) fn read(
    source: Rc<dyn Source>,
    choices: FileChoices,
    limits: &Limits,
    progress: &Progress,
) -> Result<InputFile, DataError> {
    let reader = Reader { source, limits, progress };
    let sheets = reader.sheets(&choices)?;
    let mut file = reader.in_role(&choices, &sheets, progress)?;
    file.parts = match &choices.also {
        Some(parts) => parts
            .iter()
            .map(|part| reader.in_role(part, &sheets, &progress.part(0.0)))
            .collect::<Result<_, _>>()?,
        None => {
            let others =
                sheets.iter().filter(|sheet| sheet.sheet() != file.sheet() && is_plain(sheet, &sheets));
            let mut parts: Vec<InputFile> = others.cloned().collect();
            let second = [&file].into_iter().chain(&parts).find_map(|table| reader.second_role(table));
            parts.extend(second);
            parts
        }
    };
    Ok(file)
}

/// Whether a sheet surely has its role. Workbooks also hold results and notes, which are like any table.
fn is_plain(sheet: &InputFile, all: &[InputFile]) -> bool {
    let (Some(role), Some(table)) = (sheet.role, sheet.table()) else { return false };
    let mut bulk =
        all.iter().filter(|other| other.role == Some(Role::Expression)).filter_map(InputFile::table);
    match role {
        Role::Expression => !roles::names_cell_types(table),
        Role::Samples => {
            roles::has_heading(table, roles::SHEET_HEADINGS)
                || bulk.any(|bulk| overlap(&table.ids, &bulk.columns) > 1)
        }
        Role::Proportions => roles::own_role(sheet) == Some(role) || roles::names_cell_types(table),
        _ => {
            role == Role::Signature
                && roles::names_cell_types(table)
                && !table.columns.iter().any(|name| is_statistic(name))
        }
    }
}

struct Reader<'a> {
    source: Rc<dyn Source>,
    limits: &'a Limits,
    progress: &'a Progress,
}

impl Reader<'_> {
    /// None if the part is no such table.
    fn try_read(&self, choices: FileChoices) -> Result<Option<InputFile>, DataError> {
        match InputFile::read(self.source.clone(), choices, self.limits, &self.progress.part(0.0)) {
            Err(error @ DataError::Cancelled(_)) => Err(error),
            read => Ok(read.ok()),
        }
    }

    /// The tables of a workbook with several, each with the role that it has among them, if a sheet is left to choose.
    fn sheets(&self, choices: &FileChoices) -> Result<Vec<InputFile>, DataError> {
        let wanted = || [choices].into_iter().chain(choices.also.iter().flatten());
        let is_open =
            |part: &FileChoices| part.sheet.is_none() && part.role.is_none_or(|role| ROLES.contains(&role));
        let names = if wanted().any(is_open) {
            sheet_names(&*self.source, self.limits, self.progress)?
        } else {
            Vec::new()
        };
        let mut sheets = Vec::new();
        for name in names.iter().take(if names.len() > 1 { MOST_SHEETS } else { 0 }) {
            let choices = FileChoices {
                sheet: Some(name.clone()),
                decimal_mark: choices.decimal_mark,
                ..FileChoices::default()
            };
            let has_columns = |sheet: &InputFile| {
                sheet.table().is_some_and(|table| !table.columns.is_empty() || !table.annotations.is_empty())
            };
            // The later of two files wins a role, and the earlier of two sheets should.
            sheets.splice(..0, self.try_read(choices)?.filter(has_columns));
        }
        roles::assign(&mut sheets);
        // Counts and TPM under different ids of genes are both expression, and the first is used.
        let is_of_genes = |sheet: &InputFile| {
            sheet.role == Some(Role::Proportions)
                && !is_plain(sheet, &[])
                && sheet.table().is_some_and(|table| table.ids.len() > 200)
        };
        if let Some(first) =
            sheets.iter().rposition(|sheet| sheet.role == Some(Role::Expression) || is_of_genes(sheet))
        {
            for (at, sheet) in sheets.iter_mut().enumerate() {
                sheet.role = if at == first {
                    Some(Role::Expression)
                } else {
                    sheet.role.filter(|&role| role != Role::Expression)
                };
            }
        }
        Ok(sheets)
    }

    fn in_role(
        &self,
        choices: &FileChoices,
        sheets: &[InputFile],
        progress: &Progress,
    ) -> Result<InputFile, DataError> {
        let having = |role: &Role| sheets.iter().find(|sheet| sheet.role == Some(*role));
        let found =
            choices.role.as_ref().map_or_else(|| ROLES.iter().find_map(having), having).or(sheets.last());
        let mut file = match found.filter(|_| choices.sheet.is_none()) {
            Some(sheet) if choices.role.is_none() || choices.role == sheet.role => {
                progress.advance(1.0)?;
                sheet.clone()
            }
            found => {
                let sheet = choices.sheet.clone().or(found.and_then(|sheet| sheet.choices.sheet.clone()));
                InputFile::read(
                    self.source.clone(),
                    FileChoices { sheet, ..choices.clone() },
                    self.limits,
                    progress,
                )?
            }
        };
        (file.role, file.choices) = (choices.role, choices.clone());
        Ok(file)
    }

    /// A table with both groups and shares, in whichever role it does not have.
    fn second_role(&self, file: &InputFile) -> Option<InputFile> {
        let own = file.role.or_else(|| roles::own_role(file))?;
        let role = if own == Role::Samples { Role::Proportions } else { Role::Samples };
        let is_small =
            [Role::Samples, Role::Proportions].contains(&own) && self.source.size() < LARGEST_SHEET;
        let choices = FileChoices {
            role: Some(Role::Proportions),
            sheet: file.sheet().cloned(),
            also: None,
            ..file.choices.clone()
        };
        let both = is_small.then(|| self.try_read(choices).ok()?)??;
        let table = both.numbers().ok()?;
        // Two columns that sum to 1 may as well be the two levels of a group.
        let has_fractions =
            |columns: &Vec<usize>| table.values.column(columns[0]).any(|share| share.fract() != 0.0);
        (roles::has_heading(table, roles::SHEET_HEADINGS)
            && table.values.full().and_then(whole_among).is_some_and(|columns| has_fractions(&columns)))
        .then_some(InputFile { role: Some(role), ..both })
    }
}
