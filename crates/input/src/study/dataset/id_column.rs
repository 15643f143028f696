//! Which column of a table holds the samples' ids, judged by what each matches.

use std::collections::HashSet;

use serde::Serialize;
use ts_rs::TS;

use super::DataError;
use crate::io::{has_word, is_index_heading, plain_name};
use crate::order::Order;
use crate::study::position_of;

const ID_WORDS: &str = "id ids sample name run library barcode accession file mixture subject patient donor \
    individual participant mouse animal specimen";
/// The page offers no longer lists to pair by hand.
const MOST_UNPAIRED: usize = 500;

/// What only the user can settle about how the files fit together.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[ts(rename = "FileQuestion")]
pub enum Question {
    /// Answered by the recipe's `paired_samples`.
    Pairs(Unpaired),
    /// Answered by its `id_columns`.
    IdColumn { file: String, choices: Vec<String> },
    /// Answered by its `proportions_method`.
    Method { file: String, choices: Vec<String> },
}

impl DataError {
    pub fn question(&self) -> Option<Question> {
        match self.clone() {
            Self::Unmatched(unpaired) => unpaired.question(),
            Self::WhichIds { file, columns } => Some(Question::IdColumn { file, choices: columns }),
            Self::WhichMethod { file, methods } => Some(Question::Method { file, choices: methods }),
            _ => None,
        }
    }
}

/// The ids of two files that found no partner, for the user to pair.
#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct Unpaired {
    pub file: String,
    pub names: Vec<String>,
    /// The file whose ids the study goes by.
    pub other: String,
    pub ids: Vec<String>,
}

impl Unpaired {
    pub(super) fn new<'a>(
        (file, names): (&str, impl IntoIterator<Item = &'a str>),
        (other, ids): (&str, impl IntoIterator<Item = &'a str>),
    ) -> Self {
        fn once<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
            let mut seen = HashSet::from([""]);
            names
                .into_iter()
                .filter(|name| seen.insert(name))
                .take(MOST_UNPAIRED)
                .map(str::to_owned)
                .collect()
        }
        Self { file: file.to_owned(), names: once(names), other: other.to_owned(), ids: once(ids) }
    }

    pub(super) fn question(self) -> Option<Question> {
        (!self.names.is_empty() && !self.ids.is_empty()).then_some(Question::Pairs(self))
    }
}

/// A column that may hold the ids, with the rows that it gives each sample.
pub(super) struct Candidate {
    pub position: usize,
    pub heading: String,
    pub ids: Vec<String>,
    pub rows: Vec<Vec<usize>>,
}

/// How a column is named to the user, and by them.
pub(super) fn heading(name: &str, position: usize) -> String {
    if name.is_empty() { format!("column {}", position + 1) } else { name.to_owned() }
}

/// Words may always be ids; numbers only if they are whole, and either differ or have such a heading.
pub(super) fn may_hold_ids(heading: &str, cells: &[impl AsRef<str>]) -> bool {
    let cells = || cells.iter().map(AsRef::as_ref).filter(|cell| !cell.is_empty());
    let distinct = cells().collect::<HashSet<_>>().len();
    let is_number = |cell: &str| cell.parse::<f64>().is_ok() || cell == "NA";
    has_word(heading, ID_WORDS)
        || !cells().all(is_number)
        || cells().all(|cell| cell.parse::<u64>().is_ok()) && 10 * distinct > 9 * cells().count()
}

impl Candidate {
    pub fn matched(&self) -> usize {
        self.rows.iter().filter(|rows| !rows.is_empty()).count()
    }

    fn increases(&self) -> bool {
        let numbers: Option<Vec<u32>> = self.ids.iter().map(|id| id.parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
    }

    pub fn numbers_rows(&self) -> bool {
        is_index_heading(&self.heading) && self.increases()
    }

    fn contradicts(&self, other: &Self) -> bool {
        let differ = |(own, other): (&Vec<usize>, &Vec<usize>)| {
            !own.is_empty()
                && !other.is_empty()
                && other.iter().all(|&row| own.iter().all(|&at| self.ids[at] != self.ids[row]))
        };
        self.rows.iter().zip(&other.rows).any(differ)
    }

    /// A column named for ids is meant rather than an order or a rank, unless it may be an order itself.
    fn outranks(&self, other: &Self) -> bool {
        let is_named = plain_name(&self.heading).starts_with("sample")
            || has_word(&self.heading, ID_WORDS) && !self.increases();
        is_named && !has_word(&other.heading, ID_WORDS)
    }
}

/// The column that the user chose, or else the first of those that match most; None if none matches.
///
/// Row numbers give way to any column that does about as well. Two columns that pair the samples differently
/// are a question for the user.
pub(super) fn choose(
    mut candidates: Vec<Candidate>,
    chosen: &[String],
    file: &str,
) -> Result<Option<Candidate>, DataError> {
    candidates.retain(|candidate| candidate.matched() > 0);
    let headings = || candidates.iter().map(|candidate| candidate.heading.as_str());
    if let Some(position) = chosen.iter().find_map(|name| position_of(headings(), name)) {
        return Ok(Some(candidates.swap_remove(position)));
    }
    let most = candidates.iter().map(Candidate::matched).max().unwrap_or(0);
    candidates.retain(|candidate| 2 * candidate.matched() > most);
    if candidates.iter().any(|candidate| !candidate.numbers_rows() && 5 * candidate.matched() >= 4 * most) {
        candidates.retain(|candidate| !candidate.numbers_rows());
    }
    let is_beaten = |own: &Candidate| {
        candidates
            .iter()
            .any(|other| other.matched() >= own.matched() && other.contradicts(own) && other.outranks(own))
    };
    let standing = (0..candidates.len()).filter(|&at| !is_beaten(&candidates[at]));
    let Some(best) = standing.clone().rev().max_by_key(|&at| candidates[at].matched()) else {
        return Ok(None);
    };
    let mut rivals: Vec<usize> =
        standing.filter(|&at| at == best || candidates[best].contradicts(&candidates[at])).collect();
    if rivals.len() > 1 {
        rivals.order_by_key(|&at| candidates[at].position);
        let columns = rivals.into_iter().map(|at| candidates[at].heading.clone()).collect();
        return Err(DataError::WhichIds { file: file.to_owned(), columns });
    }
    Ok(Some(candidates.swap_remove(best)))
}
