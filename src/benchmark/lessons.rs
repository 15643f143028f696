//! The lessons' experiments: a tissue of two cell types, small enough to redo at each move of a slider.
//!
//! Wherever samples are listed, the controls come first.

use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

use super::{BenchmarkCurve, BenchmarkError, NOMINAL_FDR, measure};
use crate::methods::scadie::{self, Errors, Penalty, ProportionUpdate};
use crate::methods::{MethodError, bulk, toast};
use crate::progress::Progress;
use crate::results::{Effects, Estimate};
use crate::simulate::{Population, Scenario, Simulation, SimulationModel};
use crate::stats::mean;

/// One gene's test.
#[derive(Clone, Copy, Debug, Serialize, TS)]
pub struct LessonTest {
    pub mean_reference: f64,
    pub mean_tested: f64,
    pub log2_fold_change: f64,
    pub p_value: f64,
    pub called: bool,
}

impl From<&Estimate> for LessonTest {
    fn from(
        &Estimate { mean_reference, mean_tested, log2_fold_change, p_value, fdr, .. }: &Estimate,
    ) -> Self {
        Self { mean_reference, mean_tested, log2_fold_change, p_value, called: fdr < NOMINAL_FDR }
    }
}

/// How a shift in the mix fakes differential expression. No gene changes.
#[derive(Clone, Debug, Serialize, TS)]
pub struct MixLesson {
    /// The first cell type's, in each sample.
    pub shares: Vec<f64>,
    pub whole_tissue: Vec<LessonTest>,
    /// TOAST's tests in the first cell type.
    pub within_type: Vec<LessonTest>,
}

/// `shares` are the first cell type's means in controls and in cases.
pub fn mix(shares: [f64; 2], people: u32, seed: u32) -> Result<MixLesson, BenchmarkError> {
    let scenario = Scenario { genes: 300, changed: 0.0, ..noisy_mixture(people, seed) };
    let simulation = draw(&scenario, &tissue(shares, 0.1, [60.0; 2], 0.6, 0.0))?;
    let whole_tissue = bulk::run(&simulation.study(), &Progress::silent())?;
    Ok(MixLesson {
        shares: simulation.proportions.column(0).collect(),
        whole_tissue: whole_tissue.estimates.iter().map(Into::into).collect(),
        within_type: regress(&simulation)?.of_cell_type(0).map(Into::into).collect(),
    })
}

/// How regression on proportions unmixes one gene.
#[derive(Clone, Debug, Serialize, TS)]
pub struct UnmixLesson {
    pub shares: Vec<f64>,
    pub expression: Vec<f64>,
    /// For each cell type, its true level in controls and in cases.
    pub truth: [[f64; 2]; 2],
    pub tests: [LessonTest; 2],
}

/// The gene changes `fold` times in the first cell type, whose share has a standard deviation of `spread`.
pub fn unmix(fold: f64, spread: f64, people: u32, seed: u32) -> Result<UnmixLesson, BenchmarkError> {
    let scenario = Scenario { genes: 10, changed: 0.0, ..noisy_mixture(people, seed) };
    let mut simulation = draw(&scenario, &tissue([0.5; 2], spread, [40.0, 20.0], 1e-4, 0.0))?;
    let shares: Vec<f64> = simulation.proportions.column(0).collect();
    let [first, second] = [0, 1].map(|k| simulation.profiles[(0, k)]);
    // The simulator picks its changes at random, so this one is added to the cases afterwards.
    let cases = Arc::make_mut(&mut simulation.bulk).row_mut(0).iter_mut().zip(&shares).skip(people as usize);
    cases.for_each(|(value, share)| *value += share * first * (fold - 1.0));
    let effects = regress(&simulation)?;
    Ok(UnmixLesson {
        shares,
        expression: simulation.bulk.row(0).to_vec(),
        truth: [[first, first * fold], [second; 2]],
        tests: [0, 1].map(|k| effects.get(0, k).into()),
    })
}

