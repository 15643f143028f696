//! Which tissue bulk data are of, from the genes by which textbooks know each organ.
//!
//! A good fit to a reference is no evidence: the stroma and immune cells of one organ fit every other.

use std::collections::HashMap;

use super::Tissue;
use crate::genes::{IdKind, Species};
use crate::proportions::Mixtures;
use crate::stats::{median, quantile};
use crate::study::DataKind;

/// On each line an organ and its telling genes. An organ has several lines if samples can be of one part alone.
const PANELS: &str = include_str!("../../data/organs.txt");
/// Every organ holds some of these, so they count only where nothing else stands out.
const BLOOD: &str = "blood";
const LYMPHOID: &str = "spleen";
const CONNECTIVE: &str = "connective tissue";

/// Levels are in units of a well expressed gene: the one of this rank, or the upper quartile of a smaller table.
const ANCHOR_RANK: usize = 3000;
/// An organ's own genes are above this level, and so many times those of any other organ that reaches 1.
const STANDS_OUT: f64 = 1.5;
const LEAD: f64 = 3.0;
/// Blood has less than this of connective and lymphoid tissue.
const TRACE: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recognised {
    pub species: Option<Species>,
    pub organ: Option<&'static str>,
    /// The reference for that organ: the species' own, or for a mouse the human one.
    pub tissue: Option<&'static Tissue>,
}

pub fn recognise(mixtures: &Mixtures) -> Recognised {
    if mixtures.kind == DataKind::Methylation {
        // Only the fit can tell whether they are of blood.
        let is_array = mixtures.expression.gene_names().any(|site| site.starts_with("cg"));
        return Recognised {
            species: None,
            organ: None,
            tissue: is_array.then_some(&Tissue::BLOOD_METHYLATION),
        };
    }
    let names = mixtures.gene_namings().pop().expect("genes have at least one naming");
    let species = IdKind::of(names.iter().copied()).species();
    let organ = species.and_then(|_| leading_organ(&organ_levels(&names, &mean_shares(mixtures))));
    let of = |species: Species| Tissue::named(&format!("{}-{}", species.name(), organ?)).ok();
    Recognised { species, organ, tissue: species.and_then(of).or_else(|| of(Species::Human)) }
}

/// Each gene's mean share of a sample.
fn mean_shares(mixtures: &Mixtures) -> Vec<f64> {
    let (expression, samples) = (mixtures.expression, mixtures.samples.len());
    let (mut totals, mut values) = (vec![f64::MIN_POSITIVE; samples], vec![0.0; samples]);
    for gene in 0..expression.genes() {
        expression.read_raw(gene, &mut values);
        totals.iter_mut().zip(&values).for_each(|(total, value)| *total += value.max(0.0));
    }
    let weights: Vec<f64> = totals.iter().map(|total| 1.0 / (total * samples as f64)).collect();
    let share = |gene| {
        expression.read_raw(gene, &mut values);
        values.iter().zip(&weights).map(|(value, weight)| value.max(0.0) * weight).sum()
    };
    (0..expression.genes()).map(share).collect()
}

/// The median level of each panel of which the table has enough genes.
fn organ_levels(symbols: &[&str], shares: &[f64]) -> Vec<(&'static str, f64)> {
    let panels = Vec::from_iter(PANELS.lines().filter_map(|line| line.split_once('\t')));
    let genes = panels.iter().flat_map(|(_, genes)| genes.split(' '));
    let mut found: HashMap<&str, Option<f64>> = genes.map(|gene| (gene, None)).collect();
    let mut upper = String::new();
    for (&symbol, &share) in symbols.iter().zip(shares) {
        symbol.clone_into(&mut upper);
        upper.make_ascii_uppercase();
        if let Some(level) = found.get_mut(&upper[..]) {
            *level = Some(level.unwrap_or(0.0).max(share));
        }
    }
    let (mut sorted, count) = (shares.to_vec(), shares.len() as f64);
    let anchor = quantile(&mut sorted, 1.0 - (ANCHOR_RANK as f64 / count).min(0.25));
    // Arrays give silent genes a level too.
    let background = quantile(&mut sorted, 0.25);
    // A filtered table lacks the silent genes, and the few of a panel that are left are not typical of it.
    let expected = 0.6 * (count / 16_000.0).min(1.0);
    let level = |&(organ, genes): &(&'static str, &str)| {
        let mut levels: Vec<f64> = genes.split(' ').filter_map(|gene| found[gene]).collect();
        let is_enough = levels.len() as f64 >= (expected * genes.split(' ').count() as f64).max(4.0);
        is_enough.then(|| (organ, (median(&mut levels) - background) / (anchor - background)))
    };
    panels.iter().filter_map(level).filter(|(_, level)| level.is_finite()).collect()
}

fn leading_organ(levels: &[(&'static str, f64)]) -> Option<&'static str> {
    let level =
        |organ: &str| levels.iter().filter(|entry| entry.0 == organ).fold(0.0, |top, entry| entry.1.max(top));
    let organs = || levels.iter().filter(|(organ, _)| ![BLOOD, LYMPHOID, CONNECTIVE].contains(organ));
    let leads = |organ: &str| {
        let is_rival =
            |&(other, height): &(&str, f64)| other != organ && height >= (level(organ) / LEAD).max(1.0);
        level(organ) >= STANDS_OUT && !organs().any(is_rival)
    };
    if let Some((organ, _)) = organs().find(|(organ, _)| leads(organ)) {
        return Some(organ);
    }
    match leads(BLOOD) {
        true if level(LYMPHOID) >= TRACE => (level(CONNECTIVE) < level(BLOOD) / 1.5).then_some(LYMPHOID),
        true => (level(CONNECTIVE) < TRACE).then_some(BLOOD),
        false => None,
    }
}
