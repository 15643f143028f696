//! Studies in which nothing changes inside any cell type, but the mix differs as it does in the user's.

use std::sync::Arc;

use rand::RngExt;

use crate::linalg::simd::dot;
use crate::linalg::{LeastSquares, Matrix};
use crate::parallel;
use crate::stats::random::{order_by_id, stream};
use crate::stats::varies;
use crate::study::{CovariateRole, DataKind, Expression, Study};
use cellsift_model::about::MOST_PAIRS;

/// With fewer residuals than this, the draws would mostly repeat the data.
const LEAST_RESIDUALS: usize = 6;
/// Genes in one parallel task.
const BLOCK: usize = 256;

/// Each gene's fit without the tested variable.
///
/// The fit is on the mix that the genes themselves show. So where the given proportions are in error, they are as
/// much in error for the draws, and a method is misled in the same way.
pub struct NoChange<'a> {
    study: &'a Study,
    solver: LeastSquares,
}

impl<'a> NoChange<'a> {
    /// None if the study has no mix, too few samples to fit it, or too many pairs to make columns of.
    pub fn fit(study: &'a Study) -> Option<Self> {
        (study.design.paired_subjects() <= MOST_PAIRS).then_some(())?;
        let given =
            Self::on(study, &study.proportions.transposed()).filter(|_| study.cell_types.len() > 1)?;
        given.mix_shown().and_then(|mix| Self::on(study, &mix)).or(Some(given))
    }

    /// `mix` has a row for each cell type.
    fn on(study: &'a Study, mix: &Matrix) -> Option<Self> {
        let terms = study.design.terms(CovariateRole::Shared);
        let mut columns: Vec<Vec<f64>> = mix.iter_rows().map(<[f64]>::to_vec).collect();
        for term in &terms.per_cell_type {
            columns.extend(
                mix.iter_rows().map(|shares| shares.iter().zip(&term.values).map(|(p, x)| p * x).collect()),
            );
        }
        columns.extend(terms.shared.into_iter().map(|term| term.values));
        let samples = study.samples.len();
        if samples < columns.len() + LEAST_RESIDUALS {
            return None;
        }
        Some(Self { study, solver: LeastSquares::factor(&Matrix::from_rows(samples, columns)).ok()? })
    }

    /// Each sample's least-squares fit on the genes' levels, with each gene in units of its noise.
    fn mix_shown(&self) -> Option<Matrix> {
        let (Study { expression, samples, cell_types, .. }, size) = (self.study, self.solver.coefficients());
        // Enough to tell the mix far better than it is ever given.
        const GENES: usize = 4000;
        let genes = order_by_id(&expression.gene_names().collect::<Vec<_>>());
        let genes: Vec<usize> = genes.iter().copied().step_by(genes.len().div_ceil(GENES)).collect();
        let mut values = Matrix::zeros(genes.len(), samples.len());
        let (mut levels, mut projection) = (Matrix::zeros(genes.len(), size), vec![0.0; size]);
        for (place, &gene) in genes.iter().enumerate() {
            let row = values.row_mut(place);
            expression.read_filled(gene, row);
            self.solver.project(row, &mut projection);
            let noise = self.solver.residual_squares(row, &projection).max(1e-6 * dot(row, row)).sqrt();
            row.iter_mut().chain(&mut projection).for_each(|value| *value /= noise);
            self.solver.solve(&projection, levels.row_mut(place));
        }
        let solver = LeastSquares::factor(&levels.transposed()).ok().filter(|_| genes.len() > 10 * size)?;
        let mut fits = Matrix::zeros(samples.len(), size);
        for (sample, values) in values.transposed().iter_rows().enumerate() {
            solver.project(values, &mut projection);
            solver.solve(&projection, fits.row_mut(sample));
        }
        Some(Matrix::from_fn(cell_types.len(), samples.len(), |k, sample| fits[(sample, k)]))
    }

