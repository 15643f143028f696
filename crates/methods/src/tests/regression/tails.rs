//! Tail probabilities against R's.

use crate::stats::tails::*;

use super::support::agree;
use cellsift_testing::{Reference, Tolerance};

fn check(family: &str, tail: impl Fn(f64, f64, f64) -> f64) {
    let mut table = Reference::simulated("tails").table("tails.tsv");
    table.rows.retain(|row| row[0] == family);
    let [x, df1, df2, p] = ["x", "df1", "df2", "p"].map(|column| table.numbers(column));
    assert!(p.iter().any(|&p| p < 1e-299));
    let ours: Vec<f64> = (0..x.len()).map(|i| tail(x[i], df1[i], df2[i])).collect();
    agree(family, &ours, &p, Tolerance::Relative(1e-9));
}

#[test]
fn tails_match_r_down_to_1e_300() {
    check("normal", |z, _, _| normal_upper(z));
    check("chi_squared", |x, df, _| chi_squared_upper(x, df));
    check("student", |t, _, df| student_two_sided(t, df));
    check("student", |t, _, df| FisherTail::student(df).two_sided(-t));
    check("fisher", fisher_upper);
    check("fisher", |f, df1, df2| FisherTail::new(df1, df2).upper(f));
}

#[test]
fn shortcuts_agree_with_the_continued_fraction_everywhere() {
    let statistics: Vec<f64> = (0..4000).map(|step| f64::from(step) * 0.004_37).collect();
    let over = |tail: &dyn Fn(f64) -> f64| statistics.iter().map(|&t| tail(t)).collect::<Vec<_>>();
    for df in [1.0, 4.0, 17.3, 36.0, 188.0, 5000.0] {
        let exact = over(&|t| fisher_upper(t * t, 1.0, df));
        agree("series", &over(&|t| student_two_sided(t, df)), &exact, Tolerance::Relative(1e-10));
        for tested in [1.0, 3.0, 60.0] {
            let (table, exact) = (FisherTail::new(tested, df), over(&|t| fisher_upper(t * t, tested, df)));
            agree("table", &over(&|t| table.upper(t * t)), &exact, Tolerance::Relative(1e-10));
        }
    }
}

#[test]
fn tails_have_the_right_ends() {
    let table = FisherTail::student(12.0);
    let ends = [0.0, f64::INFINITY, f64::NAN];
    for values in [
        ends.map(|t| table.two_sided(t)),
        ends.map(|f| table.upper(f)),
        ends.map(|t| student_two_sided(t, 12.0)),
    ] {
        agree("ends", &values, &[1.0, 0.0, f64::NAN], Tolerance::Absolute(1e-12));
    }
}

#[test]
fn critical_values_match_r() {
    // qt(0.975, c(5, 30.5, 188))
    let (df, expected) = ([5.0, 30.5, 188.0], [2.570_581_835_636, 2.040_869_445_186, 1.972_662_692_381]);
    agree("exact", &df.map(student_95), &expected, Tolerance::Relative(1e-10));
    let range = Student95::between(5.0, 188.0);
    agree("interpolated", &df.map(|df| range.at(df)), &expected, Tolerance::Relative(1e-9));
}
