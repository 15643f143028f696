//! Files and long columns as the browser's own objects. `src/page/values.rs` stands in for this natively.

use std::io::{self, Read, Write};
use std::rc::Rc;

use js_sys::{Array, Float32Array, Uint8Array};
use serde::{Deserialize, Serialize, Serializer};
use serde_wasm_bindgen::preserve;
use web_sys::{Blob, File};

use crate::io::Source;
use crate::page::{Refusal, Reply};
use crate::wasm::files::{BrowserFile, no_room, to_blob};

#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PageFile(#[serde(with = "preserve")] File);

impl PageFile {
    pub fn copied(name: &str, content: &mut dyn Read) -> io::Result<Self> {
        let blob = to_blob("", &mut |out| io::copy(content, out).map(drop))?;
        File::new_with_blob_sequence(&Array::of1(&blob), name).map(Self).map_err(no_room)
    }

    pub fn source(&self) -> Rc<dyn Source> {
        Rc::new(BrowserFile::new(self.0.clone()))
    }
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Download(#[serde(with = "preserve")] Blob);

impl Download {
    pub fn of<E: ToString>(
        media_type: &str,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Reply<Self> {
        let mut content = Some(content);
        let mut write = |out: &mut dyn Write| {
            let written = content.take().map_or(Ok(()), |content| content(out));
            written.map_err(|error| io::Error::other(error.to_string()))
        };
        to_blob(media_type, &mut write).map(Self).map_err(Refusal::because)
    }
}

pub struct Floats(pub Vec<f32>);

impl Serialize for Floats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        preserve::serialize(&Float32Array::from(&self.0[..]), serializer)
    }
}

pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        preserve::serialize(&Uint8Array::from(&self.0[..]), serializer)
    }
}
