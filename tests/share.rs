//! Project files, exports, the report and the equivalent command.

use cellsift_testing as common;

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::process::{Command, Output};
use std::rc::Rc;

use calamine::{Data, Reader, Xlsx};
use cellsift::analysis::explore::{Thresholds, answer};
use cellsift::analysis::share::{self, EquivalentCommand, Export, Figure, Report, Workbook};
use cellsift::analysis::{AnalysisError, Host, Outcome, Recipe, Session};
use cellsift::io::{Limits, MemoryFile, Source};
use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift::results::Cell;
use cellsift::study::dataset::{FileChoices, Orientation, Role};
use common::{Reference, Tolerance, Tsv, assert_close};
use serde_json::{Value, json};
use zip::ZipArchive;

const IMAGE: &str = "<img src=x onerror=alert(1)>";
const FORMULA: &str = "=1+1";
const QUOTE: &str = "a\"; b";
const BULK_NAME: &str = "-it's $(touch x) <b>.tsv";
const GENES: usize = 60;

/// The first genes of `sim-counts`, with awkward names for three genes, three samples and a file.
fn study_files() -> Vec<(Role, MemoryFile)> {
    let case = Reference::simulated("sim-counts");
    let awkward = [IMAGE, FORMULA, "\"a\"\"; b\""];
    let genes = case.table("bulk.tsv").ids();
    let text = |file: &str| {
        let mut text =
            Vec::from_iter(case.text(file).lines().take(if file == "bulk.tsv" { GENES + 1 } else { 999 }))
                .join("\n");
        for (position, name) in awkward.iter().enumerate() {
            text = text.replace(&format!("S00{}", position + 1), name).replace(&genes[position], name);
        }
        text.into_bytes()
    };
    vec![
        (Role::Expression, MemoryFile::new(BULK_NAME, text("bulk.tsv"))),
        (Role::Samples, MemoryFile::new("a\"; b.tsv", text("samples.tsv"))),
        (Role::Proportions, MemoryFile::new("=1+1.tsv", text("proportions.tsv"))),
    ]
}

fn recipe(changes: Value) -> Recipe {
    serde_json::from_value(changes).unwrap()
}

fn loaded() -> Session {
    let mut session = Session::new(Host::NATIVE);
    for (role, file) in study_files() {
        let orientation = (role == Role::Proportions).then_some(Orientation::Usual);
        let choices = FileChoices { orientation, ..FileChoices::with_role(role) };
        session.add_file(Rc::new(file), choices, &Progress::silent()).unwrap();
    }
    session
}

fn analysed(changes: Value) -> Session {
    let mut session = loaded();
    session.run(&recipe(changes), &Progress::silent()).unwrap();
    session
}

fn written(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    bytes
}

fn text_of(file: &Export) -> String {
    String::from_utf8(written(|out| file.write(out))).unwrap()
}

fn texts(files: &[Export]) -> Vec<(String, String)> {
    files.iter().map(|file| (file.name.clone(), text_of(file))).collect()
}

fn results_of(outcome: &Outcome) -> String {
    text_of(&share::tables(outcome)[1])
}

fn saved(session: &Session) -> Vec<u8> {
    let recipe = session.outcome().map(|outcome| outcome.recipe.clone()).unwrap_or_default();
    written(|out| session.save_project(&recipe, &Progress::silent(), out))
}

fn open_into(
    session: &mut Session,
    project: &dyn Source,
    progress: &Progress,
) -> Result<Recipe, AnalysisError> {
    let mut unpack = |name: &str, content: &mut dyn Read| {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        Ok(Rc::new(MemoryFile::new(name, bytes)) as Rc<dyn Source>)
    };
    session.open_project(project, &mut unpack, progress)
}

fn open_bytes(session: &mut Session, project: &[u8]) -> Result<Recipe, AnalysisError> {
    open_into(session, &MemoryFile::new("study.cellsift", project), &Progress::silent())
}

fn entries(zip: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut zip = ZipArchive::new(Cursor::new(zip)).unwrap();
    let count = zip.len();
    let entry = |index| {
        let mut entry = zip.by_index(index).unwrap();
        (entry.name().unwrap().into_owned(), written(|out| std::io::copy(&mut entry, out).map(drop)))
    };
    (0..count).map(entry).collect()
}

