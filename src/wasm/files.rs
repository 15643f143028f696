//! The browser's files as Rust's readers and writers.

use std::cell::RefCell;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::JsValue;
use web_sys::{Blob, BlobPropertyBag, File, FileReaderSync};

use crate::io::{Source, Stream};

/// Each read or write is a slow call into the browser, so they are made in large pieces.
const PIECE: usize = 4 << 20;
/// A reader starts small, as it may want only a header, and asks for more for as long as it reads straight on.
const FIRST_READ: u64 = 1 << 18;
const LARGEST_READ: u64 = 16 << 20;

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
        let (blob, piece) = (self.file.clone().into(), Uint8Array::new_with_length(0));
        let reader = BlobReader { blob, size: self.size(), position: 0, piece, held: 0..0 };
        Ok(Box::new(BufReader::with_capacity(1 << 16, reader)))
    }
}

struct BlobReader {
    blob: Blob,
    size: u64,
    position: u64,
    /// The bytes at `held`, outside the module's own memory.
    piece: Uint8Array,
    held: Range<u64>,
}

thread_local! {
    /// The first piece of the file last opened, which is opened several times over to learn what it holds.
    static LAST_START: RefCell<Option<(Blob, Uint8Array)>> = const { RefCell::new(None) };
}

impl BlobReader {
    fn fetch(&mut self, wanted: u64) -> io::Result<()> {
        self.piece = match LAST_START.with_borrow(Clone::clone) {
            Some((blob, start)) if self.position == 0 && blob == self.blob => start,
            _ if self.position == 0 => {
                let start = self.slice(FIRST_READ)?;
                LAST_START.set(Some((self.blob.clone(), start.clone())));
                start
            }
            _ if self.position == self.held.end => {
                self.slice(wanted.max(8 * (self.held.end - self.held.start)))?
            }
            _ => self.slice(wanted)?,
        };
        self.held = self.position..self.position + u64::from(self.piece.length());
        Ok(())
    }

    fn slice(&self, length: u64) -> io::Result<Uint8Array> {
        let end = self.size.min(self.position + length.clamp(FIRST_READ, LARGEST_READ));
        let piece = self.blob.slice_with_f64_and_f64(self.position as f64, end as f64);
        let bytes = piece.and_then(|piece| FileReaderSync::new()?.read_as_array_buffer(&piece));
        let unreadable = |_| io::Error::other("it was changed or moved after it was chosen; choose it again");
        Ok(Uint8Array::new(&bytes.map_err(unreadable)?.into()))
    }
}

impl Read for BlobReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        if !self.held.contains(&self.position) {
            self.fetch(out.len() as u64)?;
        }
        let length = out.len().min((self.held.end - self.position) as usize);
        let start = (self.position - self.held.start) as u32;
        self.piece.subarray(start, start + length as u32).copy_to(&mut out[..length]);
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
pub fn to_blob(
    media_type: &str,
    content: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Blob> {
    let pieces = Array::new();
    let mut out = BufWriter::with_capacity(PIECE, BlobWriter(pieces.clone()));
    content(&mut out)?;
    out.flush()?;
    let properties = BlobPropertyBag::new();
    properties.set_type(media_type);
    Blob::new_with_u8_array_sequence_and_options(&pieces, &properties).map_err(no_room)
}

pub fn no_room(_: JsValue) -> io::Error {
    io::Error::other("the browser has no room for the file")
}
