//! Tests that hold when samples differ in their noise: a step after any method's own fit.

use super::sandwich::{Sandwich, Spread};
use super::{Fits, JOINT_STATISTIC, Tests, joint_columns};
use crate::MethodError;
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Status};
use crate::stats::tails::{Student95, fisher_upper, student_two_sided};
use crate::study::{CovariateRole, MixtureModel, Study};

/// Genes in one parallel task.
const TASK: usize = 64;

/// What a method's statistic is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Statistic {
    /// t for one coefficient and F for several, on the residual variance.
    Student,
    /// F on the residual variance.
    Fisher,
    /// A likelihood ratio, on the noise that the model assumes.
    LikelihoodRatio,
}

/// Replaces a method's errors, statistics and p-values. Its estimates stay, and the FDR is left to it.
pub struct RobustTests<'a> {
    study: &'a Study,
    model: &'a MixtureModel,
    statistic: Statistic,
    /// The cell type of each test. The joint test of all follows, if there is one.
    cell_types: Vec<usize>,
    sandwich: Sandwich,
    critical: Student95,
    /// Of the variance of each cell type's test, and of the joint one.
    inflation: [f64; 2],
}

impl<'a> RobustTests<'a> {
    /// `effects` are the method's results, to be handed to [`Self::correct`] or [`Self::correct_weighted`].
    pub fn new(study: &'a Study, model: &'a MixtureModel, statistic: Statistic, effects: &Effects) -> Self {
        let cell_types: Vec<usize> =
            (0..model.tested.len()).filter(|&k| !model.tested[k].is_empty()).collect();
        let mut tests: Vec<Vec<usize>> = cell_types.iter().map(|&k| model.tested[k].clone()).collect();
        tests.extend(effects.extra(JOINT_STATISTIC).map(|_| model.all_tested().collect()));
        let critical = Student95::between(1.0, model.solver.residual_df() as f64);
        Self {
            study,
            model,
            statistic,
            cell_types,
            sandwich: Sandwich::new(&model.columns, tests),
            critical,
            inflation: [1.0; 2],
        }
    }

    /// Weights with `parameters` fitted to each gene's residuals shrink them. One cell type's test feels only
    /// about one of those for each type.
    pub fn with_fitted_weights(self, parameters: usize) -> Self {
        let inflation = |parameters: usize| 1.0 + parameters as f64 / self.model.solver.residual_df() as f64;
        Self { inflation: [parameters.min(self.cell_types.len()), parameters].map(inflation), ..self }
    }

    /// A cell type's degrees of freedom without weights.
    fn df(&self, cell_type: usize) -> f64 {
        self.cell_types.iter().position(|&k| k == cell_type).map_or(f64::NAN, |test| self.sandwich.df(test))
    }

    /// For ordinary least squares.
    pub fn correct(&self, effects: &mut Effects, progress: &Progress) -> Result<(), Cancelled> {
        self.each_gene(
            effects,
            progress,
            || (),
            |(), gene, _, response| self.study.expression.read(gene, response),
        )
    }

    /// For least squares in which `variances(gene, values, out)` gave each sample's noise; infinite leaves a sample out.
    pub fn correct_weighted(
        &self,
        effects: &mut Effects,
        progress: &Progress,
        variances: impl Fn(usize, &[f64], &mut [f64]) + Sync,
    ) -> Result<(), Cancelled> {
        let scratch = || vec![0.0; self.study.samples.len()];
        self.each_gene(effects, progress, scratch, |scales, gene, sandwich, response| {
            self.study.expression.read(gene, response);
            variances(gene, response, scales);
            scales.iter_mut().for_each(|scale| *scale = 1.0 / scale.sqrt());
            response.iter_mut().zip(&*scales).for_each(|(value, scale)| *value *= scale);
            weigh(&self.model.columns, |_| scales, sandwich);
        })
    }

    /// For a model that is not linear. `linearise(scratch, gene, slopes, residuals)` writes the residuals and
    /// what multiplies the columns, of cell types and then of main effects, all over each sample's assumed noise.
    pub fn correct_linearised<S>(
        &self,
        effects: &mut Effects,
        progress: &Progress,
        scratch: impl Fn() -> S + Sync,
        linearise: impl Fn(&mut S, usize, &mut [Vec<f64>; 2], &mut [f64]) + Sync,
    ) -> Result<(), Cancelled> {
        let scratch = || (scratch(), [(); 2].map(|()| vec![0.0; self.study.samples.len()]));
        self.each_gene(effects, progress, scratch, |(space, slopes), gene, sandwich, response| {
            linearise(space, gene, slopes, response);
            let slopes = |j: usize| &slopes[usize::from(self.model.coefficients[j].cell_type.is_none())][..];
            weigh(&self.model.columns, slopes, sandwich);
        })
    }

