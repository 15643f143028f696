//! The project file: a zip of the input files, the recipe and the results. docs/sharing.md gives its format.
//!
//! A project must open with the same numbers in every later version, so opening one fits nothing: it takes
//! only the bulk values from the input files, and all else from what was stored.

mod open;
mod reader;
mod save;
mod stored;

pub use reader::Unpack;

/// Raised by any change that an earlier cellsift could not read, such as a new method or option.
/// Every earlier format must still open: `tests/reference/project` has a file of each.
pub const FORMAT_VERSION: u64 = 2;
