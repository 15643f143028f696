//! The expression table and the sample sheet, joined by sample id.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::id_column::{heading, may_hold_ids};
use super::kind::Survey;
use super::listing::orient_sheet;
use super::samples::{Bulk, Sample};
use super::share_rows::Naming;
use super::values::Values;
use super::{
    DataError, DataRecipe, Dataset, InputFile, Inputs, Role, SheetColumn, Unpaired, genes, per_sample,
    replicates, sheet, signature, sites,
};
use crate::io::{Grid, Limit, Table, has_word};
use crate::notice::{Notice, list};
use crate::progress::Progress;
use crate::study::{Expression, position_of};

impl Dataset {
    /// Shares the loaded matrix, unless it must be turned, summed or brought to the linear scale.
    pub fn join(inputs: &Inputs, recipe: &DataRecipe, progress: &Progress) -> Result<Self, DataError> {
        let files: Vec<&InputFile> = inputs.with_role(Role::Expression).collect();
        let table = expression_table(&files)?;
        let file = &table.file;
        let mut notices = file_notices(inputs, &table);
        let mut sheet = sample_sheet(inputs, &table)?;
        notices.extend(sheet.iter().flat_map(|sheet| sheet.notices.clone()));

        let bulk = Bulk::orient(&table, files[0], &known_samples(inputs, sheet.as_ref()), &mut notices)?;
        let (samples, unpaired) = match &mut sheet {
            Some(sheet) => bulk.listed_samples(&table, sheet, recipe, &mut notices)?,
            None => (bulk.all_samples(file, &mut notices)?, Unpaired::default()),
        };
        files[0].content.limits.check(Limit::Samples, samples.len() as u64, file)?;
        let samples = without_dropped(samples, &bulk, recipe, &mut notices);
        let mut rows = genes::gene_rows(&bulk.genes, file, &mut notices);
        if rows.is_empty() || samples.is_empty() {
            return Err(DataError::in_file(
                file,
                "no gene or no sample is left; check its header, its ids and the samples left out",
            ));
        }
        let runs = replicates::without_copies(samples, &bulk, &rows, &mut notices);
        let columns: Vec<usize> = runs.iter().map(|sample| sample.column).collect();
        let expression = Expression::of(bulk.values.clone(), bulk.genes.clone())
            .select_genes(&rows)
            .select_samples(&columns);

        let mut values = Values::interpret(expression, recipe, file, progress, &mut notices)?;
        let groups = replicates::by_specimen(&runs);
        if groups.len() < runs.len() {
            let headings = sheet.iter().flat_map(|sheet| specimen_headings(sheet, &runs, &groups));
            notices.push(replicates::merging_notice(&runs, &groups, &bulk, &Vec::from_iter(headings)));
            table.matrix()?;
            values.expression =
                replicates::merge_runs(&values.expression, &groups, values.kind, &progress.part(0.0))?;
            values.survey = Survey::of(&values.expression, &progress.part(0.0))?;
        }
        if let Some((merged, kept)) =
            genes::merge_repeats(&values.expression, values.kind, file, &mut notices)?
        {
            rows = kept.iter().map(|&gene| rows[gene]).collect();
            values.survey = Survey::of(&merged, &progress.part(0.0))?;
            values.expression = merged;
        }

        let name =
            |run: &Sample| if groups.len() < runs.len() { run.specimen.clone() } else { run.id.clone() };
        let ids: Vec<String> = groups.iter().map(|group| name(&runs[group[0]])).collect();
        let rows_of = |group: &Vec<usize>| group.iter().flat_map(|&run| runs[run].rows.clone()).collect();
        let sheet_rows: Vec<Vec<usize>> = groups.iter().map(rows_of).collect();
        let mut sheet_columns = sheet
            .as_ref()
            .map(|sheet| sheet::columns(sheet, &ids, &sheet_rows, recipe, &mut notices))
            .unwrap_or_default();
        sheet_columns.extend(sheet::assigned_column(&ids, &sheet_columns, recipe));
        notices.extend(unknown_columns(inputs, sheet.as_ref(), &sheet_columns, recipe));
        let by_column = |sample: usize| {
            groups[sample].iter().map(|&run| bulk.columns[runs[run].column].as_str()).collect()
        };
        let mut namings =
            vec![naming(None, ids.len(), &by_column), naming(None, ids.len(), &|sample| vec![&ids[sample]])];
        namings.extend(sheet.iter().flat_map(|sheet| sheet_namings(sheet, &sheet_rows)));
        let symbols = if bulk.transposed { None } else { genes::symbols(&table.annotations, &rows) };
        let symbols = symbols.or_else(|| genes::symbols_in_ids(&values.expression));
        let read_sites = |file| sites::read(file, &values.expression, &progress.part(0.0), &mut notices);
        let sites = inputs.with_role(Role::Sites).next().map(read_sites).transpose()?;
        Ok(Self {
            expression: values.expression,
            samples: ids,
            kind: values.kind,
            symbols: sites.as_ref().and_then(|sites| sites.genes.clone()).or(symbols),
            loci: sites.map(|sites| sites.loci),
            columns: sheet_columns,
            notices,
            unconfirmed_scale: values.suspected_scale.filter(|_| recipe.scale.is_none()),
            unpaired,
            namings,
            is_centred: values.is_centred,
            file: file.clone(),
            kind_reason: values.kind_reason,
            suspected_scale: values.suspected_scale,
            survey: values.survey,
            overview: Arc::default(),
        })
    }
}

