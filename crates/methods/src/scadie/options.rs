//! The choices that separate calibrated SCADIE from its package and its paper.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Penalty {
    /// # SCAD
    /// Pulls small differences between groups towards zero, and leaves large ones alone.
    Scad,
    /// # Ridge
    /// Pulls every difference towards zero.
    Ridge,
    /// # None (NNLS update)
    /// Fits each group on its own, for all the warm-up and joint rounds.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProportionUpdate {
    /// # Refine by NNLS
    /// Refits each sample's proportions to the current profiles.
    Nnls,
    /// # Refine by DWLS
    /// Gives weak genes more say than NNLS does. Very slow unless only signature genes are used.
    Dwls,
    /// # Hold
    /// Keeps the proportions as given. Choose this if they were measured.
    Held,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Errors {
    /// # Jackknife
    /// Refits without each sample in turn.
    Jackknife,
    /// # Paired jackknife
    /// Refits without the first sample of every group, then the second, and so on; depends on sample order.
    PairedJackknife,
    /// # Bootstrap
    /// Refits on samples drawn again within each group.
    Bootstrap,
    /// # None
    /// Gives estimates only, with no test.
    None,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Scale genes by their noise
    /// Keeps loud genes from ruling the proportions, and makes results independent of the unit.
    #[schemars(extend("fault" = true))]
    pub scale_genes: bool,
    /// # Penalty
    /// How differences between the groups' profiles are shrunk.
    pub penalty: Penalty,
    /// # Threshold (ζ)
    /// Differences up to this size get the full SCAD penalty. It is in noise units if genes are scaled.
    #[schemars(range(min = 0.000001, max = 1_000_000))]
    pub zeta: f64,
    /// # Strength (λ)
    /// The weight of the penalty against the fit to the data.
    #[schemars(range(min = 0, max = 1000))]
    pub lambda: f64,
    /// # Weights from squared differences
    /// Compares the squared difference with the threshold, as the paper does.
    pub squared_weights: bool,
    /// # Warm-up rounds
    /// How often each group's profiles and proportions are fitted in turn before the penalty is set.
    #[schemars(range(min = 1, max = 100))]
    pub warm_up_rounds: u32,
    /// # Joint rounds
    /// The most rounds of penalised fitting. The package in effect makes 1; the paper iterates, up to 50.
    #[schemars(range(min = 1, max = 200))]
    pub joint_rounds: u32,
    /// # Proportion step
    /// Whether and how the given proportions are refined.
    pub proportions: ProportionUpdate,
    /// # Refine on signature genes only
    /// Uses only the genes of the signature matrix to refine proportions.
    pub signature_only: bool,
    /// # Standard errors
    /// How the uncertainty of each difference is measured.
    pub errors: Errors,
    /// # Most jackknife refits
    /// In a larger study, this many samples are chosen at random to be left out. Empty means all.
    #[schemars(range(min = 10, max = 100_000))]
    pub max_refits: Option<u32>,
    /// # Bootstrap resamples
    /// The number of refits of the bootstrap.
    #[schemars(range(min = 10, max = 10_000))]
    pub resamples: u32,
    /// # Floor on standard errors
    /// Keeps errors at or above those of least squares; resampling understates them near zero expression.
    pub error_floor: bool,
    /// # Student's t
    /// Takes p-values from Student's t rather than from the normal distribution.
    #[schemars(extend("fault" = true))]
    pub student: bool,
    /// # Robust errors
    /// A change must also show, with robust errors, on the proportions as given. Without this, refining each group's proportions apart can turn a shift in the mix into false calls.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
    /// # Seed
    /// Fixes which samples the bootstrap and a shortened jackknife draw.
    pub seed: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            scale_genes: true,
            penalty: Penalty::Scad,
            zeta: 1.0,
            lambda: 0.1,
            squared_weights: false,
            warm_up_rounds: 2,
            joint_rounds: 1,
            proportions: ProportionUpdate::Nnls,
            signature_only: false,
            errors: Errors::Jackknife,
            max_refits: Some(200),
            resamples: 500,
            error_floor: false,
            student: true,
            robust_errors: true,
            seed: 1,
        }
    }
}

impl Options {
    /// The package's loop refits proportions to the previous profiles, so its second round repeats the
    /// first and ends it: one joint round gives its numbers.
    pub fn published() -> Self {
        Self {
            scale_genes: false,
            zeta: 4.0,
            errors: Errors::PairedJackknife,
            max_refits: None,
            student: false,
            robust_errors: false,
            ..Self::default()
        }
    }

    /// The algorithm as the paper describes it.
    pub fn paper() -> Self {
        Self { warm_up_rounds: 5, squared_weights: true, joint_rounds: 50, ..Self::published() }
    }

    /// The package's unpenalised rival: 49 rounds of plain alternation.
    pub fn nnls_update() -> Self {
        Self { penalty: Penalty::None, joint_rounds: 47, ..Self::published() }
    }
}
