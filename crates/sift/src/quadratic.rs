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
    pub fn extend(&mut self, anchor: f64) {
        let types = self.linear.len() / 4;
        let extend = |values: &mut [f64], width: usize| {
            let (sides, rest) = values.split_at_mut(2 * width);
            let ((low, high), (together, apart)) = (sides.split_at(width), rest.split_at_mut(width));
            for i in 0..width {
                together[i] = low[i] + high[i];
                apart[i] = (1.0 - anchor) * high[i] - anchor * low[i];
            }
        };
        extend(&mut self.linear, types);
        (0..2 * types).for_each(|row| extend(self.gram.row_mut(row), types));
        extend(self.gram.values_mut(), 4 * types * types);
    }
}
