//! Building a signature from labelled cells, and judging how well a signature tells its cell types apart.

use serde::Serialize;
use ts_rs::TS;

use super::ProportionsError;
use crate::linalg::Matrix;
use crate::linalg::simd::{add_scaled, sum};
use crate::notice::{Notice, list};
use crate::order::Order;
use crate::stats::random::order_by_id;
use crate::stats::{correlation, mean};
use crate::tables::CellSummary;
use crate::tables::Labelled;

/// The numbers of markers for each cell type that are tried.
const MARKERS: std::ops::RangeInclusive<usize> = 50..=200;
/// A cell type gets this many markers even if they are weak.
const FEWEST_MARKERS: usize = 5;
/// A marker leads the nearest other type by this many standard errors, and by `CLEAR_FOLD` or `CLEAR_LEVEL`.
const CLEAR_ERRORS: f64 = 2.0;
const CLEAR_FOLD: f64 = std::f64::consts::SQRT_2;
const CLEAR_LEVEL: f64 = 0.1;
const SHOWN_MARKERS: usize = 20;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct BuiltSignature {
    /// Markers × cell types, in counts per million; methylation levels as they are.
    pub signature: Labelled,
    pub report: SignatureReport,
    pub notices: Vec<Notice>,
}

/// Chooses markers among all the genes of `cells`.
pub fn build(cells: &CellSummary) -> Result<BuiltSignature, ProportionsError> {
    let profiles = Profiles::of(cells)?;
    let (mut markers, mut notices) = profiles.choose_markers(&order_by_id(&cells.genes));
    markers.order_by_key(|&gene| &cells.genes[gene]);
    let signature = Labelled {
        rows: markers.iter().map(|&gene| cells.genes[gene].clone()).collect(),
        columns: cells.cell_types.clone(),
        values: profiles.table.values.select_rows(&markers),
    };
    if markers.len() <= signature.columns.len() {
        return Err(ProportionsError::DependentCellTypes { cell_types: list(&signature.columns) });
    }
    let report = SignatureReport::of(&signature.values.transposed(), &signature.rows, &signature.columns);
    notices.extend(report.doubt());
    Ok(BuiltSignature { signature, report, notices })
}

/// One cell type's share of each gene, with every subject weighing the same.
#[derive(Clone, Debug, PartialEq)]
pub struct SubjectMoments {
    pub means: Vec<f64>,
    /// Between subjects; 0 with only one.
    pub variances: Vec<f64>,
    /// The counts in a typical cell; 1 for methylation.
    pub cell_size: f64,
}

impl SubjectMoments {
    pub fn of(cells: &CellSummary, cell_type: usize) -> Self {
        let pool = |pool: usize| {
            let (sums, count) = (cells.sums.row(pool), cells.pools[pool].cells as f64);
            (sums, if cells.methylation { count } else { sum(sums) }, count)
        };
        let pools: Vec<_> = cells.pools_of(cell_type).map(pool).filter(|pool| pool.1 > 0.0).collect();
        let subjects = pools.len() as f64;
        let [mut means, mut variances] = [(); 2].map(|()| vec![0.0; cells.genes.len()]);
        pools.iter().for_each(|(sums, total, _)| add_scaled(&mut means, 1.0 / (total * subjects), sums));
        for (sums, total, _) in &pools {
            for (variance, (value, mean)) in variances.iter_mut().zip(sums.iter().zip(&means)) {
                *variance += (value / total - mean).powi(2) / (subjects - 1.0).max(1.0);
            }
        }
        let cell_size = pools.iter().map(|(_, total, count)| total / count / subjects).sum();
        Self { means, variances, cell_size }
    }
}

/// Every gene's mean in every cell type, with its standard error.
pub(super) struct Profiles {
    pub table: Labelled,
    errors: Matrix,
    methylation: bool,
}

impl Profiles {
    pub fn of(cells: &CellSummary) -> Result<Self, ProportionsError> {
        let (genes, types) = (cells.genes.len(), cells.cell_types.len());
        if types < 2 {
            return Err(ProportionsError::TooFewCellTypes(types));
        }
        let unit = if cells.methylation { 1.0 } else { 1e6 };
        let (mut values, mut errors) = (Matrix::zeros(genes, types), Matrix::zeros(genes, types));
        for k in 0..types {
            let moments = SubjectMoments::of(cells, k);
            let (count, subjects) = (cells.cells_of(k) as f64, cells.pools_of(k).count() as f64);
            let mut sums = vec![0.0; genes];
            cells.pools_of(k).for_each(|pool| add_scaled(&mut sums, 1.0, cells.sums.row(pool)));
            for (gene, total) in sums.into_iter().enumerate() {
                let spread = (cells.squares[(k, gene)] - total * total / count) / (count - 1.0).max(1.0);
                let among_cells = spread / count / moments.cell_size.powi(2);
                values[(gene, k)] = unit * moments.means[gene];
                errors[(gene, k)] = unit * among_cells.max(moments.variances[gene] / subjects).sqrt();
            }
        }
        let table = Labelled { rows: cells.genes.clone(), columns: cells.cell_types.clone(), values };
        Ok(Self { table, errors, methylation: cells.methylation })
    }

