//! When the hits are mostly one programme, a gene that follows it is likelier to have changed, and in its place.

use super::clusters::{Cluster, SEEDS};
use super::{CORE, FEWEST_HITS, Findings, SHIFT_LEVEL};
use crate::answer::HIT;
use crate::linalg::cholesky;
use crate::linalg::simd::{add_scaled, dot};
use crate::link::Link::Logit;
use crate::order::Order;
use crate::patterns::Pattern;
use crate::results::Programme;
use crate::search::Candidate;
use crate::shift::{Records, ShiftTest};
use crate::stats::mean;

/// The changed genes' mean correlation must reach this. Separate changes have 0, and many programmes about 0.05.
const LEAST_COHERENCE: f64 = 0.2;
/// The log odds that a gene changes with the programme are a line in its correlation. A weak prior holds its intercept
/// and its slope near these.
const LINE: [f64; 2] = [-6.0, 10.0];
const LINE_PRECISIONS: [f64; 2] = [0.1, 0.02];
const EM_STEPS: usize = 20;
/// A gene is never taken for changed before its own data are seen, however closely it follows.
const MOST_LIKELY: f64 = 0.5;

pub struct Leading {
    /// Its genes are those that likelier than not change with it.
    pub programme: Programme,
    /// For each gene, the chance that it changes with the programme, signed by the way.
    chances: Vec<f64>,
    /// The genes' chances of no change by their own data.
    none: Vec<f64>,
    /// For each cell type, what turns its rate among all genes into the chance that the programme acts there.
    places: Vec<f64>,
}

impl Leading {
    pub fn chance(&self, gene: usize) -> f64 {
        self.chances[gene].abs()
    }

    pub fn no_change(&self, gene: usize) -> f64 {
        self.none[gene] * (1.0 - self.chance(gene))
    }

    /// What the programme adds to the log odds that the `gene` changes.
    pub fn lift(&self, gene: usize) -> f64 {
        (self.chance(gene) / (1.0 - self.chance(gene)) / (1.0 - self.none[gene]).max(f64::EPSILON)).ln_1p()
    }

    /// Moves the programme's share of a changed gene's `weights` to the patterns that agree with it.
    pub fn place(&self, gene: usize, candidates: &[Candidate], weights: &mut [f64]) {
        let agreement = |pattern: Pattern| {
            let agreeing = pattern.types().filter(|&k| pattern.sign(k) * self.chances[gene] > 0.0);
            agreeing.fold(0.0, |most, k| self.places[k].max(most))
        };
        let total: f64 =
            candidates.iter().zip(&*weights).map(|(c, weight)| weight * agreement(c.pattern)).sum();
        let share = self.chance(gene) / (1.0 - self.no_change(gene));
        for (candidate, weight) in candidates.iter().zip(weights).filter(|_| total > 0.0) {
            *weight *= 1.0 - share + share * agreement(candidate.pattern) / total;
        }
    }
}

