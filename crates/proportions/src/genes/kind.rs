//! What kind of ids a list holds, and of which species, going by how they are written.

use serde::Serialize;
use ts_rs::TS;

use super::{ensembl_stem, is_number};
use crate::notice::Notice;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Species {
    Human,
    Mouse,
}

impl Species {
    pub fn name(self) -> &'static str {
        match self {
            Self::Human => "human",
            Self::Mouse => "mouse",
        }
    }

    /// Says that `what`, of this species, serves data of another. None if they are of one, or either is unknown.
    pub fn borrowing(what: &str, own: Option<Self>, data: Option<Self>) -> Option<Notice> {
        let (own, data) = own.zip(data).filter(|(own, data)| own != data)?;
        Some(Notice::repair(format!(
            "The genes of {what} are {} and those of the study are {}, so they were paired as orthologues.",
            own.name(),
            data.name()
        )))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    /// Human symbols are in capitals, and those of the mouse start with one.
    Symbol(Species),
    Ensembl(Species),
    Entrez,
    Other,
}

impl IdKind {
    const ALL: [Self; 6] = [
        Self::Symbol(Species::Human),
        Self::Symbol(Species::Mouse),
        Self::Ensembl(Species::Human),
        Self::Ensembl(Species::Mouse),
        Self::Entrez,
        Self::Other,
    ];

    /// The commonest kind among the ids.
    pub fn of<'a>(ids: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts = [0_usize; Self::ALL.len()];
        for kind in ids.into_iter().filter(|id| !id.is_empty()).map(Self::of_one) {
            counts.iter_mut().zip(Self::ALL).for_each(|(count, other)| *count += usize::from(other == kind));
        }
        Self::ALL[(0..counts.len()).max_by_key(|&kind| counts[kind]).unwrap_or_default()]
    }

    fn of_one(id: &str) -> Self {
        // Programs number their genes, as in "Gene12", and no species does.
        let is_made_up = id.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("gene"));
        match ensembl_stem(id) {
            Some(stem) if stem.starts_with("ENSG0") => Self::Ensembl(Species::Human),
            Some(stem) if stem.starts_with("ENSMUSG") => Self::Ensembl(Species::Mouse),
            Some(_) => Self::Other,
            None if is_number(id) => Self::Entrez,
            None if is_made_up || !id.starts_with(|c: char| c.is_ascii_uppercase()) => Self::Other,
            None if id.contains(|c: char| c.is_ascii_lowercase()) => Self::Symbol(Species::Mouse),
            None => Self::Symbol(Species::Human),
        }
    }

    pub fn species(self) -> Option<Species> {
        match self {
            Self::Symbol(species) | Self::Ensembl(species) => Some(species),
            Self::Entrez | Self::Other => None,
        }
    }
}

/// Whether the [`GeneMap`](super::GeneMap) may have symbols for a table with these ids.
pub fn lack_symbols(ids: &[&str]) -> bool {
    match IdKind::of(ids.iter().copied()) {
        IdKind::Ensembl(_) => true,
        // Row numbers stay near the number of rows, and Entrez ids go far beyond.
        IdKind::Entrez => {
            ids.iter().any(|id| id.parse().is_ok_and(|id: usize| id > 100_000.max(2 * ids.len())))
        }
        IdKind::Symbol(_) | IdKind::Other => false,
    }
}

/// Whether the [`GeneMap`](super::GeneMap) is worth loading: the lists hold different kinds of id, or species.
///
/// ```
/// use cellsift_proportions::genes::needs_map;
/// assert!(needs_map(["ENSG00000141510.17"], ["TP53"]));
/// assert!(needs_map(["Trp53"], ["TP53"]));
/// assert!(!needs_map(["CD19"], ["TP53"]));
/// ```
pub fn needs_map<'a>(a: impl IntoIterator<Item = &'a str>, b: impl IntoIterator<Item = &'a str>) -> bool {
    match (IdKind::of(a), IdKind::of(b)) {
        (IdKind::Other, IdKind::Symbol(_)) | (IdKind::Symbol(_), IdKind::Other) => false,
        (a, b) => a != b,
    }
}
