//! What the values are: counts, continuous expression or methylation, and on which scale.

use std::f64::consts::{LN_2, LN_10};
use std::ops::Range;
use std::sync::Arc;

use super::{DataError, Scale};
use crate::io::too_large_to_copy;
use crate::linalg::Matrix;
use crate::linalg::simd::{LANES, Lanes, add_scaled, load, map_in_place, sum};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, quantile, variance};
use crate::study::{DataKind, Expression};

/// No logarithm of an expression level is larger than this, and hardly any linear data stay below it.
const LARGEST_LOG: f64 = 30.0;
/// Rounding to a few significant digits makes large values whole, so only small ones are evidence of counts.
const SMALL: f64 = 100.0;
const BLOCK: usize = 512;

/// What one pass over the values finds.
#[derive(Clone, Debug)]
pub(super) struct Survey {
    pub totals: Vec<f64>,
    pub missing: Vec<u32>,
    pub min: f64,
    pub max: f64,
    has_fractions: bool,
}

impl Survey {
    fn empty(samples: usize) -> Self {
        let (totals, missing) = (vec![0.0; samples], vec![0; samples]);
        Self { totals, missing, min: f64::INFINITY, max: f64::NEG_INFINITY, has_fractions: false }
    }

    pub fn of(expression: &Expression, progress: &Progress) -> Result<Self, Cancelled> {
        let samples = expression.samples();
        let survey_block = |values: &mut Vec<f64>, genes: Range<usize>| {
            let mut part = Self::empty(samples);
            for gene in genes {
                expression.read_raw(gene, values);
                part.add_gene(values);
            }
            part
        };
        let block = BLOCK.max(expression.genes() / 256);
        let parts = map_blocks(expression.genes(), block, progress, || vec![0.0; samples], survey_block)?;
        Ok(parts.into_iter().fold(Self::empty(samples), Self::merged))
    }

    fn add_gene(&mut self, values: &mut [f64]) {
        if sum(values).is_nan() {
            let known = values.iter().copied().find(|value| !value.is_nan());
            for ((value, total), missing) in values.iter_mut().zip(&mut self.totals).zip(&mut self.missing) {
                *total += if value.is_nan() { 0.0 } else { *value };
                *missing += u32::from(value.is_nan());
                // A copy of a known value changes neither the range nor whether there are fractions.
                *value = known.filter(|_| value.is_nan()).unwrap_or(*value);
            }
            if known.is_none() {
                return;
            }
        } else {
            add_scaled(&mut self.totals, 1.0, values);
        }
        // Adding and taking away 1.5 × 2^52 rounds to a whole number.
        let rounder = Lanes::splat(6_755_399_441_055_744.0);
        let (mut min, mut max, mut off) = (Lanes::splat(self.min), Lanes::splat(self.max), Lanes::splat(0.0));
        for chunk in values.chunks(LANES) {
            let lanes = load(chunk, values[0]);
            (min, max) = (min.fast_min(lanes), max.fast_max(lanes));
            off += (lanes + rounder - rounder - lanes).abs();
        }
        self.min = min.to_array().into_iter().fold(self.min, f64::min);
        self.max = max.to_array().into_iter().fold(self.max, f64::max);
        self.has_fractions |= off.reduce_add() > 0.0;
    }

