//! Methods scored against simulated truth.