    /// The fits, with each subject's residuals kept or turned over in all genes at once (a wild bootstrap).
    /// That keeps each sample's noise and the correlation between genes. A missing value stays missing.
    pub fn draw(&self, seed: u32, task: usize) -> Study {
        let Study { expression, samples, kind, .. } = self.study;
        let (coins, count) = (self.coins(seed, task), samples.len());
        let boost = |sample| {
            1.0 / (1.0 - self.solver.basis().column(sample).map(|q| q * q).sum::<f64>()).max(0.01).sqrt()
        };
        let boosts: Vec<f64> = (0..count).map(boost).collect();
        let mut drawn = Matrix::zeros(expression.genes(), count);
        let scratch = || [count, count, self.solver.coefficients()].map(|length| vec![0.0; length]);
        let blocks = drawn.values_mut().chunks_mut(BLOCK * count).enumerate();
        parallel::for_each_with(blocks, scratch, |[values, fitted, projection], (block, rows)| {
            for (gene, out) in (block * BLOCK..).zip(rows.chunks_exact_mut(count)) {
                expression.read_filled(gene, values);
                expression.read_raw(gene, out);
                self.solver.project(values, projection);
                self.solver.fitted(projection, fitted);
                let least = if values.iter().any(|&value| value < 0.0) { f64::MIN } else { 0.0 };
                let most = if *kind == DataKind::Methylation { 1.0 } else { f64::MAX };
                for (i, out) in out.iter_mut().enumerate().filter(|(_, measured)| !measured.is_nan()) {
                    let value =
                        turned(fitted[i], boosts[i] * (values[i] - fitted[i]), [least, most], coins[i]);
                    let raw = value * expression.depth()[i];
                    // `round` is a library call on plain x86-64, and this runs for every value.
                    *out = if *kind == DataKind::Counts { ((raw + 0.5) as i64) as f64 } else { raw };
                }
                // Methods are promised genes that vary.
                if !varies(out) {
                    expression.read_raw(gene, out);
                }
            }
        });
        let names = expression.gene_names().map(str::to_owned).collect();
        let expression = Expression::new(Arc::new(drawn), names).with_depth(expression.depth());
        Study { expression, ..self.study.clone() }
    }

    /// A uniform number for each sample, which the samples of one subject share.
    fn coins(&self, seed: u32, task: usize) -> Vec<f64> {
        let Study { samples, design, .. } = self.study;
        let mut stream = stream(seed, "no change", task);
        let unit =
            |sample: usize| design.subjects.as_ref().map_or(sample, |subjects| subjects.factor.codes[sample]);
        let mut coins = vec![None; samples.len()];
        for sample in order_by_id(samples) {
            coins[unit(sample)].get_or_insert_with(|| stream.random::<f64>());
        }
        (0..samples.len()).filter_map(|sample| coins[unit(sample)]).collect()
    }
}

/// `mean` plus or minus `residual`. Near a bound one step is cut short and taken more often, so the mean holds.
fn turned(mean: f64, residual: f64, [least, most]: [f64; 2], coin: f64) -> f64 {
    /// Values turned right up to a bound would be outliers on the log scale.
    const ROOM: f64 = 0.8;
    let mean = mean.clamp(least, most);
    let [ahead, behind] =
        if residual > 0.0 { [most - mean, mean - least] } else { [mean - least, most - mean] };
    let (kept, reversed) = (residual.abs().min(ahead), residual.abs().min(ROOM * behind));
    mean + residual.signum() * if coin * (kept + reversed) < reversed { kept } else { -reversed }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::progress::Progress;
    use crate::simulate::Scenario;

    #[test]
    fn a_draw_lacks_only_the_values_that_the_study_lacks() {
        let whole = Scenario { genes: 300, ..Scenario::default() }.draw(&Progress::silent()).unwrap().study();
        let mut values = whole.expression.to_matrix();
        values.values_mut().iter_mut().step_by(37).for_each(|value| *value = f64::NAN);
        let holed = cellsift_testing::studies::with_values(&whole, values);
        let [whole, drawn] =
            [&whole, &holed].map(|study| NoChange::fit(study).unwrap().draw(1, 0).expression);
        let (whole, drawn) = (whole.to_matrix(), drawn.to_matrix());
        assert!(drawn.values().iter().enumerate().all(|(at, value)| value.is_nan() == (at % 37 == 0)));
        let present = whole.values().iter().zip(drawn.values()).filter(|(_, value)| !value.is_nan());
        let mut gaps = Vec::from_iter(present.map(|(whole, value)| (value - whole).abs() / (whole + 1.0)));
        assert!(crate::stats::median(&mut gaps) < 0.05);
    }

    #[test]
    fn turning_a_residual_keeps_the_mean_and_the_bounds() {
        for (mean, residual) in [(0.5, 0.1), (0.1, 0.6), (0.9, -0.7), (0.2, -0.3)] {
            let values = (0..10_000).map(|i| turned(mean, residual, [0.0, 1.0], f64::from(i) / 1e4));
            assert!(values.clone().all(|value| (0.0..=1.0).contains(&value)));
            assert!((values.sum::<f64>() / 1e4 - mean).abs() < 1e-3);
        }
    }
}
