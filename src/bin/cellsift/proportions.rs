//! `cellsift proportions`.

use std::path::PathBuf;

use cellsift::genes::GeneMap;
use cellsift::io::Limits;
use cellsift::notice::Notice;
use cellsift::progress::Progress;
use cellsift::proportions::{self, Estimated, Estimator, EstimatorOptions, Mixtures, Reference};
use cellsift::study::DataKind;
use cellsift::study::dataset::{DataRecipe, Dataset, FileChoices, Inputs, Role, Scale};
use serde::de::DeserializeOwned;

use crate::bar::{print_notices, with_progress};
use crate::output::Outputs;
use crate::signature::{CellArgs, open, print_markers};

#[derive(clap::Args)]
pub struct Args {
    /// Bulk expression or methylation: genes in rows, samples in columns
    #[arg(long, value_name = "FILE")]
    bulk: PathBuf,
    /// Marker genes in rows, cell types in columns, on a linear scale
    #[arg(long, value_name = "FILE", conflicts_with = "cells")]
    signature: Option<PathBuf>,
    #[command(flatten)]
    cells: CellArgs,
    /// dwls, nnls, rpc, svr, icedt, music or deconf [default: the one that suits the data and the reference]
    #[arg(long, value_name = "NAME")]
    estimator: Option<Estimator>,
    /// Make the choices of the estimator's own package
    #[arg(long)]
    as_published: bool,
    /// How many cell types to seek without a reference [default: suggested by the data]
    #[arg(long, value_name = "N", conflicts_with_all = ["signature", "cells"])]
    cell_types: Option<u32>,
    /// Fixes the random draws
    #[arg(long, value_name = "N", default_value_t = EstimatorOptions::default().seed)]
    seed: u32,
    /// What the values are: counts, continuous or methylation [default: detected]
    #[arg(long, value_parser = named::<DataKind>)]
    kind: Option<DataKind>,
    /// The scale of the bulk file, such as linear or log2; needed when the values look like logarithms
    #[arg(long, value_parser = named::<Scale>)]
    scale: Option<Scale>,
    /// Where to write the proportions, samples in rows
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

fn named<T: DeserializeOwned>(name: &str) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut outputs =
        Outputs::sparing(args.cells.files().chain([args.bulk.clone()]).chain(args.signature.clone()));
    outputs.check(&args.out)?;
    let (estimated, notices) = with_progress(|progress| estimate(&args, progress))?;
    outputs.write(&args.out, |out| estimated.proportions.write_tsv("sample", out))?;
    outputs.finish()?;
    print_notices(notices.iter().chain(&estimated.notices));
    if let Some(components) = &estimated.components {
        print_markers(&estimated.proportions.columns, &components.markers);
    }
    Ok(())
}

fn estimate(args: &Args, progress: &Progress) -> anyhow::Result<(Estimated, Vec<Notice>)> {
    let mut inputs = Inputs::default();
    for (path, role) in [(Some(&args.bulk), Role::Expression), (args.signature.as_ref(), Role::Signature)] {
        if let Some(path) = path {
            inputs.add(
                open(path)?,
                FileChoices::with_role(role),
                &Limits::COMMAND_LINE,
                &progress.part(0.1),
            )?;
        }
    }
    let recipe = DataRecipe { kind: args.kind, scale: args.scale, ..DataRecipe::default() };
    let dataset = Dataset::join(&inputs, &recipe, &progress.part(0.1))?;
    dataset.check_scale()?;
    let mixtures = Mixtures {
        expression: &dataset.expression,
        symbols: dataset.symbols.as_deref(),
        samples: &dataset.samples,
        kind: dataset.kind,
        purity: None,
    };
    let signature = inputs.signature()?;
    let cells =
        (!args.cells.cells.is_empty()).then(|| args.cells.summarise(&progress.part(0.4))).transpose()?;
    let mut reference = match (&signature, &cells) {
        (Some(signature), _) => Reference::Signature { signature, map: None },
        (_, Some(cells)) => Reference::Cells { cells, map: None },
        _ => Reference::None,
    };
    if reference.needs_map(&mixtures) {
        reference = reference.with_map(GeneMap::bundled());
    }
    let preset = if args.as_published { EstimatorOptions::published() } else { EstimatorOptions::default() };
    let options = EstimatorOptions {
        estimator: args.estimator,
        cell_types: args.cell_types,
        seed: args.seed,
        ..preset
    };
    let estimated =
        proportions::estimate(&mixtures, &reference, &options, &progress.part(1.0 - progress.done()))?;
    Ok((estimated, dataset.notices.clone()))
}
