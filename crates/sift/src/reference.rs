//! A reference's levels, as contrasts between the cell types within each gene.

use std::sync::Arc;

use super::link::Link;
use crate::linalg::Matrix;
use crate::linalg::simd::dot;
use crate::stats::{mean, median, quantile, variance};

/// A zero in a reference means "too low to see". Expression gets this share of the gene's own level in the tissue,
const OWN_FLOOR: f64 = 0.02;
/// and this share of the level of the reference's faintest genes, whose contrasts are mostly noise.
const FAINT_FLOOR: f64 = 0.3;
const FAINTEST: f64 = 0.05;
/// Arrays never read a beta value nearer than this to 0 or 1.
const BETA_FLOOR: f64 = 0.02;

pub struct Reference {
    levels: Arc<Matrix>,
    link: Link,
    mix: Vec<f64>,
    floor: f64,
}

impl Reference {
    /// `proportions` has a row for each of the reference's cell types.
    pub fn new(levels: Arc<Matrix>, proportions: &Matrix, link: Link) -> Self {
        let mix: Vec<f64> = proportions.iter_rows().map(mean).collect();
        let mut tissue: Vec<f64> =
            levels.iter_rows().map(|row| dot(row, &mix)).filter(|&level| level > 0.0).collect();
        Self { floor: FAINT_FLOOR * quantile(&mut tissue, FAINTEST), levels, link, mix }
    }

    /// The median variance of a gene's contrasts. It is 0 unless most of the `genes` are known, as a signature's few are markers.
    pub fn typical_contrast(&self, genes: &[usize]) -> f64 {
        let mut contrasts = vec![0.0; self.mix.len()];
        let spread = |&gene: &usize| self.contrasts(gene, &mut contrasts).then(|| variance(&contrasts));
        let mut variances = Vec::from_iter(genes.iter().filter_map(spread));
        if 2 * variances.len() > genes.len() { median(&mut variances) } else { 0.0 }
    }

    /// Writes how far each cell type lies from the tissue, on the link's scale. False if the reference lacks the gene.
    pub fn contrasts(&self, gene: usize, out: &mut [f64]) -> bool {
        let levels = self.levels.row(gene);
        let tissue = dot(levels, &self.mix);
        let linked = |level: f64| match self.link {
            Link::Log => (level + OWN_FLOOR * tissue + self.floor).ln(),
            Link::Logit => self.link.apply(level.clamp(BETA_FLOOR, 1.0 - BETA_FLOOR)),
        };
        if tissue > 0.0 {
            let centre = linked(tissue);
            out.iter_mut().zip(levels).for_each(|(out, &level)| *out = linked(level) - centre);
        }
        tissue > 0.0
    }
}
