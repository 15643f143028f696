//! The test that ignores cell types.

use cellsift::methods::bulk;
use cellsift::progress::Progress;
use cellsift::results::Effects;
use cellsift::stats::random::stream;
use cellsift::stats::{mean, variance};
use cellsift::study::{Contrast, DataKind, DesignRecipe, Study};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::common::Reference;
use crate::designs::study_of;
use crate::support::*;

fn test(study: &Study) -> Effects {
    bulk::run(study, &bulk::Options::default(), &Progress::silent()).unwrap()
}

fn share_below(effects: &Effects, level: f64) -> f64 {
    mean(&field(effects, |e| e.p_value).iter().map(|&p| f64::from(p < level)).collect::<Vec<_>>())
}

/// 4,000 unchanged genes, each with its own level and spread, and with noise that a unit's samples share.
fn null(study: &Study, unit_of: impl Fn(usize) -> usize) -> Study {
    let mut draws = stream(1, "null", 0);
    let normal: Vec<f64> = (0..4000 * 200).map(|_| draws.sample(StandardNormal)).collect();
    let many = Study { expression: study.expression.select_genes(&[0; 4000]), ..study.clone() };
    with_values(&many, |gene, sample, _| {
        let own = &normal[gene * 200..];
        (7.0 + own[0] + 0.2 * (0.3 * own[1]).exp() * (own[2 + unit_of(sample)] + 0.5 * own[100 + sample]))
            .exp()
    })
}

#[test]
fn a_lone_gene_gets_the_t_test_of_its_logs() {
    let mut study = plain_study();
    study.expression = study.expression.select_genes(&[0]);
    let values = study.expression.to_matrix();
    let logs = |side: Vec<usize>| side.iter().map(|&i| (values[(0, i)] + 0.5).log2()).collect::<Vec<_>>();
    let [control, case] = study.design.sides().unwrap().map(logs);
    let (a, b) = (control.len() as f64, case.len() as f64);
    let pooled = ((a - 1.0) * variance(&control) + (b - 1.0) * variance(&case)) / (a + b - 2.0);
    let change = mean(&case) - mean(&control);

    let effects = test(&study);
    let ours = effects.get(0, 0);
    assert_eq!(effects.cell_types, ["bulk"]);
    let expected = [change, change / (pooled / a + pooled / b).sqrt(), mean(&control).exp2()];
    agree("t test", &[ours.log2_fold_change, ours.statistic, ours.mean_reference], &expected, ROUNDING);
    assert!(ours.lower < ours.effect && ours.effect < ours.upper);
}

#[test]
fn unchanged_genes_are_called_at_the_nominal_rate() {
    let paired = study_of(&DesignRecipe { subject: Some("pair".into()), ..recipe("group") });
    let overall = study_of(&DesignRecipe { contrast: Contrast::AnyLevel, ..recipe("batch") });
    let repeated = DesignRecipe { subject: Some("subject".into()), ..recipe("group") };
    let repeated = Reference::simulated("sim-repeated").study_with(DataKind::Counts, &repeated);
    for study in [plain_study(), paired, overall, repeated] {
        let subject = |sample| study.design.subjects.as_ref().map_or(sample, |s| s.factor.codes[sample]);
        let rate = share_below(&test(&null(&study, subject)), 0.05);
        assert!((0.038..0.062).contains(&rate), "{}: {rate}", study.design.sentence());
    }
}

#[test]
fn continuous_values_have_no_unit() {
    let study = counts().study(DataKind::Continuous, &["age", "batch"]);
    let scaled = with_values(&study, |_, _, y| y * 1e-4);
    agree("p", &field(&test(&scaled), |e| e.p_value), &field(&test(&study), |e| e.p_value), PROBABILITIES);
}

#[test]
fn with_too_few_genes_for_a_trend_it_is_limmas_test() {
    let mut study = counts().study(DataKind::Counts, &["age", "batch"]);
    study.expression = study.expression.select_genes(&(0..60).collect::<Vec<_>>());
    Comparison(counts().expected("limma"), &study, &test(&study))
        .field("log2_fold_change", |e| e.log2_fold_change, VALUES)
        .field("statistic", |e| e.statistic, VALUES)
        .field("p_value", |e| e.p_value, PROBABILITIES);
}
