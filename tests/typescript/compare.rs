//! The types of `src/wasm/compare.rs`.

pub const ROOTS: &[crate::Export] = &[];
