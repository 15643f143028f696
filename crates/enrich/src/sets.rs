//! Gene sets as a GMT file gives them.

use std::collections::HashMap;

use serde::Serialize;
use ts_rs::TS;

use crate::io::{Limit, Limits, ReadError, ReadOptions, Rows, Source};
use crate::notice::{Notice, list};
use crate::order::Order;
use crate::progress::Progress;

/// Bytes that a kept text takes besides its characters.
const OVERHEAD: usize = 48;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeneSets {
    pub file: String,
    /// Every id that some set has, once.
    pub genes: Vec<String>,
    pub sets: Vec<GeneSet>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GeneSet {
    pub name: String,
    pub description: String,
    /// Positions in [`GeneSets::genes`].
    pub members: Vec<u32>,
}

/// A collection that comes with the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
pub struct BundledSets {
    pub name: &'static str,
    /// From the page's own address.
    pub path: &'static str,
}

impl GeneSets {
    pub const BUNDLED: [BundledSets; 7] = [
        BundledSets { name: "Hallmark (human)", path: "data/hallmark-human.gmt.gz" },
        BundledSets { name: "Hallmark (mouse)", path: "data/hallmark-mouse.gmt.gz" },
        BundledSets { name: "Reactome (human)", path: "data/reactome-human.gmt.gz" },
        BundledSets { name: "Reactome (mouse)", path: "data/reactome-mouse.gmt.gz" },
        BundledSets { name: "Gene Ontology: biological process (human)", path: "data/go-bp.gmt.gz" },
        BundledSets { name: "Gene Ontology: molecular function (human)", path: "data/go-mf.gmt.gz" },
        BundledSets { name: "Gene Ontology: cellular component (human)", path: "data/go-cc.gmt.gz" },
    ];

    /// Reads a GMT file, gzipped or not: on each line a name, a description and genes, with tabs between.
    pub fn read(source: &dyn Source, limits: &Limits, progress: &Progress) -> Result<Self, ReadError> {
        let file = source.name();
        let tabs = ReadOptions { separator: Some(b'\t'), ..ReadOptions::default() };
        let mut rows = Rows::open_with(source, &tabs, limits, progress)?;
        let (mut all, mut positions) = (Self { file: file.to_owned(), ..Self::default() }, HashMap::new());
        let mut size = 0;
        while let Some(row) = rows.next_row()? {
            if row.cell(0).starts_with('#') {
                continue;
            }
            if row.width() < 2 || row.cell(0).is_empty() {
                let problem = "this is not a gene set; a GMT file has on each line a name, a description and genes, with tabs between";
                return Err(ReadError::at_line(file, row.line(), problem));
            }
            let mut position = |id: &str| {
                positions.get(id).copied().unwrap_or_else(|| {
                    size += 2 * (id.len() + OVERHEAD) as u64;
                    positions.insert(id.to_owned(), all.genes.len() as u32);
                    all.genes.push(id.to_owned());
                    all.genes.len() as u32 - 1
                })
            };
            let members: Vec<u32> = row
                .cells()
                .skip(2)
                .map(without_weight)
                .filter(|id| !id.is_empty())
                .map(&mut position)
                .collect();
            size += (row.cell(0).len() + row.cell(1).len() + 3 * OVERHEAD + 4 * members.len()) as u64;
            limits.check(Limit::LabelSize, size, file)?;
            all.sets.push(GeneSet {
                name: row.cell(0).to_owned(),
                description: row.cell(1).to_owned(),
                members,
            });
        }
        if all.genes.is_empty() {
            return Err(ReadError::in_file(
                file,
                "no line has genes; in a GMT file they follow the set's name and description",
            ));
        }
        all.sets.order_by(|a, b| a.name.cmp(&b.name));
        let repeated: Vec<_> = all
            .sets
            .chunk_by(|a, b| a.name == b.name)
            .filter(|same| same.len() > 1)
            .map(|same| &same[0].name)
            .collect();
        if !repeated.is_empty() {
            all.notices.push(Notice::warning(format!(
                "{file} has several sets named {}; each is tested by itself.",
                list(repeated)
            )));
        }
        Ok(all)
    }
}

/// Enrichr writes a weight after each gene: `CD4,1.0`.
fn without_weight(member: &str) -> &str {
    member.rsplit_once(',').filter(|(_, weight)| weight.parse::<f64>().is_ok()).map_or(member, |(id, _)| id)
}
