//! Agreement, pathways and checks.

/// What is kept between calls about one outcome.
#[derive(Default)]
pub struct State {}
