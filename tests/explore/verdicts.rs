//! Each gene's verdict: in genes.tsv, the answer, the views and a project. And the designs that lead to one.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use cellsift::analysis::explore::{
    AnswerLevel, ClassPlace, Explorer, Reach, RowFilter, RowKind, Thresholds, View,
};
use cellsift::analysis::share::{self, Report};
use cellsift::analysis::{GeneTable, GeneVerdict, Host, Outcome, Recipe, Session};
use cellsift::io::{DiskFile, MemoryFile, Source};
use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift::results::{Cause, CellTypeSet, Part, Programme};
use cellsift::simulate::Scenario;
use cellsift::stats::random::stream;
use cellsift::stats::{correlation, median};
use cellsift::study::dataset::{FileChoices, Role};
use cellsift_testing::{Reference, Tsv};
use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};
use serde_json::{Value, json};

use crate::{OUTCOME, USUAL, order, run, study};

fn session_of(files: Vec<Rc<dyn Source>>) -> Session {
    let mut session = Session::new(Host::NATIVE);
    for (file, role) in files.into_iter().zip([Role::Expression, Role::Samples, Role::Proportions]) {
        let choices = FileChoices { role: Some(role), ..FileChoices::default() };
        session.add_file(file, choices, &Progress::silent()).unwrap();
    }
    session
}

fn example_session(name: &str) -> Session {
    let root = env!("CARGO_MANIFEST_DIR");
    let file = |end| Rc::new(DiskFile::new(format!("{root}/www/data/{name}-{end}").as_ref()).unwrap()) as _;
    session_of(vec![file("counts.tsv.gz"), file("samples.tsv")])
}

fn run_with(session: &mut Session, recipe: Value) -> Arc<Outcome> {
    session.run(&serde_json::from_value::<Recipe>(recipe).unwrap(), &Progress::silent()).unwrap()
}

