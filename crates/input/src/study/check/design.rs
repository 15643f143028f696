//! Designs that can be fitted, but perhaps not well.

use super::cell_types::merge_rarest;
use super::refusals::model_remedies;
use super::{Finding, Remedy, Request, same_column};
use crate::io::is_among;
use crate::linalg::{LeastSquares, Matrix};
use crate::notice::count;
use crate::stats::variance;
use crate::study::dataset::Plan;
use crate::study::{Covariate, CovariateRole, DesignError, MixtureModel, Study, Term, Variable};

const SUBJECT_WORDS: &str = "subject subjectid patient patientid donor donorid individual participant person mouse animal pair \
    sample biosample specimen";
/// With fewer samples for each coefficient than this, standard errors are large and poorly estimated.
const SAMPLES_PER_COEFFICIENT: usize = 3;
/// The share of the tested variable's variance that a covariate may explain before it is worth a word.
const CONFOUNDED: f64 = 0.6;

impl Request<'_> {
    pub(super) fn design_doubts(&self, plan: &Plan) -> Vec<Finding> {
        let mut found: Vec<Finding> =
            plan.studies.iter().filter(|_| !self.has_profiles()).find_map(strain).into_iter().collect();
        found.extend(self.lone_levels(plan));
        let design = &plan.studies[0].design;
        for covariate in design.chosen_covariates() {
            let tested = plan.studies.iter().flat_map(|study| &study.design.tested);
            let share = tested.map(|term| explained(term, covariate)).fold(0.0, f64::max);
            if share > CONFOUNDED {
                let (name, variable) = (&covariate.name, &design.variable);
                let text = format!(
                    "{name} accounts for {:.0}% of the variation in {variable}. Adjusting for it leaves little to test; \
                     not adjusting may put its effects down to {variable}.",
                    100.0 * share
                );
                found.push(Finding::warning(text, [Remedy::DropCovariate { column: name.clone() }]));
            }
        }
        found
    }

    /// A level that one sample has, among levels that many have, is often a slip of the pen.
    fn lone_levels(&self, plan: &Plan) -> Vec<Finding> {
        let mut found = Vec::new();
        let names = self.design.covariates.iter().map(|choice| &choice.column).chain([&self.design.group]);
        for variable in names.filter_map(|name| Variable::find(&plan.variables, name).ok()) {
            let Some(factor) =
                variable.factor().ok().filter(|factor| 3 * factor.levels.len() <= factor.codes.len())
            else {
                continue;
            };
            for (level, label) in factor.levels.iter().enumerate() {
                if let [sample] = factor.members(level).collect::<Vec<_>>()[..] {
                    let id = &plan.studies[0].samples[sample];
                    let text = format!(
                        "Only sample {id} has {label:?} in column {}; is it spelt right?",
                        variable.name
                    );
                    found.push(Finding::warning(text, [Remedy::DropSamples { samples: vec![id.clone()] }]));
                }
            }
        }
        found
    }

    /// A column named like a subject in which values repeat, though the design treats samples as independent.
    pub(super) fn repeated_subjects(&self, plan: &Plan) -> Option<Finding> {
        let is_subject = |variable: &&Variable| {
            let words = variable.name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
            let named = words.clone().any(|word| is_among(word, SUBJECT_WORDS));
            named
                && words
                    .into_iter()
                    .all(|word| is_among(word, SUBJECT_WORDS) || is_among(word, "id no nr number code name"))
                && !same_column(&variable.name, &self.design.group)
        };
        let repeated = |variable: &Variable| {
            let subjects = variable.as_factor().levels.len();
            (2..plan.kept.len()).contains(&subjects).then_some((variable.name.clone(), subjects))
        };
        let (column, subjects) = plan.variables.iter().filter(is_subject).find_map(repeated)?;
        let is_modelled = self.design.subject.is_some()
            || self.design.covariates.iter().any(|choice| same_column(&choice.column, &column));
        let text = format!(
            "Column {column} has only {subjects} different values for {}. Samples from one subject are not \
             independent, and treating them so gives p-values that are too small.",
            count(plan.kept.len(), "sample")
        );
        (!is_modelled).then(|| Finding::warning(text, [Remedy::UseSubject { column }]))
    }
}

/// A model that some methods cannot fit, or that has few samples for its size.
fn strain(study: &Study) -> Option<Finding> {
    // Advice is not worth a wait: a method that cannot serve so large a design says so when it is chosen.
    if !MixtureModel::is_quick(study, CovariateRole::PerCellType) {
        return None;
    }
    // A small study is no fault: it is answered at the levels that it can reach.
    if let Err(DesignError::TooFewSamples { .. } | DesignError::SmallGroup { .. }) =
        MixtureModel::check(study)
    {
        return None;
    }
    let failure = |role: CovariateRole, methods: &str| {
        MixtureModel::new(study, role).map_err(|error| {
            Finding::warning(
                format!("Methods that {methods} cannot run, because {error}."),
                model_remedies(&error, study, role),
            )
        })
    };
    let lean = failure(CovariateRole::Shared, "give each subject a level of its own");
    let model = match lean
        .and_then(|model| failure(CovariateRole::PerCellType, "adjust within each cell type").map(|_| model))
    {
        Ok(model) => model,
        Err(finding) => return Some(finding),
    };
    let subjects = study.design.paired_subjects().saturating_sub(1);
    let (samples, coefficients) = (study.samples.len(), model.coefficients.len());
    let text = format!(
        "There are {samples} samples for {coefficients} coefficients, so only large changes can be found. \
         Fewer cell types or covariates give more power."
    );
    let drops = study
        .design
        .chosen_covariates()
        .iter()
        .map(|covariate| Remedy::DropCovariate { column: covariate.name.clone() });
    (samples - subjects < SAMPLES_PER_COEFFICIENT * (coefficients - subjects))
        .then(|| Finding::warning(text, merge_rarest(study).into_iter().chain(drops)))
}

/// The share of the variance of `tested` that the covariate explains.
fn explained(tested: &Term, covariate: &Covariate) -> f64 {
    let ones = vec![1.0; tested.values.len()];
    let columns =
        Matrix::from_rows(ones.len(), covariate.terms.iter().map(|term| &term.values).chain([&ones]));
    let Ok(solver) = LeastSquares::factor(&columns) else { return 0.0 };
    let mut projection = vec![0.0; columns.rows()];
    solver.project(&tested.values, &mut projection);
    1.0 - solver.residual_squares(&tested.values, &projection)
        / (variance(&tested.values) * (ones.len() - 1) as f64)
}
