//! Two questions put to a benchmark: how many samples are needed, and which method suits a study.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    BenchmarkCell, BenchmarkCurve, BenchmarkError, BenchmarkMetric, BenchmarkPlan, BenchmarkSetting,
    BenchmarkSummary, Contender,
};
use crate::methods::Method;
use crate::simulate::{Pilot, Population, Scenario};
use crate::study::Study;

/// An observed false discovery rate above this, at a nominal 5%, is more than chance.
const TOLERATED_FDR: f64 = 0.1;
/// Enough genes to measure power to a few points in each cell type.
const GENES: u32 = 5000;
/// Stands for a cell type in the answer about verdicts.
const ANY_CELLS: &str = "Inside any cells";

/// How many people a study needs, for each combination of fold change and depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct PowerQuestion {
    /// Everything that is not varied.
    pub scenario: Scenario,
    /// Parameters from pilot data, in place of the scenario's tissue.
    pub population: Option<Population>,
    pub method: Method,
    /// People in each group.
    pub sizes: Vec<u32>,
    pub log2_fold_changes: Vec<f64>,
    /// Relative to the tissue or the pilot data.
    pub depths: Vec<f64>,
    /// The share of true changes that should be called, at a false discovery rate of 5%.
    pub target_power: f64,
    pub replicates: u32,
}

impl Default for PowerQuestion {
    fn default() -> Self {
        Self {
            scenario: Scenario { genes: GENES, ..Scenario::default() },
            population: None,
            method: Method::Sift,
            sizes: vec![20, 40, 70, 100, 200, 400],
            log2_fold_changes: vec![1.5],
            depths: vec![1.0],
            target_power: 0.8,
            replicates: 2,
        }
    }
}

/// The answer for one cell type, fold change and depth. A method that gives verdicts has one for those first.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PowerAnswer {
    pub cell_type: String,
    pub log2_fold_change: f64,
    pub depth: f64,
    /// Group sizes, ascending, with the power measured at each so far.
    pub power: Vec<(u32, f64)>,
    /// The group size that reaches the target, if one of those tried does.
    pub needed: Option<u32>,
    pub sentence: String,
}

impl PowerQuestion {
    fn ascending_sizes(&self) -> Vec<u32> {
        self.sizes.iter().copied().collect::<std::collections::BTreeSet<u32>>().into_iter().collect()
    }

    fn conditions(&self) -> impl Iterator<Item = (f64, f64)> {
        self.log2_fold_changes
            .iter()
            .flat_map(|&change| self.depths.iter().map(move |&depth| (change, depth)))
    }

    pub fn plan(&self) -> Result<BenchmarkPlan, BenchmarkError> {
        if !(0.01..=0.99).contains(&self.target_power) {
            let problem = format!("target_power is {}; choose a value from 0.01 to 0.99", self.target_power);
            return Err(BenchmarkError::Invalid(problem));
        }
        let settings = self.conditions().flat_map(|(log2_fold_change, depth)| {
            self.ascending_sizes().into_iter().map(move |size| BenchmarkSetting {
                label: format!("{size} a group, log2 fold change {log2_fold_change}, depth {depth}"),
                scenario: Scenario { log2_fold_change, depth, ..self.scenario.clone().with_group_size(size) },
            })
        });
        let plan = BenchmarkPlan {
            settings: settings.collect(),
            contenders: vec![Contender::new(self.method)],
            replicates: self.replicates,
            population: self.population.clone(),
        };
        plan.check().map(|()| plan)
    }