/// The project with one entry's content changed.
fn edited(project: &[u8], name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut entries = entries(project);
    edit(&mut entries.iter_mut().find(|(other, _)| other == name).unwrap().1);
    let files =
        Vec::from_iter(entries.iter().map(|(name, bytes)| Export::new(name, |out| out.write_all(bytes))));
    written(|out| share::write_zip(&files, out))
}

fn with_manifest(project: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    edited(project, "project.json", |bytes| {
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
        *manifest.pointer_mut(pointer).unwrap() = value;
        *bytes = manifest.to_string().into_bytes();
    })
}

#[test]
fn a_project_opens_with_every_bit_that_was_saved() {
    let before = analysed(json!({
        "design": { "group": "batch", "covariates": [{ "column": "age" }] },
        "data": { "dropped_samples": [FORMULA] },
        "methods": ["toast", "cedar", "tca"],
    }));
    let mut after = Session::new(Host::NATIVE);
    let settings = open_bytes(&mut after, &saved(&before)).unwrap();

    let [old, new] = [&before, &after].map(|session| session.outcome().unwrap());
    assert_eq!((&settings, new.comparisons.len()), (&old.recipe, 2));
    // Debug prints every field, and each number with all its digits.
    assert!(format!("{old:?}") == format!("{new:?}"));
    for (file, (role, original)) in after.inputs().files().iter().zip(study_files()) {
        let content = written(|out| std::io::copy(&mut file.source.open()?, out).map(drop));
        assert_eq!((file.name(), file.role, &content[..]), (original.name(), Some(role), original.bytes()));
    }
    assert_eq!(after.inputs().files()[2].choices.orientation, Some(Orientation::Usual));
}

#[test]
fn opening_a_project_recomputes_nothing() {
    let project = saved(&analysed(json!({ "methods": ["toast"] })));
    let first_is_seven = |bytes: &mut Vec<u8>| bytes[..8].copy_from_slice(&7_f64.to_le_bytes());
    let project = edited(&project, "results/depth.f64", first_is_seven);
    let project = edited(&project, "results/1/toast/effect.f64", first_is_seven);
    let mut session = Session::new(Host::NATIVE);
    open_bytes(&mut session, &with_manifest(&project, "/written_by", json!("0.0.1"))).unwrap();

    let outcome = session.outcome().unwrap();
    let comparison = &outcome.comparisons[0];
    assert_eq!(
        (comparison.study.expression.depth()[0], comparison.fits[0].effects.get(0, 0).effect),
        (7.0, 7.0)
    );
    assert!(outcome.notices.iter().any(|notice| notice.text.contains("made by cellsift 0.0.1")));
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Reference::simulated("project").path(name)).unwrap()
}

/// Never write these files again: they stand for the projects that users have saved.
#[test]
fn projects_of_format_1_open_with_their_numbers() {
    for project in ["format-1", "format-1-subjects"] {
        let session = assert_opens_as_saved(project);
        assert!(share::profiles(session.outcome().unwrap(), &Progress::silent()).is_ok());
    }
}

/// Never write these again either. They hold some genes of the two examples, and the page saved the second.
#[test]
fn a_project_of_format_2_opens_with_its_verdicts_programmes_and_view() {
    let factorial = assert_opens_as_saved("format-2-reference");
    let study = &factorial.outcome().unwrap().comparisons[0].study;
    assert!(study.reference.is_some() && study.design.interaction.is_some());

    let session = assert_opens_as_saved("format-2");
    let programme = &session.outcome().unwrap().comparisons[0].with_causes().unwrap().programmes[0];
    assert!(programme.cell_types.is_some() && programme.scores.len() == 31);
    assert_eq!(
        (&session.view["thresholds"]["fdr"], &session.view["known_genes"]),
        (&json!(0.1), &json!("GBP1 up"))
    );
}

#[test]
fn a_project_of_format_1_saved_again_is_of_format_2_and_loses_nothing() {
    let [mut old, mut new] = [(); 2].map(|()| Session::new(Host::NATIVE));
    let settings = open_bytes(&mut old, &fixture("format-1.cellsift")).unwrap();
    let project = written(|out| old.save_project(&settings, &Progress::silent(), out));
    let (_, manifest) = entries(&project).into_iter().find(|(name, _)| name == "project.json").unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&manifest).unwrap()["format_version"], 2);
    assert_eq!(open_bytes(&mut new, &project).unwrap(), settings);
    let [before, after] = [&old, &new].map(|session| {
        let mut tables = texts(&share::tables(session.outcome().unwrap()));
        // The record gains a notice that an earlier version made the results.
        tables.retain(|(name, _)| name != "run.json");
        tables
    });
    assert!(before == after);
}

