//! A convex quadratic minimised over positive semi-definite matrices, with a problem in each lane.
//!
//! The method is ADMM. Its projection on the cone needs eigenvectors, which change little from one step to the
//! next, so one sweep of Jacobi rotations a step keeps up with them.

use std::f64::consts::SQRT_2;

use crate::linalg::cholesky;
use crate::linalg::simd::Lanes;
use crate::linear::{lane_dot, lane_sum, zeros};

const TOLERANCE: f64 = 1e-10;
const MOST_STEPS: usize = 5000;
const OVER_RELAXATION: f64 = 1.8;

/// The order in which a symmetric matrix is packed, with the weights that keep its Frobenius norm.
pub fn triangle(size: usize) -> impl Iterator<Item = (usize, usize, f64)> {
    (0..size).flat_map(|i| (0..=i).map(move |j| (i, j, if i == j { 1.0 } else { SQRT_2 })))
}

pub struct Cone {
    size: usize,
    entries: Vec<(usize, usize, f64)>,
    /// The packed solution, the packed multipliers, and the eigenvectors in rows.
    state: Vec<Lanes>,
    /// Each lane's state when it converged, so that a slow neighbour cannot change its answer.
    settled: Vec<Lanes>,
    inverse: Vec<Lanes>,
    target: Vec<Lanes>,
    free: Vec<Lanes>,
    square: [Vec<Lanes>; 2],
}

impl Cone {
    pub fn new(size: usize) -> Self {
        let entries: Vec<_> = triangle(size).collect();
        let (packed, full) = (entries.len(), size * size);
        let [state, settled] = [2 * packed + full; 2].map(zeros);
        let [inverse, target, free] = [packed * packed, packed, packed].map(zeros);
        Self { size, entries, state, settled, inverse, target, free, square: [full; 2].map(zeros) }
    }

    /// Forgets the last problem, from whose answer the next would otherwise start.
    pub fn restart(&mut self) {
        self.state.fill(Lanes::ZERO);
        self.state[2 * self.entries.len()..]
            .iter_mut()
            .step_by(self.size + 1)
            .for_each(|one| *one = Lanes::ONE);
    }

    pub fn solution(&self) -> &[Lanes] {
        &self.state[..self.entries.len()]
    }

    /// Minimises `s'(gram + ridge)s / 2 - moments's`, overwriting `gram`. Returns the lanes that converged.
    pub fn minimise(&mut self, gram: &mut [Lanes], moments: &[Lanes], ridge: Lanes) -> Lanes {
        let packed = self.entries.len();
        let curvature = lane_sum(gram.iter().step_by(packed + 1).copied()) / packed as f64;
        // Near the geometric mean of the extreme curvatures, where ADMM is fastest.
        let step = (ridge * (ridge + 8.0 * curvature)).sqrt();
        gram.iter_mut().step_by(packed + 1).for_each(|entry| *entry += ridge + step);
        cholesky::factor(gram, packed);
        cholesky::inverse(gram, packed, &mut self.inverse);

        self.state[packed..2 * packed].iter_mut().for_each(|multiplier| *multiplier /= step);
        let mut done = Lanes::ZERO;
        for _ in 0..MOST_STEPS {
            let change = self.step(moments, step);
            // Written so that a lane without numbers is done at once.
            let newly =
                !(change.simd_gt(TOLERANCE * TOLERANCE * lane_dot(self.solution(), self.solution())) | done);
            if newly.any() {
                self.settled
                    .iter_mut()
                    .zip(&self.state)
                    .for_each(|(kept, &now)| *kept = newly.select(now, *kept));
                done |= newly;
            }
            if done.all() {
                break;
            }
        }
        self.state.iter_mut().zip(&self.settled).for_each(|(now, &kept)| *now = done.select(kept, *now));
        self.state[packed..2 * packed].iter_mut().for_each(|multiplier| *multiplier *= step);
        done
    }