    /// The answers so far, from a summary of [`Self::plan`].
    pub fn answers(&self, summary: &BenchmarkSummary) -> Vec<PowerAnswer> {
        let (sizes, mut answers) = (self.ascending_sizes(), Vec::new());
        for (condition, (log2_fold_change, depth)) in self.conditions().enumerate() {
            let cell = |(position, &size): (usize, &u32)| {
                Some((size, summary.cell(condition * sizes.len() + position, 0)?))
            };
            let cells: Vec<(u32, &BenchmarkCell)> = sizes.iter().enumerate().filter_map(cell).collect();
            let mut answer =
                |name: &str, aim: &str, power: &dyn Fn(&BenchmarkCell) -> Option<f64>, errors| {
                    let power =
                        Vec::from_iter(cells.iter().filter_map(|&(size, cell)| Some((size, power(cell)?))));
                    let needed = needed_size(&power, self.target_power);
                    let Some(mut sentence) = self.sentence(aim, &power, needed) else { return };
                    let nearest =
                        cells.iter().find(|(size, _)| Some(*size) >= needed).filter(|_| needed.is_some());
                    if let Some(fdr) =
                        nearest.and_then(|(_, cell)| cell.mean(errors)).filter(|&fdr| fdr > TOLERATED_FDR)
                    {
                        sentence +=
                            &format!(" At that size {:.0}% of all calls were false, not 5%.", 100.0 * fdr);
                    }
                    let cell_type = name.to_owned();
                    answers.push(PowerAnswer { cell_type, log2_fold_change, depth, power, needed, sentence });
                };
            let found = |cell: &BenchmarkCell| cell.mean(BenchmarkMetric::VerdictPower);
            answer(
                ANY_CELLS,
                "to tell that a gene changed inside cells",
                &found,
                BenchmarkMetric::VerdictFdr,
            );
            for (k, name) in cells.first().into_iter().flat_map(|(_, cell)| &cell.cell_types).enumerate() {
                let power = |cell: &BenchmarkCell| cell.point(BenchmarkCurve::PowerByCellType, k);
                answer(name, &format!("in {name}"), &power, BenchmarkMetric::Fdr);
            }
        }
        answers
    }

    fn sentence(&self, aim: &str, power: &[(u32, f64)], needed: Option<u32>) -> Option<String> {
        let (goal, &(largest, reached)) =
            (format!("{:.0}% power {aim}", 100.0 * self.target_power), power.last()?);
        Some(match needed {
            Some(size) if size == power[0].0 => format!("At most {size} a group for {goal}."),
            Some(size) => format!("About {size} a group for {goal}."),
            None => format!(
                "More than {largest} a group for {goal}: {largest} give {:.0}%.",
                (100.0 * reached).floor()
            ),
        })
    }
}

/// Where power last rises through `target`, interpolated in log size and rounded up to a multiple of 5.
fn needed_size(power: &[(u32, f64)], target: f64) -> Option<u32> {
    let Some(short) = power.iter().rposition(|&(_, power)| power < target) else {
        return Some(power.first()?.0);
    };
    let ((small, low), &(large, high)) = (power[short], power.get(short + 1)?);
    let size = f64::from(small) * (f64::from(large) / f64::from(small)).powf((target - low) / (high - low));
    Some((size.ceil() as u32).next_multiple_of(5).min(large))
}

impl BenchmarkPlan {
    /// Every method that can serve `study`, on a simulation fitted to it.
    pub fn like_study(study: &Study, pilot: Pilot) -> Self {
        let mut scenario = Scenario { genes: pilot.scenario.genes.min(GENES), ..pilot.scenario };
        if let Some(subjects) = study.design.subjects.as_ref().filter(|subjects| !subjects.paired) {
            let visits = (study.samples.len() as f64 / subjects.factor.levels.len() as f64).round() as u32;
            if visits > 1 {
                let [controls, cases] =
                    [scenario.controls, scenario.cases].map(|samples| (samples / visits).max(2));
                scenario = Scenario {
                    model: crate::simulate::SimulationModel::Repeated,
                    visits: visits.min(20),
                    controls,
                    cases,
                    ..scenario
                };
            }
        }
        Self {
            settings: vec![BenchmarkSetting { label: "Like this study".to_owned(), scenario }],
            contenders: Method::suitable(study).map(Contender::new).collect(),
            replicates: 3,
            population: Some(pilot.population),
        }
    }

    /// Names the most sensitive contender in the first setting, among those whose calls can be trusted.
    pub fn recommendation(&self, summary: &BenchmarkSummary) -> Option<String> {
        let figures = |cell: &BenchmarkCell| {
            Some((
                &self.contenders.get(cell.contender)?.label,
                cell.mean(BenchmarkMetric::Power)?,
                cell.mean(BenchmarkMetric::Fdr)?,
            ))
        };
        let all: Vec<_> = summary.cells.iter().filter(|cell| cell.setting == 0).filter_map(figures).collect();
        let trusted = all.iter().filter(|&&(_, power, fdr)| power > 0.0 && fdr <= TOLERATED_FDR);
        Some(match trusted.min_by(|a, b| b.1.total_cmp(&a.1)) {
            Some((label, power, fdr)) => format!(
                "{label} suits this simulation best: it finds {:.0}% of the true changes, and {:.0}% of its calls are false.",
                100.0 * power,
                100.0 * fdr
            ),
            None if all.is_empty() => return None,
            None => "No method finds changes in this simulation with under 10% false calls; more samples or fewer cell types would help."
                .to_owned(),
        })
    }
}
