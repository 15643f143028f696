//! Where the table is in a file: its header, its ids, and which columns hold numbers.

use std::collections::HashSet;

use super::dialect::most_common;
use super::{DecimalMark, Limit, ReadError, Rows, TextRow, parse_number};
use crate::notice::{Notice, count};

/// Headings of columns of ids, as [`plain_name`] gives them.
const ID_HEADINGS: &str = "id ids name names gene genes geneid geneids genename genesymbol symbol idref probe probeid \
    probeset probesetid cpg ilmnid targetid feature featureid ensembl ensemblid ensemblgeneid entrez entrezid \
    entrezgene entrezgeneid transcript transcriptid sample samples sampleid samplename mixture inputsample run \
    cell cellid barcode celltype";
/// Headings of columns that describe genes, even when they hold numbers.
const ANNOTATION_HEADINGS: &str = "chr chrom chromosome seqnames start end stop strand length genelength width \
    effectivelength efflength position mapinfo description biotype genebiotype genetype entrez entrezid \
    entrezgene entrezgeneid geneid ncbigeneid hgncid gccontent";

/// A heading in lower case, with nothing but its letters and digits.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `name` is one of the space-separated `words`, apart from letter case and punctuation.
pub fn is_among(name: &str, words: &str) -> bool {
    let name = plain_name(name);
    words.split(' ').any(|word| word == name)
}

pub fn is_annotation_heading(name: &str) -> bool {
    is_among(name, ANNOTATION_HEADINGS)
}

#[derive(Clone, Debug)]
pub struct Layout {
    /// A name for each column, empty where the file has none.
    pub header: Vec<String>,
    pub has_header: bool,
    pub first_line: usize,
    pub id_column: usize,
    /// Which columns hold numbers in most of their first rows.
    pub numeric: Vec<bool>,
    /// A column that only numbers the rows.
    pub row_numbers: Option<usize>,
    /// The rows above the header.
    pub preamble: Vec<TextRow>,
    /// The number of rows that a GCT file says it has.
    pub declared_rows: Option<usize>,
    pub notices: Vec<Notice>,
}

impl Layout {
    /// Works out the layout from the head of the file, and leaves `rows` at the first row of data.
    pub fn find(rows: &mut Rows) -> Result<Self, ReadError> {
        let (file, head) = (rows.file(), Head::new(rows.head(), rows.decimal_mark()));
        let no_table = || {
            ReadError::in_file(file, "there is no table in this file; it needs a header and rows below it")
        };
        let top = head.top_row().ok_or_else(no_table)?;
        let has_header = head.is_header(top);
        let first = top + usize::from(has_header);
        let body: Vec<&TextRow> = head.rows[first..].iter().filter(|row| !row.is_comment()).collect();
        let first_line = head.rows.get(first).filter(|_| !body.is_empty()).ok_or_else(no_table)?.line;

        let mut notices = rows.notices().to_vec();
        let mut header = if has_header { head.header(top, &body) } else { Vec::new() };
        if has_header && rows.sheets().is_empty() && header.len().max(head.rows[top].cells.len()) < head.width
        {
            let problem = "the rows have more cells than the header; name every column, and look for stray separators or decimal commas";
            return Err(ReadError::at_cell(file, first_line, header.len() + 1, problem));
        }
        header.resize(header.len().max(head.width), String::new());
        let numeric: Vec<bool> = (0..header.len()).map(|column| head.is_numeric(&body, column)).collect();
        let row_numbers = row_number_column(&header, &numeric, &body);
        let id_column = id_column(&header, &numeric, &body, row_numbers);
        if row_numbers.is_some() {
            notices.push(Notice::repair(format!("The row numbers in {file} were skipped.")));
        }
        let preamble = head.rows[..top].to_vec();
        let declared_rows = declared_rows(&preamble, rows)?;
        if top > 0 {
            notices
                .push(Notice::repair(format!("Skipped {} above the table in {file}.", count(top, "line"))));
        }
        rows.skip_to(first_line);
        Ok(Self {
            header,
            has_header,
            first_line,
            id_column,
            numeric,
            row_numbers,
            preamble,
            declared_rows,
            notices,
        })
    }
}

