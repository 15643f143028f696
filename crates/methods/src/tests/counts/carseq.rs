use std::f64::consts::LN_2;

use crate::carseq::{self, Options};
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::depth::median_of_ratios;
use crate::study::{DataKind, Study};

use super::{assert_mostly_close, first_genes};
use cellsift_testing::Tolerance::{Absolute, Relative};
use cellsift_testing::{Reference, Tsv};

/// The first genes of a study, with the size factors of all of them.
fn part(case: &Reference, genes: usize) -> Study {
    let study = case.study(DataKind::Counts, &[]);
    let expression = study.expression.with_depth(&median_of_ratios(&study.expression).unwrap());
    first_genes(&Study { expression, ..study }, genes)
}

struct Comparison<'a> {
    study: &'a Study,
    effects: Effects,
    expected: Tsv,
}

impl Comparison<'_> {
    fn extra(&self, name: &str, factor: f64) -> Vec<f64> {
        let values = self.effects.extra(name).unwrap();
        let repeats = self.effects.estimates.len() / values.len();
        self.expected
            .positions(self.study, &self.effects)
            .iter()
            .map(|at| values[at / repeats] * factor)
            .collect()
    }

    fn statistics(&self) -> (Vec<f64>, Vec<f64>) {
        let expected = self.expected.numbers("statistic").into_iter().map(|s| if s < 0.0 { 0.0 } else { s });
        (self.expected.aligned(self.study, &self.effects, |e| e.statistic), expected.collect())
    }

    /// The package's reduced fits start at random, which moves its statistics by up to 0.12.
    fn assert_same_tests(&self, name: &str) {
        let (actual, expected) = self.statistics();
        assert!(actual.iter().all(|statistic| statistic.is_finite()), "{name}: a gene was lost");
        // Within 0.2 + 5%, which is 5% of the statistic plus 4.
        let raised = |values: &[f64]| values.iter().map(|statistic| statistic + 4.0).collect::<Vec<_>>();
        assert_mostly_close(name, &raised(&actual), &raised(&expected), Relative(0.05), 0.99);
        let calls = |values: &[f64]| values.iter().map(|s| (s - 3.841_459).signum()).collect::<Vec<_>>();
        assert_mostly_close("side of p = 0.05", &calls(&actual), &calls(&expected), Absolute(0.0), 0.99);
    }

    /// A column, where neither mean is near zero.
    fn away_from_zero(&self, column: &str) -> Vec<f64> {
        let means = self.expected.numbers("mean_control").into_iter().zip(self.expected.numbers("mean_case"));
        let keep = |(value, (a, b)): (f64, (f64, f64))| {
            if a.min(b) > 1e-3 * a.max(b).max(1.0) { value } else { f64::NAN }
        };
        self.expected.numbers(column).into_iter().zip(means).map(keep).collect()
    }

    fn assert_same_ratios(&self, share: f64) {
        let actual = self.expected.aligned(self.study, &self.effects, |e| e.log2_fold_change * LN_2);
        assert_mostly_close("log ratio", &actual, &self.away_from_zero("effect"), Absolute(0.05), share);
    }
}

#[test]
fn reaches_the_packages_maxima_at_a_given_theta() {
    let case = Reference::simulated("sim-counts");
    let (study, expected) = (part(&case, 100), case.expected("carseq.fixed-theta"));
    let mut theta = vec![100.0; 100];
    let positions = expected.positions(&study, &Effects::empty(100, &study.cell_types));
    positions
        .iter()
        .zip(expected.numbers("theta_full"))
        .filter(|(_, t)| t.is_finite())
        .for_each(|(at, t)| theta[at / 6] = t);
    let effects = carseq::run_with_theta(
        &study,
        &Options { robust_errors: false, ..Options::default() },
        &theta,
        &Progress::silent(),
    )
    .unwrap();
    let both = Comparison { study: &study, effects, expected };
    let (actual, expected) = both.statistics();
    assert_mostly_close("fixed theta", &actual, &expected, Absolute(1e-4), 1.0);
    let expected = both.expected.numbers("loglik_full");
    assert_mostly_close("likelihood", &both.extra("log_likelihood", 1.0), &expected, Absolute(1e-4), 1.0);
    both.assert_same_ratios(1.0);
}

#[test]
fn matches_the_package_on_simulated_counts() {
    let case = Reference::simulated("sim-counts");
    for (name, covariates) in [("carseq", &[][..]), ("carseq.covariates", &["age", "batch"])] {
        let study = case.study(DataKind::Counts, covariates);
        let compare = |options: &Options| {
            let effects = carseq::run(&study, options, &Progress::silent()).unwrap();
            Comparison { study: &study, effects, expected: case.expected(name) }
        };
        let both = compare(&Options::published());
        both.assert_same_tests(name);
        both.assert_same_ratios(0.99);
        let check = |ours, factor, theirs: Vec<f64>, tolerance, share| {
            assert_mostly_close(ours, &both.extra(ours, factor), &theirs, tolerance, share);
        };
        check("log_likelihood", 1.0, both.expected.numbers("loglik_full"), Absolute(1e-3), 0.99);
        check("theta", 1.0, both.expected.numbers("theta_full"), Relative(1e-3), 0.99);
        check("log2_fold_change_se", LN_2, both.away_from_zero("effect_se"), Relative(0.05), 0.99);
        check(
            "shrunken_log2_fold_change",
            LN_2,
            both.expected.numbers("shrunken_effect"),
            Absolute(0.05),
            0.99,
        );
        check("shrunken_se", LN_2, both.away_from_zero("shrunken_se"), Absolute(0.05), 0.99);

        compare(&Options { alternate: true, shrink: false, ..Options::published() })
            .assert_same_tests("alternated");
    }
}

#[test]
fn matches_the_package_on_real_counts() {
    let Some(case) = Reference::real("real-asd") else { return };
    let study = part(&case, 200);
    for alternate in [false, true] {
        let effects = carseq::run(
            &study,
            &Options { alternate, robust_errors: false, ..Options::default() },
            &Progress::silent(),
        )
        .unwrap();
        Comparison { study: &study, effects, expected: case.expected("carseq") }
            .assert_same_tests("real-asd");
    }
}
