//! Cell type proportions: estimating them, the evidence for them, and whether they differ between groups.

mod agreement;
pub mod composition;
mod deconf;
pub mod dwls;
mod error;
mod icedt;
mod levels;
mod logfit;
mod markers;
mod matched;
mod music;
mod options;
mod regression;
mod rest;
mod rpc;
pub mod signature;
mod subsets;
mod svr;
#[cfg(test)]
mod tests;
mod uncertainty;

use serde::Serialize;
use ts_rs::TS;

pub use agreement::*;
pub use deconf::Components;
pub use error::*;
pub use levels::Levels;
pub use options::*;
pub use uncertainty::Uncertainty;

use crate::atlas::{TissueProfiles, reweighted, rna_per_cell};
use crate::genes::{self, GeneMap, GeneOverlap, IdKind, Species};
use crate::linalg::Matrix;
use crate::linalg::simd::{dot, sum};
use crate::notice::{Notice, list};
use crate::progress::Progress;
use crate::stats::correlation;
use crate::study::{DataKind, Expression};
use crate::tables::CellSummary;
use crate::tables::Labelled;
use matched::Matched;
use signature::SignatureReport;

/// The bulk samples. Give every gene, unfiltered; NaN marks a missing value.
#[derive(Clone, Copy, Debug)]
pub struct Mixtures<'a> {
    pub expression: &'a Expression,
    /// A second name for each gene, used if the reference knows more genes by it.
    pub symbols: Option<&'a [String]>,
    pub samples: &'a [String],
    pub kind: DataKind,
    /// The tumour's share of each sample, NaN where unknown. Only ICeD-T uses it.
    pub purity: Option<&'a [f64]>,
}

/// What is known about the cell types.
#[derive(Clone, Copy, Debug)]
pub enum Reference<'a> {
    None,
    /// Genes × cell types, on a linear scale.
    Signature {
        signature: &'a Labelled,
        map: Option<&'a GeneMap>,
    },
    Cells {
        cells: &'a CellSummary,
        map: Option<&'a GeneMap>,
    },
    Atlas {
        profiles: &'a TissueProfiles,
        map: Option<&'a GeneMap>,
    },
}

impl<'a> Reference<'a> {
    /// Whether the [`GeneMap`] is worth loading: to pair the ids, or to know which genes can be markers.
    pub fn needs_map(&self, mixtures: &Mixtures) -> bool {
        let (names, types) = match self {
            Self::None => return false,
            Self::Atlas { profiles, .. } => (vec![&profiles.table.rows], None),
            Self::Signature { signature, .. } => (vec![&signature.rows], Some(signature.columns.len())),
            Self::Cells { cells, .. } => {
                ([&cells.genes].into_iter().chain(&cells.symbols).collect(), Some(cells.cell_types.len()))
            }
        };
        let ids = |at: usize| names[at].iter().map(String::as_str);
        let is_large = types.is_some_and(|types| names[0].len() > markers::most_markers(types));
        let differs =
            |at: usize| mixtures.gene_namings().into_iter().all(|bulk| genes::needs_map(bulk, ids(at)));
        is_large && IdKind::of(ids(0)) != IdKind::Other || (0..names.len()).all(differs)
    }

    pub fn with_map(mut self, given: &'a GeneMap) -> Self {
        if let Self::Signature { map, .. } | Self::Cells { map, .. } | Self::Atlas { map, .. } = &mut self {
            *map = Some(given);
        }
        self
    }

    fn map(&self) -> Option<&'a GeneMap> {
        match *self {
            Self::None => None,
            Self::Signature { map, .. } | Self::Cells { map, .. } | Self::Atlas { map, .. } => map,
        }
    }
}

impl<'a> Mixtures<'a> {
    /// The genes' ids, and their symbols if there are any.
    pub(crate) fn gene_namings(&self) -> Vec<Vec<&'a str>> {
        let symbols = self.symbols.map(|symbols| symbols.iter().map(String::as_str).collect());
        [self.expression.gene_names().collect()].into_iter().chain(symbols).collect()
    }

    fn species(&self) -> Option<Species> {
        self.gene_namings().into_iter().rev().find_map(|names| IdKind::of(names).species())
    }

    /// The names of the samples for which `chosen` holds, for a sentence; None if there are none.
    fn name_samples(&self, chosen: impl Fn(usize) -> bool) -> Option<String> {
        let names: Vec<_> =
            (0..self.samples.len()).filter(|&i| chosen(i)).map(|i| &self.samples[i]).collect();
        (!names.is_empty()).then(|| list(names))
    }
}

