//! What DESeq2 and CARseq do with designs and data that the references lack.

use std::sync::Arc;

use crate::linalg::Matrix;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::stats::random::stream;
use crate::study::{
    Contrast, DataKind, Design, DesignRecipe, Expression, Factor, Stratum, Study, Values, Variable,
};
use crate::{Method, MethodOptions};
use rand::RngExt;
use rand_distr::{Gamma, Poisson};

use cellsift_testing::Tolerance::RelativeAbove;
use cellsift_testing::{assert_close, with_threads};

const METHODS: [Method; 2] = [Method::Deseq2, Method::Carseq];
const SAMPLES: usize = 72;
const CHANGED: usize = 10;

/// Three groups of the same 24 subjects. In the first genes, cell type 0 is tripled in group b.
fn study(genes: usize, level: f64, recipe: DesignRecipe) -> Study {
    let mut random = stream(1, "counts", 0);
    let mut gamma = |shape: f64| random.sample(Gamma::new(shape, 1.0 / shape).unwrap());
    let shares = (0..SAMPLES)
        .map(|_| [gamma(2.0), gamma(2.0), gamma(2.0)])
        .map(|p| p.map(|x| x / p.iter().sum::<f64>()));
    let proportions = Matrix::from_rows(3, shares);
    let levels = Matrix::from_fn(genes, 3, |_, _| level * gamma(10.0));
    let means = Matrix::from_fn(genes, SAMPLES, |gene, i| {
        let change = |k| if gene < CHANGED && k == 0 && i % 3 == 1 { 3.0 } else { 1.0 };
        (0..3).map(|k| proportions[(i, k)] * levels[(gene, k)] * change(k)).sum::<f64>() * gamma(100.0)
    });
    let counts =
        Matrix::from_fn(genes, SAMPLES, |gene, i| random.sample(Poisson::new(means[(gene, i)]).unwrap()));
    let factor = |name: &str, label: fn(usize) -> String| Variable {
        name: name.into(),
        values: Values::Groups(Factor::from_labels((0..SAMPLES).map(label))),
    };
    let variables = [
        factor("group", |i| ["a", "b", "c"][i % 3].into()),
        factor("subject", |i| format!("P{}", i / 3)),
        factor("sex", |i| ["f", "m"][i / 3 % 2].into()),
        Variable {
            name: "dose".into(),
            values: Values::Numbers((0..SAMPLES).map(|i| [50.0, 52.0, 50.0][i % 3]).collect()),
        },
    ];
    Study {
        expression: Expression::new(Arc::new(counts), (0..genes).map(|gene| format!("G{gene}")).collect()),
        kind: DataKind::Counts,
        samples: (0..SAMPLES).map(|i| format!("S{i}")).collect(),
        cell_types: ["X", "Y", "Z"].map(String::from).into(),
        proportions,
        design: Design::comparisons(&variables, &recipe).unwrap().remove(0),
        signature_genes: None,
        reference: None,
        proportion_errors: None,
        lineages: Default::default(),
    }
}

fn b_against_a() -> DesignRecipe {
    DesignRecipe { group: "group".into(), contrast: Contrast::Level("b".into()), ..DesignRecipe::default() }
}

fn run(method: Method, study: &Study) -> Effects {
    let progress = Progress::silent();
    let effects = method.run(study, &MethodOptions::default(), &progress).unwrap();
    assert!((progress.done() - 1.0).abs() < 1e-6);
    effects
}

fn column(effects: &Effects, field: fn(&Estimate) -> f64) -> Vec<f64> {
    effects.estimates.iter().map(field).collect()
}

