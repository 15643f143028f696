use crate::Method::{Celldmc, Cssam};
use crate::cssam;
use crate::progress::Progress;
use crate::stats::mean;
use crate::study::{DataKind, DesignRecipe};

use super::designs::study_of;
use super::support::*;
use cellsift_testing::Tolerance;

#[test]
fn the_packages_permutations_give_its_results() {
    let text = counts().text("expected/cssam-permutations.txt");
    let labels: Vec<Vec<bool>> =
        text.lines().map(|line| line.chars().map(|label| label == '1').collect()).collect();
    for (name, covariates) in [("cssam", &[][..]), ("cssam.covariates", &["age", "batch"])] {
        let study = counts().study(DataKind::Counts, covariates);
        let effects =
            cssam::run_with_labels(&study, &cssam::Options::published(), &labels, &Progress::silent())
                .unwrap();
        Comparison(counts().expected(name), &study, &effects).tests().values(
            "se",
            effects.extra("pooled_se").unwrap(),
            VALUES,
        );
    }
}

#[test]
fn other_permutations_differ_as_the_packages_seeds_do() {
    let (study, expected) = (plain_study(), counts().expected("cssam"));
    let effects = published(Cssam, &study);
    let ours = expected.aligned(&study, &effects, |e| e.fdr);
    let gaps: Vec<f64> = ours.iter().zip(expected.numbers("fdr")).map(|(a, b)| (a - b).abs()).collect();
    assert!(mean(&gaps) < 0.012);
    assert!((37..=52).contains(&ours.iter().filter(|&&fdr| fdr < 0.05).count()));
    Comparison(expected, &study, &effects).field("fdr", |e| e.fdr, Tolerance::Absolute(0.1)).field(
        "p_value",
        |e| e.p_value,
        Tolerance::Absolute(0.25),
    );
}

#[test]
fn no_default_fdr_is_zero() {
    let rates = field(&by_default(Cssam, &plain_study()), |e| e.fdr);
    assert!(rates.iter().all(|&fdr| fdr >= 1.0 / 201.0) && rates.iter().any(|&fdr| fdr < 0.01));
}

#[test]
fn with_pairs_it_estimates_what_one_regression_does() {
    let study = study_of(&DesignRecipe { subject: Some("pair".into()), ..recipe("group") });
    let [ours, regression] = [Cssam, Celldmc].map(|method| plain(method, &study));
    agree("means", &field(&ours, |e| e.mean_reference), &field(&regression, |e| e.mean_reference), VALUES);
    agree("intervals", &field(&ours, |e| e.upper), &field(&regression, |e| e.upper), VALUES);
}