struct Head<'a> {
    rows: &'a [TextRow],
    mark: Option<DecimalMark>,
    /// How far the rows of data usually reach.
    width: usize,
}

impl<'a> Head<'a> {
    fn new(rows: &'a [TextRow], mark: Option<DecimalMark>) -> Self {
        let plain: Vec<&TextRow> = rows.iter().filter(|row| !row.is_comment()).collect();
        let width = most_common(plain[plain.len() / 3..].iter().map(|row| row.extent())).unwrap_or(0);
        Self { rows, mark, width }
    }

    fn is_number(&self, cell: &str) -> bool {
        parse_number(cell, self.mark).is_some_and(f64::is_finite)
    }

    fn numbers_in(&self, row: usize) -> usize {
        self.rows
            .get(row)
            .map_or(0, |row| row.cells.iter().skip(1).filter(|cell| self.is_number(cell)).count())
    }

    fn is_numeric(&self, body: &[&TextRow], column: usize) -> bool {
        let values = body.iter().map(|row| parse_number(row.cell(column), self.mark));
        let (numbers, words) = values.fold((0, 0), |(numbers, words), value| {
            (numbers + usize::from(value.is_some_and(f64::is_finite)), words + usize::from(value.is_none()))
        });
        numbers >= words
    }

    /// The first row of the table proper, below any titles and comments.
    fn top_row(&self) -> Option<usize> {
        let names_ids = |row: &TextRow| row.cells.iter().any(|cell| is_among(cell, ID_HEADINGS));
        let is_gct = self.rows.first()?.cell(0).starts_with("#1.");
        let margin =
            self.rows.iter().map(|row| row.cells.iter().take_while(|cell| cell.is_empty()).count()).min()?;
        (if is_gct { 2 } else { 0 }..self.rows.len()).find(|&index| {
            let (row, next) = (&self.rows[index], self.rows.get(index + 1));
            let next_is_header = next.is_some_and(|next| {
                let words_over_numbers = self.numbers_in(index + 1) == 0 && self.numbers_in(index + 2) > 0;

                next.extent() >= self.width && (words_over_numbers || names_ids(next)) || next.is_comment()
            });
            let is_full = row.extent() >= self.width && 2 * row.filled() > row.extent() - margin;
            if row.is_comment() {
                return row.cell(0).starts_with('#')
                    && is_full
                    && row.filled() > 1
                    && !next_is_header
                    && (self.numbers_in(index + 1) > 0 || is_among(row.cell(0), ID_HEADINGS));
            }
            // R leaves the corner out, or empty.
            let lacks_corner = row.filled() + 1 + margin == self.width
                && (row.filled() > 1 || self.numbers_in(index + 1) > 0 || row.cell(0).is_empty());

            // A title or a banner of groups can be as wide as the header below it.
            let is_banner = next.is_some_and(|next| is_among(next.cell(0), ID_HEADINGS))
                && self.numbers_in(index + 1) == 0
                && !names_ids(row);
            is_full && !is_banner || lacks_corner && !next_is_header
        })
    }

    /// Numbers can name samples, but not in the narrow files of HTSeq and STAR, nor if they are fractions.
    fn is_header(&self, top: usize) -> bool {
        let row = &self.rows[top];
        let corner = row.cell(0);
        if corner.is_empty() || is_among(corner, ID_HEADINGS) || row.extent() != self.width {
            return true;
        }
        let is_fraction = |cell: &String| cell.starts_with("0.") || cell.starts_with("0,");
        let all_numbers = self.width > 1 && self.numbers_in(top) == self.width - 1;
        !(all_numbers && (self.width <= 4 || row.cells.iter().any(is_fraction)))
    }

