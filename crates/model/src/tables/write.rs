//! Tab-separated text that R, pandas and spreadsheets all read the same way.

use std::io::{self, Write};
use std::sync::LazyLock;

/// Lines of a table, gathered in memory. Each cell is followed by a tab until the line ends.
#[derive(Clone, Debug, Default)]
pub struct TsvLines {
    bytes: Vec<u8>,
    /// The latest numbers. A run of them is written twice as fast as one at a time, as their digits are found at once.
    waiting: [f64; RUN],
    count: usize,
}

impl TsvLines {
    /// Text that a spreadsheet would run as a formula gets a leading apostrophe.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.write_waiting();
        let is_plain = |&byte: &u8| byte != b'"' && byte >= b' ';
        if text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
            && text.as_bytes().iter().all(is_plain)
        {
            self.bytes.extend_from_slice(text.as_bytes());
            self.bytes.push(b'\t');
            return self;
        }
        let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        let guard = if formula { "'" } else { "" };
        if text.contains(['\t', '\n', '\r', '"']) {
            self.bytes.extend_from_slice(format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes());
        } else {
            self.bytes.extend_from_slice(guard.as_bytes());
            self.bytes.extend_from_slice(text.as_bytes());
        }
        self.bytes.push(b'\t');
        self
    }

    pub fn texts<T: AsRef<str>>(&mut self, texts: impl IntoIterator<Item = T>) -> &mut Self {
        texts.into_iter().fold(self, |lines, text| lines.text(text.as_ref()))
    }

    /// Ten significant digits, `NA` for NaN.
    ///
    /// ```
    /// let mut lines = cellsift_model::tables::TsvLines::default();
    /// lines.numbers([1.0 / 3.0, -1250.0, 2.5e-300, 0.00012, 9.99999999999, f64::NAN]).end();
    /// assert_eq!(lines.bytes(), b"0.3333333333\t-1250\t2.5e-300\t0.00012\t10\tNA\n");
    /// ```
    #[inline]
    pub fn number(&mut self, value: f64) -> &mut Self {
        self.waiting[self.count] = value;
        self.count += 1;
        if self.count == RUN {
            self.write_waiting();
        }
        self
    }

    fn write_waiting(&mut self) {
        static POWERS: LazyLock<Vec<f64>> =
            LazyLock::new(|| (LOWEST..=-LOWEST).map(|n| libm::exp10(n.into())).collect());
        let values = &self.waiting[..std::mem::take(&mut self.count)];
        if values.is_empty() {
            return;
        }
        let (mut rounded, mut digits, powers) = ([(0, 0); RUN], [0; RUN], &POWERS[..]);
        for (rounded, value) in rounded.iter_mut().zip(values) {
            *rounded = significant_digits(
                if value.is_finite() && *value != 0.0 { value.abs() } else { 1.0 },
                powers,
            );
        }
        digits
            .iter_mut()
            .zip(&rounded[..values.len()])
            .for_each(|(digits, &(whole, _))| *digits = spelt(whole));

        // Every copy below is of a fixed size, so room is made for the longest and what is left over is cut off.
        let mut end = self.bytes.len();
        self.bytes.resize(end + values.len() * LONGEST + SPILL, 0);
        for ((&value, &digits), &(_, exponent)) in values.iter().zip(&digits).zip(&rounded) {
            self.bytes[end] = b'-';
            end += usize::from(value < 0.0);
            let out = &mut self.bytes[end..][..SPILL];
            let mut word = |word: [u8; 3], length: usize| {
                out[..3].copy_from_slice(&word);
                length
            };
            end += match value.abs() {
                size if size.is_nan() => word(*b"NA ", 2),
                f64::INFINITY => word(*b"Inf", 3),
                0.0 => word(*b"0  ", 1),
                _ => write_positive(digits, exponent, out),
            };
            self.bytes[end] = b'\t';
            end += 1;
        }
        self.bytes.truncate(end);
    }

    pub fn numbers(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        values.into_iter().fold(self, Self::number)
    }

    pub fn end(&mut self) {
        self.write_waiting();
        self.bytes.pop();
        self.bytes.push(b'\n');
    }

    /// The lines so far, the last of which must have ended.
    pub fn bytes(&self) -> &[u8] {
        assert_eq!(self.count, 0, "the last line has not ended");
        &self.bytes
    }

    /// Hands over the lines so far.
    pub fn write(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.write_waiting();
        out.write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }

    pub fn write_if_long(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.bytes.len() > 1 << 20 { self.write(out) } else { Ok(()) }
    }
}

