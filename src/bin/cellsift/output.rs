//! Files that appear whole or not at all, and never in place of an input.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

/// Files written under temporary names, and removed again unless [`Outputs::finish`] is reached.
pub struct Outputs {
    inputs: Vec<PathBuf>,
    pending: Vec<(NamedTempFile, PathBuf)>,
}

impl Outputs {
    pub fn sparing<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        Self {
            inputs: inputs.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect(),
            pending: Vec::new(),
        }
    }

    /// Refuses a path that is one of the inputs.
    pub fn check(&self, path: &Path) -> anyhow::Result<()> {
        let is_input = path.canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        ensure!(
            !is_input,
            "{} is an input and would be overwritten; choose another place for the output",
            path.display()
        );
        Ok(())
    }

    pub fn write<E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> anyhow::Result<()> {
        self.check(path)?;
        let file = write_beside(path, content).with_context(|| format!("cannot write {}", path.display()))?;
        self.pending.push((file, path.to_owned()));
        Ok(())
    }

    pub fn finish(self) -> anyhow::Result<()> {
        for (file, path) in self.pending {
            file.persist(&path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

fn write_beside<E: Into<anyhow::Error>>(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> anyhow::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // Created like any file, so that it gets the user's usual permissions.
    let file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    let mut out = BufWriter::new(file.as_file());
    content(&mut out).map_err(Into::into)?;
    out.flush()?;
    drop(out);
    Ok(file)
}
