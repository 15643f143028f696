//! Turns a pattern's likelihood under held weights into evidence: the variance moves with the mean, and is uncertain.

use super::gene::Gene;
use super::layout::Layout;
use super::link::Link;
use super::mode::Change;
use crate::dispatch;
use crate::linalg::simd::{Real, ln_positive, sum};
use crate::linalg::vectors::Vectors;
use crate::linalg::{combine_rows_with, row_products_with};

/// A move is followed until it halves a level, beyond which the midpoint rule fails.
const LEAST_RATIO: f64 = 0.5;
/// A pattern may beat the working fit by about one unit of log likelihood, which is that fit's tolerance.
const LEAST_DEVIANCE: f64 = -2.0;

/// The cell type whose change alone would explain most, from the score tests at no change.
pub fn leading_type(unchanged: &[Change]) -> usize {
    let gain = |&k: &usize| match unchanged[k] {
        Change::Held { score, information, .. } => score * score / (information + 1.0),
        Change::Fitted { .. } => 0.0,
    };
    (0..unchanged.len()).max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(0)
}

/// Integrates over the uncertain variance, which gives a log likelihood Student tails.
pub fn temper(gene: &Gene, leading: usize, likelihood: f64) -> f64 {
    // In a gene whose noise exceeds its mean the fit may never settle, and its weights are that much in doubt.
    let scale = gene.priors.inflation[leading] * gene.unsettled;
    let (df, deviance) = (gene.df[leading], 2.0 * (gene.peak - likelihood) / scale);
    // The other cell types' noise accounts for this much of the deviance.
    let others = (gene.fit.fitted_changes - 1.0).max(0.0);
    let excess = (deviance - others) / df;
    if excess > 0.0 {
        -0.5 * (df + 1.0) * ln_positive(1.0 + excess)
    } else {
        -0.5 * (deviance.max(LEAST_DEVIANCE) - others)
    }
}

/// Whether the variance's moving with the mean is allowed for. Methylation's does not, and subjects tie the samples.
pub fn is_skewed(layout: &Layout) -> bool {
    layout.link == Link::Log && layout.subjects.is_empty()
}

/// The likelihood with its skew `correction`, and what one Newton step has `regained` as that moves the mode.
pub fn corrected(likelihood: f64, correction: f64, regained: f64) -> f64 {
    // One step cannot be trusted far; nor can the midpoint rule, in a gene whose noise exceeds its mean.
    let correction = correction + regained.min(correction.abs() + 1.0);
    likelihood + correction.max(-1.0 - 0.5 * likelihood.abs())
}

/// Scratch space for [`Self::correction`].
pub struct Skew {
    vectors: Vectors,
    moves: Vec<f64>,
    work: Vec<f64>,
    slopes: Vec<f64>,
}

impl Skew {
    pub fn new(vectors: Vectors, layout: &Layout) -> Self {
        let [moves, work, slopes] =
            [2 * layout.types(), layout.samples(), layout.samples()].map(|size| vec![0.0; size]);
        Self { vectors, moves, work, slopes }
    }

    /// What the quasi-likelihood adds to the quadratic, because the variance moves with the mean: the
    /// midpoint rule on the way from the working fit to `levels`.
    pub fn correction(&mut self, gene: &Gene, levels: &[f64], gradient: &mut [f64]) -> f64 {
        self.moves.iter_mut().zip(levels).zip(&gene.fit.levels).for_each(|((to, new), old)| *to = new - old);
        dispatch!(self.vectors, simd => {
            let n = self.work.len();
            let (work, slopes) = (&mut self.work[..n], &mut self.slopes[..n]);
            for (samples, levels, columns) in gene.runs() {
                combine_rows_with(simd, &self.moves[levels], columns, &mut work[samples]);
            }
            let (residuals, weights, skew) = (&gene.residuals[..n], &gene.weights[..n], &gene.skew[..n]);
            let (constant, shot, trust) = (&gene.constant_share[..n], &gene.shot_share[..n], gene.trust);
            for i in 0..n {
                let (moved, square) = (work[i], 1.0 - constant[i] - shot[i]);
                let ratio = (1.0 + 0.5 * moved * skew[i]).at_least(LEAST_RATIO);
                let inverse = 1.0 / (constant[i] + ratio * (shot[i] + ratio * square));
                let quadratic = moved * (residuals[i] - 0.5 * moved);
                let growth = (0.5 * shot[i] + ratio * square) * skew[i] * inverse * inverse;
                let weight = trust * weights[i];
                work[i] = weight * quadratic * (inverse - 1.0);
                slopes[i] = weight * ((residuals[i] - moved) * (inverse - 1.0) - quadratic * growth);
            }
            for (samples, levels, columns) in gene.runs() {
                row_products_with(simd, &slopes[samples.clone()], columns, samples.len(), &mut gradient[levels]);
            }
            sum(work)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_slope, for_each_gene};

    #[test]
    fn the_skew_correction_has_its_gradient() {
        for_each_gene(Link::Log, 10, |gene, _| {
            let mut skew = Skew::new(Vectors::widest(), gene.layout);
            let mut levels = gene.fit.levels.clone();
            levels.iter_mut().zip([1.3, 0.8, 1.0, 0.9, 1.1, 1.4]).for_each(|(level, fold)| *level *= fold);
            let mut gradient = [0.0; 6];
            skew.correction(gene, &levels, &mut gradient);
            for (j, slope) in gradient.into_iter().enumerate() {
                assert_slope(slope * levels[j], |step| {
                    let mut moved = levels.clone();
                    moved[j] *= 1.0 + step;
                    skew.correction(gene, &moved, &mut [0.0; 6])
                });
            }
        });
    }
}
