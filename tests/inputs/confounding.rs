//! Columns that go with the groups, and sex as the genes show it.

use cellsift::study::check::{Finding, Remedy, findings};
use cellsift::study::dataset::DataRecipe;

use crate::support::*;

const SAMPLES: usize = 40;
const NO_REMEDY: &[Remedy] = &[];

fn is_case(sample: usize) -> bool {
    sample >= SAMPLES / 2
}

/// The findings on a study with the sheet's `column`, in which genes rise in the samples that `moved` picks.
fn check(
    (column, label): (&str, &dyn Fn(usize) -> &'static str),
    moved: impl Fn(usize) -> bool,
    is_male: impl Fn(usize) -> bool,
    covariates: &[&str],
) -> Vec<Finding> {
    let row = |name: &str, value: &dyn Fn(usize) -> usize| {
        (0..SAMPLES).fold(name.to_owned(), |row, sample| format!("{row}\t{}", value(sample))) + "\n"
    };
    let mut bulk = (0..SAMPLES).fold("gene".to_owned(), |row, sample| format!("{row}\tS{sample}")) + "\n";
    for gene in 0..300 {
        let noise = |sample: usize| (gene * 7919 + 13) * (sample * sample + 31 * sample + 7) % 101;
        bulk += &row(&format!("G{gene}"), &|i| 400 + noise(i) + if gene < 40 && moved(i) { 300 } else { 0 });
    }
    bulk += &row("XIST", &|i| if is_male(i) { i % 3 } else { 700 + i });
    bulk += &row("RPS4Y1", &|i| if is_male(i) { 900 + i } else { i % 2 });
    let line = |i: usize| format!("S{i}\t{}\t{}\n", if is_case(i) { "case" } else { "control" }, label(i));
    let sheet = format!("sample\tgroup\t{column}\n") + &(0..SAMPLES).map(line).collect::<String>();
    let (inputs, recipe) = (inputs(&[bulk.into_bytes(), sheet.into_bytes()]).unwrap(), DataRecipe::default());
    findings(&join(&inputs, &recipe), None, &recipe, &design(covariates))
}

#[track_caller]
fn assert_only(found: Vec<Finding>, words: &str, remedies: &[Remedy]) {
    assert!(found.len() == 1 && found[0].text.contains(words) && found[0].remedies == remedies, "{found:#?}");
}

fn even(sample: usize) -> bool {
    sample.is_multiple_of(2)
}

fn batch(is_second: impl Fn(usize) -> bool) -> impl Fn(usize) -> &'static str {
    move |sample| if is_second(sample) { "b" } else { "a" }
}

#[test]
fn a_column_that_goes_with_the_groups_draws_a_caution() {
    let adjust = [Remedy::AddCovariate { column: "batch".into() }];
    assert_only(check(("batch", &batch(|i| i >= 18)), |_| false, even, &[]), "nearly equals group", &adjust);
    assert_only(check(("batch", &batch(is_case)), |_| false, even, &[]), "determines group", NO_REMEDY);
    assert_eq!(check(("diagnosis", &batch(is_case)), |_| false, even, &[]), []);

    let follows = |sample: usize| is_case(sample) != sample.is_multiple_of(4);
    assert_only(check(("batch", &batch(follows)), follows, even, &[]), "moves genes", &adjust);
    assert_eq!(check(("batch", &batch(follows)), follows, even, &["batch"]), []);
    assert_eq!(check(("batch", &batch(follows)), is_case, even, &[]), []);
    assert_eq!(check(("batch", &batch(even)), even, even, &[]), []);
}

#[test]
fn sex_is_told_from_the_genes() {
    let stated = |is_male: fn(usize) -> bool| move |sample| if is_male(sample) { "M" } else { "F" };
    let swapped = check(("sex", &stated(even)), |_| false, |i| even(i) || i == 7, &[]);
    assert_only(swapped, "not the one in column sex", &[Remedy::DropSamples { samples: vec!["S7".into()] }]);

    let skewed = |sample: usize| is_case(sample) != sample.is_multiple_of(5);
    let adjust = [Remedy::AddCovariate { column: "sex".into() }];
    assert_only(check(("sex", &stated(skewed)), |_| false, skewed, &[]), "unbalanced", &adjust);
    assert_eq!(check(("sex", &stated(skewed)), |_| false, skewed, &["sex"]), []);
    assert_only(check(("batch", &batch(even)), |_| false, skewed, &[]), "the males are S0, S5", NO_REMEDY);
    assert_eq!(check(("batch", &batch(even)), |_| false, |_| false, &[]), []);
}
