//! Programmes as users see them: named, placed, and scored sample by sample.

use serde::Serialize;
use ts_rs::TS;

use super::wording::{noun, side};
use super::{Thresholds, View};
use crate::analysis::GeneVerdict;
use crate::notice::count;
use crate::results::Programme;
use crate::study::Study;

/// The genes that name a programme, and those that are listed.
const NAMING: usize = 3;
const LISTED: usize = 24;
/// A programme is listed for the hits that gather in it, and its own shift may be less sure than this.
const CLEAR: f64 = 0.05;

#[derive(Clone, Debug, Serialize, TS)]
pub struct ProgrammeView {
    /// Such as "P1".
    pub name: String,
    /// The gene set that it is richest in, if any, and its first genes.
    pub title: String,
    /// What it does and where.
    pub sentence: String,
    /// All of its genes, the strongest first.
    pub genes: Vec<usize>,
    pub loadings: Vec<f64>,
    /// The names of the first of them.
    pub strongest: Vec<String>,
    pub place: String,
    /// The genes that changed inside cells and rest on it.
    pub hits: usize,
    pub groups: Vec<ScoresInGroup>,
    pub shift: f64,
    pub p_value: f64,
    pub follows: Option<String>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct ScoresInGroup {
    pub name: String,
    pub samples: Vec<String>,
    pub scores: Vec<f64>,
}

impl ScoresInGroup {
    /// The groups that are compared, without the samples that have no score.
    pub fn of(study: &Study, scores: &[f64]) -> Vec<Self> {
        let scored = |(name, mut samples): (String, Vec<usize>)| {
            samples.retain(|&sample| !scores[sample].is_nan());
            let scores = samples.iter().map(|&sample| scores[sample]).collect();
            Self { name, samples: samples.iter().map(|&i| study.samples[i].clone()).collect(), scores }
        };
        study.design.shown_groups().into_iter().map(scored).collect()
    }
}

impl View<'_> {
    pub fn programmes(&self, thresholds: &Thresholds) -> Vec<ProgrammeView> {
        let Some(effects) = self.comparison.with_causes() else { return Vec::new() };
        let listed =
            Vec::from_iter((0..self.genes()).filter(|&gene| self.outcome.genes.tested[gene].is_ok()));
        let mut hits = vec![0; effects.programmes.len()];
        for (&gene, cause) in listed.iter().zip(&effects.causes) {
            let rested_on = cause.programme.filter(|_| self.verdict(gene, thresholds) == GeneVerdict::Cells);
            rested_on.into_iter().for_each(|at| hits[at] += 1);
        }
        effects.programmes.iter().zip(hits).map(|(own, hits)| self.programme(own, &listed, hits)).collect()
    }

    /// `listed` has each tested gene's position in the file.
    fn programme(&self, programme: &Programme, listed: &[usize], hits: usize) -> ProgrammeView {
        let study = &self.comparison.study;
        let name_of = |gene: usize| self.label(listed[gene]);
        let along = programme.genes.iter().filter(|(_, loading)| loading * programme.lead() > 0.0);
        let first = Vec::from_iter(along.take(NAMING).map(|&(gene, _)| name_of(gene))).join(", ");
        let title =
            programme.gene_set.as_ref().map_or_else(|| first.clone(), |set| format!("{set}: {first}"));
        ProgrammeView {
            name: programme.name.clone(),
            sentence: self.programme_sentence(programme, &title),
            title,
            genes: programme.genes.iter().map(|&(gene, _)| listed[gene]).collect(),
            loadings: programme.genes.iter().map(|&(_, loading)| loading).collect(),
            strongest: programme
                .genes
                .iter()
                .take(LISTED)
                .map(|&(gene, _)| name_of(gene).to_owned())
                .collect(),
            place: self.comparison.place(programme.cell_types),
            hits,
            groups: ScoresInGroup::of(study, &programme.scores),
            shift: programme.shift,
            p_value: programme.p_value,
            follows: programme.follows.clone(),
        }
    }

    fn programme_sentence(&self, programme: &Programme, title: &str) -> String {
        let study = &self.comparison.study;
        let is = if programme.p_value < CLEAR { "is" } else { "may be" };
        let way = match programme.lead() * programme.shift {
            change if change > 0.0 => "higher",
            change if change < 0.0 => "lower",
            _ => "different",
        };
        let place = match programme.cell_types.filter(|&set| self.is_narrow(set)) {
            Some(set) => format!("inside {}", self.comparison.place(Some(set))),
            None => "and is not placed finely".to_owned(),
        };
        let follows =
            String::from_iter(programme.follows.iter().map(|column| format!(" It also follows {column}.")));
        let size = count(programme.genes.len(), noun(study.kind));
        format!(
            "Programme {} ({title}; {size}) {is} {way} {}, {place}.{follows}",
            programme.name,
            side(&study.design)
        )
    }
}