    fn merged(mut self, other: Self) -> Self {
        add_scaled(&mut self.totals, 1.0, &other.totals);
        self.missing.iter_mut().zip(other.missing).for_each(|(total, part)| *total += part);
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            has_fractions: self.has_fractions || other.has_fractions,
            ..self
        }
    }

    /// Between 0 and 1, but for the few values that a correction for batches pushes just outside.
    fn are_betas(&self, expression: &Expression) -> bool {
        let is_inside = |value: f64| (0.0..=1.0).contains(&value);
        is_inside(self.min) && is_inside(self.max)
            || self.may_be_betas()
                && (has_site_ids(expression) || share_of(expression, |_| true, is_inside) > 0.98)
    }

    fn may_be_betas(&self) -> bool {
        self.min > -0.5 && self.max < 1.5
    }

    fn may_be_percentages(&self) -> bool {
        self.min > -1.0 && (1.5..105.0).contains(&self.max)
    }

    /// Whether the values are methylation in percent, beyond doubt. `chosen` is the user's kind.
    pub fn are_percentages(&self, expression: &Expression, chosen: Option<DataKind>) -> bool {
        let is_methylation =
            chosen.map_or(self.max > 50.0 && has_site_ids(expression), |kind| kind == DataKind::Methylation);
        self.may_be_percentages() && is_methylation
    }

    /// Whether nearly every gene, or every sample, has a mean of about 0.
    pub fn is_centred(&self, expression: &Expression) -> bool {
        let mut values = vec![0.0; expression.samples()];
        let mut is_centred = |gene: &usize| {
            expression.read_raw(*gene, &mut values);
            let known: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
            known.len() < 2 || mean(&known).abs() <= 0.5 * variance(&known).sqrt()
        };
        let genes = sampled(expression);
        self.min < 0.0
            && (10 * genes.clone().filter(&mut is_centred).count() > 9 * genes.count()
                || self.totals.iter().all(|total| total.abs() < 0.01 * expression.genes() as f64))
    }

    pub fn suspected_scale(&self, expression: &Expression, chosen: Option<DataKind>) -> Option<Scale> {
        let are_betas =
            self.are_betas(expression) || chosen == Some(DataKind::Methylation) && self.may_be_betas();
        // Expression has a long tail; only shares crowd below a ceiling of 100.
        let crowds_a_ceiling = || {
            (90.0..=100.0).contains(&self.max)
                && expression.genes() >= 500
                && share_of(expression, |_| true, |value| value > 50.0) > 0.15
        };
        if are_betas && !self.is_centred(expression) {
            None
        } else if chosen.is_none()
            && self.may_be_percentages()
            && (has_site_ids(expression) || crowds_a_ceiling())
        {
            Some(Scale::Percent)
        } else if self.has_fractions && self.is_centred(expression) && !has_site_ids(expression) {
            Some(Scale::Log2)
        } else if !self.has_fractions || self.max >= LARGEST_LOG {
            None
        } else if self.min < -1.0 && (has_site_ids(expression) || chosen == Some(DataKind::Methylation)) {
            Some(Scale::MValues)
        } else {
            Some(if self.min == 0.0 { Scale::Log2PlusOne } else { Scale::Log2 })
        }
    }

    /// The kind of linear values, and the reason as the end of a sentence.
    pub fn kind(&self, expression: &Expression, undone: Scale) -> (DataKind, &'static str) {
        let all_sum_to = |whole: f64| self.totals.iter().all(|total| (total / whole - 1.0).abs() < 0.005);
        let whole_share = |tolerance: f64| {
            let is_whole = |value: f64| value > 0.5 && (value - value.round()).abs() <= tolerance;
            share_of(expression, |value| value > 0.0 && value < SMALL, is_whole)
        };
        if undone == Scale::MValues {
            (DataKind::Methylation, "they were converted from M values")
        } else if undone == Scale::Percent {
            (DataKind::Methylation, "they were percentages")
        } else if !self.has_fractions && self.min >= 0.0 {
            (DataKind::Counts, "all values are whole numbers")
        } else if all_sum_to(1.0) && expression.genes() > 20 {
            (DataKind::Continuous, "each sample sums to 1")
        } else if self.are_betas(expression) {
            (DataKind::Methylation, "the values lie between 0 and 1")
        } else if self.min < 0.0 {
            (DataKind::Continuous, "some values are negative")
        } else if all_sum_to(1e6) {
            (DataKind::Continuous, "each sample sums to a million, as TPM does")
        } else if undone != Scale::Linear && whole_share(0.05) == 1.0 {
            (DataKind::Counts, "they are whole numbers once the logarithm is undone")
        } else if whole_share(0.0) > 0.25 {
            (
                DataKind::Counts,
                "many values are whole and others fractions, as in the estimated counts of salmon or RSEM",
            )
        } else if undone == Scale::Linear && self.has_totals_of_reads(expression) {
            (DataKind::Counts, "the samples' totals are those of reads, as in tximport's scaled counts")
        } else {
            (DataKind::Continuous, "the values are not whole numbers")
        }
    }

    /// TPM and FPKM sum to about a million, evenly, and have many values far below one read. Arrays have no zeros.
    fn has_totals_of_reads(&self, expression: &Expression) -> bool {
        let [low, typical, high] = [0.1, 0.5, 0.9].map(|share| quantile(&mut self.totals.clone(), share));
        (high > 1.5 * low || typical > 5e6 && self.min == 0.0)
            && share_of(expression, |value| value > 0.0, |value| value < 0.5) < 0.1
    }

    /// Refuses a kind that the values cannot be.
    pub fn check_kind(&self, kind: DataKind, file: &str) -> Result<(), DataError> {
        let fits = match kind {
            DataKind::Counts => self.min >= 0.0,
            DataKind::Methylation => self.may_be_betas(),
            DataKind::Continuous => true,
        };
        let problem = || {
            format!(
                "its values run from {} to {}, so they are not {}; choose another kind of data or scale",
                self.min,
                self.max,
                kind.describe()
            )
        };
        if fits { Ok(()) } else { Err(DataError::in_file(file, problem())) }
    }
}

