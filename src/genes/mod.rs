//! Matching gene ids between files.
