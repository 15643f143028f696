//! The least-squares fit and the tests that the linear methods share.

mod fits;
mod groups;
mod lanes;
mod report;
mod robust;
mod sandwich;
mod weighted;

pub use fits::*;
pub use groups::*;
pub use lanes::*;
pub use report::*;
pub use robust::*;
pub use weighted::*;

/// Genes that are fitted together: their values stay in the fastest caches.
pub const BLOCK: usize = 16;
/// Genes in one parallel task of a cheap step.
pub const TASK: usize = 256;
