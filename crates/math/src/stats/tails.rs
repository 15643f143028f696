//! Tail probabilities, computed directly so that they stay accurate down to 1e-300.

use std::f64::consts::{FRAC_2_SQRT_PI, PI, SQRT_2};
use std::ops::Range;

use super::special::ln_gamma;
use crate::linalg::simd::{Real, exp_bounded};

/// The standard normal quantile that bounds a 95% interval.
pub const NORMAL_95: f64 = 1.959_963_984_540_054;

/// `P(Z > z)` for a standard normal `Z`.
pub fn normal_upper(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

pub fn normal_two_sided(z: f64) -> f64 {
    2.0 * normal_upper(z.abs())
}

/// [`normal_two_sided`] for `z ≥ 0` in each lane, to seven digits and no less than about 1e-306.
///
/// ```
/// use cellsift_math::stats::tails::{normal_beyond, normal_two_sided};
/// for z in (0..370).map(|tenths| f64::from(tenths) / 10.0) {
///     assert!((normal_beyond(z) / normal_two_sided(z) - 1.0).abs() < 1e-7);
/// }
/// ```
#[inline(always)]
pub fn normal_beyond<T: Real>(z: T) -> T {
    /// A least-squares fit at Chebyshev points of `ln(p / t) + z² / 2` in `t = 3 / (3 + z)`, the highest power first.
    const POWERS: [f64; 11] = [
        0.095_596_000_59,
        -0.350_315_161_13,
        0.322_658_617_81,
        0.233_555_313_06,
        -0.439_131_090_74,
        0.055_909_152_95,
        -0.100_338_784_31,
        0.118_061_209_59,
        0.388_395_231_43,
        1.000_013_282_58,
        -1.324_403_699_27,
    ];
    let (t, mut sum) = (z.constant(3.0) / (z + 3.0), z.constant(POWERS[0]));
    for &power in &POWERS[1..] {
        sum = sum.times_plus(t, z.constant(power));
    }
    (t * exp_bounded(sum - z * z * 0.5)).at_most(z.constant(1.0))
}

/// `P(|T| > |t|)` for Student's `T`. For many values on the same `df`, [`FisherTail`] is faster still.
pub fn student_two_sided(t: f64, df: f64) -> f64 {
    // Here the series is short, and the tail large enough to survive the subtraction.
    if t * t < 14.0_f64.min(0.4 * df) { 1.0 - student_central(t, df) } else { fisher_upper(t * t, 1.0, df) }
}

/// `P(|T| < |t|)`, by the hypergeometric series of the incomplete beta function.
fn student_central(t: f64, df: f64) -> f64 {
    let (a, share) = (df / 2.0, t * t / (df + t * t));
    let (mut term, mut sum, mut n) = (1.0, 1.0, 0.5);
    while term > 1e-17 * sum {
        // Two terms for one division.
        let common = term * share * (a + n) / ((n + 1.0) * (n + 2.0));
        term = common * share * (a + n + 1.0);
        sum += common * (n + 2.0) + term;
        n += 2.0;
    }
    // Γ(a + ½) / Γ(a), by Stirling's series at an argument that is large enough.
    let (mut large, mut shift) = (a, 1.0);
    while large < 12.0 {
        shift *= large / (large + 0.5);
        large += 1.0;
    }
    const STIRLING: [f64; 6] =
        [-1.0 / 8.0, 1.0 / 192.0, -1.0 / 640.0, 17.0 / 14336.0, -31.0 / 18432.0, 691.0 / 180_224.0];
    let inverse = 1.0 / large;
    let stirling = inverse * STIRLING.iter().rev().fold(0.0, |sum, c| sum * (inverse * inverse) + c);
    FRAC_2_SQRT_PI * shift * (large * share).sqrt() * (stirling - a * (t * t / df).ln_1p()).exp() * sum
}

/// `P(F > f)`.
pub fn fisher_upper(f: f64, numerator_df: f64, denominator_df: f64) -> f64 {
    let ratio = numerator_df * f.clamp(0.0, f64::INFINITY) / denominator_df;
    incomplete_beta(1.0 / (1.0 + ratio), 1.0 / (1.0 + 1.0 / ratio), denominator_df / 2.0, numerator_df / 2.0)
}

/// `P(X > x)` for a chi-squared `X`.
pub fn chi_squared_upper(x: f64, df: f64) -> f64 {
    let (a, x) = (df / 2.0, x.max(0.0) / 2.0);
    if df == 1.0 || x == f64::INFINITY {
        return libm::erfc(x.sqrt());
    }
    let front = (a * x.ln() - x - ln_gamma(a)).exp();
    if x >= a + 1.0 {
        return front / continued_fraction(x + 1.0 - a, |n| (n * (a - n), x + 2.0 * n + 1.0 - a));
    }
    let terms = std::iter::successors(Some((1.0 / a, a)), |&(term, n)| Some((term * x / (n + 1.0), n + 1.0)));
    1.0 - front * terms.map(|(term, _)| term).take_while(|&term| term * a > 1e-17).sum::<f64>()
}

/// The regularised incomplete beta function `I_x(a, b)`. `rest` is `1 - x`, given apart to keep its digits.
pub fn incomplete_beta(x: f64, rest: f64, a: f64, b: f64) -> f64 {
    if x.is_nan() {
        return f64::NAN;
    }
    let mirrored = x > (a + 1.0) / (a + b + 2.0);
    let (x, rest, a, b) = if mirrored { (rest, x, b, a) } else { (x, rest, a, b) };
    let front = (a * x.ln() + b * rest.ln() + ln_gamma(a + b) - ln_gamma(a) - ln_gamma(b)).exp() / a;
    let fraction = continued_fraction(1.0, |n| {
        let m = (n / 2.0).floor();
        let factor = if n == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
        (factor * x / ((a + n - 1.0) * (a + n)), 1.0)
    });
    if mirrored { 1.0 - front / fraction } else { front / fraction }
}

/// `b₀ + a₁ / (b₁ + a₂ / (b₂ + …))` by Lentz's method; `term(n)` is `(aₙ, bₙ)`.
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |value: f64| if value == 0.0 { 1e-300 } else { value };
    let (mut value, mut c, mut d) = (first, first, 0.0);
    for n in 1..10_000 {
        let (a, b) = term(f64::from(n));
        d = 1.0 / nonzero(b + a * d);
        c = nonzero(b + a / c);
        value *= c * d;
        if (c * d - 1.0).abs() < 1e-15 || value.is_nan() {
            break;
        }
    }
    value
}

