//! Sift against known truth: calibration, power and coverage in each kind of data and design.

use cellsift_testing as common;

use cellsift_math::linalg::Matrix;
use cellsift_math::progress::Progress;
use cellsift_math::stats::{mean, variance};
use cellsift_model::about::About;
use cellsift_model::results::{Effects, Status};
use cellsift_model::study::shuffled_design;
use cellsift_model::study::{
    Contrast, CovariateChoice, CovariateRole, DataKind, Design, DesignRecipe, Factor, Study, Values,
    Variable, depth,
};
use cellsift_sift as sift;
use cellsift_simulate::Scenario;
use cellsift_simulate::score::score;
use common::studies::{Known, harsh, normalised, with_values};
use common::{Reference, Tolerance, assert_close};

fn sift(study: &Study) -> Effects {
    sift::run(study, &sift::Options::default(), &Progress::silent()).unwrap()
}

fn scenario(name: &str, genes: u32) -> Scenario {
    Scenario { genes, seed: 11, ..Scenario::named(name).unwrap() }
}

fn calls(effects: &Effects) -> usize {
    effects.estimates.iter().filter(|estimate| estimate.fdr < 0.05).count()
}

fn share_below(effects: &Effects, level: f64) -> f64 {
    mean(&effects.estimates.iter().map(|estimate| f64::from(estimate.p_value < level)).collect::<Vec<_>>())
}

/// The share of true changes that their intervals hold.
fn coverage(effects: &Effects, truth: &Matrix) -> f64 {
    let [lower, upper] =
        ["log2_fold_change_lower", "log2_fold_change_upper"].map(|name| effects.extra(name).unwrap());
    let changed = truth.values().iter().enumerate().filter(|&(_, &change)| change != 0.0);
    mean(&changed.map(|(i, change)| f64::from((lower[i]..=upper[i]).contains(change))).collect::<Vec<_>>())
}

/// A few hundred calls put the false share within about five points of its mean.
#[track_caller]
fn assert_sound(effects: &Effects, truth: &Matrix, least_power: f64) {
    let score = score(effects, truth);
    assert!(score.fdr < 0.11 && score.power > least_power, "{score:?}");
}

#[test]
fn finds_most_changes_and_its_intervals_cover() {
    let Known { study, truth } = Known::simulated(&scenario("brain", 1000));
    let effects = sift(&study);
    assert_sound(&effects, &truth, 0.6);

    let covered = coverage(&effects, &truth);
    assert!((0.9..0.995).contains(&covered), "{covered}");
}

#[test]
fn is_quiet_when_nothing_changes() {
    for known in [Known::simulated(&scenario("null", 800)), harsh(1000, 30, 0.0, false, 11)] {
        let effects = sift(&known.study);
        assert!(calls(&effects) <= 1);
        assert!((0.025..0.065).contains(&share_below(&effects, 0.05)), "{}", share_below(&effects, 0.05));
    }
}

#[test]
fn withstands_outliers_and_hidden_factors() {
    let Known { study, truth } = harsh(2000, 40, 0.05, false, 11);
    let effects = sift(&study);
    assert_sound(&effects, &truth, 0.2);
    assert!(effects.scalar("hidden_factors").unwrap() >= 3.0);
    assert!(
        effects.notices.iter().any(|notice| notice.text.contains("S0000, S0001 and S0040")),
        "{:?}",
        effects.notices
    );
}

#[test]
fn mends_noisy_proportions() {
    let simulation = scenario("noisy", 1500).with_group_size(60).draw(&Progress::silent()).unwrap();
    let Known { study, truth } = Known::new(simulation.study(), &simulation.truth);
    let effects = sift(&study);
    let error = |proportions: &Matrix| {
        let pairs = proportions.values().iter().zip(simulation.true_proportions.values());
        variance(&pairs.map(|(a, b)| a - b).collect::<Vec<_>>())
    };
    assert!(error(effects.proportions.as_ref().unwrap()) < 0.5 * error(&study.proportions));
    assert_sound(&effects, &truth, 0.25);
}

