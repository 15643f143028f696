use std::ops::Range;
use std::sync::Arc;

use crate::linalg::Matrix;
use crate::linalg::simd::{dot, sum};
use crate::parallel;
use crate::stats::{ascending_order, mean_of_present};
use crate::tables::Numbers;

/// Chosen genes and samples of a bulk matrix, on a linear scale. Cheap to clone: the matrix is shared.
#[derive(Clone, Debug)]
pub struct Expression {
    source: Numbers,
    names: Arc<[String]>,
    rows: Arc<[usize]>,
    columns: Arc<[usize]>,
    /// `columns` as a range, if they lie side by side, so that a row can be read as it lies.
    adjacent: Option<Range<usize>>,
    depth: Arc<[f64]>,
    inverse_depth: Arc<[f64]>,
}

impl Expression {
    /// All of `source` (genes in rows), with a depth of 1.
    pub fn new(source: Arc<Matrix>, names: Arc<[String]>) -> Self {
        Self::of(Numbers::Full(source), names)
    }

    /// [`Self::new`] for a table in either form.
    pub fn of(source: Numbers, names: Arc<[String]>) -> Self {
        assert_eq!(names.len(), source.rows());
        let depth: Arc<[f64]> = vec![1.0; source.cols()].into();
        Self {
            rows: (0..source.rows()).collect(),
            columns: (0..source.cols()).collect(),
            adjacent: Some(0..source.cols()),
            inverse_depth: depth.clone(),
            depth,
            source,
            names,
        }
    }

    /// The whole table that this is a view of.
    pub fn source(&self) -> &Numbers {
        &self.source
    }

    pub fn genes(&self) -> usize {
        self.rows.len()
    }

    pub fn samples(&self) -> usize {
        self.columns.len()
    }

    pub fn gene_name(&self, gene: usize) -> &str {
        &self.names[self.rows[gene]]
    }

    pub fn gene_names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.genes()).map(|gene| self.gene_name(gene))
    }

    /// Each sample's size factor.
    pub fn depth(&self) -> &[f64] {
        &self.depth
    }

    pub fn with_depth(&self, depth: &[f64]) -> Self {
        assert_eq!(depth.len(), self.samples());
        Self { depth: depth.into(), inverse_depth: depth.iter().map(|d| 1.0 / d).collect(), ..self.clone() }
    }

    pub fn select_genes(&self, genes: &[usize]) -> Self {
        Self { rows: genes.iter().map(|&gene| self.rows[gene]).collect(), ..self.clone() }
    }

    /// At most `most` genes, spread evenly from the lowest total to the highest. Names and order play no part.
    pub fn evenly_by_level(&self, most: usize) -> Self {
        if self.genes() <= most {
            return self.clone();
        }
        let total = |values: &mut Vec<f64>, gene| {
            self.read_raw(gene, values);
            values.iter_mut().for_each(|value| *value = if *value > 0.0 { *value } else { 0.0 });
            let total = sum(values);
            // Counts often tie in their totals, and then how they are spread decides.
            total + dot(values, values) / (1.0 + total * total)
        };
        let order = ascending_order(&parallel::numbers(self.genes(), || vec![0.0; self.samples()], total));
        let stride = order.len() as f64 / most as f64;
        self.select_genes(&Vec::from_iter((0..most).map(|at| order[((at as f64 + 0.5) * stride) as usize])))
    }

    /// The genes that have a value in every sample.
    pub fn complete_genes(&self) -> Vec<usize> {
        let total = |values: &mut Vec<f64>, gene| {
            self.read_raw(gene, values);
            sum(values)
        };
        let totals = parallel::numbers(self.genes(), || vec![0.0; self.samples()], total);
        (0..totals.len()).filter(|&gene| !totals[gene].is_nan()).collect()
    }

    /// Each sample's sum over the genes, as measured, without its missing values.
    pub fn totals(&self) -> Vec<f64> {
        let (mut totals, mut values) = (vec![0.0; self.samples()], vec![0.0; self.samples()]);
        for gene in 0..self.genes() {
            self.read_raw(gene, &mut values);
            let present = values.iter().map(|&value| if value.is_nan() { 0.0 } else { value });
            totals.iter_mut().zip(present).for_each(|(total, value)| *total += value);
        }
        totals
    }

    pub fn select_samples(&self, samples: &[usize]) -> Self {
        let columns: Arc<[usize]> = samples.iter().map(|&sample| self.columns[sample]).collect();
        let adjacent = columns.first().map(|&first| first..first + columns.len());
        let adjacent = adjacent.filter(|range| columns.iter().copied().eq(range.clone()));
        let depth: Vec<f64> = samples.iter().map(|&sample| self.depth[sample]).collect();
        Self { columns, adjacent, ..self.clone() }.with_depth(&depth)
    }

    /// One gene's values as they were measured, for models that carry the depth themselves.
    #[inline]
    pub fn read_raw(&self, gene: usize, out: &mut [f64]) {
        match &self.adjacent {
            Some(range) => self.source.read(self.rows[gene], range.start, out),
            None => self.source.pick(self.rows[gene], &self.columns, out),
        }
    }

    /// One gene's values divided by depth.
    #[inline]
    pub fn read(&self, gene: usize, out: &mut [f64]) {
        self.read_raw(gene, out);
        out.iter_mut().zip(self.inverse_depth.iter()).for_each(|(value, factor)| *value *= factor);
    }

    /// [`Self::read`], with the gene's mean for each missing value. Returns that mean.
    #[inline]
    pub fn read_filled(&self, gene: usize, out: &mut [f64]) -> f64 {
        self.read(gene, out);
        let level = mean_of_present(out);
        out.iter_mut().for_each(|value| *value = if value.is_nan() { level } else { *value });
        level
    }

    /// Several genes' values divided by depth, one after another at the start of `buffer`.
    pub fn read_block<'a>(&self, genes: Range<usize>, buffer: &'a mut [f64]) -> &'a mut [f64] {
        let block = &mut buffer[..genes.len() * self.samples()];
        genes.zip(block.chunks_exact_mut(self.samples())).for_each(|(gene, out)| self.read(gene, out));
        block
    }

    /// A copy of all values divided by depth. It is as large as the data, so prefer reading blocks.
    pub fn to_matrix(&self) -> Matrix {
        let mut matrix = Matrix::zeros(self.genes(), self.samples());
        self.read_block(0..self.genes(), matrix.values_mut());
        matrix
    }
}
