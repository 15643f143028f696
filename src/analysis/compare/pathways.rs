//! Gene sets tested on one method's results, or on the consensus, cell type by cell type.

use std::collections::HashSet;

use serde::Deserialize;
use ts_rs::TS;

use super::calls::{Calls, Scope};
use super::{Gene, PathwayRow, comparison_at, fit_of, missing};
use crate::analysis::evidence::median_of;
use crate::analysis::{AnalysisError, Session, Timed};
use crate::enrich::{
    EnrichError, EnrichOptions, GeneSets, MatchedSets, RankingEnds, gsea, over_representation,
};
use crate::genes::{GeneMap, needs_map};
use crate::io::Source;
use crate::methods::Method;
use crate::notice::{Notice, list};
use crate::order::Order;
use crate::progress::Progress;
use crate::stats::random::order_by_id;
use crate::study::dataset::DataError;

/// The root of `-log p` grows like a z-score, so no single gene outweighs the rest of its set.
const EVIDENCE_WEIGHT: f64 = 0.5;
const NO_HITS: &str = "there are no such hits; loosen the threshold, or look among all genes, ranked";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PathwayTest {
    /// GSEA on every tested gene.
    Ranking,
    /// Over-representation among the calls.
    Calls,
    Rises,
    Falls,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PathwayQuestion {
    pub scope: Scope,
    /// None for the consensus of all.
    pub method: Option<Method>,
    /// How many methods make a consensus call.
    pub least: usize,
    pub test: PathwayTest,
    pub min_size: u32,
    pub max_size: u32,
}

/// Every set's result in every tested cell type, with what it takes to draw any of them.
pub struct Pathways {
    pub(super) sets: GeneSets,
    pub(super) genes: Vec<String>,
    pub(super) map: Option<&'static GeneMap>,
    pub(super) options: EnrichOptions,
    pub(super) test: PathwayTest,
    pub(super) cell_types: Vec<TestedCellType>,
    /// Smallest p-value first.
    pub(super) rows: Vec<PathwayRow>,
    pub(super) notices: Vec<Notice>,
    pub(super) seconds: f64,
}

pub(super) struct TestedCellType {
    pub name: String,
    /// Each gene's signed evidence; NaN if it was not tested.
    pub scores: Vec<f64>,
}

impl From<EnrichError> for AnalysisError {
    fn from(error: EnrichError) -> Self {
        match error {
            EnrichError::Cancelled(cancelled) => cancelled.into(),
            EnrichError::Unsuitable(problem) => Self::Recipe(problem),
        }
    }
}

impl Session {
    /// Tests the sets of a GMT file on the latest results.
    pub fn pathways(
        &self,
        gmt: &dyn Source,
        question: &PathwayQuestion,
        progress: &Progress,
    ) -> Result<Pathways, AnalysisError> {
        let outcome = self.outcome().ok_or_else(|| missing("genes to test"))?;
        let calls = match question.method {
            Some(method) => {
                let fit = fit_of(comparison_at(outcome, question.scope.comparison)?, method)?;
                Calls::of(outcome, vec![fit], &Scope { top: false, ..question.scope })?
            }
            None => Calls::of_all(outcome, &question.scope)?,
        };
        if !calls.signed && matches!(question.test, PathwayTest::Rises | PathwayTest::Falls) {
            return Err(missing("direction, as all groups were tested at once; test all the hits instead"));
        }
        let sets = GeneSets::read(gmt, &self.host.limits, &progress.part(0.02)).map_err(DataError::from)?;
        let genes = names_for(&sets, &calls.genes);
        let map = match needs_map(texts(&genes), texts(&sets.genes)) {
            true => Some(self.needed_gene_map()?),
            false => None,
        };
        let options = EnrichOptions {
            min_size: question.min_size,
            max_size: Some(question.max_size),
            ends: if calls.signed { RankingEnds::Both } else { RankingEnds::Top },
            weight: EVIDENCE_WEIGHT,
            ..EnrichOptions::default()
        };
        let (cell_types, rows, notices, test) = (Vec::new(), Vec::new(), Vec::new(), question.test);
        let mut pathways =
            Pathways { sets, genes, map, options, test, cell_types, rows, notices, seconds: 0.0 };
        let least = question.least.clamp(1, calls.fits.len());
        let Timed { seconds, .. } =
            self.host.time(|| pathways.test_all(&calls, least, &progress.part(0.98)))?;
        Ok(Pathways { seconds, ..pathways })
    }
}

impl Pathways {
    /// A cell type that cannot be tested is left out, with the reason, unless none can.
    fn test_all(&mut self, calls: &Calls, least: usize, progress: &Progress) -> Result<(), AnalysisError> {
        let matched = MatchedSets::new(&self.sets, texts(&self.genes), self.map)?;
        let progress = progress.part(1.0 / calls.chosen.len() as f64);
        let (mut refusals, mut notices) = (Vec::<(String, Vec<&str>)>::new(), Vec::new());
        for cell_type in calls.chosen.clone() {
            let (name, scores) = (&calls.cell_types[cell_type], calls.median_evidence(cell_type));
            progress.stage(name);
            let tested = if self.test == PathwayTest::Ranking {
                gsea(&matched, &scores, &self.options, &progress).map(|found| {
                    self.rows.extend(found.sets.into_iter().map(|set| PathwayRow::of_score(name, set)));
                    found.notices
                })
            } else {
                progress.advance(1.0)?;
                let chosen = calls.chosen_genes(cell_type, &scores, least, self.test);
                let found = match chosen.contains(&Some(true)) {
                    true => over_representation(&matched, &chosen, &self.options),
                    false => Err(EnrichError::Unsuitable(NO_HITS.to_owned())),
                };
                found.map(|found| {
                    self.rows.extend(found.sets.into_iter().map(|set| PathwayRow::of_overlap(name, set)));
                    found.notices
                })
            };
            match tested {
                Ok(own) => {
                    notices.extend(own);
                    self.cell_types.push(TestedCellType { name: name.clone(), scores });
                }
                Err(EnrichError::Unsuitable(reason)) => {
                    match refusals.iter_mut().find(|(other, _)| *other == reason) {
                        Some((_, names)) => names.push(name),
                        None => refusals.push((reason, vec![name])),
                    }
                }
                Err(cancelled) => return Err(cancelled.into()),
            }
        }
        if self.cell_types.is_empty() {
            return Err(AnalysisError::Recipe(refusals.swap_remove(0).0));
        }
        let left_out = |(reason, names)| Notice::info(format!("Not tested in {}: {reason}.", list(names)));
        for notice in notices.into_iter().chain(refusals.into_iter().map(left_out)) {
            self.notices.extend((!self.notices.contains(&notice)).then_some(notice));
        }
        // A missing p-value counts as the largest.
        self.rows.order_by(|a, b| a.p_value.min(2.0).total_cmp(&b.p_value.min(2.0)));
        Ok(())
    }
}

impl Calls<'_> {
    fn median_evidence(&self, cell_type: usize) -> Vec<f64> {
        let mut space = Vec::new();
        let of_row = |row| median_of(self.evidence.iter().map(|evidence| evidence.at(row)), &mut space);
        self.rows_of(cell_type).map(of_row).collect()
    }

    /// Whether each gene is called; None if it was not tested.
    fn chosen_genes(
        &self,
        cell_type: usize,
        scores: &[f64],
        least: usize,
        test: PathwayTest,
    ) -> Vec<Option<bool>> {
        let chosen = |(row, score): (usize, &f64)| {
            let votes = self.votes[row];
            let unwanted = if votes.falls() { PathwayTest::Rises } else { PathwayTest::Falls };
            (!score.is_nan()).then_some(votes.support() >= least && test != unwanted)
        };
        self.rows_of(cell_type).zip(scores).map(chosen).collect()
    }
}

pub(super) fn texts(names: &[String]) -> impl Iterator<Item = &str> {
    names.iter().map(String::as_str)
}

/// The genes' symbols if the sets hold symbols, else their ids. A repeated symbol goes to the first id.
fn names_for(sets: &GeneSets, genes: &[Gene]) -> Vec<String> {
    let mut names: Vec<String> = genes.iter().map(|gene| gene.id.to_owned()).collect();
    if !needs_map(genes.iter().map(|gene| gene.name()), texts(&sets.genes)) {
        let mut taken = HashSet::new();
        for gene in order_by_id(&names) {
            if let Some(symbol) = genes[gene].symbol.filter(|&symbol| taken.insert(symbol)) {
                symbol.clone_into(&mut names[gene]);
            }
        }
    }
    names
}
