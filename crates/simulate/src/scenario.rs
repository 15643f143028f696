//! Everything that can be varied in a simulation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::SimulationError;
use crate::notice::count;
use crate::options;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum SimulationModel {
    /// # Read counts
    /// Poisson counts from a mixture of Gamma profiles (Meng et al. 2023).
    Counts,
    /// # SCADIE's
    /// Log-normal profiles, the same in every sample of a group, plus Gaussian noise (Tang et al. 2022).
    Scadie,
    /// # Repeated measures
    /// Poisson counts from several visits of each subject, who has log-normal profiles of their own.
    Repeated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Tissue {
    /// # Immune cells
    /// Six blood cell types, which vary little between people.
    Immune,
    /// # Brain
    /// Very uneven mixtures and noisy genes.
    Brain,
    /// # Gut
    /// Some rare cell types and noisy genes.
    Gut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ProfileDraw {
    /// # For each sample
    /// People differ, and an unchanged gene has the same mean in both groups.
    Sample,
    /// # Once for each group
    /// As published: the people of a group are alike, and even unchanged genes differ between groups.
    Group,
}

/// What to simulate. The default is the baseline of Meng et al. (2023), with profiles drawn for each sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// # Model
    /// How the values are generated.
    pub model: SimulationModel,
    /// # Tissue
    /// Where the expression levels and the cell mix come from. SCADIE's model has its own.
    pub tissue: Tissue,
    /// # Genes
    /// The number of genes.
    #[schemars(range(min = 10, max = 1_000_000))]
    pub genes: u32,
    /// # Controls
    /// The number of people in the control group.
    #[schemars(range(min = 2, max = 5000))]
    pub controls: u32,
    /// # Cases
    /// The number of people in the case group.
    #[schemars(range(min = 2, max = 5000))]
    pub cases: u32,
    /// # Third group
    /// The number of people in a group called "other", which has changes of its own.
    #[schemars(range(min = 0, max = 5000))]
    pub others: u32,
    /// # Cell types
    /// The number of cell types, if not the tissue's own. Further types are relatives of the first ones.
    #[schemars(range(min = 2, max = 12))]
    pub cell_types: Option<u32>,
    /// # Share of changed genes
    /// The chance that a gene changes in a given cell type.
    #[schemars(range(min = 0, max = 1))]
    pub changed: f64,
    /// # Log2 fold change
    /// The mean size of a change, up or down. SCADIE's model always has 1.5-fold and 2-fold changes.
    #[schemars(range(min = 0, max = 10))]
    pub log2_fold_change: f64,
    /// # Spread of fold changes
    /// The standard deviation of the log2 fold changes.
    #[schemars(range(min = 0, max = 3))]
    pub fold_change_spread: f64,
    /// # Shared changes
    /// The chance that a change also occurs, in the same direction, in each other cell type.
    #[schemars(range(min = 0, max = 1))]
    pub shared_changes: f64,
    /// # Draw profiles
    /// How often the Gamma profiles of the count model are drawn.
    pub profiles: ProfileDraw,
    /// # Same cell mix in all groups
    /// Cases get the controls' distribution of proportions.
    pub same_composition: bool,
    /// # Share of the first cell type
    /// Its mean proportion in every group, if not the tissue's own.
    #[schemars(range(min = 0.005, max = 0.95))]
    pub first_share: Option<f64>,
    /// # Variation of the first cell type
    /// The standard deviation of its proportion over the mean, if not the tissue's own.
    #[schemars(range(min = 0.01, max = 3))]
    pub first_share_variation: Option<f64>,
    /// # Error in the proportions
    /// The standard deviation of the log error in the proportions that methods are given.
    #[schemars(range(min = 0, max = 3))]
    pub proportion_noise: f64,
    /// # Depth
    /// Multiplies every expression level: 2 means twice the reads.
    #[schemars(range(min = 0.001, max = 1000))]
    pub depth: f64,
    /// # Spread of depth
    /// The standard deviation of the samples' log sequencing depth.
    #[schemars(range(min = 0, max = 2))]
    pub depth_spread: f64,
    /// # Profile scale
    /// In SCADIE's model, the multiplier of the profiles; the noise has a standard deviation of 4.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub scale: f64,
    /// # Visits
    /// With repeated measures, the typical number of samples from a subject; some have one more or fewer.
    #[schemars(range(min = 2, max = 20))]
    pub visits: u32,
    /// # Variation between subjects
    /// With repeated measures, the standard deviation of a subject's log expression in a cell type.
    #[schemars(range(min = 0, max = 2))]
    pub subject_spread: f64,
    /// # Variation between visits
    /// With repeated measures, the standard deviation of log expression from visit to visit.
    #[schemars(range(min = 0, max = 2))]
    pub visit_spread: f64,
    /// # Seed
    /// The same seed and settings give the same study.
    pub seed: u32,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            model: SimulationModel::Counts,
            tissue: Tissue::Immune,
            genes: 30_000,
            controls: 100,
            cases: 100,
            others: 0,
            cell_types: None,
            changed: 0.05,
            log2_fold_change: 1.5,
            fold_change_spread: 0.2,
            shared_changes: 0.0,
            profiles: ProfileDraw::Sample,
            same_composition: false,
            first_share: None,
            first_share_variation: None,
            proportion_noise: 0.0,
            depth: 1.0,
            depth_spread: 0.0,
            scale: 20.0,
            visits: 3,
            subject_spread: 0.3,
            visit_spread: 0.1,
            seed: 1,
        }
    }
}

