//! Mends error in the proportions, when that is what the hidden factors are.
//!
//! Thousands of unchanged genes fix each sample's mix up to a linear map that all samples share. The given
//! proportions, whose errors average out, fix that map.

use super::{Learner, unseen};
use crate::fitter::Step;
use crate::gene::Gene;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{LeastSquares, Matrix, cholesky, combine_rows};
use crate::parallel;
use crate::priors::Factors;
use crate::progress::{Cancelled, Progress};
use crate::search::Search;
use crate::stats::{mean, quantile, variance};

/// The share of genes, those that look least changed, from which the mix is read.
const QUIET_SHARE: f64 = 0.75;
/// The proportions are left alone unless their errors explain this share of the hidden factors' variance,
const LEAST_EXPLAINED: f64 = 0.5;
/// and the genes explain this share of the variance of the proportions.
const LEAST_AGREEMENT: f64 = 0.7;
/// Real factors resemble the cell types enough for exact proportions to leave up to this share explained.
const USUAL_EXPLAINED: f64 = 0.2;
/// An error that the genes do not show costs this share of itself in trust,
const UNSEEN_DOUBT: f64 = 0.5;
/// and must not make the cell types seem more alike than this variance of their levels, which real tissues have.
const USUAL_CONTRAST: f64 = 0.5;

/// The map has a coefficient for each cell type, which needs this many samples.
const SAMPLES_EACH: usize = 4;
/// At most this share of a proportion's error grows with it, so that a proportion of zero still has some.
const MOST_PROPORTIONAL: f64 = 0.95;

/// One gene's fit without any change.
struct Unchanged {
    misfit: f64,
    levels: Vec<f64>,
    weights: Vec<f64>,
    /// What the hidden factors add to the fitted values, and that plus the residuals.
    hidden: Vec<f64>,
    left: Vec<f64>,
}

/// One sample's regression on the genes' levels.
struct Mix {
    information: Matrix,
    proportions: Vec<f64>,
    /// The weighted squares of the hidden factors' part, and how much of them other proportions explain.
    hidden: f64,
    explained: f64,
}

impl Learner<'_> {
    /// True if the levels were learned again; the hidden factors are then to be found again.
    pub(super) fn refine_proportions(&mut self, progress: &Progress) -> Result<bool, Cancelled> {
        let (all, given) = (self.fits.len(), self.layout.proportions.transposed());
        let mixes = self.regress_samples(progress)?;
        let explained = mixes.iter().map(|mix| mix.explained).sum::<f64>()
            / mixes.iter().map(|mix| mix.hidden).sum::<f64>();
        let Some((refined, agreement)) = reconcile(&given, &mixes) else { return Ok(false) };
        if !(explained > LEAST_EXPLAINED && agreement > LEAST_AGREEMENT) {
            return self.doubt_proportions(explained, progress);
        }
        (self.layout.proportions, self.layout.refined) = (refined.transposed(), true);
        self.priors.factors = Factors::default();
        self.learn_levels(all, 2, progress)?;
        // Levels fitted to the given proportions were flattened by their errors, so the step is taken again.
        if let Some((refined, _)) = reconcile(&given, &self.regress_samples(progress)?) {
            self.layout.proportions = refined.transposed();
        }
        self.learn_levels(all, 1, progress)?;
        Ok(true)
    }

    /// Error flattens the slopes that tell the cell types apart. True if the levels were learned again.
    fn doubt_proportions(&mut self, explained: f64, progress: &Progress) -> Result<bool, Cancelled> {
        let genes = Vec::from_iter(self.fits.iter().map(|fit| fit.0));
        // Proportions that came from the genes have errors that the genes share.
        let error =
            if self.layout.is_mix_estimated() { 0.0 } else { unseen::error(self.layout, &genes, progress)? };
        self.priors.place_trust =
            ((1.0 - explained) / (1.0 - USUAL_EXPLAINED)).min(1.0 - UNSEEN_DOUBT * error);
        if error > 0.0 {
            self.least_contrast = USUAL_CONTRAST;
            self.priors.factors = Factors::default();
            self.learn_levels(genes.len(), 2, progress)?;
        }
        Ok(error > 0.0)
    }

    fn regress_samples(&mut self, progress: &Progress) -> Result<Vec<Mix>, Cancelled> {
        let add = |gene: &Gene, search: &Search, fits: &mut Vec<Unchanged>| {
            let ([left, hidden], misfit) = search.beyond_mix(gene);
            let levels = search.levels(0)[..gene.layout.types()].to_vec();
            fits.push(Unchanged { misfit, levels, weights: gene.weights.clone(), hidden, left });
        };
        let blocks = self.gather(self.fits.len(), Step::Unchanged, progress, |_| Vec::new(), add)?;
        let mut fits: Vec<Unchanged> =
            blocks.into_iter().flatten().filter(|fit| sum(&fit.left).is_finite()).collect();
        let limit = quantile(&mut fits.iter().map(|fit| fit.misfit).collect::<Vec<_>>(), QUIET_SHARE);
        fits.retain(|fit| fit.misfit <= limit);

        let types = self.layout.types();
        let regress = |i: usize| {
            let (mut information, mut hidden) = (Matrix::zeros(types, types), 0.0);
            let (mut proportions, mut explained) = (vec![0.0; types], vec![0.0; types]);
            for Unchanged { levels, weights, hidden: part, left, .. } in &fits {
                (0..types).for_each(|k| add_scaled(information.row_mut(k), weights[i] * levels[k], levels));
                add_scaled(&mut proportions, weights[i] * left[i], levels);
                add_scaled(&mut explained, weights[i] * part[i], levels);
                hidden += weights[i] * part[i] * part[i];
            }
            let mut factor = information.clone();
            cholesky::factor(factor.values_mut(), types);
            cholesky::solve(factor.values(), &mut proportions);
            cholesky::solve_lower(factor.values(), &mut explained);
            proportions
                .iter_mut()
                .zip(self.layout.proportions.column(i))
                .for_each(|(step, now)| *step += now);
            Mix { information, proportions, hidden, explained: dot(&explained, &explained) }
        };
        Ok(parallel::map(0..self.layout.samples(), regress))
    }
}

