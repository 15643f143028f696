//! The flags that make a [`Recipe`].

use std::path::{Path, PathBuf};

use anyhow::Context;
use cellsift::analysis::{EstimationRecipe, Recipe, Shares};
use cellsift::atlas::Tissue;
use cellsift::methods::Method;
use cellsift::proportions::Estimator;
use cellsift::study::dataset::{ColumnType, DataRecipe, Merge, Normalisation, Scale};
use cellsift::study::{Contrast, CovariateChoice, CovariateRole, DataKind, DesignRecipe, Stratum};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::file_flags::CellColumnFlags;

#[derive(clap::Args)]
pub struct RecipeFlags {
    #[command(flatten)]
    design: DesignFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    estimation: EstimationFlags,
    #[command(flatten)]
    options: OptionFlags,
    /// The methods to run; `cellsift methods` lists them [default: sift]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    method: Vec<Method>,
    /// Start from a recipe, or from the one in a run.json; other flags add to it
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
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
    /// Test the group's effect in this column's second level, less that in its first
    #[arg(long, value_name = "COLUMN", conflicts_with = "overall")]
    interaction: Option<String>,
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
pub struct DataFlags {
    /// counts, continuous or methylation [default: worked out from the values]
    #[arg(long, value_parser = word::<DataKind>)]
    kind: Option<DataKind>,
    /// The scale of the bulk file, such as linear or log2; values that look like logarithms need it
    #[arg(long)]
    scale: Option<Scale>,
    /// The column that holds the samples' ids, where two would do
    #[arg(long, value_name = "COLUMN")]
    id_column: Vec<String>,
    /// Pair a name in the bulk file or the proportions with a sample's id
    #[arg(long, value_name = "NAME=ID", value_parser = |text: &str| pair(text).map_err(|_| "write it as NAME=ID"))]
    pair: Vec<(String, String)>,
    /// Which estimates to use, of proportions that stack those of several methods
    #[arg(long, value_name = "METHOD")]
    proportions_method: Option<String>,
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
    /// For all but methylation: composition-aware, median-of-ratios, counts-per-million or none [default: composition-aware]
    #[arg(long, value_name = "HOW", value_parser = word::<Normalisation>)]
    normalise: Option<Normalisation>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Estimating proportions")]
pub struct EstimationFlags {
    /// The built-in reference to use, or none; `cellsift tissues` lists them [default: the one that fits]
    #[arg(long, value_name = "NAME", value_parser = tissue, conflicts_with_all = ["proportions", "signature", "cells"])]
    tissue: Option<String>,
    /// Merge lineages until no more cell types than this are left [default: until the study supports them]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    most_cell_types: Option<u32>,
    /// rna or cells: what the shares in a file of proportions are of [default: rna]
    #[arg(long, value_name = "OF", value_parser = word::<Shares>)]
    pub shares: Option<Shares>,
    /// logfit, dwls, nnls, rpc, svr, icedt, music or deconf [default: the one that suits the data and the reference]
    #[arg(long, value_name = "NAME", conflicts_with = "proportions")]
    estimator: Option<Estimator>,
    /// How many cell types deconf seeks [default: suggested by the data]
    #[arg(long, value_name = "N", conflicts_with_all = ["signature", "cells"])]
    cell_types: Option<u32>,
    #[command(flatten)]
    cells: CellColumnFlags,
    /// The sample sheet column with each tumour's purity, for icedt
    #[arg(long, value_name = "COLUMN", requires = "samples")]
    purity_column: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options")]
pub struct OptionFlags {
    /// Use the choices of the authors' packages, faults included, to compare with the literature
    #[arg(long)]
    as_published: bool,
    /// Set an option of a method, or of `proportions`; `cellsift methods NAME` lists them
    #[arg(long, value_name = "NAME.OPTION=VALUE")]
    set: Vec<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(column, level)| (column.into(), level.into()))
        .ok_or("write it as COLUMN=LEVEL")
}

fn tissue(name: &str) -> Result<String, String> {
    let known =
        if name.eq_ignore_ascii_case(Tissue::NONE) { Tissue::NONE } else { Tissue::named(name)?.name };
    Ok(known.to_owned())
}

fn word<T: DeserializeOwned>(text: &str) -> Result<T, value::Error> {
    T::deserialize(text.replace('-', "_").into_deserializer())
}

fn update<T>(setting: &mut Option<T>, flag: Option<T>) {
    *setting = flag.or(setting.take());
}

impl RecipeFlags {
    pub fn into_recipe(self) -> anyhow::Result<Recipe> {
        let read = |path: PathBuf| {
            read_recipe(&path).with_context(|| format!("cannot read a recipe from {}", path.display()))
        };
        let mut recipe = self.options.applied_to(self.recipe.map(read).transpose()?.unwrap_or_default())?;
        self.design.apply(&mut recipe.design);
        self.data.apply(&mut recipe.data);
        self.estimation.apply(&mut recipe.estimation);
        if !self.method.is_empty() {
            recipe.methods = self.method;
        }
        Ok(recipe)
    }
}

impl OptionFlags {
    pub fn applied_to(self, recipe: Recipe) -> anyhow::Result<Recipe> {
        let mut recipe = if self.as_published { recipe.with_preset(true) } else { recipe };
        self.set.iter().try_for_each(|assignment| recipe.set(assignment))?;
        Ok(recipe)
    }
}

impl EstimationFlags {
    pub fn apply(self, estimation: &mut EstimationRecipe) {
        update(&mut estimation.tissue, self.tissue);
        update(&mut estimation.most_cell_types, self.most_cell_types);
        estimation.given_shares = self.shares.unwrap_or(estimation.given_shares);
        update(&mut estimation.options.estimator, self.estimator);
        update(&mut estimation.options.cell_types, self.cell_types);
        update(&mut estimation.purity_column, self.purity_column);
        estimation.cells = self.cells.over(std::mem::take(&mut estimation.cells));
    }
}

fn read_recipe(path: &Path) -> anyhow::Result<Recipe> {
    let content: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
    let mut saved = content.get("recipe").unwrap_or(&content).clone();
    Recipe::add_newer_options(&mut saved);
    Ok(serde::Deserialize::deserialize(&saved)?)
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
        update(&mut design.interaction, self.interaction);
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
    pub fn apply(self, data: &mut DataRecipe) {
        update(&mut data.kind, self.kind);
        update(&mut data.scale, self.scale);
        update(&mut data.proportions_method, self.proportions_method);
        data.id_columns.extend(self.id_column);
        data.paired_samples.extend(self.pair);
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
