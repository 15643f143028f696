use crate::order::Order;

/// The positions of the values that are not NaN, smallest value first; ties keep their order.
pub fn ascending_order(values: &[f64]) -> Vec<usize> {
    // Integers that sort as the values do, which is much faster than comparing floats.
    let key = |value: f64| {
        let bits = (value + 0.0).to_bits();
        if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
    };
    // Each position rides in the last bits of its key, so values that differ only there need a second look.
    let last_bits = values.len().next_power_of_two() as u64 - 1;
    let mut keyed = Vec::with_capacity(values.len());
    let present = values.iter().zip(0..).filter(|(value, _)| !value.is_nan());
    keyed.extend(present.map(|(&value, position)| key(value) & !last_bits | position));
    keyed.sort_unstable();
    let whole = |entry: &u64| key(values[(entry & last_bits) as usize]);
    for close in keyed.chunk_by_mut(|a, b| a ^ b <= last_bits) {
        if close.len() > 1 && !close.is_sorted_by_key(whole) {
            close.order_by_key(whole);
        }
    }
    keyed.into_iter().map(|entry| (entry & last_bits) as usize).collect()
}

/// Adjusts p-values to control the false discovery rate (Benjamini and Hochberg, 1995).
///
/// A NaN marks something that was not tested: it stays NaN and does not count, like `NA` in R's `p.adjust`.
///
/// ```
/// let fdr = cellsift_math::stats::benjamini_hochberg(&[0.125, f64::NAN, 0.5]);
/// assert_eq!((fdr[0], fdr[2]), (0.25, 0.5));
/// assert!(fdr[1].is_nan());
/// ```
pub fn benjamini_hochberg(p_values: &[f64]) -> Vec<f64> {
    let order = ascending_order(p_values);
    let mut adjusted = vec![f64::NAN; p_values.len()];
    let mut lowest = 1.0_f64;
    for (rank, &i) in order.iter().enumerate().rev() {
        lowest = lowest.min(p_values[i] * order.len() as f64 / (rank + 1) as f64);
        adjusted[i] = lowest;
    }
    adjusted
}

/// One p-value for several tests together (Simes, 1986). Reorders them; None if every one is NaN.
///
/// ```
/// assert_eq!(cellsift_math::stats::simes(&mut [0.5, f64::NAN, 0.125]), Some(0.25));
/// ```
pub fn simes(p_values: &mut [f64]) -> Option<f64> {
    p_values.sort_unstable_by(f64::total_cmp);
    let tested = || p_values.iter().filter(|p| !p.is_nan());
    let count = tested().count() as f64;
    tested().zip(1..).map(|(p, rank)| p * count / f64::from(rank)).reduce(f64::min)
}

/// The false discovery rate of each top list, given each entry's own chance of being false.
///
/// Equal chances get equal rates, and NaN stays NaN.
///
/// ```
/// assert_eq!(cellsift_math::stats::running_mean_fdr(&[0.5, 0.0, 0.25]), [0.25, 0.0, 0.125]);
/// ```
pub fn running_mean_fdr(chances: &[f64]) -> Vec<f64> {
    let mut rates = vec![f64::NAN; chances.len()];
    let (mut total, mut count) = (0.0, 0);
    for tied in ascending_order(chances).chunk_by(|&a, &b| chances[a] == chances[b]) {
        total += chances[tied[0]] * tied.len() as f64;
        count += tied.len();
        tied.iter().for_each(|&i| rates[i] = total / count as f64);
    }
    rates
}