/// Each sample's posterior proportions (in rows), and the mean share of their variance that the genes explain.
fn reconcile(given: &Matrix, mixes: &[Mix]) -> Option<(Matrix, f64)> {
    let (samples, types) = (given.rows(), given.cols());
    let scales: Vec<f64> = mixes.iter().map(|mix| sum(&mix.proportions)).collect();
    if samples < SAMPLES_EACH * types || !scales.iter().all(|&scale| scale > 0.0) {
        return None;
    }
    let seen = Matrix::from_fn(types, samples, |k, i| mixes[i].proportions[k] / scales[i]);
    let solver = LeastSquares::factor(&seen).ok()?;
    let (mut map, mut error, mut agreement) =
        (Matrix::zeros(types, types), Matrix::zeros(types, samples), 0.0);
    let (mut projection, mut fitted) = (vec![0.0; types], vec![0.0; samples]);
    for (k, given) in given.transposed().iter_rows().enumerate() {
        solver.project(given, &mut projection);
        solver.solve(&projection, map.row_mut(k));
        solver.fitted(&projection, &mut fitted);
        let squares: Vec<f64> =
            given.iter().zip(&fitted).map(|(given, fitted)| (given - fitted).powi(2)).collect();
        agreement += (1.0 - sum(&squares) / solver.residual_df() as f64 / variance(given)) / types as f64;
        error.row_mut(k).copy_from_slice(&error_variances(&squares, &fitted));
    }

    // The genes' evidence is about the unmapped proportions, so the given ones are carried over to those.
    let mut refined = Matrix::zeros(samples, types);
    for (i, Mix { information, proportions, .. }) in mixes.iter().enumerate() {
        let (mut precision, mut pull) = (information.clone(), vec![0.0; types]);
        combine_rows(proportions, information.values(), &mut pull);
        for (k, row) in map.iter_rows().enumerate() {
            let weight = 1.0 / (error[(k, i)] * scales[i] * scales[i]);
            (0..types).for_each(|j| add_scaled(precision.row_mut(j), weight * row[j], row));
            add_scaled(&mut pull, weight * given[(i, k)] * scales[i], row);
        }
        cholesky::factor(precision.values_mut(), types);
        cholesky::solve(precision.values(), &mut pull);
        refined.row_mut(i).iter_mut().zip(map.iter_rows()).for_each(|(to, row)| *to = dot(row, &pull));
    }
    let sound = sum(refined.values()).is_finite();
    refined.values_mut().iter_mut().for_each(|proportion| *proportion = proportion.max(0.0));
    sound.then_some((refined, agreement))
}

/// Fits the squared errors of one cell type as a line in its proportion, which stays positive.
fn error_variances(squares: &[f64], proportions: &[f64]) -> Vec<f64> {
    let sizes: Vec<f64> = proportions.iter().map(|proportion| proportion.max(0.0)).collect();
    let (square, size) = (mean(squares).max(1e-12), mean(&sizes).max(1e-12));
    let covariance = dot(squares, &sizes) / sizes.len() as f64 - square * size;
    let slope = (covariance / variance(&sizes).max(1e-24)).clamp(0.0, MOST_PROPORTIONAL * square / size);
    sizes.iter().map(|own| square + slope * (own - size)).collect()
}
