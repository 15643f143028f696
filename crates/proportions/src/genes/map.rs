//! Human and mouse Ensembl ids, Entrez ids, symbols and orthologues, from the table that `data/build.py` makes.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use flate2::read::GzDecoder;

use super::{IdKind, ensembl_stem, is_number};

const ENSEMBL: usize = 0;
const ENTREZ: usize = 1;
const SYMBOL: usize = 2;
const LENGTH: usize = 3;
const ORTHOLOGUE: usize = 4;

/// The table as text. Each kind of id is indexed when it is first asked for, as most studies need only one.
#[derive(Clone, Debug, Default)]
pub struct GeneMap {
    text: String,
    lines: Vec<Range<usize>>,
    /// For each of the first three fields, the line that has an id of this hash.
    indexes: [OnceLock<HashMap<u64, u32>>; 3],
}

impl GeneMap {
    /// The table's name among the site's data.
    pub const FILE: &str = "genes.tsv.gz";

    pub fn from_gzip(bytes: &[u8]) -> io::Result<Self> {
        let text = io::read_to_string(GzDecoder::new(bytes))?;
        let mut start = 0;
        let line = |(end, _)| std::mem::replace(&mut start, end + 1)..end;
        Ok(Self { lines: text.match_indices('\n').map(line).collect(), text, ..Self::default() })
    }

    /// The table inside the program, unpacked on first use. The page fetches it instead.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn bundled() -> &'static Self {
        static MAP: std::sync::LazyLock<GeneMap> = std::sync::LazyLock::new(|| {
            GeneMap::from_gzip(include_bytes!("../../data/genes.tsv.gz")).expect("a sound table")
        });
        &MAP
    }

    /// A number that all ids of one gene share, and those of its orthologue.
    pub fn gene(&self, id: &str) -> Option<u32> {
        let own = self.line(id)?;
        let line =
            self.field(own, ORTHOLOGUE).parse().ok().filter(|&line: &u32| (line as usize) < self.lines.len());
        // Ensembl has some genes twice.
        self.find(SYMBOL, self.field(line.unwrap_or(own), SYMBOL))
    }

    pub fn symbol(&self, id: &str) -> Option<&str> {
        self.line(id).map(|line| self.field(line, SYMBOL))
    }

    /// The length in kilobases of a gene that can serve as a marker, and NaN for one that cannot.
    pub fn marker_length(&self, id: &str) -> Option<f64> {
        self.line(id).map(|line| self.field(line, LENGTH).parse().unwrap_or(f64::NAN))
    }

    /// Each id's symbol, or an empty one. None unless they are human or mouse ids.
    pub fn symbols(&self, ids: &[&str]) -> Option<Vec<String>> {
        // A table of every gene has many without a symbol, but numbers of another kind fit only by chance.
        let share = if IdKind::of(ids.iter().copied()) == IdKind::Entrez { 0.6 } else { 0.1 };
        let symbols = Vec::from_iter(ids.iter().map(|id| self.symbol(id).unwrap_or_default().to_owned()));
        let found = symbols.iter().filter(|symbol| !symbol.is_empty()).count();
        (found as f64 >= share * ids.len() as f64).then_some(symbols)
    }

    fn field(&self, line: u32, field: usize) -> &str {
        self.text[self.lines[line as usize].clone()].split(['\t']).nth(field).unwrap_or_default()
    }

    fn line(&self, id: &str) -> Option<u32> {
        let id = id.trim();
        let found = match ensembl_stem(id) {
            Some(stem) => self.find(ENSEMBL, stem),
            None => self.find(if is_number(id) { ENTREZ } else { SYMBOL }, id),
        };
        found.or_else(|| {
            id.contains(|c: char| c.is_ascii_lowercase()).then(|| self.line(&id.to_ascii_uppercase()))?
        })
    }

    /// An id that two genes share stays with the first.
    fn find(&self, field: usize, id: &str) -> Option<u32> {
        let index = self.indexes[field].get_or_init(|| {
            let mut index = HashMap::with_capacity(self.lines.len());
            for line in (0..self.lines.len() as u32).rev() {
                index.insert(index.hasher().hash_one(self.field(line, field)), line);
            }
            index
        });
        let line = *index.get(&index.hasher().hash_one(id))?;
        (!id.is_empty() && self.field(line, field) == id).then_some(line)
    }
}