fn assert_opens_as_saved(project: &str) -> Session {
    let mut session = Session::new(Host::NATIVE);
    open_bytes(&mut session, &fixture(&format!("{project}.cellsift"))).unwrap();
    let outcome = session.outcome().unwrap();
    let mut files = share::tables(outcome);
    files.extend(share::profiles(outcome, &Progress::silent()).unwrap_or_default());

    let expected = entries(&fixture(&format!("{project}.expected.zip")));
    assert!(expected.iter().any(|(name, _)| name == "results.tsv"));
    for (name, expected) in expected {
        let expected = Tsv::parse(std::str::from_utf8(&expected).unwrap());
        let actual = Tsv::parse(&text_of(files.iter().find(|file| file.name == name).unwrap()));
        for column in &expected.header[usize::from(name.starts_with("profiles/"))..] {
            if name.starts_with("profiles/") {
                // These are rebuilt from the stored parameters and the input, so rounding may differ.
                let tolerance = Tolerance::RelativeAbove(1e-8, 1.0);
                assert_close(&name, &actual.numbers(column), &expected.numbers(column), tolerance);
            } else {
                assert!(actual.texts(column).eq(expected.texts(column)), "{column} of {name}");
            }
        }
    }
    drop(files);
    session
}

#[test]
fn a_project_without_results_keeps_its_files_and_settings() {
    let settings = recipe(json!({ "design": { "group": "age" } }));
    let project = written(|out| loaded().save_project(&settings, &Progress::silent(), out));
    let mut session = analysed(json!({ "methods": ["toast"] }));
    assert_eq!(open_bytes(&mut session, &project).unwrap(), settings);
    assert_eq!((session.inputs().files().len(), session.outcome().is_none()), (3, true));
}

#[test]
fn a_damaged_or_newer_project_is_refused_and_changes_nothing() {
    let mut session = analysed(json!({ "methods": ["toast"] }));
    let (project, results) = (saved(&session), results_of(session.outcome().unwrap()));
    let flipped = |position: usize| {
        let mut bytes = project.clone();
        bytes[position] ^= 0x10;
        bytes
    };
    let set = |pointer, value| with_manifest(&project, pointer, value);
    let first_entry = entries(&project).swap_remove(0).0;
    let cases = [
        (Vec::new(), "not a cellsift project"),
        (b"gene\tS1\n".to_vec(), "not a cellsift project"),
        (project[..project.len() / 2].to_vec(), "cut short"),
        (
            written(|out| share::write_excel(session.outcome().unwrap(), &Progress::silent(), out)),
            "not a cellsift",
        ),
        (flipped(500), "damaged"),
        (set("/format_version", json!(share::FORMAT_VERSION + 1)), "newer cellsift"),
        (set("/files/1/entry", json!(first_entry)), "listed twice"),
        (set("/files/0/entry", json!("../elsewhere")), "is missing"),
        (set("/results/samples/5", json!("nobody")), "genes or samples"),
        (set("/results/comparisons", json!([])), "comparisons"),
        (set("/results/comparisons/0/fits", json!([])), "methods"),
        (set("/results/comparisons/0/bulk/cell_types", json!([])), "estimates"),
        (set("/results/comparisons/0/composition/groups", json!([])), "tests of the mix"),
        (set("/results/variables/0/values/0", json!(9)), "sample columns"),
        (set("/results/statuses", json!([])), "statuses"),
        (set("/results/recipe/design/group", json!("absent")), "damaged"),
        (edited(&project, "project.json", |bytes| bytes.truncate(99)), "damaged"),
        (edited(&project, "results/1/toast/fdr.f64", |bytes| bytes.truncate(8)), "fdr.f64"),
    ];
    for (bytes, words) in cases {
        let message = open_bytes(&mut session, &bytes).unwrap_err().to_string();
        assert!(message.starts_with("study.cellsift: ") && message.contains(words), "{words}: {message}");
        assert_eq!(results_of(session.outcome().unwrap()), results);
    }
    // A flipped bit is either found, or in a part of the zip that means nothing.
    for position in (0..project.len()).step_by(project.len() / 60) {
        let _ = open_bytes(&mut session, &flipped(position));
        assert_eq!(results_of(session.outcome().unwrap()), results, "byte {position}");
    }
}

