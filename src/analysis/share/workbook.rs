//! Plain sheets in Excel's format (Office Open XML), streamed row by row.

use std::io::{self, Write};

use super::archive::Archive;
use super::escaped;
use crate::io::TsvLines;
use crate::results::Cell;

/// Excel's limits: the rows of a sheet, and the UTF-16 units of a cell.
const MOST_ROWS: usize = 1 << 20;
const LONGEST_TEXT: usize = 32_767;

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>"#;
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";
const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const MEDIA: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";

/// Style 1 is text and style 2 a heading. Both have the format "Text", so that even an edited cell stays text.
const STYLES: &str = concat!(
    r#"<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>"#,
    r#"<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>"#,
    r#"<fills count="2"><fill><patternFill patternType="none"/></fill>"#,
    r#"<fill><patternFill patternType="gray125"/></fill></fills>"#,
    r#"<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>"#,
    r#"<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>"#,
    r#"<cellXfs count="3"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>"#,
    r#"<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>"#,
    r#"<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>"#,
    r#"</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#,
);
const TEXT: &[u8] = br#"<c s="1" t="inlineStr"><is><t xml:space="preserve">"#;
const HEADING: &[u8] = br#"<c s="2" t="inlineStr"><is><t xml:space="preserve">"#;
const FROZEN_HEADER: &str = concat!(
    r#"<sheetViews><sheetView workbookViewId="0">"#,
    r#"<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>"#,
    r#"</sheetView></sheetViews><sheetFormatPr baseColWidth="16" defaultRowHeight="15"/>"#,
);

/// A table with more rows than a sheet holds goes on, under the same header, in "Name (2)" and so on.
pub struct Workbook<'a> {
    archive: Archive<'a>,
    sheets: Vec<String>,
    table: String,
    header: Vec<String>,
    /// The sheets that the table has so far, and the rows of the last.
    parts: usize,
    rows: usize,
    xml: Vec<u8>,
    digits: TsvLines,
}

impl<'a> Workbook<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self {
            archive: Archive::new(out),
            sheets: Vec::new(),
            table: String::new(),
            header: Vec::new(),
            parts: 0,
            rows: 0,
            xml: Vec::new(),
            digits: TsvLines::default(),
        }
    }

    /// Starts a table. Its `name` must suit a sheet: unique, short, and without `[]:*?/\`.
    pub fn table(&mut self, name: &str, header: &[&str]) -> io::Result<()> {
        (self.table, self.parts) = (name.to_owned(), 0);
        self.header = header.iter().map(|&name| name.to_owned()).collect();
        self.start_sheet()
    }

    /// NaN leaves its cell empty.
    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        if self.rows == MOST_ROWS {
            self.start_sheet()?;
        }
        self.rows += 1;
        self.xml.extend_from_slice(b"<row>");
        for &cell in cells {
            match cell {
                Cell::Text(text) => push_text(&mut self.xml, TEXT, text),
                Cell::Number(f64::INFINITY) => push_text(&mut self.xml, TEXT, "Inf"),
                Cell::Number(f64::NEG_INFINITY) => push_text(&mut self.xml, TEXT, "-Inf"),
                Cell::Number(value) if value.is_nan() => self.xml.extend_from_slice(b"<c/>"),
                Cell::Number(value) => {
                    self.xml.extend_from_slice(b"<c><v>");
                    // The same digits as in the text files, without the tab that follows them there.
                    self.digits.number(value).write(&mut self.xml)?;
                    self.xml.pop();
                    self.xml.extend_from_slice(b"</v></c>");
                }
            }
        }
        self.xml.extend_from_slice(b"</row>");
        if self.xml.len() > 1 << 18 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.archive.current().write_all(&self.xml)?;
        self.xml.clear();
        Ok(())
    }

    fn start_sheet(&mut self) -> io::Result<()> {
        self.end_sheet()?;
        (self.parts, self.rows) = (self.parts + 1, 1);
        let part = if self.parts > 1 { format!(" ({})", self.parts) } else { String::new() };
        self.sheets.push(format!("{}{part}", self.table));
        self.archive.small_entry(&format!("xl/worksheets/sheet{}.xml", self.sheets.len()))?;
        write!(self.xml, r#"{DECLARATION}<worksheet xmlns="{MAIN}">{FROZEN_HEADER}<sheetData><row>"#)?;
        self.header.iter().for_each(|name| push_text(&mut self.xml, HEADING, name));
        write!(self.xml, "</row>")
    }

    fn end_sheet(&mut self) -> io::Result<()> {
        if self.sheets.is_empty() {
            return Ok(());
        }
        write!(self.xml, "</sheetData></worksheet>")?;
        self.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_sheet()?;
        let media = |part: &str, kind: &str| {
            format!(r#"<Override PartName="/xl/{part}.xml" ContentType="{MEDIA}.{kind}+xml"/>"#)
        };
        let link = |id: usize, kind: &str, target: &str| {
            format!(r#"<Relationship Id="rId{id}" Type="{RELATIONS}/{kind}" Target="{target}.xml"/>"#)
        };
        let mut types = media("workbook", "sheet.main") + &media("styles", "styles");
        let (mut links, mut sheets) = (link(self.sheets.len() + 1, "styles", "styles"), String::new());
        for (id, name) in (1..).zip(&self.sheets) {
            let part = format!("worksheets/sheet{id}");
            types += &media(&part, "worksheet");
            links += &link(id, "worksheet", &part);
            sheets += &format!(r#"<sheet name="{}" sheetId="{id}" r:id="rId{id}"/>"#, escaped(name));
        }
        let relations = |links: String| {
            format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>"#)
        };
        let defaults = concat!(
            r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#,
            r#"<Default Extension="xml" ContentType="application/xml"/>"#,
        );
        let book = format!("<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets>");
        for (name, xml) in [
            (
                "[Content_Types].xml",
                format!(r#"<Types xmlns="{PACKAGE}/content-types">{defaults}{types}</Types>"#),
            ),
            ("_rels/.rels", relations(link(1, "officeDocument", "xl/workbook"))),
            ("xl/_rels/workbook.xml.rels", relations(links)),
            (
                "xl/workbook.xml",
                format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}">{book}</workbook>"#),
            ),
            ("xl/styles.xml", format!(r#"<styleSheet xmlns="{MAIN}">{STYLES}</styleSheet>"#)),
        ] {
            write!(self.archive.small_entry(name)?, "{DECLARATION}{xml}")?;
        }
        self.archive.finish()
    }
}

fn push_text(xml: &mut Vec<u8>, start: &[u8], text: &str) {
    xml.extend_from_slice(start);
    let mut length = 0;
    for (position, character) in text.char_indices() {
        length += character.len_utf16();
        if length > LONGEST_TEXT {
            break;
        }
        // XML cannot hold control characters. Excel writes them as `_x0001_`, so that form is itself escaped.
        let is_coded = match character {
            '_' => text[position..].starts_with("_x") && text.as_bytes().get(position + 6) == Some(&b'_'),
            '\t' | '\n' => false,
            _ => matches!(character, ..' ' | '\u{fffe}' | '\u{ffff}'),
        };
        match character {
            _ if is_coded => xml.extend_from_slice(format!("_x{:04X}_", u32::from(character)).as_bytes()),
            '&' | '<' | '>' => xml.extend_from_slice(escaped(&text[position..=position]).as_bytes()),
            _ => xml.extend_from_slice(&text.as_bytes()[position..position + character.len_utf8()]),
        }
    }
    xml.extend_from_slice(b"</t></is></c>");
}
