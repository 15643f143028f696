//! Estimating proportions from the user's reference, from the built-in one that fits, or from none.

use std::sync::Arc;

use crate::analysis::cache::Cached;
use crate::analysis::session::joined_by;
use crate::analysis::{AnalysisError, EstimationRecipe, Recipe, Session, Shares, Timed};
use crate::atlas::{Recognised, Tissue, TissueProfiles, recognise};
use crate::genes::GeneIndex;
use crate::io::Labelled;
use crate::io::cells::{self, CellChoices, CellColumns, CellSummary};
use crate::options;
use crate::progress::Progress;
use crate::proportions::{self, Estimated, Estimator, EstimatorAgreement, Levels, Mixtures, Reference};
use crate::study::dataset::{DataError, DataRecipe, Dataset, Role};
use crate::study::{DataKind, position_of};

#[derive(Default)]
pub(in crate::analysis) struct Estimation {
    cells: Cached<CellChoices, CellSummary>,
    choice: Cached<(DataRecipe, Option<String>), TissueChoice>,
    estimated: Cached<(DataRecipe, EstimationRecipe), Timed<Estimated>>,
    levels: Cached<(DataRecipe, CellChoices), Option<Levels>>,
}

/// A reference with its owner, so that it can outlive a borrow of the session.
pub(in crate::analysis) enum Known {
    Nothing,
    Signature(Labelled),
    Cells(Arc<CellSummary>),
    Atlas(Arc<TissueProfiles>),
}

impl Known {
    pub fn reference(&self) -> Reference<'_> {
        match self {
            Self::Nothing => Reference::None,
            Self::Signature(signature) => Reference::Signature { signature, map: None },
            Self::Cells(cells) => Reference::Cells { cells, map: None },
            Self::Atlas(profiles) => Reference::Atlas { profiles, map: None },
        }
    }
}

/// Which built-in reference serves the study, and why.
#[derive(Default)]
pub(super) struct TissueChoice {
    /// None where no built-in reference is looked for.
    pub recognised: Option<Recognised>,
    /// The reference that was chosen or recognised, if it can be fitted, and the default estimator's fit.
    pub tried: Option<(Arc<TissueProfiles>, Arc<Timed<Estimated>>)>,
    pub is_chosen: bool,
}

impl TissueChoice {
    pub fn fit(&self) -> Option<f64> {
        self.tried.as_ref()?.1.value.typical_fit
    }

    /// The fit below which a reference is not used unasked, and the one below which it is doubted.
    pub fn limits(&self) -> (f64, f64) {
        // Every tissue has much the same pattern of methylation, so even the wrong one correlates well.
        let is_methylation = self.tried.as_ref().is_some_and(|(profiles, _)| profiles.tissue.methylation);
        if is_methylation { (0.85, 0.93) } else { (0.45, 0.6) }
    }

    pub fn is_used(&self) -> bool {
        self.fit().is_some_and(|fit| self.is_chosen || fit >= self.limits().0)
    }
}

