//! The part of the program that is fetched on demand (`www/engine/split.mjs`). Each thread must link it for
//! itself, and the pool's threads read no messages, so its bytes wait here in the memory that they share.

use std::sync::OnceLock;

use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

static MODULE: OnceLock<Vec<u8>> = OnceLock::new();

#[wasm_bindgen(js_name = keepDeferred)]
pub fn keep_deferred(bytes: Vec<u8>) {
    _ = MODULE.set(bytes);
}

#[wasm_bindgen(js_name = keptDeferred)]
pub fn kept_deferred() -> Option<Uint8Array> {
    MODULE.get().map(|bytes| Uint8Array::from(&bytes[..]))
}
