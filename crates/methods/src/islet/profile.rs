//! Each subject's expected level in each cell type, rebuilt from a gene's saved fit.

use super::fit::Fitter;
use super::model::Model;
use crate::linalg::Matrix;
use crate::linalg::simd::LANES;
use crate::results::Profiler;
use crate::study::Study;

/// Which covariate is the time (NaN if none), the variance ratios, and the coefficients.
pub fn parameters<'a>(fitter: &'a Fitter) -> impl Iterator<Item = f64> + 'a {
    let time = fitter.model.time.map_or(f64::NAN, |time| time as f64);
    let coefficients =
        (0..fitter.model.frame.size).map(|j| fitter.coefficients.get(j).copied().unwrap_or(f64::NAN));
    [time].into_iter().chain(fitter.ratios.iter().copied()).chain(coefficients)
}

pub fn width(model: &Model) -> usize {
    1 + model.types + model.frame.size
}

/// Levels are held at or above 0, and are NaN for a gene that was not fitted or a cell type that a subject lacks.
pub fn profile<'a>(study: &'a Study, parameters: &'a Matrix) -> Profiler<'a> {
    let time = parameters.column(0).find(|time| time.is_finite()).map(|time| time as usize);
    let model = Model::new(study, time).expect("the study that was fitted");
    let (units, cell_types) = (model.subjects.iter().map(|(name, _)| name.clone()).collect(), model.types);
    let levels =
        move |gene, k, out: &mut [f64]| write_levels(study, &model, &parameters.row(gene)[1..], gene, k, out);
    Profiler { units, cell_types, levels: Box::new(levels) }
}

fn write_levels(study: &Study, model: &Model, parameters: &[f64], gene: usize, k: usize, out: &mut [f64]) {
    let (ratios, coefficients) = parameters.split_at(model.types);
    if ratios[0].is_nan() {
        return out.fill(f64::NAN);
    }
    let (mut fitter, mut values) = (Fitter::new(model), vec![0.0; study.samples.len()]);
    study.expression.read(gene, &mut values);
    fitter.load(&model.frame, &values);
    fitter.restore(ratios, coefficients);

    let level = |subject: usize| {
        let (samples, width) = (&model.subjects[subject].1, model.frame.size + 1);
        let row = &fitter.weighted_products[(subject / LANES * model.types + k) * width..][..width];
        let deviation = ratios[k] * fitter.weighted_residual(row).to_array()[subject % LANES];
        let total = |column: usize| {
            samples.iter().map(|&sample| model.mixture.columns[(column, sample)]).sum::<f64>()
        };
        // A cell type's own terms take the subject's mean; those of the whole tissue, their typical value.
        let multiplier = |column: usize| match model.mixture.coefficients[column].cell_type {
            Some(other) if other != k => 0.0,
            Some(_) => total(column) / total(k),
            None => model.mixture.coefficients[column].typical,
        };
        let fixed: f64 =
            coefficients.iter().enumerate().map(|(column, value)| value * multiplier(column)).sum();
        (fixed + deviation).clamp(0.0, f64::INFINITY)
    };
    out.iter_mut().enumerate().for_each(|(subject, out)| *out = level(subject));
}
