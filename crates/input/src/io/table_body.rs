//! The rows of a [`Table`](super::Table), parsed in parallel straight into its matrix.

use super::blocks::{Block, Blocks, Record};
use super::dialect::{Splitter, label};
use super::grid::CELL_OVERHEAD;
use super::number::leading_number;
use super::store::Store;
use super::{DecimalMark, Layout, Limit, Limits, ReadError, Rows, Source, excerpt, is_date, parse_number};
use crate::notice::count;
use crate::parallel;

/// About how many cells a thread takes at a time.
const TASK_CELLS: usize = 1 << 14;

/// What becomes of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Id,
    Text,
    Number,
    Skip,
}

#[derive(Default)]
pub(super) struct Body {
    pub ids: Vec<String>,
    pub texts: Vec<Vec<String>>,
    pub values: Store,
    pub fault: Option<ReadError>,

    label_size: u64,
}

struct Parser<'a> {
    file: String,
    limits: Limits,
    header: &'a [String],
    slots: &'a [Slot],
    /// For each column, how many columns of numbers start there.
    runs: Vec<usize>,
    numbers: usize,
    texts: usize,
    separator: u8,
    mark: Option<DecimalMark>,
    /// Whether cells beyond the header are passed over, as notes beside a table in a workbook are.
    allows_notes: bool,
}

/// The labels of the rows that one task parsed.
#[derive(Default)]
struct Part {
    ids: Vec<String>,
    texts: Vec<String>,
    fault: Option<ReadError>,
}

impl Body {
    /// Reads and unpacks the next block on this thread while the others parse the last.
    pub fn read(rows: Rows, source: &dyn Source, layout: &Layout, slots: &[Slot]) -> Result<Self, ReadError> {
        let parser = Parser::new(&rows, layout, slots);
        let Rows { mut blocks, mut block, position, .. } = rows;
        block.records.drain(..position);
        let mut body = Self { texts: vec![Vec::new(); parser.texts], ..Self::default() };
        let (mut next, mut bytes, mut counted_rows) = (Block::default(), 0.0, None);
        loop {
            blocks.pass_over(parser.keep_data(&mut block)?)?;
            bytes += block.bytes.len() as f64;
            let rows = (body.ids.len() + block.records.len()) as f64;
            let likely_rows = rows * (blocks.text.expected_size() / bytes).max(1.0);
            // A table that seems too large is counted first, so that it is refused before it fills the memory.
            let is_large = |rows: f64| rows * parser.numbers as f64 > parser.limits.cells as f64;
            if counted_rows.is_none()
                && (is_large(likely_rows) || parser.check_size(likely_rows as u64).is_err())
            {
                counted_rows = Some(parser.count_rows(blocks.reopen(source)?, layout.first_line)? as f64);
            }
            if counted_rows.is_some_and(is_large) {
                body.values.keep_short();
            }
            let (mut parsed, room) = (Ok(()), counted_rows.unwrap_or(1.2 * likely_rows));
            let more = parallel::beside(|| blocks.next(&mut next), &mut || {
                parsed = body.append(&block, &parser, room)
            });
            parsed?;
            if !more? {
                return Ok(body);
            }
            std::mem::swap(&mut block, &mut next);
        }
    }

    /// `room` is the number of rows to make room for, if more is needed.
    fn append(&mut self, block: &Block, parser: &Parser, room: f64) -> Result<(), ReadError> {
        let (Block { bytes, records }, width) = (block, parser.numbers);
        let rows = self.ids.len() + records.len();
        parser.check_size(rows as u64)?;
        let out =
            self.values.extend(records.len() * width, room * width as f64, &parser.limits, &parser.file)?;
        let task = TASK_CELLS.div_ceil(parser.slots.len());
        let splitter = || Splitter::new(parser.separator);
        let parts: Vec<Part> = if width == 0 {
            vec![parser.parse(bytes, records, &mut [], &mut splitter())]
        } else {
            let tasks = records.chunks(task).zip(out.chunks_mut(task * width));
            parallel::map(tasks, |(records, out)| parser.parse(bytes, records, out, &mut splitter()))
        };
        self.values.shorten(&parser.limits, &parser.file)?;
        for part in parts {
            self.label_size += part.ids.iter().chain(&part.texts).map(|text| text.len() as u64).sum::<u64>();
            self.ids.extend(part.ids);
            part.texts.into_iter().enumerate().for_each(|(i, text)| self.texts[i % parser.texts].push(text));
            self.fault = self.fault.take().or(part.fault);
        }
        parser.limits.check(
            Limit::LabelSize,
            self.label_size + parser.label_overhead(rows as u64),
            &parser.file,
        )
    }
}

