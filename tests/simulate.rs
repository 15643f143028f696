use cellsift_testing as common;

use std::process::Command;

use cellsift::io::Source;
use cellsift::io::cells::{CellSummary, Pool};
use cellsift::linalg::Matrix;
use cellsift::linalg::simd::dot;
use cellsift::progress::Progress;
use cellsift::simulate::{Pilot, Population, ProfileDraw, Scenario, Simulation, SimulationModel, Tissue};
use cellsift::stats::{correlation, mean, variance};
use cellsift::study::Variable;
use common::{Reference, Tolerance, Tsv, assert_close, with_threads};

fn draw(scenario: &Scenario) -> Simulation {
    scenario.draw(&Progress::silent()).unwrap()
}

fn column(matrix: &Matrix, column: usize) -> Vec<f64> {
    matrix.column(column).collect()
}

#[track_caller]
fn assert_near(what: &str, actual: f64, expected: f64, limit: f64) {
    assert_close(what, &[actual], &[expected], Tolerance::Absolute(limit));
}

/// Every value's distance from its expectation, in the standard deviations that `variance` of the
/// sample's parts (share × level × depth) predicts.
fn standardised(simulation: &Simulation, controls: usize, variance: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let residual = |gene, sample| {
        let part = |k| {
            let change = if sample < controls { 0.0 } else { simulation.truth[(gene, k)] };
            simulation.depths[sample]
                * simulation.true_proportions[(sample, k)]
                * simulation.profiles[(gene, k)]
                * change.exp2()
        };
        let parts: Vec<f64> = (0..simulation.cell_types.len()).map(part).collect();
        (simulation.bulk[(gene, sample)] - parts.iter().sum::<f64>()) / variance(&parts).sqrt()
    };
    Matrix::from_fn(simulation.genes.len(), simulation.samples.len(), residual).into_values()
}

fn counting_variance(dispersion: f64) -> impl Fn(&[f64]) -> f64 {
    move |parts| parts.iter().sum::<f64>() + dispersion * dot(parts, parts)
}

fn with_dispersion(dispersion: f64) -> Population {
    let tiny = (0..6).map(|i| (0..6).map(|j| f64::from(i == j) * 1e-12).collect()).collect();
    Population {
        log_dispersion: vec![dispersion.ln(); 6],
        log_dispersion_cov: tiny,
        ..Tissue::Immune.population()
    }
}

// Limits on moments are about four standard errors.
#[test]
fn counts_have_the_gamma_poisson_mean_and_variance() {
    let scenario =
        Scenario { genes: 500, changed: 0.3, depth: 0.5, depth_spread: 0.3, ..Scenario::default() };
    let simulation = scenario.draw_from(&with_dispersion(0.1), &Progress::silent()).unwrap();
    let residuals = standardised(&simulation, 100, counting_variance(0.1));
    assert_near("mean", mean(&residuals), 0.0, 0.013);
    assert_near("variance", variance(&residuals), 1.0, 0.025);
    let log_depths: Vec<f64> = simulation.depths.iter().map(|depth| depth.ln()).collect();
    assert_near("depth", mean(&log_depths), 0.5_f64.ln(), 0.085);
    assert_near("spread of depth", variance(&log_depths).sqrt(), 0.3, 0.06);
}

#[test]
fn profiles_drawn_once_a_group_make_its_samples_alike() {
    let likeness = |profiles| {
        let scenario =
            Scenario { genes: 1000, depth: 100.0, profiles, ..Scenario::default().with_group_size(2) };
        let simulation = scenario.draw_from(&with_dispersion(0.1), &Progress::silent()).unwrap();
        let residuals = Matrix::new(1000, 4, standardised(&simulation, 2, counting_variance(0.1)));
        [1, 2].map(|other| correlation(&column(&residuals, 0), &column(&residuals, other)))
    };
    let ([within, between], [apart, _]) = (likeness(ProfileDraw::Group), likeness(ProfileDraw::Sample));
    assert!(within > 0.7 && between.abs() < 0.13 && apart.abs() < 0.13, "{within} {between} {apart}");
}

