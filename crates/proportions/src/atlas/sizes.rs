//! Between shares of cells, which people count, and shares of RNA, which bulk data mix.

use crate::linalg::Matrix;
use crate::linalg::simd::sum;
use crate::study::ancestry;

/// Relative mRNA in a cell, from quanTIseq (Finotello et al., 2019); means of its types where ours are broader.
const RNA_PER_CELL: &[(&str, f64)] = &[
    ("B cells", 65.7),
    ("CD4 T cells", 63.9),
    ("CD8 T cells", 70.3),
    ("NK cells", 118.0),
    ("Lymphocytes", 67.0),
    ("Monocytes", 131.0),
    ("Dendritic cells", 141.0),
    ("Mononuclear phagocytes", 129.0),
    ("Granulocytes", 27.7),
];

/// Each type's relative RNA in a cell, or the names of those for which that is not known.
pub fn rna_per_cell(cell_types: &[String]) -> Result<Vec<f64>, Vec<&String>> {
    let of_kind = |kind: &str| RNA_PER_CELL.iter().find(|entry| entry.0 == kind).map(|entry| entry.1);
    let size = |name: &String| ancestry(name).into_iter().find_map(of_kind);
    let sizes: Option<Vec<f64>> = cell_types.iter().map(size).collect();
    sizes.ok_or_else(|| cell_types.iter().filter(|name| size(name).is_none()).collect())
}

/// Each row's shares times `weight` of their cell type, and scaled to sum to 1 again.
pub fn reweighted(shares: &Matrix, weight: impl Fn(usize) -> f64) -> Matrix {
    let mut weighted = Matrix::from_fn(shares.rows(), shares.cols(), |row, k| shares[(row, k)] * weight(k));
    for row in weighted.values_mut().chunks_mut(shares.cols()) {
        let total = sum(row);
        row.iter_mut().for_each(|share| *share /= total);
    }
    weighted
}
