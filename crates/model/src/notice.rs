//! What the user is told about their data and their run.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum NoticeLevel {
    /// Something that was found or chosen.
    Info,
    /// Something that was dropped, renamed, rescaled or guessed.
    Repair,
    /// A reason to doubt the result.
    Warning,
}

/// A full sentence, in the user's own labels.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Notice {
    pub level: NoticeLevel,
    pub text: String,
}

impl Notice {
    pub fn info(text: impl Into<String>) -> Self {
        Self { level: NoticeLevel::Info, text: text.into() }
    }

    pub fn repair(text: impl Into<String>) -> Self {
        Self { level: NoticeLevel::Repair, text: text.into() }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { level: NoticeLevel::Warning, text: text.into() }
    }
}

/// Names for a sentence; a long list is cut short.
///
/// ```
/// assert_eq!(cellsift_model::notice::list(["B", "CD4", "NK"]), "B, CD4 and NK");
/// ```
pub fn list<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let names: Vec<T> = names.into_iter().collect();
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match names.as_slice() {
        [] => String::new(),
        [only] => (*only).to_owned(),
        _ if names.len() > SHOWN => format!("{} and {} more", names[..SHOWN].join(", "), names.len() - SHOWN),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}

/// A count with its noun.
///
/// ```
/// assert_eq!(cellsift_model::notice::count(1, "gene"), "1 gene");
/// assert_eq!(cellsift_model::notice::count(11669, "gene"), "11,669 genes");
/// ```
pub fn count(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    format!("{digits} {noun}{}", if number == 1 { "" } else { "s" })
}
