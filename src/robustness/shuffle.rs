//! Calls made by chance: the same analysis with the labels shuffled.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finished, RobustnessOptions};
use crate::methods::MethodError;
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::{Design, Study, shuffled_design};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ShuffleCheck {
    /// The shuffles that the method could serve.
    pub runs: u32,
    pub fdr: f64,
    pub cell_types: Vec<ChanceCalls>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ChanceCalls {
    pub cell_type: String,
    /// Calls with the true labels.
    pub real: u32,
    /// Calls in each shuffle.
    pub shuffled: Vec<u32>,
    /// The mean of `shuffled`.
    pub mean: f64,
    /// How many shuffles gave at least as many calls as the true labels.
    pub as_many: u32,
}

/// Counts each cell type's calls with shuffled labels, beside those with the true ones.
///
/// A shuffle also undoes any difference in cell mix between the groups, so it does not show false calls
/// that such a difference causes.
pub fn shuffle_labels(
    run: Finished,
    options: &RobustnessOptions,
    progress: &Progress,
) -> Result<ShuffleCheck, MethodError> {
    let count = |effects: &Effects, k| effects.of_cell_type(k).filter(|e| options.calls(e)).count() as u32;
    let designs = (0..options.runs as usize).map(|task| shuffled_design(run.study, options.seed, task));
    let designs: Vec<Design> = designs.collect::<Option<_>>().ok_or_else(|| {
        let variable = &run.study.design.variable;
        MethodError::Unsuitable(format!(
            "there are too few samples to shuffle {variable} into a different comparison"
        ))
    })?;
    let mut shuffled = vec![Vec::new(); run.effects.cell_types.len()];
    let studies = designs.into_iter().map(|design| Study { design, ..run.study.clone() });
    let runs = run.rerun(studies, progress, |effects| {
        shuffled.iter_mut().enumerate().for_each(|(k, calls)| calls.push(count(&effects, k)));
    })?;
    let summary = |(k, shuffled): (usize, Vec<u32>)| {
        let real = count(run.effects, k);
        ChanceCalls {
            cell_type: run.effects.cell_types[k].clone(),
            real,
            mean: shuffled.iter().copied().map(f64::from).sum::<f64>() / f64::from(runs),
            as_many: shuffled.iter().filter(|&&calls| calls >= real).count() as u32,
            shuffled,
        }
    };
    Ok(ShuffleCheck {
        runs,
        fdr: options.fdr,
        cell_types: shuffled.into_iter().enumerate().map(summary).collect(),
    })
}
