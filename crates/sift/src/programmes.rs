//! Programmes: changed genes that also move together within the groups, and so are one finding.
//!
//! The genes likeliest to have changed suggest them. Their genes are then chosen from all genes by correlation within
//! the groups alone, so that the count of their hits is not of genes picked for being hits.

use super::cause::SURE;
use super::layout::Layout;
use super::link::Link;
use super::report::Posterior;
use super::shift::{Records, ShiftTest};
use crate::linalg::Matrix;
use crate::linalg::simd::{Real, add_scaled, dot, ln_positive};
use crate::order::Order;
use crate::results::{Cause, CellTypeSet, Programme};
use crate::stats::tails::{critical_value, incomplete_beta, student_two_sided};
use crate::stats::{ascending_order, variance};
use crate::{dispatch, parallel};

/// The most genes that may suggest programmes, the chance of no change at which they stop, and the most programmes.
const SEEDS: usize = 600;
const SEED_DOUBT: f64 = 0.7;
const MOST: usize = 12;
/// A gene belongs to a programme that explains a quarter of its variance, and more than chance does at this level.
const LEAST_CORRELATION: f64 = 0.5;
const CORRELATION_LEVEL: f64 = 0.002;
/// Neighbours are closer than members by this share of what is left, or every cluster would run into the broadest.
const NEIGHBOUR_MARGIN: f64 = 0.25;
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
const SEPARATE_GENES: f64 = 5.0;
/// and none of them can rule a cell type out by more than this.
const LEAST_CHANCE: f64 = 0.02;
/// This share of a gene's mean is added before the logarithm, which tames zeros and keeps the mix nearly linear.
const OFFSET: f64 = 0.2;

/// What the fit of all genes has found.
pub struct Findings<'a> {
    pub layout: &'a Layout,
    pub posteriors: &'a [Posterior],
    /// Each gene's chance of no change.
    pub none: &'a [f64],
    /// Whether each gene is called, as a whole or in some cell type.
    pub is_hit: &'a [bool],
}

/// Changed genes that move together, and the sum of their residuals, each signed by its change.
struct Cluster {
    genes: Vec<(usize, f64)>,
    profile: Vec<f64>,
}

/// A gene's values, and its residuals within the groups scaled to length 1.
struct Reader<'a> {
    layout: &'a Layout,
    test: &'a ShiftTest<'a>,
    values: Vec<f64>,
    residuals: Vec<f64>,
}

impl<'a> Reader<'a> {
    fn new(layout: &'a Layout, test: &'a ShiftTest) -> Self {
        Self { layout, test, values: vec![0.0; layout.samples()], residuals: vec![0.0; layout.samples()] }
    }

    /// Scales the values as the residuals are.
    fn read(&mut self, gene: usize) {
        let level = self.layout.expression.read_filled(gene, &mut self.values);
        let (values, is_log) = (&mut self.values[..], self.layout.link == Link::Log);
        dispatch!(_simd => for value in values {
            let known = value.at_least(0.0);
            *value = if is_log { ln_positive(known * (1.0 / level) + OFFSET) } else { known };
        });
        self.test.regress(&self.values, &mut self.residuals);
        let scale = 1.0 / dot(&self.residuals, &self.residuals).sqrt();
        self.values.iter_mut().chain(&mut self.residuals).for_each(|value| *value *= scale);
    }
}

