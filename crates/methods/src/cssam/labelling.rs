//! The fit under one assignment of labels.
//!
//! Whatever does not depend on the labels is fitted once. A labelling then needs only the sums, over one group,
//! of the residuals times the proportions, and of their squares.

use crate::MethodError;
use crate::linalg::simd::{LANES, Lanes, add_scaled};
use crate::linalg::{LaneProduct, LeastSquares, Matrix};
use crate::linear::{Group, lane_dot, read_lanes, sides, zeros, zip_into};
use crate::stats::random::order_by_id;
use crate::study::{CovariateRole, DesignError, MixtureModel, Study};

/// The samples of the two groups, and the part of their model that labels do not touch.
pub struct Cohort {
    /// Of the design, only the groups and the subjects are kept in step with the samples.
    pub study: Study,
    /// Whether each sample is in the tested group.
    pub labels: Vec<bool>,
    /// With covariates or pairs there is one regression; without, one in each group.
    adjusted: bool,
    truncate: bool,
    base: LeastSquares,
    project: LaneProduct,
    predict: LaneProduct,
    /// From a projection to each cell type's level in a typical sample.
    levels: Matrix,
    read_levels: LaneProduct,
}

impl Cohort {
    pub fn new(whole: &Study, non_negative: bool) -> Result<Self, MethodError> {
        let [reference, tested] = sides(whole)?;
        let mut samples = [&reference[..], &tested[..]].concat();
        samples.sort_unstable();
        let labels = samples.iter().map(|sample| tested.contains(sample)).collect();
        let study = subset(whole, &samples);

        let terms = whole.design.terms(CovariateRole::Shared);
        let adjusted = terms.shared.len() + terms.per_cell_type.len() > whole.design.other_groups.len();
        let (base, levels) = if adjusted {
            let model = MixtureModel::new(whole, CovariateRole::Shared)?;
            let levels = (0..study.cell_types.len()).map(|k| model.reference_level(k));
            let levels = Matrix::from_rows(model.columns.rows(), levels);
            independent(&model.columns.select_columns(&samples), model.all_tested().start, &levels)
        } else {
            let types = study.cell_types.len();
            let levels = Matrix::from_fn(types, types, |i, j| f64::from(i == j));
            independent(&study.proportions.transposed(), types, &levels)
        };
        let truncate = non_negative && !adjusted && !has_negative_values(&study);
        let (project, predict) =
            (LaneProduct::new(base.basis()), LaneProduct::new(&base.basis().transposed()));
        let read_levels = LaneProduct::new(&levels);
        Ok(Self { study, labels, adjusted, truncate, base, project, predict, levels, read_levels })
    }

    pub fn residual_df(&self) -> f64 {
        let compared = (0..self.levels.rows()).filter(|&k| self.study.is_comparable(k)).count();
        self.base.residual_df() as f64 - compared as f64
    }

    pub fn labelling(&self, labels: &[bool]) -> Result<Labelling, MethodError> {
        let sides =
            [false, true].map(|side| (0..labels.len()).filter(|&i| labels[i] == side).collect::<Vec<_>>());
        // Sum over the smaller group, and over the same one whichever is the reference.
        let first = labels[order_by_id(&self.study.samples)[0]];
        let summed = usize::from(if sides[0].len() == sides[1].len() {
            first
        } else {
            sides[1].len() < sides[0].len()
        });
        let members = sides[summed].clone();
        let sums = LaneProduct::new(&self.study.proportions.select_rows(&members).transposed());
        let has = |side: &Vec<usize>, k| side.iter().any(|&sample| self.study.proportions[(sample, k)] > 0.0);
        let compared = |k| self.study.is_comparable(k) && sides.iter().all(|side| has(side, k));
        let compared: Vec<bool> = (0..self.levels.rows()).map(compared).collect();
        let model = if self.adjusted {
            self.joint_model(&members, &compared)?
        } else {
            let side = |side: usize| self.side_model(&sides[side]);
            Model::Apart([side(summed)?, side(1 - summed)?])
        };
        Ok(Labelling { members, tested_is_summed: summed == 1, sums, compared, model })
    }

