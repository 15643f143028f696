//! What `run` and `open` both write and print.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, anyhow, ensure};
use cellsift::analysis::compare::MethodChecks;
use cellsift::analysis::explore::Thresholds;
use cellsift::analysis::share::{self, Report};
use cellsift::analysis::{Outcome, Session};
use cellsift::methods::Method;
use cellsift::robustness::RobustnessOptions;

use crate::bar::{print_notices, with_progress};
use crate::output::{Author, Outputs};

const EXCEL: &str = "results.xlsx";
const CHECKS: &str = "checks.tsv";
const REPORT: &str = "report.html";

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ExportFlags {
    /// The folder for genes.tsv, results.tsv, bulk_test.tsv, proportions.tsv and run.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write results.xlsx, a workbook with a sheet for each method
    #[arg(long)]
    excel: bool,
    /// Also write report.html: the answer, top genes, repairs, settings, methods and citations
    #[arg(long)]
    report: bool,
    /// Also write profiles/, each sample's estimated levels by cell type (tca, unico, islet); they are not fit for a t test
    #[arg(long)]
    profiles: bool,
    /// Also write checks.tsv: calls made with shuffled labels, and hits that survive error in the proportions; N runs of each
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10", value_parser = clap::value_parser!(u32).range(1..=1000))]
    checks: Option<u32>,
}

impl ExportFlags {
    /// Refuses, before any work is done, what could not be written after it.
    pub fn outputs(&self, outputs: Outputs, project: Option<&Path>) -> anyhow::Result<Outputs> {
        let outputs = outputs.filling(&self.out, Author::Run);
        let optional =
            [self.excel.then_some(EXCEL), self.report.then_some(REPORT), self.checks.map(|_| CHECKS)];
        for path in
            share::TABLES.into_iter().chain(optional.into_iter().flatten()).map(|name| self.out.join(name))
        {
            outputs.check(&path)?;
            let is_project = project.is_some_and(|project| absolute(project).ok() == absolute(&path).ok());
            ensure!(!is_project, "{} is for the results; give the project another name", path.display());
        }
        project.map_or(Ok(()), |project| outputs.check_named(project)).map(|()| outputs)
    }

    pub fn check_methods(&self, methods: &[Method]) -> anyhow::Result<()> {
        if self.profiles {
            share::check_profiles(methods).map_err(|problem| anyhow!("--profiles: {problem}"))
        } else {
            Ok(())
        }
    }

    pub fn write(&self, session: &Session, outputs: &mut Outputs) -> anyhow::Result<()> {
        let outcome = session.outcome().context("there are no results to write")?;
        for file in share::tables(outcome) {
            outputs.write(&self.out.join(&file.name), |out| file.write(out))?;
        }
        if self.excel {
            let path = self.out.join(EXCEL);
            with_progress(|progress| outputs.write(&path, |out| share::write_excel(outcome, progress, out)))?;
        }
        if self.report {
            let report = Report {
                outcome,
                inputs: session.inputs(),
                thresholds: Thresholds::default(),
                figures: &[],
                further: &[],
            };
            let html = report.html()?;
            outputs.write(&self.out.join(REPORT), |out| out.write_all(html.as_bytes()))?;
        }
        if let Some(runs) = self.checks {
            let checks =
                check_every_fit(outcome, &RobustnessOptions { runs, ..RobustnessOptions::default() })?;
            print_notices(checks.iter().flat_map(|checks| &checks.notices));
            outputs.write(&self.out.join(CHECKS), |out| MethodChecks::write_tsv(&checks, out))?;
        }
        if self.profiles {
            with_progress(|progress| {
                let files = share::profiles(outcome, progress).map_err(|problem| anyhow!(problem))?;
                files
                    .iter()
                    .try_for_each(|file| outputs.write(&self.out.join(&file.name), |out| file.write(out)))
            })?;
        }
        Ok(())
    }
}

fn check_every_fit(outcome: &Outcome, options: &RobustnessOptions) -> anyhow::Result<Vec<MethodChecks>> {
    let mut checks = Vec::new();
    for comparison in 0..outcome.comparisons.len() {
        for &method in &outcome.recipe.methods {
            checks
                .push(with_progress(|progress| outcome.check_method(comparison, method, options, progress))?);
        }
    }
    Ok(checks)
}

pub fn print_answer(outcome: &Outcome) -> anyhow::Result<()> {
    for (position, comparison) in outcome.comparisons.iter().enumerate() {
        println!("{}", comparison.study.design.sentence());
        for answer in share::answers(outcome, position, &Thresholds::default())? {
            println!("{}", answer.join("\n  "));
        }
    }
    Ok(())
}
