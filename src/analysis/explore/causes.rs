//! Each gene's verdict and place, under the user's thresholds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use ts_rs::TS;

use super::{Thresholds, View};
use crate::analysis::GeneVerdict;
use crate::order::Order;
use crate::results::{Cause, CellTypeSet, Part};
use crate::study::Study;

/// The places that get a class of their own.
const NAMED_PLACES: usize = 4;
/// The share of the tissue beyond which several cell types are hardly a place.
const WIDEST_SHARE: f64 = 0.8;

#[derive(Clone, Debug, Serialize, TS)]
pub struct GeneCause {
    pub verdict: GeneVerdict,
    /// Only for a change inside cells.
    pub place: Option<String>,
    /// Whether that is a cell type, a lineage or a pair of cell types.
    pub is_narrow: bool,
    pub mix: Part,
    pub within: Part,
    pub within_fdr: f64,
    pub programme: Option<String>,
}

/// Genes with one verdict and, if they changed inside cells, one place.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct GeneClass {
    pub verdict: GeneVerdict,
    pub place: ClassPlace,
    pub genes: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ClassPlace {
    /// A cell type, a lineage or a pair of cell types.
    Named(String),
    /// Any of the rarer such places.
    Elsewhere,
    /// Or placed only in a wider set.
    NotPlaced,
}

impl View<'_> {
    pub(super) fn parts(&self, gene: usize) -> Cause {
        self.comparison.cause(self.outcome.genes.tested[gene])
    }

    /// A longer list of cell types, or one that makes up nearly all of the tissue, says little.
    pub(super) fn is_narrow(&self, set: CellTypeSet) -> bool {
        let Study { lineages, proportions, .. } = &self.comparison.study;
        let is_lineage = || lineages.0.iter().any(|own| set.members().eq(own.cell_types.iter().copied()));
        let share =
            || set.members().flat_map(|k| proportions.column(k)).sum::<f64>() / proportions.rows() as f64;
        match set.members().count() {
            1 => true,
            types => (types == 2 || is_lineage()) && share() <= WIDEST_SHARE,
        }
    }

    /// The FDR decides the verdict. A threshold on size then applies to the change that the verdict is about.
    pub fn verdict(&self, gene: usize, thresholds: &Thresholds) -> GeneVerdict {
        let (tissue, cause) = (self.comparison.tissue(self.outcome.genes.tested[gene]), self.parts(gene));
        let verdict = GeneVerdict::of(&tissue, &cause, thresholds.fdr);
        let is_large = match (verdict, cause.within.change) {
            (GeneVerdict::Cells, change) if self.is_methylation() => {
                thresholds.is_large((1.0 + change / tissue.mean_reference).log2(), change)
            }
            (GeneVerdict::Cells, change) => {
                thresholds.is_large(change, tissue.mean_reference * (change.exp2() - 1.0))
            }
            _ => thresholds.is_hit(&tissue),
        };
        if is_large { verdict } else { GeneVerdict::None }
    }

    pub(super) fn cause(&self, gene: usize, thresholds: &Thresholds) -> GeneCause {
        let (verdict, Cause { mix, within, within_fdr, cell_types, programme, .. }) =
            (self.verdict(gene, thresholds), self.parts(gene));
        let programme =
            programme.zip(self.comparison.with_causes()).map(|(at, all)| all.programmes[at].name.clone());
        let place = (verdict == GeneVerdict::Cells).then(|| self.comparison.place(cell_types));
        let is_narrow = cell_types.is_some_and(|set| self.is_narrow(set));
        GeneCause { verdict, place, is_narrow, mix, within, within_fdr, programme }
    }

    /// The classes that have genes, and each gene's number among them, from 1; 0 for a gene with no change.
    /// Places come first, the commonest first, and then the mix and the unclear.
    pub fn classes(&self, thresholds: &Thresholds) -> (Vec<GeneClass>, Vec<u8>) {
        let verdicts = Vec::from_iter((0..self.genes()).map(|gene| self.verdict(gene, thresholds)));
        let mut sizes = BTreeMap::<CellTypeSet, usize>::new();
        let inside = (0..verdicts.len()).filter(|&gene| verdicts[gene] == GeneVerdict::Cells);
        inside
            .filter_map(|gene| self.parts(gene).cell_types)
            .for_each(|set| *sizes.entry(set).or_default() += 1);
        sizes.retain(|&set, _| self.is_narrow(set));
        let narrow_place = |gene: usize| self.parts(gene).cell_types.filter(|set| sizes.contains_key(set));
        let mut named = Vec::from_iter(
            sizes.iter().map(|(&set, &size)| (Reverse(size), self.comparison.place(Some(set)), set)),
        );
        named.order_by(Ord::cmp);
        named.truncate(NAMED_PLACES);

        let places = named.iter().map(|(_, name, _)| ClassPlace::Named(name.clone()));
        let places = places.chain([ClassPlace::Elsewhere, ClassPlace::NotPlaced]);
        let unplaced =
            [GeneVerdict::Mix, GeneVerdict::Unclear].map(|verdict| (verdict, ClassPlace::NotPlaced));
        let classes = places.map(|place| (GeneVerdict::Cells, place)).chain(unplaced);
        let mut classes =
            Vec::from_iter(classes.map(|(verdict, place)| GeneClass { verdict, place, genes: 0 }));
        let position = |gene: usize| match (verdicts[gene], narrow_place(gene)) {
            (GeneVerdict::None, _) => None,
            (GeneVerdict::Cells, Some(set)) => {
                Some(named.iter().position(|own| own.2 == set).unwrap_or(named.len()))
            }
            (GeneVerdict::Cells, None) => Some(named.len() + 1),
            (GeneVerdict::Mix, _) => Some(named.len() + 2),
            (GeneVerdict::Unclear, _) => Some(named.len() + 3),
        };
        let positions = Vec::from_iter((0..verdicts.len()).map(position));
        positions.iter().flatten().for_each(|&at| classes[at].genes += 1);
        let number = |at: usize| classes[..=at].iter().filter(|class| class.genes > 0).count() as u8;
        let numbers = Vec::from_iter((0..classes.len()).map(number));
        classes.retain(|class| class.genes > 0);
        (classes, positions.into_iter().map(|at| at.map_or(0, |at| numbers[at])).collect())
    }

    /// Genes worth naming in the answer's figure: the surest changes inside cells, then the surest of the mix.
    pub fn named_causes(&self, most: usize, thresholds: &Thresholds) -> Vec<(usize, String)> {
        let surest = |verdict: GeneVerdict, most: usize| {
            let key =
                |gene| (self.verdict(gene, thresholds) == verdict).then(|| self.sureness(gene, verdict));
            self.best(most, &key)
        };
        let of_mix = surest(GeneVerdict::Mix, most / 3);
        let genes = surest(GeneVerdict::Cells, most - of_mix.len()).into_iter().chain(of_mix);
        genes.map(|gene| (gene, self.label(gene).to_owned())).collect()
    }

    /// A key that is small for a sure verdict. Posterior chances tie at zero, and then the tissue's test decides.
    pub(super) fn sureness(&self, gene: usize, verdict: GeneVerdict) -> [f64; 2] {
        let p_value = self.comparison.tissue(self.outcome.genes.tested[gene]).p_value;
        [if verdict == GeneVerdict::Cells { self.parts(gene).within_fdr } else { 1.0 + p_value }, p_value]
    }
}
