//! One gene and its working fit, in which every cell type may change. A [`batch`](crate::batch) makes that fit.
//! It settles the weights, and leaves the likelihood as a quadratic in the levels, with covariates, hidden factors
//! and subjects integrated out.

mod fit;
mod guide;

use std::ops::Range;

pub use self::fit::{Fit, Share, Spread};
use self::guide::Guide;
use super::design::Design;
use super::layout::Layout;
use super::priors::Priors;
use super::quadratic::Quadratic;
use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, cholesky, combine_rows};
use crate::stats::mean_of_present;

pub struct Gene<'a> {
    pub design: &'a Design<'a>,
    pub layout: &'a Layout,
    pub priors: &'a Priors,
    pub index: usize,
    /// NaN where one is missing.
    pub values: Vec<f64>,
    pub guide: Guide,
    pub fit: Fit,
    /// The rounds that it has had on its way to settling.
    pub rounds: usize,

    // Left by a round of improvement.
    pub spread: Spread,
    /// Squared residuals over their variance, with outliers cut back and leverage added.
    pub ratios: Vec<f64>,

    // Left once the fit has settled.
    pub residuals: Vec<f64>,
    /// One over the variance, and less for an outlier.
    pub weights: Vec<f64>,
    /// The link's slope at each fitted value, and for skewed noise one over that value.
    pub slopes: Vec<f64>,
    pub skew: Vec<f64>,
    /// The shares of each sample's variance that are constant and that grow as the level, not its square.
    pub constant_share: Vec<f64>,
    pub shot_share: Vec<f64>,
    /// For each cell type, the degrees of freedom of the variance that its test rests on.
    pub df: Vec<f64>,
    /// If there are shifts: how the fitted values move with each level, as the shifts follow it.
    pub columns: Matrix,
    /// How far the loadings give way to each level, and then how far the residuals move them.
    pub loadings_follow: Matrix,
    pub quadratic: Quadratic,
    pub mode: Mode,
    /// The quadratic's log likelihood at its mode: near zero.
    pub peak: f64,
    /// The log likelihood that the working fit still had to gain, and at least 1.
    pub unsettled: f64,
    /// The share of the data's evidence for a change that the programmes' chance imbalance leaves.
    pub trust: f64,
    /// The gene's typical variance on the link's scale.
    pub relative_noise: f64,
}

/// The quadratic's posterior mode with every cell type changing.
pub struct Mode {
    pub levels: Vec<f64>,
    /// The link's slopes, and the Cholesky factor of the posterior precision on the link's scale.
    pub slopes: Vec<f64>,
    pub factor: Vec<f64>,
}

impl Mode {
    /// The posterior variance of a function with these `slopes` in the levels, which are used up.
    pub fn variance_of(&self, slopes: &mut [f64]) -> f64 {
        slopes.iter_mut().zip(&self.slopes).for_each(|(slope, own)| *slope *= own);
        cholesky::solve_lower(&self.factor, slopes);
        dot(slopes, slopes)
    }
}

impl<'a> Gene<'a> {
    pub fn new(design: &'a Design) -> Self {
        let (&Design { layout, priors, .. }, shifts) = (design, design.shifts());
        let (types, by_sample) = (layout.types(), || vec![0.0; layout.samples()]);
        let [levels, slopes, factor] = [2 * types, 2 * types, 4 * types * types].map(|size| vec![0.0; size]);
        Self {
            design,
            layout,
            priors,
            index: 0,
            values: by_sample(),
            guide: Guide::new(types),
            fit: Fit::filled(design, 0.0),
            rounds: 0,
            spread: Spread::filled(design, 0.0),
            ratios: by_sample(),
            residuals: by_sample(),
            weights: by_sample(),
            slopes: by_sample(),
            skew: by_sample(),
            constant_share: by_sample(),
            shot_share: by_sample(),
            df: vec![0.0; types],
            columns: Matrix::zeros(2 * types * shifts.min(1), layout.samples()),
            loadings_follow: Matrix::zeros(2 * types + 1, priors.factors.count()),
            quadratic: Quadratic::new(types),
            mode: Mode { levels, slopes, factor },
            peak: 0.0,
            unsettled: 1.0,
            trust: 1.0,
            relative_noise: 0.0,
        }
    }

    pub fn load(&mut self, gene: usize) {
        (self.index, self.rounds) = (gene, 0);
        self.guide.load(gene, self.layout, self.priors);
        self.layout.expression.read(gene, &mut self.values);
    }

    /// Sets the fit to the gene's mean and to the priors.
    pub fn reset(&mut self) {
        let Self { fit, priors, layout, values, .. } = self;
        fit.mean = layout.link.confine(mean_of_present(values));
        fit.level = layout.link.apply(fit.mean);
        fit.levels.fill(fit.mean);
        fit.shifts.fill(0.0);
        fit.log_noise.iter_mut().enumerate().for_each(|(j, log)| *log = priors.noise_mean(j, fit.level));
        fit.leverage.clear();
        (fit.tightness, fit.loading_tightness, fit.known_levels) = (1.0, 1.0, 1.0);
        fit.share = Share { value: 0.0, variance: f64::INFINITY, worth: 1.0 };
    }

    /// How the fitted values move with each level, as the shifts follow it.
    #[inline]
    fn level_columns(&self) -> &[f64] {
        match self.design.shifts() {
            0 => self.design.level_columns.values(),
            _ => self.columns.values(),
        }
    }

    /// [`Self::level_columns`] without their zeros: runs of samples, each with the levels that move them and how.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>, &[f64])> {
        let (n, types) = (self.values.len(), self.df.len());
        let runs = match &self.design.sides {
            Some((first, [low, high])) if self.design.shifts() == 0 => [
                Some((0..*first, 0..types, low.values())),
                Some((*first..n, types..2 * types, high.values())),
            ],
            _ => [Some((0..n, 0..2 * types, self.level_columns())), None],
        };
        runs.into_iter().flatten()
    }

    /// How far the fitted values move from the working fit to `levels`.
    pub fn moved_to(&self, levels: &[f64]) -> Vec<f64> {
        let moves = Vec::from_iter(levels.iter().zip(&self.fit.levels).map(|(new, old)| new - old));
        let mut moved = vec![0.0; self.values.len()];
        combine_rows(&moves, self.level_columns(), &mut moved);
        moved
    }

    /// What the hidden factors would add to each fitted value if the levels were `levels`.
    pub fn hidden_part(&self, levels: &[f64]) -> Vec<f64> {
        let moves: Vec<f64> =
            self.fit.levels.iter().zip(levels).map(|(old, new)| old - new).chain([1.0]).collect();
        let (mut loadings, mut part) = (vec![0.0; self.priors.factors.count()], vec![0.0; self.values.len()]);
        combine_rows(&moves, self.loadings_follow.values(), &mut loadings);
        add_scaled(&mut loadings, 1.0, &self.fit.shifts[self.design.covariates()..]);
        combine_rows(&loadings, self.priors.factors.scores.values(), &mut part);
        part.iter_mut().zip(&self.slopes).for_each(|(part, slope)| *part *= slope);
        part
    }
}