    fn side_model(&self, samples: &[usize]) -> Result<Solver, MethodError> {
        let Group { present, solver, .. } = Group::new(&self.study, samples.to_vec())?;
        let share = samples.len() as f64 / self.labels.len() as f64;
        Ok(Solver::new(&solver, &present, self.levels.rows(), solver.residual_df() as f64, share))
    }

    fn joint_model(&self, members: &[usize], compared: &[bool]) -> Result<Model, MethodError> {
        let (types, samples) = (compared.len(), self.labels.len());
        let present: Vec<usize> = (0..types).filter(|&k| compared[k]).collect();
        let mut columns = Matrix::zeros(types, samples);
        for &k in &present {
            members.iter().for_each(|&sample| columns[(k, sample)] = self.study.proportions[(sample, k)]);
        }
        let coefficients = self.base.coefficients() + present.len();
        if samples <= coefficients {
            return Err(DesignError::TooFewSamples { samples, coefficients }.into());
        }
        let projections = columns.times_transposed(self.base.basis());
        let mut fitted = vec![0.0; samples];
        for &k in &present {
            self.base.fitted(projections.row(k), &mut fitted);
            add_scaled(columns.row_mut(k), -1.0, &fitted);
        }
        let confounded = |_| DesignError::Confounded {
            variables: format!("{} and the covariates", self.study.design.variable),
        };
        let solver = LeastSquares::factor(&columns.select_rows(&present)).map_err(confounded)?;
        let absorbed = self.levels.times_transposed(&projections);
        let solver = Solver::new(&solver, &present, types, (samples - coefficients) as f64, 1.0);
        Ok(Model::Together { solver, absorbed: LaneProduct::new(&absorbed) })
    }
}

fn subset(study: &Study, samples: &[usize]) -> Study {
    let mut design = study.design.clone();
    design.within = None;
    let factors = design
        .groups
        .iter_mut()
        .map(|g| &mut g.factor)
        .chain(design.subjects.iter_mut().map(|s| &mut s.factor));
    factors.for_each(|factor| factor.codes = samples.iter().map(|&sample| factor.codes[sample]).collect());
    Study {
        expression: study.expression.select_samples(samples),
        samples: samples.iter().map(|&sample| study.samples[sample].clone()).collect(),
        proportions: study.proportions.select_rows(samples),
        design,
        ..study.clone()
    }
}

/// Factors those of the first `count` columns that are independent, and turns `levels` into weights on a projection.
fn independent(columns: &Matrix, count: usize, levels: &Matrix) -> (LeastSquares, Matrix) {
    let mut kept: Vec<usize> = (0..count).collect();
    let solver = loop {
        match LeastSquares::factor(&columns.select_rows(&kept)) {
            Ok(solver) => break solver,
            Err(dependent) => _ = kept.remove(dependent.0[dependent.0.len() - 1]),
        }
    };
    let weights = solver.on_projection(&levels.select_columns(&kept));
    (solver, weights)
}

fn has_negative_values(study: &Study) -> bool {
    let mut values = vec![0.0; study.samples.len()];
    (0..study.genes()).any(|gene| {
        study.expression.read_raw(gene, &mut values);
        values.iter().fold(false, |any, &value| any | (value < 0.0))
    })
}

/// From sums of residuals times proportions to coefficients, one for each cell type.
struct Solver {
    inverse: LaneProduct,
    /// Each coefficient's variance for a residual sum of squares of 1.
    variances: Vec<f64>,
    /// The share of the samples, by which csSAM averages two groups' variances.
    share: f64,
}

impl Solver {
    /// The coefficients of `fit` are those of the cell types `present`.
    fn new(fit: &LeastSquares, present: &[usize], types: usize, df: f64, share: f64) -> Self {
        let covariance = fit.covariance();
        let position = |k| present.iter().position(|&other| other == k);
        let inverse = Matrix::from_fn(types, types, |i, j| {
            position(i).zip(position(j)).map_or(0.0, |at| covariance[at])
        });
        let variances = (0..types).map(|k| inverse[(k, k)] / df).collect();
        Self { inverse: LaneProduct::new(&inverse), variances, share }
    }

    /// Writes the coefficients, and returns what they leave of `squares`.
    #[inline]
    fn solve(&self, sums: &[Lanes], squares: Lanes, coefficients: &mut [Lanes]) -> Lanes {
        self.inverse.apply(sums, coefficients);
        (squares - lane_dot(sums, coefficients)).fast_max(Lanes::ZERO)
    }
}

