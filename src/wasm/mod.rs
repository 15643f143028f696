//! The page's way into the library. `www/engine/` is the other side.
//!
//! Recipes and small results cross as plain objects, and long columns as typed arrays. A refusal is thrown as
//! a string, which tells it from a crash.

mod compare;
mod deferred;
mod explore;
mod fault;
mod files;
mod lab;
mod session;
mod share;

use std::cell::OnceCell;
use std::sync::Arc;

use js_sys::Function;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::WorkerGlobalScope;

use crate::analysis::{Host, Outcome, Session};
use crate::io::Limits;
use crate::progress::{Observer, Progress};

// Linked for its own exports, among them `initThreadPool`.
use wasm_bindgen_rayon as _;

const PAGE: Host = Host { limits: Limits::PAGE, memory: Some(4.0e9), clock: seconds };

fn seconds() -> f64 {
    js_sys::global()
        .unchecked_into::<WorkerGlobalScope>()
        .performance()
        .map_or(0.0, |clock| clock.now() / 1000.0)
}

#[wasm_bindgen]
pub struct Engine {
    session: Session,
    progress: Progress,
    views: Views,
}

/// What is kept between calls about one outcome, and dropped with it.
#[derive(Default)]
struct Views {
    explore: explore::State,
    compare: compare::State,
}

#[wasm_bindgen]
impl Engine {
    /// `report(stage, done)` hears of progress made on this thread.
    #[wasm_bindgen(constructor)]
    pub fn new(report: Function) -> Self {
        fault::watch_for_panics();
        REPORT.with(|slot| _ = slot.set(report));
        Self { session: Session::new(PAGE), progress: Progress::observed(Reporter), views: Views::default() }
    }

    #[wasm_bindgen(js_name = progressAddress)]
    pub fn progress_address(&self) -> usize {
        self.progress.address()
    }

    #[wasm_bindgen(js_name = restartProgress)]
    pub fn restart_progress(&self) {
        self.progress.restart();
    }
}

impl Engine {
    fn outcome(&self) -> Result<&Arc<Outcome>, JsValue> {
        self.session.outcome().ok_or_else(|| refusal("there are no results yet; press Run"))
    }
}

thread_local! {
    /// Set on the engine's thread alone. The pool's progress is read from shared memory instead.
    static REPORT: OnceCell<Function> = const { OnceCell::new() };
    static LAST_REPORT: std::cell::Cell<f64> = const { std::cell::Cell::new(0.0) };
}

struct Reporter;

impl Observer for Reporter {
    fn stage(&self, label: &str) {
        REPORT
            .with(|report| report.get().map(|report| report.call2(&JsValue::NULL, &label.into(), &0.into())));
    }

    fn advanced(&self, done: f64) {
        const REPORTS_A_SECOND: f64 = 10.0;
        REPORT.with(|report| {
            let report = report.get()?;
            let tick = (js_sys::Date::now() / 1000.0 * REPORTS_A_SECOND).floor();
            (LAST_REPORT.replace(tick) != tick)
                .then(|| report.call2(&JsValue::NULL, &JsValue::NULL, &done.into()))
        });
    }
}

fn refusal(error: impl ToString) -> JsValue {
    error.to_string().into()
}

/// None becomes null, and NaN stays NaN.
fn to_page(value: &impl Serialize) -> Result<JsValue, JsValue> {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).map_err(refusal)
}

fn from_page<T: DeserializeOwned>(value: JsValue) -> Result<T, JsValue> {
    serde_wasm_bindgen::from_value(value).map_err(refusal)
}
