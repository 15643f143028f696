//! Samples that stand apart from the rest.

use super::{Finding, Remedy, Request, overview};
use crate::notice::count;
use crate::stats::median;
use crate::study::DataKind;

/// A sample with less than this share of the median number of reads is shallow.
const SHALLOW: f64 = 0.2;
/// Missing values in more than this share of genes, beyond what is usual, cost the study many of them.
const GAPPY: f64 = 0.05;
const MOST_FINDINGS: usize = 10;

impl Request<'_> {
    pub(super) fn outlying_samples(&self) -> Vec<Finding> {
        let dataset = self.dataset;
        let overview = overview::cached(dataset);
        let typical_depth = median(&mut dataset.totals().to_vec());
        let missing: Vec<f64> = dataset.missing_values().iter().map(|&genes| f64::from(genes)).collect();
        let (typical_missing, genes) = (median(&mut missing.clone()), dataset.expression.genes() as f64);
        let finding = |(sample, id): (usize, &String)| {
            let depth = dataset.totals()[sample] / typical_depth;
            let text = if self.recipe.dropped_samples.contains(id) {
                return None;
            } else if dataset.kind == DataKind::Counts && depth > 0.0 && depth < SHALLOW {
                format!("Sample {id} has only {:.1}% of the reads of a typical sample.", 100.0 * depth)
            } else if missing[sample] - typical_missing > GAPPY * genes && missing[sample] < genes {
                format!(
                    "Sample {id} has no value for {}, which most methods cannot test while it is in.",
                    count(missing[sample] as usize, "gene")
                )
            } else if overview.outlying[sample] {
                let (own, typical) = (overview.similarity[sample], median(&mut overview.similarity.clone()));
                format!(
                    "Sample {id} is unlike the others: its correlation with those nearest to it is {own:.2}, where {typical:.2} is typical."
                )
            } else {
                return None;
            };
            Some(Finding::warning(text, [Remedy::DropSamples { samples: vec![id.clone()] }]))
        };
        dataset.samples.iter().enumerate().filter_map(finding).take(MOST_FINDINGS).collect()
    }
}
