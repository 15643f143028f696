//! The gamma function and its relatives.

use crate::linalg::simd::{Lanes, ln_positive};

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
pub fn stirling_remainder(inverse: Lanes) -> Lanes {
    let r = inverse * inverse;
    inverse * ((((r * (1.0 / 1188.0) - 1.0 / 1680.0) * r + 1.0 / 1260.0) * r - 1.0 / 360.0) * r + 1.0 / 12.0)
}

/// The derivative of [`stirling_remainder`] in `x`, given `1 / x`.
#[inline(always)]
pub fn stirling_remainder_slope(inverse: Lanes) -> Lanes {
    let r = inverse * inverse;
    r * ((((r * (-1.0 / 132.0) + 1.0 / 240.0) * r - 1.0 / 252.0) * r + 1.0 / 120.0) * r - 1.0 / 12.0)
}

/// Raises small lanes to where Stirling's series holds: the new `x`, the product of the values passed
/// on the way, and that product's derivative. None if no lane is small.
#[inline(always)]
fn raised(x: Lanes) -> Option<(Lanes, Lanes, Lanes)> {
    let small = x.simd_lt(Lanes::splat(STIRLING_FROM as f64));
    small.any().then(|| {
        let (mut product, mut slope) = (x, Lanes::ONE);
        for step in 1..STIRLING_FROM {
            let factor = x + step as f64;
            (product, slope) = (product * factor, slope * factor + product);
        }
        (small.select(x + STIRLING_FROM as f64, x), small.select(product, Lanes::ONE), small & slope)
    })
}

/// [`ln_gamma`] of positive numbers, a vector at a time.
#[inline]
pub fn ln_gamma_lanes(x: Lanes) -> Lanes {
    const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
    let (x, passed) = raised(x).map_or((x, Lanes::ZERO), |(x, product, _)| (x, ln_positive(product)));
    (x - 0.5) * ln_positive(x) - x + HALF_LN_TAU + stirling_remainder(Lanes::ONE / x) - passed
}

/// [`digamma`], a vector at a time.
#[inline]
pub fn digamma_lanes(x: Lanes) -> Lanes {
    let (x, passed) = raised(x).map_or((x, Lanes::ZERO), |(x, product, slope)| (x, slope / product));
    let inverse = Lanes::ONE / x;
    ln_positive(x) - inverse * 0.5 + stirling_remainder_slope(inverse) - passed
}
