//! The types of `src/wasm/lab.rs`.

pub const ROOTS: &[crate::Export] = &[];
