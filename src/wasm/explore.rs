//! Views of the results. `www/views/results/api.ts` is the other side.

use serde::Deserialize;
use wasm_bindgen::prelude::*;

use super::{Engine, from_page, refusal, to_page};
use crate::analysis::Outcome;
use crate::analysis::explore::{Thresholds, View};
use crate::methods::Method;

/// What is kept between calls about one outcome.
pub use crate::analysis::explore::Explorer as State;

#[derive(Deserialize)]
struct Selection {
    comparison: usize,
    method: Method,
    thresholds: Thresholds,
}

fn select(outcome: &Outcome, selection: JsValue) -> Result<(View<'_>, Thresholds), JsValue> {
    let Selection { comparison, method, thresholds } = from_page(selection)?;
    Ok((View::new(outcome, comparison, method).map_err(refusal)?, thresholds))
}

/// A question about the last run can arrive just after the next.
fn check_gene(view: &View, gene: usize) -> Result<(), JsValue> {
    if gene < view.genes() { Ok(()) } else { Err(refusal("these results have no such gene")) }
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(js_name = exploreAnswer)]
    pub fn explore_answer(&mut self, selection: JsValue) -> Result<JsValue, JsValue> {
        let outcome = self.outcome()?.clone();
        let (view, thresholds) = select(&outcome, selection)?;
        to_page(&self.views.explore.answer(&view, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreOverview)]
    pub fn explore_overview(&self, selection: JsValue) -> Result<JsValue, JsValue> {
        let (view, _) = select(self.outcome()?, selection)?;
        to_page(&view.overview(&self.views.explore.ruler(&view)))
    }

    #[wasm_bindgen(js_name = exploreMeasure)]
    pub fn explore_measure(
        &self,
        selection: JsValue,
        cell_type: usize,
        measure: JsValue,
    ) -> Result<Vec<f32>, JsValue> {
        let (view, _) = select(self.outcome()?, selection)?;
        Ok(self.views.explore.ruler(&view).column(from_page(measure)?, cell_type))
    }

    #[wasm_bindgen(js_name = exploreVerdicts)]
    pub fn explore_verdicts(&self, selection: JsValue, cell_type: usize) -> Result<Vec<u8>, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        Ok(view.verdicts(cell_type, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreNamedHits)]
    pub fn explore_named_hits(
        &self,
        selection: JsValue,
        cell_type: usize,
        most: usize,
    ) -> Result<JsValue, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        to_page(&view.named_hits(cell_type, most, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreTopGenes)]
    pub fn explore_top_genes(&self, selection: JsValue, each: usize) -> Result<JsValue, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        to_page(&view.top_genes(&self.views.explore.ruler(&view), each, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreRows)]
    pub fn explore_rows(
        &mut self,
        selection: JsValue,
        order: JsValue,
        filter: JsValue,
        start: usize,
        size: usize,
    ) -> Result<JsValue, JsValue> {
        let outcome = self.outcome()?.clone();
        let (view, thresholds) = select(&outcome, selection)?;
        let wanted = start..start.saturating_add(size);
        to_page(&self.views.explore.rows(&view, &thresholds, &from_page(order)?, &from_page(filter)?, wanted))
    }

    #[wasm_bindgen(js_name = exploreRow)]
    pub fn explore_row(&self, selection: JsValue, gene: usize, cell_type: usize) -> Result<JsValue, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        check_gene(&view, gene)?;
        to_page(&view.row(gene, cell_type, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreGene)]
    pub fn explore_gene(&self, selection: JsValue, gene: usize) -> Result<JsValue, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        check_gene(&view, gene)?;
        to_page(&view.gene(gene, &thresholds))
    }

    #[wasm_bindgen(js_name = exploreKnown)]
    pub fn explore_known(&self, selection: JsValue, text: &str) -> Result<JsValue, JsValue> {
        let (view, thresholds) = select(self.outcome()?, selection)?;
        to_page(&view.known_genes(text, self.session.gene_map(), &thresholds).map_err(refusal)?)
    }
}
