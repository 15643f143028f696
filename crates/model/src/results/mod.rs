//! What methods report, and the tables made of it.

mod cause;
mod effects;
mod table;

pub use cause::*;
pub use effects::*;
pub use table::*;
