//! The prior on the size of one change.

use crate::linalg::simd::{Real, exp_bounded, ln_positive};

/// The parts of the mixture: each one's share of the tail, its mean in scales, its variance in squared scales, and
/// its fixed variance. Real fold changes fall off about exponentially, which these follow to thirty-fold.
const WIDER_PARTS: [[f64; 4]; 2] = [[5.0 / 6.0, 1.5, 4.0, 0.0], [1.0 / 6.0, 3.0, 5.0, 1.5]];

/// The size of a change on the link's scale is `centre` plus a mixture of three normal variables: one of `scale`,
/// and two wider ones that lie further from zero.
#[derive(Clone, Copy, Debug)]
pub struct Slab {
    pub centre: f64,
    pub scale: f64,
    /// The share of changes in the two wider parts.
    pub tail: f64,
}

/// The posterior of one change's distance from the slab's centre.
pub struct Tilted<T> {
    /// The log of the marginal likelihood, relative to that of a distance of zero.
    pub log_evidence: T,
    pub mean: T,
    pub variance: T,
    /// The slopes of `log_evidence` in the slab's centre, its log scale and the log odds of its tail.
    pub scores: [T; 3],
}

impl Slab {
    /// Changes of about two-fold, the size that studies are planned for.
    pub const START: Self = Self { centre: 0.6, scale: 0.35, tail: 0.12 };

    /// Modes are found under a Student prior, which is near the mixture and has no bumps. This is the
    /// precision of the normal prior that pulls as hard as it does at `distance` from the centre.
    #[inline(always)]
    pub fn precision<T: Real>(self, distance: T) -> T {
        const DF: f64 = 4.0;
        distance.constant(DF + 1.0) / (distance * distance + (DF + 1.0) * self.scale * self.scale)
    }

    /// Combines the mixture with the log likelihood `pull × distance - information × distance² / 2`, where the
    /// distance is counted away from zero.
    #[inline(always)]
    pub fn tilt<T: Real>(self, pull: T, information: T) -> Tilted<T> {
        let own = self.scale * self.scale;
        // Each part's weight, its mean, its variance that grows with the scale, and its fixed variance.
        let [wide, widest] = WIDER_PARTS
            .map(|[share, mean, scaled, fixed]| (share * self.tail, mean * self.scale, scaled * own, fixed));
        let parts = [(1.0 - self.tail, 0.0, own, 0.0), wide, widest];
        let (zero, one) = (pull.constant(0.0), pull.constant(1.0));
        let mut posteriors = [(zero, zero, zero); 3];
        for (posterior, (_, shift, scaled, fixed)) in posteriors.iter_mut().zip(parts) {
            let precision = 1.0 / (scaled + fixed);
            let (variance, pull) = (one / (information + precision), pull + shift * precision);
            *posterior =
                (pull * variance, variance, (pull * pull * variance - shift * shift * precision) * 0.5);
        }
        let highest = posteriors[0].2.at_least(posteriors[1].2).at_least(posteriors[2].2);
        let [mut total, mut mean, mut square, mut by_centre, mut by_scale, mut by_tail] = [zero; 6];
        for (j, (weight, shift, scaled, fixed)) in parts.into_iter().enumerate() {
            let (precision, (centre, variance, exponent)) = (1.0 / (scaled + fixed), posteriors[j]);
            let weight = exp_bounded(exponent - highest) * weight * (variance * precision).sqrt();
            let offset = centre - shift;
            total += weight;
            mean += weight * centre;
            square += weight * (centre * centre + variance);
            by_centre += weight * offset * precision;
            by_scale += weight
                * (((offset * offset + variance) * precision - 1.0) * scaled + offset * shift)
                * precision;
            by_tail += weight * (f64::from(j > 0) - self.tail);
        }
        let (scale, mean) = (one / total, mean / total);
        Tilted {
            log_evidence: ln_positive(total) + highest,
            mean,
            variance: square * scale - mean * mean,
            scores: [by_centre * scale, by_scale * scale, by_tail * scale],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Link::Logit;
    use crate::testing::assert_slope;

    #[test]
    fn scores_and_moments_are_slopes_of_the_evidence() {
        let slab = Slab { centre: 0.5, scale: 0.3, tail: 0.2 };
        for (pull, information) in [(0.0, 0.0), (3.0, 10.0), (-8.0, 25.0), (60.0, 30.0)] {
            let tilt = |slab: Slab, pull: f64| slab.tilt(pull, information);
            let evidence = |slab: Slab, pull: f64| tilt(slab, pull).log_evidence;
            let Tilted { mean, variance, scores: [centre, scale, tail], .. } = tilt(slab, pull);

            assert_slope(mean, |step| evidence(slab, pull + step));
            assert_slope(variance, |step| tilt(slab, pull + step).mean);
            // Moving the centre moves the point about which the likelihood is written.
            assert_slope(centre, |step| evidence(slab, pull - information * step) + pull * step);
            assert_slope(scale, |step| evidence(Slab { scale: slab.scale * step.exp(), ..slab }, pull));
            assert_slope(tail, |step| {
                evidence(Slab { tail: Logit.invert(Logit.apply(slab.tail) + step), ..slab }, pull)
            });
        }
    }
}
