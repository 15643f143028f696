//! What the default FDRs are worth, where the groups differ in their mix and cell types in their noise.

use cellsift_simulate::Scenario;
use cellsift_simulate::score::score;
use cellsift_testing::studies::Known;

use crate::Method::{self, Carseq, Cedar, Celldmc, Deseq2, Lrcde, Scadie, Tca, Toast, Unico};
use crate::MethodOptions;
use crate::progress::Progress;
use crate::results::{Effects, Status};
use crate::stats::mean;
use crate::study::Study;

const METHODS: [Method; 9] = [Toast, Celldmc, Lrcde, Cedar, Tca, Unico, Carseq, Deseq2, Scadie];

fn run(method: Method, study: &Study, options: &MethodOptions) -> Effects {
    method.run(study, options, &Progress::silent()).unwrap()
}

fn known(name: &str) -> Known {
    Known::simulated(&Scenario { genes: 1500, seed: 21, ..Scenario::named(name).unwrap() })
}

#[test]
fn few_calls_are_false_and_the_estimates_are_the_methods_own() {
    let Known { study, truth } = known("brain");
    for method in METHODS {
        let mut plain = MethodOptions::plain();
        plain.unico.test = crate::unico::Test::Parametric;
        let [robust, plain] = [MethodOptions::default(), plain].map(|o| run(method, &study, &o));
        let found = score(&robust, &truth);
        assert!(found.fdr < 0.1 && found.power > 0.25, "{method:?}: {found}");
        for (a, b) in robust.estimates.iter().zip(&plain.estimates).filter(|(a, _)| a.effect.is_finite()) {
            assert!((a.effect - b.effect).abs() <= 1e-6 * a.standard_error, "{method:?}: {a:?} {b:?}");
        }
        let warns =
            |effects: &Effects| effects.notices.iter().any(|notice| notice.text.contains("false calls"));
        assert_eq!((warns(&robust), warns(&plain)), (false, true), "{method:?}");
    }
}

#[test]
fn a_shift_in_the_mix_alone_gives_even_p_values_and_hardly_a_call() {
    let study = known("null").study;
    for method in METHODS {
        let effects = run(method, &study, &MethodOptions::default());
        let own: Vec<f64> = effects.estimates.iter().map(|e| e.p_value).collect();
        for p_values in [Some(&own[..]), effects.extra("joint_p_value")].into_iter().flatten() {
            let small = mean(&p_values.iter().map(|&p| f64::from(p < 0.01)).collect::<Vec<_>>());
            assert!(small < 0.02, "{method:?}: {small}");
        }
        assert!(effects.estimates.iter().filter(|e| e.fdr < 0.05).count() <= 2, "{method:?}");
        assert!(effects.estimates.iter().all(|e| e.status != Status::Ok || e.fdr <= 1.0), "{method:?}");
    }
}

#[test]
fn cedars_tree_finds_more_of_the_changes_that_cell_types_share() {
    let Known { study, truth } = known("shared");
    let [with, without] = [Cedar, Celldmc].map(|m| score(&run(m, &study, &MethodOptions::default()), &truth));
    assert!(with.power > without.power && with.fdr < 0.1, "{with} against {without}");
}

#[test]
fn a_method_refuses_options_out_of_range_by_itself() {
    let options = crate::tca::Options { max_passes: 0, ..Default::default() };
    let refusal = crate::tca::run(&known("small").study, &options, &Progress::silent()).unwrap_err();
    assert!(refusal.to_string().starts_with("TCA: option max_passes must be"), "{refusal}");
}
