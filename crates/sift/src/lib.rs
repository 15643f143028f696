//! Sift: an empirical Bayes model of which cell types each gene changes in. See `docs/methods/sift.md`.

mod answer;
mod batch;
mod cause;
mod describe;
mod design;
mod evidence;
mod fitter;
mod gene;
mod lanes;
mod layout;
mod learn;
mod link;
mod lobes;
mod mode;
mod overall;
mod patterns;
mod priors;
mod programmes;
mod quadratic;
mod reference;
mod report;
mod search;
mod shift;
mod size;
mod slab;
#[cfg(test)]
mod testing;

use cellsift_math::{dispatch, linalg, order, parallel, progress, stats, vectorised};
use cellsift_model::{about, notice, results, study};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::layout::Layout;
use crate::about::{About, MethodError};
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::study::Study;

pub const ABOUT: About = About {
    name: "Sift",
    summary: "Tells the mix from changes inside cells, and places those as finely as the data allow, with priors \
              learned from all genes.",
    citation: "cellsift's own; its manual has the method under Sift",
    caveat: Some(
        "Fold changes are shrunk towards zero by how doubtful they are. The FDR comes from the false sign \
         rates, not from the p-values.",
    ),
    overall_test: true,
    repeated: true,
    missing_values: true,
    check: size::check,
    max_cell_types: 25,
    cost: 1.2,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Adjust for hidden factors
    /// Finds what moves many genes together, removes its chance differences between the groups, and lists the
    /// rest as programmes. Without this, real studies give many false calls.
    pub hidden_factors: bool,
    /// # Mend the proportions
    /// When the hidden factors turn out to be error in the proportions, or a cell type that they leave out,
    /// corrects the proportions from the genes.
    pub refine_proportions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { hidden_factors: true, refine_proportions: true }
    }
}

impl Options {
    /// Sift has no other published form.
    pub fn published() -> Self {
        Self::default()
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    match &study.design.groups {
        Some(groups) if groups.tested.is_none() => overall::test(study, groups, options, progress),
        _ => compare(study, options, None, progress),
    }
}

/// [`run`], for a study so like that of an `earlier` answer that only the genes which may have changed there get rows.
pub fn rerun(
    study: &Study,
    options: &Options,
    earlier: &Effects,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let Some(earlier) = answer::log_factors_of(earlier) else { return run(study, options, progress) };
    ABOUT.admit(study, options)?;
    compare(study, options, Some(&earlier), progress)
}

/// Learning the priors takes about as long as fitting this many more genes.
pub fn learning_work(genes: f64) -> f64 {
    4.0 * genes.min(learn::GENES as f64)
}

/// Compares two groups, or the two ends of a numeric phenotype.
fn compare(
    study: &Study,
    options: &Options,
    earlier: Option<&[f64]>,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let mut layout = Layout::new(study);
    if layout.testable.is_empty() {
        let estimates = vec![Estimate::untested(Status::CellTypeAbsent); study.genes() * layout.types()];
        progress.advance(1.0)?;
        return Ok(Effects { estimates, ..Effects::empty(0, &study.cell_types) });
    }
    let learning = learning_work(study.genes() as f64);
    let learning = learning / (learning + study.genes() as f64);
    let priors = learn::learn(&mut layout, options, &progress.part(learning))?;
    let progress = &progress.part(1.0 - learning);
    if let Some(earlier) = earlier {
        return Ok(answer::of_likely_genes(study, &layout, &priors, earlier, progress)?);
    }
    let mut effects = answer::of_all_genes(study, &layout, &priors, progress)?;
    describe::fit(study, &layout, &priors, &mut effects);
    Ok(effects)
}
