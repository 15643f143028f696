//! Bytes to tables, in chunks, and tables back to text.

pub mod cells;
mod labelled;
mod source;
mod write;

pub use labelled::*;
pub use source::*;
pub use write::*;
