//! Pre-ranked gene set enrichment analysis (Subramanian and others, 2005), against sets of random genes.

use std::f64::consts::LN_2;

use rand::seq::index::sample;
use serde::Serialize;
use ts_rs::TS;

use super::tail::{self, SMALLEST_P};
use super::walk::{Hit, Ranking, leading_edge, rank, score};
use super::{EnrichError, EnrichOptions, MatchedSets, RankingEnds, SetCoverage, ensure};
use crate::notice::{Notice, count};
use crate::order::Order;
use crate::parallel::map_blocks;
use crate::progress::{Cancelled, Progress};
use crate::stats::benjamini_hochberg;
use crate::stats::random::stream;
use crate::stats::special::trigamma;

/// With fewer random sets as extreme as this, a ladder gives the more precise p-value.
const FEW_AS_EXTREME: u32 = 24;
/// With fewer random sets on its side than this, a score cannot be judged.
const FEW_ON_SIDE: u32 = 10;

/// NaN stands for no value.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct SetScore {
    /// The set's position in [`super::GeneSets::sets`].
    pub index: usize,
    pub set: String,
    pub description: String,
    /// The set's genes that have a score.
    pub size: usize,
    /// The enrichment score: positive if the set's genes gather at the top.
    pub es: f64,
    /// The score over the mean of random sets' scores of the same sign.
    pub nes: f64,
    pub p_value: f64,
    pub fdr: f64,
    /// The standard error of log2 of the p-value; none if that is only a bound.
    pub log2_error: f64,
    /// The genes that make the score, strongest first.
    pub leading_edge: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Gsea {
    /// Smallest p-value first.
    pub sets: Vec<SetScore>,
    pub ranked: usize,
    pub coverage: SetCoverage,
    pub notices: Vec<Notice>,
}

/// Tests every set. There is a score for each gene of `matched`, NaN if it was not tested.
pub fn gsea(
    matched: &MatchedSets,
    scores: &[f64],
    options: &EnrichOptions,
    progress: &Progress,
) -> Result<Gsea, EnrichError> {
    options.check()?;
    let ranking = Ranking::new(&matched.genes, scores, options.weight);
    let (ranked, mut notices) = (ranking.genes.len(), matched.notices.clone());
    check_scores(&ranking, scores, options.ends, &mut notices)?;
    let observe = |(index, ranks): (usize, Vec<u32>)| {
        let (hits, set) = (ranking.hits_at(&ranks), &matched.sets.sets[index]);
        let es = score(&hits, ranked, options.ends);
        let name = |hit: Hit| matched.genes[ranking.genes[rank(hit)]].to_owned();
        SetScore {
            index,
            set: set.name.clone(),
            description: set.description.clone(),
            size: hits.len(),
            es,
            nes: f64::NAN,
            p_value: f64::NAN,
            fdr: f64::NAN,
            log2_error: f64::NAN,
            leading_edge: leading_edge(&hits, ranked, es).into_iter().map(name).collect(),
        }
    };
    let testable = matched.testable(ranked, |gene| ranking.ranks[gene], options, &mut notices)?;
    let mut sets: Vec<SetScore> = testable.into_iter().map(observe).collect();
    sets.order_by_key(|set| set.size);

    let tallies = compare_with_random_sets(&ranking, &sets, options, &progress.part(0.15))?;
    let draws = f64::from(options.permutations) + 1.0;
    let mut extreme = Vec::new();
    for (set, tally) in sets.iter_mut().zip(tallies).filter(|(_, tally)| tally.on_side >= FEW_ON_SIDE) {
        let (on_side, as_extreme) = (f64::from(tally.on_side), f64::from(tally.as_extreme));
        set.nes = if set.es == 0.0 { 0.0 } else { set.es * on_side / tally.sizes };
        set.p_value = (as_extreme + 1.0) / (on_side + 1.0);
        set.log2_error = (trigamma(as_extreme + 1.0) - trigamma(draws)).sqrt() / LN_2;
        if tally.as_extreme < FEW_AS_EXTREME {
            extreme.push((set, (on_side + 1.0) / draws));
        }
    }
    let wanted: Vec<_> = extreme.iter().map(|(set, _)| (set.size, set.es)).collect();
    for ((set, on_side), chance) in
        extreme.into_iter().zip(tail::chances(&ranking, &wanted, options, &progress.part(0.85))?)
    {
        set.p_value = (chance / on_side).clamp(SMALLEST_P, 1.0);
        set.log2_error = if set.p_value > SMALLEST_P { tail::log2_error(set.p_value) } else { f64::NAN };
    }

    finish(&mut sets, &mut notices);
    Ok(Gsea { sets, ranked, coverage: matched.coverage.clone(), notices })
}

