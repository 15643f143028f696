//! Hits that survive: the same analysis with error added to the proportions.

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finished, RobustnessOptions, Wanted};
use crate::linalg::Matrix;
use crate::linalg::simd::sum;
use crate::methods::MethodError;
use crate::progress::Progress;
use crate::results::{Estimate, Extra};
use crate::stats::random::{order_by_id, stream};
use crate::study::Study;

/// A hit is called stable if it survives in at least this share of the runs.
pub const STABLE_SHARE: f64 = 0.8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PerturbationCheck {
    /// The perturbed runs that the method could serve.
    pub runs: u32,
    pub fdr: f64,
    pub proportion_error: f64,
    pub cell_types: Vec<StableHits>,
    /// Every call of the real run, in the order of its estimates.
    pub hits: Vec<HitSurvival>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct StableHits {
    pub cell_type: String,
    pub hits: u32,
    /// The hits that survive in at least [`STABLE_SHARE`] of the runs.
    pub stable: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct HitSurvival {
    /// Positions among the study's genes and cell types.
    pub gene: usize,
    pub cell_type: usize,
    /// The share of runs in which it is still a call, with the same sign.
    pub share: f64,
}

impl PerturbationCheck {
    /// A column for the results of a study of `genes` genes: each hit's share, and NaN elsewhere.
    pub fn column(&self, genes: usize) -> Extra {
        let types = self.cell_types.len();
        let mut shares = vec![f64::NAN; genes * types];
        self.hits.iter().for_each(|hit| shares[hit.gene * types + hit.cell_type] = hit.share);
        Extra::new(
            "survival",
            "The share of runs with perturbed proportions in which the hit remains.",
            shares,
        )
    }
}

/// Finds how often each of a run's hits survives error in the proportions.
pub fn perturb_proportions(
    run: Finished,
    options: &RobustnessOptions,
    progress: &Progress,
) -> Result<PerturbationCheck, MethodError> {
    let about = run.method.about();
    if !about.needs_proportions {
        return Err(MethodError::Unsuitable(format!(
            "{} does not use given proportions, so there are none to perturb; shuffle the labels instead",
            about.name
        )));
    }
    let (real, types) = (&run.effects.estimates, run.effects.cell_types.len());
    let mut hits: Vec<(usize, u32)> =
        (0..real.len()).filter(|&i| options.calls(&real[i])).map(|i| (i, 0)).collect();
    // A test without a direction has no effect, and so no sign to lose.
    let falls = |estimate: &Estimate| estimate.effect < 0.0;
    let studies = (0..options.runs as usize)
        .map(|task| Study { proportions: perturbed(run.study, options, task), ..run.study.clone() });
    let runs = run.rerun(studies, Wanted::Hits, progress, |effects| {
        for (i, survived) in &mut hits {
            let again = &effects.estimates[*i];
            *survived += u32::from(options.calls(again) && falls(again) == falls(&real[*i]));
        }
    })?;

    let survival = |(i, survived): (usize, u32)| HitSurvival {
        gene: i / types,
        cell_type: i % types,
        share: f64::from(survived) / f64::from(runs),
    };
    let hits: Vec<HitSurvival> = hits.into_iter().map(survival).collect();
    let summary = |(k, name): (usize, &String)| {
        let count =
            |least: f64| hits.iter().filter(|hit| hit.cell_type == k && hit.share >= least).count() as u32;
        StableHits { cell_type: name.clone(), hits: count(0.0), stable: count(STABLE_SHARE) }
    };
    let cell_types = run.effects.cell_types.iter().enumerate().map(summary).collect();
    Ok(PerturbationCheck {
        runs,
        fdr: options.fdr,
        proportion_error: options.proportion_error,
        cell_types,
        hits,
    })
}

/// The proportions times log-normal errors, scaled to sum to 1 again. An absent cell type stays absent.
fn perturbed(study: &Study, options: &RobustnessOptions, task: usize) -> Matrix {
    let mut stream = stream(options.seed, "perturb proportions", task);
    let (mut proportions, cell_types) = (study.proportions.clone(), order_by_id(&study.cell_types));
    for sample in order_by_id(&study.samples) {
        let row = proportions.row_mut(sample);
        for &k in &cell_types {
            row[k] *= (options.proportion_error * stream.sample::<f64, _>(StandardNormal)).exp();
        }
        let total = sum(row);
        row.iter_mut().for_each(|proportion| *proportion /= total);
    }
    proportions
}
