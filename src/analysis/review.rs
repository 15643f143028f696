//! What the page shows before a run: each step as far as the files and the recipe allow.

use serde::Serialize;
use ts_rs::TS;

use super::explore::Reach;
use super::run::with_group;
use super::{AnalysisError, CellTypes, Cost, Origin, Ready, Recipe, Session};
use crate::io::Labelled;
use crate::methods::Method;
use crate::notice::Notice;
use crate::progress::Progress;
use crate::proportions::composition::{self, CompositionTest};
use crate::proportions::{Estimated, Estimator};
use crate::study::check::{Finding, Severity, findings};
use crate::study::dataset::{Dataset, DatasetSummary, Question, Role};

#[derive(Clone, Debug, Default, Serialize, TS)]
pub struct Review {
    pub data: Option<DatasetSummary>,
    pub data_problem: Option<String>,
    pub questions: Vec<Question>,
    pub cell_types: Option<CellTypesReview>,
    pub cell_types_problem: Option<String>,
    /// Where the cell types come from, or why there are none.
    pub origin: Option<Origin>,
    /// Those that can serve the loaded reference, or the lack of one.
    pub estimators: Vec<Estimator>,
    /// The column that is compared.
    pub group: String,
    pub findings: Vec<Finding>,
    pub study: Option<StudyReview>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct CellTypesReview {
    pub proportions: Labelled,
    /// The names before merging and dropping.
    pub original: Vec<String>,
    /// The cell types at each level that could be tested, finest first.
    pub levels: Vec<Vec<String>>,
    pub estimated: Option<Estimated>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct StudyReview {
    pub genes: usize,
    pub samples: usize,
    pub reference: Option<String>,
    /// What will be tested, for each comparison.
    pub sentences: Vec<String>,
    /// What the first comparison can hope to find.
    pub reach: Reach,
    pub composition: Vec<CompositionTest>,
    /// The methods that will run.
    pub chosen: Vec<Method>,
    /// The methods that could, the recommended one first.
    pub suitable: Vec<Method>,
    /// Why each of the rest cannot.
    pub unsuitable: Vec<(Method, String)>,
    pub cost: Option<Cost>,
    /// Why the chosen methods cannot run.
    pub problem: Option<String>,
    pub notices: Vec<Notice>,
}

impl Session {
    /// A step's refusal is part of the review; only an interruption is an error.
    pub fn review(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Review, AnalysisError> {
        let mut review = Review::default();
        if self.inputs.sources(Role::Expression).is_empty() {
            return Ok(review);
        }
        let dataset = self.dataset(recipe, &progress.part(0.1));
        if let Err(AnalysisError::Data(error)) = &dataset {
            review.questions.extend(error.question());
        }
        let Some(dataset) = noting(dataset, &mut review.data_problem)? else { return Ok(review) };
        let dataset = &dataset.value;
        review.questions = dataset.questions(&self.inputs, &recipe.data);
        let recipe = &with_group(recipe, dataset);
        (review.data, review.group) = (Some(dataset.summary()), recipe.design.group.clone());

        let cell_types =
            noting(self.cell_types(recipe, dataset, &progress.part(0.6)), &mut review.cell_types_problem)?
                .flatten();
        if review.cell_types_problem.is_none() {
            review.origin = noting(self.origin(recipe, dataset, cell_types.as_ref(), progress), &mut None)?;
        }
        review.estimators = self.estimators(recipe, dataset, progress)?;
        review.findings = findings(
            dataset,
            cell_types.as_ref().map(|types| &types.proportions),
            &recipe.data,
            &recipe.design,
        );
        review.cell_types = cell_types.map(CellTypesReview::from);
        if review.cell_types_problem.is_none()
            && review.findings.iter().all(|finding| finding.severity != Severity::Blocks)
        {
            let ready = noting(self.ready(recipe, &progress.part(0.3)), &mut review.data_problem)?;
            review.study = ready.map(|ready| self.review_study(&ready));
        }
        Ok(review)
    }

    pub(super) fn estimators(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Vec<Estimator>, AnalysisError> {
        let known = noting(self.known(recipe, dataset, &progress.part(0.0)), &mut None)?;
        let serves = |estimator: &Estimator| {
            known.as_ref().is_some_and(|known| estimator.obstacle(dataset.kind, &known.reference()).is_none())
        };
        Ok(Estimator::ALL.iter().copied().filter(serves).collect())
    }

    fn review_study(&self, ready: &Ready) -> StudyReview {
        let studies = &ready.prepared.value.studies;
        let with_proportions = studies.iter().filter(|_| ready.cell_types.is_some());
        let verdict = self.check_methods(ready);
        StudyReview {
            genes: studies[0].genes(),
            samples: studies[0].samples.len(),
            reference: ready.recipe.design.reference.clone(),
            sentences: studies.iter().map(|study| study.design.sentence()).collect(),
            reach: Reach::of(&studies[0]),
            composition: with_proportions.filter_map(|study| composition::test(study).ok()).collect(),
            chosen: ready.recipe.methods.clone(),
            suitable: Method::suitable(&studies[0]).collect(),
            unsuitable: Method::ALL
                .iter()
                .filter_map(|&method| Some((method, method.obstacle(&studies[0])?)))
                .collect(),
            cost: verdict.as_ref().ok().copied(),
            problem: verdict.err().map(|error| error.to_string()),
            notices: ready.prepared.value.notices.clone(),
        }
    }
}

impl From<CellTypes> for CellTypesReview {
    fn from(CellTypes { proportions, original, levels, estimated, .. }: CellTypes) -> Self {
        let estimated = estimated.map(|estimated| estimated.value.clone());
        Self { proportions: proportions.table, original, levels, estimated, notices: proportions.notices }
    }
}

/// Moves a refusal into `problem`.
pub(super) fn noting<T>(
    result: Result<T, AnalysisError>,
    problem: &mut Option<String>,
) -> Result<Option<T>, AnalysisError> {
    match result {
        Err(error) if !error.is_interruption() => {
            *problem = Some(error.to_string());
            Ok(None)
        }
        result => result.map(Some),
    }
}
