//! Agreement and checks: hand-made results with known answers, and a small simulated study.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use cellsift::analysis::compare::*;
use cellsift::analysis::explore::Thresholds;
use cellsift::analysis::{AnalysisError, Fit, Host, Outcome, Recipe, Session};
use cellsift::methods::Method::{self, Cedar, Celldmc, Hire, Toast};
use cellsift::progress::Progress;
use cellsift::results::{Effects, Estimate, Extra, GeneList, Status};
use cellsift::robustness::{ChanceCalls, RobustnessOptions, StableHits};
use cellsift::simulate::{Scenario, Simulation};
use cellsift::study::dataset::{FileChoices, Role};

fn simulation() -> Simulation {
    let scenario = Scenario {
        genes: 400,
        controls: 60,
        cases: 60,
        cell_types: Some(3),
        changed: 0.1,
        ..Scenario::default()
    };
    scenario.draw(&Progress::silent()).unwrap()
}

fn analysed(simulation: &Simulation) -> Session {
    let mut session = Session::new(Host::NATIVE);
    for (file, role) in
        simulation.files().into_iter().zip([Role::Expression, Role::Samples, Role::Proportions])
    {
        let choices = FileChoices { role: Some(role), ..FileChoices::default() };
        session.add_file(Rc::new(file), choices, &Progress::silent()).unwrap();
    }
    session.run(&Recipe { methods: vec![Toast, Celldmc], ..Recipe::default() }, &Progress::silent()).unwrap();
    session
}

