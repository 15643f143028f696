//! One fit: warm up each group on its own, then solve all groups together under the penalty.

use std::sync::Arc;

use super::panel::{Panel, Support, VECTORS, WIDTH, column};
use super::solver::LaneSolver;
use super::steps::{Equations, Side};
use super::{Options, Penalty, ProportionUpdate};
use crate::linalg::Matrix;
use crate::linalg::simd::{Lanes, dot};
use crate::progress::{Cancelled, Progress};

/// The penalty ends at this multiple of ζ (Fan and Li, 2001).
const SCAD_REACH: f64 = 3.7;
/// The joint rounds stop once profiles move by less than this share of their size.
const TOLERANCE: f64 = 1e-6;

pub struct Model<'a> {
    pub sides: Vec<Side<'a>>,
    /// 1 for the genes that refine the proportions, if not all do.
    pub chosen: Option<Panel>,
    pub options: &'a Options,
    pub progress: &'a Progress,
}

/// One group after its warm-up.
struct Warm {
    profiles: Panel,
    proportions: Matrix,
    equations: Equations,
    /// Of each round of the full fit, to guide the refits.
    supports: Vec<Support>,
}

pub struct Fit {
    warm: Vec<Arc<Warm>>,
    /// A row for each group and cell type.
    pub profiles: Panel,
    /// Each group's. A refit skips their last update, which its profiles do not depend on.
    pub proportions: Vec<Matrix>,
    pub joint_rounds: u32,
    pub converged: bool,
    supports: Vec<Support>,
}

/// The share of the penalty that a difference between two levels bears.
pub fn penalty_weight(options: &Options, difference: Lanes) -> Lanes {
    let size = if options.squared_weights { difference * difference } else { difference.abs() };
    match options.penalty {
        Penalty::Scad => {
            let weight = (SCAD_REACH * options.zeta - size) * (1.0 / ((SCAD_REACH - 1.0) * options.zeta));
            weight.fast_max(Lanes::ZERO).fast_min(Lanes::ONE)
        }
        Penalty::Ridge => Lanes::ONE,
        Penalty::None => Lanes::ZERO,
    }
}

impl Fit {
    /// The difference from the reference after the warm-up, which set the penalty's weight.
    pub fn warm_difference(&self, gene: usize, group: usize, cell_type: usize) -> f64 {
        self.warm[group].profiles.get(gene, cell_type) - self.warm[0].profiles.get(gene, cell_type)
    }
}

