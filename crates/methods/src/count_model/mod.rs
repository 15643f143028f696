//! What the negative binomial methods share: the layout of samples, sums over them, and the likelihood.

mod layout;
mod likelihood;
mod rows;

pub use layout::*;
pub use likelihood::*;
pub use rows::*;

/// Genes fitted between two looks at Cancel. A fit's cost grows with the samples and the coefficients.
pub fn genes_per_block(samples: usize, coefficients: usize) -> usize {
    (2_000_000 / (coefficients * coefficients * (samples + coefficients))).clamp(1, 32)
}
