//! Adaptive multilevel splitting (Korotkevich and others, 2021): the chance that a random set reaches a high score.
//!
//! A population of random sets loses its lower half again and again. Each time, copies of the survivors take
//! their place and are stirred while kept above the new bound, so each level about halves the probability.

use rand::RngExt;
use rand::seq::index::sample;

use super::RankingEnds;
use super::walk::{Hit, Steps, rank, score, total_weight, weight};
use crate::order::Order;
use crate::progress::{Cancelled, Progress};
use crate::stats::random::Stream;
use crate::stats::special::digamma;

pub const POPULATION: usize = 101;
/// Hits that are passed over together where the walk cannot reach the bound.
const STRIDE: usize = 8;

/// The highest point of a set's walk, and a hash of its members that orders sets of equal score.
type Key = (f64, u64);

/// For each of the ascending `targets`, the log chance that a set of `size` genes climbs that high (and, with
/// both `ends`, no lower than it climbs). The climb stops at `floor`, which higher targets then get.
pub fn log_chances(
    ranking: &[Hit],
    size: usize,
    ends: RankingEnds,
    targets: &[f64],
    floor: f64,
    random: &mut Stream,
    progress: &Progress,
) -> Result<Vec<f64>, Cancelled> {
    let mut sets: Vec<Walker> = (0..POPULATION).map(|_| Walker::random(ranking, size, random)).collect();
    let log_share = |count: usize| digamma(count as f64) - digamma(POPULATION as f64 + 1.0);
    let (mut chances, mut level) = (Vec::with_capacity(targets.len()), 0.0);
    loop {
        sets.order_by(|a, b| a.key.0.total_cmp(&b.key.0).then(a.key.1.cmp(&b.key.1)));
        let median = sets[POPULATION / 2].key;
        let below = sets.partition_point(|set| set.key < median);
        let losers = if below > 0 { below } else { sets.partition_point(|set| set.key <= median) };
        let bound = sets[losers - 1].key;

        let reached =
            targets[chances.len()..].iter().take_while(|&&target| target <= bound.0 || losers == POPULATION);
        let upwards =
            |set: &&Walker| ends != RankingEnds::Both || score(&set.hits, ranking.len(), ends) >= 0.0;
        if reached.clone().next().is_some() {
            let tops: Vec<f64> = sets.iter().filter(upwards).map(|set| set.key.0).collect();
            chances
                .extend(reached.map(|target| {
                    level + log_share(tops.iter().filter(|&top| top >= target).count().max(1))
                }));
        }
        if chances.len() == targets.len() || level < floor {
            chances.resize(targets.len(), floor);
            return Ok(chances);
        }

        level += log_share(POPULATION - losers + 1);
        let (lost, kept) = sets.split_at_mut(losers);
        lost.iter_mut().for_each(|set| set.copy(&kept[random.random_range(0..kept.len() as u32) as usize]));
        stir(lost, ranking, bound, random, progress)?;
    }
}

/// Sweeps until half as many swaps were accepted as there are members, and then as long again.
fn stir(
    sets: &mut [Walker],
    ranking: &[Hit],
    bound: Key,
    random: &mut Stream,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let size = sets[0].hits.len();
    let mut sweep = |set: &mut Walker, tries: usize| {
        progress.check().map(|()| (0..tries).filter(|_| set.try_swap(ranking, bound, random)).count())
    };
    let (batch, mut tries, mut accepted) = (size.div_ceil(10), 0, 0);
    while 2 * accepted < sets.len() * size {
        accepted += sets.iter_mut().map(|set| sweep(set, batch)).sum::<Result<usize, _>>()?;
        tries += batch;
    }
    for set in sets {
        sweep(set, tries)?;
        set.find_peak(0.0);
    }
    Ok(())
}

/// A random set.
struct Walker {
    hits: Vec<Hit>,
    steps: Steps,
    /// The score is as of the last search for the peak.
    key: Key,
    peak: Peak,
}

