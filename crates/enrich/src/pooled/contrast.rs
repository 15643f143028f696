//! The regression of a score of the samples on the tested term.

use crate::linalg::simd::{add_scaled, dot, sum};
use crate::linalg::{Matrix, orthonormal};
use crate::stats::tails::student_two_sided;
use crate::stats::{mean, variance};
use crate::study::{CovariateRole, DataKind, Study, Units};

/// With less than this share of the tested term left, the other columns all but tell the sides.
const LEAST_LEFT: f64 = 0.01;
/// A sample that is fitted exactly has no residual. It is given this share of one, which leaves hardly any test.
const LEAST_FREE: f64 = 0.02;
/// The robust variance alone would have Satterthwaite's degrees of freedom. It is never taken below the ordinary one,
/// which has them all, and so gets this many times more.
const DF_GAIN: f64 = 2.0;
/// A unit with much less than this of the mean share says little of the noise.
const LEAST_SHARE: f64 = 0.05;
/// The mix's components may take up half of the residuals beyond this many.
const RESIDUALS_KEPT: usize = 4;

/// The compared samples as independent units, and the design's columns for those.
pub struct Layout<'a> {
    pub study: &'a Study,
    pub units: Units,
    /// The units of each paired subject; otherwise one block of all.
    blocks: Vec<Vec<usize>>,
    held: Vec<Vec<f64>>,
    tested: Vec<Vec<f64>>,
}

impl<'a> Layout<'a> {
    pub fn new(study: &'a Study) -> Self {
        let (design, mut units) = (&study.design, Units::of(&study.design));
        units.0.retain(|own| design.compares(own[0]));
        let subjects = design.subjects.as_ref().filter(|subjects| subjects.paired);
        let mut blocks = vec![Vec::new(); subjects.map_or(1, |subjects| subjects.factor.levels.len())];
        for (unit, own) in units.0.iter().enumerate() {
            blocks[subjects.map_or(0, |subjects| subjects.factor.codes[own[0]])].push(unit);
        }
        blocks.retain(|block| !block.is_empty());
        let terms = design.without_subjects().terms(CovariateRole::Shared);
        let held = terms.per_cell_type.iter().chain(&terms.shared).map(|term| units.means(&term.values));
        let tested = design.tested.iter().map(|term| units.means(&term.values));
        Self { study, blocks, held: held.collect(), tested: tested.collect(), units }
    }

    pub fn terms(&self) -> usize {
        self.tested.len()
    }

    /// The first tested term, about the middle of the two sides.
    pub fn centred_term(&self) -> Vec<f64> {
        let middle = if self.study.design.groups.is_some() { 0.5 } else { mean(&self.tested[0]) };
        self.tested[0].iter().map(|value| value - middle).collect()
    }

    pub fn is_methylation(&self) -> bool {
        self.study.kind == DataKind::Methylation
    }

    /// What a change of 1 on the scale that is fitted comes to in the results.
    pub fn unit_of_effects(&self) -> f64 {
        if self.is_methylation() { 1.0 } else { std::f64::consts::LOG2_E }
    }

    /// The units' `scores` for each of the study's samples, in standard deviations.
    pub fn by_sample(&self, scores: &[f64]) -> Vec<f64> {
        let spread = variance(scores).sqrt().max(f64::MIN_POSITIVE);
        let mut all = vec![f64::NAN; self.study.samples.len()];
        for (own, score) in self.units.0.iter().zip(scores) {
            own.iter().for_each(|&sample| all[sample] = score / spread);
        }
        all
    }
}

pub struct Contrast<'a> {
    blocks: &'a [Vec<usize>],
    /// The inverse of each unit's noise, as a standard deviation.
    weights: Vec<f64>,
    /// Orthonormal.
    held: Vec<Vec<f64>>,
    /// What the held columns leave of the tested term, at length 1; its squares; and the length that it had.
    pub tested: Vec<f64>,
    pub squares: Vec<f64>,
    pub length: f64,
    /// The term's difference between two equal groups with its variance: 1 for such groups.
    pub span: f64,
    /// One less each unit's leverage.
    pub free: Vec<f64>,
}

