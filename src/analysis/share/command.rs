//! The `cellsift run` command that repeats an analysis.

use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use super::has;
use crate::analysis::{EstimationRecipe, Recipe, Shares};
use crate::io::cells::CellChoices;
use crate::options::{as_typed, differences};
use crate::proportions::EstimatorOptions;
use crate::study::dataset::{ColumnType, DataRecipe, InputFile, Inputs, Merge, Role};
use crate::study::{Contrast, CovariateRole, DesignRecipe};

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct EquivalentCommand {
    /// For a POSIX shell, in the folder that holds the files.
    pub text: String,
    /// The content of `recipe.json`, if the command reads it because flags cannot say everything.
    pub recipe: Option<String>,
    /// Where the command may differ from the analysis.
    pub caveat: Option<&'static str>,
}

impl EquivalentCommand {
    /// `recipe` is an outcome's, with its choices spelt out.
    pub fn new(inputs: &Inputs, recipe: &Recipe) -> Self {
        let mut flags = Flags(vec!["cellsift run".to_owned()]);
        let caveat = (!flags.files(inputs)).then_some(
            "Files of one kind were read in different ways, and the command reads them all alike. \
             The project file keeps each file's own choices.",
        );
        let mut spelt_out = Flags(flags.0.clone());
        let recipe = if spelt_out.recipe(recipe, inputs).is_some() {
            flags = spelt_out;
            None
        } else {
            flags.0.push("--recipe recipe.json".to_owned());
            Some(format!("{:#}\n", json!(recipe)))
        };
        flags.0.push("--out cellsift-results".to_owned());
        Self { text: flags.0.join(" \\\n  "), recipe, caveat }
    }
}

/// The lines of a command. A method that returns None has met something that no flag expresses.
///
/// Recipes are taken apart field by field, so that a new field cannot be forgotten here.
struct Flags(Vec<String>);

impl Flags {
    /// Says whether `--read` could give every file its own choices.
    fn files(&mut self, inputs: &Inputs) -> bool {
        let mut exact = true;
        for (flag, role) in [
            ("bulk", Role::Expression),
            ("samples", Role::Samples),
            ("proportions", Role::Proportions),
            ("signature", Role::Signature),
            ("cells", Role::Cells),
            ("cell-labels", Role::CellLabels),
            ("sites", Role::Sites),
        ] {
            let files = Vec::from_iter(inputs.with_role(role));
            if !files.is_empty() && (uses_cells(inputs) || !matches!(role, Role::Cells | Role::CellLabels)) {
                let paths = Vec::from_iter(files.iter().map(|file| path(file.name())));
                self.0.push(format!("--{flag} {}", paths.join(" ")));
                exact &= self.choices(flag, &files);
            }
        }
        exact
    }

    fn choices(&mut self, flag: &str, files: &[&InputFile]) -> bool {
        let choices = Vec::from_iter(files.iter().map(|file| json!(file.choices)));
        let names = choices[0].as_object().into_iter().flat_map(|first| first.keys());
        let mut exact = true;
        for name in names.filter(|&name| name != "role" && name != "also") {
            let mut values = choices.iter().map(|choices| &choices[name]);
            if let Some(chosen) = values.clone().find(|value| !value.is_null()) {
                self.0.push(format!("--read {}", quoted(&format!("{flag}.{name}={}", as_typed(chosen)))));
                exact &= values.all(|value| value == chosen || name == "strand" && value.is_null());
            }
        }
        exact
    }

    fn recipe(&mut self, recipe: &Recipe, inputs: &Inputs) -> Option<()> {
        let Recipe { data, estimation, design, methods, options, as_published } = recipe;
        let base = Recipe::default().with_preset(*as_published);
        self.design(design)?;
        self.value("method", &Vec::from_iter(methods.iter().map(|method| method.id())).join(","))?;
        self.switch("as-published", *as_published);
        self.data(data, &base.data)?;
        self.estimation(estimation, &base.estimation.options, inputs)?;
        let mut rebuilt = base.options.clone();
        for &method in methods {
            for (name, text) in options.differences(&base.options, method) {
                rebuilt.set(method, &name, &text).ok()?;
                self.value("set", &format!("{}.{name}={text}", method.id()))?;
            }
            // A column that is called "auto" would be read back as no column.
            options.differences(&rebuilt, method).is_empty().then_some(())?;
        }
        Some(())
    }

    fn design(&mut self, design: &DesignRecipe) -> Option<()> {
        let DesignRecipe { group, reference, contrast, within, interaction, covariates, subject } = design;
        self.value("group", group)?;
        self.optional("reference", reference.as_deref())?;
        match contrast {
            Contrast::EachLevel => {}
            Contrast::Level(level) => self.value("tested", level)?,
            Contrast::AnyLevel => self.switch("overall", true),
        }
        if let Some(stratum) = within {
            (!stratum.column.contains('=')).then_some(())?;
            self.value("within", &format!("{}={}", stratum.column, stratum.level))?;
        }
        self.optional("interaction", interaction.as_deref())?;
        // The flags give covariates in this order of roles, and split their names at commas.
        let mut rest = &covariates[..];
        for (flag, role) in [
            ("covariates", None),
            ("shared-covariates", Some(CovariateRole::Shared)),
            ("cell-type-covariates", Some(CovariateRole::PerCellType)),
        ] {
            let these = rest.iter().take_while(|choice| choice.role == role && !choice.column.contains(','));
            let columns = Vec::from_iter(these.map(|choice| &choice.column[..]));
            rest = &rest[columns.len()..];
            self.optional(flag, (!columns.is_empty()).then_some(&columns.join(",")))?;
        }
        rest.is_empty().then_some(())?;
        self.optional("subject", subject.as_deref())
    }

