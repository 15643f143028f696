use super::cholesky;

/// Non-negative least squares in Gram form: the `x ≥ 0` that minimises `x'Ax/2 - b'x`.
///
/// The active-set method of Lawson and Hanson. It is exact, and an entry at its bound is exactly 0.
#[derive(Clone, Debug)]
pub struct Nnls {
    free: Vec<usize>,
    barred: Vec<bool>,
    factor: Vec<f64>,
    trial: Vec<f64>,
}

/// A gradient this small, relative to the terms it is summed from, is rounding.
const GRADIENT_TOLERANCE: f64 = 1e-13;

impl Nnls {
    /// Scratch space for up to `size` unknowns.
    pub fn new(size: usize) -> Self {
        Self {
            free: Vec::with_capacity(size),
            barred: vec![false; size],
            factor: vec![0.0; size * size],
            trial: vec![0.0; size],
        }
    }

    /// Solves from scratch. `a` is the full, symmetric matrix; it may be singular.
    pub fn solve(&mut self, a: &[f64], b: &[f64], x: &mut [f64]) {
        x.fill(0.0);
        self.free.clear();
        self.free.extend(0..b.len());
        // Dropping every negative entry at once usually lands on the answer's support.
        while self.solve_free(a, b) {
            if self.accept_trial(x) {
                break;
            }
            let mut trial = self.trial.iter();
            self.free.retain(|_| trial.next().is_some_and(|&value| value > 0.0));
        }
        self.free.retain(|&i| x[i] > 0.0);
        self.admit_until_optimal(a, b, x);
    }

    /// Solves starting from `x`, the non-negative answer to a similar problem.
    pub fn refine(&mut self, a: &[f64], b: &[f64], x: &mut [f64]) {
        self.free.clear();
        self.free.extend((0..b.len()).filter(|&i| x[i] > 0.0));
        if self.descend(a, b, x) { self.admit_until_optimal(a, b, x) } else { self.solve(a, b, x) }
    }

    fn admit_until_optimal(&mut self, a: &[f64], b: &[f64], x: &mut [f64]) {
        self.barred.fill(false);
        for _ in 0..10 * b.len() {
            let Some(entering) = self.steepest_bound(a, b, x) else { return };
            self.free.push(entering);
            if !self.descend(a, b, x) {
                self.free.retain(|&i| x[i] > 0.0);
            }
            // An entry that does not leave its bound adds nothing to the others, and would cycle.
            self.barred[entering] = x[entering] == 0.0;
        }
    }

    fn steepest_bound(&self, a: &[f64], b: &[f64], x: &[f64]) -> Option<usize> {
        let n = b.len();
        let mut steepest = (0.0, None);
        for i in (0..n).filter(|&i| x[i] == 0.0 && !self.barred[i]) {
            let terms = self.free.iter().map(|&j| a[i * n + j] * x[j]);
            let (slope, size) =
                terms.fold((b[i], b[i].abs()), |(slope, size), t| (slope - t, size + t.abs()));
            let gain = slope * slope / a[i * n + i];
            if slope > GRADIENT_TOLERANCE * size && gain > steepest.0 {
                steepest = (gain, Some(i));
            }
        }
        steepest.1
    }

    /// Moves `x` to the minimum over the free entries, fixing those that reach 0. False if singular.
    fn descend(&mut self, a: &[f64], b: &[f64], x: &mut [f64]) -> bool {
        while self.solve_free(a, b) {
            if self.accept_trial(x) {
                return true;
            }
            let reach = |from: f64, to: f64| match (from > 0.0, to > 0.0) {
                (_, true) => f64::INFINITY,
                (true, false) => from / (from - to),
                (false, false) => 0.0,
            };
            let step = self.free.iter().zip(&self.trial).map(|(&i, &to)| reach(x[i], to)).fold(1.0, f64::min);
            for (&i, &to) in self.free.iter().zip(&self.trial) {
                x[i] = if reach(x[i], to) <= step { 0.0 } else { (x[i] + step * (to - x[i])).max(0.0) };
            }
            self.free.retain(|&i| x[i] > 0.0);
        }
        false
    }

    fn accept_trial(&self, x: &mut [f64]) -> bool {
        let trial = &self.trial[..self.free.len()];
        let feasible = trial.iter().all(|&value| value > 0.0);
        if feasible {
            self.free.iter().zip(trial).for_each(|(&i, &value)| x[i] = value);
        }
        feasible
    }

    /// Puts the unconstrained solution for the free entries in `trial`. False if singular.
    fn solve_free(&mut self, a: &[f64], b: &[f64]) -> bool {
        let (n, size) = (b.len(), self.free.len());
        for (row, &i) in self.free.iter().enumerate() {
            let source = &a[i * n..][..n];
            self.factor[row * size..].iter_mut().zip(&self.free[..=row]).for_each(|(to, &j)| *to = source[j]);
            self.trial[row] = b[i];
        }
        cholesky::factor(&mut self.factor, size);
        cholesky::solve(&self.factor, &mut self.trial[..size]);
        cholesky::succeeded(&self.factor, size)
    }
}
