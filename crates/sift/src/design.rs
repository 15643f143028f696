//! The samples as every gene's fit visits them: four at a time, with only the columns that those four have.

use std::collections::BTreeSet;
use std::ops::Range;

use super::layout::Layout;
use super::priors::Priors;
use crate::linalg::Matrix;
use crate::linalg::simd::sum;
use crate::order::Order;

/// The prior variance of a covariate's effect per standard deviation: wide enough to be no constraint.
const COVARIATE_VARIANCE: f64 = 4.0;
/// The prior precision that holds the mean effect of a factor's levels at zero.
const CENTRING: f64 = 1e6;

pub const TILE: usize = 4;
/// One value for each sample of a tile.
pub type Tile<T> = [T; TILE];

/// A sample, or a missing one that fills the last tile.
#[derive(Clone, Copy)]
pub struct Slot {
    pub position: f64,
    pub noise_position: f64,
    /// Its variance relative to a typical sample's.
    pub relative: f64,
    pub inverse_depth: f64,
    /// How many samples of its subject come before it, and after it.
    pub before: usize,
    pub after: usize,
}

/// The unknowns that move one tile's samples. The shifts are numbered first, then the levels, then the residual.
pub struct Columns {
    /// With the residual as the last.
    pub places: Vec<usize>,
    pub values: Vec<Tile<f64>>,
    /// How many of them are shifts.
    pub shifts: usize,
}

pub struct Design<'a> {
    pub layout: &'a Layout,
    pub priors: &'a Priors,
    /// The mix that is typical of each side.
    pub mixes: [Vec<f64>; 2],
    /// How the layout's samples move with each level, on the reference side and then on the tested side.
    pub level_columns: Matrix,
    /// If the samples are of one side and then of the other: how many the first has, and each side's proportions.
    pub sides: Option<(usize, [Matrix; 2])>,
    /// The layout's sample in each slot: subject by subject, and otherwise side by side.
    pub order: Vec<usize>,
    pub slot_of: Vec<usize>,
    pub slots: Vec<Slot>,
    /// A row for each slot.
    pub proportions: Matrix,
    pub tiles: Vec<Columns>,
    /// For each covariate and then each hidden factor, the cell type it acts in unless it acts on the whole tissue.
    pub acts_in: Vec<Option<usize>>,
    /// The prior precision of the covariates' effects.
    pub covariate_precision: Matrix,
    /// The slots of each subject that has several.
    pub subjects: Vec<Range<usize>>,
}

impl<'a> Design<'a> {
    pub fn new(layout: &'a Layout, priors: &'a Priors) -> Self {
        let (n, types) = (layout.samples(), layout.types());
        let (mut subject_of, mut subjects, mut end) = (vec![usize::MAX; n], Vec::new(), 0);
        for (subject, members) in layout.subjects.iter().enumerate() {
            members.iter().for_each(|&i| subject_of[i] = subject);
            subjects.push(end..end + members.len());
            end += members.len();
        }
        let mut order = Vec::from_iter(0..n);
        let position = &layout.position;
        order.order_by(|&a, &b| subject_of[a].cmp(&subject_of[b]).then(position[a].total_cmp(&position[b])));
        let mut slot_of = vec![0; n];
        order.iter().enumerate().for_each(|(slot, &i)| slot_of[i] = slot);
        let filled = Vec::from_iter((0..n.next_multiple_of(TILE)).map(|slot| order[slot.min(n - 1)]));
        let slot = |(slot, &i): (usize, &usize)| {
            let own = subjects.get(subject_of[i]).filter(|_| slot < n).cloned().unwrap_or(slot..slot + 1);
            Slot {
                position: position[i],
                noise_position: layout.noise_position[i],
                relative: priors.sample_noise[i],
                inverse_depth: 1.0 / layout.expression.depth()[i],
                before: slot - own.start,
                after: own.end - slot - 1,
            }
        };

        let level_columns = Matrix::from_fn(2 * types, n, |row, i| {
            layout.proportions[(row % types, i)] * if row < types { 1.0 - position[i] } else { position[i] }
        });
        let first = position.iter().take_while(|&&position| position == 0.0).count();
        let of_side = |samples: Range<usize>| layout.proportions.select_columns(&Vec::from_iter(samples));
        let is_split = first > 0 && first < n && position[first..].iter().all(|&position| position == 1.0);
        let factors = priors.factors.scores.iter_rows().map(|factor| (factor, None));
        let indicators = Indicators::of(layout);
        let is_plain = |j: &usize| !layout.large_factors.iter().any(|(places, _)| places.contains(j));
        let plain = (0..layout.covariates.len()).filter(is_plain).map(|j| &layout.covariates[j]);
        let covariate_precision = indicators.precision(plain.clone().count());
        let levels = indicators.columns.iter().map(|(_, values)| (&values[..], None));
        let covariates = levels.chain(plain.map(|(values, cell_type)| (&values[..], *cell_type)));
        let (mut all, acts_in): (Vec<&[f64]>, Vec<_>) = covariates.chain(factors).unzip();
        all.extend(level_columns.iter_rows());
        let columns = |samples: &Tile<usize>| {
            let values = all.iter().map(|column| samples.map(|i| column[i])).enumerate();
            // A subject's samples take on one another's columns.
            let (mut places, values): (Vec<_>, _) =
                values.filter(|(_, values)| end > 0 || *values != [0.0; TILE]).unzip();
            places.push(all.len());
            Columns { shifts: places.partition_point(|&place| place < acts_in.len()), places, values }
        };
        Self {
            layout,
            priors,
            mixes: layout.mixes(),
            slots: filled.iter().enumerate().map(slot).collect(),
            proportions: layout.proportions.select_columns(&filled).transposed(),
            tiles: filled.as_chunks().0.iter().map(columns).collect(),
            sides: is_split.then(|| (first, [0..first, first..n].map(of_side))),
            level_columns,
            order,
            slot_of,
            acts_in,
            covariate_precision,
            subjects,
        }
    }

    pub fn shifts(&self) -> usize {
        self.acts_in.len()
    }

    /// How many of the shifts come before the hidden factors.
    pub fn covariates(&self) -> usize {
        self.covariate_precision.rows()
    }
}

/// A column for each level of each large factor, with that factor's place.
struct Indicators {
    columns: Vec<(usize, Vec<f64>)>,
}

impl Indicators {
    fn of(layout: &Layout) -> Self {
        let mut columns = Vec::new();
        for (factor, (_, codes)) in layout.large_factors.iter().enumerate() {
            let levels = BTreeSet::from_iter(codes).into_iter();
            columns.extend(
                levels.map(|level| (factor, codes.iter().map(|code| f64::from(code == level)).collect())),
            );
        }
        Self { columns }
    }

    /// Of these and then of `others` more, such that a factor has the prior of its standardised columns.
    fn precision(&self, others: usize) -> Matrix {
        let level = |(factor, column): &(usize, Vec<f64>)| (*factor, sum(column), column.len() as f64);
        let levels = Vec::from_iter(self.columns.iter().map(level));
        let size = levels.len() + others;
        Matrix::from_fn(size, size, |i, j| match (levels.get(i), levels.get(j)) {
            (Some(&(factor, own, all)), Some(&(other, its_own, _))) if factor == other => {
                f64::from(i == j) * own / (all - 1.0) / COVARIATE_VARIANCE
                    + CENTRING * own * its_own / (all * all)
            }
            _ => f64::from(i == j) / COVARIATE_VARIANCE,
        })
    }
}
