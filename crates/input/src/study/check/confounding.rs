//! Columns of the sheet that go with the groups, and are not in the model.

use super::{Finding, Remedy, Request, same_column};
use crate::io::is_among;
use crate::linalg::{LeastSquares, Matrix};
use crate::stats::random::order_by_id;
use crate::stats::tails::fisher_upper;
use crate::stats::{benjamini_hochberg, mean};
use crate::study::dataset::Plan;
use crate::study::{DataKind, Study, Values, Variable};

/// Shares of the tested variable's variance: above the first a column follows it, above the second nearly equals it.
pub(super) const FOLLOWS: f64 = 0.15;
const NEARLY_EQUALS: f64 = 0.6;
/// A column that is the groups under another name is a doubt only if it tells how samples were handled.
const TECHNICAL_WORDS: &str =
    "batch run plate lane flowcell chip slide site centre center lab date platform instrument kit operator";
/// The genes that are tested for a column's effect, and the share that must show one at an FDR of 5%.
const GENES: usize = 1000;
const MOVED: f64 = 0.02;

impl Request<'_> {
    pub(super) fn unmodelled_columns(&self, plan: &Plan) -> Vec<Finding> {
        let (used, first) = (self.design.columns(), &plan.studies[0]);
        let is_free = |variable: &&Variable| {
            let mut taken = used.iter().copied().chain(first.cell_types.iter().map(String::as_str));
            !taken.any(|name| same_column(name, &variable.name)) && !super::sex::is_sex_column(variable)
        };
        // Pairs already allow for whatever belongs to a subject.
        let is_paired = first.design.subjects.as_ref().is_some_and(|subjects| subjects.paired);
        let doubt = |variable: &Variable| {
            let columns = columns_of(variable)?;
            let share = plan.studies.iter().map(|study| explained(study, &columns)).fold(0.0, f64::max);
            let (name, tested) = (&variable.name, &first.design.variable);
            if share > 1.0 - 1e-9 {
                let is_technical =
                    name.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, TECHNICAL_WORDS));
                let text = format!(
                    "Column {name} determines {tested}, so no analysis can tell their effects apart. Confirm any finding \
                     in samples where they differ."
                );
                return is_technical.then(|| Finding::warning(text, []));
            }
            let how = match share {
                _ if share > NEARLY_EQUALS => format!("nearly equals {tested}"),
                _ if share > FOLLOWS && !is_paired && moves_genes(first, &columns) => {
                    format!("follows {tested}, and moves genes by itself")
                }
                _ => return None,
            };
            let text = format!(
                "Column {name} {how}: it accounts for {:.0}% of the variation in {tested}. Unless it is a consequence of \
                 {tested}, adjust for it, or its effects will be put down to {tested}.",
                100.0 * share
            );
            Some(Finding::warning(text, [Remedy::AddCovariate { column: name.clone() }]))
        };
        plan.variables.iter().filter(is_free).filter_map(doubt).collect()
    }
}

/// A number, or an indicator for each level but one. None for a constant, or a column more like ids than groups.
fn columns_of(variable: &Variable) -> Option<Vec<Vec<f64>>> {
    match &variable.values {
        // Samples are often numbered group by group.
        Values::Numbers(values) if is_numbering(values) => None,
        Values::Numbers(values) => Some(vec![values.clone()]),
        Values::Groups(factor) => (2..=(factor.codes.len() / 3).clamp(2, 50))
            .contains(&factor.levels.len())
            .then(|| (1..factor.levels.len()).map(|level| factor.indicator(level).collect()).collect()),
    }
}

fn is_numbering(values: &[f64]) -> bool {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let steps_of_one = sorted.windows(2).filter(|pair| pair[1] - pair[0] == 1.0).count();
    sorted.windows(2).all(|pair| pair[0] < pair[1]) && 4 * steps_of_one >= 3 * (values.len() - 1)
}

/// The largest share of a tested term's variance that `columns` explain, less what any columns would by chance.
pub(super) fn explained(study: &Study, columns: &[Vec<f64>]) -> f64 {
    let ones = vec![1.0; study.samples.len()];
    let Ok(solver) = LeastSquares::factor(&Matrix::from_rows(ones.len(), [&ones].into_iter().chain(columns)))
    else {
        return 0.0;
    };
    let mut projection = vec![0.0; solver.coefficients()];
    let share = |values: &[f64]| {
        solver.project(values, &mut projection);
        1.0 - solver.residual_squares(values, &projection)
            / solver.residual_df() as f64
            / crate::stats::variance(values)
    };
    study.design.tested.iter().map(|term| &term.values[..]).map(share).fold(0.0, f64::max)
}

/// Whether `columns` explain genes beyond the model's own terms.
fn moves_genes(study: &Study, columns: &[Vec<f64>]) -> bool {
    let (design, expression, samples) = (&study.design, &study.expression, study.samples.len());
    let genes = order_by_id(&expression.gene_names().collect::<Vec<_>>());
    let genes: Vec<usize> = genes.iter().copied().step_by(genes.len().div_ceil(GENES)).collect();
    let values = expression.select_genes(&genes).to_matrix();
    let is_log = study.kind != DataKind::Methylation;
    let typical = |row: &[f64]| if is_log { 0.1 * mean(row) } else { 0.0 };
    let scaled = |row: &[f64]| {
        let offset = typical(row);
        row.iter().map(|&value| if is_log { (value + offset).ln() } else { value }).collect::<Vec<f64>>()
    };
    let rows = values.iter_rows().map(scaled).filter(|row| row.iter().all(|value| value.is_finite()));
    let values = Matrix::from_rows(samples, rows);
    // The mean of the logarithms stands in for each sample's depth.
    let depth: Vec<f64> = (0..samples).map(|sample| values.column(sample).sum()).collect();

    let ones = vec![1.0; samples];
    let terms = design
        .tested
        .iter()
        .chain(&design.other_groups)
        .chain(design.covariates.iter().flat_map(|c| &c.terms));
    let all = [&ones]
        .into_iter()
        .chain(is_log.then_some(&depth))
        .chain(terms.map(|term| &term.values))
        .chain(columns);
    let Ok(solver) = LeastSquares::factor(&Matrix::from_rows(samples, all)) else { return false };
    let (size, added, df) = (solver.coefficients(), columns.len() as f64, solver.residual_df() as f64);
    let mut projection = vec![0.0; size];
    let p_value = |row: &[f64]| {
        solver.project(row, &mut projection);
        let gained: f64 = projection[size - columns.len()..].iter().map(|part| part * part).sum();
        fisher_upper(gained / added / (solver.residual_squares(row, &projection) / df), added, df)
    };
    let rates = benjamini_hochberg(&values.iter_rows().map(p_value).collect::<Vec<_>>());
    df > 0.0 && rates.iter().filter(|&&fdr| fdr < 0.05).count() as f64 > MOVED * rates.len() as f64
}
