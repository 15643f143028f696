//! Where the table is in a file: its header, its ids, and which columns hold numbers.

use std::collections::HashSet;

use super::described::{geo_sheet, rows_sheet, starts_series_table};
use super::dialect::most_common;
use super::{
    DecimalMark, Grid, Limit, ReadError, Rows, TextRow, has_word, is_annotation_heading, is_id_heading,
    is_index_heading, parse_number,
};
use crate::notice::{Notice, count};

/// Words in the headings of ids that may well be numbers.
const NUMBERED: &str = "id locus mouse animal subject patient donor participant";

#[derive(Clone, Debug)]
pub struct Layout {
    /// A name for each column, empty where the file has none.
    pub header: Vec<String>,
    pub has_header: bool,
    pub first_line: usize,
    pub id_column: usize,
    /// Which columns hold numbers in most of their first rows.
    pub numeric: Vec<bool>,
    /// The columns that only number the rows.
    pub row_numbers: Vec<usize>,
    /// What the file says about its samples, above the values.
    pub sheet: Option<Grid>,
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
        let gct = Gct::declared(rows)?;
        let has_header = gct.is_some() || head.is_header(top);
        let below = top + usize::from(has_header);
        let first =
            below.saturating_add(gct.map_or_else(|| head.rows_of_labels(below), |gct| gct.sample_rows));
        let body: Vec<&TextRow> = head.rows.iter().skip(first).filter(|row| !head.is_note(row)).collect();
        let first_line = head.rows.get(first).filter(|_| !body.is_empty()).ok_or_else(no_table)?.line;

