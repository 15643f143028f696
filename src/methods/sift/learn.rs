//! Learns the priors from a spread of the genes (empirical Bayes).

use super::factors::{self, Residuals};
use super::gene::{Fit, Gene};
use super::layout::Layout;
use super::mode::Change;
use super::patterns::Pattern;
use super::priors::{Normal, Priors, Slab};
use super::search::Search;
use super::subjects::MOST_SHARED;
use super::{Options};
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, cholesky};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, median, variance};

pub const GENES: usize = 2500;
const BLOCK: usize = 32;
/// The starting priors count as this many genes, which matters only in a study of few genes.
const IMAGINED_GENES: f64 = 5.0;

pub fn learn(layout: &Layout, options: &Options, progress: &Progress) -> Result<Priors, Cancelled> {
    let (genes, levels) = spread_of_genes(layout, progress)?;
    if genes.is_empty() {
        return progress.advance(1.0).map(|()| Priors::vague(layout, 0.0, 1.0));
    }
    let priors = Priors::vague(layout, mean(&levels), if levels.len() > 1 { variance(&levels) } else { 1.0 });
    let mut learner = Learner { layout, start: priors.clone(), priors, genes, fits: Vec::new() };
    let (before, after, searches) = (5, 4, 4);
    let round = progress.part(0.4 / (before + after) as f64);
    for _ in 0..before {
        learner.learn_noise(&round)?;
    }
    if options.hidden_factors {
        learner.find_factors(&progress.part(0.0))?;
    }
    for _ in 0..after {
        learner.learn_noise(&round)?;
    }
    for _ in 0..searches {
        learner.learn_changes(&progress.part(0.6 / searches as f64))?;
    }
    Ok(learner.priors)
}

/// Genes evenly spaced in order of their mean, which the order of the file cannot alter, and their levels.
fn spread_of_genes(layout: &Layout, progress: &Progress) -> Result<(Vec<usize>, Vec<f64>), Cancelled> {
    let expression = &layout.expression;
    let mut keys = vec![(0.0, 0.0, 0); expression.genes()];
    let scratch = || vec![0.0; layout.samples()];
    fill_blocks(&mut keys, 1, 1024, &progress.part(0.0), scratch, |values, genes, keys| {
        for (gene, key) in genes.zip(keys) {
            expression.read(gene, values);
            let varies = values.iter().any(|&value| value != values[0]);
            // Rounded, so that equal means stay equal in any order of summing.
            *key = (f64::from(mean(values) as f32), if varies { dot(values, values) } else { 0.0 }, gene);
        }
    })?;
    keys.retain(|key| key.1 > 0.0);
    keys.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let count = keys.len().min(GENES);
    let chosen = (0..count).map(|i| keys[((i as f64 + 0.5) * keys.len() as f64 / count as f64) as usize]);
    Ok(chosen.map(|(mean, _, gene)| (gene, layout.link.apply(layout.link.confine(mean)))).unzip())
}

struct Learner<'a> {
    layout: &'a Layout,
    start: Priors,
    priors: Priors,
    genes: Vec<usize>,
    fits: Vec<Fit>,
}

/// What one gene's working fit says about the priors.
struct Lesson {
    fit: Fit,
    level: f64,
    baseline: Vec<f64>,
    baseline_covariance: Matrix,
    noise_covariance: Vec<f64>,
    ratios: Vec<f64>,
    squared_loadings: Vec<f64>,
}

/// What one gene's patterns say about the priors.
struct Evidence {
    likelihoods: Vec<(Pattern, f64)>,
    /// For each pattern, the terms of [`Learner::learn_sizes`].
    terms: Vec<[f64; 7]>,
}

