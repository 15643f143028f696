//! Which methods call each gene in each cell type, and which way.

use std::ops::Range;

use serde::Deserialize;
use ts_rs::TS;

use super::{Gene, comparison_at, is_comparable, missing};
use crate::analysis::evidence::{Evidence, is_fall};
use crate::analysis::explore::Thresholds;
use crate::analysis::{AnalysisError, Fit, Outcome};
use crate::results::Effects;

/// A method's top list is one in this many of the genes that it tested in a cell type.
const TOP_ONE_IN: usize = 20;

/// The results to compare, and what counts as a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    pub comparison: usize,
    /// None for all.
    pub cell_type: Option<usize>,
    pub thresholds: Thresholds,
    /// Each method calls its top 5% in each cell type, whatever the thresholds.
    pub top: bool,
}

impl Scope {
    pub(super) fn cell_types_among(&self, all: usize) -> Result<Range<usize>, AnalysisError> {
        match self.cell_type {
            None => Ok(0..all),
            Some(one) if one < all => Ok(one..one + 1),
            Some(_) => Err(missing("such cell type")),
        }
    }
}

/// A bit for each method that calls a rise, or a fall. A call without a direction counts as a rise.
#[derive(Clone, Copy, Default)]
pub(super) struct Votes {
    pub rise: u32,
    pub fall: u32,
}

impl Votes {
    pub fn callers(self) -> u32 {
        self.rise | self.fall
    }

    pub fn falls(self) -> bool {
        self.fall.count_ones() > self.rise.count_ones()
    }

    /// The methods on the larger side; none if the sides are level.
    pub fn majority(self) -> u32 {
        match self.falls() {
            true => self.fall,
            false if self.rise.count_ones() > self.fall.count_ones() => self.rise,
            false => 0,
        }
    }

    pub fn support(self) -> usize {
        self.majority().count_ones() as usize
    }
}

/// The positions of the bits that are set.
pub(super) fn members(bits: u32) -> impl Iterator<Item = usize> + Clone {
    (0..(u32::BITS - bits.leading_zeros()) as usize).filter(move |bit| bits >> bit & 1 == 1)
}

pub struct Calls<'a> {
    pub(super) fits: Vec<&'a Fit>,
    pub(super) evidence: Vec<Evidence<'a>>,
    pub(super) genes: Vec<Gene<'a>>,
    pub(super) cell_types: &'a [String],
    pub(super) chosen: Range<usize>,
    /// For each row of the methods' estimates; empty of votes outside the chosen cell types.
    pub(super) votes: Vec<Votes>,
    /// False for a test of all groups at once.
    pub(super) signed: bool,
}

impl<'a> Calls<'a> {
    /// The calls of every method that reports on the study's cell types.
    pub fn of_all(outcome: &'a Outcome, scope: &Scope) -> Result<Self, AnalysisError> {
        let comparison = comparison_at(outcome, scope.comparison)?;
        let fits = comparison.fits.iter().filter(|fit| is_comparable(comparison, fit));
        Self::of(outcome, fits.collect(), scope)
    }

    pub(super) fn of(outcome: &'a Outcome, fits: Vec<&'a Fit>, scope: &Scope) -> Result<Self, AnalysisError> {
        let first = &fits.first().ok_or_else(|| missing("methods to compare"))?.effects;
        let mut calls = Self {
            evidence: fits.iter().map(|fit| Evidence::of(&fit.effects)).collect(),
            genes: Gene::tested(outcome),
            cell_types: &first.cell_types,
            chosen: scope.cell_types_among(first.cell_types.len())?,
            votes: vec![Votes::default(); first.estimates.len()],
            signed: comparison_at(outcome, scope.comparison)?.study.design.tested.len() == 1,
            fits,
        };
        for method in 0..calls.fits.len() {
            let effects: &Effects = &calls.fits[method].effects;
            let called: Vec<usize> = if scope.top {
                calls.chosen.clone().flat_map(|cell_type| calls.top_rows(method, cell_type)).collect()
            } else {
                calls.rows().filter(|&row| scope.thresholds.is_hit(&effects.estimates[row])).collect()
            };
            for row in called {
                let Votes { rise, fall } = &mut calls.votes[row];
                *(if is_fall(&effects.estimates[row]) { fall } else { rise }) |= 1 << method;
            }
        }
        Ok(calls)
    }

    /// The rows of the chosen cell types.
    pub(super) fn rows(&self) -> impl Iterator<Item = usize> + use<> {
        let (types, Range { start, end }) = (self.cell_types.len(), self.chosen.clone());
        (0..self.genes.len()).flat_map(move |gene| gene * types + start..gene * types + end)
    }

    /// Each tested gene's row in one cell type.
    pub(super) fn rows_of(&self, cell_type: usize) -> impl Iterator<Item = usize> + use<> {
        (cell_type..self.votes.len()).step_by(self.cell_types.len())
    }

    pub(super) fn gene(&self, row: usize) -> Gene<'a> {
        self.genes[row / self.cell_types.len()]
    }

    pub(super) fn cell_type(&self, row: usize) -> &'a str {
        &self.cell_types[row % self.cell_types.len()]
    }

    /// By FDR, which is the method's own order, then by evidence, then by id.
    fn top_rows(&self, method: usize, cell_type: usize) -> Vec<usize> {
        let (estimates, evidence) = (&self.fits[method].effects.estimates, &self.evidence[method]);
        let keyed =
            self.rows_of(cell_type).map(|row| (estimates[row].fdr.min(1.0), evidence.at(row).abs(), row));
        let mut tested: Vec<_> = keyed.filter(|(_, strength, _)| !strength.is_nan()).collect();
        let wanted = tested.len().div_ceil(TOP_ONE_IN);
        if wanted < tested.len() {
            tested.select_nth_unstable_by(wanted, |a, b| {
                let by_id = || self.gene(a.2).id.cmp(self.gene(b.2).id);
                a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)).then_with(by_id)
            });
        }
        tested[..wanted].iter().map(|&(_, _, row)| row).collect()
    }
}
