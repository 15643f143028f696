//! Proportions without a reference: deconf (Repsilber et al., 2010), which factors the bulk data into
//! non-negative profiles and proportions, on genes re-selected for being specific (Li and Wu, 2019).

use rand::RngExt;
use serde::Serialize;
use ts_rs::TS;

use super::signature::{Marker, top_markers};
use super::{
    Estimated, Estimator, EstimatorOptions, MAX_COMPONENTS, Mixtures, ProportionsError, SampleFit, close,
};
use crate::linalg::simd::{Lanes, add_scaled, dot, map_in_place};
use crate::linalg::{LeastSquares, Matrix, Nnls, combine_rows, row_products};
use crate::notice::{Notice, count};
use crate::order::Order;
use crate::parallel::{self, fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
use crate::stats::random::{order_by_id, stream};
use crate::stats::{mean, variance, varies};
use crate::study::{DataKind, Expression};

/// About this many genes are factored.
const CHOSEN: usize = 1000;
const STARTS: usize = 4;
const SELECTIONS: usize = 30;
/// The most alternations on one choice of genes. Each choice carries on from the last one's answer.
const ALTERNATIONS: usize = 20;
/// A relative fall in the squared error that is not worth another alternation.
const TOLERANCE: f64 = 1e-4;
const BLOCK: usize = 64;

/// What helps to count and name the components.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Components {
    /// The share of the variance along each principal axis. A mix of `k` types has `k - 1` large ones.
    pub variance_shares: Vec<f64>,
    /// The number of types after which those shares fall most sharply.
    pub suggested: usize,
    /// For each component, the genes most specific to it, best first.
    pub markers: Vec<Vec<Marker>>,
}

pub(super) fn estimate(
    mixtures: &Mixtures,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let order = order_by_id(mixtures.samples);
    let (data, rows) = Data::new(mixtures, &order, &progress.part(0.05))?;
    let variance_shares = data.variance_shares();
    let suggested = suggest(&variance_shares);
    let types = options.cell_types.map_or(suggested, |types| types as usize);
    let (genes, samples) = (data.expression.genes(), order.len());
    if !(2..=MAX_COMPONENTS as usize).contains(&types) || samples < types + 2 || genes < 10 * types {
        return Err(ProportionsError::Unsuitable(format!(
            "deconf cannot find {} in {} with {} that vary and have no missing value: it seeks 2 to {MAX_COMPONENTS} types, and needs two more samples than types and ten genes for each; ask for fewer types or give a reference",
            count(types, "cell type"),
            count(samples, "sample"),
            count(genes, "gene")
        )));
    }
    let Some(best) = data.search(types, options.seed, &progress.part(0.95))? else {
        return Err(ProportionsError::Unsuitable(format!(
            "deconf does not find {types} distinct components in these samples; ask for fewer cell types"
        )));
    };

    let mut by_size: Vec<usize> = (0..types).collect();
    let total = |k: usize| best.proportions.column(k).sum::<f64>();
    by_size.order_by(|&a, &b| total(b).total_cmp(&total(a)));
    let proportions = best.proportions.select_columns(&by_size);
    let chosen = data.expression.select_genes(&best.genes).to_matrix();
    let profiles = nonnegative_rows(&chosen, &proportions.transposed(), None).transposed();
    let name = |&gene: &usize| match mixtures.symbols.map(|symbols| &symbols[rows[gene]]) {
        Some(symbol) if !symbol.is_empty() => symbol.clone(),
        _ => data.expression.gene_name(gene).to_owned(),
    };
    let markers = top_markers(&profiles, &best.genes.iter().map(name).collect::<Vec<_>>());
    let positions = order_by_id(&order);
    let fit = |&sample: &usize| {
        let mut fitted = vec![0.0; best.genes.len()];
        combine_rows(proportions.row(sample), profiles.values(), &mut fitted);
        SampleFit::of(&chosen.column(sample).collect::<Vec<_>>(), &fitted)
    };
    let mut notices = vec![Notice::warning(Estimator::REFERENCE_FREE_CAVEAT)];
    if options.cell_types.is_none() {
        notices.push(Notice::repair(format!(
            "The data suggest {types} cell types; set the number if you know it."
        )));
    }
    let names = (1..=types).map(|k| format!("Component {k}")).collect();
    Ok(Estimated {
        fits: positions.iter().map(fit).collect(),
        components: Some(Components { variance_shares, suggested, markers }),
        notices,
        ..Estimated::new(Estimator::Deconf, mixtures, names, proportions.select_rows(&positions))
    })
}

fn suggest(variance_shares: &[f64]) -> usize {
    let fall = |axis: &usize| variance_shares[axis - 1] / variance_shares[*axis].max(1e-12);
    (1..variance_shares.len()).max_by(|a, b| fall(a).total_cmp(&fall(b))).unwrap_or(1) + 1
}

/// The complete genes, most variable first, in samples of equal depth sorted by id.
struct Data {
    expression: Expression,
    methylation: bool,
}

