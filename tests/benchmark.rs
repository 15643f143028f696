use cellsift_testing as common;

use std::process::Command;

use cellsift::benchmark::BenchmarkMetric::{self, *};
use cellsift::benchmark::*;
use cellsift::linalg::Matrix;
use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift::proportions::Estimator;
use cellsift::results::{Effects, Estimate};
use cellsift::simulate::{Pilot, Scenario, Simulation};
use cellsift::study::DataKind;
use common::{Reference, Tolerance, assert_close};
use serde_json::json;

fn plan(
    scenarios: impl IntoIterator<Item = Scenario>,
    contenders: Vec<Contender>,
    replicates: u32,
) -> BenchmarkPlan {
    let setting = |(i, scenario)| BenchmarkSetting { label: format!("s{i}"), scenario };
    BenchmarkPlan {
        settings: scenarios.into_iter().enumerate().map(setting).collect(),
        contenders,
        replicates,
        population: None,
    }
}

fn run(plan: &BenchmarkPlan, tasks: impl IntoIterator<Item = BenchmarkTask>) -> Vec<BenchmarkOutcome> {
    let mut runner = Runner::new(plan.clone()).unwrap();
    tasks.into_iter().map(|task| runner.run_task(task, &|| 0.0, &Progress::silent()).unwrap()).collect()
}

fn summary(plan: &BenchmarkPlan) -> BenchmarkSummary {
    plan.summarise(&run(plan, plan.tasks()))
}

fn small(name: &str, genes: u32) -> Scenario {
    Scenario { genes, ..Scenario::named(name).unwrap() }
}

