//! What the unit tests share.

use cellsift_simulate::Scenario;
use cellsift_testing::studies::{Known, with_values};

use super::Options;
use super::design::Design;
use super::fitter::Fitter;
use super::gene::Gene;
use super::layout::Layout;
use super::learn::learn;
use super::link::Link;
use super::search::Search;
use crate::linalg::vectors::Vectors;
use crate::progress::Progress;
use crate::stats::mean;
use crate::study::{DataKind, Study};

/// Checks a `slope` against the central difference of `value` about zero.
#[track_caller]
pub fn assert_slope(slope: f64, mut value: impl FnMut(f64) -> f64) {
    const STEP: f64 = 1e-4;
    let numeric = (value(STEP) - value(-STEP)) / (2.0 * STEP);
    assert!((slope - numeric).abs() < 1e-4 * (1.0 + numeric.abs()), "{slope} against {numeric}");
}

/// Visits the working fits of the first `genes` of a study of three cell types, in which many genes change.
pub fn for_each_gene(link: Link, genes: usize, mut visit: impl FnMut(&Gene, &Search)) {
    with_design(link, |design| Fitter::new(Vectors::widest(), design, genes).answer(0..genes, &mut visit));
}

/// Gives `work` that study's design, with its learned priors.
pub fn with_design(link: Link, work: impl FnOnce(&Design)) {
    let scenario =
        Scenario { genes: 300, cell_types: Some(3), changed: 0.2, ..Scenario::named("base").unwrap() };
    let mut study = Known::simulated(&scenario.with_group_size(30)).study;
    if link == Link::Logit {
        let mut values = study.expression.to_matrix();
        for row in values.values_mut().chunks_exact_mut(study.samples.len()) {
            let level = mean(row);
            row.iter_mut().for_each(|value| *value /= *value + 2.0 * level);
        }
        study = Study { kind: DataKind::Methylation, ..with_values(&study, values) };
    }
    let mut layout = Layout::new(&study);
    let priors = learn(&mut layout, &Options::default(), &Progress::silent()).unwrap();
    work(&Design::new(&layout, &priors));
}
