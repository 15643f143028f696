//! The samples, cell types and comparisons of an analysis: all that can be settled without reading a gene.

use std::collections::HashMap;

use super::proportions::unusable_row;
use super::{DataError, DataRecipe, Dataset, Proportions, SheetColumn};
use crate::linalg::simd::dot;
use crate::linalg::{Dependent, LeastSquares, Matrix};
use crate::notice::{Notice, list};
use crate::study::{
    DataKind, Design, DesignError, DesignRecipe, Lineages, MixtureModel, Study, Variable, position_of,
};

/// A cell type is tied to others if they leave less than this share of its length unexplained.
/// That is as much as rounding to a tenth of a percent leaves of an exact tie.
const TIED: f64 = 3e-3;

pub(in crate::study) struct Plan {
    /// Positions among the dataset's samples.
    pub kept: Vec<usize>,
    /// With every gene, and a depth of 1.
    pub studies: Vec<Study>,
    pub variables: Vec<Variable>,
    pub absent_cell_types: Vec<String>,
    pub notices: Vec<Notice>,
}

impl Plan {
    pub fn new(
        dataset: &Dataset,
        proportions: Option<&Proportions>,
        recipe: &DataRecipe,
        design: &DesignRecipe,
    ) -> Result<Self, DataError> {
        let mut notices = Vec::new();
        let used = used_columns(dataset, design)?;
        let kept = complete_samples(dataset, &used, chosen_samples(dataset, recipe, design), &mut notices)?;
        let samples: Vec<String> = kept.iter().map(|&sample| dataset.samples[sample].clone()).collect();
        let mut variables = Vec::new();
        for column in &dataset.columns {
            match column.variable(&kept, &dataset.samples) {
                Some(Ok(variable)) => variables.push(variable),
                Some(Err(error)) if used.iter().any(|used| used.name == column.name) => return Err(error),
                _ => {}
            }
        }
        let (cell_types, shares, absent_cell_types) = match proportions {
            Some(proportions) => shares_of(&samples, proportions)?,
            None => (vec!["bulk".to_owned()], Matrix::filled(samples.len(), 1, 1.0), Vec::new()),
        };
        let study = |design| Study {
            expression: dataset.expression.select_samples(&kept),
            kind: dataset.kind,
            samples: samples.clone(),
            cell_types: cell_types.clone(),
            proportions: shares.clone(),
            design,
            signature_genes: None,
            reference: None,
            proportion_errors: None,
            lineages: Lineages::of(&cell_types, None),
        };
        check_level_counts(&variables, design, samples.len())?;
        let studies: Vec<Study> = Design::comparisons(&variables, design)?.into_iter().map(study).collect();
        for study in &studies {
            let lacking = (0..cell_types.len()).filter(|&k| !study.is_comparable(k)).map(|k| &cell_types[k]);
            let lacking = list(lacking);
            if !lacking.is_empty() {
                notices.push(Notice::warning(format!(
                    "Not tested for {}, being absent from a whole group: {lacking}.",
                    study.design.label()
                )));
            }
        }
        Ok(Self { kept, studies, variables, absent_cell_types, notices })
    }

    /// Refuses a design in which not even the whole tissue can be tested. Each method checks its own needs.
    pub fn check_model(&self) -> Result<(), DataError> {
        let first = &self.studies[0];
        if let Some(tied) = tied_cell_types(&first.proportions, TIED) {
            return Err(DataError::TiedCellTypes {
                cell_types: tied.iter().map(|&k| first.cell_types[k].clone()).collect(),
            });
        }
        for study in &self.studies {
            MixtureModel::check(&study.whole_tissue())?;
        }
        Ok(())
    }
}

fn used_columns<'a>(dataset: &'a Dataset, design: &DesignRecipe) -> Result<Vec<&'a SheetColumn>, DataError> {
    if dataset.columns.is_empty() {
        return Err(DataError::NoGroups);
    }
    let names = || dataset.columns.iter().map(|column| column.name.as_str());
    if design.group.is_empty() {
        let problem = format!("no column is plainly the one to compare; choose among {}", list(names()));
        return Err(DataError::Unusable(problem));
    }
    let find = |name: &str| {
        let missing = || DesignError::NoSuchColumn { column: name.to_owned(), available: list(names()) };
        Ok(&dataset.columns[position_of(names(), name).ok_or_else(missing)?])
    };
    design.columns().into_iter().map(find).collect()
}

/// The samples that are not left out, and that are in the stratum if there is one: the others play no part at all.
fn chosen_samples(dataset: &Dataset, recipe: &DataRecipe, design: &DesignRecipe) -> Vec<usize> {
    let ids = &dataset.samples;
    let kept =
        Vec::from_iter((0..ids.len()).filter(|&sample| !recipe.dropped_samples.contains(&ids[sample])));
    // A stratum that does not exist is left to the design to refuse.
    let inside = design.within.as_ref().and_then(|stratum| {
        let names = dataset.columns.iter().map(|column| column.name.as_str());
        let column = &dataset.columns[position_of(names, &stratum.column)?];
        let labelled = Vec::from_iter(kept.iter().copied().filter(|&sample| column.values[sample].is_some()));
        let variable = column.variable(&labelled, ids)?.ok()?;
        let members = variable.factor().ok()?.members(variable.level(&stratum.level).ok()?);
        Some(Vec::from_iter(members.map(|at| labelled[at])))
    });
    inside.unwrap_or(kept)
}

