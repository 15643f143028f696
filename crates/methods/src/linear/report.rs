//! From a gene's coefficients and their covariance to its row in each cell type.

use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{Matrix, cholesky, combine_rows};
use crate::parallel;
use crate::results::{Estimate, Extra, Profiler, Status};
use crate::stats::benjamini_hochberg;
use crate::stats::tails::{FisherTail, student_95};
use crate::study::{CovariateRole, MixtureModel, Study, mean_in_comparison};

pub const JOINT_STATISTIC: &str = "joint_statistic";

/// Student's test of each cell type's one coefficient, or the F test of its several.
pub struct Tests {
    /// Each cell type's positions among the tested coefficients.
    pub positions: Vec<Vec<usize>>,
    terms: usize,
    tail: FisherTail,
    critical: f64,
    squared: bool,
}

impl Tests {
    pub fn new(study: &Study, model: &MixtureModel, df: f64) -> Self {
        let (first, terms) = (model.all_tested().start, study.design.tested.len());
        let positions = model.tested.iter().map(|own| own.iter().map(|j| j - first).collect()).collect();
        let tail = FisherTail::new(terms as f64, df);
        Self { positions, terms, tail, critical: student_95(df), squared: false }
    }

    /// Reports F, the square of t, for a single coefficient too.
    pub fn squared(self) -> Self {
        Self { squared: true, ..self }
    }

    /// How many standard errors the 95% interval reaches.
    pub fn critical(&self) -> f64 {
        self.critical
    }

    pub fn scratch(&self) -> Vec<f64> {
        vec![0.0; self.terms * (self.terms + 1)]
    }

    /// Fills one gene's estimates. The coefficients `tested` have the covariance `variance × covariance`.
    #[inline]
    pub fn report(
        &self,
        levels: &[f64],
        tested: &[f64],
        covariance: &[f64],
        variance: f64,
        scratch: &mut [f64],
        out: &mut [Estimate],
    ) {
        let entry = |i: usize, j: usize| variance * covariance[i * tested.len() + j];
        for ((own, &level), out) in self.positions.iter().zip(levels).zip(out) {
            *out = match own[..] {
                _ if own.len() < self.terms => Estimate::untested(Status::Singular),
                [j] => self.single(level, tested[j], entry(j, j)),
                _ if variance == 0.0 => Estimate::untested(Status::NoVariance),
                _ => {
                    let (effects, block) = scratch.split_at_mut(self.terms);
                    for ((&i, effect), row) in own.iter().zip(&mut *effects).zip(block.chunks_mut(self.terms))
                    {
                        *effect = tested[i];
                        row.iter_mut().zip(own).for_each(|(to, &j)| *to = entry(i, j));
                    }
                    self.overall(effects, block)
                }
            };
        }
    }

    #[inline]
    fn single(&self, level: f64, effect: f64, variance: f64) -> Estimate {
        let estimate = change(level, effect).with_error(variance.sqrt(), self.critical);
        let t = estimate.statistic;
        Estimate {
            statistic: if self.squared { t * t } else { t },
            p_value: self.tail.two_sided(t),
            ..estimate
        }
    }

    fn overall(&self, effects: &mut [f64], covariance: &mut [f64]) -> Estimate {
        let statistic = wald(effects, covariance);
        Estimate { statistic, p_value: self.tail.upper(statistic), ..Estimate::untested(Status::OverallTest) }
    }
}

/// `b'C⁻¹b` over the number of effects. Overwrites both.
pub fn wald(effects: &mut [f64], covariance: &mut [f64]) -> f64 {
    cholesky::factor(covariance, effects.len());
    cholesky::solve_lower(covariance, effects);
    dot(effects, effects) / effects.len() as f64
}

/// A change of `effect` from `level`; a small effect keeps all its digits.
#[inline]
pub fn change(level: f64, effect: f64) -> Estimate {
    Estimate { effect, ..Estimate::from_means(level, level + effect) }
}

/// For each cell type, weights on the coefficients that give its reference level.
///
/// A numeric phenotype's reference is its mean, since its zero may lie far outside the data.
pub fn reference_levels(study: &Study, model: &MixtureModel) -> Matrix {
    let rows = (0..model.tested.len()).map(|k| model.reference_level(k));
    let mut levels = Matrix::from_rows(model.coefficients.len(), rows);
    if study.design.groups.is_none() {
        let middle = mean_in_comparison(study, &study.design.tested[0]);
        for (k, own) in model.tested.iter().enumerate() {
            own.iter().for_each(|&j| levels[(k, j)] = middle);
        }
    }
    levels
}

/// The columns of an F test of all cell types at once, from each gene's statistic.
pub fn joint_test(statistics: Vec<f64>, tested: f64, residual_df: f64) -> Vec<Extra> {
    if tested == 0.0 {
        return Vec::new();
    }
    let tail = FisherTail::new(tested, residual_df);
    let p_values = parallel::numbers(statistics.len(), || (), |(), gene| tail.upper(statistics[gene]));
    joint_columns(statistics, p_values)
}

pub fn joint_columns(statistics: Vec<f64>, p_values: Vec<f64>) -> Vec<Extra> {
    let fdr = benjamini_hochberg(&p_values);
    vec![
        Extra::new(JOINT_STATISTIC, "The F statistic for a change in any cell type.", statistics),
        Extra::new("joint_p_value", "The p-value for a change in any cell type.", p_values),
        Extra::new("joint_fdr", "The false discovery rate for a change in any cell type.", fdr),
    ]
}

/// A gene's level in each cell type and sample: what the design predicts, plus a share of the residual.
///
/// A row of `parameters` is the coefficients and then what `shares` needs. That is given those, the proportions in
/// rows and a cell type, and writes the type's share in each sample.
pub fn profiler<'a>(
    study: &'a Study,
    role: CovariateRole,
    parameters: &'a Matrix,
    shares: fn(&[f64], &Matrix, usize, &mut [f64]),
) -> Profiler<'a> {
    // The model was built once before, for the fit.
    let (model, proportions) = (MixtureModel::new(study, role), study.proportions.transposed());
    let levels = move |gene: usize, k: usize, out: &mut [f64]| {
        let Ok(model) = &model else { return out.fill(f64::NAN) };
        let (coefficients, rest) = parameters.row(gene).split_at(model.coefficients.len());
        let mut residuals = vec![0.0; out.len()];
        study.expression.read(gene, &mut residuals);
        combine_rows(coefficients, model.columns.values(), out);
        add_scaled(&mut residuals, -1.0, out);
        shares(rest, &proportions, k, out);
        out.iter_mut().zip(residuals).for_each(|(share, residual)| *share *= residual);
        let columns = model.coefficients.iter().zip(model.multipliers().iter_rows()).zip(coefficients);
        columns
            .filter(|((about, _), _)| about.cell_type == Some(k))
            .for_each(|((_, x), &b)| add_scaled(out, b, x));
    };
    Profiler { units: study.samples.clone(), cell_types: study.cell_types.len(), levels: Box::new(levels) }
}
