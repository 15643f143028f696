use std::sync::Arc;

use crate::linalg::Matrix;
use crate::progress::Progress;
use crate::results::{Effects, Estimate};
use crate::study::{DataKind, DesignRecipe, Expression, Study};
use crate::{Method, MethodOptions};

use cellsift_testing::{Reference, Tolerance, Tsv, assert_close};

/// Closed-form fits were saved to ten digits, but the packages invert X'X and lose a few of them.
pub const VALUES: Tolerance = Tolerance::RelativeAbove(1e-6, 1e-3);
pub const PROBABILITIES: Tolerance = Tolerance::Relative(1e-6);
pub const ROUNDING: Tolerance = Tolerance::RelativeAbove(1e-8, 1e-3);

pub fn counts() -> Reference {
    Reference::simulated("sim-counts")
}

pub fn plain_study() -> Study {
    counts().study(DataKind::Counts, &[])
}

pub fn recipe(group: &str) -> DesignRecipe {
    DesignRecipe { group: group.into(), ..DesignRecipe::default() }
}

pub fn run(method: Method, study: &Study, options: &MethodOptions) -> Effects {
    let progress = Progress::silent();
    let effects = method.run(study, options, &progress).unwrap();
    assert!(progress.done() > 0.999, "{method:?} stopped its bar at {}", progress.done());
    effects
}

pub fn published(method: Method, study: &Study) -> Effects {
    run(method, study, &MethodOptions::published())
}

pub fn by_default(method: Method, study: &Study) -> Effects {
    run(method, study, &MethodOptions::default())
}

pub fn plain(method: Method, study: &Study) -> Effects {
    run(method, study, &MethodOptions::plain())
}

pub fn field(effects: &Effects, field: fn(&Estimate) -> f64) -> Vec<f64> {
    effects.estimates.iter().map(field).collect()
}

/// The study with `value(gene, sample, old)` in place of each value.
pub fn with_values(study: &Study, mut value: impl FnMut(usize, usize, f64) -> f64) -> Study {
    let old = study.expression.to_matrix();
    let new =
        Matrix::from_fn(old.rows(), old.cols(), |gene, sample| value(gene, sample, old[(gene, sample)]));
    let names = study.expression.gene_names().map(str::to_owned).collect();
    Study { expression: Expression::new(Arc::new(new), names), ..study.clone() }
}

/// A method's results beside a table of expected ones.
pub struct Comparison<'a>(pub Tsv, pub &'a Study, pub &'a Effects);

impl Comparison<'_> {
    #[track_caller]
    pub fn field(&self, column: &str, field: impl Fn(&Estimate) -> f64, tolerance: Tolerance) -> &Self {
        agree(column, &self.0.aligned(self.1, self.2, field), &self.0.numbers(column), tolerance);
        self
    }

    #[track_caller]
    pub fn values(&self, column: &str, values: &[f64], tolerance: Tolerance) -> &Self {
        let aligned: Vec<f64> = self.0.positions(self.1, self.2).into_iter().map(|i| values[i]).collect();
        agree(column, &aligned, &self.0.numbers(column), tolerance);
        self
    }

    #[track_caller]
    pub fn extra(&self, column: &str, tolerance: Tolerance) -> &Self {
        self.values(column, self.2.extra(column).unwrap(), tolerance)
    }

    /// The four columns that every table has.
    #[track_caller]
    pub fn tests(&self) -> &Self {
        self.field("effect", |e| e.effect, VALUES)
            .field("statistic", |e| e.statistic, VALUES)
            .field("p_value", |e| e.p_value, PROBABILITIES)
            .field("fdr", |e| e.fdr, PROBABILITIES)
    }
}

/// [`assert_close`], which with `--nocapture` also shows the largest error reached.
#[track_caller]
pub fn agree(what: &str, actual: &[f64], expected: &[f64], tolerance: Tolerance) {
    let size = |expected: f64| match tolerance {
        Tolerance::Absolute(_) => 1.0,
        Tolerance::Relative(_) => expected.abs(),
        Tolerance::RelativeAbove(_, floor) => expected.abs().max(floor),
    };
    let largest = actual.iter().zip(expected).map(|(a, &e)| (a - e).abs() / size(e)).fold(0.0, f64::max);
    println!("{what}: largest error {largest:.1e} of {tolerance:?}");
    assert_close(what, actual, expected, tolerance);
}

/// Compares a method's profiles with a table that has a row for each gene and cell type, in each gene's `unit`.
#[track_caller]
pub fn check_profiles(
    method: Method,
    expected: &Tsv,
    study: &Study,
    effects: &Effects,
    unit: impl Fn(usize) -> f64,
    limit: f64,
) {
    let (types, parameters) = (study.cell_types.len(), effects.parameters.as_ref().unwrap());
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for (position, row) in expected.positions(study, effects).into_iter().zip(&expected.rows) {
        let gene = position / types;
        let profile = method.about().profile.unwrap()(study, parameters).of(gene);
        ours.extend(profile.levels.row(position % types).iter().map(|level| level / unit(gene)));
        theirs.extend(row[2..].iter().map(|level| level.parse::<f64>().unwrap() / unit(gene)));
    }
    agree("profiles", &ours, &theirs, Tolerance::Absolute(limit));
}
