//! The independent units of a study: its samples, or the means of subjects that were sampled repeatedly.

use super::CELL_TYPE;
use crate::linalg::{LeastSquares, Matrix};
use crate::study::{Design, Study, Term};

pub struct Units {
    /// The study with one cell type, and with a row of the design for each unit.
    pub study: Study,
    /// Each unit's samples, unless each sample is a unit.
    members: Option<Vec<Vec<usize>>>,
}

impl Units {
    pub fn of(study: &Study) -> Self {
        let (mut samples, mut design, mut members) = (study.samples.clone(), study.design.clone(), None);
        if let Some(subjects) = study.design.subjects.as_ref().filter(|subjects| !subjects.paired) {
            // A subject may span strata, so only its samples in the chosen one count.
            let inside = |&sample: &usize| design.in_stratum(sample);
            let own = |subject| subjects.factor.members(subject).filter(inside).collect::<Vec<_>>();
            let groups: Vec<_> =
                (0..subjects.factor.levels.len()).map(own).filter(|own| !own.is_empty()).collect();
            samples = groups.iter().map(|own| study.samples[own[0]].clone()).collect();
            design = averaged(design, &groups);
            members = Some(groups);
        }
        let proportions = Matrix::filled(samples.len(), 1, 1.0);
        let cell_types = vec![CELL_TYPE.to_owned()];
        Self { study: Study { samples, design, proportions, cell_types, ..study.clone() }, members }
    }

    /// Writes each unit's value, given a function that writes each sample's.
    pub fn read(&self, scratch: &mut [f64], out: &mut [f64], read_samples: impl Fn(&mut [f64])) {
        let Some(members) = &self.members else { return read_samples(out) };
        read_samples(scratch);
        out.iter_mut().zip(members).for_each(|(out, own)| *out = mean_of(scratch, own));
    }
}

fn mean_of(values: &[f64], samples: &[usize]) -> f64 {
    samples.iter().map(|&sample| values[sample]).sum::<f64>() / samples.len() as f64
}

/// The design of the means of `members`, without the terms that averaging makes redundant.
fn averaged(mut design: Design, members: &[Vec<usize>]) -> Design {
    let average =
        |term: &mut Term| term.values = members.iter().map(|own| mean_of(&term.values, own)).collect();
    let mut kept = vec![vec![1.0; members.len()]];
    let mut is_new = |term: &mut Term| {
        average(term);
        let columns = Matrix::from_rows(members.len(), kept.iter().chain([&term.values]));
        LeastSquares::factor(&columns).map(|_| kept.push(term.values.clone())).is_ok()
    };
    design.other_groups.retain_mut(&mut is_new);
    design.covariates.iter_mut().for_each(|covariate| covariate.terms.retain_mut(&mut is_new));
    design.tested.iter_mut().for_each(average);
    if let Some(groups) = &mut design.groups {
        groups.factor.codes = members.iter().map(|own| groups.factor.codes[own[0]]).collect();
    }
    Design { within: None, subjects: None, ..design }
}