fn expression_table<'a>(files: &[&'a InputFile]) -> Result<Cow<'a, Table>, DataError> {
    let table = files.first().ok_or(DataError::NoExpression)?.numbers()?;
    let names_its_sample = files.len() == 1 && table.has_header && table.columns.len() == 1;
    if per_sample::is_one_sample(table) && !names_its_sample {
        return Ok(Cow::Owned(per_sample::join(files)?));
    }
    table.check_header()?;
    Ok(Cow::Borrowed(table))
}

fn file_notices(inputs: &Inputs, table: &Table) -> Vec<Notice> {
    let mut notices: Vec<Notice> = table.notices.iter().cloned().chain(table.annotation_notice()).collect();
    notices.extend(inputs.parts().filter_map(InputFile::part_notice));
    let unused: Vec<&str> =
        inputs.files().iter().filter(|file| file.role.is_none()).map(InputFile::name).collect();
    if !unused.is_empty() {
        notices
            .push(Notice::warning(format!("Not used, as another file has the same role: {}.", list(unused))));
    }
    let signatures = inputs.with_role(Role::Signature).filter_map(|file| signature::read(file).ok());
    notices.extend(signatures.flat_map(|(_, notices)| notices));
    notices
}

fn sample_sheet(inputs: &Inputs, table: &Table) -> Result<Option<Grid>, DataError> {
    match inputs.with_role(Role::Samples).next() {
        Some(file) => Ok(Some(orient_sheet(file.grid()?, file, table))),
        None => Ok(table.sheet.clone()),
    }
}

/// Names that may be sample ids, by which the expression table is oriented.
fn known_samples<'a>(inputs: &'a Inputs, sheet: Option<&'a Grid>) -> Vec<&'a str> {
    let in_proportions = || {
        let tables = inputs.with_role(Role::Proportions).filter_map(InputFile::table);
        tables.flat_map(|table| table.ids.iter().chain(&table.columns)).map(String::as_str).collect()
    };
    sheet.map_or_else(in_proportions, |sheet| sheet.column(sheet.id_column).collect())
}

fn naming<'a>(heading: Option<String>, samples: usize, names_of: &dyn Fn(usize) -> Vec<&'a str>) -> Naming {
    let named = |sample: usize| names_of(sample).into_iter().map(move |name| (name.to_owned(), sample));
    let (names, samples) = (0..samples).flat_map(named).unzip();
    Naming { heading, names, samples }
}

