//! What stands in the way of an analysis, or casts doubt on it, in plain words and with remedies.

mod cell_types;
mod confounding;
mod design;
mod outliers;
mod overview;
mod refusals;
mod remedy;
mod sex;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use overview::*;
pub use remedy::*;

use super::DesignRecipe;
use super::dataset::{DataRecipe, Dataset, Plan, Proportions};
use crate::order::Order;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Nothing can run.
    Blocks,
    Warns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Finding {
    pub severity: Severity,
    pub text: String,
    /// Alternatives, the most advisable first.
    pub remedies: Vec<Remedy>,
}

impl Finding {
    fn warning(text: String, remedies: impl IntoIterator<Item = Remedy>) -> Self {
        Self { severity: Severity::Warns, text, remedies: remedies.into_iter().collect() }
    }
}

/// The request that is being checked.
struct Request<'a> {
    dataset: &'a Dataset,
    proportions: Option<&'a Proportions>,
    recipe: &'a DataRecipe,
    design: &'a DesignRecipe,
}

/// Blocking findings come first, and there is one exactly when [`Dataset::prepare`] would refuse the same arguments.
/// A design that only some methods cannot fit gets a warning.
pub fn findings(
    dataset: &Dataset,
    proportions: Option<&Proportions>,
    recipe: &DataRecipe,
    design: &DesignRecipe,
) -> Vec<Finding> {
    let request = Request { dataset, proportions, recipe, design };
    let mut found = Vec::new();
    found.extend(dataset.check_scale().err().map(|error| request.refusal(&error, None)));
    match Plan::new(dataset, proportions, recipe, design) {
        Err(error) => found.push(request.refusal(&error, None)),
        Ok(plan) => {
            match plan.check_model().and_then(|()| Ok(plan.screen(dataset, recipe).check_any_gene()?)) {
                Err(error) => found.push(request.refusal(&error, Some(&plan))),
                Ok(()) => found.extend(request.design_doubts(&plan)),
            }
            found.extend(request.unmodelled_columns(&plan));
            found.extend(request.sex_doubts(&plan));
            found.extend(request.repeated_subjects(&plan));
            found.extend(request.cell_type_doubts(&plan));
        }
    }
    found.extend(request.outlying_samples());
    found.order_by_key(|finding| finding.severity);
    found
}
