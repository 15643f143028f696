//! Gene sets in terms of the genes that were tested.

use serde::Serialize;
use ts_rs::TS;

use super::{EnrichError, EnrichOptions, GeneSets, ensure};
use crate::genes::{GeneIndex, GeneMap, IdKind, Species};
use crate::notice::{Notice, count, list};

/// Below this share on both sides, the ids are probably of different kinds or species.
const POOR_MATCH: f64 = 0.3;

/// How far the ids of the sets and of the tested genes meet.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct SetCoverage {
    /// Distinct ids in the sets, and those of them that were found.
    pub set_genes: usize,
    pub set_genes_found: usize,
    /// Tested genes, and those of them that are in some set.
    pub tested_genes: usize,
    pub tested_genes_found: usize,
}

pub struct MatchedSets<'a> {
    pub(super) sets: &'a GeneSets,
    pub genes: Vec<&'a str>,
    /// For each of the sets' ids, its position among `genes`.
    positions: Vec<Option<u32>>,
    pub coverage: SetCoverage,
    pub notices: Vec<Notice>,
}

/// The sets of testable size, by their position in [`GeneSets::sets`], with their members.
pub(super) type Members = Vec<(usize, Vec<u32>)>;

impl<'a> MatchedSets<'a> {
    /// Ensembl versions and letter case are ignored; with `map`, ids of different kinds and orthologues meet too.
    pub fn new(
        sets: &'a GeneSets,
        genes: impl IntoIterator<Item = &'a str>,
        map: Option<&GeneMap>,
    ) -> Result<Self, EnrichError> {
        let genes: Vec<&str> = genes.into_iter().collect();
        let index = GeneIndex::new(genes.iter().copied(), map);
        let positions: Vec<_> =
            sets.genes.iter().map(|id| index.find(id).map(|position| position as u32)).collect();
        let coverage = SetCoverage {
            set_genes: positions.len(),
            set_genes_found: positions.iter().flatten().count(),
            tested_genes: genes.len(),
            tested_genes_found: distinct(positions.iter().flatten().copied()).len(),
        };
        let file = &sets.file;
        let advice = format!(
            "its ids look like {} and the tested ones like {}; use sets of the same species and kind of id",
            list(sets.genes.iter().take(3)),
            list(genes.iter().take(3))
        );
        ensure(coverage.set_genes_found > 0, || format!("{file} has none of the tested genes: {advice}"))?;
        let of_sets = coverage.set_genes_found as f64 / coverage.set_genes as f64;
        let of_tested = coverage.tested_genes_found as f64 / coverage.tested_genes as f64;
        let found = format!(
            "{:.0}% of the {} in {file} were found, and they are {:.0}% of the {}",
            100.0 * of_sets,
            count(coverage.set_genes, "gene"),
            100.0 * of_tested,
            count(coverage.tested_genes, "tested gene")
        );
        let mut notices = sets.notices.clone();
        let [own, tested] =
            [IdKind::of(sets.genes.iter().map(String::as_str)), IdKind::of(genes.iter().copied())];
        notices.extend(Species::borrowing(file, own.species(), tested.species()).filter(|_| map.is_some()));
        notices.push(if of_sets.max(of_tested) < POOR_MATCH {
            Notice::warning(format!("Only {found}: {advice}."))
        } else {
            Notice::info(format!("{found}."))
        });
        Ok(Self { sets, genes, positions, coverage, notices })
    }

    /// One set's members in ascending order, each as `number` of its gene; genes without one are left out.
    pub(super) fn members(&self, set: usize, number: impl Fn(usize) -> Option<u32>) -> Vec<u32> {
        let members = self.sets.sets[set].members.iter();
        distinct(members.filter_map(|&id| number(self.positions[id as usize]? as usize)))
    }

    /// The sets within the size limits, when `number` numbers `universe` genes. Says how many are not.
    pub(super) fn testable(
        &self,
        universe: usize,
        number: impl Fn(usize) -> Option<u32>,
        options: &EnrichOptions,
        notices: &mut Vec<Notice>,
    ) -> Result<Members, EnrichError> {
        let smallest = options.min_size.max(1) as usize;
        let largest = (options.max_size.unwrap_or(u32::MAX) as usize).min(universe.saturating_sub(1));
        let all = (0..self.sets.sets.len()).map(|set| (set, self.members(set, &number)));
        let kept: Members =
            all.filter(|(_, members)| (smallest..=largest).contains(&members.len())).collect();
        let limits = format!("from {smallest} to {largest} of the tested genes");
        ensure(!kept.is_empty(), || {
            format!("no set in {} has {limits}; widen the size limits or use other sets", self.sets.file)
        })?;
        if kept.len() < self.sets.sets.len() {
            notices.push(Notice::info(format!(
                "Left out {}; a set needs {limits}.",
                count(self.sets.sets.len() - kept.len(), "set")
            )));
        }
        Ok(kept)
    }
}

fn distinct(values: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut values: Vec<u32> = values.collect();
    values.sort_unstable();
    values.dedup();
    values
}
