//! Regenerates the accuracy figures of `docs/methods/sift.md`.
//!
//! `cargo bench --bench accuracy -- STUDIES [METHODS] [SEEDS] [GENES]`, each list with commas.
//! A study is a named scenario, `harsh`, `signature`, `paired`, `subjects10`, `subjects30`, `markers`,
//! `markers-rough`, `markers-missing`, or a folder in `CELLSIFT_REAL_DATA` after `spiked-`, `shuffled-` or `skewed-`.

use cellsift_testing as common;

use cellsift::benchmark::score;
use cellsift::methods::{Method, MethodOptions};
use cellsift::progress::Progress;
use cellsift::proportions::{self, Mixtures};
use cellsift::results::Effects;
use cellsift::simulate::Scenario;
use cellsift::stats::mean;
use cellsift::study::shuffled_design;
use cellsift::study::{DataKind, Study};
use common::studies::{self, Known};

const FIGURES: [&str; 10] = [
    "tdr",
    "power",
    "fdr",
    "yield",
    "calls",
    "null_p_05",
    "null_p_001",
    "cover_calls",
    "cover_changes",
    "marked",
];
const NULL_RUNS: usize = 20;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let list = |place: usize, default| arguments.get(place).map_or(default, String::as_str).split(',');
    let methods: Vec<Method> = list(1, "sift").map(|name| name.parse().unwrap()).collect();
    let seeds: Vec<u32> = list(2, "201,202,203").map(|seed| seed.parse().unwrap()).collect();
    let genes: u32 = arguments.get(3).map_or(10_000, |genes| genes.parse().unwrap());
    let standard = Scenario::STANDARD.join(",");

    println!("study\tmethod\t{}", FIGURES.join("\t"));
    for name in arguments.first().unwrap_or(&standard).split(',') {
        if let Some(draws) = null_draws(name, seeds[0]) {
            methods.iter().for_each(|&method| count_clean_runs(name, &draws, method));
            continue;
        }
        let draws: Vec<Known> = seeds.iter().map(|&seed| draw(name, genes, seed)).collect();
        for &method in &methods {
            let measured: Vec<_> =
                draws.iter().filter_map(|known| Some(measure(&run(method, &known.study)?, known))).collect();
            let column = |figure: usize| mean(&measured.iter().map(|row| row[figure]).collect::<Vec<f64>>());
            let means: Vec<String> =
                (0..FIGURES.len()).map(|figure| format!("{:.2}", column(figure))).collect();
            if !measured.is_empty() {
                println!("{name}\t{}\t{}", method.id(), means.join("\t"));
            }
        }
    }
}

fn run(method: Method, study: &Study) -> Option<Effects> {
    method.run(study, &MethodOptions::default(), &Progress::silent()).ok()
}

fn draw(name: &str, genes: u32, seed: u32) -> Known {
    let scenario = |name| Scenario { genes, seed, ..Scenario::named(name).expect("a known study") };
    let null_subjects = |each| Scenario { changed: 0.0, ..scenario("repeated").with_group_size(each) };
    if let Some(folder) = name.strip_prefix("spiked-") {
        let study = real(folder);
        return studies::spiked(&shuffled(&study, seed, 0), seed);
    }
    match name {
        "harsh" => studies::harsh(genes as usize, 50, 0.05, false, seed),
        "paired" => studies::harsh(genes as usize, 20, 0.05, true, seed),
        "subjects10" => Known::simulated(&null_subjects(5)),
        "subjects30" => Known::simulated(&null_subjects(15)),
        "signature" => with_estimated_proportions(&scenario("base")),
        _ => Known::simulated(&scenario(name)),
    }
}

