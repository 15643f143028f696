//! Values for every gene, laid out so that neighbouring genes fill a vector.

use crate::linalg::simd::{LANES, Lanes};
use crate::parallel;
use crate::progress::{Cancelled, Progress};

/// The genes in a block: a row of it is as long as a cache line.
pub const WIDTH: usize = 8;
/// The vectors in one row of a block.
pub const VECTORS: usize = WIDTH / LANES;
/// The blocks that one task handles.
pub const TASK: usize = 64;

/// Blocks of `rows` × [`WIDTH`] values. Genes beyond the last are 0.
#[derive(Clone)]
pub struct Panel {
    rows: usize,
    values: Vec<f64>,
}

impl Panel {
    pub fn zeros(blocks: usize, rows: usize) -> Self {
        Self { rows, values: vec![0.0; blocks * rows * WIDTH] }
    }

    /// Has `work` fill each block.
    pub fn build<S>(
        blocks: usize,
        rows: usize,
        progress: &Progress,
        scratch: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, usize, &mut [f64]) + Sync + Send,
    ) -> Result<Self, Cancelled> {
        let mut panel = Self::zeros(blocks, rows);
        parallel::try_for_each(panel.tasks(), scratch, |scratch, blocks| {
            blocks.for_each(|(block, out)| work(scratch, block, out));
            progress.check()
        })?;
        Ok(panel)
    }

    /// The rows of all `parts`, one part after another.
    pub fn stacked(parts: &[&Self]) -> Self {
        let blocks = (0..parts[0].blocks()).flat_map(|block| parts.iter().map(move |part| part.block(block)));
        Self { rows: parts.iter().map(|part| part.rows).sum(), values: blocks.collect::<Vec<_>>().concat() }
    }

    pub fn blocks(&self) -> usize {
        self.values.len() / (self.rows * WIDTH)
    }

    #[inline]
    pub fn block(&self, block: usize) -> &[f64] {
        &self.values[block * self.rows * WIDTH..][..self.rows * WIDTH]
    }

    /// The numbered blocks, in runs that are each worth a thread's while.
    pub fn tasks(&mut self) -> impl ExactSizeIterator<Item = impl Iterator<Item = (usize, &mut [f64])>> {
        let size = self.rows * WIDTH;
        let tasks = self.values.chunks_mut(TASK * size).enumerate();
        tasks.map(move |(task, values)| (task * TASK..).zip(values.chunks_mut(size)))
    }

    /// `count` rows of a block, from `first` on.
    #[inline]
    pub fn rows(&self, block: usize, first: usize, count: usize) -> &[f64] {
        &self.block(block)[first * WIDTH..][..count * WIDTH]
    }

    #[inline]
    pub fn get(&self, gene: usize, row: usize) -> f64 {
        self.block(gene / WIDTH)[row * WIDTH + gene % WIDTH]
    }

    pub fn support(&self) -> Support {
        let vectors = self.values.as_chunks::<LANES>().0.iter();
        let bits = vectors.map(|&vector| Lanes::from_array(vector).simd_gt(Lanes::ZERO).to_bitmask() as u8);
        Support { rows: self.rows, bits: bits.collect() }
    }
}

/// One vector from each row of a block.
#[inline]
pub fn column(block: &[f64], vector: usize) -> impl Iterator<Item = Lanes> {
    block.as_chunks::<WIDTH>().0.iter().map(move |row| Lanes::from_array(row.as_chunks().0[vector]))
}

#[inline]
pub fn set_column(block: &mut [f64], vector: usize, values: &[Lanes]) {
    for (row, value) in block.as_chunks_mut::<WIDTH>().0.iter_mut().zip(values) {
        row.as_chunks_mut().0[vector] = value.to_array();
    }
}

/// Which values of a panel are positive, a bit for each.
pub struct Support {
    rows: usize,
    bits: Vec<u8>,
}

impl Support {
    /// The lane masks of one vector from each row of a block.
    #[inline]
    pub fn column(&self, block: usize, vector: usize) -> impl Iterator<Item = Lanes> {
        const PAIRS: [[f64; 2]; 4] = {
            let set = f64::from_bits(u64::MAX);
            [[0.0, 0.0], [set, 0.0], [0.0, set], [set, set]]
        };
        self.bits.as_chunks::<VECTORS>().0[block * self.rows..][..self.rows].iter().map(move |row| {
            let ([a, b], [c, d]) =
                (PAIRS[usize::from(row[vector] & 3)], PAIRS[usize::from(row[vector] >> 2 & 3)]);
            Lanes::from_array([a, b, c, d])
        })
    }
}
