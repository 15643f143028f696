//! Whether a set shifts in the whole tissue.

use super::SetShift;
use super::contrast::{Contrast, Layout};
use super::genes::{Genes, leading, remove_shared, shifts, standardise};
use crate::linalg::Matrix;
use crate::linalg::simd::{add_scaled, dot, sum};
use crate::order::Order;
use crate::stats::tails::normal_two_sided;
use crate::study::Expression;

/// Of the power iteration that leads from a set's mean to its main pattern.
const STEPS: usize = 10;

pub struct Tissue<'a> {
    layout: &'a Layout<'a>,
    genes: &'a Genes<'a>,
    /// One, unless all groups are tested at once.
    terms: Vec<Term<'a>>,
}

struct Term<'a> {
    contrast: Contrast<'a>,
    values: Matrix,
    spreads: Vec<f64>,
    shifts: Vec<f64>,
    /// Of each shift in the background of its stratum, from -1/2 to 1/2.
    ranks: Vec<f64>,
}

impl<'a> Tissue<'a> {
    pub fn new(layout: &'a Layout, genes: &'a Genes, expression: &Expression) -> Option<Self> {
        let term = |term: usize| {
            let contrast = Contrast::new(layout, term, None, vec![1.0; layout.units.count()])?;
            let mut values = genes.read(layout, expression);
            let spreads = standardise(&mut values, &contrast);
            remove_shared(&mut values, &Matrix::filled(spreads.len(), 1, 1.0), genes);
            let shifts = shifts(&values, &contrast);
            Some(Term { ranks: ranks(&shifts, genes), shifts, contrast, values, spreads })
        };
        Some(Self { layout, genes, terms: (0..layout.terms()).map(term).collect::<Option<_>>()? })
    }

    /// The FDR is left to the caller.
    pub fn test(&self, members: &[u32]) -> SetShift {
        let rows = self.genes.rows(members);
        let shifts = self.terms.iter().map(|term| term.test(self.layout, members, &rows));
        let best = shifts.min_by(|a, b| a.p_value.total_cmp(&b.p_value)).expect("a design tests something");
        match self.terms.len() {
            1 => best,
            terms => SetShift { effect: f64::NAN, p_value: (best.p_value * terms as f64).min(1.0), ..best },
        }
    }
}

impl Term<'_> {
    /// The set's genes must outrank random ones, and their mean or their main pattern must shift that way.
    fn test(&self, layout: &Layout, members: &[u32], rows: &[usize]) -> SetShift {
        let (contrast, size) = (&self.contrast, rows.len() as f64);
        let mean_of = |values: &[f64]| rows.iter().map(|&row| values[row]).sum::<f64>() / size;
        let (rank, shifts) = (mean_of(&self.ranks), Vec::from_iter(rows.iter().map(|&row| self.shifts[row])));
        let p_value = |scores: &[f64]| {
            let parts = Vec::from_iter(scores.iter().zip(&contrast.tested).map(|(score, term)| score * term));
            if sum(&parts) * rank > 0.0 { contrast.p_value(&parts, &contrast.squares) } else { 1.0 }
        };
        let total = self.pooled(rows, |_| 1.0);
        let pattern = self.main_pattern(rows, &total);
        let [of_total, of_pattern] = [p_value(&total), p_value(&pattern)];
        let beyond_noise = (2.0 * of_total.min(of_pattern)).min(of_total.max(of_pattern));
        let change = mean_of(&self.shifts) * mean_of(&self.spreads) / contrast.length;
        SetShift {
            effect: change * layout.unit_of_effects(),
            p_value: if change * rank > 0.0 {
                beyond_noise.max(normal_two_sided(rank * (12.0 * size).sqrt()))
            } else {
                1.0
            },
            fdr: f64::NAN,
            leading: leading(members, &shifts, &shifts, change.signum()),
            scores: layout.by_sample(if of_pattern < of_total { &pattern } else { &total }),
        }
    }

    fn pooled(&self, rows: &[usize], weight: impl Fn(&[f64]) -> f64) -> Vec<f64> {
        let mut scores = vec![0.0; self.values.cols()];
        rows.iter()
            .map(|&row| self.values.row(row))
            .for_each(|own| add_scaled(&mut scores, weight(own), own));
        scores
    }

    /// The set's first principal component, pointing the way of its `total`. It is found without the labels.
    fn main_pattern(&self, rows: &[usize], total: &[f64]) -> Vec<f64> {
        let step = |scores: Vec<f64>, _| {
            let length = dot(&scores, &scores).sqrt().max(f64::MIN_POSITIVE);
            self.pooled(rows, |own| dot(own, &scores) / length)
        };
        (0..STEPS).fold(total.to_vec(), step)
    }
}

fn ranks(shifts: &[f64], genes: &Genes) -> Vec<f64> {
    let mut strata = vec![Vec::new(); genes.strata.iter().max().map_or(0, |last| last + 1)];
    (0..genes.background).for_each(|gene| strata[genes.strata[gene]].push(shifts[gene]));
    strata.iter_mut().for_each(|own| own.order_by(f64::total_cmp));
    let rank = |(&shift, &stratum): (&f64, &usize)| {
        let others: &Vec<f64> = &strata[stratum];
        let places =
            others.partition_point(|&other| other < shift) + others.partition_point(|&other| other <= shift);
        (places + 1) as f64 / (2 * others.len() + 2) as f64 - 0.5
    };
    shifts.iter().zip(&genes.strata).map(rank).collect()
}
