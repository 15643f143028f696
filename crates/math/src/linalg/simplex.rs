use super::Nnls;
use super::simd::sum;

/// Least squares over proportions that are non-negative and sum to 1.
pub struct Simplex {
    nnls: Nnls,
    form: Vec<f64>,
    ones: Vec<f64>,
}

impl Simplex {
    pub fn new(types: usize) -> Self {
        Self { nnls: Nnls::new(types), form: vec![0.0; types * types], ones: vec![1.0; types] }
    }

    /// Writes the `p` that minimises `p'Hp - 2b'p + c`, and returns that minimum.
    ///
    /// On the simplex this is `p'Ap` for `A = H - b1' - 1b' + c11'`, whose minimiser is the rescaled `x ≥ 0` that
    /// minimises `x'Ax/2 - 1'x`. Raising `c` a little keeps `A` definite when the fit is exact.
    pub fn minimise(&mut self, h: &[f64], b: &[f64], c: f64, p: &mut [f64]) -> f64 {
        let (types, lift) = (b.len(), 1e-3 * c);
        for (j, entry) in self.form.iter_mut().enumerate() {
            *entry = h[j] - b[j / types] - b[j % types] + c + lift;
        }
        self.nnls.solve(&self.form, &self.ones, p);
        let total = sum(p);
        p.iter_mut().for_each(|share| *share /= total);
        1.0 / total - lift
    }
}
