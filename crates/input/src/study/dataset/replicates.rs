//! Columns that are one sample: copies, of which one is kept, and runs, which are added up.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::samples::{Bulk, Sample};
use crate::linalg::Matrix;
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::study::{DataKind, Expression};

/// Two columns with fewer different values than this may agree by chance, or by being empty.
const FEWEST_VALUES: usize = 10;

/// Of columns with the very same values, keeps the one whose id sorts first.
pub(super) fn without_copies(
    samples: Vec<Sample>,
    bulk: &Bulk,
    genes: &[usize],
    notices: &mut Vec<Notice>,
) -> Vec<Sample> {
    let values = |at: usize| {
        let column = samples[at].column;
        genes.iter().map(move |&gene| bulk.values.get(gene, column).to_bits())
    };
    let varies = |&at: &usize| {
        let mut seen = HashSet::new();
        values(at).any(|value| seen.insert(value) && seen.len() >= FEWEST_VALUES)
    };
    let mut order: Vec<usize> = (0..samples.len()).filter(varies).collect();
    order.order_by(|&a, &b| values(a).cmp(values(b)).then_with(|| samples[a].id.cmp(&samples[b].id)));
    let alike = order.chunk_by(|&a, &b| values(a).cmp(values(b)) == Ordering::Equal);
    let mut copies: Vec<(usize, usize)> =
        alike.flat_map(|same| same[1..].iter().map(|&copy| (copy, same[0]))).collect();
    copies.order_by(Ord::cmp);
    if !copies.is_empty() {
        let name = |at: usize| &bulk.columns[samples[at].column];
        notices.push(Notice::warning(format!(
            "Left out as copies, having the very values of another sample: {}. Check that the sheet is right about those that stay.",
            list(copies.iter().map(|&(copy, kept)| format!("{} (of {})", name(copy), name(kept))))
        )));
    }
    let is_kept = |at: &usize| copies.binary_search_by_key(at, |&(copy, _)| copy).is_err();
    samples.into_iter().enumerate().filter(|(at, _)| is_kept(at)).map(|(_, sample)| sample).collect()
}

/// The positions in `runs` of each biological sample's columns.
pub(super) fn by_specimen(runs: &[Sample]) -> Vec<Vec<usize>> {
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (at, run) in runs.iter().enumerate() {
        let position = *positions.entry(&run.specimen).or_insert(groups.len());
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(at);
    }
    groups
}

/// Says which runs became which sample. `headings` are of the sheet's columns that show it.
pub(super) fn merging_notice(
    runs: &[Sample],
    groups: &[Vec<usize>],
    bulk: &Bulk,
    headings: &[&String],
) -> Notice {
    let merged = groups.iter().filter(|group| group.len() > 1).take(3).map(|group| {
        let names = group.iter().map(|&at| &bulk.columns[runs[at].column]);
        format!("{} of {}", runs[group[0]].specimen, list(names))
    });
    let (samples, columns) = (count(groups.len(), "sample"), count(runs.len(), "run"));
    let start =
        if headings.is_empty() { "By their names".to_owned() } else { format!("By {}", list(headings)) };
    Notice::warning(format!(
        "{start}, there are {samples} for {columns}. A sample's runs are not independent, and were made one: {}.",
        Vec::from_iter(merged).join("; ")
    ))
}

/// A column for each group: the sum of its counts, or the mean of any other values.
pub(super) fn merge_runs(
    runs: &Expression,
    groups: &[Vec<usize>],
    kind: DataKind,
    progress: &Progress,
) -> Result<Expression, Cancelled> {
    let mut merged = Matrix::zeros(runs.genes(), groups.len());
    let scratch = || vec![0.0; runs.samples()];
    fill_blocks(merged.values_mut(), groups.len(), 512, progress, scratch, |values, genes, out| {
        for (gene, out) in genes.zip(out.chunks_mut(groups.len())) {
            runs.read_raw(gene, values);
            for (group, out) in groups.iter().zip(out) {
                let own = group.iter().map(|&run| values[run]);
                let present = own.clone().filter(|value| !value.is_nan());
                *out = if kind == DataKind::Counts {
                    own.sum()
                } else {
                    present.clone().sum::<f64>() / present.count() as f64
                };
            }
        }
    })?;
    Ok(Expression::new(Arc::new(merged), runs.gene_names().map(str::to_owned).collect()))
}
