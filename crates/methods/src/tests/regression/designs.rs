//! The design layer, through the methods, against R's `lm` (see `tests/reference/sim-counts/designs.R`).

use crate::Method;
use crate::results::{Estimate, Status};
use crate::study::*;

use super::support::*;

const METHODS: [Method; 7] =
    [Method::Toast, Method::Celldmc, Method::Lrcde, Method::Cssam, Method::Cedar, Method::Tca, Method::Unico];

/// Adds the columns "pair", which joins the n-th control to the n-th case, and "site", which alternates by pair.
pub fn study_of(recipe: &DesignRecipe) -> Study {
    let mut variables = counts().variables();
    let groups = variables[0].as_factor().codes;
    let pairs = || (0..groups.len()).map(|i| groups[..=i].iter().filter(|&&g| g == groups[i]).count());
    let column = |name: &str, factor| Variable { name: name.into(), values: Values::Groups(factor) };
    variables.push(column("pair", Factor::from_labels(pairs().map(|pair| format!("P{pair}")))));
    variables.push(column("site", Factor::from_labels(pairs().map(|pair| ["south", "north"][pair % 2]))));
    Study { design: Design::comparisons(&variables, recipe).unwrap().remove(0), ..plain_study() }
}

fn covariate(column: &str, role: CovariateRole) -> CovariateChoice {
    CovariateChoice { column: column.into(), role: Some(role) }
}

fn recipes() -> [(&'static str, DesignRecipe); 6] {
    let batch = |contrast| DesignRecipe { reference: Some("a".into()), contrast, ..recipe("batch") };
    let within = Some(Stratum { column: "site".into(), level: "north".into() });
    let paired = DesignRecipe { subject: Some("pair".into()), ..recipe("group") };
    let both = vec![covariate("age", CovariateRole::PerCellType), covariate("batch", CovariateRole::Shared)];
    let age = vec![covariate("age", CovariateRole::Shared)];
    [
        ("three_groups", batch(Contrast::Level("c".into()))),
        ("overall", DesignRecipe { covariates: age, ..batch(Contrast::AnyLevel) }),
        ("within", DesignRecipe { within: within.clone(), ..recipe("group") }),
        ("paired", paired.clone()),
        ("paired_within", DesignRecipe { within, ..paired }),
        ("both_roles", DesignRecipe { covariates: both, ..recipe("group") }),
    ]
}

#[test]
fn every_kind_of_design_matches_lm() {
    for (name, recipe) in recipes() {
        let (study, mut expected) = (study_of(&recipe), counts().expected("designs"));
        expected.rows.retain(|row| row[0] == name);
        Comparison(expected, &study, &plain(Method::Celldmc, &study))
            .field("effect", |e| e.effect, VALUES)
            .field("lower", |e| e.lower, VALUES)
            .field("p_value", |e| e.p_value, PROBABILITIES);
    }
}

#[test]
fn pairs_nested_in_a_stratum_give_the_means_of_that_stratum_alone() {
    let study = study_of(&recipes()[4].1);
    let inside = study.design.sides().unwrap().concat();
    let elsewhere =
        with_values(&study, |_, sample, y| if inside.contains(&sample) { y } else { 3.0 * y + 50.0 });
    let [before, after] = [&study, &elsewhere].map(|study| by_default(Method::Celldmc, study));
    agree("means", &field(&after, |e| e.mean_reference), &field(&before, |e| e.mean_reference), VALUES);
}

#[test]
fn a_numeric_phenotype_has_its_reference_at_its_mean() {
    let study = study_of(&recipe("age"));
    let mut shifted = study.clone();
    shifted.design.tested[0].values.iter_mut().for_each(|age| *age += 1900.0);
    let [before, after] = [&study, &shifted].map(|study| by_default(Method::Toast, study));
    agree("levels", &field(&after, |e| e.mean_reference), &field(&before, |e| e.mean_reference), VALUES);
}

#[test]
fn a_cell_type_absent_from_one_group_leaves_the_others_tested() {
    for side in 0..2 {
        let mut study = plain_study();
        study.expression = study.expression.select_genes(&(0..60).collect::<Vec<_>>());
        for &sample in &study.design.sides().unwrap()[side] {
            let row = study.proportions.row_mut(sample);
            row[0] += std::mem::take(&mut row[1]);
        }
        for method in METHODS {
            let effects = by_default(method, &study);
            assert!(effects.of_cell_type(1).all(|e| e.status == Status::CellTypeAbsent), "{method:?}");
            for k in [0, 2, 5] {
                assert!(effects.of_cell_type(k).all(|e| e.effect.is_finite() && e.fdr <= 1.0), "{method:?}");
            }
        }
    }
}

#[test]
fn each_method_serves_every_design_that_it_accepts_even_for_a_lone_sparse_gene() {
    for (name, recipe) in recipes() {
        let mut study = study_of(&recipe);
        study.expression = study.expression.select_genes(&[0, 1, 2, 3, 4]);
        let mut sparse = with_values(&study, |_, sample, _| f64::from(sample == 2));
        sparse.expression = sparse.expression.select_genes(&[0]);
        for method in METHODS.into_iter().filter(|method| method.check(&study).is_ok()) {
            assert!(
                by_default(method, &study).estimates.iter().all(|e| e.fdr <= 1.0),
                "{method:?} on {name}"
            );
            for effects in [by_default(method, &sparse), published(method, &sparse)] {
                let explained = |e: &Estimate| e.p_value <= 1.0 || e.fdr <= 1.0 || e.status != Status::Ok;
                assert!(effects.estimates.iter().all(explained), "{method:?} on {name}");
            }
        }
    }
}

#[test]
fn methods_that_fit_groups_apart_ignore_the_other_samples() {
    let study = study_of(&recipes()[0].1);
    let inside = study.design.sides().unwrap().concat();
    let elsewhere = with_values(&study, |_, sample, y| if inside.contains(&sample) { y } else { y * y });
    for method in [Method::Lrcde, Method::Cssam] {
        assert_eq!(field(&plain(method, &elsewhere), |e| e.fdr), field(&plain(method, &study), |e| e.fdr));
        let [after, before] = [&elsewhere, &study].map(|study| field(&by_default(method, study), |e| e.fdr));
        agree("fdr", &after, &before, ROUNDING);
    }
}
