//! One comparison of two sides, as the columns that every gene's fit shares.

use super::link::Link;
use crate::about::MethodError;
use crate::linalg::Matrix;
use crate::linalg::simd::{add_scaled, dot};
use crate::stats::{mean, variance};
use crate::study::{CovariateRole, DataKind, Expression, Factor, Study};

pub struct Layout {
    /// The samples that are compared, by their place in the study. Everything else here is of these alone.
    pub members: Vec<usize>,
    pub expression: Expression,
    pub link: Link,
    pub counts: bool,
    /// A row for each cell type.
    pub proportions: Matrix,
    /// Whether the genes have been used to mend the proportions.
    pub refined: bool,
    /// Each sample's place between the reference side (0) and the tested side (1).
    pub position: Vec<f64>,
    /// The place at whose levels each sample's noise is reckoned. For methylation it is the same for all: a site that
    /// follows a genotype has clusters of values, and a side that happened to lie low would get so small a variance
    /// that its upper cluster passed for outliers.
    pub noise_position: Vec<f64>,
    /// The units of a numeric phenotype between the two sides; None for groups.
    pub span: Option<f64>,
    /// Standardised covariates, with the cell type they act in unless they act on the whole tissue.
    pub covariates: Vec<(Vec<f64>, Option<usize>)>,
    /// The samples of each subject that has several.
    pub subjects: Vec<Vec<usize>>,
    /// The cell types that are present on both sides.
    pub testable: Vec<usize>,
}

impl Layout {
    pub fn new(study: &Study) -> Result<Self, MethodError> {
        let design = &study.design;
        let inside = |&sample: &usize| design.in_stratum(sample);
        let samples: Vec<usize> = match design.sides() {
            Some(sides) if sides.iter().any(|side| side.len() < 2) => {
                return Err(MethodError::Unsuitable(format!(
                    "Sift needs at least two samples on each side of {}; leave out the level that has one",
                    design.label()
                )));
            }
            Some(sides) => sides.concat(),
            None => (0..study.samples.len()).filter(inside).collect(),
        };
        let select = |values: &[f64]| -> Vec<f64> { samples.iter().map(|&i| values[i]).collect() };

        let tested = select(&design.tested[0].values);
        let lowest = tested.iter().copied().fold(f64::INFINITY, f64::min);
        let span = tested.iter().map(|value| value - lowest).fold(0.0, f64::max);
        if span == 0.0 {
            let message = format!("{} is the same in all the samples that are compared", design.variable);
            return Err(MethodError::Unsuitable(format!("{message}; choose another column or level")));
        }

        let types = study.cell_types.len();
        let mut covariates = Vec::new();
        for covariate in &design.covariates {
            let terms = covariate.terms.iter().map(|term| select(&term.values));
            for column in standardised(terms) {
                match covariate.role {
                    Some(CovariateRole::PerCellType) => {
                        covariates.extend((0..types).map(|k| (column.clone(), Some(k))));
                    }
                    _ => covariates.push((column, None)),
                }
            }
        }

        let repeated = |factor: &Factor| {
            let mut members = vec![Vec::new(); factor.levels.len()];
            samples.iter().enumerate().for_each(|(i, &sample)| members[factor.codes[sample]].push(i));
            members.into_iter().filter(|members| members.len() > 1).collect()
        };
        let position: Vec<f64> = tested.iter().map(|value| (value - lowest) / span).collect();
        let link = if study.kind == DataKind::Methylation { Link::Logit } else { Link::Log };
        Ok(Self {
            expression: study.expression.select_samples(&samples),
            link,
            counts: study.kind == DataKind::Counts,
            proportions: study.proportions.select_rows(&samples).transposed(),
            noise_position: match link {
                Link::Logit => vec![mean(&position); position.len()],
                Link::Log => position.clone(),
            },
            position,
            span: design.groups.is_none().then_some(span),
            covariates,
            subjects: design.subjects.as_ref().map_or_else(Vec::new, |subjects| repeated(&subjects.factor)),
            testable: (0..types).filter(|&k| study.is_comparable(k)).collect(),
            members: samples,
            refined: false,
        })
    }

    pub fn samples(&self) -> usize {
        self.position.len()
    }

    pub fn types(&self) -> usize {
        self.proportions.rows()
    }

    /// Variance components: each cell type, the whole tissue, shot noise and a constant.
    pub fn components(&self) -> usize {
        self.types() + 3
    }
}

/// Uncorrelated columns of mean 0 and variance 1 with the span of one covariate's `terms`.
///
/// A prior that treats them alike then does not depend on which level was left out.
fn standardised(terms: impl Iterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut columns: Vec<Vec<f64>> = Vec::new();
    for mut column in terms {
        let (centre, whole) = (mean(&column), variance(&column));
        column.iter_mut().for_each(|value| *value -= centre);
        for known in &columns {
            let overlap = dot(known, &column) / dot(known, known);
            add_scaled(&mut column, -overlap, known);
        }
        let left = variance(&column);
        if left > 1e-12 * whole && left > 1e-24 * centre * centre {
            columns.push(column.iter().map(|value| value / left.sqrt()).collect());
        }
    }
    columns
}
