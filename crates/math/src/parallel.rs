//! Parallel loops whose results do not depend on the number of threads.
//!
//! Work is cut into tasks of a fixed size, and sums over tasks are taken in task order.
//! The page's allocator has one lock, so allocate in `scratch`, which each thread calls once, not in `work`.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use crate::progress::{Cancelled, Progress};

/// Does every task, on whichever thread is free. Taking a task costs a lock, so each should be worth one.
pub fn try_for_each<T, S>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> Result<(), Cancelled> + Sync,
) -> Result<(), Cancelled> {
    let (count, waiting) = (tasks.len(), Mutex::new(tasks));
    let next = || waiting.lock().expect("taking a task cannot panic").next();
    on_threads(count, &|| {
        let mut space = None;
        while let Some(task) = next() {
            in_its_own_call(|| work(space.get_or_insert_with(&scratch), task))?;
        }
        Ok(())
    })
}

/// [`try_for_each`] for work too short to cancel.
pub fn for_each_with<T, S>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) + Sync,
) {
    _ = try_for_each(tasks, scratch, |space, task| {
        work(space, task);
        Ok(())
    });
}

/// [`for_each_with`] without scratch space.
pub fn for_each<T>(tasks: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    for_each_with(tasks, || (), |(), task| work(task));
}

/// One result for each task, in order.
pub fn try_map<T, S, R: Send>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) -> Result<R, Cancelled> + Sync,
) -> Result<Vec<R>, Cancelled> {
    let mut results: Vec<Option<R>> = (0..tasks.len()).map(|_| None).collect();
    try_for_each(tasks.zip(&mut results), scratch, |space, (task, result)| {
        work(space, task).map(|done| *result = Some(done))
    })?;
    Ok(results.into_iter().flatten().collect())
}

/// [`try_map`] for work too short to cancel, and without scratch space.
pub fn map<T, R: Send>(
    tasks: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    try_map(tasks, || (), |(), task| Ok(work(task))).expect("nothing cancels it")
}

/// A number for each of many items that are each quickly done.
pub fn numbers<S>(
    items: usize,
    scratch: impl Fn() -> S + Sync,
    number: impl Fn(&mut S, usize) -> f64 + Sync,
) -> Vec<f64> {
    const BLOCK: usize = 256;
    let mut out = vec![0.0; items];
    for_each_with(out.chunks_mut(BLOCK).enumerate(), scratch, |space, (block, out)| {
        out.iter_mut().zip(block * BLOCK..).for_each(|(out, item)| *out = number(space, item));
    });
    out
}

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
    try_for_each(out.chunks_mut(width * block).enumerate(), scratch, |space, (index, out)| {
        let range = index * block..index * block + out.len() / width;
        let fraction = range.len() as f64 / items as f64;
        work(space, range, out);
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
    try_map(0..items.div_ceil(block), scratch, |space, index| {
        let range = index * block..items.min((index + 1) * block);
        let (fraction, result) = (range.len() as f64 / items as f64, work(space, range));
        progress.advance(fraction).map(|()| result)
    })
}

/// Does `here` on this thread, which alone may touch the page's files, while the others start on `elsewhere`.
pub fn beside<R>(here: impl FnOnce() -> R, elsewhere: &mut (dyn FnMut() + Send)) -> R {
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| elsewhere());
        here()
    })
}

/// Appends `count` copies of `value`. Fresh memory is slow to touch, so all threads share that.
pub fn extend<T: Clone + Send>(out: &mut Vec<T>, value: T, count: usize) {
    out.par_extend(rayon::iter::repeat_n(value, count).with_min_len(1 << 14));
}

/// A browser swaps in optimised code only between calls, so a loop that never returned would stay slow.
#[inline(never)]
fn in_its_own_call<R>(work: impl FnOnce() -> R) -> R {
    work()
}

thread_local! {
    /// Inside a loop: how many threads have nothing of it, or of the loops within it, to do.
    static IDLE: RefCell<Option<Arc<AtomicIsize>>> = const { RefCell::new(None) };
}

/// Not generic, so that rayon's machinery is compiled, and sent to the page, once rather than for every loop.
///
/// The caller works too, as a short loop would otherwise spend much of its time waiting for threads to wake. In the
/// page the caller is not one of the pool, so helpers are counted, or an inner loop would crowd the cores.
fn on_threads(tasks: usize, worker: &(dyn Fn() -> Result<(), Cancelled> + Sync)) -> Result<(), Cancelled> {
    let all_others = || Arc::new(AtomicIsize::new(rayon::current_num_threads() as isize - 1));
    let (idle, cancelled) =
        (IDLE.with_borrow(Clone::clone).unwrap_or_else(all_others), AtomicBool::new(false));
    let enlist = || idle.fetch_update(Relaxed, Relaxed, |idle| (idle > 0).then(|| idle - 1)).is_ok();
    let take_part = || {
        let outer = IDLE.replace(Some(idle.clone()));
        cancelled.fetch_or(worker().is_err(), Relaxed);
        IDLE.set(outer);
        idle.fetch_add(1, Relaxed);
    };
    rayon::in_place_scope(|scope| {
        (1..tasks).take_while(|_| enlist()).for_each(|_| scope.spawn(|_| take_part()));
        take_part();
    });
    // The caller was idle only while it waited for its helpers.
    idle.fetch_sub(1, Relaxed);
    if cancelled.into_inner() { Err(Cancelled) } else { Ok(()) }
}
