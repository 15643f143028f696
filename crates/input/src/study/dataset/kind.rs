//! What the values are: counts, continuous expression or methylation, and on which scale.

use std::f64::consts::{LN_2, LN_10};
use std::ops::Range;
use std::sync::Arc;

use super::{DataError, Scale};
use crate::linalg::Matrix;
use crate::linalg::simd::{LANES, Lanes, add_scaled, load, map_in_place, sum};
use crate::parallel::{fill_blocks, map_blocks};
use crate::progress::{Cancelled, Progress};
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

    fn is_between_0_and_1(&self) -> bool {
        self.min >= 0.0 && self.max <= 1.0
    }

    pub fn suspected_scale(&self, expression: &Expression) -> Option<Scale> {
        let has_cpg_ids = || {
            2 * expression.gene_names().take(100).filter(|id| id.starts_with("cg")).count()
                > expression.genes().min(100)
        };
        if !self.has_fractions || self.max >= LARGEST_LOG || self.is_between_0_and_1() {
            None
        } else if self.min < -1.0 && has_cpg_ids() {
            Some(Scale::MValues)
        } else {
            Some(if self.min == 0.0 { Scale::Log2PlusOne } else { Scale::Log2 })
        }
    }

    /// The kind of linear values, and the reason as the end of a sentence.
    pub fn kind(&self, expression: &Expression, undone: Scale) -> (DataKind, &'static str) {
        let sums_to_a_million = self.totals.iter().all(|total| (total / 1e6 - 1.0).abs() < 0.005);
        if self.min < 0.0 {
            (DataKind::Continuous, "some values are negative")
        } else if undone == Scale::MValues {
            (DataKind::Methylation, "they were converted from M values")
        } else if !self.has_fractions {
            (DataKind::Counts, "all values are whole numbers")
        } else if self.is_between_0_and_1() {
            (DataKind::Methylation, "all values lie between 0 and 1")
        } else if sums_to_a_million {
            (DataKind::Continuous, "each sample sums to a million, as TPM does")
        } else if undone != Scale::Linear && whole_share(expression, 0.05) == 1.0 {
            (DataKind::Counts, "they are whole numbers once the logarithm is undone")
        } else if whole_share(expression, 0.0) > 0.25 {
            (
                DataKind::Counts,
                "many values are whole and others fractions, as in the estimated counts of salmon or RSEM",
            )
        } else {
            (DataKind::Continuous, "the values are not whole numbers")
        }
    }

    /// Refuses a kind that the values cannot be.
    pub fn check_kind(&self, kind: DataKind, file: &str) -> Result<(), DataError> {
        let fits = match kind {
            DataKind::Counts => self.min >= 0.0,
            DataKind::Methylation => self.min > -0.5 && self.max < 1.5,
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

/// Among the small positive values of some thousand genes, the share within `tolerance` of a whole number.
fn whole_share(expression: &Expression, tolerance: f64) -> f64 {
    let (mut values, mut small, mut whole) = (vec![0.0; expression.samples()], 0, 0);
    for gene in (0..expression.genes()).step_by(expression.genes().div_ceil(2_000)) {
        expression.read_raw(gene, &mut values);
        for value in values.iter().filter(|&&value| value > 0.0 && value < SMALL) {
            small += 1;
            whole += u32::from(*value > 0.5 && (value - value.round()).abs() <= tolerance);
        }
    }
    f64::from(whole) / f64::from(small.max(20))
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
    };
    if largest * log_base > 50.0 {
        let problem = format!(
            "its values reach {largest}, so they are not {}; choose the linear scale",
            scale.describe()
        );
        return Err(DataError::in_file(file, problem));
    }
    let linear = |values: Lanes| {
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
