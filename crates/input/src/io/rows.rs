//! The rows of a table, streamed.

use std::ops::Range;

use super::blocks::{Block, Blocks};
use super::dialect::{Splitter, guess_separator, is_padding, separator_name};
use super::number::MarkEvidence;
use super::text::Text;
use super::{DecimalMark, Format, Limit, Limits, ReadError, Source, excerpt, parse_number};
use crate::notice::Notice;
use crate::progress::Progress;

/// The head of a file, from which its layout is told, has this many rows or cells besides comments.
const HEAD_ROWS: usize = 300;
const HEAD_CELLS: usize = 10_000;
const FEWEST_HEAD_ROWS: usize = 12;

/// What is otherwise worked out from the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// A workbook's sheet; by default the first.
    pub sheet: Option<String>,
    /// The byte between cells; a space stands for any run of spaces.
    pub separator: Option<u8>,
    pub decimal_mark: Option<DecimalMark>,
}

/// Reads delimited text, gzipped text or a workbook's sheet, a megabyte at a time. Empty rows are skipped.
///
/// ```
/// # use {cellsift_input::io::*, cellsift_math::progress::Progress};
/// let file = MemoryFile::new("ranks.csv", *b"gene;score\nCD4;0,5\n");
/// let mut rows = Rows::open(&file, &Limits::PAGE, &Progress::silent())?;
/// assert_eq!(rows.next_row()?.unwrap().cell(1), "score");
/// assert_eq!(rows.next_row()?.unwrap().number(1)?, 0.5);
/// # Ok::<(), ReadError>(())
/// ```
pub struct Rows {
    pub(super) blocks: Blocks,
    pub(super) block: Block,
    /// The next record of `block`.
    pub(super) position: usize,
    pub(super) splitter: Splitter,
    pub(super) notices: Vec<Notice>,
    head: Vec<TextRow>,
    row: Row,
}

/// One row, with quotes and outer spaces taken off its cells.
#[derive(Clone, Debug, Default)]
pub struct Row {
    file: String,
    line: usize,
    text: String,
    cells: Vec<Range<usize>>,
    mark: Option<DecimalMark>,
}

