//! The posterior of a change as two nearly normal distributions, one for each sign, built up from moments.

use crate::linalg::simd::{Lanes, Real};

/// Sums over patterns, each times its weight.
#[derive(Clone, Copy, Default)]
struct Lobe {
    weight: f64,
    centre: f64,
    square: f64,
    lean: f64,
}

#[derive(Default)]
pub struct Lobes([Lobe; 2]);

impl Lobes {
    /// `lean` is the skewness times the standard deviation.
    pub fn add(&mut self, weight: f64, centre: f64, variance: f64, lean: f64) {
        let lobe = &mut self.0[usize::from(centre > 0.0)];
        lobe.weight += weight;
        lobe.centre += weight * centre;
        lobe.square += weight * (centre * centre + variance);
        lobe.lean += weight * lean;
    }

    pub fn mean(&self) -> f64 {
        self.0[0].centre + self.0[1].centre
    }

    pub fn mean_square(&self) -> f64 {
        self.0[0].square + self.0[1].square
    }

    /// Two 95% intervals, whose four quantiles are found at once.
    pub fn intervals(both: [&Self; 2]) -> [[f64; 2]; 2] {
        let ends: [_; 4] = std::array::from_fn(|end| both[end / 2].end(end % 2));
        let quantiles =
            normal_quantile(Lanes::from(ends.map(|(lobe, beyond)| beyond / lobe.weight))).to_array();
        let end = |end: usize, sign: f64| {
            let Lobe { weight, centre, square, lean } = ends[end].0;
            let (centre, z) = (centre / weight, sign * quantiles[end]);
            // Cornish and Fisher's term, with the shift of the mean from the mode.
            centre
                + z * (square / weight - centre * centre).max(0.0).sqrt()
                + lean / weight * (z * z + 2.0) / 6.0
        };
        [[end(0, -1.0), end(1, 1.0)], [end(2, -1.0), end(3, 1.0)]]
    }

    /// An end lies in the outermost lobe that holds more than the tail. Returns it, and its weight beyond that end.
    fn end(&self, side: usize) -> (Lobe, f64) {
        let (tail, outer) = (0.025 * (self.0[0].weight + self.0[1].weight), self.0[side].weight);
        if outer > tail { (self.0[side], tail) } else { (self.0[1 - side], tail - outer) }
    }
}

/// The `z` with an upper tail of `tail`, to about 0.01 in the range that is needed (Tukey's lambda approximation).
fn normal_quantile(tail: Lanes) -> Lanes {
    let eighth_root = |x: Lanes| x.within(0.0, 1.0).sqrt().sqrt().sqrt();
    (eighth_root(1.0 - tail) - eighth_root(tail)) * 5.36
}
