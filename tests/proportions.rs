//! The estimators against the authors' packages and against known mixtures, and the composition test.

use cellsift_testing as common;

use std::sync::Arc;

use cellsift::genes::{GeneIndex, GeneMap};
use cellsift::io::Labelled;
use cellsift::linalg::Matrix;
use cellsift::progress::Progress;
use cellsift::proportions::dwls::{Dwls, Stop};
use cellsift::proportions::{
    self, Estimated, Estimator, EstimatorOptions, Mixtures, ProportionsError, agreement, composition,
};
use cellsift::stats::random::stream;
use cellsift::stats::{correlation, mean, median};
use cellsift::study::{
    Contrast, CovariateChoice, DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable,
};
use common::{Reference, Tolerance, Tsv, assert_close, with_threads};
use rand::RngExt;
use rand_distr::Gamma;

const WITH_SIGNATURE: [Estimator; 6] =
    [Estimator::Logfit, Estimator::Dwls, Estimator::Nnls, Estimator::Rpc, Estimator::Svr, Estimator::Icedt];

fn labelled(table: &Tsv) -> Labelled {
    Labelled { rows: table.ids(), columns: table.header[1..].to_vec(), values: table.matrix() }
}

fn with(estimator: Estimator) -> EstimatorOptions {
    EstimatorOptions { estimator: Some(estimator), ..EstimatorOptions::default() }
}

fn published(estimator: Estimator) -> EstimatorOptions {
    EstimatorOptions { estimator: Some(estimator), ..EstimatorOptions::published() }
}

#[derive(Clone)]
struct Case {
    bulk: Labelled,
    signature: Option<Labelled>,
    kind: DataKind,
    purity: Option<Vec<f64>>,
    map: Option<&'static GeneMap>,
}

impl Case {
    fn of(files: &Reference, bulk: &str) -> Self {
        let (bulk, signature) = (labelled(&files.table(bulk)), labelled(&files.table("signature.tsv")));
        Self { bulk, signature: Some(signature), kind: DataKind::Continuous, purity: None, map: None }
    }

    fn simulated(name: &str) -> Self {
        Self::of(&Reference::simulated(name), "bulk.tsv")
    }

    fn signature(&mut self) -> &mut Labelled {
        self.signature.as_mut().unwrap()
    }

    fn using<T>(&self, job: impl FnOnce(&Mixtures, &proportions::Reference) -> T) -> T {
        let expression = &Expression::new(Arc::new(self.bulk.values.clone()), self.bulk.rows.clone().into());
        let (samples, purity) = (&self.bulk.columns, self.purity.as_deref());
        let reference = match &self.signature {
            Some(signature) => proportions::Reference::Signature { signature, map: self.map },
            None => proportions::Reference::None,
        };
        job(&Mixtures { expression, symbols: None, samples, kind: self.kind, purity }, &reference)
    }

    fn run(&self, options: &EstimatorOptions) -> Result<Estimated, ProportionsError> {
        self.using(|mixtures, reference| {
            proportions::estimate(mixtures, reference, options, &Progress::silent())
        })
    }

    fn shares(&self, options: &EstimatorOptions) -> Matrix {
        self.run(options).unwrap().proportions.values
    }

    fn refusal(&self, options: &EstimatorOptions) -> String {
        self.run(options).unwrap_err().to_string()
    }

    /// The signature's columns and the samples, both on the signature's genes.
    fn matched(&self) -> (Matrix, Matrix) {
        let signature = self.signature.as_ref().unwrap();
        let row = |gene| self.bulk.rows.iter().position(|other| other == gene).unwrap();
        let rows: Vec<usize> = signature.rows.iter().map(row).collect();
        (signature.values.transposed(), self.bulk.values.select_rows(&rows).transposed())
    }
}

#[track_caller]
fn assert_matches(files: &Reference, name: &str, actual: &Matrix, tolerance: f64) {
    let expected = files.expected(&format!("proportions.{name}")).matrix();
    let gaps = actual.values().iter().zip(expected.values()).map(|(a, b)| (a - b).abs());
    println!("{name}: largest error {:.1e}", gaps.fold(0.0, f64::max));
    assert_close(name, actual.values(), expected.values(), Tolerance::Absolute(tolerance));
}

