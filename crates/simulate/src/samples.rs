//! The people of a simulated study: their groups, cell mixes and sequencing depths.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Beta, Gamma, StandardNormal};

use super::{Scenario, SimulationError, SimulationModel};
use crate::linalg::Matrix;
use crate::stats::random::{Stream, stream};
use crate::study::{Factor, Values, Variable};

const GROUPS: [&str; 3] = ["control", "case", "other"];

pub(super) struct Cohort {
    /// For each group, the samples of each of its subjects.
    pub groups: Vec<Vec<Range<usize>>>,
    /// Samples in rows.
    pub proportions: Matrix,
    pub depths: Vec<f64>,
}

impl Cohort {
    /// `alphas` are the Dirichlet parameters of controls and of cases.
    pub fn draw(scenario: &Scenario, alphas: [&[f64]; 2]) -> Result<Self, SimulationError> {
        let [control, case] = if scenario.same_composition { [alphas[0]; 2] } else { alphas };
        let between: Vec<f64> = control.iter().zip(case).map(|(a, b)| (a + b) / 2.0).collect();
        let sizes = [scenario.controls, scenario.cases, scenario.others];
        let (mut groups, mut mixes, mut depths) = (Vec::new(), Vec::new(), Vec::new());
        for ((name, size), alpha) in GROUPS.into_iter().zip(sizes).zip([control, case, &between]) {
            let composition = Composition::new(scenario, alpha)?;
            let subjects = (0..size as usize).map(|subject| {
                let (stream, first) = (&mut stream(scenario.seed, name, subject), mixes.len());
                let visits = match scenario.model {
                    SimulationModel::Repeated => {
                        stream.random_range(scenario.visits - 1..=scenario.visits + 1)
                    }
                    _ => 1,
                };
                for _ in 0..visits {
                    mixes.push(composition.draw(stream));
                    depths.push(scenario.depth * log_normal(scenario.depth_spread, stream));
                }
                first..mixes.len()
            });
            groups.extend((size > 0).then(|| subjects.collect()));
        }
        Ok(Self { groups, proportions: Matrix::from_rows(control.len(), mixes), depths })
    }

    /// The proportions as a method is given them.
    pub fn measured_proportions(&self, scenario: &Scenario) -> Matrix {
        let (mut measured, stream) = (self.proportions.clone(), &mut stream(scenario.seed, "errors", 0));
        if scenario.proportion_noise > 0.0 {
            for mix in measured.values_mut().chunks_mut(self.proportions.cols()) {
                mix.iter_mut().for_each(|share| *share *= log_normal(scenario.proportion_noise, stream));
                scale_to(mix, 1.0);
            }
        }
        measured
    }

    /// The sample sheet. Age, batch and time have no effect on expression.
    pub fn variables(&self, scenario: &Scenario) -> Vec<Variable> {
        let stream = &mut stream(scenario.seed, "sample sheet", 0);
        let (mut groups, mut ages, mut batches) = (Vec::new(), Vec::new(), Vec::new());
        let (mut subjects, mut times) = (Vec::new(), Vec::new());
        let people =
            GROUPS.iter().zip(&self.groups).flat_map(|(name, all)| all.iter().map(move |s| (name, s)));
        for (subject, (group, samples)) in people.enumerate() {
            let age = f64::from(stream.random_range(25..80));
            for visit in 0..samples.len() {
                groups.push(group);
                ages.push(age);
                batches.push(["a", "b", "c"][stream.random_range(0..3)]);
                subjects.push(format!("P{:03}", subject + 1));
                times.push(visit as f64);
            }
        }
        let mut columns = vec![
            ("group", Values::Groups(Factor::from_labels(groups))),
            ("age", Values::Numbers(ages)),
            ("batch", Values::Groups(Factor::from_labels(batches))),
        ];
        if scenario.model == SimulationModel::Repeated {
            columns.push(("subject", Values::Groups(Factor::from_labels(subjects))));
            columns.push(("time", Values::Numbers(times)));
        }
        columns.into_iter().map(|(name, values)| Variable { name: name.to_owned(), values }).collect()
    }
}

/// A Dirichlet distribution, taken apart so that the first share can be set on its own.
struct Composition {
    first: Beta<f64>,
    rest: Vec<Gamma<f64>>,
}

impl Composition {
    fn new(scenario: &Scenario, alpha: &[f64]) -> Result<Self, SimulationError> {
        let total: f64 = alpha.iter().sum();
        let share = scenario.first_share.unwrap_or(alpha[0] / total);
        let widest = ((1.0 - share) / share).sqrt();
        let precision =
            scenario.first_share_variation.map_or(total, |spread| (widest / spread).powi(2) - 1.0);
        let first = Beta::new(share * precision, (1.0 - share) * precision).map_err(|_| {
            SimulationError::Invalid(format!(
                "a share of {share:.3} cannot vary that much; choose a first_share_variation below {widest:.2}"
            ))
        })?;
        let rest =
            alpha[1..].iter().map(|&alpha| Gamma::new(alpha, 1.0).expect("a positive shape")).collect();
        Ok(Self { first, rest })
    }

    fn draw(&self, stream: &mut Stream) -> Vec<f64> {
        let first = stream.sample(self.first);
        let mut mix = vec![first];
        // The floor keeps a sum of very small draws from being 0.
        mix.extend(self.rest.iter().map(|gamma| stream.sample(gamma).max(1e-300)));
        scale_to(&mut mix[1..], 1.0 - first);
        mix
    }
}

fn scale_to(shares: &mut [f64], total: f64) {
    let factor = total / shares.iter().sum::<f64>();
    shares.iter_mut().for_each(|share| *share *= factor);
}

/// A factor with a median of 1.
pub(super) fn log_normal(spread: f64, stream: &mut Stream) -> f64 {
    libm::exp(spread * stream.sample::<f64, _>(StandardNormal))
}
