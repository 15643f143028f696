//! The types of `src/wasm/share.rs`.

pub const ROOTS: &[crate::Export] = &[];
