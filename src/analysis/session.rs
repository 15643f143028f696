use std::rc::Rc;
use std::sync::Arc;

use super::cache::Cached;
use super::cell_types::Estimation;
use super::library::Library;
use super::{AnalysisError, CellTypes, Outcome, Recipe};
use crate::io::cells::CellChoices;
use crate::io::{Limits, Source};
use crate::notice::Notice;
use crate::progress::Progress;
use crate::study::DesignRecipe;
use crate::study::dataset::{
    DataRecipe, Dataset, DatasetSummary, FileChoices, Inputs, Prepared, Proportions, Role,
};

/// What differs between the page and the command line.
#[derive(Clone, Copy)]
pub struct Host {
    pub limits: Limits,
    /// Bytes, where there is a fixed ceiling.
    pub memory: Option<f64>,
    /// Seconds since any fixed moment.
    pub clock: fn() -> f64,
}

#[cfg(not(target_arch = "wasm32"))]
impl Host {
    pub const NATIVE: Self = Self {
        limits: Limits::COMMAND_LINE,
        memory: None,
        clock: || {
            static START: std::sync::LazyLock<std::time::Instant> =
                std::sync::LazyLock::new(std::time::Instant::now);
            START.elapsed().as_secs_f64()
        },
    };
}

/// A step's result and the seconds that it took.
pub struct Timed<T> {
    pub value: T,
    pub seconds: f64,
}

impl Host {
    pub fn time<T, E>(&self, step: impl FnOnce() -> Result<T, E>) -> Result<Timed<T>, E> {
        let start = (self.clock)();
        step().map(|value| Timed { value, seconds: (self.clock)() - start })
    }
}

/// Loaded files, and each step's latest result.
pub struct Session {
    pub(super) host: Host,
    pub(super) inputs: Inputs,
    /// The seconds that each file took to read, by name.
    pub(super) reading: Vec<(String, f64)>,
    pub(super) library: Library,
    pub(super) steps: Steps,
    pub(super) outcome: Option<Arc<Outcome>>,
    /// How the page was showing the results. A project holds it, and only the page reads it.
    pub view: serde_json::Value,
}

type StudyKey = (DataRecipe, DesignRecipe, CellChoices, Option<Proportions>);

/// Everything that follows from the files.
#[derive(Default)]
pub(super) struct Steps {
    dataset: Cached<DataRecipe, Timed<Dataset>>,
    /// The samples and columns that the files have, whatever the recipe makes of them.
    pub unedited: Cached<DataRecipe, DatasetSummary>,
    pub estimation: Estimation,
    prepared: Cached<StudyKey, Timed<Prepared>>,
}

