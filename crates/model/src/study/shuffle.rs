//! Labels exchanged among samples.

use rand::seq::SliceRandom;

use super::{Design, Study};
use crate::stats::random::{Stream, order_by_id, stream};

/// Draws the samples whose labels the samples take. [`shuffled_design`] says which may exchange them.
pub fn label_shuffler(study: &Study) -> impl Fn(&mut Stream) -> Vec<usize> + Sync {
    let units = units(study);
    move |stream| draw(study, &units, stream)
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