#[test]
fn scores_agree_with_an_independent_script() {
    let reference = Reference::simulated("sim-scadie");
    let (study, table) = (reference.study(DataKind::Continuous, &[]), reference.expected("scadie"));
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let rows = table.numbers("p_value").into_iter().zip(table.numbers("fdr"));
    for (position, (p_value, fdr)) in table.positions(&study, &effects).into_iter().zip(rows) {
        effects.estimates[position] = Estimate { p_value, fdr, ..Estimate::EMPTY };
    }
    let Score { tdr, power, fdr, r#yield, calls } = score(&effects, &reference.table("truth.tsv").matrix());
    let expected = [0.7322461325728112, 0.7142857142857143, 0.13580246913580246, 0.5408163265306123, 81.0];
    assert_close("score", &[tdr, power, fdr, r#yield, calls as f64], &expected, Tolerance::Absolute(1e-12));
}

#[test]
fn metrics_match_a_case_worked_by_hand() {
    // In both types genes 0, 2 and 9 change. Genes 8 and 9 are untested, and tie for last.
    let simulation = Simulation {
        truth: Matrix::from_fn(10, 2, |gene, _| f64::from([0, 2, 9].contains(&gene))),
        bulk: Matrix::from_fn(10, 4, |gene, _| if gene < 2 { 15.0 } else { 2000.0 }).into(),
        true_proportions: Matrix::filled(4, 2, 0.5),
        ..Scenario { genes: 10, cell_types: Some(2), ..Scenario::default() }
            .draw(&Progress::silent())
            .unwrap()
    };
    let mut effects = Effects::empty(8, &simulation.cell_types);
    for (position, estimate) in effects.estimates.iter_mut().enumerate() {
        let rank = (position / 2 + 1) as f64;
        (estimate.p_value, estimate.fdr) = (0.012 * rank, 0.024 * rank);
    }
    effects.proportions = Some(Matrix::from_fn(4, 2, |_, k| [0.25, 0.75][k]));
    let measured = measure(&effects, &(0..8).collect::<Vec<_>>(), &simulation.true_proportions, &simulation);
    let expected: [(BenchmarkMetric, f64); 10] = [
        (Tdr, 2.0 / 3.0),
        (Auc, (7.0 + 6.0 + 0.5) / 21.0),
        (Power, 1.0 / 3.0),
        (Fdr, 0.5),
        (Top1500, 1.0),
        (TruePositiveRate, 2.0 / 3.0),
        (FalsePositiveRate, 2.0 / 7.0),
        (StartRmse, 0.0),
        (Rmse, 0.25),
        (Divergence, 0.5 * (4.0_f64 / 3.0).ln()),
    ];
    for (metric, value) in expected {
        assert_close(metric.label(), &[measured.metrics[&metric]], &[value], Tolerance::Absolute(1e-12));
    }
    let curve = |curve| &measured.curves[&curve];
    assert_eq!(curve(BenchmarkCurve::Calibration)[1..4], [Some(0.0), Some(0.5), Some(0.5)]);
    assert_eq!([0, 1, 8].map(|i| curve(BenchmarkCurve::PowerByExpression)[i]), [None, Some(1.0), Some(0.0)]);
    assert_eq!([0, 12, 25].map(|i| curve(BenchmarkCurve::Roc)[i]), [1.0 / 3.0, 2.0 / 3.0, 1.0].map(Some));
}

#[test]
fn toast_scores_as_its_package_does_on_an_independent_simulator() {
    let expected = [
        ("base", [0.54, 0.36, 0.05]),
        ("weak", [0.21, 0.04, 0.07]),
        ("brain", [0.46, 0.42, 0.51]),
        ("depth", [0.36, 0.07, 0.0]),
    ];
    let plan =
        plan(expected.map(|(name, _)| small(name, 2000)), vec![Contender::published(Method::Toast)], 3);
    for (cell, (name, expected)) in summary(&plan).cells.iter().zip(expected) {
        // The package's figures are from one draw of 2,000 genes, which is good to a few points.
        assert_close(
            name,
            &[Tdr, Power, Fdr].map(|metric| cell.mean(metric).unwrap()),
            &expected,
            Tolerance::Absolute(0.07),
        );
    }
}

#[test]
fn default_contenders_get_normalised_depth() {
    let summary = summary(&plan(
        [small("depth", 1000)],
        vec![Contender::published(Method::Toast), Contender::new(Method::Toast)],
        1,
    ));
    let [raw, normalised] = [0, 1].map(|contender| summary.cell(0, contender).unwrap().mean(Power).unwrap());
    assert!(normalised > 2.0 * raw, "{normalised} against {raw}");
}

#[test]
fn tasks_are_independent_and_outcomes_survive_json() {
    let from_nnls = Contender { estimator: Some(Estimator::Nnls), ..Contender::new(Method::Toast) };
    let contenders = vec![Contender::new(Method::Toast), from_nnls, Contender::new(Method::Islet)];
    let plan = plan([small("small", 300), small("scadie", 300), small("null", 100)], contenders, 2);
    let whole = run(&plan, plan.tasks());
    let mut resumed: Vec<BenchmarkOutcome> = serde_json::from_str(&json!(whole[..7]).to_string()).unwrap();
    assert_eq!(plan.summarise(&resumed).tasks_done, 7);
    resumed.extend(run(&plan, plan.remaining(&resumed).into_iter().rev()));
    let summary = plan.summarise(&resumed);
    assert_eq!(summary, plan.summarise(&whole));
    assert_eq!((summary.tasks_done, summary.seconds_left), (18, 0.0));
    assert!(summary.cell(0, 2).unwrap().refusal.as_ref().unwrap().contains("subject"));
    assert!(summary.cell(0, 1).unwrap().mean(StartRmse).unwrap() > 0.0);
    assert!(summary.cell(0, 0).unwrap().metrics[&Tdr].standard_error.unwrap() > 0.0);
    assert_eq!(summary.cell(2, 0).unwrap().mean(Power), None);

    let progress = Progress::silent();
    progress.cancel();
    let cancelled = Runner::new(plan.clone()).unwrap().run_task(plan.tasks()[0], &|| 0.0, &progress);
    assert!(matches!(cancelled, Err(BenchmarkError::Cancelled(_))));
}

#[test]
fn the_time_left_follows_the_time_taken() {
    let plan = plan([small("small", 100)], vec![Contender::published(Method::Toast)], 5);
    let mut outcomes = run(&plan, plan.tasks().into_iter().take(2));
    outcomes.iter_mut().for_each(|outcome| outcome.seconds = 7.0);
    assert_close("seconds", &[plan.seconds_left(&outcomes)], &[21.0], Tolerance::Relative(1e-12));
}

#[test]
fn faulty_plans_are_refused() {
    let with = |options: serde_json::Value| {
        let contender =
            Contender { options: options.as_object().unwrap().clone(), ..Contender::new(Method::Scadie) };
        plan([small("base", 100)], vec![contender], 1).check().unwrap_err().to_string()
    };
    assert!(with(json!({"zeta": -1})).contains("zeta"));
    assert!(with(json!({"zetta": 1})).contains("zetta"));
    assert!(plan([small("base", 100)], vec![Contender::new(Method::Toast)], u32::MAX).check().is_err());
    assert!(plan([], vec![Contender::new(Method::Toast)], 1).check().is_err());
}

#[test]
fn every_preset_is_valid_and_its_quick_form_is_quick() {
    for preset in Preset::ALL {
        let (full, quick) = (preset.full(), preset.quick());
        assert_eq!((full.check(), quick.check()), (Ok(()), Ok(())), "{}", preset.id);
        assert!(quick.seconds_left(&[]) < 90.0, "{}", preset.id);
        assert_eq!((quick.settings.len(), &quick.contenders), (full.settings.len(), &full.contenders));
        assert!(preset.check_claims(&quick, &quick.summarise(&[])).iter().all(|check| check.holds.is_none()));
    }
}

#[test]
fn more_time_buys_genes_and_then_replicates() {
    let preset = Preset::find("baseline").unwrap();
    let [short, long] = [120.0, 900.0].map(|seconds| preset.within(seconds));
    let size = |plan: &BenchmarkPlan| (plan.settings[0].scenario.genes, plan.replicates);
    assert!(matches!(size(&short), (3000..30_000, 3)), "{:?}", size(&short));
    assert!(matches!(size(&long), (30_000, 4..20)), "{:?}", size(&long));
    assert!((100.0..=120.0).contains(&short.seconds_left(&[])));
    assert_eq!(preset.within(1e9), preset.full());
}

#[test]
fn claims_are_judged_on_the_figures() {
    let preset = Preset::find("baseline").unwrap();
    let plan = preset.full();
    let outcome = |task: BenchmarkTask| {
        let rate = match plan.contenders[task.contender].method {
            Method::Cedar => 0.9,
            Method::Deseq2 | Method::Cssam => 0.2,
            _ => 0.5,
        };
        let measurements = Measurements { metrics: [(Tdr, rate)].into(), ..Measurements::default() };
        BenchmarkOutcome { task, cell_types: Vec::new(), measurements, refusal: None, seconds: 0.0 }
    };
    let summary = plan.summarise(&plan.tasks().into_iter().map(outcome).collect::<Vec<_>>());
    let verdicts: Vec<_> = preset.check_claims(&plan, &summary).iter().map(|check| check.holds).collect();
    assert_eq!(verdicts, [Some(false), Some(true), Some(true), None]);
    assert!(
        markdown(&plan, &summary, Some(preset))
            .contains("CeDAR 0.900, LRCDE 0.500, DESeq2 0.200, csSAM 0.200 | differs |")
    );
}

#[test]
fn the_planner_finds_the_size_that_reaches_the_power() {
    let question = PowerQuestion {
        scenario: small("same", 1500),
        method: Method::Toast,
        sizes: vec![300, 20, 80],
        target_power: 0.5,
        replicates: 1,
        ..PowerQuestion::default()
    };
    let summary = summary(&question.plan().unwrap());
    let answers = question.answers(&summary);
    assert_eq!(answers.len(), 6);
    for PowerAnswer { power, needed, sentence, cell_type, .. } in answers {
        let needed = needed.unwrap();
        assert!(power.iter().all(|&(size, power)| (power >= 0.5) == (size >= needed)), "{needed} {power:?}");
        assert!(sentence.starts_with(&format!("About {needed} a group for 50% power in {cell_type}.")));
    }
    let beyond = PowerQuestion { target_power: 0.99, ..question }.answers(&summary);
    assert!(beyond[0].needed.is_none() && beyond[0].sentence.starts_with("More than 300 a group"));
}

#[test]
fn verdicts_are_measured_and_planned_for() {
    let question = PowerQuestion {
        scenario: small("same", 1000),
        sizes: vec![20],
        replicates: 1,
        ..PowerQuestion::default()
    };
    let summary = summary(&question.plan().unwrap());
    let [found, placed, wrong, in_types] = [
        BenchmarkMetric::VerdictPower,
        BenchmarkMetric::VerdictPlaced,
        BenchmarkMetric::VerdictFdr,
        BenchmarkMetric::Power,
    ]
    .map(|metric| summary.cells[0].mean(metric).unwrap());
    assert!(
        found > in_types && found >= placed && placed > 0.0 && wrong < 0.15,
        "{found} {placed} {wrong} {in_types}"
    );
    let answers = question.answers(&summary);
    assert_eq!((answers.len(), &answers[0].power[..]), (7, &[(20, found)][..]));
    assert!(answers[0].sentence.contains("to tell that a gene changed inside cells"));
}

#[test]
fn a_method_is_recommended_from_a_simulation_fitted_to_the_study() {
    let study = small("same", 400).draw(&Progress::silent()).unwrap().study();
    let mut plan = BenchmarkPlan::like_study(&study, Pilot::estimate(&study, &Progress::silent()).unwrap());
    assert!(plan.contenders.iter().all(|contender| contender.method.check(&study).is_ok()));
    plan.contenders.retain(|contender| [Method::Toast, Method::Scadie].contains(&contender.method));
    assert_eq!(plan.recommendation(&plan.summarise(&[])), None);
    let mut summary = summary(&plan);
    assert!(plan.recommendation(&summary).unwrap().contains("suits this simulation best"));
    summary.cells[0].metrics.get_mut(&Fdr).unwrap().mean = 0.4;
    assert!(plan.recommendation(&summary).unwrap().starts_with("SCADIE"));
}

#[test]
fn the_command_resumes_and_keeps_other_benchmarks_apart() {
    let folder = tempfile::tempdir().unwrap();
    let benchmark = |flags: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
        command
            .args("benchmark --scenario small --method toast --replicates 3".split(' '))
            .args(flags.split(' '));
        let output = command.arg("--out").arg(folder.path()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let figures =
        || read("benchmark.tsv").lines().filter(|line| !line.contains("seconds")).collect::<String>();
    let (succeeded, messages) = benchmark("--genes 200");
    assert!(succeeded, "{messages}");
    assert!(read("benchmark.md").contains("| TOAST |"));
    let (whole, journal) = (figures(), read("benchmark.jsonl"));

    std::fs::write(folder.path().join("benchmark.jsonl"), &journal[..journal.len() - 30]).unwrap();
    assert!(benchmark("--genes 200").1.contains("1 run to do"));
    assert_eq!(figures(), whole);
    assert!(benchmark("--genes 200").1.contains("0 runs to do"));
    let (succeeded, messages) = benchmark("--genes 300");
    assert!(!succeeded && messages.contains("another benchmark"), "{messages}");
    assert_eq!(figures(), whole);
}

#[test]
fn every_published_method_of_the_assessment_can_be_judged() {
    let preset = Preset::find("baseline").unwrap();
    let published = preset.full().contenders.into_iter().filter(|contender| contender.published);
    let plan = plan([small("small", 100)], published.collect(), 1);
    let checks = preset.check_claims(&plan, &summary(&plan));
    assert!(checks.iter().all(|check| check.holds.is_some()), "{checks:?}");
}

#[test]
fn sift_finds_more_than_toast() {
    let scenario = Scenario { genes: 1000, seed: 11, ..Scenario::named("brain").unwrap() };
    let known = common::studies::Known::simulated(&scenario);
    let [sift, toast] = [Method::Sift, Method::Toast].map(|method| {
        let effects = method.run(&known.study, &Default::default(), &Progress::silent()).unwrap();
        cellsift::benchmark::score(&effects, &known.truth).r#yield
    });
    assert!(sift > 1.5 * toast, "{sift} against {toast}");
}

#[test]
fn a_claim_within_its_standard_error_is_a_tie() {
    let preset = Preset::ALL
        .iter()
        .find(|preset| !preset.check_claims(&preset.full(), &preset.full().summarise(&[])).is_empty())
        .unwrap();
    let plan = preset.full();
    let ties = |lead: f64| {
        let outcome = |task: BenchmarkTask| {
            let leads = [Method::Toast, Method::Celldmc, Method::Tca, Method::Carseq]
                .contains(&plan.contenders[task.contender].method);
            let rate = 0.3 + 0.1 * f64::from(task.replicate % 2) + if leads { lead } else { 0.0 };
            let measurements = Measurements { metrics: [(Tdr, rate)].into(), ..Measurements::default() };
            BenchmarkOutcome { task, cell_types: Vec::new(), measurements, refusal: None, seconds: 0.0 }
        };
        let summary = plan.summarise(&plan.tasks().into_iter().map(outcome).collect::<Vec<_>>());
        preset.check_claims(&plan, &summary)[0].tie
    };
    assert_eq!([-0.3, -0.001, 0.001, 0.3].map(ties), [false, true, true, false]);
}
