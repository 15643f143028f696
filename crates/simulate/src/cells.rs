//! Pseudo-bulk samples, pooled from a user's single cells.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::Gamma;

use super::genes::poisson;
use super::samples::Cohort;
use super::{Scenario, Simulation, SimulationError, SimulationModel};
use crate::linalg::simd::sum;
use crate::progress::Progress;
use crate::stats::random::{Stream, order_by_id, stream};
use crate::tables::CellSummary;

/// The cells pooled in a sample.
const CELLS: f64 = 2000.0;
/// A gene's mean count at a depth of 1, and the Dirichlet's total: both about those of the immune tissue.
const READS: f64 = 250.0;
const PRECISION: f64 = 35.0;

impl Scenario {
    /// Pools each sample from the cells of one donor, and changes genes as the scenario says.
    ///
    /// Controls' mixes centre on the cells' own, and cases' halfway from there to equal shares. The cells
    /// set the cell types, and the scenario's number of genes is an upper limit.
    pub fn draw_from_cells(
        &self,
        cells: &CellSummary,
        progress: &Progress,
    ) -> Result<Simulation, SimulationError> {
        let scenario = Self { model: SimulationModel::Counts, ..self.clone() };
        scenario.check()?;
        let (types, genes) = (cells.cell_types.len(), spread_of_genes(cells, self.genes as usize));
        let totals: Vec<f64> = cells.sums.iter_rows().map(sum).collect();
        let pools: Vec<Vec<usize>> =
            (0..types).map(|k| cells.pools_of(k).filter(|&pool| totals[pool] > 0.0).collect()).collect();
        if cells.methylation || types < 2 || pools.iter().any(Vec::is_empty) {
            let problem =
                "pseudo-bulk samples need read counts from at least two cell types, each with some reads";
            return Err(SimulationError::Invalid(problem.to_owned()));
        }
        let numbers: Vec<f64> = (0..types).map(|k| cells.cells_of(k) as f64).collect();
        let control: Vec<f64> = numbers.iter().map(|number| PRECISION * number / sum(&numbers)).collect();
        let case: Vec<f64> = control.iter().map(|alpha| (alpha + PRECISION / types as f64) / 2.0).collect();
        let cohort = Cohort::draw(&scenario, [&control, &case])?;
        let sources: Vec<Vec<usize>> = (0..cohort.depths.len())
            .map(|sample| donor_pools(cells, &pools, &mut stream(self.seed, "donor", sample)))
            .collect();

        let reads = READS * cells.genes.len() as f64;
        let names: Arc<[String]> = genes.iter().map(|&gene| cells.genes[gene].clone()).collect();
        let mix = |variation: &mut Vec<f64>,
                   row: usize,
                   stream: &mut Stream,
                   changes: &[f64],
                   profile: &mut [f64],
                   bulk: &mut [f64]| {
            let gene = genes[row];
            let level = |pool: usize| reads * cells.sums[(pool, gene)] / totals[pool];
            for (k, pools) in pools.iter().enumerate() {
                profile[k] = pools.iter().map(|&pool| level(pool)).sum::<f64>() / pools.len() as f64;
                let total: f64 = pools.iter().map(|&pool| cells.sums[(pool, gene)]).sum();
                // One cell's squared coefficient of variation.
                variation[k] = (numbers[k] * cells.squares[(k, gene)] / (total * total) - 1.0).max(1e-6);
            }
            for (subjects, changes) in cohort.groups.iter().zip(changes.chunks(types)) {
                for sample in subjects.iter().cloned().flatten() {
                    let parts = cohort.proportions.row(sample).iter().enumerate().map(|(k, share)| {
                        let shape = (CELLS * share).max(1.0) / variation[k];
                        let sampling =
                            Gamma::new(shape, 1.0 / shape).map_or(1.0, |gamma| stream.sample(gamma));
                        share * level(sources[sample][k]) * libm::exp2(changes[k]) * sampling
                    });
                    bulk[sample] = poisson(cohort.depths[sample] * parts.sum::<f64>(), stream);
                }
            }
        };
        let mut simulation =
            scenario.assemble(names, &cells.cell_types, &cohort, progress, || vec![0.0; types], mix)?;
        // A gene cannot change in a cell type that does not express it.
        for truth in [&mut simulation.truth].into_iter().chain(&mut simulation.other_truth) {
            let silent = truth
                .values_mut()
                .iter_mut()
                .zip(simulation.profiles.values())
                .filter(|(_, level)| **level == 0.0);
            silent.for_each(|(change, _)| *change = 0.0);
        }
        Ok(simulation)
    }
}

/// At most `most` expressed genes, evenly spread over the alphabet.
fn spread_of_genes(cells: &CellSummary, most: usize) -> Vec<usize> {
    let mut genes = order_by_id(&cells.genes);
    genes.retain(|&gene| cells.sums.column(gene).any(|total| total > 0.0));
    let step = (genes.len() as f64 / most as f64).max(1.0);
    (0..most.min(genes.len())).map(|i| genes[(i as f64 * step) as usize]).collect()
}

/// For each cell type, the pool of one random donor, or of another where that donor has no such cells.
fn donor_pools(cells: &CellSummary, pools: &[Vec<usize>], stream: &mut Stream) -> Vec<usize> {
    let donor = stream.random_range(0..cells.subjects.len().max(1));
    let choose = |pools: &Vec<usize>| {
        let own = pools.iter().copied().find(|&pool| cells.pools[pool].subject == donor);
        own.unwrap_or_else(|| pools[stream.random_range(0..pools.len())])
    };
    pools.iter().map(choose).collect()
}
