//! Seeded random streams: one for each task, so that no draw depends on the number of threads.

use rand::SeedableRng;

use crate::order::Order;

pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// The stream of the `task`-th piece of work done for `purpose` under the user's `seed`.
pub fn stream(seed: u32, purpose: &str, task: usize) -> Stream {
    // FNV-1a, which unlike the standard hasher is the same in every version and on every platform.
    let bytes = purpose.bytes().chain(seed.to_le_bytes()).chain((task as u64).to_le_bytes());
    Stream::seed_from_u64(
        bytes
            .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)),
    )
}

/// Positions in the order of their ids. Draw from these, and the order of a file cannot matter.
pub fn order_by_id<T: Ord>(ids: &[T]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..ids.len()).collect();
    order.order_by_key(|&i| &ids[i]);
    order
}
