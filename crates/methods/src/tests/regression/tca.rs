use crate::Method::Tca;
use crate::MethodOptions;
use crate::study::{DataKind, Study};

use super::support::*;
use cellsift_testing::{Reference, Tolerance};

/// The package's weights amplify rounding from pass to pass, so these are looser than for a closed form.
const P_VALUES: Tolerance = Tolerance::Absolute(1e-4);

fn check(reference: &Reference, name: &str, study: &Study) {
    let effects = published(Tca, study);
    let scalars = reference.expected(&format!("{name}.scalars")).numbers("value");
    let ours = ["tau", "passes", "log_likelihood"].map(|name| effects.scalar(name).unwrap());
    agree("scalars", &ours, &[scalars[0], scalars[1], scalars[scalars.len() - 1]], Tolerance::Relative(1e-6));

    let comparison = Comparison(reference.expected(name), study, &effects);
    comparison.field("statistic", |e| e.statistic, Tolerance::Absolute(1e-3)).field(
        "p_value",
        |e| e.p_value,
        P_VALUES,
    );
    let genes = reference.expected(&format!("{name}.genes"));
    agree("joint", effects.extra("joint_p_value").unwrap(), &genes.numbers("joint_p_value"), P_VALUES);

    let (types, table) = (study.cell_types.len(), &comparison.0);
    let largest = |gene: usize| {
        (0..types)
            .map(|k| effects.get(gene, k))
            .fold(0.0, |all, e| e.effect.abs().max(e.mean_reference.abs()).max(all))
    };
    let rows = table.positions(study, &effects);
    let relative = |values: Vec<f64>| {
        values.iter().zip(&rows).map(|(v, row)| v / largest(row / types)).collect::<Vec<_>>()
    };
    let ours = table.aligned(study, &effects, |e| e.effect);
    agree("effect", &relative(ours), &relative(table.numbers("effect")), Tolerance::Absolute(1e-5));
    let sigma = effects.extra("sigma").unwrap();
    let close = rows
        .iter()
        .zip(table.numbers("sigma"))
        .filter(|&(&row, s)| Tolerance::Relative(1e-4).allows(sigma[row], s));
    assert!(close.count() * 100 >= 99 * rows.len());
    check_profiles(Tca, &reference.expected(&format!("{name}.tensor")), study, &effects, largest, 1e-5);

    let mut options = MethodOptions::published();
    options.tca.stray_intercept = false;
    let mended = run(Tca, study, &options);
    Comparison(reference.expected(name), study, &mended).field(
        "p_value_no_intercept",
        |e| e.p_value,
        P_VALUES,
    );
    agree(
        "joint",
        mended.extra("joint_p_value").unwrap(),
        &genes.numbers("joint_p_value_no_intercept"),
        P_VALUES,
    );
}

#[test]
fn it_matches_its_package() {
    check(&counts(), "tca", &plain_study());
    check(&counts(), "tca.covariates", &counts().study(DataKind::Counts, &["age", "batch"]));
}

#[test]
fn it_matches_its_package_on_real_counts_per_million_and_serves_the_raw_counts() {
    let Some(reference) = Reference::real("real-asd") else { return };
    let raw = reference.study(DataKind::Counts, &[]);
    let values = raw.expression.to_matrix();
    let totals: Vec<f64> = (0..values.cols()).map(|sample| values.column(sample).sum()).collect();
    check(&reference, "tca", &with_values(&raw, |_, sample, count| count / totals[sample] * 1e6));
    assert!(by_default(Tca, &raw).estimates.iter().all(|e| e.p_value > 0.0 && e.effect.is_finite()));
}

#[test]
fn by_default_no_genes_unit_matters() {
    let study = plain_study();
    let scaled = with_values(&study, |gene, _, y| y * [1e-6, 1.0, 1e7][gene % 3]);
    let [before, after] = [&study, &scaled].map(|study| field(&by_default(Tca, study), |e| e.statistic));
    agree("statistic", &after, &before, VALUES);
}
