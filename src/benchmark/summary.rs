//! Means over the replicates that have finished.

use std::collections::BTreeMap;

use serde::Serialize;
use ts_rs::TS;

use super::{BenchmarkCurve, BenchmarkMetric, BenchmarkOutcome, BenchmarkPlan};
use crate::io::TsvLines;
use crate::order::Order;
use crate::stats::{mean, variance};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
pub struct BenchmarkMean {
    pub mean: f64,
    /// None with one replicate.
    pub standard_error: Option<f64>,
}

/// One contender in one setting.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct BenchmarkCell {
    pub setting: usize,
    pub contender: usize,
    pub cell_types: Vec<String>,
    /// The replicates that were measured.
    pub replicates: usize,
    /// The reason for the first that was not.
    pub refusal: Option<String>,
    pub metrics: BTreeMap<BenchmarkMetric, BenchmarkMean>,
    pub curves: BTreeMap<BenchmarkCurve, Vec<Option<f64>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct BenchmarkSummary {
    /// By setting and then by contender; only those with an outcome.
    pub cells: Vec<BenchmarkCell>,
    pub tasks_done: usize,
    pub tasks: usize,
    pub seconds_left: f64,
}

impl BenchmarkPlan {
    /// The order of `outcomes` does not matter, and a task counts once.
    pub fn summarise(&self, outcomes: &[BenchmarkOutcome]) -> BenchmarkSummary {
        let mut sorted: Vec<&BenchmarkOutcome> =
            outcomes.iter().filter(|outcome| self.contains(outcome.task)).collect();
        sorted.order_by_key(|outcome| (outcome.task.setting, outcome.task.contender, outcome.task.replicate));
        sorted.dedup_by_key(|outcome| outcome.task);
        let cells =
            sorted.chunk_by(|a, b| (a.task.setting, a.task.contender) == (b.task.setting, b.task.contender));
        BenchmarkSummary {
            cells: cells.map(BenchmarkCell::of).collect(),
            tasks_done: sorted.len(),
            tasks: self.tasks().len(),
            seconds_left: self.seconds_left(outcomes),
        }
    }
}

impl BenchmarkCell {
    fn of(outcomes: &[&BenchmarkOutcome]) -> Self {
        let runs = || outcomes.iter().map(|outcome| &outcome.measurements);
        let metric = |&metric: &BenchmarkMetric| {
            let values: Vec<f64> = runs().filter_map(|run| run.metrics.get(&metric).copied()).collect();
            let standard_error = (values.len() > 1).then(|| (variance(&values) / values.len() as f64).sqrt());
            Some((metric, BenchmarkMean { mean: average(values)?, standard_error }))
        };
        let curve = |&curve: &BenchmarkCurve| {
            let curves: Vec<&Vec<Option<f64>>> = runs().filter_map(|run| run.curves.get(&curve)).collect();
            let point = |i: usize| average(curves.iter().filter_map(|curve| *curve.get(i)?));
            Some((curve, (0..curves.first()?.len()).map(point).collect()))
        };
        Self {
            setting: outcomes[0].task.setting,
            contender: outcomes[0].task.contender,
            cell_types: outcomes[0].cell_types.clone(),
            replicates: outcomes.iter().filter(|outcome| outcome.refusal.is_none()).count(),
            refusal: outcomes.iter().find_map(|outcome| outcome.refusal.clone()),
            metrics: BenchmarkMetric::ALL.iter().filter_map(metric).collect(),
            curves: BenchmarkCurve::ALL.iter().filter_map(curve).collect(),
        }
    }

    pub fn mean(&self, metric: BenchmarkMetric) -> Option<f64> {
        self.metrics.get(&metric).map(|value| value.mean)
    }

    pub fn point(&self, curve: BenchmarkCurve, position: usize) -> Option<f64> {
        *self.curves.get(&curve)?.get(position)?
    }
}

/// None of nothing.
pub(super) fn average(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    (!values.is_empty()).then(|| mean(&values))
}

impl BenchmarkSummary {
    pub fn cell(&self, setting: usize, contender: usize) -> Option<&BenchmarkCell> {
        let position =
            self.cells.binary_search_by_key(&(setting, contender), |cell| (cell.setting, cell.contender));
        Some(&self.cells[position.ok()?])
    }

    /// A long table, with a row for each mean and for each point of each curve.
    pub fn to_tsv(&self, plan: &BenchmarkPlan) -> TsvLines {
        let mut lines = TsvLines::default();
        lines.texts(["scenario", "method", "replicates", "measure", "at", "mean", "standard_error"]).end();
        for cell in &self.cells {
            let mut row = |measure: serde_json::Value, at: &str, numbers: [Option<f64>; 2]| {
                lines.text(&plan.settings[cell.setting].label).text(&plan.contenders[cell.contender].label);
                lines.number(cell.replicates as f64).text(measure.as_str().unwrap_or_default()).text(at);
                lines.numbers(numbers.map(|number| number.unwrap_or(f64::NAN))).end();
            };
            for (metric, value) in &cell.metrics {
                row(serde_json::json!(metric), "NA", [Some(value.mean), value.standard_error]);
            }
            for (curve, points) in &cell.curves {
                for (at, &point) in cell.position_names(*curve).iter().zip(points) {
                    row(serde_json::json!(curve), at, [point, None]);
                }
            }
        }
        lines
    }
}

impl BenchmarkCell {
    /// What each point of a curve stands for.
    pub fn position_names(&self, curve: BenchmarkCurve) -> Vec<String> {
        match curve {
            BenchmarkCurve::PowerByCellType => self.cell_types.clone(),
            _ => curve.positions().iter().map(f64::to_string).collect(),
        }
    }
}
