//! TOAST and CellDMC.

use crate::Method::{Celldmc, Toast};
use crate::results::Status;
use crate::study::{Contrast, DataKind, DesignRecipe};

use super::support::*;
use cellsift_testing::Reference;

#[test]
fn both_match_their_packages() {
    let studies = [
        ("", plain_study()),
        (".covariates", counts().study(DataKind::Counts, &["age", "batch"])),
        (".age", counts().study_with(DataKind::Counts, &recipe("age"))),
    ];
    for method in [Toast, Celldmc] {
        for (variant, study) in &studies {
            let effects = published(method, study);
            let comparison =
                Comparison(counts().expected(&format!("{}{variant}", method.id())), study, &effects);
            comparison.tests();
            if method == Celldmc {
                comparison.field("se", |e| e.standard_error, VALUES);
            } else if variant.is_empty() {
                comparison.field("baseline", |e| e.mean_reference, VALUES);
            }
        }
    }
}

#[test]
fn both_match_their_packages_on_real_methylation() {
    let Some(reference) = Reference::real("real-ra") else { return };
    let study = reference.study(DataKind::Methylation, &[]);
    for method in [Toast, Celldmc] {
        Comparison(reference.expected(method.id()), &study, &published(method, &study)).tests();
    }
}

#[test]
fn toast_matches_on_contrasts_of_three_levels() {
    for (name, reference, contrast) in
        [("toast.batch", "a", Contrast::AnyLevel), ("toast.batch-contrast", "b", Contrast::Level("c".into()))]
    {
        let recipe = DesignRecipe { reference: Some(reference.into()), contrast, ..recipe("batch") };
        let study = counts().study_with(DataKind::Counts, &recipe);
        Comparison(counts().expected(name), &study, &published(Toast, &study)).tests();
    }
}

#[test]
fn toast_matches_on_the_joint_test() {
    let (effects, expected) = (published(Toast, &plain_study()), counts().expected("toast.joint"));
    for column in ["statistic", "p_value", "fdr"] {
        let ours = effects.extra(&format!("joint_{column}")).unwrap();
        agree(column, ours, &expected.numbers(column), PROBABILITIES);
    }
}

#[test]
fn an_exact_fit_is_not_tested_on_rounding_error() {
    let study = plain_study();
    let exact =
        with_values(&study, |gene, i, y| if gene == 0 { 70.0 * study.proportions[(i, 2)] } else { y });
    let estimate = *by_default(Celldmc, &exact).get(0, 0);
    assert_eq!(estimate.status, Status::NoVariance);
    assert!(estimate.p_value.is_nan() && estimate.fdr.is_nan());
}