#[test]
fn every_design_finds_the_change_and_little_else() {
    let designs = [
        ("levels", b_against_a()),
        ("overall", DesignRecipe { contrast: Contrast::AnyLevel, ..b_against_a() }),
        ("paired", DesignRecipe { subject: Some("subject".into()), ..b_against_a() }),
        (
            "within",
            DesignRecipe {
                within: Some(Stratum { column: "sex".into(), level: "m".into() }),
                ..b_against_a()
            },
        ),
        ("numeric", DesignRecipe { group: "dose".into(), ..DesignRecipe::default() }),
    ];
    for (name, recipe) in designs {
        let study = study(300, 500.0, recipe);
        for method in METHODS.into_iter().filter(|&method| (name, method) != ("numeric", Method::Carseq)) {
            let effects = run(method, &study);
            let found = effects.of_cell_type(0).take(CHANGED).filter(|e| e.p_value < 1e-3);
            assert!(found.clone().count() >= 9, "{method:?}, {name}");
            let sound = |e: &Estimate| {
                0.0 < e.lower && e.lower < e.effect && e.effect < e.upper && e.mean_reference > 50.0
            };
            assert!(found.clone().all(|e| if name == "overall" {
                e.status == Status::OverallTest
            } else {
                sound(e)
            }));
            let nulls = &effects.estimates[3 * CHANGED..];
            let rate = nulls.iter().filter(|e| e.p_value < 0.05).count() as f64 / nulls.len() as f64;
            println!("{method:?}, {name}: {rate:.3} of unchanged rows have p < 0.05");
            assert!(rate < 0.09, "{method:?}, {name}: {rate}");
            // DESeq2's p-value is the larger of two, so it is its own that must not be too cautious.
            let own = match method {
                Method::Deseq2 => method.run(&study, &MethodOptions::plain(), &Progress::silent()).unwrap(),
                _ => effects.clone(),
            };
            let small = own.estimates[3 * CHANGED..].iter().filter(|e| e.p_value < 0.05).count();
            assert!(
                (0.02..0.09).contains(&(small as f64 / (own.estimates.len() - 3 * CHANGED) as f64)),
                "{method:?}, {name}"
            );
        }
    }
}

#[test]
fn the_reference_level_and_the_threads_change_only_signs() {
    let swapped =
        DesignRecipe { reference: Some("b".into()), contrast: Contrast::Level("a".into()), ..b_against_a() };
    for (method, level) in METHODS.into_iter().flat_map(|method| [(method, 2.0), (method, 500.0)]) {
        let one = with_threads(1, || run(method, &study(60, level, b_against_a())));
        let other = with_threads(3, || run(method, &study(60, level, swapped.clone())));
        let tolerance = RelativeAbove(1e-7, 1.0);
        assert_close("p", &column(&one, |e| e.p_value), &column(&other, |e| e.p_value), tolerance);
        assert_close("effect", &column(&one, |e| e.effect), &column(&other, |e| -e.effect), tolerance);
        assert_close("interval", &column(&one, |e| e.lower), &column(&other, |e| -e.upper), tolerance);
    }
}

#[test]
fn a_cell_type_absent_from_a_group_leaves_the_others_tested() {
    let mut study = study(30, 500.0, b_against_a());
    for sample in (1..SAMPLES).step_by(3) {
        let row = study.proportions.row_mut(sample);
        (row[1], row[2]) = (row[1] + row[2], 0.0);
    }
    for effects in METHODS.map(|method| run(method, &study)) {
        assert!(effects.of_cell_type(2).all(|e| e.status == Status::CellTypeAbsent));
        assert!(effects.of_cell_type(0).all(|e| e.p_value.is_finite()));
    }
}

#[test]
fn extreme_genes_are_tested_or_given_a_reason() {
    let study = study(40, 0.3, b_against_a());
    let mut counts = study.expression.to_matrix();
    let patterns: [fn(usize) -> f64; 6] = [
        |i| 0.1 * (i % 4) as f64,
        |i| f64::from(i == 7),
        |i| if i == 7 { 1e6 } else { 0.0 },
        |i| if i % 3 == 1 { 200.0 + i as f64 } else { 0.0 },
        |i| if i == 4 { 1e7 } else { 20.0 },
        |i| 1e9 + 1e7 * (i % 7) as f64,
    ];
    for (gene, pattern) in patterns.iter().enumerate() {
        counts.row_mut(gene).iter_mut().enumerate().for_each(|(i, count)| *count = pattern(i));
    }
    let names = study.expression.gene_names().map(String::from).collect();
    let study = Study { expression: Expression::new(Arc::new(counts), names), ..study };
    for method in METHODS {
        let effects = run(method, &study);
        assert_eq!(effects.get(0, 0).status, Status::LowExpression);
        for (row, estimate) in effects.estimates.iter().enumerate().skip(3) {
            assert!((0.0..=1.0).contains(&estimate.p_value), "{method:?}, row {row}: {estimate:?}");
        }
    }
}