/// The rank at which the walk was last highest. While it is above the bound there, no search is needed.
#[derive(Clone, Copy, Default)]
struct Peak {
    rank: usize,
    /// Of the members up to that rank.
    weight: i64,
    members: usize,
}

fn hash(hit: Hit) -> u64 {
    let mixed = hit.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

impl Walker {
    fn random(ranking: &[Hit], size: usize, random: &mut Stream) -> Self {
        let mut hits: Vec<Hit> =
            sample(random, ranking.len(), size).iter().map(|rank| ranking[rank]).collect();
        hits.sort_unstable();
        let key = (0.0, hits.iter().fold(0, |all, &hit| all ^ hash(hit)));
        let mut walker = Self { steps: Steps::new(&hits, ranking.len()), hits, key, peak: Peak::default() };
        walker.find_peak(0.0);
        walker
    }

    fn copy(&mut self, other: &Self) {
        self.hits.copy_from_slice(&other.hits);
        (self.steps, self.key, self.peak) = (other.steps, other.key, other.peak);
    }

    /// Swaps a random member for a random gene, unless the set would fall to the bound.
    fn try_swap(&mut self, ranking: &[Hit], bound: Key, random: &mut Stream) -> bool {
        // Each half of one draw is scaled to its range.
        let draw: u64 = random.random();
        let from = (((draw >> 32) * self.hits.len() as u64) >> 32) as usize;
        let (old, new) =
            (self.hits[from], ranking[(((draw & 0xffff_ffff) * ranking.len() as u64) >> 32) as usize]);
        let place = self.hits.partition_point(|&hit| hit < new);
        if self.hits.get(place) == Some(&new) {
            return new == old;
        }
        let (to, before) = (place - usize::from(from < place), (self.steps, self.key, self.peak));
        self.replace(from, to, new);
        self.steps.total += weight(new) - weight(old);
        self.key.1 ^= hash(old) ^ hash(new);
        let [leaves, enters] = [old, new].map(|hit| rank(hit) <= self.peak.rank);
        self.peak.weight += i64::from(enters) * weight(new) - i64::from(leaves) * weight(old);
        self.peak.members = self.peak.members + usize::from(enters) - usize::from(leaves);

        let at_peak = self.steps.height(self.peak.weight, self.peak.rank + 1 - self.peak.members);
        let above = at_peak as f64 > bound.0 * self.steps.unit() + 1.0
            || (self.find_peak(bound.0) && self.key > bound);
        if !above {
            self.replace(to, from, old);
            (self.steps, self.key, self.peak) = before;
        }
        above
    }

    /// Removes the hit at `from`, and shifts those between so that `hit` is at `to`.
    fn replace(&mut self, from: usize, to: usize, hit: Hit) {
        let (source, destination) = if from < to { (from + 1..to + 1, from) } else { (to..from, to + 1) };
        self.hits.copy_within(source, destination);
        self.hits[to] = hit;
    }

    /// Brings the peak and the score up to date, unless the walk stays clearly below `lowest`.
    fn find_peak(&mut self, lowest: f64) -> bool {
        let (steps, mut passed) = (self.steps, 0);
        let start = (lowest * steps.unit()) as i64 - 2;
        let mut best = start;
        for (stride, hits) in self.hits.chunks(STRIDE).enumerate() {
            let (first, after) = (stride * STRIDE, passed + total_weight(hits));
            let misses = rank(hits[0]) - first;
            if steps.height(after, misses) > best {
                for (index, &hit) in (first..).zip(hits) {
                    passed += weight(hit);
                    let height = steps.height(passed, rank(hit) - index);
                    if height > best {
                        (best, self.peak) =
                            (height, Peak { rank: rank(hit), weight: passed, members: index + 1 });
                    }
                }
            } else if steps.height(steps.total, misses) <= best {
                break;
            }
            passed = after;
        }
        self.key.0 = best as f64 / steps.unit();
        best > start
    }
}