fn text_of(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn genes_tsv(outcome: &Outcome) -> Vec<HashMap<String, String>> {
    let table = Tsv::parse(&text_of(|out| GeneTable::new(outcome).write_tsv(out)));
    table.rows.iter().map(|row| table.header.iter().cloned().zip(row.iter().cloned()).collect()).collect()
}

/// The shared outcome, with causes laid out by hand: the first genes that differ in the tissue get one kind each.
fn with_known_causes() -> (Outcome, [usize; 5]) {
    let mut outcome = (**OUTCOME).clone();
    let comparison = &mut outcome.comparisons[0];
    let tissue = comparison.bulk.clone().unwrap();
    let mut differing = (0..tissue.genes()).filter(|&gene| tissue.estimates[gene].fdr < 0.01);
    let [single, several, mix, unclear] = [(); 4].map(|()| differing.next().unwrap());
    let hidden = (0..tissue.genes()).find(|&gene| tissue.estimates[gene].fdr > 0.5).unwrap();

    let effects = Arc::make_mut(&mut comparison.fits[0].effects);
    let part = |change: f64| Part { change, lower: change - 0.1, upper: change + 0.1 };
    let quiet = Cause { within: part(0.0), within_fdr: 0.9, mix_fdr: 0.9, ..Cause::UNKNOWN };
    let inside = |change, cell_types| Cause { within: part(change), within_fdr: 0.001, cell_types, ..quiet };
    effects.causes = vec![quiet; tissue.genes()];
    effects.causes[single] = Cause { programme: Some(0), ..inside(2.0, Some(CellTypeSet::of([0]))) };
    effects.causes[several] = Cause { mix_fdr: 0.001, ..inside(0.5, Some(CellTypeSet::of([1, 2]))) };
    effects.causes[hidden] = inside(-0.2, None);
    effects.causes[mix].mix_fdr = 0.01;
    for (cause, whole) in effects.causes.iter_mut().zip(&tissue.estimates) {
        cause.mix = part(whole.log2_fold_change - cause.within.change);
    }
    effects.programmes = vec![Programme {
        name: "P1".to_owned(),
        genes: vec![(single, -0.9), (several, -0.4)],
        cell_types: Some(CellTypeSet::of([0])),
        scores: comparison.study.design.tested[0].values.clone(),
        shift: 1.0,
        statistic: 9.0,
        p_value: 1e-9,
        follows: Some("age".to_owned()),
        gene_set: None,
    }];
    let listed = |gene| outcome.genes.tested.iter().position(|&tested| tested == Ok(gene)).unwrap();
    let genes = [single, several, hidden, mix, unclear].map(listed);
    (outcome, genes)
}

#[test]
fn genes_tsv_gives_each_verdict_with_its_place() {
    let (outcome, genes) = with_known_causes();
    let rows = genes_tsv(&outcome);
    let read =
        |gene: usize| ["verdict", "cell_types", "place", "programme"].map(|name| &rows[gene][name][..]);
    let expected = [
        ["cells", "B", "B", "P1"],
        ["cells", "CD4;CD8", "T cells", "NA"],
        ["cells", "NA", "not placed", "NA"],
        ["mix", "NA", "NA", "NA"],
        ["unclear", "NA", "NA", "NA"],
    ];
    assert_eq!(genes.map(read), expected);
    assert!(text_of(|out| outcome.results().write_tsv(out)).lines().next().unwrap().ends_with("\tprogramme"));

    for row in genes_tsv(&OUTCOME) {
        let differs = row["tissue_fdr"].parse().is_ok_and(|fdr: f64| fdr < 0.05);
        assert_eq!(row["verdict"], if differs { "unclear" } else { "none" });
    }
}

#[test]
fn the_answer_its_classes_and_the_table_agree() {
    let (outcome, [single, several, hidden, mix, _]) = with_known_causes();
    let (tissue, mut explorer) = (View::new(&outcome, 0, None).unwrap(), Explorer::default());
    let answer = explorer.study_answer(&tissue, &USUAL);
    let text = Vec::from_iter(answer.sentences()).join(" ");
    let hits = tissue.effects.estimates.iter().filter(|estimate| estimate.fdr < 0.05).count();
    for words in [
        &format!("In the whole tissue, {hits} of "),
        "differ between case (n = 60) and control (n = 60)",
        "The mix of cells shifts in case: ",
        "3 genes changed inside cells, including 1 that the whole tissue does not show.",
        &format!("The mix accounts for 1 gene, and for {} the data cannot say.", hits - 3),
        "1 in B; 1 in T cells; 1 not placed so finely.",
        "is lower in case, inside B. It also follows age. An unrecorded batch can look the same",
    ] {
        assert!(text.contains(words), "{words} in {text}");
    }
    let (classes, numbers) = tissue.classes(&USUAL);
    assert_eq!([single, several, hidden, mix].map(|gene| numbers[gene]), [1, 2, 3, 4]);
    assert_eq!(
        (classes[1].place.clone(), classes[4].genes),
        (ClassPlace::Named("T cells".to_owned()), hits - 3)
    );

    let mut listed = |kind, thresholds: &Thresholds| {
        let filter = RowFilter { kind, ..RowFilter::default() };
        let rows = explorer.rows(&tissue, thresholds, &order("verdict", false), &filter, 0..400).rows;
        Vec::from_iter(rows.into_iter().map(|row| row.gene))
    };
    assert_eq!(listed(RowKind::Mix, &USUAL), [mix]);
    assert_eq!(listed(RowKind::All, &USUAL)[..4], [listed(RowKind::Cells, &USUAL), vec![mix]].concat());
    assert_eq!(listed(RowKind::Cells, &Thresholds { fold_change: 1.0, ..USUAL }), [single]);
    assert_eq!(tissue.verdict(single, &Thresholds { fdr: 1e-300, ..USUAL }), GeneVerdict::None);

    let map = explorer.sample_map(&tissue, Some(&[mix, single, hidden]), 2, &USUAL);
    assert_eq!((map.among, map.scores.rows(), map.scores.cols()), (3, 2, 120));
    let (row, gene) = map.genes.iter().enumerate().find(|(_, (gene, _))| *gene == single).unwrap();
    let in_cases: f64 = map.scores.row(row)[60..].iter().sum();
    assert!(in_cases * tissue.row(gene.0, 0, &USUAL).effect > 0.0);

    let inputs = Default::default();
    let html = Report { outcome: &outcome, inputs: &inputs, thresholds: USUAL, figures: &[], further: &[] }
        .html()
        .unwrap();
    for words in [
        "Changed inside cells: case vs control",
        "<td>B (in P1)</td>",
        "<h2>Programmes",
        "(control: 60; case: 60)",
    ] {
        assert!(html.contains(words), "{words}");
    }
}

#[test]
fn any_study_is_answered_at_the_levels_that_it_reaches() {
    let tiny = run(study(2), "group", &[]);
    let reach = Reach::of(&tiny.comparisons[0].study);
    assert!(tiny.recipe.methods.is_empty() && reach.level == AnswerLevel::Tissue);
    assert!(reach.obstacle.unwrap().starts_with("Sift cannot run"));
    assert!(genes_tsv(&tiny).iter().filter(|row| row["tissue_fdr"] != "NA").count() > 200);
    assert!(share::answers(&tiny, 0, &USUAL).unwrap()[0][0].contains("(n = 2)"));

    let files = Scenario { controls: 4, cases: 4, ..study(4) }.draw(&Progress::silent()).unwrap().files();
    let mut session = session_of(files.into_iter().take(2).map(|file| Rc::new(file) as _).collect());
    let alone = run_with(&mut session, json!({}));
    let project = MemoryFile::new("study.cellsift", {
        let mut bytes = Vec::new();
        session.save_project(&alone.recipe, &Progress::silent(), &mut bytes).unwrap();
        bytes
    });
    let mut unpack = |name: &str, content: &mut dyn std::io::Read| {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes).map(|_| Rc::new(MemoryFile::new(name, bytes)) as Rc<dyn Source>)
    };
    session.open_project(&project, &mut unpack, &Progress::silent()).unwrap();
    assert_eq!(genes_tsv(session.outcome().unwrap()), genes_tsv(&alone));
    assert_ne!(Reach::of(&OUTCOME.comparisons[0].study).level, AnswerLevel::Tissue);
}

