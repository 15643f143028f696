//! Calls made by chance: the same analysis with the labels shuffled.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finished, RobustnessOptions};
use crate::methods::MethodError;
use crate::progress::Progress;
use crate::results::Effects;
use crate::stats::random::{Stream, order_by_id, stream};
use crate::study::{Design, Study};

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

/// The `task`-th shuffle of the study's labels. None if every shuffle makes the same comparison.
///
/// Only the samples that are compared exchange labels. A subject with several labels has them shuffled among
/// its own samples, and subjects with one label exchange it whole.
pub fn shuffled_design(study: &Study, seed: u32, task: usize) -> Option<Design> {
    const TRIES: usize = 50;
    let (design, units) = (&study.design, units(study));
    let mut stream = stream(seed, "shuffle labels", task);
    let is_new = |source: &Vec<usize>| {
        let samples = || units.iter().flatten().copied();
        // The same groups under other names are the same comparison.
        let same_as =
            |a: usize, b: usize| same_label(design, a, b) == same_label(design, source[a], source[b]);
        let regrouped = design.groups.is_none() || !samples().all(|a| samples().all(|b| same_as(a, b)));
        regrouped && samples().any(|sample| !same_label(design, sample, source[sample]))
    };
    let source = (0..TRIES).map(|_| draw(study, &units, &mut stream)).find(is_new)?;
    Some(design.relabelled(&source))
}

fn same_label(design: &Design, a: usize, b: usize) -> bool {
    design.tested.iter().all(|term| term.values[a] == term.values[b])
}

/// The compared samples of each subject, or each on its own, in the order of their ids.
fn units(study: &Study) -> Vec<Vec<usize>> {
    let design = &study.design;
    let sides = design.sides().map(|sides| sides.concat());
    let compared = |sample: &usize| match &sides {
        Some(samples) => samples.contains(sample),
        None => design.in_stratum(*sample),
    };
    let mut units: Vec<Vec<usize>> = Vec::new();
    for sample in order_by_id(&study.samples).into_iter().filter(compared) {
        let codes = design.subjects.as_ref().map(|subjects| &subjects.factor.codes);
        match codes.and_then(|codes| units.iter_mut().find(|unit| codes[unit[0]] == codes[sample])) {
            Some(unit) => unit.push(sample),
            None => units.push(vec![sample]),
        }
    }
    units
}

/// For each sample, the sample whose label it takes.
fn draw(study: &Study, units: &[Vec<usize>], stream: &mut Stream) -> Vec<usize> {
    let mut source: Vec<usize> = (0..study.samples.len()).collect();
    let has_one_label =
        |unit: &&Vec<usize>| unit.iter().all(|&sample| same_label(&study.design, sample, unit[0]));
    let (whole, paired): (Vec<_>, Vec<_>) = units.iter().partition(has_one_label);
    let mut donors = whole.clone();
    donors.shuffle(stream);
    for (unit, donor) in whole.into_iter().zip(donors) {
        unit.iter().for_each(|&sample| source[sample] = donor[0]);
    }
    for unit in paired {
        let mut donors = unit.clone();
        donors.shuffle(stream);
        unit.iter().zip(donors).for_each(|(&sample, donor)| source[sample] = donor);
    }
    source
}
