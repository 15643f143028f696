//! How the samples relate to one another: depth, principal components and correlations.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::linalg::simd::{Lanes, dot, map_in_place};
use crate::linalg::{Matrix, leading_directions};
use crate::order::Order;
use crate::parallel;
use crate::progress::Progress;
use crate::stats::{mean, median, quantile};
use crate::study::dataset::Dataset;
use crate::study::{DataKind, Expression};

const VARIABLE_GENES: usize = 2_000;
/// The variable genes are chosen among at most so many, evenly spaced.
const CANDIDATES: usize = 30_000;
/// Samples are compared with at most so many of them, so that time and memory grow only as their number.
const COMPARED: usize = 500;
const COMPONENTS: usize = 4;
/// Of the search for the components: ample for a plot.
const STEPS: usize = 6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SampleOverview {
    pub samples: Vec<String>,
    /// Each sample's sum over all genes: for counts, its reads.
    pub depth: Vec<f64>,
    /// How many variable genes the rest is computed from. All but methylation is on the log scale.
    pub genes: u32,
    /// For each principal component, each sample's score.
    pub components: Vec<Vec<f64>>,
    /// For each component, its share of the variance.
    pub explained: Vec<f64>,
    /// The samples that the correlations are among: all, or in a large study 500 evenly spaced by depth.
    pub compared: Vec<usize>,
    pub correlations: Matrix,
    /// Each sample's correlation with the quarter of the others that are most like it.
    pub similarity: Vec<f64>,
    pub outlying: Vec<bool>,
}

/// Computed on the first call for a dataset, and kept with it.
pub fn overview(dataset: &Dataset) -> SampleOverview {
    cached(dataset).clone()
}

pub(super) fn cached(dataset: &Dataset) -> &SampleOverview {
    // Not `get_or_init`: a thread that waits for rayon inside it may take up a task that asks again.
    if dataset.overview.get().is_none() {
        _ = dataset.overview.set(compute(dataset));
    }
    dataset.overview.get_or_init(|| compute(dataset))
}

fn compute(dataset: &Dataset) -> SampleOverview {
    let profiles = variable_genes(dataset).transposed();
    let compared = compared_samples(dataset);
    let products = profiles.times_transposed(&profiles.select_rows(&compared));
    let correlation = correlation(&profiles, &compared, &products);
    let nearest = |others: &mut Vec<f64>, sample: usize| {
        others.clear();
        others.extend(
            (0..compared.len()).filter(|&at| compared[at] != sample).map(|at| correlation(sample, at)),
        );
        quantile(others, 0.75).max(-1.0)
    };
    let similarity = parallel::numbers(profiles.rows(), Vec::new, nearest);
    let correlations =
        Matrix::from_fn(compared.len(), compared.len(), |row, at| correlation(compared[row], at));
    drop(correlation);
    let (components, explained) = principal_components(products, &compared);
    SampleOverview {
        samples: dataset.samples.clone(),
        depth: dataset.totals().to_vec(),
        genes: profiles.cols() as u32,
        components,
        explained,
        compared,
        correlations,
        outlying: outlying(&similarity),
        similarity,
    }
}

fn compared_samples(dataset: &Dataset) -> Vec<usize> {
    let (totals, ids) = (dataset.totals(), &dataset.samples);
    let mut order = Vec::from_iter(0..ids.len());
    if order.len() <= COMPARED {
        return order;
    }
    order.order_by(|&a, &b| totals[a].total_cmp(&totals[b]).then(ids[a].cmp(&ids[b])));
    (0..COMPARED).map(|at| order[(2 * at + 1) * order.len() / (2 * COMPARED)]).collect()
}

/// Reads genes on a scale on which their variances can be compared.
struct Transform {
    expression: Expression,
    /// Added before the logarithm; None where none is taken.
    offset: Option<f64>,
}

impl Transform {
    fn new(dataset: &Dataset) -> Self {
        let (expression, totals) = (&dataset.expression, dataset.totals());
        let typical = mean(totals);
        match dataset.kind {
            _ if dataset.unconfirmed_scale.is_some() => Self { expression: expression.clone(), offset: None },
            DataKind::Methylation => Self { expression: expression.clone(), offset: None },
            DataKind::Continuous => {
                let offset = (0.05 * typical / expression.genes() as f64).abs();
                Self { expression: expression.clone(), offset: Some(offset.max(1e-12)) }
            }
            DataKind::Counts => {
                let depth: Vec<f64> = totals.iter().map(|total| (total / typical).max(1e-9)).collect();
                // Large enough that the sampling noise of small counts does not pass for variation.
                Self { expression: expression.with_depth(&depth), offset: Some(10.0) }
            }
        }
    }

