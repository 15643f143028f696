//! The mean `μ = depth × exp(x'β) × Σ p γ`, with a `γ` for each cell type in each group and stratum.

use super::Options;
use crate::MethodError;
use crate::count_model::{Column, Layout, Rows};
use crate::linalg::simd::Lanes;
use crate::notice::{Notice, list};
use crate::stats::tails::{NORMAL_95, student_95};
use crate::study::{CovariateRole, MixtureModel, Study};

/// With fewer samples than this for each coefficient, the chi-squared test makes too many calls.
const FEW_SAMPLES: usize = 4;

/// Which parameters are forced to be equal. Every fit of a gene is the one model under other ties.
pub struct Ties {
    /// For each parameter, the free value that it takes; none for a cell type that its samples lack.
    pub slots: Vec<Option<usize>>,
    pub size: usize,
}

impl Ties {
    /// Parameters with equal labels are tied.
    fn new(labels: impl Iterator<Item = Option<usize>>) -> Self {
        let mut seen = Vec::new();
        let mut slot = |label| {
            seen.iter().position(|&other| other == label).unwrap_or_else(|| {
                seen.push(label);
                seen.len() - 1
            })
        };
        Self { slots: labels.map(|label| label.map(&mut slot)).collect(), size: seen.len() }
    }

    /// Each parameter that has a slot, and its slot.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.slots.iter().enumerate().filter_map(|(parameter, &slot)| Some((parameter, slot?)))
    }

    /// Turns the lower triangle of an information matrix into the whole one of the free values.
    pub fn fold(&self, information: &[f64], out: &mut [f64]) {
        out[..self.size * self.size].fill(0.0);
        for (i, row) in self.pairs() {
            let entries = &information[i * self.slots.len()..][..=i];
            for (&entry, &slot) in entries[..i].iter().zip(&self.slots) {
                if let Some(col) = slot.filter(|_| entry != 0.0) {
                    out[row * self.size + col] += entry;
                    out[col * self.size + row] += entry;
                }
            }
            out[row * self.size + row] += entries[i];
        }
    }
}

/// The parameters are the `β`, and then the `γ` cell by cell.
pub struct Model {
    pub linear: MixtureModel,
    pub layout: Layout,
    /// Whether the reduced models keep the full one's dispersion.
    pub holds_dispersion: bool,
    pub covariates: usize,
    pub types: usize,
    pub size: usize,
    /// Centred, so that each `γ` is the level in a typical sample.
    pub covariate_columns: Rows,
    pub share_columns: Rows,
    /// Of two covariates, of a covariate and a proportion, and of two proportions.
    pub products: [Rows; 3],
    /// The cells whose means are compared, the reference first.
    pub compared: Vec<usize>,
    /// One mean for all cell types: an ordinary regression that ignores the proportions.
    pub bulk: Ties,
    pub full: Ties,
    /// For each cell type that can be tested, one mean in all compared cells.
    pub reduced: Vec<Option<Ties>>,
    /// The residual degrees of freedom, if the small-sample test is used.
    pub small_sample_df: Option<f64>,
    /// The standard errors either side of a 95% interval.
    pub critical: f64,
}

