//! Tail probabilities, computed directly so that they stay accurate down to 1e-300.

use std::f64::consts::SQRT_2;

use super::special::ln_gamma;

/// The standard normal quantile that bounds a 95% interval.
pub const NORMAL_95: f64 = 1.959_963_984_540_054;

/// `P(Z > z)` for a standard normal `Z`.
pub fn normal_upper(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

pub fn normal_two_sided(z: f64) -> f64 {
    2.0 * normal_upper(z.abs())
}

/// `P(|T| > |t|)` for Student's `T`.
pub fn student_two_sided(t: f64, df: f64) -> f64 {
    fisher_upper(t * t, 1.0, df)
}

/// `P(F > f)`.
pub fn fisher_upper(f: f64, numerator_df: f64, denominator_df: f64) -> f64 {
    let ratio = numerator_df * f / denominator_df;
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