    /// One round of ADMM. Returns the squared length of what is still changing.
    fn step(&mut self, moments: &[Lanes], step: Lanes) -> Lanes {
        let (size, packed) = (self.size, self.entries.len());
        let (solution, rest) = self.state.split_at_mut(packed);
        let (multipliers, vectors) = rest.split_at_mut(packed);
        let [matrix, half] = &mut self.square;

        for (((target, &moment), &z), &u) in
            self.target.iter_mut().zip(moments).zip(&*solution).zip(&*multipliers)
        {
            *target = moment + step * (z - u);
        }
        multiply_rows(&self.target, &self.inverse, &mut self.free);
        for (m, &(i, j, weight)) in self.entries.iter().enumerate() {
            multipliers[m] += OVER_RELAXATION * self.free[m] + (1.0 - OVER_RELAXATION) * solution[m];
            let entry = multipliers[m] * (weight / if i == j { 1.0 } else { 2.0 });
            (matrix[i * size + j], matrix[j * size + i]) = (entry, entry);
        }

        for (vector, out) in vectors.chunks_exact(size).zip(half.chunks_exact_mut(size)) {
            multiply_rows(vector, matrix, out);
        }
        for (i, row) in half.chunks_exact(size).enumerate() {
            multiply_rows(row, vectors, &mut matrix[i * size..][..=i]);
            (0..i).for_each(|j| matrix[j * size + i] = matrix[i * size + j]);
        }
        let mut change = sweep(matrix, vectors, size);

        // The projection is H'H, where H holds the eigenvectors times the roots of the positive eigenvalues.
        for (k, vector) in vectors.chunks_exact(size).enumerate() {
            let root = matrix[k * size + k].fast_max(Lanes::ZERO).sqrt();
            vector.iter().enumerate().for_each(|(i, &entry)| half[i * size + k] = root * entry);
        }
        for (m, &(i, j, weight)) in self.entries.iter().enumerate() {
            let projected = lane_dot(&half[i * size..][..size], &half[j * size..][..size]) * weight;
            let (moved, gap) = (projected - solution[m], projected - self.free[m]);
            change += moved * moved + gap * gap;
            solution[m] = projected;
            multipliers[m] -= projected;
        }
        change
    }
}

/// `out[i]` is the dot product of `vector` with row `i`.
#[inline]
fn multiply_rows(vector: &[Lanes], rows: &[Lanes], out: &mut [Lanes]) {
    out.iter_mut().zip(rows.chunks_exact(vector.len())).for_each(|(out, row)| *out = lane_dot(row, vector));
}

/// Rotates away each off-diagonal entry of the symmetric `matrix` once, and returns the sum of their squares.
fn sweep(matrix: &mut [Lanes], vectors: &mut [Lanes], size: usize) -> Lanes {
    let mut removed = Lanes::ZERO;
    for q in 1..size {
        for p in 0..q {
            let (first, second, entry) = (matrix[p * size + p], matrix[q * size + q], matrix[q * size + p]);
            let gap = (second - first) * 0.5;
            let tangent = entry / (gap + (gap * gap + entry * entry + 1e-200).sqrt().copysign(gap));
            let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
            let sine = tangent * cosine;
            for rows in [&mut *matrix, &mut *vectors] {
                let (above, below) = rows.split_at_mut(q * size);
                for (a, b) in above[p * size..][..size].iter_mut().zip(below) {
                    (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
                }
            }
            (matrix[p * size + p], matrix[q * size + q]) =
                (first - tangent * entry, second + tangent * entry);
            (matrix[p * size + q], matrix[q * size + p]) = (Lanes::ZERO, Lanes::ZERO);
            for k in 0..size {
                (matrix[k * size + p], matrix[k * size + q]) = (matrix[p * size + k], matrix[q * size + k]);
            }
            removed += entry * entry;
        }
    }
    removed
}
