use crate::linalg::Matrix;
use crate::notice::Notice;

/// The cells of one type from one subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    pub cell_type: usize,
    pub subject: usize,
    pub cells: usize,
}

/// All that is kept of a single-cell reference. Its size does not grow with the number of cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CellSummary {
    pub genes: Vec<String>,
    /// A second name for each gene, if the file has one.
    pub symbols: Option<Vec<String>>,
    /// In alphabetical order, like `subjects`.
    pub cell_types: Vec<String>,
    pub subjects: Vec<String>,
    pub pools: Vec<Pool>,
    /// Pools × genes: the sum over the pool's cells.
    pub sums: Matrix,
    /// Cell types × genes: the sum of squares over the type's cells.
    pub squares: Matrix,
    /// Whether the values are methylation levels, which have no depth to remove.
    pub methylation: bool,
    pub notices: Vec<Notice>,
}

impl CellSummary {
    /// The positions of one cell type's pools.
    pub fn pools_of(&self, cell_type: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.pools.len()).filter(move |&pool| self.pools[pool].cell_type == cell_type)
    }

    pub fn cells_of(&self, cell_type: usize) -> usize {
        self.pools_of(cell_type).map(|pool| self.pools[pool].cells).sum()
    }
}
