//! One gene of a simulated study: its changes, its profiles and its bulk values.

use rand::RngExt;
use rand_distr::{Gamma, Poisson, StandardNormal};

use super::population::LogNormal;
use super::samples::{Cohort, log_normal};
use super::{Population, ProfileDraw, Scenario, SimulationModel};
use crate::linalg::simd::dot;
use crate::stats::random::Stream;

/// The fold changes and the noise of SCADIE's simulation.
const FOLDS: [f64; 4] = [1.5, 2.0, 0.67, 0.5];
const NOISE: f64 = 4.0;

/// Fills `changes` with one group's log2 fold change in each cell type.
pub(super) fn draw_changes(scenario: &Scenario, stream: &mut Stream, changes: &mut [f64]) {
    changes.fill_with(|| f64::from(stream.random_bool(scenario.changed)));
    let spreads = scenario.shared_changes > 0.0 && changes.contains(&1.0);
    let shared_direction = stream.random_bool(0.5);
    for change in changes {
        if *change == 0.0 && !(spreads && stream.random_bool(scenario.shared_changes)) {
            continue;
        }
        let up = if spreads { shared_direction } else { stream.random_bool(0.5) };
        *change = if scenario.model == SimulationModel::Scadie {
            libm::log2(FOLDS[stream.random_range(0..2) + if up { 0 } else { 2 }])
        } else {
            let spread = scenario.fold_change_spread * stream.sample::<f64, _>(StandardNormal);
            (scenario.log2_fold_change + spread) * if up { 1.0 } else { -1.0 }
        };
    }
}

pub(super) fn poisson(mean: f64, stream: &mut Stream) -> f64 {
    // Only a mean of 0, or one too large to have visible noise, is refused.
    Poisson::new(mean).map_or(mean.round(), |poisson| stream.sample(poisson))
}

/// Draws genes from a population, with one thread's scratch space.
pub(super) struct Mixer<'a> {
    scenario: &'a Scenario,
    cohort: &'a Cohort,
    means: LogNormal<'a>,
    dispersions: LogNormal<'a>,
    unbounded_dispersion: bool,
    dispersion: Vec<f64>,
    /// Each cell type's variation between people, with a mean of 1.
    variation: Vec<Gamma<f64>>,
    group: Vec<f64>,
    subject: Vec<f64>,
}

impl<'a> Mixer<'a> {
    pub fn new(scenario: &'a Scenario, population: &'a Population, cohort: &'a Cohort) -> Self {
        let types = population.cell_types.len();
        Self {
            scenario,
            cohort,
            means: LogNormal::new(&population.log_mean, &population.log_mean_cov),
            dispersions: LogNormal::new(&population.log_dispersion, &population.log_dispersion_cov),
            unbounded_dispersion: population.unbounded_dispersion,
            dispersion: vec![0.0; types],
            variation: Vec::with_capacity(types),
            group: vec![0.0; types],
            subject: vec![0.0; types],
        }
    }

    /// Fills the controls' mean `profile` and the `bulk` values. `changes` holds each group's in turn.
    pub fn draw(&mut self, stream: &mut Stream, changes: &[f64], profile: &mut [f64], bulk: &mut [f64]) {
        self.means.draw(stream, profile);
        self.dispersions.draw(stream, &mut self.dispersion);
        self.variation.clear();
        self.variation.extend(self.dispersion.iter().map(|&drawn| {
            let dispersion =
                drawn.min(if self.unbounded_dispersion { 100.0 } else { 1.0 / drawn }).max(1e-12);
            Gamma::new(1.0 / dispersion, dispersion).expect("a positive dispersion")
        }));
        let once_a_group =
            self.scenario.model == SimulationModel::Counts && self.scenario.profiles == ProfileDraw::Group;
        for (subjects, changes) in self.cohort.groups.iter().zip(changes.chunks(profile.len())) {
            for ((level, control), &change) in self.group.iter_mut().zip(&*profile).zip(changes) {
                *level = control * libm::exp2(change);
            }
            for (position, samples) in subjects.iter().enumerate() {
                if position == 0 || !once_a_group {
                    self.draw_subject(stream);
                }
                samples.clone().for_each(|sample| bulk[sample] = self.measure(sample, stream));
            }
        }
    }

    fn draw_subject(&mut self, stream: &mut Stream) {
        for ((level, mean), variation) in self.subject.iter_mut().zip(&self.group).zip(&self.variation) {
            *level = match self.scenario.model {
                SimulationModel::Counts => mean * stream.sample(variation),
                SimulationModel::Scadie => *mean,
                SimulationModel::Repeated => mean * unit_mean_factor(self.scenario.subject_spread, stream),
            };
        }
    }

    fn measure(&self, sample: usize, stream: &mut Stream) -> f64 {
        let (mix, depth) = (self.cohort.proportions.row(sample), self.cohort.depths[sample]);
        match self.scenario.model {
            SimulationModel::Counts => poisson(depth * dot(mix, &self.subject), stream),
            SimulationModel::Scadie => {
                (depth * dot(mix, &self.subject) + NOISE * stream.sample::<f64, _>(StandardNormal)).max(0.0)
            }
            SimulationModel::Repeated => {
                let parts = mix.iter().zip(&self.subject).map(|(share, level)| share * level);
                let mean: f64 =
                    parts.map(|part| part * unit_mean_factor(self.scenario.visit_spread, stream)).sum();
                poisson(depth * mean, stream)
            }
        }
    }
}

fn unit_mean_factor(spread: f64, stream: &mut Stream) -> f64 {
    log_normal(spread, stream) * libm::exp(-spread * spread / 2.0)
}
