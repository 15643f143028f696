//! The page's [`Engine`] as WebAssembly exports. `www/engine/worker.ts` is the other side.

mod deferred;
mod fault;
pub mod files;

use std::cell::{Cell, OnceCell};

use js_sys::{Function, Object, Reflect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::WorkerGlobalScope;

use crate::analysis::Host;
use crate::io::Limits;
use crate::page::{Engine, Refusal, Reply};
use crate::progress::{Observer, Progress};

// Linked for its own exports, among them `initThreadPool`.
use wasm_bindgen_rayon as _;

fn seconds() -> f64 {
    js_sys::global()
        .unchecked_into::<WorkerGlobalScope>()
        .performance()
        .map_or(0.0, |clock| clock.now() / 1000.0)
}

/// `calls!` gives this a method for each call, which returns `{ value }` or `{ refusal }`.
#[wasm_bindgen]
pub struct Port(Engine);

#[wasm_bindgen]
impl Port {
    /// `report(stage, done)` hears of progress made on this thread. `memory` is the most bytes there can be.
    #[wasm_bindgen(constructor)]
    pub fn new(report: Function, memory: f64) -> Self {
        fault::watch_for_panics();
        REPORT.with(|slot| _ = slot.set(report));
        let host = Host { limits: Limits::PAGE, memory: Some(memory), clock: seconds };
        Self(Engine::new(host, Progress::observed(Reporter)))
    }

    #[wasm_bindgen(js_name = progressAddress)]
    pub fn progress_address(&self) -> usize {
        self.0.progress().address()
    }
}

impl Port {
    pub fn begin(&mut self) -> (&mut Engine, Progress) {
        let progress = self.0.progress().clone();
        progress.restart();
        (&mut self.0, progress)
    }
}

pub fn answer(reply: Reply<JsValue>, progress: &Progress) -> JsValue {
    let (key, content) = match reply {
        Ok(value) => ("value", value),
        // Cancelling comes up through many kinds of error, and the flag tells them all.
        Err(refusal) => {
            let refusal = if progress.check().is_err() { Refusal::Cancelled } else { refusal };
            ("refusal", to_page(&refusal).unwrap_or_default())
        }
    };
    let answer = Object::new();
    _ = Reflect::set(&answer, &key.into(), &content);
    answer.into()
}

/// None becomes null, and NaN stays NaN.
pub fn to_page(value: &impl Serialize) -> Reply<JsValue> {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).map_err(Refusal::because)
}

pub fn from_page<T: DeserializeOwned>(value: JsValue) -> Reply<T> {
    serde_wasm_bindgen::from_value(value).map_err(Refusal::because)
}

thread_local! {
    /// Set on the engine's thread alone. The pool's progress is read from shared memory instead.
    static REPORT: OnceCell<Function> = const { OnceCell::new() };
    static LAST_REPORT: Cell<f64> = const { Cell::new(0.0) };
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