/// The `x ≥ 0` at which a falling `tail` probability equals `p`. Slow: call it once a design.
pub fn critical_value(p: f64, tail: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    while tail(high) > p {
        (low, high) = (high, 2.0 * high);
    }
    for _ in 0..52 {
        let middle = (low + high) / 2.0;
        if tail(middle) > p { low = middle } else { high = middle }
    }
    (low + high) / 2.0
}

/// The Student quantile that bounds a 95% interval.
pub fn student_95(df: f64) -> f64 {
    critical_value(0.05, |t| student_two_sided(t, df))
}

/// [`student_95`] for any degrees of freedom in a range, at the cost of a few multiplications.
#[derive(Clone, Debug)]
pub struct Student95(Polynomial);

impl Student95 {
    pub fn between(least_df: f64, most_df: f64) -> Self {
        Self(Polynomial::through(1.0 / (most_df + 1.0)..1.0 / least_df, |inverse| student_95(1.0 / inverse)))
    }

    #[inline]
    pub fn at(&self, df: f64) -> f64 {
        self.0.at(1.0 / df)
    }
}

/// The tail of one F or Student distribution, tabulated once for many statistics.
///
/// ```
/// use cellsift_math::stats::tails::{FisherTail, student_two_sided};
/// let ratio = FisherTail::student(52.0).two_sided(-9.0) / student_two_sided(9.0, 52.0);
/// assert!((ratio - 1.0).abs() < 1e-10);
/// ```
#[derive(Clone, Debug)]
pub struct FisherTail {
    numerator_df: f64,
    denominator_df: f64,
    /// `ln p` against `1 + √F`, whose leading bits number the piece. None where a polynomial falls short.
    pieces: Vec<Option<Polynomial>>,
}

