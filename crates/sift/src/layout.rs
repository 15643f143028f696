//! One comparison of two sides, as the columns that every gene's fit shares.

use std::ops::Range;

use super::link::Link;
use super::reference::Reference;
use crate::linalg::simd::dot;
use crate::linalg::{Matrix, remove_span};
use crate::results::CellTypeSet;
use crate::stats::{mean, variance};
use crate::study::{CovariateRole, DataKind, Expression, Factor, Study, Values, Variable};

/// A factor with this many levels is fitted through its indicators, of which a sample has only one.
const MANY_LEVELS: usize = 12;

pub struct Layout {
    /// The samples that are compared, by their place in the study. Everything else here is of these alone.
    pub members: Vec<usize>,
    pub expression: Expression,
    pub link: Link,
    pub counts: bool,
    /// A row for each cell type, and a last one for the unlisted type if there is one.
    pub proportions: Matrix,
    /// The markers of the unlisted cell type, the strongest first.
    pub unlisted: Option<Vec<usize>>,
    pub reference: Option<Reference>,
    /// What a hidden factor may follow: the sheet's other columns and the depth, each as standardised columns.
    pub records: Vec<(String, Vec<Vec<f64>>)>,
    /// How many samples' phenotypes were drawn in to the fences.
    pub fenced: usize,
    /// The share of the proportions' variance that is error, if they came with errors.
    pub unreliability: f64,
    /// Whether the genes have been used to mend the proportions.
    pub refined: bool,
    /// Each sample's place between the reference side (0) and the tested side (1).
    pub position: Vec<f64>,
    /// What the covariates leave of it, standardised.
    own_position: Vec<f64>,
    /// The place at whose levels each sample's noise is reckoned. For methylation it is the same for all: a site that
    /// follows a genotype has clusters of values, and a side that happened to lie low would get so small a variance
    /// that its upper cluster passed for outliers.
    pub noise_position: Vec<f64>,
    /// The units of a numeric phenotype between the two sides; None for groups.
    pub span: Option<f64>,
    /// Standardised covariates, with the cell type they act in unless they act on the whole tissue.
    pub covariates: Vec<(Vec<f64>, Option<usize>)>,
    /// Which of those stand for a factor of many levels, and each sample's level.
    pub large_factors: Vec<(Range<usize>, Vec<usize>)>,
    /// The samples of each subject that has several.
    pub subjects: Vec<Vec<usize>>,
    /// The cell types that are present on both sides.
    pub testable: Vec<usize>,
}

impl Layout {
    /// The samples that are compared.
    pub fn members(study: &Study) -> Vec<usize> {
        let inside = || (0..study.samples.len()).filter(|&sample| study.design.in_stratum(sample)).collect();
        study.design.sides().map_or_else(inside, |sides| sides.concat())
    }

    pub fn new(study: &Study) -> Self {
        let (design, fenced) = study.design.drawn_in();
        let samples = Self::members(study);
        let select = |values: &[f64]| -> Vec<f64> { samples.iter().map(|&i| values[i]).collect() };

        let tested = select(&design.tested[0].values);
        let lowest = tested.iter().copied().fold(f64::INFINITY, f64::min);
        let span = tested.iter().map(|value| value - lowest).fold(0.0, f64::max);

        let types = study.cell_types.len();
        let (mut covariates, mut large_factors) = (Vec::new(), Vec::new());
        for covariate in &design.covariates {
            let terms = covariate.terms.iter().map(|term| select(&term.values));
            let columns = standardised(terms);
            if columns.len() >= MANY_LEVELS && covariate.role != Some(CovariateRole::PerCellType) {
                let level =
                    |&i: &usize| covariate.terms.iter().take_while(|term| term.values[i] == 0.0).count();
                let places = covariates.len()..covariates.len() + columns.len();
                large_factors.push((places, samples.iter().map(level).collect()));
            }
            for column in columns {
                match covariate.role {
                    Some(CovariateRole::PerCellType) => {
                        covariates.extend((0..types).map(|k| (column.clone(), Some(k))));
                    }
                    _ => covariates.push((column, None)),
                }
            }
        }

        let repeated = |factor: &Factor| {
            let mut members = vec![Vec::new(); factor.levels.len()];
            samples.iter().enumerate().for_each(|(i, &sample)| members[factor.codes[sample]].push(i));
            members.into_iter().filter(|members| members.len() > 1).collect()
        };
        let position: Vec<f64> = tested.iter().map(|value| (value - lowest) / span).collect();
        let columns = covariates.iter().map(|(column, _)| column.clone()).chain([position.clone()]);
        let own_position = standardised(columns).pop().unwrap_or_default();
        let link = if study.kind == DataKind::Methylation { Link::Logit } else { Link::Log };
        let proportions = study.proportions.select_rows(&samples).transposed();
        let expression = study.expression.select_samples(&samples);
        let log_depth = expression.depth().iter().map(|depth| depth.ln()).collect();
        let recorded =
            design.unused.iter().map(|variable| (variable.name.clone(), columns_of(variable, &samples)));
        let mut records: Vec<_> =
            recorded.chain([("depth".to_owned(), standardised([log_depth].into_iter()))]).collect();
        records.retain(|(_, columns)| !columns.is_empty());
        Self {
            reference: study.reference.clone().map(|levels| Reference::new(levels, &proportions, link)),
            unreliability: study.proportion_errors.as_ref().map_or(0.0, |errors| {
                let errors = errors.select_rows(&samples);
                let whole: f64 = proportions.iter_rows().map(variance).sum();
                (dot(errors.values(), errors.values()) / samples.len() as f64 / whole).min(1.0)
            }),
            expression,
            records,
            fenced,
            unlisted: None,
            link,
            counts: study.kind == DataKind::Counts,
            proportions,
            noise_position: match link {
                Link::Logit => vec![mean(&position); position.len()],
                Link::Log => position.clone(),
            },
            position,
            own_position,
            span: design.groups.is_none().then_some(span),
            covariates,
            large_factors,
            subjects: design.subjects.as_ref().map_or_else(Vec::new, |subjects| repeated(&subjects.factor)),
            testable: (0..types).filter(|&k| study.is_comparable(k)).collect(),
            members: samples,
            refined: false,
        }
    }

