//! How far the estimators agree on the same data.

use serde::Serialize;
use ts_rs::TS;

use super::{
    Estimated, Estimator, EstimatorOptions, Mixtures, ProportionsError, Reference, close, distance, estimate,
};
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::progress::{Cancelled, Progress};
use crate::stats::correlation;
use crate::tables::Labelled;

/// Another estimator's answer, beside the chosen one's.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct SecondOpinion {
    pub estimator: Estimator,
    /// Samples × the cell types that both estimate, as shares of their RNA.
    pub proportions: Labelled,
    /// For each of those cell types, the correlation across samples; NaN if either side is constant.
    pub correlations: Vec<f64>,
    pub mean_absolute_difference: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct EstimatorAgreement {
    pub others: Vec<SecondOpinion>,
    /// Why any estimator is missing.
    pub notices: Vec<Notice>,
}

/// Runs every other estimator that can serve the reference, and compares it with `chosen`.
pub fn agreement(
    chosen: &Estimated,
    mixtures: &Mixtures,
    reference: &Reference,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<EstimatorAgreement, Cancelled> {
    let serves =
        |other: &Estimator| *other != chosen.estimator && other.obstacle(mixtures.kind, reference).is_none();
    let others: Vec<Estimator> = Estimator::ALL.iter().copied().filter(serves).collect();
    let mut agreement = EstimatorAgreement::default();
    for &other in &others {
        let options = EstimatorOptions { estimator: Some(other), ..options.clone() };
        match estimate(mixtures, reference, &options, &progress.part(1.0 / others.len() as f64)) {
            Ok(estimated) => agreement.others.push(compare(chosen, &estimated)),
            Err(ProportionsError::Cancelled(cancelled)) => return Err(cancelled),
            Err(error) => {
                agreement
                    .notices
                    .push(Notice::info(format!("{} was not compared: {error}.", other.about().title)));
            }
        }
    }
    Ok(agreement)
}

fn compare(chosen: &Estimated, other: &Estimated) -> SecondOpinion {
    let mut columns = chosen.proportions.columns.clone();
    columns.retain(|name| other.proportions.columns.contains(name));
    let shares = |estimated: &Estimated| -> Matrix {
        let position = |name: &String| estimated.proportions.columns.iter().position(|own| own == name);
        let kept: Vec<usize> = columns.iter().filter_map(position).collect();
        let mut shares =
            estimated.rna_shares.as_ref().unwrap_or(&estimated.proportions.values).select_columns(&kept);
        (0..shares.rows()).for_each(|sample| _ = close(shares.row_mut(sample)));
        shares
    };
    let (ours, theirs) = (shares(chosen), shares(other));
    let by_type = (ours.transposed(), theirs.transposed());
    SecondOpinion {
        estimator: other.estimator,
        correlations: by_type
            .0
            .iter_rows()
            .zip(by_type.1.iter_rows())
            .map(|(a, b)| correlation(a, b))
            .collect(),
        mean_absolute_difference: distance(ours.values(), theirs.values()) / ours.values().len() as f64,
        proportions: Labelled { rows: other.proportions.rows.clone(), columns, values: theirs },
    }
}