    fn data(&mut self, data: &DataRecipe, base: &DataRecipe) -> Option<()> {
        let DataRecipe {
            kind,
            scale,
            id_columns,
            paired_samples,
            proportions_method,
            column_types,
            renamed_levels,
            assigned_groups,
            dropped_samples,
            merged_cell_types,
            dropped_cell_types,
            add_other,
            keep_rounded_proportions,
            filter_low_counts,
            normalisation,
        } = data;
        id_columns.iter().try_for_each(|column| self.value("id-column", column))?;
        for (name, id) in paired_samples {
            (!name.contains('=')).then_some(())?;
            self.value("pair", &format!("{name}={id}"))?;
        }
        self.optional("proportions-method", proportions_method.as_deref())?;
        let has_flags = renamed_levels.values().all(|names| names.is_empty())
            && assigned_groups.is_empty()
            && *keep_rounded_proportions == base.keep_rounded_proportions
            && (base.filter_low_counts || !filter_low_counts);
        has_flags.then_some(())?;
        self.optional("kind", kind.map(|kind| word(&json!(kind))).as_deref())?;
        self.optional("scale", scale.map(|scale| scale.code()))?;
        for (column, column_type) in column_types {
            self.value(if *column_type == ColumnType::Groups { "as-groups" } else { "as-numbers" }, column)?;
        }
        dropped_samples.iter().try_for_each(|sample| self.value("drop-sample", sample))?;
        merged_cell_types.iter().try_for_each(|merge| self.value("merge", &merge_text(merge)?))?;
        dropped_cell_types.iter().try_for_each(|cell_type| self.value("drop-cell-type", cell_type))?;
        self.switch("add-other", *add_other);
        self.switch("no-filter", base.filter_low_counts && !filter_low_counts);
        self.optional(
            "normalise",
            (*normalisation != base.normalisation).then_some(&word(&json!(normalisation))),
        )
    }

    fn estimation(
        &mut self,
        estimation: &EstimationRecipe,
        base: &EstimatorOptions,
        inputs: &Inputs,
    ) -> Option<()> {
        let EstimationRecipe {
            options,
            cells: CellChoices { cell_type, subject, pool_subjects, layer },
            purity_column,
            tissue,
            most_cell_types,
            given_shares,
        } = estimation;
        let has_own =
            [Role::Proportions, Role::Signature, Role::Cells].into_iter().any(|role| has(inputs, role));
        self.optional("tissue", tissue.as_deref().filter(|_| !has_own))?;
        self.optional("most-cell-types", most_cell_types.map(|most| most.to_string()).as_deref())?;
        self.optional(
            "shares",
            (*given_shares == Shares::Cells && has(inputs, Role::Proportions)).then_some("cells"),
        )?;
        for (name, text) in differences(options, base) {
            if name == "estimator" && !has(inputs, Role::Proportions) {
                self.value("estimator", &text)?;
            } else {
                self.value("set", &format!("proportions.{name}={text}"))?;
            }
        }
        if uses_cells(inputs) {
            self.optional("cell-type-column", cell_type.as_deref())?;
            self.optional("cell-subject-column", subject.as_deref().filter(|_| !pool_subjects))?;
            self.switch("pool-subjects", *pool_subjects);
            self.optional("cell-layer", layer.as_deref())?;
        }
        (purity_column.is_none() || has(inputs, Role::Samples)).then_some(())?;
        self.optional("purity-column", purity_column.as_deref())
    }

    fn value(&mut self, flag: &str, value: &str) -> Option<()> {
        // Control characters do not survive being copied into a terminal.
        (!value.contains(char::is_control)).then_some(())?;
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        self.0.push(format!("--{flag}{joint}{}", quoted(value)));
        Some(())
    }

    fn optional(&mut self, flag: &str, value: Option<&str>) -> Option<()> {
        value.map_or(Some(()), |value| self.value(flag, value))
    }

    fn switch(&mut self, flag: &str, is_on: bool) {
        self.0.extend(is_on.then(|| format!("--{flag}")));
    }
}

/// A signature takes the place of single cells, and the command line refuses the two together.
fn uses_cells(inputs: &Inputs) -> bool {
    has(inputs, Role::Cells) && !has(inputs, Role::Signature)
}

fn word(variant: &Value) -> String {
    as_typed(variant).replace('_', "-")
}

fn merge_text(merge: &Merge) -> Option<String> {
    let forms = [merge.cell_types.join("+"), format!("{}={}", merge.name, merge.cell_types.join(","))];
    forms.into_iter().find(|text| text.parse().as_ref() == Ok(merge))
}

fn path(name: &str) -> String {
    quoted(&format!("{}{name}", if name.starts_with('-') { "./" } else { "" }))
}

/// One word for a POSIX shell, in which nothing is expanded.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=.,/:".contains(c);
    // zsh expands a word that starts with an equals sign.
    if text.chars().all(is_plain) && !text.is_empty() && !text.starts_with('=') {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
