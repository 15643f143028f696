//! Arithmetic on the vectors that every machine has: simd128, SSE2 or NEON. For wider ones, see [`super::vectors`].

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use wide::u64x4;

use super::vectors::Proof;

/// Two hardware vectors, so that one hides the other's latency. Has `exp`, `ln` and `sqrt`.
pub type Lanes = wide::f64x4;
pub const LANES: usize = 4;

/// A number, or one number for each of several problems solved side by side.
pub trait Real:
    Proof
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// `value` in every lane.
    fn constant(self, value: f64) -> Self;
    fn sqrt(self) -> Self;
    fn ln(self) -> Self;
    /// NaN gives the bound, in both of these.
    fn at_least(self, least: Self) -> Self;
    fn at_most(self, most: Self) -> Self;
    /// The number whose bits are `(((bits + plus) >> right & mask) + then_plus) << left`.
    fn rearranged(self, plus: u64, right: u32, mask: u64, then_plus: u64, left: u32) -> Self;

    /// Rounded once where that is the faster way.
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn within(self, least: f64, most: f64) -> Self {
        self.at_least(self.constant(least)).at_most(self.constant(most))
    }
}

impl Proof for f64 {}

impl Real for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        value
    }

    #[inline]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline]
    fn ln(self) -> Self {
        self.ln()
    }

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        if self > least { self } else { least }
    }

    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        if self < most { self } else { most }
    }

    #[inline(always)]
    fn rearranged(self, plus: u64, right: u32, mask: u64, then_plus: u64, left: u32) -> Self {
        Self::from_bits((self.to_bits().wrapping_add(plus) >> right & mask).wrapping_add(then_plus) << left)
    }
}

impl Proof for Lanes {}

impl Real for Lanes {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(value)
    }

    #[inline]
    fn sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline]
    fn ln(self) -> Self {
        self.ln()
    }

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        self.fast_max(least)
    }

    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        self.fast_min(most)
    }

    #[inline(always)]
    fn rearranged(self, plus: u64, right: u32, mask: u64, then_plus: u64, left: u32) -> Self {
        let [plus, mask, then_plus] = [plus, mask, then_plus].map(u64x4::splat);
        Self::from_bits(((((self.to_bits() + plus) >> right) & mask) + then_plus) << left)
    }
}

/// The lanes one after another.
#[inline(always)]
pub fn flat(lanes: &[Lanes]) -> &[f64] {
    wide::bytemuck::cast_slice(lanes)
}

#[inline(always)]
pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    wide::bytemuck::cast_slice_mut(lanes)
}

/// The first `LANES` values, or all of fewer, followed by `padding`.
#[inline(always)]
pub fn load(values: &[f64], padding: f64) -> Lanes {
    match values.first_chunk() {
        Some(&chunk) => Lanes::from_array(chunk),
        None => Lanes::from_array(std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(padding))),
    }
}

/// Writes as many lanes as `out` has room for.
#[inline(always)]
pub fn store(lanes: Lanes, out: &mut [f64]) {
    match out.first_chunk_mut() {
        Some(chunk) => *chunk = lanes.to_array(),
        None => out.iter_mut().zip(lanes.to_array()).for_each(|(out, lane)| *out = lane),
    }
}

#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    debug_assert_eq!(a.len(), b.len());
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let lanes =
        a.iter().zip(b).fold(Lanes::ZERO, |sum, (&a, &b)| sum + Lanes::from_array(a) * Lanes::from_array(b));
    a_rest.iter().zip(b_rest).fold(lanes.reduce_add(), |sum, (a, b)| sum + a * b)
}

#[inline]
pub fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let lanes = chunks.iter().fold(Lanes::ZERO, |sum, &chunk| sum + Lanes::from_array(chunk));
    rest.iter().fold(lanes.reduce_add(), |sum, value| sum + value)
}

/// `out += factor * values`.
#[inline(always)]
pub fn add_scaled(out: &mut [f64], factor: f64, values: &[f64]) {
    debug_assert_eq!(out.len(), values.len());
    out.iter_mut().zip(values).for_each(|(out, value)| *out += factor * value);
}

/// Replaces each value by `function` of it, a vector at a time.
#[inline]
pub fn map_in_place(values: &mut [f64], function: impl Fn(Lanes) -> Lanes) {
    let (chunks, rest) = values.as_chunks_mut::<LANES>();
    for chunk in chunks {
        *chunk = function(Lanes::from_array(*chunk)).to_array();
    }
    if let Some(&first) = rest.first() {
        store(function(load(rest, first)), rest);
    }
}

