//! The Lab and the lessons.
//!
//! The page keeps a benchmark's outcomes, as lines of JSON, so that they outlast this worker.

use std::sync::Arc;

use super::session::files_of;
use super::{Download, Engine, PageFile, Refusal, Reply, TSV};
use crate::analysis::Recipe;
use crate::benchmark::lessons::{self, MixLesson, PenaltyLesson, PowerLesson, UnmixLesson};
use crate::benchmark::{
    BenchmarkOutcome, BenchmarkPlan, Experiment, ExperimentReport, LabCatalogue, PowerQuestion, Preset,
    Runner, lab_catalogue,
};
use crate::io::cells::{CellChoices, CellSummary};
use crate::simulate::{Pilot, Population, Scenario};

calls!(
    impl Engine {
        pub fn lab_catalogue(&self) -> Reply<LabCatalogue> {
            Ok(lab_catalogue())
        }

        /// A simulation fitted to the loaded study, and the plan that tries every suitable method on it.
        pub fn fit_study(&mut self, recipe: Recipe) -> Reply<(Pilot, BenchmarkPlan)> {
            let ready = self.session.ready(&recipe, &self.progress.part(0.5))?;
            let study = &ready.prepared.value.studies[0];
            let pilot = Pilot::estimate(study, &self.progress.part(0.5))?;
            Ok((pilot.clone(), BenchmarkPlan::like_study(study, pilot)))
        }

        /// Draws from the loaded `cells` or from `population` if either is given, and else from the tissue.
        pub fn simulate_from(&mut self, scenario: Scenario, population: Option<Population>, cells: Option<CellChoices>) -> Reply<Vec<PageFile>> {
            let cells = self.chosen_cells(cells)?;
            files_of(&scenario.draw_with(population.as_ref(), cells.as_deref(), &self.progress)?)
        }

        pub fn preset_plan(&self, id: String, full: bool) -> Reply<BenchmarkPlan> {
            let preset = Preset::find(&id).ok_or_else(|| Refusal::because("there is no such experiment"))?;
            Ok(if full { preset.full() } else { preset.quick() })
        }

        pub fn power_plan(&self, question: PowerQuestion) -> Reply<BenchmarkPlan> {
            Ok(question.plan()?)
        }

        /// The outcome of the task at `position` in the plan's order.
        pub fn benchmark_task(&mut self, plan: BenchmarkPlan, cells: Option<CellChoices>, position: usize) -> Reply<String> {
            let cells = self.chosen_cells(cells)?;
            let task = *plan.tasks().get(position).ok_or_else(|| Refusal::because("the benchmark has finished"))?;
            let mut runner = match (self.runner.take().filter(|runner| *runner.plan() == plan), cells) {
                (Some(runner), _) => runner,
                (None, Some(cells)) => Runner::new(plan)?.with_cells(cells),
                (None, None) => Runner::new(plan)?,
            };
            let outcome = runner.run_task(task, &self.host.clock, &self.progress)?;
            self.runner = Some(runner);
            Ok(serde_json::to_string(&outcome)?)
        }

        /// Frees the latest simulation. Call it before the tasks of another benchmark.
        pub fn end_benchmark(&mut self) -> Reply<()> {
            self.runner = None;
            Ok(())
        }

        pub fn experiment_report(&self, experiment: Experiment, outcomes: Vec<String>) -> Reply<ExperimentReport> {
            Ok(experiment.report(&parsed(&outcomes)?)?)
        }

        pub fn benchmark_file(&self, plan: BenchmarkPlan, outcomes: Vec<String>) -> Reply<Download> {
            let mut lines = plan.summarise(&parsed(&outcomes)?).to_tsv(&plan);
            Download::of(TSV, |out| lines.write(out))
        }

        pub fn mix_lesson(&self, control_share: f64, case_share: f64, people: u32, seed: u32) -> Reply<MixLesson> {
            Ok(lessons::mix([control_share, case_share], people, seed)?)
        }

        pub fn unmix_lesson(&self, fold: f64, spread: f64, people: u32, seed: u32) -> Reply<UnmixLesson> {
            Ok(lessons::unmix(fold, spread, people, seed)?)
        }

        pub fn penalty_lesson(&self, zeta: f64, lambda: f64, seed: u32) -> Reply<PenaltyLesson> {
            Ok(lessons::penalty(zeta, lambda, seed)?)
        }

        pub fn power_lesson(&self, share: f64, depth: f64, people: u32, seed: u32) -> Reply<PowerLesson> {
            Ok(lessons::power(share, depth, people, seed)?)
        }
    }
);

impl Engine {
    fn chosen_cells(&mut self, choices: Option<CellChoices>) -> Reply<Option<Arc<CellSummary>>> {
        Ok(choices.map(|choices| self.session.cells(&choices, &self.progress.part(0.0))).transpose()?)
    }
}

fn parsed(outcomes: &[String]) -> Reply<Vec<BenchmarkOutcome>> {
    outcomes.iter().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
