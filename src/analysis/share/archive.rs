//! Zip files, written from start to end without seeking.

use std::io::{self, Write};

use zip::ZipWriter;
use zip::write::{SimpleFileOptions, StreamWriter};

use super::Export;

pub(super) struct Archive<'a>(ZipWriter<StreamWriter<&'a mut dyn Write>>);

impl<'a> Archive<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self(ZipWriter::new_stream(out))
    }

    /// Starts an entry of any size.
    pub fn entry(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        self.start(name, true)
    }

    /// Starts an entry of under 4 GB, in the older form that spreadsheet programs expect.
    pub fn small_entry(&mut self, name: &str) -> io::Result<&mut dyn Write> {
        self.start(name, false)
    }

    fn start(&mut self, name: &str, large: bool) -> io::Result<&mut dyn Write> {
        // The fastest level that codes digits well; higher ones take several times as long to save a tenth.
        let options = SimpleFileOptions::DEFAULT.compression_level(Some(2)).large_file(large);
        self.0.start_file(name, options)?;
        Ok(&mut self.0)
    }

    /// The entry that was started last.
    pub fn current(&mut self) -> &mut dyn Write {
        &mut self.0
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.finish()?;
        Ok(())
    }
}

pub fn write_zip(files: &[Export], out: &mut dyn Write) -> io::Result<()> {
    let mut archive = Archive::new(out);
    for file in files {
        file.write(archive.entry(&file.name)?)?;
    }
    archive.finish()
}
