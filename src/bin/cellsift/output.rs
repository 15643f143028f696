//! Files that appear whole or not at all, and never in place of an input.

mod folder;
mod staging;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use flate2::CrcWriter;

use folder::{Folder, Written};
use staging::Staging;

pub use folder::Author;

/// Files written in a hidden place, and removed again unless [`Outputs::finish`] is reached.
pub struct Outputs {
    inputs: Vec<PathBuf>,
    /// Each file that the user named, with where it waits. Like any program's, it replaces one of its name.
    named: Vec<(PathBuf, Staging)>,
    folder: Option<Folder>,
}

impl Outputs {
    pub fn sparing<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let inputs = inputs.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect();
        Self { inputs, named: Vec::new(), folder: None }
    }

    /// Whatever is then written within `folder` is one run, which takes the place of the last one there.
    pub fn filling(self, folder: &Path, author: Author) -> Self {
        Self { folder: Some(Folder::new(folder, author)), ..self }
    }

    /// Refuses a path that may not be replaced.
    pub fn check(&self, path: &Path) -> anyhow::Result<()> {
        self.check_named(path)?;
        let own = self.folder.as_ref().and_then(|folder| Some((folder, folder.name_of(path)?)));
        own.map_or(Ok(()), |(folder, name)| folder.check(&name))
    }

    /// As [`Self::check`], for [`Self::write_named`].
    pub fn check_named(&self, path: &Path) -> anyhow::Result<()> {
        let is_input = path.canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        let shown = path.display();
        ensure!(
            !is_input,
            "{shown} is an input and would be overwritten; choose another place for the output"
        );
        let is_folder =
            path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(
            !is_folder && (path.is_file() || !path.exists()),
            "cannot write {shown}: it is not a file; choose another name"
        );
        match path.ancestors().skip(1).find(|place| place.exists()).filter(|place| !place.is_dir()) {
            Some(file) => anyhow::bail!("cannot write {shown}: {} is not a folder", file.display()),
            None => Ok(()),
        }
    }

    pub fn write<E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> anyhow::Result<()> {
        self.check_named(path)?;
        let own = self.folder.as_mut().and_then(|folder| Some((folder.name_of(path)?, folder)));
        let Some((name, folder)) = own else { return self.write_named(path, content) };
        let write = || {
            let written = fill(folder.create()?, content)?;
            folder.record(name, written);
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// A file that is the user's to keep, even within the run's folder.
    pub fn write_named<E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> anyhow::Result<()> {
        self.check_named(path)?;
        let write = || {
            let staging = Staging::within(path.parent().unwrap_or(path))?;
            fill(staging.create(NAMED)?, content)?;
            anyhow::Ok(staging)
        };
        let staging = write().with_context(|| format!("cannot write {}", path.display()))?;
        self.named.push((path.to_owned(), staging));
        Ok(())
    }

    /// Puts everything in place. Whatever could refuse does so before the first file moves.
    pub fn finish(self) -> anyhow::Result<()> {
        let change = self.folder.as_ref().map(|folder| folder.plan(&self.inputs)).transpose()?;
        let _uninterrupted = staging::hold_interrupts();
        for (path, staging) in &self.named {
            std::fs::rename(staging.path(NAMED), path)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        change.map_or(Ok(()), |change| change.apply())
    }
}

const NAMED: &str = "named";

fn fill<E: Into<anyhow::Error>>(
    file: std::fs::File,
    content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> anyhow::Result<Written> {
    let mut out = BufWriter::new(CrcWriter::new(&file));
    content(&mut out).map_err(Into::into)?;
    out.flush()?;
    Ok(Written { size: file.metadata()?.len(), checksum: out.get_ref().crc().sum() })
}
