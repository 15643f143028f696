//! One task of a plan: simulate, prepare, run the method and measure it.

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    BenchmarkError, BenchmarkMetric, BenchmarkPlan, BenchmarkTask, Contender, Measurements, measure,
};
use crate::io::cells::CellSummary;
use crate::linalg::Matrix;
use crate::methods::MethodOptions;
use crate::progress::Progress;
use crate::proportions::{self, Estimator, EstimatorOptions, Mixtures, Reference};
use crate::simulate::{Scenario, Simulation};
use crate::study::{DataKind, Study};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct BenchmarkOutcome {
    pub task: BenchmarkTask,
    /// The simulation's cell types.
    pub cell_types: Vec<String>,
    pub measurements: Measurements,
    /// Why the method could not run; then nothing is measured.
    pub refusal: Option<String>,
    /// The time of the whole task, with any simulation.
    pub seconds: f64,
}

/// Runs a plan's tasks in any order. It keeps the last simulation, so the plan's own order is fastest.
pub struct Runner {
    plan: BenchmarkPlan,
    cells: Option<Arc<CellSummary>>,
    last: Option<Drawn>,
}

struct Drawn {
    setting_and_replicate: (usize, u32),
    simulation: Simulation,
    /// The study after the default filter and normalisation.
    prepared: Option<Study>,
}

impl Runner {
    pub fn new(plan: BenchmarkPlan) -> Result<Self, BenchmarkError> {
        plan.check().map(|()| Self { plan, cells: None, last: None })
    }

    /// Simulates pseudo-bulk samples from `cells`, whatever the scenarios' models.
    pub fn with_cells(self, cells: Arc<CellSummary>) -> Self {
        Self { cells: Some(cells), last: None, ..self }
    }

    pub fn plan(&self) -> &BenchmarkPlan {
        &self.plan
    }

    /// `clock` gives seconds since any fixed moment.
    pub fn run_task(
        &mut self,
        task: BenchmarkTask,
        clock: &dyn Fn() -> f64,
        progress: &Progress,
    ) -> Result<BenchmarkOutcome, BenchmarkError> {
        if !self.plan.contains(task) {
            return Err(BenchmarkError::Invalid("the task is not part of this benchmark".to_owned()));
        }
        let (began, wanted, aside) = (clock(), (task.setting, task.replicate), progress.part(0.0));
        let drawn = match self.last.take().filter(|last| last.setting_and_replicate == wanted) {
            Some(last) => last,
            None => {
                Drawn { setting_and_replicate: wanted, simulation: self.draw(task, &aside)?, prepared: None }
            }
        };
        let (drawn, contender) = (self.last.insert(drawn), &self.plan.contenders[task.contender]);
        let (measurements, refusal) =
            match drawn.run(contender, &contender.method_options()?, clock, progress) {
                Ok(measurements) => (measurements, None),
                Err(refusal) => {
                    progress.check().map(|()| (Measurements::default(), Some(refusal.to_string())))?
                }
            };
        let cell_types = drawn.simulation.cell_types.clone();
        Ok(BenchmarkOutcome { task, cell_types, measurements, refusal, seconds: clock() - began })
    }

    fn draw(&self, task: BenchmarkTask, progress: &Progress) -> Result<Simulation, BenchmarkError> {
        let scenario = &self.plan.settings[task.setting].scenario;
        let scenario = Scenario { seed: scenario.seed.wrapping_add(task.replicate), ..scenario.clone() };
        scenario.draw_with(self.plan.population.as_ref(), self.cells.as_deref(), progress)
    }
}

impl Drawn {
    fn run(
        &mut self,
        contender: &Contender,
        options: &MethodOptions,
        clock: &dyn Fn() -> f64,
        progress: &Progress,
    ) -> Result<Measurements, Box<dyn Error>> {
        let (simulation, aside) = (&self.simulation, progress.part(0.0));
        let mut study = simulation.study();
        if let Some(estimator) = contender.estimator {
            study.proportions = estimated_proportions(simulation, &study, estimator, &aside)?;
        }
        let rows: HashMap<&str, usize> = simulation.genes.iter().map(String::as_str).zip(0..).collect();
        let study = if contender.published || study.kind != DataKind::Counts {
            study.select_genes(&simulation.varying_genes())
        } else if contender.estimator.is_some() {
            study.prepared(&aside)?
        } else {
            let prepared = self.prepared.take().map_or_else(|| study.prepared(&aside), Ok)?;
            self.prepared.insert(prepared).clone()
        };
        if study.genes() == 0 {
            return Err("no gene has any reads; choose a greater depth".into());
        }
        let genes: Vec<usize> = study.expression.gene_names().map(|name| rows[name]).collect();

        progress.stage(&contender.label);
        let began = clock();
        let mut effects = contender.method.run(&study, options, progress)?;
        let seconds = clock() - began;
        // A package that gives only p-values is judged on their usual adjustment.
        if effects.estimates.iter().all(|estimate| estimate.fdr.is_nan()) {
            effects.adjust_p_values();
        }
        let mut measurements = measure(&effects, &genes, &study.proportions, simulation);
        measurements.metrics.insert(BenchmarkMetric::Seconds, seconds);
        Ok(measurements)
    }
}

fn estimated_proportions(
    simulation: &Simulation,
    study: &Study,
    estimator: Estimator,
    progress: &Progress,
) -> Result<Matrix, Box<dyn Error>> {
    let Study { expression, samples, kind, .. } = study;
    let mixtures = Mixtures { expression, symbols: None, samples, kind: *kind, purity: None };
    let reference = Reference::Signature { signature: &simulation.signature(), map: None };
    let options = EstimatorOptions { estimator: Some(estimator), ..EstimatorOptions::default() };
    let estimated = proportions::estimate(&mixtures, &reference, &options, progress)?.proportions;
    if (&estimated.rows, &estimated.columns) != (samples, &study.cell_types) {
        return Err(format!("{} did not estimate every sample and cell type", estimator.about().title).into());
    }
    Ok(estimated.values)
}