#[test]
fn a_project_that_unpacks_past_the_limit_is_refused() {
    let project = saved(&loaded());
    let first_entry = entries(&project).swap_remove(0).0;
    let mut swollen = edited(&project, &first_entry, |bytes| bytes.resize(2_000_000, b'\n'));
    let limits = Limits { unpacked_size: 1_000_000, ..Limits::PAGE };
    let mut session = Session::new(Host { limits, ..Host::NATIVE });
    let message = open_bytes(&mut session, &swollen).unwrap_err().to_string();
    assert!(message.contains("unpacks to more than 1 MB"), "{message}");

    // The same, with the zip claiming that the entry is small.
    for position in 0..swollen.len() - 4 {
        if swollen[position..position + 4] == 2_000_000_u32.to_le_bytes() {
            swollen[position..position + 4].copy_from_slice(&100_u32.to_le_bytes());
        }
    }
    let message = open_bytes(&mut session, &swollen).unwrap_err().to_string();
    assert!(message.contains("damaged") && session.inputs().files().is_empty(), "{message}");
}

#[test]
fn saving_and_opening_can_be_cancelled() {
    let (mut session, progress) = (analysed(json!({ "methods": ["toast"] })), Progress::silent());
    let project = MemoryFile::new("study.cellsift", saved(&session));
    progress.cancel();
    let saving = session.save_project(&Recipe::default(), &progress, &mut Vec::new());
    assert_eq!(saving.unwrap_err().to_string(), "cancelled");
    assert!(open_into(&mut session, &project, &progress).unwrap_err().is_interruption());
}

#[test]
fn the_workbook_has_the_numbers_of_the_text_file_and_keeps_text_as_text() {
    let session = analysed(json!({ "methods": ["toast"] }));
    let outcome = session.outcome().unwrap();
    let mut book =
        Xlsx::new(Cursor::new(written(|out| share::write_excel(outcome, &Progress::silent(), out)))).unwrap();
    assert_eq!(book.sheet_names(), ["Genes", "TOAST", "Bulk test", "Proportions", "Notes"]);

    let (sheet, table) = (book.worksheet_range("TOAST").unwrap(), Tsv::parse(&results_of(outcome)));
    assert_eq!(sheet.get_size(), (GENES * 6 + 1, table.header.len()));
    for (cells, texts) in sheet.rows().skip(1).zip(&table.rows) {
        for (cell, text) in cells.iter().zip(texts).skip(2) {
            let expected = text.parse().map_or_else(|_| Data::String(text.clone()), Data::Float);
            assert_eq!(*cell, if text == "NA" { Data::Empty } else { expected });
        }
    }
    let samples = book.worksheet_range("Proportions").unwrap();
    for (position, name) in [IMAGE, FORMULA, QUOTE].into_iter().enumerate() {
        assert_eq!(sheet[(1 + 6 * position, 1)], Data::String(name.to_owned()));
        assert_eq!(samples[(1 + position, 0)], Data::String(name.to_owned()));
    }
    assert!(book.worksheet_formula("TOAST").unwrap().is_empty());
}

#[test]
fn a_table_too_long_for_a_sheet_goes_on_in_the_next() {
    let bytes = written(|out| {
        let mut workbook = Workbook::new(out);
        workbook.table("Long", &["n"])?;
        (1..1 << 20).try_for_each(|_| workbook.row(&[]))?;
        workbook.row(&[Cell::Text("bell \u{7} & _x0041_"), Cell::Number(f64::INFINITY)])?;
        workbook.finish()
    });
    let mut book = Xlsx::new(Cursor::new(bytes)).unwrap();
    assert_eq!(book.sheet_names(), ["Long", "Long (2)"]);
    let cells = Vec::from_iter(
        book.worksheet_range("Long (2)").unwrap().used_cells().map(|(.., cell)| cell.to_string()),
    );
    assert_eq!(cells, ["n", "bell \u{7} & _x0041_", "Inf"]);
}

