//! The types of `src/wasm/share.rs`.

use cellsift::analysis::share::EquivalentCommand;
use ts_rs::TS;

pub const ROOTS: &[crate::Export] = &[EquivalentCommand::export_all];
