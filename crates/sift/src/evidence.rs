//! Turns a pattern's likelihood under held weights into evidence: the variance moves with the mean, and is uncertain.

use super::gene::Gene;
use super::layout::Layout;
use super::link::Link;
use super::mode::Change;
use crate::linalg::simd::sum;
use crate::linalg::{combine_rows, row_products};

/// A move is followed until it halves a level, beyond which the midpoint rule fails.
const LEAST_RATIO: f64 = 0.5;
/// A pattern may beat the working fit by about one unit of log likelihood, which is that fit's tolerance.
const LEAST_DEVIANCE: f64 = -2.0;

pub struct Evidence {
    /// For each cell type, the degrees of freedom of the variance that its test rests on.
    pub df: Vec<f64>,
    /// The cell type whose change alone would explain most.
    leading: usize,
    moves: Vec<f64>,
    work: Vec<f64>,
    slopes: Vec<f64>,
    /// The shares of each sample's variance that are constant and that grow as the level, not its square.
    constant_share: Vec<f64>,
    shot_share: Vec<f64>,
}

impl Evidence {
    pub fn new(layout: &Layout) -> Self {
        let by_sample = vec![0.0; layout.samples()];
        Self {
            df: vec![0.0; layout.types()],
            leading: 0,
            moves: vec![0.0; 2 * layout.types()],
            work: by_sample.clone(),
            slopes: by_sample.clone(),
            constant_share: by_sample.clone(),
            shot_share: by_sample,
        }
    }

    pub fn prepare(&mut self, gene: &mut Gene) {
        for (df, proportions) in self.df.iter_mut().zip(gene.layout.proportions.iter_rows()) {
            *df = gene.noise.degrees_of_freedom(proportions, gene.priors);
        }
        let (noise, shot) = (&gene.noise, gene.layout.types() + 1);
        for (i, relative) in gene.priors.sample_noise.iter().enumerate() {
            let share = |j: usize| noise.sizes[j] * noise.shapes[(j, i)];
            let (constant, shot) = (share(shot + 1), share(shot) + noise.known[i]);
            let scale = relative / noise.variance[i];
            (self.constant_share[i], self.shot_share[i]) = (constant * scale, shot * scale);
        }
    }

    /// Finds the leading cell type from the score tests at no change.
    pub fn lead(&mut self, unchanged: &[Change]) {
        let gain = |&k: &usize| match unchanged[k] {
            Change::Held { score, information } => score * score / (information + 1.0),
            Change::Fitted { .. } => 0.0,
        };
        self.leading = (0..unchanged.len()).max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(0);
    }

    /// How far the fitted values move from the working fit to `levels`.
    pub fn move_to(&mut self, gene: &Gene, levels: &[f64]) -> &[f64] {
        let n = self.work.len();
        self.moves.iter_mut().zip(levels).zip(&gene.fit.levels).for_each(|((to, new), old)| *to = new - old);
        combine_rows(&self.moves, &gene.columns.values()[gene.shifts() * n..], &mut self.work);
        &self.work
    }

    /// Integrates over the uncertain variance, which gives a log likelihood Student tails.
    pub fn temper(&self, gene: &Gene, likelihood: f64) -> f64 {
        // In a gene whose noise exceeds its mean the fit may never settle, and its weights are that much in doubt.
        let scale = gene.priors.inflation[self.leading] * gene.unsettled;
        let (df, deviance) = (self.df[self.leading], 2.0 * (gene.peak - likelihood) / scale);
        // The other cell types' noise accounts for this much of the deviance.
        let others = (gene.fit.fitted_changes - 1.0).max(0.0);
        let excess = (deviance - others) / df;
        if excess > 0.0 {
            -0.5 * (df + 1.0) * excess.ln_1p()
        } else {
            -0.5 * (deviance.max(LEAST_DEVIANCE) - others)
        }
    }

    /// Whether the variance's moving with the mean is allowed for. Methylation's does not, and subjects tie the samples.
    pub fn is_skewed(gene: &Gene) -> bool {
        gene.layout.link == Link::Log && gene.layout.subjects.is_empty()
    }

    /// The likelihood with its skew `correction`, and what one Newton step has `regained` as that moves the mode.
    pub fn corrected(likelihood: f64, correction: f64, regained: f64) -> f64 {
        // One step cannot be trusted far; nor can the midpoint rule, in a gene whose noise exceeds its mean.
        let correction = correction + regained.min(correction.abs() + 1.0);
        likelihood + correction.max(-1.0 - 0.5 * likelihood.abs())
    }

    /// What the quasi-likelihood adds to the quadratic, because the variance moves with the mean: the
    /// midpoint rule on the way from the working fit to `levels`.
    pub fn skew_correction(&mut self, gene: &Gene, levels: &[f64], gradient: &mut [f64]) -> f64 {
        self.move_to(gene, levels);
        let n = self.work.len();
        let (work, slopes) = (&mut self.work[..n], &mut self.slopes[..n]);
        let (residuals, weights, skew) = (&gene.residuals[..n], &gene.noise.weights[..n], &gene.skew[..n]);
        let (constant, shot) = (&self.constant_share[..n], &self.shot_share[..n]);
        for i in 0..n {
            let (moved, square) = (work[i], 1.0 - constant[i] - shot[i]);
            let ratio = 1.0 + 0.5 * moved * skew[i];
            let ratio = if ratio > LEAST_RATIO { ratio } else { LEAST_RATIO };
            let inverse = 1.0 / (constant[i] + ratio * (shot[i] + ratio * square));
            let quadratic = moved * (residuals[i] - 0.5 * moved);
            let growth = (0.5 * shot[i] + ratio * square) * skew[i] * inverse * inverse;
            let weight = gene.trust * weights[i];
            work[i] = weight * quadratic * (inverse - 1.0);
            slopes[i] = weight * ((residuals[i] - moved) * (inverse - 1.0) - quadratic * growth);
        }
        row_products(slopes, &gene.columns.values()[gene.shifts() * n..], n, gradient);
        sum(work)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_slope, for_each_gene};

    #[test]
    fn the_skew_correction_has_its_gradient() {
        for_each_gene(Link::Log, 10, |gene| {
            let mut evidence = Evidence::new(gene.layout);
            evidence.prepare(gene);
            let mut levels = gene.fit.levels.clone();
            levels.iter_mut().zip([1.3, 0.8, 1.0, 0.9, 1.1, 1.4]).for_each(|(level, fold)| *level *= fold);
            let mut gradient = [0.0; 6];
            evidence.skew_correction(gene, &levels, &mut gradient);
            for (j, slope) in gradient.into_iter().enumerate() {
                assert_slope(slope * levels[j], |step| {
                    let mut moved = levels.clone();
                    moved[j] *= 1.0 + step;
                    evidence.skew_correction(gene, &moved, &mut [0.0; 6])
                });
            }
        });
    }
}
