//! Files in, a review of each step, and the run.

use std::rc::Rc;

use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, File};

use super::files::{BrowserFile, to_blob, to_file};
use super::{Engine, from_page, refusal, to_page};
use crate::analysis::{Recipe, catalogue};
use crate::genes::GeneMap;
use crate::io::Labelled;
use crate::simulate::Scenario;
use crate::study::check::{Remedy, overview};

#[wasm_bindgen]
impl Engine {
    pub fn catalogue(&self) -> Result<JsValue, JsValue> {
        to_page(&catalogue())
    }

    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(&mut self, file: File, choices: JsValue) -> Result<(), JsValue> {
        self.session
            .add_file(Rc::new(BrowserFile::new(file)), from_page(choices)?, &self.progress)
            .map_err(refusal)?;
        self.release_stale_views();
        Ok(())
    }

    #[wasm_bindgen(js_name = removeFile)]
    pub fn remove_file(&mut self, name: &str) {
        self.session.remove_file(name);
        self.release_stale_views();
    }

    pub fn clear(&mut self) {
        self.session.clear();
        self.release_stale_views();
    }

    pub fn previews(&self) -> Result<JsValue, JsValue> {
        to_page(&self.session.inputs().previews())
    }

    #[wasm_bindgen(js_name = setGeneMap)]
    pub fn set_gene_map(&mut self, gzipped: &[u8]) -> Result<(), JsValue> {
        self.session.set_gene_map(GeneMap::from_gzip(gzipped).map_err(refusal)?);
        Ok(())
    }

    /// The five files of a simulated study; `changes` are to the baseline scenario.
    pub fn simulate(&self, changes: JsValue) -> Result<Array, JsValue> {
        let simulation = from_page::<Scenario>(changes)?.draw(&self.progress).map_err(refusal)?;
        simulation.files().iter().map(|file| to_file(file)).collect()
    }

    pub fn review(&mut self, recipe: JsValue) -> Result<JsValue, JsValue> {
        to_page(&self.session.review(&from_page(recipe)?, &self.progress).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = sampleOverview)]
    pub fn sample_overview(&mut self, recipe: JsValue) -> Result<JsValue, JsValue> {
        to_page(&overview(&self.session.dataset(&from_page(recipe)?, &self.progress).map_err(refusal)?.value))
    }

    pub fn score(&self, truth: File) -> Result<JsValue, JsValue> {
        to_page(&self.session.score(&BrowserFile::new(truth)).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = cellColumns)]
    pub fn cell_columns(&self) -> Result<JsValue, JsValue> {
        to_page(&self.session.cell_columns().map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = estimatorAgreement)]
    pub fn estimator_agreement(&mut self, recipe: JsValue) -> Result<JsValue, JsValue> {
        to_page(&self.session.estimator_agreement(&from_page(recipe)?, &self.progress).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = remedyLabels)]
    pub fn remedy_labels(&self, remedies: JsValue) -> Result<Vec<String>, JsValue> {
        Ok(from_page::<Vec<Remedy>>(remedies)?.iter().map(Remedy::label).collect())
    }

    #[wasm_bindgen(js_name = withRemedy)]
    pub fn with_remedy(&self, recipe: JsValue, remedy: JsValue) -> Result<JsValue, JsValue> {
        let mut recipe: Recipe = from_page(recipe)?;
        from_page::<Remedy>(remedy)?.apply(&mut recipe.data, &mut recipe.design);
        to_page(&recipe)
    }

    #[wasm_bindgen(js_name = withPreset)]
    pub fn with_preset(&self, recipe: JsValue, as_published: bool) -> Result<JsValue, JsValue> {
        to_page(&from_page::<Recipe>(recipe)?.with_preset(as_published))
    }

    pub fn run(&mut self, recipe: JsValue) -> Result<(), JsValue> {
        self.session.run(&from_page(recipe)?, &self.progress).map_err(refusal)?;
        self.views = Default::default();
        Ok(())
    }

    #[wasm_bindgen(js_name = runSummary)]
    pub fn run_summary(&self) -> Result<JsValue, JsValue> {
        to_page(&self.session.outcome().map(|outcome| outcome.summary()))
    }

    #[wasm_bindgen(js_name = resultsFile)]
    pub fn results_file(&self) -> Result<Blob, JsValue> {
        let outcome = self.outcome()?;
        to_blob(TSV, |out| outcome.results().write_tsv(out))
    }

    #[wasm_bindgen(js_name = tableFile)]
    pub fn table_file(&self, table: JsValue, corner: &str) -> Result<Blob, JsValue> {
        let table: Labelled = from_page(table)?;
        to_blob(TSV, |out| table.write_tsv(corner, out))
    }
}

pub(super) const TSV: &str = "text/tab-separated-values";

impl Engine {
    fn release_stale_views(&mut self) {
        if self.session.outcome().is_none() {
            self.views = Default::default();
        }
    }
}
