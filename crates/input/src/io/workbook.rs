//! A sheet of an Excel workbook as tab-separated text, with each row on the line of its number.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{Format, Limit, Limits, Packaging, ReadError, Source, Stream};
use crate::notice::list;
use crate::order::Order;
use crate::progress::Progress;

/// Excel's own bounds. A cell has at most 32,767 characters, each at most ten bytes of XML.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;
const LONGEST_CELL: usize = 1 << 19;
/// Strings and styles take several times their size in memory, so they count that much more than sheets.
const HELD_PART_WEIGHT: u64 = 6;

/// Of the cells that merging hides, this many are given their value.
const MOST_MERGED: usize = 1 << 18;
/// No record is dated before 1910, the 3,654th day, so a smaller number only has a date's format.
const FIRST_DATE: f64 = 3654.0;

pub(super) struct Sheet {
    pub name: String,
    pub all_names: Vec<String>,
    pub text: Vec<u8>,
}

/// The sheets of a workbook, the visible ones first; none for any other file.
pub fn sheet_names(
    source: &dyn Source,
    limits: &Limits,
    progress: &Progress,
) -> Result<Vec<String>, ReadError> {
    let is_workbook = Packaging::of(source, limits)?.format == Format::Workbook;
    Ok(if is_workbook { open(source, limits, progress)?.1 } else { Vec::new() })
}

type Book = Xlsx<BufReader<Box<dyn Stream>>>;

/// The workbook, the names of its sheets, and whether any has merged cells.
fn open(
    source: &dyn Source,
    limits: &Limits,
    progress: &Progress,
) -> Result<(Book, Vec<String>, bool), ReadError> {
    let (file, has_merged) = (source.name(), check_parts(source, limits, progress)?);
    let stream = source.open().map_err(|error| ReadError::unreadable(file, error))?;
    let book = Xlsx::new(BufReader::new(stream)).map_err(|error| ReadError::unreadable(file, error))?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets.order_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    Ok((book, sheets.into_iter().map(|sheet| sheet.name).collect(), has_merged))
}

/// Reads the sheet called `wanted`, or else the first visible one that is not empty.
pub(super) fn read_sheet(
    source: &dyn Source,
    wanted: Option<&str>,
    limits: &Limits,
    progress: &Progress,
) -> Result<Sheet, ReadError> {
    let file = source.name();
    let (mut book, all_names, has_merged) = open(source, limits, progress)?;
    let is_wanted = |name: &&String| wanted.is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase());
    for name in all_names.iter().filter(is_wanted).take(100) {
        let merged = if has_merged { book.merge_cells_by_sheet_name(name) } else { Ok(Vec::new()) };
        let merged = merged.map_err(|error| ReadError::unreadable(file, error))?;
        let text = sheet_text(&mut book, name, &merged, file, limits, progress)?;
        if !text.is_empty() {
            return Ok(Sheet { name: name.clone(), all_names, text });
        }
    }
    let problem = match wanted {
        Some(wanted) => {
            format!("there is no table on a sheet called {wanted:?}; choose from {}", list(all_names))
        }
        None => "the workbook is empty; bring one with a table in it".to_owned(),
    };
    Err(ReadError::in_file(file, problem))
}

/// Unpacks every part without keeping it, since an archive's declared sizes may be untrue.
/// Says whether any cells are merged, as finding which takes another pass.
fn check_parts(source: &dyn Source, limits: &Limits, progress: &Progress) -> Result<bool, ReadError> {
    let file = source.name();
    let damaged = |error: &dyn std::error::Error| ReadError::unreadable(file, error);
    let stream = source.open().map_err(|error| damaged(&error))?;
    let mut archive = ZipArchive::new(BufReader::new(stream)).map_err(|error| damaged(&error))?;
    if archive.index_for_name("xl/workbook.xml").is_none() {
        let problem = "this archive is not an .xlsx workbook; unpack it, or save the table as .xlsx or .csv";
        return Err(ReadError::in_file(file, problem));
    }
    let declared = archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX));
    limits.check(Limit::WorkbookSize, declared, file)?;
    let (mut total, mut has_merged) = (0, false);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|error| damaged(&error))?;
        let name = part.name_raw().to_ascii_lowercase();
        let weight = if name.starts_with(b"xl/worksheets/") { 1 } else { HELD_PART_WEIGHT };
        let (mut part, mut run) = (BufReader::with_capacity(1 << 16, part), 0);
        loop {
            let bytes = part.fill_buf().map_err(|error| damaged(&error))?;
            let length = bytes.len();
            if length == 0 {
                break;
            }
            run = memchr::memrchr(b'<', bytes).map_or(run + length, |tag| length - tag);
            if run > LONGEST_CELL && name.ends_with(b".xml") {
                return Err(damaged_cell(file));
            }
            has_merged |= memchr::memmem::find(bytes, b"mergeCell").is_some();
            total += weight * length as u64;
            limits.check(Limit::WorkbookSize, total, file)?;
            progress.check()?;
            part.consume(length);
        }
    }
    Ok(has_merged)
}