/// What SCADIE's penalty does. Each list has an entry for each gene and cell type.
#[derive(Clone, Debug, Serialize, TS)]
pub struct PenaltyLesson {
    pub changed: Vec<bool>,
    /// The share of the SCAD penalty that each difference bore.
    pub weights: Vec<f64>,
    /// With no penalty, with ridge and with SCAD.
    pub fits: [PenaltyFit; 3],
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct PenaltyFit {
    pub differences: Vec<f64>,
    /// Their mean distance from the truth, in unchanged and in changed genes.
    pub errors: [f64; 2],
}

pub fn penalty(zeta: f64, lambda: f64, seed: u32) -> Result<PenaltyLesson, BenchmarkError> {
    let scenario = Scenario { genes: 120, changed: 0.25, ..noisy_mixture(20, seed) };
    let simulation = draw(&scenario, &tissue([0.5; 2], 0.25, [40.0; 2], 0.25, 0.0))?;
    let levels = simulation.profiles.values().iter().zip(simulation.truth.values());
    let truth: Vec<f64> = levels.map(|(level, change)| level * (change.exp2() - 1.0)).collect();
    let study = simulation.study();
    let run = |penalty| {
        let (proportions, errors) = (ProportionUpdate::Held, Errors::None);
        let options =
            scadie::Options { penalty, zeta, lambda, proportions, errors, ..scadie::Options::published() };
        scadie::run(&study, &options, &Progress::silent())
    };
    let fit = |effects: &Effects| {
        let differences: Vec<f64> = effects.estimates.iter().map(|estimate| estimate.effect).collect();
        let error = |changed: bool| {
            let pairs = differences.iter().zip(&truth).filter(|&(_, &truth)| (truth != 0.0) == changed);
            mean(&pairs.map(|(estimate, truth)| (estimate - truth).abs()).collect::<Vec<_>>())
        };
        PenaltyFit { errors: [false, true].map(error), differences }
    };
    let scad = run(Penalty::Scad)?;
    Ok(PenaltyLesson {
        changed: truth.iter().map(|&difference| difference != 0.0).collect(),
        weights: scad.extra("penalty_weight").unwrap_or_default().to_vec(),
        fits: [fit(&run(Penalty::None)?), fit(&run(Penalty::Ridge)?), fit(&scad)],
    })
}

/// Why rare cell types and weak genes are hard.
#[derive(Clone, Debug, Serialize, TS)]
pub struct PowerLesson {
    /// The genes that truly change in the first cell type: their mean counts, and their tests.
    pub changes: Vec<(f64, LessonTest)>,
    /// The lowest mean count of each stratum, and the share of its changes that were found.
    pub strata: Vec<(f64, Option<f64>)>,
}

/// Genes double or halve in a cell type that makes up `share` of the tissue.
pub fn power(share: f64, depth: f64, people: u32, seed: u32) -> Result<PowerLesson, BenchmarkError> {
    let scenario = Scenario {
        model: SimulationModel::Counts,
        genes: 600,
        changed: 0.5,
        log2_fold_change: 1.0,
        fold_change_spread: 0.0,
        depth,
        ..noisy_mixture(people, seed)
    };
    let mut simulation = draw(&scenario, &tissue([share; 2], 0.4 * share, [60.0; 2], 1.8, 0.97))?;
    let effects = regress(&simulation)?;
    let genes: Vec<usize> = (0..effects.genes()).collect();
    // Only the first cell type's changes are to be counted.
    genes.iter().for_each(|&gene| simulation.truth[(gene, 1)] = 0.0);
    let curve = BenchmarkCurve::PowerByExpression;
    let found = measure(&effects, &genes, &simulation.proportions, &simulation).curves.remove(&curve);
    let changed = genes.into_iter().filter(|&gene| simulation.truth[(gene, 0)] != 0.0);
    Ok(PowerLesson {
        changes: changed.map(|gene| (mean(simulation.bulk.row(gene)), effects.get(gene, 0).into())).collect(),
        strata: curve.positions().into_iter().zip(found.unwrap_or_default()).collect(),
    })
}

/// Fixed profiles and even noise, so that nothing but the lesson's subject is at work.
fn noisy_mixture(people: u32, seed: u32) -> Scenario {
    Scenario { seed, ..Scenario::scadie().with_group_size(people) }
}

/// The first type's share has the means `shares` and the standard deviation `spread`. Genes' levels are
/// log-normal around `levels`, and correlated between the types by `kinship`.
fn tissue(shares: [f64; 2], spread: f64, levels: [f64; 2], log_spread: f64, kinship: f64) -> Population {
    let [alpha_control, alpha_case] = shares.map(|share| {
        let precision = share * (1.0 - share) / (spread * spread) - 1.0;
        vec![share * precision, (1.0 - share) * precision]
    });
    let covariance = |variance: f64, shared: f64| {
        vec![vec![variance, shared * variance], vec![shared * variance, variance]]
    };
    Population {
        cell_types: vec!["first".to_owned(), "second".to_owned()],
        alpha_control,
        alpha_case,
        log_mean: levels.map(f64::ln).into(),
        log_mean_cov: covariance(log_spread * log_spread, kinship),
        // People differ by about 5%.
        log_dispersion: vec![-6.0; 2],
        log_dispersion_cov: covariance(0.1, 0.0),
        unbounded_dispersion: false,
    }
}

fn draw(scenario: &Scenario, tissue: &Population) -> Result<Simulation, BenchmarkError> {
    scenario.draw_from(tissue, &Progress::silent())
}

/// Plain least squares on the proportions and their products with the group.
fn regress(simulation: &Simulation) -> Result<Effects, MethodError> {
    toast::run(
        &simulation.study(),
        &toast::Options { shrink_variance: false, robust_errors: false },
        &Progress::silent(),
    )
}
