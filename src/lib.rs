//! Cell type-specific differential expression from bulk gene expression.
//!
//! [`analysis`] takes files and a recipe to results; the page and the command line are thin adapters on it.
//! A module uses only those listed after it.

#[cfg(target_arch = "wasm32")]
mod wasm;

pub mod analysis;

pub mod benchmark;
pub mod enrich;
pub mod robustness;

pub mod methods;

pub mod proportions;
pub mod simulate;

pub mod results;

pub mod study;

pub mod genes;
pub mod io;

pub mod linalg;
pub mod notice;
pub mod options;
pub mod order;
pub mod parallel;
pub mod progress;
pub mod stats;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
