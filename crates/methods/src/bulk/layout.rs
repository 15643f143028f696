//! A design as every gene's fit reads it: independent units, in blocks that each have a level of their own.

use std::ops::Range;

use crate::order::Order;
use crate::stats::{mean, variance};
use crate::study::{CovariateRole, Design, Expression, Factor, Study, Term};

/// A factor with this many terms is cheaper as blocks than as columns.
const TERMS_FOR_BLOCKS: usize = 3;

pub struct Layout {
    /// With the samples in the order of the units.
    pub expression: Expression,
    /// Each unit's samples: one, or all of a subject that was sampled repeatedly.
    pub units: Vec<Range<usize>>,
    /// The units of each paired subject, or of each level of the largest factor; otherwise one block of all.
    pub blocks: Vec<Range<usize>>,
    /// For each unit, the columns that are not zero, in order, and their values.
    pub rows: Vec<Vec<(usize, f64)>>,
    pub columns: usize,
    /// The last `tested` columns are the tested ones.
    pub tested: usize,
    /// For each unit, 1 if it is in the comparison and 0 if it only helps to measure the noise.
    pub compared: Vec<f64>,
    /// Each unit's first tested term; about the mean for a numeric phenotype, whose zero may lie far off.
    pub position: Vec<f64>,
}

impl Layout {
    pub fn new(study: &Study) -> Self {
        let mut design = study.design.clone();
        let (mut members, block_of) = units_and_blocks(&mut design);
        members.order_by_key(|own| block_of[own[0]]);
        let by_unit = |term: &Term| {
            let average =
                |own: &Vec<usize>| own.iter().map(|&i| term.values[i]).sum::<f64>() / own.len() as f64;
            Vec::from_iter(members.iter().map(average))
        };
        let terms = design.without_subjects().terms(CovariateRole::Shared);
        let adjusted = terms.per_cell_type.iter().chain(&terms.shared);
        let mut columns = Vec::from_iter(adjusted.map(|term| conditioned(by_unit(term), term)));
        let compared = Vec::from_iter(members.iter().map(|own| f64::from(design.compares(own[0]))));
        for term in &design.tested {
            let mut values = by_unit(term);
            if design.groups.is_none() {
                let inside = values.iter().zip(&compared).map(|(value, inside)| value * inside);
                let centre = inside.sum::<f64>() / compared.iter().sum::<f64>();
                values.iter_mut().for_each(|value| *value -= centre);
            }
            columns.push(values);
        }
        let row =
            |unit: usize| columns.iter().map(|x| x[unit]).enumerate().filter(|&(_, x)| x != 0.0).collect();
        Self {
            expression: study.expression.select_samples(&members.concat()),
            units: ranges(members.iter().map(Vec::len)),
            blocks: ranges(members.chunk_by(|a, b| block_of[a[0]] == block_of[b[0]]).map(<[_]>::len)),
            rows: (0..members.len()).map(row).collect(),
            columns: columns.len(),
            tested: design.tested.len(),
            position: columns[columns.len() - design.tested.len()].clone(),
            compared,
        }
    }

    /// Writes each unit's mean of the `values` that are not NaN.
    pub fn average(&self, values: &[f64], out: &mut [f64]) {
        if values.len() == out.len() {
            return out.copy_from_slice(values);
        }
        for (own, out) in self.units.iter().zip(out) {
            let present = || values[own.clone()].iter().filter(|value| !value.is_nan());
            *out = present().sum::<f64>() / present().count() as f64;
        }
    }
}

/// Each unit's samples and each sample's block. A covariate that the blocks stand for leaves the design.
fn units_and_blocks(design: &mut Design) -> (Vec<Vec<usize>>, Vec<usize>) {
    let samples = design.tested[0].values.len();
    let each_alone = || Vec::from_iter((0..samples).map(|sample| vec![sample]));
    match &design.subjects {
        Some(subjects) if subjects.paired => (each_alone(), subjects.factor.codes.clone()),
        Some(subjects) => {
            let Factor { levels, codes } = &subjects.factor;
            let mut members = vec![Vec::new(); levels.len()];
            (0..samples).filter(|&i| design.in_stratum(i)).for_each(|i| members[codes[i]].push(i));
            members.retain(|own| !own.is_empty());
            (members, vec![0; samples])
        }
        None => {
            let sizes = design.covariates.iter().map(|covariate| covariate.terms.len()).enumerate();
            let largest =
                sizes.filter(|&(_, terms)| terms >= TERMS_FOR_BLOCKS).max_by_key(|&(_, terms)| terms);
            let terms = largest.map(|(at, _)| design.covariates.remove(at).terms).unwrap_or_default();
            let level = |i| terms.iter().position(|term| term.values[i] != 0.0).map_or(0, |term| term + 1);
            (each_alone(), (0..samples).map(level).collect())
        }
    }
}

/// A number is standardised, so that its unit costs no digits. An indicator keeps its zeros.
fn conditioned(mut values: Vec<f64>, term: &Term) -> Vec<f64> {
    let (centre, spread) = (mean(&values), variance(&values).sqrt());
    if term.level.is_none() && spread > 0.0 {
        values.iter_mut().for_each(|value| *value = (*value - centre) / spread);
    }
    values
}

fn ranges(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut end = 0;
    Vec::from_iter(lengths.map(|length| {
        end += length;
        end - length..end
    }))
}
