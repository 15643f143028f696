//! What `run` and `open` both write and print.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, anyhow, ensure};
use cellsift::analysis::compare::{MethodChecks, PathwayQuestion, Pathways};
use cellsift::analysis::explore::Thresholds;
use cellsift::analysis::share::{self, Report};
use cellsift::analysis::{Outcome, Session};
use cellsift::enrich::GeneSets;
use cellsift::io::DiskFile;
use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift::robustness::RobustnessOptions;

use crate::bar::{print_notices, with_progress};
use crate::output::{Author, Outputs};

const EXCEL: &str = "results.xlsx";
const CHECKS: &str = "checks.tsv";
const PATHWAYS: &str = "pathways.tsv";
const REPORT: &str = "report.html";

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ExportFlags {
    /// The folder for genes.tsv, results.tsv, bulk_test.tsv, proportions.tsv and run.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also write pathways.tsv, for hallmark, reactome, go-bp, go-mf, go-cc or the sets of a GMT file
    #[arg(long, value_name = "NAME|FILE")]
    sets: Option<PathBuf>,
    /// Leave out sets with fewer of the tested genes
    #[arg(long, value_name = "N", requires = "sets", default_value_t = PathwayQuestion::default().min_size)]
    min_set_size: u32,
    /// Leave out sets with more of the tested genes
    #[arg(long, value_name = "N", requires = "sets", default_value_t = PathwayQuestion::default().max_size)]
    max_set_size: u32,
    /// Also write results.xlsx, a workbook with a sheet for each method
    #[arg(long)]
    excel: bool,
    /// Also write report.html: the answer, top genes, repairs, settings, methods and citations
    #[arg(long)]
    report: bool,
    /// Also write profiles/, each sample's estimated levels by cell type (tca, unico, islet); they are not fit for a t test
    #[arg(long)]
    profiles: bool,
    /// Also write checks.tsv: calls made when nothing changes inside cells, and hits that survive error in the proportions; N runs of each
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10", value_parser = clap::value_parser!(u32).range(1..=1000))]
    checks: Option<u32>,
}

impl ExportFlags {
    /// Refuses, before any work is done, what could not be written after it.
    pub fn outputs(&self, outputs: Outputs, project: Option<&Path>) -> anyhow::Result<Outputs> {
        if let Some(file) = self.sets_file() {
            let names = Session::COLLECTIONS.join(", ");
            ensure!(
                file.exists(),
                "--sets: there is no file {}; give a GMT file, or one of {names}",
                file.display()
            );
        }
        let outputs = outputs.filling(&self.out, Author::Run);
        let optional = [
            self.excel.then_some(EXCEL),
            self.report.then_some(REPORT),
            self.checks.map(|_| CHECKS),
            self.sets.as_ref().map(|_| PATHWAYS),
        ];
        for path in
            share::TABLES.into_iter().chain(optional.into_iter().flatten()).map(|name| self.out.join(name))
        {
            outputs.check(&path)?;
            let is_project = project.is_some_and(|project| absolute(project).ok() == absolute(&path).ok());
            ensure!(!is_project, "{} is for the results; give the project another name", path.display());
        }
        project.map_or(Ok(()), |project| outputs.check_named(project)).map(|()| outputs)
    }

    fn collection(&self) -> Option<&'static str> {
        let name = self.sets.as_ref()?.as_os_str();
        Session::COLLECTIONS.into_iter().find(|own| name.eq_ignore_ascii_case(own))
    }

    pub fn sets_file(&self) -> Option<&PathBuf> {
        self.sets.as_ref().filter(|_| self.collection().is_none())
    }

    /// One for each comparison, if sets were asked for.
    fn pathways(&self, session: &Session, outcome: &Outcome) -> anyhow::Result<Vec<Pathways>> {
        let sets: GeneSets = match (self.collection(), &self.sets) {
            (Some(name), _) => session.bundled_sets(name, &outcome.genes)?,
            (None, Some(path)) => session.read_sets(&DiskFile::new(path)?, &Progress::silent())?,
            (None, None) => return Ok(Vec::new()),
        };
        let test = |comparison| {
            let question =
                PathwayQuestion { comparison, min_size: self.min_set_size, max_size: self.max_set_size };
            with_progress(|progress| session.pathways(sets.clone(), &question, progress)).context("--sets")
        };
        (0..outcome.comparisons.len()).map(test).collect()
    }

    pub fn check_methods(&self, methods: &[Method]) -> anyhow::Result<()> {
        if self.profiles {
            share::check_profiles(methods).map_err(|problem| anyhow!("--profiles: {problem}"))
        } else {
            Ok(())
        }
    }

    /// Returns the pathways, for [`print_answer`].
    pub fn write(&self, session: &Session, outputs: &mut Outputs) -> anyhow::Result<Vec<Pathways>> {
        let outcome = session.outcome().context("there are no results to write")?;
        let pathways = self.pathways(session, outcome)?;
        let mut further = Vec::from_iter(pathways.iter().map(Pathways::method_sentence));
        if let Some(first) = pathways.first() {
            let later = pathways[1..].iter().flat_map(|own| &own.notices);
            print_notices(first.notices.iter().chain(later.filter(|notice| !first.notices.contains(notice))));
            outputs.write(&self.out.join(PATHWAYS), |out| Pathways::write_tsv(&pathways, out))?;
        }
        for file in share::tables(outcome) {
            outputs.write(&self.out.join(&file.name), |out| file.write(out))?;
        }
        if self.excel {
            let path = self.out.join(EXCEL);
            with_progress(|progress| outputs.write(&path, |out| share::write_excel(outcome, progress, out)))?;
        }
        if let Some(runs) = self.checks {
            let checks =
                check_every_fit(outcome, &RobustnessOptions { runs, ..RobustnessOptions::default() })?;
            print_notices(checks.iter().flat_map(|checks| &checks.notices));
            further.extend(checks.iter().map(MethodChecks::method_sentence));
            outputs.write(&self.out.join(CHECKS), |out| MethodChecks::write_tsv(&checks, out))?;
        }
        if self.report {
            let report = Report {
                outcome,
                inputs: session.inputs(),
                thresholds: Thresholds::default(),
                figures: &[],
                further: &further,
            };
            let html = report.html()?;
            outputs.write(&self.out.join(REPORT), |out| out.write_all(html.as_bytes()))?;
        }
        if self.profiles {
            with_progress(|progress| {
                let files = share::profiles(outcome, progress).map_err(|problem| anyhow!(problem))?;
                files
                    .iter()
                    .try_for_each(|file| outputs.write(&self.out.join(&file.name), |out| file.write(out)))
            })?;
        }
        Ok(pathways)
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

pub fn print_answer(outcome: &Outcome, pathways: &[Pathways]) -> anyhow::Result<()> {
    for (position, comparison) in outcome.comparisons.iter().enumerate() {
        println!("{}", comparison.study.design.sentence());
        for answer in share::answers(outcome, position, &Thresholds::default())? {
            println!("{}", answer.join("\n  "));
        }
        pathways.get(position).inspect(|own| println!("{}", own.answer()));
    }
    Ok(())
}
