//! Project files, exports, the report and the equivalent command.

#[cfg(unix)]
mod command;
mod exports;
mod project;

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