impl Learner<'_> {
    /// `visit`s each gene at its present fit.
    fn each_gene<T: Send, S>(
        &self,
        progress: &Progress,
        scratch: impl Fn() -> S + Sync + Send,
        visit: impl Fn(&mut Gene, &mut S) -> T + Sync + Send,
    ) -> Result<Vec<T>, Cancelled> {
        let scratch = || (Gene::new(self.layout, &self.priors), scratch());
        let blocks = map_blocks(self.genes.len(), BLOCK, progress, scratch, |(gene, scratch), range| {
            let one = |i: usize| {
                match self.fits.get(i) {
                    Some(fit) => gene.resume(self.genes[i], fit),
                    None => _ = gene.start(self.genes[i]),
                }
                visit(gene, scratch)
            };
            range.map(one).collect::<Vec<T>>()
        })?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// One round on everything that the working fits determine.
    fn learn_noise(&mut self, progress: &Progress) -> Result<(), Cancelled> {
        let components = self.layout.components();
        let lessons = self.each_gene(progress, || (), |gene, ()| {
            gene.improve();
            gene.noise.weigh(&gene.residuals, &gene.skew);
            let mut noise_covariance = vec![0.0; components * components];
            cholesky::inverse(&gene.noise.factor, components, &mut noise_covariance);
            Lesson {
                fit: gene.save(),
                level: gene.level(),
                baseline: gene.baseline.clone(),
                baseline_covariance: gene.baseline_covariance.clone(),
                noise_covariance,
                ratios: gene.noise.ratios.clone(),
                squared_loadings: gene.squared_loadings.clone(),
            }
        })?;
        let is_sound = |lesson: &&Lesson| (sum(&lesson.baseline) + sum(&lesson.ratios) + sum(lesson.baseline_covariance.values())).is_finite();
        let sound: Vec<&Lesson> = lessons.iter().filter(is_sound).collect();
        let before = self.priors.clone();
        if !sound.is_empty() {
            self.learn_baseline(&sound);
            self.learn_components(&sound);
            self.learn_samples(&sound);
        }
        let _ = before;
        self.fits = lessons.into_iter().map(|lesson| lesson.fit).collect();
        Ok(())
    }

    fn learn_baseline(&mut self, lessons: &[&Lesson]) {
        let types = self.layout.types();
        let total: f64 = lessons.iter().map(|lesson| lesson.fit.tightness).sum();
        let mut centre = vec![0.0; types];
        lessons.iter().for_each(|lesson| add_scaled(&mut centre, lesson.fit.tightness / total, &lesson.baseline));
        let mut scatter = Scatter::new(&self.start.baseline);
        for lesson in lessons {
            scatter.add(lesson.fit.tightness, |k| lesson.baseline[k] - centre[k], lesson.baseline_covariance.values());
        }
        self.priors.baseline = Normal::new(centre, scatter.covariance());
    }

    /// EM for the covariance. The mean and trend take a Newton step, as EM would take long to empty a
    /// component that the data do not have.
    fn learn_components(&mut self, lessons: &[&Lesson]) {
        let (size, priors) = (self.layout.components(), &mut self.priors);
        let precision = priors.noise.precision.clone();
        let mut scatter = Scatter::new(&self.start.noise);
        let (mut offsets, mut spreads) = (Matrix::zeros(2, size), Matrix::zeros(3, size * size));
        let mut powers = [0.0; 3];
        for lesson in lessons {
            let offset = |j: usize| lesson.fit.log_noise[j] - priors.noise_mean(j, lesson.level);
            scatter.add(1.0, offset, &lesson.noise_covariance);
            for (power, total) in powers.iter_mut().enumerate() {
                let weight = (lesson.level - priors.typical_level).powi(power as i32);
                *total += weight;
                add_scaled(spreads.row_mut(power), weight, &lesson.noise_covariance);
                if power < 2 {
                    (0..size).for_each(|j| offsets[(power, j)] += weight * offset(j));
                }
            }
        }
        let information = [0, 1, 2].map(|power| {
            let spread = Matrix::new(size, size, spreads.row(power).to_vec());
            let lost = precision.times_transposed(&precision.times_transposed(&spread));
            Matrix::from_fn(size, size, |i, j| powers[power] * precision[(i, j)] - lost[(i, j)])
        });
        let damping = [powers[0], powers[2]].map(|total| IMAGINED_GENES + 0.01 * total);
        let mut system = Matrix::from_fn(2 * size, 2 * size, |i, j| {
            information[i / size + j / size][(i % size, j % size)] + if i == j { damping[i / size] } else { 0.0 }
        });
        let mut step = offsets.times_transposed(&precision).into_values();
        cholesky::factor(system.values_mut(), 2 * size);
        cholesky::solve(system.values(), &mut step);
        for j in 0..size {
            priors.noise.mean[j] += step[j].clamp(-2.0, 2.0);
            priors.noise_trend[j] += step[size + j].clamp(-0.7, 0.7);
        }
        // The scatter is to be about the genes' own mean offset.
        let mut covariance = scatter.covariance();
        let total = powers[0] + IMAGINED_GENES;
        for (i, j) in (0..size).flat_map(|i| (0..size).map(move |j| (i, j))) {
            covariance[(i, j)] -= offsets[(0, i)] * offsets[(0, j)] / (powers[0] * total);
        }
        priors.noise = Normal::new(priors.noise.mean.clone(), covariance);
    }

    /// Each sample's noise, the sizes of the hidden factors, and the share of variance between subjects.
    fn learn_samples(&mut self, lessons: &[&Lesson]) {
        let (priors, genes) = (&mut self.priors, lessons.len() as f64);
        let mut ratios = vec![0.0; self.layout.samples()];
        lessons.iter().for_each(|lesson| add_scaled(&mut ratios, 1.0 / genes, &lesson.ratios));
        let (typical, trust) = (median(&mut ratios.clone()), genes / (genes + 100.0) * 1.0);
        for (noise, ratio) in priors.sample_noise.iter_mut().zip(ratios) {
            *noise = (*noise * ratio / typical).powf(trust).max(0.3);
        }
        let typical = median(&mut priors.sample_noise.clone());
        priors.sample_noise.iter_mut().for_each(|noise| *noise /= typical);

        priors.factor_variance.fill(0.0);
        for lesson in lessons {
            add_scaled(&mut priors.factor_variance, lesson.fit.loading_tightness / genes, &lesson.squared_loadings);
        }

        if !self.layout.subjects.is_empty() {
            for _ in 0..10 {
                let (centre, spread) = priors.subject_share;
                let (mut total, mut offset, mut square) = (0.0, 0.0, 0.0);
                for share in lessons.iter().map(|lesson| lesson.fit.share) {
                    let weight = spread / (spread + share.variance);
                    total += weight;
                    offset += weight * (share.value - centre);
                    square += (weight * (share.value - centre)).powi(2);
                }
                let centre = (centre + offset / total).clamp(0.0, MOST_SHARED);
                priors.subject_share = (centre, (square / total).clamp(1e-3, 0.1));
            }
        }
    }

    fn find_factors(&mut self, progress: &Progress) -> Result<(), Cancelled> {
        let (layout, samples) = (self.layout, self.layout.samples());
        let rows = self.each_gene(progress, || Search::new(layout.types(), samples), |gene, search| {
            gene.settle();
            let mut changes = search.fitted_changes(gene);
            let roots = gene.noise.weights.iter().map(|weight| weight.sqrt());
            let left: Vec<f64> = gene.residuals.iter().zip(roots.clone()).map(|(r, root)| r * root).collect();
            changes.iter_mut().zip(roots).for_each(|(change, root)| *change *= root);
            (left, changes, sum(&gene.noise.leverage))
        })?;
        let rows: Vec<_> = rows.into_iter().filter(|row| (sum(&row.0) + sum(&row.1)).is_finite()).collect();
        let largest_subject = layout.subjects.iter().map(Vec::len).max().unwrap_or(1);
        let residuals = Residuals {
            left: Matrix::from_rows(samples, rows.iter().map(|row| &row.0)),
            changes: Matrix::from_rows(samples, rows.iter().map(|row| &row.1)),
            df: samples as f64 - median(&mut rows.iter().map(|row| row.2).collect::<Vec<_>>()),
            design_effect: 1.0 + (largest_subject - 1) as f64 * self.priors.subject_share.0,
        };
        let (mut factors, variances) = factors::find(&residuals, progress)?;
        for factor in factors.values_mut().chunks_exact_mut(samples) {
            factor.iter_mut().zip(&self.priors.sample_noise).for_each(|(value, noise)| *value *= noise.sqrt());
        }
        (self.priors.factors, self.priors.factor_variance) = (factors, variances);
        Ok(())
    }

    /// One round on the weights of the patterns, the size of changes and the anchor.
    fn learn_changes(&mut self, progress: &Progress) -> Result<(), Cancelled> {
        let scratch = || Search::new(self.layout.types(), self.layout.samples());
        let evidence = self.each_gene(progress, scratch, |gene, search| {
            gene.settle();
            search.run(gene);
            Evidence::of(search, gene.priors.slab)
        })?;
        let likelihoods = evidence.iter().map(|gene| &gene.likelihoods[..]).filter(|patterns| !patterns.is_empty());
        self.priors.patterns.learn(likelihoods, 15);
        self.learn_sizes(&evidence);
        Ok(())
    }

    /// Newton steps for the slab's centre and the anchor, and MacKay's fixed point for the slab's scale.
    fn learn_sizes(&mut self, evidence: &[Evidence]) {
        let (priors, mut totals) = (&mut self.priors, [0.0; 7]);
        for gene in evidence {
            let weights = gene.likelihoods.iter().map(|&(pattern, likelihood)| likelihood * priors.patterns.chance(pattern));
            let total: f64 = weights.clone().sum();
            weights.zip(&gene.terms).for_each(|(weight, terms)| add_scaled(&mut totals, weight / total, terms));
        }
        let [pull, stiffness, squares, informed, lean, lean_curvature, _] = totals;
        let (Slab { centre, scale }, start) = (priors.slab, Slab::START);
        let imagined = 2.0 / start.scale.powi(2);
        let step = (pull + imagined * (start.centre - centre)) / (stiffness + imagined);
        let centre = (centre + 1.0 * step).max(0.0);
        let squares = (squares - (pull * step * scale * scale).max(0.0)).max(0.25 * squares);
        let scale = ((squares + 2.0 * start.scale.powi(2)) / (informed + 2.0)).sqrt();
        priors.slab = Slab { centre, scale: scale.max(0.15 * centre).max(0.05) };
        let step = (lean + 10.0 * (0.5 - priors.anchor)) / (0.5 * lean_curvature + 10.0);
        priors.anchor = (priors.anchor + step).clamp(0.0, 1.0);
    }
}

