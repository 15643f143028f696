//! Gene sets tested on a study's samples.

mod measured;
mod sites;

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use cellsift::analysis::compare::{PathwayQuestion, Pathways};
use cellsift::analysis::{AnalysisError, Host, Session};
use cellsift::enrich::GeneSets;
use cellsift::io::{Labelled, MemoryFile};
use cellsift::linalg::Matrix;
use cellsift::progress::Progress;
use cellsift::simulate::Scenario;
use cellsift::stats::random::stream;
use cellsift::study::dataset::FileChoices;
use cellsift_testing::studies::make_shares;
use cellsift_testing::{Tsv, with_threads};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

const TYPES: [&str; 3] = ["B", "Mono", "T"];
const GENES: usize = 600;
const SIZE: usize = 30;

fn table(name: &str, corner: &str, rows: Vec<String>, columns: Vec<String>, values: Matrix) -> MemoryFile {
    let mut text = Vec::new();
    Labelled { rows, columns, values }.write_tsv(corner, &mut text).unwrap();
    MemoryFile::new(name, text)
}

fn ids(start: &str, count: usize) -> Vec<String> {
    (0..count).map(|at| format!("{start}{at:04}")).collect()
}

/// A study's expression, proportions and sheet. `line` gives a sample's cells under `headings`.
fn files(
    (genes, bulk): (Vec<String>, Matrix),
    (types, shares): (&[impl ToString], Matrix),
    headings: &str,
    line: impl Fn(usize) -> String,
) -> Vec<MemoryFile> {
    let samples = ids("S", bulk.cols());
    let sheet = String::from_iter(samples.iter().enumerate().map(|(i, id)| format!("{id}\t{}\n", line(i))));
    vec![
        table("bulk.tsv", "gene", genes, samples.clone(), bulk),
        MemoryFile::new("samples.tsv", format!("sample\t{headings}\n{sheet}").into_bytes()),
        table("proportions.tsv", "sample", samples, types.iter().map(ToString::to_string).collect(), shares),
    ]
}

fn group(sample: usize) -> String {
    ["control", "case"][sample % 2].to_owned()
}

/// Odd samples are cases, with more B cells. Each set's genes move together by `shared`, alike in a pair of samples if
/// `paired`. In cases, the first set doubles in Mono and the second falls in all types.
fn study(samples: usize, shared: f64, paired: bool, changes: bool, seed: u32) -> Vec<MemoryFile> {
    let mut stream = stream(seed, "pathways", 0);
    let mut normal = |spread: f64| (spread * stream.sample::<f64, _>(StandardNormal)).exp();
    let mut shares =
        Matrix::from_fn(samples, 3, |i, k| normal(0.4) * if (i % 2, k) == (1, 0) { 1.5 } else { 1.0 });
    shares.values_mut().chunks_exact_mut(3).for_each(make_shares);
    let levels = Matrix::from_fn(GENES, 3, |_, _| 300.0 * normal(1.2));
    let together = Matrix::from_fn(GENES / SIZE, samples, |_, _| normal(shared));
    let bulk = Matrix::from_fn(GENES, samples, |gene, i| {
        let fold = |k: usize| match (gene / SIZE, k) {
            (0, 1) if changes && i % 2 == 1 => 2.0,
            (1, _) if changes && i % 2 == 1 => 0.6,
            _ => 1.0,
        };
        let level: f64 = (0..3).map(|k| shares[(i, k)] * levels[(gene, k)] * fold(k)).sum();
        (level * together[(gene / SIZE, if paired { i / 2 } else { i })] * normal(0.15)).round()
    });
    let line = |i| format!("{}\tP{}\t{}", group(i), i / 2, ["a", "case", "b", "case"][i % 4]);
    files((ids("G", GENES), bulk), (&TYPES, shares), "group\tdonor\tarm", line)
}

fn analysed(files: Vec<MemoryFile>, recipe: Value) -> Session {
    let (mut session, progress) = (Session::new(Host::NATIVE), Progress::silent());
    for file in files {
        session.add_file(Rc::new(file), FileChoices::default(), &progress).unwrap();
    }
    session.run(&serde_json::from_value(recipe).unwrap(), &progress).unwrap();
    session
}

fn by_group() -> Value {
    json!({ "design": { "group": "group" } })
}

/// Set `set0` has the first `SIZE` genes, and so on.
fn gmt(genes: &[String]) -> MemoryFile {
    let line = |(set, genes): (usize, &[String])| format!("set{set}\t=1+1\t{}\n", genes.join("\t"));
    MemoryFile::new("sets.gmt", String::from_iter(genes.chunks(SIZE).enumerate().map(line)).into_bytes())
}