const DIGITS: usize = 10;
const RUN: usize = 16;
/// Such as `-1.234567891e-300` and its tab; and how far the copies that write it may reach.
const LONGEST: usize = 18;
const SPILL: usize = 32;
/// The least of the tabulated powers of ten.
const LOWEST: i32 = -170;
const EIGHT: u64 = 100_000_000;

/// Returns the length of what it writes. Many times faster than `format!`, which would take longer than most fits.
#[inline]
fn write_positive(digits: u128, exponent: i32, out: &mut [u8]) -> usize {
    const ZEROS: u128 = u128::from_le_bytes([b'0'; 16]);
    let is_scientific = !(-4..DIGITS as i32).contains(&exponent);
    let shown = if is_scientific { 0 } else { exponent };
    let (digits, whole) = (digits << (8 * (-shown).max(0)), shown.max(0) as usize + 1);
    let used = 16 - digits.leading_zeros() as usize / 8;
    out[..16].copy_from_slice(&(digits | ZEROS).to_le_bytes());
    out[whole] = b'.';
    out[whole + 1..][..16].copy_from_slice(&(digits >> (8 * whole) | ZEROS).to_le_bytes());
    let mut length = if used > whole { used + 1 } else { whole };
    if is_scientific {
        let mut push = |byte: u8, is_wanted: bool| {
            out[length] = byte;
            length += usize::from(is_wanted);
        };
        push(b'e', true);
        push(b'-', exponent < 0);
        for place in [100, 10, 1] {
            push(b'0' + (exponent.abs() / place % 10) as u8, exponent.abs() >= place);
        }
    }
    length
}

/// The rounded digits of a positive number as a whole number, and the power of ten of the first.
#[inline(always)]
fn significant_digits(size: f64, powers: &[f64]) -> (u64, i32) {
    // In two halves, as one power would overflow for the smallest numbers.
    let scaled = |exponent: i32| {
        let shift = DIGITS as i32 - 1 - exponent;
        let half = shift / 2;
        (size * powers[(half - LOWEST) as usize] * powers[(shift - half - LOWEST) as usize] + 0.5) as i64
            as u64
    };
    let binary = if size.is_normal() { (size.to_bits() >> 52) as i32 - 1023 } else { libm::ilogb(size) };
    // The binary exponent times log₁₀ 2, rounded down, is the decimal one or one less.
    let mut exponent = (binary * 78_913) >> 18;
    exponent += i32::from(scaled(exponent) >= 100 * EIGHT);
    let whole = scaled(exponent);
    if whole >= 100 * EIGHT { (10 * EIGHT, exponent + 1) } else { (whole, exponent) }
}

/// Ten digits, one a byte from the lowest byte up.
#[inline(always)]
fn spelt(whole: u64) -> u128 {
    // Each step halves every group of digits at once.
    let (first, rest) = (whole / EIGHT, whole % EIGHT);
    let fours = (rest / 10_000) | ((rest % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let ones = high | ((twos - 10 * high) << 8);
    u128::from(first / 10) | (u128::from(first % 10) << 8) | (u128::from(ones) << 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_size_are_the_standard_formatter_s() {
        let edges = [1.0, 9.999_999_999_4, 9.999_999_999_6, 1.25, 7.000_000_001, 1.234_567_891_2, 4.096];
        let sizes =
            (-323..308).flat_map(|power| edges.map(|edge| format!("{edge}e{power}").parse::<f64>().unwrap()));
        for value in sizes.flat_map(|size| [size, -size]) {
            let mut lines = TsvLines::default();
            lines.number(value).end();
            let text = std::str::from_utf8(lines.bytes()).unwrap().trim_end();
            let expected: f64 = format!("{value:.9e}").parse().unwrap();
            let is_plain = (1e-4..1e10).contains(&expected.abs());
            if expected.is_normal() {
                assert_eq!(text, if is_plain { format!("{expected}") } else { format!("{expected:e}") });
            }
            assert_eq!(text.parse(), Ok(expected));
        }
        let mut lines = TsvLines::default();
        lines.numbers([0.0, -0.0, f64::NEG_INFINITY]).text("a").numbers([-1.234_567_891e-300; 40]).end();
        assert_eq!(lines.bytes(), format!("0\t0\t-Inf\ta{}\n", "\t-1.234567891e-300".repeat(40)).as_bytes());
    }
}
