//! Everything about one gene.

use serde::Serialize;
use ts_rs::TS;

use super::{ResultRow, Thresholds, View};
use crate::analysis::Fit;
use crate::linalg::Matrix;
use crate::methods::Method;
use crate::results::Profile;
use crate::stats::{correlation, mean, variance};
use crate::study::{Expression, Study};

#[derive(Clone, Debug, Serialize, TS)]
pub struct GeneDetail {
    /// Every method's row for each of its cell types.
    pub methods: Vec<(Method, Vec<ResultRow>)>,
    /// With the gene's verdict.
    pub bulk: Option<ResultRow>,
    /// Each cell type of the study, the gene's level in it by the reference, and its mean share of a sample.
    pub reference: Vec<(String, f64, f64)>,
    /// The compared groups, the reference first; for a numeric phenotype, its lower and upper half.
    /// Empty for a gene that was set aside.
    pub groups: Vec<GeneInGroup>,
    pub profiles: Vec<GeneProfile>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct GeneInGroup {
    pub name: String,
    pub samples: Vec<String>,
    /// Each sample's value, divided by its depth.
    pub values: Vec<f64>,
    /// The same at the depths of the whole tissue's test, so that they show its change.
    pub in_tissue: Vec<f64>,
    /// A row for each cell type, a column for each sample.
    pub shares: Matrix,
    /// For each cell type, the intercept and slope of the values on its share; NaN if that is constant.
    pub lines: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct GeneProfile {
    pub method: Method,
    pub profile: Profile,
    /// Each unit's position in the groups, if it is in one.
    pub groups: Vec<Option<usize>>,
}

impl View<'_> {
    /// `tissue` is at the whole tissue's depths.
    pub(super) fn gene(&self, tissue: &Expression, gene: usize, thresholds: &Thresholds) -> GeneDetail {
        let (outcome, comparison) = (self.outcome, self.comparison);
        let rows = |fit: &Fit| {
            let block = outcome.block(comparison, fit);
            let row = |k| ResultRow::new(&block, gene, k, thresholds);
            (fit.method, (0..fit.effects.cell_types.len()).map(row).collect())
        };
        let mut detail = GeneDetail {
            methods: comparison.fits.iter().map(rows).collect(),
            bulk: View::new(outcome, self.position, None).ok().map(|tissue| tissue.row(gene, 0, thresholds)),
            reference: outcome.genes.tested[gene]
                .map_or_else(|_| Vec::new(), |tested| reference(&comparison.study, tested)),
            groups: Vec::new(),
            profiles: Vec::new(),
        };
        if let Ok(tested) = outcome.genes.tested[gene] {
            let (study, mut groups) = (&comparison.study, comparison.study.design.shown_groups());

            let [values, in_tissue] = [&study.expression, tissue].map(|expression| {
                let mut values = vec![0.0; study.samples.len()];
                expression.read(tested, &mut values);
                values
            });
            groups.iter_mut().for_each(|(_, samples)| samples.retain(|&sample| !values[sample].is_nan()));
            groups.retain(|(_, samples)| !samples.is_empty());
            detail.groups = groups
                .iter()
                .map(|(name, samples)| self.in_group(name, samples, &values, &in_tissue))
                .collect();
            detail.profiles =
                comparison.fits.iter().filter_map(|fit| profile(study, fit, tested, &groups)).collect();
        }
        detail
    }

    fn in_group(&self, name: &str, samples: &[usize], values: &[f64], in_tissue: &[f64]) -> GeneInGroup {
        let study = &self.comparison.study;
        let proportions = self.effects.proportions.as_ref().unwrap_or(&study.proportions);
        let shares = proportions.select_rows(samples).transposed();
        let values = Vec::from_iter(samples.iter().map(|&sample| values[sample]));
        let line = |shares: &[f64]| {
            let spread = (variance(&values) / variance(shares)).sqrt();
            let slope = if spread == 0.0 { 0.0 } else { correlation(shares, &values) * spread };
            [mean(&values) - slope * mean(shares), slope]
        };
        GeneInGroup {
            name: name.to_owned(),
            samples: samples.iter().map(|&sample| study.samples[sample].clone()).collect(),
            lines: shares.iter_rows().map(line).collect(),
            values,
            in_tissue: samples.iter().map(|&sample| in_tissue[sample]).collect(),
            shares,
        }
    }
}

/// Empty without a reference, or if it lacks the gene.
fn reference(study: &Study, gene: usize) -> Vec<(String, f64, f64)> {
    let levels = study.reference.as_ref().map(|levels| levels.row(gene)).unwrap_or_default();
    let share = |k| mean(&Vec::from_iter(study.proportions.column(k)));
    let known = levels.iter().enumerate().filter(|(_, level)| !level.is_nan());
    known.map(|(k, &level)| (study.cell_types[k].clone(), level, share(k))).collect()
}

fn profile(study: &Study, fit: &Fit, gene: usize, groups: &[(String, Vec<usize>)]) -> Option<GeneProfile> {
    let about = fit.method.about();
    (fit.effects.get(gene, 0).status != crate::results::Status::MissingValues).then_some(())?;
    let profile = about.profile?(study, fit.effects.parameters.as_ref()?).of(gene);
    let unit_of = |sample: usize| match study.design.subjects.as_ref().filter(|_| about.needs_subjects) {
        Some(subjects) => &subjects.factor.levels[subjects.factor.codes[sample]],
        None => &study.samples[sample],
    };
    let group =
        |unit| groups.iter().position(|(_, samples)| samples.iter().any(|&sample| unit_of(sample) == unit));
    Some(GeneProfile { method: fit.method, groups: profile.units.iter().map(group).collect(), profile })
}
