//! Files and long columns, which cross to the page as the browser's own objects (`src/wasm/values.rs`).
//! Here they are plain memory, so that the engine can be tested without a browser.

use std::io::{self, Read, Write};
use std::rc::Rc;

use super::{Refusal, Reply};
use crate::io::{MemoryFile, Source};

/// A file that the page holds.
#[derive(Clone)]
pub struct PageFile(pub Rc<dyn Source>);

impl PageFile {
    pub fn copied(name: &str, content: &mut dyn Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        Ok(Self(Rc::new(MemoryFile::new(name, bytes))))
    }

    pub fn source(&self) -> Rc<dyn Source> {
        self.0.clone()
    }
}

/// The content of a file for the user to save.
pub struct Download(pub Vec<u8>);

impl Download {
    pub fn of<E: ToString>(
        _media_type: &str,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Reply<Self> {
        let mut bytes = Vec::new();
        content(&mut bytes).map_err(Refusal::because)?;
        Ok(Self(bytes))
    }
}

pub struct Floats(pub Vec<f32>);

pub struct Bytes(pub Vec<u8>);