    /// A missing value gets the gene's mean; false if most are missing.
    fn read(&self, gene: usize, values: &mut [f64], compress: impl Fn(Lanes) -> Lanes) -> bool {
        self.expression.read(gene, values);
        let missing =
            if mean(values).is_nan() { values.iter().filter(|value| value.is_nan()).count() } else { 0 };
        if missing > 0 {
            let level =
                values.iter().filter(|value| !value.is_nan()).sum::<f64>() / (values.len() - missing) as f64;
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = level);
        }
        if let Some(offset) = self.offset {
            map_in_place(values, |lanes| compress(lanes.fast_max(Lanes::splat(0.0)) + Lanes::splat(offset)));
        }
        2 * missing < values.len()
    }

    /// Ranks genes as the variance of their logarithms would, at the lower price of square roots.
    fn spread(&self, gene: usize, values: &mut [f64]) -> f64 {
        if !self.read(gene, values, Lanes::sqrt) {
            return 0.0;
        }
        let level = mean(values);
        map_in_place(values, |lanes| lanes - Lanes::splat(level));
        dot(values, values) / if self.offset.is_some() { level * level } else { 1.0 }
    }
}

/// The most variable genes, in rows.
fn variable_genes(dataset: &Dataset) -> Matrix {
    let (transform, samples) = (Transform::new(dataset), dataset.samples.len());
    let genes = dataset.expression.genes();
    let step = genes.div_ceil(CANDIDATES);
    let spread = |values: &mut Vec<f64>, place| transform.spread(place * step, values);
    let spreads = parallel::numbers(genes.div_ceil(step), || vec![0.0; samples], spread);
    let mut spreads: Vec<(f64, usize)> = spreads.into_iter().zip((0..genes).step_by(step)).collect();
    spreads.retain(|(spread, _)| *spread > 1e-20);
    spreads.order_by(|a, b| b.0.total_cmp(&a.0));
    spreads.truncate(VARIABLE_GENES);
    let mut matrix = Matrix::zeros(spreads.len(), samples);
    let rows = matrix.values_mut().chunks_mut(samples).zip(spreads);
    parallel::for_each(rows, |(row, (_, gene))| _ = transform.read(gene, row, Lanes::log2));
    matrix
}

/// Of a sample with the compared one at some place. A sample that does not vary correlates 0 with the others.
fn correlation(profiles: &Matrix, compared: &[usize], products: &Matrix) -> impl Fn(usize, usize) -> f64 {
    let (genes, means): (f64, Vec<f64>) = (profiles.cols() as f64, profiles.iter_rows().map(mean).collect());
    let spread = |(row, mean): (&[f64], &f64)| (dot(row, row) - genes * mean * mean).sqrt();
    let spreads: Vec<f64> = profiles.iter_rows().zip(&means).map(spread).collect();
    move |a, at| {
        let b = compared[at];
        match (products[(a, at)] - genes * means[a] * means[b]) / (spreads[a] * spreads[b]) {
            _ if a == b => 1.0,
            correlation if correlation.is_finite() => correlation.clamp(-1.0, 1.0),
            _ => 0.0,
        }
    }
}

/// All samples' scores on the components of the `compared` ones, and those components' shares of variance. The
/// sample that is farthest out is on the positive side, whatever the order.
fn principal_components(mut products: Matrix, compared: &[usize]) -> (Vec<Vec<f64>>, Vec<f64>) {
    let count = compared.len();
    let means: Vec<f64> = compared.iter().map(|&sample| mean(products.row(sample))).collect();
    let overall = mean(&means);
    for row in products.values_mut().chunks_exact_mut(count) {
        let own = mean(row);
        row.iter_mut().zip(&means).for_each(|(value, other)| *value += overall - own - other);
    }
    let among = products.select_rows(compared);
    let total: f64 = (0..count).map(|at| among[(at, at)]).sum();
    let (directions, squares) =
        leading_directions(&among, 3 * COMPONENTS, STEPS, &Progress::silent()).expect("nothing cancels it");
    let component = |(direction, size): (&[f64], f64)| {
        let scores = Vec::from_iter(products.iter_rows().map(|row| dot(row, direction) / size.sqrt()));
        let farthest = scores.iter().fold(0.0, |far: f64, &x| if x.abs() > far.abs() { x } else { far });
        (scores.iter().map(|score| score * farthest.signum()).collect(), size / total)
    };
    let sizes = squares.iter().map(|square| (square * count as f64).sqrt());
    let leading = directions.iter_rows().zip(sizes).take(COMPONENTS);
    leading.filter(|&(_, size)| size > 1e-9 * total).map(component).unzip()
}

/// Far from the others both as a multiple of the typical distance and in robust standard deviations.
fn outlying(similarity: &[f64]) -> Vec<bool> {
    let distances: Vec<f64> = similarity.iter().map(|similarity| (1.0 - similarity).max(1e-9).ln()).collect();
    let typical = median(&mut distances.clone());
    let spread =
        1.4826 * median(&mut distances.iter().map(|distance| (distance - typical).abs()).collect::<Vec<_>>());
    distances
        .iter()
        .map(|distance| similarity.len() >= 6 && distance - typical > (4.0 * spread).max(3f64.ln()))
        .collect()
}
