//! Exports and project files.
