//! Studies with known truth: a [`Scenario`] says what to draw, and a [`Simulation`] is one draw.

mod cells;
mod genes;
mod pilot;
mod population;
mod samples;
mod scenario;
pub mod score;
mod simulation;

use cellsift_math::{linalg, parallel, progress, stats};
use cellsift_model::{notice, options, results, study, tables};

pub use pilot::*;
pub use population::*;
pub use scenario::*;
pub use simulation::*;

use crate::progress::Cancelled;
use cellsift_model::about::MethodError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SimulationError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// What cannot be simulated, and what to do.
    #[error("{0}")]
    Invalid(String),
}

impl From<MethodError> for SimulationError {
    fn from(error: MethodError) -> Self {
        Self::Invalid(error.to_string())
    }
}
