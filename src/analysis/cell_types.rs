//! The cell types that a study uses: given in a file or estimated, and merged as far as the study needs.

mod estimation;
mod grouping;
mod origin;

use std::sync::Arc;

pub(super) use estimation::Estimation;
pub use origin::Origin;

use self::grouping::Grouping;
use super::{AnalysisError, Recipe, Session, Shares, Timed};
use crate::atlas::{reweighted, rna_per_cell};
use crate::genes::GeneIndex;
use crate::io::Labelled;
use crate::linalg::Matrix;
use crate::notice::{Notice, list};
use crate::progress::Progress;
use crate::proportions::{Estimated, Levels};
use crate::study::dataset::{Dataset, Prepared, Proportions};
use crate::study::{DataKind, GeneStatus, Lineages, Study, position_of};

pub struct CellTypes {
    /// Shares of RNA, after the recipe's merges and drops and at the level that is tested.
    pub proportions: Proportions,
    /// The names before those.
    pub original: Vec<String>,
    /// The names of the lineages among the original types, which merges and drops may use too.
    pub lineage_names: Vec<String>,
    /// The cell types at each level that could be tested, finest first.
    pub levels: Vec<Vec<String>>,
    /// What was merged or left out to reach the tested level, and why.
    pub level_sentence: Option<String>,
    pub estimated: Option<Arc<Timed<Estimated>>>,
    knowledge: Knowledge,
    /// For each cell type, the original ones that it is made of.
    parts: Vec<Vec<usize>>,
}

/// What is known of the original cell types, besides how much of each there is.
struct Knowledge {
    unedited: Proportions,
    estimated: Option<Arc<Timed<Estimated>>>,
    /// The dataset's genes × cell types.
    profiles: Option<Matrix>,
    lineages: Lineages,
    /// Positions in the dataset, if there is a signature.
    signature_genes: Option<Vec<usize>>,
}

impl Session {
    /// None if there is no file of proportions, no reference that fits, and no wish to do without one.
    pub fn cell_types(
        &mut self,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Option<CellTypes>, AnalysisError> {
        let (knowledge, is_built_in) = match dataset.given_proportions(&self.inputs, &recipe.data)? {
            Some(given) => (self.about_given(given, recipe, dataset, progress)?, false),
            None => match self.estimate(recipe, dataset, progress)? {
                Some(estimated) => (
                    Knowledge::of_estimates(estimated),
                    self.tissue_choice(recipe, dataset, progress)?.is_used(),
                ),
                None => return Ok(None),
            },
        };
        let grouping = Grouping::new(&knowledge, recipe, dataset, is_built_in)?;
        let (levels, level_sentence) = (grouping.names(), grouping.sentence());
        let (mut proportions, parts) = grouping.into_chosen();
        proportions.notices.extend(level_sentence.clone().map(Notice::repair));
        Ok(Some(CellTypes {
            proportions,
            original: knowledge.unedited.table.columns.clone(),
            lineage_names: knowledge.lineages.0.iter().map(|lineage| lineage.name.clone()).collect(),
            levels,
            level_sentence,
            estimated: knowledge.estimated.clone(),
            knowledge,
            parts,
        }))
    }

    fn about_given(
        &mut self,
        mut given: Proportions,
        recipe: &Recipe,
        dataset: &Dataset,
        progress: &Progress,
    ) -> Result<Knowledge, AnalysisError> {
        if recipe.estimation.given_shares == Shares::Cells && dataset.kind != DataKind::Methylation {
            given.notices.push(to_shares_of_rna(&mut given.table));
        }
        let signature_genes = self.inputs.signature()?.map(|signature| {
            let pairs = GeneIndex::new(dataset.expression.gene_names(), None).pairs(&signature.rows);
            pairs.into_iter().map(|(_, gene)| gene).collect()
        });
        let levels = self.reference_levels(recipe, dataset, progress)?;
        let profiles = levels.as_ref().as_ref().filter(|levels| levels.are_broad()).and_then(|levels| {
            let notice = |lacking| {
                Notice::info(format!(
                    "The reference has no profile named {lacking}, so its levels are not used."
                ))
            };
            in_order(levels, &given.table.columns).map_err(|lacking| given.notices.push(notice(lacking))).ok()
        });
        given.have_profiles = profiles.is_some();
        let lineages = Lineages::of(&given.table.columns, profiles.as_ref());
        Ok(Knowledge { unedited: given, estimated: None, profiles, lineages, signature_genes })
    }
}

/// The columns of `levels` for these cell types, or the names that it lacks.
fn in_order(levels: &Levels, cell_types: &[String]) -> Result<Matrix, String> {
    let position = |name: &String| position_of(levels.cell_types.iter().map(String::as_str), name);
    let columns: Option<Vec<usize>> = cell_types.iter().map(position).collect();
    let columns = columns.ok_or_else(|| list(cell_types.iter().filter(|name| position(name).is_none())))?;
    Ok(levels.values.select_columns(&columns))
}

fn to_shares_of_rna(table: &mut Labelled) -> Notice {
    match rna_per_cell(&table.columns) {
        Ok(sizes) => {
            table.values = reweighted(&table.values, |k| sizes[k]);
            Notice::repair(
                "The given shares of cells were weighted by each type's RNA per cell, as bulk data mix RNA.",
            )
        }
        Err(unknown) => Notice::warning(format!(
            "The RNA in a cell is not known for {}, so the given shares of cells stand for shares of RNA.",
            list(unknown)
        )),
    }
}

impl Knowledge {
    fn of_estimates(timed: Arc<Timed<Estimated>>) -> Self {
        let estimated = &timed.value;
        let (mut table, mut notices) = (estimated.proportions.clone(), estimated.notices.clone());
        if let Some(shares) = &estimated.rna_shares {
            table.values = shares.clone();
            notices.push(Notice::info("The tests use each cell type's share of the RNA, which is its share of the cells weighted by cell size."));
        }
        let levels = estimated
            .levels
            .as_ref()
            .and_then(|levels| Some((levels, in_order(levels, &table.columns).ok()?)));
        let lineages = Lineages::of(&table.columns, levels.as_ref().map(|(_, profiles)| profiles));
        let profiles = levels.filter(|(levels, _)| levels.are_broad()).map(|(_, profiles)| profiles);
        let unedited = Proportions { table, notices, have_profiles: profiles.is_some() };
        Self {
            unedited,
            profiles,
            lineages,
            signature_genes: estimated.signature_genes.clone(),
            estimated: Some(timed),
        }
    }

