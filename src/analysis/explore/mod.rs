//! Views of an outcome, cut to what the page draws.
//!
//! A gene is always a position in the outcome's `GeneList`, and a cell type one among the method's.

mod answer;
mod explorer;
mod gene;
mod known;
mod measures;
mod overview;
mod power;
mod table;
mod thresholds;
mod view;

pub use answer::*;
pub use explorer::*;
pub use gene::*;
pub use known::*;
pub use measures::*;
pub use overview::*;
pub use table::*;
pub use thresholds::*;
pub use view::*;
