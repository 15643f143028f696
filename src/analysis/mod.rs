//! From a recipe to results.
