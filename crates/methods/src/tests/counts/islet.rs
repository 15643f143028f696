use std::sync::Arc;

use crate::islet::{self, MixedFit, Options};
use crate::linalg::Matrix;
use crate::progress::Progress;
use crate::results::{Effects, Status};
use crate::stats::random::stream;
use crate::study::{
    CovariateChoice, DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable,
};
use rand::RngExt;
use rand_distr::{Gamma, LogNormal, Poisson};

use super::{assert_mostly_close, first_genes};
use cellsift_testing::Tolerance::{Absolute, Relative, RelativeAbove};
use cellsift_testing::{Reference, assert_close};

fn recipe(covariates: &[&str]) -> DesignRecipe {
    let covariates =
        covariates.iter().map(|&column| CovariateChoice { column: column.into(), role: None }).collect();
    DesignRecipe {
        group: "group".into(),
        subject: Some("subject".into()),
        covariates,
        ..DesignRecipe::default()
    }
}

fn repeated(covariates: &[&str]) -> (Reference, Study) {
    let case = Reference::simulated("sim-repeated");
    let study = case.study_with(DataKind::Counts, &recipe(covariates));
    (case, study)
}

fn run(study: &Study, options: &Options) -> Effects {
    islet::run(study, options, &Progress::silent()).unwrap()
}

#[test]
fn fourteen_updates_match_the_package() {
    let (case, study) = repeated(&[]);
    let (effects, expected, genes) =
        (run(&study, &Options::published()), case.expected("islet"), case.expected("islet.genes"));
    let ours = |field: fn(&_) -> f64| expected.aligned(&study, &effects, field);
    assert_close("effect", &ours(|e| e.effect), &expected.numbers("effect"), Relative(1e-7));
    assert_close("mean", &ours(|e| e.mean_reference), &expected.numbers("mean_control"), Relative(1e-7));
    assert_mostly_close(
        "statistic",
        &ours(|e| e.statistic),
        &expected.numbers("statistic"),
        Absolute(1e-6),
        1.0,
    );
    assert_close("fdr", &ours(|e| e.fdr), &expected.numbers("fdr"), Relative(1e-5));
    let variances: Vec<f64> = expected
        .positions(&study, &effects)
        .iter()
        .map(|&at| effects.extra("subject_variance").unwrap()[at])
        .collect();
    assert_close("subject variance", &variances, &expected.numbers("subject_variance"), Relative(1e-7));
    for (ours, theirs) in
        [("residual_variance", "residual_variance"), ("twice_log_likelihood", "twice_loglik")]
    {
        assert_close(ours, effects.extra(ours).unwrap(), &genes.numbers(theirs), Relative(1e-7));
    }

    let subjects = case.expected("islet.subjects");
    for (row, at) in subjects.rows.iter().zip(subjects.positions(&study, &effects)) {
        let profile = islet::ABOUT.profile.unwrap()(&study, effects.parameters.as_ref().unwrap()).of(at / 4);
        assert_eq!(profile.units, subjects.header[2..]);
        let levels: Vec<f64> = row[2..].iter().map(|level| level.parse().unwrap()).collect();
        assert_close("profile", profile.levels.row(at % 4), &levels, RelativeAbove(1e-7, 1.0));
    }
}

#[test]
fn slopes_match_the_package() {
    let (case, study) = repeated(&["time"]);
    let (study, expected) = (first_genes(&study, 50), case.expected("islet.slope"));
    let options = Options { time: Some("time".into()), ..Options::published() };
    let effects = run(&study, &options);
    assert_mostly_close(
        "slope",
        &expected.aligned(&study, &effects, |e| e.statistic),
        &expected.numbers("statistic"),
        Absolute(1e-6),
        1.0,
    );
    let profile = islet::ABOUT.profile.unwrap()(&study, effects.parameters.as_ref().unwrap()).of(0);
    assert!(profile.levels.values().iter().all(|level| (0.0..1000.0).contains(level)));
    let refused = islet::run(&repeated(&[]).1, &options, &Progress::silent());
    assert!(refused.unwrap_err().to_string().contains("not among the covariates"));
}

#[test]
fn maximum_likelihood_gets_as_high_as_lme4() {
    let (case, study) = repeated(&[]);
    let (study, expected) = (first_genes(&study, 100), case.expected("lme4"));
    let effects = run(&study, &Options { fit: MixedFit::MaximumLikelihood, time: None });
    for (at, theirs) in expected.positions(&study, &effects).into_iter().zip(expected.numbers("twice_loglik"))
    {
        let ours = effects.extra("twice_log_likelihood").unwrap()[at / 4];
        assert!(ours > theirs - 1e-4, "gene {}: {ours} is below {theirs}", at / 4);
    }
}

#[test]
fn the_default_finds_as_many_true_changes_as_the_package() {
    let (case, study) = repeated(&[]);
    let (effects, truth) = (run(&study, &Options::default()), case.table("truth.tsv").matrix());
    let calls = || effects.estimates.iter().zip(truth.values()).filter(|(estimate, _)| estimate.fdr < 0.05);
    let (right, all) = (calls().filter(|(_, change)| **change != 0.0).count(), calls().count());
    println!("{right} true among {all} calls");
    assert!(right >= 34 && all - right <= 3, "{right} true among {all} calls");
}

