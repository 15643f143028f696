//! A choice holds for as long as what it names exists. The page keeps every choice that was made, and uses what
//! the loaded files allow of them; so one that is set aside returns with its sample, column or cell type.

use serde::Serialize;
use ts_rs::TS;

use super::review::noting;
use super::session::joined_by;
use super::{AnalysisError, Recipe, Session};
use crate::notice::list;
use crate::progress::Progress;
use crate::study::dataset::{DataRecipe, Dataset, DatasetSummary, Role, SheetColumn};
use crate::study::{Contrast, position_of};

#[derive(Clone, Debug, Serialize, TS)]
pub struct Settled {
    pub recipe: Recipe,
    /// The choices that name something which the study lacks, each as a phrase.
    pub set_aside: Vec<String>,
}

impl Session {
    /// Files that do not yet make a study say nothing of what exists, and set nothing aside.
    pub fn settle(&mut self, recipe: Recipe, progress: &Progress) -> Result<Settled, AnalysisError> {
        let mut settled = Settled { recipe, set_aside: Vec::new() };
        noting(self.settle_steps(&mut settled, &progress.part(0.0)), &mut None)?;
        Ok(settled)
    }

    fn settle_steps(&mut self, settled: &mut Settled, progress: &Progress) -> Result<(), AnalysisError> {
        let stated = DataRecipe { kind: None, scale: None, ..joined_by(&settled.recipe.data) };
        let unedited = DataRecipe {
            column_types: Default::default(),
            renamed_levels: Default::default(),
            assigned_groups: Default::default(),
            dropped_samples: Vec::new(),
            ..stated.clone()
        };
        if unedited != stated {
            let join = || Dataset::join(&self.inputs, &unedited, progress).map(|dataset| dataset.summary());
            let files = self.steps.unedited.get_or_make(unedited.clone(), join)?;
            settled.keep_samples_and_columns(&files);
        }
        let dataset = self.dataset(&settled.recipe, progress)?;
        settled.keep_design(&dataset.value);
        self.keep_estimation(settled, &dataset.value, progress)?;

        let mut unmerged = settled.recipe.clone();
        (unmerged.data.merged_cell_types, unmerged.data.dropped_cell_types) = Default::default();
        if unmerged != settled.recipe
            && let Some(cell_types) = self.cell_types(&unmerged, &dataset.value, progress)?
        {
            settled.keep_cell_types([cell_types.original, cell_types.lineage_names].concat());
        }
        Ok(())
    }

    fn keep_estimation(
        &mut self,
        Settled { recipe, set_aside }: &mut Settled,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<(), AnalysisError> {
        if !self.inputs.sources(Role::Proportions).is_empty() {
            return Ok(());
        }
        let cells = &mut recipe.estimation.cells;
        if (cells.cell_type.is_some() || cells.subject.is_some())
            && !self.inputs.sources(Role::Cells).is_empty()
        {
            let labels = self.cell_columns()?.columns;
            for choice in [&mut cells.cell_type, &mut cells.subject] {
                let gone = choice.take_if(|name| !has(labels.iter().map(|column| &column.name), name));
                set_aside.extend(gone.map(|name| format!("labelling the cells by {name}")));
            }
        }
        if recipe.estimation.options.estimator.is_some() {
            let serving = self.estimators(recipe, dataset, progress)?;
            let is_unfit = |estimator: &mut _| !serving.is_empty() && !serving.contains(estimator);
            let gone = recipe.estimation.options.estimator.take_if(is_unfit);
            set_aside.extend(gone.map(|estimator| format!("estimating with {}", estimator.about().title)));
        }
        Ok(())
    }
}

impl Settled {
    fn keep_samples_and_columns(&mut self, files: &DatasetSummary) {
        let (data, set_aside) = (&mut self.recipe.data, &mut self.set_aside);
        let is_gone = |sample: &String| !has(files.samples.iter(), sample);
        let gone = Vec::from_iter(data.dropped_samples.extract_if(.., |sample| is_gone(sample)));
        set_aside.extend((!gone.is_empty()).then(|| format!("leaving out {}", list(gone))));
        let gone = data.assigned_groups.extract_if(.., |sample, _| is_gone(sample));
        let gone = Vec::from_iter(gone.map(|(sample, _)| sample));
        set_aside.extend((!gone.is_empty()).then(|| format!("the groups of {}", list(gone))));

        let is_assigned = |name: &str| !data.assigned_groups.is_empty() && name.ends_with("group");
        data.column_types.retain(|name, _| {
            let exists = is_assigned(name) || column(&files.columns, name).is_some();
            set_aside.extend((!exists).then(|| format!("the type of column {name}")));
            exists
        });
        data.renamed_levels.retain(|name, names| {
            let values =
                column(&files.columns, name).into_iter().flat_map(|column| column.values.iter().flatten());
            let is_gone = |level: &String| !is_assigned(name) && !values.clone().any(|value| value == level);
            let gone = names.extract_if(.., |level, _| is_gone(level)).filter(|(level, new)| level != new);
            set_aside.extend(gone.map(|(level, new)| format!("calling {name} {level} {new}")));
            !names.is_empty()
        });
    }

