//! The few dense kernels that every method is made of.
//!
//! Matrices are row-major slices. No kernel allocates, and none uses `f64::mul_add`, which is a slow
//! library call in WebAssembly.

pub mod cholesky;
mod eigen;
mod gram;
mod least_squares;
mod matrix;
mod nnls;
mod product;
pub mod simd;
mod simplex;
pub mod vectors;

pub use eigen::*;
pub use gram::*;
pub use least_squares::*;
pub use matrix::*;
pub use nnls::*;
pub use product::*;
pub use simplex::*;
