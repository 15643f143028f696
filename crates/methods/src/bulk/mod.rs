//! The ordinary test of the whole tissue, which ignores cell types. See `docs/methods/bulk.md`.

mod counts;
mod genes;
mod layout;
mod logarithm;
mod moderation;
mod regression;

use self::counts::Curve;
use self::genes::{Fit, Fitter};
use self::layout::Layout;
use self::regression::Regression;
use crate::MethodError;
use crate::linalg::simd::Lanes;
use crate::linear::{TASK, change, zeros};
use crate::notice::list;
use crate::parallel;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::stats::tails::{FisherTail, student_95};
use crate::study::{DataKind, DesignError, Study};

/// The name of the one cell type in the results, and of the method in files.
const CELL_TYPE: &str = "bulk";
/// Of the moderated test, of the weights that counts get, and of the depths.
pub const CITATIONS: [&str; 3] = [
    "Smyth (2004), doi:10.2202/1544-6115.1027",
    "Law, Chen, Shi and Smyth (2014), doi:10.1186/gb-2014-15-2-r29",
    "Robinson and Oshlack (2010), doi:10.1186/gb-2010-11-3-r25",
];

/// This many genes show how the noise follows the count.
const GENES_FOR_WEIGHTS: usize = 4000;

/// Uses the study's depths. Those that allow for the mix do not suit it: give it `depth::trimmed_ratios`.
pub fn run(study: &Study, progress: &Progress) -> Result<Effects, MethodError> {
    let layout = Layout::new(study);
    check(study, &layout)?;
    let (fitter, mut precision) = (Fitter::new(&layout, study.kind), None);
    if study.kind == DataKind::Counts {
        let some = layout.expression.evenly_by_level(GENES_FOR_WEIGHTS);
        let fits = fitter.fit(&some, None, &progress.part(0.0))?.into_iter().filter(Fit::is_testable);
        precision = Curve::precision(fits.map(|fit| [fit.mean, fit.variance]).collect());
    }
    let mut fits = fitter.fit(&layout.expression, precision.as_ref(), progress)?;
    let tests = Tests::new(moderation::moderate(&mut fits), &fits, layout.tested, study.kind);
    let mut effects = Effects::empty(fits.len(), &[CELL_TYPE.to_owned()]);
    parallel::for_each(effects.estimates.chunks_mut(TASK).zip(fits.chunks(TASK)), |(estimates, fits)| {
        estimates.iter_mut().zip(fits).for_each(|(estimate, fit)| *estimate = tests.of(fit));
    });
    effects.adjust_p_values();
    Ok(effects)
}

/// Refuses a design that would not serve even a gene with all its values.
fn check(study: &Study, layout: &Layout) -> Result<(), DesignError> {
    let (mut regression, units) = (Regression::new(layout), layout.units.len());
    regression.fit(&vec![Lanes::ONE; units], &zeros(units));
    if regression.residual_df.as_array()[0] < 1.0 {
        Err(DesignError::TooFewSamples { samples: units, coefficients: layout.columns + layout.blocks.len() })
    } else if regression.explained.as_array()[0].is_nan() {
        let covariates = study.design.chosen_covariates().iter().map(|covariate| &covariate.name);
        let subjects = study.design.subjects.iter().map(|subjects| &subjects.name);
        let names = [&study.design.variable].into_iter().chain(covariates).chain(subjects);
        Err(DesignError::Confounded { variables: list(names) })
    } else {
        Ok(())
    }
}

struct Tests {
    /// For each number of residual degrees of freedom that a gene has, the tail and the reach of a 95% interval.
    by_df: Vec<Option<(FisherTail, f64)>>,
    terms: usize,
    kind: DataKind,
}

impl Tests {
    fn new(prior_df: f64, fits: &[Fit], terms: usize, kind: DataKind) -> Self {
        let mut by_df = Vec::new();
        for fit in fits.iter().filter(|fit| fit.is_testable()) {
            by_df.resize_with(by_df.len().max(fit.residual_df + 1), || None);
            let df = prior_df + fit.residual_df as f64;
            by_df[fit.residual_df].get_or_insert_with(|| (FisherTail::new(terms as f64, df), student_95(df)));
        }
        Self { by_df, terms, kind }
    }

    fn of(&self, fit: &Fit) -> Estimate {
        let Some(Some((tail, critical))) = self.by_df.get(fit.residual_df).filter(|_| fit.is_testable())
        else {
            return Estimate::untested(Status::MissingValues);
        };
        if self.terms > 1 {
            let statistic = fit.explained / (self.terms as f64 * fit.variance);
            return if fit.variance > 0.0 {
                Estimate {
                    statistic,
                    p_value: tail.upper(statistic),
                    ..Estimate::untested(Status::OverallTest)
                }
            } else {
                Estimate::untested(Status::NoVariance)
            };
        }
        let fitted =
            change(fit.reference, fit.effect).with_error(fit.unit_error * fit.variance.sqrt(), *critical);
        let fitted = Estimate { p_value: tail.two_sided(fitted.statistic), ..fitted };
        if self.kind == DataKind::Methylation { fitted } else { undo_logs(&fitted, *critical) }
    }
}

/// Geometric means and their difference, whose interval holds the midpoint of the two logs fixed.
fn undo_logs(logs: &Estimate, critical: f64) -> Estimate {
    let middle = (logs.mean_reference + logs.effect / 2.0).exp();
    let difference = |log_ratio: f64| 2.0 * middle * (log_ratio / 2.0).sinh();
    let (lower, upper) = (difference(logs.lower), difference(logs.upper));
    let means = Estimate::from_means(logs.mean_reference.exp(), logs.mean_tested.exp());
    Estimate {
        lower,
        upper,
        statistic: logs.statistic,
        p_value: logs.p_value,
        ..means.with_error((upper - lower) / (2.0 * critical), critical)
    }
}
