use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::TsvLines;
use crate::linalg::Matrix;

/// A matrix with named rows and columns: proportions (samples × cell types), a signature (genes × cell types).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Labelled {
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    pub values: Matrix,
}

impl Labelled {
    /// `corner` heads the column of row names.
    pub fn write_tsv(&self, corner: &str, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = TsvLines::default();
        lines.text(corner).texts(&self.columns).end();
        for (name, values) in self.rows.iter().zip(self.values.iter_rows()) {
            lines.text(name).numbers(values.iter().copied()).end();
            lines.write_if_long(out)?;
        }
        lines.write(out)
    }
}