    fn each_gene<S>(
        &self,
        effects: &mut Effects,
        progress: &Progress,
        scratch: impl Fn() -> S + Sync,
        read: impl Fn(&mut S, usize, &mut Sandwich, &mut [f64]) + Sync,
    ) -> Result<(), Cancelled> {
        let (types, genes) = (effects.cell_types.len(), self.study.genes());
        let statistics = effects.extra(JOINT_STATISTIC);
        let tests = self.cell_types.len() + usize::from(statistics.is_some());
        let mut joint: Vec<[f64; 2]> =
            (0..genes).map(|gene| [statistics.map_or(0.0, |all| all[gene]); 2]).collect();
        let tasks = effects.estimates.chunks_mut(TASK * types).zip(joint.chunks_mut(TASK)).enumerate();
        let scratch = || {
            let (response, spreads) = (vec![0.0; self.study.samples.len()], vec![Spread::default(); tests]);
            (scratch(), self.sandwich.clone(), response, spreads)
        };
        parallel::try_for_each(
            tasks,
            scratch,
            |(space, sandwich, response, spreads), (task, (rows, joint))| {
                for ((gene, estimates), joint) in
                    (task * TASK..).zip(rows.chunks_exact_mut(types)).zip(&mut *joint)
                {
                    read(space, gene, sandwich, response);
                    let pooled = sandwich.judge(response, spreads);
                    if self.statistic != Statistic::LikelihoodRatio {
                        spreads.iter_mut().for_each(|spread| spread.variance /= pooled);
                    }
                    self.cell_types
                        .iter()
                        .zip(&*spreads)
                        .for_each(|(&k, spread)| self.widen(&mut estimates[k], spread));
                    if let Some(spread) = spreads.get(self.cell_types.len()) {
                        let statistic = joint[0] / (spread.variance * self.inflation[1]);
                        // Variance that lies in a few of the cell types also rests on fewer samples.
                        let df = spread.df * spread.numerator_df / self.model.all_tested().len() as f64;
                        *joint = [statistic, fisher_upper(statistic, spread.numerator_df, df.max(1.0))];
                    }
                }
                progress.advance(joint.len() as f64 / genes as f64)
            },
        )?;
        if let Some(first) = effects.gene_extras.iter().position(|extra| extra.name == JOINT_STATISTIC) {
            let [statistics, p_values] = [0, 1].map(|i| joint.iter().map(|pair| pair[i]).collect());
            effects.gene_extras[first..]
                .iter_mut()
                .zip(joint_columns(statistics, p_values))
                .for_each(|(old, new)| *old = new);
        }
        Ok(())
    }

    fn widen(&self, estimate: &mut Estimate, &Spread { variance, numerator_df, df }: &Spread) {
        if estimate.p_value.is_nan() {
            return;
        }
        if !variance.is_normal() {
            let (status, nan) = (Status::NoVariance, f64::NAN);
            *estimate = Estimate {
                standard_error: nan,
                lower: nan,
                upper: nan,
                statistic: nan,
                p_value: nan,
                status,
                ..*estimate
            };
            return;
        }
        let variance = variance * self.inflation[0];
        let (terms, root) = (self.study.design.tested.len(), variance.sqrt());
        estimate.standard_error *= root;
        let reach = self.critical.at(df) * estimate.standard_error;
        (estimate.lower, estimate.upper) = (estimate.effect - reach, estimate.effect + reach);
        let is_t = self.statistic == Statistic::Student && terms == 1;
        estimate.statistic /= if is_t { root } else { variance };
        estimate.p_value = match self.statistic {
            _ if is_t => student_two_sided(estimate.statistic, df),
            _ if terms == 1 => student_two_sided(estimate.statistic.sqrt(), df),
            Statistic::LikelihoodRatio => fisher_upper(estimate.statistic / terms as f64, numerator_df, df),
            _ => fisher_upper(estimate.statistic, numerator_df, df),
        };
    }
}

fn weigh<'a>(columns: &Matrix, scales: impl Fn(usize) -> &'a [f64], sandwich: &mut Sandwich) {
    for (j, weighted) in sandwich.columns.chunks_exact_mut(columns.cols()).enumerate() {
        weighted
            .iter_mut()
            .zip(columns.row(j).iter().zip(scales(j)))
            .for_each(|(to, (x, scale))| *to = x * scale);
    }
    sandwich.factor();
}

/// Least squares on the mixture, with robust errors and no FDR yet. Also gives each cell type's degrees of freedom.
pub fn robust_regression(study: &Study, progress: &Progress) -> Result<(Effects, Vec<f64>), MethodError> {
    let model = MixtureModel::new(study, CovariateRole::Shared)?;
    let fits = Fits::new(study, &model, &progress.part(0.3))?;
    let tests = Tests::new(study, &model, fits.residual_df);
    let mut effects = fits.test(study, &tests, &fits.variances(), &progress.part(0.2))?;
    let robust = RobustTests::new(study, &model, Statistic::Student, &effects);
    robust.correct(&mut effects, &progress.part(0.5))?;
    Ok((effects, (0..study.cell_types.len()).map(|k| robust.df(k)).collect()))
}

/// For estimates with a bias that no error can allow for: raises each p-value to that of [`robust_regression`],
/// and to 1 where the two differ in sign.
pub fn confirm(study: &Study, effects: &mut Effects, progress: &Progress) -> Result<(), MethodError> {
    let linear = robust_regression(study, progress)?.0.estimates;
    for (own, linear) in effects.estimates.iter_mut().zip(linear).filter(|(own, _)| !own.p_value.is_nan()) {
        let disagrees = own.effect * linear.effect < 0.0 || linear.p_value.is_nan();
        own.p_value = if disagrees { 1.0 } else { own.p_value.max(linear.p_value) };
    }
    Ok(())
}

/// What goes with the results of a test that is kept only for comparing with the literature.
pub fn uncalibrated(method: &str) -> Notice {
    Notice::warning(format!(
        "This is {method}'s test as its authors give it, whose share of false calls can be several times its FDR. \
         The default test has robust errors."
    ))
}
