//! Moving genes into and out of vector lanes. A gene's arithmetic never depends on its neighbours.

use std::ops::Range;

use crate::linalg::simd::{LANES, Lanes};
use crate::study::Expression;

/// `genes` cut into runs that each fill the lanes; the last may be short.
pub fn lane_groups(genes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    genes.clone().step_by(LANES).map(move |first| first..genes.end.min(first + LANES))
}

/// Puts a gene in each lane of `out`, a vector for each sample. `scratch` has room for `LANES` genes.
pub fn read_lanes(expression: &Expression, genes: Range<usize>, scratch: &mut [f64], out: &mut [Lanes]) {
    gather(expression.read_block(genes, scratch), out);
}

/// Puts each of up to `LANES` rows, all as long as `out`, in a lane. Spare lanes repeat the last row.
#[inline]
pub fn gather(rows: &[f64], out: &mut [Lanes]) {
    let length = out.len();
    let rows: [_; LANES] =
        std::array::from_fn(|lane| &rows[(lane * length).min(rows.len() - length)..][..length]);
    out.iter_mut().enumerate().for_each(|(i, out)| *out = Lanes::from_array(rows.map(|row| row[i])));
}

/// The inverse of [`gather`].
#[inline]
pub fn scatter(values: &[Lanes], rows: &mut [f64]) {
    rows.chunks_exact_mut(values.len()).enumerate().for_each(|(lane, row)| extract(values, lane, row));
}

#[inline]
pub fn extract(values: &[Lanes], lane: usize, out: &mut [f64]) {
    out.iter_mut().zip(values).for_each(|(out, value)| *out = value.as_array()[lane]);
}

#[inline]
pub fn insert(values: &[f64], lane: usize, out: &mut [Lanes]) {
    out.iter_mut().zip(values).for_each(|(out, &value)| out.as_mut_array()[lane] = value);
}

#[inline]
pub fn lane_sum(values: impl IntoIterator<Item = Lanes>) -> Lanes {
    values.into_iter().fold(Lanes::ZERO, |sum, value| sum + value)
}

#[inline]
pub fn lane_dot(a: &[Lanes], b: &[Lanes]) -> Lanes {
    lane_sum(a.iter().zip(b).map(|(&a, &b)| a * b))
}

/// `out[i] = function(a[i], b[i])`.
#[inline]
pub fn zip_into(out: &mut [Lanes], a: &[Lanes], b: &[Lanes], function: impl Fn(Lanes, Lanes) -> Lanes) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = function(a, b));
}

pub fn zeros(length: usize) -> Vec<Lanes> {
    vec![Lanes::ZERO; length]
}
