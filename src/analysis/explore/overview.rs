//! What the views need to know of a fit as a whole, and its top genes.

use serde::Serialize;
use ts_rs::TS;

use super::view::numeric_extras;
use super::{Measure, MeasureLabels, ResultRow, Ruler, Thresholds, View};
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::results::Tree;
use crate::study::Groups;

const BINS: usize = 20;

#[derive(Clone, Debug, Serialize, TS)]
pub struct FitOverview {
    /// What was tested, and which way the sign points.
    pub question: String,
    pub cell_types: Vec<String>,
    /// The reference and the tested group, if two are compared.
    pub sides: Option<[String; 2]>,
    pub labels: MeasureLabels,
    /// For each cell type, its p-values counted in equal bins from 0 to 1.
    pub histograms: Vec<Vec<usize>>,
    /// The name and meaning of each column that only this method has.
    pub extras: Vec<(String, String)>,
    pub notices: Vec<Notice>,
    pub tree: Option<Tree>,
    /// The given proportions and the method's own, if it refined them.
    pub moved_proportions: Option<[Matrix; 2]>,
    pub has_bulk: bool,
    pub is_methylation: bool,
    /// Whether some method split the genes' changes by cause, and how many programmes it found.
    pub has_causes: bool,
    pub programmes: usize,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct HeatCell {
    pub row: ResultRow,
    pub evidence: f32,
}

impl View<'_> {
    pub fn overview(&self, ruler: &Ruler) -> FitOverview {
        let (study, effects) = (&self.comparison.study, self.effects);
        let mut histograms = vec![vec![0; BINS]; self.cell_types().len()];
        for estimates in effects.estimates.chunks(histograms.len()) {
            for (counts, estimate) in histograms.iter_mut().zip(estimates).filter(|(_, e)| e.p_value >= 0.0) {
                counts[((estimate.p_value * BINS as f64) as usize).min(BINS - 1)] += 1;
            }
        }
        let sides = |Groups { factor, reference, tested }: &Groups| {
            Some([*reference, (*tested)?].map(|level| factor.levels[level].clone()))
        };
        let refined = effects.proportions.as_ref().filter(|_| effects.cell_types == study.cell_types);
        FitOverview {
            question: study.design.sentence(),
            cell_types: effects.cell_types.clone(),
            sides: study
                .design
                .groups
                .as_ref()
                .filter(|_| study.design.interaction.is_none())
                .and_then(sides),
            labels: ruler.labels(),
            histograms,
            extras: numeric_extras(&self.block).map(|e| (e.name.clone(), e.meaning.clone())).collect(),
            notices: effects.notices.clone(),
            tree: effects.tree.clone(),
            moved_proportions: refined.map(|refined| [study.proportions.clone(), refined.clone()]),
            is_methylation: self.is_methylation(),
            has_causes: self.comparison.with_causes().is_some(),
            programmes: self.comparison.with_causes().map_or(0, |effects| effects.programmes.len()),
            has_bulk: self.comparison.bulk.is_some(),
        }
    }

    /// Up to `each` best hits of each cell type in turn, with a cell for every cell type.
    /// Without any hit, the genes that come closest.
    pub fn top_genes(&self, ruler: &Ruler, each: usize, thresholds: &Thresholds) -> Vec<Vec<HeatCell>> {
        let types = 0..self.cell_types().len();
        let any_hit = self.effects.estimates.iter().any(|estimate| thresholds.is_hit(estimate));
        let mut genes = Vec::new();
        for k in types.clone() {
            for gene in
                self.strongest(k, each, &|e| if any_hit { thresholds.is_hit(e) } else { e.fdr >= 0.0 })
            {
                genes.extend((!genes.contains(&gene)).then_some(gene));
            }
        }
        let cell = |gene, k| HeatCell {
            row: self.row(gene, k, thresholds),
            evidence: ruler.read(Measure::Evidence, gene, k),
        };
        genes.into_iter().map(|gene| types.clone().map(|k| cell(gene, k)).collect()).collect()
    }
}