fn damaged_cell(file: &str) -> ReadError {
    ReadError::unreadable(file, "a cell is out of place or longer than Excel allows")
}

fn sheet_text(
    book: &mut Book,
    sheet: &str,
    merged: &[Dimensions],
    file: &str,
    limits: &Limits,
    progress: &Progress,
) -> Result<Vec<u8>, ReadError> {
    let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| ReadError::unreadable(file, error))?;
    let mut text = SheetText::default();
    let merged: BTreeMap<Position, Position> = merged.iter().map(|area| (area.start, area.end)).collect();
    // The cells that merging hides, each with where its value is in the text.
    let (mut hidden, mut room) = (BTreeMap::<Position, Range<usize>>::new(), MOST_MERGED);
    loop {
        let cell = cells.next_cell().map_err(|error| ReadError::unreadable(file, error))?;
        let next = cell.as_ref().map_or((ROWS, 0), |cell| cell.get_position());
        while let Some(entry) = hidden.first_entry().filter(|entry| *entry.key() < next) {
            let (position, value) = entry.remove_entry();
            text.move_to(position).ok_or_else(|| damaged_cell(file))?;
            text.bytes.extend_from_within(value);
            limits.check(Limit::WorkbookSize, 2 * text.bytes.len() as u64, file)?;
        }
        let Some(cell) = cell else { return Ok(text.finish()) };
        if matches!(cell.get_value(), DataRef::Empty) {
            continue;
        }
        hidden.remove(&next);
        text.move_to(next).ok_or_else(|| damaged_cell(file))?;
        let start = text.bytes.len();
        write_cell(cell.get_value(), &mut text.bytes).map_err(|error| ReadError::unreadable(file, error))?;
        if let Some(&(bottom, right)) = merged.get(&next) {
            // A title or a banner, which spreads wider than any row above it, stays one cell.
            let right =
                if right < text.most_filled + text.margin && next.1 > text.margin { right } else { next.1 };
            let area =
                (next.0..=bottom.min(ROWS - 1)).flat_map(|row| (next.1..=right).map(move |at| (row, at)));
            for position in area.skip(1).take(room) {
                hidden.insert(position, start..text.bytes.len());
                room -= 1;
            }
        }
        // Text is several times shorter than the XML of an honest sheet.
        limits.check(Limit::WorkbookSize, 2 * text.bytes.len() as u64, file)?;
        if text.filled == 1 {
            progress.check()?;
        }
    }
}

/// A cell's row and column.
type Position = (u32, u32);

/// Workbooks leave out empty cells, so each row is padded to the widest before it.
#[derive(Default)]
struct SheetText {
    bytes: Vec<u8>,
    at: Position,
    last_column: u32,
    /// The first column that is in use.
    margin: u32,
    /// The cells of this row so far, and of the fullest row above it.
    filled: u32,
    most_filled: u32,
}

impl SheetText {
    /// None for a cell that is out of place.
    fn move_to(&mut self, (row, column): Position) -> Option<()> {
        if row >= ROWS || column >= COLUMNS || self.filled > 0 && (row, column) <= self.at {
            return None;
        }
        self.margin = if self.filled == 0 { column } else { self.margin.min(column) };
        if row > self.at.0 {
            self.repeat(b'\t', self.last_column - self.at.1);
            self.repeat(b'\n', row - self.at.0);
            (self.at, self.most_filled, self.filled) = ((row, 0), self.most_filled.max(self.filled), 0);
        }
        self.repeat(b'\t', column - self.at.1);
        (self.at.1, self.last_column, self.filled) = (column, self.last_column.max(column), self.filled + 1);
        Some(())
    }

    fn repeat(&mut self, byte: u8, times: u32) {
        self.bytes.resize(self.bytes.len() + times as usize, byte);
    }

    fn finish(mut self) -> Vec<u8> {
        self.repeat(b'\t', self.last_column - self.at.1);
        self.bytes
    }
}

fn write_cell(value: &DataRef, out: &mut Vec<u8>) -> std::io::Result<()> {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let mut quoted = |text: &str| write!(out, "\"{}\"", text.replace('"', "\"\"").replace(['\r', '\n'], " "));
    match value {
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quoted(text),
        DataRef::Int(number) => write!(out, "{number}"),
        // Most cells are counts, which are far quicker to format as such.
        DataRef::Float(number) if f64::from(*number as u32) == *number => {
            out.write_all(itoa::Buffer::new().format(*number as u32).as_bytes())
        }
        DataRef::Float(number) => write!(out, "{number}"),
        DataRef::Bool(truth) => write!(out, "{}", if *truth { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(date) if date.is_datetime() && (FIRST_DATE..3e6).contains(&date.as_f64()) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            write!(out, "{day}-{}-{year}", MONTHS[usize::from(month).clamp(1, 12) - 1])
        }
        DataRef::DateTime(time) => write!(out, "{}", time.as_f64()),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::Empty => Ok(()),
    }
}
