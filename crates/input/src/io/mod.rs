//! Bytes to tables, in chunks, and tables back to text.
//!
//! [`Rows`] streams any table, [`Grid`] holds a small one as text, and [`Table`] holds a large one as numbers.

mod blocks;
pub mod cells;
mod described;
mod dialect;
mod error;
mod format;
mod grid;
mod headings;
mod layout;
mod limits;
mod long;
mod number;
mod rows;
mod source;
mod store;
mod table;
mod table_body;
mod text;
mod workbook;

pub use cellsift_model::tables::{Labelled, MemoryFile, Numbers, TsvLines};
pub use described::is_series_without_values;
pub use error::*;
pub use format::*;
pub use grid::*;
pub use headings::*;
pub use layout::*;
pub use limits::*;
pub use number::*;
pub use rows::*;
pub use source::*;
pub use table::*;
pub use workbook::sheet_names;
