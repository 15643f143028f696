//! Forms and flags for any flat options struct, read from its schema, so that its labels, help and ranges
//! are written once: in its doc comments and attributes.

use schemars::{JsonSchema, Schema, generate::SchemaSettings};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ts_rs::TS;

use crate::notice::list;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct OptionField {
    pub name: String,
    pub label: String,
    pub help: String,
    pub control: OptionControl,
    /// Whether it may be left unset.
    pub optional: bool,
    /// False for an option marked `extend("fault" = true)`, which is there to reproduce a package's fault.
    #[serde(skip)]
    pub in_form: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum OptionControl {
    Switch,
    Number { min: Option<f64>, max: Option<f64>, whole: bool },
    Choice { choices: Vec<OptionChoice> },
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct OptionChoice {
    pub value: String,
    pub label: String,
    pub help: String,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum OptionError {
    #[error("there is no option {name:?}; the options are {available}")]
    Unknown { name: String, available: String },
    #[error("option {name} must be {expected}, not {value}")]
    Invalid { name: String, expected: String, value: String },
}

/// The fields of `T`, in order.
pub fn fields<T: JsonSchema>() -> Vec<OptionField> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema: Schema = settings.into_generator().into_root_schema_for::<T>();
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.into_iter().flatten().map(|(name, property)| field(name, property)).collect()
}

fn field(name: &str, property: &Value) -> OptionField {
    let mut forms = Vec::new();
    alternatives(property, &mut forms);
    let has_type = |name: &str| {
        forms.iter().any(|form| form["type"] == name || entries(&form["type"]).any(|t| t == name))
    };
    let choices: Vec<OptionChoice> = forms.iter().flat_map(|form| choices(form)).collect();
    let control = if !choices.is_empty() {
        OptionControl::Choice { choices }
    } else if has_type("boolean") {
        OptionControl::Switch
    } else if has_type("integer") || has_type("number") {
        OptionControl::Number {
            min: property["minimum"].as_f64(),
            max: property["maximum"].as_f64(),
            whole: has_type("integer"),
        }
    } else {
        OptionControl::Text
    };
    let label = text(property, "title").unwrap_or_else(|| name.to_owned());
    OptionField {
        name: name.to_owned(),
        label,
        help: text(property, "description").unwrap_or_default(),
        control,
        optional: has_type("null"),
        in_form: property["fault"] != true,
    }
}

fn entries(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(schema: &Value, key: &str) -> Option<String> {
    schema[key].as_str().map(|text| text.replace('\n', " "))
}

fn alternatives<'a>(schema: &'a Value, all: &mut Vec<&'a Value>) {
    all.push(schema);
    entries(&schema["anyOf"]).chain(entries(&schema["oneOf"])).for_each(|inner| alternatives(inner, all));
}

fn choices(form: &Value) -> Vec<OptionChoice> {
    let choice = |value: &str, about: &Value| OptionChoice {
        value: value.to_owned(),
        label: text(about, "title").unwrap_or_else(|| value.replace('_', " ")),
        help: text(about, "description").unwrap_or_default(),
    };
    match form["const"].as_str() {
        Some(value) => vec![choice(value, form)],
        None => entries(&form["enum"])
            .filter_map(Value::as_str)
            .map(|value| choice(value, &Value::Null))
            .collect(),
    }
}

impl OptionField {
    /// The values that it takes, in words.
    pub fn expected(&self) -> String {
        match &self.control {
            OptionControl::Switch => "true or false".to_owned(),
            OptionControl::Text => "a name".to_owned(),
            OptionControl::Choice { choices } => {
                format!(
                    "one of {}",
                    choices.iter().map(|choice| &choice.value[..]).collect::<Vec<_>>().join(", ")
                )
            }
            OptionControl::Number { min, max, whole } => {
                let bound = |word: &str, bound: &Option<f64>| {
                    bound.map(|b| format!(" {word} {b}")).unwrap_or_default()
                };
                format!(
                    "a {}number{}{}",
                    if *whole { "whole " } else { "" },
                    bound("from", min),
                    bound("up to", max)
                )
            }
        }
    }

    fn check(&self, value: &Value) -> Result<(), OptionError> {
        let valid = match &self.control {
            _ if value.is_null() => self.optional,
            OptionControl::Switch => value.is_boolean(),
            OptionControl::Text => value.is_string(),
            OptionControl::Choice { choices } => choices.iter().any(|choice| *value == choice.value),
            OptionControl::Number { min, max, whole } => value.as_f64().is_some_and(|number| {
                min.is_none_or(|min| number >= min)
                    && max.is_none_or(|max| number <= max)
                    && (!whole || value.is_u64())
            }),
        };
        if valid { Ok(()) } else { Err(self.invalid(value)) }
    }

    fn invalid(&self, value: &Value) -> OptionError {
        OptionError::Invalid { name: self.name.clone(), expected: self.expected(), value: value.to_string() }
    }
}

fn values(options: &impl Serialize) -> Value {
    serde_json::to_value(options).expect("options are plain data")
}

/// Refuses a value outside its field's range.
pub fn check<T: JsonSchema + Serialize>(options: &T) -> Result<(), OptionError> {
    let values = values(options);
    fields::<T>().iter().try_for_each(|field| field.check(&values[&field.name]))
}

/// Sets one field from its value as typed on a command line; `auto` unsets it.
pub fn set<T: JsonSchema + Serialize + DeserializeOwned>(
    options: &mut T,
    name: &str,
    text: &str,
) -> Result<(), OptionError> {
    let fields = fields::<T>();
    let unknown = || OptionError::Unknown {
        name: name.to_owned(),
        available: list(fields.iter().map(|field| &field.name)),
    };
    let field = fields.iter().find(|field| field.name == name.replace('-', "_")).ok_or_else(unknown)?;
    let value = match field.control {
        _ if field.optional && text == "auto" => Value::Null,
        OptionControl::Choice { .. } => text.replace('-', "_").into(),
        OptionControl::Text => text.into(),
        OptionControl::Number { whole: false, .. } => {
            text.parse::<f64>().ok().filter(|n| n.is_finite()).map_or(text.into(), Value::from)
        }
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    };
    field.check(&value)?;
    let mut all = values(options);
    all[&field.name] = value.clone();
    *options = serde_json::from_value(all).map_err(|_| field.invalid(&value))?;
    Ok(())
}

/// The `(name, text)` pairs with which [`set`] turns `base` into `options`.
pub fn differences<T: Serialize>(options: &T, base: &T) -> Vec<(String, String)> {
    let (options, base) = (values(options), values(base));
    let changed = options.as_object().into_iter().flatten().filter(|&(name, value)| base[name] != *value);
    changed.map(|(name, value)| (name.clone(), as_typed(value))).collect()
}

/// An option's value as [`set`] takes it.
pub fn as_typed(value: &Value) -> String {
    match value {
        Value::Null => "auto".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
