//! Each gene's variance in each sample, as a sum of components with a prior on their logarithms.

use super::Value;
use crate::design::{Design, Slot, TILE, Tile};
use crate::gene::Fit;
use crate::lanes::{add_inner, add_products, add_weighted};
use crate::linalg::cholesky;
use crate::linalg::simd::{Real, exp_bounded, ln_positive};
use crate::linalg::vectors::{Simd, Wide};
use crate::vectorised;

/// A residual beyond this many standard deviations loses weight.
const OUTLIER: f64 = 3.0;
/// Skewed noise reaches further before it is an outlier, by this many times its coefficient of variation.
const SKEW_REACH: f64 = 2.0;
/// The first rescaling shrinks the noise to no less than this, as the first fit flatters it.
const LEAST_RESCALE: f64 = 0.3;
/// The longest step down of a log size. Further, and the component could never come back.
const LONGEST_FALL: f64 = 2.0;
/// Degrees of freedom are held where Student's distribution has a variance, and is not yet normal to rounding.
const DF_RANGE: (f64, f64) = (2.0, 1e4);

pub struct Noise<S: Simd> {
    simd: S,
    /// For each tile, each component's variance for a size of 1.
    pub shapes: Vec<Tile<Wide<S>>>,
    /// The components' sizes.
    pub sizes: Vec<Wide<S>>,
    /// The Cholesky factor of the posterior precision of the log sizes.
    pub factor: Vec<Wide<S>>,
    /// Where the last scoring step aimed, before it was eased.
    pub target: Vec<Wide<S>>,
    step: Vec<Wide<S>>,
    every: Vec<usize>,
}

impl<S: Simd> Value<S> {
    /// The squared residual over its variance, and the sample's weight, both cut back for an outlier.
    #[inline(always)]
    pub fn tamed(&self) -> [Wide<S>; 2] {
        let ratio = self.residual * self.residual * self.precision;
        if !ratio.above(ratio.constant(OUTLIER * OUTLIER)).any() {
            return [ratio, self.precision];
        }
        // `skew` times the standard deviation is the coefficient of variation, or 0 for noise that is not skewed.
        let limit = self.skew * self.variance.sqrt() * SKEW_REACH + OUTLIER;
        let (most, is_outlier) = (limit * limit, ratio.above(limit * limit));
        [is_outlier.select(most, ratio), is_outlier.select(self.precision * most / ratio, self.precision)]
    }
}

/// Sets one tile's variances and precisions.
#[inline(always)]
pub fn total<S: Simd>(
    values: &mut Tile<Value<S>>,
    slots: &Tile<Slot>,
    shapes: &[Tile<Wide<S>>],
    sizes: &[Wide<S>],
) {
    let mut sums = [values[0].known, values[1].known, values[2].known, values[3].known];
    for (shapes, &size) in shapes.iter().zip(sizes) {
        for sample in 0..TILE {
            sums[sample] = shapes[sample].times_plus(size, sums[sample]);
        }
    }
    for sample in 0..TILE {
        let (value, variance) = (&mut values[sample], sums[sample] * slots[sample].relative);
        value.variance = variance;
        value.precision = value.value.is_number().select(1.0 / variance, variance.constant(0.0));
    }
}

impl<S: Simd> Noise<S> {
    pub fn new(simd: S, design: &Design) -> Self {
        let (components, zero) = (design.layout.components(), Wide::splat(simd, 0.0));
        let [sizes, target, step] = [(); 3].map(|()| vec![zero; components]);
        Self {
            simd,
            shapes: vec![[zero; TILE]; components * design.tiles.len()],
            factor: vec![zero; components * components],
            every: (0..components).collect(),
            sizes,
            target,
            step,
        }
    }

    pub fn set_sizes(&mut self, log_sizes: &[Wide<S>]) {
        vectorised!(self.simd, {
            for (size, &log) in self.sizes.iter_mut().zip(log_sizes) {
                *size = exp_bounded(log);
            }
        });
    }

    /// Sets the variances for new sizes, and the weights.
    pub fn weigh(&mut self, values: &mut [Value<S>], log_sizes: &[Wide<S>], design: &Design) {
        self.set_sizes(log_sizes);
        vectorised!(self.simd, {
            let (sizes, slots) = (&self.sizes[..], design.slots.as_chunks().0);
            let tiles = values.as_chunks_mut().0.iter_mut().zip(slots);
            for ((values, slots), shapes) in tiles.zip(self.shapes.chunks_exact(sizes.len())) {
                total(values, slots, shapes, sizes);
                for value in values {
                    value.weight = value.tamed()[1];
                }
            }
        });
    }