#[test]
fn says_when_two_cell_types_cannot_be_told_apart() {
    let Known { study, truth } = Known::simulated(&scenario("same", 800).with_group_size(30));
    let effects = sift(&study);
    let (types, rivals) = (truth.cols(), effects.extra("ambiguous_with").unwrap());
    let mut either_changed = Vec::new();
    for (i, estimate) in effects.estimates.iter().enumerate() {
        assert_eq!(estimate.status == Status::Ambiguous, !rivals[i].is_nan());
        if estimate.status == Status::Ambiguous {
            either_changed
                .push(f64::from(truth.values()[i] != 0.0 || truth[(i / types, rivals[i] as usize)] != 0.0));
        }
    }
    assert!(either_changed.len() > 10 && mean(&either_changed) > 0.8, "{either_changed:?}");
}

#[test]
fn serves_methylation_and_continuous_values_in_any_unit() {
    let reference = Reference::simulated("sim-methylation");
    assert_sound(
        &sift(&reference.study(DataKind::Methylation, &[])),
        &reference.table("truth.tsv").matrix(),
        0.9,
    );

    let Known { study, truth } = Known::simulated(&scenario("scadie", 600));
    let effects = sift(&study);
    assert_sound(&effects, &truth, 0.7);
    let mut values = study.expression.to_matrix();
    values.values_mut().iter_mut().for_each(|value| *value *= 1e-6);
    let rates = |effects: &Effects| effects.extra("false_sign_rate").unwrap().to_vec();
    assert_close(
        "rates",
        &rates(&sift(&with_values(&study, values))),
        &rates(&effects),
        Tolerance::Absolute(1e-4),
    );
}

/// These shuffles put more of one genotype on one side, at sites whose values form a cluster for each genotype.
#[test]
fn sites_that_follow_a_genotype_are_not_called() {
    let Some(real) = Reference::real("real-ra") else { return };
    let study = real.study(DataKind::Methylation, &[]);
    for task in [5, 6, 9] {
        let design = shuffled_design(&study, 101, task).unwrap();
        assert_eq!(calls(&sift(&Study { design, ..study.clone() })), 0, "shuffle {task}");
    }
}

#[test]
fn intervals_cover_changes_of_many_sizes() {
    let Known { study, truth } = harsh(1500, 20, 0.05, true, 11);
    let covered = coverage(&sift(&study), &truth);
    assert!(covered > 0.9, "{covered}");
}

#[test]
fn swapping_the_reference_only_flips_signs() {
    let reference = Reference::simulated("sim-counts");
    let [forward, backward] = ["control", "case"].map(|level| {
        let recipe =
            DesignRecipe { group: "group".into(), reference: Some(level.into()), ..Default::default() };
        sift(&normalised(reference.study_with(DataKind::Counts, &recipe)))
    });
    let values = |effects: &Effects, sign: f64| -> Vec<f64> {
        effects.estimates.iter().flat_map(|e| [sign * e.log2_fold_change, e.fdr, e.p_value]).collect()
    };
    assert_close("results", &values(&backward, -1.0), &values(&forward, 1.0), Tolerance::Absolute(1e-6));
}

#[test]
fn a_covariate_that_follows_the_groups_makes_no_calls() {
    let simulation = Scenario { changed: 0.0, ..scenario("base", 400).with_group_size(40) };
    let simulation = simulation.draw(&Progress::silent()).unwrap();
    let mut study = simulation.study();
    let cases = &study.design.tested[0].values;
    let dose: Vec<f64> = cases.iter().zip(0..).map(|(case, i)| case + f64::from(i % 5) / 4.0).collect();
    let mut values = study.expression.to_matrix();
    for gene in (0..values.rows()).step_by(20) {
        values
            .row_mut(gene)
            .iter_mut()
            .zip(&dose)
            .for_each(|(value, dose)| *value = (*value * dose.exp()).round());
    }
    study = with_values(&study, values);
    // Sift would otherwise find the dose by itself.
    let options = sift::Options { hidden_factors: false, ..Default::default() };
    let sift = |study: &Study| sift::run(study, &options, &Progress::silent()).unwrap();
    assert!(calls(&sift(&study)) > 10);

    let mut variables = simulation.variables.clone();
    variables.push(Variable { name: "dose".into(), values: Values::Numbers(dose) });
    for role in [CovariateRole::Shared, CovariateRole::PerCellType] {
        let covariates = vec![CovariateChoice { column: "dose".into(), role: Some(role) }];
        let recipe = DesignRecipe { covariates, ..simulation.design() };
        study.design = Design::comparisons(&variables, &recipe).unwrap().remove(0);
        assert!(calls(&sift(&study)) <= 1, "{role:?}");
    }
}

