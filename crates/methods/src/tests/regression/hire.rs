use crate::Method::Hire;
use crate::hire::{self, Options, Parameters};
use crate::progress::Progress;
use crate::stats::correlation;
use crate::study::{DataKind, DesignRecipe, Study};

use super::support::*;
use cellsift_testing::{Reference, Tolerance};

fn methylation() -> Reference {
    Reference::simulated("sim-methylation")
}

/// With age in decades from 50, as the package was given it.
fn study() -> Study {
    let mut study = methylation().study(DataKind::Methylation, &["age"]);
    study.design.covariates[0].terms[0].values.iter_mut().for_each(|age| *age = (*age - 50.0) / 10.0);
    study
}

#[test]
fn the_packages_start_gives_its_results() {
    let (reference, study) = (methylation(), study());
    let sites = reference.expected("hire.start.genes").matrix();
    let start = Parameters {
        proportions: reference.expected("hire.start.proportions").matrix(),
        levels: sites.select_columns(&[0, 1, 2]),
        variances: sites.select_columns(&[3, 4, 5, 6]),
    };
    let effects = hire::run_from(&study, &Options::published(), start, &Progress::silent()).unwrap();

    let scalars = ["iterations", "log_likelihood", "penalised_bic"].map(|name| effects.scalar(name).unwrap());
    agree(
        "scalars",
        &scalars,
        &reference.expected("hire.scalars").numbers("value"),
        Tolerance::Relative(1e-8),
    );
    let expected = reference.expected("proportions.hire").matrix();
    agree(
        "proportions",
        effects.proportions.as_ref().unwrap().values(),
        expected.values(),
        Tolerance::Absolute(1e-7),
    );
    Comparison(reference.expected("hire"), &study, &effects)
        .field("effect", |e| e.effect, Tolerance::Absolute(1e-7))
        .field("p_value", |e| e.p_value, PROBABILITIES)
        .field("fdr", |e| e.fdr, PROBABILITIES);
}

#[test]
fn its_own_starts_find_the_true_proportions() {
    let study = methylation().study(DataKind::Methylation, &["age"]);
    for effects in [published(Hire, &study), by_default(Hire, &study)] {
        let likelihood = effects.scalar("log_likelihood").unwrap();
        assert!(likelihood >= 110_505.0, "{likelihood}");
        let found = effects.proportions.unwrap().transposed();
        for truth in study.proportions.transposed().iter_rows() {
            let best = found.iter_rows().map(|latent| correlation(latent, truth)).fold(0.0, f64::max);
            assert!(best > 0.95, "{best}");
        }
    }
}

#[test]
fn swapping_the_reference_flips_signs_only() {
    let [forward, backward] = ["control", "case"].map(|level| {
        let recipe = DesignRecipe { reference: Some(level.into()), ..recipe("group") };
        let study = methylation().study_with(DataKind::Methylation, &recipe);
        hire::run(&study, &Options { starts: 1, sites: 150, ..Options::default() }, &Progress::silent())
            .unwrap()
    });
    agree("statistic", &field(&backward, |e| -e.statistic), &field(&forward, |e| e.statistic), VALUES);
}
