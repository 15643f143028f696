//! The run itself: every chosen method on every comparison.

use std::sync::Arc;

use super::cost::Cost;
use super::{AnalysisError, CellTypes, Comparison, Fit, Outcome, Recipe, Session, Timed, Timing};
use crate::VERSION;
use crate::methods::{Method, MethodError, bulk};
use crate::notice::Notice;
use crate::progress::Progress;
use crate::proportions::composition;
use crate::results::{GeneList, Status};
use crate::study::check::findings;
use crate::study::dataset::{Dataset, GeneStatus, Prepared};
use crate::study::{Groups, Study};

/// A study that is ready for its methods.
pub struct Ready {
    /// With nothing left to defaults that depend on the data.
    pub recipe: Recipe,
    pub dataset: Arc<Timed<Dataset>>,
    pub cell_types: Option<CellTypes>,
    pub prepared: Arc<Timed<Prepared>>,
}

impl Session {
    /// Takes every step before the methods.
    pub fn ready(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Ready, AnalysisError> {
        let dataset = self.dataset(recipe, &progress.part(0.1))?;
        let mut recipe = with_group(recipe, &dataset.value);
        let cell_types = self.cell_types(&recipe, &dataset.value, &progress.part(0.6))?;
        let prepared = self.prepared(&recipe, &dataset.value, cell_types.as_ref(), &progress.part(0.3))?;

        let study = &prepared.value.studies[0];
        if let Some(Groups { factor, reference, .. }) = &study.design.groups {
            recipe.design.reference = Some(factor.levels[*reference].clone());
        }
        if let Some(estimated) = cell_types.as_ref().and_then(|cell_types| cell_types.estimated.as_ref()) {
            recipe.estimation.options.estimator = Some(estimated.value.estimator);
        }
        let mut methods = Vec::new();
        for method in recipe
            .methods
            .iter()
            .copied()
            .chain(Method::suitable(study).take(usize::from(recipe.methods.is_empty())))
        {
            methods.extend((!methods.contains(&method)).then_some(method));
        }
        Ok(Ready { recipe: Recipe { methods, ..recipe }, dataset, cell_types, prepared })
    }

    /// Runs the recipe. If it fails or is cancelled, the earlier outcome stays.
    pub fn run(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Arc<Outcome>, AnalysisError> {
        let ready = self.ready(recipe, &progress.part(0.0))?;
        let cost = self.check_methods(&ready)?;
        let (mut notices, mut bulk_seconds) = (self.notices(&ready), 0.0);
        let mut comparisons = Vec::new();
        for study in &ready.prepared.value.studies {
            let mut fits = Vec::new();
            for &method in &ready.recipe.methods {
                let progress = progress.part(Cost::of(method, study).seconds / cost.seconds);
                fits.push(self.fit(method, study, &ready.recipe, &progress)?);
            }
            let bulk =
                match self.host.time(|| bulk::run(study, &bulk::Options::default(), &progress.part(0.0))) {
                    Err(MethodError::Cancelled(cancelled)) => return Err(cancelled.into()),
                    bulk => or_notice(bulk, "ordinary bulk test", &mut notices),
                };
            bulk_seconds += bulk.as_ref().map_or(0.0, |bulk| bulk.seconds);
            let composition = ready
                .cell_types
                .as_ref()
                .and_then(|_| or_notice(composition::test(study), "test of the cell mix", &mut notices));
            let bulk = bulk.map(|bulk| Arc::new(bulk.value));
            comparisons.push(Comparison {
                label: study.design.label(),
                study: study.clone(),
                composition,
                bulk,
                fits,
            });
        }
        let timings = self.timings(&ready, bulk_seconds, &comparisons);
        Ok(self.outcome.insert(Arc::new(ready.into_outcome(comparisons, notices, timings))).clone())
    }

    /// Refuses, before any starts, methods that cannot serve the study or fit in memory.
    pub(super) fn check_methods(&self, ready: &Ready) -> Result<Cost, AnalysisError> {
        let (recipe, studies) = (&ready.recipe, &ready.prepared.value.studies);
        if ready.cell_types.is_none() && recipe.methods.iter().all(|method| method.about().needs_proportions)
        {
            return Err(AnalysisError::NoProportions);
        }
        if recipe.methods.is_empty() {
            Method::ALL[0].check(&studies[0])?;
        }
        for &method in &recipe.methods {
            studies.iter().try_for_each(|study| method.check(study))?;
            recipe
                .options
                .check(method)
                .map_err(|error| AnalysisError::Recipe(format!("{}: {error}", method.about().name)))?;
        }
        let cost = Cost::of_run(&recipe.methods, studies, &ready.dataset.value);
        match self.host.memory {
            Some(limit) if cost.bytes > limit => Err(AnalysisError::TooLarge { needed: cost.bytes, limit }),
            _ => Ok(cost),
        }
    }

    fn fit(
        &self,
        method: Method,
        study: &Study,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<Fit, AnalysisError> {
        if let Some(fit) = self.earlier_fit(method, study, recipe) {
            progress.advance(1.0)?;
            return Ok(fit.clone());
        }
        progress.stage(&format!("{}: {}", method.about().name, study.design.label()));
        let Timed { value, seconds } = self.host.time(|| method.run(study, &recipe.options, progress))?;
        Ok(Fit { method, effects: Arc::new(value), seconds })
    }

    fn earlier_fit(&self, method: Method, study: &Study, recipe: &Recipe) -> Option<&Fit> {
        let Outcome { version, recipe: before, comparisons, .. } = &**self.outcome.as_ref()?;
        let same_data = (&before.data, &before.estimation) == (&recipe.data, &recipe.estimation);
        let unchanged =
            version == VERSION && same_data && recipe.options.differences(&before.options, method).is_empty();
        let comparison =
            comparisons.iter().find(|comparison| unchanged && comparison.study.design == study.design)?;
        comparison.fits.iter().find(|fit| fit.method == method)
    }

    fn notices(&self, Ready { recipe, dataset, cell_types, prepared }: &Ready) -> Vec<Notice> {
        let proportions = cell_types.as_ref().map(|cell_types| &cell_types.proportions);
        let warnings = findings(&dataset.value, proportions, &recipe.data, &recipe.design)
            .into_iter()
            .map(|finding| Notice::warning(finding.text));
        let files = self.file_notices().into_iter();
        let steps = dataset
            .value
            .notices
            .iter()
            .chain(proportions.iter().flat_map(|p| &p.notices))
            .chain(&prepared.value.notices);
        let mut notices = Vec::new();
        for notice in files.chain(steps.cloned()).chain(warnings) {
            notices.extend((!notices.contains(&notice)).then_some(notice));
        }
        notices
    }

    fn timings(&self, ready: &Ready, bulk: f64, comparisons: &[Comparison]) -> Vec<Timing> {
        let estimated = ready.cell_types.as_ref().and_then(|cell_types| cell_types.estimated.as_ref());
        let of_method = |(position, method): (usize, &Method)| {
            (method.id(), comparisons.iter().map(|c| c.fits[position].seconds).sum())
        };
        [("read", self.reading.iter().map(|(_, seconds)| seconds).sum())]
            .into_iter()
            .chain(estimated.map(|estimated| ("proportions", estimated.seconds)))
            .chain([("prepare", ready.dataset.seconds + ready.prepared.seconds), ("bulk", bulk)])
            .chain(ready.recipe.methods.iter().enumerate().map(of_method))
            .map(|(step, seconds)| Timing { step: step.to_owned(), seconds })
            .collect()
    }
}

impl Ready {
    pub fn into_outcome(
        self,
        comparisons: Vec<Comparison>,
        notices: Vec<Notice>,
        timings: Vec<Timing>,
    ) -> Outcome {
        let prepared = &self.prepared.value;
        let mut positions = 0..;
        let tested = |status: &GeneStatus| match status {
            GeneStatus::Ok => Ok(positions.next().expect("an endless range")),
            GeneStatus::MissingValues => Err(Status::MissingValues),
            GeneStatus::Constant => Err(Status::Constant),
            GeneStatus::LowExpression => Err(Status::LowExpression),
        };
        let genes = GeneList {
            ids: prepared.genes.clone(),
            symbols: self.dataset.value.symbols.as_deref().map(<[String]>::to_vec),
            tested: prepared.gene_status.iter().map(tested).collect(),
        };
        let (absent_cell_types, variables) = (prepared.absent_cell_types.clone(), prepared.variables.clone());
        Outcome {
            version: VERSION.to_owned(),
            recipe: self.recipe,
            genes,
            absent_cell_types,
            variables,
            comparisons,
            notices,
            timings,
        }
    }
}

pub(super) fn with_group(recipe: &Recipe, dataset: &Dataset) -> Recipe {
    let mut recipe = recipe.clone();
    if recipe.design.group.is_empty() {
        recipe.design.group = dataset.summary().likely_group.unwrap_or_default();
    }
    recipe
}

/// A test beside the methods is left out, with the reason, rather than stopping them.
fn or_notice<T>(
    result: Result<T, impl std::fmt::Display>,
    test: &str,
    notices: &mut Vec<Notice>,
) -> Option<T> {
    result.map_err(|error| notices.push(Notice::info(format!("There is no {test}: {error}.")))).ok()
}
