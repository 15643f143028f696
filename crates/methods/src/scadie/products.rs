//! The two products that a refit spends its time in. Both read the data once, in the order it lies.

use wide::f64x2;

use super::panel::{Panel, TASK, WIDTH};
use crate::linalg::Matrix;
use crate::linalg::simd::add_scaled;
use crate::parallel;
use crate::progress::{Cancelled, Progress};

/// The samples that are summed at once. The data are padded to a multiple of this with rows of zeros.
pub const BATCH: usize = 4;

/// One row of a block, in hardware vectors.
type Row = [f64x2; WIDTH / 2];

#[inline(always)]
fn row(values: &[f64; WIDTH]) -> Row {
    std::array::from_fn(|i| f64x2::from_array(values.as_chunks().0[i]))
}

/// For each gene, its values times each row of `weights`.
pub fn weighted_sums(weights: &Matrix, data: &Panel, progress: &Progress) -> Result<Panel, Cancelled> {
    let of_batch = |first: usize| {
        weights
            .iter_rows()
            .map(move |row| std::array::from_fn(|i| f64x2::splat(*row.get(first + i).unwrap_or(&0.0))))
    };
    let batches: Vec<[f64x2; BATCH]> = (0..weights.cols()).step_by(BATCH).flat_map(of_batch).collect();
    let fill = |(): &mut (), block: usize, out: &mut [f64]| {
        let rows = data.block(block).as_chunks().0.as_chunks().0;
        for (rows, weights) in rows.iter().zip(batches.chunks_exact(weights.rows())) {
            add_batch(rows, weights, out.as_chunks_mut().0);
        }
    };
    Panel::build(data.blocks(), weights.rows(), progress, || (), fill)
}

#[inline(always)]
fn add_batch(rows: &[[f64; WIDTH]; BATCH], weights: &[[f64x2; BATCH]], out: &mut [[f64; WIDTH]]) {
    let rows: [Row; BATCH] = std::array::from_fn(|i| row(&rows[i]));
    for (out, weights) in out.iter_mut().zip(weights) {
        for (i, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            let sum = (1..BATCH).fold(rows[0][i] * weights[0], |sum, j| sum + rows[j][i] * weights[j]);
            *out = (f64x2::from_array(*out) + sum).to_array();
        }
    }
}

/// The rows of `W'W` and then those of `Y'W`, summed over genes, where `W` is `types` rows of `profiles` from `first` on.
///
/// `chosen` is 1 for the genes to use and 0 for the others.
pub fn cross_products(
    (profiles, first, types): (&Panel, usize, usize),
    data: &Panel,
    chosen: Option<&Panel>,
    progress: &Progress,
) -> Result<Matrix, Cancelled> {
    let (height, blocks) = (types + data.block(0).len() / WIDTH, data.blocks());
    let task = |(): &mut (), task: usize| {
        let (mut sums, mut levels) = (vec![f64x2::ZERO; height * types], vec![Row::default(); types]);
        for block in task * TASK..blocks.min((task + 1) * TASK) {
            let own = profiles.rows(block, first, types);
            let used = chosen.map_or([f64x2::ONE; _], |chosen| row(&chosen.block(block).as_chunks().0[0]));
            for (level, own) in levels.iter_mut().zip(own.as_chunks().0) {
                *level = std::array::from_fn(|i| row(own)[i] * used[i]);
            }
            add_products(own, &levels, &mut sums[..types * types]);
            add_products(data.block(block), &levels, &mut sums[types * types..]);
        }
        progress.check().map(|()| sums.into_iter().map(f64x2::reduce_add).collect())
    };
    let parts: Vec<Vec<f64>> = parallel::try_map(0..blocks.div_ceil(TASK), || (), task)?;
    let mut sums = Matrix::zeros(height, types);
    parts.iter().for_each(|part| add_scaled(sums.values_mut(), 1.0, part));
    Ok(sums)
}

#[inline(always)]
fn add_products(rows: &[f64], levels: &[Row], sums: &mut [f64x2]) {
    for (values, sums) in rows.as_chunks().0.iter().zip(sums.chunks_exact_mut(levels.len())) {
        let [a, b, c, d] = row(values);
        for (sum, level) in sums.iter_mut().zip(levels) {
            *sum += (a * level[0] + b * level[1]) + (c * level[2] + d * level[3]);
        }
    }
}
