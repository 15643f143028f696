//! Agreement, pathways and checks.

use wasm_bindgen::prelude::*;
use web_sys::{Blob, File};

use super::files::{BrowserFile, to_blob};
use super::session::TSV;
use super::{Engine, from_page, refusal, to_page};
use crate::analysis::compare::{Calls, MethodChecks, Pathways};
use crate::enrich::GeneSets;

/// What is kept between calls about one outcome.
#[derive(Default)]
pub struct State {
    pathways: Option<Pathways>,
    checks: Option<MethodChecks>,
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = fitFacts)]
    pub fn fit_facts(&self, comparison: usize) -> Result<JsValue, JsValue> {
        to_page(&self.outcome()?.fit_facts(comparison).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = methodAgreement)]
    pub fn method_agreement(&self, scope: JsValue) -> Result<JsValue, JsValue> {
        to_page(&self.calls(scope)?.agreement())
    }

    #[wasm_bindgen(js_name = pairScatter)]
    pub fn pair_scatter(
        &self,
        scope: JsValue,
        x: JsValue,
        y: JsValue,
        measure: JsValue,
    ) -> Result<JsValue, JsValue> {
        let pair = [from_page(x)?, from_page(y)?];
        to_page(&self.calls(scope)?.scatter(pair, from_page(measure)?).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = consensusCalls)]
    pub fn consensus_calls(
        &self,
        scope: JsValue,
        least: usize,
        start: usize,
        end: usize,
    ) -> Result<JsValue, JsValue> {
        to_page(&self.calls(scope)?.consensus(least, start..end))
    }

    #[wasm_bindgen(js_name = consensusFile)]
    pub fn consensus_file(&self, scope: JsValue, least: usize) -> Result<Blob, JsValue> {
        let calls = self.calls(scope)?;
        to_blob(TSV, |out| calls.write_consensus(least, out))
    }

    #[wasm_bindgen(js_name = bundledSets)]
    pub fn bundled_sets(&self) -> Result<JsValue, JsValue> {
        to_page(&GeneSets::BUNDLED)
    }

    /// If it fails or is cancelled, the earlier pathways stay.
    #[wasm_bindgen(js_name = testPathways)]
    pub fn test_pathways(&mut self, gmt: File, question: JsValue) -> Result<JsValue, JsValue> {
        let pathways = self.session.pathways(&BrowserFile::new(gmt), &from_page(question)?, &self.progress);
        to_page(&self.views.compare.pathways.insert(pathways.map_err(refusal)?).summary())
    }

    #[wasm_bindgen(js_name = pathwayRows)]
    pub fn pathway_rows(&self, search: &str, start: usize, end: usize) -> Result<JsValue, JsValue> {
        to_page(&self.latest_pathways()?.rows(search, start..end))
    }

    #[wasm_bindgen(js_name = pathwayCurve)]
    pub fn pathway_curve(&self, cell_type: &str, index: usize) -> Result<JsValue, JsValue> {
        to_page(&self.latest_pathways()?.curve(cell_type, index).map_err(refusal)?)
    }

    #[wasm_bindgen(js_name = pathwaysFile)]
    pub fn pathways_file(&self) -> Result<Blob, JsValue> {
        let pathways = self.latest_pathways()?;
        to_blob(TSV, |out| pathways.write_tsv(out))
    }

    #[wasm_bindgen(js_name = checkMethod)]
    pub fn check_method(
        &mut self,
        comparison: usize,
        method: JsValue,
        options: JsValue,
    ) -> Result<JsValue, JsValue> {
        let (method, options) = (from_page(method)?, from_page(options)?);
        let checks = self.outcome()?.check_method(comparison, method, &options, &self.progress);
        to_page(self.views.compare.checks.insert(checks.map_err(refusal)?))
    }

    #[wasm_bindgen(js_name = checkedHits)]
    pub fn checked_hits(&self, start: usize, end: usize) -> Result<JsValue, JsValue> {
        to_page(&Vec::from_iter(self.latest_checks()?.hits.iter().take(end).skip(start)))
    }

    #[wasm_bindgen(js_name = checksFile)]
    pub fn checks_file(&self) -> Result<Blob, JsValue> {
        let checks = self.latest_checks()?;
        to_blob(TSV, |out| MethodChecks::write_tsv(std::slice::from_ref(checks), out))
    }

    #[wasm_bindgen(js_name = checkedHitsFile)]
    pub fn checked_hits_file(&self) -> Result<Blob, JsValue> {
        let checks = self.latest_checks()?;
        to_blob(TSV, |out| checks.write_hits(out))
    }
}

impl Engine {
    fn calls(&self, scope: JsValue) -> Result<Calls<'_>, JsValue> {
        Calls::of_all(self.outcome()?, &from_page(scope)?).map_err(refusal)
    }

    fn latest_pathways(&self) -> Result<&Pathways, JsValue> {
        self.views.compare.pathways.as_ref().ok_or_else(|| refusal("no gene sets have been tested yet"))
    }

    fn latest_checks(&self) -> Result<&MethodChecks, JsValue> {
        self.views.compare.checks.as_ref().ok_or_else(|| refusal("no method has been checked yet"))
    }
}
