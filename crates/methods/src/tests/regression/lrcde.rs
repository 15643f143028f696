use crate::Method::Lrcde;
use crate::MethodOptions;
use crate::progress::Progress;
use crate::study::DataKind;

use super::support::*;

#[test]
fn the_packages_test_and_power_match() {
    let study = plain_study();
    Comparison(counts().expected("lrcde"), &study, &published(Lrcde, &study))
        .tests()
        .field("mean_control", |e| e.mean_reference, VALUES)
        .field("mean_case", |e| e.mean_tested, VALUES)
        .extra("power", PROBABILITIES);
}

#[test]
fn without_robust_errors_it_is_welchs_test() {
    let study = counts().study(DataKind::Counts, &[]);
    Comparison(counts().expected("lrcde.corrected"), &study, &plain(Lrcde, &study))
        .tests()
        .extra("df", VALUES);
}

#[test]
fn a_group_that_is_too_small_is_named() {
    let mut study = plain_study();
    let [controls, cases] = study.design.sides().unwrap();
    let one_control =
        (0..study.samples.len()).map(|sample| if sample == controls[0] { sample } else { cases[0] });
    study.design = study.design.relabelled(&Vec::from_iter(one_control));
    let error = Lrcde.run(&study, &MethodOptions::default(), &Progress::silent()).unwrap_err().to_string();
    assert!(error.contains("group \"control\" has 1 sample for 6 cell types"), "{error}");
}
