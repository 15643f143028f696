//! Which genes are tested.

use super::{DataKind, Groups, Study};
use crate::notice::{Notice, count};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::stats::median;

/// The reads, at the median depth, with which a gene counts as expressed in a sample.
const EXPRESSED: f64 = 5.0;

/// Whether a gene is in the studies, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneStatus {
    Ok,
    MissingValues,
    Constant,
    LowExpression,
}

/// Why no gene can be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoGenes {
    #[error("all genes have too few reads to be tested")]
    TooFewReads,
    #[error(
        "every gene is constant or has too many missing values; leave out the samples with many empty cells"
    )]
    NoneVaries,
}

/// Decides which genes are tested.
pub struct Screen<'a> {
    study: &'a Study,
    /// Each sample's sum over all genes.
    pub totals: Vec<f64>,
    /// For each sample, the count at which a gene is expressed in it.
    thresholds: Vec<f64>,
    /// In how many samples a gene must be expressed.
    needed: usize,
    /// The samples of each group; all of them for a numeric phenotype.
    groups: Vec<Vec<usize>>,
}

impl<'a> Screen<'a> {
    pub fn new(study: &'a Study, totals: Vec<f64>, filter_low_counts: bool) -> Self {
        let typical = median(&mut totals.clone());
        let thresholds = totals.iter().map(|total| EXPRESSED * total / typical).collect();
        // Half of the smallest group, so that a gene that is on in one group only stays.
        let sizes = study.design.groups.iter().flat_map(|groups| {
            (0..groups.factor.levels.len()).map(|level| groups.factor.members(level).count())
        });
        let smallest = sizes.min().unwrap_or(totals.len() / 2);
        let filters = filter_low_counts && study.kind == DataKind::Counts;
        let groups = match &study.design.groups {
            Some(Groups { factor, .. }) => {
                (0..factor.levels.len()).map(|level| factor.members(level).collect()).collect()
            }
            None => vec![(0..totals.len()).collect()],
        };
        Self {
            study,
            totals,
            thresholds,
            groups,
            needed: if filters { smallest.div_ceil(2).max(2) } else { 0 },
        }
    }

    fn status(&self, gene: usize, values: &mut [f64]) -> GeneStatus {
        self.study.expression.read_raw(gene, values);
        let first = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
        let (mut missing, mut varies, mut expressed) = (false, false, 0);
        for (&value, &threshold) in values.iter().zip(&self.thresholds) {
            missing |= value.is_nan();
            varies |= (value - first).abs() > 0.0;
            expressed += usize::from(value >= threshold);
        }
        // A gene that a third of some group lacks is no longer missing by chance.
        let is_gappy =
            |group: &Vec<usize>| 3 * group.iter().filter(|&&i| values[i].is_nan()).count() > group.len();
        match () {
            () if missing && self.groups.iter().any(is_gappy) => GeneStatus::MissingValues,
            () if !varies => GeneStatus::Constant,
            () if expressed < self.needed => GeneStatus::LowExpression,
            () => GeneStatus::Ok,
        }
    }

    pub fn all_genes(&self, progress: &Progress) -> Result<Vec<GeneStatus>, Cancelled> {
        let mut status = vec![GeneStatus::Ok; self.study.genes()];
        fill_blocks(
            &mut status,
            1,
            512,
            progress,
            || vec![0.0; self.totals.len()],
            |values, genes, out| {
                genes.zip(out).for_each(|(gene, out)| *out = self.status(gene, values));
            },
        )?;
        Ok(status)
    }

    /// Refuses a study in which no gene can be tested. It stops at the first that can.
    pub fn check_any_gene(&self) -> Result<(), NoGenes> {
        let (mut values, mut any_low) = (vec![0.0; self.totals.len()], false);
        for gene in 0..self.study.genes() {
            match self.status(gene, &mut values) {
                GeneStatus::Ok => return Ok(()),
                status => any_low |= status == GeneStatus::LowExpression,
            }
        }
        Err(if any_low { NoGenes::TooFewReads } else { NoGenes::NoneVaries })
    }

    /// The positions of the genes that pass.
    pub fn tested(&self, status: &[GeneStatus]) -> Result<Vec<usize>, NoGenes> {
        let tested: Vec<usize> = (0..status.len()).filter(|&gene| status[gene] == GeneStatus::Ok).collect();
        if tested.is_empty() {
            self.check_any_gene()?;
        }
        Ok(tested)
    }

    pub fn notices(&self, status: &[GeneStatus]) -> Vec<Notice> {
        let low = format!(
            "too few reads (under {EXPRESSED}, at the median depth, in all but {} or fewer)",
            count(self.needed.saturating_sub(1), "sample")
        );
        let reasons = [
            (GeneStatus::MissingValues, "missing values in over a third of a group"),
            (GeneStatus::Constant, "the same value in every sample"),
            (GeneStatus::LowExpression, &low),
        ];
        let notice = |(reason, words): (GeneStatus, &str)| {
            let genes = status.iter().filter(|&&status| status == reason).count();
            (genes > 0).then(|| Notice::repair(format!("Set aside {} with {words}.", count(genes, "gene"))))
        };
        reasons.into_iter().filter_map(notice).collect()
    }
}
