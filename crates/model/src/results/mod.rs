//! What methods report, and the tables made of it.

mod effects;
mod table;

pub use effects::*;
pub use table::*;
