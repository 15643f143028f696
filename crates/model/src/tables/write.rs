//! Tab-separated text that R, pandas and spreadsheets all read the same way.

use std::io::{self, Write};
use std::sync::LazyLock;

/// Lines of a table, gathered in memory. Each cell is followed by a tab until the line ends.
#[derive(Clone, Debug, Default)]
pub struct TsvLines(Vec<u8>);

impl TsvLines {
    /// Text that a spreadsheet would run as a formula gets a leading apostrophe.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let is_plain = |&byte: &u8| byte != b'"' && byte >= b' ';
        if text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
            && text.as_bytes().iter().all(is_plain)
        {
            self.0.extend_from_slice(text.as_bytes());
            self.0.push(b'\t');
            return self;
        }
        let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
        let guard = if formula { "'" } else { "" };
        if text.contains(['\t', '\n', '\r', '"']) {
            self.0.extend_from_slice(format!("\"{guard}{}\"", text.replace('"', "\"\"")).as_bytes());
        } else {
            self.0.extend_from_slice(guard.as_bytes());
            self.0.extend_from_slice(text.as_bytes());
        }
        self.0.push(b'\t');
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
    pub fn number(&mut self, value: f64) -> &mut Self {
        let start = self.0.len();
        // Every copy below is of a fixed size, so room is made for the longest and what is left over is cut off.
        self.0.extend_from_slice(&[b'0'; ROOM]);
        let (out, sign) = (&mut self.0[start..], usize::from(value < 0.0));
        out[0] = if value < 0.0 { b'-' } else { b'0' };
        let word = |out: &mut [u8], word: &[u8]| {
            out[..word.len()].copy_from_slice(word);
            word.len()
        };
        let length = sign
            + match value.abs() {
                size if size.is_nan() => word(out, b"NA"),
                f64::INFINITY => word(&mut out[sign..], b"Inf"),
                0.0 => 1,
                size => write_positive(size, &mut out[sign..]),
            };
        out[length] = b'\t';
        self.0.truncate(start + length + 1);
        self
    }

    pub fn numbers(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        values.into_iter().fold(self, Self::number)
    }

    pub fn end(&mut self) {
        self.0.pop();
        self.0.push(b'\n');
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Hands over the lines so far.
    pub fn write(&mut self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.0)?;
        self.0.clear();
        Ok(())
    }

    pub fn write_if_long(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.0.len() > 1 << 20 { self.write(out) } else { Ok(()) }
    }
}

const DIGITS: usize = 10;
const ROOM: usize = 32;

/// Returns the length of what it writes. Many times faster than `format!`, which would take longer than most fits.
#[inline]
fn write_positive(size: f64, out: &mut [u8]) -> usize {
    const ZEROS: u128 = u128::from_le_bytes([b'0'; 16]);
    let (digits, exponent) = significant_digits(size);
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

/// The rounded digits of a positive number, one a byte from the lowest byte up, and the power of ten of the first.
#[inline]
fn significant_digits(size: f64) -> (u128, i32) {
    const LOWEST: i32 = -170;
    const EIGHT: u64 = 100_000_000;
    static POWERS: LazyLock<Vec<f64>> =
        LazyLock::new(|| (LOWEST..=-LOWEST).map(|n| libm::exp10(n.into())).collect());
    let powers = &POWERS[..];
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
    let mut whole = scaled(exponent);
    if whole >= 100 * EIGHT {
        (whole, exponent) = (10 * EIGHT, exponent + 1);
    }
    // Each step halves every group of digits at once.
    let (first, rest) = (whole / EIGHT, whole % EIGHT);
    let fours = (rest / 10_000) | ((rest % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let ones = high | ((twos - 10 * high) << 8);
    (u128::from(first / 10) | (u128::from(first % 10) << 8) | (u128::from(ones) << 16), exponent)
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
        assert_eq!(TsvLines::default().numbers([0.0, -0.0, f64::NEG_INFINITY]).bytes(), b"0\t0\t-Inf\t");
    }
}
