//! Loaded tables joined by sample id.
