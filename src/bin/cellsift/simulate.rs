use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Context;
use cellsift::io::Source;
use cellsift::options::{self, OptionControl, OptionField};
use cellsift::simulate::Scenario;
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgGroup, ArgMatches, Command};

use crate::bar::with_progress;
use crate::output::{Author, Outputs};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for bulk.tsv, samples.tsv, proportions.tsv, signature.tsv and truth.tsv
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The named scenario that the settings start from
    #[arg(long, default_value = "base", value_name = "NAME", value_parser = scenario_names())]
    scenario: String,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let scenario = args.settings.applied_to(&args.scenario)?;
    let files = with_progress(|progress| scenario.draw(progress))?.files();
    let mut outputs = Outputs::sparing::<PathBuf>([]).filling(&args.out, Author::Simulate);
    for file in files {
        outputs.write(&args.out.join(file.name()), |out| out.write_all(file.bytes()))?;
    }
    outputs.finish()
}

pub fn scenario_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Scenario::STANDARD.into_iter().chain(Scenario::FURTHER))
}

/// The fields of a [`Scenario`] that were given, as typed. Each field has a flag.
pub struct Settings(Vec<(&'static str, String)>);

impl Settings {
    pub fn has(&self, field: &str) -> bool {
        self.0.iter().any(|&(name, _)| name == field)
    }

    pub fn applied_to(&self, name: &str) -> anyhow::Result<Scenario> {
        let mut scenario =
            Scenario::named(name).with_context(|| format!("no scenario is called {name:?}"))?;
        self.0.iter().try_for_each(|(field, text)| options::set(&mut scenario, field, text))?;
        Ok(scenario)
    }
}

/// Each field with the name of its flag.
static FIELDS: LazyLock<Vec<(OptionField, String)>> = LazyLock::new(|| {
    options::fields::<Scenario>()
        .into_iter()
        .map(|field| (field.clone(), field.name.replace('_', "-")))
        .collect()
});

fn flag((field, long): &'static (OptionField, String)) -> Arg {
    let default = &serde_json::json!(Scenario::default())[&field.name];
    let help = field.help.trim_end_matches('.');
    let help = if default.is_null() { help.to_owned() } else { format!("{help} [base: {default}]") };
    let flag = Arg::new(field.name.as_str()).long(long.as_str()).help(help).help_heading("Settings");
    match &field.control {
        OptionControl::Choice { choices } => flag
            .value_name("NAME")
            .value_parser(PossibleValuesParser::new(choices.iter().map(|choice| choice.value.as_str()))),
        OptionControl::Switch => flag.value_name("BOOL").num_args(0..=1).default_missing_value("true"),
        _ => flag.value_name("N").allow_negative_numbers(true),
    }
}

impl clap::Args for Settings {
    fn augment_args(command: Command) -> Command {
        let names = FIELDS.iter().map(|(field, _)| field.name.as_str());
        command.args(FIELDS.iter().map(flag)).group(ArgGroup::new("settings").multiple(true).args(names))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let names = FIELDS.iter().map(|(field, _)| field.name.as_str());
        Ok(Self(names.filter_map(|name| Some((name, matches.get_one::<String>(name)?.clone()))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
