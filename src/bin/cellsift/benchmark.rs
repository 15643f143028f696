use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, ensure};
use cellsift::benchmark::{
    BenchmarkOutcome, BenchmarkPlan, BenchmarkSetting, Contender, PowerQuestion, Preset, Runner,
    claims_in_brief, markdown,
};
use cellsift::methods::Method;
use cellsift::notice::count;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use crate::bar::with_progress;
use crate::output::Outputs;
use crate::simulate::{Settings, scenario_names};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the figures; run the same command again to resume
    #[arg(long, value_name = "DIR", required_unless_present = "estimate")]
    out: Option<PathBuf>,
    /// Ready-made experiments, each about a minute unless --full
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = preset_names(),
          conflicts_with_all = ["scenario", "method", "as_published", "power", "plan", "settings"])]
    preset: Vec<String>,
    /// Run the presets at the size of the papers
    #[arg(long, requires = "preset")]
    full: bool,
    /// Give each preset as many of its genes and replicates as take about this long on two cores
    #[arg(long, value_name = "N", requires = "preset", conflicts_with = "full")]
    minutes: Option<std::num::NonZeroU32>,
    /// A plan of your own, as JSON
    #[arg(long, value_name = "FILE", conflicts_with_all = ["scenario", "method", "as_published", "power", "settings"])]
    plan: Option<PathBuf>,
    /// The named scenarios that the settings start from
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "base", value_parser = scenario_names())]
    scenario: Vec<String>,
    /// The methods to score [default: sift,toast; with --power, sift]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    method: Vec<Method>,
    /// Run the methods as their authors' packages do
    #[arg(long, conflicts_with = "power")]
    as_published: bool,
    /// Find the group size that reaches this power, such as 0.8, in each cell type
    #[arg(long, value_name = "SHARE", conflicts_with_all = ["controls", "cases"])]
    power: Option<f64>,
    /// Simulated studies for each scenario [default: the preset's or plan's, else 3]
    #[arg(long, value_name = "N")]
    replicates: Option<u32>,
    /// Where to write the Markdown page [default: DIR/benchmark.md]
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Only say how long it would take
    #[arg(long)]
    estimate: bool,
    #[command(flatten)]
    settings: Settings,
}

fn preset_names() -> PossibleValuesParser {
    PossibleValuesParser::new(["all"].into_iter().chain(Preset::ALL.iter().map(|preset| preset.id)))
}

struct Job {
    name: &'static str,
    plan: BenchmarkPlan,
    preset: Option<&'static Preset>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let question = args.power.map(|power| args.question(power)).transpose()?;
    let mut jobs = args.jobs(question.as_ref())?;
    for job in &mut jobs {
        job.plan.replicates = args.replicates.unwrap_or(job.plan.replicates);
        job.plan.check()?;
    }
    let Some(folder) = args.out.as_ref().filter(|_| !args.estimate) else {
        jobs.iter().for_each(|job| println!("{}", work_left(job, &[])));
        return Ok(());
    };
    let mut outputs = Outputs::sparing(&args.plan);
    let page_path = args.markdown.clone().unwrap_or_else(|| folder.join("benchmark.md"));
    outputs.check(&page_path)?;
    let (mut sections, mut claims) = (String::new(), Vec::new());
    for job in &jobs {
        let summary = job.plan.summarise(&complete(job, &folder.join(format!("{}.jsonl", job.name)))?);
        outputs
            .write(&folder.join(format!("{}.tsv", job.name)), |out| summary.to_tsv(&job.plan).write(out))?;
        sections += &format!("\n{}", markdown(&job.plan, &summary, job.preset));
        claims.extend(job.preset.iter().flat_map(|preset| preset.check_claims(&job.plan, &summary)));
        question
            .iter()
            .flat_map(|question| question.answers(&summary))
            .for_each(|answer| println!("{}", answer.sentence));
    }
    let page = format!(
        "# Benchmark\n\nWritten by `cellsift benchmark`, version {}, on {}.\n{}{sections}",
        cellsift::VERSION,
        count(rayon::current_num_threads(), "thread"),
        claims_in_brief(&claims),
    );
    outputs.write(&page_path, |out| out.write_all(page.as_bytes()))?;
    outputs.finish()?;
    eprintln!("The figures are in {}.", page_path.display());
    Ok(())
}

