//! The study check: what stands in the way of a run, and the remedy for each finding.
