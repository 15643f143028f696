use std::sync::Arc;

use crate::deseq2::{self, Options, TrendShape};
use crate::linalg::Matrix;
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::{DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable};

use super::assert_mostly_close;
use cellsift_testing::Tolerance::{Absolute, Relative, RelativeAbove};
use cellsift_testing::{Reference, assert_close};

fn run(study: &Study, options: &Options) -> Effects {
    deseq2::run(study, options, &Progress::silent()).unwrap()
}

#[test]
fn matches_the_package_on_simulated_counts() {
    let case = Reference::simulated("sim-counts");
    for (name, covariates) in [("deseq2", &[][..]), ("deseq2.covariates", &["age", "batch"])] {
        let study = case.study(DataKind::Counts, covariates);
        let effects = run(&study, &Options::published());
        let (expected, genes) = (case.expected(name), case.expected(&format!("{name}.genes")));
        for column in ["base_mean", "dispersion_gene", "dispersion_trend", "dispersion"] {
            assert_close(column, effects.extra(column).unwrap(), &genes.numbers(column), Relative(1e-5));
        }
        let scalars = case.expected(&format!("{name}.scalars"));
        let actual: Vec<f64> = scalars.texts("name").map(|name| effects.scalar(name).unwrap()).collect();
        assert_close("scalars", &actual, &scalars.numbers("value"), Relative(1e-5));
        let ours = |field: fn(&_) -> f64| expected.aligned(&study, &effects, field);
        assert_mostly_close(
            name,
            &ours(|e| e.statistic),
            &expected.numbers("statistic"),
            Absolute(1e-5),
            1.0,
        );
        assert_close(
            "fold change",
            &ours(|e| e.log2_fold_change),
            &expected.numbers("effect"),
            RelativeAbove(1e-5, 1.0),
        );
        assert_close("fdr", &ours(|e| e.fdr), &expected.numbers("fdr"), Relative(1e-4));
    }
}

#[test]
fn matches_the_package_on_real_counts() {
    let Some(case) = Reference::real("real-asd") else { return };
    let study = case.study(DataKind::Counts, &[]);
    let effects = run(&study, &Options::published());
    let (expected, steps) = (case.expected("deseq2"), case.expected("deseq2.genes").numbers("beta_steps"));
    let actual = expected.aligned(&study, &effects, |e| e.statistic);
    // Where reweighting fails, the package's optimiser stops short of the maximum.
    for (failed, tolerance) in [(false, 5e-3), (true, 0.1)] {
        let rows = expected.numbers("statistic").into_iter().zip(expected.positions(&study, &effects));
        let chosen: Vec<f64> = rows
            .map(|(value, at)| if (steps[at / 6] == 100.0) == failed { value } else { f64::NAN })
            .collect();
        assert_mostly_close("real-asd", &actual, &chosen, Absolute(tolerance), 1.0);
    }
}

/// Part of the study that `sim-small/make.R` writes.
fn small_study(genes: std::ops::Range<usize>, samples: usize) -> Study {
    let study = Reference::simulated("sim-small").study(DataKind::Counts, &[]);
    let kept: Vec<usize> = (0..samples).collect();
    let groups = Factor::from_labels(kept.iter().map(|sample| ["control", "case"][sample % 2]));
    let variables = [Variable { name: "group".into(), values: Values::Groups(groups) }];
    let recipe = DesignRecipe { group: "group".into(), ..DesignRecipe::default() };
    Study {
        expression: study.expression.select_genes(&genes.collect::<Vec<_>>()).select_samples(&kept),
        samples: study.samples[..samples].to_vec(),
        proportions: study.proportions.select_rows(&kept),
        design: Design::comparisons(&variables, &recipe).unwrap().remove(0),
        ..study
    }
}

#[test]
fn fallback_trends_match_the_package() {
    let (case, study) = (Reference::simulated("sim-small"), small_study(300..600, 16));
    for (name, trend) in [("deseq2.local", TrendShape::Parametric), ("deseq2.mean", TrendShape::Mean)] {
        let effects = run(&study, &Options { trend, ..Options::published() });
        assert_eq!(
            effects.notices.iter().any(|notice| notice.text.contains("local")),
            name == "deseq2.local"
        );
        let trend = case.expected(&format!("{name}.genes")).numbers("dispersion_trend");
        assert_close("trend", effects.extra("dispersion_trend").unwrap(), &trend, Relative(1e-3));
        let expected = case.expected(name);
        let actual = expected.aligned(&study, &effects, |e| e.statistic);
        assert_mostly_close(name, &actual, &expected.numbers("statistic"), Absolute(1e-3), 1.0);
    }
}

/// The package simulates the prior variance and smooths the result. On 5,000 residuals of known variance
/// it is itself up to 0.17 off.
#[test]
fn few_samples_match_the_package_within_its_simulation_error() {
    let case = Reference::simulated("sim-small");
    for df in 1..=3 {
        let (name, study) = (format!("deseq2.df{df}"), small_study(0..300, 4 + df));
        let effects = run(&study, &Options::published());
        let variance = case.expected(&format!("{name}.scalars")).numbers("value");
        assert_mostly_close(
            "prior variance",
            &[effects.scalar("prior_variance").unwrap()],
            &variance,
            Absolute(0.15),
            1.0,
        );
        let expected = case.expected(&name);
        let actual = expected.aligned(&study, &effects, |e| e.statistic);
        assert_mostly_close(&name, &actual, &expected.numbers("statistic"), RelativeAbove(0.05, 1.0), 0.99);
    }
}

#[test]
fn counts_without_extra_noise_are_tested_with_a_warning() {
    let study = small_study(0..3, 16);
    let counts = Matrix::from_fn(3, 16, |gene, sample| (100 * (gene + 1) + sample % 3) as f64);
    let expression = Expression::new(Arc::new(counts), ["a", "b", "c"].map(String::from).into());
    let effects = run(&Study { expression, ..study }, &Options::default());
    assert!(effects.notices[0].text.contains("counting alone"));
    assert!(effects.estimates.iter().all(|estimate| estimate.p_value > 0.5));
}
