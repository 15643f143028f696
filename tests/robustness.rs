//! Draws without changes, shuffled labels and perturbed proportions.

use cellsift_testing as common;

use cellsift::methods::{Method, MethodOptions};
use cellsift::progress::Progress;
use cellsift::robustness::{Finished, RobustnessOptions, chance_calls, perturb_proportions};
use cellsift::simulate::Scenario;
use cellsift::study::shuffled_design;
use cellsift::study::{DataKind, Design, DesignRecipe, Stratum, Study, Values, Variable};
use common::Reference;

fn check<T>(study: &Study, check: impl Fn(Finished, &Progress) -> T) -> T {
    let (method, options, progress) = (Method::Toast, &MethodOptions::default(), Progress::silent());
    let effects = &method.run(study, options, &Progress::silent()).unwrap();
    let result = check(Finished { study, method, options, effects }, &progress);
    assert!(progress.done() > 0.999);
    result
}

fn base() -> Study {
    Scenario { genes: 500, ..Scenario::default() }.draw(&Progress::silent()).unwrap().study()
}

#[test]
fn draws_without_changes_give_far_fewer_calls_than_the_data() {
    let found =
        check(&base(), |run, progress| chance_calls(run, &RobustnessOptions::default(), progress).unwrap());
    assert_eq!((found.runs, found.cell_types[0].shuffled.len()), (10, 10));
    let real: u32 = found.cell_types.iter().map(|calls| calls.real).sum();
    assert!(
        f64::from(real) > 5.0 * found.cell_types.iter().map(|calls| calls.mean).sum::<f64>(),
        "{found:?}"
    );
}

#[test]
fn more_error_in_the_proportions_leaves_fewer_hits() {
    let survival = |proportion_error| {
        let options = RobustnessOptions { proportion_error, runs: 4, ..Default::default() };
        let hits = check(&base(), |run, progress| perturb_proportions(run, &options, progress).unwrap()).hits;
        hits.iter().map(|hit| hit.share).sum::<f64>() / hits.len() as f64
    };
    let [none, some, much] = [0.0, 0.1, 0.6].map(survival);
    assert!(none == 1.0 && some < none && much < some, "{none} {some} {much}");
}

#[test]
fn a_shuffle_does_not_depend_on_the_order_of_samples() {
    let study = base();
    let order: Vec<usize> = (0..study.samples.len()).rev().collect();
    let samples = study.samples.iter().rev().cloned().collect();
    let reversed = Study { samples, design: study.design.relabelled(&order), ..study.clone() };
    let shuffle = |study| shuffled_design(study, 1, 0).unwrap();
    assert_eq!(shuffle(&reversed).relabelled(&order), shuffle(&study));
}

#[test]
fn shuffles_respect_subjects_pairs_and_strata() {
    let reference = Reference::simulated("sim-repeated");
    let labels = |recipe: DesignRecipe| {
        let study = reference.study_with(DataKind::Counts, &recipe);
        let after = shuffled_design(&study, 1, 0).unwrap().tested.remove(0).values;
        assert_ne!(after, study.design.tested[0].values);
        (study.design.tested[0].values.clone(), after, study.design)
    };
    let by_subject = |group: &str| DesignRecipe {
        group: group.into(),
        subject: Some("subject".into()),
        ..Default::default()
    };

    let (_, after, design) = labels(by_subject("group"));
    let subjects = design.subjects.unwrap().factor;
    let of = |values: &[f64], subject| {
        let mut own: Vec<f64> = subjects.members(subject).map(|i| values[i]).collect();
        own.sort_by(f64::total_cmp);
        own
    };
    assert!((0..subjects.levels.len()).all(|s| of(&after, s).first() == of(&after, s).last()));
    let (before, after, _) = labels(by_subject("time"));
    assert!((0..subjects.levels.len()).all(|s| of(&after, s) == of(&before, s)));

    let reference = Reference::simulated("sim-counts");
    let within = Some(Stratum { column: "batch".into(), level: "a".into() });
    let study = reference
        .study_with(DataKind::Counts, &DesignRecipe { group: "group".into(), within, ..Default::default() });
    let after = shuffled_design(&study, 1, 0).unwrap();
    assert_eq!(after.other_groups, study.design.other_groups);
    assert_ne!(after.tested, study.design.tested);
}

#[test]
fn a_study_with_one_possible_comparison_has_no_shuffle() {
    let values = Values::Groups(cellsift::study::Factor::from_labels(["control", "case"]));
    let recipe = DesignRecipe { group: "group".into(), ..Default::default() };
    let design =
        Design::comparisons(&[Variable { name: "group".into(), values }], &recipe).unwrap().remove(0);
    assert_eq!(
        shuffled_design(&Study { samples: vec!["a".into(), "b".into()], design, ..base() }, 1, 0),
        None
    );
}

#[test]
fn false_calls_from_a_shift_in_rough_proportions_recur_in_the_draws() {
    let study = Reference::simulated("cases/markers-noisy-proportions").study(DataKind::Counts, &[]);
    let (method, options, progress) = (Method::Deseq2, &MethodOptions::published(), &Progress::silent());
    let effects = &method.run(&study, options, progress).unwrap();
    let run = Finished { study: &study, method, options, effects };
    let found = chance_calls(run, &RobustnessOptions::default(), progress).unwrap();
    assert!(
        found.keeps_mix && found.cell_types.iter().map(|calls| calls.real).sum::<u32>() > 20,
        "{found:?}"
    );
    assert!(found.cell_types.iter().all(|calls| calls.mean >= 0.1 * f64::from(calls.real)), "{found:?}");
}
