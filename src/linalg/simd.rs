//! Vector arithmetic: simd128 in the page, SSE2 or NEON on the command line.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub, SubAssign};

/// Two hardware vectors, so that one hides the other's latency. Has `exp`, `ln` and `sqrt`.
pub type Lanes = wide::f64x4;
pub const LANES: usize = 4;

/// A number, or one number for each of several problems solved side by side.
pub trait Real:
    Copy
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    fn sqrt(self) -> Self;
    fn ln(self) -> Self;
}

macro_rules! impl_real {
    ($($number:ty),*) => {$(
        impl Real for $number {
            #[inline]
            fn sqrt(self) -> Self {
                <$number>::sqrt(self)
            }

            #[inline]
            fn ln(self) -> Self {
                <$number>::ln(self)
            }
        }
    )*};
}
impl_real!(f64, Lanes);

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
#[inline]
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
