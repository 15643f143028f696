//! The browser's files as Rust's readers and writers.

use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use js_sys::{Array, Uint8Array};
use wasm_bindgen::JsValue;
use web_sys::{Blob, BlobPropertyBag, File, FileReaderSync};

use crate::io::{Source, Stream};

/// Each read or write is a slow call into the browser, so they are made in large pieces.
const PIECE: usize = 4 << 20;

pub struct BrowserFile {
    file: File,
    name: String,
}

impl BrowserFile {
    pub fn new(file: File) -> Self {
        Self { name: file.name(), file }
    }
}

impl Source for BrowserFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.file.size() as u64
    }

    fn open(&self) -> io::Result<Box<dyn Stream>> {
        let reader = BlobReader { blob: self.file.clone().into(), size: self.size(), position: 0 };
        Ok(Box::new(BufReader::with_capacity(PIECE.min(self.size() as usize + 1), reader)))
    }
}

struct BlobReader {
    blob: Blob,
    size: u64,
    position: u64,
}

impl Read for BlobReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let end = self.size.min(self.position + out.len() as u64);
        if end <= self.position {
            return Ok(0);
        }
        let piece = self.blob.slice_with_f64_and_f64(self.position as f64, end as f64);
        let bytes = piece.and_then(|piece| FileReaderSync::new()?.read_as_array_buffer(&piece));
        let unreadable = |_| io::Error::other("it was changed or moved after it was chosen; choose it again");
        let bytes = Uint8Array::new(&bytes.map_err(unreadable)?.into());
        let length = bytes.length() as usize;
        bytes.copy_to(&mut out[..length]);
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

struct BlobWriter(Array);

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.push(&Uint8Array::from(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What `content` writes, gathered outside the module's own limited memory.
pub fn to_blob<E: ToString>(
    media_type: &str,
    content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<Blob, JsValue> {
    let pieces = Array::new();
    let mut out = BufWriter::with_capacity(PIECE, BlobWriter(pieces.clone()));
    content(&mut out).map_err(super::refusal)?;
    out.flush().map_err(super::refusal)?;
    let properties = BlobPropertyBag::new();
    properties.set_type(media_type);
    Blob::new_with_u8_array_sequence_and_options(&pieces, &properties)
}

/// A file for the page, to treat like one that the user chose.
pub fn to_file(source: &dyn Source) -> Result<File, JsValue> {
    let blob = to_blob("", |out| io::copy(&mut source.open()?, out).map(drop))?;
    File::new_with_blob_sequence(&Array::of1(&blob), source.name())
}
