//! Over-representation: whether a set has more of the chosen genes than chance would give it.

use serde::Serialize;
use ts_rs::TS;

use super::{EnrichError, EnrichOptions, MatchedSets, SetCoverage, ensure};
use crate::notice::Notice;
use crate::order::Order;
use crate::stats::benjamini_hochberg;
use crate::stats::special::ln_gamma;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct SetOverlap {
    pub set: String,
    pub description: String,
    /// The set's tested genes.
    pub size: usize,
    /// The set's share of the chosen genes, over its share of the tested ones.
    pub fold_enrichment: f64,
    pub p_value: f64,
    pub fdr: f64,
    /// The set's chosen genes.
    pub genes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct OverRepresentation {
    /// Smallest p-value first.
    pub sets: Vec<SetOverlap>,
    pub tested: usize,
    pub chosen: usize,
    pub coverage: SetCoverage,
    pub notices: Vec<Notice>,
}

/// Fisher's one-sided test of every set. For each gene of `matched`, `chosen` is None if it was not tested.
pub fn over_representation(
    matched: &MatchedSets,
    chosen: &[Option<bool>],
    options: &EnrichOptions,
) -> Result<OverRepresentation, EnrichError> {
    assert_eq!(chosen.len(), matched.genes.len(), "a choice for each gene");
    let (tested, drawn) =
        (chosen.iter().flatten().count(), chosen.iter().flatten().filter(|&&chosen| chosen).count());
    ensure(drawn > 0, || {
        "no tested gene is chosen; loosen the threshold, or test the whole ranking".to_owned()
    })?;
    let mut notices = matched.notices.clone();
    let testable =
        matched.testable(tested, |gene| chosen[gene].map(|_| gene as u32), options, &mut notices)?;

    let log_factorials: Vec<f64> = (0..=tested).map(|n| ln_gamma(n as f64 + 1.0)).collect();
    let log_ways = |n: usize, k: usize| log_factorials[n] - log_factorials[k] - log_factorials[n - k];
    let test = |(set, members): (usize, Vec<u32>)| {
        let hits = members.iter().map(|&gene| gene as usize).filter(|&gene| chosen[gene] == Some(true));
        let mut genes: Vec<String> = hits.map(|gene| matched.genes[gene].to_owned()).collect();
        genes.sort_unstable();
        let (size, set) = (members.len(), &matched.sets.sets[set]);
        let chance =
            |x| (log_ways(size, x) + log_ways(tested - size, drawn - x) - log_ways(tested, drawn)).exp();
        let tail = || (genes.len()..=size.min(drawn)).map(chance).sum::<f64>().min(1.0);
        SetOverlap {
            set: set.name.clone(),
            description: set.description.clone(),
            size,
            fold_enrichment: (genes.len() as f64 / drawn as f64) / (size as f64 / tested as f64),
            p_value: if genes.is_empty() { 1.0 } else { tail() },
            fdr: f64::NAN,
            genes,
        }
    };
    let mut sets: Vec<SetOverlap> = testable.into_iter().map(test).collect();
    sets.order_by(|a, b| a.p_value.total_cmp(&b.p_value));
    let rates = benjamini_hochberg(&sets.iter().map(|set| set.p_value).collect::<Vec<_>>());
    sets.iter_mut().zip(rates).for_each(|(set, fdr)| set.fdr = fdr);
    Ok(OverRepresentation { sets, tested, chosen: drawn, coverage: matched.coverage.clone(), notices })
}
