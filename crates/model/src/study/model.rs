//! The linear model of a mixture: a design's columns multiplied by each cell type's proportion.

use std::ops::Range;

use super::{Covariate, CovariateRole, DesignError, Groups, Study, Term};
use crate::linalg::{Dependent, LeastSquares, Matrix};
use crate::notice::list;

/// What one coefficient of a [`MixtureModel`] stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficient {
    /// None for a main effect, shared by all cell types.
    pub cell_type: Option<usize>,
    /// The sample sheet column that it comes from; None for a cell type's baseline.
    pub variable: Option<String>,
    /// Its multiplier in a typical sample of the reference group.
    pub typical: f64,
}

/// The columns `[P, adjusting terms × P, main effects, tested terms × P]`, without an intercept.
///
/// Columns that say nothing are left out: those of a cell type in a group that lacks it.
#[derive(Clone, Debug)]
pub struct MixtureModel {
    /// A design column in each row. The first K are the proportions, and the tested ones come last.
    pub columns: Matrix,
    pub coefficients: Vec<Coefficient>,
    /// For each cell type, the positions of its tested coefficients; none if it cannot be tested.
    pub tested: Vec<Vec<usize>>,
    pub solver: LeastSquares,
    multipliers: Matrix,
}

impl MixtureModel {
    /// Refuses a study in which a regression cannot tell every cell type's effect. Subjects are left to the
    /// methods, which model them differently.
    pub fn check(study: &Study) -> Result<(), DesignError> {
        let study = Study { design: study.design.without_subjects(), ..study.clone() };
        let Err(error) = Self::new(&study, CovariateRole::Shared) else { return Ok(()) };
        // In a group with fewer samples than there are cell types, any proportions are tied.
        let sizes = study.design.groups.iter().flat_map(|Groups { factor, .. }| {
            factor.levels.iter().enumerate().map(|(level, name)| (factor.members(level).count(), name))
        });
        let cell_types = study.cell_types.len();
        match (sizes.min(), error) {
            (Some((samples, level)), DesignError::CollinearCellTypes { .. }) if samples < cell_types => {
                Err(DesignError::SmallGroup { level: level.clone(), samples, cell_types })
            }
            (_, error) => Err(error),
        }
    }

    /// Whether [`Self::new`] would take no more than a moment. Its time is cubic in the pairs and in a factor's levels.
    pub fn is_quick(study: &Study, role: CovariateRole) -> bool {
        const MOST_STEPS: f64 = 2e8;
        let (design, types) = (&study.design, study.cell_types.len());
        let of_covariate = |covariate: &Covariate| match covariate.role.unwrap_or(role) {
            CovariateRole::Shared => covariate.terms.len(),
            CovariateRole::PerCellType => covariate.terms.len() * types,
        };
        let columns = (1 + design.tested.len() + design.other_groups.len()) * types
            + design.covariates.iter().map(of_covariate).sum::<usize>()
            + design.paired_subjects();
        study.samples.len() as f64 * (columns as f64).powi(2) <= MOST_STEPS
    }

    /// Covariates for which the user chose no role get `role`.
    pub fn new(study: &Study, role: CovariateRole) -> Result<Self, DesignError> {
        let (samples, types) = (study.samples.len(), study.cell_types.len());
        let terms = study.design.terms(role);
        let mut builder = Builder {
            study,
            columns: Vec::new(),
            multipliers: vec![vec![1.0; samples]; types],
            coefficients: Vec::new(),
        };
        for k in 0..types {
            builder.columns.push(study.proportions.column(k).collect());
            builder.coefficients.push(Coefficient { cell_type: Some(k), variable: None, typical: 1.0 });
        }
        for term in &terms.per_cell_type {
            (0..types).for_each(|k| _ = builder.add_interaction(term, k));
        }
        for term in &terms.shared {
            builder.add(term, None, term.values.clone());
        }
        let (comparable, absent): (Vec<_>, Vec<_>) = (0..types).partition(|&k| study.is_comparable(k));
        for term in &study.design.tested {
            absent.iter().for_each(|&k| _ = builder.add_interaction(term, k));
        }
        builder.drop_redundant_subjects();
        let mut tested = vec![Vec::new(); types];
        for term in &study.design.tested {
            comparable.iter().for_each(|&k| tested[k].extend(builder.add_interaction(term, k)));
        }

        let Builder { columns, multipliers, coefficients, .. } = builder;
        if samples <= columns.len() {
            return Err(DesignError::TooFewSamples { samples, coefficients: columns.len() });
        }
        let [columns, multipliers] = [columns, multipliers].map(|rows| Matrix::from_rows(samples, rows));
        match LeastSquares::factor(&columns) {
            Ok(solver) => Ok(Self { columns, coefficients, tested, solver, multipliers }),
            Err(Dependent(involved)) => Err(explain(study, involved.iter().map(|&j| &coefficients[j]))),
        }
    }

    /// The positions of all tested coefficients.
    pub fn all_tested(&self) -> Range<usize> {
        self.coefficients.len() - self.tested.iter().map(Vec::len).sum::<usize>()..self.coefficients.len()
    }

