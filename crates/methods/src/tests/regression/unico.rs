use crate::Method::Unico;
use crate::linalg::Matrix;
use crate::progress::Progress;
use crate::results::Effects;
use crate::stats::{correlation, median, variance};
use crate::study::{DataKind, Study};
use crate::unico::{self, Options, Test};
use nalgebra::{DMatrix, DVector};

use super::support::*;
use cellsift_testing::{Reference, Tolerance};

const TYPES: usize = 6;

fn with_the_packages_covariances(study: &Study, test: Test) -> Effects {
    let fit = counts().expected("unico.fit");
    let columns: Vec<_> = study.cell_types.iter().map(|name| fit.numbers(&format!("sigma_{name}"))).collect();
    let mut given = Matrix::zeros(study.genes() * TYPES, TYPES);
    for (row, position) in fit.positions(study, &Effects::empty(0, &study.cell_types)).into_iter().enumerate()
    {
        (0..TYPES).for_each(|k| given[(position, k)] = columns[k][row]);
    }
    let given = Matrix::new(study.genes(), TYPES * TYPES, given.into_values());
    unico::run_with_covariances(study, &Options { test, ..Options::published() }, &given, &Progress::silent())
        .unwrap()
}

#[test]
fn given_the_packages_covariances_both_tests_and_the_profiles_match() {
    let study = plain_study();
    for (name, test) in [("unico", Test::Asymptotic), ("unico.parametric", Test::Parametric)] {
        let effects = with_the_packages_covariances(&study, test);
        let by_row =
            |name| effects.extra(name).unwrap().iter().flat_map(|&value| [value; TYPES]).collect::<Vec<_>>();
        let comparison = Comparison(counts().expected(name), &study, &effects);
        comparison.values("samples_used", &by_row("samples_used"), Tolerance::Absolute(0.0)).tests();
        if test == Test::Parametric {
            comparison.values("joint_p_value", &by_row("joint_p_value"), PROBABILITIES);
        }
        let values = study.expression.to_matrix();
        let spread = |gene| variance(values.row(gene)).sqrt();
        check_profiles(Unico, &counts().expected("unico.tensor"), &study, &effects, spread, 1e-6);
    }
}

/// The package stops its solver early, so only this much can be asked of a converged fit.
#[test]
fn the_converged_fit_resembles_the_packages() {
    let (study, expected) = (plain_study(), counts().expected("unico"));
    let ours = expected.aligned(&study, &published(Unico, &study), |e| e.statistic);
    let agreement = correlation(&ours, &expected.numbers("statistic"));
    println!("correlation {agreement:.3}");
    assert!(agreement > 0.75);
}

/// Unico's covariance by plain projected gradient descent, from the residuals of a gene with variance 1.
fn slow_covariance(proportions: &Matrix, squares: &[f64]) -> DMatrix<f64> {
    let products: Vec<_> =
        proportions.iter_rows().map(DVector::from_row_slice).map(|p| &p * p.transpose()).collect();
    let (mut weights, mut covariance) = (vec![1.0; squares.len()], DMatrix::zeros(TYPES, TYPES));
    for _ in 0..3 {
        let ridge = 0.01 * weights.iter().sum::<f64>() * median(&mut squares.to_vec());
        let steepest = ridge + products.iter().zip(&weights).map(|(p, w)| w * p.norm_squared()).sum::<f64>();
        let misfit = |covariance: &DMatrix<f64>, i: usize| products[i].dot(covariance) - squares[i];
        for _ in 0..2500 {
            let slope = (0..squares.len()).fold(&covariance * ridge, |sum, i| {
                sum + &products[i] * (weights[i] * misfit(&covariance, i))
            });
            let mut eigen = (&covariance - slope / steepest).symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.max(0.0));
            covariance = eigen.recompose();
        }
        weights = (0..squares.len()).map(|i| 1.0 / misfit(&covariance, i).powi(2).max(1.0)).collect();
    }
    covariance.map(|entry| entry.abs().max(1e-4).copysign(entry))
}

#[test]
fn the_covariance_is_the_constrained_minimum() {
    let mut study = plain_study();
    study.expression = study.expression.select_genes(&[0, 1, 2]);
    // With the stray intercept, the parameters keep the means that the covariance was fitted to.
    let options = Options { stray_intercept: true, ..Options::default() };
    let parameters = unico::run(&study, &options, &Progress::silent()).unwrap().parameters.unwrap();
    let case = &study.design.tested[0].values;
    for (values, row) in study.expression.to_matrix().iter_rows().zip(parameters.iter_rows()) {
        let fitted = |i: usize| {
            (0..TYPES).map(|k| study.proportions[(i, k)] * (row[k] + case[i] * row[TYPES + k])).sum::<f64>()
        };
        let squares: Vec<f64> =
            (0..values.len()).map(|i| (values[i] - fitted(i)).powi(2) / variance(values)).collect();
        let expected = slow_covariance(&study.proportions, &squares);
        agree("covariance", &row[2 * TYPES..], expected.as_slice(), Tolerance::Absolute(1e-6));
    }
}

#[test]
fn a_genes_result_does_not_depend_on_its_neighbours() {
    let study = plain_study();
    let [few, fewer] = [&[7, 3, 9, 12, 5][..], &[9]].map(|genes| {
        by_default(Unico, &Study { expression: study.expression.select_genes(genes), ..study.clone() })
    });
    assert_eq!(field(&few, |e| e.statistic)[2 * TYPES..3 * TYPES], field(&fewer, |e| e.statistic));
}

#[test]
fn without_robust_errors_the_test_follows_the_size_of_the_study() {
    let large = Reference::simulated("sim-methylation").study(DataKind::Methylation, &[]);
    for (mut study, test) in [(plain_study(), Test::Parametric), (large, Test::Asymptotic)] {
        study.expression = study.expression.select_genes(&[0, 1]);
        let chosen =
            unico::run(&study, &Options { test, ..Options::default() }, &Progress::silent()).unwrap();
        assert_eq!(field(&plain(Unico, &study), |e| e.p_value), field(&chosen, |e| e.p_value));
    }
}