    /// Gives `studies` what is known of their cell types. `genes` are their rows in the dataset, and each of
    /// `names` is the sum of its `parts`.
    fn inform(&self, studies: &mut [Study], genes: &[usize], names: &[String], parts: &[Vec<usize>]) {
        let Study { samples, cell_types, .. } = &studies[0];
        let part =
            |name: &String| parts[names.iter().position(|own| own == name).expect("one of them")].clone();
        let parts = Vec::from_iter(cell_types.iter().map(part));
        let table = &self.unedited.table;

        let reference = self.profiles.as_ref().map(|profiles| {
            let amount = |k: usize| table.values.column(k).sum::<f64>() + f64::MIN_POSITIVE;
            let amounts = Vec::from_iter((0..table.columns.len()).map(amount));
            let level = |gene: usize, k: usize| {
                let total: f64 = parts[k].iter().map(|&own| amounts[own]).sum();
                parts[k].iter().map(|&own| amounts[own] / total * profiles[(genes[gene], own)]).sum()
            };
            Arc::new(Matrix::from_fn(genes.len(), parts.len(), level))
        });
        let uncertainty = self.estimated.as_ref().and_then(|estimated| estimated.value.uncertainty.as_ref());
        let errors = uncertainty.map(|uncertainty| {
            // The study's samples are in the order of the estimates.
            let rows = (0..table.rows.len()).scan(samples.iter().peekable(), |wanted, row| {
                Some(wanted.next_if_eq(&&table.rows[row]).map(|_| row))
            });
            let errors_of = |row: usize| {
                let kept: f64 = parts.iter().flatten().map(|&own| table.values[(row, own)]).sum();
                Vec::from_iter(parts.iter().map(|part| uncertainty.error(row, part) / kept))
            };
            Matrix::from_rows(parts.len(), rows.flatten().map(errors_of))
        });
        let markers = self.signature_genes.as_ref().map(|markers| {
            let mut positions =
                Vec::from_iter(markers.iter().filter_map(|gene| genes.binary_search(gene).ok()));
            positions.sort_unstable();
            positions
        });
        for study in studies {
            (study.reference, study.proportion_errors) = (reference.clone(), errors.clone());
            (study.lineages, study.signature_genes) = (self.lineages.over(&parts), markers.clone());
        }
    }
}

impl CellTypes {
    /// Gives the studies their reference, errors, lineages and signature genes.
    pub(super) fn inform(&self, Prepared { studies, gene_status, .. }: &mut Prepared) {
        let tested =
            Vec::from_iter((0..gene_status.len()).filter(|&gene| gene_status[gene] == GeneStatus::Ok));
        self.knowledge.inform(studies, &tested, &self.proportions.table.columns, &self.parts);
    }
}
