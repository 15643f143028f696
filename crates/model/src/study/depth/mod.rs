//! Size factors: how deeply each sample was sequenced, or how it was scaled.

mod composition;
mod trimmed;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use composition::composition_aware;
pub use trimmed::trimmed_ratios;

use super::{DataKind, Expression, Study};
use crate::linalg::Matrix;
use crate::linalg::simd::{Lanes, map_in_place};
use crate::notice::Notice;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, median};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Normalisation {
    /// Size factors that a change in the cell mix does not distort.
    #[default]
    CompositionAware,
    MedianOfRatios,
    CountsPerMillion,
    None,
}

/// Fewer genes than this are a panel, in which most may differ.
const PANEL: usize = 50;

/// Each sample's depth by `normalisation`, or else from `totals`, its sum over all genes.
///
/// TPM and array data have one too: where many genes rise, scaling to a fixed sum pushes the others down.
pub fn size_factors(
    study: &Study,
    totals: &[f64],
    normalisation: Normalisation,
    progress: &Progress,
    notices: &mut Vec<Notice>,
) -> Result<Vec<f64>, Cancelled> {
    if let Some(notice) = without_depth(study, totals, normalisation) {
        notices.extend(notice);
        return progress.advance(1.0).map(|()| vec![1.0; totals.len()]);
    }
    let values = if study.kind == DataKind::Counts { "counts" } else { "values" };
    let (factors, name) = match normalisation {
        Normalisation::CompositionAware => {
            (Some(composition_aware(study, progress)?), "size factors that allow for the cell mix")
        }
        Normalisation::MedianOfRatios => {
            (median_of_ratios(&study.expression), "median-of-ratios size factors")
        }
        Normalisation::CountsPerMillion => {
            (Some(totals.iter().map(|total| total / 1e6).collect()), "their totals in millions")
        }
        Normalisation::None => (Some(vec![1.0; totals.len()]), "1"),
    };
    if normalisation != Normalisation::CompositionAware {
        progress.advance(1.0)?;
    }
    if let Some(factors) =
        factors.filter(|factors| factors.iter().all(|factor| factor.is_normal() && *factor > 0.0))
    {
        notices.push(Notice::info(format!("The {values} are divided by {name}.")));
        return Ok(factors);
    }
    notices.push(Notice::warning(format!(
        "There are too many zeros to find {name}, so the {values} are scaled by each sample's total."
    )));
    let typical = mean(totals);
    Ok(totals.iter().map(|total| total / typical).collect())
}

/// Some if every depth is to be 1, with the reason if the user would expect otherwise.
fn without_depth(study: &Study, totals: &[f64], normalisation: Normalisation) -> Option<Option<Notice>> {
    let is_default = normalisation == Normalisation::default();
    let reason = match study.kind {
        _ if normalisation == Normalisation::None => return Some(None),
        DataKind::Methylation if is_default => return Some(None),
        DataKind::Methylation => "methylation levels are shares, and have no depth",
        DataKind::Continuous if totals.iter().any(|&total| total <= 0.0) => {
            "some samples do not sum above zero"
        }
        DataKind::Continuous if is_default && study.genes() < PANEL => "so few genes may all have changed",
        DataKind::Continuous | DataKind::Counts => return None,
    };
    Some(Some(Notice::warning(format!("The values are not normalised, because {reason}."))))
}

/// Each sample's median ratio to the genes' geometric means (Anders and Huber, 2010), as in DESeq2.
///
/// Only genes without a zero take part; None if there is no such gene.
pub fn median_of_ratios(expression: &Expression) -> Option<Vec<f64>> {
    let mut logs = vec![0.0; expression.samples()];
    let mut ratios = Vec::new();
    for gene in 0..expression.genes() {
        expression.read_raw(gene, &mut logs);
        if logs.iter().all(|&count| count > 0.0) {
            map_in_place(&mut logs, Lanes::ln);
            let level = mean(&logs);
            ratios.extend(logs.iter().map(|log| log - level));
        }
    }
    let ratios = Matrix::new(ratios.len() / logs.len(), logs.len(), ratios);
    let factor = |sample| median(&mut ratios.column(sample).collect::<Vec<_>>()).exp();
    (ratios.rows() > 0).then(|| parallel::map(0..ratios.cols(), factor))
}
