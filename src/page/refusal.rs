use std::any::Any;

use serde::Serialize;
use ts_rs::TS;

use crate::analysis::AnalysisError;

pub type Reply<T> = Result<T, Refusal>;

/// Why a call has no value. Unlike a crash, it leaves the engine as it was.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Refusal {
    Cancelled,
    /// The call can be made again once `supply` has been given this file of the site's `data/`.
    Needs {
        file: String,
    },
    /// What is wrong and what to do, for the user.
    Refused {
        message: String,
    },
}

impl Refusal {
    pub fn because(message: impl ToString) -> Self {
        Self::Refused { message: message.to_string() }
    }
}

impl<E: std::error::Error + 'static> From<E> for Refusal {
    fn from(error: E) -> Self {
        match (&error as &dyn Any).downcast_ref() {
            Some(AnalysisError::NeedsData(file)) => Self::Needs { file: file.clone() },
            _ => Self::because(error),
        }
    }
}
