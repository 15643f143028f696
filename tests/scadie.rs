use cellsift_testing as common;

use std::sync::Arc;

use cellsift::benchmark::score;
use cellsift::linalg::Matrix;
use cellsift::methods::scadie::{self, Errors, Options, Penalty, ProportionUpdate};
use cellsift::methods::{Method, MethodError, MethodOptions};
use cellsift::notice::NoticeLevel;
use cellsift::progress::Progress;
use cellsift::results::{Effects, Estimate, Status};
use cellsift::simulate::{Scenario, Simulation};
use cellsift::stats::median;
use cellsift::study::{Contrast, DataKind, Design, DesignRecipe, Expression, Stratum, Study};
use common::{Reference, Tolerance, assert_close, with_threads};

/// The files hold ten digits, and a fit is a short chain of exact solves.
const CLOSE: Tolerance = Tolerance::RelativeAbove(1e-7, 1.0);

fn run(study: &Study, options: &Options) -> Effects {
    let progress = Progress::silent();
    let effects = scadie::run(study, options, &progress).unwrap();
    assert!((progress.done() - 1.0).abs() < 1e-4, "progress ended at {}", progress.done());
    effects
}

/// The calibrated fit with its own p-values. Robust errors only raise them.
fn own_test() -> Options {
    Options { error_floor: true, robust_errors: false, ..Options::default() }
}

fn without_errors(options: Options) -> Options {
    Options { errors: Errors::None, ..options }
}

fn values(effects: &Effects, field: fn(&Estimate) -> f64) -> Vec<f64> {
    effects.estimates.iter().map(field).collect()
}

fn simulated() -> (Reference, Study) {
    let reference = Reference::simulated("sim-scadie");
    let study = reference.study(DataKind::Continuous, &[]);
    (reference, study)
}

fn draw(scenario: Scenario) -> Simulation {
    scenario.draw(&Progress::silent()).unwrap()
}

fn with_values(study: &Study, values: Matrix) -> Study {
    let names = study.expression.gene_names().map(str::to_owned).collect();
    Study { expression: Expression::new(Arc::new(values), names), ..study.clone() }
}

#[track_caller]
fn assert_matches(reference: &Reference, name: &str, study: &Study, effects: &Effects, tolerance: Tolerance) {
    let expected = reference.expected(name);
    for column in &expected.header[2..] {
        let actual = expected.aligned(study, effects, |estimate| match column.as_str() {
            "effect" => estimate.effect,
            "statistic" => estimate.statistic,
            "p_value" => estimate.p_value,
            "fdr" => estimate.fdr,
            "se" => estimate.standard_error,
            "mean_control" => estimate.mean_reference,
            "mean_case" => estimate.mean_tested,
            other => panic!("unknown column {other}"),
        });
        assert_close(&format!("{name} {column}"), &actual, &expected.numbers(column), tolerance);
    }
}

#[track_caller]
fn assert_proportions(reference: &Reference, name: &str, effects: &Effects) {
    let expected = reference.expected(name).matrix();
    assert_close(name, effects.proportions.as_ref().unwrap().values(), expected.values(), CLOSE);
}

#[track_caller]
fn assert_weights(reference: &Reference, effects: &Effects) {
    let expected = reference.expected("scadie.weights").matrix();
    assert_close("weights", effects.extra("penalty_weight").unwrap(), expected.values(), CLOSE);
}

#[test]
fn published_matches_the_package() {
    let (reference, study) = simulated();
    let effects = run(&study, &Options::published());
    assert_matches(&reference, "scadie", &study, &effects, CLOSE);
    assert_proportions(&reference, "scadie.proportions", &effects);
    assert_weights(&reference, &effects);
    // The package also counts the round that repeats its first.
    let iterations = reference.expected("scadie.scalars").numbers("value")[0];
    assert_eq!(effects.scalar("joint_rounds"), Some(iterations - 1.0));
}

#[test]
fn calibrated_matches_an_independent_version() {
    let (reference, study) = simulated();
    assert_matches(&reference, "scadie.calibrated", &study, &run(&study, &own_test()), CLOSE);
}

#[test]
fn paper_settings_match_an_independent_version() {
    let (reference, study) = simulated();
    let effects = run(&study, &without_errors(Options::paper()));
    // Rounding grows over 55 rounds.
    assert_matches(&reference, "scadie.paper", &study, &effects, Tolerance::RelativeAbove(1e-6, 1.0));
}

#[test]
fn nnls_update_matches_the_package() {
    let (reference, study) = simulated();
    let effects = run(&study, &without_errors(Options::nnls_update()));
    assert_matches(&reference, "scadie.nnls", &study, &effects, CLOSE);
    assert_proportions(&reference, "scadie.nnls.proportions", &effects);
}

