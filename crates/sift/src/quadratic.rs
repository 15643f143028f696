//! A gene's likelihood with its weights held.

use crate::linalg::Matrix;

/// The log likelihood `linear'θ - θ'Aθ/2 - constant` of the reference levels followed by the tested levels.
///
/// Two more blocks of columns serve the patterns: both sides moved together, and moved apart.
pub struct Quadratic {
    pub gram: Matrix,
    pub linear: Vec<f64>,
    pub constant: f64,
}

impl Quadratic {
    pub fn new(types: usize) -> Self {
        Self { gram: Matrix::zeros(4 * types, 4 * types), linear: vec![0.0; 4 * types], constant: 0.0 }
    }

    /// Fills the last two blocks from the first two.
    #[inline(always)]
    pub fn extend(&mut self, anchor: f64) {
        let types = self.linear.len() / 4;
        extend(&mut self.linear, types, anchor);
        for row in 0..2 * types {
            extend(self.gram.row_mut(row), types, anchor);
        }
        extend(self.gram.values_mut(), 4 * types * types, anchor);
    }
}

#[inline(always)]
fn extend(values: &mut [f64], width: usize, anchor: f64) {
    let (sides, rest) = values.split_at_mut(2 * width);
    let ((low, high), (together, apart)) = (sides.split_at(width), rest.split_at_mut(width));
    for ((low, high), (together, apart)) in low.iter().zip(high).zip(together.iter_mut().zip(apart)) {
        (*together, *apart) = (low + high, (1.0 - anchor) * high - anchor * low);
    }
}
