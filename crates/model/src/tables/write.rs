//! Tab-separated text that R, pandas and spreadsheets all read the same way.

use std::io::{self, Write};
use std::sync::LazyLock;

/// Lines of a table, gathered in memory. Each cell is followed by a tab until the line ends.
#[derive(Clone, Debug, Default)]
pub struct TsvLines(Vec<u8>);

impl TsvLines {
    /// Text that a spreadsheet would run as a formula gets a leading apostrophe.
    pub fn text(&mut self, text: &str) -> &mut Self {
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
        if value < 0.0 {
            self.0.push(b'-');
        }
        match value.abs() {
            size if size.is_nan() => self.0.extend_from_slice(b"NA"),
            f64::INFINITY => self.0.extend_from_slice(b"Inf"),
            0.0 => self.0.push(b'0'),
            size => self.positive(size),
        }
        self.0.push(b'\t');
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

    fn positive(&mut self, size: f64) {
        let (digits, exponent) = significant_digits(size);
        let used = digits.iter().rposition(|&digit| digit != b'0').map_or(1, |last| last + 1);
        let scientific = !(-4..DIGITS as i32).contains(&exponent);
        let whole = if scientific { 1 } else { (exponent + 1).max(0) as usize };
        self.0.extend_from_slice(if whole == 0 { b"0" } else { &digits[..whole] });
        if used > whole {
            self.0.push(b'.');
            self.0.extend(std::iter::repeat_n(b'0', if whole == 0 { (-exponent - 1) as usize } else { 0 }));
            self.0.extend_from_slice(&digits[whole..used]);
        }
        if scientific {
            write!(self.0, "e{exponent}").expect("writing to memory cannot fail");
        }
    }
}

const DIGITS: usize = 10;

/// The rounded digits of a positive number, and the power of ten of the first.
///
/// Several times faster than `format!`, which would take longer than most methods' fits.
fn significant_digits(size: f64) -> ([u8; DIGITS], i32) {
    const LOWEST: i32 = -170;
    static POWERS: LazyLock<Vec<f64>> =
        LazyLock::new(|| (LOWEST..=-LOWEST).map(|n| libm::exp10(n.into())).collect());
    // In two halves, as one power would overflow for the smallest numbers.
    let scaled = |exponent: i32| {
        let shift = DIGITS as i32 - 1 - exponent;
        (size * POWERS[(shift / 2 - LOWEST) as usize] * POWERS[(shift - shift / 2 - LOWEST) as usize] + 0.5)
            as u64
    };
    let mut exponent = (f64::from(libm::ilogb(size)) * std::f64::consts::LOG10_2).floor() as i32;
    while scaled(exponent) >= 10_u64.pow(DIGITS as u32) {
        exponent += 1;
    }
    let (mut rest, mut digits) = (scaled(exponent), [b'0'; DIGITS]);
    for digit in digits.iter_mut().rev() {
        *digit += (rest % 10) as u8;
        rest /= 10;
    }
    (digits, exponent)
}