enum Model {
    /// The summed group, then the other.
    Apart([Solver; 2]),
    /// `absorbed` says how much of each change the levels of the base fit already hold.
    Together { solver: Solver, absorbed: LaneProduct },
}

pub struct Labelling {
    members: Vec<usize>,
    tested_is_summed: bool,
    sums: LaneProduct,
    compared: Vec<bool>,
    model: Model,
}

impl Labelling {
    /// Whether both groups have the cell type.
    pub fn compares(&self, cell_type: usize) -> bool {
        self.compared[cell_type]
    }
}

/// One cell type under one labelling.
pub struct Difference {
    pub reference: Lanes,
    pub tested: Lanes,
    pub variance: Lanes,
    /// csSAM's: the mean of the two groups' variances, where that of their difference is the sum.
    pub pooled_variance: Lanes,
}

/// A gene in each lane, with the base fitted.
pub struct Genes<'a> {
    cohort: &'a Cohort,
    rows: Vec<f64>,
    residuals: Vec<Lanes>,
    squares: Lanes,
    levels: Vec<Lanes>,
    projection: Vec<Lanes>,
    values: [Vec<Lanes>; 2],
    by_type: [Vec<Lanes>; 3],
}

impl<'a> Genes<'a> {
    pub fn new(cohort: &'a Cohort) -> Self {
        let (samples, types) = (cohort.labels.len(), cohort.levels.rows());
        let [residuals, levels, projection] = [samples, types, cohort.base.coefficients()].map(zeros);
        let (values, by_type) = ([samples; 2].map(zeros), [types; 3].map(zeros));
        Self {
            cohort,
            rows: vec![0.0; LANES * samples],
            residuals,
            squares: Lanes::ZERO,
            levels,
            projection,
            values,
            by_type,
        }
    }

    pub fn read(&mut self, genes: std::ops::Range<usize>) {
        let [values, fitted] = &mut self.values;
        read_lanes(&self.cohort.study.expression, genes, &mut self.rows, values);
        self.cohort.project.apply(values, &mut self.projection);
        self.cohort.predict.apply(&self.projection, fitted);
        self.cohort.read_levels.apply(&self.projection, &mut self.levels);
        zip_into(&mut self.residuals, values, fitted, |value, fitted| value - fitted);
        self.squares = lane_dot(&self.residuals, &self.residuals);
    }

    /// Calls `report` for each cell type.
    #[inline]
    pub fn compare(&mut self, labelling: &Labelling, mut report: impl FnMut(usize, Difference)) {
        let (own, [sums, summed, other]) =
            (&mut self.values[0][..labelling.members.len()], &mut self.by_type);
        let mut own_squares = Lanes::ZERO;
        for (own, &sample) in own.iter_mut().zip(&labelling.members) {
            *own = self.residuals[sample];
            own_squares += *own * *own;
        }
        labelling.sums.apply(own, sums);

        let mut report = |k, summed, other, variance, pooled_variance| {
            let (reference, tested) =
                if labelling.tested_is_summed { (other, summed) } else { (summed, other) };
            report(k, Difference { reference, tested, variance, pooled_variance });
        };
        match &labelling.model {
            Model::Apart([first, second]) => {
                // The base's residuals are orthogonal to the proportions, so the other group's sums are the negative.
                let left = [
                    first.solve(sums, own_squares, summed),
                    second.solve(sums, self.squares - own_squares, other),
                ];
                let least = Lanes::splat(if self.cohort.truncate { 0.0 } else { f64::MIN });
                for (k, &level) in self.levels.iter().enumerate() {
                    let (a, b) = (left[0] * first.variances[k], left[1] * second.variances[k]);
                    let [summed, other] =
                        [level + summed[k], level - other[k]].map(|level| level.fast_max(least));
                    report(k, summed, other, a + b, a * first.share + b * second.share);
                }
            }
            Model::Together { solver, absorbed } => {
                let left = solver.solve(sums, self.squares, summed);
                absorbed.apply(summed, other);
                for (k, &level) in self.levels.iter().enumerate() {
                    let (level, variance) = (level - other[k], left * solver.variances[k]);
                    report(k, level + summed[k], level, variance, variance);
                }
            }
        }
    }
}
