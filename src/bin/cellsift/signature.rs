//! `cellsift signature`.

use std::path::PathBuf;
use std::rc::Rc;

use cellsift::io::cells::{self, CellChoices};
use cellsift::io::{DiskFile, Limits, Source};
use cellsift::notice::{count, list};
use cellsift::proportions::signature::{self, Marker};

use crate::bar::{print_notices, with_progress};
use crate::file_flags::{CellColumnFlags, CellFiles};
use crate::output::Outputs;

#[derive(clap::Args)]
#[command(mut_arg("cells", |cells| cells.required(true)))]
pub struct Args {
    #[command(flatten)]
    files: CellFiles,
    #[command(flatten)]
    columns: CellColumnFlags,
    /// Where to write the signature: markers in rows, cell types in columns
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

fn open(paths: &[PathBuf]) -> std::io::Result<Vec<Rc<dyn Source>>> {
    paths.iter().map(|path| Ok(Rc::new(DiskFile::new(path)?) as _)).collect()
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (counts, labels) = (args.files.counts(), args.files.cell_labels.as_slice());
    let mut outputs = Outputs::sparing(counts.iter().chain(labels));
    outputs.check(&args.out)?;
    let (counts, labels, choices) =
        (open(&counts)?, open(labels)?, args.columns.over(CellChoices::default()));
    let cells = with_progress(|progress| {
        cells::summarise(&counts, &labels, &choices, &Limits::COMMAND_LINE, progress)
    })?;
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
