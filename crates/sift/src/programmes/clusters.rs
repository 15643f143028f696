//! Which genes move together within the groups.

use super::{FEWEST_GENES, Findings};
use crate::layout::Layout;
use crate::linalg::Matrix;
use crate::linalg::simd::{Real, add_scaled, dot, ln_positive};
use crate::link::Link;
use crate::order::Order;
use crate::results::Cause;
use crate::shift::ShiftTest;
use crate::{dispatch, parallel};

/// The most genes that may suggest programmes, the chance of no change at which they stop, and the most programmes.
pub const SEEDS: usize = 600;
const SEED_DOUBT: f64 = 0.7;
pub const MOST: usize = 12;
/// Neighbours are closer than members by this share of what is left, or every cluster would run into the broadest.
const NEIGHBOUR_MARGIN: f64 = 0.25;
/// This share of a gene's mean is added before the logarithm, which tames zeros and keeps the mix nearly linear.
const OFFSET: f64 = 0.2;

/// Changed genes that move together, and the sum of their residuals, each signed by its change.
pub struct Cluster {
    pub genes: Vec<(usize, f64)>,
    pub profile: Vec<f64>,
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
    /// The genes likeliest to have changed, as far as this chance of no change.
    pub(super) fn likeliest(&self, doubt: f64) -> Vec<usize> {
        let mut genes = Vec::from_iter((0..self.none.len()).filter(|&gene| self.none[gene] < doubt));
        genes.order_by(|&a, &b| self.none[a].total_cmp(&self.none[b]));
        genes
    }

    /// For each sample, the sum of the `genes`' values times their weights.
    pub(super) fn scores(&self, genes: &[(usize, f64)], test: &ShiftTest) -> Vec<f64> {
        let (mut reader, mut sums) = (Reader::new(self.layout, test), vec![0.0; self.layout.samples()]);
        for &(gene, weight) in genes {
            reader.read(gene);
            add_scaled(&mut sums, weight, &reader.values);
        }
        sums
    }

    /// A row for each of the `genes`, times its weight.
    pub(super) fn residuals(&self, genes: &[(usize, f64)], test: &ShiftTest) -> Matrix {
        let mut reader = Reader::new(self.layout, test);
        let weighted = |&(gene, weight): &(usize, f64)| {
            reader.read(gene);
            reader.residuals.iter().map(|residual| residual * weight).collect::<Vec<f64>>()
        };
        Matrix::from_rows(self.layout.samples(), genes.iter().map(weighted))
    }

    /// Takes the changed gene with the most and closest neighbours, with them, again and again.
    pub(super) fn clusters(
        &self,
        causes: &[Cause],
        is_taken: &[bool],
        test: &ShiftTest,
        least: f64,
    ) -> Vec<Cluster> {
        let likeliest = self.likeliest(SEED_DOUBT).into_iter().filter(|&gene| !is_taken[gene]).take(SEEDS);
        let seeds = Vec::from_iter(likeliest.map(|gene| (gene, causes[gene].within.change.signum())));
        let residuals = self.residuals(&seeds, test);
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
    pub(super) fn members(
        &self,
        clusters: &[Cluster],
        test: &ShiftTest,
        least: f64,
    ) -> Vec<Vec<(usize, f64)>> {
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
}
