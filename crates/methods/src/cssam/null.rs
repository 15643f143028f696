//! One cell type's observed scores against those of the permutations, which are counted and not kept.

use super::FdrRule;
use super::scores::Scores;

/// Scores this close are tied: a permutation can repeat the real split of the samples.
const TIED: f64 = 1.0 - 1e-9;

pub struct Null {
    observed: Vec<f64>,
    rule: FdrRule,
    /// The largest observed size, where the last of the equally spaced cuts is.
    largest: f64,
    permutations: u32,
    /// For each gene, the permutations in which its own score was at least as large.
    as_large: Vec<u32>,
    /// The permuted scores by the number of cuts that they exceed.
    histogram: Vec<u64>,
    scratch: [Vec<f64>; 2],
}

impl Null {
    /// Takes the observed scores from the first labelling of `scores`.
    pub fn new(scores: &Scores, cell_type: usize, rule: FdrRule) -> Self {
        let [mut observed, mut spare] = [(); 2].map(|()| vec![0.0; scores.genes()]);
        scores.statistics(0, cell_type, &mut spare, &mut observed);
        let largest = observed.iter().fold(f64::MIN_POSITIVE, |largest, score| score.abs().max(largest));
        let cuts = if rule == FdrRule::Fine { 10_000 } else { 100 };
        let (as_large, histogram) = (vec![0; observed.len()], vec![0; cuts + 1]);
        Self {
            observed,
            rule,
            largest,
            permutations: 0,
            as_large,
            histogram,
            scratch: [spare.clone(), spare],
        }
    }

    pub fn add(&mut self, scores: &Scores, labelling: usize, cell_type: usize) {
        let [permuted, spare] = &mut self.scratch;
        scores.statistics(labelling, cell_type, spare, permuted);
        self.permutations += 1;
        for ((count, permuted), observed) in self.as_large.iter_mut().zip(&*permuted).zip(&self.observed) {
            *count += u32::from(permuted.abs() >= TIED * observed.abs());
        }
        tally(permuted, self.largest, &mut self.histogram);
    }

    /// Each gene's statistic, p-value and FDR.
    pub fn tests(&self) -> impl Iterator<Item = (f64, f64, f64)> {
        let rates = self.rates();
        self.observed.iter().zip(&self.as_large).map(move |(&score, &as_large)| {
            let cut = (score.abs() / self.largest * (rates.len() - 1) as f64) as usize;
            (score, f64::from(as_large + 1) / f64::from(self.permutations + 1), rates[cut])
        })
    }

    /// The FDR of calling the scores above each cut, or above any lower cut if that is less.
    fn rates(&self) -> Vec<f64> {
        let mut observed = vec![0; self.histogram.len()];
        tally(&self.observed, self.largest, &mut observed);
        let (mut called, mut by_chance) = (observed.iter().sum::<u64>(), self.histogram.iter().sum::<u64>());
        let (own, mut lowest) = (f64::from(self.rule == FdrRule::Fine), 1.0_f64);
        let rate = |cut: usize| {
            (called, by_chance) = (called - observed[cut], by_chance - self.histogram[cut]);
            // With no calls this is not a number, or infinite, and `min` passes over it.
            lowest =
                lowest.min((by_chance as f64 / called as f64 + own) / (f64::from(self.permutations) + own));
            lowest
        };
        (0..self.histogram.len() - 1).map(rate).collect()
    }
}

/// Counts `scores` by how many of the cuts from 0 to `largest` their size exceeds.
fn tally(scores: &[f64], largest: f64, histogram: &mut [u64]) {
    let cuts = histogram.len() - 1;
    let steps = (cuts - 1) as f64 / largest;
    // Rounds up, except that a size within rounding of a cut does not exceed it.
    let exceeded = |score: f64| ((score.abs() * steps + TIED) as u32 as usize).min(cuts);
    scores.iter().for_each(|&score| histogram[exceeded(score)] += 1);
}
