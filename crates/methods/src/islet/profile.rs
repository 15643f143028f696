//! Each subject's expected level in each cell type, rebuilt from a gene's saved fit.

use super::fit::Fitter;
use super::model::Model;
use crate::linalg::Matrix;
use crate::linalg::simd::LANES;
use crate::results::Profile;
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
pub fn profile(study: &Study, gene: usize, parameters: &[f64]) -> Profile {
    let time = parameters[0].is_finite().then_some(parameters[0] as usize);
    let model = Model::new(study, time).expect("the study that was fitted");
    let units: Vec<String> = model.subjects.iter().map(|(name, _)| name.clone()).collect();
    let (ratios, coefficients) = parameters[1..].split_at(model.types);
    if ratios[0].is_nan() {
        return Profile { levels: Matrix::filled(model.types, units.len(), f64::NAN), units };
    }
    let (mut fitter, mut values) = (Fitter::new(&model), vec![0.0; study.samples.len()]);
    study.expression.read(gene, &mut values);
    fitter.load(&model.frame, &values);
    fitter.restore(ratios, coefficients);

    let level = |k: usize, subject: usize| {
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
    Profile { levels: Matrix::from_fn(model.types, units.len(), level), units }
}
