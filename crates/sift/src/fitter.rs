//! Fits a block of genes, keeping the lanes of the machine's vectors full.

use std::mem::{swap, take};

use super::batch::{self, Lanes};
use super::design::Design;
use super::gene::{Fit, Gene};
use super::search::{Reach, Search, Searcher};
use crate::linalg::vectors::{MOST_LANES, Vectors};
use crate::stats::varies;

/// The genes that are fitted together, and the values that they may hold between them.
const MOST_GENES: usize = 64;
const MOST_VALUES: usize = 1 << 16;

/// What is done with a gene that the priors are learned from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// One more round of its working fit.
    Improve,
    /// A fit of no change.
    Unchanged,
    Search,
}

pub struct Fitter<'a> {
    lanes: Box<dyn Lanes + 'a>,
    genes: Vec<Gene<'a>>,
    searches: Vec<Search>,
    /// Places in `genes`.
    waiting: Vec<usize>,
    searcher: Searcher,
}

impl<'a> Fitter<'a> {
    /// The genes in one parallel task, of `genes` in all: few enough to keep the threads busy in a small study.
    pub fn block(genes: usize, most: usize) -> usize {
        (genes / 24).next_multiple_of(MOST_LANES).clamp(MOST_LANES, most)
    }

    /// It will be given `most` genes at a time.
    pub fn new(vectors: Vectors, design: &'a Design, most: usize) -> Self {
        let layout = design.layout;
        let count = (MOST_VALUES / layout.samples()).clamp(MOST_LANES, MOST_GENES).min(most);
        Self {
            lanes: batch::new(vectors, design),
            genes: (0..count).map(|_| Gene::new(design)).collect(),
            searches: (0..count).map(|_| Search::new(layout)).collect(),
            waiting: Vec::new(),
            searcher: Searcher::new(vectors, layout),
        }
    }

    /// Fits and searches the `genes` that vary, and `visit`s them in order.
    pub fn answer(&mut self, mut genes: impl Iterator<Item = usize>, visit: &mut dyn FnMut(&Gene, &Search)) {
        loop {
            let mut count = 0;
            while count < self.genes.len()
                && let Some(index) = genes.next()
            {
                let gene = &mut self.genes[count];
                gene.load(index);
                if varies(&gene.values) {
                    gene.reset();
                    count += 1;
                }
            }
            if count == 0 {
                return;
            }
            self.converge(count);
            self.searcher.run(&mut *self.lanes, &self.genes[..count], &mut self.searches, Reach::Likely);
            self.genes.iter().zip(&self.searches).take(count).for_each(|(gene, search)| visit(gene, search));
        }
    }

    /// Takes a `step` with each gene from its fit so far, if it has one, and `visit`s them in order.
    pub fn revisit(&mut self, fits: &mut [(usize, Fit)], step: Step, visit: &mut dyn FnMut(&Gene, &Search)) {
        for fits in fits.chunks_mut(self.genes.len()) {
            self.waiting.clear();
            for (place, (gene, (index, fit))) in self.genes.iter_mut().zip(&mut *fits).enumerate() {
                gene.load(*index);
                if fit.levels.is_empty() {
                    gene.fit = Fit::filled(gene.design, 0.0);
                    gene.reset();
                    self.waiting.push(place);
                } else {
                    swap(&mut gene.fit, fit);
                    gene.fit.shifts.resize(gene.design.shifts(), 0.0);
                }
            }
            // A fit that has not settled would bias what is learned from it.
            self.waiting.chunks(self.lanes.count()).for_each(|new| self.lanes.improve(&mut self.genes, new));
            self.waiting.clear();
            self.waiting.extend(0..fits.len());
            for chosen in self.waiting.chunks(self.lanes.count()) {
                match step {
                    Step::Improve => self.lanes.improve(&mut self.genes, chosen),
                    Step::Unchanged | Step::Search => self.lanes.settle(&mut self.genes, chosen),
                }
            }
            if step != Step::Improve {
                let reach = if step == Step::Search { Reach::Full } else { Reach::NoChange };
                self.searcher.run(&mut *self.lanes, &self.genes[..fits.len()], &mut self.searches, reach);
            }
            for ((gene, search), (_, fit)) in self.genes.iter_mut().zip(&self.searches).zip(fits) {
                visit(gene, search);
                *fit = take(&mut gene.fit);
            }
        }
    }

