//! Not built yet.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, MethodError};
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::Study;

pub const ABOUT: About = About { name: "toast", ..About::REGRESSION };

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {}

impl Options {
    pub fn published() -> Self {
        Self {}
    }
}

pub fn run(_: &Study, _: &Options, _: &Progress) -> Result<Effects, MethodError> {
    Err(MethodError::Unsuitable("toast is not built yet".to_owned()))
}
