//! Which file is which, from what each holds and from the ids that they share.

use std::collections::HashSet;

use super::file::Shape;
use super::inputs::can_share_role;
use super::matching::overlap;
use super::share_columns::{is_fit_column, name_several_methods};
use super::{InputFile, Role, per_sample};
use crate::io::{Table, is_among, is_annotation_heading, plain_name};

pub(super) const SHEET_HEADINGS: &str = "group condition treatment status disease diagnosis phenotype genotype case age sex \
    gender batch subject donor patient time timepoint tissue";
const GENE_HEADINGS: &str = "gene genes geneid genename genesymbol symbol idref probe probeid cpg ensembl";
const CELL_HEADINGS: &str = "cell cells cellid cellname barcode barcodes cellbarcode";
const LABEL_HEADINGS: &str =
    "celltype celltypes cluster clusters seuratclusters label labels annotation ident";
/// How words in the names of cell types begin.
const CELL_TYPE_STEMS: &str = "cell cd4 cd8 nk mono neutro gran macro lymph dendri eosino baso mast plasma treg neuro \
    astro oligo microglia endo fibro epithel immune stroma hepato adipo";

/// No study has more samples than this, so a longer axis is of genes or cells.
const MOST_SAMPLES: usize = 20_000;

/// Gives each file its role, and returns the role that each would have if no other had it.
pub(super) fn assign(files: &mut [InputFile]) -> Vec<Role> {
    let mut roles: Vec<Option<Role>> =
        files.iter().map(|file| file.choices.role.or_else(|| own_role(file))).collect();
    // Proportions with a column of groups beside them are the sheet, unless there is a plain one.
    let has_shares =
        |index: usize| files[index].choices.role.is_none() && files[index].table().is_some_and(are_shares);
    let sheets = (0..files.len()).filter(|&index| roles[index] == Some(Role::Samples));
    let (with_shares, plain): (Vec<usize>, Vec<usize>) = sheets.partition(|&index| has_shares(index));
    if !plain.is_empty() && !roles.contains(&Some(Role::Proportions)) {
        with_shares.into_iter().for_each(|index| roles[index] = Some(Role::Proportions));
    }
    if roles.contains(&None) {
        place_matrices(files, &mut roles);
    }
    let roles: Vec<Role> = roles.into_iter().map(|role| role.unwrap_or(Role::Expression)).collect();
    let ranks = ranks(files, &roles);
    let is_beaten = |own: usize| {
        (0..files.len()).any(|other| {
            roles[other] == roles[own]
                && ranks[other] > ranks[own]
                && !can_share_role(&files[own], &files[other])
        })
    };
    let beaten: Vec<bool> = (0..files.len()).map(is_beaten).collect();
    for ((file, role), beaten) in files.iter_mut().zip(&roles).zip(beaten) {
        file.role = Some(*role).filter(|_| !beaten);
    }
    roles
}

/// Of two files with one role, a chosen one wins, then one that fits the other files, then the later.
fn ranks(files: &[InputFile], roles: &[Role]) -> Vec<(bool, bool, bool, usize)> {
    let having = |role: Role| (0..files.len()).filter(move |&index| roles[index] == role);
    let is_one_sample = |index: &usize| files[*index].table().is_some_and(per_sample::is_one_sample);
    let single_samples = having(Role::Expression).filter(is_one_sample).count();
    let is_whole = |index: usize| single_samples > 1 || !is_one_sample(&index);
    let bulk = having(Role::Expression)
        .max_by_key(|&index| (files[index].choices.role.is_some(), is_whole(index), index));
    let has_its_samples = |index: usize| {
        let (Some(table), Some(bulk)) = (files[index].table(), bulk.and_then(|bulk| files[bulk].table()))
        else {
            return false;
        };
        let sides = [&table.ids[..], &table.columns]
            .into_iter()
            .chain(table.annotations.iter().take(5).map(|column| &column.cells[..]));
        sides.into_iter().any(|ids| overlap(ids, &bulk.columns).max(overlap(ids, &bulk.ids)) > 1)
    };
    let has_groups = |index: usize| {
        roles[index] == Role::Samples
            && files[index].table().is_none_or(|table| has_heading(table, SHEET_HEADINGS))
    };
    let fits = |index: usize| match roles[index] {
        Role::Expression => is_whole(index),
        role @ (Role::Samples | Role::Proportions) => having(role).count() > 1 && has_its_samples(index),
        _ => true,
    };
    (0..files.len())
        .map(|index| (files[index].choices.role.is_some(), fits(index), has_groups(index), index))
        .collect()
}

