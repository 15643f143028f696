//! Which gene sets stand out: in a study's samples ([`test_in_samples`]), or where there are none, in a ranking of all
//! genes ([`gsea`]) or among chosen ones ([`over_representation`]).
//!
//! Read [`GeneSets`], and match them to the tested genes with [`MatchedSets::new`].

mod gsea;
mod input;
mod ladder;
mod matched;
mod overlap;
mod pooled;
mod sets;
mod table;
mod tail;
mod walk;

use cellsift_input::io;
use cellsift_math::{linalg, order, parallel, progress, stats};
use cellsift_model::{notice, results, study};
use cellsift_proportions::genes;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use gsea::*;
pub use input::*;
pub use matched::*;
pub use overlap::*;
pub use pooled::*;
pub use sets::*;

use crate::progress::Cancelled;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum EnrichError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// What is wrong with the genes, sets or options, and what to do.
    #[error("{0}")]
    Unsuitable(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default, deny_unknown_fields)]
pub struct EnrichOptions {
    /// # Smallest set
    /// Sets with fewer of the tested genes are left out.
    #[schemars(range(min = 1))]
    pub min_size: u32,
    /// # Largest set
    /// Sets with more of the tested genes are left out. By default there is no limit.
    #[schemars(range(min = 1))]
    pub max_size: Option<u32>,
    /// # Ends of the ranking
    /// Where a set's genes may gather.
    pub ends: RankingEnds,
    /// # Weight of the scores
    /// Each gene counts as the size of its score to this power; 0 uses the order alone.
    #[schemars(range(min = 0.0, max = 2.0))]
    pub weight: f64,
    /// # Random sets
    /// More give steadier normalised scores. Small p-values do not depend on this number.
    #[schemars(range(min = 100, max = 100_000))]
    pub permutations: u32,
    /// # Seed
    /// The same seed gives the same p-values.
    pub seed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum RankingEnds {
    /// # Top or bottom
    /// For scores with a sign.
    Both,
    /// # Top only
    /// For scores without a sign, such as those of a test of all groups.
    Top,
    /// # Bottom only
    /// For scores where lower means stronger.
    Bottom,
}

impl Default for EnrichOptions {
    fn default() -> Self {
        Self {
            min_size: 1,
            max_size: None,
            ends: RankingEnds::Both,
            weight: 1.0,
            permutations: 1000,
            seed: 1,
        }
    }
}

impl EnrichOptions {
    fn check(&self) -> Result<(), EnrichError> {
        ensure((0.0..=2.0).contains(&self.weight), || {
            format!("weight is {}; choose from 0 to 2", self.weight)
        })?;
        ensure((100..=100_000).contains(&self.permutations), || {
            format!("permutations is {}; choose from 100 to 100,000", self.permutations)
        })
    }
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), EnrichError> {
    if holds { Ok(()) } else { Err(EnrichError::Unsuitable(problem())) }
}
