//! A large table of numbers, held in four bytes each where eight would not fit.

use std::sync::Arc;

use crate::linalg::Matrix;

/// The significant digits that a [`Short`] always holds.
pub const SHORT_DIGITS: u32 = 8;
const PLACES_BITS: u32 = 4;
/// What a [`Short`]'s whole number is divided by, for each number of decimal places. The last is for a missing value.
const TENS: [f64; 1 << PLACES_BITS] =
    [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, f64::NAN];

/// A decimal number as a whole number and a count of places. It gives back the very value that was read.
#[derive(Clone, Copy, Debug)]
pub struct Short(i32);

impl Short {
    pub const MISSING: Self = Self(TENS.len() as i32 - 1);

    /// None if the value has too many digits.
    ///
    /// ```
    /// use cellsift_model::tables::Short;
    /// for value in [0.0, 0.12345678, -7.25e-6, 99_999_999.0] {
    ///     assert_eq!(Short::new(value).unwrap().value(), value);
    /// }
    /// assert!(Short::new(f64::NAN).unwrap().value().is_nan());
    /// assert!(Short::new(0.987654321).is_none() && Short::new(1e9).is_none());
    /// ```
    #[inline]
    pub fn new(value: f64) -> Option<Self> {
        const LARGEST: f64 = (i32::MAX >> PLACES_BITS) as f64;
        if value.is_nan() {
            return Some(Self::MISSING);
        }
        // Trailing zeros do no harm, as the quotient is rounded correctly, so it takes as many places as fit.
        let places = TENS.iter().filter(|&&ten| value.abs() * ten <= LARGEST).count().checked_sub(1)?;
        let whole = (value * TENS[places] + 0.5_f64.copysign(value)) as i32;
        Some(Self(whole << PLACES_BITS | places as i32)).filter(|short| short.value() == value)
    }

    #[inline]
    pub fn value(self) -> f64 {
        f64::from(self.0 >> PLACES_BITS) / TENS[self.0 as usize % TENS.len()]
    }
}

/// A matrix whose rows are contiguous. Cheap to clone.
#[derive(Clone, Debug)]
pub enum Numbers {
    Full(Arc<Matrix>),
    Short { cols: usize, values: Arc<Vec<Short>> },
}

impl From<Matrix> for Numbers {
    fn from(matrix: Matrix) -> Self {
        Self::Full(Arc::new(matrix))
    }
}

impl Numbers {
    pub fn rows(&self) -> usize {
        match self {
            Self::Full(matrix) => matrix.rows(),
            Self::Short { cols, values } => values.len() / cols,
        }
    }

    pub fn cols(&self) -> usize {
        match self {
            Self::Full(matrix) => matrix.cols(),
            Self::Short { cols, .. } => *cols,
        }
    }

    pub fn count(&self) -> usize {
        self.rows() * self.cols()
    }

    pub fn bytes(&self) -> f64 {
        self.count() as f64 * if self.full().is_some() { size_of::<f64>() } else { size_of::<Short>() } as f64
    }

    /// None for a table that is too large for that, and so for any copy.
    pub fn full(&self) -> Option<&Matrix> {
        match self {
            Self::Full(matrix) => Some(matrix),
            Self::Short { .. } => None,
        }
    }

    #[inline]
    pub fn get(&self, row: usize, col: usize) -> f64 {
        match self {
            Self::Full(matrix) => matrix[(row, col)],
            Self::Short { cols, values } => values[row * cols + col].value(),
        }
    }

    pub fn column(&self, col: usize) -> impl ExactSizeIterator<Item = f64> + Clone {
        (0..self.rows()).map(move |row| self.get(row, col))
    }

    /// Fills `out` with a row's values from the column `first` on.
    #[inline]
    pub fn read(&self, row: usize, first: usize, out: &mut [f64]) {
        match self {
            Self::Full(matrix) => out.copy_from_slice(&matrix.row(row)[first..][..out.len()]),
            Self::Short { cols, values } => {
                out.iter_mut()
                    .zip(&values[row * cols + first..])
                    .for_each(|(out, short)| *out = short.value());
            }
        }
    }

    /// Fills `out` with a row's values in these `columns`.
    #[inline]
    pub fn pick(&self, row: usize, columns: &[usize], out: &mut [f64]) {
        let places = out.iter_mut().zip(columns);
        match self {
            Self::Full(matrix) => {
                let row = matrix.row(row);
                places.for_each(|(out, &column)| *out = row[column]);
            }
            Self::Short { cols, values } => {
                let row = &values[row * cols..][..*cols];
                places.for_each(|(out, &column)| *out = row[column].value());
            }
        }
    }
}
