use std::io::{self, Read};
use std::path::PathBuf;
use std::rc::Rc;

use cellsift::analysis::{Host, Session};
use cellsift::io::{DiskFile, Source, Stream};
use tempfile::{NamedTempFile, TempPath};

use crate::bar::{print_notices, with_progress};
use crate::export::{ExportFlags, print_answer};
use crate::output::Outputs;

#[derive(clap::Args)]
pub struct Args {
    /// A project from the page or from `cellsift run --project`. One saved without results is run first
    #[arg(value_name = "FILE")]
    project: PathBuf,
    #[command(flatten)]
    exports: ExportFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let project = DiskFile::new(&args.project)?;
    let mut outputs = Outputs::sparing([&args.project]);
    args.exports.check(&outputs, None)?;

    let mut session = Session::new(Host::NATIVE);
    let recipe = with_progress(|progress| session.open_project(&project, &mut unpack, progress))?;
    let outcome = match session.outcome() {
        Some(outcome) => outcome.clone(),
        None => with_progress(|progress| session.run(&recipe, progress))?,
    };
    args.exports.check_methods(&outcome.recipe.methods)?;

    print_notices(&outcome.all_notices());
    args.exports.write(&session, &mut outputs)?;
    outputs.finish()?;
    print_answer(&outcome)
}

/// An input of the project, in a private temporary file. Its own name is never used as a path.
struct Unpacked {
    name: String,
    size: u64,
    path: TempPath,
}

fn unpack(name: &str, content: &mut dyn Read) -> io::Result<Rc<dyn Source>> {
    let mut file = NamedTempFile::new()?;
    let size = io::copy(content, &mut file)?;
    Ok(Rc::new(Unpacked { name: name.to_owned(), size, path: file.into_temp_path() }))
}

impl Source for Unpacked {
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
