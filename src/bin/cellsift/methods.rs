use cellsift::analysis::Recipe;
use cellsift::methods::Method;
use cellsift::options::{OptionField, fields};
use cellsift::proportions::EstimatorOptions;
use serde_json::{Value, to_value};

#[derive(clap::Args)]
pub struct Args {
    /// A method, or `proportions` for the estimators, whose options to list
    name: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let presets = [false, true].map(|as_published| Recipe::default().with_preset(as_published));
    match args.name.as_deref() {
        None => {
            Method::ALL.iter().for_each(|method| println!("{:8} {}", method.id(), method.about().summary))
        }
        Some(name @ "proportions") => {
            let [default, published] = presets.map(|recipe| to_value(recipe.estimation.options));
            print_options(name, &fields::<EstimatorOptions>(), &default?, &published?);
        }
        Some(name) => {
            let method: Method = name.parse().map_err(anyhow::Error::msg)?;
            let about = method.about();
            println!("{}: {}\n{}", about.name, about.summary, about.citation);
            about.caveat.inspect(|caveat| println!("{caveat}"));
            let [default, published] = presets.map(|recipe| to_value(recipe.options));
            print_options(
                method.id(),
                &method.option_fields(),
                &default?[method.id()],
                &published?[method.id()],
            );
        }
    }
    Ok(())
}

fn print_options(owner: &str, fields: &[OptionField], default: &Value, published: &Value) {
    for field @ OptionField { name, label, help, .. } in fields {
        let [default, published] =
            [default, published].map(|values| cellsift::options::as_typed(&values[name]));
        let published =
            if published == default { String::new() } else { format!("; as published, {published}") };
        println!(
            "\n--set {owner}.{name}={default}\n    {label}. {help}\n    It is {}{published}.",
            field.expected()
        );
    }
}
