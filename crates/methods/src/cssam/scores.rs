//! Every gene's effect and error under a batch of labellings, and csSAM's score from them.

use super::labelling::{Cohort, Difference, Genes, Labelling};
use crate::linalg::simd::{LANES, store};
use crate::linear::{TASK, lane_groups};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Status};
use crate::stats::median;
use crate::stats::tails::student_95;

/// Genes in a run of `Scores::values`.
const RUN: usize = 64;
/// A batch may hold this many values, or a third as many as the data if that is more.
const BATCH_VALUES: usize = 6 << 20;

pub struct Scores {
    /// By run of genes, then labelling, then cell type: the run's effects and then its errors.
    values: Vec<f64>,
    genes: usize,
    types: usize,
    capacity: usize,
}

impl Scores {
    pub fn new(cohort: &Cohort, permutations: usize) -> Self {
        let (genes, types) = (cohort.study.genes(), cohort.study.cell_types.len());
        let each = genes.next_multiple_of(RUN) * types * 2;
        let capacity =
            (BATCH_VALUES.max(genes * cohort.labels.len() / 3) / each.max(1)).min(permutations).clamp(1, 32);
        Self { values: vec![0.0; capacity * each], genes, types, capacity }
    }

    pub fn genes(&self) -> usize {
        self.genes
    }

    /// How many labellings a batch can hold.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    fn run_length(&self) -> usize {
        self.capacity * self.types * 2 * RUN
    }

    pub fn fill(
        &mut self,
        cohort: &Cohort,
        labellings: &[Labelling],
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        let (all, types, width) = (self.genes, self.types, self.run_length());
        fill_blocks(
            &mut self.values,
            width,
            1,
            progress,
            || Genes::new(cohort),
            |fit, run, out| {
                for genes in lane_groups(run.start * RUN..all.min(run.end * RUN)) {
                    let offset = genes.start % RUN;
                    fit.read(genes);
                    for (labelling, out) in labellings.iter().zip(out.chunks_exact_mut(types * 2 * RUN)) {
                        fit.compare(labelling, |k, difference| {
                            let out = &mut out[k * 2 * RUN + offset..];
                            store(difference.tested - difference.reference, out);
                            store(difference.pooled_variance.sqrt(), &mut out[RUN..]);
                        });
                    }
                }
            },
        )
    }

    /// Each run's effects and errors.
    fn runs(&self, labelling: usize, cell_type: usize) -> impl Iterator<Item = (&[f64], &[f64])> {
        let start = (labelling * self.types + cell_type) * 2 * RUN;
        self.values.chunks_exact(self.run_length()).map(move |run| run[start..][..2 * RUN].split_at(RUN))
    }

    /// The errors under the first labelling, a gene's cell types being adjacent.
    pub fn errors_of_first(&self) -> Vec<f64> {
        let error = |gene: usize, k: usize| {
            self.values[gene / RUN * self.run_length() + (2 * k + 1) * RUN + gene % RUN]
        };
        (0..self.genes).flat_map(|gene| (0..self.types).map(move |k| error(gene, k))).collect()
    }

    /// Writes each gene's effect over its error plus the median error, less the median of that ratio.
    pub fn statistics(&self, labelling: usize, cell_type: usize, scratch: &mut [f64], out: &mut [f64]) {
        for (to, (_, errors)) in scratch.chunks_mut(RUN).zip(self.runs(labelling, cell_type)) {
            to.copy_from_slice(&errors[..to.len()]);
        }
        // The least positive number keeps 0 / 0 out of the medians.
        let fudge = median(scratch).max(f64::MIN_POSITIVE);
        for (out, (effects, errors)) in out.chunks_mut(RUN).zip(self.runs(labelling, cell_type)) {
            out.iter_mut()
                .zip(effects.iter().zip(errors))
                .for_each(|(out, (effect, error))| *out = effect / (error + fudge));
        }
        scratch.copy_from_slice(out);
        let centre = median(scratch);
        out.iter_mut().for_each(|statistic| *statistic -= centre);
    }
}

/// The means, effects and intervals under the real labels.
pub fn estimates(cohort: &Cohort, labelling: &Labelling, progress: &Progress) -> Result<Effects, Cancelled> {
    let (study, critical) = (&cohort.study, student_95(cohort.residual_df()));
    let types = study.cell_types.len();
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    fill_blocks(
        &mut effects.estimates,
        types,
        TASK,
        progress,
        || Genes::new(cohort),
        |fit, genes, out| {
            for (genes, out) in lane_groups(genes).zip(out.chunks_mut(LANES * types)) {
                fit.read(genes);
                fit.compare(labelling, |k, Difference { reference, tested, variance, .. }| {
                    for (lane, out) in out.chunks_exact_mut(types).enumerate() {
                        let [from, to, variance] =
                            [reference, tested, variance].map(|value| value.as_array()[lane]);
                        out[k] = if labelling.compares(k) {
                            Estimate::from_means(from, to).with_error(variance.sqrt(), critical)
                        } else {
                            Estimate::untested(Status::CellTypeAbsent)
                        };
                    }
                });
            }
        },
    )?;
    Ok(effects)
}
