//! Cell type proportions from a reference, and the gene ids that join the two.

pub mod atlas;
pub mod genes;
pub mod proportions;

use cellsift_math::{linalg, order, parallel, progress, stats};
use cellsift_model::{notice, study, tables};
