//! The groups of a comparison, and each gene's noise by least squares within them.

use super::panel::{Panel, WIDTH};
use super::products::BATCH;
use super::{Errors, Options};
use crate::MethodError;
use crate::linalg::simd::dot;
use crate::linalg::{Dependent, LeastSquares, Matrix};
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::stats::random::order_by_id;
use crate::study::{Expression, Study};

pub struct Group {
    pub name: String,
    /// Positions in the study.
    pub samples: Vec<usize>,
    pub expression: Expression,
    /// The given proportions, cell types × samples.
    pub start: Matrix,
}

/// The reference, then the tested groups, then any others that can be fitted.
pub fn choose(
    study: &Study,
    options: &Options,
    notices: &mut Vec<Notice>,
) -> Result<Vec<Group>, MethodError> {
    let design = &study.design;
    let Some(levels) = &design.groups else {
        return Err(MethodError::Unsuitable(format!(
            "SCADIE compares groups, and {} is a number",
            design.variable
        )));
    };
    let mut order = order_by_id(&levels.factor.levels);
    order.order_by_key(|&level| (level != levels.reference, Some(level) != levels.tested));
    let mut groups = Vec::new();
    for (position, level) in order.into_iter().enumerate() {
        let inside = |&sample: &usize| design.in_stratum(sample);
        let mut samples: Vec<usize> = levels.factor.members(level).filter(inside).collect();
        if options.errors != Errors::PairedJackknife {
            samples.order_by_key(|&sample| &study.samples[sample]);
        }
        let group = Group {
            name: levels.factor.levels[level].clone(),
            expression: study.expression.select_samples(&samples),
            start: study.proportions.select_rows(&samples).transposed(),
            samples,
        };
        match group.obstacle(&study.cell_types) {
            None => groups.push(group),
            Some(obstacle) if position < 2 || levels.tested.is_none() => {
                return Err(MethodError::Unsuitable(format!("{obstacle}; merge cell types or drop one")));
            }
            Some(obstacle) => {
                notices.push(Notice::info(format!("{obstacle}, so it is left out of the fit.")))
            }
        }
    }
    Ok(groups)
}

/// The cell types that some sample has, given proportions as cell types × samples.
pub fn present(proportions: &Matrix) -> Vec<usize> {
    (0..proportions.rows()).filter(|&k| proportions.row(k).iter().any(|&share| share > 0.0)).collect()
}

impl Group {
    fn obstacle(&self, cell_types: &[String]) -> Option<String> {
        let (name, types) = (&self.name, present(&self.start));
        if self.samples.len() <= types.len() {
            let samples = count(self.samples.len(), "sample");
            return Some(format!(
                "SCADIE needs more samples than cell types in each group, and {name:?} has {samples} for {}",
                count(cell_types.len(), "cell type")
            ));
        }
        let Dependent(tied) = LeastSquares::factor(&self.start.select_rows(&types)).err()?;
        let tied = list(tied.iter().map(|&j| &cell_types[types[j]]));
        Some(format!("In group {name:?} the proportions of {tied} are tied to one another"))
    }

    /// The group's values, a row for each sample, with each gene multiplied by its `factor`.
    pub fn pack(&self, factors: &[f64], progress: &Progress) -> Result<Panel, Cancelled> {
        let samples = self.samples.len();
        let scratch = || vec![0.0; samples];
        Panel::build(
            factors.len().div_ceil(WIDTH),
            samples.next_multiple_of(BATCH),
            progress,
            scratch,
            |values, block, out| {
                for (lane, factor) in factors[block * WIDTH..].iter().take(WIDTH).enumerate() {
                    self.expression.read(block * WIDTH + lane, values);
                    out.chunks_exact_mut(WIDTH)
                        .zip(&*values)
                        .for_each(|(row, value)| row[lane] = value * factor);
                }
            },
        )
    }
}

/// What unconstrained least squares in each group says about precision.
pub struct Noise {
    /// Each gene's residual standard deviation; 0 if the proportions explain it completely.
    pub deviations: Vec<f64>,
    /// The variance of a level for a deviation of 1, groups × cell types; NaN for an absent type.
    pub variances: Matrix,
    pub degrees_of_freedom: usize,
}

/// Residuals this much smaller than the values are rounding.
const ROUNDING: f64 = 1e-12;

impl Noise {
    /// `proportions` has each group's, as cell types × samples.
    pub fn measure(
        groups: &[Group],
        proportions: &[&Matrix],
        progress: &Progress,
    ) -> Result<Self, MethodError> {
        const BLOCK: usize = 64;
        let types = proportions[0].rows();
        let (mut solvers, mut variances) = (Vec::new(), Matrix::filled(groups.len(), types, f64::NAN));
        for (g, proportions) in proportions.iter().enumerate() {
            let types = present(proportions);
            let solver = LeastSquares::factor(&proportions.select_rows(&types)).map_err(|_| {
                MethodError::Unsuitable(format!(
                    "refining tied the proportions of group {:?} to one another; hold the proportions, or merge cell types",
                    groups[g].name
                ))
            })?;
            let covariance = solver.covariance();
            types.iter().enumerate().for_each(|(j, &k)| variances[(g, k)] = covariance[(j, j)]);
            solvers.push(solver);
        }
        let degrees_of_freedom: usize = solvers.iter().map(LeastSquares::residual_df).sum();
        let largest = groups.iter().map(|group| group.samples.len()).max().unwrap_or(0);
        let mut deviations = vec![0.0; groups[0].expression.genes()];
        let scratch = || (vec![0.0; BLOCK * largest], vec![0.0; BLOCK * types]);
        fill_blocks(&mut deviations, 1, BLOCK, progress, scratch, |(values, projections), genes, out| {
            for (group, solver) in groups.iter().zip(&solvers) {
                let values = group.expression.read_block(genes.clone(), values);
                let projections = &mut projections[..genes.len() * solver.coefficients()];
                solver.project(values, projections);
                let fits = values.chunks(group.samples.len()).zip(projections.chunks(solver.coefficients()));
                for (total, (values, projection)) in out.iter_mut().zip(fits) {
                    let squares = solver.residual_squares(values, projection);
                    if squares > ROUNDING.powi(2) * dot(projection, projection) {
                        *total += squares;
                    }
                }
            }
            out.iter_mut().for_each(|total| *total = (*total / degrees_of_freedom as f64).sqrt());
        })?;
        Ok(Self { deviations, variances, degrees_of_freedom })
    }
}
