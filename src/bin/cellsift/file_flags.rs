//! The flags that name a study's files.

mod cells;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use cellsift::analysis::Session;
use cellsift::io::{DiskFile, Source};
use cellsift::progress::Progress;
use cellsift::study::dataset::{FileChoices, Role};

pub use cells::*;

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
pub struct FileFlags {
    /// Expression or methylation, genes by samples; or one file for each sample
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    bulk: Vec<PathBuf>,
    /// The sample sheet
    #[arg(long, value_name = "FILE")]
    samples: Option<PathBuf>,
    /// Each sample's cell type proportions
    #[arg(long, value_name = "FILE")]
    proportions: Option<PathBuf>,
    /// A signature matrix, genes by cell types, to estimate proportions from
    #[arg(long, value_name = "FILE", conflicts_with = "cells")]
    signature: Option<PathBuf>,
    #[command(flatten)]
    cells: CellFiles,
    /// A methylation array's manifest, from Illumina or the Zhou lab, for each site's genes and position
    #[arg(long, value_name = "FILE")]
    sites: Option<PathBuf>,
    /// Correct how a file is read: bulk.sheet=NAME, bulk.strand=unstranded|forward|reverse,
    /// proportions.orientation=usual|transposed, samples.decimal_mark=point|comma and the like
    #[arg(long, value_name = "FILE.CHOICE=VALUE")]
    read: Vec<String>,
}

impl FileFlags {
    fn by_flag(&self) -> [(&'static str, Role, &[PathBuf]); 7] {
        [
            ("bulk", Role::Expression, &self.bulk),
            ("samples", Role::Samples, self.samples.as_slice()),
            ("proportions", Role::Proportions, self.proportions.as_slice()),
            ("signature", Role::Signature, self.signature.as_slice()),
            ("cells", Role::Cells, &self.cells.cells),
            ("cell-labels", Role::CellLabels, self.cells.cell_labels.as_slice()),
            ("sites", Role::Sites, self.sites.as_slice()),
        ]
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.by_flag().into_iter().flat_map(|(_, _, paths)| paths)
    }

    pub fn load(&self, session: &mut Session, progress: &Progress) -> anyhow::Result<()> {
        let known = |choice: &&String| {
            self.by_flag().iter().any(|(flag, ..)| choice.starts_with(&format!("{flag}.")))
        };
        if let Some(choice) = self.read.iter().find(|choice| !known(choice)) {
            bail!("--read {choice}: start with the file's flag, as in bulk.sheet=Counts");
        }
        let mut files: Vec<(Rc<dyn Source>, FileChoices)> = Vec::new();
        let mut positions = HashMap::new();
        for (flag, role, paths) in self.by_flag() {
            for path in &if role == Role::Cells { self.cells.counts() } else { paths.to_vec() } {
                let (file, choices) = (self.open(path)?, self.choices(flag, role)?);
                // A file under several flags is read once, and serves each of them.
                let position = *positions.entry(path.canonicalize()?).or_insert(files.len());
                match files.get_mut(position) {
                    Some((_, first)) => {
                        ensure!(first.role != choices.role, "{} is given twice to --{flag}", path.display());
                        first.also.get_or_insert_default().push(choices);
                    }
                    None => files.push((file, FileChoices { also: Some(Vec::new()), ..choices })),
                }
            }
        }
        let (count, bytes) = (files.len(), files.iter().map(|(file, _)| file.size().max(1)).sum::<u64>());
        for (file, choices) in files {
            let progress = progress.part(file.size() as f64 / bytes as f64);
            session.add_file(file, choices, &progress)?;
        }
        let used = session.inputs().files().iter().filter(|file| file.role.is_some()).count();
        ensure!(used == count, "--bulk takes one table, or files of one sample each; join the tables first");
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<Rc<dyn Source>> {
        let file = DiskFile::new(path)?;
        // Files are known by name, so those that share one go by their whole paths.
        let shares_name = self.paths().any(|other| other.file_name() == path.file_name() && other != path);
        Ok(Rc::new(if shares_name { file.named(&path.to_string_lossy()) } else { file }))
    }

    fn choices(&self, flag: &str, role: Role) -> anyhow::Result<FileChoices> {
        let mut choices = serde_json::to_value(FileChoices::with_role(role))?;
        for choice in self.read.iter().filter_map(|choice| choice.strip_prefix(flag)?.strip_prefix('.')) {
            let (name, value) =
                choice.split_once('=').with_context(|| format!("--read {flag}.{choice} needs a value"))?;
            choices[name.replace('-', "_")] = value.into();
        }
        serde_json::from_value(choices).with_context(|| format!("--read {flag}"))
    }
}
