//! A design's independent observations.

use std::collections::BTreeMap;

use super::Design;

/// The samples of each observation. Those of one subject in one group are not independent, so together they make one.
#[derive(Clone, Debug)]
pub struct Units(pub Vec<Vec<usize>>);

impl Units {
    pub fn of(design: &Design) -> Self {
        let mut units = BTreeMap::<_, Vec<usize>>::new();
        for sample in 0..design.tested[0].values.len() {
            let subject = design.subjects.as_ref().map_or(sample, |subjects| subjects.factor.codes[sample]);
            let terms = design.tested.iter().chain(&design.other_groups);
            let group: Vec<u64> = terms.map(|term| term.values[sample].to_bits()).collect();
            units.entry((subject, group)).or_default().push(sample);
        }
        Self(units.into_values().collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Each unit's mean of the samples' `values`.
    pub fn average(&self, values: &[f64], out: &mut [f64]) {
        for (out, own) in out.iter_mut().zip(&self.0) {
            *out = own.iter().map(|&sample| values[sample]).sum::<f64>() / own.len() as f64;
        }
    }

    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.count()];
        self.average(values, &mut means);
        means
    }
}
