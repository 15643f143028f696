//! Studies with known truth: a [`Scenario`] says what to draw, and a [`Simulation`] is one draw.

mod cells;
mod genes;
mod pilot;
mod population;
mod samples;
mod scenario;
mod simulation;

pub use pilot::*;
pub use population::*;
pub use scenario::*;
pub use simulation::*;

use crate::progress::Cancelled;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SimulationError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// What cannot be simulated, and what to do.
    #[error("{0}")]
    Invalid(String),
}
