//! An outcome as files for other people and programs.

mod archive;
mod command;
mod excel;
mod profiles;
mod project;
mod report;
mod workbook;

use std::io::{self, Write};

pub use archive::write_zip;
pub use command::EquivalentCommand;
pub use excel::write_excel;
pub use profiles::{check_profiles, profiles};
pub use project::{FORMAT_VERSION, Unpack};
pub use report::{Figure, Report};
pub use workbook::Workbook;

use super::explore::{Explorer, Thresholds, View, answer};
use super::{AnalysisError, GeneTable, Outcome};
use crate::VERSION;
use crate::study::dataset::{Inputs, Role};

type Content<'a> = dyn Fn(&mut dyn Write) -> io::Result<()> + 'a;

/// A file that is made only as it is written.
pub struct Export<'a> {
    /// A relative path with `/` between its parts, safe on any system.
    pub name: String,
    content: Box<Content<'a>>,
}

impl<'a> Export<'a> {
    pub fn new(name: &str, content: impl Fn(&mut dyn Write) -> io::Result<()> + 'a) -> Self {
        Self { name: name.to_owned(), content: Box::new(content) }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.content)(out)
    }
}

/// The files of every run: each gene's verdict, the results, the bulk test, the proportions and the record.
pub const TABLES: [&str; 5] = ["genes.tsv", "results.tsv", "bulk_test.tsv", "proportions.tsv", "run.json"];

/// The [`TABLES`], and the proportions of each method that has its own.
pub fn tables(outcome: &Outcome) -> Vec<Export<'_>> {
    let [genes, results, bulk, proportions, record] = TABLES;
    let mut files = vec![
        Export::new(genes, |out| GeneTable::new(outcome).write_tsv(out)),
        Export::new(results, |out| outcome.results().write_tsv(out)),
        Export::new(bulk, |out| outcome.bulk_results().write_tsv(out)),
        Export::new(proportions, |out| outcome.proportions().write_tsv("sample", out)),
        Export::new(record, |out| outcome.write_record(out)),
    ];
    let comparison = &outcome.comparisons[0];
    for fit in &comparison.fits {
        if let Some(table) = fit.proportions(&comparison.study) {
            let name = format!("proportions.{}.tsv", fit.method.id());
            files.push(Export::new(&name, move |out| table.write_tsv("sample", out)));
        }
    }
    files
}

/// The answers for the comparison at `position`, each a headline and its points: first the study's, and then that
/// of each method which the study's does not already speak for.
pub fn answers(
    outcome: &Outcome,
    position: usize,
    thresholds: &Thresholds,
) -> Result<Vec<Vec<String>>, AnalysisError> {
    let mut answers = Vec::new();
    if let Ok(tissue) = View::new(outcome, position, None) {
        answers.push(
            Explorer::default().study_answer(&tissue, thresholds).sentences().map(str::to_owned).collect(),
        );
    }
    for fit in outcome.comparisons[position].fits.iter().filter(|fit| fit.effects.causes.is_empty()) {
        answers.push(
            answer(outcome, position, fit.method, thresholds)?.sentences().map(str::to_owned).collect(),
        );
    }
    Ok(answers)
}

fn has(inputs: &Inputs, role: Role) -> bool {
    !inputs.sources(role).is_empty()
}

/// The user's label as one part of a path. Labels may come out alike, so put a number beside it.
fn safe_name(label: &str) -> String {
    const LONGEST: usize = 60;
    let safe = |c: char| if c.is_alphanumeric() || "+-.".contains(c) { c } else { '_' };
    // The end is kept, for a file's extension.
    label.chars().skip(label.chars().count().saturating_sub(LONGEST)).map(safe).collect()
}

/// Text for HTML or XML, between tags or inside double quotes.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
