//! Human Ensembl ids, Entrez ids and symbols, from the table that `crates/proportions/data/build-genes.R` makes.

use std::collections::HashMap;
use std::io;

use flate2::read::GzDecoder;

use super::plain_id;

#[derive(Clone, Debug, Default)]
pub struct GeneMap {
    genes: HashMap<String, u32>,
    symbols: Vec<String>,
}

impl GeneMap {
    /// Where the page finds the table, from its own address.
    pub const PATH: &str = "data/genes.tsv.gz";

    /// Reads the gzipped table: Entrez id, symbol and Ensembl numbers on each line.
    pub fn from_gzip(bytes: &[u8]) -> io::Result<Self> {
        let mut map = Self::default();
        for (gene, line) in (0..).zip(io::read_to_string(GzDecoder::new(bytes))?.lines()) {
            let [entrez, symbol, ensembl] = line.split('\t').collect::<Vec<_>>()[..] else {
                return Err(io::Error::other("the table of gene ids is damaged; reload the page"));
            };
            let ensembl = ensembl.split_whitespace().map(|number| format!("ENSG{number:0>11}"));
            // An id that two genes share stays with the one with the lower Entrez id, the longer known.
            for id in ensembl.chain([entrez, symbol].map(plain_id)) {
                map.genes.entry(id).or_insert(gene);
            }
            map.symbols.push(symbol.to_owned());
        }
        Ok(map)
    }

    /// The table inside the program, unpacked on first use. The page fetches it instead.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn bundled() -> &'static Self {
        static MAP: std::sync::LazyLock<GeneMap> = std::sync::LazyLock::new(|| {
            GeneMap::from_gzip(include_bytes!("../../data/genes.tsv.gz")).expect("a sound table")
        });
        &MAP
    }

    /// A number that all ids of one gene share.
    pub fn gene(&self, id: &str) -> Option<u32> {
        self.genes.get(&plain_id(id)).copied()
    }

    pub fn symbol(&self, id: &str) -> Option<&str> {
        self.gene(id).map(|gene| self.symbols[gene as usize].as_str())
    }
}
