use std::io::{self, Read};
use std::path::PathBuf;
use std::rc::Rc;

use cellsift::analysis::{Host, Session};
use cellsift::io::{DiskFile, Source};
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
    let mut outputs = args
        .exports
        .outputs(Outputs::sparing([&args.project].into_iter().chain(args.exports.sets_file())), None)?;

    let (mut session, mut unpacked) = (Session::new(Host::NATIVE), Vec::new());
    let recipe = with_progress(|progress| {
        session.open_project(&project, &mut |name, content| unpack(name, content, &mut unpacked), progress)
    })?;
    let outcome = match session.outcome() {
        Some(outcome) => outcome.clone(),
        None => with_progress(|progress| session.run(&recipe, progress))?,
    };
    args.exports.check_methods(&outcome.recipe.methods)?;

    print_notices(&outcome.all_notices());
    let pathways = args.exports.write(&session, &mut outputs)?;
    outputs.finish()?;
    print_answer(&outcome, &pathways)
}

/// An input of the project, in a private file that lasts as long as `kept`. Its own name is never used as a path.
fn unpack(name: &str, content: &mut dyn Read, kept: &mut Vec<TempPath>) -> io::Result<Rc<dyn Source>> {
    let mut copy = NamedTempFile::new()?;
    io::copy(content, &mut copy)?;
    let file = DiskFile::new(copy.path())?.named(name);
    kept.push(copy.into_temp_path());
    Ok(Rc::new(file))
}
