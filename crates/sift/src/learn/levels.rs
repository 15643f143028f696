//! The priors that working fits determine: baselines, noise, samples' weights and subjects.

use super::Learner;
use crate::gene::Gene;
use crate::linalg::simd::{add_scaled, sum};
use crate::linalg::{Matrix, cholesky};
use crate::priors::Normal;
use crate::progress::{Cancelled, Progress};
use crate::stats::median;
use crate::subjects::MOST_SHARED;

/// The starting priors count as this many genes, which matters only in a study of few genes.
const IMAGINED_GENES: f64 = 5.0;
/// Precisions per gene: of the damping of the noise prior's step, and of the ties between cell types.
const DAMPING: f64 = 0.01;
const MEAN_TIE: f64 = 0.03;
const TREND_TIE: f64 = 0.3;

/// Sums over genes of a weight, and of that weight times a vector, its outer product and its covariance.
#[derive(Clone)]
struct Moments {
    weight: f64,
    first: Vec<f64>,
    outer: Matrix,
    covariance: Matrix,
}

impl Moments {
    fn new(size: usize) -> Self {
        let square = Matrix::zeros(size, size);
        Self { weight: 0.0, first: vec![0.0; size], outer: square.clone(), covariance: square }
    }

    fn add(&mut self, weight: f64, values: &[f64], covariance: &[f64]) {
        self.weight += weight;
        add_scaled(&mut self.first, weight, values);
        values
            .iter()
            .enumerate()
            .for_each(|(i, value)| add_scaled(self.outer.row_mut(i), weight * value, values));
        add_scaled(self.covariance.values_mut(), weight, covariance);
    }

    fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        add_scaled(&mut self.first, 1.0, &other.first);
        add_scaled(self.outer.values_mut(), 1.0, other.outer.values());
        add_scaled(self.covariance.values_mut(), 1.0, other.covariance.values());
    }

    /// EM's estimate of the covariance over `genes` genes.
    fn spread(&self, genes: f64, start: &Normal) -> Matrix {
        let imagined = start.covariance();
        Matrix::from_fn(self.first.len(), self.first.len(), |i, j| {
            let scatter = self.outer[(i, j)] - self.first[i] * self.first[j] / self.weight;
            (scatter + self.covariance[(i, j)] + IMAGINED_GENES * imagined[(i, j)]) / (genes + IMAGINED_GENES)
        })
    }
}

/// What working fits say about the priors.
struct Lessons {
    baseline: Moments,
    /// The log components' offsets from their prior mean, weighted by each power of the gene's relative level.
    noise: [Moments; 3],
    ratios: Vec<f64>,
    squared_loadings: Vec<f64>,
}

impl Lessons {
    fn new(gene: &Gene) -> Self {
        Self {
            baseline: Moments::new(gene.layout.types()),
            noise: [(); 3].map(|()| Moments::new(gene.layout.components())),
            ratios: vec![0.0; gene.layout.samples()],
            squared_loadings: vec![0.0; gene.priors.factors.rows()],
        }
    }

    fn add(&mut self, gene: &Gene, scratch: &mut [f64]) {
        let (Gene { fit, priors, noise, spread, .. }, level) = (gene, gene.level());
        let (offsets, covariance) = scratch.split_at_mut(fit.log_noise.len());
        (0..offsets.len()).for_each(|j| offsets[j] = noise.target[j] - priors.noise_mean(j, level));
        cholesky::inverse(&noise.factor, offsets.len(), covariance);
        if !(fit.tightness + sum(covariance) + sum(&noise.ratios)).is_finite() {
            return;
        }
        self.baseline.add(fit.tightness, &spread.baseline, spread.baseline_covariance.values());
        for (moments, power) in self.noise.iter_mut().zip(0..) {
            moments.add((level - priors.typical_level).powi(power), offsets, covariance);
        }
        add_scaled(&mut self.ratios, 1.0, &noise.ratios);
        add_scaled(&mut self.squared_loadings, fit.loading_tightness, &spread.squared_loadings);
    }

    fn merge(mut self, other: Self) -> Self {
        self.baseline.merge(&other.baseline);
        self.noise.iter_mut().zip(&other.noise).for_each(|(own, other)| own.merge(other));
        add_scaled(&mut self.ratios, 1.0, &other.ratios);
        add_scaled(&mut self.squared_loadings, 1.0, &other.squared_loadings);
        self
    }
}

