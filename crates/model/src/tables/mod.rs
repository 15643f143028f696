//! Tables in memory, and their text.

mod labelled;
mod memory_file;
mod numbers;
mod summary;
mod write;

pub use labelled::*;
pub use memory_file::*;
pub use numbers::*;
pub use summary::*;
pub use write::*;