#[test]
fn profiles_are_one_matrix_for_each_cell_type() {
    let session = analysed(json!({ "methods": ["toast", "tca"] }));
    let (outcome, progress) = (session.outcome().unwrap(), Progress::silent());
    let files = texts(&share::profiles(outcome, &progress).unwrap());
    assert_eq!((files.len(), &files[2].0[..]), (7, "profiles/tca/2-CD4.tsv"));
    assert!(files[0].1.contains("not fit for a t test") && progress.done() > 0.999);

    let (study, effects) = (&outcome.comparisons[0].study, &outcome.comparisons[0].fits[1].effects);
    let (matrix, gene) = (Tsv::parse(&files[2].1).matrix(), study.genes() - 1);
    let profile = Method::Tca.about().profile.unwrap()(study, effects.parameters.as_ref().unwrap()).of(gene);
    // Files keep ten digits.
    assert_close("CD4", matrix.row(gene), profile.levels.row(1), Tolerance::Relative(1e-9));
    assert!(share::check_profiles(&[Method::Toast]).unwrap_err().contains("TCA"));
}

#[test]
fn the_report_gives_the_answer_and_keeps_text_as_text() {
    let session =
        analysed(json!({ "methods": ["toast", "celldmc"], "data": { "dropped_samples": [IMAGE] } }));
    let (outcome, thresholds) =
        (session.outcome().unwrap(), Thresholds { fdr: 0.9, fold_change: 0.1, difference: 0.0 });
    let figures = [Figure { caption: IMAGE.to_owned(), svg: "\"><script>alert(1)</script>".to_owned() }];
    let html = Report { outcome, inputs: session.inputs(), thresholds, figures: &figures, further: &[] }
        .html()
        .unwrap();

    let headline = answer(outcome, 0, Method::Toast, &thresholds).unwrap().headline;
    let citation = Method::Toast.about().citation;
    for part in [
        &headline,
        citation,
        "FDR below 90%",
        "size factors",
        "cellsift run",
        "<td>&lt;img src=x",
        "a&quot;; b",
    ] {
        assert!(html.contains(part), "{part}");
    }
    assert_eq!(html.matches("<p>The mix of cells shifts").count(), 1);
    for part in ["<script", "<img src=x", "<b>", "\"http", "url("] {
        assert!(!html.contains(part), "{part}");
    }
}

/// A folder with the study's files in it.
fn study_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    study_files()
        .iter()
        .for_each(|(_, file)| fs::write(folder.path().join(file.name()), file.bytes()).unwrap());
    folder
}

fn shell(folder: &Path, command: &str) -> Output {
    let programs = Path::new(env!("CARGO_BIN_EXE_cellsift")).parent().unwrap();
    Command::new("/bin/sh").args(["-c", command]).env("PATH", programs).current_dir(folder).output().unwrap()
}

