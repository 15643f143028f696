//! How large a change the study could have found.

use super::View;
use crate::stats::{mean, median, variance};
use crate::study::{CovariateRole, DataKind, MixtureModel, Study};

/// Standard errors that give 80% power at p < 0.001, about what a test of all genes demands.
const DETECTABLE: f64 = 4.13;
/// Roughly this many genes tell how noisy a typical one is.
const SAMPLED: usize = 1000;

impl View<'_> {
    /// For each cell type, the least change that least squares would usually find in a gene of median noise:
    /// as a share of the gene's mean in the tissue, or for methylation in beta values. NaN if unknown.
    pub(super) fn detectable_changes(&self) -> Vec<f64> {
        let study = &self.comparison.study;
        let has_types = self.method.is_some_and(|method| method.about().needs_proportions);
        let is_wanted = has_types && MixtureModel::is_quick(study, CovariateRole::Shared);
        let Some(Ok(model)) = is_wanted.then(|| MixtureModel::new(study, CovariateRole::Shared)) else {
            return vec![f64::NAN; self.cell_types().len()];
        };
        let solver = &model.solver;
        let (mut values, mut projection) = (vec![0.0; study.samples.len()], vec![0.0; solver.coefficients()]);
        let noise = |gene: usize| {
            study.expression.read(gene, &mut values);
            solver.project(&values, &mut projection);
            let unit = if study.kind == DataKind::Methylation { 1.0 } else { mean(&values).abs() };
            (solver.residual_squares(&values, &projection) / solver.residual_df() as f64).sqrt() / unit
        };
        let noises = sampled_genes(study).into_iter().map(noise).filter(|noise| noise.is_finite());
        let typical = median(&mut Vec::from_iter(noises));
        let covariance = solver.covariance();
        let least_variance =
            |tested: &[usize]| tested.iter().map(|&j| covariance[(j, j)]).fold(f64::NAN, f64::min);
        model
            .tested
            .iter()
            .map(|tested| DETECTABLE * typical * span(study) * least_variance(tested).sqrt())
            .collect()
    }
}

/// Chosen by name, so that the order of the file cannot matter, and without reading a value.
pub(super) fn sampled_genes(study: &Study) -> Vec<usize> {
    let stride = study.genes().div_ceil(SAMPLED) as u32;
    (0..study.genes())
        .filter(|&gene| (hash(study.expression.gene_name(gene)) >> 8).is_multiple_of(stride))
        .collect()
}

/// A numeric phenotype is judged between one deviation below its mean and one above.
pub(super) fn span(study: &Study) -> f64 {
    if study.design.groups.is_some() { 1.0 } else { 2.0 * variance(&study.design.tested[0].values).sqrt() }
}

/// FNV-1a.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
