use std::path::PathBuf;

use cellsift::analysis::{Host, Ready, Session};
use cellsift::io::DiskFile;
use cellsift::notice::{Notice, NoticeLevel};
use cellsift::study::check::Remedy;

use crate::bar::{print_notices, with_progress};
use crate::export::{ExportFlags, print_answer};
use crate::file_flags::FileFlags;
use crate::output::Outputs;
use crate::recipe_flags::RecipeFlags;

#[derive(clap::Args)]
pub struct Args {
    /// Score each method against a simulation's truth.tsv
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    recipe: RecipeFlags,
    #[command(flatten)]
    exports: ExportFlags,
    /// Also save the input files, settings and results as a project, which the page and `cellsift open` read
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    project: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let recipe = args.recipe.into_recipe()?;
    let outputs = Outputs::sparing(args.files.paths().chain(&args.truth).chain(args.exports.sets_file()));
    let mut outputs = args.exports.outputs(outputs, args.project.as_deref())?;
    let truth = args.truth.as_deref().map(DiskFile::new).transpose()?;

    let mut session = Session::new(Host::NATIVE);
    with_progress(|progress| args.files.load(&mut session, progress))?;
    let ready = with_progress(|progress| session.ready(&recipe, progress));
    let ready = ready.inspect_err(|_| print_notices(&session.notices_so_far(&recipe)))?;
    args.exports.check_methods(&ready.recipe.methods)?;
    let outcome = with_progress(|progress| session.run(&recipe, progress));
    let outcome = outcome.inspect_err(|_| print_notices(&session.notices_so_far(&recipe)))?;
    let mut scores = Vec::new();
    if let Some(truth) = &truth {
        for position in 0..outcome.comparisons.len() {
            scores.extend(session.score(truth, position)?.methods);
        }
    }

    print_notices(&with_remedies(outcome.all_notices(), &ready));
    let pathways = args.exports.write(&session, &mut outputs)?;
    if let Some(path) = &args.project {
        with_progress(|progress| {
            outputs.write_named(path, |out| session.save_project(&outcome.recipe, progress, out))
        })?;
    }
    outputs.finish()?;
    print_answer(&outcome, &pathways)?;
    if truth.is_some() && scores.is_empty() {
        println!("Nothing is scored: the truth is of its own cell types, with group case against control.");
    }
    for (method, score) in scores {
        println!("{} against the truth: {score}", method.about().name);
    }
    // The process ends here, which frees the tables sooner than dropping them would.
    std::mem::forget((session, ready, outcome));
    Ok(())
}

/// Where the page offers buttons, names the flags.
fn with_remedies(mut notices: Vec<Notice>, ready: &Ready) -> Vec<Notice> {
    let has_warnings = notices.iter().any(|notice| notice.level == NoticeLevel::Warning);
    for finding in if has_warnings { ready.findings() } else { Vec::new() } {
        let flags = Vec::from_iter(finding.remedies.iter().map(Remedy::flag));
        let notice = notices.iter_mut().find(|notice| notice.text == finding.text && !flags.is_empty());
        notice.into_iter().for_each(|notice| notice.text += &format!(" ({})", flags.join(", or ")));
    }
    notices
}
