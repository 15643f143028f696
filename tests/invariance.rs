//! What must not matter to any method with its default options: order, names, the reference level and threads.

use cellsift_testing as common;

use std::sync::Arc;

use cellsift::linalg::Matrix;
use cellsift::methods::{Method, MethodError, MethodOptions};
use cellsift::progress::Progress;
use cellsift::results::{Effects, Estimate, Status};
use cellsift::stats::random::stream;
use cellsift::study::{
    CovariateChoice, DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable,
};
use common::{Reference, Tolerance, assert_close, with_threads};
use rand::seq::SliceRandom;

const GENES: usize = 120;
/// Reordering changes only rounding, which an iterative fit can carry as far as its stopping rule.
const REORDERED: Tolerance = Tolerance::RelativeAbove(1e-4, 1.0);

/// A study in parts that can be reordered.
#[derive(Clone)]
struct Case {
    study: Study,
    variables: Vec<Variable>,
    recipe: DesignRecipe,
}

impl Case {
    /// A reference study that `method` can serve, with as many covariates as it takes.
    fn for_method(method: Method) -> Self {
        let about = method.about();
        let (name, kind, covariates): (_, _, &[&str]) = if about.needs_subjects {
            ("sim-repeated", DataKind::Counts, &[])
        } else if about.kinds.contains(&DataKind::Counts) {
            ("sim-counts", DataKind::Counts, &["age"])
        } else {
            ("sim-methylation", DataKind::Methylation, &[])
        };
        let covariates = covariates.iter().filter(|_| about.covariates.is_some());
        let recipe = DesignRecipe {
            group: "group".into(),
            reference: Some("control".into()),
            covariates: covariates
                .map(|&column| CovariateChoice { column: column.into(), role: None })
                .collect(),
            subject: about.needs_subjects.then(|| "subject".into()),
            ..DesignRecipe::default()
        };
        let reference = Reference::simulated(name);
        let mut study = reference.study_with(kind, &recipe);
        study.expression = study.expression.select_genes(&Vec::from_iter(0..GENES));
        Self { study, variables: reference.variables(), recipe }
    }

    fn run(&self, method: Method, progress: &Progress) -> Result<Effects, MethodError> {
        let design = Design::comparisons(&self.variables, &self.recipe)?.remove(0);
        method.run(&Study { design, ..self.study.clone() }, &MethodOptions::default(), progress)
    }

    fn fit(&self, method: Method) -> Effects {
        self.run(method, &Progress::silent()).unwrap()
    }

    fn reordered(&self, genes: &[usize], samples: &[usize], types: &[usize]) -> Self {
        let pick = |names: &[String], order: &[usize]| order.iter().map(|&i| names[i].clone()).collect();
        let variable = |variable: &Variable| {
            let values = match &variable.values {
                Values::Numbers(values) => Values::Numbers(samples.iter().map(|&i| values[i]).collect()),
                Values::Groups(f) => {
                    Values::Groups(Factor::from_labels(samples.iter().map(|&i| &f.levels[f.codes[i]])))
                }
            };
            Variable { name: variable.name.clone(), values }
        };
        let study = Study {
            expression: self.study.expression.select_genes(genes).select_samples(samples),
            samples: pick(&self.study.samples, samples),
            cell_types: pick(&self.study.cell_types, types),
            proportions: self.study.proportions.select_rows(samples).select_columns(types),
            ..self.study.clone()
        };
        Self { study, variables: self.variables.iter().map(variable).collect(), recipe: self.recipe.clone() }
    }
}

fn column(estimates: &[Estimate], field: impl Fn(&Estimate) -> f64) -> Vec<f64> {
    estimates.iter().map(field).collect()
}

#[track_caller]
fn assert_same(actual: &[Estimate], expected: &[Estimate], sign: f64, tolerance: Tolerance) {
    assert!(expected.iter().any(|estimate| estimate.fdr.is_finite()));
    // In standard errors where there are any, so that one tolerance serves every scale.
    let unit = |e: &Estimate| if e.standard_error > 0.0 { e.standard_error } else { e.effect.abs().max(1.0) };
    let scaled = |of: &[Estimate], sign: f64| {
        Vec::from_iter(of.iter().zip(expected).map(|(e, by)| sign * e.effect / unit(by)))
    };
    assert_close("effect", &scaled(actual, sign), &scaled(expected, 1.0), tolerance);
    assert_close("p", &column(actual, |e| e.p_value.ln()), &column(expected, |e| e.p_value.ln()), tolerance);
    assert_close("fdr", &column(actual, |e| e.fdr), &column(expected, |e| e.fdr), tolerance);
}