fn succeeds(folder: &Path, command: &str) -> String {
    let output = shell(folder, command);
    assert!(output.status.success(), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[cfg(unix)]
#[test]
fn the_equivalent_command_repeats_the_analysis() {
    let by_flags = json!({
        "design": {
            "group": "batch", "contrast": { "level": "b" }, "reference": "a",
            "covariates": [{ "column": "age" }, { "column": "group", "role": "shared" }],
        },
        "data": {
            "kind": "counts", "scale": "linear", "column_types": { "age": "numbers" },
            "dropped_samples": [IMAGE, FORMULA, QUOTE], "dropped_cell_types": ["NK"],
            "merged_cell_types": [{ "name": "-T `cells`", "cell_types": ["CD4", "CD8"] }],
            "filter_low_counts": false, "normalisation": "median_of_ratios",
        },
        "methods": ["toast", "celldmc"],
        "options": { "toast": { "shrink_variance": false } },
    });
    let published = json!(recipe(json!({ "methods": ["toast"] })).with_preset(true));
    let renamed =
        json!({ "methods": ["toast"], "data": { "renamed_levels": { "group": { "case": "ill" } } } });
    for (changes, needs_recipe) in [(by_flags, false), (published, false), (renamed, true)] {
        let (session, folder) = (analysed(changes), study_folder());
        let outcome = session.outcome().unwrap();
        let command = EquivalentCommand::new(session.inputs(), &outcome.recipe);
        assert_eq!((command.recipe.is_some(), command.caveat), (needs_recipe, None), "{}", command.text);
        command
            .recipe
            .iter()
            .for_each(|recipe| fs::write(folder.path().join("recipe.json"), recipe).unwrap());

        succeeds(folder.path(), &command.text);
        let read =
            |name: &str| fs::read_to_string(folder.path().join("cellsift-results").join(name)).unwrap();
        assert!(read("results.tsv") == results_of(outcome), "{}", command.text);
        assert_eq!(
            serde_json::from_str::<Value>(&read("run.json")).unwrap()["recipe"],
            json!(outcome.recipe)
        );
    }
}

#[cfg(unix)]
#[test]
fn estimated_proportions_survive_the_command_and_a_project() {
    let (case, folder) = (Reference::simulated("sim-singlecell"), tempfile::tempdir().unwrap());
    let bulk = case.table("bulk.tsv");
    let groups = bulk.header[1..].iter().zip(["control", "case"].into_iter().cycle());
    let sheet = String::from_iter(groups.map(|(sample, group)| format!("{sample}\t{group}\n")));
    let mut session = Session::new(Host::NATIVE);
    // The roles are left to be guessed, as when files are dropped on the page.
    for name in ["bulk.tsv", "cells.tsv", "cell_labels.tsv", "samples.tsv"] {
        let text = if name == "samples.tsv" { format!("sample\tgroup\n{sheet}") } else { case.text(name) };
        fs::write(folder.path().join(name), &text).unwrap();
        let file = Rc::new(MemoryFile::new(name, text.into_bytes()));
        session.add_file(file, FileChoices::default(), &Progress::silent()).unwrap();
    }
    let estimation =
        json!({ "options": { "estimator": "nnls", "seed": 7 }, "cells": { "pool_subjects": true } });
    let settings = recipe(json!({ "methods": ["toast"], "estimation": estimation }));
    let outcome = session.run(&settings, &Progress::silent()).unwrap();

    let command = EquivalentCommand::new(session.inputs(), &outcome.recipe);
    assert_eq!(command.recipe, None);
    succeeds(folder.path(), &format!("{} --report", command.text));
    let read = |name: &str| fs::read_to_string(folder.path().join("cellsift-results").join(name)).unwrap();
    assert!(read("results.tsv") == results_of(&outcome), "{}", command.text);
    assert!(read("report.html").contains("estimated from labelled reference cells by NNLS [4]"));

    let mut reopened = Session::new(Host::NATIVE);
    open_bytes(&mut reopened, &saved(&session)).unwrap();
    assert!(format!("{outcome:?}") == format!("{:?}", reopened.outcome().unwrap()));
}

#[cfg(unix)]
#[test]
fn the_command_line_saves_a_project_and_exports_it_again() {
    let (session, folder) = (analysed(json!({ "methods": ["tca"] })), study_folder());
    let (folder, outcome) = (folder.path(), session.outcome().unwrap());
    let run = EquivalentCommand::new(session.inputs(), &outcome.recipe).text;
    let printed = succeeds(folder, &format!("{run} --excel --report --profiles --project study.cellsift"));
    assert!(printed.contains(&answer(outcome, 0, Method::Tca, &Thresholds::default()).unwrap().headline));

    assert_eq!(
        succeeds(folder, "cellsift open study.cellsift --out again --excel --report --profiles"),
        printed
    );
    for name in share::TABLES.into_iter().chain(["results.xlsx", "report.html", "profiles/tca/6-NK.tsv"]) {
        let [first, second] =
            ["cellsift-results", "again"].map(|out| fs::read(folder.join(out).join(name)).unwrap());
        assert!(first == second, "{name}");
    }

    let run = run.replace("cellsift-results", "refused");
    for (command, words) in [
        ("cellsift open =1+1.tsv --out refused".to_owned(), "not a cellsift project"),
        (format!("{run} --project =1+1.tsv"), "is an input"),
        (format!("{run} --project refused/results.tsv"), "another name"),
        (format!("{} --profiles", run.replace("--method tca", "--method toast")), "add one of them"),
    ] {
        let Output { status, stderr, .. } = shell(folder, &command);
        assert!(!status.success() && String::from_utf8_lossy(&stderr).contains(words), "{command}");
        assert!(!folder.join("refused").exists());
    }
}
