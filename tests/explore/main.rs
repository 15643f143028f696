//! The views of an outcome, against plain counts over its rows.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use cellsift::analysis::explore::{
    Explorer, Measure, ResultRow, RowFilter, RowKind, RowOrder, Thresholds, Verdict, View, answer,
};
use cellsift::analysis::{Host, Outcome, Recipe, Session};
use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift::results::Estimate;
use cellsift::simulate::Scenario;
use cellsift::stats::mean;
use cellsift::study::dataset::{FileChoices, Role};

mod verdicts;

const USUAL: Thresholds = Thresholds { fdr: 0.05, fold_change: 0.0, difference: 0.0 };

fn run(scenario: Scenario, group: &str, methods: &[Method]) -> Arc<Outcome> {
    let (mut session, progress) = (Session::new(Host::NATIVE), Progress::silent());
    let roles = [Role::Expression, Role::Samples, Role::Proportions];
    for (file, role) in scenario.draw(&progress).unwrap().files().into_iter().zip(roles) {
        let choices = FileChoices { role: Some(role), ..FileChoices::default() };
        session.add_file(Rc::new(file), choices, &progress).unwrap();
    }
    let mut recipe = Recipe { methods: methods.to_vec(), ..Recipe::default() };
    group.clone_into(&mut recipe.design.group);
    if methods.contains(&Method::Scadie) {
        recipe.set("scadie.errors=none").unwrap();
    }
    session.run(&recipe, &progress).unwrap()
}

fn study(each_side: u32) -> Scenario {
    Scenario { genes: 400, controls: each_side, cases: each_side, ..Scenario::default() }
}

static OUTCOME: LazyLock<Arc<Outcome>> =
    LazyLock::new(|| run(study(60), "group", &[Method::Toast, Method::Cedar, Method::Tca, Method::Scadie]));

fn view(method: Method) -> View<'static> {
    View::new(&OUTCOME, 0, method).unwrap()
}

fn order(column: &str, descending: bool) -> RowOrder {
    RowOrder { column: column.to_owned(), descending }
}

fn table(filter: &RowFilter) -> Vec<ResultRow> {
    Explorer::default().rows(&view(Method::Toast), &USUAL, &order("fdr", false), filter, 0..usize::MAX).rows
}

#[test]
fn a_hit_passes_every_threshold() {
    let strict = Thresholds { fdr: 0.05, fold_change: 1.0, difference: 0.0 };
    let call = |from, to, fdr| strict.call(&Estimate { fdr, ..Estimate::from_means(from, to) });
    assert_eq!(call(1.0, 2.0, 0.01), Verdict::Up);
    assert_eq!(call(4.0, 1.0, 0.01), Verdict::Down);
    assert_eq!(call(1.0, 1.9, 0.01), Verdict::None);
    assert_eq!(call(1.0, 4.0, 0.05), Verdict::None);
    assert_eq!(call(1.0, 4.0, f64::NAN), Verdict::None);
    assert_eq!(call(1.0, -0.1, 0.01), Verdict::None);
    let overall = Estimate { fdr: 0.01, ..Estimate::EMPTY };
    assert_eq!((strict.call(&overall), USUAL.call(&overall)), (Verdict::None, Verdict::Changed));
    let of_betas = |to| {
        Thresholds { difference: 0.1, ..USUAL }
            .is_hit(&Estimate { fdr: 0.01, ..Estimate::from_means(0.01, to) })
    };
    assert!(of_betas(0.2) && !of_betas(0.05));

    let unsized_hits =
        view(Method::Toast).effects.estimates.iter().filter(|e| e.fdr < 0.9 && e.log2_fold_change.is_nan());
    let strict = Thresholds { fdr: 0.9, ..strict };
    let words = format!("no size to judge: {} rows", unsized_hits.count());
    assert!(
        answer(&OUTCOME, 0, Method::Toast, &strict).unwrap().sentences().any(|text| text.contains(&words))
    );
}

