//! Numbers as people and programs write them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::is_among;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    Point,
    Comma,
}

/// Whether a cell of any column says that there is no value.
pub fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 9] = ["", "NA", "N/A", "NaN", "null", "#N/A", "n.a.", "<NA>", "#NA"];
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell is a clinical record's way to say that there is no value: `[Not Available]`, `'--`, `unknown`.
pub fn is_unrecorded(cell: &str) -> bool {
    const WORDS: &str = "unknown unk missing notavailable unavailable notapplicable notreported unreported notevaluated \
        notrecorded notknown notspecified unspecified notcollected notprovided notassessed notdone notdetermined \
        nodata declined refused discrepancy";
    let is_filler = |c: char| "-–—_.?'*".contains(c);
    let is_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
    // A lone dash may be the opposite of a plus.
    cell.chars().all(is_filler) && cell != "-" || is_error || cell.len() < 20 && is_among(cell, WORDS)
}

/// Such as `1-Mar`, `Sep-02`, `2-Sep-2024`, `2024-09-02` or `9/2/2024`.
pub fn is_date(id: &str) -> bool {
    const MONTHS: &str = "jan feb mar mär mrz apr may jun jul aug sep sept oct okt nov dec dez";
    if id.len() > 19 || !id.contains(['-', '/', '.']) {
        return false;
    }
    let mut parts =
        id.trim_end_matches(" 00:00:00").split(['-', '/', '.', ' ']).filter(|part| !part.is_empty());
    let is_digits = |part: &&str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let (all, numbers) = (parts.clone().count(), parts.clone().filter(is_digits).count());
    (all, numbers) == (3, 3)
        || (2..=3).contains(&all)
            && numbers + 1 == all
            && parts.any(|part| part.len() <= 4 && is_among(part, MONTHS))
}

/// The number in a cell: NaN if it is missing or infinite, and None if the cell holds something else.
///
/// Without a known decimal mark, `1,234` could be either of two numbers, and so is neither.
///
/// ```
/// use cellsift_input::io::{DecimalMark, parse_number};
/// assert_eq!(parse_number("1.234,5", Some(DecimalMark::Comma)), Some(1234.5));
/// assert_eq!(parse_number("1,234", None), None);
/// ```
pub fn parse_number(cell: &str, mark: Option<DecimalMark>) -> Option<f64> {
    let finite = |value: f64| if value.is_finite() { value } else { f64::NAN };
    if mark != Some(DecimalMark::Comma)
        && let Ok(value) = fast_float2::parse(cell)
    {
        return Some(finite(value));
    }
    if is_missing(cell) || ["-", "–", "—", ".", "?", "None"].contains(&cell) {
        return Some(f64::NAN);
    }
    let (cell, scale) = cell.strip_suffix('%').map_or((cell, 1.0), |cell| (cell.trim_end(), 100.0));
    let value = match (mark, read_with(cell, '.'), || read_with(cell, ',')) {
        (Some(DecimalMark::Point), point, _) => point,
        (Some(DecimalMark::Comma), _, comma) => comma(),
        (None, Some(_), comma) if cell.contains(',') && comma().is_some() => None,
        (None, point, comma) => point.or_else(comma),
    };
    value.map(|value| finite(value / scale))
}

/// Reads a number with this decimal mark, in which any other mark must part groups of three digits.
fn read_with(cell: &str, mark: char) -> Option<f64> {
    let (sign, cell) = match cell.strip_prefix(['-', '−']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, cell),
    };
    let (whole, fraction) = cell.split_once(mark).map_or((cell, None), |(whole, rest)| (whole, Some(rest)));
    let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}', '\u{2009}']);
    let first = groups.next()?;
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let may_group = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    // On the stack, since a file with decimal commas comes here for many of its cells.
    let (mut plain, mut length) = ([0; 64], 0);
    let mut push = |text: &str| {
        plain.get_mut(length..length + text.len())?.copy_from_slice(text.as_bytes());
        length += text.len();
        Some(())
    };
    push(first)?;
    groups.try_for_each(|group| push(Some(group).filter(|g| may_group && g.len() == 3 && is_digits(g))?))?;
    if let Some(fraction) = fraction {
        push(".")?;
        push(fraction)?;
    }
    fast_float2::parse(&plain[..length])
        .ok()
        .filter(|_| !first.starts_with('-'))
        .map(|value: f64| sign * value)
}

