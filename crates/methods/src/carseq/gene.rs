//! One gene's fits and tests: the bulk start, the full model, and a reduced model for each cell type.

use super::fit::{Fitter, ZERO};
use super::model::Ties;
use crate::count_model::total;
use crate::linalg::cholesky;
use crate::results::{Estimate, Status};
use crate::stats::tails::{chi_squared_upper, fisher_upper};
use crate::study::Study;

/// Above this dispersion the likelihood can have two tops, so a reduced model is fitted from two starts.
const NOISY: f64 = 0.1;
/// A mean below this share of its partner counts as zero.
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub enum Dispersion {
    Alternated,
    /// The means keep the bulk fit's dispersion.
    UpdatedOnce,
    Given(f64),
}

impl Dispersion {
    fn start(self, otherwise: f64) -> f64 {
        if let Self::Given(dispersion) = self { dispersion } else { otherwise }
    }
}

pub struct GeneFit {
    pub dispersion: f64,
    /// The dispersion at which the means were fitted.
    pub dispersion_of_means: f64,
    pub log_likelihood: f64,
}

#[derive(Clone, Copy)]
pub struct Test {
    pub estimate: Estimate,
    pub log_ratio_error: f64,
}

impl Test {
    fn untested(status: Status) -> Self {
        Self { estimate: Estimate::untested(status), log_ratio_error: f64::NAN }
    }
}

/// Adds a test for each cell type to `out`, and leaves the full model's parameters in `fitter.full`.
pub fn test(
    fitter: &mut Fitter,
    study: &Study,
    gene: usize,
    rule: Dispersion,
    out: &mut Vec<Test>,
) -> GeneFit {
    let (model, first) = (fitter.model, out.len());
    let mut fail = |status| {
        out.extend((0..model.types).map(|_| Test::untested(status)));
        GeneFit { dispersion: f64::NAN, dispersion_of_means: f64::NAN, log_likelihood: f64::NAN }
    };
    if !fitter.read(study, gene) {
        return fail(Status::LowExpression);
    }
    let bulk_dispersion = fit_bulk(fitter, rule);
    let Some(log_likelihood) = fit(fitter, &model.full, rule) else { return fail(Status::NotConverged) };
    fitter.full.copy_from_slice(&fitter.parameters);
    let dispersion = fitter.dispersion;
    let dispersion_of_means = if let Dispersion::UpdatedOnce = rule { bulk_dispersion } else { dispersion };
    fitter.set_dispersion(dispersion_of_means);
    describe(fitter, out);

    // Refitting the dispersion multiplies the statistic by about samples / residual degrees of freedom.
    let rule = if model.holds_dispersion { Dispersion::Given(dispersion) } else { rule };
    let df = (model.compared.len() - 1) as f64;

    for (k, (ties, Test { estimate, .. })) in model.reduced.iter().zip(&mut out[first..]).enumerate() {
        let Some(ties) = ties else { continue };
        let all_zero = model.compared.iter().all(|&cell| fitter.full[model.mean(cell, k)] <= 2.0 * ZERO);
        let reduced = if all_zero {
            Some(log_likelihood)
        } else {
            fit_reduced(fitter, ties, k, dispersion_of_means, rule)
        };
        let Some(reduced) = reduced else {
            estimate.status = Status::NotConverged;
            continue;
        };
        // The dispersion maximises another objective, so the difference can fall just below zero.
        estimate.statistic = (2.0 * (log_likelihood - reduced)).max(0.0);
        estimate.p_value = match model.small_sample_df {
            Some(residual_df) => fisher_upper(estimate.statistic / df, df, residual_df),
            None => chi_squared_upper(estimate.statistic, df),
        };
    }
    GeneFit {
        dispersion,
        dispersion_of_means,
        log_likelihood: log_likelihood - fitter.counts.log_factorials(),
    }
}

/// The ordinary regression on groups and covariates. Returns its dispersion.
fn fit_bulk(fitter: &mut Fitter, rule: Dispersion) -> f64 {
    let model = fitter.model;
    fitter.parameters.fill(0.0);
    for (index, cell) in model.layout.cells.iter().enumerate() {
        let sum = |values: &[_]| total(values[cell.span.clone()].iter().copied());
        let level = sum(&fitter.counts.values) / sum(&model.layout.depth);
        fitter.parameters[model.mean(index, 0)..][..model.types].fill(level.max(ZERO));
    }
    fitter.dispersion = rule.start(NOISY);
    fitter.evaluate();
    if !matches!(rule, Dispersion::Given(_)) {
        fitter.alternate(&model.bulk, 0.0);
    }
    fitter.bulk.copy_from_slice(&fitter.parameters);
    fitter.dispersion
}

