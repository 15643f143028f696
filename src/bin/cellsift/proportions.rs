//! `cellsift proportions`.

use std::path::PathBuf;

use cellsift::analysis::{Host, Recipe, Session};
use cellsift::study::dataset::Proportions;

use crate::bar::{print_notices, with_progress};
use crate::file_flags::FileFlags;
use crate::output::Outputs;
use crate::recipe_flags::{DataFlags, EstimationFlags, OptionFlags};
use crate::signature::print_markers;

#[derive(clap::Args)]
#[command(mut_arg("proportions", |flag| flag.hide(true).conflicts_with("bulk")))]
pub struct Args {
    /// Where to write the proportions, samples in rows
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    estimation: EstimationFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    options: OptionFlags,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut recipe = args.options.applied_to(Recipe::default())?;
    args.estimation.apply(&mut recipe.estimation);
    args.data.apply(&mut recipe.data);
    let mut outputs = Outputs::sparing(args.files.paths());
    outputs.check(&args.out)?;

    let mut session = Session::new(Host::NATIVE);
    with_progress(|progress| args.files.load(&mut session, progress))?;
    let (dataset, estimated) = with_progress(|progress| {
        let dataset = session.dataset(&recipe, &progress.part(0.1))?;
        session.estimate(&recipe, &dataset.value, &progress.part(0.9)).map(|estimated| (dataset, estimated))
    })?;
    let estimated = &estimated.value;
    let whole = Proportions { table: estimated.proportions.clone(), notices: estimated.notices.clone() };
    let Proportions { table, notices } = whole.edited(&recipe.data)?;

    outputs.write(&args.out, |out| table.write_tsv("sample", out))?;
    outputs.finish()?;
    print_notices(session.file_notices().iter().chain(&dataset.value.notices).chain(&notices));
    if let Some(components) = &estimated.components {
        print_markers(&estimated.proportions.columns, &components.markers);
    }
    Ok(())
}
