//! The search against a plain one that fits all 27 patterns of three cell types, each alone and from no change.

use super::*;
use crate::batch;
use crate::linalg::Matrix;
use crate::linalg::vectors::Vectors;
use crate::link::Link;
use crate::mode::Task;
use crate::testing::{assert_slope, for_each_gene};

const TYPES: usize = 3;

fn all_patterns() -> impl Iterator<Item = Pattern> {
    let sets = || 0..1 << TYPES;
    sets().flat_map(move |up| sets().filter(move |down| up & down == 0).map(move |down| Pattern { up, down }))
}

/// The log posterior of the levels on both sides, as the method's description has it.
fn log_posterior(gene: &Gene, pattern: Pattern, levels: &[f64]) -> f64 {
    let (Gene { quadratic, guide, priors, .. }, link) = (gene, gene.layout.link);
    let (centre, precision) = (&guide.centre, &guide.baseline(priors).spread.precision);
    let (known_levels, anchor, slab) = (gene.fit.known_levels, priors.anchor, priors.slab);
    let form = |matrix: &Matrix, x: &[f64]| -> f64 {
        (0..x.len()).flat_map(|i| (0..x.len()).map(move |j| x[i] * matrix[(i, j)] * x[j])).sum()
    };
    let linear: f64 = levels.iter().zip(&quadratic.linear).map(|(level, linear)| level * linear).sum();
    let change = |k: usize| link.apply(levels[TYPES + k]) - link.apply(levels[k]);
    let offsets: Vec<f64> =
        (0..TYPES).map(|k| link.apply(levels[k]) + anchor * change(k) - centre[k]).collect();
    let baseline = -0.5 * (3.0 + known_levels) * (3.0 + form(precision, &offsets)).ln();
    let size = |k: usize| {
        -2.5 * (5.0 * slab.scale.powi(2) + (change(k) - pattern.sign(k) * slab.centre).powi(2)).ln()
    };
    linear - 0.5 * form(&quadratic.gram, levels) + baseline + pattern.types().map(size).sum::<f64>()
}

/// The chances that each cell type rises, and that it falls.
fn chances(search: &Search) -> Vec<f64> {
    let weight = |candidate: &Candidate| (candidate.log_posterior - search.best).exp();
    let total: f64 = search.candidates.iter().map(weight).sum();
    let chance = |k: usize, sign: f64| {
        search.candidates.iter().filter(|c| c.pattern.sign(k) == sign).map(weight).sum::<f64>() / total
    };
    (0..TYPES).flat_map(|k| [chance(k, 1.0), chance(k, -1.0)]).collect()
}

#[test]
fn the_search_misses_no_pattern_that_matters() {
    for link in [Link::Log, Link::Logit] {
        let (mut errors, mut sure) = (Vec::new(), 0);
        for_each_gene(link, 150, |gene, fast| {
            let (mut plain, mut searcher) =
                ([Search::new(gene.layout)], Searcher::new(Vectors::widest(), gene.layout));
            let (mut lanes, genes) = (batch::new(Vectors::widest(), gene.design), std::slice::from_ref(gene));
            searcher.fit(&mut *lanes, genes, &mut plain, &|search, _| search.begin(true));
            for pattern in all_patterns().skip(1) {
                let propose = |search: &mut Search, _: &Gene| {
                    search.proposals = vec![Proposal { pattern, ..Proposal::NONE }]
                };
                searcher.fit(&mut *lanes, genes, &mut plain, &propose);
            }
            let (fast, plain) = (chances(fast), chances(&plain[0]));
            sure += plain.iter().filter(|&&chance| chance > 0.95).count();
            errors.push(fast.iter().zip(plain).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max));
        });
        errors.sort_by(f64::total_cmp);
        // Modes are found to a tolerance that depends on the start, and a few genes have two of them.
        let (typical, far) = (errors[errors.len() / 2], errors[errors.len() * 19 / 20]);
        assert!(sure > 20 && typical < 0.005 && far < 0.03, "{link:?}: {sure}, {errors:?}");
    }
}

#[test]
fn the_steps_end_at_the_peak_of_the_posterior() {
    for link in [Link::Log, Link::Logit] {
        for_each_gene(link, 10, |gene, _| {
            let mut lanes = batch::new(Vectors::widest(), gene.design);
            for pattern in all_patterns() {
                // One search stops within its tolerance, so it is taken up again until nothing moves.
                let mut peak = gene.fit.levels.clone();
                for _ in 0..200 {
                    lanes.fit_patterns(&[Task { gene, pattern, start: &peak }]);
                    lanes.read_pattern(0, &mut peak, &mut [Change::UNKNOWN; TYPES]);
                }
                for k in 0..2 * TYPES {
                    let follows = |j: &usize| *j == k || j % TYPES == k % TYPES && !pattern.has(k % TYPES);
                    assert_slope(0.0, |step| {
                        let mut levels = peak.clone();
                        (0..2 * TYPES)
                            .filter(follows)
                            .for_each(|j| levels[j] = link.invert(link.apply(levels[j]) + step));
                        log_posterior(gene, pattern, &levels)
                    });
                }
            }
        });
    }
}
