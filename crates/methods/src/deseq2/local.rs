//! Local quadratic regression (Loader, 1999), fitted at a few knots and interpolated between them.

use crate::linalg::cholesky;

/// The share of the points in each neighbourhood.
const SPAN: f64 = 0.7;
/// An interval longer than this many bandwidths is halved.
const LONGEST_GAP: f64 = 0.8;
const FEWEST_POINTS: usize = 10;
const MOST_KNOTS: usize = 200;

#[derive(Clone, Copy)]
struct Knot {
    x: f64,
    value: f64,
    slope: f64,
    bandwidth: f64,
}

pub struct LocalCurve(Vec<Knot>);

impl LocalCurve {
    /// Each point is `[x, y, weight]`. None if they are too few, or too alike in `x`.
    pub fn fit(points: &[[f64; 3]]) -> Option<Self> {
        if points.len() < FEWEST_POINTS {
            return None;
        }
        let end = |pick: fn(f64, f64) -> f64| knot(points, points.iter().map(|point| point[0]).reduce(pick)?);
        let mut knots = vec![end(f64::min)?, end(f64::max)?];
        let too_long =
            |pair: &[Knot]| pair[1].x - pair[0].x > LONGEST_GAP * pair[0].bandwidth.min(pair[1].bandwidth);
        while let Some(left) = knots.windows(2).position(too_long).filter(|_| knots.len() < MOST_KNOTS) {
            knots.insert(left + 1, knot(points, (knots[left].x + knots[left + 1].x) / 2.0)?);
        }
        Some(Self(knots))
    }

    /// Cubic between knots, and straight beyond the outer ones.
    pub fn at(&self, x: f64) -> f64 {
        let next = self.0.partition_point(|knot| knot.x < x);
        let (left, right) = (self.0[next.saturating_sub(1)], self.0[next.min(self.0.len() - 1)]);
        let width = right.x - left.x;
        if width == 0.0 {
            return left.value + left.slope * (x - left.x);
        }
        let t = (x - left.x) / width;
        left.value
            + (right.value - left.value) * t * t * (3.0 - 2.0 * t)
            + width * t * (1.0 - t) * (left.slope * (1.0 - t) - right.slope * t)
    }
}

fn knot(points: &[[f64; 3]], x: f64) -> Option<Knot> {
    let mut distances: Vec<f64> = points.iter().map(|point| (point[0] - x).abs()).collect();
    let neighbours = (points.len() as f64 * SPAN + 1e-9) as usize;
    let bandwidth = *distances.select_nth_unstable_by(neighbours - 1, f64::total_cmp).1;
    let (mut gram, mut fit) = ([0.0; 9], [0.0; 3]);
    for &[position, y, weight] in points {
        let u = (position - x) / bandwidth;
        let (weight, powers) = (weight * (1.0 - u.abs().powi(3)).max(0.0).powi(3), [1.0, u, u * u]);
        (0..9).for_each(|entry| gram[entry] += weight * powers[entry / 3] * powers[entry % 3]);
        (0..3).for_each(|i| fit[i] += weight * powers[i] * y);
    }
    cholesky::factor(&mut gram, 3);
    cholesky::solve(&gram, &mut fit);
    fit[0].is_finite().then(|| Knot { x, value: fit[0], slope: fit[1] / bandwidth, bandwidth })
}
