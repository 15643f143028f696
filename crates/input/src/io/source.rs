use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use super::MemoryFile;

pub trait Stream: Read + Seek {}
impl<T: Read + Seek> Stream for T {}

/// A file that can be read any number of times. In the page, only the thread that was given it can read it.
pub trait Source {
    /// The name that the user knows it by, without folders.
    fn name(&self) -> &str;
    fn size(&self) -> u64;
    fn open(&self) -> io::Result<Box<dyn Stream>>;
}

pub struct DiskFile {
    path: PathBuf,
    name: String,
    size: u64,
}

impl DiskFile {
    pub fn new(path: &Path) -> io::Result<Self> {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot open {}: {error}", path.display()))
        };
        let facts = path.metadata().map_err(named)?;
        if !facts.is_file() {
            let problem = if facts.is_dir() {
                "it is a folder; name the files in it"
            } else {
                "a pipe cannot be read twice; save it as a file"
            };
            return Err(named(io::Error::other(problem)));
        }
        Ok(Self { size: facts.len(), path: path.to_owned(), name })
    }

    /// The same file, known by `name` instead.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }
}

impl Source for DiskFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn open(&self) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(std::fs::File::open(&self.path)?))
    }
}

impl Source for MemoryFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn open(&self) -> io::Result<Box<dyn Stream>> {
        Ok(Box::new(Cursor::new(self.bytes.clone())))
    }
}