fn check_scores(
    ranking: &Ranking,
    scores: &[f64],
    ends: RankingEnds,
    notices: &mut Vec<Notice>,
) -> Result<(), EnrichError> {
    let ranked: Vec<f64> = ranking.genes.iter().map(|&gene| scores[gene]).collect();
    ensure(ranked.first() != ranked.last(), || {
        "the genes' scores are all equal or missing, so there is no ranking to test".to_owned()
    })?;
    if ends == RankingEnds::Both && (ranked[0] <= 0.0 || ranked[ranked.len() - 1] >= 0.0) {
        notices.push(Notice::warning(
            "All scores have one sign, so a test of one end of the ranking suits them better.",
        ));
    }
    let infinite = ranked.iter().filter(|score| score.is_infinite()).count();
    if infinite > 0 {
        notices.push(Notice::repair(format!(
            "Gave {} the weight of the largest finite one.",
            count(infinite, "infinite score")
        )));
    }
    Ok(())
}

/// Adjusts the p-values, sorts the sets and explains what is missing.
fn finish(sets: &mut [SetScore], notices: &mut Vec<Notice>) {
    let rates = benjamini_hochberg(&sets.iter().map(|set| set.p_value).collect::<Vec<_>>());
    sets.iter_mut().zip(rates).for_each(|(set, fdr)| set.fdr = fdr);
    sets.order_by(|a, b| {
        a.p_value.total_cmp(&b.p_value).then(b.nes.abs().total_cmp(&a.nes.abs())).then(a.index.cmp(&b.index))
    });
    let unjudged = sets.iter().filter(|set| set.p_value.is_nan()).count();
    if unjudged > 0 {
        notices.push(Notice::warning(format!(
            "There is no p-value for {}, as hardly any random set leans the same way; use more permutations.",
            count(unjudged, "set")
        )));
    }
}

/// The random sets whose score has the sign of one set's.
#[derive(Clone, Copy, Default)]
struct Tally {
    on_side: u32,
    as_extreme: u32,
    /// The sum of their absolute scores.
    sizes: f64,
}

/// `sets` are in order of size. One draw serves them all: its first genes are a random set of each size.
fn compare_with_random_sets(
    ranking: &Ranking,
    sets: &[SetScore],
    options: &EnrichOptions,
    progress: &Progress,
) -> Result<Vec<Tally>, Cancelled> {
    let (genes, draws, largest) =
        (ranking.hits.len(), options.permutations as usize, sets[sets.len() - 1].size);
    let scratch = || Vec::with_capacity(largest);
    let blocks = map_blocks(draws, draws.div_ceil(32), progress, scratch, |hits: &mut Vec<Hit>, draws| {
        let mut tallies = vec![Tally::default(); sets.len()];
        for draw in draws.take_while(|_| progress.check().is_ok()) {
            let mut drawn =
                sample(&mut stream(options.seed, "random gene set", draw), genes, largest).into_iter();
            let mut random_score = f64::NAN;
            hits.clear();
            for (set, tally) in sets.iter().zip(&mut tallies) {
                if hits.len() < set.size {
                    for hit in drawn.by_ref().take(set.size - hits.len()).map(|rank| ranking.hits[rank]) {
                        hits.insert(hits.partition_point(|&other| other < hit), hit);
                    }
                    random_score = score(hits, genes, options.ends);
                }
                let downwards = set.es < 0.0 || options.ends == RankingEnds::Bottom;
                let outwards = if downwards { -random_score } else { random_score };
                tally.on_side += u32::from(outwards >= 0.0);
                tally.as_extreme += u32::from(outwards >= set.es.abs());
                tally.sizes += outwards.max(0.0);
            }
        }
        tallies
    })?;
    let add = |sum: Tally, part: Tally| Tally {
        on_side: sum.on_side + part.on_side,
        as_extreme: sum.as_extreme + part.as_extreme,
        sizes: sum.sizes + part.sizes,
    };
    Ok((0..sets.len()).map(|set| blocks.iter().map(|block| block[set]).fold(Tally::default(), add)).collect())
}
