//! Changes to a recipe, and what each entails for the rest of it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::rebase::rebased;
use super::{AnalysisError, Recipe, Session};
use crate::progress::Progress;
use crate::proportions::Estimator;
use crate::study::check::Remedy;
use crate::study::dataset::{DataRecipe, Scale};
use crate::study::{Contrast, DesignRecipe};

#[derive(Clone, Debug, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// What the user changed in a form that showed `from`. Only the differences count, so a form that is behind
    /// the recipe undoes nothing.
    Form {
        from: Box<Recipe>,
        to: Box<Recipe>,
    },
    Remedy(Remedy),
    /// The expression table is another one now.
    NewExpression,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct Edited {
    pub recipe: Recipe,
    /// The choices that the edit ended, beyond those that it was about.
    pub dropped: Vec<String>,
}

impl Session {
    pub fn edited(
        &mut self,
        recipe: Recipe,
        edit: Edit,
        progress: &Progress,
    ) -> Result<Edited, AnalysisError> {
        let mut edited = Edited { recipe: recipe.clone(), dropped: Vec::new() };
        match edit {
            Edit::Form { from, to } if *from == recipe => edited.recipe = *to,
            Edit::Form { from, to } => {
                edited.recipe = rebased(&recipe, &from, &to).map_err(|error| {
                    AnalysisError::Recipe(format!("that setting cannot be made: {error}"))
                })?;
            }
            Edit::Remedy(remedy) => remedy.apply(&mut edited.recipe.data, &mut edited.recipe.design),
            Edit::NewExpression => self.doubt_scale_and_kind(&mut edited, progress)?,
        }
        edited.follow_through(&recipe);
        Ok(edited)
    }

    /// What was said of one table's values would spoil another's, so it stays only where they look the part.
    fn doubt_scale_and_kind(
        &mut self,
        edited: &mut Edited,
        progress: &Progress,
    ) -> Result<(), AnalysisError> {
        let Edited { recipe, dropped } = edited;
        let (kind, scale) = (recipe.data.kind.take(), recipe.data.scale.take());
        if kind.is_none() && scale.is_none() {
            return Ok(());
        }
        let look = match self.dataset(recipe, progress) {
            Err(error) if error.is_interruption() => return Err(error),
            dataset => dataset.ok().map(|dataset| dataset.value.summary()),
        };
        let family = |scale: Scale| (scale == Scale::Linear, scale == Scale::MValues);
        let suspected = look.as_ref().map(|look| look.suspected_scale.unwrap_or(Scale::Linear));
        recipe.data.scale = scale.filter(|&scale| suspected.map(family) == Some(family(scale)));
        recipe.data.kind = kind.filter(|&kind| look.is_some_and(|look| look.kind == kind));
        if let (Some(scale), None) = (scale, recipe.data.scale) {
            dropped.push(format!("that the file holds {}", scale.describe()));
        }
        if let (Some(kind), None) = (kind, recipe.data.kind) {
            dropped.push(format!("that the values are {}", kind.describe()));
        }
        Ok(())
    }
}

impl Edited {
    fn follow_through(&mut self, before: &Recipe) {
        let Self { recipe, dropped } = self;
        if recipe.as_published != before.as_published {
            *recipe = recipe.clone().with_preset(recipe.as_published);
        }
        follow_renaming(&mut recipe.design, &before.data, &recipe.data);
        follow_comparison(&mut recipe.design, &before.design);
        keep_one_use(&mut recipe.design, &before.design);

        // Components that are found afresh are other cell types under the same names.
        let (old, new) = (&before.estimation.options, &recipe.estimation.options);
        let DataRecipe { merged_cell_types: merges, dropped_cell_types: drops, .. } = &mut recipe.data;
        if old.estimator == Some(Estimator::Deconf) && old != new && merges.len() + drops.len() > 0 {
            (*merges, *drops) = Default::default();
            dropped.push("the names, merges and drops of the earlier estimate's cell types".to_owned());
        }
    }
}

/// A level that the design names is still meant once it has a new name.
fn follow_renaming(design: &mut DesignRecipe, before: &DataRecipe, after: &DataRecipe) {
    let follow = |column: &str, level: &mut String| {
        let [old, new] = [before, after].map(|data| data.renamed_levels.get(column));
        if old != new {
            let original =
                old.into_iter().flatten().find(|(_, name)| *name == level).map_or(&*level, |pair| pair.0);
            *level = new.and_then(|names| names.get(original)).unwrap_or(original).clone();
        }
    };
    if let Some(reference) = &mut design.reference {
        follow(&design.group, reference);
    }
    if let Contrast::Level(level) = &mut design.contrast {
        follow(&design.group, level);
    }
    if let Some(stratum) = &mut design.within {
        follow(&stratum.column, &mut stratum.level);
    }
}

fn follow_comparison(design: &mut DesignRecipe, before: &DesignRecipe) {
    if design.group != before.group && !before.group.is_empty() && design.reference == before.reference {
        (design.reference, design.contrast) = (None, Contrast::EachLevel);
    }
    if matches!(&design.contrast, Contrast::Level(level) if design.reference.as_ref() == Some(level)) {
        design.contrast = Contrast::EachLevel;
    }
}

/// A column has one use, so its new one ends any other.
fn keep_one_use(design: &mut DesignRecipe, before: &DesignRecipe) {
    let uses = |design: &DesignRecipe| {
        let stratum = design.within.as_ref().map(|stratum| stratum.column.clone());
        [Some(design.group.clone()), design.subject.clone(), stratum, design.interaction.clone()]
    };
    let (now, then) = (uses(design), uses(before));
    let is_displaced = |own: usize| {
        now[own] == then[own]
            && (0..now.len()).any(|other| now[other] != then[other] && now[other] == now[own])
    };
    design.subject.take_if(|_| is_displaced(1));
    design.within.take_if(|_| is_displaced(2));
    design.interaction.take_if(|_| is_displaced(3));
    design.covariates.retain(|covariate| !now.iter().flatten().any(|column| *column == covariate.column));
}