fn test_sets(session: &Session, gmt: &MemoryFile) -> Result<Pathways, AnalysisError> {
    let sets = session.read_sets(gmt, &Progress::silent())?;
    session.pathways(sets, &PathwayQuestion::default(), &Progress::silent())
}

fn tsv(pathways: Pathways) -> Tsv {
    let mut text = Vec::new();
    Pathways::write_tsv(&[pathways], &mut text).unwrap();
    Tsv::parse(&String::from_utf8(text).unwrap())
}

fn tested(files: Vec<MemoryFile>, recipe: Value) -> Tsv {
    tsv(test_sets(&analysed(files, recipe), &gmt(&ids("G", GENES))).unwrap())
}

/// Such as "set0 Mono +", for each row under this FDR, in order.
fn calls(table: &Tsv, fdr: f64) -> Vec<String> {
    let rows = table
        .texts("set")
        .zip(table.texts("cell_type"))
        .zip(table.numbers("effect"))
        .zip(table.numbers("fdr"));
    let call = |(((set, column), effect), _): (((&str, &str), f64), f64)| {
        format!("{set} {column} {}", if effect < 0.0 { "-" } else { "+" })
    };
    let mut calls = Vec::from_iter(rows.filter(|&(_, own)| own < fdr).map(call));
    calls.sort();
    calls
}

#[test]
fn a_set_is_placed_where_it_changed_and_with_its_sign() {
    let session = analysed(study(40, 0.02, false, true, 1), by_group());
    let (sets, progress) =
        (session.read_sets(&gmt(&ids("G", GENES)), &Progress::silent()), Progress::silent());
    let pathways = session.pathways(sets.unwrap(), &PathwayQuestion::default(), &progress).unwrap();
    assert!(progress.done() > 0.999 && pathways.summary().columns == ["tissue", "B", "Mono", "T"]);
    let (matching, rows) = pathways.rows(" SET0", 0..5);
    assert_eq!((matching, rows[0].place.as_deref()), (1, Some("Mono")));
    assert!((rows[0].shifts[2][0] - 1.0).abs() < 0.25, "{rows:?}");
    let detail = pathways.detail(rows[0].index).unwrap();
    assert_eq!((&detail.column[..], detail.genes), ("Mono", Vec::from_iter(0..SIZE)));
    assert!(detail.leading.len() > 15 && detail.groups.iter().all(|group| group.scores.len() == 20));

    let table = tsv(pathways);
    let expected = ["set0 Mono +", "set0 tissue +", "set1 B -", "set1 Mono -", "set1 T -", "set1 tissue -"];
    assert_eq!(calls(&table, 0.05), expected);
    assert!(table.texts("description").all(|text| text == "'=1+1"));
}

#[test]
fn the_answer_depends_on_neither_the_method_nor_the_threads() {
    let by_toast = json!({ "design": { "group": "group" }, "methods": ["toast"] });
    let [usual, other] = [(1, by_group()), (3, by_toast)]
        .map(|(threads, recipe)| with_threads(threads, || tested(study(24, 0.02, false, true, 2), recipe)));
    assert!(usual.rows == other.rows && !calls(&usual, 0.05).is_empty());
}

#[test]
fn genes_that_move_together_are_no_finding() {
    for samples in [4, 8, 30] {
        let tables = (0..10).map(|seed| tested(study(samples, 0.3, false, false, seed), by_group()));
        let (mut runs, mut small) = (0, 0);
        for table in tables {
            runs += usize::from(!calls(&table, 0.05).is_empty());
            small += table.numbers("p_value").iter().filter(|&&p| p < 0.05).count();
        }
        // Of 10 runs and 200 tests, about 1 and 10 are expected at most.
        assert!(runs <= 2 && small <= 18, "{samples} samples: {runs} runs, {small} p-values");
    }
}

