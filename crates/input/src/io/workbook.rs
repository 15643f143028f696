//! A sheet of an Excel workbook as tab-separated text, with each row on the line of its number.

use std::io::{BufRead, BufReader, Write};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{Limit, Limits, ReadError, Source};
use crate::notice::list;
use crate::order::Order;
use crate::progress::Progress;

/// Excel's own bounds. A cell has at most 32,767 characters, each at most ten bytes of XML.
const ROWS: u32 = 1 << 20;
const COLUMNS: u32 = 1 << 14;
const LONGEST_CELL: usize = 1 << 19;
/// Strings and styles take several times their size in memory, so they count that much more than sheets.
const HELD_PART_WEIGHT: u64 = 6;

pub(super) struct Sheet {
    pub name: String,
    pub all_names: Vec<String>,
    pub text: Vec<u8>,
}

/// Reads the sheet called `wanted`, or else the first visible one that is not empty.
pub(super) fn read_sheet(
    source: &dyn Source,
    wanted: Option<&str>,
    limits: &Limits,
    progress: &Progress,
) -> Result<Sheet, ReadError> {
    let file = source.name();
    check_parts(source, limits, progress)?;
    let stream = source.open().map_err(|error| ReadError::unreadable(file, error))?;
    let mut book = Xlsx::new(BufReader::new(stream)).map_err(|error| ReadError::unreadable(file, error))?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets.order_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let all_names: Vec<String> = sheets.into_iter().map(|sheet| sheet.name).collect();
    let is_wanted = |name: &&String| wanted.is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase());
    for name in all_names.iter().filter(is_wanted).take(100) {
        let text = sheet_text(&mut book, name, file, limits, progress)?;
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
fn check_parts(source: &dyn Source, limits: &Limits, progress: &Progress) -> Result<(), ReadError> {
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
    let mut total = 0;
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
            total += weight * length as u64;
            limits.check(Limit::WorkbookSize, total, file)?;
            progress.check()?;
            part.consume(length);
        }
    }
    Ok(())
}

fn damaged_cell(file: &str) -> ReadError {
    ReadError::unreadable(file, "a cell is out of place or longer than Excel allows")
}

fn sheet_text<R: std::io::Read + std::io::Seek>(
    book: &mut Xlsx<R>,
    sheet: &str,
    file: &str,
    limits: &Limits,
    progress: &Progress,
) -> Result<Vec<u8>, ReadError> {
    let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| ReadError::unreadable(file, error))?;
    let mut text = Vec::new();
    // Workbooks leave out empty cells, so each row is padded to the widest before it.
    let (mut row, mut column, mut last_column) = (0, 0, 0);
    let repeat = |text: &mut Vec<u8>, byte: u8, times: u32| text.resize(text.len() + times as usize, byte);
    while let Some(cell) = cells.next_cell().map_err(|error| ReadError::unreadable(file, error))? {
        let (to_row, to_column) = cell.get_position();
        if matches!(cell.get_value(), DataRef::Empty) {
            continue;
        }
        if to_row >= ROWS || to_column >= COLUMNS || !text.is_empty() && (to_row, to_column) <= (row, column)
        {
            return Err(damaged_cell(file));
        }
        if to_row > row {
            repeat(&mut text, b'\t', last_column - column);
            repeat(&mut text, b'\n', to_row - row);
            (row, column) = (to_row, 0);
            progress.check()?;
        }
        repeat(&mut text, b'\t', to_column - column);
        (column, last_column) = (to_column, last_column.max(to_column));
        write_cell(cell.get_value(), &mut text).map_err(|error| ReadError::unreadable(file, error))?;
        // Text is several times shorter than the XML of an honest sheet.
        limits.check(Limit::WorkbookSize, 2 * text.len() as u64, file)?;
    }
    repeat(&mut text, b'\t', last_column - column);
    Ok(text)
}

fn write_cell(value: &DataRef, out: &mut Vec<u8>) -> std::io::Result<()> {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let mut quoted = |text: &str| write!(out, "\"{}\"", text.replace('"', "\"\"").replace(['\r', '\n'], " "));
    match value {
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quoted(text),
        DataRef::Int(number) => write!(out, "{number}"),
        DataRef::Float(number) => write!(out, "{number}"),
        DataRef::Bool(truth) => write!(out, "{}", if *truth { "TRUE" } else { "FALSE" }),
        DataRef::DateTime(date) if date.is_datetime() && (1.0..3e6).contains(&date.as_f64()) => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            write!(out, "{day}-{}-{year}", MONTHS[usize::from(month).clamp(1, 12) - 1])
        }
        DataRef::DateTime(time) => write!(out, "{}", time.as_f64()),
        DataRef::Error(error) => write!(out, "{error}"),
        DataRef::Empty => Ok(()),
    }
}
