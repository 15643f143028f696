//! The shared numerical kernels against naive versions and optimality conditions.

use cellsift_testing as common;

use cellsift::linalg::simd::LANES;
use cellsift::linalg::{
    Dependent, LeastSquares, Matrix, Nnls, WeightedGram, cholesky, combine_rows, simd::dot,
};
use cellsift::methods::scadie::{LaneSolver, WIDTH};
use cellsift::order::Order;
use cellsift::stats::ascending_order;
use cellsift::stats::random::stream;
use common::{Tolerance, assert_close};
use proptest::prelude::*;
use rand::RngExt;

const ROUNDING: Tolerance = Tolerance::RelativeAbove(1e-9, 1.0);

fn random(rows: usize, cols: usize, seed: u32) -> Matrix {
    let mut draws = stream(seed, "kernels", rows * cols);
    Matrix::from_fn(rows, cols, |_, _| draws.random_range(-1.0..1.0))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn order_by_is_a_stable_sort(keys in prop::collection::vec(0..6_u8, 0..60)) {
        let mut ours: Vec<(u8, usize)> = keys.into_iter().zip(0..).collect();
        let mut expected = ours.clone();
        ours.order_by_key(|pair| pair.0);
        expected.sort_by_key(|pair| pair.0);
        prop_assert_eq!(ours, expected);
    }

    #[test]
    fn ascending_order_tells_apart_the_closest_numbers(draws in prop::collection::vec((0..5_usize, 0..200_u64), 0..80)) {
        let near = |(base, steps): (usize, u64)| f64::from_bits([0.0, -0.0, 0.3, -7.0, f64::NAN][base].to_bits() + steps / 2);
        let values: Vec<f64> = draws.into_iter().map(near).collect();
        let mut expected: Vec<usize> = (0..values.len()).filter(|&i| !values[i].is_nan()).collect();
        expected.sort_by(|&a, &b| values[a].partial_cmp(&values[b]).unwrap());
        prop_assert_eq!(ascending_order(&values), expected);
    }

    #[test]
    fn products_match_nalgebra(a in 1..8_usize, b in 1..14_usize, length in 1..40_usize, seed: u32) {
        let (left, right) = (random(a, length, seed), random(b, length, !seed));
        let expected = left.to_nalgebra() * right.to_nalgebra().transpose();
        let expected = Matrix::from_fn(expected.nrows(), expected.ncols(), |row, col| expected[(row, col)]);
        assert_close("a bᵀ", left.times_transposed(&right).values(), expected.values(), ROUNDING);

        let mut combined = vec![0.0; b];
        combine_rows(left.row(0), right.transposed().values(), &mut combined);
        assert_close("combined rows", &combined, expected.row(0), ROUNDING);
    }

    #[test]
    fn cholesky_inverts_a_weighted_gram_matrix(n in 1..12_usize, seed: u32) {
        let columns = random(n, 30, seed);
        let weights: Vec<f64> = random(1, 30, seed).values().iter().map(|w| w + 1.5).collect();
        let (mut factor, mut inverse) = (vec![0.0; n * n], vec![0.0; n * n]);
        WeightedGram::new(&columns).fill(&weights, &mut factor);
        cholesky::factor(&mut factor, n);
        cholesky::inverse(&factor, n, &mut inverse);

        let weighted = Matrix::from_fn(n, 30, |j, i| columns[(j, i)] * weights[i]);
        let gram = weighted.times_transposed(&columns).to_nalgebra();
        assert_close("ln det", &[cholesky::log_determinant(&factor, n)], &[gram.determinant().ln()], ROUNDING);
        assert_close("inverse", &inverse, gram.try_inverse().unwrap().as_slice(), ROUNDING);
    }

    #[test]
    fn nnls_is_optimal_from_any_start(n in 1..13_usize, samples in 14..30_usize, empty: bool, seed: u32) {
        let mut columns = random(n, samples, seed);
        if empty {
            columns.row_mut(0).fill(0.0);
        }
        let (a, b) = (columns.times_transposed(&columns), columns.times_transposed(&random(1, samples, !seed)));
        let mut cold = vec![0.0; n];
        let mut warm: Vec<f64> = random(1, n, seed).values().iter().map(|x| x.max(0.0)).collect();
        let mut solver = Nnls::new(n);
        solver.solve(a.values(), b.values(), &mut cold);
        solver.refine(a.values(), b.values(), &mut warm);

        assert_close("warm start", &warm, &cold, ROUNDING);
        for i in 0..n {
            let slope = b.values()[i] - dot(a.row(i), &cold);
            let optimal = if cold[i] > 0.0 { slope.abs() < 1e-9 } else { cold[i] == 0.0 && slope < 1e-9 };
            prop_assert!(optimal);
        }
    }

    #[test]
    fn least_squares_keeps_its_digits_under_a_large_mean(n in 1..8_usize, seed: u32) {
        let columns = random(n, 25, seed);
        let solver = LeastSquares::factor(&columns).unwrap();
        let fit = |response: &[f64]| {
            let (mut projection, mut coefficients) = (vec![0.0; n], vec![0.0; n]);
            solver.project(response, &mut projection);
            solver.solve(&projection, &mut coefficients);
            (coefficients[0], solver.residual_squares(response, &projection))
        };
        let noise = random(1, 25, !seed);
        let shifted: Vec<f64> = noise.values().iter().zip(columns.row(0)).map(|(e, x)| e + 1e5 * x).collect();
        let (plain, shifted) = (fit(noise.values()), fit(&shifted));
        assert_close("fit", &[shifted.0 - 1e5, shifted.1], &[plain.0, plain.1], ROUNDING);
    }
}

#[test]
fn dependent_columns_are_named() {
    let mut columns = random(4, 10, 1);
    for i in 0..10 {
        columns[(3, i)] = columns[(0, i)] - 2.0 * columns[(2, i)];
    }
    assert_eq!(LeastSquares::factor(&columns).unwrap_err(), Dependent(vec![0, 2, 3]));
}

#[test]
fn the_lane_solver_reaches_the_minimum_of_the_plain_solver_even_when_singular() {
    for case in 0..300 {
        let stream = &mut stream(1, "solver", case);
        let (n, samples) = (stream.random_range(1..12), stream.random_range(1..20));
        let design = Matrix::from_fn(n, samples, |_, _| stream.random_range(-0.3..1.0_f64).max(0.0));
        let data = Matrix::from_fn(WIDTH, samples, |_, _| stream.random_range(-0.2..1.0));
        let (a, b) = (design.times_transposed(&design), design.times_transposed(&data));
        let mut out = Matrix::zeros(n, WIDTH);
        LaneSolver::new(a.values(), n).solve([b.values()].into_iter(), None, (0, 0), out.values_mut());
        for lane in 0..LANES {
            let (b, x): (Vec<f64>, Vec<f64>) = (b.column(lane).collect(), out.column(lane).collect());
            let mut expected = vec![0.0; n];
            Nnls::new(n).solve(a.values(), &b, &mut expected);
            let loss = |x: &[f64]| (0..n).map(|i| x[i] * (dot(a.row(i), x) / 2.0 - b[i])).sum::<f64>();
            assert!(x.iter().all(|&value| value >= 0.0));
            assert!((loss(&x) - loss(&expected)).abs() < 1e-9, "case {case}");
        }
    }
}
