//! The walk down a ranking: up by a member's share of the set's weight, and down a little at every other gene.
//!
//! Weights are whole numbers, so heights are exact and equal scores tie exactly.

use rand::RngExt;

use super::RankingEnds;
use crate::stats::random::stream;

/// A gene's rank in the high half and its weight in the low half. Hits sort by rank, and adding them adds weights.
pub type Hit = u64;

pub fn rank(hit: Hit) -> usize {
    (hit >> 32) as usize
}

pub fn weight(hit: Hit) -> i64 {
    i64::from(hit as u32)
}

pub fn total_weight(hits: &[Hit]) -> i64 {
    weight(hits.iter().fold(0, |sum, &hit| sum.wrapping_add(hit)))
}

/// The genes that have a score, highest first.
pub struct Ranking {
    pub genes: Vec<usize>,
    pub hits: Vec<Hit>,
    /// For each gene, scored or not.
    pub ranks: Vec<Option<u32>>,
}

impl Ranking {
    pub fn new(names: &[&str], scores: &[f64], power: f64) -> Self {
        assert_eq!(names.len(), scores.len(), "a score for each gene");
        // Ties are shuffled by name: file order would matter, and alphabetical order would gather gene families.
        let tie_break = |gene: usize| stream(0, names[gene], 0).random::<u64>();
        let mut genes: Vec<usize> = (0..scores.len()).filter(|&gene| !scores[gene].is_nan()).collect();
        genes.sort_by_cached_key(|&gene| tie_break(gene));
        genes.sort_by(|&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)));

        let finite = scores.iter().map(|score| score.abs()).filter(|size| size.is_finite());
        let largest = finite.fold(f64::MIN_POSITIVE, f64::max).min(1e100);
        let sizes: Vec<f64> = genes.iter().map(|&gene| scores[gene].abs().min(largest).powf(power)).collect();
        let scale = f64::from(1 << 30) / sizes.iter().sum::<f64>();
        let scale = if scale >= 1.0 { scale.floor().min(1e300) } else { scale };
        // At least 1, so that a set whose scores are all zero weighs its genes equally.
        let hits = (0..)
            .zip(sizes)
            .map(|(rank, size): (u64, f64)| rank << 32 | ((size * scale).round() as u64).max(1))
            .collect();
        let mut ranks = vec![None; scores.len()];
        (0..).zip(&genes).for_each(|(rank, &gene)| ranks[gene] = Some(rank));
        Self { genes, hits, ranks }
    }

    pub fn hits_at(&self, ranks: &[u32]) -> Vec<Hit> {
        ranks.iter().map(|&rank| self.hits[rank as usize]).collect()
    }

    /// The hits of the same ranking read from the bottom.
    pub fn reversed_hits(&self) -> Vec<Hit> {
        (0..)
            .zip(self.hits.iter().rev())
            .map(|(rank, &hit): (u64, _)| rank << 32 | weight(hit) as u64)
            .collect()
    }
}

/// The sizes of one set's steps, in units that make them whole.
#[derive(Clone, Copy)]
pub struct Steps {
    pub others: i64,
    pub total: i64,
}

impl Steps {
    pub fn new(hits: &[Hit], genes: usize) -> Self {
        Self { others: (genes - hits.len()) as i64, total: total_weight(hits) }
    }

    /// The height after members of this much weight, and this many other genes.
    #[inline]
    pub fn height(self, weight: i64, misses: usize) -> i64 {
        weight * self.others - misses as i64 * self.total
    }

    /// The height that is a score of 1.
    pub fn unit(self) -> f64 {
        (self.others * self.total) as f64
    }

    /// The heights just before and just after each of the sorted `hits`.
    #[inline]
    pub fn heights(self, hits: &[Hit]) -> impl Iterator<Item = (i64, i64)> {
        let mut passed = 0;
        hits.iter().enumerate().map(move |(index, &hit)| {
            let before = self.height(passed, rank(hit) - index);
            passed += weight(hit);
            (before, before + weight(hit) * self.others)
        })
    }
}

/// The enrichment score of the sorted `hits` among `genes` genes.
pub fn score(hits: &[Hit], genes: usize, ends: RankingEnds) -> f64 {
    let steps = Steps::new(hits, genes);
    let (lowest, highest) =
        steps.heights(hits).fold((0, 0), |(low, high), (before, after)| (before.min(low), after.max(high)));
    let height = match ends {
        RankingEnds::Both if highest == -lowest => 0,
        RankingEnds::Both if highest > -lowest => highest,
        RankingEnds::Top => highest,
        RankingEnds::Both | RankingEnds::Bottom => lowest,
    };
    height as f64 / steps.unit()
}

/// The hits on the way to the walk's extreme, outermost first.
pub fn leading_edge(hits: &[Hit], genes: usize, score: f64) -> Vec<Hit> {
    let steps = Steps::new(hits, genes);
    let reaches = |height: i64| height as f64 / steps.unit() == score;
    match steps.heights(hits).position(|(before, after)| reaches(if score > 0.0 { after } else { before })) {
        Some(peak) if score > 0.0 => hits[..=peak].to_vec(),
        Some(trough) if score < 0.0 => hits[trough..].iter().rev().copied().collect(),
        _ => Vec::new(),
    }
}