    pub fn samples(&self) -> usize {
        self.position.len()
    }

    pub fn types(&self) -> usize {
        self.proportions.rows()
    }

    /// The study's cell types, without the unlisted one.
    pub fn listed(&self) -> usize {
        self.types() - usize::from(self.unlisted.is_some())
    }

    /// None if the set says nothing: it holds every cell type, or the unlisted one.
    pub fn as_place(&self, set: CellTypeSet) -> Option<CellTypeSet> {
        (set.members().count() < self.listed() && !set.has(self.listed())).then_some(set)
    }

    pub fn is_mix_estimated(&self) -> bool {
        self.refined || self.unlisted.is_some() || self.reference.is_some() || self.unreliability > 0.0
    }

    /// Whether most genes can be taken for unchanged, to set the scale of expression. A small panel was chosen for its changes.
    pub fn has_typical_gene(&self) -> bool {
        const PANEL: usize = 200;
        self.link == Link::Log && self.expression.genes() >= PANEL
    }

    /// The proportions, scaled to sum to 1 in each sample again.
    pub fn shares(&self) -> Matrix {
        let totals: Vec<f64> = (0..self.samples()).map(|i| self.proportions.column(i).sum()).collect();
        Matrix::from_fn(self.types(), self.samples(), |k, i| self.proportions[(k, i)] / totals[i])
    }

    /// The mix that is typical of each side, with the covariates held.
    pub fn mixes(&self) -> [Vec<f64>; 2] {
        let (own, centre) = (&self.own_position, mean(&self.position));
        let at_side =
            |p: &[f64], side: f64| mean(p) + (side - centre) * dot(p, own) / dot(&self.position, own);
        [0.0, 1.0].map(|side| self.proportions.iter_rows().map(|p| at_side(p, side).max(0.0)).collect())
    }

    /// Variance components: each cell type, the whole tissue, shot noise and a constant.
    pub fn components(&self) -> usize {
        self.types() + 3
    }
}

/// None for a column with so many levels that it would explain anything.
fn columns_of(variable: &Variable, samples: &[usize]) -> Vec<Vec<f64>> {
    const MOST_LEVELS: usize = 30;
    let select = |values: Vec<f64>| samples.iter().map(|&i| values[i]).collect();
    match &variable.values {
        Values::Numbers(values) => standardised([select(values.clone())].into_iter()),
        Values::Groups(factor) if factor.levels.len() > MOST_LEVELS.min(samples.len() / 2) => Vec::new(),
        Values::Groups(factor) => {
            standardised((0..factor.levels.len()).map(|level| select(factor.indicator(level).collect())))
        }
    }
}

/// Uncorrelated columns of mean 0 and variance 1 with the span of one covariate's `terms`.
///
/// A prior that treats them alike then does not depend on which level was left out.
pub fn standardised(terms: impl Iterator<Item = Vec<f64>>) -> Vec<Vec<f64>> {
    let mut span = Span::default();
    terms.filter_map(|column| span.add(column)).collect()
}

/// An orthonormal basis of the centred columns so far.
#[derive(Default)]
pub struct Span(Vec<f64>);

impl Span {
    /// Centres the `column`, and takes out what the basis says of it.
    pub fn remove(&self, column: &mut [f64]) {
        let centre = mean(column);
        column.iter_mut().for_each(|value| *value -= centre);
        remove_span(&self.0, column);
    }

    /// Returns what is new in the `column`, standardised, unless that is rounding.
    pub fn add(&mut self, mut column: Vec<f64>) -> Option<Vec<f64>> {
        let (centre, whole) = (mean(&column), variance(&column));
        self.remove(&mut column);
        let (left, length) = (variance(&column), dot(&column, &column).sqrt());
        (left > 1e-12 * whole && left > 1e-24 * centre * centre).then(|| {
            self.0.extend(column.iter().map(|value| value / length));
            column.iter().map(|value| value / left.sqrt()).collect()
        })
    }
}