#[test]
fn signature_update_matches_the_package() {
    let (reference, mut study) = simulated();
    let options = without_errors(Options { signature_only: true, ..Options::published() });
    let refusal = scadie::run(&study, &options, &Progress::silent()).unwrap_err();
    assert!(refusal.to_string().contains("needs a signature matrix"));

    let position = |id: &String| study.expression.gene_names().position(|name| name == id).unwrap();
    study.signature_genes = Some(reference.table("signature.tsv").ids().iter().map(position).collect());
    let effects = run(&study, &options);
    assert_matches(&reference, "scadie.signature", &study, &effects, CLOSE);
    assert_proportions(&reference, "scadie.signature.proportions", &effects);
}

#[test]
fn published_matches_the_authors_alzheimers_fit() {
    let Some(reference) = Reference::real("real-ad") else { return };
    let study = reference.study(DataKind::Continuous, &[]);
    let effects = run(&study, &without_errors(Options::published()));
    assert_matches(&reference, "scadie.point", &study, &effects, CLOSE);
    assert_proportions(&reference, "scadie.proportions", &effects);
    assert_weights(&reference, &effects);
    assert!(effects.notices.iter().any(|n| n.level == NoticeLevel::Warning && n.text.contains("moved")));
}

#[test]
fn results_do_not_depend_on_sample_order_unit_or_threads() {
    let study = draw(Scenario { genes: 1100, ..Scenario::default().with_group_size(17) }).study();
    let order: Vec<usize> = (0..34).map(|i| (7 * i + 20) % 34).collect();
    let shuffled = Study {
        expression: study.expression.select_samples(&order),
        samples: order.iter().map(|&i| study.samples[i].clone()).collect(),
        proportions: study.proportions.select_rows(&order),
        design: study.design.relabelled(&order),
        ..study.clone()
    };
    let rescaled = Study { expression: study.expression.with_depth(&[1e-3; 34]), ..study.clone() };
    let shortened = Options { max_refits: Some(12), ..Options::default() };
    let bootstrap = Options { errors: Errors::Bootstrap, resamples: 12, ..Options::default() };
    for options in [Options::default(), shortened, bootstrap] {
        // The fit is the same to the last digit, but the regression that confirms it only to rounding.
        let options = Options { robust_errors: false, error_floor: true, ..options };
        let p_values = |study| values(&run(study, &options), |e| e.p_value);
        let expected = with_threads(1, || p_values(&study));
        assert_eq!(with_threads(3, || p_values(&study)), expected);
        assert_eq!(p_values(&shuffled), expected);
        assert_close("unit", &p_values(&rescaled), &expected, Tolerance::Absolute(1e-8));
    }
}

#[test]
fn every_way_of_resampling_gives_errors_of_the_same_size() {
    let study = draw(Scenario { genes: 300, ..Scenario::scadie().with_group_size(60) }).study();
    let errors = |errors, max_refits| {
        let options = Options { errors, max_refits, resamples: 100, ..Options::default() };
        values(&run(&study, &options), |e| e.standard_error)
    };
    let jackknife = errors(Errors::Jackknife, None);
    for (kind, most) in [(Errors::Jackknife, 40), (Errors::PairedJackknife, 30), (Errors::Bootstrap, 10)] {
        let mut ratios: Vec<f64> =
            errors(kind, Some(most)).iter().zip(&jackknife).map(|(a, b)| a / b).collect();
        let ratio = median(&mut ratios);
        assert!((0.8..1.2).contains(&ratio), "{kind:?}: {ratio}");
    }
}

#[test]
fn penalties_shrink_as_they_say() {
    let (_, study) = simulated();
    let held = without_errors(Options { proportions: ProportionUpdate::Held, ..Options::default() });
    let effects = |options: Options| values(&run(&study, &options), |e| e.effect);
    let [none, scad, ridge] = [Penalty::None, Penalty::Scad, Penalty::Ridge]
        .map(|penalty| effects(Options { penalty, ..held.clone() }));
    let size = |effects: &[f64]| effects.iter().map(|effect| effect.abs()).sum::<f64>();
    assert!(size(&ridge) < size(&scad) && size(&scad) < size(&none));
    assert_close("λ = 0", &effects(Options { lambda: 0.0, ..held.clone() }), &none, CLOSE);
    assert_close("ζ = ∞", &effects(Options { zeta: 1e6, ..held.clone() }), &ridge, CLOSE);
    assert!(run(&study, &held).proportions.is_none());
}

#[test]
fn three_groups_keep_their_false_discovery_rate() {
    let (mut overall, mut pairwise) = (Vec::new(), Vec::new());
    for seed in 1..=3 {
        let simulation = draw(Scenario { genes: 2000, others: 20, seed, ..Scenario::scadie() });
        let other = simulation.other_truth.as_ref().unwrap();
        let either = Matrix::from_fn(2000, 5, |g, k| simulation.truth[(g, k)].abs() + other[(g, k)].abs());
        let scored =
            |contrast, truth| score(&run(&simulation.study_of(contrast).unwrap(), &own_test()), truth);
        overall.push(scored(Contrast::AnyLevel, &either));
        pairwise.push(scored(Contrast::Level("case".into()), &simulation.truth));
        pairwise.push(scored(Contrast::Level("other".into()), other));
    }
    for score in overall.iter().chain(&pairwise) {
        println!("{score}");
        assert!(score.fdr < 0.08 && score.power > 0.6, "{score}");
    }
}

