//! The negative binomial log-likelihood of counts `y` with means `μ` and variance `μ + αμ²`, in three parts:
//!
//! `Σᵢ Σⱼ ln(1 + jα)` over `j < yᵢ`, which stands for the gamma functions; `-Σ (y + 1/α) ln(1 + αμ)`; and
//! `Σ (y ln μ - ln y!)`. Written so, no part loses digits as `α` nears 0.

use std::ops::Add;

use cellsift_math::dispatch;

use super::Layout;
use crate::linalg::simd::{Lanes, Real, flat, flat_mut, ln_and_inverse_1p};
use crate::linalg::vectors::{Simd, Wide};
use crate::stats::special::{STIRLING_FROM, stirling_remainder, stirling_remainder_slope};
use crate::study::Expression;

/// A part of the log-likelihood and its derivative in `ln α`.
#[derive(Clone, Copy)]
pub struct Sloped {
    pub value: f64,
    pub slope: f64,
}

impl Add for Sloped {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

/// One gene's counts, rounded to whole reads.
pub struct Counts {
    pub values: Vec<Lanes>,
    raw: Vec<f64>,
    /// How many counts exceed 0, 1, 2 and so on. These serve the first terms of every sample at once.
    exceeding: [f64; STIRLING_FROM],
    /// The counts that have further terms, which Stirling's series sums.
    large: Vec<f64>,
}

impl Counts {
    pub fn new(layout: &Layout) -> Self {
        let raw = vec![0.0; layout.samples];
        Self { values: layout.zeros(), large: raw.clone(), raw, exceeding: [0.0; STIRLING_FROM] }
    }

    /// False if the gene has no reads.
    pub fn read(&mut self, layout: &Layout, expression: &Expression, gene: usize) -> bool {
        expression.read_raw(gene, &mut self.raw);
        layout.arrange(&self.raw, &mut self.values);
        self.large.clear();
        let mut tally = [0_u32; STIRLING_FROM + 1];
        for lanes in &mut self.values {
            *lanes = lanes.round_ties_even().fast_max(Lanes::ZERO);
            for count in lanes.to_array() {
                match tally.get_mut(count as usize) {
                    Some(tally) => *tally += 1,
                    None => self.large.push(count),
                }
            }
        }
        let mut exceeding = self.large.len() as f64;
        for j in (0..STIRLING_FROM).rev() {
            exceeding += f64::from(tally[j + 1]);
            self.exceeding[j] = exceeding;
        }
        exceeding > 0.0
    }

    /// The part of the log-likelihood that does not involve the means.
    pub fn gamma_part(&self, dispersion: f64) -> Sloped {
        dispatch!(simd => self.gamma_terms(Wide::splat(simd, dispersion)))
    }

    #[inline(always)]
    fn gamma_terms<S: Simd>(&self, alpha: Wide<S>) -> Sloped {
        let (simd, size, width) = (alpha.simd(), 1.0 / alpha, Wide::<S>::LANES);
        let (mut value, mut slope) = (alpha.constant(0.0), alpha.constant(0.0));
        let counts: [f64; STIRLING_FROM] = std::array::from_fn(|count| count as f64);
        for (counts, exceeding) in counts.chunks(width).zip(self.exceeding.chunks(width)) {
            let (scaled, exceeding) =
                (alpha * Wide::load_some(simd, counts, 0.0), Wide::load_some(simd, exceeding, 0.0));
            let (log, inverse) = ln_and_inverse_1p(scaled);
            value += exceeding * log;
            slope += exceeding * scaled * inverse;
        }
        let first = stirling(alpha.constant(STIRLING_FROM as f64), alpha, size);
        for counts in self.large.chunks(width) {
            let last = stirling(Wide::load_some(simd, counts, STIRLING_FROM as f64), alpha, size);
            value += last.0 - first.0;
            slope += last.1 - first.1;
        }
        Sloped { value: value.sum(), slope: slope.sum() }
    }

    /// The part that involves both the means and the dispersion. Writes each `1 / (1 + αμ)` to `damping`.
    pub fn mixed_part(&self, dispersion: f64, means: &[Lanes], damping: &mut [Lanes]) -> Sloped {
        dispatch!(simd => self.mixed_terms(Wide::splat(simd, dispersion), flat(means), flat_mut(damping)))
    }

    #[inline(always)]
    fn mixed_terms<S: Simd>(&self, alpha: Wide<S>, means: &[f64], damping: &mut [f64]) -> Sloped {
        let (simd, size, counts) = (alpha.simd(), 1.0 / alpha, flat(&self.values));
        let (mut value, mut slope) = (alpha.constant(0.0), alpha.constant(0.0));
        let (means, damping) = (&means[..counts.len()], &mut damping[..counts.len()]);
        for at in (0..counts.len()).step_by(Wide::<S>::LANES) {
            let (count, mean) =
                (Wide::load_some(simd, &counts[at..], 0.0), Wide::load_some(simd, &means[at..], 0.0));
            let (log, inverse) = ln_and_inverse_1p(alpha * mean);
            value -= (count + size) * log;
            slope += size * log - (count + size) * (alpha * mean) * inverse;
            inverse.store_some(&mut damping[at..]);
        }
        Sloped { value: value.sum(), slope: slope.sum() }
    }

    /// `Σ ln y!`.
    pub fn log_factorials(&self) -> f64 {
        self.gamma_part(1.0).value
    }
}

/// `ln Γ(y + 1/α) + y ln α` and its derivative in `ln α`, each up to a term that is the same for all counts.
#[inline(always)]
fn stirling<T: Real>(count: T, alpha: T, size: T) -> (T, T) {
    let (log, inverse) = ln_and_inverse_1p(alpha * count);
    let (excess, small) = (size * log - count, alpha * inverse);
    (
        excess + (count - 0.5) * log + stirling_remainder(small),
        -(excess + count * small * 0.5 + size * stirling_remainder_slope(small)),
    )
}

/// The sum of a term over all samples.
#[inline]
pub fn total(terms: impl Iterator<Item = Lanes>) -> f64 {
    terms.fold(Lanes::ZERO, |sum, term| sum + term).reduce_add()
}

/// Sets each vector of `out` to the next of `values`.
#[inline]
pub fn assign(out: &mut [Lanes], values: impl Iterator<Item = Lanes>) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out = value);
}

/// The products of two values of each sample.
#[inline]
pub fn times<'a>(a: &'a [Lanes], b: &'a [Lanes]) -> impl Iterator<Item = Lanes> + 'a {
    a.iter().zip(b).map(|(&a, &b)| a * b)
}
