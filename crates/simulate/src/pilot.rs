//! A simulation's parameters, estimated from a real study by moments.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Population, Scenario, SimulationError};
use crate::linalg::simd::{dot, sum};
use crate::linalg::{Matrix, Nnls, combine_rows, row_products};
use crate::notice::count;
use crate::parallel::fill_blocks;
use crate::progress::Progress;
use crate::stats::{mean, median, variance};
use crate::study::{DataKind, Study};

/// A level estimated below this share of the gene's mean cannot be told from it, and has no usable logarithm.
const LOWEST_LEVEL: f64 = 0.1;
const LOWEST_DISPERSION: f64 = 1e-3;
/// Continuous values are given this median count, at which counting adds next to no noise.
const CONTINUOUS_COUNT: f64 = 1e4;
/// The share of each variance that is a cell type's own, which keeps covariances positive definite.
const OWN_VARIANCE: f64 = 0.01;

/// A count simulation that resembles a study: draw it with `scenario.draw_from(&population, ..)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Pilot {
    /// The study's numbers of genes and samples, and its spread of depth.
    pub scenario: Scenario,
    pub population: Population,
}

impl Pilot {
    pub fn estimate(study: &Study, progress: &Progress) -> Result<Self, SimulationError> {
        let (types, samples) = (study.cell_types.len(), study.samples.len());
        let refuse = |problem: String| Err(SimulationError::Invalid(problem));
        if study.kind == DataKind::Methylation {
            return refuse(
                "the simulator makes expression, not methylation; choose a tissue instead".to_owned(),
            );
        }
        if types < 2 || samples < types + 2 {
            return refuse(format!(
                "fitting a simulation needs two or more cell types and two more samples than cell types, and this study has {} and {}; \
                 choose a tissue instead",
                count(types, "cell type"),
                count(samples, "sample")
            ));
        }
        progress.stage("Fitting a simulation to the study");
        let logs = fit_genes(study, progress)?;
        if logs.cols() < 10 {
            return refuse(
                "fitting a simulation needs at least 10 expressed genes; choose a tissue instead".to_owned(),
            );
        }
        let log_depths: Vec<f64> = study.expression.depth().iter().map(|depth| depth.ln()).collect();
        let shift = match study.kind {
            DataKind::Counts => mean(&log_depths),
            _ => CONTINUOUS_COUNT.ln() - median(&mut logs.values()[..types * logs.cols()].to_vec()),
        };
        let covariance = |row: &dyn Fn(usize) -> usize| -> Vec<Vec<f64>> {
            let entry = |i, j| {
                let shared = covariance(logs.row(row(i)), logs.row(row(j)));
                if i == j { shared + 1e-6 } else { (1.0 - OWN_VARIANCE) * shared }
            };
            (0..types).map(|i| (0..types).map(|j| entry(i, j)).collect()).collect()
        };
        let sides = study.design.sides().filter(|sides| sides.iter().all(|side| side.len() > 1));
        let sizes = sides.as_ref().map_or([samples / 2; 2], |sides| [sides[0].len(), sides[1].len()]);
        let [alpha_control, alpha_case] = match sides {
            Some(sides) => sides.map(|side| dirichlet(&study.proportions.select_rows(&side))),
            None => [(); 2].map(|()| dirichlet(&study.proportions)),
        };
        Ok(Self {
            scenario: Scenario {
                genes: logs.cols() as u32,
                controls: sizes[0] as u32,
                cases: sizes[1] as u32,
                depth_spread: variance(&log_depths).sqrt().min(2.0),
                ..Scenario::default()
            },
            population: Population {
                cell_types: study.cell_types.clone(),
                alpha_control,
                alpha_case,
                log_mean: (0..types).map(|k| mean(logs.row(k)) + shift).collect(),
                log_mean_cov: covariance(&|k| k),
                log_dispersion: vec![mean(logs.row(types)); types],
                log_dispersion_cov: covariance(&|_| types),
                unbounded_dispersion: true,
            },
        })
    }
}

/// A column for each expressed gene: the log of its level in each cell type, and then of its dispersion.
///
/// Bulk data say too little about each cell type's own dispersion, so a gene has one for all.
fn fit_genes(study: &Study, progress: &Progress) -> Result<Matrix, SimulationError> {
    let (types, samples) = (study.cell_types.len(), study.samples.len());
    let shares = study.proportions.transposed();
    let gram = shares.times_transposed(&shares);
    let squared_shares = Matrix::from_fn(samples, types, |sample, k| shares[(k, sample)].powi(2));
    let counting = f64::from(study.kind == DataKind::Counts);
    let mut logs = Matrix::filled(study.genes(), types + 1, f64::NAN);
    let scratch = || (Nnls::new(types), [samples, samples, types].map(|length| vec![0.0; length]));
    fill_blocks(
        logs.values_mut(),
        types + 1,
        256,
        progress,
        scratch,
        |(nnls, [values, fitted, work]), genes, out| {
            for (gene, out) in genes.zip(out.chunks_mut(types + 1)) {
                study.expression.read(gene, values);
                let (overall, levels) = (mean(values), &mut out[..types]);
                if overall <= 0.0 || overall.is_nan() {
                    continue;
                }
                row_products(values, shares.values(), samples, work);
                nnls.solve(gram.values(), work, levels);
                levels.iter_mut().for_each(|level| *level = level.max(LOWEST_LEVEL * overall));
                combine_rows(levels, shares.values(), fitted);
                work.iter_mut().zip(&*levels).for_each(|(square, level)| *square = level * level);
                let (mut excess, mut expected) = (0.0, 0.0);
                for (sample, depth) in study.expression.depth().iter().enumerate() {
                    let (fit, weight) = (fitted[sample], (fitted[sample] + overall).powi(-2));
                    let squares = (values[sample] - fit).powi(2) * samples as f64 / (samples - types) as f64;
                    excess += weight * (squares - counting * fit / depth);
                    expected += weight * dot(squared_shares.row(sample), work);
                }
                out[types] = (excess / expected).max(LOWEST_DISPERSION);
                out.iter_mut().for_each(|value| *value = value.ln());
            }
        },
    )?;
    Ok(Matrix::from_rows(types + 1, logs.iter_rows().filter(|row| sum(row).is_finite())).transposed())
}

fn covariance(a: &[f64], b: &[f64]) -> f64 {
    let (a_mean, b_mean) = (mean(a), mean(b));
    a.iter().zip(b).map(|(a, b)| (a - a_mean) * (b - b_mean)).sum::<f64>() / (a.len() as f64 - 1.0)
}

/// The Dirichlet distribution with the samples' mean shares and their total variance.
fn dirichlet(proportions: &Matrix) -> Vec<f64> {
    let shares = proportions.transposed();
    let means: Vec<f64> = shares.iter_rows().map(mean).collect();
    let precision =
        (1.0 - dot(&means, &means)) / shares.iter_rows().map(variance).sum::<f64>().max(1e-12) - 1.0;
    means.iter().map(|mean| (mean * precision.clamp(0.1, 1e6)).max(1e-3)).collect()
}
