//! Where a table's numbers go as they are read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cellsift_model::tables::{Numbers, SHORT_DIGITS, Short};

use super::{Limits, ReadError};
use crate::linalg::Matrix;
use crate::notice::count;
use crate::parallel;

#[derive(Default)]
pub(super) struct Store {
    /// Of a table that is too large for them all, only the latest.
    pub full: Vec<f64>,
    short: Option<Vec<Short>>,
}

impl Store {
    /// Adds `more` missing values to [`Self::full`], and returns them. Room is made for all that are `expected` at
    /// once, as growing by doubling would need twice the matrix.
    pub fn extend(
        &mut self,
        more: usize,
        expected: f64,
        limits: &Limits,
        file: &str,
    ) -> Result<&mut [f64], ReadError> {
        let needed = self.full.len() + more + self.short.as_ref().map_or(0, Vec::len);
        let has_room = match &mut self.short {
            Some(short) => reserve(short, needed, expected.min(limits.short_cells as f64)),
            None => reserve(&mut self.full, needed, expected.min(limits.cells as f64)),
        };
        if !has_room {
            let problem = "there is not enough memory for this table; keep fewer genes or samples, \
                           or use the cellsift command line on a larger machine";
            return Err(ReadError::in_file(file, problem));
        }
        let start = self.full.len();
        parallel::extend(&mut self.full, f64::NAN, more);
        Ok(&mut self.full[start..])
    }

    /// Says that the table is too large to be held in full.
    pub fn keep_short(&mut self) {
        self.short.get_or_insert_default();
    }

    /// Moves the latest values to the short ones, if the table is held so.
    pub fn shorten(&mut self, limits: &Limits, file: &str) -> Result<(), ReadError> {
        const TASK: usize = 1 << 13;
        let Some(short) = &mut self.short else { return Ok(()) };
        let (start, is_long) = (short.len(), AtomicBool::new(false));
        parallel::extend(short, Short::MISSING, self.full.len());
        parallel::for_each(short[start..].chunks_mut(TASK).zip(self.full.chunks(TASK)), |(out, values)| {
            for (out, &value) in out.iter_mut().zip(values) {
                match Short::new(value) {
                    Some(short) => *out = short,
                    None => is_long.store(true, Relaxed),
                }
            }
        });
        self.full = Vec::new();
        if !is_long.into_inner() {
            return Ok(());
        }
        let problem = format!(
            "the table has more than {}, which is the limit unless they have at most {SHORT_DIGITS} digits; \
             round them, keep fewer genes or samples, or use the cellsift command line",
            count(limits.cells as usize, "value")
        );
        Err(ReadError::in_file(file, problem))
    }

    pub fn finish(mut self, rows: usize, cols: usize) -> Numbers {
        self.full.shrink_to_fit();
        match self.short {
            Some(values) => Numbers::Short { cols, values: Arc::new(values) },
            None => Matrix::new(rows, cols, self.full).into(),
        }
    }
}

fn reserve<T>(values: &mut Vec<T>, needed: usize, expected: f64) -> bool {
    needed <= values.capacity()
        || [(expected as usize).max(needed), needed + needed / 8]
            .iter()
            .any(|total| values.try_reserve_exact(total - values.len()).is_ok())
}
