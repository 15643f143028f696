//! The distributions that genes and cell mixes are drawn from.

use std::collections::HashMap;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Scenario, SimulationError, SimulationModel, Tissue};
use crate::linalg::{Matrix, cholesky};
use crate::stats::random::Stream;

/// A tissue's parameters. Each list has an entry for each cell type.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Population {
    pub cell_types: Vec<String>,
    /// The Dirichlet parameters of the controls' proportions.
    pub alpha_control: Vec<f64>,
    pub alpha_case: Vec<f64>,
    /// The mean and covariance, over genes, of the natural log of a cell type's mean expression.
    pub log_mean: Vec<f64>,
    pub log_mean_cov: Vec<Vec<f64>>,
    /// The same for the squared coefficient of variation between people.
    pub log_dispersion: Vec<f64>,
    pub log_dispersion_cov: Vec<Vec<f64>>,
    /// Whether a dispersion may exceed 1. If not, it is replaced by its inverse, as in the published simulator.
    #[serde(default)]
    pub unbounded_dispersion: bool,
}

impl Tissue {
    /// The parameters are those estimated by the authors of the cypress package.
    pub fn population(self) -> Population {
        let mut all: HashMap<Self, Population> =
            serde_json::from_str(include_str!("tissues.json")).expect("valid parameters");
        all.remove(&self).expect("parameters for every tissue")
    }
}

impl Scenario {
    /// The population that [`Self::draw`] draws from.
    pub fn population(&self) -> Population {
        match self.model {
            SimulationModel::Scadie => {
                Population::independent(self.cell_types.map_or(5, |types| types as usize), self.scale)
            }
            SimulationModel::Counts | SimulationModel::Repeated => self.tissue.population(),
        }
    }
}

/// How strongly an added cell type's expression follows that of the type it is derived from.
const KINSHIP: f64 = 0.85;

impl Population {
    /// Unrelated cell types with a median of `8 * scale` and a geometric standard deviation of 3.
    fn independent(types: usize, scale: f64) -> Self {
        let diagonal = |variance: f64| -> Vec<Vec<f64>> {
            (0..types).map(|i| (0..types).map(|j| f64::from(i == j) * variance).collect()).collect()
        };
        Self {
            cell_types: (1..=types).map(|k| format!("Type{k}")).collect(),
            alpha_control: (1..=types).rev().map(|k| k as f64).collect(),
            alpha_case: vec![(types + 1) as f64 / 2.0; types],
            log_mean: vec![(8.0 * scale).ln(); types],
            log_mean_cov: diagonal(3.0_f64.ln().powi(2)),
            log_dispersion: vec![0.0; types],
            log_dispersion_cov: diagonal(1.0),
            unbounded_dispersion: false,
        }
    }

    /// Refuses lists of unequal length, and values that no tissue can have.
    pub fn check(&self) -> Result<(), SimulationError> {
        let types = self.cell_types.len();
        let within = |list: &Vec<f64>, low: f64, high: f64| {
            list.len() == types && list.iter().all(|value| (low..=high).contains(value))
        };
        let is_covariance = |rows: &Vec<Vec<f64>>| {
            rows.len() == types
                && rows.iter().all(|row| within(row, -100.0, 100.0))
                && cholesky::succeeded(LogNormal::new(&self.log_mean, rows).factor.values(), types)
        };
        let sound = types >= 2
            && [&self.alpha_control, &self.alpha_case].iter().all(|alpha| within(alpha, 1e-6, 1e9))
            && [&self.log_mean, &self.log_dispersion].iter().all(|logs| within(logs, -50.0, 50.0))
            && [&self.log_mean_cov, &self.log_dispersion_cov].into_iter().all(is_covariance);
        sound.then_some(()).ok_or_else(|| {
            SimulationError::Invalid(
                "the population needs two or more cell types, a finite value of each parameter for each, \
                 positive Dirichlet parameters and positive definite covariances; estimate it again"
                    .to_owned(),
            )
        })
    }

    /// The first `types` cell types; any beyond the population's own are relatives of those.
    pub(super) fn with_cell_types(&self, types: usize) -> Self {
        let own = self.cell_types.len();
        let list = |values: &[f64]| (0..types).map(|k| values[k % own]).collect();
        let covariance = |rows: &[Vec<f64>]| {
            let loading = |k: usize| if k < own { 1.0 } else { KINSHIP };
            let entry = |i: usize, j: usize| {
                rows[i % own][j % own] * if i == j { 1.0 } else { loading(i) * loading(j) }
            };
            (0..types).map(|i| (0..types).map(|j| entry(i, j)).collect()).collect()
        };
        let name = |k: usize| self.cell_types.get(k).cloned().unwrap_or_else(|| format!("Added{}", k + 1));
        Self {
            cell_types: (0..types).map(name).collect(),
            alpha_control: list(&self.alpha_control),
            alpha_case: list(&self.alpha_case),
            log_mean: list(&self.log_mean),
            log_mean_cov: covariance(&self.log_mean_cov),
            log_dispersion: list(&self.log_dispersion),
            log_dispersion_cov: covariance(&self.log_dispersion_cov),
            unbounded_dispersion: self.unbounded_dispersion,
        }
    }
}

/// A multivariate log-normal distribution.
pub(super) struct LogNormal<'a> {
    mean: &'a [f64],
    factor: Matrix,
}

impl<'a> LogNormal<'a> {
    pub fn new(mean: &'a [f64], covariance: &[Vec<f64>]) -> Self {
        let mut factor = Matrix::from_rows(covariance.len(), covariance);
        cholesky::factor(factor.values_mut(), covariance.len());
        Self { mean, factor }
    }

    pub fn draw(&self, stream: &mut Stream, out: &mut [f64]) {
        out.fill_with(|| stream.sample(StandardNormal));
        for i in (0..out.len()).rev() {
            let row = self.factor.row(i);
            let shared: f64 = row[..i].iter().zip(&*out).map(|(l, z)| l * z).sum();
            out[i] = libm::exp(self.mean[i] + shared + out[i] / row[i]);
        }
    }
}