/// Counts without any change, from subjects with two to four visits; `order` gives each row's sample.
fn null_study(subjects: usize, genes: usize, seed: u32, order: fn(usize, usize) -> usize) -> Study {
    let mut random = stream(seed, "subjects", subjects);
    let owners: Vec<usize> = (0..subjects).flat_map(|subject| vec![subject; 2 + subject % 3]).collect();
    let mut shares = |_| [6.0, 4.0, 3.0, 2.0].map(|shape| random.sample(Gamma::new(shape, 1.0).unwrap()));
    let shares: Vec<_> =
        owners.iter().map(&mut shares).map(|p| p.map(|x| x / p.iter().sum::<f64>())).collect();
    let mut vary = |sd: f64| random.sample(LogNormal::new(0.0, sd).unwrap());
    let means = (0..genes).map(|_| {
        let gene = 200.0 * vary(1.0);
        let levels = [(); 4].map(|()| gene * vary(0.7));
        let own: Vec<_> = (0..subjects).map(|_| levels.map(|level| level * vary(0.3))).collect();
        owners
            .iter()
            .zip(&shares)
            .map(|(&j, p)| (0..4).map(|k| p[k] * own[j][k] * vary(0.1)).sum())
            .collect::<Vec<f64>>()
    });
    let mut counts = Matrix::from_rows(owners.len(), means);
    counts.values_mut().iter_mut().for_each(|count| *count = random.sample(Poisson::new(*count).unwrap()));

    let rows: Vec<usize> = (0..owners.len()).map(|row| order(row, owners.len())).collect();
    let factor = |name: &str, label: fn(usize) -> String| Variable {
        name: name.into(),
        values: Values::Groups(Factor::from_labels(rows.iter().map(|&i| label(owners[i])))),
    };
    let variables =
        [factor("group", |j| ["control", "case"][j % 2].into()), factor("subject", |j| format!("P{j}"))];
    Study {
        expression: Expression::new(
            Arc::new(counts.select_columns(&rows)),
            (0..genes).map(|gene| format!("G{gene}")).collect(),
        ),
        kind: DataKind::Counts,
        samples: rows.iter().map(|i| format!("S{i}")).collect(),
        cell_types: ["W", "X", "Y", "Z"].map(String::from).into(),
        proportions: Matrix::from_rows(4, rows.iter().map(|&i| shares[i])),
        design: Design::comparisons(&variables, &recipe(&[])).unwrap().remove(0),
        signature_genes: None,
        reference: None,
        proportion_errors: None,
        lineages: Default::default(),
    }
}

#[test]
fn false_positives_stay_near_their_nominal_rate() {
    for subjects in [10, 30] {
        let runs =
            (1..=4).map(|seed| run(&null_study(subjects, 500, seed, |row, _| row), &Options::default()));
        let p_values: Vec<f64> =
            runs.flat_map(|effects| effects.estimates).map(|estimate| estimate.p_value).collect();
        let rate =
            |level: f64| p_values.iter().filter(|&&p| p < level).count() as f64 / p_values.len() as f64;
        println!(
            "{subjects} subjects: {} at 0.05, {} at 0.01, {} at 0.001; {} tested",
            rate(0.05),
            rate(0.01),
            rate(0.001),
            rate(1.1)
        );
        assert!((0.03..=0.065).contains(&rate(0.05)) && rate(0.01) < 0.015 && rate(1.1) == 1.0);
    }
}

#[test]
fn a_subjects_rows_need_not_be_adjacent() {
    let orders: [fn(usize, usize) -> usize; 2] = [|row, _| row, |row, rows| row * 7 % rows];
    for options in [Options::default(), Options::published()] {
        let [adjacent, scattered] = orders.map(|order| {
            run(&null_study(10, 50, 1, order), &options)
                .estimates
                .iter()
                .map(|e| e.statistic)
                .collect::<Vec<_>>()
        });
        assert_close("statistic", &scattered, &adjacent, Absolute(1e-7));
    }
}

#[test]
fn a_gene_without_noise_and_an_absent_cell_type_get_a_status() {
    let mut study = null_study(12, 20, 1, |row, _| row);
    for sample in study.design.sides().unwrap()[1].clone() {
        let row = study.proportions.row_mut(sample);
        (row[2], row[3]) = (row[2] + row[3], 0.0);
    }
    let mut values = study.expression.to_matrix();
    values
        .row_mut(0)
        .iter_mut()
        .zip(study.proportions.column(1))
        .for_each(|(value, share)| *value = 100.0 * share);
    study.expression =
        Expression::new(Arc::new(values), study.expression.gene_names().map(String::from).collect());
    let effects = run(&study, &Options::default());
    assert_eq!(
        (effects.get(0, 0).status, effects.get(1, 3).status),
        (Status::NoVariance, Status::CellTypeAbsent)
    );
    assert!(effects.of_cell_type(0).skip(1).all(|estimate| estimate.p_value.is_finite()));
}
