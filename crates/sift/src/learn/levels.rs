//! The priors that working fits determine: baselines, noise, samples' weights and subjects.

use super::Learner;
use crate::batch::MOST_SHARED;
use crate::design::Design;
use crate::fitter::Step;
use crate::gene::Gene;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky};
use crate::priors::{Baseline, Normal};
use crate::progress::{Cancelled, Progress};
use crate::stats::median;

/// The starting priors count as this many genes, which matters only in a study of few genes.
const IMAGINED_GENES: f64 = 5.0;
/// Precisions per gene: of the damping of the noise prior's step, and of the ties between cell types.
const DAMPING: f64 = 0.01;
const MEAN_TIE: f64 = 0.03;
const TREND_TIE: f64 = 0.3;
/// The noise's step is eased this many standard deviations of level either side of the typical gene, or of this least one.
const REACH: f64 = 1.5;
const LEAST_LEVEL_SPREAD: f64 = 0.1;
/// A step down overshoots less than a step up, and may be this much longer.
const FALL_GAIN: f64 = 1.3;
/// A sample's own noise is believed by half at this many genes, and is never taken for less than this of the usual.
const SAMPLE_DOUBT: f64 = 100.0;
const LEAST_SAMPLE_NOISE: f64 = 0.3;
/// EM steps for the subjects' share, whose variance over genes is held where it neither collapses nor says nothing.
const SHARE_STEPS: usize = 10;
const SHARE_VARIANCE: (f64, f64) = (1e-3, 0.1);

/// Sums over genes of a weight, and of that weight times a vector, its outer product and its covariance.
#[derive(Clone)]
struct Moments {
    weight: f64,
    first: Vec<f64>,
    outer: Matrix,
    covariance: Matrix,
}

impl Moments {
    /// Only the first `uncertain` values have a covariance.
    fn new(size: usize, uncertain: usize) -> Self {
        let [outer, covariance] = [size, uncertain].map(|size| Matrix::zeros(size, size));
        Self { weight: 0.0, first: vec![0.0; size], outer, covariance }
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

    fn scatter(&self, i: usize, j: usize) -> f64 {
        self.outer[(i, j)] - self.first[i] * self.first[j] / self.weight
    }

    /// EM's estimate of the covariance over `genes` genes, given the `scatter` of their estimates.
    fn spread(&self, genes: f64, start: &Normal, scatter: impl Fn(usize, usize) -> f64) -> Matrix {
        let imagined = start.covariance();
        Matrix::from_fn(imagined.rows(), imagined.rows(), |i, j| {
            (scatter(i, j) + self.covariance[(i, j)] + IMAGINED_GENES * imagined[(i, j)])
                / (genes + IMAGINED_GENES)
        })
    }

    /// EM's step for a baseline: a regression of the levels on the reference's contrasts, with one slope.
    fn baseline(&self, genes: f64, now: &Baseline, start: &Baseline) -> Baseline {
        let types = self.covariance.rows();
        let along = |first: usize| {
            let scatter = Matrix::from_fn(types, types, |i, j| self.scatter(first + i, types + j));
            dot(scatter.values(), now.spread.precision.values())
        };
        let trust = (along(0) + IMAGINED_GENES * start.trust) / (along(types) + IMAGINED_GENES);
        let centre =
            (0..types).map(|k| (self.first[k] - trust * self.first[types + k]) / self.weight).collect();
        let scatter = |i: usize, j: usize| {
            let both = self.scatter(i, types + j) + self.scatter(types + i, j);
            self.scatter(i, j) - trust * both + trust * trust * self.scatter(types + i, types + j)
        };
        Baseline { spread: Normal::new(centre, self.spread(genes, &start.spread, scatter)), trust }
    }
}

/// What working fits say about the priors.
struct Lessons {
    /// For genes without and with a reference: the baseline followed by the reference's contrasts, and their number.
    baselines: [(Moments, f64); 2],
    /// The log components' offsets from their prior mean, weighted by each power of the gene's relative level.
    noise: [Moments; 3],
    ratios: Vec<f64>,
    squared_loadings: Vec<f64>,
    scratch: Vec<f64>,
}

impl Lessons {
    fn new(Design { layout, priors, .. }: &Design) -> Self {
        Self {
            baselines: [(); 2].map(|()| (Moments::new(2 * layout.types(), layout.types()), 0.0)),
            noise: [(); 3].map(|()| Moments::new(layout.components(), layout.components())),
            ratios: vec![0.0; layout.samples()],
            squared_loadings: vec![0.0; priors.factors.count()],
            scratch: vec![0.0; 2 * layout.components()],
        }
    }