#[test]
fn the_whole_tissue_is_tested_as_by_limma_voom() {
    let models = [
        ("tuberculosis", "tuberculosis", json!({ "group": "group" })),
        ("influenza", "influenza", json!({ "group": "infection", "covariates": [{ "column": "sex" }] })),
        ("influenza-by-sex", "influenza", json!({ "group": "infection", "interaction": "sex" })),
    ];
    for (name, example, design) in models {
        let mut session = example_session(example);
        let outcome = run_with(&mut session, json!({ "design": design, "estimation": { "tissue": "none" } }));
        let (comparison, genes) = (&outcome.comparisons[0], &outcome.genes);
        let ours: HashMap<_, _> =
            genes.ids.iter().zip(&genes.tested).map(|(id, &at)| (id, comparison.tissue(at))).collect();
        let voom = Reference::simulated("voom").table(&format!("{name}.tsv"));
        let number = |row: &[String], column: usize| row[column].parse::<f64>().unwrap();
        let both = || voom.rows.iter().map(|row| (row, ours[&row[0]])).filter(|(_, ours)| !ours.fdr.is_nan());

        let (a, b): (Vec<f64>, Vec<f64>) = both().map(|(row, ours)| (number(row, 2), ours.statistic)).unzip();
        assert!(a.len() > 13_000 && correlation(&a, &b) >= 0.98, "{name}");
        let gaps = both().map(|(row, ours)| (number(row, 1) - ours.log2_fold_change).abs());
        assert!(median(&mut Vec::from_iter(gaps)) < 0.05, "{name}");
        for way in [1.0, -1.0] {
            let theirs =
                voom.rows.iter().filter(|row| number(row, 3) < 0.05 && way * number(row, 2) > 0.0).count();
            let calls = ours.values().filter(|ours| ours.fdr < 0.05 && way * ours.statistic > 0.0).count();
            assert!(calls.abs_diff(theirs) as f64 <= 0.15 * theirs as f64, "{name}: {calls} for {theirs}");
        }
    }
}