    fn converge(&mut self, count: usize) {
        self.waiting.clear();
        self.waiting.extend(0..count);
        let (mut next, mut chosen) = (0, [0; MOST_LANES]);
        while next < self.waiting.len() {
            // New genes go by themselves, as their first round is unlike the others.
            let end = (next + self.lanes.count()).min(if next < count { count } else { self.waiting.len() });
            let chosen = &mut chosen[..end - next];
            chosen.copy_from_slice(&self.waiting[next..end]);
            self.lanes.converge(&mut self.genes, chosen, &mut self.waiting);
            next = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use cellsift_simulate::Scenario;
    use cellsift_testing::studies::Known;

    use super::*;
    use crate::layout::Layout;
    use crate::link::Link;
    use crate::priors::Priors;
    use crate::stats::{median, quantile};
    use crate::study::{Covariate, Term};
    use crate::testing::with_design;

    /// The working levels and the best log posterior of some genes, fitted so many at a time.
    fn fitted(design: &Design, vectors: Vectors, together: usize) -> Vec<f64> {
        let mut numbers = Vec::new();
        Fitter::new(vectors, design, together)
            .answer(0..90, &mut |gene, search| numbers.extend(gene.fit.levels.iter().chain([&search.best])));
        numbers
    }

    #[test]
    fn a_gene_fits_the_same_in_any_company_and_on_any_vectors() {
        for link in [Link::Log, Link::Logit] {
            with_design(link, |design| {
                let expected = fitted(design, Vectors::widest(), 1);
                assert_eq!(expected.len(), 90 * 7);
                for vectors in Vectors::available() {
                    let alone = fitted(design, vectors, 1);
                    assert_eq!(fitted(design, vectors, 50), alone, "{vectors:?}");
                    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-7 * (1.0 + b.abs());
                    assert!(alone.iter().zip(&expected).all(is_close), "{vectors:?}");
                }
            });
        }
    }

    #[test]
    fn a_large_factor_fits_as_its_standardised_columns_do() {
        let mut study = Known::simulated(&Scenario { genes: 40, ..Scenario::named("base").unwrap() }).study;
        let indicator = |level: usize| {
            let values = (0..study.samples.len())
                .map(|sample| f64::from(sample * sample % 29 == level * level % 29))
                .collect();
            Term { variable: "site".into(), level: Some(level.to_string()), values, typical: 0.0 }
        };
        let site = Covariate { name: "site".into(), role: None, terms: (1..15).map(indicator).collect() };
        study.design.covariates.push(site);
        let mut layout = Layout::new(&study);
        assert_eq!(layout.large_factors.len(), 1);
        let priors = Priors::vague(&layout, 5.0, 4.0);
        let scores = |layout: &Layout| {
            let (design, mut scores) = (Design::new(layout, &priors), Vec::new());
            let mut fitter = Fitter::new(Vectors::widest(), &design, 40);
            fitter.answer(0..40, &mut |_, search| scores.push(search.test(0)[0]));
            scores
        };
        let sparse = scores(&layout);
        layout.large_factors.clear();
        let mut gaps = Vec::from_iter(sparse.iter().zip(scores(&layout)).map(|(a, b)| (a - b).abs()));
        // The two stop by the largest step of an effect, and their effects have different units.
        assert!(gaps.len() == 40 && median(&mut gaps) < 0.01 && quantile(&mut gaps, 1.0) < 0.2, "{gaps:?}");
    }
}