    fn add(&mut self, gene: &Gene) {
        let (Gene { fit, priors, ratios, spread, .. }, scratch) = (gene, &mut self.scratch);
        let (level, offsets, covariance) =
            (fit.level, &mut scratch[..spread.noise.len()], &spread.noise_covariance);
        (0..offsets.len()).for_each(|j| offsets[j] = spread.noise[j] - priors.noise_mean(j, level));
        if !(fit.tightness + sum(covariance) + sum(ratios)).is_finite() {
            return;
        }
        for (moments, power) in self.noise.iter_mut().zip(0..) {
            moments.add((level - priors.typical_level).powi(power), offsets, covariance);
        }
        add_scaled(&mut self.ratios, 1.0, ratios);
        add_scaled(&mut self.squared_loadings, fit.loading_tightness, &spread.squared_loadings);
        let types = gene.layout.types();
        scratch[..types].copy_from_slice(&spread.baseline);
        scratch[types..2 * types].copy_from_slice(&gene.guide.contrasts);
        let (moments, genes) = &mut self.baselines[usize::from(gene.guide.has_reference)];
        moments.add(fit.tightness, &scratch[..2 * types], &spread.baseline_covariance);
        *genes += 1.0;
    }

    fn merge(mut self, other: Self) -> Self {
        for (own, other) in self.baselines.iter_mut().zip(&other.baselines) {
            own.0.merge(&other.0);
            own.1 += other.1;
        }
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
        for _ in 0..rounds {
            let progress = progress.part(1.0 / rounds as f64);
            let blocks = self.gather(genes, Step::Improve, &progress, Lessons::new, |gene, _, lessons| {
                lessons.add(gene)
            })?;
            let lessons =
                blocks.into_iter().reduce(Lessons::merge).filter(|lessons| lessons.noise[0].weight > 0.0);
            let Some(Lessons { baselines, noise, ratios, squared_loadings, .. }) = lessons else { continue };
            let count = noise[0].weight;
            for (((moments, genes), now), start) in
                baselines.iter().zip(&mut self.priors.baselines).zip(&self.start.baselines)
            {
                if *genes > 0.0 {
                    *now = moments.baseline(*genes, now, start);
                }
            }
            self.priors.baselines[0].spread.keep_apart(self.least_contrast);
            self.priors.factors.variances = squared_loadings.iter().map(|total| total / count).collect();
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
        let reach = REACH * (moments[2].weight / moments[0].weight).sqrt().max(LEAST_LEVEL_SPREAD);
        let ease = |step: f64| step.abs().ln_1p().copysign(step) * if step < 0.0 { FALL_GAIN } else { 1.0 };
        let mut mean = priors.noise.mean.clone();
        for j in 0..size {
            let [low, high] = [-reach, reach].map(|level| ease(step[j] + level * step[size + j]));
            mean[j] += (low + high) / 2.0;
            priors.noise_trend[j] += (high - low) / (2.0 * reach);
        }
        priors.noise = Normal::new(
            mean,
            moments[0].spread(moments[0].weight, &self.start.noise, |i, j| moments[0].scatter(i, j)),
        );
    }

    fn learn_sample_noise(&mut self, mut ratios: Vec<f64>, genes: f64) {
        let (noise, trust) = (&mut self.priors.sample_noise, genes / (genes + SAMPLE_DOUBT));
        ratios.iter_mut().zip(&*noise).for_each(|(ratio, noise)| *ratio *= noise);
        let typical = median(&mut ratios.clone());
        *noise = ratios.iter().map(|ratio| (ratio / typical).powf(trust).max(LEAST_SAMPLE_NOISE)).collect();
    }

    /// The mean and variance of genes' true shares, from their noisy estimates.
    fn learn_subject_share(&mut self, genes: usize) {
        if self.layout.subjects.is_empty() {
            return;
        }
        let shares =
            self.fits[..genes].iter().map(|(_, fit)| fit.share).filter(|share| share.value.is_finite());
        for _ in 0..SHARE_STEPS {
            let (centre, spread) = self.priors.subject_share;
            let (mut total, mut offset, mut square) = (f64::MIN_POSITIVE, 0.0, 0.0);
            for share in shares.clone() {
                let weight = spread / (spread + share.variance);
                total += weight;
                offset += weight * (share.value - centre);
                square += (weight * (share.value - centre)).powi(2);
            }
            self.priors.subject_share = (
                (centre + offset / total).clamp(0.0, MOST_SHARED),
                (square / total).clamp(SHARE_VARIANCE.0, SHARE_VARIANCE.1),
            );
        }
    }
}
