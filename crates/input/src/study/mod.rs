//! Joining and checking the files of a study.

pub mod check;
pub mod dataset;

pub use cellsift_model::study::*;
