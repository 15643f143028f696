//! Chances too small for random sets to show.
//!
//! At a given score, the log chance is nearly a straight line in the set's size. So ladders are climbed only
//! for sizes a quarter apart, and the sets between them are interpolated.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;

use super::EnrichOptions;
use super::ladder::{POPULATION, log_chances};
use super::walk::Ranking;
use crate::order::Order;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::random::stream;
use crate::stats::special::trigamma;

/// P-values below this are reported as this.
pub const SMALLEST_P: f64 = 1e-50;

/// A score to be reached by a ladder, the set that asks for it, and the ladder's weight in that set's chance.
type Wanted = (f64, usize, f64);

/// The standard error of log2 of a chance found by a ladder.
pub fn log2_error(chance: f64) -> f64 {
    let per_level = trigamma((POPULATION + 1) as f64 / 2.0) - trigamma((POPULATION + 1) as f64);
    ((1.0 - chance.log2()).floor() * per_level).sqrt() / LN_2
}

/// The sizes with a ladder either side of `size`, and the weight of each.
fn neighbours(size: usize, genes: usize) -> Vec<(usize, f64)> {
    let (mut low, mut high) = (1, 1);
    while high < size {
        (low, high) = (high, high + if high < 16 { 1 } else { high / 4 });
    }
    if high == size || high > genes / 2 {
        return vec![(size, 1.0)];
    }
    let share = (size - low) as f64 / (high - low) as f64;
    vec![(low, 1.0 - share), (high, share)]
}

/// For each size and score, the chance that a random set of that size scores as far out on that side.
pub fn chances(
    ranking: &Ranking,
    sets: &[(usize, f64)],
    options: &EnrichOptions,
    progress: &Progress,
) -> Result<Vec<f64>, Cancelled> {
    let mut ladders = BTreeMap::<_, Vec<_>>::new();
    for (set, &(size, score)) in sets.iter().enumerate() {
        for (size, share) in neighbours(size, ranking.hits.len()) {
            ladders.entry((size, score < 0.0)).or_default().push((score.abs(), set, share));
        }
    }
    ladders.values_mut().for_each(|wanted| wanted.order_by(|a, b| a.0.total_cmp(&b.0)));
    let work: usize = ladders.keys().map(|(size, _)| size).sum();
    // Deep enough that a set just above the smallest p-value has both of its neighbours.
    let (reversed, floor) = (ranking.reversed_hits(), 1.25 * SMALLEST_P.ln());
    let climb = |(&(size, downwards), wanted): (&(usize, bool), &Vec<Wanted>)| {
        let hits = if downwards { &reversed } else { &ranking.hits };
        let targets: Vec<f64> = wanted.iter().map(|&(score, ..)| score).collect();
        let mut random = stream(options.seed, "gene set ladder", 2 * size + usize::from(downwards));
        let logs = log_chances(hits, size, options.ends, &targets, floor, &mut random, progress)?;
        progress.advance(size as f64 / work as f64).map(|()| logs)
    };
    let longest_first = ladders.iter().rev();
    let climbed = parallel::try_map(longest_first.clone(), || (), |(), ladder| climb(ladder))?;
    if work == 0 {
        progress.advance(1.0)?;
    }

    let mut logs = vec![0.0; sets.len()];
    for ((_, wanted), found) in longest_first.zip(climbed) {
        wanted.iter().zip(found).for_each(|(&(_, set, share), log)| logs[set] += share * log);
    }
    Ok(logs.into_iter().map(f64::exp).collect())
}