    /// Scales all components alike to the size of the residuals: a start for [`Self::improve`].
    pub fn rescale(&self, values: &[Value<S>], log_sizes: &mut [Wide<S>], samples: usize) {
        vectorised!(self.simd, {
            let zero = Wide::splat(self.simd, 0.0);
            let (mut excess, mut unknown) = (zero, zero);
            for Value { value, residual, known, precision, leverage, .. } in values {
                let (is_present, free) = (value.is_number(), 1.0 - *leverage);
                excess += is_present.select(*residual * *residual * *precision - free, zero);
                unknown += is_present.select((1.0 - *known * *precision).at_least(zero) * free, zero);
            }
            let scale = excess / (unknown + 0.5 * (samples as f64).sqrt()) + 1.0;
            let shift = scale.at_least(zero.constant(LEAST_RESCALE)).ln();
            for log in log_sizes {
                *log += shift;
            }
        });
    }

    /// One scoring step on the log sizes. Returns its squared length in posterior standard deviations.
    pub fn improve(&mut self, values: &[Value<S>], fit: &mut Fit<Wide<S>>, design: &Design) -> Wide<S> {
        vectorised!(self.simd, {
            let (zero, priors, components) = (Wide::splat(self.simd, 0.0), design.priors, self.sizes.len());
            let (factor, step, every) = (&mut self.factor[..], &mut self.step[..], &self.every[..]);
            factor.fill(zero);
            step.fill(zero);
            let tiles = values.as_chunks::<TILE>().0.iter().zip(design.slots.as_chunks::<TILE>().0);
            for ((values, slots), shapes) in tiles.zip(self.shapes.chunks_exact(components)) {
                let (mut weights, mut scores) = ([zero; TILE], [zero; TILE]);
                for sample in 0..TILE {
                    let value = &values[sample];
                    // A squared residual of Gamma noise varies more than one of normal noise.
                    let kurtosis = value.variance * value.skew * value.skew * 6.0 + 2.0;
                    let (scale, free) = (value.precision * slots[sample].relative, 1.0 - value.leverage);
                    let common = scale / kurtosis;
                    weights[sample] = common * scale * free;
                    scores[sample] = common * (value.tamed()[0] - free);
                }
                add_products(factor, components, every, shapes, weights);
                add_weighted(step, shapes, &scores);
            }

            let (offsets, sizes, log_sizes) = (&mut self.target[..], &self.sizes[..], &mut fit.log_noise[..]);
            for j in 0..components {
                offsets[j] = log_sizes[j] - priors.noise_mean(j, fit.level);
            }
            for j in 0..components {
                let (size, precision) = (sizes[j] * fit.share.worth, priors.noise.precision.row(j));
                for ((entry, &other), &precision) in
                    factor[j * components..][..=j].iter_mut().zip(sizes).zip(precision)
                {
                    *entry = *entry * size * other + precision;
                }
                step[j] *= size;
                for (&offset, &precision) in offsets.iter().zip(precision) {
                    step[j] -= offset * precision;
                }
            }
            cholesky::factor(factor, components);
            cholesky::solve_lower(factor, step);
            let length = add_inner(zero, step, step);
            cholesky::solve_upper(factor, step);
            for ((log, target), &step) in log_sizes.iter_mut().zip(offsets).zip(&*step) {
                *target = *log + step;
                // A step on a logarithm overshoots upwards.
                *log += step.above(zero).select(ln_positive(step + 1.0), step.at_least(zero - LONGEST_FALL));
            }
            length
        })
    }

    /// Satterthwaite's degrees of freedom for the variance of an estimate that rests on each cell type's proportions.
    /// `shares` has room for a total and each component, for every type.
    pub fn degrees_of_freedom(
        &self,
        values: &[Value<S>],
        design: &Design,
        shares: &mut [Wide<S>],
        out: &mut [Wide<S>],
    ) {
        vectorised!(self.simd, {
            let (zero, components, types) = (Wide::splat(self.simd, 0.0), self.sizes.len(), out.len());
            shares.fill(zero);
            let tiles = values.as_chunks::<TILE>().0.iter().zip(design.slots.as_chunks::<TILE>().0);
            let rows = self
                .shapes
                .chunks_exact(components)
                .zip(design.proportions.values().chunks_exact(TILE * types));
            for ((values, slots), (shapes, proportions)) in tiles.zip(rows) {
                let mut scales = [zero; TILE];
                for sample in 0..TILE {
                    scales[sample] = values[sample].precision * slots[sample].relative;
                }
                for k in 0..types {
                    let (total, shares) = shares[k * (components + 1)..].split_at_mut(1);
                    let mut weights = scales;
                    for sample in 0..TILE {
                        let weight = values[sample].weight * proportions[sample * types + k].powi(2);
                        total[0] += weight;
                        weights[sample] *= weight;
                    }
                    add_weighted(shares, shapes, &weights);
                }
            }
            for (out, shares) in out.iter_mut().zip(shares.chunks_exact_mut(components + 1)) {
                let (scale, shares) = (1.0 / shares[0].at_least(zero + f64::MIN_POSITIVE), &mut shares[1..]);
                for (share, &size) in shares.iter_mut().zip(&self.sizes) {
                    *share = *share * scale * size;
                }
                cholesky::solve_lower(&self.factor, shares);
                *out = (2.0 / add_inner(zero, shares, shares)).within(DF_RANGE.0, DF_RANGE.1);
            }
        });
    }
}
