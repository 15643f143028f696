//! Each gene's fit, before it is compared with the others'.

use std::ops::Range;

use super::counts::{Curve, HALF_READ, UNBIASED};
use super::layout::Layout;
use super::logarithm::Logarithm;
use super::regression::Regression;
use crate::linalg::simd::{LANES, Lanes, sum};
use crate::linear::{TASK, gather, lane_groups, zeros};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::stats::mean;
use crate::study::{DataKind, Expression};

/// On the scale that is fitted: natural logarithms, or beta values.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub residual_df: usize,
    pub variance: f64,
    /// The sum of squares that the tested terms explain; NaN if the gene's values do not determine them.
    pub explained: f64,
    /// The mean of the response; for counts, of the log counts as they were read.
    pub mean: f64,
    /// The level in the reference group.
    pub reference: f64,
    /// The last tested coefficient, and its standard error for a residual variance of 1.
    pub effect: f64,
    pub unit_error: f64,
}

impl Fit {
    pub fn is_testable(&self) -> bool {
        self.residual_df > 0 && !self.explained.is_nan()
    }
}

pub struct Fitter<'a> {
    layout: &'a Layout,
    kind: DataKind,
    logarithm: Logarithm,
    bias: Curve,
    /// Of each sample and of each unit.
    log_depths: [Vec<f64>; 2],
    typical_log_depth: f64,
    least_depth: f64,
}

struct Scratch<'a> {
    regression: Regression<'a>,
    values: Vec<f64>,
    /// The units' values, for a gene in each lane.
    rows: Vec<f64>,
    response: Vec<Lanes>,
    weights: Vec<Lanes>,
}

impl<'a> Fitter<'a> {
    pub fn new(layout: &'a Layout, kind: DataKind) -> Self {
        let depths = layout.expression.depth();
        let (of_samples, mut of_units) =
            (Vec::from_iter(depths.iter().map(|depth| depth.ln())), vec![0.0; layout.units.len()]);
        layout.average(&of_samples, &mut of_units);
        Self {
            layout,
            kind,
            logarithm: Logarithm::new(),
            bias: Curve::bias(),
            typical_log_depth: mean(&of_units),
            log_depths: [of_samples, of_units],
            least_depth: depths.iter().copied().fold(f64::INFINITY, f64::min),
        }
    }

    /// Fits the genes of `expression`, whose samples are the layout's. With a `precision`, fits them again with
    /// each value weighted by the count that the first fit expects.
    pub fn fit(
        &self,
        expression: &Expression,
        precision: Option<&Curve>,
        progress: &Progress,
    ) -> Result<Vec<Fit>, Cancelled> {
        let units = self.layout.units.len();
        let scratch = || Scratch {
            regression: Regression::new(self.layout),
            values: vec![0.0; expression.samples()],
            rows: vec![0.0; LANES * units],
            response: zeros(units),
            weights: zeros(units),
        };
        let mut fits = vec![Fit::default(); expression.genes()];
        fill_blocks(&mut fits, 1, TASK, progress, scratch, |scratch, genes, out| {
            for (genes, out) in lane_groups(genes).zip(out.chunks_mut(LANES)) {
                self.read_lanes(expression, genes, scratch);
                self.fit_lanes(precision, scratch, out);
            }
        })?;
        Ok(fits)
    }

    fn read_lanes(&self, expression: &Expression, genes: Range<usize>, scratch: &mut Scratch) {
        let Scratch { values, rows, response, weights, .. } = scratch;
        let rows = &mut rows[..genes.len() * response.len()];
        for (gene, row) in genes.zip(rows.chunks_exact_mut(response.len())) {
            match self.kind {
                DataKind::Methylation => expression.read(gene, values),
                DataKind::Continuous => self.read_levels(expression, gene, values),
                DataKind::Counts => self.read_counts(expression, gene, values),
            }
            self.layout.average(values, row);
        }
        gather(rows, response);
        for (value, weight) in response.iter_mut().zip(weights) {
            let is_missing = value.is_nan();
            (*value, *weight) =
                (is_missing.select(Lanes::ZERO, *value), is_missing.select(Lanes::ZERO, Lanes::ONE));
        }
    }

