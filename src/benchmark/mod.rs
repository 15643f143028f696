//! Methods scored on simulated studies.

mod score;

pub use score::*;
