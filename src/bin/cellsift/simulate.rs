use std::path::PathBuf;

use anyhow::Context;
use cellsift::io::Source;
use cellsift::simulate::Scenario;
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde_json::{Map, Value, json};

use crate::bar::with_progress;
use crate::output::Outputs;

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
    let mut outputs = Outputs::sparing::<PathBuf>([]);
    for file in files {
        outputs.write(&args.out.join(file.name()), |out| out.write_all(file.bytes()))?;
    }
    outputs.finish()
}

pub fn scenario_names() -> PossibleValuesParser {
    PossibleValuesParser::new(Scenario::STANDARD.into_iter().chain(Scenario::FURTHER))
}

/// The fields of a [`Scenario`] that were given; its schema supplies a flag for each.
pub struct Settings(Map<String, Value>);

impl Settings {
    pub fn applied_to(&self, name: &str) -> anyhow::Result<Scenario> {
        let mut fields =
            json!(Scenario::named(name).with_context(|| format!("no scenario is called {name:?}"))?);
        self.0.iter().for_each(|(field, value)| fields[field] = value.clone());
        Ok(serde_json::from_value(fields)?)
    }
}

static SCHEMA: std::sync::LazyLock<Value> =
    std::sync::LazyLock::new(|| schemars::schema_for!(Scenario).to_value());

fn fields() -> impl Iterator<Item = (&'static String, &'static Value)> {
    SCHEMA["properties"].as_object().into_iter().flatten()
}

fn flag(name: &'static str, field: &'static Value) -> Arg {
    use clap::builder::TypedValueParser;
    let text = field["description"].as_str().unwrap_or_default().trim_end_matches('.');
    let default = &field["default"];
    let help = if default.is_null() { text.to_owned() } else { format!("{text} [base: {default}]") };
    let long: &'static str = name.replace('_', "-").leak();
    let flag = Arg::new(name).long(long).help(help).help_heading("Settings").allow_negative_numbers(true);
    let choices = field["$ref"].as_str().and_then(|path| SCHEMA.pointer(&path[1..])?["oneOf"].as_array());
    if let Some(choices) = choices {
        let names = choices.iter().filter_map(|choice| choice["const"].as_str());
        flag.value_name("NAME").value_parser(PossibleValuesParser::new(names).map(Value::from))
    } else if default.is_boolean() {
        let flag = flag.action(ArgAction::Set).num_args(0..=1).default_missing_value("true");
        flag.value_name("BOOL").value_parser(clap::builder::BoolValueParser::new().map(Value::from))
    } else if field["format"] == "uint32" {
        flag.value_name("N").value_parser(value_parser!(u32).map(Value::from))
    } else {
        flag.value_name("X").value_parser(|text: &str| {
            let number = text.parse().ok().and_then(serde_json::Number::from_f64);
            number.map(Value::Number).ok_or("not a finite number")
        })
    }
}

impl clap::Args for Settings {
    fn augment_args(command: Command) -> Command {
        command.args(fields().map(|(name, field)| flag(name, field)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Settings {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |(name, _): (&String, _)| Some((name.clone(), matches.get_one::<Value>(name)?.clone()));
        Ok(Self(fields().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