#[test]
fn the_answer_counts_what_the_rows_say() {
    let found = answer(&OUTCOME, 0, Method::Toast, &USUAL).unwrap();
    let (effects, bulk) = (view(Method::Toast).effects, OUTCOME.comparisons[0].bulk.as_ref().unwrap());
    for (k, tally) in found.cell_types.iter().enumerate() {
        let moved =
            |sign: f64| effects.of_cell_type(k).filter(|e| e.fdr < 0.05 && sign * e.effect > 0.0).count();
        assert_eq!((tally.up, tally.down, tally.hits), (moved(1.0), moved(-1.0), moved(1.0) + moved(-1.0)));
    }
    let inside =
        effects.estimates.chunks(effects.cell_types.len()).map(|row| row.iter().any(|e| e.fdr < 0.05));
    let pairs = Vec::from_iter(inside.zip(bulk.estimates.iter().map(|e| e.fdr < 0.05)));
    let count = |wanted| pairs.iter().filter(|&&pair| pair == wanted).count();
    let genes_of = |kind| {
        table(&RowFilter { kind, ..RowFilter::default() })
            .into_iter()
            .map(|row| row.gene)
            .collect::<HashSet<_>>()
            .len()
    };
    assert!(found.genes > 10 && count((false, true)) > 0);
    assert_eq!(found.genes, count((true, true)) + count((true, false)));
    assert_eq!(
        (genes_of(RowKind::Hidden), genes_of(RowKind::BulkOnly)),
        (count((true, false)), count((false, true)))
    );
    assert!(found.headline.starts_with(&format!("TOAST finds {} of ", found.genes)), "{}", found.headline);
    assert_eq!(found, Explorer::default().answer(&view(Method::Toast), &USUAL));
}

#[test]
fn the_answer_says_what_cannot_be_trusted_or_told() {
    let headline = |method| answer(&OUTCOME, 0, method, &USUAL).unwrap().headline;
    assert!(headline(Method::Scadie).contains("no false discovery rates"));
    let small = answer(&run(study(10), "group", &[Method::Toast]), 0, Method::Toast, &USUAL).unwrap();
    assert!(small.sentences().any(|text| text.contains("too little power")));
    assert!(answer(&OUTCOME, 0, Method::Sift, &USUAL).is_err());
    assert!(answer(&OUTCOME, 1, Method::Toast, &USUAL).is_err());
}

#[test]
fn the_table_sorts_every_row_with_missing_values_last() {
    let (toast, mut explorer, all) = (view(Method::Toast), Explorer::default(), RowFilter::default());
    for (descending, sign) in [(false, 1.0), (true, -1.0)] {
        let rows = explorer.rows(&toast, &USUAL, &order("log2_fold_change", descending), &all, 0..9999).rows;
        assert_eq!(rows.len(), 400 * toast.cell_types().len());
        let present = rows.iter().take_while(|row| !row.log2_fold_change.is_nan()).count();
        assert!(present < rows.len() && rows[present..].iter().all(|row| row.log2_fold_change.is_nan()));
        assert!(rows[..present].is_sorted_by_key(|row| sign * row.log2_fold_change));
    }
    let by_name = explorer.rows(&toast, &USUAL, &order("gene", false), &all, 0..9999).rows;
    assert!(by_name.is_sorted_by_key(|row| row.label.to_lowercase()));
    assert!(table(&all).iter().filter(|row| row.fdr >= 0.0).is_sorted_by_key(|row| (row.fdr, row.p_value)));

    let past_the_end = explorer.rows(&toast, &USUAL, &order("gene", false), &all, 9000..9007);
    assert_eq!(past_the_end.start, (by_name.len() - 1) / 7 * 7);
    assert_eq!(past_the_end.rows.last().unwrap().id, by_name.last().unwrap().id);
}

#[test]
fn filters_agree_with_the_answer_and_the_plots() {
    let (toast, explorer) = (view(Method::Toast), Explorer::default());
    let found = answer(&OUTCOME, 0, Method::Toast, &USUAL).unwrap();
    for (k, tally) in found.cell_types.iter().enumerate() {
        let hits = table(&RowFilter { cell_type: Some(k), kind: RowKind::Hits, ..RowFilter::default() });
        assert_eq!(hits.len(), tally.hits);
        assert_eq!(toast.verdicts(k, &USUAL).iter().filter(|&&verdict| verdict != 0).count(), tally.hits);
        let named = toast.named_hits(k, 3, &USUAL);
        assert!(named.iter().map(|hit| hit.0).eq(hits.iter().take(3).map(|row| row.gene)));
    }
    let drawn = explorer.ruler(&toast).column(Measure::Change, 1);
    let boxed = Vec::from_iter((0..drawn.len()).filter(|&gene| drawn[gene] >= 0.5));
    let rows = table(&RowFilter { cell_type: Some(1), genes: Some(boxed.clone()), ..RowFilter::default() });
    assert_eq!(rows.len(), boxed.len());
    assert!(rows.iter().any(|row| row.log2_fold_change.is_nan()) && rows.iter().all(|row| row.effect > 0.0));

    let id = &OUTCOME.genes.ids[399];
    let searched =
        table(&RowFilter { search: format!("nothing, {}", id.to_uppercase()), ..RowFilter::default() });
    assert!(searched.len() == toast.cell_types().len() && searched.iter().all(|row| row.id == *id));
    // Every id holds a 0, so the one that is named in full has to come first.
    let searched = table(&RowFilter { search: format!("0;\"{id}\""), ..RowFilter::default() });
    assert_eq!((searched.len(), &searched[0].id), (400 * toast.cell_types().len(), id));
}

