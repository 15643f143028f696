//! Samples of one subject share part of every variance component.

use super::Value;
use crate::design::{Design, Slot, TILE, Tile};
use crate::gene::Share;
use crate::lanes::{add_inner, add_times, quadratic_forms};
use crate::linalg::simd::Real;
use crate::linalg::vectors::{Simd, Wide};
use crate::vectorised;

pub const MOST_SHARED: f64 = 0.97;

/// A Kalman filter over each subject's samples, whose state is the subject's own effects.
pub struct Subjects<S: Simd> {
    simd: S,
    loadings: Vec<Wide<S>>,
    gain: Vec<Wide<S>>,
    covariance: Vec<Wide<S>>,
    /// For each column, the expected effects.
    means: Vec<Wide<S>>,
    /// Each column's sum over the subject so far, and the sum of their squares.
    sums: Vec<[Wide<S>; 1]>,
    own: Wide<S>,
    /// Over all subjects: the products of residuals, their squares, and the products that a share of 1 would give.
    totals: [Wide<S>; 3],
}

/// One tile as the filter reads it.
#[derive(Clone, Copy)]
pub struct Samples<'a, S: Simd> {
    pub values: &'a Tile<Value<S>>,
    pub slots: &'a Tile<Slot>,
    pub shapes: &'a [Tile<Wide<S>>],
    pub sizes: &'a [Wide<S>],
}

impl<S: Simd> Samples<'_, S> {
    /// How far one sample, scaled to a variance of 1, moves with each effect if subjects hold this `share`.
    #[inline(always)]
    fn load(&self, sample: usize, share: Wide<S>, out: &mut [Wide<S>]) {
        let scale = share * self.values[sample].weight * self.slots[sample].relative;
        for ((out, shape), &size) in out.iter_mut().zip(self.shapes).zip(self.sizes) {
            *out = (size * shape[sample] * scale).sqrt();
        }
    }
}

impl<S: Simd> Subjects<S> {
    pub fn new(simd: S, components: usize, rows: usize) -> Self {
        let zero = Wide::splat(simd, 0.0);
        let [loadings, gain, covariance, means] =
            [1, 1, components, rows].map(|each| vec![zero; components * each]);
        Self {
            simd,
            loadings,
            gain,
            covariance,
            means,
            sums: vec![[zero]; rows],
            own: zero,
            totals: [zero; 3],
        }
    }

    /// Makes the next tile's `rows` uncorrelated with their subjects' earlier samples, and returns their weights.
    pub fn whiten(&mut self, tile: Samples<S>, share: Wide<S>, rows: &mut [Tile<Wide<S>>]) -> Tile<Wide<S>> {
        vectorised!(self.simd, {
            let (zero, components) = (share.constant(0.0), self.loadings.len());
            let (loadings, gain) = (&mut self.loadings[..], &mut self.gain[..]);
            let (covariance, means) = (&mut self.covariance[..], &mut self.means[..]);
            let mut weights = [zero + 1.0; TILE];
            for (sample, &Slot { before, after, .. }) in tile.slots.iter().enumerate() {
                let root = tile.values[sample].weight.sqrt();
                for row in &mut *rows {
                    row[sample] *= root;
                }
                if before + after == 0 {
                    continue;
                }
                tile.load(sample, share, loadings);
                if before == 0 {
                    gain.copy_from_slice(loadings);
                    means.fill(zero);
                    covariance.fill(zero);
                    for entry in covariance.iter_mut().step_by(components + 1) {
                        *entry = zero + 1.0;
                    }
                } else {
                    for (gain, row) in gain.iter_mut().zip(covariance.chunks_exact(components)) {
                        *gain = add_inner(zero, row, loadings);
                    }
                    let shared = add_inner(zero, loadings, loadings);
                    weights[sample] = 1.0 / add_inner(1.0 - shared, loadings, gain);
                    for (row, means) in rows.iter_mut().zip(means.chunks_exact(components)) {
                        row[sample] -= add_inner(zero, means, loadings);
                    }
                }
                if after > 0 {
                    for (row, means) in rows.iter().zip(means.chunks_exact_mut(components)) {
                        add_times(means, row[sample] * weights[sample], gain);
                    }
                    for (row, &own) in covariance.chunks_exact_mut(components).zip(&*gain) {
                        add_times(row, -own * weights[sample], gain);
                    }
                }
            }
            weights
        })
    }

    /// Adds the next tile's products within subjects. The last of its `rows` is the residuals, and `form` gives from
    /// the others the posterior covariance of the fitted values, of which `variances` is the diagonal.
    pub fn correlate(
        &mut self,
        tile: Samples<S>,
        rows: &[Tile<Wide<S>>],
        (form, places): (&[Wide<S>], &[usize]),
        variances: Tile<Wide<S>>,
    ) {
        vectorised!(self.simd, {
            let (zero, last) = (Wide::splat(self.simd, 0.0), places.len());
            for (sample, &Slot { before, after, .. }) in tile.slots.iter().enumerate() {
                if before + after == 0 {
                    continue;
                }
                if before == 0 {
                    self.sums.fill([zero]);
                    self.gain.fill(zero);
                    self.own = zero;
                }
                let (weight, residual) = (tile.values[sample].weight, rows[last][sample]);
                let root = weight.sqrt();
                for ([sum], row) in self.sums.iter_mut().zip(rows) {
                    *sum += row[sample] * root;
                }
                self.own += (variances[sample] + residual * residual) * weight;
                tile.load(sample, zero + 1.0, &mut self.loadings);
                self.totals[2] += add_inner(zero, &self.gain, &self.loadings) * 2.0;
                add_times(&mut self.gain, zero + 1.0, &self.loadings);
                if after == 0 {
                    let ([fitted], [residuals]) =
                        (quadratic_forms(form, last, places, &self.sums), self.sums[last]);
                    self.totals[0] += fitted + residuals * residuals - self.own;
                    self.totals[1] += self.own * before as f64;
                }
            }
        });
    }

    /// Matches the products that [`Self::correlate`] has gathered to their expectation, and forgets them.
    pub fn share(&mut self, design: &Design) -> Share<Wide<S>> {
        let sizes = || design.subjects.iter().map(ExactSizeIterator::len);
        let pairs = sizes().map(|size| size * (size - 1)).sum::<usize>() as f64;
        let (others, samples) = (pairs / sizes().sum::<usize>() as f64, design.layout.samples() as f64);
        vectorised!(self.simd, {
            let zero = Wide::splat(self.simd, 0.0);
            let [products, squares, expected] = std::mem::replace(&mut self.totals, [zero; 3]);
            let (correlation, most) =
                (products / squares.at_least(zero + 1e-300), (expected / pairs).at_least(zero + 1e-3));
            // Weighing a gene by its own correlation would favour the high ones.
            let positive = (most * design.priors.subject_share.0).at_most(zero + 0.9);
            let error = (1.0 - positive) * (positive * others + 1.0) / most;
            Share {
                value: correlation / most,
                variance: error * error * (2.0 / pairs),
                worth: 1.0 / (positive * (pairs / samples) + 1.0),
            }
        })
    }
}
