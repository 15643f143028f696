//! What a benchmark runs, and how long that will take.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ts_rs::TS;

use super::{BenchmarkError, BenchmarkMetric, BenchmarkOutcome};
use crate::methods::islet::MixedFit;
use crate::methods::scadie::{self, Errors};
use crate::methods::{Method, MethodOptions, relative_size};
use crate::notice::count;
use crate::proportions::Estimator;
use crate::simulate::{Population, Scenario};

const MOST_TASKS: usize = 200_000;
/// Seconds on two threads to simulate and prepare the baseline study, and to score a run on it.
const SIMULATION_COST: f64 = 1.0;
const SCORING_COST: f64 = 0.05;

/// A method with its options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct Contender {
    pub label: String,
    pub method: Method,
    /// With the package's options on raw values, rather than with the default options, filter and depth.
    #[serde(default)]
    pub published: bool,
    /// Fields of the method's options that differ from those.
    #[serde(default)]
    #[ts(type = "Record<string, unknown>")]
    pub options: Map<String, Value>,
    /// Starts from this estimator's proportions, on the simulation's signature, rather than the given ones.
    #[serde(default)]
    pub estimator: Option<Estimator>,
}

impl Contender {
    pub fn new(method: Method) -> Self {
        Self {
            label: method.about().name.to_owned(),
            method,
            published: false,
            options: Map::new(),
            estimator: None,
        }
    }

    pub fn published(method: Method) -> Self {
        Self { label: format!("{}, as published", method.about().name), published: true, ..Self::new(method) }
    }

    pub fn method_options(&self) -> Result<MethodOptions, BenchmarkError> {
        let mut all =
            json!(if self.published { MethodOptions::published() } else { MethodOptions::default() });
        let own = &mut all[self.method.id()];
        self.options.iter().for_each(|(field, value)| own[field] = value.clone());
        let invalid = |problem: String| {
            BenchmarkError::Invalid(format!("in the options of {:?}: {problem}", self.label))
        };
        let options: MethodOptions =
            serde_json::from_value(all).map_err(|error| invalid(error.to_string()))?;
        options.check(self.method).map_err(|error| invalid(error.to_string()))?;
        Ok(options)
    }

    /// A rough time for one run, without its simulation.
    fn seconds(&self, genes: f64, samples: f64, types: f64) -> f64 {
        let options = matches!(self.method, Method::Scadie | Method::Islet).then(|| self.method_options());
        let work = match (self.method, options) {
            (Method::Scadie, Some(Ok(options))) => {
                scadie_rounds(&options.scadie, samples) / scadie_rounds(&scadie::Options::default(), 200.0)
            }
            (Method::Islet, Some(Ok(options))) if options.islet.fit == MixedFit::FourteenUpdates => 3.0,
            _ => 1.0,
        };
        self.method.seconds(genes, samples, types) * work
            + SCORING_COST * relative_size(genes, samples, types)
    }
}

/// SCADIE's time follows its refits and rounds, counting one group's round as 1.
fn scadie_rounds(options: &scadie::Options, samples: f64) -> f64 {
    let most = options.max_refits.map_or(f64::INFINITY, f64::from);
    let (refits, groups) = match options.errors {
        Errors::Jackknife => (samples.min(most), 1.0),
        Errors::PairedJackknife => ((samples / 2.0).min(most), 2.0),
        Errors::Bootstrap => (options.resamples.into(), 2.0),
        Errors::None => (0.0, 2.0),
    };
    (refits + 4.0) * (groups * f64::from(options.warm_up_rounds) + 2.0 * f64::from(options.joint_rounds))
}

/// One scenario of a benchmark.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkSetting {
    pub label: String,
    pub scenario: Scenario,
}

/// Every contender on every setting, `replicates` times. A replicate's contenders see the same study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkPlan {
    pub settings: Vec<BenchmarkSetting>,
    pub contenders: Vec<Contender>,
    pub replicates: u32,
    /// Parameters estimated from a study, in place of the scenarios' tissues.
    #[serde(default)]
    pub population: Option<Population>,
}

/// Positions in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct BenchmarkTask {
    pub replicate: u32,
    pub setting: usize,
    pub contender: usize,
}