impl Findings<'_> {
    /// Lists the programmes, the surest first, and marks the `causes` of the hits that rest on them.
    /// The study has this many `samples`.
    pub fn programmes(&self, samples: usize, causes: &mut [Cause]) -> Vec<Programme> {
        let hits = self.is_hit.iter().filter(|&&is_hit| is_hit).count();
        let tests = (hits >= FEWEST_HITS)
            .then(|| Records::new(self.layout).zip(ShiftTest::by_cell_type(self.layout)));
        let Some((records, test)) = tests.flatten() else { return Vec::new() };
        let critical = critical_value(CORRELATION_LEVEL, |t| student_two_sided(t, test.df));
        let least = LEAST_CORRELATION.max(critical / (critical * critical + test.df).sqrt());
        let members = self.members(&self.clusters(causes, &test, least), &test, least);
        let described = members.into_iter().filter_map(|genes| self.describe(genes, &records, samples));

        let one_way = 0.5 * hits as f64 / self.none.iter().filter(|none| !none.is_nan()).count() as f64;
        let with_hits = |programme: Programme| {
            let rests = |&&(gene, correlation): &&(usize, f64)| {
                self.is_hit[gene] && correlation * programme.shift * causes[gene].within.change > 0.0
            };
            let resting: Vec<usize> = programme.genes.iter().filter(rests).map(|gene| gene.0).collect();
            let (own, others) = (resting.len() as f64, (programme.genes.len() - resting.len()) as f64);
            let gather = resting.len() >= FEWEST_HITS
                && incomplete_beta(one_way, 1.0 - one_way, own, others + 1.0) < GATHERING_LEVEL;
            (gather && programme.p_value < SHIFT_LEVEL).then_some((programme, resting))
        };
        let mut listed: Vec<_> = described.filter_map(with_hits).collect();
        listed.order_by(|a, b| b.0.statistic.abs().total_cmp(&a.0.statistic.abs()));
        let mark = |(position, (mut programme, resting)): (usize, (Programme, Vec<usize>))| {
            resting.into_iter().for_each(|gene| causes[gene].programme = Some(position));
            programme.genes.truncate(MOST_GENES);
            Programme { name: format!("P{}", position + 1), ..programme }
        };
        listed.into_iter().enumerate().map(mark).collect()
    }

    /// Takes the changed gene with the most and closest neighbours, with them, again and again.
    fn clusters(&self, causes: &[Cause], test: &ShiftTest, least: f64) -> Vec<Cluster> {
        let likeliest =
            ascending_order(self.none).into_iter().take(SEEDS).filter(|&gene| self.none[gene] < SEED_DOUBT);
        let seeds: Vec<(usize, f64)> =
            likeliest.map(|gene| (gene, causes[gene].within.change.signum())).collect();
        let mut reader = Reader::new(self.layout, test);
        let signed = |&(gene, sign): &(usize, f64)| {
            reader.read(gene);
            reader.residuals.iter().map(|residual| residual * sign).collect::<Vec<f64>>()
        };
        let residuals = Matrix::from_rows(self.layout.samples(), seeds.iter().map(signed));
        let correlations = residuals.times_transposed(&residuals);
        let near = least + NEIGHBOUR_MARGIN * (1.0 - least);
        let (mut free, mut clusters): (Vec<usize>, _) = ((0..seeds.len()).collect(), Vec::new());
        while clusters.len() < MOST {
            let pull =
                |&a: &usize| (free.iter().map(|&b| (correlations[(a, b)] - near).max(0.0)).sum::<f64>(), a);
            let Some((_, centre)) = free.iter().map(pull).max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            let own: Vec<usize> =
                free.iter().copied().filter(|&b| correlations[(centre, b)] >= near).collect();
            if own.len() < FEWEST_GENES {
                break;
            }
            let mut profile = vec![0.0; residuals.cols()];
            own.iter().for_each(|&row| add_scaled(&mut profile, 1.0, residuals.row(row)));
            let reach = least * dot(&profile, &profile).sqrt();
            free.retain(|row| !own.contains(row) && dot(residuals.row(*row), &profile) < reach);
            let mut genes: Vec<_> = own.iter().map(|&row| seeds[row]).collect();
            genes.order_by_key(|gene| gene.0);
            clusters.push(Cluster { genes, profile });
        }
        clusters
    }

    /// For each cluster, the genes that follow it more than any other, with their correlations, the strongest first.
    fn members(&self, clusters: &[Cluster], test: &ShiftTest, least: f64) -> Vec<Vec<(usize, f64)>> {
        const BLOCK: usize = 512;
        let mut closest = vec![(0, 0.0_f64); if clusters.is_empty() { 0 } else { self.none.len() }];
        let squares: Vec<f64> =
            clusters.iter().map(|cluster| dot(&cluster.profile, &cluster.profile)).collect();
        parallel::for_each_with(
            closest.chunks_mut(BLOCK).enumerate(),
            || Reader::new(self.layout, test),
            |reader, (block, closest)| {
                for (gene, closest) in
                    (block * BLOCK..).zip(closest).filter(|&(gene, _)| !self.none[gene].is_nan())
                {
                    reader.read(gene);
                    for (index, (Cluster { genes, profile }, squares)) in
                        clusters.iter().zip(&squares).enumerate()
                    {
                        // A gene's own part of the profile is taken out.
                        let own = genes
                            .binary_search_by_key(&gene, |seed| seed.0)
                            .map_or(0.0, |place| genes[place].1);
                        let overlap = dot(&reader.residuals, profile);
                        let correlation =
                            (overlap - own) / (squares - 2.0 * own * overlap + own * own).sqrt();
                        if correlation.abs() > closest.1.abs() {
                            *closest = (index, correlation);
                        }
                    }
                }
            },
        );
        let mut members = vec![Vec::new(); clusters.len()];
        for (gene, &(index, correlation)) in
            closest.iter().enumerate().filter(|(_, closest)| closest.1.abs() >= least)
        {
            members[index].push((gene, correlation));
        }
        members.iter_mut().for_each(|genes| genes.order_by(|a, b| b.1.abs().total_cmp(&a.1.abs())));
        members
    }

    /// None if the genes are too few.
    fn describe(&self, mut genes: Vec<(usize, f64)>, records: &Records, samples: usize) -> Option<Programme> {
        let core = genes.len().min(CORE);
        // A programme points the way of most of its strongest genes.
        let sign = genes[..core].iter().map(|gene| gene.1).sum::<f64>().signum();
        genes.iter_mut().for_each(|gene| gene.1 *= sign);
        let (mut reader, mut sums) =
            (Reader::new(self.layout, &records.plain), vec![0.0; self.layout.samples()]);
        for &(gene, correlation) in genes.get(FEWEST_GENES - 1).and(genes.get(..core))? {
            reader.read(gene);
            add_scaled(&mut sums, correlation, &reader.values);
        }
        let adjusted = records.plain.adjusted(&sums);
        let spread = variance(&adjusted).sqrt();
        let (shift, followed) = (records.plain.shift(&sums), records.followed(&sums));
        let mut scores = vec![f64::NAN; samples];
        self.layout.members.iter().zip(adjusted).for_each(|(&sample, score)| scores[sample] = score / spread);
        let cell_types = self.place(&genes[..core], shift.size);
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

    /// Pools the chances that each cell type moves the `core` genes the way of the `shift`.
    fn place(&self, core: &[(usize, f64)], shift: f64) -> Option<CellTypeSet> {
        let types = self.layout.types();
        let evidence = |k: usize| {
            let term = |&(gene, correlation): &(usize, f64)| {
                let chance = self.posteriors[gene * types + k].chance_of(correlation * shift > 0.0);
                chance.max(LEAST_CHANCE).ln()
            };
            (core.iter().map(term).sum::<f64>() * SEPARATE_GENES / core.len() as f64).exp()
        };
        let chances: Vec<f64> = (0..types).map(evidence).collect();
        let mut left = chances.iter().sum::<f64>() * SURE;
        let likeliest = ascending_order(&chances).into_iter().rev().take_while(|&k| {
            left -= chances[k];
            left + chances[k] > 0.0
        });
        self.layout.as_place(CellTypeSet::of(likeliest))
    }
}
