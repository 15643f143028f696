//! The data that come with cellsift. The command line has them inside, and the page supplies each when asked.

use std::collections::BTreeMap;
use std::io;

use super::{AnalysisError, Outcome, Session};
use crate::enrich::{BundledSets, GeneSets};
use crate::genes::{GeneMap, IdKind, Species, lack_symbols};
use crate::io::MemoryFile;
use crate::notice::Notice;
use crate::order::Order;
use crate::progress::Progress;
use crate::results::GeneList;
use crate::study::dataset::Dataset;

/// What was supplied. Each is loaded at most once and used until the tab closes, like what is built in.
#[derive(Clone, Default)]
pub(super) struct Library {
    gene_map: Option<&'static GeneMap>,
    files: BTreeMap<String, &'static [u8]>,
}

impl Session {
    pub const COLLECTIONS: [&str; 5] = ["hallmark", "reactome", "go-bp", "go-mf", "go-cc"];

    /// Answers [`AnalysisError::NeedsData`].
    pub fn supply(&mut self, file: &str, bytes: Vec<u8>) -> io::Result<()> {
        if file != GeneMap::FILE {
            self.library.files.entry(file.to_owned()).or_insert_with(|| bytes.leak());
        } else if self.library.gene_map.is_none() {
            self.library.gene_map = Some(Box::leak(Box::new(GeneMap::from_gzip(&bytes)?)));
        }
        Ok(())
    }

    /// A reference or a collection of gene sets, by its name among the site's data.
    pub fn data_file(&self, file: &str) -> Result<&'static [u8], AnalysisError> {
        let supplied = self.library.files.get(file).copied();
        #[cfg(not(target_arch = "wasm32"))]
        let supplied = supplied.or_else(|| crate::atlas::bundled(file)).or_else(|| gene_set_file(file));
        supplied.ok_or_else(|| AnalysisError::NeedsData(file.to_owned()))
    }

    /// One of [`Self::COLLECTIONS`], for the species of `genes` if it has one.
    pub fn bundled_sets(&self, collection: &str, genes: &GeneList) -> Result<GeneSets, AnalysisError> {
        let [own, shared] = [format!("{collection}-{}", species_of(genes).name()), collection.to_owned()];
        let is_bundled = |file: &String| {
            GeneSets::BUNDLED.iter().any(|sets| sets.path.strip_prefix("data/") == Some(file))
        };
        let file = [own, shared].map(|stem| format!("{stem}.gmt.gz")).into_iter().find(is_bundled);
        let file = file.ok_or_else(|| {
            AnalysisError::Recipe(format!("there are no built-in sets named {collection:?}"))
        })?;
        let source = MemoryFile::new(&file, self.data_file(&file)?.to_vec());
        Ok(GeneSets::read(&source, &self.host.limits, &Progress::silent())?)
    }

    /// The table of gene ids, if it is at hand.
    pub fn gene_map(&self) -> Option<&'static GeneMap> {
        self.library.gene_map().ok()
    }

    pub fn needed_gene_map(&self) -> Result<&'static GeneMap, AnalysisError> {
        self.library.gene_map()
    }
}

impl Outcome {
    /// The bundled gene sets, those of the study's species first.
    pub fn collections(&self) -> Vec<BundledSets> {
        let (mut all, own) = (GeneSets::BUNDLED.to_vec(), species_of(&self.genes).name());
        all.order_by_key(|sets| !sets.name.contains(own));
        all
    }
}

fn species_of(genes: &GeneList) -> Species {
    let names = genes.symbols.as_ref().unwrap_or(&genes.ids).iter().filter(|name| !name.is_empty());
    IdKind::of(names.map(String::as_str)).species().unwrap_or(Species::Human)
}

impl Library {
    fn gene_map(&self) -> Result<&'static GeneMap, AnalysisError> {
        let supplied = self.gene_map;
        #[cfg(not(target_arch = "wasm32"))]
        let supplied = supplied.or_else(|| Some(GeneMap::bundled()));
        supplied.ok_or_else(|| AnalysisError::NeedsData(GeneMap::FILE.to_owned()))
    }

    /// Gives symbols to a table that has only human or mouse ids.
    pub fn name_genes(&self, dataset: &mut Dataset) -> Result<(), AnalysisError> {
        let ids = Vec::from_iter(dataset.expression.gene_names());
        if dataset.symbols.is_none()
            && lack_symbols(&ids)
            && let Some(symbols) = self.gene_map()?.symbols(&ids)
        {
            dataset.symbols = Some(symbols.into());
            dataset.notices.push(Notice::info("The genes' symbols are those of Ensembl 109."));
        }
        Ok(())
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn gene_set_file(file: &str) -> Option<&'static [u8]> {
    macro_rules! among {
        ($($stem:literal)*) => {
            match file.strip_suffix(".gmt.gz")? {
                $($stem => Some(include_bytes!(concat!("../../www/data/", $stem, ".gmt.gz"))),)*
                _ => None,
            }
        };
    }
    among!("hallmark-human" "hallmark-mouse" "reactome-human" "reactome-mouse" "go-bp" "go-mf" "go-cc")
}
