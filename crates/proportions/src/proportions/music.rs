//! MuSiC (Wang et al., 2019): least squares that trusts the genes that are steady across subjects.

use super::matched::{Matched, Shared, closed_rows};
use super::regression::Regression;
use super::signature::SubjectMoments;
use super::{
    Estimated, Estimator, EstimatorOptions, Mixtures, ProportionsError, Uncertainty, close, distance, logfit,
};
use crate::atlas::reweighted;
use crate::genes::GeneMap;
use crate::linalg::simd::sum;
use crate::linalg::{Matrix, combine_rows};
use crate::notice::{Notice, list};
use crate::progress::Progress;
use crate::tables::CellSummary;
use crate::tables::Labelled;

/// Bounds the weights. It is in the units of a sample that sums to `TOTAL`.
const NU: f64 = 1e-4;
const TOTAL: f64 = 100.0;
const WEIGHTED_FITS: usize = 1001;

/// The cell types that have a variance between subjects.
pub(super) fn usable_types(cells: &CellSummary) -> Vec<usize> {
    (0..cells.cell_types.len()).filter(|&k| cells.pools_of(k).count() > 1).collect()
}

pub(super) fn serves_every_type(cells: &CellSummary) -> bool {
    usable_types(cells).len() == cells.cell_types.len().max(2)
}

pub(super) fn estimate(
    mixtures: &Mixtures,
    cells: &CellSummary,
    map: Option<&GeneMap>,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let tolerance = if options.converge { 1e-6 } else { 0.01 };
    estimate_to(tolerance, WEIGHTED_FITS, mixtures, cells, map, options, progress)
}

/// MuSiC with a stopping rule of the caller's: the change in the proportions, and a limit on weighted fits.
pub(super) fn estimate_to(
    tolerance: f64,
    weighted_fits: usize,
    mixtures: &Mixtures,
    cells: &CellSummary,
    map: Option<&GeneMap>,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let shared = Shared::with_cells(mixtures, cells, map)?;
    let genes: Vec<usize> = shared.pairs.iter().map(|pair| pair.0).collect();
    let (design, notices) = design(cells);
    let matched = Matched::new(mixtures, &design, shared, notices)?;
    let kept = (0..cells.cell_types.len()).filter(|&k| matched.cell_types.contains(&cells.cell_types[k]));
    let moments: Vec<_> = kept.map(|k| SubjectMoments::of(cells, k)).collect();
    let variances = Matrix::from_fn(moments.len(), genes.len(), |k, gene| {
        moments[k].variances[genes[gene]] * moments[k].cell_size.powi(2)
    });

    let prepare = |genes: &[usize]| Music {
        regression: Regression::new(matched.columns.select_columns(genes)),
        variances: variances.select_columns(genes),
        options,
    };
    let fit = |music: &Music, _, sample: &[f64]| music.fit(sample, tolerance, weighted_fits, progress);
    let proportions = closed_rows(matched.fit_each(progress, prepare, fit)?, mixtures, Estimator::Music)?;

    let rna_shares = reweighted(&proportions, |k| moments[k].cell_size);
    let markers =
        Matched::from_cells(mixtures, cells, map).ok().filter(|own| own.cell_types == matched.cell_types);
    let logs = markers.map(|markers| logfit::fit(&markers, &progress.part(0.0))).transpose()?;
    let fits =
        proportions.iter_rows().enumerate().map(|(sample, row)| matched.sample_fit(sample, row)).collect();
    Ok(Estimated {
        fits,
        uncertainty: logs.map(|logs| Uncertainty::around(&rna_shares, logs)),
        rna_shares: Some(rna_shares),
        overlap: Some(matched.overlap),
        notices: matched.notices,
        ..Estimated::new(Estimator::Music, mixtures, matched.cell_types, proportions)
    })
}

/// Genes × cell types: the counts in a typical cell.
fn design(cells: &CellSummary) -> (Labelled, Vec<Notice>) {
    let types = usable_types(cells);
    let moments: Vec<_> = types.iter().map(|&k| SubjectMoments::of(cells, k)).collect();
    let values = Matrix::from_fn(cells.genes.len(), types.len(), |gene, k| {
        moments[k].means[gene] * moments[k].cell_size
    });
    let columns: Vec<String> = types.iter().map(|&k| cells.cell_types[k].clone()).collect();
    let mut notices = vec![Notice::info("MuSiC's proportions are shares of cells, not of RNA.")];
    if columns.len() < cells.cell_types.len() {
        notices.push(Notice::warning(format!(
            "MuSiC left out {}, seen in only one subject. LogFit can use every cell type.",
            list(cells.cell_types.iter().filter(|name| !columns.contains(name)))
        )));
    }
    (Labelled { rows: cells.genes.clone(), columns, values }, notices)
}

struct Music<'a> {
    regression: Regression,
    /// Cell types × genes: the variance between subjects of the design's entries.
    variances: Matrix,
    options: &'a EstimatorOptions,
}

impl Music<'_> {
    fn fit(
        &self,
        counts: &[f64],
        tolerance: f64,
        weighted_fits: usize,
        progress: &Progress,
    ) -> Option<Vec<f64>> {
        let scale = TOTAL / sum(counts);
        let sample: Vec<f64> = counts.iter().map(|count| count * scale).collect();
        let used: Vec<f64> = sample.iter().map(|&y| f64::from(self.options.mend_zeros || y != 0.0)).collect();
        let mut equations = self.regression.scratch();
        let [mut residuals, mut between] = [(); 2].map(|()| vec![0.0; sample.len()]);
        let [mut amounts, mut squares, mut proportions, mut previous] =
            [(); 4].map(|()| vec![0.0; self.regression.size()]);
        equations.weights.copy_from_slice(&used);
        for fit in 0..=weighted_fits {
            self.regression.nonnegative(&sample, &mut equations, &mut amounts);
            std::mem::swap(&mut proportions, &mut previous);
            proportions.copy_from_slice(&amounts);
            close(&mut proportions).then_some(())?;
            if (fit >= 2 && distance(&proportions, &previous) < tolerance) || progress.check().is_err() {
                break;
            }
            self.regression.residuals(&sample, &amounts, &mut residuals);
            squares.iter_mut().zip(&amounts).for_each(|(square, amount)| *square = amount * amount);
            combine_rows(&squares, self.variances.values(), &mut between);
            let terms = residuals.iter().zip(&between).zip(&used);
            for (weight, ((residual, between), used)) in equations.weights.iter_mut().zip(terms) {
                let factor = if self.options.music_weighted_residuals { *weight } else { 1.0 };
                *weight = used / (NU + factor * residual * residual + between);
            }
        }
        Some(proportions)
    }
}