/// How well a sample's estimated mixture reproduces it, on the genes that were used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
pub struct SampleFit {
    pub correlation: f64,
    /// The length of the residuals over that of the sample: 0 is a perfect fit, 1 none.
    pub relative_error: f64,
}

impl SampleFit {
    fn of(observed: &[f64], fitted: &[f64]) -> Self {
        let (observed, fitted): (Vec<f64>, Vec<f64>) =
            observed.iter().zip(fitted).filter(|(value, _)| !value.is_nan()).unzip();
        let explained = dot(&observed, &fitted).powi(2) / dot(&observed, &observed) / dot(&fitted, &fitted);
        Self {
            correlation: correlation(&observed, &fitted),
            relative_error: (1.0 - explained).max(0.0).sqrt(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Estimated {
    /// Samples × cell types; each row sums to 1.
    pub proportions: Labelled,
    /// Where `proportions` count cells and their sizes are known, the shares of RNA, which is what bulk data mix.
    pub rna_shares: Option<Matrix>,
    pub estimator: Estimator,
    pub fits: Vec<SampleFit>,
    /// How well a signature suits the data: the median sample's correlation, for expression on the log scale.
    pub typical_fit: Option<f64>,
    /// None where the estimator has a cell type without a profile.
    #[serde(skip)]
    pub uncertainty: Option<Uncertainty>,
    #[serde(skip)]
    pub levels: Option<Levels>,
    /// None without a reference.
    pub overlap: Option<GeneOverlap>,
    /// The signature's genes as positions in the bulk expression, ascending. None for MuSiC and deconf.
    pub signature_genes: Option<Vec<usize>>,
    /// The markers and separability of the signature, given or built.
    pub signature: Option<SignatureReport>,
    /// What helps to count and name the components found without a reference.
    pub components: Option<Components>,
    pub notices: Vec<Notice>,
}

impl Estimated {
    fn new(estimator: Estimator, mixtures: &Mixtures, cell_types: Vec<String>, values: Matrix) -> Self {
        Self {
            proportions: Labelled { rows: mixtures.samples.to_vec(), columns: cell_types, values },
            rna_shares: None,
            estimator,
            fits: Vec::new(),
            typical_fit: None,
            uncertainty: None,
            levels: None,
            overlap: None,
            signature_genes: None,
            signature: None,
            components: None,
            notices: Vec::new(),
        }
    }
}

impl Estimator {
    /// The estimator that runs when the user names none.
    fn default_for(mixtures: &Mixtures, reference: &Reference, options: &EstimatorOptions) -> Self {
        match reference {
            Reference::None => Self::Deconf,
            _ if mixtures.kind == DataKind::Methylation => Self::Rpc,
            _ if mixtures.purity.is_some() => Self::Icedt,
            Reference::Cells { cells, .. } if music::serves_every_type(cells) => Self::Music,
            Reference::Signature { .. } | Reference::Cells { .. } if !options.choose_markers => Self::Dwls,
            _ => Self::Logfit,
        }
    }

    /// Why the estimator cannot serve these data and this reference, to follow its title in a sentence.
    pub fn obstacle(self, kind: DataKind, reference: &Reference) -> Option<&'static str> {
        match (self, reference) {
            (Self::Deconf, Reference::None) => None,
            (Self::Deconf, _) => Some("uses no reference; remove the reference or choose another estimator"),
            (Self::Logfit | Self::Music | Self::Icedt, _) if kind == DataKind::Methylation => {
                Some("is for expression; use rpc for methylation")
            }
            (Self::Music, Reference::Cells { cells, .. }) if music::usable_types(cells).len() >= 2 => None,
            (Self::Music, _) => Some(
                "needs single cells of at least two types from at least two subjects; give such a reference and its subject column, or choose another estimator",
            ),
            (_, Reference::None) => {
                Some("needs a signature or labelled cells; give one, or use deconf, which needs neither")
            }
            _ => None,
        }
    }
}

/// Estimates every sample's cell type proportions.
pub fn estimate(
    mixtures: &Mixtures,
    reference: &Reference,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Estimated, ProportionsError> {
    let estimator = options.estimator.unwrap_or_else(|| Estimator::default_for(mixtures, reference, options));
    if let Some(obstacle) = estimator.obstacle(mixtures.kind, reference) {
        return Err(ProportionsError::Unsuitable(format!("{} {obstacle}", estimator.about().title)));
    }
    progress.stage(&format!("Estimating proportions with {}", estimator.about().title));
    let mut matched = match *reference {
        Reference::Cells { cells, map } if estimator != Estimator::Music => {
            Some(Matched::from_cells(mixtures, cells, map)?)
        }
        Reference::Signature { signature, map } => {
            Some(Matched::from_signature(mixtures, signature, map, options)?)
        }
        Reference::Atlas { profiles, map } => Some(Matched::from_atlas(mixtures, profiles, map)?),
        Reference::Cells { .. } | Reference::None => None,
    };
    let mut estimated = match (&mut matched, *reference) {
        (Some(matched), _) => regression::estimate(estimator, mixtures, matched, options, progress)?,
        (None, Reference::Cells { cells, map }) => music::estimate(mixtures, cells, map, options, progress)?,
        (None, _) => deconf::estimate(mixtures, options, progress)?,
    };
    estimated.levels = Levels::of(mixtures, reference);
    if let (Reference::Atlas { profiles, map }, Some(matched)) = (*reference, &matched) {
        let is_as_built = estimated.proportions.columns == profiles.table.columns;
        if let Some(name) = profiles.tissue.rest.filter(|_| is_as_built) {
            rest::add(name, (profiles, map), mixtures, matched, &mut estimated);
        }
        if let Some(sizes) =
            rna_per_cell(&estimated.proportions.columns).ok().filter(|_| !profiles.tissue.methylation)
        {
            let cells = reweighted(&estimated.proportions.values, |k| 1.0 / sizes[k]);
            estimated.rna_shares = Some(std::mem::replace(&mut estimated.proportions.values, cells));
        }
    }
    if let Reference::Cells { cells, .. } = reference {
        estimated.notices.splice(..0, cells.notices.iter().cloned());
    }
    estimated
        .notices
        .push(Notice::info(format!("Proportions were estimated with {}.", estimator.about().title)));
    let doubts = doubts(mixtures, reference, &estimated);
    estimated.notices.extend(doubts);
    Ok(estimated)
}

fn doubts(mixtures: &Mixtures, reference: &Reference, estimated: &Estimated) -> Vec<Notice> {
    const POOR_CORRELATION: f64 = 0.5;
    let mut notices = Vec::new();
    if let Some(samples) = mixtures.name_samples(|i| estimated.fits[i].correlation < POOR_CORRELATION) {
        notices.push(Notice::warning(format!(
            "The estimated mixture fits {samples} poorly (correlation below {POOR_CORRELATION}). Cell types may be missing, or the reference may be of another tissue or platform."
        )));
    }
    let Labelled { columns, values, .. } = &estimated.proportions;
    let absent: Vec<_> = (0..columns.len()).filter(|&k| values.column(k).all(|p| p == 0.0)).collect();
    if !absent.is_empty() && !matches!(reference, Reference::Atlas { .. }) {
        let absent = list(absent.iter().map(|&k| &columns[k]));
        notices.push(Notice::warning(format!("{absent} came out as 0 in every sample.")));
    }
    if mixtures.purity.is_some() && estimated.estimator != Estimator::Icedt {
        notices.push(Notice::info("Tumour purity was not used: only ICeD-T takes it."));
    }
    notices
}

/// Sets negative entries to 0 and divides by the sum. False if nothing is left.
fn close(values: &mut [f64]) -> bool {
    let finite = values.iter().all(|value| value.is_finite());
    values.iter_mut().for_each(|value| *value = value.max(0.0));
    let total = sum(values);
    values.iter_mut().for_each(|value| *value /= total);
    finite && total > 0.0
}

/// The sum of absolute differences.
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum()
}