/// Proportions, the genes they were fitted on, and their squared error.
#[derive(Clone)]
struct Solution {
    proportions: Matrix,
    genes: Vec<usize>,
    error: f64,
}

impl Data {
    /// Also returns each gene's position in the bulk data.
    fn new(
        mixtures: &Mixtures,
        order: &[usize],
        progress: &Progress,
    ) -> Result<(Self, Vec<usize>), ProportionsError> {
        let (samples, methylation) = (order.len(), mixtures.kind == DataKind::Methylation);
        let all = mixtures.expression.select_samples(order);
        let (mut totals, mut values) = (vec![0.0; samples], vec![0.0; samples]);
        let (mut rows, mut seen) = (Vec::new(), vec![false; samples]);
        for gene in order_by_id(&all.gene_names().collect::<Vec<_>>()) {
            all.read_raw(gene, &mut values);
            order.iter().zip(&values).for_each(|(&sample, &value)| seen[sample] |= value > 0.0);
            if values.iter().all(|&value| value >= 0.0) && varies(&values) {
                add_scaled(&mut totals, 1.0, &values);
                rows.push(gene);
            }
        }
        if let Some(samples) = mixtures.name_samples(|sample| !seen[sample]) {
            return Err(ProportionsError::EmptySamples { samples });
        }
        // Expression is scaled to a mean of 1, which makes everything after independent of its units.
        let depth = |total: &f64| if methylation || *total == 0.0 { 1.0 } else { total / rows.len() as f64 };
        let all = all.with_depth(&totals.iter().map(depth).collect::<Vec<_>>());
        let mut spreads = vec![0.0; rows.len()];
        fill_blocks(
            &mut spreads,
            1,
            16 * BLOCK,
            progress,
            || values.clone(),
            |values, genes, spreads| {
                for (gene, spread) in genes.zip(spreads) {
                    all.read(rows[gene], values);
                    if !methylation {
                        map_in_place(values, |value: Lanes| (value + 0.1).ln());
                    }
                    *spread = -variance(values);
                }
            },
        )?;
        let rows: Vec<usize> =
            crate::stats::ascending_order(&spreads).into_iter().map(|at| rows[at]).collect();
        Ok((Self { expression: all.select_genes(&rows), methylation }, rows))
    }

    /// The very most variable genes often vary within cell types, so the start skips them if it can.
    fn first_genes(&self) -> Vec<usize> {
        let genes = self.expression.genes();
        if genes < 2 * CHOSEN { 0..genes.min(CHOSEN) } else { CHOSEN..2 * CHOSEN }.collect()
    }

    /// Genes × samples, each gene of expression scaled to a mean of 1 so that a few high ones cannot lead.
    fn read(&self, genes: &[usize]) -> Matrix {
        let mut values = self.expression.select_genes(genes).to_matrix();
        for gene in (0..genes.len()).filter(|_| !self.methylation) {
            let scale = 1.0 / mean(values.row(gene));
            values.row_mut(gene).iter_mut().for_each(|value| *value *= scale);
        }
        values
    }

    fn variance_shares(&self) -> Vec<f64> {
        /// More samples would add time and little else.
        const SAMPLES: usize = 200;
        let samples = self.expression.samples();
        if samples < 4 {
            return Vec::new();
        }
        let spaced: Vec<usize> = (0..samples).step_by(samples.div_ceil(SAMPLES)).collect();
        let top: Vec<usize> = (0..self.expression.genes().min(2 * CHOSEN)).collect();
        let mut values = self.read(&top).select_columns(&spaced);
        for gene in values.values_mut().chunks_mut(spaced.len()) {
            let (centre, spread) = (mean(gene), variance(gene).sqrt().max(f64::MIN_POSITIVE));
            gene.iter_mut().for_each(|value| *value = (*value - centre) / spread);
        }
        let values = values.transposed();
        let mut variances =
            values.times_transposed(&values).to_nalgebra().symmetric_eigenvalues().as_slice().to_vec();
        close(&mut variances);
        variances.order_by(|a, b| b.total_cmp(a));
        variances.truncate((spaced.len() / 2).min(MAX_COMPONENTS as usize));
        variances
    }

    /// The best of several starts, improved by re-selecting genes. None if components keep vanishing.
    fn search(&self, types: usize, seed: u32, progress: &Progress) -> Result<Option<Solution>, Cancelled> {
        let step = progress.part(1.0 / (STARTS + SELECTIONS + 1) as f64);
        let genes = self.first_genes();
        let values = self.read(&genes);
        let start = |start: usize| {
            let mut stream = stream(seed, "deconf", start);
            let mut proportions = Matrix::from_fn(values.cols(), types, |_, _| stream.random::<f64>());
            proportions.values_mut().chunks_mut(types).for_each(|row| _ = close(row));
            factor(&values, proportions, progress)
        };
        let starts =
            map_blocks(STARTS, 1, &step.part(STARTS as f64), || (), |(), starts| start(starts.start))?;
        let Some((proportions, _)) = starts.into_iter().flatten().min_by(|a, b| a.1.total_cmp(&b.1)) else {
            return Ok(None);
        };
        let (mut current, mut best) = (Solution { proportions, genes, error: 0.0 }, None::<Solution>);
        for selection in 0..=SELECTIONS {
            let Some((error, genes)) = self.specific_genes(&current.proportions, &step)? else { break };
            current.error = error;
            if best.as_ref().is_none_or(|best| error < best.error) {
                best = Some(current.clone());
            }
            if selection == SELECTIONS {
                break;
            }
            let Some((proportions, _)) = factor(&self.read(&genes), current.proportions, progress) else {
                break;
            };
            current = Solution { proportions, genes, error: 0.0 };
        }
        progress.check().map(|()| best)
    }