fn rmse(actual: &Matrix, files: &Reference) -> f64 {
    let truth = files.table("proportions.tsv").matrix();
    let squares: Vec<f64> =
        actual.values().iter().zip(truth.values()).map(|(a, b)| (a - b).powi(2)).collect();
    println!("RMSE {:.4}", mean(&squares).sqrt());
    mean(&squares).sqrt()
}

#[test]
fn signature_estimators_match_r() {
    for name in ["sim-scadie", "sim-counts"] {
        let (files, case) = (Reference::simulated(name), Case::simulated(name));
        assert_matches(&files, "nnls", &case.shares(&published(Estimator::Nnls)), 1e-8);
        assert_matches(&files, "dwls", &case.shares(&published(Estimator::Dwls)), 1e-7);
        assert_matches(&files, "rpc", &case.shares(&published(Estimator::Rpc)), 1e-7);
        // R's solver stops early: at 1e-3 for `svr` and at 1e-9 for the other two.
        assert_matches(&files, "svr", &case.shares(&published(Estimator::Svr)), 0.02);
        assert_matches(&files, "svr-tight", &case.shares(&published(Estimator::Svr)), 1e-4);
        assert_matches(&files, "svr-global", &case.shares(&with(Estimator::Svr)), 1e-4);

        let (columns, samples) = case.matched();
        let dwls = Dwls::new(&columns, Stop { absolute: 0.01, relative: 0.0, rounds: 1000 }, 1);
        let (mut long, mut scratch) = (Matrix::zeros(samples.rows(), columns.rows()), dwls.scratch());
        (0..samples.rows()).for_each(|i| assert!(dwls.solve(samples.row(i), &mut scratch, long.row_mut(i))));
        assert_matches(&files, "dwls-long", &long, 1e-7);
    }
}

#[test]
fn icedt_matches_r() {
    let files = Reference::simulated("sim-singlecell");
    let mut case = Case::of(&files, "bulk.tumour.tsv");
    // R's optimiser is accurate to about 1e-4 in each round.
    assert_matches(&files, "icedt", &case.shares(&published(Estimator::Icedt)), 5e-4);
    assert_matches(&files, "icedt-converged", &case.shares(&with(Estimator::Icedt)), 5e-5);
    case.purity = Some(files.table("samples.tumour.tsv").numbers("purity"));
    assert_matches(&files, "icedt-purity", &case.shares(&published(Estimator::Icedt)), 5e-4);
    assert_eq!(case.run(&EstimatorOptions::default()).unwrap().estimator, Estimator::Icedt);

    case.purity.as_mut().unwrap()[2] = 36.0;
    assert!(case.refusal(&with(Estimator::Icedt)).contains("T003"));
}

#[test]
fn the_defaults_recover_known_proportions() {
    let default = EstimatorOptions::default();
    assert!(
        rmse(&Case::simulated("sim-counts").shares(&default), &Reference::simulated("sim-counts")) <= 0.053
    );
    let methylation = Case { kind: DataKind::Methylation, ..Case::simulated("sim-methylation") };
    let estimated = methylation.run(&default).unwrap();
    assert_eq!(estimated.estimator, Estimator::Rpc);
    assert!(rmse(&estimated.proportions.values, &Reference::simulated("sim-methylation")) <= 0.05);
    if let Some(files) = Reference::real("real-mixture") {
        assert!(rmse(&Case::of(&files, "bulk.tsv").shares(&default), &files) <= 0.050);
    }
}

#[test]
fn units_gene_order_and_threads_do_not_matter() {
    let case = Case::simulated("sim-counts");
    let mut changed = case.clone();
    for (table, unit) in [(&mut changed.bulk, 1e-3), (changed.signature.as_mut().unwrap(), 1e4)] {
        table.rows.reverse();
        table.values = table.values.select_rows(&(0..table.rows.len()).rev().collect::<Vec<_>>());
        table.values.values_mut().iter_mut().for_each(|value| *value *= unit);
    }
    // ICeD-T reads the tumour's share off the units.
    for options in WITH_SIGNATURE[..4].iter().copied().map(with) {
        let (before, after) =
            (with_threads(1, || case.shares(&options)), with_threads(3, || changed.shares(&options)));
        assert_close(&format!("{options:?}"), after.values(), before.values(), Tolerance::Absolute(1e-5));
    }
    let rescaled = changed.run(&with(Estimator::Icedt)).unwrap();
    assert_eq!(rescaled.proportions.columns, changed.signature().columns);
}