        let mut notices = rows.notices().to_vec();
        let mut header = if has_header { head.header(top, &body) } else { Vec::new() };
        if has_header && rows.sheets().is_empty() && header.len().max(head.rows[top].cells.len()) < head.width
        {
            let problem = "the rows have more cells than the header; name every column, and look for stray separators or decimal commas";
            return Err(ReadError::at_cell(file, first_line, header.len() + 1, problem));
        }
        header.resize(header.len().max(head.width), String::new());
        let described = gct.map_or(0, |gct| gct.gene_columns);
        let is_numeric = |column: usize| !(1..=described).contains(&column) && head.is_numeric(&body, column);
        let numeric: Vec<bool> = (0..header.len()).map(is_numeric).collect();
        let row_numbers = if has_header { row_number_columns(&header, &numeric, &body) } else { Vec::new() };
        let id_column = id_column(&header, &numeric, &body, &row_numbers);
        let sheet = geo_sheet(file, head.rows).or_else(|| {
            rows_sheet(file, &head.rows[top], &head.rows[below..first], described.saturating_add(1))
        });
        if first > below {
            let rows = count(first - below, "row");
            notices.push(Notice::repair(format!("{file} has {rows} of sample data, not taken for genes.")));
        }
        if top > 0 {
            notices
                .push(Notice::repair(format!("Skipped {} above the table in {file}.", count(top, "line"))));
        }
        rows.skip_to(first_line);
        let declared_rows = gct.map(|gct| gct.genes);
        Ok(Self {
            header,
            has_header,
            first_line,
            id_column,
            numeric,
            row_numbers,
            sheet,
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
        let mut plain: Vec<&TextRow> = rows.iter().filter(|row| !row.is_comment()).collect();
        if plain.len() < 2 {
            // The ids themselves start like comments.
            plain = rows.iter().filter(|row| !row.is_comment() || row.filled() > 1).collect();
        }
        let width = most_common(plain[plain.len() / 3..].iter().map(|row| row.extent())).unwrap_or(0);
        Self { rows, mark, width }
    }

    /// A comment, and not a row whose id starts like one.
    fn is_note(&self, row: &TextRow) -> bool {
        row.is_comment() && (row.filled() < 2 || row.cells.len() < self.width)
    }

    /// Whether the row's id is numbered like the next, as `GENE1` and `GENE2` are.
    fn starts_series(&self, index: usize) -> bool {
        let stem =
            |index: usize| Some(self.rows.get(index)?.cell(0).split_once(|c: char| c.is_ascii_digit())?.0);
        stem(index).is_some() && stem(index) == stem(index + 1)
    }

    /// A heading is no number, and does not recur in its column.
    fn is_like_data(&self, index: usize) -> bool {
        let recurs = |(column, cell): (usize, &String)| {
            !cell.is_empty() && self.rows[index + 1..].iter().take(50).any(|row| row.cell(column) == cell)
        };
        self.numbers_in(index) > 0
            || self.starts_series(index)
            || self.rows.get(index).is_some_and(|row| row.cells.iter().enumerate().take(50).any(recurs))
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
        let names_ids = |row: &TextRow| row.cells.iter().any(|cell| is_id_heading(cell));
        if let Some(begin) = self.rows.iter().position(starts_series_table) {
            return Some(begin + 1).filter(|&top| top < self.rows.len());
        }
        let is_gct = self.rows.first()?.cell(0).starts_with("#1.");
        let plain = |from: usize| (from..self.rows.len()).take(500).find(|&at| !self.rows[at].is_comment());
        let is_headed = |at: usize| {
            let words_over_numbers = self.numbers_in(at) == 0 && self.numbers_in(at + 1) > 0;
            self.rows[at].extent() >= self.width && (words_over_numbers || names_ids(&self.rows[at]))
        };
        let margin =
            self.rows.iter().map(|row| row.cells.iter().take_while(|cell| cell.is_empty()).count()).min()?;
        (if is_gct { 2 } else { 0 }..self.rows.len()).find(|&index| {
            let (row, next) = (&self.rows[index], self.rows.get(index + 1));
            let next_is_header = next.is_some_and(|next| is_headed(index + 1) || self.is_note(next));
            let is_full = row.extent() >= self.width && 2 * row.filled() > row.extent() - margin;
            if row.is_comment() {
                // Below a header that starts like a comment, the first plain row is data.
                let has_own_header = |at: usize| is_headed(at) || !self.is_like_data(at);
                return is_full
                    && row.filled() > 1
                    && !next_is_header
                    && if next.is_some_and(TextRow::is_comment) {
                        self.is_like_data(index + 1) && !plain(index).is_some_and(has_own_header)
                    } else {
                        self.is_like_data(index + 1) || is_id_heading(row.cell(0))
                    };
            }
            // R leaves the corner out, or empty.
            let lacks_corner = row.filled() + 1 + margin == self.width
                && (row.filled() > 1 || self.numbers_in(index + 1) > 0 || row.cell(0).is_empty());

            // A title or a banner of groups can be as wide as the header below it.
            let is_banner = next.is_some_and(|next| is_id_heading(next.cell(0)))
                && self.numbers_in(index + 1) == 0
                && !names_ids(row);
            is_full && !is_banner || lacks_corner && !next_is_header
        })
    }

    /// A first row with numbers above all the numbers is data, unless they are names: of samples, or of clusters.
    fn is_header(&self, top: usize) -> bool {
        let (row, body) = (&self.rows[top], Vec::from_iter(&self.rows[top + 1..]));
        if row.cell(0).is_empty() || is_id_heading(row.cell(0)) || row.extent() != self.width {
            return true;
        }
        let number = |row: &TextRow, column| parse_number(row.cell(column), self.mark);
        let has_numbers = |&column: &usize| self.is_numeric(&body, column) && !row.cell(column).is_empty();
        let columns: Vec<usize> = (1..self.width).filter(has_numbers).collect();
        let numbers: Option<Vec<f64>> = columns.iter().map(|&column| number(row, column)).collect();
        let Some(numbers) = numbers.filter(|numbers| numbers.iter().any(|number| number.is_finite())) else {
            return true;
        };
        if self.starts_series(top) {
            return false;
        }
        let is_fraction = |number: &f64| *number > 0.0 && *number < 1.0;
        let distinct = numbers.iter().map(|number| number.to_bits()).collect::<HashSet<_>>().len();
        let may_be_names = !numbers.iter().any(is_fraction) && 10 * distinct > 9 * numbers.len();
        let count_up = numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
        let are_whole = numbers.iter().all(|number| number.fract() == 0.0);
        let above_fractions = body.iter().take(5).all(|row| {
            columns.iter().any(|&column| number(row, column).is_some_and(|number| number.fract() > 0.0))
        });
        // The files of HTSeq and STAR have no header, and at most three columns of numbers.
        may_be_names && (numbers.len() > 3 || numbers.len() > 1 && are_whole && (count_up || above_fractions))
    }

    /// How many rows from `first` on hold a label for each sample, such as its group, above a table of numbers.
    fn rows_of_labels(&self, first: usize) -> usize {
        let are_labels = |&at: &usize| {
            let words =
                self.rows[at].cells.iter().skip(1).filter(|cell| parse_number(cell, self.mark).is_none());
            self.numbers_in(at) == 0 && 5 * words.count() >= 4 * self.width && !self.starts_series(at)
        };
        let labels = (first..self.rows.len()).take(10).take_while(are_labels).count();
        let mut rest = first + labels..self.rows.len();
        let is_long = rest.len() > 50 || self.width > 150;
        let is_numeric = |at: usize| 5 * self.numbers_in(at) >= 4 * self.width;
        if labels > 0 && is_long && rest.any(is_numeric) { labels } else { 0 }
    }

    fn header(&self, top: usize, body: &[&TextRow]) -> Vec<String> {
        let row = &self.rows[top];
        let mut header = row.cells[..row.extent()].to_vec();
        header[0] = header[0].trim_start_matches('#').trim_start().to_owned();
        // An unnamed last column looks like a missing corner. The ids' own heading tells them apart, unless the
        // rows start with row numbers or with two ids.
        let ids_come_second = body.iter().all(|row| row.cell(0).parse::<u32>().is_ok())
            || !self.is_numeric(body, 1) && distinct_share(body, 1) > 0.5;
        let last_is_unnamed = header[0].is_empty() || is_id_heading(&header[0]) && !ids_come_second;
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

/// R and pandas write row numbers, once more at each saving. They are not ids if real ids follow.
fn row_number_columns(header: &[String], numeric: &[bool], body: &[&TextRow]) -> Vec<usize> {
    let wholes = |column: usize| {
        body.iter().map(|row| row.cell(column).parse::<u32>().ok()).collect::<Option<Vec<_>>>()
    };
    let counts_up = |column: usize| {
        wholes(column).is_some_and(|numbers| {
            numbers.len() > 4
                && numbers[0] <= 1
                && (numbers[0]..).zip(&numbers).all(|(next, &own)| own == next)
        })
    };
    let is_unnamed = |column: usize| is_index_heading(&header[column]) && wholes(column).is_some();
    let holds_ids = |column: usize| {
        distinct_share(body, column) > 0.5 && !numeric[column] && !is_annotation_heading(&header[column])
    };
    let leading = (0..header.len()).take_while(|&column| is_unnamed(column) || counts_up(column)).count();
    let mut later = (leading..header.len()).take(10);
    let names_ids = |name: &String| {
        is_id_heading(name) || has_word(name, NUMBERED) && !name.contains(|c: char| c.is_ascii_digit())
    };
    let are_numbered = header.get(leading).is_some_and(names_ids)
        && wholes(leading).is_some()
        && distinct_share(body, leading) == 1.0;
    let found = if are_numbered || later.any(|column| holds_ids(column) || is_id_heading(&header[column])) {
        leading
    } else {
        // Ids may count up too, under a heading of their own.
        (1..leading).find(|&column| !is_index_heading(&header[column])).unwrap_or(0)
    };
    let strays =
        (found + 1..header.len()).filter(|&column| is_index_heading(&header[column]) && counts_up(column));
    (0..found).chain(strays).collect()
}

/// The first column whose cells differ from row to row and are not measurements.
fn id_column(header: &[String], numeric: &[bool], body: &[&TextRow], row_numbers: &[usize]) -> usize {
    let columns = (0..header.len()).filter(|column| !row_numbers.contains(column));
    let mut used = columns.filter(|&column| body.iter().any(|row| !row.cell(column).is_empty()));
    let first = used.clone().next().unwrap_or(0);
    let holds_ids = |&column: &usize| {
        let (name, is_named_id) = (&header[column], is_id_heading(&header[column]));
        let may_be_ids =
            !numeric[column] && !is_annotation_heading(name) || column == first && name.is_empty();
        is_named_id && column == first || (is_named_id || may_be_ids) && distinct_share(body, column) > 0.5
    };
    used.find(holds_ids).unwrap_or(first)
}

/// What a GCT file states on its second line.
#[derive(Clone, Copy)]
struct Gct {
    genes: usize,
    /// In version 1.3, the columns that describe genes and the rows that describe samples.
    gene_columns: usize,
    sample_rows: usize,
}

impl Gct {
    /// A file that is too large is refused at once.
    fn declared(rows: &Rows) -> Result<Option<Self>, ReadError> {
        let [version, sizes, ..] = rows.head() else { return Ok(None) };
        let size = |column| sizes.cell(column).parse::<u64>().ok();
        let (true, Some(genes), Some(samples)) = (version.cell(0).starts_with("#1."), size(0), size(1))
        else {
            return Ok(None);
        };
        rows.limits().check(Limit::Rows, genes, rows.file())?;
        rows.limits().check(Limit::ShortCells, genes.saturating_mul(samples), rows.file())?;
        let [gene_columns, sample_rows] = [2, 3].map(|column| size(column).unwrap_or(0) as usize);
        Ok(Some(Self { genes: genes as usize, gene_columns, sample_rows }))
    }
}
