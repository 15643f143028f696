//! What the page can ask of the library: the methods of [`Engine`] that are written inside `calls!`.
//!
//! Their signatures are the protocol. `src/wasm` exports each to the worker, and `./dev types` writes them to
//! `www/generated/Calls.ts`.

/// Makes calls of the methods in an `impl Engine`. Each takes `&self` or `&mut self`, and returns a [`Reply`].
///
/// Each call is an export of its own, so that `www/engine/split.mjs` can tell what a first result needs.
macro_rules! calls {
    (impl Engine { $(
        $(#[doc = $doc:literal])*
        pub fn $name:ident(&$($receiver:ident)+ $(, $parameter:ident: $kind:ty)* $(,)?) -> $reply:ty $body:block
    )* }) => {
        impl Engine {
            $($(#[doc = $doc])* pub fn $name(&$($receiver)+ $(, $parameter: $kind)*) -> $reply $body)*
        }

        #[cfg(target_arch = "wasm32")]
        mod exports {
            use wasm_bindgen::prelude::*;

            use crate::wasm::{Port, answer, from_page, to_page};

            #[wasm_bindgen]
            impl Port {
                $(pub fn $name(&mut self $(, $parameter: JsValue)*) -> JsValue {
                    let (engine, progress) = self.begin();
                    #[allow(unused_mut)]
                    let mut call = move || to_page(&engine.$name($(from_page($parameter)?),*)?);
                    answer(call(), &progress)
                })*
            }
        }

        #[cfg(not(target_arch = "wasm32"))]
        pub(super) fn describe(protocol: &mut super::typescript::Protocol) {
            $(
                let parameters = [$((stringify!($parameter), protocol.name_of::<$kind>())),*];
                let value = protocol.name_of::<<$reply as super::typescript::Replied>::Value>();
                protocol.add(&[$($doc),*], stringify!($name), &parameters, &value);
            )*
        }
    };
}

mod compare;
mod explore;
mod lab;
mod refusal;
mod session;
mod share;
#[cfg(not(target_arch = "wasm32"))]
mod typescript;
#[cfg_attr(target_arch = "wasm32", path = "../wasm/values.rs")]
mod values;

use std::sync::Arc;

use serde::Deserialize;

pub use refusal::{Refusal, Reply};
#[cfg(not(target_arch = "wasm32"))]
pub use typescript::write_typescript;
pub use values::{Bytes, Download, Floats, PageFile};

use crate::analysis::{Host, Outcome, Session};
use crate::progress::Progress;

const TSV: &str = "text/tab-separated-values";

pub struct Engine {
    session: Session,
    host: Host,
    progress: Progress,
    views: Views,
    /// The benchmark under way, whose latest simulation serves several tasks.
    runner: Option<crate::benchmark::Runner>,
}

/// What is kept between calls about one outcome, and dropped with it.
#[derive(Default)]
struct Views {
    explore: crate::analysis::explore::Explorer,
    compare: compare::State,
}

/// A parameter whose fields the page may leave to their defaults.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Partial<T>(pub T);

impl Engine {
    pub fn new(host: Host, progress: Progress) -> Self {
        Self { session: Session::new(host), host, progress, views: Views::default(), runner: None }
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    fn outcome(&self) -> Reply<&Arc<Outcome>> {
        self.session.outcome().ok_or_else(|| Refusal::because("there are no results yet; press Run"))
    }
}