    /// For each coefficient, its multiplier in each sample's own level of its cell type; 0 for a main effect.
    pub fn multipliers(&self) -> &Matrix {
        &self.multipliers
    }

    /// Weights on the coefficients that give the level of `cell_type` in a typical reference sample.
    pub fn reference_level(&self, cell_type: usize) -> Vec<f64> {
        let applies = |c: &Coefficient| c.cell_type.is_none_or(|k| k == cell_type);
        self.coefficients.iter().map(|c| if applies(c) { c.typical } else { 0.0 }).collect()
    }
}

struct Builder<'a> {
    study: &'a Study,
    columns: Vec<Vec<f64>>,
    multipliers: Vec<Vec<f64>>,
    coefficients: Vec<Coefficient>,
}

impl Builder<'_> {
    fn add(&mut self, term: &Term, cell_type: Option<usize>, column: Vec<f64>) -> usize {
        self.multipliers.push(cell_type.map_or_else(|| vec![0.0; column.len()], |_| term.values.clone()));
        self.columns.push(column);
        self.coefficients.push(Coefficient {
            cell_type,
            variable: Some(term.variable.clone()),
            typical: self.typical(term),
        });
        self.columns.len() - 1
    }

    /// Subjects can be nested in strata or groups, and then only those in the comparison are typical of it.
    fn typical(&self, term: &Term) -> f64 {
        let design = &self.study.design;
        let paired = design.subjects.as_ref().is_some_and(|subjects| subjects.paired);
        let mut main_effects = design.covariates[design.chosen_covariates().len()..].iter();
        let is_main_effect = main_effects.any(|covariate| covariate.terms.contains(term));
        if !paired || design.tested.contains(term) || design.other_groups.contains(term) || is_main_effect {
            return term.typical;
        }
        mean_in_comparison(self.study, term)
    }

    /// Subjects' own levels include whatever is constant within a subject, such as sex or a stratum.
    fn drop_redundant_subjects(&mut self) {
        let Some(subjects) = self.study.design.subjects.as_ref().filter(|subjects| subjects.paired) else {
            return;
        };
        let is_subject = |c: &Coefficient| c.variable.as_ref() == Some(&subjects.name);
        while let Err(Dependent(involved)) =
            LeastSquares::factor(&Matrix::from_rows(self.study.samples.len(), &self.columns))
            && let Some(&last) = involved.iter().rfind(|&&j| is_subject(&self.coefficients[j]))
        {
            self.columns.remove(last);
            self.multipliers.remove(last);
            self.coefficients.remove(last);
        }
    }

    fn add_interaction(&mut self, term: &Term, k: usize) -> Option<usize> {
        let column: Vec<f64> =
            self.study.proportions.column(k).zip(&term.values).map(|(p, x)| p * x).collect();
        // A cell type that some samples lack can repeat its own earlier columns; that is no fault of the design.
        if self.study.proportions.column(k).any(|p| p == 0.0) {
            let own = self.columns.iter().zip(&self.coefficients).filter(|(_, c)| c.cell_type == Some(k));
            let own = Matrix::from_rows(column.len(), own.map(|(values, _)| values).chain([&column]));
            if LeastSquares::factor(&own).is_err() && !self.repeats_everywhere(term, k) {
                return None;
            }
        }
        Some(self.add(term, Some(k), column))
    }

    /// Whether `term` is confounded in cell types that every sample has too, which is a fault.
    fn repeats_everywhere(&self, term: &Term, k: usize) -> bool {
        let design = &self.study.design;
        let in_model = |other: &&Term| {
            let named =
                |c: &Coefficient| c.cell_type == Some(k) && c.variable.as_ref() == Some(&other.variable);
            other.variable != term.variable && self.coefficients.iter().any(named)
        };
        let others = design.covariates.iter().flat_map(|c| &c.terms).filter(in_model).map(|t| &t.values);
        let ones = vec![1.0; term.values.len()];
        LeastSquares::factor(&Matrix::from_rows(ones.len(), others.chain([&ones, &term.values]))).is_err()
    }
}

/// The mean of `term` over the samples that are compared.
pub fn mean_in_comparison(study: &Study, term: &Term) -> f64 {
    let inside = |&sample: &usize| study.design.in_stratum(sample);
    let everyone = || (0..study.samples.len()).filter(inside).collect();
    let compared: Vec<usize> = study.design.sides().map_or_else(everyone, |sides| sides.concat());
    compared.iter().map(|&sample| term.values[sample]).sum::<f64>() / compared.len() as f64
}

fn explain<'a>(study: &Study, involved: impl Iterator<Item = &'a Coefficient>) -> DesignError {
    let (mut variables, mut cell_types) = (Vec::new(), Vec::new());
    for coefficient in involved {
        variables.extend(coefficient.variable.clone().filter(|name| !variables.contains(name)));
        cell_types.extend(
            coefficient.cell_type.map(|k| &study.cell_types[k]).filter(|name| !cell_types.contains(name)),
        );
    }
    if variables.iter().all(|variable| *variable == study.design.variable) {
        DesignError::CollinearCellTypes { cell_types: list(cell_types) }
    } else {
        DesignError::Confounded { variables: list(variables) }
    }
}
