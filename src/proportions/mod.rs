//! Estimates of cell type proportions.
