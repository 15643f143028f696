//! Which cell types a changed set acts in: each pattern of types is weighed against all the others.

use crate::linalg::simd::dot;
use crate::linalg::{Matrix, cholesky};
use crate::results::CellTypeSet;
use crate::stats::tails::normal_upper;
use crate::study::Study;

/// The prior chances of a change in one type alone and in all; a lineage has half a single type's.
/// The rest goes to each other number of types equally.
const ALONE: f64 = 0.6;
const EVERYWHERE: f64 = 0.12;
/// With more types than this, only pairs and all but one stand for the other patterns.
const TYPES_FOR_ALL_PATTERNS: usize = 8;
/// The prior standard deviations of a change, as multiples of a large one, and its correlation between types.
const SIZES: [f64; 3] = [0.25, 0.55, 1.2];
const ALIKE: f64 = 0.7;
/// Levels are estimates, so up to this share of one type's change may show in another. That is no change of its own.
const SPILL: f64 = 0.15;
/// The chance with which a place must hold a changed cell type.
const SURE: f64 = 0.95;

/// The scores are about `information` times the cell types' changes, with this `covariance` on `df` degrees of freedom.
pub struct Evidence {
    pub scores: Vec<f64>,
    pub information: Matrix,
    pub covariance: Matrix,
    pub df: f64,
}

pub struct Posterior {
    /// For each cell type, its expected change, and the chance that it has none of that sign.
    pub changes: Vec<(f64, f64)>,
    pub place: Option<CellTypeSet>,
}

/// Sets of cell types that may change together, with their prior weights.
pub struct Patterns {
    testable: Vec<usize>,
    priors: Vec<(CellTypeSet, f64)>,
}

impl Patterns {
    pub fn new(study: &Study) -> Self {
        let testable = Vec::from_iter((0..study.cell_types.len()).filter(|&k| study.is_comparable(k)));
        let (types, all) = (testable.len(), CellTypeSet::of(testable.iter().copied()));
        let mut by_size = vec![vec![CellTypeSet::default()]];
        for size in 1..=types {
            let grown = |set: &CellTypeSet| {
                let set = *set;
                testable.iter().filter(move |&&k| set.0 >> k == 0).map(move |&k| CellTypeSet(set.0 | 1 << k))
            };
            by_size.push(match types - size {
                0 => vec![all],
                1 => testable.iter().map(|&k| CellTypeSet(all.0 ^ 1 << k)).collect(),
                _ if size > 2 && types > TYPES_FOR_ALL_PATTERNS => Vec::new(),
                _ => by_size[size - 1].iter().flat_map(grown).collect(),
            });
        }
        let between = by_size.iter().filter(|sets| !sets.is_empty()).count().saturating_sub(3);
        let mut priors = Vec::new();
        for (size, sets) in by_size.iter().enumerate().skip(1) {
            let weight = match size {
                1 => ALONE,
                _ if size == types => EVERYWHERE,
                _ => (1.0 - ALONE - EVERYWHERE) / between as f64,
            };
            priors.extend(sets.iter().map(|&set| (set, weight / sets.len() as f64)));
        }
        let lineages =
            study.lineages.0.iter().map(|own| CellTypeSet::of(own.cell_types.iter().copied()).0 & all.0);
        priors.extend(
            lineages
                .filter(|set| set.count_ones() > 1)
                .map(|set| (CellTypeSet(set), 0.5 * ALONE / types as f64)),
        );
        Self { testable, priors }
    }

    pub fn posterior(&self, evidence: &Evidence, large: f64) -> Posterior {
        let fit = |&(set, prior): &(CellTypeSet, f64)| {
            SIZES.map(|size| (set, prior, Fit::of(evidence, set, size * large)))
        };
        let fits = Vec::from_iter(
            self.priors.iter().flat_map(fit).filter(|(.., fit)| fit.log_likelihood.is_finite()),
        );
        let best = fits.iter().map(|(.., fit)| fit.log_likelihood).fold(f64::MIN, f64::max);
        let mut chances = Vec::from_iter(
            fits.iter().map(|(set, prior, fit)| (*set, prior * (fit.log_likelihood - best).exp())),
        );
        let total: f64 = chances.iter().map(|(_, chance)| chance).sum();
        chances.iter_mut().for_each(|(_, chance)| *chance /= total);

        // For each cell type: the mean, and the chances of a rise and of a fall.
        let mut sums = vec![[0.0; 3]; evidence.scores.len()];
        for ((set, chance), (.., fit)) in chances.iter().zip(&fits) {
            let least = SPILL * fit.changes.iter().fold(0.0, |most: f64, [mean, _]| most.max(mean.abs()));
            for (k, &[mean, error]) in set.members().zip(&fit.changes) {
                let own = [mean, normal_upper((least - mean) / error), normal_upper((least + mean) / error)];
                sums[k].iter_mut().zip(own).for_each(|(sum, value)| *sum += chance * value);
            }
        }
        let change =
            |&[mean, rise, fall]: &[f64; 3]| (mean, (1.0 - if mean > 0.0 { rise } else { fall }).max(0.0));
        Posterior { changes: sums.iter().map(change).collect(), place: self.smallest_place(&chances) }
    }

    /// Adds cell types, the likeliest first, until they hold a changed one.
    fn smallest_place(&self, chances: &[(CellTypeSet, f64)]) -> Option<CellTypeSet> {
        let held = |place: u32| {
            chances.iter().filter(|(set, _)| set.0 & place != 0).map(|(_, chance)| chance).sum::<f64>()
        };
        let mut place = 0;
        for _ in 1..self.testable.len() {
            let larger = self.testable.iter().map(|k| place | 1 << k).filter(|&larger| larger != place);
            place = larger.max_by(|&a, &b| held(a).total_cmp(&held(b)))?;
            if held(place) >= SURE {
                return Some(CellTypeSet(place));
            }
        }
        None
    }
}

/// The evidence under one pattern and size of change.
struct Fit {
    log_likelihood: f64,
    /// The mean and standard deviation for each cell type of the pattern.
    changes: Vec<[f64; 2]>,
}

impl Fit {
    fn of(Evidence { scores, information, covariance, df }: &Evidence, set: CellTypeSet, size: f64) -> Self {
        let (types, members) = (scores.len(), Vec::from_iter(set.members()));
        let prior = Matrix::from_fn(members.len(), members.len(), |a, b| {
            size * size * if a == b { 1.0 } else { ALIKE }
        });
        let slopes = information.select_columns(&members);
        let links = slopes.times_transposed(&prior);
        let mut factor = links.times_transposed(&slopes);
        factor.values_mut().iter_mut().zip(covariance.values()).for_each(|(sum, own)| *sum += own);
        cholesky::factor(factor.values_mut(), types);
        let whitened = |mut values: Vec<f64>| {
            cholesky::solve_lower(factor.values(), &mut values);
            values
        };
        let scores = whitened(scores.clone());
        let (misfit, dimensions) = (dot(&scores, &scores), df + types as f64);
        let change = |member: usize| {
            let link = whitened(links.column(member).collect());
            let variance = (size * size - dot(&link, &link)).max(1e-12 * size * size);
            [dot(&link, &scores), (variance * (df + misfit) / dimensions).sqrt()]
        };
        // The covariance is an estimate, so the scores follow Student's distribution.
        let log_likelihood =
            -0.5 * (cholesky::log_determinant(factor.values(), types) + dimensions * (misfit / df).ln_1p());
        Self { log_likelihood, changes: (0..members.len()).map(change).collect() }
    }
}
