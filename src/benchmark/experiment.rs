//! What the Lab offers, and what it shows of a benchmark at any moment.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    BenchmarkCurve, BenchmarkError, BenchmarkMetric, BenchmarkOutcome, BenchmarkPlan, BenchmarkSummary,
    ClaimCheck, PowerAnswer, PowerQuestion, Preset,
};
use crate::methods::Method;
use crate::options::{OptionField, fields};
use crate::simulate::Scenario;
use crate::study::DataKind;

/// The names, help and defaults that the Lab's forms and figures are made from.
#[derive(Clone, Debug, Serialize, TS)]
pub struct LabCatalogue {
    pub scenario_fields: Vec<OptionField>,
    /// The baseline comes first.
    pub scenarios: Vec<(&'static str, Scenario)>,
    pub presets: Vec<PresetEntry>,
    /// Each with its label and meaning.
    pub metrics: Vec<(BenchmarkMetric, &'static str, &'static str)>,
    /// Each with its label, meaning and positions.
    pub curves: Vec<(BenchmarkCurve, &'static str, &'static str, Vec<f64>)>,
    pub question: PowerQuestion,
    /// The methods that serve the independent samples of read counts which a plan simulates.
    pub planner_methods: Vec<Method>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct PresetEntry {
    pub id: &'static str,
    pub title: &'static str,
    pub source: Option<&'static str>,
    pub metrics: Vec<BenchmarkMetric>,
    pub curves: Vec<BenchmarkCurve>,
    /// The scenario's fields that vary.
    pub axes: Vec<&'static str>,
}

pub fn lab_catalogue() -> LabCatalogue {
    let entry = |&Preset { id, title, source, metrics, curves, axes, .. }: &Preset| PresetEntry {
        id,
        title,
        source,
        metrics: metrics.to_vec(),
        curves: curves.to_vec(),
        axes: axes.to_vec(),
    };
    let names = Scenario::STANDARD.into_iter().chain(Scenario::FURTHER);
    let metric = |&metric: &BenchmarkMetric| (metric, metric.label(), metric.meaning());
    let curve = |&curve: &BenchmarkCurve| (curve, curve.label(), curve.meaning(), curve.positions());
    let serves_plans = |method: &Method| {
        let about = method.about();
        about.needs_proportions && !about.needs_subjects && about.kinds.contains(&DataKind::Counts)
    };
    LabCatalogue {
        scenario_fields: fields::<Scenario>(),
        scenarios: names.filter_map(|name| Some((name, Scenario::named(name)?))).collect(),
        presets: Preset::ALL.iter().map(entry).collect(),
        metrics: BenchmarkMetric::ALL.iter().map(metric).collect(),
        curves: BenchmarkCurve::ALL.iter().map(curve).collect(),
        question: PowerQuestion::default(),
        planner_methods: Method::ALL.iter().copied().filter(serves_plans).collect(),
    }
}

/// A plan, with the preset or the question that it was made from.
#[derive(Clone, Debug, Deserialize, TS)]
pub struct Experiment {
    pub plan: BenchmarkPlan,
    pub preset: Option<String>,
    pub question: Option<PowerQuestion>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct ExperimentReport {
    pub summary: BenchmarkSummary,
    /// Those of the preset's paper.
    pub claims: Vec<ClaimCheck>,
    /// Those to the question.
    pub answers: Vec<PowerAnswer>,
    pub recommendation: Option<String>,
}

impl Experiment {
    /// With no outcomes yet, this says how long the experiment will take, or why it cannot run.
    pub fn report(&self, outcomes: &[BenchmarkOutcome]) -> Result<ExperimentReport, BenchmarkError> {
        self.plan.check()?;
        let summary = self.plan.summarise(outcomes);
        let preset = self.preset.as_deref().and_then(Preset::find);
        Ok(ExperimentReport {
            claims: preset.map(|preset| preset.check_claims(&self.plan, &summary)).unwrap_or_default(),
            answers: self.question.iter().flat_map(|question| question.answers(&summary)).collect(),
            recommendation: self.plan.recommendation(&summary),
            summary,
        })
    }
}
