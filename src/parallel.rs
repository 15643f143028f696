//! Parallel loops whose results do not depend on the number of threads.
//!
//! Work is cut into blocks of a fixed size, and sums over blocks are taken in block order.
//! The page's allocator has one lock, so allocate in `scratch`, not in `work`.

use std::ops::Range;

use rayon::prelude::*;

use crate::progress::{Cancelled, Progress};

/// Fills `out`, which holds `width` values for each item, in blocks of `block` items.
pub fn fill_blocks<T: Send, S>(
    out: &mut [T],
    width: usize,
    block: usize,
    progress: &Progress,
    scratch: impl Fn() -> S + Sync + Send,
    work: impl Fn(&mut S, Range<usize>, &mut [T]) + Sync + Send,
) -> Result<(), Cancelled> {
    let items = out.len() / width;
    out.par_chunks_mut(width * block).enumerate().try_for_each_init(scratch, |scratch, (index, out)| {
        let range = index * block..index * block + out.len() / width;
        let fraction = range.len() as f64 / items as f64;
        work(scratch, range, out);
        progress.advance(fraction)
    })
}

/// One result for each block of `block` items, in order.
pub fn map_blocks<T: Send, S>(
    items: usize,
    block: usize,
    progress: &Progress,
    scratch: impl Fn() -> S + Sync + Send,
    work: impl Fn(&mut S, Range<usize>) -> T + Sync + Send,
) -> Result<Vec<T>, Cancelled> {
    (0..items.div_ceil(block))
        .into_par_iter()
        .map_init(scratch, |scratch, index| {
            let range = index * block..items.min((index + 1) * block);
            let fraction = range.len() as f64 / items as f64;
            let result = work(scratch, range);
            progress.advance(fraction).map(|()| result)
        })
        .collect()
}
