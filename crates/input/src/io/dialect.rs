//! What separates the cells of a line.

use std::collections::BTreeMap;

use csv_core::{Reader, ReaderBuilder};

/// In order of preference. A space stands for any run of spaces.
const SEPARATORS: [(u8, &str); 5] =
    [(b'\t', "tabs"), (b';', "semicolons"), (b',', "commas"), (b'|', "bars"), (b' ', "spaces")];

pub(super) fn separator_name(separator: u8) -> &'static str {
    SEPARATORS.iter().find(|(byte, _)| *byte == separator).map_or("marks", |(_, name)| name)
}

/// The first separator that most lines have, and have equally often; failing that, the one most lines have.
pub(super) fn guess_separator(start: &[u8]) -> u8 {
    let lines = start.split(|&byte| byte == b'\n' || byte == b'\r');
    let lines = lines.map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let is_plain = |line: &&[u8]| !b"#!%".contains(&line[0]);
    // If hardly a line is plain, the ids themselves start like comments.
    let has_plain = lines.clone().filter(is_plain).nth(1).is_some();
    let lines = lines.filter(|line| !has_plain || is_plain(line));
    let mut budget = 1usize << 17;
    let fits = |(index, line): &(usize, &[u8])| {
        budget = budget.saturating_sub(line.len());
        *index < 3 || budget > 0
    };
    let lines: Vec<&[u8]> = lines.take(60).enumerate().take_while(fits).map(|(_, line)| line).collect();
    let support = SEPARATORS.map(|(separator, _)| {
        let mut splitter = Splitter::new(separator);
        let widths = lines.iter().map(|line| splitter.count(line)).filter(|&width| width > 1);
        let widths: Vec<usize> = widths.collect();
        let usual = most_common(widths.iter().copied()).unwrap_or(0);
        (separator, widths.iter().filter(|&&width| width.abs_diff(usual) <= 1).count(), widths.len())
    });
    // Semicolons within the cells of a comma-separated file show by their absence from the header.
    let [_, (_, by_semicolons, _), (_, by_commas, _), ..] = support;
    // Tabs are hardly ever part of a cell, so they need not be regular.
    let convincing = |&&(separator, regular, any): &&(u8, usize, usize)| {
        2 * if separator == b'\t' { any } else { regular } > lines.len()
            && (separator != b';' || by_semicolons >= by_commas)
    };
    let commonest = || support.iter().rev().max_by_key(|(_, _, any)| any);
    support.iter().find(convincing).or_else(commonest).map_or(b'\t', |(separator, ..)| *separator)
}

/// The largest of the most frequent values.
pub(super) fn most_common(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0usize) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
}

/// Takes the cells off a record, one at a time.
pub(super) struct Splitter {
    pub separator: u8,
    /// Built on the first quote, as building takes a while.
    quoted: Option<Box<Reader>>,
    unquoted: Vec<u8>,
}

impl Splitter {
    pub fn new(separator: u8) -> Self {
        Self { separator, quoted: None, unquoted: Vec::new() }
    }

    /// The first cell of `record` without quotes or outer spaces, and what follows its separator, if it has one.
    #[inline]
    pub fn cell<'s, 'r: 's>(&'s mut self, record: &'r [u8]) -> (&'s [u8], Option<&'r [u8]>) {
        let separator = self.separator;
        let record = &record[record.iter().take_while(|&&byte| byte == b' ').count()..];
        let (cell, rest) = if record.first() == Some(&b'"') {
            let reader = self
                .quoted
                .get_or_insert_with(|| Box::new(ReaderBuilder::new().delimiter(separator).build()));
            reader.reset();
            if self.unquoted.len() < record.len() {
                self.unquoted.resize(record.len(), 0);
            }
            let (result, read, written) = reader.read_field(record, &mut self.unquoted);
            let more = matches!(result, csv_core::ReadFieldResult::Field { .. });
            (&self.unquoted[..written], more.then(|| &record[read..]))
        } else {
            match record.iter().position(|&byte| byte == separator) {
                Some(end) => (&record[..end], Some(&record[end + 1..])),
                None => (record, None),
            }
        };
        (cell.trim_ascii(), rest.filter(|rest| separator != b' ' || rest.iter().any(|&byte| byte != b' ')))
    }

    pub fn for_each(&mut self, record: &[u8], mut visit: impl FnMut(&[u8])) {
        let mut rest = Some(record);
        while let Some(record) = rest {
            let (cell, after) = self.cell(record);
            visit(cell);
            rest = after;
        }
    }

    pub fn count(&mut self, record: &[u8]) -> usize {
        let mut cells = 0;
        self.for_each(record, |_| cells += 1);
        cells
    }
}

/// A cell as text, without the invisible characters that pasting leaves around it.
pub(super) fn label(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim_matches(is_padding).to_owned()
}

pub(super) fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}')
}
