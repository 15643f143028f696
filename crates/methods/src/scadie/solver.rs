//! Non-negative least squares for a vector of genes at once.
//!
//! A refit differs little from the full fit, so the full fit's support is nearly always the answer's.
//! Where it is not, every wrong entry changes side at once (block pivoting; Júdice and Pires, 1994).

use super::panel::{Support, column, set_column};
use crate::linalg::Nnls;
use crate::linalg::simd::{LANES, Lanes};

/// Block pivoting can cycle, so a gene that needs more tries goes to the one-at-a-time solver.
const TRIES: usize = 8;
/// A slope or a pivot this small, relative to the terms it is made from, is rounding.
const ROUNDING: f64 = 1e-13;

/// Minimises `x'Ax/2 - b'x` over `x ≥ 0` in each lane.
pub struct LaneSolver {
    /// The full, symmetric `A`.
    pub matrix: Vec<Lanes>,
    b: Vec<Lanes>,
    x: Vec<Lanes>,
    free: Vec<Lanes>,
    /// `A = LDL'` among the free entries: `L` below the diagonal and `1 / D` on it.
    factor: Vec<Lanes>,
    row: Vec<Lanes>,
    fallback: (Nnls, Vec<f64>),
}

impl LaneSolver {
    /// Starts with the `size` × `size` matrix in every lane.
    pub fn new(matrix: &[f64], size: usize) -> Self {
        let vector = || vec![Lanes::ZERO; size];
        Self {
            matrix: matrix.iter().map(|&value| Lanes::splat(value)).collect(),
            b: vector(),
            x: vector(),
            free: vector(),
            factor: vec![Lanes::ZERO; size * size],
            row: vector(),
            fallback: (Nnls::new(size), vec![0.0; size * (size + 2)]),
        }
    }

    /// Solves for one vector of a block. `sides` are blocks whose rows, in turn, hold `b`.
    pub fn solve<'a>(
        &mut self,
        sides: impl Iterator<Item = &'a [f64]>,
        guess: Option<&Support>,
        (block, vector): (usize, usize),
        out: &mut [f64],
    ) {
        let mut b = self.b.iter_mut();
        for side in sides {
            column(side, vector).zip(&mut b).for_each(|(value, b)| *b = value);
        }
        match guess {
            Some(guess) => {
                self.free.iter_mut().zip(guess.column(block, vector)).for_each(|(to, mask)| *to = mask)
            }
            None => self.free.fill(!Lanes::ZERO),
        }
        let mut unsolved = 0;
        for _ in 0..TRIES {
            unsolved = self.attempt();
            if unsolved == 0 {
                break;
            }
        }
        (0..LANES).filter(|lane| unsolved >> lane & 1 == 1).for_each(|lane| self.solve_alone(lane));
        set_column(out, vector, &self.x);
    }

    /// Solves on the current support, corrects the support, and returns the lanes in which it was wrong.
    fn attempt(&mut self) -> u32 {
        let n = self.b.len();
        let (a, b, factor) = (&self.matrix[..n * n], &self.b[..n], &mut self.factor[..n * n]);
        let (x, free, row) = (&mut self.x[..n], &mut self.free[..n], &mut self.row[..n]);
        for i in 0..n {
            let (above, own) = factor.split_at_mut(i * n);
            let (mut pivot, mut rest) = (a[i * n + i], b[i]);
            for j in 0..i {
                let other = &above[j * n..][..=j];
                row[j] = subtract_products(a[i * n + j], &row[..j], other);
                own[j] = row[j] * other[j];
                pivot -= row[j] * own[j];
                rest -= own[j] * x[j];
            }
            // An inverse pivot of 0 takes an entry out of the system.
            free[i] &= pivot.simd_gt(a[i * n + i] * ROUNDING);
            own[i] = (Lanes::ONE / pivot) & free[i];
            x[i] = rest;
        }
        for i in (0..n).rev() {
            let later =
                (i + 1..n).rev().fold(x[i] * factor[i * n + i], |rest, j| rest - factor[j * n + i] * x[j]);
            x[i] = later & free[i];
        }
        let mut wrong = Lanes::ZERO;
        for i in 0..n {
            let mut flip = x[i].simd_lt(Lanes::ZERO);
            if !free[i].all() {
                let slope = subtract_products(b[i], x, &a[i * n..][..n]);
                flip |= slope.simd_gt(b[i].abs() * ROUNDING) & !free[i];
            }
            free[i] ^= flip;
            wrong |= flip;
        }
        wrong.to_bitmask()
    }

    #[cold]
    fn solve_alone(&mut self, lane: usize) {
        let (n, (nnls, scratch)) = (self.b.len(), &mut self.fallback);
        let given = self.matrix.iter().chain(&self.b);
        scratch.iter_mut().zip(given).for_each(|(to, from)| *to = from.to_array()[lane]);
        let (given, x) = scratch.split_at_mut(n * n + n);
        nnls.solve(&given[..n * n], &given[n * n..], x);
        for (to, &value) in self.x.iter_mut().zip(&*x) {
            let mut lanes = to.to_array();
            lanes[lane] = value;
            *to = Lanes::from_array(lanes);
        }
    }
}

#[inline(always)]
fn subtract_products(from: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    a.iter().zip(b).fold(from, |rest, (&a, &b)| rest - a * b)
}