#[test]
fn exact_mixtures_are_recovered_despite_missing_values() {
    let mut case = Case::simulated("sim-counts");
    let truth = Matrix::new(2, 6, vec![0.5, 0.2, 0.0, 0.1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.3, 0.1]);
    let Labelled { rows, values, .. } = case.signature().clone();
    case.bulk =
        Labelled { rows, columns: vec!["a".into(), "b".into()], values: values.times_transposed(&truth) };
    case.bulk.values[(3, 1)] = f64::NAN;
    let mut without = case.clone();
    without.bulk.rows[3] = "another gene".into();
    for estimator in WITH_SIGNATURE {
        let estimated = case.run(&with(estimator)).unwrap();
        let (missing, dropped) = (estimated.proportions.values.row(1), without.shares(&with(estimator)));
        assert_close(estimator.about().name, missing, dropped.row(1), Tolerance::Absolute(1e-9));
        // SVR penalises its coefficients, so it is not meant to be exact.
        if estimator == Estimator::Svr {
            continue;
        }
        let tumour = usize::from(estimator == Estimator::Icedt);
        let shares = Matrix::from_rows(6, estimated.proportions.values.iter_rows().map(|row| &row[tumour..]));
        // ICeD-T keeps every fraction above 1e-4.
        assert_close(estimator.about().name, shares.values(), truth.values(), Tolerance::Absolute(1e-3));
        assert!(estimated.fits.iter().all(|fit| fit.correlation > 0.99 && fit.relative_error < 0.05));
    }
}

#[test]
fn flawed_signatures_are_mended_or_refused() {
    let (clean, options) = (Case::simulated("sim-counts"), EstimatorOptions::default());
    let mut case = clean.clone();
    let signature = case.signature();
    signature.rows.push("G00001".into());
    signature.columns.push("B".into());
    let values = signature.values.select_columns(&[0, 1, 2, 3, 4, 5, 0]);
    signature.values = Matrix::from_rows(7, values.iter_rows().chain([&[0.0; 7][..]]));
    let mended = case.run(&options).unwrap();
    assert_eq!(mended.proportions.values, clean.shares(&options));
    assert!(
        ["G00001", "repeated columns for B"]
            .iter()
            .all(|text| format!("{:?}", mended.notices).contains(text))
    );

    case.signature().columns[6] = "B again".into();
    assert!(case.refusal(&options).contains("B and B again"));
    case.signature().values[(0, 1)] = -1.0;
    assert!(case.refusal(&options).contains("\"G00002\" in \"CD4\""));

    let mut case = clean.clone();
    case.signature().rows.iter_mut().skip(3).for_each(|gene| gene.insert(0, 'x'));
    let refusal = case.refusal(&options);
    assert!(
        ["3 of the reference's 30", "G00001", "xG"].iter().all(|text| refusal.contains(text)),
        "{refusal}"
    );

    let mut case = clean.clone();
    (0..case.bulk.rows.len()).for_each(|gene| case.bulk.values[(gene, 4)] = 0.0);
    assert!(case.refusal(&options).contains("S005"));
    assert!(Case { signature: None, ..case }.refusal(&options).contains("S005"));
    assert!(clean.refusal(&with(Estimator::Music)).contains("single cells"));
}

#[test]
fn ids_are_matched_across_versions_case_and_kinds() {
    let bulk = ["ENSG00000182378.14_PAR_Y", "ENSG00000182378.14", "ENSG00000141510.17", "Cd19", "920"];
    let wanted = ["ENSG00000182378", "CD19", "TP53", "CD4", "7157", "nothing"];
    assert_eq!(GeneIndex::new(bulk, None).pairs(&wanted), [(0, 1), (1, 3)]);
    let index = GeneIndex::new(bulk, Some(GeneMap::bundled()));
    let pairs = index.pairs(&wanted);
    assert_eq!(pairs, [(0, 1), (1, 3), (3, 4), (4, 2)]);
    assert_eq!(index.overlap(&wanted, &pairs).mapped, 2);

    let mut case = Case::simulated("sim-counts");
    let options = EstimatorOptions { choose_markers: false, ..with(Estimator::Nnls) };
    let expected = case.shares(&options);
    let known = (1..).map(|id: u32| id.to_string()).filter(|id| GeneMap::bundled().gene(id).is_some());
    for (gene, entrez) in case.signature.as_mut().unwrap().rows.iter_mut().zip(known) {
        *case.bulk.rows.iter_mut().find(|row| *row == gene).unwrap() =
            GeneMap::bundled().symbol(&entrez).unwrap().into();
        *gene = entrez;
    }
    assert!(case.using(|mixtures, reference| reference.needs_map(mixtures)));
    case.map = Some(GeneMap::bundled());
    assert_close("mapped", case.shares(&options).values(), expected.values(), Tolerance::Absolute(1e-9));
}