impl Model {
    pub fn new(study: &Study, options: &Options, notices: &mut Vec<Notice>) -> Result<Self, MethodError> {
        let study = &with_shared_covariates(study, notices);
        // The linear model has the same coefficients, and explains a design that cannot identify them.
        let linear = MixtureModel::new(study, CovariateRole::Shared)?;
        let layout = Layout::new(study, options.median_of_ratios)?;
        let terms = study.design.terms(CovariateRole::Shared).shared;
        let (covariates, types) = (terms.len(), study.cell_types.len());
        let size = covariates + layout.cells.len() * types;

        let centred =
            terms.iter().map(|term| term.values.iter().map(|x| x - term.typical).collect::<Vec<_>>());
        let covariate_columns: Vec<Column> =
            centred.map(|values| layout.arranged(&values)).enumerate().collect();
        let share_columns: Vec<Column> = (covariates..).zip(shares(study, &layout)).collect();

        let present =
            |j: &usize| *j < covariates || share_columns[j - covariates].1.iter().any(|&p| p != Lanes::ZERO);
        // `label` is given the cell and the cell type of a mean.
        let ties = |label: &dyn Fn(usize, usize) -> usize| {
            let of = |j: usize| {
                j.checked_sub(covariates).map_or(j, |mean| covariates + label(mean / types, mean % types))
            };
            Ties::new((0..size).map(|j| Some(j).filter(present).map(of)))
        };
        let compared = compared_cells(study, &layout);
        let reduced = |k: usize| {
            ties(&|cell, h| if h == k && compared.contains(&cell) { compared[0] } else { cell } * types + h)
        };
        let full = ties(&|cell, h| cell * types + h);
        let few_samples = options.small_sample_test && layout.samples < FEW_SAMPLES * full.size;
        if few_samples && !options.robust_errors {
            notices.push(Notice::info(format!(
                "With {} samples for {} coefficients, CARseq used its small-sample F test.",
                layout.samples, full.size
            )));
        }
        let small_sample_df = few_samples.then(|| layout.samples.saturating_sub(full.size).max(1) as f64);
        let (x, p) = (&covariate_columns, &share_columns);
        Ok(Self {
            bulk: ties(&|cell, _| cell),

            reduced: (0..types).map(|k| study.is_comparable(k).then(|| reduced(k))).collect(),
            products: [(x, x), (p, x), (p, p)]
                .map(|(left, right)| Rows::products(&layout, left, right, size)),
            covariate_columns: Rows::new(&layout, covariate_columns),
            share_columns: Rows::new(&layout, share_columns),
            small_sample_df,
            critical: small_sample_df.map_or(NORMAL_95, student_95),
            holds_dispersion: few_samples || options.robust_errors,
            linear,
            full,
            layout,
            covariates,
            types,
            size,
            compared,
        })
    }

    /// The weight of `ln det J'WJ` in the dispersion's objective: Cox and Reid's, or the package's half of it.
    pub fn adjustment(&self) -> f64 {
        if self.small_sample_df.is_some() { 0.5 } else { 0.25 }
    }

    /// The position among the parameters of a cell type's mean in a cell.
    pub fn mean(&self, cell: usize, cell_type: usize) -> usize {
        self.covariates + cell * self.types + cell_type
    }

    /// The reference cell and the tested one, unless the test is of more.
    pub fn sides(&self) -> Option<[usize; 2]> {
        self.compared[..].try_into().ok()
    }
}

fn with_shared_covariates(study: &Study, notices: &mut Vec<Notice>) -> Study {
    let mut study = study.clone();
    let mut changed = Vec::new();
    for covariate in &mut study.design.covariates {
        if covariate.role.take() == Some(CovariateRole::PerCellType) {
            changed.push(covariate.name.clone());
        }
    }
    if !changed.is_empty() {
        notices.push(Notice::warning(format!(
            "CARseq has no covariate effects for single cell types, so it let {} scale all cell types alike. \
             TOAST and DESeq2 can adjust each cell type.",
            list(changed)
        )));
    }
    study
}

/// For each cell and cell type, the proportions in that cell and zeros elsewhere.
fn shares<'a>(study: &'a Study, layout: &'a Layout) -> impl Iterator<Item = Vec<Lanes>> + 'a {
    layout.cells.iter().flat_map(move |cell| {
        (0..study.cell_types.len()).map(move |k| {
            let mut values = vec![0.0; layout.samples];
            cell.samples.iter().for_each(|&sample| values[sample] = study.proportions[(sample, k)]);
            layout.arranged(&values)
        })
    })
}

fn compared_cells(study: &Study, layout: &Layout) -> Vec<usize> {
    let cell_of = |side: &Vec<usize>| layout.cells.iter().position(|cell| cell.samples.contains(&side[0]));
    let inside = |&cell: &usize| study.design.in_stratum(layout.cells[cell].samples[0]);
    match study.design.sides() {
        Some(sides) => sides.iter().filter_map(cell_of).collect(),
        None => (0..layout.cells.len()).filter(inside).collect(),
    }
}