/// The role that a file shows by itself; None for a plain matrix of numbers.
pub(super) fn own_role(file: &InputFile) -> Option<Role> {
    let table = match &file.content.shape {
        Shape::Table(table) => table,
        Shape::Unparsed(role) => return Some(*role),
        Shape::Hdf5 | Shape::MatrixMarket | Shape::Barcodes | Shape::Features => return Some(Role::Cells),
    };
    if are_cell_labels(table) {
        Some(Role::CellLabels)
    } else if are_shares(table) && !has_heading(table, SHEET_HEADINGS) || is_stacked(table) {
        Some(Role::Proportions)
    } else if is_sheet(table) {
        Some(Role::Samples)
    } else {
        per_sample::is_one_sample(table).then_some(Role::Expression)
    }
}

pub(super) fn has_heading(table: &Table, words: &str) -> bool {
    let names = table.annotations.iter().map(|column| &column.name).chain(table.columns.iter().take(200));
    names.into_iter().any(|name| is_among(name, words))
}

pub(super) fn is_stacked(table: &Table) -> bool {
    [&table.ids[..], &table.columns].iter().any(|names| names.len() < 1000 && name_several_methods(names))
}

fn are_cell_labels(table: &Table) -> bool {
    let names_samples =
        plain_name(&table.corner).starts_with("sample") || has_heading(table, "group condition");
    let is_labelled = has_heading(table, LABEL_HEADINGS)
        || table.annotations.iter().any(|column| plain_name(&column.name).contains("celltype"));
    let many = table.ids.len() > MOST_SAMPLES / 10;
    table.columns.len() < 100
        && (is_among(&table.corner, CELL_HEADINGS) && (is_labelled || many && !table.annotations.is_empty())
            || is_labelled && (many || !names_samples))
}

/// Whether the rows or the columns mostly sum to 1 or to 100.
fn are_shares(table: &Table) -> bool {
    let (rows, columns) = (table.ids.len(), table.columns.len());
    if rows.min(columns) < 2 || rows.min(columns) > 200 || rows.max(columns) > MOST_SAMPLES {
        return false;
    }
    let (mut row_sums, mut column_sums) = (vec![0.0; rows], vec![0.0; columns]);
    for column in (0..columns).filter(|&column| !is_fit_column(&table.columns[column])) {
        for (row, value) in table.values.column(column).enumerate() {
            row_sums[row] += value;
            column_sums[column] += value;
        }
    }
    let mostly_whole = |sums: &[f64]| {
        let near = |whole: f64| sums.iter().filter(|&sum| (sum / whole - 1.0).abs() < 0.03).count();
        5 * near(1.0).max(near(100.0)) >= 4 * sums.len()
    };
    columns <= 200 && mostly_whole(&row_sums) || rows <= 200 && mostly_whole(&column_sums)
}

/// Words under a heading such as "group", and hardly any numbers.
pub(super) fn is_plainly_a_sheet(table: &Table) -> bool {
    let has_groups = table.annotations.iter().any(|column| is_among(&column.name, SHEET_HEADINGS));
    has_groups && table.columns.len() < 5 && is_sheet(table)
}

fn is_sheet(table: &Table) -> bool {
    if table.ids.len() > MOST_SAMPLES
        || is_among(&table.corner, GENE_HEADINGS)
        || !table.has_header && table.ids.len() > 500
    {
        return false;
    }
    let repeats = |cells: &[String]| 2 * cells.iter().collect::<HashSet<_>>().len() <= cells.len();
    let groups = table
        .annotations
        .iter()
        .filter(|column| !is_annotation_heading(&column.name) && repeats(&column.cells));
    // Two sheet-like names, or one in a narrow table: a gene or a sample could have one by chance.
    let named = |name: &&String| is_among(name, SHEET_HEADINGS);
    let names = table
        .annotations
        .iter()
        .map(|column| &column.name)
        .chain(&table.columns)
        .take(500)
        .filter(named)
        .count();
    let is_transposed = table.ids.len() < 50 && table.ids.iter().any(|id| is_among(id, "group condition"));
    table.columns.is_empty()
        || is_transposed
        || names > usize::from(table.columns.len() > 30)
        || 10 * groups.count() >= table.columns.len() && table.ids.len() < 2_000
}

