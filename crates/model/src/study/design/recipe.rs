//! A design as the user asks for it, by the names of columns and levels.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct DesignRecipe {
    /// The sample sheet column to test: groups or a number.
    pub group: String,
    /// The level that others are compared with. By default one named like "control", else the first.
    pub reference: Option<String>,
    pub contrast: Contrast,
    /// Compare only within one level of another column.
    pub within: Option<Stratum>,
    /// Test how the effect in each later level of this column differs from that in its first.
    pub interaction: Option<String>,
    pub covariates: Vec<CovariateChoice>,
    /// The column that says which samples come from the same person.
    pub subject: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Contrast {
    /// Each level against the reference, in turn.
    #[default]
    EachLevel,
    /// One level against the reference.
    Level(String),
    /// One test of whether any level differs.
    AnyLevel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Stratum {
    pub column: String,
    pub level: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CovariateChoice {
    pub column: String,
    /// None leaves the role to each method.
    pub role: Option<CovariateRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CovariateRole {
    /// One effect on the whole tissue.
    Shared,
    /// An effect of its own in each cell type.
    PerCellType,
}

impl DesignRecipe {
    /// The sample sheet columns that the design uses.
    pub fn columns(&self) -> Vec<&str> {
        let optional =
            self.within.iter().map(|stratum| &stratum.column).chain(&self.interaction).chain(&self.subject);
        let covariates = self.adjusted_for().map(|choice| &choice.column);
        [&self.group].into_iter().chain(covariates).chain(optional).map(String::as_str).collect()
    }

    /// An interaction already adjusts for its column.
    pub(super) fn adjusted_for(&self) -> impl Iterator<Item = &CovariateChoice> {
        self.covariates.iter().filter(|choice| Some(&choice.column) != self.interaction.as_ref())
    }
}
