//! Exports and project files.

use std::io::{self, Read};
use std::rc::Rc;

use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File};

use super::files::{BrowserFile, to_blob};
use super::{Engine, from_page, refusal, to_page};
use crate::analysis::share::{self, EquivalentCommand, Figure, Report};
use crate::io::Source;
use crate::study::Groups;

const ZIP: &str = "application/zip";
/// Tells a browser to save the file under the name that it is given.
const BYTES: &str = "application/octet-stream";

#[wasm_bindgen]
impl Engine {
    /// One of the files that `cellsift run` writes.
    #[wasm_bindgen(js_name = runFile)]
    pub fn run_file(&self, name: &str) -> Result<Blob, JsValue> {
        let files = share::tables(self.outcome()?);
        let file = files.iter().find(|file| file.name == name);
        let file = file.ok_or_else(|| refusal(format!("this run has no {name}")))?;
        to_blob(BYTES, |out| file.write(out))
    }

    #[wasm_bindgen(js_name = runFileNames)]
    pub fn run_file_names(&self) -> Result<Vec<String>, JsValue> {
        Ok(share::tables(self.outcome()?).into_iter().map(|file| file.name).collect())
    }

    #[wasm_bindgen(js_name = excelFile)]
    pub fn excel_file(&self) -> Result<Blob, JsValue> {
        let outcome = self.outcome()?;
        to_blob(BYTES, |out| share::write_excel(outcome, &self.progress, out))
    }

    #[wasm_bindgen(js_name = profilesFile)]
    pub fn profiles_file(&self) -> Result<Blob, JsValue> {
        let files = share::profiles(self.outcome()?, &self.progress).map_err(refusal)?;
        to_blob(ZIP, |out| share::write_zip(&files, out))
    }

    #[wasm_bindgen(js_name = reportFile)]
    pub fn report_file(&self, thresholds: JsValue, figures: JsValue) -> Result<Blob, JsValue> {
        let (thresholds, figures): (_, Vec<Figure>) = (from_page(thresholds)?, from_page(figures)?);
        let report =
            Report { outcome: self.outcome()?, inputs: self.session.inputs(), thresholds, figures: &figures };
        let html = report.html().map_err(refusal)?;
        to_blob("text/html", |out| out.write_all(html.as_bytes()))
    }

    /// The proportions that the methods had, and each sample's group with the reference's samples first.
    #[wasm_bindgen(js_name = testedMix)]
    pub fn tested_mix(&self) -> Result<JsValue, JsValue> {
        let outcome = self.outcome()?;
        let (study, mut groups) = (&outcome.comparisons[0].study, Vec::new());
        if let Some(Groups { factor, reference, .. }) = &study.design.groups {
            let others = (0..study.samples.len()).filter(|&sample| factor.codes[sample] != *reference);
            let samples = factor.members(*reference).chain(others);
            groups
                .extend(samples.map(|sample| (&study.samples[sample], &factor.levels[factor.codes[sample]])));
        }
        to_page(&(outcome.proportions(), groups))
    }

    #[wasm_bindgen(js_name = equivalentCommand)]
    pub fn equivalent_command(&self) -> Result<JsValue, JsValue> {
        to_page(&EquivalentCommand::new(self.session.inputs(), &self.outcome()?.recipe))
    }

    #[wasm_bindgen(js_name = projectFile)]
    pub fn project_file(&self, recipe: JsValue) -> Result<Blob, JsValue> {
        let recipe = from_page(recipe)?;
        to_blob(BYTES, |out| self.session.save_project(&recipe, &self.progress, out))
    }

    /// Returns the project's recipe, and its input files for the page to keep.
    #[wasm_bindgen(js_name = openProject)]
    pub fn open_project(&mut self, project: File) -> Result<Array, JsValue> {
        let files = Array::new();
        let mut unpack = |name: &str, content: &mut dyn Read| {
            let file = to_blob("", |out| io::copy(content, out).map(drop))
                .and_then(|blob| File::new_with_blob_sequence(&Array::of1(&blob), name))
                .map_err(|error| {
                    io::Error::other(error.as_string().unwrap_or("the browser has no room".into()))
                })?;
            files.push(&file);
            Ok(Rc::new(BrowserFile::new(file)) as Rc<dyn Source>)
        };
        let recipe = self
            .session
            .open_project(&BrowserFile::new(project), &mut unpack, &self.progress)
            .map_err(refusal)?;
        self.views = Default::default();
        Ok(Array::of2(&to_page(&recipe)?, &files))
    }
}
