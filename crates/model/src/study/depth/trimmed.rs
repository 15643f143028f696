//! Depth as an ordinary analysis of the whole tissue takes it: most genes are held not to differ.

use crate::linalg::Matrix;
use crate::linalg::simd::{ln_positive, map_in_place};
use crate::parallel;
use crate::stats::{mean, quantile};
use crate::study::{DataKind, Expression};

/// A large study is measured on about this many values, and on at least so many genes.
const SAMPLED: (usize, usize) = (800_000, 4000);
/// With fewer genes, as in a small panel, more of them than are trimmed may well differ.
const FEWEST_GENES: usize = 100;
/// The share of a sample's ratios that is left out at each end.
const TRIMMED: f64 = 0.3;
/// The share of the genes, those with most reads, that is left out: their weight would decide alone.
const HIGHEST: f64 = 0.05;
/// Genes with fewer reads in a typical sample are left out, unless they are the most.
const FEWEST_READS: f64 = 10.0;
/// A Poisson count's median is about this much below its mean.
const MEDIAN_SHORTFALL: f64 = 1.0 / 6.0;

/// Each sample's trimmed mean of its log ratios to a typical sample (after Robinson and Oshlack, 2010), with
/// geometric mean 1. Missing values are passed over. None for methylation, or if too few genes serve.
pub fn trimmed_ratios(expression: &Expression, kind: DataKind) -> Option<Vec<f64>> {
    let samples = expression.samples();
    (kind != DataKind::Methylation).then_some(())?;
    let some = expression.evenly_by_level((SAMPLED.0 / samples).max(SAMPLED.1));
    let mut logs = some.with_depth(&vec![1.0; samples]).to_matrix();
    let mut levels = vec![0.0; logs.rows()];
    parallel::for_each(
        logs.values_mut().chunks_mut(64 * samples).zip(levels.chunks_mut(64)),
        |(rows, levels)| {
            rows.chunks_mut(samples).zip(levels).for_each(|(row, level)| *level = take_log_ratios(row, kind));
        },
    );

    let mut known = Vec::from_iter(levels.iter().copied().filter(|level| !level.is_nan()));
    let (middle, highest) = (quantile(&mut known, 0.5), quantile(&mut known, 1.0 - HIGHEST));
    let lowest = if kind == DataKind::Counts { middle.min(FEWEST_READS) } else { 0.0 };
    let genes = Vec::from_iter((0..levels.len()).filter(|&gene| (lowest..=highest).contains(&levels[gene])));
    // A count's precision grows with its size. Other values' sizes say little of theirs.
    let weight = |gene: usize| if kind == DataKind::Counts { levels[gene] } else { 1.0 };
    let mut depths = parallel::map(0..samples, |sample| trimmed_mean(&logs, sample, &genes, weight));
    let centre = mean(&depths);
    depths.iter_mut().for_each(|depth| *depth = (*depth - centre).exp());
    (genes.len() >= FEWEST_GENES && centre.is_finite()).then_some(depths)
}

/// Replaces a gene's values by their log ratios to its geometric mean, which it returns; NaN if it has none.
fn take_log_ratios(values: &mut [f64], kind: DataKind) -> f64 {
    let offset = if kind == DataKind::Counts { MEDIAN_SHORTFALL } else { 0.0 };
    map_in_place(values, |value| {
        let value = value + offset;
        value.simd_gt(f64::MIN_POSITIVE).select(ln_positive(value), f64::NAN.into())
    });
    let present = || values.iter().filter(|log| !log.is_nan());
    let count = present().count();
    let level = if 2 * count > values.len() { present().sum::<f64>() / count as f64 } else { f64::NAN };
    values.iter_mut().for_each(|log| *log -= level);
    level.exp()
}

fn trimmed_mean(logs: &Matrix, sample: usize, genes: &[usize], weight: impl Fn(usize) -> f64) -> f64 {
    let own = Vec::from_iter(genes.iter().map(|&gene| logs[(gene, sample)]));
    let mut present = Vec::from_iter(own.iter().copied().filter(|ratio| !ratio.is_nan()));
    let central = quantile(&mut present, TRIMMED)..=quantile(&mut present, 1.0 - TRIMMED);
    let (mut total, mut sum) = (0.0, 0.0);
    for (&gene, ratio) in genes.iter().zip(own).filter(|(_, ratio)| central.contains(ratio)) {
        total += weight(gene);
        sum += weight(gene) * ratio;
    }
    sum / total
}
