//! Copies genes into lanes, and their fits back.

use super::posterior::fill_rows;
use super::{Batch, Value};
use crate::design::TILE;
use crate::evidence::is_skewed;
use crate::gene::{Fit, Gene};
use crate::lanes::{add_times, read_lane, write_lane};
use crate::linalg::cholesky;
use crate::linalg::simd::Real;
use crate::linalg::vectors::{MOST_LANES, Simd, Wide};
use crate::vectorised;

/// The tiles whose columns are handed over at once: they stay in the fastest cache.
pub const STRETCH: usize = 8;

/// For each lane, its gene's place, if it is to be copied.
type Places = [Option<usize>; MOST_LANES];
type Row = for<'a> fn(&'a mut Gene<'_>) -> &'a mut [f64];

fn lanes(places: &Places) -> impl Iterator<Item = (usize, usize)> {
    places.iter().enumerate().filter_map(|(lane, gene)| Some((lane, (*gene)?)))
}

impl<S: Simd> Batch<'_, S> {
    /// Spare lanes repeat the last gene.
    pub(super) fn load(&mut self, genes: &mut [Gene], chosen: &[usize]) {
        for lane in 0..Wide::<S>::LANES {
            let gene = &mut genes[chosen[lane.min(chosen.len() - 1)]];
            for (from, to) in gene.fit.parts().into_iter().zip(self.fit.parts()) {
                write_lane(from, lane, to);
            }
            write_lane(&gene.guide.centre, lane, &mut self.baseline.centre);
            write_lane(
                gene.guide.baseline(gene.priors).spread.precision.values(),
                lane,
                &mut self.baseline.precision,
            );
            let values = &gene.values[..];
            for (value, &i) in self.values.iter_mut().zip(&self.design.order) {
                value.value.lanes_mut()[lane] = values[i];
            }
            for (value, &leverage) in self.values.iter_mut().zip(&gene.fit.leverage) {
                value.leverage.lanes_mut()[lane] = leverage;
            }
        }
        vectorised!(self.simd, {
            let mut present = Wide::splat(self.simd, 0.0);
            for value in &self.values {
                present = value.value.is_number().select(present + 1.0, present);
            }
            self.present = present;
        });
    }

    /// Gives a gene all that it needs to be taken up again.
    pub(super) fn suspend(&mut self, lane: usize, gene: &mut Gene) {
        give_fit(&mut self.fit, lane, gene);
        gene.fit.leverage.clear();
        gene.fit.leverage.extend(self.values.iter().map(|value| value.leverage.lanes()[lane]));
    }

    /// Gives the genes what the priors are learned from.
    pub(super) fn give_spread(&mut self, genes: &mut [Gene], chosen: &[usize]) {
        self.spread.noise.copy_from_slice(&self.noise.target);
        cholesky::inverse(&self.noise.factor, self.noise.sizes.len(), &mut self.spread.noise_covariance);
        for (lane, &gene) in chosen.iter().enumerate() {
            for (from, to) in self.spread.parts().into_iter().zip(genes[gene].spread.parts()) {
                read_lane(from, lane, to);
            }
        }
        vectorised!(self.simd, {
            for (ratio, value) in self.work.iter_mut().zip(&self.values) {
                *ratio =
                    value.value.is_number().select(value.tamed()[0] + value.leverage, ratio.constant(1.0));
            }
        });
        self.give_work(genes, &std::array::from_fn(|lane| chosen.get(lane).copied()), |gene| {
            &mut gene.ratios
        });
    }

    /// Gives the genes in some lanes their quadratic, and all else that a search reads.
    pub(super) fn finish(&mut self, genes: &mut [Gene], places: &Places) {
        let (trust, layout, anchor) =
            (self.allow_for_chance(), self.design.layout, self.design.priors.anchor);
        let (types, shifts) = (layout.types(), self.design.shifts());
        let (df, shares) = self.work.split_at_mut(types);
        self.noise.degrees_of_freedom(&self.values, self.design, &mut shares[..types * (types + 4)], df);
        let (likelihood, modes) =
            if trust.is_some() { (&self.loosened, &self.patterns) } else { (&self.likelihood, &self.modes) };
        for (lane, gene) in lanes(places) {
            let gene = &mut genes[gene];
            give_fit(&mut self.fit, lane, gene);
            read_lane(&self.work, lane, &mut gene.df);
            for row in 0..=2 * types {
                let factors = &self.follows[row * shifts + self.design.covariates()..];
                read_lane(factors, lane, gene.loadings_follow.row_mut(row));
            }
            read_lane(&modes.levels, lane, &mut gene.mode.levels);
            read_lane(&modes.slopes, lane, &mut gene.mode.slopes);
            read_lane(&modes.factor, lane, &mut gene.mode.factor);
            read_lane(&likelihood.linear, lane, &mut gene.quadratic.linear);
            for (j, row) in likelihood.gram.chunks_exact(2 * types).enumerate() {
                read_lane(row, lane, gene.quadratic.gram.row_mut(j));
            }
            vectorised!(self.simd, gene.quadratic.extend(anchor));
            (gene.quadratic.constant, gene.peak) =
                (modes.constant.lanes()[lane], modes.likelihood.lanes()[lane]);
            gene.unsettled = self.modes.likelihood.lanes()[lane].abs().max(1.0);
            gene.trust = trust.map_or(1.0, |trust| trust.lanes()[lane]);
            gene.relative_noise = self.relative_noise.lanes()[lane];
        }
        if is_skewed(layout) {
            self.give_residuals(genes, places);
            self.give_field(genes, places, |value| &value.skew, |gene| &mut gene.skew);
            self.share_of_variance(types + 1, 1.0);
            self.give_work(genes, places, |gene| &mut gene.shot_share);
            self.share_of_variance(types + 2, 0.0);
            self.give_work(genes, places, |gene| &mut gene.constant_share);
        }
    }

    /// Gives finished genes the rest of what hidden factors are found from.
    pub(super) fn give_samples(&mut self, genes: &mut [Gene], places: &Places) {
        if !is_skewed(self.design.layout) {
            self.give_residuals(genes, places);
        }
        self.give_field(genes, places, |value| &value.slope, |gene| &mut gene.slopes);
        lanes(places).for_each(|(lane, gene)| self.suspend(lane, &mut genes[gene]));
    }

    fn give_residuals(&mut self, genes: &mut [Gene], places: &Places) {
        self.give_field(genes, places, |value| &value.residual, |gene| &mut gene.residuals);
        self.give_field(genes, places, |value| &value.weight, |gene| &mut gene.weights);
        if self.design.shifts() > 0 {
            self.give_columns(genes, places);
        }
    }

    /// Puts in `work` the share of each variance that is one `component`, with so much of the `known` variance.
    fn share_of_variance(&mut self, component: usize, known: f64) {
        vectorised!(self.simd, {
            let (size, components) = (self.noise.sizes[component], self.noise.sizes.len());
            let slots = self.work.iter_mut().zip(&self.values).zip(&self.design.slots);
            for (i, ((share, value), slot)) in slots.enumerate() {
                let shape = self.noise.shapes[i / TILE * components + component][i % TILE];
                *share = shape.times_plus(size, value.known * known) * value.precision * slot.relative;
            }
        });
    }

    fn give_field(
        &self,
        genes: &mut [Gene],
        places: &Places,
        field: impl Fn(&Value<S>) -> &Wide<S>,
        row: Row,
    ) {
        for (lane, gene) in lanes(places) {
            let slots = row(&mut genes[gene]).iter_mut().zip(&self.design.slot_of);
            slots.for_each(|(out, &slot)| *out = field(&self.values[slot]).lanes()[lane]);
        }
    }

    /// Copies `work`, which has a value for each slot, to a `row` of each gene.
    fn give_work(&self, genes: &mut [Gene], places: &Places, row: Row) {
        for (lane, gene) in lanes(places) {
            let slots = row(&mut genes[gene]).iter_mut().zip(&self.design.slot_of);
            slots.for_each(|(out, &slot)| *out = self.work[slot].lanes()[lane]);
        }
    }

    /// Gives the genes the levels' columns, less what the shifts take of them.
    fn give_columns(&mut self, genes: &mut [Gene], places: &Places) {
        let (design, shifts, components) = (self.design, self.design.shifts(), self.noise.sizes.len());
        for (first, samples) in (0..).step_by(STRETCH).zip(design.order.chunks(STRETCH * TILE)) {
            vectorised!(self.simd, {
                let (rows, projected) = (&mut self.rows[..], &mut self.projected[..]);
                for (at, columns) in design.tiles[first..].iter().take(STRETCH).enumerate() {
                    let (values, shapes) =
                        (self.values.as_chunks().0, &self.noise.shapes[(first + at) * components..]);
                    fill_rows(rows, columns, design, &values[first + at], shapes);
                    for (level, follows) in
                        self.follows.chunks_exact(shifts).take(self.fit.levels.len()).enumerate()
                    {
                        let own = columns.places.iter().position(|&place| place == shifts + level);
                        let mut column = own.map_or([follows[0].constant(0.0); TILE], |own| rows[own]);
                        for (row, &shift) in rows.iter().zip(&columns.places[..columns.shifts]) {
                            add_times(&mut column, -follows[shift], row);
                        }
                        projected[level * STRETCH + at] = column;
                    }
                }
            });
            for (level, column) in self.projected.chunks_exact(STRETCH).enumerate() {
                for (lane, gene) in lanes(places) {
                    let out = genes[gene].columns.row_mut(level);
                    samples
                        .iter()
                        .zip(column.as_flattened())
                        .for_each(|(&i, all)| out[i] = all.lanes()[lane]);
                }
            }
        }
    }
}

fn give_fit<S: Simd>(fit: &mut Fit<Wide<S>>, lane: usize, gene: &mut Gene) {
    fit.parts().into_iter().zip(gene.fit.parts()).for_each(|(from, to)| read_lane(from, lane, to));
}