    /// Among `genes`, the best markers of each type, as many as make the best conditioned signature. Ascending.
    pub fn choose_markers(&self, genes: &[usize]) -> (Vec<usize>, Vec<Notice>) {
        let types = self.table.columns.len();
        let (mut ranked, mut weak) = (Vec::new(), Vec::new());
        for k in 0..types {
            let mut candidates: Vec<_> =
                genes.iter().filter_map(|&gene| Some((self.lead(gene, k)?, gene))).collect();
            candidates
                .order_by(|((a_clear, a), _), ((b_clear, b), _)| b_clear.cmp(a_clear).then(b.total_cmp(a)));
            let clear = candidates.iter().filter(|((clear, _), _)| *clear).count();
            if clear < FEWEST_MARKERS {
                weak.push(&self.table.columns[k]);
            }
            ranked.push(
                candidates.iter().take(clear.max(FEWEST_MARKERS)).map(|entry| entry.1).collect::<Vec<_>>(),
            );
        }
        let top = |each: usize| {
            let mut markers: Vec<usize> =
                ranked.iter().flat_map(|genes| genes.iter().take(each).copied()).collect();
            markers.sort_unstable();
            markers.dedup();
            (condition_number(&self.table.values.select_rows(&markers).transposed()), markers)
        };
        let (_, markers) =
            MARKERS.step_by(10).map(top).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let doubt = (!weak.is_empty()).then(|| {
            Notice::warning(format!(
                "Fewer than {FEWEST_MARKERS} genes clearly mark {}; consider merging similar cell types.",
                list(weak)
            ))
        });
        (markers, doubt.into_iter().collect())
    }

    /// Whether the gene clearly marks the type, and a cautious size of its lead. None if it does not lead.
    fn lead(&self, gene: usize, k: usize) -> Option<(bool, f64)> {
        let (values, errors) = (self.table.values.row(gene), self.errors.row(gene));
        let others = || (0..values.len()).filter(|&other| other != k);
        let highest = others().all(|other| values[other] < values[k]);
        // A site also marks the one cell type in which it is unmethylated.
        if !(highest || self.methylation && others().all(|other| values[other] > values[k])) {
            return None;
        }
        let gap = |other: usize| (values[k] - values[other]).abs();
        let nearest = others().min_by(|&a, &b| gap(a).total_cmp(&gap(b)))?;
        let error = errors[k].hypot(errors[nearest]);
        let (large, size) = if self.methylation {
            (gap(nearest) > CLEAR_LEVEL, gap(nearest) - error)
        } else {
            // One count per million keeps barely detected genes from having the largest ratios.
            (
                values[k] > CLEAR_FOLD * values[nearest],
                (gap(nearest) - error) / (values[nearest] + error + 1.0),
            )
        };
        Some((large && gap(nearest) > CLEAR_ERRORS * error, size))
    }
}

/// How well a signature tells its cell types apart.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct SignatureReport {
    pub genes: usize,
    /// The largest singular value over the smallest: how much the fit can magnify noise.
    pub condition_number: f64,
    /// Cell types × cell types.
    pub correlations: Labelled,
    /// For each cell type, the genes most specific to it, best first.
    pub markers: Vec<Vec<Marker>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Marker {
    pub gene: String,
    /// Its value in the cell type over the highest in any other.
    pub fold: f64,
}

impl SignatureReport {
    /// `columns` holds a cell type in each row.
    pub(super) fn of(columns: &Matrix, genes: &[String], cell_types: &[String]) -> Self {
        let types = cell_types.len();
        let values = Matrix::from_fn(types, types, |a, b| correlation(columns.row(a), columns.row(b)));
        Self {
            genes: genes.len(),
            condition_number: condition_number(columns),
            correlations: Labelled { rows: cell_types.to_vec(), columns: cell_types.to_vec(), values },
            markers: top_markers(columns, genes),
        }
    }

    /// Names the cell types that are nearly alike.
    pub(super) fn doubt(&self) -> Option<Notice> {
        const ALIKE: f64 = 0.99;
        let Labelled { rows: names, values, .. } = &self.correlations;
        let pairs = (0..names.len()).flat_map(|a| (a + 1..names.len()).map(move |b| (a, b)));
        let alike: Vec<_> = pairs
            .filter(|&pair| values[pair] > ALIKE)
            .map(|(a, b)| format!("{} with {}", names[a], names[b]))
            .collect();
        (!alike.is_empty()).then(|| {
            Notice::warning(format!(
                "Some signatures correlate above {ALIKE}: {}. The sum of such a pair is more reliable than either part; consider merging them.",
                list(alike)
            ))
        })
    }
}

/// For each row of `columns`, the genes that are highest there by the widest margin.
pub(super) fn top_markers(columns: &Matrix, genes: &[String]) -> Vec<Vec<Marker>> {
    // Keeps the ratio finite where the other types are 0.
    let floor = 1e-3 * mean(columns.values());
    let markers_of = |k: usize| {
        let fold = |gene: usize| {
            let others = columns.column(gene).enumerate().filter(|&(other, _)| other != k);
            (columns[(k, gene)] + floor)
                / (others.fold(0.0, |highest, (_, value)| value.max(highest)) + floor)
        };
        let mut folds: Vec<_> = genes.iter().enumerate().map(|(gene, name)| (fold(gene), name)).collect();
        folds.retain(|entry| entry.0 > 1.0);
        folds.order_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        folds
            .into_iter()
            .take(SHOWN_MARKERS)
            .map(|(fold, gene)| Marker { gene: gene.clone(), fold })
            .collect()
    };
    (0..columns.rows()).map(markers_of).collect()
}

fn condition_number(columns: &Matrix) -> f64 {
    let eigenvalues = columns.times_transposed(columns).to_nalgebra().symmetric_eigenvalues();
    if eigenvalues.min() > 0.0 { (eigenvalues.max() / eigenvalues.min()).sqrt() } else { f64::INFINITY }
}