impl Session {
    pub fn new(host: Host) -> Self {
        Self {
            host,
            inputs: Inputs::default(),
            reading: Vec::new(),
            library: Library::default(),
            steps: Steps::default(),
            outcome: None,
            view: serde_json::Value::Null,
        }
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// What was skipped or guessed in reading each file.
    pub fn file_notices(&self) -> Vec<Notice> {
        self.inputs.previews().into_iter().flat_map(|preview| preview.repairs).collect()
    }

    /// What the steps that succeed have to say, which may explain why a later one refuses.
    pub fn notices_so_far(&mut self, recipe: &Recipe) -> Vec<Notice> {
        let mut all = self.file_notices();
        if let Ok(dataset) = self.dataset(recipe, &Progress::silent()) {
            all.extend(dataset.value.notices.iter().cloned());
            let cell_types = self.cell_types(recipe, &dataset.value, &Progress::silent()).ok().flatten();
            all.extend(cell_types.into_iter().flat_map(|cell_types| cell_types.proportions.notices));
        }
        all
    }

    /// The latest run's results, until a file of the study changes.
    pub fn outcome(&self) -> Option<&Arc<Outcome>> {
        self.outcome.as_ref()
    }

    /// Reads a file. If that fails, nothing changes.
    pub fn add_file(
        &mut self,
        source: Rc<dyn Source>,
        choices: FileChoices,
        progress: &Progress,
    ) -> Result<(), AnalysisError> {
        let name = source.name().to_owned();
        progress.stage(&format!("Reading {name}"));
        let mut inputs = self.inputs.clone();
        let seconds = self.host.time(|| inputs.add(source, choices, &self.host.limits, progress))?.seconds;
        self.reading.retain(|(other, _)| *other != name);
        self.reading.push((name, seconds));
        self.replace_inputs(inputs);
        Ok(())
    }

    pub fn remove_file(&mut self, name: &str) {
        let mut inputs = self.inputs.clone();
        inputs.remove(name);
        self.replace_inputs(inputs);
    }

    /// Lets these files take their roles from any others, whose names it returns once they are removed.
    pub fn prefer_files(&mut self, names: &[String]) -> Vec<String> {
        let mut inputs = self.inputs.clone();
        let rivals = inputs.rivals_of(names);
        rivals.iter().for_each(|name| inputs.remove(name));
        self.replace_inputs(inputs);
        rivals
    }

    /// Forgets every file and result.
    pub fn clear(&mut self) {
        *self = Self { library: self.library.clone(), ..Self::new(self.host) };
    }

    fn replace_inputs(&mut self, inputs: Inputs) {
        // Gene sets are read after a run, so the results outlast a change to them.
        let of_study = |inputs: &Inputs| {
            let files =
                inputs.files().iter().filter(|file| file.role.is_some_and(|role| role != Role::GeneSets));
            Vec::from_iter(
                files.map(|file| (Rc::as_ptr(&file.source).cast::<()>(), file.choices.clone(), file.role)),
            )
        };
        if of_study(&inputs) != of_study(&self.inputs) {
            (self.steps, self.outcome) = (Steps::default(), None);
        }
        self.reading.retain(|(name, _)| inputs.files().iter().any(|file| file.name() == name));
        self.inputs = inputs;
    }

    /// The expression table joined with the sample sheet.
    pub fn dataset(
        &mut self,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<Arc<Timed<Dataset>>, AnalysisError> {
        let join = || {
            let mut dataset = Dataset::join(&self.inputs, &recipe.data, progress)?;
            self.library.name_genes(&mut dataset).map(|()| dataset)
        };
        self.steps.dataset.get_or_make(joined_by(&recipe.data), || self.host.time(join))
    }

    /// The studies that methods are given.
    pub(super) fn prepared(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        cell_types: Option<&CellTypes>,
        progress: &Progress,
    ) -> Result<Arc<Timed<Prepared>>, AnalysisError> {
        let proportions = cell_types.map(|cell_types| &cell_types.proportions);
        let prepare = || {
            progress.stage("Filtering genes and measuring depth");
            let mut prepared = dataset.prepare(proportions, &recipe.data, &recipe.design, progress)?;
            if let Some(cell_types) = cell_types {
                cell_types.inform(&mut prepared);
            }
            Ok::<_, AnalysisError>(prepared)
        };
        let key = (
            recipe.data.clone(),
            recipe.design.clone(),
            recipe.estimation.cells.clone(),
            proportions.cloned(),
        );
        self.steps.prepared.get_or_make(key, || self.host.time(prepare))
    }
}

/// The part of a recipe that [`Dataset::join`] reads, so that a change to the rest does not repeat it.
pub(super) fn joined_by(recipe: &DataRecipe) -> DataRecipe {
    let DataRecipe {
        kind,
        scale,
        id_columns,
        paired_samples,
        column_types,
        renamed_levels,
        assigned_groups,
        dropped_samples,
        ..
    } = recipe.clone();
    DataRecipe {
        kind,
        scale,
        id_columns,
        paired_samples,
        column_types,
        renamed_levels,
        assigned_groups,
        dropped_samples,
        ..DataRecipe::default()
    }
}