#[test]
fn a_number_with_two_values_gives_the_groups_answer_per_unit() {
    let study = Known::simulated(&scenario("base", 300).with_group_size(30)).study;
    let values =
        Values::Numbers(study.design.tested[0].values.iter().map(|case| 3.0 + 10.0 * case).collect());
    let recipe = DesignRecipe { group: "dose".into(), ..Default::default() };
    let design = Design::comparisons(&[Variable { name: "dose".into(), values }], &recipe).unwrap().remove(0);
    let values = |effects: Effects, units: f64| -> Vec<f64> {
        effects.estimates.iter().flat_map(|e| [units * e.effect, units * e.log2_fold_change, e.fdr]).collect()
    };
    let (by_group, by_number) = (values(sift(&study), 1.0), values(sift(&Study { design, ..study }), 10.0));
    assert_close("results", &by_number, &by_group, Tolerance::RelativeAbove(1e-6, 1.0));
}

#[test]
fn the_overall_test_finds_a_change_in_any_group() {
    let simulation = scenario("three_groups", 500).draw(&Progress::silent()).unwrap();
    let (first, second) = (&simulation.truth, simulation.other_truth.as_ref().unwrap());
    let truth =
        Matrix::from_fn(first.rows(), first.cols(), |g, k| first[(g, k)].abs() + second[(g, k)].abs());
    assert_sound(&sift(&simulation.study_of(Contrast::AnyLevel).unwrap()), &truth, 0.5);
}

#[test]
fn repeated_samples_do_not_inflate_the_test() {
    for subjects in [5, 15] {
        let scenario = Scenario { changed: 0.0, ..scenario("repeated", 1000).with_group_size(subjects) };
        let effects = sift(&Known::simulated(&scenario).study);
        assert!(
            share_below(&effects, 0.05) <= 0.065 && calls(&effects) <= 1,
            "{}",
            share_below(&effects, 0.05)
        );
    }
    let reference = Reference::simulated("sim-repeated");
    let recipe =
        DesignRecipe { group: "group".into(), subject: Some("subject".into()), ..Default::default() };
    let effects = sift(&normalised(reference.study_with(DataKind::Counts, &recipe)));
    // ISLET finds 34 of the 64.
    assert_sound(&effects, &reference.table("truth.tsv").matrix(), 33.5 / 64.0);
}

#[test]
fn pairing_adds_power() {
    let Known { study, truth } = harsh(1500, 20, 0.05, true, 11);
    let unpaired = sift(&Study { design: study.design.without_subjects(), ..study.clone() });
    assert_sound(&sift(&study), &truth, score(&unpaired, &truth).power);
}

#[test]
fn every_gene_of_an_awkward_study_gets_an_answer() {
    let sparse = Scenario { depth: 0.003, ..scenario("gut", 300).with_group_size(15) };
    let two_types = Scenario { cell_types: Some(2), ..scenario("base", 10).with_group_size(3) };
    let many_types = Scenario { cell_types: Some(12), ..scenario("shared", 150).with_group_size(20) };
    let noiseless = Scenario { scale: 1e5, ..scenario("scadie", 100) };
    for scenario in [sparse, two_types, many_types, noiseless] {
        let study = Known::simulated(&scenario).study;
        for genes in [vec![0], (0..study.genes()).collect()] {
            let effects = sift(&Study { expression: study.expression.select_genes(&genes), ..study.clone() });
            for e in &effects.estimates {
                let values = [e.fdr, e.p_value, e.log2_fold_change, e.standard_error, e.upper - e.lower];
                assert!(values.iter().all(|value| value.is_finite()), "{e:?} in {scenario:?}");
            }
        }
    }
}

