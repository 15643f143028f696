//! Text cut into blocks of whole records, so that the records of a block can be parsed in parallel.

use std::ops::Range;

use memchr::{memchr_iter, memchr3};

use super::text::Text;
use super::{Limit, ReadError, Source};

const BLOCK: usize = 1 << 20;

/// A line that is not empty, or several if a quoted cell runs over them.
#[derive(Clone, Debug)]
pub(super) struct Record {
    pub line: usize,
    pub bytes: Range<usize>,
}

#[derive(Default)]
pub(super) struct Block {
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
}

pub(super) struct Blocks {
    pub text: Text,
    /// None where quotes mean nothing.
    pub separator: Option<u8>,
    /// Read, but not yet handed out.
    pending: Vec<u8>,
    line: usize,
    /// Lines that held nothing of the table.
    idle: u64,
    ended: bool,
}

impl Blocks {
    pub fn new(mut text: Text) -> Result<Self, ReadError> {
        let mut pending = Vec::new();
        let ended = !text.append(BLOCK, &mut pending)?;
        if pending.iter().take(4096).any(|&byte| byte == 0) {
            let problem = "this is not a text table or an .xlsx workbook; save the table as CSV (UTF-8)";
            return Err(ReadError::in_file(&text.file, problem));
        }
        Ok(Self { text, separator: None, pending, line: 1, idle: 0, ended })
    }

    /// The same text from its start.
    pub fn reopen(&self, source: &dyn Source) -> Result<Self, ReadError> {
        let Text { sheet, limits, progress, .. } = &self.text;
        let text = Text::open(source, sheet.as_deref(), limits, &progress.part(0.0))?;
        Ok(Self { separator: self.separator, ..Self::new(text)? })
    }

    /// The start of the text, before any block is taken.
    pub fn start(&self) -> &[u8] {
        &self.pending
    }

    /// Fills `block` with the next records; false at the end of the file.
    pub fn next(&mut self, block: &mut Block) -> Result<bool, ReadError> {
        block.records.clear();
        block.bytes.clear();
        block.bytes.append(&mut self.pending);
        let mut wanted = BLOCK;
        loop {
            if !self.ended && block.bytes.len() < wanted {
                self.ended = !self.text.append(wanted - block.bytes.len(), &mut block.bytes)?;
            }
            let used = self.split(block)?;
            if !block.records.is_empty() || self.ended {
                self.pending.extend_from_slice(&block.bytes[used..]);
                return Ok(!block.records.is_empty());
            }
            block.bytes.drain(..used);
            let unfinished = block.bytes.len();
            if unfinished as u64 > self.text.limits.line_size && block.bytes.contains(&b'\n') {
                return Err(self.open_quote());
            }
            self.text.limits.check(Limit::LineSize, unfinished as u64, &self.text.file)?;
            wanted = BLOCK + unfinished * 3 / 2;
        }
    }

    /// Lists the block's complete records and returns where the last one ends.
    fn split(&mut self, block: &mut Block) -> Result<usize, ReadError> {
        let bytes = &block.bytes[..];
        let mut start = 0;
        while start < bytes.len() {
            let (end, inner_lines) = match self.record_end(&bytes[start..]) {
                Some((length, inner_lines)) => (start + length, inner_lines),
                None if self.ended => return Err(self.open_quote()),
                None => break,
            };
            // The rest of the line, or the second half of its CRLF, may still be to come.
            if end + 1 >= bytes.len() && !self.ended {
                break;
            }
            if end > start {
                block.records.push(Record { line: self.line, bytes: start..end });
            } else {
                self.pass_over(1)?;
            }
            self.line = self.line.saturating_add(1 + inner_lines);
            start = bytes.len().min(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 });
        }
        Ok(start)
    }

    /// The length of the first record and the line breaks inside it; None if it ends inside quotes.
    fn record_end(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        let (mut at, mut inner_lines) = (0, 0);
        while let Some(found) = memchr3(b'\n', b'\r', b'"', &bytes[at..]) {
            let found = at + found;
            if bytes[found] != b'"' {
                return Some((found, inner_lines));
            }
            at = found + 1;
            let before = bytes[..found].iter().rfind(|&&byte| byte != b' ' || self.separator == Some(b' '));
            if self.separator.is_some_and(|separator| before.is_none_or(|&byte| byte == separator)) {
                at += closing_quote(&bytes[at..])? + 1;
                inner_lines += memchr_iter(b'\n', &bytes[found..at]).count();
            }
        }
        Some((bytes.len(), inner_lines))
    }

    /// Counts empty lines and comments, so that a file of nothing else is not read to its end.
    pub fn pass_over(&mut self, lines: usize) -> Result<(), ReadError> {
        self.idle += lines as u64;
        self.text.limits.check(Limit::Rows, self.idle / 2, &self.text.file)
    }

    fn open_quote(&self) -> ReadError {
        let problem = "a quotation mark opens a cell and is never closed; remove or close it";
        ReadError::at_line(&self.text.file, self.line, problem)
    }
}

/// Two quotes in a row stand for one inside the cell.
fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let mut quotes = memchr_iter(b'"', bytes);
    loop {
        let quote = quotes.next()?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        quotes.next();
    }
}
