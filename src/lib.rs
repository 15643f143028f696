//! Cell type-specific differential expression from bulk gene expression.
//!
//! [`analysis`] takes files and a recipe to results; the page and the command line are thin adapters on it.
//! The other crates of the workspace are exported here as modules.

#[cfg(target_arch = "wasm32")]
mod wasm;

pub mod analysis;
pub mod benchmark;
pub mod robustness;

pub use cellsift_enrich as enrich;
pub use cellsift_input::{io, study};
pub use cellsift_math::{linalg, order, parallel, progress, stats};
pub use cellsift_methods as methods;
pub use cellsift_model::{notice, options, results};
pub use cellsift_proportions::{genes, proportions};
pub use cellsift_simulate as simulate;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
