//! Calls made by chance: the same analysis on data in which nothing changes inside cells.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::null::NoChange;
use super::{Finished, RobustnessOptions, Wanted};
use crate::methods::MethodError;
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::{Design, Study, shuffled_design};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ChanceCheck {
    /// False if the labels were shuffled instead, which also undoes any difference in the mix.
    pub keeps_mix: bool,
    /// The draws that the method could serve.
    pub runs: u32,
    pub fdr: f64,
    pub cell_types: Vec<ChanceCalls>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ChanceCalls {
    pub cell_type: String,
    /// Calls in the real data.
    pub real: u32,
    /// Calls in each draw.
    pub shuffled: Vec<u32>,
    /// The mean of `shuffled`.
    pub mean: f64,
    /// How many draws gave at least as many calls as the real data.
    pub as_many: u32,
}

/// Counts each cell type's calls in draws from the no-change model, beside the real ones.
///
/// Where that model cannot be fitted, the labels are shuffled.
pub fn chance_calls(
    run: Finished,
    options: &RobustnessOptions,
    progress: &Progress,
) -> Result<ChanceCheck, MethodError> {
    let count = |effects: &Effects, k| effects.of_cell_type(k).filter(|e| options.calls(e)).count() as u32;
    let (null, tasks) = (NoChange::fit(run.study), 0..options.runs as usize);
    let keeps_mix = null.is_some();
    let studies: Box<dyn ExactSizeIterator<Item = Study>> = match null {
        Some(null) => Box::new(tasks.map(move |task| null.draw(options.seed, task))),
        None => {
            let designs = tasks.map(|task| shuffled_design(run.study, options.seed, task));
            let designs: Vec<Design> = designs.collect::<Option<_>>().ok_or_else(|| {
                let variable = &run.study.design.variable;
                MethodError::Unsuitable(format!(
                    "there are too few samples to shuffle {variable} into a different comparison"
                ))
            })?;
            Box::new(designs.into_iter().map(|design| Study { design, ..run.study.clone() }))
        }
    };
    let mut shuffled = vec![Vec::new(); run.effects.cell_types.len()];
    let runs = run.rerun(studies, Wanted::All, progress, |effects| {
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
    Ok(ChanceCheck {
        keeps_mix,
        runs,
        fdr: options.fdr,
        cell_types: shuffled.into_iter().enumerate().map(summary).collect(),
    })
}
