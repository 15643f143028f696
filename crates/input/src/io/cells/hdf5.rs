//! An HDF5 file over a [`Source`], read in large pieces.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, SeekFrom};
use std::ops::Deref;

use hdf5_pure::{File, FormatError};

use crate::io::{Source, Stream};

/// In the page every read is a slow call, and the parser makes many small ones.
const PAGE: u64 = 1 << 20;
const PAGES: usize = 16;

thread_local! {
    /// The parser wants a source that other threads could use, and a browser's file is not one. So the
    /// stream stays here, and the parser, which starts no threads, gets a handle to it.
    static OPEN: RefCell<Option<Pages>> = const { RefCell::new(None) };
}

/// A thread has one open at a time.
pub(super) struct Hdf5(File);

impl Hdf5 {
    pub fn open(source: &dyn Source) -> Result<Self, hdf5_pure::Error> {
        let stream = source.open().map_err(failure)?;
        OPEN.set(Some(Pages { stream, size: source.size(), recent: VecDeque::new() }));
        File::from_source(Handle { size: source.size() }).map(Self).inspect_err(|_| OPEN.set(None))
    }
}

impl Deref for Hdf5 {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl Drop for Hdf5 {
    fn drop(&mut self) {
        OPEN.set(None);
    }
}

fn failure(error: io::Error) -> FormatError {
    FormatError::Source(error.to_string())
}

struct Handle {
    size: u64,
}

impl hdf5_pure::Source for Handle {
    fn len(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), FormatError> {
        OPEN.with_borrow_mut(|pages| pages.as_mut().ok_or(io::ErrorKind::NotFound)?.read_at(offset, out))
            .map_err(failure)
    }
}

struct Pages {
    stream: Box<dyn Stream>,
    size: u64,
    /// Pages by their starts, the last used first.
    recent: VecDeque<(u64, Vec<u8>)>,
}

impl Pages {
    fn read_at(&mut self, mut offset: u64, mut out: &mut [u8]) -> io::Result<()> {
        if offset.saturating_add(out.len() as u64) > self.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        while !out.is_empty() {
            let page = &self.page(offset - offset % PAGE)?[(offset % PAGE) as usize..];
            let (now, later) = out.split_at_mut(page.len().min(out.len()));
            now.copy_from_slice(&page[..now.len()]);
            (offset, out) = (offset + now.len() as u64, later);
        }
        Ok(())
    }

    fn page(&mut self, start: u64) -> io::Result<&[u8]> {
        let known = self.recent.iter().position(|page| page.0 == start).and_then(|at| self.recent.remove(at));
        let page = match known {
            Some(page) => page,
            None => {
                let mut bytes = vec![0; PAGE.min(self.size - start) as usize];
                self.stream.seek(SeekFrom::Start(start))?;
                self.stream.read_exact(&mut bytes)?;
                (start, bytes)
            }
        };
        self.recent.truncate(PAGES - 1);
        self.recent.push_front(page);
        Ok(&self.recent[0].1)
    }
}
