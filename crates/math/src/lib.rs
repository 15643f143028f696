//! Dense kernels, distributions, and parallel loops whose results do not depend on the thread count.

pub mod linalg;
pub mod order;
pub mod parallel;
pub mod progress;
pub mod stats;
