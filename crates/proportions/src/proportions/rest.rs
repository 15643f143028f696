//! The part of a sample that its reference has no profile of, such as the cancer cells of a tumour.

use super::matched::{Matched, Shared};
use super::{Estimated, Levels, Mixtures, Uncertainty};
use crate::atlas::TissueProfiles;
use crate::genes::GeneMap;
use crate::linalg::Matrix;
use crate::linalg::simd::{dot, sum};
use crate::stats::{mean, median};
use crate::study::DataKind;

/// The relative error of the known types' total, which rests on the two sides being in like units.
const ERROR: f64 = 0.15;
/// The rest has at least this share of a sample, and of each gene.
const LEAST: f64 = 0.05;

/// Adds the cell type `name`. The known ones hold as much of a sample as their markers fall short of the reference.
pub(super) fn add(
    name: &str,
    (profiles, map): (&TissueProfiles, Option<&GeneMap>),
    mixtures: &Mixtures,
    matched: &Matched,
    estimated: &mut Estimated,
) {
    let pairs = Shared::find(mixtures, &[&profiles.table.rows], map).pairs;
    let transcripts = in_reference_units(profiles, mixtures, &pairs);
    let (samples, types) = (mixtures.samples.len(), matched.cell_types.len());
    let shares = &estimated.proportions.values;
    let markers = Vec::from_iter((0..pairs.len()).filter(|&at| matched.bulk_rows.contains(&pairs[at].1)));
    let expected = |sample: usize, at: usize| dot(profiles.table.values.row(pairs[at].0), shares.row(sample));
    let known_part = |sample: usize| {
        let ratios = markers.iter().map(|&at| transcripts[(at, sample)] / expected(sample, at));
        median(&mut Vec::from_iter(ratios.filter(|ratio| ratio.is_finite()))).clamp(LEAST, 1.0 - LEAST)
    };
    let known: Vec<f64> = (0..samples).map(known_part).collect();

    if let Some(Levels { cell_types, values }) = &mut estimated.levels {
        let mut own = vec![f64::NAN; values.rows()];
        for (at, &(_, row)) in pairs.iter().enumerate() {
            let whole = mean(transcripts.row(at));
            let explained = (0..samples).map(|i| known[i] * expected(i, at)).sum::<f64>() / samples as f64;
            own[row] = (whole - explained).max(LEAST * whole) / (1.0 - mean(&known));
        }
        *values =
            Matrix::from_fn(own.len(), types + 1, |row, k| *values.row(row).get(k).unwrap_or(&own[row]));
        cell_types.push(name.to_owned());
    }
    // How each share moves with the known part.
    let slope = |sample: usize, k: usize| *shares.row(sample).get(k).unwrap_or(&-1.0);
    if let Some(Uncertainty(covariances)) = &mut estimated.uncertainty {
        for (i, covariance) in covariances.iter_mut().enumerate() {
            let among_known = |a: usize, b: usize| if a.max(b) < types { covariance[(a, b)] } else { 0.0 };
            let entry =
                |a, b| known[i].powi(2) * (among_known(a, b) + ERROR.powi(2) * slope(i, a) * slope(i, b));
            *covariance = Matrix::from_fn(types + 1, types + 1, entry);
        }
    }
    let values = Matrix::from_fn(samples, types + 1, |i, k| f64::from(k == types) + known[i] * slope(i, k));
    estimated.proportions.values = values;
    estimated.proportions.columns.push(name.to_owned());
}

/// The shared genes × samples as transcripts, each sample with the total of a typical cell type.
fn in_reference_units(profiles: &TissueProfiles, mixtures: &Mixtures, pairs: &[(usize, usize)]) -> Matrix {
    let rows = Vec::from_iter(pairs.iter().map(|pair| pair.1));
    let mut levels = mixtures.expression.select_genes(&rows).to_matrix();
    let mut wanted = 0.0;
    for (at, &(gene, _)) in pairs.iter().enumerate() {
        let length = if mixtures.kind == DataKind::Counts { profiles.lengths[gene] } else { 1.0 };
        levels.row_mut(at).iter_mut().for_each(|level| *level = level.max(0.0) / length);
        wanted += sum(profiles.table.values.row(gene)) / profiles.table.columns.len() as f64;
    }
    let totals = Vec::from_iter((0..levels.cols()).map(|sample| levels.column(sample).sum::<f64>()));
    levels
        .values_mut()
        .iter_mut()
        .zip(totals.iter().cycle())
        .for_each(|(level, total)| *level *= wanted / total);
    levels
}
