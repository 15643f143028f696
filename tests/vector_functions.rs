//! The vectorised elementary and gamma functions, against their scalar forms.

use cellsift::linalg::simd::{Lanes, exp_bounded, ln_and_inverse_1p, ln_positive};
use cellsift::stats::special::{digamma, digamma_lanes, ln_gamma, ln_gamma_lanes};

/// Compares on numbers from e^-span to e^span, mixing large and small ones in each vector.
fn check(span: f64, tolerance: f64, floor: f64, vector: fn(Lanes) -> Lanes, scalar: fn(f64) -> f64) {
    for step in 0..5000 {
        let power = span * f64::from(step) / 5000.0;
        let inputs = [power, -power, power / 97.0, -power / 1013.0].map(f64::exp);
        for (x, actual) in inputs.into_iter().zip(vector(inputs.into()).to_array()) {
            let expected = scalar(x);
            let limit = tolerance * expected.abs().max(floor);
            assert!((actual - expected).abs() <= limit, "at {x:e}, {actual:e} should be {expected:e}");
        }
    }
}

#[test]
fn logarithms_and_exponentials_are_exact_to_rounding() {
    check(700.0, 5e-16, 0.0, ln_positive, f64::ln);
    check(700.0, 7e-16, 0.0, |x| ln_and_inverse_1p(x).0, f64::ln_1p);
    check(6.5, 7e-16, 0.0, exp_bounded, f64::exp);
    check(6.5, 7e-16, 0.0, |x| exp_bounded(-x), |x| (-x).exp());
}

#[test]
fn gamma_functions_agree_with_the_scalar_ones() {
    check(100.0, 1e-13, 1.0, ln_gamma_lanes, ln_gamma);
    check(100.0, 1e-13, 1.0, digamma_lanes, digamma);
}
