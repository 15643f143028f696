//! The test that ignores cell types.

use crate::bulk;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::stats::random::stream;
use crate::stats::{mean, variance};
use crate::study::{Contrast, DataKind, DesignRecipe, Study, depth};
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};

use super::designs::study_of;
use super::support::*;
use cellsift_testing::Reference;

fn test(study: &Study) -> Effects {
    bulk::run(study, &Progress::silent()).unwrap()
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

#[test]
fn shallow_counts_in_one_group_give_no_calls() {
    let study = plain_study();
    let [_, shallow] = study.design.sides().unwrap();
    let many = Study { expression: study.expression.select_genes(&[0; 1500]), ..study };
    let mut draws = stream(2, "shallow", 0);
    let study = with_values(&many, |gene, sample, _| {
        let depth = if shallow.contains(&sample) { 0.1 } else { 1.0 };
        let level = (1.0 + gene as f64 / 300.0 + 0.2 * draws.sample::<f64, _>(StandardNormal)).exp();
        draws.sample(Poisson::new(depth * level).unwrap())
    });
    let effects = test(&with_own_depth(study));
    assert!(effects.estimates.iter().all(|estimate| estimate.fdr > 0.05));
    assert!(share_below(&effects, 0.05) < 0.075);
}

#[test]
fn a_gene_is_tested_on_the_samples_that_it_has() {
    let mut study = counts().study(DataKind::Continuous, &["age", "batch"]);
    study.expression = study.expression.select_genes(&[0]);
    let ([_, cases], lost) = (study.design.sides().unwrap(), [0, 3, study.samples.len() - 1]);
    let holed = with_values(&study, |_, sample, y| if lost.contains(&sample) { f64::NAN } else { y });

    let kept = Vec::from_iter((0..study.samples.len()).filter(|sample| !lost.contains(sample)));
    let mut fewer = Study { expression: study.expression.select_samples(&kept), ..study.clone() };
    fewer.design = study.design.relabelled(&kept);
    for term in fewer.design.covariates.iter_mut().flat_map(|covariate| &mut covariate.terms) {
        term.values = kept.iter().map(|&sample| term.values[sample]).collect();
    }
    let [ours, expected] = [&holed, &fewer].map(|study| test(study).estimates[0]);
    let values = |e: Estimate| [e.log2_fold_change, e.statistic, e.p_value, e.lower];
    agree("test", &values(ours), &values(expected), VALUES);

    let one_sided = with_values(&study, |_, sample, y| if cases.contains(&sample) { f64::NAN } else { y });
    assert_eq!(test(&one_sided).estimates[0].status, Status::MissingValues);
}

#[test]
fn pairs_as_blocks_give_the_paired_t_test() {
    let mut study = study_of(&DesignRecipe { subject: Some("pair".into()), ..recipe("group") });
    (study.kind, study.expression) = (DataKind::Methylation, study.expression.select_genes(&[0]));
    let (values, pairs) = (study.expression.to_matrix(), &study.design.subjects.as_ref().unwrap().factor);
    let signed = |sample: usize| values[(0, sample)] * (2.0 * study.design.tested[0].values[sample] - 1.0);
    let whole = (0..pairs.levels.len()).filter(|&pair| pairs.members(pair).count() == 2);
    let differences = Vec::from_iter(whole.map(|pair| pairs.members(pair).map(signed).sum::<f64>()));
    let t = mean(&differences) / (variance(&differences) / differences.len() as f64).sqrt();
    agree("t", &[test(&study).estimates[0].statistic], &[t], VALUES);
}

fn with_own_depth(study: Study) -> Study {
    let depth = depth::trimmed_ratios(&study.expression, study.kind).unwrap();
    Study { expression: study.expression.with_depth(&depth), ..study }
}