#[test]
fn scadies_model_has_its_profiles_changes_and_noise() {
    let simulation = draw(&Scenario { genes: 2000, ..Scenario::scadie() });
    let residuals = standardised(&simulation, 20, |_| 16.0);
    assert_near("mean", mean(&residuals), 0.0, 0.015);
    assert_near("variance", variance(&residuals), 1.0, 0.02);
    let logs: Vec<f64> = simulation.profiles.values().iter().map(|level| level.ln()).collect();
    assert_near("level", mean(&logs), 160.0_f64.ln(), 0.045);
    assert_near("spread", variance(&logs).sqrt(), 3.0_f64.ln(), 0.03);
    for fold in [1.5, 2.0, 0.67, 0.5] {
        let number =
            simulation.truth.values().iter().filter(|change| (change.exp2() - fold).abs() < 1e-9).count();
        assert_near("changes", number as f64, 125.0, 45.0);
    }
}

#[test]
fn repeated_measures_vary_by_subject_and_by_visit() {
    let scenario = Scenario { genes: 1000, changed: 0.0, ..Scenario::named("repeated").unwrap() };
    let simulation = draw(&scenario);
    assert_eq!(simulation.bulk, draw(&Scenario { profiles: ProfileDraw::Group, ..scenario }).bulk);
    let residuals = standardised(&simulation, 0, counting_variance((0.09_f64 + 0.01).exp_m1()));
    assert_near("mean", mean(&residuals), 0.0, 0.025);
    assert_near("variance", variance(&residuals), 1.0, 0.04);
    let subjects = Variable::find(&simulation.variables, "subject").unwrap().as_factor();
    assert_eq!(subjects.levels.len(), 30);
    assert!((0..30).all(|subject| (2..=4).contains(&subjects.members(subject).count())));
    let residuals = Matrix::new(1000, simulation.samples.len(), residuals);
    assert!(correlation(&column(&residuals, 0), &column(&residuals, 1)) > 0.4);
    assert!(correlation(&column(&residuals, 0), &column(&residuals, 5)).abs() < 0.13);
    assert!(simulation.study().design.subjects.is_some_and(|subjects| !subjects.paired));
}

#[test]
fn genes_follow_the_tissue_and_the_changes_asked_for() {
    let scenario = Scenario {
        genes: 20_000,
        cell_types: Some(8),
        fold_change_spread: 0.4,
        ..Scenario::default().with_group_size(2)
    };
    let (simulation, tissue) = (draw(&scenario), Tissue::Immune.population());
    let logs: Vec<Vec<f64>> = (0..8).map(|k| simulation.profiles.column(k).map(f64::ln).collect()).collect();
    for (k, logs) in logs.iter().enumerate() {
        assert_near("level", mean(logs), tissue.log_mean[k % 6], 0.06);
        assert_near("variance", variance(logs) / tissue.log_mean_cov[k % 6][k % 6], 1.0, 0.04);
    }
    assert_near("CD4 with CD8", correlation(&logs[1], &logs[2]), 1.9789 / (2.0927_f64 * 2.0208).sqrt(), 0.01);
    assert_near("an added type with its relative", correlation(&logs[0], &logs[6]), 0.85, 0.01);
    let sizes: Vec<f64> =
        simulation.truth.values().iter().filter(|&&change| change != 0.0).map(|c| c.abs()).collect();
    assert_near("share", sizes.len() as f64 / 160_000.0, 0.05, 0.0022);
    assert_near("size", mean(&sizes), 1.5, 0.02);
    assert_near("spread", variance(&sizes).sqrt(), 0.4, 0.013);

    let shared =
        draw(&Scenario { genes: 20_000, ..Scenario::named("shared").unwrap().with_group_size(2) }).truth;
    let share = shared.values().iter().filter(|&&change| change != 0.0).count() as f64 / 120_000.0;
    assert_near("shared", share, 0.02 + 0.98 * (1.0 - 0.98_f64.powi(5)) * 0.6, 0.007);
    assert!(shared.iter_rows().all(|row| row.iter().all(|&c| c >= 0.0) || row.iter().all(|&c| c <= 0.0)));
}