/// Tells the plain matrices apart: one is the expression, and the others are known by what they share with it.
fn place_matrices(files: &[InputFile], roles: &mut [Option<Role>]) {
    let with = |roles: &[Option<Role>], role: Option<Role>| -> Vec<usize> {
        (0..files.len()).filter(|&index| roles[index] == role).collect()
    };
    let sheet = with(roles, Some(Role::Samples)).pop().and_then(|index| files[index].grid().ok());
    let samples: Vec<&str> = sheet.map(|grid| grid.column(grid.id_column).collect()).unwrap_or_default();
    let cells = with(roles, Some(Role::CellLabels)).pop().and_then(|index| files[index].table());
    let mut matrices: Vec<(usize, &Table)> =
        with(roles, None).into_iter().filter_map(|index| Some((index, files[index].table()?))).collect();
    matrices.retain(|&(index, table)| {
        let are_cells =
            cells.is_some_and(|cells| 2 * shared(&table.columns, &cells.ids) > table.columns.len());
        roles[index] = are_cells.then_some(Role::Cells);
        !are_cells
    });

    let has = |table: &Table, samples: &[&str]| {
        let found = overlap(&table.columns, samples).max(overlap(&table.ids, samples));
        found > 0 && 2 * found >= samples.len().min(table.columns.len()).min(table.ids.len())
    };
    let settled = with(roles, Some(Role::Expression));
    let likeliest = || {
        let merit = |table: &Table| (!names_cell_types(table), has(table, &samples), table.values.count());
        matrices.iter().max_by_key(|(_, table)| merit(table)).map(|&(_, table)| table)
    };
    let Some(bulk) = settled.last().and_then(|&index| files[index].table()).or_else(likeliest) else {
        return;
    };
    let bulk_samples = if bulk.columns.len() <= bulk.ids.len() { &bulk.columns[..] } else { &bulk.ids[..] };
    let bulk_samples: Vec<&str> = bulk_samples.iter().map(String::as_str).collect();
    for (index, table) in matrices {
        let (short, long) =
            (table.ids.len().min(table.columns.len()), table.ids.len().max(table.columns.len()));
        let of_samples = has(table, &bulk_samples) || has(table, &samples);
        let is_bulk = std::ptr::eq(table, bulk);
        let of_genes = is_bulk
            || 2 * shared(&table.ids, &bulk.ids) > table.ids.len() && bulk.ids.len() >= bulk.columns.len();
        let are_types = names_cell_types(table);
        roles[index] = Some(match () {
            () if short > 100 || is_bulk && !are_types => Role::Expression,
            () if of_samples && !of_genes && long <= MOST_SAMPLES => Role::Proportions,
            () if is_bulk && long < 100 => Role::Proportions,
            () if is_bulk && of_samples => Role::Expression,
            () if are_types || !of_samples && short <= 40 => Role::Signature,
            () => Role::Expression,
        });
    }
}

/// How many of `names` are spelt exactly like one of `others`.
fn shared(names: &[String], others: &[String]) -> usize {
    let names: HashSet<&String> = names.iter().collect();
    others.iter().filter(|other| names.contains(other)).count()
}

/// Whether the shorter side of the table is labelled with several kinds of cells.
pub(super) fn names_cell_types(table: &Table) -> bool {
    let names = if table.columns.len() <= table.ids.len() { &table.columns[..] } else { &table.ids[..] };
    let stem_of = |name: &String| {
        let name = name.to_lowercase();
        let begins_word =
            |stem: &&str| name.split(|c: char| !c.is_alphanumeric()).any(|word| word.starts_with(stem));
        CELL_TYPE_STEMS.split(' ').rev().find(begins_word)
    };
    let stems: Vec<&str> = names.iter().take(100).filter_map(stem_of).collect();
    // Samples of sorted cells repeat a few names many times.
    let distinct = stems.iter().collect::<HashSet<_>>().len();
    names.len() <= 100 && distinct > 1 && 3 * stems.len() >= names.len() && 4 * distinct >= stems.len()
}
