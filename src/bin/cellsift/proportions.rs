//! `cellsift proportions`.

use std::path::PathBuf;

use cellsift::analysis::{Host, Recipe, Session, Shares};
use cellsift::atlas::{reweighted, rna_per_cell};
use cellsift::notice::Notice;
use cellsift::proportions::{Estimated, Estimator};
use cellsift::study::DataKind;
use cellsift::study::dataset::Proportions;

use crate::bar::{print_notices, with_progress};
use crate::file_flags::FileFlags;
use crate::output::Outputs;
use crate::recipe_flags::{DataFlags, EstimationFlags, OptionFlags};
use crate::signature::print_markers;

#[derive(clap::Args)]
#[command(mut_arg("proportions", |flag| flag.hide(true).conflicts_with("bulk")))]
#[command(mut_arg("most_cell_types", |flag| flag.hide(true).conflicts_with("bulk")))]
#[command(mut_arg("shares", |flag| flag.help("rna or cells: the shares to write [default: cells with a built-in reference or music, else rna]")))]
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
    let shares = args.estimation.shares;
    args.estimation.apply(&mut recipe.estimation);
    args.data.apply(&mut recipe.data);
    let mut outputs = Outputs::sparing(args.files.paths());
    outputs.check(&args.out)?;

    let mut session = Session::new(Host::NATIVE);
    with_progress(|progress| args.files.load(&mut session, progress))?;
    let dataset = with_progress(|progress| session.dataset(&recipe, progress));
    let found = dataset.iter().flat_map(|dataset| &dataset.value.notices);
    print_notices(session.file_notices().iter().chain(found));
    let dataset = dataset?;
    let mut notices = Vec::new();
    let (estimated, origin) = loop {
        let estimated = with_progress(|progress| session.estimate(&recipe, &dataset.value, progress))?;
        let found = estimated.as_ref().map(|estimated| &estimated.value);
        let origin =
            with_progress(|progress| session.origin_of_estimates(&recipe, &dataset.value, found, progress))?;
        match estimated {
            Some(estimated) => break (estimated, origin),
            None => notices.push(Notice::warning(origin.sentence)),
        }
        recipe.estimation.options.estimator = Some(Estimator::Deconf);
    };
    let estimated = &estimated.value;
    let default =
        if origin.tissue.is_some() || estimated.rna_shares.is_some() { Shares::Cells } else { Shares::Rna };
    let whole = in_shares(estimated, dataset.value.kind, shares.unwrap_or(default));
    let Proportions { table, notices: own, .. } = whole.edited(&recipe.data)?;
    notices.extend(origin.notices().filter(|notice| !own.contains(notice)).chain(own.iter().cloned()));

    outputs.write(&args.out, |out| table.write_tsv("sample", out))?;
    outputs.finish()?;
    print_notices(&notices);
    if let Some(components) = &estimated.components {
        print_markers(&estimated.proportions.columns, &components.markers);
    }
    Ok(())
}

/// The estimates as shares of cells or of RNA, with a notice that says which they are.
fn in_shares(estimated: &Estimated, kind: DataKind, wanted: Shares) -> Proportions {
    let (mut table, mut notices) = (estimated.proportions.clone(), estimated.notices.clone());
    let of_cells = "The file holds shares of cells; to give it to `cellsift run`, add --shares cells.";
    let sentence = match (wanted, &estimated.rna_shares, rna_per_cell(&table.columns)) {
        _ if kind == DataKind::Methylation => "The file holds shares of cells.",
        (Shares::Rna, shares, _) => {
            table.values = shares.clone().unwrap_or(table.values);
            "The file holds shares of RNA."
        }
        (Shares::Cells, Some(_), _) => of_cells,
        (Shares::Cells, None, Ok(sizes)) => {
            table.values = reweighted(&table.values, |k| 1.0 / sizes[k]);
            of_cells
        }
        (Shares::Cells, None, Err(_)) => {
            "The RNA in a cell is not known for these types, so the file takes it to be the same in all: large cells are overstated."
        }
    };
    notices.push(Notice::info(sentence));
    Proportions::new(table, notices)
}
