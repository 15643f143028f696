//! What every method is given and what it reports. Reads no files.

pub mod about;
pub mod notice;
pub mod options;
pub mod results;
pub mod study;
pub mod tables;

use cellsift_math::{linalg, order, parallel, progress, stats};
