//! The gamma function and its relatives.

use crate::linalg::simd::Real;

pub fn ln_gamma(x: f64) -> f64 {
    libm::lgamma(x)
}

/// The derivative of [`ln_gamma`], for `x > 0`.
pub fn digamma(mut x: f64) -> f64 {
    let mut shift = 0.0;
    while x < 12.0 {
        shift -= 1.0 / x;
        x += 1.0;
    }
    let r = 1.0 / (x * x);
    let series = r * (1.0 / 12.0 - r * (1.0 / 120.0 - r * (1.0 / 252.0 - r * (1.0 / 240.0 - r / 132.0))));
    shift + x.ln() - 0.5 / x - series
}

/// The derivative of [`digamma`], for `x > 0`.
pub fn trigamma(mut x: f64) -> f64 {
    let mut shift = 0.0;
    while x < 12.0 {
        shift += 1.0 / (x * x);
        x += 1.0;
    }
    let r = 1.0 / (x * x);
    let series = r * (1.0 / 6.0 - r * (1.0 / 30.0 - r * (1.0 / 42.0 - r * (1.0 / 30.0 - r * 5.0 / 66.0))));
    shift + (1.0 + 0.5 / x + series) / x
}

/// From here up, [`stirling_remainder`] and its slope are exact to 1e-13.
pub const STIRLING_FROM: usize = 12;

/// `ln Γ(x) - (x - ½) ln x + x - ½ ln 2π`, given `1 / x`.
#[inline(always)]
pub fn stirling_remainder<T: Real>(inverse: T) -> T {
    let r = inverse * inverse;
    inverse * ((((r * (1.0 / 1188.0) - 1.0 / 1680.0) * r + 1.0 / 1260.0) * r - 1.0 / 360.0) * r + 1.0 / 12.0)
}

/// The derivative of [`stirling_remainder`] in `x`, given `1 / x`.
#[inline(always)]
pub fn stirling_remainder_slope<T: Real>(inverse: T) -> T {
    let r = inverse * inverse;
    r * ((((r * (-1.0 / 132.0) + 1.0 / 240.0) * r - 1.0 / 252.0) * r + 1.0 / 120.0) * r - 1.0 / 12.0)
}
