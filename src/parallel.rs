//! Parallel loops whose results do not depend on the number of threads.
//!
//! Work is cut into blocks of a fixed size, and sums over blocks are taken in block order.
//! The page's allocator has one lock, so allocate in `scratch`, which each thread calls once, not in `work`.

use std::ops::Range;
use std::sync::Mutex;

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
    let waiting = Mutex::new(out.chunks_mut(width * block).enumerate());
    let next = || waiting.lock().expect("taking a block cannot panic").next();
    on_threads(items.div_ceil(block), &|| {
        let mut space = None;
        while let Some((index, out)) = next() {
            let range = index * block..index * block + out.len() / width;
            let fraction = range.len() as f64 / items as f64;
            in_its_own_call(|| work(space.get_or_insert_with(&scratch), range, out));
            progress.advance(fraction)?;
        }
        Ok(())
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
    let mut results: Vec<Option<T>> = (0..items.div_ceil(block)).map(|_| None).collect();
    fill_blocks(&mut results, 1, 1, progress, scratch, |space, index, result| {
        result[0] = Some(work(space, index.start * block..items.min(index.end * block)));
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// A browser swaps in optimised code only between calls, so a loop that never returned would stay slow.
#[inline(never)]
fn in_its_own_call(work: impl FnOnce()) {
    work();
}

/// Not generic, so that rayon's machinery is compiled, and sent to the page, once rather than for every loop.
fn on_threads(most: usize, worker: &(dyn Fn() -> Result<(), Cancelled> + Sync)) -> Result<(), Cancelled> {
    (0..most.min(rayon::current_num_threads())).into_par_iter().try_for_each(|_| worker())
}
