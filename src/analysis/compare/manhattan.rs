//! Methylation sites along the genome, cut to what a plot can show.

use serde::Serialize;
use ts_rs::TS;

use super::{Gene, comparison_at, fit_of, missing};
use crate::analysis::{AnalysisError, Outcome};
use crate::methods::Method;
use crate::stats::ascending_order;
use crate::study::dataset::Locus;

/// So many sites are drawn one by one. The others are a bar for each of so many stretches of the genome.
const DOTS: usize = 500;
const BARS: f64 = 500.0;
const SMALLEST_P: f64 = 1e-300;

/// Places are shares of the whole genome, and heights are -log10 p.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Manhattan {
    /// Each one's name, start and end.
    pub chromosomes: Vec<(&'static str, f64, f64)>,
    /// The place and greatest height of the weaker sites in each stretch.
    pub bars: Vec<[f64; 2]>,
    /// The strongest first.
    pub sites: Vec<PlottedSite>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PlottedSite {
    pub name: String,
    /// Its id and locus.
    pub detail: String,
    pub place: f64,
    pub height: f64,
    pub effect: f64,
    pub fdr: f64,
}

impl Outcome {
    /// Of one cell type in a method's results, or of the whole tissue. None without a manifest.
    pub fn manhattan(
        &self,
        comparison: usize,
        column: Option<(Method, usize)>,
    ) -> Result<Option<Manhattan>, AnalysisError> {
        let Some(loci) = &self.loci else { return Ok(None) };
        let comparison = comparison_at(self, comparison)?;
        let (effects, cell_type) = match column {
            Some((method, cell_type)) => (Some(&fit_of(comparison, method)?.effects), cell_type),
            None => (comparison.bulk.as_ref(), 0),
        };
        let effects = effects.filter(|effects| cell_type < effects.cell_types.len());
        let estimates = effects.ok_or_else(|| missing("such cell type"))?.of_cell_type(cell_type);
        let tested = Gene::tested(self).into_iter().zip(estimates).filter(|(_, own)| !own.p_value.is_nan());
        let sites =
            Vec::from_iter(tested.filter_map(|(gene, own)| Some((gene, (*loci.get(gene.listed)?)?, own))));

        let mut ends = [0.0_f64; Locus::CHROMOSOMES.len() + 1];
        for (_, locus, _) in &sites {
            let end = &mut ends[usize::from(locus.chromosome) + 1];
            *end = end.max(f64::from(locus.position));
        }
        (1..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let whole = ends[ends.len() - 1];
        let chromosome = |(at, name)| (name, ends[at] / whole, ends[at + 1] / whole);
        let chromosomes = Locus::CHROMOSOMES.into_iter().enumerate().map(chromosome);

        let (mut dots, mut heights) = (Vec::new(), vec![0.0_f64; BARS as usize + 1]);
        for at in ascending_order(&Vec::from_iter(sites.iter().map(|(.., own)| own.p_value))) {
            let (gene, Locus { chromosome, position }, own) = sites[at];
            let place = (ends[usize::from(chromosome)] + f64::from(position)) / whole;
            let height = -own.p_value.max(SMALLEST_P).log10();
            if dots.len() < DOTS {
                let detail =
                    format!("{}, chr{}:{position}", gene.id, Locus::CHROMOSOMES[usize::from(chromosome)]);
                let (name, effect, fdr) = (gene.name().to_owned(), own.effect, own.fdr);
                dots.push(PlottedSite { name, detail, place, height, effect, fdr });
            } else {
                let bar = &mut heights[(place * BARS) as usize];
                *bar = bar.max(height);
            }
        }
        let bars = heights.into_iter().enumerate().map(|(bar, height)| [(bar as f64 + 0.5) / BARS, height]);
        Ok(Some(Manhattan {
            chromosomes: chromosomes.filter(|(_, start, end)| end > start).collect(),
            bars: bars.filter(|&[_, height]| height > 0.0).collect(),
            sites: dots,
        }))
    }
}