/// The plain number at the start of `bytes` and its length, if it can be read exactly and at once.
#[inline(always)]
pub(super) fn leading_number(bytes: &[u8], mark: u8) -> Option<(f64, usize)> {
    const TENS: [f64; 16] =
        [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let (whole, digits) = leading_digits(bytes)?;
    if (1..8).contains(&digits) {
        if bytes[digits] != mark {
            return Some((f64::from(whole), digits));
        }
        if let Some((fraction, places @ 1..8)) = leading_digits(&bytes[digits + 1..]) {
            // Both parts of the quotient are exact, so it is correctly rounded.
            let scaled = f64::from(whole) * TENS[places] + f64::from(fraction);
            return Some((scaled / TENS[places], digits + 1 + places));
        }
    }
    if mark == b'.' {
        fast_float2::parse_partial(bytes).ok().filter(|(value, _): &(f64, _)| value.is_finite())
    } else {
        None
    }
}

/// The value and length of the run of digits in the first eight bytes, without a branch on its length.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> Option<(u32, usize)> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = u64::from_le_bytes(*bytes.first_chunk()?) ^ (EACH * 0x30);
    let not_digits = (word.wrapping_add(EACH * 0x76) | word) & (EACH * 0x80);
    let digits = not_digits.trailing_zeros() / 8;
    // Shifting the digits to the top pads them with zeros; then neighbours are joined in three rounds.
    let word = word.wrapping_shl(64 - 8 * digits);
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, digits as usize))
}

/// What the first rows of a table say about its decimal mark.
pub(super) struct MarkEvidence {
    pub mark: Option<DecimalMark>,
    /// A cell such as `1,234`, if the mark had to be guessed from nothing better.
    pub guessed_from: Option<String>,
}

impl MarkEvidence {
    pub fn gather<'a>(rows: impl Iterator<Item = &'a [String]>, separator: u8) -> Self {
        let (mut points, mut commas, mut long_wholes) = (0, 0, 0);
        // For each column, its whole numbers and its cells that read both ways.
        let (mut columns, mut example) = (Vec::<[usize; 2]>::new(), None);
        for row in rows {
            columns.resize(columns.len().max(row.len()), [0, 0]);
            for (cell, [wholes, doubtful]) in row.iter().zip(&mut columns) {
                if !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()) {
                    *wholes += 1;
                    long_wholes += usize::from(cell.len() > 3);
                } else if cell.contains(['.', ',']) {
                    let number = cell.trim_end_matches(['%', ' ']);
                    match (read_with(number, '.'), read_with(number, ',')) {
                        (Some(_), Some(_)) => (*doubtful, example) = (*doubtful + 1, example.or(Some(cell))),
                        (Some(_), None) => points += 1,
                        (None, Some(_)) => commas += 1,
                        (None, None) => {}
                    }
                }
            }
        }
        let sure = |mark| Self { mark, guessed_from: None };
        if points + commas > 0 {
            return sure(Some(if commas > points { DecimalMark::Comma } else { DecimalMark::Point }));
        }
        let Some(example) = example else { return sure(None) };
        // Decimals of fixed length leave no whole numbers among them, and decimals of free length are not
        // always three long. So many such cells among small whole numbers are thousands.
        let mixed: usize =
            columns.iter().filter(|[wholes, _]| *wholes > 0).map(|[_, doubtful]| doubtful).sum();
        let grouped = |least: usize| mixed >= least && long_wholes <= mixed;
        let mark = match (example.contains(','), separator) {
            (true, b',') => DecimalMark::Point,
            (true, b';') if grouped(40) => DecimalMark::Point,
            (true, b';') => DecimalMark::Comma,
            (true, _) if grouped(1) => DecimalMark::Point,
            (true, _) => DecimalMark::Comma,
            (false, b';') if grouped(1) => DecimalMark::Comma,
            (false, _) if grouped(40) => DecimalMark::Comma,
            (false, _) if mixed == 0 => return sure(Some(DecimalMark::Point)),
            (false, _) => DecimalMark::Point,
        };
        Self { mark: Some(mark), guessed_from: Some(example.clone()) }
    }
}
