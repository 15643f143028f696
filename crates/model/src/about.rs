//! What each method is and what it can serve.

use schemars::JsonSchema;
use serde::Serialize;

use crate::linalg::Matrix;
use crate::options;
use crate::progress::Cancelled;
use crate::results::Profiler;
use crate::study::{CovariateRole, DataKind, DesignError, MixtureModel, Study};

/// Rebuilds the genes' profiles from `Effects::parameters`.
pub type ProfileFn = for<'a> fn(study: &'a Study, parameters: &'a Matrix) -> Profiler<'a>;

/// A method with no model of subjects makes a column of each pair, and its time is cubic in the columns.
pub const MOST_PAIRS: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct About {
    pub name: &'static str,
    /// One sentence for a biologist choosing a method.
    pub summary: &'static str,
    /// Authors, year and title or DOI.
    pub citation: &'static str,
    /// What to bear in mind wherever its results are shown, and why any column is empty.
    pub caveat: Option<&'static str>,
    pub kinds: &'static [DataKind],
    /// The role that covariates get unless the user chooses; None if the method takes no covariates.
    pub covariates: Option<CovariateRole>,
    pub numeric_phenotype: bool,
    /// Whether it compares two groups among more, or within a level of another column.
    pub many_groups: bool,
    /// Whether it tests all levels at once.
    pub overall_test: bool,
    /// Whether it serves subjects measured on both sides of the comparison.
    pub paired: bool,
    /// Whether it serves several samples from each subject, all on one side.
    pub repeated: bool,
    pub needs_subjects: bool,
    pub needs_proportions: bool,
    /// Whether it tests a gene on the samples that have a value. If not, it is given only the complete genes.
    pub missing_values: bool,
    pub max_cell_types: usize,
    /// Refuses a study whose samples are too few for the method, or too alike.
    pub check: fn(&Study) -> Result<(), MethodError>,
    /// Rough seconds on two threads for 30,000 genes, 200 samples and 6 cell types; it paces the progress bar.
    pub cost: f64,
    pub profile: Option<ProfileFn>,
}

impl About {
    /// What a regression can serve; a method states where it differs.
    pub const REGRESSION: Self = Self {
        name: "",
        summary: "",
        citation: "",
        caveat: None,
        kinds: DataKind::ALL,
        covariates: Some(CovariateRole::Shared),
        numeric_phenotype: true,
        many_groups: true,
        overall_test: false,
        paired: true,
        repeated: false,
        needs_subjects: false,
        needs_proportions: true,
        missing_values: false,
        max_cell_types: usize::MAX,
        check: |study| Ok(MixtureModel::check(study)?),
        cost: 1.0,
        profile: None,
    };

    /// Refuses a study that the method cannot serve, and options outside their ranges.
    pub fn admit(&self, study: &Study, options: &(impl JsonSchema + Serialize)) -> Result<(), MethodError> {
        match self.obstacle(study) {
            Some(obstacle) => Err(MethodError::Unsuitable(format!("{} {obstacle}", self.name))),
            None => options::check(options)
                .map_err(|error| MethodError::Unsuitable(format!("{}: {error}", self.name))),
        }
    }

    /// The first thing about `study` that the method cannot serve, to follow its name in a sentence.
    pub fn obstacle(&self, study: &Study) -> Option<String> {
        let design = &study.design;
        let paired = design.subjects.as_ref().map(|subjects| subjects.paired);
        let repeated = design
            .subjects
            .as_ref()
            .is_some_and(|s| !s.paired && s.factor.levels.len() < s.factor.codes.len());
        let reason = if !self.kinds.contains(&study.kind) {
            &format!("needs {}, and these data are {}", self.kinds[0].describe(), study.kind.describe())
        } else if self.needs_proportions && study.cell_types.len() < 2 {
            "needs the proportions of at least two cell types"
        } else if study.cell_types.len() > self.max_cell_types {
            &format!(
                "serves at most {} cell types, and this study has {}",
                self.max_cell_types,
                study.cell_types.len()
            )
        } else if design.groups.is_none() && !self.numeric_phenotype {
            &format!("compares groups, and {} is a number", design.variable)
        } else if design.interaction.is_some() && !self.numeric_phenotype {
            "compares two groups, and has no test of an interaction"
        } else if design.tested.len() > 1 && !self.overall_test {
            "has no test of all groups at once"
        } else if !design.other_groups.is_empty() && !self.many_groups {
            "compares just two groups of all the samples"
        } else if !design.covariates.is_empty() && self.covariates.is_none() {
            "cannot adjust for covariates"
        } else if paired == Some(true) && !self.paired {
            "cannot pair samples of one subject"
        } else if design.paired_subjects() > MOST_PAIRS && !self.repeated {
            &format!("pairs the samples of at most {MOST_PAIRS} subjects")
        } else if repeated && !self.repeated {
            "treats samples as independent, and here subjects have several"
        } else if self.needs_subjects && !repeated {
            "needs a subject column, with several samples from each subject"
        } else if let Err(error) = (self.check)(study) {
            &format!("cannot run, because {error}")
        } else {
            return None;
        };
        Some(reason.to_owned())
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MethodError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    Design(#[from] DesignError),
    /// Why the method cannot serve these data or options, and what to do.
    #[error("{0}")]
    Unsuitable(String),
}
