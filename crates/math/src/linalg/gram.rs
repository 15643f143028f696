use super::{Matrix, row_products};

/// Forms `X'WX` for one design `X` and many weight vectors, from products of columns made once.
#[derive(Clone, Debug)]
pub struct WeightedGram {
    size: usize,
    /// The entries of the lower triangle whose columns overlap; groups' indicators never do.
    entries: Vec<(usize, usize)>,
    products: Matrix,
}

impl WeightedGram {
    /// `columns` holds a design column in each row.
    pub fn new(columns: &Matrix) -> Self {
        let size = columns.rows();
        let product = |(i, j): (usize, usize)| columns.row(i).iter().zip(columns.row(j)).map(|(a, b)| a * b);
        let entries: Vec<_> = (0..size)
            .flat_map(|i| (0..=i).map(move |j| (i, j)))
            .filter(|&entry| product(entry).any(|value| value != 0.0))
            .collect();
        let products =
            Matrix::new(entries.len(), columns.cols(), entries.iter().flat_map(|&e| product(e)).collect());
        Self { size, entries, products }
    }

    /// Writes the full, symmetric `X'WX` into `out`.
    pub fn fill(&self, weights: &[f64], out: &mut [f64]) {
        const BATCH: usize = 32;
        let mut sums = [0.0; BATCH];
        out[..self.size * self.size].fill(0.0);
        for (entries, products) in
            self.entries.chunks(BATCH).zip(self.products.values().chunks(BATCH * weights.len()))
        {
            row_products(weights, products, weights.len(), &mut sums[..entries.len()]);
            for (&(i, j), &sum) in entries.iter().zip(&sums) {
                out[i * self.size + j] = sum;
                out[j * self.size + i] = sum;
            }
        }
    }
}
