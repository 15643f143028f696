use crate::linalg::simd::sum;

pub fn mean(values: &[f64]) -> f64 {
    sum(values) / values.len() as f64
}

/// The sample variance, with divisor `n - 1`.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0)
}

/// Pearson's correlation; NaN if either side is constant.
pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let (a_mean, b_mean) = (mean(a), mean(b));
    let covariance =
        a.iter().zip(b).map(|(a, b)| (a - a_mean) * (b - b_mean)).sum::<f64>() / (a.len() as f64 - 1.0);
    covariance / (variance(a).sqrt() * variance(b).sqrt())
}

/// The quantile with linear interpolation (R's default), in linear time. Reorders `values`; NaN if empty.
///
/// ```
/// assert_eq!(cellsift_math::stats::quantile(&mut [4.0, 1.0, 3.0, 2.0], 0.25), 1.75);
/// ```
pub fn quantile(values: &mut [f64], probability: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let position = probability * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    if position.fract() == 0.0 {
        return low;
    }
    let high = above.iter().copied().fold(f64::INFINITY, f64::min);
    low + position.fract() * (high - low)
}

/// Reorders `values`; NaN if empty.
pub fn median(values: &mut [f64]) -> f64 {
    quantile(values, 0.5)
}

/// The mean of the values that are not NaN.
pub fn mean_of_present(values: &[f64]) -> f64 {
    let whole = mean(values);
    if !whole.is_nan() {
        return whole;
    }
    let present = values.iter().filter(|value| !value.is_nan());
    present.clone().sum::<f64>() / present.count() as f64
}

/// Whether the values that are not NaN differ.
pub fn varies(values: &[f64]) -> bool {
    let mut present = values.iter().filter(|value| !value.is_nan());
    present.next().is_some_and(|first| present.any(|value| value != first))
}
