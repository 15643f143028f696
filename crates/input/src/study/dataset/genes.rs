//! The rows of an expression table: which are genes, and what to do when an id repeats.

use std::collections::HashMap;
use std::sync::Arc;

use super::roles::SHEET_HEADINGS;
use crate::io::{ReadError, TextColumn, is_among, is_date, is_missing, plain_name, too_large_to_copy};
use crate::linalg::Matrix;
use crate::notice::{Notice, count, list};
use crate::study::{DataKind, Expression};

const SUMMARY_ROWS: [&str; 13] = [
    "N_unmapped",
    "N_multimapping",
    "N_noFeature",
    "N_ambiguous",
    "no_feature",
    "ambiguous",
    "too_low_aQual",
    "not_aligned",
    "alignment_not_unique",
    "total",
    "totals",
    "grand total",
    "sum",
];

/// The rows that are genes: not a counter's totals nor sample data, and not without an id.
pub(super) fn gene_rows(ids: &[String], file: &str, notices: &mut Vec<Notice>) -> Vec<usize> {
    let is_summary = |id: &String| {
        let mut others = SUMMARY_ROWS.into_iter().chain(SHEET_HEADINGS.split(' '));
        id.starts_with("__")
            || !id.contains(|c: char| c.is_ascii_digit()) && others.any(|row| id.eq_ignore_ascii_case(row))
    };
    let (genes, others): (Vec<usize>, Vec<usize>) =
        (0..ids.len()).partition(|&row| !is_summary(&ids[row]) && !matches!(&*ids[row], "" | "NA"));
    let summaries: Vec<&String> = others.iter().map(|&row| &ids[row]).filter(|id| is_summary(id)).collect();
    if !summaries.is_empty() {
        notices.push(Notice::repair(format!(
            "These rows of {file} are totals or sample data, not genes, and were dropped: {}.",
            list(&summaries)
        )));
    }
    if others.len() > summaries.len() {
        let unnamed = count(others.len() - summaries.len(), "row");
        notices.push(Notice::repair(format!("Dropped {unnamed} of {file} without a gene id.")));
    }
    if ids.len() > 20
        && ids
            .iter()
            .enumerate()
            .all(|(row, id)| id.parse::<usize>().is_ok_and(|id| id == row || id == row + 1))
    {
        notices.push(Notice::warning(format!(
            "The rows of {file} are only numbered, so they cannot be matched to known genes; save it with the genes' ids."
        )));
    }
    let dates: Vec<&String> = ids.iter().filter(|id| is_date(id)).collect();
    if !dates.is_empty() {
        notices.push(Notice::warning(format!(
            "A spreadsheet has turned some gene names in {file} into dates: {}. They are kept apart as they are, \
             since one date can stand for two genes.",
            list(dates)
        )));
    }
    genes
}

/// The first row of each id, and each later row with the position of its first. Dates are never grouped.
fn repeats(rows: impl Iterator<Item = usize>, ids: &[impl AsRef<str>]) -> (Vec<usize>, Vec<(usize, usize)>) {
    let (mut firsts, mut later) = (Vec::new(), Vec::new());
    let mut positions: HashMap<&str, usize> = HashMap::with_capacity(ids.len());
    for row in rows {
        let position = *positions.entry(ids[row].as_ref()).or_insert(firsts.len());
        if position == firsts.len() || is_date(ids[row].as_ref()) {
            firsts.push(row)
        } else {
            later.push((position, row))
        }
    }
    (firsts, later)
}

/// One row for each id: the one with the highest `level`.
pub(super) fn strongest_rows(
    rows: impl Iterator<Item = usize>,
    ids: &[impl AsRef<str>],
    level: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let (mut kept, later) = repeats(rows, ids);
    for (position, row) in later {
        if level(row) > level(kept[position]) || level(kept[position]).is_nan() {
            kept[position] = row;
        }
    }
    kept
}

/// Makes one gene of the rows that share an id, and says which row stands for each gene.
pub(super) fn merge_repeats(
    expression: &Expression,
    kind: DataKind,
    file: &str,
    notices: &mut Vec<Notice>,
) -> Result<Option<(Expression, Vec<usize>)>, ReadError> {
    let ids: &[&str] = &expression.gene_names().collect::<Vec<_>>();
    let (firsts, later) = repeats(0..ids.len(), ids);
    let Some(example) = later.first().map(|&(_, row)| ids[row]) else { return Ok(None) };
    let repeated = format!("{} with an id already seen (such as {example})", count(later.len(), "row"));
    let read = |row: usize| {
        let mut values = vec![0.0; expression.samples()];
        expression.read_raw(row, &mut values);
        values
    };
    if kind != DataKind::Counts {
        notices.push(Notice::repair(format!(
            "Found {repeated}; each gene keeps its row with the highest mean."
        )));
        let kept = strongest_rows(0..ids.len(), ids, |row| read(row).iter().sum());
        return Ok(Some((expression.select_genes(&kept), kept)));
    }
    expression.source().full().ok_or_else(|| too_large_to_copy(file))?;
    notices.push(Notice::repair(format!("Found {repeated}; the counts of each gene were added up.")));
    let mut sums: Matrix = expression.select_genes(&firsts).to_matrix();
    for (position, row) in later {
        sums.row_mut(position).iter_mut().zip(read(row)).for_each(|(sum, value)| *sum += value);
    }
    let names = firsts.iter().map(|&row| ids[row].to_owned()).collect();
    Ok(Some((Expression::new(Arc::new(sums), names), firsts)))
}

/// The symbols within ids such as `ENSG00000010610|CD4` or `CD4|920`, if most ids are such.
pub(super) fn symbols_in_ids(expression: &Expression) -> Option<Arc<[String]>> {
    let symbol = |id: &str| {
        let is_symbol = |name: &&str| {
            name.contains(char::is_alphabetic)
                && name.bytes().filter(u8::is_ascii_digit).count() < 7
                && !name.starts_with("MSTRG")
        };
        id.split('|').find(is_symbol).unwrap_or_default().to_owned()
    };
    let piped = expression.gene_names().filter(|id| id.contains('|')).count();
    (2 * piped > expression.genes()).then(|| expression.gene_names().map(symbol).collect())
}

/// The column of gene symbols, with an empty one for a gene that has none.
pub(super) fn symbols(annotations: &[TextColumn], rows: &[usize]) -> Option<Arc<[String]>> {
    let is_symbol = |column: &&TextColumn| {
        plain_name(&column.name).contains("symbol")
            || is_among(&column.name, "genename externalgenename gene name hgnc")
    };
    // GCT files have their symbols under Description.
    let is_short = |column: &&TextColumn| {
        is_among(&column.name, "description") && column.cells.iter().take(100).all(|cell| !cell.contains(' '))
    };
    let column = annotations.iter().find(is_symbol).or_else(|| annotations.iter().find(is_short))?;
    let symbol =
        |&row: &usize| Some(&column.cells[row]).filter(|cell| !is_missing(cell)).cloned().unwrap_or_default();
    Some(rows.iter().map(symbol).collect())
}