fn text(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// 40 genes in cell types A and B. Each `(gene, cell type, fold change, p-value)` is a row, whose FDR is its
/// p-value; the others have no change and a p-value that grows from 0.5.
fn fit(method: Method, rows: &[(usize, usize, f64, f64)]) -> Fit {
    let estimate = |change: f64, p_value: f64| Estimate {
        effect: change,
        log2_fold_change: change,
        p_value,
        fdr: p_value,
        ..Estimate::EMPTY
    };
    let mut effects = Effects::empty(40, &["A".to_owned(), "B".to_owned()]);
    effects.estimates = (0..80).map(|row| estimate(0.0, 0.5 + f64::from(row) / 200.0)).collect();
    for &(gene, cell_type, change, p_value) in rows {
        effects.estimates[2 * gene + cell_type] = estimate(change, p_value);
    }
    Fit { method, effects: Arc::new(effects), seconds: 0.0 }
}

/// The genes are g0 to g39, after one that was not tested.
fn outcome_of(fits: Vec<Fit>) -> Outcome {
    static ANY: LazyLock<Outcome> =
        LazyLock::new(|| Outcome::clone(analysed(&simulation()).outcome().unwrap()));
    let mut outcome = ANY.clone();
    let ids = ["skipped".to_owned()].into_iter().chain((0..40).map(|gene| format!("g{gene}"))).collect();
    let tested = [Err(Status::Constant)].into_iter().chain((0..40).map(Ok)).collect();
    outcome.genes = GeneList { ids, symbols: None, tested };
    outcome.comparisons[0].study.cell_types = fits[0].effects.cell_types.clone();
    outcome.comparisons[0].fits = fits;
    outcome
}

/// In A: all call g0 up; TOAST and CellDMC call g1 down and CeDAR up; TOAST alone calls g2.
/// In B: TOAST calls g3 up and CellDMC down; CeDAR alone calls g4 and g5. HIRE's cell types are its own.
fn three_methods() -> Outcome {
    outcome_of(vec![
        fit(Toast, &[(0, 0, 1.0, 1e-4), (1, 0, -2.0, 1e-9), (2, 0, 0.2, 0.01), (3, 1, 1.0, 0.02)]),
        fit(Celldmc, &[(0, 0, 3.0, 1e-3), (1, 0, -1.0, 1e-8), (3, 1, -1.0, 0.03)]),
        fit(Cedar, &[(0, 0, 1.5, 0.01), (1, 0, 1.0, 0.02), (4, 1, 1.0, 1e-3), (5, 1, -1.0, 0.04)]),
        fit(Hire, &[(9, 0, 1.0, 1e-9)]),
    ])
}

fn counts(agreement: &MethodAgreement) -> Vec<(usize, usize)> {
    agreement.methods.iter().map(|method| (method.calls, method.alone)).collect()
}

#[test]
fn agreement_matches_a_count_by_hand() {
    let outcome = three_methods();
    let agreement = Calls::of_all(&outcome, &Scope::default()).unwrap().agreement();

    assert_eq!(counts(&agreement), [(4, 2), (3, 1), (4, 3)]);
    let shared = Vec::from_iter(agreement.methods.iter().map(|method| &method.shared[..]));
    assert_eq!(shared, [[4, 2, 1], [2, 3, 1], [1, 1, 4]]);
    let intersections = Vec::from_iter(agreement.intersections.iter().map(|i| (&i.methods[..], i.calls)));
    assert_eq!(
        intersections,
        [
            (&[Cedar][..], 3),
            (&[Toast], 2),
            (&[Celldmc], 1),
            (&[Toast, Celldmc], 1),
            (&[Toast, Celldmc, Cedar], 1)
        ]
    );
    // g3 has one vote each way, and so no consensus.
    assert_eq!((agreement.called, agreement.opposed, agreement.at_least), (8, 2, vec![5, 2, 1]));
}

#[test]
fn the_cell_type_and_thresholds_narrow_the_calls() {
    let outcome = three_methods();
    let of = |scope| Calls::of_all(&outcome, &scope).map(|calls| counts(&calls.agreement()));
    let thresholds = Thresholds { fdr: 0.015, fold_change: 0.5, difference: 0.0 };

    assert_eq!(of(Scope { cell_type: Some(1), ..Scope::default() }).unwrap(), [(1, 1), (1, 1), (2, 2)]);
    assert_eq!(of(Scope { thresholds, ..Scope::default() }).unwrap(), [(2, 0), (2, 0), (2, 1)]);
    assert!(of(Scope { cell_type: Some(2), ..Scope::default() }).is_err());
    assert!(of(Scope { comparison: 1, ..Scope::default() }).is_err());
}

#[test]
fn the_top_lists_hold_one_gene_in_twenty_of_each_cell_type() {
    let outcome = three_methods();
    let agreement = Calls::of_all(&outcome, &Scope { top: true, ..Scope::default() }).unwrap().agreement();
    // All take g0 and g1 in A. In B, CeDAR takes g4 and g5, and the others g3 and, for want of better, g0.
    assert_eq!(counts(&agreement), [(4, 1), (4, 1), (4, 3)]);
    assert_eq!(agreement.at_least, [5, 3, 1]);
}

#[test]
fn the_consensus_needs_one_direction() {
    let outcome = three_methods();
    let calls = Calls::of_all(&outcome, &Scope::default()).unwrap();

    assert_eq!(
        text(|out| calls.write_consensus(2, out)),
        "gene\tname\tcell_type\tdirection\tagreeing\tmethods\tagainst\tmedian_log2_fold_change\tmethods_in_median\t\
         fdr_toast\tfdr_celldmc\tfdr_cedar\n\
         g0\tg0\tA\tup\t3\ttoast,celldmc,cedar\t\t1.5\t3\t0.0001\t0.001\t0.01\n\
         g1\tg1\tA\tdown\t2\ttoast,celldmc\tcedar\t-1.5\t2\t1e-9\t1e-8\t0.02\n"
    );
    let alone = Vec::from_iter(calls.consensus(1, 2..9).into_iter().map(|call| (call.gene, call.name)));
    assert_eq!(alone, [(5, "g4".to_owned()), (3, "g2".to_owned()), (6, "g5".to_owned())]);
}

#[test]
fn a_posterior_ranks_like_a_p_value() {
    let rows = [(0, 0, 1.0, 1e-4), (1, 0, -2.0, 1e-9), (2, 1, 1.0, 0.01)];
    let mut cedar = fit(Cedar, &rows);
    let effects = Arc::make_mut(&mut cedar.effects);
    let posterior = effects.estimates.iter_mut().map(|e| 1.0 - std::mem::replace(&mut e.p_value, f64::NAN));
    effects.extras.push(Extra::new("posterior", "", posterior.collect()));
    effects.estimates[79].log2_fold_change = f64::NAN;
    let outcome = outcome_of(vec![fit(Toast, &rows), cedar]);
    let calls = Calls::of_all(&outcome, &Scope::default()).unwrap();

    let scatter = calls.scatter([Toast, Cedar], PairMeasure::Evidence).unwrap();
    assert!((scatter.correlation - 1.0).abs() < 1e-12);
    assert!(scatter.limits.iter().all(|limit| (limit - 9.0).abs() < 1e-6));
    assert_eq!(scatter.squares[0], [0, 0, 1, 3], "the strongest fall is in the corner, called by both");
    assert_eq!(scatter.squares.iter().map(|square| square[2]).sum::<usize>(), 80);
    assert_eq!(calls.scatter([Toast, Cedar], PairMeasure::FoldChange).unwrap().rows, 79);
}

#[test]
fn a_fold_change_gives_the_direction_where_there_is_no_effect() {
    let mut fits = vec![fit(Toast, &[(0, 0, -1.0, 0.01)]), fit(Celldmc, &[(0, 0, -1.0, 0.01)])];
    Arc::make_mut(&mut fits[1].effects).estimates[0].effect = f64::NAN;
    let agreement = Calls::of_all(&outcome_of(fits), &Scope::default()).unwrap().agreement();
    assert_eq!((agreement.opposed, agreement.at_least), (0, vec![1, 1]));
}

#[test]
fn tied_values_share_their_rank() {
    let outcome = outcome_of(vec![fit(Toast, &[(0, 0, 5.0, 0.5)]), fit(Celldmc, &[(1, 0, 2.0, 0.5)])]);
    let calls = Calls::of_all(&outcome, &Scope::default()).unwrap();
    // Two indicators of different rows among n correlate at -1 / (n - 1).
    let correlation = calls.scatter([Toast, Celldmc], PairMeasure::FoldChange).unwrap().correlation;
    assert!((correlation + 1.0 / 79.0).abs() < 1e-12);
}

#[test]
fn both_checks_fill_one_table() {
    let (session, progress) = (analysed(&simulation()), Progress::silent());
    let outcome = session.outcome().unwrap();
    let options = RobustnessOptions { runs: 5, proportion_error: 0.01, ..RobustnessOptions::default() };
    let checks = outcome.check_method(0, Toast, &options, &progress).unwrap();

    let hits = outcome.comparisons[0].fits[0].effects.estimates.iter().filter(|e| e.fdr < 0.05).count();
    assert!(hits > 20 && progress.done() > 0.999);
    assert_eq!(checks.hits.len(), hits);
    assert!(checks.hits.iter().all(|hit| outcome.genes.ids[hit.gene] == hit.id));
    let stable = checks.hits.iter().filter(|hit| hit.survival >= 0.8).count();
    assert!(10 * stable > 9 * hits, "an error of 1% should lose few hits");
    let table = text(|out| MethodChecks::write_tsv(std::slice::from_ref(&checks), out));
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split('\t'))));
    assert!(rows.len() == 4 && rows.iter().all(|row| row.len() == 11));
    assert_eq!(rows[1..].iter().map(|row| row[9].parse::<usize>().unwrap()).sum::<usize>(), stable);
    assert!(rows.iter().any(|row| (row[8], row[10]) == ("sound", "sound")));

    let few = outcome.check_method(0, Toast, &RobustnessOptions { runs: 4, ..options.clone() }, &progress);
    assert!(
        few.unwrap()
            .survival
            .iter()
            .all(|(hits, verdict)| hits.hits == 0 || *verdict == CheckVerdict::TooFewRuns)
    );

    let exact = RobustnessOptions { proportion_error: 0.0, ..options.clone() };
    assert!(matches!(outcome.check_method(0, Toast, &exact, &progress), Err(AnalysisError::Recipe(_))));
    let endless = RobustnessOptions { runs: 1_000_000, ..options.clone() };
    assert!(matches!(outcome.check_method(0, Toast, &endless, &progress), Err(AnalysisError::Recipe(_))));
    progress.cancel();
    assert!(outcome.check_method(0, Toast, &options, &progress).unwrap_err().is_interruption());
}

#[test]
fn verdicts_change_at_their_stated_limits() {
    use CheckVerdict::*;
    let shuffles = |real, mean, as_many| {
        let calls = ChanceCalls { cell_type: String::new(), real, shuffled: vec![0; 20], mean, as_many };
        CheckVerdict::of_shuffles(&calls)
    };
    let cases = [(0, 3.0, 20), (100, 10.0, 1), (100, 11.0, 0), (100, 50.0, 0), (100, 10.0, 2)];
    assert_eq!(cases.map(|(a, b, c)| shuffles(a, b, c)), [NoHits, Sound, Mixed, Doubtful, Doubtful]);

    let survival =
        |(hits, stable)| CheckVerdict::of_survival(&StableHits { cell_type: String::new(), hits, stable });
    assert_eq!([(0, 0), (10, 8), (10, 5), (10, 4)].map(survival), [NoHits, Sound, Mixed, Doubtful]);
}
