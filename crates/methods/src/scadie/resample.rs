//! The covariance of the differences between groups, from the jackknife or the bootstrap.

use rand::RngExt;
use rand::seq::index;

use super::fit::{Fit, Model};
use super::groups::Group;
use super::panel::{Panel, WIDTH};
use super::{Errors, Options};
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::random::stream;

/// Refits run side by side only while their working values stay below this many bytes.
const SIDE_BY_SIDE_BYTES: usize = 48 << 20;

enum Refit {
    /// Without one sample of one group.
    Without { group: usize, sample: usize },
    /// Without the sample at this position in every group.
    WithoutPosition(usize),
    /// The resample with this number.
    Resample(usize),
}

/// Refits whose variance, times `factor`, is one term of the covariance.
pub struct Series {
    refits: Vec<Refit>,
    factor: f64,
}

impl Series {
    pub fn refits(&self) -> usize {
        self.refits.len()
    }
}

pub fn smallest(groups: &[Group]) -> usize {
    groups.iter().map(|group| group.samples.len()).min().unwrap_or(0)
}

pub fn plan(groups: &[Group], options: &Options) -> Vec<Series> {
    // Leaves out some or all of `size` units, out of `total` in the study.
    let jackknife = |name: &str, size: usize, total: usize, refit: &dyn Fn(usize) -> Refit| {
        let share = options.max_refits.map_or(1.0, |most| f64::from(most) / total as f64);
        let amount = ((share * size as f64).round() as usize).max(2).min(size);
        let mut chosen = index::sample(&mut stream(options.seed, name, 0), size, amount).into_vec();
        chosen.sort_unstable();
        Series {
            refits: chosen.into_iter().map(refit).collect(),
            factor: (size as f64 - 1.0).powi(2) / size as f64,
        }
    };
    match options.errors {
        Errors::Jackknife => {
            let total = groups.iter().map(|group| group.samples.len()).sum();
            let series = |(group, Group { name, samples, .. }): (usize, &Group)| {
                jackknife(name, samples.len(), total, &|sample| Refit::Without { group, sample })
            };
            groups.iter().enumerate().map(series).collect()
        }
        Errors::PairedJackknife => {
            vec![jackknife("positions", smallest(groups), smallest(groups), &Refit::WithoutPosition)]
        }
        Errors::Bootstrap => {
            vec![Series {
                refits: (0..options.resamples as usize).map(Refit::Resample).collect(),
                factor: 1.0,
            }]
        }
        Errors::None => Vec::new(),
    }
}

impl Refit {
    fn counts(&self, model: &Model, groups: &[Group]) -> Vec<Vec<f64>> {
        let mut all = model.everyone();
        match *self {
            Self::Without { group, sample } => all[group][sample] = 0.0,
            Self::WithoutPosition(sample) => all.iter_mut().for_each(|counts| counts[sample] = 0.0),
            Self::Resample(number) => {
                for (counts, group) in all.iter_mut().zip(groups) {
                    let (stream, size) = (&mut stream(model.options.seed, &group.name, number), counts.len());
                    counts.fill(0.0);
                    (0..size).for_each(|_| counts[stream.random_range(0..size)] += 1.0);
                }
            }
        }
        all
    }
}

/// The position of entry `(i, j)`, `j ≤ i`, in a packed lower triangle.
pub fn triangle(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

/// The covariance of the first `contrasts` groups' differences from the reference.
///
/// It has a row for each entry of the [`triangle`] and cell type.
pub fn covariance(
    model: &Model,
    groups: &[Group],
    full: &Fit,
    plan: &[Series],
    contrasts: usize,
    progress: &Progress,
) -> Result<Panel, Cancelled> {
    let (blocks, types) = (full.profiles.blocks(), model.types());
    let refit_bytes = 4 * size_of::<f64>() * WIDTH * types * groups.len();
    let at_once =
        (SIDE_BY_SIDE_BYTES / refit_bytes / blocks.max(1)).clamp(1, 4 * rayon::current_num_threads());
    let fraction = 1.0 / plan.iter().map(Series::refits).sum::<usize>() as f64;
    let mut covariance = Panel::zeros(blocks, triangle(contrasts, 0) * types);
    for series in plan {
        let mut moments =
            Moments { means: Panel::zeros(blocks, contrasts * types), seen: 0.0, contrasts, types };
        for batch in series.refits.chunks(at_once) {
            let refit = |(): &mut (), refit: &Refit| {
                let profiles = model.fit(&refit.counts(model, groups), Some(full))?.profiles;
                progress.advance(fraction).map(|()| profiles)
            };
            let profiles = parallel::try_map(batch.iter(), || (), refit)?;
            moments.add(&profiles, series.factor / (series.refits() as f64 - 1.0), &mut covariance);
        }
    }
    Ok(covariance)
}

/// Welford's running moments, so that no refit has to be kept.
struct Moments {
    means: Panel,
    seen: f64,
    contrasts: usize,
    types: usize,
}

impl Moments {
    fn add(&mut self, refits: &[Panel], factor: f64, covariance: &mut Panel) {
        let (size, contrasts, before) = (self.types * WIDTH, self.contrasts, self.seen);
        let tasks = self.means.tasks().zip(covariance.tasks());
        let scratch = || vec![0.0; contrasts * size];
        let add_block = |steps: &mut [f64], block: usize, means: &mut [f64], covariance: &mut [f64]| {
            for (position, profiles) in refits.iter().enumerate() {
                let seen = before + position as f64 + 1.0;
                let (reference, tested) = profiles.block(block).split_at(size);
                let rows = steps.chunks_mut(size).zip(means.chunks_mut(size)).zip(tested.chunks(size));
                for ((steps, means), tested) in rows {
                    for (((step, mean), tested), reference) in
                        steps.iter_mut().zip(means).zip(tested).zip(reference)
                    {
                        *step = tested - reference - *mean;
                        *mean += *step * (1.0 / seen);
                    }
                }
                let weight = factor * (seen - 1.0) / seen;
                for (i, j) in (0..contrasts).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                    let sums = covariance[triangle(i, j) * size..][..size].iter_mut();
                    let pairs = steps[i * size..].iter().zip(&steps[j * size..]);
                    sums.zip(pairs).for_each(|(sum, (a, b))| *sum += weight * a * b);
                }
            }
        };
        parallel::for_each_with(tasks, scratch, |steps, (means, covariances)| {
            for ((block, means), (_, covariance)) in means.zip(covariances) {
                add_block(steps, block, means, covariance);
            }
        });
        self.seen += refits.len() as f64;
    }
}
