//! Exports and project files.

use std::io::Read;

use super::{Download, Engine, PageFile, Refusal, Reply};
use crate::analysis::Recipe;
use crate::analysis::explore::Thresholds;
use crate::analysis::share::{self, EquivalentCommand, Figure, Report};
use crate::io::Labelled;
use crate::study::Groups;

const ZIP: &str = "application/zip";
/// Tells a browser to save the file under the name that it is given.
const BYTES: &str = "application/octet-stream";

calls!(
    impl Engine {
        /// One of the files that `cellsift run` writes.
        pub fn run_file(&self, name: String) -> Reply<Download> {
            let files = share::tables(self.outcome()?);
            let file = files.iter().find(|file| file.name == name);
            let file = file.ok_or_else(|| Refusal::because(format!("this run has no {name}")))?;
            Download::of(BYTES, |out| file.write(out))
        }

        pub fn run_file_names(&self) -> Reply<Vec<String>> {
            Ok(share::tables(self.outcome()?).into_iter().map(|file| file.name).collect())
        }

        pub fn excel_file(&self) -> Reply<Download> {
            let outcome = self.outcome()?;
            Download::of(BYTES, |out| share::write_excel(outcome, &self.progress, out))
        }

        pub fn profiles_file(&self) -> Reply<Download> {
            let files = share::profiles(self.outcome()?, &self.progress).map_err(Refusal::because)?;
            Download::of(ZIP, |out| share::write_zip(&files, out))
        }

        pub fn report_file(&self, thresholds: Thresholds, figures: Vec<Figure>) -> Reply<Download> {
            let (outcome, inputs) = (self.outcome()?, self.session.inputs());
            let html = Report { outcome, inputs, thresholds, figures: &figures, further: &self.views.compare.method_sentences() }.html()?;
            Download::of("text/html", |out| out.write_all(html.as_bytes()))
        }

        /// The proportions that the methods had, and each sample's group with the reference's samples first.
        pub fn tested_mix(&self) -> Reply<(Labelled, Vec<(&String, &String)>)> {
            let outcome = self.outcome()?;
            let (study, mut groups) = (&outcome.comparisons[0].study, Vec::new());
            if let Some(Groups { factor, reference, .. }) = &study.design.groups {
                let others = (0..study.samples.len()).filter(|&sample| factor.codes[sample] != *reference);
                let samples = factor.members(*reference).chain(others);
                groups.extend(samples.map(|sample| (&study.samples[sample], &factor.levels[factor.codes[sample]])));
            }
            Ok((outcome.proportions(), groups))
        }

        pub fn equivalent_command(&self) -> Reply<EquivalentCommand> {
            Ok(EquivalentCommand::new(self.session.inputs(), &self.outcome()?.recipe))
        }

        /// `view` is JSON.
        pub fn project_file(&mut self, recipe: Recipe, view: String) -> Reply<Download> {
self.session.view = serde_json::from_str(&view)?;
            Download::of(BYTES, |out| self.session.save_project(&recipe, &self.progress, out))
        }

        /// Returns the project's recipe, its view as JSON, and its input files for the page to keep.
        pub fn open_project(&mut self, project: PageFile) -> Reply<(Recipe, String, Vec<PageFile>)> {
            let mut files = Vec::new();
            let mut unpack = |name: &str, content: &mut dyn Read| {
                let file = PageFile::copied(name, content)?;
                files.push(file.clone());
                Ok(file.source())
            };
            let recipe = self.session.open_project(&*project.source(), &mut unpack, &self.progress)?;
            self.views = Default::default();
            Ok((recipe, self.session.view.to_string(), files))
        }
    }
);
