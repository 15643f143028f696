//! The scale on which levels have their prior and changes are measured.

use crate::linalg::simd::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// For expression, which is positive.
    Log,
    /// For methylation, which lies between 0 and 1.
    Logit,
}

impl Link {
    #[inline(always)]
    pub fn apply<T: Real>(self, level: T) -> T {
        self.odds(level).ln()
    }

    /// The link is the logarithm of this.
    #[inline(always)]
    pub fn odds<T: Real>(self, level: T) -> T {
        match self {
            Self::Log => level,
            Self::Logit => level / (level.constant(1.0) - level),
        }
    }

    /// The level midway between two on the link's scale.
    pub fn halfway(self, low: f64, high: f64) -> f64 {
        self.of_odds((self.odds(low) * self.odds(high)).sqrt())
    }

    /// Undoes [`Self::odds`].
    pub fn of_odds(self, odds: f64) -> f64 {
        if self == Self::Log { odds } else { odds / (1.0 + odds) }
    }

    pub fn invert(self, value: f64) -> f64 {
        match self {
            Self::Log => value.exp(),
            Self::Logit => 1.0 / (1.0 + (-value).exp()),
        }
    }

    /// How far a level moves for a unit on the link's scale.
    #[inline(always)]
    pub fn slope<T: Real>(self, level: T) -> T {
        match self {
            Self::Log => level,
            Self::Logit => level * (level.constant(1.0) - level),
        }
    }

    /// The derivative of [`Self::slope`].
    #[inline(always)]
    pub fn bend<T: Real>(self, level: T) -> T {
        match self {
            Self::Log => level.constant(1.0),
            Self::Logit => level.constant(1.0) - level - level,
        }
    }

    /// The nearest level that the link can take.
    #[inline(always)]
    pub fn confine<T: Real>(self, level: T) -> T {
        match self {
            Self::Log => level.at_least(level.constant(1e-30)),
            Self::Logit => level.within(1e-6, 1.0 - 1e-6),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_slope;

    #[test]
    fn slope_and_bend_are_derivatives() {
        for link in [Link::Log, Link::Logit] {
            for level in [0.05, 0.4, 0.9] {
                assert_slope(link.slope(level), |step| link.invert(link.apply(level) + step));
                assert_slope(link.bend(level), |step| link.slope(level + step));
            }
        }
    }
}
