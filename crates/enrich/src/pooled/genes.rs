//! The genes that are read, and their values in standard deviations.

use super::contrast::{Contrast, Layout};
use crate::linalg::simd::{Lanes, add_scaled, dot, ln_positive, map_in_place};
use crate::linalg::{Matrix, cholesky, combine_rows};
use crate::matched::Members;
use crate::order::Order;
use crate::parallel;
use crate::stats::mean;
use crate::stats::random::order_by_id;
use crate::study::Expression;

/// So many genes stand for all.
const BACKGROUND: usize = 6000;
/// Genes with more sites than this count as alike.
const MOST_SITES: usize = 64;
/// This share of a gene's mean is added before the logarithm, which tames zeros.
pub const OFFSET: f64 = 0.1;
/// In standard deviations: no value counts as further out.
const FARTHEST: f64 = 3.5;
/// A gene leads a set if it moves the set's way by this many of its own standard errors.
const LEADING: f64 = 1.0;
/// Genes in one parallel task.
const BLOCK: usize = 128;

/// A row for each gene of the background, and then for the other genes of the sets.
pub struct Genes<'a> {
    pub features: Vec<&'a [usize]>,
    pub background: usize,
    /// Genes are compared with those of their own stratum: for methylation, with about as many sites.
    pub strata: Vec<usize>,
    row_of: Vec<Option<usize>>,
}

impl<'a> Genes<'a> {
    pub fn new(layout: &Layout, names: &[&str], features: &'a [Vec<usize>], sets: &Members) -> Self {
        let (order, background) = (order_by_id(names), names.len().min(BACKGROUND));
        let stride = names.len() as f64 / background as f64;
        let spread_out = (0..background).map(|at| order[(at as f64 * stride) as usize]);
        let members = sets.iter().flat_map(|(_, members)| members).map(|&gene| gene as usize);
        let mut genes =
            Self { features: Vec::new(), background, strata: Vec::new(), row_of: vec![None; names.len()] };
        for gene in spread_out.chain(members) {
            genes.row_of[gene].get_or_insert_with(|| {
                genes.features.push(&features[gene]);
                genes.features.len() - 1
            });
        }
        let stratum = |own: &&[usize]| own.len().min(MOST_SITES).pow(2).ilog2() as usize;
        genes.strata =
            genes.features.iter().map(|own| if layout.is_methylation() { stratum(own) } else { 0 }).collect();
        genes
    }

    pub fn rows(&self, members: &[u32]) -> Vec<usize> {
        members.iter().filter_map(|&gene| self.row_of[gene as usize]).collect()
    }

    /// The genes' values in each unit: the mean over their features, on the log scale but for methylation.
    /// A missing value is the feature's mean.
    pub fn read(&self, layout: &Layout, expression: &Expression) -> Matrix {
        let units = layout.units.count();
        let mut all = Matrix::zeros(self.features.len(), units);
        let blocks = all.values_mut().chunks_mut(BLOCK * units).zip(self.features.chunks(BLOCK));
        let scratch = || [expression.samples(), units].map(|length| vec![0.0; length]);
        parallel::for_each_with(blocks, scratch, |[values, means], (out, genes)| {
            for (out, features) in out.chunks_exact_mut(units).zip(genes) {
                for &feature in *features {
                    let level = expression.read_filled(feature, values);
                    if !layout.is_methylation() {
                        let level = Lanes::splat(level.abs().max(f64::MIN_POSITIVE));
                        map_in_place(values, |own| ln_positive(own.fast_max(Lanes::ZERO) / level + OFFSET));
                    }
                    layout.units.average(values, means);
                    add_scaled(out, 1.0 / features.len() as f64, means);
                }
            }
        });
        all
    }
}

/// Adjusts each row and divides it by its standard deviation, which is returned. That takes no notice of the tested
/// term, so a sum of such rows has Student's distribution whatever their correlation (Läuter, 1996).
pub fn standardise(values: &mut Matrix, contrast: &Contrast) -> Vec<f64> {
    let (units, dimensions, mut spreads) = (values.cols(), contrast.dimensions(), vec![0.0; values.rows()]);
    let blocks = values.values_mut().chunks_mut(BLOCK * units).zip(spreads.chunks_mut(BLOCK));
    parallel::for_each(blocks, |(rows, spreads)| {
        for (row, spread) in rows.chunks_exact_mut(units).zip(spreads) {
            contrast.adjust(row);
            // A gene can be constant among the compared samples.
            *spread = (dot(row, row) / dimensions).sqrt().max(1e-9);
            let scale = 1.0 / *spread;
            row.iter_mut().for_each(|value| *value = (*value * scale).clamp(-FARTHEST, FARTHEST));
        }
    });
    spreads
}

/// Takes out of each sample what the `loadings` (a row for each gene) and the strata explain of the background.
pub fn remove_shared(values: &mut Matrix, loadings: &Matrix, genes: &Genes) {
    let (given, strata) =
        (loadings.cols(), genes.strata.iter().max().filter(|&&last| last > 0).map_or(0, |last| last + 1));
    let (size, background) = (given + strata, genes.background);
    // A stratum is on the loadings' scale, or together they could single out the genes that vary most: the changed ones.
    let loading = |gene: usize, j: usize| match j.checked_sub(given) {
        None => loadings[(gene, j)],
        Some(stratum) => f64::from(genes.strata[gene] == stratum) * mean(loadings.row(gene)),
    };
    let loadings = Matrix::from_fn(loadings.rows(), size, loading);
    let (mut gram, mut products) = (Matrix::zeros(size, size), Matrix::zeros(size, values.cols()));
    for (own, row) in loadings.iter_rows().zip(values.iter_rows()).take(background) {
        for (j, &loading) in own.iter().enumerate() {
            add_scaled(gram.row_mut(j), loading, own);
            add_scaled(products.row_mut(j), loading, row);
        }
    }
    (0..size).for_each(|j| gram[(j, j)] += 1e-8 * gram[(j, j)] + 1e-12);
    cholesky::factor(gram.values_mut(), size);
    let mut solved = products.transposed();
    solved.values_mut().chunks_exact_mut(size).for_each(|row| cholesky::solve(gram.values(), row));
    let (shared, mut fitted) = (solved.transposed(), vec![0.0; values.cols()]);
    for (gene, own) in loadings.iter_rows().enumerate() {
        combine_rows(own, shared.values(), &mut fitted);
        add_scaled(values.row_mut(gene), -1.0, &fitted);
    }
}

/// Each gene's shift along the tested term, in its standard errors.
pub fn shifts(values: &Matrix, contrast: &Contrast) -> Vec<f64> {
    values.iter_rows().map(|row| dot(row, &contrast.tested)).collect()
}

/// The `members` whose `shifts` clearly go the way of `sign`, by the size of their `parts`.
pub fn leading(members: &[u32], shifts: &[f64], parts: &[f64], sign: f64) -> Vec<u32> {
    let leads = |&at: &usize| shifts[at] * sign > LEADING && parts[at] * sign > 0.0;
    let mut leading = Vec::from_iter((0..members.len()).filter(leads));
    leading.order_by(|&a, &b| parts[b].abs().total_cmp(&parts[a].abs()));
    leading.into_iter().map(|at| members[at]).collect()
}
