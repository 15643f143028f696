//! Why a design cannot be made or fitted.

use super::build::MOST_COVARIATE_LEVELS;
use crate::notice::count;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DesignError {
    #[error("the sample sheet has no column {column:?}; its columns are {available}")]
    NoSuchColumn { column: String, available: String },
    #[error("column {column:?} has no level {level:?}; its levels are {available}")]
    NoSuchLevel { column: String, level: String, available: String },
    #[error(
        "column {column:?} has the one value {value:?} in all samples, so there is nothing to compare; choose another column"
    )]
    OneValue { column: String, value: String },
    #[error("covariate {column:?} has the one value {value:?} in all samples; leave it out")]
    ConstantCovariate { column: String, value: String },
    #[error("column {column:?} holds numbers, not groups; treat it as groups to choose a level of it")]
    NotGroups { column: String },
    #[error(
        "covariate {column:?} has {levels} levels, and the limit is {MOST_COVARIATE_LEVELS}; name it as the subject, which may have any number, or merge levels"
    )]
    TooManyLevels { column: String, levels: usize },
    #[error("column {column:?} is used twice in the design; keep one use")]
    UsedTwice { column: String },
    #[error(
        "an interaction needs every combination of levels, and no sample is {name:?}; leave that level out"
    )]
    EmptyCombination { name: String },
    #[error(
        "an interaction is of one group against another, not of all groups at once; choose a level to test"
    )]
    InteractionOfAllLevels,
    #[error("level {level:?} is both tested and the reference; choose two different levels")]
    SameLevel { level: String },
    #[error("no sample with {column} = {level:?} is in the comparison; choose other levels")]
    EmptyLevel { column: String, level: String },
    #[error("{samples} samples cannot support {coefficients} coefficients: at least {} samples are needed; merge cell types or drop a covariate", coefficients + 1)]
    TooFewSamples { samples: usize, coefficients: usize },
    #[error("group {level:?} has {} for {cell_types} cell types; leave it out, or merge cell types", count(*samples, "sample"))]
    SmallGroup { level: String, samples: usize, cell_types: usize },
    #[error(
        "the proportions of {cell_types} are tied to one another, so their genes cannot be told apart; merge these cell types or drop one"
    )]
    CollinearCellTypes { cell_types: String },
    #[error(
        "the effects of {variables} cannot be told apart from each other or from the cell mix; leave out a covariate"
    )]
    Confounded { variables: String },
}