    /// Regresses every gene on the proportions. Returns the squared error, and the genes that most surely
    /// differ between one component and the others. None if the components are not distinct.
    fn specific_genes(
        &self,
        proportions: &Matrix,
        progress: &Progress,
    ) -> Result<Option<(f64, Vec<usize>)>, Cancelled> {
        let (samples, types, genes) = (proportions.rows(), proportions.cols(), self.expression.genes());
        let Ok(model) = LeastSquares::factor(&proportions.transposed()) else { return Ok(None) };
        // For each gene, a multiple of each component's t statistic, and then the squared error.
        let mut scores = Matrix::zeros(genes, types + 1);
        let scratch = || (vec![0.0; BLOCK * samples], vec![0.0; BLOCK * types]);
        fill_blocks(
            scores.values_mut(),
            types + 1,
            BLOCK,
            progress,
            scratch,
            |(buffer, projections), genes, out| {
                let projections = &mut projections[..genes.len() * types];
                let block = self.expression.read_block(genes, buffer);
                model.project(block, projections);
                let genes = block.chunks(samples).zip(projections.chunks(types));
                for ((values, projection), out) in genes.zip(out.chunks_mut(types + 1)) {
                    let squares = model.residual_squares(values, projection);
                    model.solve(projection, &mut out[..types]);
                    let (centre, scale) =
                        (mean(&out[..types]), squares.max(f64::MIN_POSITIVE).sqrt().recip());
                    out[..types].iter_mut().for_each(|level| *level = (*level - centre).abs() * scale);
                    out[types] = if self.methylation { squares } else { squares / mean(values).powi(2) };
                }
            },
        )?;
        let each = (6 * CHOSEN / 5).min(genes / 2) / types;
        let top = |k: usize| {
            let mut ranked: Vec<(f64, usize)> = scores.column(k).zip(0..).collect();
            ranked.select_nth_unstable_by(each, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            ranked.into_iter().take(each).map(|entry| entry.1).collect::<Vec<usize>>()
        };
        let mut chosen = parallel::map(0..types, top).concat();
        chosen.sort_unstable();
        chosen.dedup();
        Ok(Some((scores.column(types).sum(), chosen)))
    }
}

/// Alternates between profiles and proportions. Returns the latter and the squared error; None if a
/// component vanishes.
fn factor(values: &Matrix, mut proportions: Matrix, progress: &Progress) -> Option<(Matrix, f64)> {
    let by_sample = values.transposed();
    let (total, types) = (dot(values.values(), values.values()), proportions.cols());
    let (mut error, mut profiles) = (f64::INFINITY, None);
    for _ in 0..ALTERNATIONS {
        let columns = {
            let updated = nonnegative_rows(values, &proportions.transposed(), profiles.take());
            profiles.insert(updated).transposed()
        };
        proportions = nonnegative_rows(&by_sample, &columns, Some(proportions));
        let gram = columns.times_transposed(&columns);
        let left = total - dot(proportions.times_transposed(&gram).values(), proportions.values());
        let closed = proportions.values_mut().chunks_mut(types).all(close);
        if !closed || (0..types).any(|k| proportions.column(k).all(|p| p == 0.0)) || progress.check().is_err()
        {
            return None;
        }
        if std::mem::replace(&mut error, left) - left < TOLERANCE * left {
            break;
        }
    }
    Some((proportions, error))
}

/// The non-negative coefficients of each row of `responses` on the rows of `columns`, starting from `start`.
fn nonnegative_rows(responses: &Matrix, columns: &Matrix, start: Option<Matrix>) -> Matrix {
    const ROWS: usize = 32;
    let (types, length, gram) = (columns.rows(), columns.cols(), columns.times_transposed(columns));
    let warm = start.is_some();
    let mut out = start.unwrap_or_else(|| Matrix::zeros(responses.rows(), types));
    let blocks = out.values_mut().chunks_mut(ROWS * types).zip(responses.values().chunks(ROWS * length));
    parallel::for_each_with(
        blocks,
        || (Nnls::new(types), vec![0.0; ROWS * types]),
        |(nnls, rights), (out, responses)| {
            row_products(responses, columns.values(), length, &mut rights[..out.len()]);
            for (out, right) in out.chunks_mut(types).zip(rights.chunks(types)) {
                if warm {
                    nnls.refine(gram.values(), right, out)
                } else {
                    nnls.solve(gram.values(), right, out)
                }
            }
        },
    );
    out
}