#[test]
fn proportions_have_the_dirichlet_moments() {
    let base = Scenario { genes: 10, ..Scenario::default().with_group_size(4000) };
    let (simulation, tissue) = (draw(&base), Tissue::Immune.population());
    for (samples, alpha) in [(0..4000, &tissue.alpha_control), (4000..8000, &tissue.alpha_case)] {
        let total: f64 = alpha.iter().sum();
        for (k, share) in alpha.iter().map(|alpha| alpha / total).enumerate() {
            let shares = &column(&simulation.true_proportions, k)[samples.clone()];
            assert_near("mean", mean(shares), share, 0.0055);
            assert_near("variance", variance(shares) * (total + 1.0) / (share * (1.0 - share)), 1.0, 0.13);
        }
    }
    let set = draw(&Scenario {
        first_share: Some(0.6),
        first_share_variation: Some(0.1),
        proportion_noise: 0.2,
        ..base
    });
    assert_near("set share", mean(&column(&set.true_proportions, 0)), 0.6, 0.003);
    assert_near("set variation", variance(&column(&set.true_proportions, 0)).sqrt(), 0.06, 0.002);
    let error = |row| {
        (set.proportions[(row, 1)] / set.proportions[(row, 2)] / set.true_proportions[(row, 1)]
            * set.true_proportions[(row, 2)])
            .ln()
    };
    assert_near("error", variance(&(0..8000).map(error).collect::<Vec<_>>()), 2.0 * 0.04, 0.005);
    assert!(set.proportions.iter_rows().all(|mix| (mix.iter().sum::<f64>() - 1.0).abs() < 1e-12));
}

#[test]
fn a_seed_gives_one_study_on_any_number_of_threads() {
    for name in Scenario::STANDARD.into_iter().chain(Scenario::FURTHER) {
        let scenario = Scenario { genes: 150, ..Scenario::named(name).unwrap().with_group_size(8) };
        let bulk = with_threads(1, || draw(&scenario).bulk);
        assert!(bulk.values().iter().all(|value| value.is_finite() && *value >= 0.0), "{name}");
        assert_eq!(bulk, with_threads(3, || draw(&scenario).bulk), "{name}");
        assert_ne!(bulk, draw(&Scenario { seed: 2, ..scenario }).bulk, "{name}");
    }
}

#[test]
fn impossible_settings_are_refused() {
    let base = Scenario { genes: 10, ..Scenario::default() };
    for (scenario, words) in [
        (Scenario { changed: 1.5, ..base.clone() }, "changed"),
        (Scenario { cell_types: Some(1), ..base.clone() }, "cell_types"),
        (Scenario { first_share: Some(f64::NAN), ..base.clone() }, "finite"),
        (Scenario { first_share: Some(0.6), first_share_variation: Some(1.0), ..base.clone() }, "below 0.82"),
        (Scenario { genes: 1_000_000, cases: 5000, ..base.clone() }, "limit"),
        (Scenario { model: SimulationModel::Repeated, visits: 0, ..base.clone() }, "visits"),
    ] {
        let refusal = scenario.draw(&Progress::silent()).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    let ragged = Population { log_mean: vec![1.0], ..Tissue::Gut.population() };
    assert!(base.draw_from(&ragged, &Progress::silent()).is_err());
}

#[test]
fn the_command_writes_the_files_of_the_reference_studies() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
    command.args(
        "simulate --scenario small --genes 200 --same-composition --tissue immune --seed 4 --out".split(' '),
    );
    assert!(command.arg(folder.path()).status().unwrap().success());
    let simulation =
        draw(&Scenario { genes: 200, same_composition: true, seed: 4, ..Scenario::named("small").unwrap() });
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    for file in simulation.files() {
        assert_eq!(read(file.name()).as_bytes(), file.bytes());
        assert_eq!(
            Tsv::parse(&read(file.name())).header[..4],
            Reference::simulated("sim-counts").table(file.name()).header[..4]
        );
    }
    assert_eq!(Tsv::parse(&read("bulk.tsv")).matrix(), *simulation.bulk);
}