impl Model<'_> {
    pub fn types(&self) -> usize {
        self.sides[0].start().rows()
    }

    /// A count of 1 for every sample of every group.
    pub fn everyone(&self) -> Vec<Vec<f64>> {
        self.sides.iter().map(|side| vec![1.0; side.start().cols()]).collect()
    }

    /// Fits the samples that `counts` give. With the `full` fit as a guide, this is a refit.
    pub fn fit(&self, counts: &[Vec<f64>], full: Option<&Fit>) -> Result<Fit, Cancelled> {
        let warm_up = |(g, counts): (usize, &Vec<f64>)| match full.map(|full| &full.warm[g]) {
            Some(same) if counts.iter().all(|&count| count == 1.0) => Ok(same.clone()),
            guide => self.warm_up(&self.sides[g], counts, guide.map(|warm| &warm.supports[..])).map(Arc::new),
        };
        let warm: Vec<Arc<Warm>> = counts.iter().enumerate().map(warm_up).collect::<Result<_, _>>()?;
        let penalised = self.options.penalty != Penalty::None;
        let guess = |round: usize| full.map(|full| &full.supports[round.min(full.supports.len() - 1)]);
        let warm_profiles = || Panel::stacked(&warm.iter().map(|warm| &warm.profiles).collect::<Vec<_>>());
        let mut profiles = if penalised {
            self.joint_step(&warm, &warm.iter().map(|warm| &warm.equations).collect::<Vec<_>>(), guess(0))?
        } else {
            warm_profiles()
        };
        let mut proportions: Vec<Matrix> = warm.iter().map(|warm| warm.proportions.clone()).collect();
        let (mut supports, mut joint_rounds, mut converged) =
            (Vec::new(), u32::from(penalised), !self.refines());
        if !penalised {
            return Ok(Fit { warm, profiles, proportions, joint_rounds, converged, supports });
        }
        let mut tolerance = None;
        loop {
            let is_last = converged || joint_rounds >= self.options.joint_rounds;
            if full.is_none() {
                supports.push(profiles.support());
            }
            if self.refines() && (full.is_none() || !is_last) {
                for (g, (side, proportions)) in self.sides.iter().zip(&mut proportions).enumerate() {
                    *proportions = self.refine(side, (&profiles, g * self.types()), proportions)?;
                }
            }
            if is_last {
                break;
            }
            let groups = self.sides.iter().zip(&proportions).zip(counts);
            let equations = groups.map(|((side, proportions), counts)| side.equations(proportions, counts));
            let equations: Vec<Equations> = equations.collect::<Result<_, _>>()?;
            let next =
                self.joint_step(&warm, &equations.iter().collect::<Vec<_>>(), guess(joint_rounds as usize))?;
            let tolerance = *tolerance.get_or_insert_with(|| {
                TOLERANCE * self.distances(&warm_profiles(), None).sum::<f64>() / warm.len() as f64
            });
            converged = self.distances(&next, Some(&profiles)).all(|distance| distance <= tolerance);
            (profiles, joint_rounds) = (next, joint_rounds + 1);
        }
        Ok(Fit { warm, profiles, proportions, joint_rounds, converged, supports })
    }

    fn refines(&self) -> bool {
        self.options.proportions != ProportionUpdate::Held
    }

    fn refine(&self, side: &Side, profiles: (&Panel, usize), previous: &Matrix) -> Result<Matrix, Cancelled> {
        match self.options.proportions {
            ProportionUpdate::Dwls => side.dampened_proportions(profiles, self.chosen.as_ref(), previous),
            _ => side.proportions(profiles, self.chosen.as_ref(), previous),
        }
    }

    fn warm_up(&self, side: &Side, counts: &[f64], guide: Option<&[Support]>) -> Result<Warm, Cancelled> {
        let unpenalised = if self.options.penalty == Penalty::None { self.options.joint_rounds } else { 0 };
        let rounds = if self.refines() { self.options.warm_up_rounds + unpenalised } else { 1 } as usize;
        let (mut proportions, mut equations) = (side.start().clone(), side.starting_equations(counts)?);
        let (mut supports, mut round) = (Vec::new(), 0);
        loop {
            let profiles =
                side.profiles(&equations, guide.map_or(supports.last(), |guide| guide.get(round)))?;
            if guide.is_none() {
                supports.push(profiles.support());
            }
            if self.refines() {
                proportions = self.refine(side, (&profiles, 0), &proportions)?;
                equations = side.equations(&proportions, counts)?;
            }
            round += 1;
            if round >= rounds {
                return Ok(Warm { profiles, proportions, equations, supports });
            }
        }
    }

    /// Every gene's profiles in all groups, with a penalty on the difference of each pair of groups.
    fn joint_step(
        &self,
        warm: &[Arc<Warm>],
        equations: &[&Equations],
        guess: Option<&Support>,
    ) -> Result<Panel, Cancelled> {
        let (types, size) = (self.types(), self.types() * warm.len());
        let apart = Matrix::from_fn(size, size, |i, j| {
            if i / types == j / types { equations[i / types].gram[(i % types, j % types)] } else { 0.0 }
        });
        let solver = || LaneSolver::new(apart.values(), size);
        Panel::build(warm[0].profiles.blocks(), size, self.progress, solver, |solver, block, out| {
            let levels = |group: usize, vector| column(warm[group].profiles.block(block), vector);
            for vector in 0..VECTORS {
                let matrix = &mut solver.matrix[..];
                (0..size).for_each(|i| matrix[i * size + i] = Lanes::splat(apart[(i, i)]));
                for g in 1..warm.len() {
                    for h in 0..g {
                        for (k, (a, b)) in levels(g, vector).zip(levels(h, vector)).enumerate() {
                            let pull = penalty_weight(self.options, a - b) * self.options.lambda;
                            let (i, j) = (g * types + k, h * types + k);
                            matrix[i * size + i] += pull;
                            matrix[j * size + j] += pull;
                            (matrix[i * size + j], matrix[j * size + i]) = (-pull, -pull);
                        }
                    }
                }
                let sides = equations.iter().map(|equations| equations.products.block(block));
                solver.solve(sides, guess, (block, vector), out);
            }
        })
    }

    /// For each group, the Frobenius distance of `profiles` from `other`, or from zero.
    fn distances(&self, profiles: &Panel, other: Option<&Panel>) -> impl Iterator<Item = f64> {
        let types = self.types();
        let mut difference = vec![0.0; types * WIDTH];
        (0..self.sides.len()).map(move |g| {
            let squares = (0..profiles.blocks()).map(|block| {
                difference.copy_from_slice(profiles.rows(block, g * types, types));
                if let Some(other) = other {
                    difference.iter_mut().zip(other.rows(block, g * types, types)).for_each(|(a, b)| *a -= b);
                }
                dot(&difference, &difference)
            });
            squares.sum::<f64>().sqrt()
        })
    }
}