/// `ln 2` in two parts, the first of which times any exponent is exact.
const LN_2_PARTS: (f64, f64) = (6.931_471_803_691_238e-1, 1.908_214_929_270_587_7e-10);

/// The logarithm of positive, finite, normal numbers. It is faster than `Lanes::ln` as it checks for no others.
#[inline(always)]
pub fn ln_positive<T: Real>(x: T) -> T {
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const WHOLE: f64 = (1_u64 << 52) as f64;
    // x = 2^exponent (1 + f), with 1 + f between √½ and √2.
    const SHIFT: u64 = 1.0_f64.to_bits() - ROOT_HALF;
    let exponent = x.rearranged(SHIFT, 52, u64::MAX, WHOLE.to_bits(), 0) - (WHOLE + 1023.0);
    let f = x.rearranged(SHIFT, 0, (1 << 52) - 1, ROOT_HALF, 0) - 1.0;
    // ln(1 + f) = 2 atanh s, by a minimax polynomial.
    let s = f / (f + 2.0);
    let (z, w) = (s * s, (s * s) * (s * s));
    let low = z * 0.399_999_999_994_094_2 + 0.666_666_666_666_673_5;
    let middle = z * 0.222_221_984_321_497_84 + 0.285_714_287_436_623_9;
    let high = z * 0.153_138_376_992_093_73 + 0.181_835_721_616_180_5 + w * 0.147_981_986_051_165_86;
    exponent * std::f64::consts::LN_2 + (f - s * (f - z * (low + w * (middle + w * high))))
}

/// `ln(1 + x)` and `1 / (1 + x)` for finite `x ≥ 0`, accurate however small `x` is.
#[inline(always)]
pub fn ln_and_inverse_1p<T: Real>(x: T) -> (T, T) {
    let sum = x + 1.0;
    let inverse = x.constant(1.0) / sum;
    (ln_positive(sum) + (x - (sum - 1.0)) * inverse, inverse)
}

/// `exp(x)`, with `x` first held within ±700. It is faster than `Lanes::exp`, and never 0 or infinite.
#[inline(always)]
pub fn exp_bounded<T: Real>(x: T) -> T {
    // Adding this rounds to a whole number, and leaves it with the exponent's bias in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
    let x = x.within(-700.0, 700.0);
    let rounded = x * std::f64::consts::LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let r = x - exponent * LN_2_PARTS.0 - exponent * LN_2_PARTS.1;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    #[inline(always)]
    fn pair<T: Real>(r: T, factorial: f64, next: f64) -> T {
        r * (1.0 / (factorial * next)) + 1.0 / factorial
    }
    let low = pair(r, 2.0, 3.0) + r2 * pair(r, 24.0, 5.0);
    let middle = pair(r, 720.0, 7.0) + r2 * pair(r, 40_320.0, 9.0);
    let high = pair(r, 3_628_800.0, 11.0) + r2 * (1.0 / 479_001_600.0);
    (r + r2 * (low + r4 * (middle + r4 * high)) + 1.0) * rounded.rearranged(0, 0, u64::MAX, 0, 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares on numbers from e^-span to e^span, mixing large and small ones in each vector.
    fn check(span: f64, tolerance: f64, vector: fn(Lanes) -> Lanes, scalar: fn(f64) -> f64) {
        for step in 0..5000 {
            let power = span * f64::from(step) / 5000.0;
            let inputs = [power, -power, power / 97.0, -power / 1013.0].map(f64::exp);
            for (x, actual) in inputs.into_iter().zip(vector(inputs.into()).to_array()) {
                let expected = scalar(x);
                let limit = tolerance * expected.abs();
                assert!((actual - expected).abs() <= limit, "at {x:e}, {actual:e} should be {expected:e}");
            }
        }
    }

    #[test]
    fn logarithms_and_exponentials_are_exact_to_rounding() {
        check(700.0, 5e-16, ln_positive, f64::ln);
        check(700.0, 7e-16, |x| ln_and_inverse_1p(x).0, f64::ln_1p);
        check(6.5, 7e-16, exp_bounded, f64::exp);
        check(6.5, 7e-16, |x| exp_bounded(-x), |x| (-x).exp());
    }
}
