//! One file for each sample (HTSeq, STAR, featureCounts, salmon, RSEM, kallisto), joined into one table.

use std::collections::HashMap;

use super::matching::sample_in_path;
use super::samples::is_statistic;
use super::{DataError, InputFile, Strand};
use crate::io::{Limit, Table, is_among};
use crate::linalg::Matrix;
use crate::notice::{Notice, count};
use crate::order::Order;

const ESTIMATED_COUNTS: &str = "numreads expectedcount estcounts";
/// The columns of counts in the Genomic Data Commons' copies of STAR's files.
const STAR_HEADINGS: [&str; 3] = ["unstranded", "stranded_first", "stranded_second"];

pub(super) fn is_from_star(table: &Table) -> bool {
    let has_three_columns = !table.has_header && table.columns.len() == 3;
    has_three_columns && table.ids.iter().take(4).any(|id| id == "N_unmapped")
        || table.columns.iter().take(3).eq(&STAR_HEADINGS)
}

fn estimated_counts(table: &Table) -> Option<usize> {
    table.columns.iter().take(8).position(|name| is_among(name, ESTIMATED_COUNTS))
}

/// The one column that is no statistic, such as a detection p-value.
fn only_values(table: &Table) -> Option<usize> {
    let mut columns = (0..table.columns.len()).filter(|&column| !is_statistic(&table.columns[column]));
    columns.next().filter(|_| columns.next().is_none())
}

pub(super) fn is_one_sample(table: &Table) -> bool {
    only_values(table).is_some() || is_from_star(table) || estimated_counts(table).is_some()
}

/// Samples are named after their files, and put in the order of those names.
pub(super) fn join(files: &[&InputFile]) -> Result<Table, DataError> {
    let mut files = files.to_vec();
    files.order_by_key(|file| file.name());
    let tables = files.iter().map(|file| file.numbers()).collect::<Result<Vec<_>, _>>()?;
    let first = tables[0];
    let mut joined = Table {
        file: format!("{} and the like", first.file),
        has_header: true,
        notices: Vec::new(),
        ..first.clone()
    };
    joined
        .notices
        .push(Notice::info(format!("Joined {} by gene, each as one sample.", count(files.len(), "file"))));
    let strand = choose_strand(&files, &tables, &mut joined.notices);
    joined.columns = files.iter().map(|file| sample_in_path(file.name()).to_owned()).collect();

    let limits = &files[0].content.limits;
    limits.check(Limit::Cells, first.ids.len() as u64 * files.len() as u64, &joined.file)?;
    let mut values = Matrix::filled(first.ids.len(), files.len(), f64::NAN);
    for (sample, table) in tables.iter().enumerate() {
        let column = if is_from_star(table) {
            strand as usize
        } else {
            estimated_counts(table).or(only_values(table)).unwrap_or(0)
        };
        for (value, row) in table.values.column(column).zip(rows_in(first, table, &mut joined.notices)?) {
            row.into_iter().for_each(|row| values[(row, sample)] = value);
        }
    }
    joined.values = values.into();
    Ok(joined)
}

/// Where each gene of `table` is in `first`.
fn rows_in(first: &Table, table: &Table, notices: &mut Vec<Notice>) -> Result<Vec<Option<usize>>, DataError> {
    if first.ids == table.ids {
        return Ok((0..first.ids.len()).map(Some).collect());
    }
    let mut positions: HashMap<&String, Vec<usize>> = HashMap::new();
    first.ids.iter().enumerate().rev().for_each(|(row, id)| positions.entry(id).or_default().push(row));
    let rows: Vec<Option<usize>> = table.ids.iter().map(|id| positions.get_mut(id)?.pop()).collect();
    let (shared, all) = (rows.iter().flatten().count(), first.ids.len().max(rows.len()));
    let (file, other) = (&table.file, &first.file);
    if 2 * shared < all {
        let problem = format!(
            "it shares only {} with {other}; count all samples with one annotation, or remove this file",
            count(shared, "gene")
        );
        return Err(DataError::in_file(file, problem));
    }
    if shared < all {
        notices.push(Notice::warning(format!(
            "{file} and {other} differ in {}, which cannot be tested.",
            count(all - shared, "gene")
        )));
    }
    Ok(rows)
}

/// The user's choice, or else the strand that has nearly all the reads.
fn choose_strand(files: &[&InputFile], tables: &[&Table], notices: &mut Vec<Notice>) -> Strand {
    let from_star = || tables.iter().filter(|table| is_from_star(table));
    let reads = |column: usize| -> f64 {
        let genes = from_star().flat_map(|table| table.ids.iter().zip(table.values.column(column)));
        genes.filter(|(id, reads)| !id.starts_with("N_") && reads.is_finite()).map(|(_, reads)| reads).sum()
    };
    let chosen = files.iter().find_map(|file| file.choices.strand);
    let strand = chosen.unwrap_or_else(|| match (reads(1), reads(2)) {
        (forward, reverse) if forward > 4.0 * reverse => Strand::Forward,
        (forward, reverse) if reverse > 4.0 * forward => Strand::Reverse,
        _ => Strand::Unstranded,
    });
    if from_star().next().is_some() {
        let name = ["unstranded", "forward-strand", "reverse-strand"][strand as usize];
        notices.push(match chosen {
            Some(_) => Notice::info(format!("STAR's {name} counts are used, as chosen.")),
            None => Notice::repair(format!(
                "STAR's {name} counts are used, judging by the reads on each strand; choose another strand if the library was made otherwise."
            )),
        });
    }
    strand
}