#[test]
fn the_markers_of_brain_cells_are_placed_in_them() {
    let design = json!({ "group": "time", "reference": "Day0", "contrast": { "level": "Day8" } });
    let outcome = run_with(&mut example_session("influenza"), json!({ "design": design }));
    let genes = genes_tsv(&outcome);
    for (cell_type, markers) in [
        ("Microglia", ["P2ry12", "Itgam", "Tmem119"]),
        ("Oligodendrocytes", ["Plp1", "Ugt8a", "Gjc2"]),
        ("Astrocytes", ["Fabp7", "Lcat", "Itih3"]),
        ("Endothelial cells", ["Car4", "Vwf", "Aplnr"]),
    ] {
        for marker in markers {
            let types = &genes.iter().find(|gene| gene["symbol"] == marker).unwrap()["cell_types"];
            assert!(types.split(';').any(|name| name == cell_type), "{marker}: {types}");
        }
    }
    assert!(outcome.all_notices().iter().all(|notice| !notice.text.starts_with("Sift: Sift")));
}

/// 120 samples in a two-by-two, of three cell types. In type A, genes 0 to 29 rise with treatment in mutants only,
/// genes 30 to 59 rise with treatment in all, and genes 60 to 89 are higher in all mutants.
fn factorial() -> Session {
    let mut draws = stream(3, "factorial", 0);
    let mut normal = || draws.sample::<f64, _>(StandardNormal);
    let (mut sheet, mut shares, mut bulk) =
        ("sample\tgroup\tgenotype\n".to_owned(), "sample\tA\tB\tC\n".to_owned(), "gene".to_owned());
    let mut samples = Vec::new();
    for i in 0..120 {
        let (treated, mutant, mix) = (i % 2 == 1, i >= 60, [(); 3].map(|()| (0.6 * normal()).exp()));
        let mix = mix.map(|part| part / mix.iter().sum::<f64>());
        sheet += &format!("s{i}\t{}\t{}\n", ["control", "treated"][i % 2], ["wild", "mutant"][i / 60]);
        shares += &format!("s{i}\t{}\t{}\t{}\n", mix[0], mix[1], mix[2]);
        bulk += &format!("\ts{i}");
        samples.push((mix, [treated && mutant, treated, mutant]));
    }
    let mut reads = stream(3, "reads", 0);
    for gene in 0..900 {
        let levels = [(); 3].map(|()| (5.5 + 0.5 * normal()).exp());
        bulk += &format!("\ng{gene}");
        for (mix, changes) in &samples {
            let fold = |k| if k == 0 && changes.get(gene / 30) == Some(&true) { 3.0 } else { 1.0 };
            let mean: f64 = (0..3).map(|k| mix[k] * levels[k] * fold(k) * (0.1 * normal()).exp()).sum();
            bulk += &format!("\t{}", reads.sample(Poisson::new(mean).unwrap()));
        }
    }
    let files = [("bulk.tsv", bulk), ("samples.tsv", sheet), ("shares.tsv", shares)];
    session_of(files.map(|(name, text)| Rc::new(MemoryFile::new(name, text.into_bytes())) as _).into())
}