/// Those of `kept` that have a value in every column that the design uses.
fn complete_samples(
    dataset: &Dataset,
    used: &[&SheetColumn],
    mut kept: Vec<usize>,
    notices: &mut Vec<Notice>,
) -> Result<Vec<usize>, DataError> {
    let ids = &dataset.samples;
    for column in used {
        if let Some(clash) = &column.clash {
            return Err(clash.clone().into());
        }
        let lacking = list(
            kept.extract_if(.., |sample| column.values[*sample].is_none())
                .map(|sample| &ids[sample])
                .collect::<Vec<_>>(),
        );
        if kept.is_empty() {
            return Err(DataError::Unusable(format!(
                "no sample is left with a value for {}; fill the column in, or do without it",
                column.name
            )));
        }
        if !lacking.is_empty() {
            let marks =
                if column.marks.is_empty() { String::new() } else { format!(" ({})", list(&column.marks)) };
            let is_alike = |&sample: &usize| column.values[sample] == column.values[kept[0]];
            if std::ptr::eq(*column, used[0]) && kept.iter().all(is_alike) {
                return Err(DataError::Unusable(format!(
                    "column {:?} has the one value {:?}, and no value{marks} for {lacking}; give that group a name",
                    column.name,
                    column.values[kept[0]].as_deref().unwrap_or_default()
                )));
            }
            notices.push(Notice::warning(format!(
                "Left out, having no value{marks} for {}: {lacking}.",
                column.name
            )));
        }
    }
    let is_empty = |&&sample: &&usize| {
        dataset.missing_values()[sample] as usize == dataset.expression.genes()
            || dataset.kind == DataKind::Counts && dataset.totals()[sample] == 0.0
    };
    let empty: Vec<String> = kept.iter().filter(is_empty).map(|&sample| ids[sample].clone()).collect();
    if empty.is_empty() { Ok(kept) } else { Err(DataError::EmptySamples { samples: empty }) }
}

/// A column of ids would make a comparison of every sample, which is slow to build and cannot be fitted.
fn check_level_counts(
    variables: &[Variable],
    design: &DesignRecipe,
    samples: usize,
) -> Result<(), DataError> {
    let tested = Variable::find(variables, &design.group)?;
    match tested.factor().map(|factor| factor.levels.len()) {
        Ok(levels) if levels > 50 || levels > 4 && levels == samples => Err(DataError::Unusable(format!(
            "column {:?} has {levels} different values among {samples} samples, too many to be groups; choose another column, or treat it as numbers",
            tested.name
        ))),
        _ => Ok(()),
    }
}

/// The cell types that these samples have, their shares, and the cell types that none has.
fn shares_of(
    samples: &[String],
    proportions: &Proportions,
) -> Result<(Vec<String>, Matrix, Vec<String>), DataError> {
    let table = &proportions.table;
    let usable = |row: &usize| {
        table.values.row(*row).iter().all(|share| share.is_finite())
            && table.values.row(*row).iter().any(|&share| share > 0.0)
    };
    let rows: HashMap<&String, usize> =
        (0..table.rows.len()).filter(usable).map(|row| (&table.rows[row], row)).collect();
    let missing: Vec<String> = samples.iter().filter(|id| !rows.contains_key(id)).cloned().collect();
    if !missing.is_empty() {
        let start = unusable_row(&missing[0]);
        let cause =
            proportions.notices.iter().find_map(|notice| notice.text.strip_prefix(&start)?.strip_suffix('.'));
        return Err(DataError::MissingProportions { samples: missing, cause: cause.map(str::to_owned) });
    }
    let shares = table.values.select_rows(&samples.iter().map(|id| rows[id]).collect::<Vec<_>>());
    let (present, absent): (Vec<usize>, Vec<usize>) =
        (0..shares.cols()).partition(|&k| shares.column(k).any(|share| share > 0.0));
    let names = |types: &[usize]| types.iter().map(|&k| table.columns[k].clone()).collect();
    Ok((names(&present), shares.select_columns(&present), names(&absent)))
}

/// Cell types of which one is a combination of the others, but for `tolerance` of its length.
/// None also if there are too few samples to tell.
pub(in crate::study) fn tied_cell_types(proportions: &Matrix, tolerance: f64) -> Option<Vec<usize>> {
    let (samples, types) = (proportions.rows(), proportions.cols());
    if samples <= 2 * types {
        return None;
    }
    let mut columns = proportions.transposed();
    for k in 0..types {
        let length = dot(columns.row(k), columns.row(k)).sqrt();
        columns.row_mut(k).iter_mut().for_each(|share| *share /= length);
    }
    let inverse = match LeastSquares::factor(&columns) {
        Ok(solver) => solver.covariance(),
        Err(Dependent(involved)) => return Some(involved),
    };
    // The diagonal holds the reciprocals of what the others leave unexplained, and its column their weights.
    let worst = (0..types).max_by(|&a, &b| inverse[(a, a)].total_cmp(&inverse[(b, b)]))?;
    let (inflation, is_involved) =
        (inverse[(worst, worst)], |weight: f64| weight.abs() > (10.0 * tolerance).min(0.15));
    (inflation.sqrt() * tolerance > 1.0)
        .then(|| (0..types).filter(|&k| is_involved(inverse[(k, worst)] / inflation)).collect())
}
