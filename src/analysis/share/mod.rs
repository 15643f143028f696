//! An outcome as files for other people and programs.
