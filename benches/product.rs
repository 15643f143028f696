//! The machine's limit for the linear methods: the baseline study's one matrix product, and nothing else.

use std::hint::black_box;
use std::time::Instant;

use cellsift::linalg::{Matrix, row_products};
use cellsift::parallel::fill_blocks;
use cellsift::progress::Progress;

fn main() {
    let (genes, samples, coefficients) = (30_000, 200, 12);
    let [data, design] =
        [genes, coefficients].map(|rows| Matrix::from_fn(rows, samples, |i, j| (i + j) as f64));
    let mut out = vec![0.0; genes * coefficients];
    let seconds = (0..20).map(|_| {
        let start = Instant::now();
        let product = |_: &mut (), rows: std::ops::Range<usize>, out: &mut [f64]| {
            row_products(
                &data.values()[rows.start * samples..rows.end * samples],
                design.values(),
                samples,
                out,
            );
        };
        fill_blocks(black_box(&mut out), coefficients, 64, &Progress::silent(), || (), product)
            .expect("not cancelled");
        start.elapsed().as_secs_f64()
    });
    println!("{}", seconds.fold(f64::INFINITY, f64::min));
}
