//! The run itself: every chosen method on every comparison.

use std::sync::Arc;

use super::cost::Cost;
use super::{AnalysisError, CellTypes, Comparison, Fit, Origin, Outcome, Recipe, Session, Timed, Timing};
use crate::VERSION;
use crate::methods::{Method, MethodError, bulk};
use crate::notice::{Notice, count};
use crate::progress::{Cancelled, Progress};
use crate::proportions::composition;
use crate::results::{Effects, Estimate, GeneList, Status};
use crate::study::check::{Finding, findings};
use crate::study::dataset::{Dataset, Normalisation, Prepared};
use crate::study::{Expression, GeneStatus, Groups, Study, depth};

/// A study that is ready for its methods.
pub struct Ready {
    /// With nothing left to defaults that depend on the data.
    pub recipe: Recipe,
    pub dataset: Arc<Timed<Dataset>>,
    pub cell_types: Option<CellTypes>,
    pub origin: Origin,
    pub prepared: Arc<Timed<Prepared>>,
}

impl Session {
    /// Takes every step before the methods.
    pub fn ready(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Ready, AnalysisError> {
        let dataset = self.dataset(recipe, &progress.part(0.1))?;
        let mut recipe = with_group(recipe, &dataset.value);
        let cell_types = self.cell_types(&recipe, &dataset.value, &progress.part(0.6))?;
        let origin = self.origin(&recipe, &dataset.value, cell_types.as_ref(), progress)?;
        let prepared = self.prepared(&recipe, &dataset.value, cell_types.as_ref(), &progress.part(0.3))?;

        let study = &prepared.value.studies[0];
        if let Some(Groups { factor, reference, .. }) = &study.design.groups {
            recipe.design.reference = Some(factor.levels[*reference].clone());
        }
        if let Some(estimated) = cell_types.as_ref().and_then(|cell_types| cell_types.estimated.as_ref()) {
            recipe.estimation.options.estimator = Some(estimated.value.estimator);
        }
        let mut methods = Vec::new();
        for &method in &recipe.methods {
            methods.extend((!methods.contains(&method)).then_some(method));
        }
        if methods.is_empty() {
            let serves = |method: &&Method| {
                prepared.value.studies.iter().any(|study| method.obstacle(study).is_none())
            };
            methods.extend(Method::ALL.iter().find(serves));
        }
        Ok(Ready { recipe: Recipe { methods, ..recipe }, dataset, cell_types, origin, prepared })
    }

    /// Runs the recipe. If it fails or is cancelled, the earlier outcome stays.
    pub fn run(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Arc<Outcome>, AnalysisError> {
        let mut ready = self.ready(recipe, &progress.part(0.0))?;
        let cost = self.check_methods(&ready)?;
        let mut notices = self.notices(&ready);
        let stand_in =
            ready.recipe.methods.first().filter(|&&own| recipe.methods.is_empty() && own != Method::ALL[0]);
        if let Some((method, obstacle)) =
            stand_in.zip(Method::ALL[0].obstacle(&ready.prepared.value.studies[0]))
        {
            notices.push(Notice::warning(format!("{obstacle} {} takes its place.", method.about().name)));
        }
        let Timed { value: mut comparisons, seconds: bulk_seconds } =
            self.host.time(|| ready.whole_tissue(&mut notices, &progress.part(0.0)))?;
        for method in ready.recipe.methods.clone() {
            match self.fit_each(method, &ready, &progress.part(1.0 / cost.seconds)) {
                Ok(fits) => {
                    comparisons.iter_mut().zip(fits).for_each(|(comparison, fit)| comparison.fits.push(fit))
                }
                // Nobody asked for this method, so the whole tissue's answer stands without it.
                Err(error) if recipe.methods.is_empty() && !matches!(error, MethodError::Cancelled(_)) => {
                    notices.push(Notice::warning(format!("{} could not run: {error}.", method.about().name)));
                    ready.recipe.methods.clear();
                }
                Err(error) => return Err(error.into()),
            }
        }
        let timings = self.timings(&ready, bulk_seconds, &comparisons);
        let outcome =
            self.outcome.insert(Arc::new(ready.into_outcome(comparisons, notices, timings))).clone();
        // Names are not worth a failed run: the page asks for them once it has results to show.
        _ = self.name_programmes();
        Ok(self.outcome.clone().unwrap_or(outcome))
    }

    /// Refuses, before any starts, methods that cannot serve the study or fit in memory.
    pub(super) fn check_methods(&self, ready: &Ready) -> Result<Cost, AnalysisError> {
        let (recipe, studies) = (&ready.recipe, &ready.prepared.value.studies);
        for &method in &recipe.methods {
            if ready.cell_types.is_none() && method.about().needs_proportions {
                return Err(AnalysisError::NoProportions);
            }
            let refusals = Vec::from_iter(studies.iter().filter_map(|study| method.check(study).err()));
            if let Some(refusal) =
                refusals.first().filter(|_| !may_skip(method) || refusals.len() == studies.len())
            {
                return Err(refusal.clone().into());
            }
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

    /// One fit for each comparison. `per_second` is the progress that a second of the expected time makes.
    fn fit_each(
        &self,
        method: Method,
        ready: &Ready,
        per_second: &Progress,
    ) -> Result<Vec<Fit>, MethodError> {
        let fit = |study| {
            let progress = per_second.part(Cost::of(method, study).seconds);
            let Some(obstacle) = method.obstacle(study).filter(|_| may_skip(method)) else {
                return self.fit(method, study, &ready.recipe, &progress);
            };
            progress.advance(1.0)?;
            let mut effects = Effects::empty(study.genes(), &study.cell_types);
            effects.estimates.fill(Estimate::untested(Status::Singular));
            effects.notices.push(Notice::warning(format!("For {}, {obstacle}", study.design.label())));
            Ok(Fit { method, effects: Arc::new(effects), seconds: 0.0 })
        };
        ready.prepared.value.studies.iter().map(fit).collect()
    }

    fn fit(
        &self,
        method: Method,
        study: &Study,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<Fit, MethodError> {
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
        let comparison = comparisons.iter().find(|Comparison { study: before, .. }| {
            unchanged && (&before.design, &before.cell_types) == (&study.design, &study.cell_types)
        })?;
        comparison.fits.iter().find(|fit| fit.method == method)
    }

    fn notices(&self, ready: &Ready) -> Vec<Notice> {
        let Ready { dataset, cell_types, origin, prepared, .. } = ready;
        let proportions = cell_types.as_ref().map(|cell_types| &cell_types.proportions);
        let warnings = ready.findings().into_iter().map(|finding| Notice::warning(finding.text));
        let files = self.file_notices().into_iter();
        let steps = dataset
            .value
            .notices
            .iter()
            .chain(proportions.iter().flat_map(|p| &p.notices))
            .chain(&prepared.value.notices);
        let mut notices = Vec::new();
        for notice in files.chain(origin.notices()).chain(steps.cloned()).chain(warnings) {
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
    /// What casts doubt on the study, with the remedies. A run's notices have their words.
    pub fn findings(&self) -> Vec<Finding> {
        let proportions = self.cell_types.as_ref().map(|cell_types| &cell_types.proportions);
        findings(&self.dataset.value, proportions, &self.recipe.data, &self.recipe.design)
    }

    /// Each comparison with the tests that need no method: of the whole tissue, and of the mix of cells.
    fn whole_tissue(
        &self,
        notices: &mut Vec<Notice>,
        progress: &Progress,
    ) -> Result<Vec<Comparison>, Cancelled> {
        let studies = &self.prepared.value.studies;
        let expression = tissue_expression(&studies[0], &self.recipe);
        let mut comparisons = Vec::new();
        for study in studies {
            let (design, fenced) =
                if self.recipe.as_published { (study.design.clone(), 0) } else { study.design.drawn_in() };
            notices.extend((fenced > 0).then(|| {
                let (variable, samples) = (&design.variable, count(fenced, "sample"));
                Notice::info(format!(
                    "The test of the whole tissue drew in the far-out values of {variable} in {samples}."
                ))
            }));
            let bulk =
                match bulk::run(&Study { expression: expression.clone(), design, ..study.clone() }, progress)
                {
                    Err(MethodError::Cancelled(cancelled)) => return Err(cancelled),
                    bulk => or_notice(bulk, "test of the whole tissue", notices).map(Arc::new),
                };
            let has_mix = self.cell_types.is_some();
            let composition = has_mix
                .then(|| or_notice(composition::test(study), "test of the cell mix", notices))
                .flatten();
            let (label, study) = (study.design.label(), study.clone());
            comparisons.push(Comparison { label, study, composition, bulk, fits: Vec::new() });
        }
        Ok(comparisons)
    }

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
            loci: self.dataset.value.loci.clone(),
            origin: self.origin,
            absent_cell_types,
            variables,
            comparisons,
            notices,
            timings,
        }
    }
}

/// Whether the test of the whole tissue measures depth for itself. Depths that allow for the mix would put a shift
/// in the mix into every gene, and the published preset leaves depth to each method. Any other choice holds.
pub(super) fn tissue_finds_depth(recipe: &Recipe) -> bool {
    match recipe.data.normalisation {
        Normalisation::CompositionAware => true,
        Normalisation::None => recipe.as_published,
        _ => false,
    }
}

/// The study's values at the depths of the test of the whole tissue.
pub(super) fn tissue_expression(Study { expression, kind, .. }: &Study, recipe: &Recipe) -> Expression {
    let depth = tissue_finds_depth(recipe).then(|| depth::trimmed_ratios(expression, *kind)).flatten();
    expression.with_depth(depth.as_deref().unwrap_or(expression.depth()))
}

/// The default method passes over a comparison that is too small for it, if it serves another.
fn may_skip(method: Method) -> bool {
    method == Method::ALL[0]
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