#[test]
fn a_pilot_recovers_the_parameters_it_was_drawn_from() {
    let truth = with_dispersion(0.1);
    let simulation = Scenario { genes: 2000, cases: 80, depth_spread: 0.2, ..Scenario::default() }
        .draw_from(&truth, &Progress::silent())
        .unwrap();
    let mut study = simulation.study();
    study.expression = study.expression.with_depth(&simulation.depths);
    let Pilot { scenario, population } = Pilot::estimate(&study, &Progress::silent()).unwrap();
    assert_eq!((scenario.controls, scenario.cases), (100, 80));
    assert_near("depth", scenario.depth_spread, 0.2, 0.04);
    assert_close("controls", &population.alpha_control, &truth.alpha_control, Tolerance::Relative(0.3));
    assert_close("cases", &population.alpha_case, &truth.alpha_case, Tolerance::Relative(0.4));
    assert_close("levels", &population.log_mean, &truth.log_mean, Tolerance::Absolute(0.2));
    assert_close(
        "covariance",
        &population.log_mean_cov.concat(),
        &truth.log_mean_cov.concat(),
        Tolerance::Relative(0.3),
    );
    assert_near("dispersion", population.log_dispersion[0], 0.1_f64.ln(), 0.3);
    assert_eq!(scenario.draw_from(&population, &Progress::silent()).unwrap().cell_types, study.cell_types);
}

#[test]
fn pseudo_bulk_mixes_the_cells_profiles() {
    // Two donors; the second lacks type B. Gene 0 is silent in type A, and gene 59 everywhere.
    let pools = [(0, 0), (0, 1), (1, 0)].map(|(cell_type, subject)| Pool { cell_type, subject, cells: 100 });
    let sums =
        Matrix::from_fn(3, 60, |pool, gene| [gene % 59, 3 * (gene % 59), 59 - gene][pool] as f64 * 10.0);
    let cells = CellSummary {
        genes: (0..60).map(|gene| format!("g{gene:02}")).collect(),
        cell_types: vec!["A".into(), "B".into()],
        subjects: vec!["one".into(), "two".into()],
        pools: pools.into(),
        squares: Matrix::zeros(2, 60),
        sums,
        ..CellSummary::default()
    };
    let scenario = Scenario { changed: 1.0, ..Scenario::default() };
    let simulation = scenario.draw_from_cells(&cells, &Progress::silent()).unwrap();
    assert_eq!((simulation.genes.len(), simulation.truth[(0, 0)]), (59, 0.0));
    assert_near("profile", simulation.profiles[(20, 0)] / simulation.profiles[(10, 0)], 2.0, 1e-12);
    // These cells are all alike, so only counting adds noise.
    let residuals = standardised(&simulation, 100, counting_variance(0.0));
    assert_near("mean", mean(&residuals), 0.0, 0.04);
    assert_near("variance", variance(&residuals), 1.0, 0.055);

    let varied = CellSummary { squares: Matrix::filled(2, 60, 1e5), ..cells.clone() };
    let simulation = scenario.draw_from_cells(&varied, &Progress::silent()).unwrap();
    assert!(variance(&standardised(&simulation, 100, counting_variance(0.0))) > 1.5);
    assert!(
        scenario.draw_from_cells(&CellSummary { methylation: true, ..cells }, &Progress::silent()).is_err()
    );
}