/// The sheet's columns in which no two samples share a value, so that another file may go by them.
fn sheet_namings<'a>(sheet: &'a Grid, rows: &'a [Vec<usize>]) -> impl Iterator<Item = Naming> + 'a {
    let named = |column: usize| {
        let names_of = |sample: usize| {
            let mut names: Vec<&str> = rows[sample].iter().map(|&row| sheet.rows[row].cell(column)).collect();
            let mut seen = HashSet::from([""]);
            names.retain(|name| seen.insert(name));
            names
        };
        let own = naming(Some(heading(&sheet.header[column], column)), rows.len(), &names_of);
        let are_distinct = own.names.iter().collect::<HashSet<_>>().len() == own.names.len();
        (are_distinct && !own.names.is_empty() && may_hold_ids(&sheet.header[column], &own.names))
            .then_some(own)
    };
    (0..sheet.header.len().min(200)).filter(|&column| !sheet.header[column].is_empty()).filter_map(named)
}

/// The sheet's columns that group the runs just as they were grouped.
fn specimen_headings<'a>(sheet: &'a Grid, runs: &[Sample], groups: &[Vec<usize>]) -> Vec<&'a String> {
    let groups_alike = |&column: &usize| {
        let cell = |run: usize| sheet.rows[runs[run].rows[0]].cell(column);
        groups.iter().all(|group| group.iter().all(|&run| cell(run) == cell(group[0])))
            && groups.iter().map(|group| cell(group[0])).collect::<HashSet<_>>().len() == groups.len()
    };
    let columns = (0..sheet.header.len()).filter(|&column| column != sheet.id_column).filter(groups_alike);
    columns
        .map(|column| &sheet.header[column])
        .filter(|name| has_word(name, "sample experiment accession library"))
        .collect()
}

/// Names the columns that the recipe has a setting for, but no file has.
fn unknown_columns(
    inputs: &Inputs,
    sheet: Option<&Grid>,
    columns: &[SheetColumn],
    recipe: &DataRecipe,
) -> Option<Notice> {
    let tables = inputs.with_role(Role::Proportions).filter_map(InputFile::table);
    let in_tables = tables.flat_map(|table| {
        let texts = table.annotations.iter().chain(&table.row_numbers).map(|column| &column.name);
        texts.chain(&table.columns).chain([&table.corner]).map(|name| heading(name, 0))
    });
    let in_sheet =
        sheet.iter().flat_map(|sheet| sheet.header.iter().enumerate().map(|(at, name)| heading(name, at)));
    let known: Vec<String> =
        columns.iter().map(|column| column.name.clone()).chain(in_sheet).chain(in_tables).collect();
    let named = recipe.id_columns.iter().chain(recipe.column_types.keys());
    let unknown = list(named.filter(|name| position_of(known.iter().map(String::as_str), name).is_none()));
    (!unknown.is_empty()).then(|| {
        Notice::warning(format!("There is no column called {unknown}, so that setting has no effect."))
    })
}

/// A name may be of a sample, or of one of its runs.
fn without_dropped(
    mut samples: Vec<Sample>,
    bulk: &Bulk,
    recipe: &DataRecipe,
    notices: &mut Vec<Notice>,
) -> Vec<Sample> {
    let (mut dropped, mut unknown) = (Vec::new(), Vec::new());
    let all: Vec<[String; 3]> = samples
        .iter()
        .map(|own| [&own.specimen, &own.id, &bulk.columns[own.column]].map(String::clone))
        .collect();
    for name in &recipe.dropped_samples {
        let found = |way: usize| {
            Some((way, &all[position_of(all.iter().map(|names| names[way].as_str()), name)?][way]))
        };
        match (0..3).find_map(found) {
            Some((way, name)) => {
                samples.retain(|own| [&own.specimen, &own.id, &bulk.columns[own.column]][way] != name);
                dropped.push(name);
            }
            None => unknown.push(name),
        }
    }
    if !dropped.is_empty() {
        notices.push(Notice::repair(format!("Left out, as asked: {}.", list(dropped))));
    }
    if !unknown.is_empty() {
        notices.push(Notice::warning(format!(
            "Could not leave out {}: the study has no such sample.",
            list(unknown)
        )));
    }
    samples
}
