//! Each lesson shows what its text says, whichever people are drawn.

use cellsift::benchmark::lessons::{self, LessonTest};
use cellsift::benchmark::{Experiment, Preset};

const SEEDS: std::ops::Range<u32> = 1..9;

fn calls<'a>(tests: impl IntoIterator<Item = &'a LessonTest>) -> usize {
    tests.into_iter().filter(|test| test.called).count()
}

#[test]
fn a_shift_in_the_mix_fools_only_the_whole_tissue_test() {
    for seed in SEEDS {
        let shifted = lessons::mix([0.4, 0.6], 30, seed).unwrap();
        assert!(calls(&shifted.whole_tissue) > 150, "seed {seed}: {}", calls(&shifted.whole_tissue));
        assert!(calls(&shifted.within_type) <= 2, "seed {seed}: {}", calls(&shifted.within_type));
    }
}

#[test]
fn regression_recovers_the_levels_better_when_mixes_vary() {
    let error = |spread| {
        let of_seed = |seed| {
            let lesson = lessons::unmix(2.0, spread, 30, seed).unwrap();
            (lesson.tests[0].mean_tested - lesson.truth[0][1]).abs() / SEEDS.len() as f64
        };
        SEEDS.map(of_seed).sum::<f64>()
    };
    // The standard errors are about 2 and 18.
    assert!(error(0.2) < 4.0 && error(0.02) > 2.0 * error(0.2), "{} and {}", error(0.2), error(0.02));
}

#[test]
fn scad_quiets_unchanged_genes_and_spares_changed_ones() {
    for seed in SEEDS {
        let lesson = lessons::penalty(4.0, 5.0, seed).unwrap();
        let [none, ridge, scad] = lesson.fits.map(|fit| fit.errors);
        assert!(scad[0] < 0.6 * none[0] && scad[1] < 0.5 * ridge[1], "{none:?} {ridge:?} {scad:?}");
        assert_eq!(lesson.weights.len(), lesson.changed.len());
    }
}

#[test]
fn rare_types_and_weak_genes_have_less_power() {
    for seed in SEEDS {
        let [rare, common] = [0.03, 0.3].map(|share| lessons::power(share, 1.0, 40, seed).unwrap());
        let [few, many] = [&rare, &common].map(|lesson| calls(lesson.changes.iter().map(|(_, test)| test)));
        assert!(2 * few < many, "seed {seed}: {few} and {many}");
        assert!(common.strata[0].1.unwrap() + 0.3 < common.strata[6].1.unwrap(), "{:?}", common.strata);
    }
}

#[test]
fn impossible_settings_are_refused() {
    assert!(lessons::mix([0.4, 1.5], 30, 1).is_err());
    assert!(lessons::unmix(2.0, 0.9, 30, 1).is_err());
    assert!(lessons::power(0.2, 1.0, 0, 1).is_err());
}

#[test]
fn an_experiment_is_reported_before_it_starts() {
    let plan = Preset::find("baseline").unwrap().full();
    let mut experiment = Experiment { plan, preset: Some("baseline".to_owned()), question: None };
    let report = experiment.report(&[]).unwrap();
    assert!(report.summary.seconds_left > 60.0);
    assert!(!report.claims.is_empty() && report.claims.iter().all(|claim| claim.holds.is_none()));
    experiment.plan.replicates = u32::MAX;
    assert!(experiment.report(&[]).is_err());
}
