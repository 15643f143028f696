//! A long table, with a row for each gene and sample, spread into a wide one.

use std::collections::HashMap;

use super::{Table, TextColumn, has_word, is_among, is_index_heading};
use crate::linalg::Matrix;
use crate::notice::Notice;

/// Words in the heading of the values, the most wanted first.
const VALUE_WORDS: [&str; 2] = [
    "count counts reads",
    "value values expression beta tpm fpkm cpm abundance fraction proportion freq percent",
];
const MOST_COLUMNS: usize = 30;

/// A column's cells as positions among its distinct values.
struct Key<'a> {
    name: &'a str,
    cells: &'a [String],
    /// The first row of each value.
    firsts: Vec<usize>,
    codes: Vec<usize>,
}

impl<'a> Key<'a> {
    fn new(name: &'a str, cells: &'a [String]) -> Self {
        let (mut positions, mut firsts) = (HashMap::new(), Vec::new());
        let code = |(row, cell): (usize, &'a String)| {
            *positions.entry(cell).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            })
        };
        let codes = cells.iter().enumerate().map(code).collect();
        Self { name, cells, firsts, codes }
    }

    /// Whether rows that share a value of this key agree.
    fn determines<T: PartialEq>(&self, value: impl Fn(usize) -> T) -> bool {
        self.codes.iter().enumerate().all(|(row, &code)| value(row) == value(self.firsts[code]))
    }

    /// Whether most pairs of values have a row, and none has two.
    fn crosses(&self, other: &Self) -> bool {
        let (height, width, rows) = (self.firsts.len(), other.firsts.len(), self.codes.len());
        height.min(width) > 1 && (rows as u64..2 * rows as u64).contains(&(height as u64 * width as u64)) && {
            let mut seen = vec![false; height * width];
            self.codes
                .iter()
                .zip(&other.codes)
                .all(|(a, b)| !std::mem::replace(&mut seen[a * width + b], true))
        }
    }

    fn at_firsts(&self, cells: &[String]) -> Vec<String> {
        self.firsts.iter().map(|&row| cells[row].clone()).collect()
    }
}

impl Table {
    /// The wide form of a table in which two columns name each value; None for any other table.
    pub fn spread(&self) -> Option<Self> {
        if self.fault.is_some() || self.columns.len() + self.annotations.len() > MOST_COLUMNS {
            return None;
        }
        let is_numbered =
            |&column: &usize| is_among(&self.columns[column], "sample sampleid id subject mouse geneid");
        if self.annotations.is_empty() && !(0..self.columns.len()).any(|column| is_numbered(&column)) {
            return None;
        }
        let ids = Key::new(&self.corner, &self.ids);
        if ids.firsts.len() == self.ids.len() && !is_index_heading(&self.corner) {
            return None;
        }

        let as_text = |column: usize| TextColumn {
            name: self.columns[column].clone(),
            cells: self.values.column(column).map(|number| number.to_string()).collect(),
        };
        let numbered: Vec<TextColumn> = (0..self.columns.len()).filter(is_numbered).map(as_text).collect();
        let others =
            self.annotations.iter().chain(&numbered).map(|column| Key::new(&column.name, &column.cells));
        let keys: Vec<Key> = [ids].into_iter().chain(others).collect();
        let mut pairs =
            keys.iter().enumerate().flat_map(|(at, a)| keys[at + 1..].iter().map(move |b| (a, b)));
        let (a, b) = pairs.find(|(a, b)| a.crosses(b))?;
        let are_samples = |key: &Key| (has_word(key.name, "sample run"), std::cmp::Reverse(key.firsts.len()));
        let (down, across) = if are_samples(a) > are_samples(b) { (b, a) } else { (a, b) };

        let varies = |&column: &usize| {
            !is_numbered(&column)
                && [a, b].iter().all(|key| !key.determines(|row| self.values.get(row, column).to_bits()))
        };
        let measured: Vec<usize> = (0..self.columns.len()).filter(varies).collect();
        let named = |words: &&str| measured.iter().find(|&&column| has_word(&self.columns[column], words));
        let column =
            *VALUE_WORDS.iter().find_map(named).or(measured.first().filter(|_| measured.len() == 1))?;

        let mut values = Matrix::filled(down.firsts.len(), across.firsts.len(), f64::NAN);
        for (row, value) in self.values.column(column).enumerate() {
            values[(down.codes[row], across.codes[row])] = value;
        }
        let describes_rows =
            |text: &&TextColumn| text.name != down.name && down.determines(|row| &text.cells[row]);
        let annotation =
            |text: &TextColumn| TextColumn { name: text.name.clone(), cells: down.at_firsts(&text.cells) };
        let notice = Notice::repair(format!(
            "{} is a long table; its {} was spread into a row for each {} and a column for each {}.",
            self.file, self.columns[column], down.name, across.name
        ));
        Some(Self {
            file: self.file.clone(),
            corner: down.name.to_owned(),
            ids: down.at_firsts(down.cells).into(),
            columns: across.at_firsts(across.cells),
            values: values.into(),
            annotations: self.annotations.iter().filter(describes_rows).map(annotation).collect(),
            row_numbers: Vec::new(),
            has_header: true,
            sheet: None,
            fault: None,
            notices: self.notices.iter().cloned().chain([notice]).collect(),
        })
    }
}