impl<'a> Parser<'a> {
    fn new(rows: &Rows, layout: &'a Layout, slots: &'a [Slot]) -> Self {
        let mut runs = vec![0; slots.len() + 1];
        for column in (0..slots.len()).rev().filter(|&column| slots[column] == Slot::Number) {
            runs[column] = runs[column + 1] + 1;
        }
        let tally = |wanted: Slot| slots.iter().filter(|&&slot| slot == wanted).count();
        Self {
            file: rows.file().to_owned(),
            limits: *rows.limits(),
            header: &layout.header,
            slots,
            runs,
            numbers: tally(Slot::Number),
            texts: tally(Slot::Text),
            separator: rows.splitter.separator,
            mark: rows.decimal_mark(),
            allows_notes: !rows.sheets().is_empty(),
        }
    }

    fn label_overhead(&self, rows: u64) -> u64 {
        rows.saturating_mul((1 + self.texts as u64) * CELL_OVERHEAD)
    }

    fn check_size(&self, rows: u64) -> Result<(), ReadError> {
        self.limits.check(Limit::Rows, rows, &self.file)?;
        self.limits.check(Limit::ShortCells, rows * self.numbers as u64, &self.file)?;
        self.limits.check(Limit::LabelSize, self.label_overhead(rows), &self.file)
    }

    fn count_rows(&self, mut blocks: Blocks, first_line: usize) -> Result<usize, ReadError> {
        let (mut block, mut rows) = (Block::default(), 0);
        while blocks.next(&mut block)? {
            block.records.retain(|record| record.line >= first_line);
            blocks.pass_over(self.keep_data(&mut block)?)?;
            rows += block.records.len();
            self.check_size(rows as u64)?;
        }
        Ok(rows)
    }

    /// Takes out the records that are not rows of the table, and says how many they were.
    fn keep_data(&self, block: &mut Block) -> Result<usize, ReadError> {
        let Block { bytes, records } = block;
        let others = records.extract_if(.., |record| !self.is_data(&bytes[record.bytes.clone()])).count();
        // Short rows are padded, so a little ragged text could fill the memory.
        if records.len() as u64 * self.slots.len() as u64 > 4 * bytes.len() as u64 + (1 << 20) {
            let problem = "the rows from here on are far shorter than the header; check the file's layout";
            return Err(ReadError::at_line(&self.file, records[0].line, problem));
        }
        Ok(others)
    }

    /// Not an empty row, nor a comment. An id may start with `#`, but then numbers follow it.
    fn is_data(&self, record: &[u8]) -> bool {
        let is_filler = |byte: &u8| *byte == self.separator || b" \t\"\x1a".contains(byte);
        match record.iter().position(|byte| !is_filler(byte)).map(|start| &record[start..]) {
            None => false,
            Some(rest @ [b'#' | b'!', ..]) => {
                let mut cells = rest.split(|&byte| byte == self.separator).skip(1);
                cells.clone().count() + 1 >= self.slots.len()
                    && cells.any(|cell| cell.iter().any(u8::is_ascii_digit))
            }
            Some(_) => true,
        }
    }

    fn parse(&self, bytes: &[u8], records: &[Record], out: &mut [f64], splitter: &mut Splitter) -> Part {
        let mut part = Part { ids: Vec::with_capacity(records.len()), ..Part::default() };
        for (row, record) in records.iter().enumerate() {
            let out = &mut out[row * self.numbers..][..self.numbers];
            let mut id = String::new();
            let flaw = self.parse_row(bytes, record, out, &mut id, &mut part.texts, splitter);
            part.texts.resize((row + 1) * self.texts, String::new());
            if let (None, Some((column, flaw))) = (&part.fault, flaw) {
                part.fault = Some(self.explain(record.line, column, &id, flaw));
            }
            part.ids.push(id);
        }
        part
    }

