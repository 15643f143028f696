//! A signature matrix: each cell type's expression of some genes.

use super::genes::strongest_rows;
use super::{DataError, InputFile};
use crate::io::{Labelled, Limit};
use crate::notice::{Notice, count};

pub(super) fn read(file: &InputFile) -> Result<(Labelled, Vec<Notice>), DataError> {
    let (name, table) = (file.name(), file.numbers()?);
    table.check_header()?;
    let mut notices = table.notices.clone();
    let transposed = file.is_transposed(|| table.columns.len() > table.ids.len());
    let cell_types = if transposed { table.ids.len() } else { table.columns.len() };
    file.content.limits.check(Limit::CellTypes, cell_types as u64, name)?;
    let Labelled { rows, columns, values } = super::oriented(table, transposed, name)?;
    if transposed {
        notices.push(Notice::repair(format!("{name} has cell types in rows, and was turned.")));
    }
    let complete = (0..rows.len())
        .filter(|&row| !rows[row].is_empty() && values.row(row).iter().all(|value| value.is_finite()));
    let kept = strongest_rows(complete, &rows, |row| values.row(row).iter().sum());
    if kept.is_empty() {
        return Err(DataError::in_file(
            name,
            "no gene has a value for every cell type; fill in the empty cells",
        ));
    }
    if kept.len() < rows.len() {
        let dropped = count(rows.len() - kept.len(), "row");
        notices.push(Notice::repair(format!(
            "Left out {dropped} of {name} with a missing value or a repeated gene."
        )));
    }
    let rows = kept.iter().map(|&row| rows[row].clone()).collect();
    Ok((Labelled { rows, columns, values: values.select_rows(&kept) }, notices))
}
