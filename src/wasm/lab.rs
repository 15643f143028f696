//! The Lab and the lessons.
//!
//! The page keeps a benchmark's outcomes, as lines of JSON, so that they outlast this worker.

use std::cell::RefCell;
use std::sync::Arc;

use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use super::files::{to_blob, to_file};
use super::session::TSV;
use super::{Engine, from_page, refusal, seconds, to_page};
use crate::benchmark::{
    BenchmarkOutcome, BenchmarkPlan, Experiment, PowerQuestion, Preset, Runner, lab_catalogue, lessons,
};
use crate::io::cells::{CellChoices, CellSummary};
use crate::simulate::{Pilot, Population, Scenario};

thread_local! {
    /// The benchmark under way, whose latest simulation serves several tasks.
    static RUNNER: RefCell<Option<Runner>> = const { RefCell::new(None) };
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = labCatalogue)]
    pub fn lab_catalogue(&self) -> Result<JsValue, JsValue> {
        to_page(&lab_catalogue())
    }

    /// A simulation fitted to the loaded study, and the plan that tries every suitable method on it.
    #[wasm_bindgen(js_name = fitStudy)]
    pub fn fit_study(&mut self, recipe: JsValue) -> Result<JsValue, JsValue> {
        let ready = self.session.ready(&from_page(recipe)?, &self.progress.part(0.5)).map_err(refusal)?;
        let study = &ready.prepared.value.studies[0];
        let pilot = Pilot::estimate(study, &self.progress.part(0.5)).map_err(refusal)?;
        to_page(&(pilot.clone(), BenchmarkPlan::like_study(study, pilot)))
    }

    /// Draws from the loaded `cells` or from `population` if either is given, and else from the tissue.
    #[wasm_bindgen(js_name = simulateFrom)]
    pub fn simulate_from(
        &mut self,
        scenario: JsValue,
        population: JsValue,
        cells: JsValue,
    ) -> Result<Array, JsValue> {
        let (scenario, population): (Scenario, Option<Population>) =
            (from_page(scenario)?, from_page(population)?);
        let cells = self.chosen_cells(cells)?;
        let simulation = scenario.draw_with(population.as_ref(), cells.as_deref(), &self.progress);
        simulation.map_err(refusal)?.files().iter().map(|file| to_file(file)).collect()
    }

    #[wasm_bindgen(js_name = presetPlan)]
    pub fn preset_plan(&self, id: &str, full: bool) -> Result<JsValue, JsValue> {
        let preset = Preset::find(id).ok_or_else(|| refusal("there is no such experiment"))?;
        to_page(&if full { preset.full() } else { preset.quick() })
    }

    #[wasm_bindgen(js_name = powerPlan)]
    pub fn power_plan(&self, question: JsValue) -> Result<JsValue, JsValue> {
        to_page(&from_page::<PowerQuestion>(question)?.plan().map_err(refusal)?)
    }

    /// The outcome of the task at `position` in the plan's order.
    #[wasm_bindgen(js_name = benchmarkTask)]
    pub fn benchmark_task(
        &mut self,
        plan: JsValue,
        cells: JsValue,
        position: usize,
    ) -> Result<String, JsValue> {
        let (plan, cells): (BenchmarkPlan, _) = (from_page(plan)?, self.chosen_cells(cells)?);
        let task = *plan.tasks().get(position).ok_or_else(|| refusal("the benchmark has finished"))?;
        let mut runner = match (RUNNER.take().filter(|runner| *runner.plan() == plan), cells) {
            (Some(runner), _) => runner,
            (None, Some(cells)) => Runner::new(plan).map_err(refusal)?.with_cells(cells),
            (None, None) => Runner::new(plan).map_err(refusal)?,
        };
        let outcome = runner.run_task(task, &seconds, &self.progress).map_err(refusal)?;
        RUNNER.set(Some(runner));
        serde_json::to_string(&outcome).map_err(refusal)
    }

    /// Frees the latest simulation. Call it before the tasks of another benchmark.
    #[wasm_bindgen(js_name = endBenchmark)]
    pub fn end_benchmark(&self) {
        RUNNER.set(None);
    }

    #[wasm_bindgen(js_name = experimentReport)]
    pub fn experiment_report(&self, experiment: JsValue, outcomes: Vec<String>) -> Result<JsValue, JsValue> {
        to_page(&from_page::<Experiment>(experiment)?.report(&parsed(&outcomes)?).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = benchmarkFile)]
    pub fn benchmark_file(&self, plan: JsValue, outcomes: Vec<String>) -> Result<Blob, JsValue> {
        let plan: BenchmarkPlan = from_page(plan)?;
        let mut lines = plan.summarise(&parsed(&outcomes)?).to_tsv(&plan);
        to_blob(TSV, |out| lines.write(out))
    }

    #[wasm_bindgen(js_name = mixLesson)]
    pub fn mix_lesson(&self, control: f64, case: f64, people: u32, seed: u32) -> Result<JsValue, JsValue> {
        to_page(&lessons::mix([control, case], people, seed).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = unmixLesson)]
    pub fn unmix_lesson(&self, fold: f64, spread: f64, people: u32, seed: u32) -> Result<JsValue, JsValue> {
        to_page(&lessons::unmix(fold, spread, people, seed).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = penaltyLesson)]
    pub fn penalty_lesson(&self, zeta: f64, lambda: f64, seed: u32) -> Result<JsValue, JsValue> {
        to_page(&lessons::penalty(zeta, lambda, seed).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = powerLesson)]
    pub fn power_lesson(&self, share: f64, depth: f64, people: u32, seed: u32) -> Result<JsValue, JsValue> {
        to_page(&lessons::power(share, depth, people, seed).map_err(refusal)?)
    }
}

impl Engine {
    fn chosen_cells(&mut self, choices: JsValue) -> Result<Option<Arc<CellSummary>>, JsValue> {
        let choices: Option<CellChoices> = from_page(choices)?;
        let read = |choices| self.session.cells(&choices, &self.progress.part(0.0)).map_err(refusal);
        choices.map(read).transpose()
    }
}

fn parsed(outcomes: &[String]) -> Result<Vec<BenchmarkOutcome>, JsValue> {
    outcomes.iter().map(|line| serde_json::from_str(line).map_err(refusal)).collect()
}
