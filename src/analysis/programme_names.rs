//! Names each programme after the Hallmark set that it is richest in.

use std::sync::Arc;

use super::{AnalysisError, Outcome, Session};
use crate::enrich::{EnrichOptions, MatchedSets, over_representation};
use crate::genes::IdKind;
use crate::results::Programme;

/// A name is taken on trust, so the set must stand out far more than a finding has to.
const MOST_FDR: f64 = 1e-4;
const LEAST_ENRICHMENT: f64 = 3.0;
/// A long tail of weak loadings would dilute what the programme is about.
const STRONGEST: usize = 200;

impl Session {
    /// A run does this if the sets are at hand. Without them it changes nothing, and asks for them.
    pub fn name_programmes(&mut self) -> Result<(), AnalysisError> {
        let Some(outcome) = self.outcome.as_ref().filter(|outcome| has_unnamed(outcome)) else {
            return Ok(());
        };
        let genes = &outcome.genes;
        let names = genes.symbols.as_ref().unwrap_or(&genes.ids).iter().zip(&genes.tested);
        let names = Vec::from_iter(names.filter(|(_, tested)| tested.is_ok()).map(|(name, _)| &name[..]));
        if IdKind::of(names.iter().copied()).species().is_none() {
            return Ok(());
        }
        let sets = self.bundled_sets("hallmark", genes)?;
        let Ok(matched) = MatchedSets::new(&sets, names.iter().copied(), None) else { return Ok(()) };
        let mut named = (**outcome).clone();
        let fits = named.comparisons.iter_mut().flat_map(|comparison| &mut comparison.fits);
        for fit in fits.filter(|fit| !fit.effects.programmes.is_empty()) {
            for programme in &mut Arc::make_mut(&mut fit.effects).programmes {
                programme.gene_set = richest_set(programme, &matched, names.len());
            }
        }
        self.outcome = Some(Arc::new(named));
        Ok(())
    }
}

fn has_unnamed(outcome: &Outcome) -> bool {
    let programmes = outcome.comparisons.iter().flat_map(|c| &c.fits).flat_map(|fit| &fit.effects.programmes);
    programmes.map(|programme| programme.gene_set.is_none()).reduce(|a, b| a && b) == Some(true)
}

/// Among the genes that move the same way as the strongest.
fn richest_set(programme: &Programme, matched: &MatchedSets, genes: usize) -> Option<String> {
    let mut chosen = vec![Some(false); genes];
    let along = programme.genes.iter().filter(|(_, loading)| loading * programme.lead() > 0.0);
    along.take(STRONGEST).for_each(|&(gene, _)| chosen[gene] = Some(true));
    let best =
        over_representation(matched, &chosen, &EnrichOptions::default()).ok()?.sets.into_iter().next()?;
    (best.fdr < MOST_FDR && best.fold_enrichment >= LEAST_ENRICHMENT).then(|| in_words(&best.set))
}

/// "HALLMARK_E2F_TARGETS" as "E2F targets".
fn in_words(set: &str) -> String {
    const SYMBOLS: [&str; 12] =
        ["AKT", "DN", "DNA", "JAK", "KRAS", "MTOR", "MYC", "NFKB", "TGF", "TNFA", "UV", "WNT"];
    let is_symbol = |word: &str| SYMBOLS.contains(&word) || word.contains(|c: char| c.is_ascii_digit());
    let words = set.trim_start_matches("HALLMARK_").split('_');
    Vec::from_iter(words.map(|word| if is_symbol(word) { word.to_owned() } else { word.to_lowercase() }))
        .join(" ")
}
