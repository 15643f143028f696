//! Wald tests of each cell type's coefficients.

use std::f64::consts::LN_2;

use super::glm::{Fitter, RIDGE};
use crate::linalg::cholesky;
use crate::linalg::simd::dot;
use crate::results::{Estimate, Status};
use crate::stats::tails::{NORMAL_95, chi_squared_upper, normal_two_sided};

/// Fits the gene, and adds each cell type's estimate with the standard error of its log2 fold change.
pub fn test(fitter: &mut Fitter, dispersion: f64, out: &mut Vec<(Estimate, f64)>) {
    let converged = fitter.fit(dispersion);
    let regression = fitter.regression;
    let size = regression.size;
    fitter.counts.mixed_part(dispersion, &fitter.means, &mut fitter.damping);
    fitter.update_information();
    fitter.add_ridge();
    let Fitter { coefficients, information, matrices: [inverse, block], vectors: [scaled, ..], .. } = fitter;
    cholesky::factor(information, size);
    cholesky::inverse(information, size, inverse);
    // With B = (A + λI)⁻¹, the sandwich BAB is B - λBB.
    let row = |i: usize| &inverse[i * size..][..size];
    let covariance = |i: usize, j: usize| row(i)[j] - RIDGE * dot(row(i), row(j));

    for (tested, reference) in regression.tested.iter().zip(&regression.reference_levels) {
        let (estimate, error) = match tested[..] {
            [] => (Estimate::untested(Status::CellTypeAbsent), f64::NAN),
            [j] => {
                let error = covariance(j, j).sqrt();
                (contrast(dot(reference, coefficients), coefficients[j], error), error / LN_2)
            }
            _ => {
                let df = tested.len();
                (0..df * df)
                    .for_each(|entry| block[entry] = covariance(tested[entry / df], tested[entry % df]));
                scaled.iter_mut().zip(tested).for_each(|(scaled, &j)| *scaled = coefficients[j]);
                cholesky::factor(block, df);
                cholesky::solve_lower(block, &mut scaled[..df]);
                let statistic = dot(&scaled[..df], &scaled[..df]);
                let p_value = chi_squared_upper(statistic, df as f64);
                (Estimate { statistic, p_value, ..Estimate::untested(Status::OverallTest) }, f64::NAN)
            }
        };
        out.push(match estimate.status {
            Status::CellTypeAbsent => (estimate, error),
            _ if !converged => (Estimate::untested(Status::NotConverged), f64::NAN),
            _ if !estimate.statistic.is_finite() => (Estimate::untested(Status::Singular), f64::NAN),
            _ => (estimate, error),
        });
    }
}

/// Carries a log ratio and its interval to the data's scale, holding the geometric mean of the two
/// groups fixed. So the interval excludes 0 exactly when the test rejects.
fn contrast(log_reference: f64, log_ratio: f64, error: f64) -> Estimate {
    let middle = (log_reference + log_ratio / 2.0).exp();
    let difference = |log_ratio: f64| 2.0 * middle * (log_ratio / 2.0).sinh();
    Estimate {
        effect: difference(log_ratio),
        standard_error: middle * (log_ratio / 2.0).cosh() * error,
        lower: difference(log_ratio - NORMAL_95 * error),
        upper: difference(log_ratio + NORMAL_95 * error),
        mean_reference: log_reference.exp(),
        mean_tested: (log_reference + log_ratio).exp(),
        log2_fold_change: log_ratio / LN_2,
        statistic: log_ratio / error,
        p_value: normal_two_sided(log_ratio / error),
        ..Estimate::EMPTY
    }
}
