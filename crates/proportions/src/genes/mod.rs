//! Finding the same gene in two files that write its id differently.

mod kind;
mod map;

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::OnceLock;

use serde::Serialize;
use ts_rs::TS;

use crate::order::Order;

pub use kind::*;
pub use map::*;

/// The id in upper case, without an Ensembl version, `_PAR_Y`, or the ending of an EPIC v2 probe.
///
/// ```
/// use cellsift_proportions::genes::plain_id;
/// assert_eq!(plain_id("ENSG00000182378.14_PAR_Y"), "ENSG00000182378");
/// assert_eq!(plain_id("cg00000029_TC21"), "CG00000029");
/// assert_eq!(plain_id("Ac004.1"), "AC004.1");
/// ```
pub fn plain_id(id: &str) -> String {
    let mut id = id.trim().to_uppercase();
    if let Some(length) = ensembl_stem(&id).or_else(|| probe_stem(&id)).map(str::len) {
        id.truncate(length);
    }
    id
}

fn ensembl_stem(id: &str) -> Option<&str> {
    let id = id.strip_suffix("_PAR_Y").unwrap_or(id);
    let (stem, version) = id.split_once('.').unwrap_or((id, ""));
    let number = stem.strip_prefix("ENS")?.trim_start_matches(|c: char| c.is_ascii_uppercase());
    (number.len() == 11 && is_number(number) && is_number(version)).then_some(stem)
}

/// Illumina's newer ids end in the probe's strands, its design and its number among replicates.
fn probe_stem(id: &str) -> Option<&str> {
    let (stem, ending) = id.rsplit_once('_')?;
    matches!(ending.as_bytes(), [b'T' | b'B', b'C' | b'O', b'1' | b'2', b'0'..=b'9', ..]).then_some(stem)
}

/// The names in an id such as StringTie's `id|symbol` or TCGA's `symbol|number`; any other id has one.
fn names_in(id: &str) -> impl Iterator<Item = &str> {
    id.split('|').filter(|name| !matches!(*name, "" | "?" | "-"))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Finds genes in one list of ids: as written, else by the [`plain_id`] of any name in them, else through the map.
///
/// Where several ids of the list fit, the strongest or else the first in alphabetical order is found, so file order cannot matter.
pub struct GeneIndex<'a> {
    ids: Vec<&'a str>,
    map: Option<&'a GeneMap>,
    strength: &'a Strength<'a>,
    exact: HashMap<&'a str, usize>,
    plain: OnceLock<HashMap<String, usize>>,
    mapped: OnceLock<HashMap<u32, usize>>,
}

/// How strongly the gene at a position is expressed.
pub type Strength<'a> = dyn Fn(usize) -> f64 + Sync + 'a;

impl<'a> GeneIndex<'a> {
    pub fn new(ids: impl IntoIterator<Item = &'a str>, map: Option<&'a GeneMap>) -> Self {
        Self::by_strength(ids, map, &|_| 0.0)
    }

    /// For the rows of a table, of which several may be probes of one gene.
    pub fn by_strength(
        ids: impl IntoIterator<Item = &'a str>,
        map: Option<&'a GeneMap>,
        strength: &'a Strength<'a>,
    ) -> Self {
        let ids: Vec<&str> = ids.into_iter().collect();
        let exact = positions_by(&ids, strength, |id| Some(id).filter(|id| !id.is_empty()));
        Self { exact, ids, map, strength, plain: OnceLock::new(), mapped: OnceLock::new() }
    }

    /// The gene's position in the list.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.find_ranked(id).map(|(_, position)| position)
    }

    /// As [`Self::find`], after a rank that is lower for a closer match.
    fn find_ranked(&self, id: &str) -> Option<(u8, usize)> {
        let plain = || {
            self.plain.get_or_init(|| positions_by(&self.ids, self.strength, |id| names_in(id).map(plain_id)))
        };
        let mapped = || {
            let map = self.map?;
            let gene = |id: &str| names_in(id).find_map(|name| map.gene(name));
            self.mapped.get_or_init(|| positions_by(&self.ids, self.strength, gene)).get(&gene(id)?)
        };
        (self.exact.get(id).map(|&at| (0, at)))
            .or_else(|| names_in(id).find_map(|name| plain().get(&plain_id(name))).map(|&at| (1, at)))
            .or_else(|| mapped().map(|&at| (2, at)))
    }

    /// Pairs of a position in `wanted` and one in the list, in the order of `wanted`. No gene is used twice.
    pub fn pairs<T: AsRef<str>>(&self, wanted: &[T]) -> Vec<(usize, usize)> {
        let claim = |(from, id): (usize, &'_ T)| {
            self.find_ranked(id.as_ref()).map(|(rank, to)| (to, rank, wanted[from].as_ref(), from))
        };
        let mut claims: Vec<_> = wanted.iter().enumerate().filter_map(claim).collect();
        claims.order_by(Ord::cmp);
        claims.dedup_by_key(|claim| claim.0);
        let mut pairs: Vec<_> = claims.into_iter().map(|(to, _, _, from)| (from, to)).collect();
        pairs.order_by(Ord::cmp);
        pairs
    }

    /// How well `wanted` is covered, given its [`Self::pairs`].
    pub fn overlap<T: AsRef<str>>(&self, wanted: &[T], pairs: &[(usize, usize)]) -> GeneOverlap {
        const EXAMPLES: usize = 5;
        let name = |position: usize| wanted[position].as_ref().to_owned();
        let is_missing = |position: &usize| pairs.binary_search_by_key(position, |pair| pair.0).is_err();
        let is_mapped = |pair: &&(usize, usize)| {
            self.find_ranked(wanted[pair.0].as_ref()).is_some_and(|(rank, _)| rank == 2)
        };
        GeneOverlap {
            bulk_genes: self.ids.len(),
            reference_genes: wanted.len(),
            shared: pairs.len(),
            mapped: pairs.iter().filter(is_mapped).count(),
            bulk_examples: self.ids.iter().take(EXAMPLES).map(|&id| id.to_owned()).collect(),
            reference_examples: (0..wanted.len()).take(EXAMPLES).map(name).collect(),
            missing_examples: (0..wanted.len()).filter(is_missing).take(EXAMPLES).map(name).collect(),
        }
    }
}

fn positions_by<'a, K: Hash + Eq, Keys: IntoIterator<Item = K>>(
    ids: &[&'a str],
    strength: &Strength,
    keys: impl Fn(&'a str) -> Keys,
) -> HashMap<K, usize> {
    let mut positions = HashMap::with_capacity(ids.len());
    for (position, &id) in ids.iter().enumerate() {
        for key in keys(id) {
            let kept = positions.entry(key).or_insert(position);
            if *kept != position
                && strength(*kept).total_cmp(&strength(position)).then(id.cmp(ids[*kept])).is_lt()
            {
                *kept = position;
            }
        }
    }
    positions
}

/// How many of a reference's genes are in the bulk data.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, TS)]
pub struct GeneOverlap {
    pub bulk_genes: usize,
    pub reference_genes: usize,
    pub shared: usize,
    /// Shared genes that only the table of ids and orthologues could pair.
    pub mapped: usize,
    pub bulk_examples: Vec<String>,
    pub reference_examples: Vec<String>,
    /// Ids of the reference that the bulk data lack.
    pub missing_examples: Vec<String>,
}
