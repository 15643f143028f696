use std::path::{Path, PathBuf};

use cellsift::analysis::{Host, Outcome, Session};
use cellsift::io::DiskFile;
use cellsift::notice::count;

use crate::bar::{print_notices, with_progress};
use crate::file_flags::FileFlags;
use crate::output::Outputs;
use crate::recipe_flags::RecipeFlags;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for results.tsv, bulk_test.tsv, proportions.tsv and run.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Score each method against a simulation's truth.tsv
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    recipe: RecipeFlags,
}

const FILES: [&str; 4] = ["results.tsv", "bulk_test.tsv", "proportions.tsv", "run.json"];

pub fn run(args: Args) -> anyhow::Result<()> {
    let recipe = args.recipe.into_recipe()?;
    let outputs = Outputs::sparing(args.files.paths().chain(&args.truth));
    FILES.iter().try_for_each(|name| outputs.check(&args.out.join(name)))?;
    let truth = args.truth.as_deref().map(DiskFile::new).transpose()?;

    let mut session = Session::new(Host::NATIVE);
    with_progress(|progress| args.files.load(&mut session, progress))?;
    let outcome = with_progress(|progress| session.run(&recipe, progress))?;
    let scores = truth.map(|truth| session.score(&truth)).transpose()?;

    print_notices(&outcome.all_notices());
    write(&outcome, &args.out, outputs)?;
    print_answer(&outcome);
    for (method, score) in scores.into_iter().flatten() {
        println!("{} against the truth: {score}", method.about().name);
    }
    Ok(())
}

fn write(outcome: &Outcome, folder: &Path, mut outputs: Outputs) -> anyhow::Result<()> {
    let [results, bulk, proportions, record] = FILES.map(|name| folder.join(name));
    outputs.write(&results, |out| outcome.results().write_tsv(out))?;
    outputs.write(&bulk, |out| outcome.bulk_results().write_tsv(out))?;
    outputs.write(&proportions, |out| outcome.proportions().write_tsv("sample", out))?;
    outputs.write(&record, |out| outcome.write_record(out))?;
    let comparison = &outcome.comparisons[0];
    for fit in &comparison.fits {
        if let Some(table) = fit.proportions(&comparison.study) {
            outputs.write(&folder.join(format!("proportions.{}.tsv", fit.method.id())), |out| {
                table.write_tsv("sample", out)
            })?;
        }
    }
    outputs.finish()
}

fn print_answer(outcome: &Outcome) {
    for comparison in &outcome.comparisons {
        let study = &comparison.study;
        println!("{}", study.design.sentence());
        println!(
            "{} tested in {}. Changed at an FDR of 5%:",
            count(study.genes(), "gene"),
            count(study.samples.len(), "sample")
        );
        for fit in &comparison.fits {
            let calls = |(k, name)| {
                format!("{name} {}", fit.effects.of_cell_type(k).filter(|e| e.fdr < 0.05).count())
            };
            println!(
                "  {}: {}",
                fit.method.about().name,
                Vec::from_iter(fit.effects.cell_types.iter().enumerate().map(calls)).join(", ")
            );
        }
    }
}