fn order_does_not_matter(method: Method) {
    let case = Case::for_method(method);
    let expected = case.fit(method);
    for seed in 0..2 {
        let [genes, samples, types] =
            [GENES, case.study.samples.len(), case.study.cell_types.len()].map(|count| {
                let mut order = Vec::from_iter(0..count);
                order.shuffle(&mut stream(seed, "order", count));
                order
            });
        let actual = case.reordered(&genes, &samples, &types).fit(method);
        let mut original = Vec::new();
        for &gene in &genes {
            let position = |name| expected.cell_types.iter().position(|other| other == name).unwrap();
            original.extend(actual.cell_types.iter().map(|name| *expected.get(gene, position(name))));
        }
        assert_same(&actual.estimates, &original, 1.0, REORDERED);
    }
}

fn names_and_threads_do_not_matter(method: Method) {
    let mut case = Case::for_method(method);
    let expected = with_threads(1, || case.fit(method));
    assert_same(
        &with_threads(3, || case.fit(method)).estimates,
        &expected.estimates,
        1.0,
        Tolerance::Absolute(0.0),
    );

    let awkward = ["Macrophage", "CD4", "CD4mem", "CD4+ T", "group", "B"];
    case.study.cell_types.iter_mut().zip(awkward).for_each(|(name, awkward)| *name = awkward.into());
    assert_same(&case.fit(method).estimates, &expected.estimates, 1.0, REORDERED);
}

fn swapping_the_reference_flips_signs_only(method: Method) {
    let mut case = Case::for_method(method);
    let expected = case.fit(method).estimates;
    case.recipe.reference = Some("case".into());
    let actual = case.fit(method).estimates;
    assert_same(&actual, &expected, -1.0, REORDERED);
    // As a share of the two means, since the log of a mean near zero is all rounding.
    let share = |log2: f64| (log2 * std::f64::consts::LN_2 / 2.0).tanh();
    let flipped = column(&actual, |e| share(-e.log2_fold_change));
    assert_close("fold change", &flipped, &column(&expected, |e| share(e.log2_fold_change)), REORDERED);
}

fn a_cell_type_absent_from_one_group_spares_the_rest(method: Method) {
    let mut case = Case::for_method(method);
    for sample in case.study.design.sides().unwrap()[1].clone() {
        let row = case.study.proportions.row_mut(sample);
        let rest = 1.0 - std::mem::take(&mut row[0]);
        row.iter_mut().for_each(|share| *share /= rest);
    }
    let effects = case.fit(method);
    if method.about().needs_proportions {
        assert!(effects.of_cell_type(0).all(|e| e.status == Status::CellTypeAbsent && e.fdr.is_nan()));
    }
    assert!(effects.of_cell_type(1).filter(|e| e.fdr.is_finite()).count() > GENES * 9 / 10);
}

fn awkward_genes_get_a_value_or_a_reason(method: Method) {
    let mut case = Case::for_method(method);
    let mut values = case.study.expression.to_matrix();
    let high = if case.study.kind == DataKind::Methylation { 1.0 } else { 1e9 };
    let cases = case.study.design.tested[0].values.clone();
    let awkward = Matrix::from_fn(3, values.cols(), |gene, i| {
        [f64::from(i == 0), cases[i] * high, f64::from(i != 1) * high][gene]
    });
    values.values_mut()[..awkward.values().len()].copy_from_slice(awkward.values());
    case.study.expression =
        Expression::new(Arc::new(values), case.study.expression.gene_names().map(Into::into).collect());

    for estimate in case.fit(method).estimates {
        let complete = (0.0..=1.0).contains(&estimate.fdr) && estimate.effect.is_finite();
        assert!(complete || estimate.status != Status::Ok, "{estimate:?}");
    }
}

fn progress_fills_and_cancel_stops(method: Method) {
    let (case, progress) = (Case::for_method(method), Progress::silent());
    case.run(method, &progress.part(0.5)).unwrap();
    assert_close("progress", &[progress.done()], &[0.5], Tolerance::Absolute(0.01));
    progress.cancel();
    assert!(matches!(case.run(method, &progress), Err(MethodError::Cancelled(_))));
}

macro_rules! for_each_method {
    ($($module:ident)*; $properties:tt) => {
        $(for_each_method!($module $properties);)*

        #[test]
        fn every_method_is_listed() {
            assert!(Method::ALL.iter().all(|method| [$(stringify!($module)),*].contains(&method.id())));
        }
    };
    ($module:ident [$($property:ident)*]) => {
        mod $module {
            $(#[test]
            fn $property() {
                super::$property(stringify!($module).parse().unwrap());
            })*
        }
    };
}

for_each_method! {
    sift toast celldmc cedar tca carseq deseq2 cssam lrcde scadie unico islet hire;
    [
        order_does_not_matter
        names_and_threads_do_not_matter
        swapping_the_reference_flips_signs_only
        a_cell_type_absent_from_one_group_spares_the_rest
        awkward_genes_get_a_value_or_a_reason
        progress_fills_and_cancel_stops
    ]
}