#[test]
fn an_interaction_is_found_in_its_cell_type_and_a_main_effect_alone_gives_none() {
    let design = json!({ "group": "group", "interaction": "genotype" });
    let outcome = run_with(&mut factorial(), json!({ "design": design, "methods": ["sift", "toast"] }));
    assert_eq!(outcome.comparisons[0].label, "treated vs control, mutant minus wild");
    for method in [Method::Sift, Method::Toast] {
        let view = View::new(&outcome, 0, method).unwrap();
        let hits = |genes: std::ops::Range<usize>, k| {
            genes.filter(|&gene| USUAL.is_hit(&view.block.estimate(gene, k))).count()
        };
        let (found, misplaced) = (hits(0..30, 0), hits(0..30, 1) + hits(0..30, 2));
        let of_main_effects: usize = (0..3).map(|k| hits(30..90, k)).sum();
        assert!(
            found >= 27 && misplaced <= 2 && of_main_effects <= 2,
            "{method:?}: {found}, {misplaced}, {of_main_effects}"
        );
        assert!((0..30).all(|gene| view.block.estimate(gene, 0).effect > 0.0));
    }
    let rows = genes_tsv(&outcome);
    let called =
        |genes: std::ops::Range<usize>| rows[genes].iter().filter(|row| row["verdict"] != "none").count();
    assert!(called(0..30) >= 27 && called(30..90) <= 2, "{} and {}", called(0..30), called(30..90));
}

#[test]
fn a_comparison_within_a_level_is_that_of_its_samples_alone() {
    let mut session = factorial();
    let within = json!({ "group": "group", "within": { "column": "genotype", "level": "mutant" } });
    let among = run_with(&mut session, json!({ "design": within, "methods": ["toast"] }));
    let wild = Vec::from_iter((0..60).map(|i| format!("s{i}")));
    let data = json!({ "dropped_samples": wild });
    let alone =
        run_with(&mut session, json!({ "design": { "group": "group" }, "data": data, "methods": ["toast"] }));
    let numbers = |outcome: &Outcome| {
        let comparison = &outcome.comparisons[0];
        let rows =
            comparison.fits[0].effects.estimates.iter().chain(&comparison.bulk.as_ref().unwrap().estimates);
        Vec::from_iter(rows.map(|estimate| estimate.p_value.to_bits()))
    };
    assert!(numbers(&among) == numbers(&alone));
}

#[test]
fn one_far_out_phenotype_does_not_decide_the_tissues_test() {
    let simulation = Scenario { changed: 0.0, ..study(20) }.draw(&Progress::silent()).unwrap();
    let mut bulk = Tsv::parse(std::str::from_utf8(simulation.files()[0].bytes()).unwrap());
    for row in bulk.rows.iter_mut().step_by(10) {
        row[1] = (6.0 * row[1].parse::<f64>().unwrap()).to_string();
    }
    let lines = [&bulk.header].into_iter().chain(&bulk.rows).map(|row| row.join("\t") + "\n");
    let score = |(at, id): (usize, &String)| format!("{id}\t{}\n", if at == 0 { 500 } else { at * 7 % 20 });
    let sheet =
        format!("sample\tscore\n{}", String::from_iter(bulk.header[1..].iter().enumerate().map(score)));
    let file = |name, text: String| Rc::new(MemoryFile::new(name, text.into_bytes())) as Rc<dyn Source>;
    let mut session = session_of(vec![file("bulk.tsv", lines.collect()), file("samples.tsv", sheet)]);
    let hits = [true, false].map(|as_published| {
        let outcome =
            run_with(&mut session, json!({"design": {"group": "score"}, "as_published": as_published}));
        outcome.comparisons[0]
            .bulk
            .iter()
            .flat_map(|bulk| &bulk.estimates)
            .filter(|row| row.fdr < 0.05)
            .count()
    });
    assert!(hits[0] >= 10 && hits[1] == 0, "{hits:?}");
}
