//! Programmes: changed genes that also move together within the groups, and so are one finding.
//!
//! The genes likeliest to have changed suggest them. Their genes are then chosen from all genes by correlation within
//! the groups alone, so that the count of their hits is not of genes picked for being hits.

mod clusters;
mod leading;

use self::clusters::MOST;
pub use self::leading::Leading;
use super::cause::SURE;
use super::layout::Layout;
use super::priors::Priors;
use super::report::Posterior;
use super::shift::{Records, ShiftTest};
use crate::order::Order;
use crate::results::{Cause, CellTypeSet, Programme};
use crate::stats::tails::{critical_value, incomplete_beta, student_two_sided};
use crate::stats::{ascending_order, variance};

/// A gene belongs to a programme that explains a quarter of its variance, and more than chance does at this level.
const LEAST_CORRELATION: f64 = 0.5;
const CORRELATION_LEVEL: f64 = 0.002;
/// The strongest genes give the scores and the place. A programme needs a few, and lists no more than can be read.
const CORE: usize = 20;
const FEWEST_GENES: usize = 5;
const MOST_GENES: usize = 500;
/// Hits must gather in a programme at a level that leaves a 5% chance that any of the most programmes passes,
const GATHERING_LEVEL: f64 = 0.05 / MOST as f64;
const FEWEST_HITS: usize = 3;
/// and its scores must shift their way, given the mix, at 5% on that one side.
const SHIFT_LEVEL: f64 = 0.1;
/// A programme's genes share their errors, so together they say as much of its place as this many separate genes,
const SEPARATE_GENES: f64 = 3.0;
/// and none of them can rule a cell type out by more than this.
const LEAST_CHANCE: f64 = 0.02;

/// What the fit of all genes has found.
pub struct Findings<'a> {
    pub layout: &'a Layout,
    pub priors: &'a Priors,
    pub posteriors: &'a [Posterior],
    /// Each gene's chance of no change.
    pub none: &'a [f64],
}

impl Findings<'_> {
    /// Lists the programmes, the surest first, and marks the `causes` of the hits that rest on them. The study has
    /// this many `samples`, and a gene `is_hit` if it is called as a whole or in some cell type.
    pub fn programmes(
        &self,
        samples: usize,
        is_hit: &[bool],
        leading: Option<Programme>,
        causes: &mut [Cause],
    ) -> Vec<Programme> {
        let hits = is_hit.iter().filter(|&&is_hit| is_hit).count();
        let tests = (hits >= FEWEST_HITS)
            .then(|| Records::new(self.layout).zip(ShiftTest::by_cell_type(self.layout)));
        let Some((records, test)) = tests.flatten() else { return Vec::new() };
        let critical = critical_value(CORRELATION_LEVEL, |t| student_two_sided(t, test.df));
        let least = LEAST_CORRELATION.max(critical / (critical * critical + test.df).sqrt());
        let mut is_taken = vec![false; is_hit.len()];
        leading.iter().flat_map(|leading| &leading.genes).for_each(|gene| is_taken[gene.0] = true);
        let mut members = self.members(&self.clusters(causes, &is_taken, &test, least), &test, least);
        members.iter_mut().for_each(|genes| genes.retain(|gene| !is_taken[gene.0]));
        let described = members.into_iter().filter_map(|genes| self.describe(genes, &records, samples));

        let one_way = 0.5 * hits as f64 / self.none.iter().filter(|none| !none.is_nan()).count() as f64;
        let with_hits = |programme: Programme| {
            let rests = |&&(gene, correlation): &&(usize, f64)| {
                is_hit[gene] && correlation * programme.shift * causes[gene].within.change > 0.0
            };
            let resting: Vec<usize> = programme.genes.iter().filter(rests).map(|gene| gene.0).collect();
            let (own, others) = (resting.len() as f64, (programme.genes.len() - resting.len()) as f64);
            let gather = resting.len() >= FEWEST_HITS
                && incomplete_beta(one_way, 1.0 - one_way, own, others + 1.0) < GATHERING_LEVEL;
            (gather && programme.p_value < SHIFT_LEVEL).then_some((programme, resting))
        };
        let mut listed: Vec<_> = described.filter_map(with_hits).collect();
        listed.extend(leading.map(|leading| {
            let resting = leading.genes.iter().map(|gene| gene.0).filter(|&gene| is_hit[gene]).collect();
            (leading, resting)
        }));
        listed.order_by(|a, b| b.0.statistic.abs().total_cmp(&a.0.statistic.abs()));
        let mark = |(position, (mut programme, resting)): (usize, (Programme, Vec<usize>))| {
            resting.into_iter().for_each(|gene| causes[gene].programme = Some(position));
            programme.genes.truncate(MOST_GENES);
            Programme { name: format!("P{}", position + 1), ..programme }
        };
        listed.into_iter().enumerate().map(mark).collect()
    }

    /// None if the genes are too few.
    fn describe(&self, mut genes: Vec<(usize, f64)>, records: &Records, samples: usize) -> Option<Programme> {
        let core = genes.len().min(CORE);
        // A programme points the way of most of its strongest genes.
        let sign = genes[..core].iter().map(|gene| gene.1).sum::<f64>().signum();
        genes.iter_mut().for_each(|gene| gene.1 *= sign);
        let sums = self.scores(genes.get(FEWEST_GENES - 1).and(genes.get(..core))?, &records.plain);
        let adjusted = records.plain.adjusted(&sums);
        let spread = variance(&adjusted).sqrt();
        let (shift, followed) = (records.plain.shift(&sums), records.followed(&sums));
        let mut scores = vec![f64::NAN; samples];
        self.layout.members.iter().zip(adjusted).for_each(|(&sample, score)| scores[sample] = score / spread);
        let cell_types = self.place(&self.chances_of_places(&genes[..core], shift.size, &|_| 1.0));
        Some(Programme {
            name: String::new(),
            genes,
            cell_types,
            scores,
            shift: shift.size / spread / self.layout.span.unwrap_or(1.0),
            statistic: shift.statistic,
            p_value: shift.p_value,
            follows: followed.map(|(name, _)| name.to_owned()),
            gene_set: None,
        })
    }

    /// Pools the chances that each cell type moves the `core` genes the way of the `shift`, with each type's prior
    /// divided by its `overcount`.
    fn chances_of_places(
        &self,
        core: &[(usize, f64)],
        shift: f64,
        overcount: &dyn Fn(usize) -> f64,
    ) -> Vec<f64> {
        let (types, testable) = (self.layout.types(), &self.layout.testable);
        let mut logs = vec![0.0; types];
        for &(gene, correlation) in core {
            let chance = |&k: &usize| self.posteriors[gene * types + k].chance_of(correlation * shift > 0.0);
            let own = |k: &usize| chance(k) / overcount(*k);
            let scale = testable.iter().map(chance).sum::<f64>() / testable.iter().map(own).sum::<f64>();
            testable.iter().for_each(|k| logs[*k] += (own(k) * scale).max(LEAST_CHANCE).ln());
        }
        let pooled = |k: usize| (logs[k] * SEPARATE_GENES / core.len() as f64).exp();
        (0..types).map(|k| if testable.contains(&k) { pooled(k) } else { 0.0 }).collect()
    }

    fn place(&self, chances: &[f64]) -> Option<CellTypeSet> {
        let mut left = chances.iter().sum::<f64>() * SURE;
        let likeliest = ascending_order(chances).into_iter().rev().take_while(|&k| {
            left -= chances[k];
            left + chances[k] > 0.0
        });
        self.layout.as_place(CellTypeSet::of(likeliest))
    }
}