#[test]
fn the_overall_test_does_not_depend_on_the_reference() {
    let simulation = draw(Scenario { genes: 100, others: 15, ..Scenario::scadie() });
    let p_values = |reference: &str| {
        let (group, reference) = ("group".into(), Some(reference.into()));
        let recipe =
            DesignRecipe { group, reference, contrast: Contrast::AnyLevel, ..DesignRecipe::default() };
        let design = Design::comparisons(&simulation.variables, &recipe).unwrap().remove(0);
        values(&run(&Study { design, ..simulation.study() }, &Options::default()), |e| e.p_value)
    };
    assert_close("p", &p_values("other"), &p_values("control"), CLOSE);
}

#[test]
fn a_stratum_is_fitted_on_its_own() {
    let simulation = draw(Scenario { genes: 100, ..Scenario::scadie().with_group_size(45) });
    let within = Some(Stratum { column: "batch".into(), level: "a".into() });
    let recipe = DesignRecipe { group: "group".into(), within, ..DesignRecipe::default() };
    let design = Design::comparisons(&simulation.variables, &recipe).unwrap().remove(0);
    let (whole, inside) = (simulation.study(), design.sides().unwrap().concat());
    let alone = Study {
        expression: whole.expression.select_samples(&inside),
        samples: inside.iter().map(|&i| whole.samples[i].clone()).collect(),
        proportions: whole.proportions.select_rows(&inside),
        design: whole.design.relabelled(&inside),
        ..whole.clone()
    };
    let p_values = |study: &Study| {
        values(&run(study, &Options { robust_errors: false, ..Options::default() }), |e| e.p_value)
    };
    assert_eq!(p_values(&Study { design, ..whole }), p_values(&alone));
}

#[test]
fn an_absent_cell_type_and_a_noiseless_gene_spoil_nothing_else() {
    let simulation = draw(Scenario { genes: 200, changed: 0.0, ..Scenario::scadie() });
    let (mut study, mut bulk) = (simulation.study(), (*simulation.bulk).clone());
    for sample in 20..40 {
        let lost = std::mem::take(&mut study.proportions[(sample, 4)]);
        study.proportions[(sample, 0)] += lost;
        let profiles = &simulation.profiles;
        (0..200).for_each(|gene| bulk[(gene, sample)] += lost * (profiles[(gene, 0)] - profiles[(gene, 4)]));
    }
    (0..40).for_each(|sample| bulk[(7, sample)] = 50.0 * study.proportions[(sample, 1)]);
    let effects = Method::Scadie
        .run(&with_values(&study, bulk), &MethodOptions::default(), &Progress::silent())
        .unwrap();
    assert!(effects.of_cell_type(4).all(|e| e.status == Status::CellTypeAbsent));
    assert_eq!(effects.get(7, 0).status, Status::NoVariance);
    assert_eq!(effects.estimates.iter().filter(|e| e.p_value.is_finite()).count(), 199 * 4);
    assert!(!effects.estimates.iter().any(|e| e.fdr < 0.05));
    assert!((20..40).all(|sample| effects.proportions.as_ref().unwrap()[(sample, 4)] == 0.0));
}

#[test]
fn small_groups_counts_and_cancelling_are_reported() {
    let study = |cases| draw(Scenario { genes: 50, controls: 20, cases, ..Scenario::default() }).study();
    let refusal = scadie::run(&study(6), &Options::default(), &Progress::silent()).unwrap_err();
    assert!(refusal.to_string().contains("\"case\" has 6 samples for 6 cell types"), "{refusal}");

    let says =
        |options, words| run(&study(7), &options).notices.iter().any(|notice| notice.text.contains(words));
    assert!(says(Options::default(), "advise at least 9"));
    assert!(says(
        Options { errors: Errors::Bootstrap, resamples: 30, ..Options::published() },
        "read counts"
    ));
    assert!(!says(Options::default(), "read counts"));

    let progress = Progress::silent();
    progress.cancel();
    assert!(matches!(
        scadie::run(&study(20), &Options::default(), &progress),
        Err(MethodError::Cancelled(_))
    ));
}

#[test]
fn every_update_mends_rough_proportions() {
    let simulation = draw(Scenario { genes: 1000, proportion_noise: 0.2, ..Scenario::scadie() });
    let error = |proportions: &Matrix| {
        let pairs = proportions.values().iter().zip(simulation.true_proportions.values());
        pairs.map(|(a, b)| (a - b).abs()).sum::<f64>()
    };
    let refined = |proportions, signature_only| {
        let options = without_errors(Options { proportions, signature_only, ..Options::default() });
        error(&run(&simulation.study(), &options).proportions.unwrap())
    };
    for signature_only in [false, true] {
        let [nnls, dwls] =
            [ProportionUpdate::Nnls, ProportionUpdate::Dwls].map(|update| refined(update, signature_only));
        assert!(nnls != dwls && nnls.max(dwls) < 0.7 * error(&simulation.proportions), "{nnls} {dwls}");
    }
}
