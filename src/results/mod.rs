//! What methods report, and the tables made of it.

mod effects;

pub use effects::*;
