//! The expression table and the sample sheet, joined by sample id.

use std::borrow::Cow;
use std::sync::Arc;

use super::kind::{Survey, undo_scale};
use super::samples::{Bulk, Sample, key_sheet};
use super::{
    DataError, DataRecipe, Dataset, InputFile, Inputs, Role, Scale, genes, per_sample, sheet, signature,
};
use crate::io::{Grid, Limit, Table};
use crate::notice::{Notice, count, list};
use crate::progress::Progress;
use crate::study::{DataKind, Expression, position_of};

impl Dataset {
    /// Shares the loaded matrix, unless it must be turned, summed or brought to the linear scale.
    pub fn join(inputs: &Inputs, recipe: &DataRecipe, progress: &Progress) -> Result<Self, DataError> {
        let files: Vec<&InputFile> = inputs.with_role(Role::Expression).collect();
        let table = expression_table(&files)?;
        let file = &table.file;
        let mut notices = file_notices(inputs, &table);
        let sheet = sample_sheet(inputs, &table)?;
        notices.extend(sheet.iter().flat_map(|sheet| sheet.notices.clone()));

        let bulk = Bulk::orient(&table, files[0], &known_samples(inputs, sheet.as_ref()), &mut notices);
        let samples = match &sheet {
            Some(sheet) => bulk.listed_samples(&table, sheet, &mut notices)?,
            None => bulk.all_samples(file, &mut notices)?,
        };
        files[0].content.limits.check(Limit::Samples, samples.len() as u64, file)?;
        let samples = without_dropped(samples, recipe, &mut notices);
        let mut rows = genes::gene_rows(&bulk.genes, file, &mut notices);
        if rows.is_empty() || samples.is_empty() {
            return Err(DataError::in_file(
                file,
                "no gene or no sample is left; check its header, its ids and the samples left out",
            ));
        }
        let columns: Vec<usize> = samples.iter().map(|sample| sample.column).collect();
        let expression = Expression::new(bulk.values.clone(), bulk.genes.clone())
            .select_genes(&rows)
            .select_samples(&columns);

        let mut values = Values::interpret(expression, recipe, file, progress, &mut notices)?;
        if let Some((merged, kept)) = genes::merge_repeats(&values.expression, values.kind, &mut notices) {
            rows = kept.iter().map(|&gene| rows[gene]).collect();
            values.survey = Survey::of(&merged, &progress.part(0.0))?;
            values.expression = merged;
        }

        let ids: Vec<String> = samples.iter().map(|sample| sample.id.clone()).collect();
        let sheet_rows: Vec<usize> = samples.iter().map(|sample| sample.row).collect();
        let mut sheet_columns =
            sheet.map(|sheet| sheet::columns(&sheet, &sheet_rows, recipe, &mut notices)).unwrap_or_default();
        sheet_columns.extend(sheet::assigned_column(&ids, &sheet_columns, recipe));
        Ok(Self {
            expression: values.expression,
            samples: ids,
            kind: values.kind,
            symbols: if bulk.transposed { None } else { genes::symbols(&table.annotations, &rows) },
            columns: sheet_columns,
            notices,
            unconfirmed_scale: values.suspected_scale.filter(|_| recipe.scale.is_none()),
            column_names: columns.iter().map(|&column| bulk.columns[column].clone()).collect(),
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
        Some(file) => Ok(Some(key_sheet(file.grid()?, file, table))),
        None => Ok(sheet::from_geo(table)),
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

fn without_dropped(mut samples: Vec<Sample>, recipe: &DataRecipe, notices: &mut Vec<Notice>) -> Vec<Sample> {
    let (mut dropped, mut unknown) = (Vec::new(), Vec::new());
    for name in &recipe.dropped_samples {
        match position_of(samples.iter().map(|sample| sample.id.as_str()), name) {
            Some(position) => dropped.push(samples[position].id.clone()),
            None => unknown.push(name),
        }
    }
    samples.retain(|sample| !dropped.contains(&sample.id));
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

/// The expression on a linear scale, with what is known of it.
struct Values {
    expression: Expression,
    survey: Survey,
    kind: DataKind,
    kind_reason: String,
    suspected_scale: Option<Scale>,
}

impl Values {
    fn interpret(
        mut expression: Expression,
        recipe: &DataRecipe,
        file: &str,
        progress: &Progress,
        notices: &mut Vec<Notice>,
    ) -> Result<Self, DataError> {
        let scale = recipe.scale.unwrap_or(Scale::Linear);
        let pass = progress.part(if scale == Scale::Linear { 1.0 } else { 1.0 / 3.0 });
        let mut survey = Survey::of(&expression, &pass)?;
        if survey.max.max(-survey.min) > 1e30 {
            return Err(DataError::in_file(
                file,
                "it has values beyond 1e30, which no measurement gives; correct them",
            ));
        }
        let suspected_scale = survey.suspected_scale(&expression);
        if scale != Scale::Linear {
            expression = undo_scale(&expression, scale, survey.max, file, &pass)?;
            survey = Survey::of(&expression, &pass)?;
            notices.push(Notice::repair(format!(
                "The {} in {file} were brought to the linear scale.",
                scale.describe()
            )));
        }
        let (found, reason) = survey.kind(&expression, scale);
        let (kind, reason) = recipe
            .kind
            .filter(|&kind| kind != found)
            .map_or((found, reason), |kind| (kind, "that was chosen"));
        let size =
            format!("{} and {}", count(expression.genes(), "row"), count(expression.samples(), "sample"));
        let kind_reason = match suspected_scale.filter(|_| recipe.scale.is_none()) {
            Some(scale) => format!(
                "The values look like {}: they are not whole numbers, and the largest is {:.1}.",
                scale.describe(),
                survey.max
            ),
            None => {
                survey.check_kind(kind, file)?;
                if survey.min < 0.0 {
                    notices.push(Notice::warning(format!("{file} has negative values, which no mixture of cells gives; were they centred or corrected?")));
                }
                format!("The values are taken as {}, because {reason}.", kind.describe())
            }
        };
        notices.push(Notice::info(format!("{file} gives {size}. {kind_reason}")));
        Ok(Self { expression, survey, kind, kind_reason, suspected_scale })
    }
}
