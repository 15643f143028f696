use cellsift::methods::Method::Lrcde;
use cellsift::methods::MethodOptions;
use cellsift::progress::Progress;
use cellsift::study::{DataKind, DesignRecipe, Stratum};

use crate::designs::study_of;
use crate::support::*;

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
fn the_default_is_welchs_test() {
    let study = counts().study(DataKind::Counts, &[]);
    Comparison(counts().expected("lrcde.corrected"), &study, &by_default(Lrcde, &study))
        .tests()
        .extra("df", VALUES);
}

#[test]
fn a_group_that_is_too_small_is_named() {
    let within = Some(Stratum { column: "pair".into(), level: "P1".into() });
    let study = study_of(&DesignRecipe { within, ..recipe("group") });
    let error = Lrcde.run(&study, &MethodOptions::default(), &Progress::silent()).unwrap_err().to_string();
    assert!(error.contains("group \"control\" has 1 sample for 6 cell types"), "{error}");
}
