//! `cellsift signature`, and the flags that name a single-cell reference.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use cellsift::io::cells::{self, CellChoices, CellSummary};
use cellsift::io::{DiskFile, Limits, Source};
use cellsift::notice::{count, list};
use cellsift::progress::Progress;
use cellsift::proportions::signature::{self, Marker};

use crate::bar::{print_notices, with_progress};
use crate::output::Outputs;

#[derive(clap::Args)]
#[command(mut_arg("cells", |cells| cells.required(true)))]
pub struct Args {
    #[command(flatten)]
    cells: CellArgs,
    /// Where to write the signature: markers in rows, cell types in columns
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct CellArgs {
    /// Counts of single cells or sorted samples: a table, an h5ad file, or matrix.mtx with its barcodes and features
    #[arg(long, value_name = "FILE", num_args = 1..=3)]
    pub cells: Vec<PathBuf>,
    /// A table with each cell's id, its cell type and, for MuSiC, its subject
    #[arg(long, value_name = "FILE", requires = "cells")]
    pub cell_labels: Option<PathBuf>,
    /// The labels' column of cell types [default: guessed from the names]
    #[arg(long, value_name = "COLUMN", requires = "cells")]
    cell_type_column: Option<String>,
    /// The labels' column of subjects [default: guessed from the names]
    #[arg(long, value_name = "COLUMN", requires = "cells")]
    cell_subject_column: Option<String>,
    /// Take all cells as one subject's
    #[arg(long, requires = "cells", conflicts_with = "cell_subject_column")]
    pool_subjects: bool,
}

impl CellArgs {
    pub fn choices(&self) -> CellChoices {
        CellChoices {
            cell_type: self.cell_type_column.clone(),
            subject: self.cell_subject_column.clone(),
            pool_subjects: self.pool_subjects,
        }
    }

    /// The files of counts. A lone Matrix Market file brings the lists that lie beside it.
    pub fn count_files(&self) -> Vec<PathBuf> {
        let mut files = self.cells.clone();
        if let [matrix] = &self.cells[..]
            && let Some((prefix, _)) =
                matrix.file_name().and_then(|name| name.to_str()?.split_once("matrix.mtx"))
        {
            let beside = |name: &&str| {
                ["tsv", "tsv.gz"].map(|end| matrix.with_file_name(format!("{prefix}{name}.{end}")))
            };
            for names in [&["barcodes"][..], &["features", "genes"]] {
                files.extend(names.iter().flat_map(beside).find(|path| path.exists()));
            }
        }
        files
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.count_files().into_iter().chain(self.cell_labels.clone())
    }

    pub fn summarise(&self, progress: &Progress) -> anyhow::Result<CellSummary> {
        let open_all =
            |paths: &[PathBuf]| paths.iter().map(|path| open(path)).collect::<anyhow::Result<Vec<_>>>();
        let (files, labels) = (open_all(&self.count_files())?, open_all(self.cell_labels.as_slice())?);
        progress.stage("Reading the cells");
        Ok(cells::summarise(&files, &labels, &self.choices(), &Limits::COMMAND_LINE, progress)?)
    }
}

pub fn open(path: &Path) -> anyhow::Result<Rc<dyn Source>> {
    Ok(Rc::new(DiskFile::new(path)?))
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut outputs = Outputs::sparing(args.cells.files());
    outputs.check(&args.out)?;
    let cells = with_progress(|progress| args.cells.summarise(progress))?;
    let built = signature::build(&cells)?;
    outputs.write(&args.out, |out| built.signature.write_tsv("gene", out))?;
    outputs.finish()?;
    print_notices(cells.notices.iter().chain(&built.notices));
    eprintln!(
        "{}, condition number {:.1}",
        count(built.report.genes, "marker"),
        built.report.condition_number
    );
    print_markers(&built.signature.columns, &built.report.markers);
    Ok(())
}

pub fn print_markers(cell_types: &[String], markers: &[Vec<Marker>]) {
    for (cell_type, markers) in cell_types.iter().zip(markers) {
        eprintln!("{cell_type}: {}", list(markers.iter().take(8).map(|marker| &marker.gene)));
    }
}