impl Args {
    fn question(&self, target_power: f64) -> anyhow::Result<PowerQuestion> {
        ensure!(
            self.scenario.len() == 1 && self.method.len() <= 1,
            "--power takes one scenario and one method"
        );
        let (default, mut scenario) =
            (PowerQuestion::default(), self.settings.applied_to(&self.scenario[0])?);
        if !self.settings.has("genes") {
            scenario.genes = default.scenario.genes;
        }
        Ok(PowerQuestion {
            method: self.method.first().copied().unwrap_or(default.method),
            log2_fold_changes: vec![scenario.log2_fold_change],
            depths: vec![scenario.depth],
            scenario,
            target_power,
            replicates: 3,
            ..default
        })
    }

    fn jobs(&self, question: Option<&PowerQuestion>) -> anyhow::Result<Vec<Job>> {
        if !self.preset.is_empty() {
            let chosen = Preset::ALL
                .iter()
                .filter(|preset| self.preset.iter().any(|name| name == "all" || name == preset.id));
            let job = |preset: &'static Preset| Job {
                name: preset.id,
                plan: match self.minutes {
                    Some(minutes) => preset.within(60.0 * f64::from(minutes.get())),
                    None if self.full => preset.full(),
                    None => preset.quick(),
                },
                preset: Some(preset),
            };
            return Ok(chosen.map(job).collect());
        }
        let (name, plan) = match (question, &self.plan) {
            (Some(question), _) => ("power", question.plan()?),
            (None, Some(path)) => {
                let read =
                    || anyhow::Ok(serde_json::from_reader(std::io::BufReader::new(File::open(path)?))?);
                ("benchmark", read().with_context(|| format!("cannot read the plan {}", path.display()))?)
            }
            (None, None) => ("benchmark", self.own_plan()?),
        };
        Ok(vec![Job { name, plan, preset: None }])
    }

    fn own_plan(&self) -> anyhow::Result<BenchmarkPlan> {
        let setting = |name: &String| {
            Ok(BenchmarkSetting { label: name.clone(), scenario: self.settings.applied_to(name)? })
        };
        let methods = if self.method.is_empty() { &[Method::Sift, Method::Toast] } else { &self.method[..] };
        let contender = if self.as_published { Contender::published } else { Contender::new };
        Ok(BenchmarkPlan {
            settings: self.scenario.iter().map(setting).collect::<anyhow::Result<_>>()?,
            contenders: methods.iter().copied().map(contender).collect(),
            replicates: 3,
            population: None,
        })
    }
}

fn work_left(job: &Job, outcomes: &[BenchmarkOutcome]) -> String {
    let seconds = job.plan.seconds_left(outcomes).ceil() as usize;
    let time = if seconds < 120 { count(seconds, "second") } else { count(seconds.div_ceil(60), "minute") };
    format!("{}: {} to do, about {time}", job.name, count(job.plan.remaining(outcomes).len(), "run"))
}

/// Runs the tasks that the journal at `path` lacks, and adds each outcome to it as a line of JSON.
fn complete(job: &Job, path: &Path) -> anyhow::Result<Vec<BenchmarkOutcome>> {
    let (mut journal, mut outcomes) =
        open_journal(&job.plan, path).with_context(|| format!("cannot use {}", path.display()))?;
    eprintln!("{}", work_left(job, &outcomes));
    let (mut runner, tasks, start) =
        (Runner::new(job.plan.clone())?, job.plan.remaining(&outcomes), Instant::now());
    with_progress(|progress| {
        for &task in &tasks {
            let outcome = runner.run_task(
                task,
                &|| start.elapsed().as_secs_f64(),
                &progress.part(1.0 / tasks.len() as f64),
            )?;
            journal.write_all(format!("{}\n", json!(outcome)).as_bytes())?;
            outcomes.push(outcome);
        }
        Ok(outcomes)
    })
}

/// The journal's first line says what was run, but not how often, so that replicates can be added later.
fn open_journal(plan: &BenchmarkPlan, path: &Path) -> anyhow::Result<(File, Vec<BenchmarkOutcome>)> {
    let BenchmarkPlan { settings, contenders, population, .. } = plan;
    let head = json!({"version": cellsift::VERSION, "settings": settings, "contenders": contenders, "population": population});
    let head = format!("{head}\n");
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut file = File::options().append(true).create(true).open(path)?;
    let bytes = std::fs::read(path)?;
    if bytes.is_empty() {
        file.write_all(head.as_bytes())?;
        return Ok((file, Vec::new()));
    }
    let lines = bytes
        .strip_prefix(head.as_bytes())
        .context("it is from another benchmark or version; choose another --out or delete it")?;
    // An interrupted run can leave half a line.
    let whole = lines.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    let outcomes =
        serde_json::Deserializer::from_slice(&lines[..whole]).into_iter().collect::<Result<_, _>>()?;
    File::options().write(true).open(path)?.set_len((head.len() + whole) as u64)?;
    Ok((file, outcomes))
}
