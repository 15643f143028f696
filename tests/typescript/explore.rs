//! The types of `src/wasm/explore.rs`.

pub const ROOTS: &[crate::Export] = &[];
