//! The flags that make a [`Recipe`].

use std::path::PathBuf;

use anyhow::Context;
use cellsift::analysis::Recipe;
use cellsift::methods::Method;
use cellsift::proportions::Estimator;
use cellsift::study::dataset::{ColumnType, DataRecipe, Merge, Normalisation, Scale};
use cellsift::study::{Contrast, CovariateChoice, CovariateRole, DataKind, DesignRecipe, Stratum};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

#[derive(clap::Args)]
pub struct RecipeFlags {
    #[command(flatten)]
    design: DesignFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    methods: MethodFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Design")]
struct DesignFlags {
    /// The sample sheet column to test: groups or a number
    #[arg(long, value_name = "COLUMN", required_unless_present = "recipe")]
    group: Option<String>,
    /// The level that others are compared with [default: one named like control, else the first]
    #[arg(long, value_name = "LEVEL")]
    reference: Option<String>,
    /// Test only this level [default: each level in turn]
    #[arg(long, value_name = "LEVEL")]
    tested: Option<String>,
    /// One test of whether any level differs
    #[arg(long, conflicts_with = "tested")]
    overall: bool,
    /// Compare only within one level of another column
    #[arg(long, value_name = "COLUMN=LEVEL", value_parser = pair)]
    within: Option<(String, String)>,
    /// Columns to adjust for, in each method's usual way
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    covariates: Vec<String>,
    /// Columns to adjust for with one effect on the whole tissue
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    shared_covariates: Vec<String>,
    /// Columns to adjust for with an effect in each cell type
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    cell_type_covariates: Vec<String>,
    /// The column that says which samples come from the same person
    #[arg(long, value_name = "COLUMN")]
    subject: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Data")]
struct DataFlags {
    /// counts, continuous or methylation [default: worked out from the values]
    #[arg(long, value_parser = word::<DataKind>)]
    kind: Option<DataKind>,
    /// The scale of the bulk file, such as linear or log2; values that look like logarithms need it
    #[arg(long)]
    scale: Option<Scale>,
    /// Treat a column of numbers as groups
    #[arg(long, value_name = "COLUMN")]
    as_groups: Vec<String>,
    /// Treat a column of codes as numbers
    #[arg(long, value_name = "COLUMN")]
    as_numbers: Vec<String>,
    /// Leave a sample out
    #[arg(long, value_name = "SAMPLE")]
    drop_sample: Vec<String>,
    /// Add cell types together: A+B, or Name=A,B
    #[arg(long, value_name = "TYPES")]
    merge: Vec<Merge>,
    /// Leave a cell type out, and rescale the rest
    #[arg(long, value_name = "TYPE")]
    drop_cell_type: Vec<String>,
    /// Make what the proportions lack of 1 a cell type "Other", instead of rescaling them
    #[arg(long)]
    add_other: bool,
    /// Keep genes with few reads
    #[arg(long)]
    no_filter: bool,
    /// For counts: composition-aware, median-of-ratios, counts-per-million or none [default: composition-aware]
    #[arg(long, value_name = "HOW", value_parser = word::<Normalisation>)]
    normalise: Option<Normalisation>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Methods")]
struct MethodFlags {
    /// The methods to run; `cellsift methods` lists them [default: sift]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    method: Vec<Method>,
    /// How to estimate proportions: dwls, nnls, rpc, svr, icedt, music or deconf [default: to suit the data and reference]
    #[arg(long, value_name = "NAME", conflicts_with = "proportions")]
    estimator: Option<Estimator>,
    /// The column of the cells' labels that holds their type
    #[arg(long, value_name = "COLUMN")]
    cell_type_column: Option<String>,
    /// The column of the cells' labels that holds their subject
    #[arg(long, value_name = "COLUMN")]
    cell_subject_column: Option<String>,
    /// The sample sheet column with each tumour's purity, for icedt
    #[arg(long, value_name = "COLUMN")]
    purity_column: Option<String>,
    /// Use the choices of the authors' packages, faults included, to compare with the literature
    #[arg(long)]
    as_published: bool,
    /// Set an option; `cellsift methods NAME` lists them
    #[arg(long, value_name = "METHOD.OPTION=VALUE")]
    set: Vec<String>,
    /// Start from a recipe, or from the one in a run.json; other flags add to it
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(column, level)| (column.into(), level.into()))
        .ok_or("write it as COLUMN=LEVEL")
}

fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.replace('-', "_").into_deserializer())
}

fn update<T>(setting: &mut Option<T>, flag: Option<T>) {
    *setting = flag.or(setting.take());
}

impl RecipeFlags {
    pub fn into_recipe(self) -> anyhow::Result<Recipe> {
        let MethodFlags {
            method,
            estimator,
            cell_type_column,
            cell_subject_column,
            purity_column,
            as_published,
            set,
            recipe,
        } = self.methods;
        let mut recipe = match recipe {
            Some(path) => {
                read_recipe(&path).with_context(|| format!("cannot read a recipe from {}", path.display()))?
            }
            None => Recipe::default(),
        };
        if as_published {
            recipe = recipe.with_preset(true);
        }
        self.design.apply(&mut recipe.design);
        self.data.apply(&mut recipe.data);
        if !method.is_empty() {
            recipe.methods = method;
        }
        update(&mut recipe.estimation.options.estimator, estimator);
        update(&mut recipe.estimation.cells.cell_type, cell_type_column);
        update(&mut recipe.estimation.cells.subject, cell_subject_column);
        update(&mut recipe.estimation.purity_column, purity_column);
        set.iter().try_for_each(|assignment| recipe.set(assignment))?;
        Ok(recipe)
    }
}

fn read_recipe(path: &PathBuf) -> anyhow::Result<Recipe> {
    let content: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
    Ok(serde::Deserialize::deserialize(content.get("recipe").unwrap_or(&content))?)
}

impl DesignFlags {
    fn apply(self, design: &mut DesignRecipe) {
        if let Some(group) = self.group {
            design.group = group;
        }
        if let Some(contrast) =
            self.tested.map(Contrast::Level).or(self.overall.then_some(Contrast::AnyLevel))
        {
            design.contrast = contrast;
        }
        update(&mut design.reference, self.reference);
        update(&mut design.within, self.within.map(|(column, level)| Stratum { column, level }));
        update(&mut design.subject, self.subject);
        let roles = [None, Some(CovariateRole::Shared), Some(CovariateRole::PerCellType)];
        for (columns, role) in
            [self.covariates, self.shared_covariates, self.cell_type_covariates].into_iter().zip(roles)
        {
            design.covariates.extend(columns.into_iter().map(|column| CovariateChoice { column, role }));
        }
    }
}

impl DataFlags {
    fn apply(self, data: &mut DataRecipe) {
        update(&mut data.kind, self.kind);
        update(&mut data.scale, self.scale);
        data.column_types.extend(self.as_groups.into_iter().map(|column| (column, ColumnType::Groups)));
        data.column_types.extend(self.as_numbers.into_iter().map(|column| (column, ColumnType::Numbers)));
        data.dropped_samples.extend(self.drop_sample);
        data.merged_cell_types.extend(self.merge);
        data.dropped_cell_types.extend(self.drop_cell_type);
        data.add_other |= self.add_other;
        data.filter_low_counts &= !self.no_filter;
        data.normalisation = self.normalise.unwrap_or(data.normalisation);
    }
}