#[test]
fn estimators_agree_on_clean_data() {
    let (case, options) = (Case::simulated("sim-scadie"), EstimatorOptions::default());
    let (chosen, progress) = (case.run(&options).unwrap(), Progress::silent());
    let found =
        case.using(|mixtures, reference| agreement(&chosen, mixtures, reference, &options, &progress));
    let others = found.unwrap().others;
    assert_eq!(others.iter().map(|other| other.estimator).collect::<Vec<_>>(), WITH_SIGNATURE[1..]);
    assert!(
        others.iter().all(|other| other.mean_absolute_difference < 0.02 && mean(&other.correlations) > 0.95)
    );
    assert!(progress.done() > 0.999);
}

/// The mean correlation of the true types with the components, paired greedily and one to one.
fn recovery(estimated: &Matrix, truth: &Matrix) -> f64 {
    let (estimated, mut left) = (estimated.transposed(), (0..truth.cols()).collect::<Vec<_>>());
    let best = |truth: &[f64]| {
        let score = |k: usize| correlation(estimated.row(k), truth);
        left.sort_by(|&a, &b| score(a).total_cmp(&score(b)));
        score(left.pop().unwrap())
    };
    mean(&truth.transposed().iter_rows().map(best).collect::<Vec<_>>())
}

fn dirichlet(samples: usize, shapes: &[f64], seed: u32) -> Matrix {
    let mut random = stream(seed, "dirichlet", 0);
    let draws =
        Matrix::from_fn(samples, shapes.len(), |_, k| random.sample(Gamma::new(shapes[k], 1.0).unwrap()));
    Matrix::from_fn(samples, shapes.len(), |i, k| draws[(i, k)] / draws.row(i).iter().sum::<f64>())
}

#[test]
fn deconf_recovers_simulated_types_and_their_markers() {
    let (truth, mut random) = (dirichlet(50, &[2.0; 4], 1), stream(1, "profiles", 0));
    let profiles = Matrix::from_fn(800, 4, |gene, k| {
        random.random_range(20.0..60.0) * if gene % 10 == k { 20.0 } else { 1.0 }
    });
    let mut values = profiles.times_transposed(&truth);
    values.values_mut().iter_mut().for_each(|value| *value *= random.random_range(0.85..1.15));
    let names = |count: usize| (0..count).map(|i| i.to_string()).collect();
    let bulk = Labelled { rows: names(800), columns: names(50), values };
    let mut case = Case { bulk, signature: None, kind: DataKind::Continuous, purity: None, map: None };

    let estimated = with_threads(1, || case.run(&EstimatorOptions::default()).unwrap());
    let components = estimated.components.unwrap();
    assert_eq!(components.suggested, 4);
    assert!(recovery(&estimated.proportions.values, &truth) > 0.95);
    for markers in components.markers {
        let cell_type = |at: usize| markers[at].gene.parse::<usize>().unwrap() % 10;
        assert!((0..10).all(|at| cell_type(at) == cell_type(0)));
    }

    let reversed: Vec<usize> = (0..50).rev().collect();
    case.bulk.columns.reverse();
    case.bulk.values = case.bulk.values.select_columns(&reversed);
    let again = with_threads(3, || case.shares(&EstimatorOptions::default()));
    assert_eq!(again.select_rows(&reversed), estimated.proportions.values);
}

#[test]
fn deconf_recovers_three_real_tissues() {
    let Some(files) = Reference::real("real-mixture") else { return };
    let (case, truth) =
        (Case { signature: None, ..Case::of(&files, "bulk.tsv") }, files.table("proportions.tsv").matrix());
    let run =
        |seed| recovery(&case.shares(&EstimatorOptions { seed, ..EstimatorOptions::default() }), &truth);
    let mut recoveries: Vec<f64> = (1..=10).map(run).collect();
    println!("deconf: {recoveries:.3?}");
    assert!(median(&mut recoveries) >= 0.95);
}

