//! Gene set enrichment.
