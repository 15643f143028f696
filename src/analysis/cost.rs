//! A rough idea, before a run, of its time and memory.

use serde::Serialize;
use ts_rs::TS;

use crate::methods::Method;
use crate::results::Estimate;
use crate::study::Study;
use crate::study::dataset::Dataset;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
pub struct Cost {
    pub seconds: f64,
    pub bytes: f64,
}

/// An estimate and a few of a method's own columns.
const ROW_BYTES: f64 = (size_of::<Estimate>() + 4 * size_of::<f64>()) as f64;
const PROGRAM_BYTES: f64 = 100e6;

impl Cost {
    /// One method's time and the size of its results.
    pub(super) fn of(method: Method, study: &Study) -> Self {
        let [genes, samples, types] =
            [study.genes(), study.samples.len(), study.cell_types.len().max(2)].map(|n| n as f64);
        Self {
            seconds: method.seconds(genes, samples, types) * 2.0 / rayon::current_num_threads() as f64,
            bytes: genes * types * ROW_BYTES,
        }
    }

    pub(super) fn of_run(methods: &[Method], studies: &[Study], dataset: &Dataset) -> Self {
        let matrix = dataset.expression.source().bytes();
        let each = || studies.iter().flat_map(|study| methods.iter().map(|&method| Self::of(method, study)));
        let results: f64 = each().map(|cost| cost.bytes).sum();
        // A method works in about as much again as it reports.
        let working = each().map(|cost| cost.bytes).fold(0.0, f64::max);
        Self {
            seconds: each().map(|cost| cost.seconds).sum(),
            bytes: PROGRAM_BYTES + matrix + results + working,
        }
    }
}