impl Evidence {
    fn of(search: &Search, slab: Slab) -> Self {
        let mut evidence = Self { likelihoods: Vec::new(), terms: Vec::new() };
        for (index, candidate) in search.candidates.iter().enumerate() {
            let mut terms = [0.0, 0.0, 0.0, 0.0, candidate.lean[0], candidate.lean[1], 0.0];
            for (k, change) in search.changes(index).iter().enumerate() {
                let Change::Fitted { size, variance, .. } = *change else { continue };
                let distance = size * candidate.pattern.sign(k) - slab.centre;
                let precision = slab.precision(distance);
                let informed = (1.0 - variance * precision).max(0.0);
                let square = precision * (distance * slab.scale).powi(2);
                add_scaled(&mut terms[..4], 1.0, &[precision * distance, precision * informed, square, informed]);
            }
            if candidate.log_posterior > search.best - 12.0 && sum(&terms).is_finite() {
                evidence.likelihoods.push((candidate.pattern, (candidate.log_evidence - search.best).exp()));
                evidence.terms.push(terms);
            }
        }
        evidence
    }
}

/// The sum of genes' expected outer products about a mean.
struct Scatter {
    sum: Matrix,
    genes: f64,
}

impl Scatter {
    fn new(start: &Normal) -> Self {
        // Inverting the precision gives the covariance back.
        let mut sum = Normal::new(start.mean.clone(), start.precision.clone()).precision;
        sum.values_mut().iter_mut().for_each(|entry| *entry *= IMAGINED_GENES);
        Self { sum, genes: IMAGINED_GENES }
    }

    fn add(&mut self, weight: f64, offset: impl Fn(usize) -> f64, covariance: &[f64]) {
        let size = self.sum.rows();
        for (i, covariance) in covariance.chunks_exact(size).enumerate() {
            let (row, own) = (self.sum.row_mut(i), offset(i));
            (0..size).for_each(|j| row[j] += weight * (own * offset(j) + covariance[j]));
        }
        self.genes += 1.0;
    }

    fn covariance(mut self) -> Matrix {
        self.sum.values_mut().iter_mut().for_each(|entry| *entry /= self.genes);
        self.sum
    }
}