    fn header(&self, top: usize, body: &[&TextRow]) -> Vec<String> {
        let row = &self.rows[top];
        let mut header = row.cells[..row.extent()].to_vec();
        header[0] = header[0].trim_start_matches('#').trim_start().to_owned();
        // An unnamed last column looks like a missing corner. The ids' own heading tells them apart, unless the
        // rows start with row numbers or with two ids.
        let ids_come_second = body.iter().all(|row| row.cell(0).parse::<u32>().is_ok())
            || !self.is_numeric(body, 1) && distinct_share(body, 1) > 0.5;
        let last_is_unnamed = header[0].is_empty() || is_among(&header[0], ID_HEADINGS) && !ids_come_second;
        let longer = body.iter().filter(|row| row.extent() == header.len() + 1).count();
        let all_have_a_cell_more = body.iter().all(|row| row.cells.len() == header.len() + 1);
        if !last_is_unnamed && (2 * longer > body.len() || longer > 1 && all_have_a_cell_more) {
            header.insert(0, String::new());
        }
        header
    }
}

fn distinct_share(body: &[&TextRow], column: usize) -> f64 {
    let distinct: HashSet<&str> =
        body.iter().map(|row| row.cell(column)).filter(|cell| !cell.is_empty()).collect();
    distinct.len() as f64 / body.len() as f64
}

/// R and pandas write row numbers in an unnamed first column; they are not ids if real ids follow.
fn row_number_column(header: &[String], numeric: &[bool], body: &[&TextRow]) -> Option<usize> {
    let is_unnamed = header[0].is_empty() || is_among(&header[0], "x 1 unnamed0 index row no nr");
    let are_whole = body.iter().all(|row| row.cell(0).parse::<u32>().is_ok());
    let ids_follow = header.get(1).is_some_and(|name| {
        let count_up = body.iter().map(|row| row.cell(0).parse::<u32>().ok()).is_sorted();
        is_among(name, ID_HEADINGS)
            && (count_up || !numeric[1])
            && !is_among(name, "symbol genesymbol genename")
            || !numeric[1] && distinct_share(body, 1) > 0.8 && ["0", "1"].contains(&body[0].cell(0))
    });
    (is_unnamed && are_whole && ids_follow).then_some(0)
}

/// The first column whose cells differ from row to row and are not measurements.
fn id_column(header: &[String], numeric: &[bool], body: &[&TextRow], row_numbers: Option<usize>) -> usize {
    let columns = (0..header.len()).filter(|&column| Some(column) != row_numbers);
    let mut used = columns.filter(|&column| body.iter().any(|row| !row.cell(column).is_empty()));
    let first = used.clone().next().unwrap_or(0);
    let holds_ids = |&column: &usize| {
        let (name, is_named_id) = (&header[column], is_among(&header[column], ID_HEADINGS));
        let may_be_ids =
            !numeric[column] && !is_annotation_heading(name) || column == first && name.is_empty();
        is_named_id && column == first || (is_named_id || may_be_ids) && distinct_share(body, column) > 0.5
    };
    used.find(holds_ids).unwrap_or(first)
}

/// A GCT file states its size on its second line, so one that is too large is refused at once.
fn declared_rows(preamble: &[TextRow], rows: &Rows) -> Result<Option<usize>, ReadError> {
    let [version, sizes, ..] = preamble else { return Ok(None) };
    let size = |column| sizes.cell(column).parse::<u64>().ok();
    let (true, Some(genes), Some(samples)) = (version.cell(0).starts_with("#1."), size(0), size(1)) else {
        return Ok(None);
    };
    rows.limits().check(Limit::Rows, genes, rows.file())?;
    rows.limits().check(Limit::Cells, genes.saturating_mul(samples), rows.file())?;
    Ok(Some(genes as usize))
}
