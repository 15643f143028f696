use std::ops::Range;

use crate::MethodError;
use crate::linalg::simd::{LANES, Lanes};
use crate::stats::random::order_by_id;
use crate::study::Study;
use crate::study::depth::median_of_ratios;

/// The samples of one group in one stratum.
pub struct Cell {
    pub samples: Vec<usize>,
    /// The vectors that hold them.
    pub span: Range<usize>,
}

/// Samples arranged cell by cell, each cell padded to whole vectors.
///
/// Padding has a depth and a count of 0, so its mean is 0 and it adds nothing to any likelihood.
pub struct Layout {
    pub cells: Vec<Cell>,
    pub depth: Vec<Lanes>,
    pub samples: usize,
}

impl Layout {
    /// Takes the study's depth, or with `own_depth` the plain median-of-ratios size factors.
    pub fn new(study: &Study, own_depth: bool) -> Result<Self, MethodError> {
        let depth = if own_depth {
            median_of_ratios(&study.expression).ok_or_else(|| {
                MethodError::Unsuitable(
                    "median-of-ratios size factors need a gene with reads in every sample, and there is none; \
                     switch off median_of_ratios or leave out the emptiest samples"
                        .to_owned(),
                )
            })?
        } else {
            study.expression.depth().to_vec()
        };
        let mut layout = Self { cells: cells(study), depth: Vec::new(), samples: depth.len() };
        layout.depth = layout.arranged(&depth);
        Ok(layout)
    }

    pub fn zeros(&self) -> Vec<Lanes> {
        vec![Lanes::ZERO; self.cells.last().map_or(0, |cell| cell.span.end)]
    }

    /// Moves a value for each sample to its place in `out`, leaving the padding as it is.
    pub fn arrange(&self, values: &[f64], out: &mut [Lanes]) {
        for Cell { samples, span } in &self.cells {
            for (samples, out) in samples.chunks(LANES).zip(&mut out[span.clone()]) {
                samples.iter().zip(out.as_mut_array()).for_each(|(&sample, out)| *out = values[sample]);
            }
        }
    }

    /// The inverse of [`Self::arrange`].
    pub fn restore(&self, values: &[Lanes], out: &mut [f64]) {
        for Cell { samples, span } in &self.cells {
            for (samples, values) in samples.chunks(LANES).zip(&values[span.clone()]) {
                samples.iter().zip(values.to_array()).for_each(|(&sample, value)| out[sample] = value);
            }
        }
    }

    pub fn arranged(&self, values: &[f64]) -> Vec<Lanes> {
        let mut out = self.zeros();
        self.arrange(values, &mut out);
        out
    }
}

/// Cells and their samples are sorted by name, so that no sum depends on the order of a file.
fn cells(study: &Study) -> Vec<Cell> {
    let design = &study.design;
    let terms = || design.tested.iter().chain(&design.other_groups).filter(|term| term.level.is_some());
    let mut members: Vec<Vec<usize>> = Vec::new();
    for sample in order_by_id(&study.samples) {
        let alike = |cell: &&mut Vec<usize>| terms().all(|term| term.values[cell[0]] == term.values[sample]);
        match members.iter_mut().find(alike) {
            Some(cell) => cell.push(sample),
            None => members.push(vec![sample]),
        }
    }
    let mut end = 0;
    let cell = |samples: Vec<usize>| {
        let start = end;
        end += samples.len().div_ceil(LANES);
        Cell { samples, span: start..end }
    };
    members.into_iter().map(cell).collect()
}