/// A study of `proportions` in which sample `i` has group `i % groups` and subject `subject(i)`.
fn study_of(proportions: Matrix, groups: usize, subject: fn(usize) -> usize, recipe: &DesignRecipe) -> Study {
    let samples = proportions.rows();
    let factor = |name: &str, code: &dyn Fn(usize) -> usize| Variable {
        name: name.into(),
        values: Values::Groups(Factor::from_labels((0..samples).map(|i| code(i).to_string()))),
    };
    let age = Variable {
        name: "age".into(),
        values: Values::Numbers((0..samples).map(|i| (i * i % 17) as f64).collect()),
    };
    let variables = [factor("group", &|i| i % groups), factor("subject", &subject), age];
    Study {
        expression: Expression::new(Arc::new(Matrix::zeros(0, samples)), [].into()),
        kind: DataKind::Counts,
        samples: (0..samples).map(|i| i.to_string()).collect(),
        cell_types: (0..proportions.cols()).map(|k| k.to_string()).collect(),
        proportions,
        design: Design::comparisons(&variables, recipe).unwrap().remove(0),
        signature_genes: None,
        reference: None,
        proportion_errors: None,
        lineages: Default::default(),
    }
}

fn comparing(column: &str) -> DesignRecipe {
    DesignRecipe { group: column.into(), ..DesignRecipe::default() }
}

#[test]
fn the_composition_test_keeps_its_false_positive_rate() {
    const DRAWS: u32 = 2000;
    let adjusted = DesignRecipe {
        covariates: vec![CovariateChoice { column: "age".into(), role: None }],
        ..comparing("group")
    };
    let by_subject = DesignRecipe { subject: Some("subject".into()), ..comparing("group") };
    let overall = DesignRecipe { contrast: Contrast::AnyLevel, ..comparing("group") };
    let alone: fn(usize) -> usize = |i| i;
    let designs = [
        ("tiny", 6, 2, alone, comparing("group")),
        ("adjusted", 40, 2, alone, adjusted),
        ("numeric", 30, 2, alone, comparing("age")),
        ("three groups", 30, 3, alone, overall),
        ("paired", 24, 2, |i| i / 2, by_subject.clone()),
        ("repeated", 36, 2, |i| i % 12, by_subject),
    ];
    for (name, samples, groups, subject, recipe) in designs {
        let (mut overall, mut each) = (0.0, 0.0);
        for seed in 0..DRAWS {
            // The rarest type is often 0, and samples resemble others of their subject.
            let [own, shared] =
                [0, DRAWS].map(|offset| dirichlet(samples, &[9.0, 5.0, 3.0, 2.0, 1.0, 0.3], seed + offset));
            let share = |i: usize, k: usize| {
                Some(own[(i, k)] + shared[(subject(i), k)]).filter(|&p| p > 0.02).unwrap_or(0.0)
            };
            let shares =
                Matrix::from_fn(samples, 6, |i, k| share(i, k) / (0..6).map(|k| share(i, k)).sum::<f64>());
            let test = composition::test(&study_of(shares, groups, subject, &recipe)).unwrap();
            overall += f64::from(test.p_value < 0.05) / f64::from(DRAWS);
            each += test.cell_types.iter().filter(|share| share.p_value < 0.05).count() as f64
                / f64::from(6 * DRAWS);
        }
        println!("{name}: {overall:.3} overall, {each:.3} for each type");
        // Three standard errors of 2,000 draws.
        assert!((overall - 0.05).abs() < 0.015 && (each - 0.05).abs() < 0.015, "{name}: {overall}, {each}");
    }
}

#[test]
fn the_composition_test_finds_a_shift() {
    let (control, case) = (dirichlet(40, &[12.0, 12.0, 16.0], 1), dirichlet(40, &[6.0, 18.0, 16.0], 2));
    let shares = Matrix::from_fn(40, 4, |i, k| if k == 3 { 0.0 } else { [&control, &case][i % 2][(i, k)] });
    let test = composition::test(&study_of(shares, 2, |i| i, &comparing("group"))).unwrap();
    let [fell, rose, same, absent] = &test.cell_types[..] else { panic!("four cell types") };
    assert!(
        test.p_value < 1e-5
            && fell.fdr < 1e-3
            && rose.fdr < 1e-3
            && same.fdr > 0.05
            && absent.p_value.is_nan()
    );
    assert!((fell.means[0] - 0.3).abs() < 0.05 && (fell.means[1] - 0.15).abs() < 0.05);
    assert!((fell.difference.unwrap() - (fell.means[1] - fell.means[0])).abs() < 1e-12);
}
