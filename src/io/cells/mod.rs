//! Labelled single cells or sorted samples, streamed into sums for each cell type and subject.

mod summary;

pub use summary::*;