    fn keep_design(&mut self, dataset: &Dataset) {
        let (Recipe { design, estimation, .. }, set_aside) = (&mut self.recipe, &mut self.set_aside);
        let columns = &dataset.columns[..];
        let is_gone = |name: &mut String| column(columns, name).is_none();
        let lacks =
            |name: &str, level: &str| !column(columns, name).is_some_and(|c| has(c.levels.iter(), level));

        if !design.group.is_empty() && is_gone(&mut design.group) {
            set_aside.push(format!("comparing by {}", std::mem::take(&mut design.group)));
        }
        let group = match design.group.as_str() {
            "" => dataset.summary().likely_group.unwrap_or_default(),
            chosen => chosen.to_owned(),
        };
        let gone = design.reference.take_if(|level| lacks(&group, level));
        set_aside.extend(gone.map(|level| format!("{level} as the reference")));
        let has_levels = column(columns, &group).is_some_and(|column| !column.levels.is_empty());
        let gone = match &design.contrast {
            Contrast::Level(level) if lacks(&group, level) => Some(format!("testing only {level}")),
            Contrast::AnyLevel if !has_levels => Some("testing for any difference among groups".to_owned()),
            _ => None,
        };
        if gone.is_some() {
            design.contrast = Contrast::EachLevel;
        }
        set_aside.extend(gone);

        // Where the compared column is a guess, it may be one that had another use.
        let is_unusable = |name: &mut String| is_gone(name) || *name == group;
        let gone = design.within.take_if(|only| lacks(&only.column, &only.level) || only.column == group);
        set_aside.extend(gone.map(|only| format!("comparing only among {} {}", only.column, only.level)));
        let gone = design.covariates.extract_if(.., |covariate| is_unusable(&mut covariate.column));
        set_aside.extend(gone.map(|covariate| format!("adjusting for {}", covariate.column)));
        set_aside
            .extend(design.subject.take_if(is_unusable).map(|name| format!("pairing samples by {name}")));
        let gone = design.interaction.take_if(is_unusable);
        set_aside.extend(gone.map(|name| format!("asking whether the effect differs by {name}")));
        set_aside
            .extend(estimation.purity_column.take_if(is_gone).map(|name| format!("{name} as the purity")));
    }

    /// `names` are the cell types before any merge.
    fn keep_cell_types(&mut self, mut names: Vec<String>) {
        let (data, set_aside) = (&mut self.recipe.data, &mut self.set_aside);
        data.merged_cell_types.retain_mut(|merge| {
            let gone = Vec::from_iter(merge.cell_types.extract_if(.., |part| !has(names.iter(), part)));
            let is_part = |name: &String| has(merge.cell_types.iter(), name);
            let is_taken = names.iter().any(|name| *name == merge.name && !is_part(name));
            if is_taken || merge.cell_types.is_empty() {
                set_aside.push(format!(
                    "making {} of {}",
                    merge.name,
                    list(merge.cell_types.iter().chain(&gone))
                ));
                return false;
            }
            set_aside
                .extend((!gone.is_empty()).then(|| format!("merging {} into {}", list(&gone), merge.name)));
            names.retain(|name| !is_part(name));
            names.push(merge.name.clone());
            true
        });
        let gone = data.dropped_cell_types.extract_if(.., |name| !has(names.iter(), name));
        set_aside.extend(gone.map(|name| format!("dropping {name}")));
    }
}

fn has<'a>(names: impl Iterator<Item = &'a String> + Clone, name: &str) -> bool {
    position_of(names.map(String::as_str), name).is_some()
}

fn column<'a>(columns: &'a [SheetColumn], name: &str) -> Option<&'a SheetColumn> {
    columns.get(position_of(columns.iter().map(|column| column.name.as_str()), name)?)
}