#[test]
fn two_and_two_samples_show_the_tissues_sets() {
    let read =
        |file| std::fs::read(format!("{}/www/data/influenza-{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let sheet = String::from_utf8(read("samples.tsv")).unwrap();
    let first_two = |day| sheet.lines().filter(move |line| line.ends_with(day)).take(2);
    let lines = sheet.lines().take(1).chain(first_two("Day0\tFemale")).chain(first_two("Day8\tFemale"));
    let sheet = MemoryFile::new("samples.tsv", Vec::from_iter(lines).join("\n").into_bytes());
    let recipe = json!({ "design": { "group": "infection" }, "estimation": { "tissue": "none" } });
    let session = analysed(vec![MemoryFile::new("counts.tsv.gz", read("counts.tsv.gz")), sheet], recipe);
    let sets = session.bundled_sets("hallmark", &session.outcome().unwrap().genes).unwrap();
    let pathways = session.pathways(sets, &PathwayQuestion::default(), &Progress::silent()).unwrap();
    assert!(pathways.notices.iter().any(|notice| notice.text.contains("whole tissue only")));
    let answer = pathways.answer();
    assert!(answer.ends_with("“HALLMARK_INTERFERON_ALPHA_RESPONSE”, which rises in the tissue."), "{answer}");
}

#[test]
fn pairs_take_out_what_a_subject_shares() {
    let found =
        |design: Value| calls(&tested(study(24, 0.8, true, true, 4), json!({ "design": design })), 0.05);
    assert_eq!(found(json!({ "group": "group" })), [""; 0]);
    let paired = found(json!({ "group": "group", "subject": "donor" }));
    assert!(
        ["set0 tissue +", "set1 tissue -"].iter().all(|&call| paired.contains(&call.into())),
        "{paired:?}"
    );
    assert!(paired.iter().all(|call| call.starts_with("set0 ") || call.starts_with("set1 ")), "{paired:?}");
}

#[test]
fn a_test_of_all_groups_has_no_direction_and_no_place() {
    let table = tested(
        study(24, 0.02, false, true, 5),
        json!({ "design": { "group": "arm", "contrast": "any_level" } }),
    );
    assert_eq!(calls(&table, 0.05), ["set0 tissue +", "set1 tissue +"]);
    assert!(table.texts("effect").all(|effect| effect == "NA") && table.rows.len() == GENES / SIZE);
}

#[test]
fn what_cannot_be_tested_is_refused() {
    let session = analysed(study(12, 0.0, false, true, 6), by_group());
    let foreign = MemoryFile::new("mouse.gmt", &b"set\t\tCd19\tCd4\n"[..]);
    let said = test_sets(&session, &foreign).err().unwrap().to_string();
    assert!(said.contains("mouse.gmt has none of the tested genes"), "{said}");

    let (sets, progress) =
        (session.read_sets(&gmt(&ids("G", GENES)), &Progress::silent()).unwrap(), Progress::silent());
    let refusal =
        |sets: &GeneSets, question| session.pathways(sets.clone(), &question, &progress).err().unwrap();
    let too_large = PathwayQuestion { min_size: 300, ..PathwayQuestion::default() };
    assert!(refusal(&sets, too_large).to_string().contains("widen the size limits"));
    progress.cancel();
    assert!(refusal(&sets, PathwayQuestion::default()).is_interruption());
}

#[test]
fn tuberculosis_shows_the_interferon_responses() {
    let (data, out) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("www/data"), tempfile::tempdir().unwrap());
    let run = |sets: &str| {
        let files = "run --bulk tuberculosis-counts.tsv.gz --samples tuberculosis-samples.tsv --group group --report --sets";
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
        let output =
            command.args(files.split(' ')).args([sets, "--out"]).arg(out.path()).current_dir(&data).output();
        output.map(|output| String::from_utf8([output.stdout, output.stderr].concat()).unwrap()).unwrap()
    };
    assert!(run("hallmarks").contains("one of hallmark, reactome"));
    assert!(run("hallmark").contains("Of 50 gene sets"));
    let read = |file| std::fs::read_to_string(out.path().join(file)).unwrap();
    let found = calls(&Tsv::parse(&read("pathways.tsv")), 0.05);
    for kind in ["ALPHA", "GAMMA"] {
        assert!(found.contains(&format!("HALLMARK_INTERFERON_{kind}_RESPONSE tissue +")), "{found:?}");
    }
    assert!(read("report.html").contains("50 gene sets of hallmark-human"));
}

#[test]
fn a_large_shift_in_the_mix_does_not_misplace_sets() {
    let scenario = Scenario { genes: 3000, ..Scenario::default() };
    let simulation = scenario.draw(&Progress::silent()).unwrap();
    let line = |(k, sign): (usize, f64)| {
        let changed = (0..scenario.genes as usize).filter(|&gene| simulation.truth[(gene, k)] * sign > 0.0);
        let genes = Vec::from_iter(changed.map(|gene| &simulation.genes[gene][..])).join("\t");
        format!("{} {}\t\t{genes}\n", simulation.cell_types[k], if sign > 0.0 { "+" } else { "-" })
    };
    let sets =
        String::from_iter((0..simulation.cell_types.len()).flat_map(|k| [(k, 1.0), (k, -1.0)]).map(line));
    let session = analysed(simulation.files().into_iter().take(3).collect(), by_group());
    let mut placed =
        calls(&tsv(test_sets(&session, &MemoryFile::new("sets.gmt", sets.into_bytes())).unwrap()), 0.05);
    placed.retain(|call| !call.contains("tissue"));
    let is_right = |call: &String| call[..call.len() / 2] == call[call.len() / 2 + 1..];
    assert!(placed.len() >= 10 && placed.iter().all(is_right), "{placed:?}");
}
