//! Some genes' values, sample by sample.

use serde::Serialize;
use ts_rs::TS;

use super::{Thresholds, View};
use crate::analysis::GeneVerdict;
use crate::linalg::Matrix;
use crate::order::Order;
use crate::stats::{mean, variance};
use crate::study::{DataKind, Expression};

#[derive(Clone, Debug, Serialize, TS)]
pub struct SampleMap {
    /// Those that rise most come first, and those that fall most last.
    pub genes: Vec<(usize, String)>,
    /// How many genes these are the surest of.
    pub among: usize,
    /// Each group's name and samples.
    pub groups: Vec<(String, Vec<String>)>,
    /// Genes × the groups' samples: log levels, or beta values, in standard deviations from the gene's mean.
    pub scores: Matrix,
}

impl View<'_> {
    /// The `most` surest of the `chosen` genes, or without a choice, of all that changed. `expression` is at the
    /// whole tissue's depths.
    pub(super) fn sample_map(
        &self,
        expression: &Expression,
        chosen: Option<&[usize]>,
        most: usize,
        thresholds: &Thresholds,
    ) -> SampleMap {
        let (study, tested) = (&self.comparison.study, &self.outcome.genes.tested);
        let is_listed = self.marked(chosen);
        let key = |gene: usize| {
            let verdict =
                (is_listed[gene] && tested[gene].is_ok()).then(|| self.verdict(gene, thresholds))?;
            (chosen.is_some() || verdict != GeneVerdict::None).then(|| self.sureness(gene, verdict))
        };
        let mut genes = self.best(most, &key);
        let statistic = |&gene: &usize| self.comparison.tissue(tested[gene]).statistic;
        genes.order_by(|a, b| statistic(b).total_cmp(&statistic(a)));

        let groups = study.design.shown_groups();
        let expression =
            expression.select_samples(&Vec::from_iter(groups.iter().flat_map(|(_, own)| own.clone())));
        let mut scores =
            expression.select_genes(&Vec::from_iter(genes.iter().flat_map(|&gene| tested[gene]))).to_matrix();
        (0..genes.len()).for_each(|row| standardise(scores.row_mut(row), study.kind));
        let named = |(name, own): (String, Vec<usize>)| {
            (name, own.iter().map(|&i| study.samples[i].clone()).collect())
        };
        SampleMap {
            genes: genes.into_iter().map(|gene| (gene, self.label(gene).to_owned())).collect(),
            among: (0..self.genes()).filter_map(key).count(),
            groups: groups.into_iter().map(named).collect(),
            scores,
        }
    }
}

fn standardise(values: &mut [f64], kind: DataKind) {
    let present = |values: &[f64]| Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    if kind != DataKind::Methylation {
        let offset = 0.02 * mean(&present(values)).abs();
        values.iter_mut().for_each(|value| *value = (value.clamp(0.0, f64::MAX) + offset).ln());
    }
    let known = present(values);
    let (centre, spread) = (mean(&known), variance(&known).sqrt());
    values.iter_mut().for_each(|value| *value = (*value - centre) / spread);
}
