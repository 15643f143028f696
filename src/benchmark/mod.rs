//! Methods scored on simulated studies.
//!
//! A [`BenchmarkPlan`] is a grid of small, independent tasks. A [`Runner`] turns each task into an outcome,
//! and a summary can be made of the outcomes at any time; to resume, keep the plan and the outcomes.

mod claims;
mod experiment;
pub mod lessons;
mod markdown;
mod metrics;
mod plan;
mod planner;
mod presets;
mod runner;
mod summary;
mod verdicts;

pub use crate::simulate::score::{NOMINAL_FDR, Score, score, score_genes};
pub use claims::ClaimCheck;
pub use experiment::*;
pub use markdown::*;
pub use metrics::*;
pub use plan::*;
pub use planner::*;
pub use presets::*;
pub use runner::*;
pub use summary::*;
pub use verdicts::VerdictScore;

/// Cancellation, or what is wrong with a plan. A method that fails is an outcome, not an error.
pub type BenchmarkError = crate::simulate::SimulationError;