impl BenchmarkPlan {
    pub fn check(&self) -> Result<(), BenchmarkError> {
        let tasks = self
            .settings
            .len()
            .saturating_mul(self.contenders.len())
            .saturating_mul(self.replicates as usize);
        if !(1..=MOST_TASKS).contains(&tasks) {
            return Err(BenchmarkError::Invalid(format!(
                "the benchmark has {}; choose scenarios, methods and replicates that make from 1 to {}",
                count(tasks, "run"),
                count(MOST_TASKS, "run")
            )));
        }
        for BenchmarkSetting { label, scenario } in &self.settings {
            scenario.check().map_err(|error| BenchmarkError::Invalid(format!("in {label:?}: {error}")))?;
        }
        self.population.iter().try_for_each(Population::check)?;
        self.contenders.iter().try_for_each(|contender| contender.method_options().map(drop))
    }

    pub fn contains(&self, task: BenchmarkTask) -> bool {
        task.replicate < self.replicates
            && task.setting < self.settings.len()
            && task.contender < self.contenders.len()
    }

    /// The tasks that have no outcome yet. The whole grid is covered once before it is repeated.
    pub fn remaining(&self, outcomes: &[BenchmarkOutcome]) -> Vec<BenchmarkTask> {
        let done: HashSet<BenchmarkTask> = outcomes.iter().map(|outcome| outcome.task).collect();
        let mut tasks = Vec::new();
        for replicate in 0..self.replicates {
            for setting in 0..self.settings.len() {
                let row = (0..self.contenders.len()).map(|contender| BenchmarkTask {
                    replicate,
                    setting,
                    contender,
                });
                tasks.extend(row.filter(|task| !done.contains(task)));
            }
        }
        tasks
    }

    pub fn tasks(&self) -> Vec<BenchmarkTask> {
        self.remaining(&[])
    }

    /// The time of the remaining tasks: rough at first, then scaled by the times that `outcomes` took.
    pub fn seconds_left(&self, outcomes: &[BenchmarkOutcome]) -> f64 {
        let guesses = |setting: &BenchmarkSetting| {
            let (scenario, samples) = (&setting.scenario, setting.scenario.samples());
            let own = self.population.as_ref().map_or(6.0, |population| population.cell_types.len() as f64);
            let types = scenario.cell_types.map_or(own, f64::from);
            let genes = f64::from(scenario.genes);
            let shared =
                SIMULATION_COST * relative_size(genes, samples, types) / self.contenders.len() as f64;
            self.contenders
                .iter()
                .map(|contender| contender.seconds(genes, samples, types) + shared)
                .collect()
        };
        let guesses: Vec<Vec<f64>> = self.settings.iter().map(guesses).collect();
        let (mut taken, mut guessed) = (vec![0.0; self.contenders.len()], vec![0.0; self.contenders.len()]);
        for outcome in outcomes.iter().filter(|outcome| self.contains(outcome.task)) {
            let BenchmarkTask { setting, contender, .. } = outcome.task;
            if outcome.measurements.metrics.contains_key(&BenchmarkMetric::Seconds) {
                taken[contender] += outcome.seconds;
                guessed[contender] += guesses[setting][contender];
            }
        }
        let pace = |contender: usize| {
            if taken[contender] > 0.0 { taken[contender] / guessed[contender] } else { 1.0 }
        };
        let left = self.remaining(outcomes).into_iter();
        left.fold(0.0, |total, task| total + guesses[task.setting][task.contender] * pace(task.contender))
    }

    /// The same grid with fewer replicates and genes, so that it takes about `seconds`.
    pub fn shortened(&self, seconds: f64) -> Self {
        /// Below this many genes, another replicate is worth less than more genes.
        const FEW: f64 = 2000.0;
        let affordable = |share| (seconds / self.with_genes(share, 1).seconds_left(&[])) as u32;
        let genes = self.settings.iter().map(|setting| setting.scenario.genes).min().map_or(FEW, f64::from);
        let replicates = affordable(1.0).max(affordable(FEW / genes).clamp(1, 3)).min(self.replicates);
        let mut shares = (0..100).map(|step| 0.95_f64.powi(step));
        self.with_genes(shares.find(|&share| affordable(share) >= replicates).unwrap_or(0.0), replicates)
    }

    /// With `share` of each setting's genes, in hundreds and at least 300.
    fn with_genes(&self, share: f64, replicates: u32) -> Self {
        let mut plan = Self { replicates, ..self.clone() };
        for BenchmarkSetting { scenario, .. } in &mut plan.settings {
            let hundreds = (f64::from(scenario.genes) * share / 100.0).round().max(3.0);
            scenario.genes = scenario.genes.min((100.0 * hundreds) as u32);
        }
        plan
    }
}
