//! Files as people save them, to a checked study.

pub mod io;
pub mod study;

use cellsift_math::{linalg, order, parallel, progress, stats};
use cellsift_model::notice;