fn with_estimated_proportions(scenario: &Scenario) -> Known {
    let simulation = scenario.draw(&Progress::silent()).unwrap();
    let (study, signature) = (simulation.study(), &simulation.signature());
    let Study { expression, samples, kind, .. } = &study;
    let mixtures = Mixtures { expression, samples, kind: *kind, symbols: None, purity: None };
    let reference = proportions::Reference::Signature { signature, map: None };
    let estimated =
        proportions::estimate(&mixtures, &reference, &Default::default(), &Progress::silent()).unwrap();
    Known::new(Study { proportions: estimated.proportions.values, ..study }, &simulation.truth)
}

fn real(folder: &str) -> Study {
    let kind = match folder {
        "real-ad" => DataKind::Continuous,
        "real-ra" => DataKind::Methylation,
        _ => DataKind::Counts,
    };
    common::Reference::real(folder).expect("the study's folder").study(kind, &[])
}

fn shuffled(study: &Study, seed: u32, task: usize) -> Study {
    studies::normalised(Study { design: shuffled_design(study, seed, task).unwrap(), ..study.clone() })
}

/// The figures as percentages, but for the number of calls.
fn measure(effects: &Effects, known: &Known) -> [f64; FIGURES.len()] {
    let (score, truth) = (score(effects, &known.truth), known.truth.values());
    let share = |among: &dyn Fn(usize) -> bool, holds: &dyn Fn(usize) -> bool| {
        let chosen = || (0..truth.len()).filter(|&i| among(i));
        100.0 * chosen().filter(|&i| holds(i)).count() as f64 / chosen().count() as f64
    };
    let p_value = |i: usize| effects.estimates[i].p_value;
    let is_null = |i: usize| truth[i] == 0.0 && !p_value(i).is_nan();
    let is_marked =
        |i: usize| effects.causes.get(i / known.truth.cols()).is_some_and(|cause| cause.programme.is_some());
    let interval = effects.extra("log2_fold_change_lower").zip(effects.extra("log2_fold_change_upper"));
    let covers = |i: usize| match known.study.kind {
        DataKind::Methylation => {
            (effects.estimates[i].lower..=effects.estimates[i].upper).contains(&truth[i])
        }
        _ => interval.is_some_and(|(lower, upper)| (lower[i]..=upper[i]).contains(&truth[i])),
    };
    [
        100.0 * score.tdr,
        100.0 * score.power,
        100.0 * score.fdr,
        100.0 * score.r#yield,
        score.calls as f64,
        share(&is_null, &|i| p_value(i) < 0.05),
        share(&is_null, &|i| p_value(i) < 0.001),
        share(&|i| effects.estimates[i].fdr < 0.05, &covers),
        share(&|i| truth[i] != 0.0, &covers),
        share(&|i| effects.estimates[i].fdr < 0.05, &is_marked),
    ]
}

/// None unless `name` is a study in which nothing changes.
fn null_draws(name: &str, seed: u32) -> Option<Vec<Study>> {
    let seeds = (seed..).take(NULL_RUNS);
    let markers = |error, listed| seeds.clone().map(|seed| studies::markers(error, listed, seed)).collect();
    Some(match name.split_once('-').unwrap_or((name, "")) {
        ("markers", "") => markers(0.0, 6),
        ("markers", "rough") => markers(0.3, 6),
        ("markers", "missing") => markers(0.0, 5),
        ("skewed", folder) => seeds.map(|seed| studies::skewed_phenotype(&real(folder), seed)).collect(),
        ("shuffled", folder) => (0..NULL_RUNS).map(|task| shuffled(&real(folder), seed, task)).collect(),
        _ => return None,
    })
}

fn count_clean_runs(name: &str, draws: &[Study], method: Method) {
    let (mut calls, mut small) = (Vec::new(), Vec::new());
    for effects in draws.iter().filter_map(|study| run(method, study)) {
        calls.push(effects.estimates.iter().filter(|estimate| estimate.fdr < 0.05).count());
        small.extend(effects.estimates.iter().map(|estimate| f64::from(estimate.p_value < 0.05)));
    }
    println!(
        "# {name}, {}: calls in each run {calls:?}; {:.1}% of p < 0.05",
        method.id(),
        100.0 * mean(&small)
    );
}