    /// Returns the first thing wrong with the row, and its column.
    fn parse_row(
        &self,
        bytes: &[u8],
        record: &Record,
        out: &mut [f64],
        id: &mut String,
        texts: &mut Vec<String>,
        splitter: &mut Splitter,
    ) -> Option<(usize, Flaw)> {
        let end = record.bytes.end;
        let (mut at, mut column, mut filled, mut flaw) = (record.bytes.start, 0, 0, None);
        while at <= end {
            if let Some(&run @ 1..) = self.runs.get(column) {
                let read = self.plain_numbers(bytes, &mut at, end, &mut out[filled..filled + run]);
                (column, filled) = (column + read, filled + read);
                if at > end {
                    break;
                }
            }
            let (cell, rest) = splitter.cell(&bytes[at..end]);
            let mut found = None;
            match self.slots.get(column) {
                Some(Slot::Id) => {
                    *id = label(cell);
                    found = id.contains(['\n', '\r']).then_some(Flaw::OpenQuote);
                }
                Some(Slot::Text) => texts.push(label(cell)),
                Some(Slot::Number) => {
                    let text = String::from_utf8_lossy(cell);
                    match parse_number(text.trim(), self.mark) {
                        Some(value) => out[filled] = value,
                        None => found = Some(Flaw::Words(excerpt(&text))),
                    }
                    filled += 1;
                }
                None if !cell.is_empty() && !self.allows_notes => found = Some(Flaw::Long),
                Some(Slot::Skip) | None => {}
            }
            flaw = flaw.or(found.map(|found| (column, found)));
            at = rest.map_or(end + 1, |rest| end - rest.len());
            column += 1;
        }
        flaw.or((filled < self.numbers).then_some((column, Flaw::Short)))
    }

    /// The hot loop: fills `out` for as long as the cells are plain numbers, and says how many were.
    #[inline]
    fn plain_numbers(&self, bytes: &[u8], at: &mut usize, end: usize, out: &mut [f64]) -> usize {
        let (separator, mut position) = (self.separator, *at);
        let mark = match self.mark {
            Some(DecimalMark::Comma) if separator == b',' => 0xff,
            Some(DecimalMark::Comma) => b',',
            _ => b'.',
        };
        let mut read = 0;
        while read < out.len() && position < end {
            // A number stops at the line's end, so looking beyond it is harmless.
            let Some((value, length)) = leading_number(&bytes[position..], mark) else { break };
            if position + length != end && bytes.get(position + length) != Some(&separator) {
                break;
            }
            out[read] = value;
            (read, position) = (read + 1, position + length + 1);
        }
        // Spaces at the end of a line do not start another cell.
        let only_spaces =
            separator == b' ' && bytes.get(position..end).is_some_and(|rest| rest.trim_ascii().is_empty());
        *at = if only_spaces { end + 1 } else { position };
        read
    }

    fn explain(&self, line: usize, column: usize, id: &str, flaw: Flaw) -> ReadError {
        let (id, name) = (excerpt(id), excerpt(self.header.get(column).map_or("", String::as_str)));
        let expected = count(self.slots.len(), "cell");
        let problem = match flaw {
            Flaw::Words(text)
                if [DecimalMark::Point, DecimalMark::Comma]
                    .iter()
                    .any(|&mark| parse_number(&text, Some(mark)).is_some()) =>
            {
                format!(
                    "{text:?} in row {id} under {name} is not written like the other numbers; \
                 save the file with decimal points and no thousands marks"
                )
            }
            Flaw::Words(text) if is_date(&text) => format!(
                "{text:?} in row {id} under {name} has the format of a date; a spreadsheet may have made it of a \
                 number such as 1.5, so type the number in again"
            ),
            Flaw::Words(text) => {
                format!(
                    "{text:?} in row {id} under {name} is not a number; correct it, or write NA if it is missing"
                )
            }
            Flaw::Short => format!(
                "row {id} ends after {column} of {expected}, with nothing under {name}; complete the row or remove it"
            ),
            Flaw::Long => format!(
                "row {id} has more than the header's {expected}; look for a stray separator or a decimal comma"
            ),
            Flaw::OpenQuote => "a quotation mark here is closed only on a later line; remove it".to_owned(),
        };
        ReadError::at_cell(&self.file, line, column + 1, problem)
    }
}

enum Flaw {
    Words(String),
    Short,
    Long,
    OpenQuote,
}
