//! Logarithms by table. They are most of the bulk test's work, and a polynomial alone takes twice as long.

use std::f64::consts::LN_2;

const INDEX_BITS: u32 = 9;
const MANTISSA_BITS: u32 = 52;

/// `1 / c` and `ln c` for the centre `c` of each equal slice of `[1, 2)`.
pub struct Logarithm([[f64; 2]; 1 << INDEX_BITS]);

impl Logarithm {
    pub fn new() -> Self {
        let centre = |slice: usize| 1.0 + (slice as f64 + 0.5) / f64::from(1 << INDEX_BITS);
        Self(std::array::from_fn(|slice| [1.0 / centre(slice), centre(slice).ln()]))
    }

    /// `ln x` to within 1e-12, for a positive, normal `x`.
    #[inline]
    pub fn of(&self, x: f64) -> f64 {
        let mantissa = x.to_bits() & ((1 << MANTISSA_BITS) - 1);
        let exponent = (x.to_bits() >> MANTISSA_BITS) as i32 - 1023;
        let [inverse, log] = self.0[(mantissa >> (MANTISSA_BITS - INDEX_BITS)) as usize];
        let rest = f64::from_bits(mantissa | 1.0_f64.to_bits()) * inverse - 1.0;
        f64::from(exponent) * LN_2 + log + (rest + rest * rest * (rest * (1.0 / 3.0) - 0.5))
    }
}
