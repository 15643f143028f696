//! The remedies for each reason why a study cannot be prepared or fitted.

use super::cell_types::{merge_or_drop, merge_rarest};
use super::{Finding, Remedy, Request, Severity};
use crate::study::dataset::{DataError, Plan, Scale};
use crate::study::{CovariateRole, DesignError, MixtureModel, Study};

impl Request<'_> {
    pub(super) fn refusal(&self, error: &DataError, plan: Option<&Plan>) -> Finding {
        let leave_out = |samples: &[String]| Remedy::DropSamples { samples: samples.to_vec() };
        let as_groups = |column: &String| Remedy::TreatAsGroups { column: column.clone() };
        let remedies = match (error, plan) {
            (DataError::UnconfirmedScale { suspected, .. }, _) => {
                let other = if *suspected == Scale::Log2 { Scale::Log2PlusOne } else { Scale::Log2 };
                [*suspected, other, Scale::Linear].map(|scale| Remedy::SetScale { scale }).to_vec()
            }
            (DataError::MissingProportions { samples, .. } | DataError::EmptySamples { samples }, _) => {
                vec![leave_out(samples)]
            }
            (DataError::TiedCellTypes { cell_types }, Some(plan)) => {
                merge_or_drop(cell_types, &plan.studies[0])
            }
            (DataError::NotANumber { column, sample, .. }, _) => {
                vec![leave_out(std::slice::from_ref(sample)), as_groups(column)]
            }
            (DataError::AllGenesFiltered, _) => vec![Remedy::KeepLowCounts],
            (DataError::Design(DesignError::NotGroups { column }), _) => vec![as_groups(column)],
            (
                DataError::Design(
                    DesignError::ConstantCovariate { column, .. }
                    | DesignError::UsedTwice { column }
                    | DesignError::NoSuchColumn { column, .. },
                ),
                _,
            ) => self.stop_using(column).into_iter().collect(),
            (DataError::Design(error), Some(plan)) => {
                let mut studies = plan
                    .studies
                    .iter()
                    .map(|study| Study { design: study.design.without_subjects(), ..study.whole_tissue() });
                let failing = studies.find(|study| MixtureModel::check(study).is_err());
                failing.map(|study| model_remedies(error, &study, CovariateRole::Shared)).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        Finding { severity: Severity::Blocks, text: sentence(error), remedies }
    }

    fn stop_using(&self, column: &str) -> Option<Remedy> {
        if self.design.covariates.iter().any(|choice| super::same_column(&choice.column, column)) {
            return Some(Remedy::DropCovariate { column: column.to_owned() });
        }
        self.design
            .subject
            .as_ref()
            .filter(|subject| super::same_column(subject, column))
            .map(|_| Remedy::IgnoreSubject)
    }
}

/// The changes that let `study` be fitted, or failing that, those that bring it nearer.
pub(super) fn model_remedies(error: &DesignError, study: &Study, role: CovariateRole) -> Vec<Remedy> {
    let without = |position: usize| {
        let mut simpler = study.clone();
        let column = simpler.design.covariates.remove(position).name;
        (Remedy::DropCovariate { column }, simpler)
    };
    let unpaired =
        study.design.subjects.iter().filter(|subjects| subjects.paired).map(|_| {
            (Remedy::IgnoreSubject, Study { design: study.design.without_subjects(), ..study.clone() })
        });
    let simpler: Vec<(Remedy, Study)> =
        (0..study.design.chosen_covariates().len()).map(without).chain(unpaired).collect();
    let outcome = |study: &Study| MixtureModel::new(study, role).err();
    let helpful = |helps: &dyn Fn(Option<DesignError>) -> bool| -> Vec<Remedy> {
        simpler.iter().filter(|(_, study)| helps(outcome(study))).map(|(remedy, _)| remedy.clone()).collect()
    };
    let mut remedies = helpful(&|error| error.is_none());
    if remedies.is_empty() {
        remedies = helpful(&|other| other.as_ref() != Some(error));
    }
    if let DesignError::CollinearCellTypes { cell_types } = error {
        let named: Vec<&str> = cell_types.split(", ").flat_map(|names| names.split(" and ")).collect();
        let involved: Vec<String> =
            study.cell_types.iter().filter(|name| named.contains(&name.as_str())).cloned().collect();
        remedies.extend(merge_or_drop(&involved, study));
    }
    if remedies.is_empty() || matches!(error, DesignError::TooFewSamples { .. }) {
        remedies.splice(..0, merge_rarest(study));
    }
    remedies
}

/// An error's message with a capital and a full stop.
fn sentence(error: &DataError) -> String {
    let text = error.to_string();
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}