    /// Logarithms, after adding a hundredth of the gene's mean, which has no unit.
    fn read_levels(&self, expression: &Expression, gene: usize, values: &mut [f64]) {
        expression.read(gene, values);
        let offset = (0.01 * ratio_where_present(values, None).abs()).max(f64::MIN_POSITIVE);
        values.iter_mut().for_each(|value| *value = self.log(*value, offset));
    }

    /// Logarithms at a depth of 1, each with the bias that it would have at the typical depth.
    fn read_counts(&self, expression: &Expression, gene: usize, values: &mut [f64]) {
        expression.read_raw(gene, values);
        let rate = ratio_where_present(values, Some(expression.depth()));
        let log_depths = &self.log_depths[0];
        values
            .iter_mut()
            .zip(log_depths)
            .for_each(|(value, depth)| *value = self.log(*value, HALF_READ) - depth);
        if rate > 0.0 && rate * self.least_depth < UNBIASED {
            let log_rate = rate.ln();
            let bias = |log_depth: f64| self.bias.at(log_rate + log_depth);
            let typical = bias(self.typical_log_depth);
            values.iter_mut().zip(log_depths).for_each(|(value, &depth)| *value += typical - bias(depth));
        }
    }

    /// A value below zero counts as zero, and NaN stays NaN.
    #[inline]
    fn log(&self, value: f64, offset: f64) -> f64 {
        self.logarithm.of(offset + if value > 0.0 { value } else { 0.0 }) + 0.0 * value
    }

    fn fit_lanes(&self, precision: Option<&Curve>, scratch: &mut Scratch, out: &mut [Fit]) {
        let Scratch { regression, response, weights, .. } = scratch;
        let shift = if self.kind == DataKind::Counts { self.typical_log_depth } else { 0.0 };
        let mean = weighted_mean(weights, |unit| [Lanes::ONE, response[unit]]) + shift;
        regression.fit(weights, response);
        if let Some(precision) = precision {
            for ((weight, &fitted), &depth) in
                weights.iter_mut().zip(&regression.fitted).zip(&self.log_depths[1])
            {
                *weight *= Lanes::from_array((fitted + depth).to_array().map(|count| precision.at(count)));
            }
            regression.fit(weights, response);
        }
        let ([effect, unit_error], Layout { compared, position, .. }) = (regression.last(), self.layout);
        let reference =
            weighted_mean(weights, |unit| [compared[unit].into(), response[unit] - effect * position[unit]]);
        for (lane, out) in out.iter_mut().enumerate() {
            let own = |values: Lanes| values.as_array()[lane];
            *out = Fit {
                residual_df: own(regression.residual_df) as usize,
                variance: own(regression.variance),
                explained: own(regression.explained),
                mean: own(mean),
                reference: own(reference),
                effect: own(effect),
                unit_error: own(unit_error),
            };
        }
    }
}

/// The sum of the values that are not NaN, over that of their depths, or else over their number.
fn ratio_where_present(values: &[f64], depths: Option<&[f64]>) -> f64 {
    let total = sum(values);
    if !total.is_nan() {
        return total / depths.map_or(values.len() as f64, sum);
    }
    let present = || (0..values.len()).filter(|&i| !values[i].is_nan());
    present().map(|i| values[i]).sum::<f64>()
        / present().map(|i| depths.map_or(1.0, |all| all[i])).sum::<f64>()
}

/// `term(unit)` gives a factor on the unit's weight, and its value.
#[inline]
fn weighted_mean(weights: &[Lanes], term: impl Fn(usize) -> [Lanes; 2]) -> Lanes {
    let (mut total, mut sum) = (Lanes::ZERO, Lanes::ZERO);
    for (unit, &weight) in weights.iter().enumerate() {
        let [factor, value] = term(unit);
        total += factor * weight;
        sum += factor * weight * value;
    }
    sum / total
}
