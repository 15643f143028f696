//! The studies that Sift can serve.

use super::layout::{Layout, Span};
use crate::about::MethodError;
use crate::notice::list;
use crate::study::{Covariate, CovariateRole, DesignError, Study};

/// With a reference, the mix costs no samples, and this many a group give a gene's noise.
const FEWEST_WITH_REFERENCE: usize = 3;

/// Each gene's time is cubic in the covariates' columns, and each thread's memory quadratic.
const MOST_COLUMNS: usize = 500;

/// Priors would give an answer to a design that the data cannot support, so it is refused here.
pub fn check(study: &Study) -> Result<(), MethodError> {
    let (design, members) = (&study.design, Layout::members(study));
    let refuse = |reason: String| Err(MethodError::Unsuitable(reason));
    let mut is_member = vec![false; study.samples.len()];
    members.iter().for_each(|&sample| is_member[sample] = true);
    let compared = |level: usize| {
        design
            .groups
            .iter()
            .flat_map(|groups| groups.factor.members(level))
            .filter(|&sample| is_member[sample])
            .count()
    };
    let levels = design.groups.iter().flat_map(|groups| 0..groups.factor.levels.len());
    let smallest = levels.map(compared).filter(|&size| size > 0).min().unwrap_or(members.len() / 2);
    if smallest < 2 {
        return refuse(format!(
            "it needs two samples on each side of {}; leave out the level that has one",
            design.label()
        ));
    }
    if members.len() < 2 * FEWEST_WITH_REFERENCE {
        return refuse(format!(
            "it needs {} samples to tell the mix from changes inside cells",
            2 * FEWEST_WITH_REFERENCE
        ));
    }

    let columns_of = |covariate: &Covariate| match covariate.role {
        Some(CovariateRole::PerCellType) => covariate.terms.len() * study.cell_types.len(),
        _ => covariate.terms.len(),
    };
    if design.covariates.iter().map(columns_of).sum::<usize>() > MOST_COLUMNS {
        return refuse(format!(
            "its covariates may have {MOST_COLUMNS} effects in all; merge levels, or name the subject"
        ));
    }
    let terms: Vec<_> = design.covariates.iter().flat_map(|covariate| &covariate.terms).collect();
    let column = |values: &[f64]| members.iter().map(|&sample| values[sample]).collect::<Vec<f64>>();
    // Within the compared samples, covariates may repeat one another; only the tested terms must stand out.
    let mut span = Span::default();
    let held = terms.iter().filter_map(|term| span.add(column(&term.values))).count();
    let is_guided = study.reference.is_some() && smallest >= FEWEST_WITH_REFERENCE;
    let coefficients =
        held + 1 + design.tested.len() + if is_guided { 0 } else { study.cell_types.len() - 1 };
    if members.len() <= coefficients {
        return Err(DesignError::TooFewSamples { samples: members.len(), coefficients }.into());
    }
    if design.tested.iter().all(|term| span.add(column(&term.values)).is_some()) {
        Ok(())
    } else if held == 0 {
        refuse(format!(
            "{} is the same in all the samples that are compared; choose another column or level",
            design.variable
        ))
    } else {
        let names = design.covariates.iter().map(|covariate| &covariate.name).chain([&design.variable]);
        Err(DesignError::Confounded { variables: list(names) }.into())
    }
}
