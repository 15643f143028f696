//! An outcome weighed up: agreement between methods, pathways and checks on chance.

mod agreement;
mod calls;
mod checks;
mod consensus;
mod manhattan;
mod pathway_views;
mod pathways;
mod scatter;

pub use agreement::*;
pub use calls::*;
pub use checks::*;
pub use consensus::*;
pub use manhattan::*;
pub use pathway_views::*;
pub use pathways::*;
pub use scatter::*;

use serde::Serialize;
use ts_rs::TS;

use super::{AnalysisError, Comparison, Fit, Outcome};
use crate::methods::Method;

/// What the page needs to offer choices about one method's results.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct FitFacts {
    pub method: Method,
    pub cell_types: Vec<String>,
    /// Whether those are the study's cell types, so that it can be compared with other methods.
    pub comparable: bool,
    /// Whether it uses given proportions.
    pub perturbable: bool,
    pub seconds: f64,
}

impl Outcome {
    pub fn fit_facts(&self, comparison: usize) -> Result<Vec<FitFacts>, AnalysisError> {
        let comparison = comparison_at(self, comparison)?;
        let facts = |fit: &Fit| FitFacts {
            method: fit.method,
            cell_types: fit.effects.cell_types.clone(),
            comparable: is_comparable(comparison, fit),
            perturbable: fit.method.about().needs_proportions,
            seconds: fit.seconds,
        };
        Ok(comparison.fits.iter().map(facts).collect())
    }
}

/// A method that finds its own cell types has none in common with the others.
fn is_comparable(comparison: &Comparison, fit: &Fit) -> bool {
    fit.method.about().needs_proportions && fit.effects.cell_types == comparison.study.cell_types
}

fn missing(what: &str) -> AnalysisError {
    AnalysisError::Recipe(format!("these results have no {what}"))
}

fn comparison_at(outcome: &Outcome, position: usize) -> Result<&Comparison, AnalysisError> {
    outcome.comparisons.get(position).ok_or_else(|| missing("such comparison"))
}

fn fit_of(comparison: &Comparison, method: Method) -> Result<&Fit, AnalysisError> {
    let fit = comparison.fits.iter().find(|fit| fit.method == method);
    fit.ok_or_else(|| missing(&format!("fit by {}", method.about().name)))
}

/// A tested gene, as the user knows it.
#[derive(Clone, Copy)]
struct Gene<'a> {
    /// Its position in the outcome's list of all genes.
    listed: usize,
    id: &'a str,
    symbol: Option<&'a str>,
}

impl<'a> Gene<'a> {
    /// In the order of the methods' estimates.
    fn tested(outcome: &'a Outcome) -> Vec<Self> {
        let genes = &outcome.genes;
        let gene = |listed: usize| Self {
            listed,
            id: &genes.ids[listed],
            symbol: genes.symbols.as_ref().map(|all| &all[listed][..]).filter(|symbol| !symbol.is_empty()),
        };
        (0..genes.ids.len()).filter(|&listed| genes.tested[listed].is_ok()).map(gene).collect()
    }

    fn name(self) -> &'a str {
        self.symbol.unwrap_or(self.id)
    }
}