/// Some thousand genes from all through the table.
fn sampled(expression: &Expression) -> impl Iterator<Item = usize> + Clone {
    (0..expression.genes()).step_by(expression.genes().div_ceil(2_000))
}

/// Of the sampled genes' values that are `counted`, the share that pass `test`.
fn share_of(expression: &Expression, counted: impl Fn(f64) -> bool, test: impl Fn(f64) -> bool) -> f64 {
    let (mut values, mut all, mut passing) = (vec![0.0; expression.samples()], 0, 0);
    for gene in sampled(expression) {
        expression.read_raw(gene, &mut values);
        for &value in values.iter().filter(|&&value| !value.is_nan() && counted(value)) {
            all += 1;
            passing += u32::from(test(value));
        }
    }
    f64::from(passing) / f64::from(all.max(20))
}

/// Whether most ids name a probe, such as `cg00000029`, or one position, such as `chr1:10469`.
fn has_site_ids(expression: &Expression) -> bool {
    let is_site = |id: &&str| {
        let is_probe =
            id.strip_prefix("cg").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let place = id.strip_prefix("chr").and_then(|rest| rest.split_once([':', '_', '.', '-']));
        is_probe || place.is_some_and(|(_, position)| position.parse::<u32>().is_ok())
    };
    2 * expression.gene_names().take(100).filter(is_site).count() > expression.genes().min(100)
}

/// A copy on the linear scale. `largest` is the largest value now.
pub(super) fn undo_scale(
    expression: &Expression,
    scale: Scale,
    largest: f64,
    file: &str,
    progress: &Progress,
) -> Result<Expression, DataError> {
    let (log_base, offset) = match scale {
        Scale::Linear => return Ok(expression.clone()),
        Scale::Log2 | Scale::MValues => (LN_2, 0.0),
        Scale::Log2PlusOne => (LN_2, 1.0),
        Scale::Ln => (1.0, 0.0),
        Scale::LnPlusOne => (1.0, 1.0),
        Scale::Log10 => (LN_10, 0.0),
        Scale::Log10PlusOne => (LN_10, 1.0),
        Scale::Percent => (0.0, 0.0),
    };
    if largest * log_base > 50.0 {
        let problem = format!(
            "its values reach {largest}, so they are not {}; choose the linear scale",
            scale.describe()
        );
        return Err(DataError::in_file(file, problem));
    }
    expression.source().full().ok_or_else(|| too_large_to_copy(file))?;
    let linear = |values: Lanes| {
        if scale == Scale::Percent {
            return values / Lanes::splat(100.0);
        }
        let power = (values * Lanes::splat(log_base)).max(Lanes::splat(-700.0)).exp();
        let linear = if scale == Scale::MValues {
            power / (power + Lanes::splat(1.0))
        } else {
            power - Lanes::splat(offset)
        };
        // Keeps missing values missing.
        linear + values * Lanes::splat(0.0)
    };
    let mut matrix = Matrix::zeros(expression.genes(), expression.samples());
    fill_blocks(
        matrix.values_mut(),
        expression.samples(),
        BLOCK,
        progress,
        || (),
        |(), genes, out| {
            map_in_place(expression.read_block(genes, out), linear);
        },
    )?;
    Ok(Expression::new(Arc::new(matrix), expression.gene_names().map(str::to_owned).collect()))
}