impl Session {
    /// None if there is no reference, and no wish to do without one.
    pub fn estimate(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Option<Arc<Timed<Estimated>>>, AnalysisError> {
        let options = &recipe.estimation.options;
        options::check(options).map_err(|error| AnalysisError::Recipe(error.to_string()))?;
        let choice = self.tissue_choice(recipe, dataset, progress)?;
        let is_default = options.estimator.is_none() && recipe.estimation.purity_column.is_none();
        match &choice.tried {
            Some((_, tried)) if choice.is_used() && is_default => return Ok(Some(tried.clone())),
            _ if choice.is_used() || self.has_reference() => {}
            _ if options.estimator.is_none() && options.cell_types.is_none() => return Ok(None),
            _ => {}
        }
        let estimation = EstimationRecipe {
            most_cell_types: None,
            given_shares: Shares::Rna,
            ..recipe.estimation.clone()
        };
        let (key, host) = ((joined_by(&recipe.data), estimation), self.host);
        let estimated =
            self.with_mixtures(recipe, dataset, progress, |session, mixtures, reference, progress| {
                session.steps.estimation.estimated.get_or_make(key, || {
                    progress.stage("Estimating proportions");
                    Ok(host.time(|| proportions::estimate(mixtures, reference, options, progress))?)
                })
            });
        estimated.map(Some)
    }

    /// The other estimators' answers beside the chosen one's.
    pub fn estimator_agreement(
        &mut self,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<EstimatorAgreement, AnalysisError> {
        let dataset = self.dataset(recipe, &progress.part(0.0))?;
        let chosen = self
            .estimate(recipe, &dataset.value, &progress.part(0.0))?
            .ok_or(AnalysisError::NoProportions)?;
        self.with_mixtures(recipe, &dataset.value, progress, |_, mixtures, reference, progress| {
            Ok(proportions::agreement(
                &chosen.value,
                mixtures,
                reference,
                &recipe.estimation.options,
                progress,
            )?)
        })
    }

    /// The levels in the user's own reference, for a study whose proportions are given.
    pub(super) fn reference_levels(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Arc<Option<Levels>>, AnalysisError> {
        if !self.has_reference() || dataset.unconfirmed_scale.is_some() {
            return Ok(Arc::new(None));
        }
        let key = (joined_by(&recipe.data), recipe.estimation.cells.clone());
        self.with_mixtures(recipe, dataset, progress, |session, mixtures, reference, _| {
            session.steps.estimation.levels.get_or_make(key, || Ok(Levels::of(mixtures, reference)))
        })
    }

    /// A built-in reference is for a study with no proportions, no reference of its own and no wish to do without.
    pub(super) fn tissue_choice(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Arc<TissueChoice>, AnalysisError> {
        let EstimationRecipe { tissue, options, .. } = &recipe.estimation;
        let is_unwanted = tissue.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(Tissue::NONE))
            || options.estimator == Some(Estimator::Deconf)
            || options.cell_types.is_some() && tissue.is_none();
        if is_unwanted || self.has_reference() || !self.inputs.sources(Role::Proportions).is_empty() {
            return Ok(Arc::default());
        }
        dataset.check_scale()?;
        let key = (joined_by(&recipe.data), tissue.clone());
        let mut cached = std::mem::take(&mut self.steps.estimation.choice);
        let choice =
            cached.get_or_make(key, || self.choose_tissue(tissue.as_deref(), dataset, &progress.part(0.0)));
        self.steps.estimation.choice = cached;
        choice
    }

    fn choose_tissue(
        &self,
        wanted: Option<&str>,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<TissueChoice, AnalysisError> {
        let mixtures = mixtures(dataset, None);
        let recognised = recognise(&mixtures);
        let tissue = match wanted.map(Tissue::named).transpose().map_err(AnalysisError::Recipe)? {
            Some(tissue) if tissue.name == "human-blood" && dataset.kind == DataKind::Methylation => {
                Some(&Tissue::BLOOD_METHYLATION)
            }
            chosen => chosen.or(recognised.tissue),
        };
        let mut choice =
            TissueChoice { recognised: Some(recognised), tried: None, is_chosen: wanted.is_some() };
        let Some(tissue) = tissue else { return Ok(choice) };
        let profiles = Arc::new(self.profiles(tissue, dataset)?);
        let reference = self.mapped(Reference::Atlas { profiles: &profiles, map: None }, &mixtures)?;
        match self.host.time(|| proportions::estimate(&mixtures, &reference, &Default::default(), progress)) {
            Ok(estimated) => choice.tried = Some((profiles, Arc::new(estimated))),
            Err(error) => {
                let error = AnalysisError::from(error);
                if choice.is_chosen || error.is_interruption() {
                    return Err(error);
                }
            }
        }
        Ok(choice)
    }

    /// Of a tissue's files, the last of those that share the most genes or sites with the data.
    fn profiles(&self, tissue: &'static Tissue, dataset: &Dataset) -> Result<TissueProfiles, AnalysisError> {
        let read = |file: String| {
            let profiles = TissueProfiles::from_gzip(tissue, self.data_file(&file)?);
            profiles.map_err(|error| AnalysisError::Recipe(error.to_string()))
        };
        let mut all = tissue.files().into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
        if all.len() > 1 {
            let index = GeneIndex::new(dataset.expression.gene_names(), None);
            // The newer array has nine tenths of the older one's sites, and its reference is the better.
            let shared = |profiles: &TissueProfiles| index.pairs(&profiles.table.rows).len() as f64;
            let suits_newer = shared(&all[1]) >= 0.8 * shared(&all[0]);
            all.truncate(if suits_newer { 2 } else { 1 });
        }
        Ok(all.pop().expect("a tissue has a file"))
    }

    fn with_mixtures<T>(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
        work: impl FnOnce(&mut Self, &Mixtures, &Reference, &Progress) -> Result<T, AnalysisError>,
    ) -> Result<T, AnalysisError> {
        dataset.check_scale()?;
        let reading = if self.inputs.sources(Role::Cells).is_empty() { 0.0 } else { 0.8 };
        let known = self.known(recipe, dataset, &progress.part(reading))?;
        let purity =
            recipe.estimation.purity_column.as_deref().map(|column| purity(dataset, column)).transpose()?;
        let mixtures = mixtures(dataset, purity);
        let reference = self.mapped(known.reference(), &mixtures)?;
        work(self, &mixtures, &reference, &progress.part(1.0 - reading))
    }

    fn mapped<'a>(
        &self,
        reference: Reference<'a>,
        mixtures: &Mixtures,
    ) -> Result<Reference<'a>, AnalysisError> {
        Ok(if reference.needs_map(mixtures) {
            reference.with_map(self.needed_gene_map()?)
        } else {
            reference
        })
    }

    pub(in crate::analysis) fn has_reference(&self) -> bool {
        [Role::Signature, Role::Cells].into_iter().any(|role| !self.inputs.sources(role).is_empty())
    }

    pub(in crate::analysis) fn known(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Known, AnalysisError> {
        if let Some(signature) = self.inputs.signature()? {
            return Ok(Known::Signature(signature));
        }
        if self.has_reference() {
            return self.cells(&recipe.estimation.cells, progress).map(Known::Cells);
        }
        let choice = self.tissue_choice(recipe, dataset, progress)?;
        let used = choice.tried.as_ref().filter(|_| choice.is_used());
        Ok(used.map_or(Known::Nothing, |(profiles, _)| Known::Atlas(profiles.clone())))
    }

    /// The columns that label the single cells.
    pub fn cell_columns(&self) -> Result<CellColumns, AnalysisError> {
        let [files, labels] = [Role::Cells, Role::CellLabels].map(|role| self.inputs.sources(role));
        Ok(cells::columns(&files, &labels, &self.host.limits).map_err(DataError::from)?)
    }

    /// The single-cell reference, summed by cell type and subject.
    pub fn cells(
        &mut self,
        choices: &CellChoices,
        progress: &Progress,
    ) -> Result<Arc<CellSummary>, AnalysisError> {
        self.steps.estimation.cells.get_or_make(choices.clone(), || {
            progress.stage("Reading the cells");
            let [files, labels] = [Role::Cells, Role::CellLabels].map(|role| self.inputs.sources(role));
            Ok(cells::summarise(&files, &labels, choices, &self.host.limits, progress)
                .map_err(DataError::from)?)
        })
    }
}

fn mixtures<'a>(dataset: &'a Dataset, purity: Option<&'a [f64]>) -> Mixtures<'a> {
    let Dataset { expression, symbols, samples, kind, .. } = dataset;
    Mixtures { expression, symbols: symbols.as_deref(), samples, kind: *kind, purity }
}

fn purity<'a>(dataset: &'a Dataset, name: &str) -> Result<&'a [f64], AnalysisError> {
    let position = position_of(dataset.columns.iter().map(|column| &column.name[..]), name);
    let missing =
        || AnalysisError::Recipe(format!("the sample sheet has no column {name:?} to take the purity from"));
    Ok(dataset.columns[position.ok_or_else(missing)?].numbers())
}