impl Findings<'_> {
    /// None unless the hits are mostly one programme. A gene's chance of a change was `changed_share` beforehand.
    pub fn leading(&self, samples: usize, changed_share: f64) -> Option<Leading> {
        // The chance part of a shift that is kept lies in all its genes, so they are no separate witnesses.
        if self.priors.factors.kept.iter().any(|&kept| kept > 0.0) {
            return None;
        }
        let likely = self.likeliest(0.5);
        if mean(&Vec::from_iter(likely.get(..FEWEST_HITS)?.iter().map(|&gene| self.none[gene]))) >= HIT {
            return None;
        }
        let test = ShiftTest::by_cell_type(self.layout)?;
        let followers = self.members(&[self.as_one(&likely, &test)?], &test, f64::MIN_POSITIVE).pop()?;
        // What chance leaves of a faint factor makes a few hits too, but does not shift the genes closest to them.
        let factors = Vec::from_iter(self.priors.factors.scores.iter_rows().map(<[f64]>::to_vec));
        let shift = ShiftTest::new(self.layout, &factors)?.shift(&self.scores(followers.get(..CORE)?, &test));
        if shift.size <= 0.0 || shift.p_value >= SHIFT_LEVEL {
            return None;
        }

        let chances = self.chances_of_following(&followers, changed_share);
        let members = Vec::from_iter(followers.into_iter().filter(|gene| chances[gene.0].abs() > 0.5));
        // The types' rates were learned from these same genes, as if each were a separate witness.
        let rates = Vec::from_iter(
            self.priors.patterns.rates.iter().map(|rate| rate.powf(self.priors.pattern_trust())),
        );
        let mut places = self.chances_of_places(&members, 1.0, &|k| rates[k]);
        let described = self.describe(members, &Records::new(self.layout)?, samples)?;
        let programme = Programme { cell_types: self.place(&places), ..described };
        self.layout.testable.iter().for_each(|&k| places[k] /= rates[k]);
        let (gene, loading) = programme.genes[0];
        let shifts_their_way = programme.shift * loading * chances[gene] > 0.0;
        shifts_their_way.then(|| Leading { programme, chances, none: self.none.to_vec(), places })
    }

    /// An even spread of the `likely` genes, if they move together.
    fn as_one(&self, likely: &[usize], test: &ShiftTest) -> Option<Cluster> {
        let weighted = |&gene: &usize| (gene, (1.0 - self.none[gene]).powi(2) * self.direction(gene));
        let mut genes = Vec::from_iter(likely.iter().step_by(likely.len().div_ceil(SEEDS)).map(weighted));
        genes.order_by_key(|gene| gene.0);
        let mut profile = vec![0.0; self.layout.samples()];
        self.residuals(&genes, test).iter_rows().for_each(|row| add_scaled(&mut profile, 1.0, row));
        let [total, squares] =
            [1, 2].map(|power| genes.iter().map(|gene| gene.1.abs().powi(power)).sum::<f64>());
        let coherence = (dot(&profile, &profile) - squares) / (total * total - squares);
        (coherence > LEAST_COHERENCE).then_some(Cluster { genes, profile })
    }

    /// From -1 if a gene's changes are falls to 1 if they are rises.
    fn direction(&self, gene: usize) -> f64 {
        let own = &self.posteriors[gene * self.layout.types()..][..self.layout.types()];
        let [rises, falls] = [true, false].map(|rise| own.iter().map(|k| k.chance_of(rise)).sum::<f64>());
        (rises - falls) / (rises + falls).max(f64::MIN_POSITIVE)
    }

    /// Each gene's chance of changing with the programme, with the sign of its correlation.
    fn chances_of_following(&self, followers: &[(usize, f64)], changed_share: f64) -> Vec<f64> {
        // How much likelier the gene's data are if it does.
        let ratio = |&(gene, correlation): &(usize, f64)| {
            (1.0 - self.none[gene]) / changed_share * (1.0 + self.direction(gene) * correlation.signum())
        };
        let genes = Vec::from_iter(followers.iter().map(|gene| (gene.1.abs(), ratio(gene))));
        let (line, mut chances) = (fit_line(&genes), vec![0.0; self.none.len()]);
        for (&(gene, correlation), (strength, ratio)) in followers.iter().zip(genes) {
            chances[gene] = posterior(on_line(line, strength).min(MOST_LIKELY), ratio).copysign(correlation);
        }
        chances
    }
}

fn on_line([intercept, slope]: [f64; 2], strength: f64) -> f64 {
    Logit.invert(intercept + slope * strength)
}

fn posterior(prior: f64, ratio: f64) -> f64 {
    prior * ratio / (prior * ratio + 1.0 - prior)
}

/// EM for a logistic regression, from each gene's strength of correlation and its likelihood ratio.
fn fit_line(genes: &[(f64, f64)]) -> [f64; 2] {
    let mut line = LINE;
    for _ in 0..EM_STEPS {
        let mut step = [0, 1].map(|j| LINE_PRECISIONS[j] * (LINE[j] - line[j]));
        let mut information = [LINE_PRECISIONS[0], 0.0, 0.0, LINE_PRECISIONS[1]];
        for &(strength, ratio) in genes {
            let prior = on_line(line, strength);
            add_scaled(&mut step, posterior(prior, ratio) - prior, &[1.0, strength]);
            add_scaled(
                &mut information,
                prior * (1.0 - prior),
                &[1.0, strength, strength, strength * strength],
            );
        }
        cholesky::factor(&mut information, 2);
        cholesky::solve(&information, &mut step);
        add_scaled(&mut line, 1.0 / step[0].abs().max(1.0), &step);
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_recovered_from_genes_whose_state_is_known() {
        let truth = [-4.0, 6.0];
        let gene = |i: u32| {
            let (strength, draw) = (f64::from(i % 100) / 100.0, (f64::from(i / 100) + 0.5) / 200.0);
            (strength, if draw < on_line(truth, strength) { 1e9 } else { 0.0 })
        };
        let line = fit_line(&Vec::from_iter((0..20_000).map(gene)));
        assert!(line.iter().zip(truth).all(|(found, truth)| (found - truth).abs() < 0.05), "{line:?}");
    }
}