impl FisherTail {
    /// Dropping all but four bits of a mantissa leaves sixteen pieces to an octave.
    const DROPPED_BITS: u32 = 48;
    const PIECES: u64 = 4 * 16;
    const ONE: u64 = 1.0_f64.to_bits();

    pub fn new(numerator_df: f64, denominator_df: f64) -> Self {
        let exact = |x: f64| fisher_upper((x - 1.0).powi(2), numerator_df, denominator_df).ln();
        let edge = |piece: u64| f64::from_bits(Self::ONE + (piece << Self::DROPPED_BITS));
        let piece = |piece: u64| {
            let polynomial = Polynomial::through(edge(piece)..edge(piece + 1), exact);
            // The error of Chebyshev interpolation peaks at the ends.
            let accurate = |x: f64| (polynomial.at(x) - exact(x)).abs() < 2e-11;
            (accurate(edge(piece)) && accurate(edge(piece + 1))).then_some(polynomial)
        };
        Self { numerator_df, denominator_df, pieces: (0..Self::PIECES).map(piece).collect() }
    }

    pub fn student(df: f64) -> Self {
        Self::new(1.0, df)
    }

    /// `P(F > f)`.
    #[inline]
    pub fn upper(&self, f: f64) -> f64 {
        self.two_sided(f.clamp(0.0, f64::INFINITY).sqrt())
    }

    /// `P(F > t²)`, which for a Student distribution is `P(|T| > |t|)`.
    #[inline]
    pub fn two_sided(&self, t: f64) -> f64 {
        let x = 1.0 + t.abs();
        match self.pieces.get(((x.to_bits() - Self::ONE) >> Self::DROPPED_BITS) as usize) {
            Some(Some(polynomial)) => polynomial.at(x).exp().min(1.0),
            _ => fisher_upper(t * t, self.numerator_df, self.denominator_df),
        }
    }
}

/// The polynomial of degree 7 that meets a function at the Chebyshev points of an interval.
#[derive(Clone, Debug)]
struct Polynomial {
    centre: f64,
    /// Of the powers of the distance from `centre`, lowest first.
    coefficients: [f64; 8],
}

impl Polynomial {
    fn through(interval: Range<f64>, function: impl Fn(f64) -> f64) -> Self {
        let (centre, radius) = ((interval.start + interval.end) / 2.0, (interval.end - interval.start) / 2.0);
        let nodes: [f64; 8] = std::array::from_fn(|i| radius * (PI * (i as f64 + 0.5) / 8.0).cos());
        let mut c = nodes.map(|node| function(centre + node));
        // Divided differences, then Newton's form multiplied out (Björck and Pereyra, 1970).
        for order in 1..8 {
            (order..8).rev().for_each(|i| c[i] = (c[i] - c[i - 1]) / (nodes[i] - nodes[i - order]));
        }
        for order in (0..7).rev() {
            (order..7).for_each(|i| c[i] -= nodes[order] * c[i + 1]);
        }
        Self { centre, coefficients: c }
    }

    #[inline]
    fn at(&self, x: f64) -> f64 {
        let (x, c) = (x - self.centre, &self.coefficients);
        let square = x * x;
        let cubic = |i: usize| c[i] + c[i + 1] * x + (c[i + 2] + c[i + 3] * x) * square;
        cubic(0) + cubic(4) * (square * square)
    }
}