#[test]
fn shuffled_real_studies_give_almost_no_calls() {
    for (name, kind) in [("real-asd", DataKind::Counts), ("real-ra", DataKind::Methylation)] {
        let Some(study) = Reference::real(name).map(|real| normalised(real.study(kind, &[]))) else {
            continue;
        };
        let shuffled = |task| Study { design: shuffled_design(&study, 11, task).unwrap(), ..study.clone() };
        assert!((0..2).map(|task| calls(&sift(&shuffled(task)))).sum::<usize>() <= 2, "{name}");
    }
}

#[test]
fn depth_is_told_apart_from_composition() {
    let simulation =
        Scenario { depth_spread: 0.3, ..scenario("gut", 1000) }.draw(&Progress::silent()).unwrap();
    let error = |depth: Vec<f64>| {
        variance(&depth.iter().zip(&simulation.depths).map(|(a, b)| (a / b).ln()).collect::<Vec<_>>()).sqrt()
    };
    let study = simulation.study();
    let aware = error(depth::composition_aware(&study, &Progress::silent()).unwrap());
    assert!(
        aware < 0.03 && aware < 0.2 * error(depth::median_of_ratios(&study.expression).unwrap()),
        "{aware}"
    );
}

#[test]
fn depth_always_has_an_answer() {
    for (genes, people, reads) in [(300, 20, 0.002), (10, 20, 1.0), (100, 2, 1.0)] {
        let scenario = Scenario { depth: reads, ..scenario("depth", genes).with_group_size(people) };
        let study = scenario.draw(&Progress::silent()).unwrap().study();
        let mut values = study.expression.to_matrix();
        (0..values.rows()).for_each(|gene| values[(gene, 0)] = 0.0);
        let depth = depth::composition_aware(&with_values(&study, values), &Progress::silent()).unwrap();
        assert!(depth.iter().map(|depth| depth.ln()).sum::<f64>().abs() < 1e-9, "{depth:?}");
    }
}

#[test]
fn designs_of_too_many_columns_are_refused_at_once() {
    const SAMPLES: usize = 4200;
    let column = |name: &str, level: &dyn Fn(usize) -> usize| {
        let labels = (0..SAMPLES).map(|sample| level(sample).to_string());
        Variable { name: name.into(), values: Values::Groups(Factor::from_labels(labels)) }
    };
    let variables = [column("group", &|i| i % 2), column("pair", &|i| i / 2), column("site", &|i| i / 14)];
    let design = |covariate: Option<&str>, subject: Option<&str>| {
        let role = Some(CovariateRole::PerCellType);
        let covariates =
            covariate.iter().map(|&column| CovariateChoice { column: column.into(), role }).collect();
        let recipe = DesignRecipe {
            group: "group".into(),
            covariates,
            subject: subject.map(Into::into),
            ..DesignRecipe::default()
        };
        Design::comparisons(&variables, &recipe).map(|mut designs| designs.remove(0))
    };
    let few = Known::simulated(&scenario("base", 20)).study;
    let samples = Vec::from_iter((0..SAMPLES).map(|i| i % few.samples.len()));
    let study = |design: Design| Study {
        expression: few.expression.select_samples(&samples),
        proportions: few.proportions.select_rows(&samples),
        samples: (0..SAMPLES).map(|i| i.to_string()).collect(),
        design,
        ..few.clone()
    };

    assert!(design(Some("pair"), None).unwrap_err().to_string().contains("2100 levels"));
    assert!(
        sift::ABOUT.obstacle(&study(design(Some("site"), None).unwrap())).unwrap().contains("500 effects")
    );
    let paired = study(design(None, Some("pair")).unwrap());
    assert!(About::REGRESSION.obstacle(&paired).unwrap().contains("at most 2000 subjects"));
    assert_eq!(sift::ABOUT.obstacle(&paired), None);
}
