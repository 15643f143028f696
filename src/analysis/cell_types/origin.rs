//! Where a study's cell types come from, and how far to trust them, in words for the answer and the report.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::CellTypes;
use super::estimation::TissueChoice;
use crate::analysis::{AnalysisError, Recipe, Session};
use crate::atlas::{Recognised, Tissue};
use crate::notice::Notice;
use crate::progress::Progress;
use crate::proportions::{Estimated, Estimator};
use crate::study::dataset::Dataset;

/// A user's own signature is doubted below this fit.
const POOR_FIT: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Origin {
    /// The built-in reference that was used, as `--tissue` names it.
    pub tissue: Option<String>,
    /// What the data were taken for, and what the proportions come from; or why there are none.
    pub sentence: String,
    /// The typical sample's correlation with its estimated mixture, on the markers.
    pub fit: Option<f64>,
    /// What was merged or left out, and why.
    pub level: Option<String>,
    /// Reasons to doubt every answer that rests on the proportions.
    pub caveats: Vec<String>,
    /// A built-in reference's credit, what it lacks, and how it was checked.
    pub about: Option<String>,
}

impl Origin {
    pub fn notices(&self) -> impl Iterator<Item = Notice> {
        let facts = [&self.sentence].into_iter().chain(&self.about).filter(|text| !text.is_empty());
        facts.map(Notice::info).chain(self.caveats.iter().map(Notice::warning))
    }
}

impl Session {
    pub fn origin(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        cell_types: Option<&CellTypes>,
        progress: &Progress,
    ) -> Result<Origin, AnalysisError> {
        let estimated = cell_types.and_then(|cell_types| cell_types.estimated.as_ref());
        let origin = match (cell_types, estimated) {
            (Some(_), None) => Origin {
                sentence: "The proportions are those that you gave.".to_owned(),
                ..Origin::default()
            },
            _ => self.origin_of_estimates(recipe, dataset, estimated.map(|timed| &timed.value), progress)?,
        };
        Ok(Origin { level: cell_types.and_then(|cell_types| cell_types.level_sentence.clone()), ..origin })
    }

    pub fn origin_of_estimates(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        estimated: Option<&Estimated>,
        progress: &Progress,
    ) -> Result<Origin, AnalysisError> {
        let choice = self.tissue_choice(recipe, dataset, progress)?;
        let mut origin =
            Origin { fit: estimated.and_then(|estimated| estimated.typical_fit), ..Origin::default() };
        match (estimated, &choice.tried) {
            (None, _) => origin.sentence = choice.refusal(),
            (Some(_), Some((profiles, _))) if choice.is_used() => {
                choice.describe(profiles.tissue, &mut origin)
            }
            (Some(estimated), _) if estimated.estimator == Estimator::Deconf => {
                origin.sentence = "The proportions were estimated from the bulk data alone.".to_owned();
                origin.caveats.push(Estimator::REFERENCE_FREE_CAVEAT.to_owned());
            }
            (Some(_), _) => {
                origin.sentence =
                    format!("The proportions were estimated from your reference{}.", with_fit(origin.fit));
                origin.caveats.extend(poor_fit(origin.fit, POOR_FIT));
            }
        }
        Ok(origin)
    }
}

impl TissueChoice {
    fn describe(&self, tissue: &Tissue, origin: &mut Origin) {
        let Tissue { name, title, credit, lacks, checked, .. } = tissue;
        let (seen, fit) = (self.recognised.as_ref().and_then(appearance), with_fit(origin.fit));
        origin.sentence = match &seen {
            Some(seen)
                if !self.is_chosen && !title.starts_with(seen.split(' ').next().unwrap_or_default()) =>
            {
                format!(
                    "The data look like {seen}, so the built-in reference of {title} is used through orthologues{fit}."
                )
            }
            _ if !self.is_chosen => {
                format!("The data look like {title}, so its built-in reference is used{fit}.")
            }
            _ => format!("The built-in reference of {title} is used, as you chose{fit}."),
        };
        // A tumour is of some organ, and looks like it.
        let is_other = |seen: &Recognised| seen.organ.is_some_and(|organ| !name.ends_with(organ));
        if let Some(seen) =
            seen.filter(|_| self.recognised.as_ref().is_some_and(is_other) && tissue.rest.is_none())
        {
            origin.caveats.push(format!("The data look like {seen}, and the reference is of {title}."));
        }
        origin.caveats.extend(poor_fit(origin.fit, self.limits().1));
        origin.about = Some(format!("The reference is from {credit}. {lacks} {checked}"));
        origin.tissue = Some((*name).to_owned());
    }

    fn refusal(&self) -> String {
        let Some(recognised) = &self.recognised else {
            return "No reference is used, as you chose.".to_owned();
        };
        let cause = match (recognised.tissue, self.fit(), appearance(recognised)) {
            (Some(tissue), Some(fit), _) => format!("that of {} has a fit of only {fit:.2}", tissue.title),
            (Some(tissue), None, _) => {
                format!("that of {} has too little in common with the data", tissue.title)
            }
            (None, _, Some(seen)) => format!("the data look like {seen}, which the atlas lacks"),
            (None, _, None) if recognised.species.is_some() => {
                "the data look like none of its tissues".to_owned()
            }
            (None, _, None) => "the ids are not those of human or mouse genes".to_owned(),
        };
        format!(
            "No built-in reference fits: {cause}. To tell the mix from changes inside cells, add proportions, a signature or labelled cells."
        )
    }
}

/// Such as "mouse heart".
fn appearance(recognised: &Recognised) -> Option<String> {
    Some(format!("{} {}", recognised.species?.name(), recognised.organ?))
}

fn with_fit(fit: Option<f64>) -> String {
    fit.map(|fit| format!(" (fit {fit:.2}, of at most 1)")).unwrap_or_default()
}

fn poor_fit(fit: Option<f64>, limit: f64) -> Option<String> {
    let fit = fit.filter(|&fit| fit < limit)?;
    Some(format!(
        "The reference fits these samples poorly ({fit:.2}), so the proportions, and all that is said of the mix or of cell types, are in doubt."
    ))
}