impl<'a> Contrast<'a> {
    /// Holds as much of the `mix` (a row for each cell type) as the samples can spare. None if nothing is left to test.
    pub fn new(layout: &'a Layout, term: usize, mix: Option<&Matrix>, weights: Vec<f64>) -> Option<Self> {
        let (units, values) = (layout.units.count(), &layout.tested[term]);
        let span = if layout.study.design.groups.is_some() { 1.0 } else { 2.0 * variance(values).sqrt() };
        let [tested, squares, free] = [(); 3].map(|()| Vec::new());
        let mut own = Self {
            blocks: &layout.blocks,
            weights,
            held: Vec::new(),
            tested,
            squares,
            length: 0.0,
            span,
            free,
        };
        let whole = length(&own.adjusted(values));
        let others = layout.tested.iter().enumerate().filter(|&(at, _)| at != term).map(|(_, other)| other);
        for column in layout.held.iter().chain(others) {
            let left = own.adjusted(column);
            if length(&left) > 1e-9 * length(column) {
                own.held.push(at_length_one(&left));
            }
        }
        let df = units.checked_sub(layout.blocks.len() + own.held.len() + 1).filter(|&df| df > 0)?;
        if let Some(mix) = mix {
            let components =
                orthonormal(&Matrix::from_rows(units, mix.iter_rows().map(|row| own.adjusted(row))));
            let most = (df.saturating_sub(RESIDUALS_KEPT) / 2).min(mix.rows() - 1);
            own.held.extend(components.iter_rows().take(most).map(<[f64]>::to_vec));
        }
        let left = own.adjusted(values);
        (own.length, own.tested) = (length(&left), at_length_one(&left));
        own.squares = own.tested.iter().map(|value| value * value).collect();
        own.free = own.residual_shares();
        (own.length > LEAST_LEFT.sqrt() * whole).then_some(own)
    }

    fn residual_shares(&self) -> Vec<f64> {
        let mut free = vec![0.0; self.weights.len()];
        for block in self.blocks {
            let total: f64 = block.iter().map(|&i| self.weights[i].powi(2)).sum();
            for &i in block {
                let held: f64 = self.held.iter().map(|column| column[i].powi(2)).sum();
                free[i] = (1.0 - self.weights[i].powi(2) / total - held - self.squares[i]).max(LEAST_FREE);
            }
        }
        free
    }

    /// Weighs the `values`, and takes out what the blocks and the held columns explain.
    pub fn adjust(&self, values: &mut [f64]) {
        for block in self.blocks {
            let weighted = |i: usize| [values[i], 1.0].map(|value| value * self.weights[i] * self.weights[i]);
            let [total, weight] = block
                .iter()
                .map(|&i| weighted(i))
                .fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]);
            let centre = total / weight;
            block.iter().for_each(|&i| values[i] = (values[i] - centre) * self.weights[i]);
        }
        self.held.iter().for_each(|column| add_scaled(values, -dot(column, values), column));
    }

    fn adjusted(&self, values: &[f64]) -> Vec<f64> {
        let mut left = values.to_vec();
        self.adjust(&mut left);
        left
    }

    /// The dimensions that adjusted values have.
    pub fn dimensions(&self) -> f64 {
        sum(&self.free) + 1.0
    }

    /// For a sum over the units to which each is expected to add its share.
    pub fn df(&self, shares: &[f64]) -> f64 {
        let squares: f64 = shares.iter().zip(&self.free).map(|(share, free)| share * share / free).sum();
        (DF_GAIN * sum(shares).powi(2) / squares).min(sum(&self.free))
    }

    /// Whether the units' `parts` add up to more than chance would, by the larger of the ordinary variance and the
    /// robust one (HC2). A part's noise, and its size under a change, are expected in proportion to its share.
    pub fn p_value(&self, parts: &[f64], shares: &[f64]) -> f64 {
        let (total, whole) = (sum(parts), sum(shares));
        let least = LEAST_SHARE * whole / parts.len() as f64;
        let (mut robust, mut ordinary, mut seen) = (0.0, 0.0, 0.0);
        for ((part, share), free) in parts.iter().zip(shares).zip(&self.free) {
            let square = (part - share * total / whole).powi(2);
            robust += square / free;
            ordinary += square / (share + least);
            seen += free * share / (share + least);
        }
        let variance = f64::max(robust, ordinary / seen * whole);
        if variance > 0.0 { student_two_sided(total / variance.sqrt(), self.df(shares)) } else { 1.0 }
    }
}

fn length(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

fn at_length_one(values: &[f64]) -> Vec<f64> {
    let length = length(values);
    values.iter().map(|value| value / length).collect()
}