/// A gigabyte and a half of numbers, which a browser tab can still hold.
const MOST_VALUES: f64 = 2e8;

impl Scenario {
    /// The ten variations of the count model on which accuracy is judged.
    pub const STANDARD: [&str; 10] =
        ["base", "small", "weak", "same", "shared", "brain", "gut", "noisy", "depth", "null"];
    /// The named scenarios of the other models.
    pub const FURTHER: [&str; 3] = ["scadie", "three_groups", "repeated"];

    /// One of [`Self::STANDARD`] or [`Self::FURTHER`].
    pub fn named(name: &str) -> Option<Self> {
        let base = Self::default();
        Some(match name {
            "base" => base,
            "small" => base.with_group_size(20),
            "weak" => Self { log2_fold_change: 0.5, ..base },
            "same" => Self { same_composition: true, ..base },
            "shared" => Self { shared_changes: 0.6, changed: 0.02, ..base },
            "brain" => Self { tissue: Tissue::Brain, ..base },
            "gut" => Self { tissue: Tissue::Gut, ..base },
            "noisy" => Self { proportion_noise: 0.15, ..base },
            "depth" => Self { depth_spread: 0.3, ..base },
            "null" => Self { changed: 0.0, tissue: Tissue::Gut, ..base },
            "scadie" => Self::scadie(),
            "three_groups" => Self { others: 20, ..Self::scadie() },
            "repeated" => {
                Self { model: SimulationModel::Repeated, cell_types: Some(4), ..base.with_group_size(15) }
            }
            _ => return None,
        })
    }

    /// The simulation of Tang et al. (2022).
    pub fn scadie() -> Self {
        Self { model: SimulationModel::Scadie, genes: 5000, ..Self::default().with_group_size(20) }
    }

    pub fn with_group_size(self, people: u32) -> Self {
        Self { controls: people, cases: people, ..self }
    }

    /// The expected number of samples.
    pub fn samples(&self) -> f64 {
        let visits = if self.model == SimulationModel::Repeated { self.visits } else { 1 };
        [self.controls, self.cases, self.others].map(f64::from).iter().sum::<f64>() * f64::from(visits)
    }

    /// Refuses settings outside their ranges, and a study too large to hold.
    pub fn check(&self) -> Result<(), SimulationError> {
        // JSON has no NaN or infinity, so only finite numbers come back as they went.
        if serde_json::from_value::<Self>(serde_json::json!(self)).ok().as_ref() != Some(self) {
            return Err(SimulationError::Invalid("every setting must be a finite number".to_owned()));
        }
        options::check(self).map_err(|error| SimulationError::Invalid(error.to_string()))?;
        if f64::from(self.genes) * self.samples() > MOST_VALUES {
            return Err(SimulationError::Invalid(format!(
                "{} in {} are more than the limit of {}; choose fewer of either",
                count(self.genes as usize, "gene"),
                count(self.samples() as usize, "sample"),
                count(MOST_VALUES as usize, "value"),
            )));
        }
        Ok(())
    }
}
