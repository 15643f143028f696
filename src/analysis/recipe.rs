use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use super::AnalysisError;
use crate::io::cells::CellChoices;
use crate::methods::{Method, MethodOptions};
use crate::options;
use crate::proportions::EstimatorOptions;
use crate::study::DesignRecipe;
use crate::study::dataset::DataRecipe;

/// Everything about an analysis but its files. The page, the command line and a project file all hold this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub data: DataRecipe,
    pub estimation: EstimationRecipe,
    /// An empty `group` stands for the column most likely to be meant.
    pub design: DesignRecipe,
    /// None listed stands for the one recommended for the study.
    pub methods: Vec<Method>,
    #[ts(type = "Record<string, Record<string, unknown>>")]
    pub options: MethodOptions,
    /// Which preset the options started from. It changes no number by itself.
    pub as_published: bool,
}

/// Where the cell types come from, and how finely they are tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct EstimationRecipe {
    /// The built-in reference for a study with none of its own, or `none`. Left open, it is the one that fits.
    pub tissue: Option<String>,
    /// Without a reference, nothing is estimated unless these name an estimator or a number of cell types.
    pub options: EstimatorOptions,
    pub cells: CellChoices,
    /// The sample sheet column with each tumour's purity.
    pub purity_column: Option<String>,
    /// Lineages are merged until no more are left than this. Left open, until the study supports them.
    pub most_cell_types: Option<u32>,
    /// What a file of proportions holds.
    pub given_shares: Shares,
}

/// Cells differ in how much RNA they hold, and bulk data mix RNA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Shares {
    #[default]
    Rna,
    Cells,
}

impl Recipe {
    /// Resets every option in which the authors' packages differ from our defaults, to theirs or to ours.
    /// The design and the choices about files, samples and cell types stay.
    pub fn with_preset(mut self, as_published: bool) -> Self {
        let DataRecipe { keep_rounded_proportions, filter_low_counts, normalisation, .. } =
            DataRecipe::default();
        self.data = DataRecipe { keep_rounded_proportions, filter_low_counts, normalisation, ..self.data };
        let mut estimator_options = EstimatorOptions::default();
        self.options = MethodOptions::default();
        if as_published {
            self.data.apply_published();
            estimator_options = EstimatorOptions::published();
            self.options = MethodOptions::published();
        }
        let EstimatorOptions { estimator, cell_types, seed, .. } = self.estimation.options;
        self.estimation.options = EstimatorOptions { estimator, cell_types, seed, ..estimator_options };
        Self { as_published, ..self }
    }

    /// Gives a saved recipe that follows the authors' packages their choice of any option that is newer than it.
    pub fn add_newer_options(saved: &mut Value) {
        if saved["as_published"] != true {
            return;
        }
        let published = json!(MethodOptions::published());
        for (method, own) in saved.get_mut("options").and_then(Value::as_object_mut).into_iter().flatten() {
            let (Some(own), Some(all)) = (own.as_object_mut(), published[method].as_object()) else {
                continue;
            };
            all.iter().for_each(|(name, value)| _ = own.entry(name).or_insert_with(|| value.clone()));
        }
    }

    /// Sets one option from `method.name=value`, or `proportions.name=value` for the estimator's.
    pub fn set(&mut self, assignment: &str) -> Result<(), AnalysisError> {
        let refusal =
            |problem: String| AnalysisError::Recipe(format!("cannot set {assignment:?}: {problem}"));
        let parts = assignment.split_once('=').and_then(|(path, text)| Some((path.split_once('.')?, text)));
        let ((owner, name), text) =
            parts.ok_or_else(|| refusal("write it as method.option=value".to_owned()))?;
        let outcome = match owner {
            "proportions" => options::set(&mut self.estimation.options, name, text),
            method => self.options.set(method.parse().map_err(refusal)?, name, text),
        };
        outcome.map_err(|error| refusal(error.to_string()))
    }
}