#[test]
fn axes_follow_what_a_method_reports() {
    let explorer = Explorer::default();
    let evidence = |method| explorer.ruler(&view(method)).labels().evidence;
    assert_eq!(evidence(Method::Toast), Some("−log10 p"));
    assert_eq!(evidence(Method::Cedar), Some("−log10 p"));
    assert_eq!(evidence(Method::Scadie), None);
    let toast = view(Method::Toast);
    let overview = toast.overview(&explorer.ruler(&toast));
    assert_eq!(overview.histograms[0][0], toast.effects.of_cell_type(0).filter(|e| e.p_value < 0.05).count());
}

#[test]
fn a_gene_has_its_samples_lines_verdicts_and_profiles() {
    let gene = table(&RowFilter::default())[0].gene;
    let detail = Explorer::default().gene(&view(Method::Toast), gene, &USUAL);
    assert_eq!(Vec::from_iter(detail.groups.iter().map(|group| &group.name[..])), ["control", "case"]);
    assert_eq!((detail.methods.len(), detail.profiles.len()), (4, 1));
    assert_eq!(detail.profiles[0].groups.iter().filter(|&&group| group == Some(1)).count(), 60);
    for group in &detail.groups {
        // Least squares leaves residuals that sum to nothing, and owe nothing to the share.
        let ([intercept, slope], shares) = (group.lines[0], group.shares.row(0));
        for power in [0, 1] {
            let terms =
                shares.iter().zip(&group.values).map(|(x, y)| x.powi(power) * (y - intercept - slope * x));
            assert!(terms.sum::<f64>().abs() < 1e-9 * mean(&group.values));
        }
    }
    let by_age = run(study(20), "age", &[Method::Toast]);
    let tested = by_age.genes.tested.iter().position(Result::is_ok).unwrap();
    let halves =
        Explorer::default().gene(&View::new(&by_age, 0, Method::Toast).unwrap(), tested, &USUAL).groups;
    assert_eq!(Vec::from_iter(halves.iter().map(|half| &half.name[..])), ["lower age", "higher age"]);
}

#[test]
fn known_genes_are_read_in_any_layout_and_tallied() {
    let tallies = answer(&OUTCOME, 0, Method::Toast, &USUAL).unwrap().cell_types;
    let k = (0..tallies.len()).max_by_key(|&k| tallies[k].hits).unwrap();
    let hits = table(&RowFilter { cell_type: Some(k), kind: RowKind::Hits, ..RowFilter::default() });
    let [a, b, c] = [0, 1, 2].map(|rank| &hits[rank]);
    let way = if (a.effect > 0.0) == (b.effect > 0.0) { "UP" } else { "down" };
    // The first is expected down, whatever its p-value; the second is chosen so that just one of them agrees.
    let text = format!(
        "{}\t{}\t0.001\n{} {way}, '{}'; NOSUCH\n{}\n",
        a.id,
        -a.effect.abs(),
        b.id,
        c.id.to_uppercase(),
        a.id
    );
    let known = view(Method::Toast).known_genes(&text, None, &USUAL).unwrap();
    assert_eq!(Vec::from_iter(known.found.iter().map(|known| known.gene)), [a.gene, b.gene, c.gene]);
    assert_eq!((known.found[0].expected, known.found[2].expected), (-1.0, 0.0));
    assert_eq!(known.missing, ["NOSUCH"]);
    let tally = &known.cell_types[k];
    assert_eq!((tally.hits, tally.directed, tally.agreeing, tally.agreeing_at_start), (3, 2, 1, None));
    // Changes this clear have the same sign before SCADIE refines anything.
    let scadie = view(Method::Scadie).known_genes(&text, None, &USUAL).unwrap();
    assert_eq!(scadie.cell_types[k].agreeing_at_start, Some(1));
}
