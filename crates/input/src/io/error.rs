use crate::progress::Cancelled;

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// Lines and columns count from 1, as in an editor or a spreadsheet.
    #[error("{file}{}{}: {problem}", place("line", *line), place("column", *column))]
    File { file: String, line: Option<usize>, column: Option<usize>, problem: String },
}

impl ReadError {
    pub fn in_file(file: &str, problem: impl Into<String>) -> Self {
        Self::File { file: file.to_owned(), line: None, column: None, problem: problem.into() }
    }

    pub fn at_line(file: &str, line: usize, problem: impl Into<String>) -> Self {
        Self::File { file: file.to_owned(), line: Some(line), column: None, problem: problem.into() }
    }

    pub fn at_cell(file: &str, line: usize, column: usize, problem: impl Into<String>) -> Self {
        Self::File { file: file.to_owned(), line: Some(line), column: Some(column), problem: problem.into() }
    }

    pub(super) fn unreadable(file: &str, cause: impl std::fmt::Display) -> Self {
        Self::in_file(file, format!("the file is damaged or cut short ({cause}); download or save it again"))
    }
}

fn place(word: &str, number: Option<usize>) -> String {
    number.map(|number| format!(", {word} {number}")).unwrap_or_default()
}

/// A cell's text, short enough for a message or a preview.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