/// A row that is kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextRow {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Rows {
    /// Advances `progress` to 1 as the file is read.
    pub fn open(source: &dyn Source, limits: &Limits, progress: &Progress) -> Result<Self, ReadError> {
        Self::open_with(source, &ReadOptions::default(), limits, progress)
    }

    pub fn open_with(
        source: &dyn Source,
        options: &ReadOptions,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Self, ReadError> {
        let mut blocks = Blocks::new(Text::open(source, options.sheet.as_deref(), limits, progress)?)?;
        let is_workbook = blocks.text.packaging.format == Format::Workbook;
        let separator = if is_workbook { Some(b'\t') } else { options.separator };
        let separator = separator.unwrap_or_else(|| guess_separator(blocks.start()));
        blocks.separator = Some(separator);
        let mut rows = Self {
            blocks,
            block: Block::default(),
            position: 0,
            splitter: Splitter::new(separator),
            notices: Vec::new(),
            head: Vec::new(),
            row: Row { file: source.name().to_owned(), ..Row::default() },
        };
        rows.read_head()?;
        rows.row.mark = options.decimal_mark.or_else(|| rows.find_decimal_mark(is_workbook));
        Ok(rows)
    }

    /// Looks ahead without consuming: blocks are joined until they hold the whole head.
    fn read_head(&mut self) -> Result<(), ReadError> {
        let (mut rows, mut cells, mut all_cells) = (0, 0, 0);
        let mut next = Block::default();
        let line_size = self.blocks.text.limits.line_size as usize;
        let mut fewest = FEWEST_HEAD_ROWS;
        while (rows < fewest || rows < HEAD_ROWS && cells < HEAD_CELLS) && all_cells < 3_000_000 {
            if self.position == self.block.records.len() {
                if self.block.bytes.len() > 2 * line_size
                    || self.position > 1 << 20
                    || !self.blocks.next(&mut next)?
                {
                    break;
                }
                let offset = self.block.bytes.len();
                self.block.bytes.append(&mut next.bytes);
                next.records.iter_mut().for_each(|r| r.bytes = r.bytes.start + offset..r.bytes.end + offset);
                self.block.records.append(&mut next.records);
            }
            if self.take_record()? {
                let row = self.row.to_text();
                all_cells += row.cells.len();
                if !row.is_comment() {
                    (rows, cells) = (rows + 1, cells + row.cells.len());
                }
                if self.head.len() == 1 && self.head[0].cell(0) == "#1.3" {
                    // A GCT's rows of sample data come before its first gene.
                    fewest += row.cell(3).parse::<u16>().map_or(0, usize::from);
                }
                self.head.push(row);
            }
        }
        self.position = 0;
        Ok(())
    }

    fn find_decimal_mark(&mut self, is_workbook: bool) -> Option<DecimalMark> {
        let rows = self.head.iter().filter(|row| !row.is_comment()).map(|row| &row.cells[..]);
        let evidence = MarkEvidence::gather(rows, self.splitter.separator);
        if is_workbook {
            // Numeric cells come with a point; only numbers typed as text can have a comma.
            return evidence.mark.filter(|&mark| mark == DecimalMark::Point);
        }
        if let Some(cell) = &evidence.guessed_from {
            let value = parse_number(cell, evidence.mark).unwrap_or(f64::NAN);
            self.notices.push(Notice::warning(format!(
                "In {}, numbers such as {cell} could have a decimal or a thousands mark; this one was read as \
                 {value}. If that is wrong, save the file with decimal points and no thousands marks.",
                self.file()
            )));
        } else if evidence.mark == Some(DecimalMark::Comma) {
            self.notices.push(Notice::info(format!("{} has decimal commas.", self.file())));
        }
        evidence.mark
    }

    /// The next row that is not empty.
    pub fn next_row(&mut self) -> Result<Option<&Row>, ReadError> {
        loop {
            if self.position == self.block.records.len() {
                self.position = 0;
                if !self.blocks.next(&mut self.block)? {
                    return Ok(None);
                }
            }
            if self.take_record()? {
                return Ok(Some(&self.row));
            }
            self.blocks.pass_over(1)?;
        }
    }

    /// Splits the next record into `row`; false if all its cells are empty.
    fn take_record(&mut self) -> Result<bool, ReadError> {
        let record = &self.block.records[self.position];
        self.position += 1;
        let Row { text, cells, line, file, .. } = &mut self.row;
        *line = record.line;
        text.clear();
        cells.clear();
        let limits = &self.blocks.text.limits;
        self.splitter.for_each(&self.block.bytes[record.bytes.clone()], |cell| {
            if cells.len() as u64 <= limits.columns {
                let start = text.len();
                if cell.is_ascii() && !cell.ends_with(b"\x1a") {
                    text.extend(cell.iter().map(|&byte| char::from(byte & 0x7f)));
                } else {
                    text.push_str(String::from_utf8_lossy(cell).trim_matches(is_padding));
                }
                cells.push(start..text.len());
            }
        });
        limits.check(Limit::Columns, cells.len() as u64, file)?;
        Ok(!text.is_empty())
    }

    /// Passes over the rows before `line`, which is in the head.
    pub fn skip_to(&mut self, line: usize) {
        self.position = self.block.records.partition_point(|record| record.line < line);
    }

    /// The first rows, whatever has been read since.
    pub fn head(&self) -> &[TextRow] {
        &self.head
    }

    pub fn file(&self) -> &str {
        &self.row.file
    }

    pub fn limits(&self) -> &Limits {
        &self.blocks.text.limits
    }

    pub fn decimal_mark(&self) -> Option<DecimalMark> {
        self.row.mark
    }

    /// The sheets of a workbook; none for text.
    pub fn sheets(&self) -> &[String] {
        &self.blocks.text.sheets
    }

    /// The sheet that is being read.
    pub fn sheet(&self) -> Option<&String> {
        self.blocks.text.sheet.as_ref()
    }

    /// What was guessed in opening the file.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The format in words, such as "gzipped text with tabs between cells".
    pub fn describe(&self) -> String {
        let text = &self.blocks.text;
        match &text.sheet {
            Some(sheet) => format!("Excel workbook, sheet {sheet}"),
            None => {
                let packing = if text.packaging.gzipped { "gzipped " } else { "" };
                format!("{packing}text with {} between cells", separator_name(self.splitter.separator))
            }
        }
    }
}

impl Row {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Empty beyond the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.clone()])
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.cells.iter().map(|cell| &self.text[cell.clone()])
    }

    /// NaN for a missing value; an error that names the place for anything else but a number.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, ReadError> {
        match self.cell(column).as_bytes() {
            &[digit @ b'0'..=b'9'] => Ok(f64::from(digit - b'0')),
            _ if column >= self.width() => {
                Err(self.error(column, "the row ends early; fill in its missing cells"))
            }
            _ => parse_number(self.cell(column), self.mark).ok_or_else(|| {
                self.error(column, format!("{:?} is not a number; correct it", excerpt(self.cell(column))))
            }),
        }
    }

    /// An error at one of this row's cells, counted from 0.
    pub fn error(&self, column: usize, problem: impl Into<String>) -> ReadError {
        ReadError::at_cell(&self.file, self.line, column + 1, problem)
    }

    pub fn to_text(&self) -> TextRow {
        TextRow { line: self.line, cells: self.cells().map(str::to_owned).collect() }
    }
}

impl TextRow {
    /// Empty beyond the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it starts like a comment or like GEO's notes.
    pub fn is_comment(&self) -> bool {
        self.cell(0).starts_with(['#', '!'])
    }
}
