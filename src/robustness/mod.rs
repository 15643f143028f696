//! Checks of any method on the user's own data: how many calls come by chance, and which hits depend on
//! the exact proportions.

mod chance;
mod null;
mod perturb;

pub use chance::*;
pub use perturb::*;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::methods::{Method, MethodError, MethodOptions, sift};
use crate::progress::Progress;
use crate::results::{Effects, Estimate};
use crate::study::Study;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default, deny_unknown_fields)]
pub struct RobustnessOptions {
    /// # Runs
    /// How many times the method is run again. Each run takes as long as the real one.
    #[schemars(range(min = 1, max = 1000))]
    pub runs: u32,
    /// # FDR
    /// A gene counts as a call below this false discovery rate.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub fdr: f64,
    /// # Error in the proportions
    /// The typical relative error added to each proportion: 0.1 is about 10%.
    #[schemars(range(min = 0.01, max = 1.0))]
    pub proportion_error: f64,
    /// # Seed
    /// The same seed gives the same shuffles and errors.
    pub seed: u32,
}

impl Default for RobustnessOptions {
    fn default() -> Self {
        Self { runs: 10, fdr: 0.05, proportion_error: 0.1, seed: 1 }
    }
}

impl RobustnessOptions {
    fn calls(&self, estimate: &Estimate) -> bool {
        estimate.fdr < self.fdr
    }
}

/// A finished run, to be checked.
#[derive(Clone, Copy)]
pub struct Finished<'a> {
    pub study: &'a Study,
    pub method: Method,
    pub options: &'a MethodOptions,
    pub effects: &'a Effects,
}

/// The rows that a check reads.
#[derive(Clone, Copy)]
enum Wanted {
    All,
    /// Those that the finished run called.
    Hits,
}

impl Finished<'_> {
    /// Runs the method on each of `studies` and returns how many of them it could serve, which is at least one.
    ///
    /// A shuffle can by chance line up with a covariate, so one refusal is no reason to stop.
    fn rerun(
        self,
        studies: impl ExactSizeIterator<Item = Study>,
        wanted: Wanted,
        progress: &Progress,
        mut visit: impl FnMut(Effects),
    ) -> Result<u32, MethodError> {
        let part = progress.part(1.0 / studies.len() as f64);
        let (mut served, mut refusal) =
            (0, MethodError::Unsuitable("the check needs at least one run".to_owned()));
        for study in studies {
            let answer = match (self.method, wanted) {
                (Method::Sift, Wanted::Hits) => sift::rerun(&study, &self.options.sift, self.effects, &part),
                _ => self.method.run(&study, self.options, &part),
            };
            match answer {
                Ok(effects) => {
                    served += 1;
                    visit(effects);
                }
                Err(cancelled @ MethodError::Cancelled(_)) => return Err(cancelled),
                Err(error) => {
                    refusal = error;
                    part.advance(1.0)?;
                }
            }
        }
        if served == 0 { Err(refusal) } else { Ok(served) }
    }
}