/// Returns the log-likelihood, if the fit converged.
fn fit(fitter: &mut Fitter, ties: &Ties, rule: Dispersion) -> Option<f64> {
    let weight = fitter.model.adjustment();
    let converged = if let Dispersion::Alternated = rule {
        fitter.alternate(ties, weight)
    } else {
        fitter.fit_means(ties)
    };
    if let Dispersion::UpdatedOnce = rule {
        fitter.fit_dispersion(ties, weight);
    }
    Some(fitter.log_likelihood()).filter(|value| converged && value.is_finite())
}

fn fit_reduced(fitter: &mut Fitter, ties: &Ties, k: usize, dispersion: f64, rule: Dispersion) -> Option<f64> {
    let model = fitter.model;
    let from_start = |cold: bool| {
        fitter.parameters.copy_from_slice(if cold { &fitter.bulk } else { &fitter.full });
        let tied = || model.compared.iter().map(|&cell| model.mean(cell, k));
        let pooled = tied().map(|j| fitter.parameters[j]).sum::<f64>() / model.compared.len() as f64;
        tied().for_each(|j| fitter.parameters[j] = pooled.max(ZERO));
        fitter.dispersion = rule.start(dispersion);
        fitter.evaluate();
        fit(fitter, ties, rule)
    };
    [false, true]
        .into_iter()
        .filter(|&cold| !cold || dispersion > NOISY)
        .filter_map(from_start)
        .reduce(f64::max)
}

/// Adds each cell type's means and errors, from the full fit.
fn describe(fitter: &mut Fitter, out: &mut Vec<Test>) {
    let model = fitter.model;
    let status =
        |k: usize| if model.reduced[k].is_some() { Status::OverallTest } else { Status::CellTypeAbsent };
    let first = out.len();
    out.extend((0..model.types).map(|k| Test::untested(status(k))));
    let Some(sides) = model.sides() else { return };
    let testable = || {
        (0..model.types)
            .filter(|&k| model.reduced[k].is_some())
            .map(|k| (first + k, sides.map(|cell| model.mean(cell, k))))
    };
    fitter.differentiate();

    invert_information(fitter, false);
    for (test, pair) in testable() {
        let [reference, tested] = pair.map(|j| fitter.full[j]);
        let or_zero =
            |mean: f64| if mean <= (NEGLIGIBLE * reference.max(tested)).max(2.0 * ZERO) { 0.0 } else { mean };
        let estimate = Estimate::from_means(or_zero(reference), or_zero(tested));
        let with_error = estimate.with_error(contrast_error(fitter, pair, [1.0, 1.0]), model.critical);
        out[test].estimate = Estimate { status: estimate.status, statistic: f64::NAN, ..with_error };
    }
    invert_information(fitter, true);
    for (test, pair) in testable() {
        if out[test].estimate.log2_fold_change.is_finite() {
            out[test].log_ratio_error = contrast_error(fitter, pair, pair.map(|j| 1.0 / fitter.full[j]));
        }
    }
}

/// Puts the full model's covariance in `matrices[1]`. On the log scale, means at zero count as known.
fn invert_information(fitter: &mut Fitter, log_scale: bool) {
    let (ties, [factor, inverse, _]) = (&fitter.model.full, &mut fitter.matrices);
    ties.fold(&fitter.information, factor);
    let known =
        |&(j, _): &(usize, usize)| log_scale && j >= fitter.model.covariates && fitter.full[j] <= 2.0 * ZERO;
    for (_, slot) in ties.pairs().filter(known) {
        (0..ties.size).for_each(|i| factor[i.max(slot) * ties.size + i.min(slot)] = f64::from(i == slot));
    }
    cholesky::factor(factor, ties.size);
    cholesky::inverse(factor, ties.size, inverse);
}

/// The standard error of the weighted difference of two parameters.
fn contrast_error(fitter: &Fitter, pair: [usize; 2], [a, b]: [f64; 2]) -> f64 {
    let ties = &fitter.model.full;
    let [Some(i), Some(j)] = pair.map(|parameter| ties.slots[parameter]) else { return f64::NAN };
    let covariance = |i: usize, j: usize| fitter.matrices[1][i * ties.size + j];
    (a * a * covariance(i, i) + b * b * covariance(j, j) - 2.0 * a * b * covariance(i, j)).sqrt()
}
