//! Searches many genes side by side, so that their patterns fill the lanes.

use super::Search;
use crate::batch::Lanes;
use crate::evidence::Skew;
use crate::gene::Gene;
use crate::layout::Layout;
use crate::linalg::Matrix;
use crate::linalg::vectors::{MOST_LANES, Vectors};
use crate::mode::Task;
use crate::patterns::Pattern;

/// How far a search goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    NoChange,
    /// Unlikely single changes are guessed. Their small errors would add up in priors that were learned from them.
    Likely,
    Full,
}

pub struct Searcher {
    /// A gene's place, and one of its search's proposals.
    proposed: Vec<(usize, usize)>,
    /// A row for each lane.
    starts: Matrix,
    gradients: Matrix,
    skew: Skew,
}

impl Searcher {
    pub fn new(vectors: Vectors, layout: &Layout) -> Self {
        let [starts, gradients] = [(); 2].map(|()| Matrix::zeros(MOST_LANES, 2 * layout.types()));
        Self { proposed: Vec::new(), starts, gradients, skew: Skew::new(vectors, layout) }
    }

    /// Fits no change, and then the likely patterns, size by size.
    pub fn run(&mut self, lanes: &mut dyn Lanes, genes: &[Gene], searches: &mut [Search], reach: Reach) {
        self.fit(lanes, genes, searches, &|search, _| search.begin(reach != Reach::NoChange));
        if reach == Reach::Likely {
            self.fit(lanes, genes, searches, &Search::propose_single);
        }
        if reach != Reach::NoChange {
            while self.fit(lanes, genes, searches, &Search::propose_larger) {}
            self.fit(lanes, genes, searches, &Search::propose_whole_tissue);
            searches[..genes.len()].iter_mut().for_each(Search::end);
        }
    }

    /// Fits the patterns that are proposed, which must all be of one size. False if there are none.
    pub(super) fn fit(
        &mut self,
        lanes: &mut dyn Lanes,
        genes: &[Gene],
        searches: &mut [Search],
        propose: &dyn Fn(&mut Search, &Gene),
    ) -> bool {
        let Self { proposed, starts, gradients, skew } = self;
        proposed.clear();
        for (place, (search, gene)) in searches.iter_mut().zip(genes).enumerate() {
            propose(search, gene);
            proposed.extend((0..search.proposals.len()).map(|proposal| (place, proposal)));
        }
        for batch in proposed.chunks(lanes.count()) {
            let mut patterns = [Pattern::NONE; MOST_LANES];
            for (lane, &(place, proposal)) in batch.iter().enumerate() {
                patterns[lane] = searches[place].start(&genes[place], proposal, starts.row_mut(lane));
            }
            let task = |lane: usize| {
                let gene = &genes[batch[lane.min(batch.len() - 1)].0];
                Task { gene, pattern: patterns[lane], start: starts.row(lane) }
            };
            lanes.fit_patterns(&std::array::from_fn::<_, MOST_LANES, _>(task)[..batch.len()]);

            let mut corrections = [None; MOST_LANES];
            for (lane, &(place, proposal)) in batch.iter().enumerate() {
                let (search, gene) = (&mut searches[place], &genes[place]);
                if search.admit(gene, proposal, |levels, changes| lanes.read_pattern(lane, levels, changes)) {
                    let candidate = search.candidates.len() - 1;
                    let correction = skew.correction(gene, search.levels(candidate), gradients.row_mut(lane));
                    corrections[lane] = Some((candidate, correction));
                }
            }
            if corrections.iter().any(Option::is_some) {
                for ((&(place, _), correction), regained) in
                    batch.iter().zip(corrections).zip(lanes.gain_from(gradients))
                {
                    if let Some((candidate, correction)) = correction {
                        searches[place].correct(&genes[place], candidate, correction, regained);
                    }
                }
            }
        }
        searches[..genes.len()].iter_mut().for_each(Search::conclude);
        !proposed.is_empty()
    }
}
