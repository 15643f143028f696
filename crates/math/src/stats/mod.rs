//! Distributions, summaries, multiple testing and seeded randomness.

mod fdr;
pub mod random;
pub mod special;
mod summary;
pub mod tails;

pub use fdr::*;
pub use summary::*;