impl Learner<'_> {
    pub(super) fn learn_levels(
        &mut self,
        genes: usize,
        rounds: usize,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        let size = self.layout.components();
        for _ in 0..rounds {
            let (progress, scratch) =
                (progress.part(1.0 / rounds as f64), |_: &_| vec![0.0; size + size * size]);
            let blocks = self.gather(genes, &progress, scratch, Lessons::new, |gene, scratch, lessons| {
                gene.improve();
                lessons.add(gene, scratch);
            })?;
            let lessons =
                blocks.into_iter().reduce(Lessons::merge).filter(|lessons| lessons.noise[0].weight > 0.0);
            let Some(Lessons { baseline, noise, ratios, squared_loadings }) = lessons else { continue };
            let count = noise[0].weight;
            let centre = baseline.first.iter().map(|total| total / baseline.weight).collect();
            self.priors.baseline = Normal::new(centre, baseline.spread(count, &self.start.baseline));
            self.priors.factor_variance = squared_loadings.iter().map(|total| total / count).collect();
            self.learn_components(&noise);

            self.learn_sample_noise(ratios, count);
            self.learn_subject_share(genes);
        }
        Ok(())
    }

    /// EM for the covariance. The mean and trend take a Newton step, as EM would take long to empty a
    /// component that the data do not have.
    fn learn_components(&mut self, moments: &[Moments; 3]) {
        let (size, priors) = (self.layout.components(), &mut self.priors);
        let precision = &priors.noise.precision;
        let information = moments.each_ref().map(|moments| {
            let lost = precision.times_transposed(&precision.times_transposed(&moments.covariance));
            Matrix::from_fn(size, size, |i, j| moments.weight * precision[(i, j)] - lost[(i, j)])
        });
        let damping = [0, 2].map(|power| IMAGINED_GENES + DAMPING * moments[power].weight);
        let mut system = Matrix::from_fn(2 * size, 2 * size, |i, j| {
            information[i / size + j / size][(i % size, j % size)]
                + if i == j { damping[i / size] } else { 0.0 }
        });
        let offsets = Matrix::from_rows(size, [&moments[0].first, &moments[1].first]);
        let mut step = offsets.times_transposed(precision).into_values();
        // Where the data say little, one cell type could take all the noise, so the types are tied together.
        let types = self.layout.types();
        let ties = [
            (0, &priors.noise.mean, MEAN_TIE * moments[0].weight),
            (size, &priors.noise_trend, TREND_TIE * moments[2].weight),
        ];
        for (first, values, strength) in ties {
            for (k, j) in (0..types).flat_map(|k| (0..types).map(move |j| (k, j))) {
                let tie = strength * (f64::from(k == j) - 1.0 / types as f64);
                system[(first + k, first + j)] += tie;
                step[first + k] -= tie * values[j];
            }
        }
        (0..size).for_each(|j| step[size + j] -= damping[1] * priors.noise_trend[j]);
        cholesky::factor(system.values_mut(), 2 * size);
        cholesky::solve(system.values(), &mut step);

        // A long step on a logarithm overshoots, most of all upwards, so it is eased at a low and a high level.
        let reach = 1.5 * (moments[2].weight / moments[0].weight).sqrt().max(0.1);
        let ease = |step: f64| step.abs().ln_1p().copysign(step) * if step < 0.0 { 1.3 } else { 1.0 };
        let mut mean = priors.noise.mean.clone();
        for j in 0..size {
            let [low, high] = [-reach, reach].map(|level| ease(step[j] + level * step[size + j]));
            mean[j] += (low + high) / 2.0;
            priors.noise_trend[j] += (high - low) / (2.0 * reach);
        }
        priors.noise = Normal::new(mean, moments[0].spread(moments[0].weight, &self.start.noise));
    }

    fn learn_sample_noise(&mut self, mut ratios: Vec<f64>, genes: f64) {
        const LEAST: f64 = 0.3;
        let (noise, trust) = (&mut self.priors.sample_noise, genes / (genes + 100.0));
        ratios.iter_mut().zip(&*noise).for_each(|(ratio, noise)| *ratio *= noise);
        let typical = median(&mut ratios.clone());
        *noise = ratios.iter().map(|ratio| (ratio / typical).powf(trust).max(LEAST)).collect();
    }

    /// The mean and variance of genes' true shares, from their noisy estimates.
    fn learn_subject_share(&mut self, genes: usize) {
        if self.layout.subjects.is_empty() {
            return;
        }
        let shares =
            self.fits[..genes].iter().map(|(_, fit)| fit.share).filter(|share| share.value.is_finite());
        for _ in 0..10 {
            let (centre, spread) = self.priors.subject_share;
            let (mut total, mut offset, mut square) = (f64::MIN_POSITIVE, 0.0, 0.0);
            for share in shares.clone() {
                let weight = spread / (spread + share.variance);
                total += weight;
                offset += weight * (share.value - centre);
                square += (weight * (share.value - centre)).powi(2);
            }
            self.priors.subject_share =
                ((centre + offset / total).clamp(0.0, MOST_SHARED), (square / total).clamp(1e-3, 0.1));
        }
    }
}
