//! The proportions that a study uses: given in a file, or else estimated.

use std::sync::Arc;

use super::cache::Cached;
use super::session::joined_by;
use super::{AnalysisError, EstimationRecipe, Recipe, Session, Timed};
use crate::genes::GeneIndex;
use crate::io::Labelled;
use crate::io::cells::{self, CellChoices, CellColumns, CellSummary};
use crate::notice::Notice;
use crate::options;
use crate::progress::Progress;
use crate::proportions::{self, Estimated, EstimatorAgreement, Mixtures, Reference};
use crate::study::GeneStatus;
use crate::study::dataset::{DataError, DataRecipe, Dataset, Prepared, Proportions, Role};
use crate::study::position_of;

pub struct CellTypes {
    /// After the recipe's merges and drops.
    pub proportions: Proportions,
    /// The names before those.
    pub original: Vec<String>,
    pub estimated: Option<Arc<Timed<Estimated>>>,
    /// Positions in the dataset, if there is a signature.
    signature_genes: Option<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Estimation {
    cells: Cached<CellChoices, CellSummary>,
    estimated: Cached<(DataRecipe, EstimationRecipe), Timed<Estimated>>,
}

/// A reference with its owner, so that it can outlive a borrow of the session.
pub(super) enum Known {
    Nothing,
    Signature(Labelled),
    Cells(Arc<CellSummary>),
}

impl Known {
    pub fn reference(&self) -> Reference<'_> {
        match self {
            Self::Nothing => Reference::None,
            Self::Signature(signature) => Reference::Signature { signature, map: None },
            Self::Cells(cells) => Reference::Cells { cells, map: None },
        }
    }
}

impl Session {
    /// None if there is no file of proportions, no reference, and no wish to do without one.
    pub fn cell_types(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Option<CellTypes>, AnalysisError> {
        let (unedited, estimated) = match dataset.given_proportions(&self.inputs, &recipe.data)? {
            Some(given) => (given, None),
            None if !self.has_reference() && recipe.estimation.options.estimator.is_none() => {
                return Ok(None);
            }
            None => {
                let estimated = self.estimate(recipe, dataset, progress)?;
                (mixing_shares(&estimated.value), Some(estimated))
            }
        };
        let signature_genes = match &estimated {
            Some(estimated) => estimated.value.signature_genes.clone(),
            None => self.inputs.signature()?.map(|signature| {
                let pairs = GeneIndex::new(dataset.expression.gene_names(), None).pairs(&signature.rows);
                pairs.into_iter().map(|(_, gene)| gene).collect()
            }),
        };
        let proportions = unedited.edited(&recipe.data)?;
        Ok(Some(CellTypes { proportions, original: unedited.table.columns, estimated, signature_genes }))
    }

    /// The proportions from the loaded reference, or from none.
    pub fn estimate(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Arc<Timed<Estimated>>, AnalysisError> {
        let options = &recipe.estimation.options;
        options::check(options).map_err(|error| AnalysisError::Recipe(error.to_string()))?;
        let key = (joined_by(&recipe.data), recipe.estimation.clone());
        let host = self.host;
        self.with_mixtures(recipe, dataset, progress, |session, mixtures, reference, progress| {
            session.steps.estimation.estimated.get_or_make(key, || {
                progress.stage("Estimating proportions");
                Ok(host.time(|| proportions::estimate(mixtures, reference, options, progress))?)
            })
        })
    }

    /// The other estimators' answers beside the chosen one's.
    pub fn estimator_agreement(
        &mut self,
        recipe: &Recipe,
        progress: &Progress,
    ) -> Result<EstimatorAgreement, AnalysisError> {
        let dataset = self.dataset(recipe, &progress.part(0.0))?;
        let chosen = self.estimate(recipe, &dataset.value, &progress.part(0.0))?;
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

    fn with_mixtures<T>(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
        work: impl FnOnce(&mut Self, &Mixtures, &Reference, &Progress) -> Result<T, AnalysisError>,
    ) -> Result<T, AnalysisError> {
        dataset.check_scale()?;
        let reading = if self.inputs.sources(Role::Cells).is_empty() { 0.0 } else { 0.8 };
        let known = self.known(recipe, &progress.part(reading))?;
        let purity =
            recipe.estimation.purity_column.as_deref().map(|column| purity(dataset, column)).transpose()?;
        let mixtures = Mixtures {
            expression: &dataset.expression,
            symbols: dataset.symbols.as_deref(),
            samples: &dataset.samples,
            kind: dataset.kind,
            purity,
        };
        let mut reference = known.reference();
        if reference.needs_map(&mixtures) {
            reference = reference.with_map(self.gene_map().ok_or(AnalysisError::NeedsGeneMap)?);
        }
        work(self, &mixtures, &reference, &progress.part(1.0 - reading))
    }

    pub(super) fn has_reference(&self) -> bool {
        [Role::Signature, Role::Cells].into_iter().any(|role| !self.inputs.sources(role).is_empty())
    }

    pub(super) fn known(&mut self, recipe: &Recipe, progress: &Progress) -> Result<Known, AnalysisError> {
        if let Some(signature) = self.inputs.signature()? {
            return Ok(Known::Signature(signature));
        }
        if self.has_reference() {
            self.cells(&recipe.estimation.cells, progress).map(Known::Cells)
        } else {
            Ok(Known::Nothing)
        }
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

/// Bulk data mix shares of RNA, which differ from shares of cells when cells differ in size.
fn mixing_shares(estimated: &Estimated) -> Proportions {
    let (mut table, mut notices) = (estimated.proportions.clone(), estimated.notices.clone());
    if let Some(shares) = &estimated.rna_shares {
        table.values = shares.clone();
        notices.push(Notice::info("The tests use each cell type's share of the RNA, which is its share of the cells weighted by cell size."));
    }
    Proportions { table, notices }
}

fn purity<'a>(dataset: &'a Dataset, name: &str) -> Result<&'a [f64], AnalysisError> {
    let position = position_of(dataset.columns.iter().map(|column| &column.name[..]), name);
    let missing =
        || AnalysisError::Recipe(format!("the sample sheet has no column {name:?} to take the purity from"));
    Ok(dataset.columns[position.ok_or_else(missing)?].numbers())
}

impl CellTypes {
    pub(super) fn mark_signature_genes(&self, prepared: &mut Prepared) {
        let Some(genes) = &self.signature_genes else { return };
        let tested = Vec::from_iter(
            (0..prepared.genes.len()).filter(|&gene| prepared.gene_status[gene] == GeneStatus::Ok),
        );
        let mut positions = Vec::from_iter(genes.iter().filter_map(|gene| tested.binary_search(gene).ok()));
        positions.sort_unstable();
        prepared.studies.iter_mut().for_each(|study| study.signature_genes = Some(positions.clone()));
    }
}
