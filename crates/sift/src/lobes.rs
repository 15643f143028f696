//! The posterior of a change as two nearly normal distributions, one for each sign, built up from moments.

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

    /// The 95% interval. Each end lies in the outermost lobe that holds more than the tail.
    pub fn interval(&self) -> [f64; 2] {
        let tail = 0.025 * (self.0[0].weight + self.0[1].weight);
        [(0, -1.0), (1, 1.0)].map(|(side, sign)| {
            let outer = self.0[side].weight;
            let (Lobe { weight, centre, square, lean }, beyond) =
                if outer > tail { (self.0[side], tail) } else { (self.0[1 - side], tail - outer) };
            let (centre, z) = (centre / weight, sign * normal_quantile(beyond / weight));
            // Cornish and Fisher's term, with the shift of the mean from the mode.
            centre
                + z * (square / weight - centre * centre).max(0.0).sqrt()
                + lean / weight * (z * z + 2.0) / 6.0
        })
    }
}

/// The `z` with an upper tail of `tail`, to about 0.01 (Tukey's lambda approximation).
fn normal_quantile(tail: f64) -> f64 {
    4.901 * ((1.0 - tail).powf(0.14) - tail.powf(0.14))
}
