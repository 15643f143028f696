//! Views of an outcome, cut to what the page draws.
//!
//! A gene is always a position in the outcome's `GeneList`, and a cell type one among the method's.

mod answer;
mod causes;
mod explorer;
mod gene;
mod known;
mod measures;
mod overview;
mod power;
mod programmes;
mod reach;
mod samples;
mod study_answer;
mod table;
mod thresholds;
mod view;
mod wording;

pub use answer::*;
pub use causes::*;
pub use explorer::*;
pub use gene::*;
pub use known::*;
pub use measures::*;
pub use overview::*;
pub use programmes::*;
pub use reach::*;
pub use samples::*;
pub use study_answer::*;
pub use table::*;
pub use thresholds::*;
pub use view::*;
