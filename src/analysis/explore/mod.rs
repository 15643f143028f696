//! Views of an outcome, cut to what the page draws.

mod thresholds;

pub use thresholds::*;
