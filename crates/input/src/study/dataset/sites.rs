//! An array's manifest: where each site lies, and in which genes.

use std::collections::HashMap;
use std::sync::Arc;

use super::{DataError, InputFile};
use crate::io::{Rows, TextRow, is_among, is_missing, parse_number};
use crate::notice::{Notice, count, list};
use crate::progress::Progress;
use crate::study::Expression;

/// Headings, the preferred first: Illumina's, the Zhou lab's, and those of GEO's and minfi's copies.
const IDS: &str = "ilmnid probeid name targetid id";
const CHROMOSOME: &str = "chr cpgchrm chromosome seqnames";
const POSITION: &str = "mapinfo cpgbeg pos position";
const GENES: &str = "ucscrefgenename genesuniq genehgnc gene genes genenames genesymbol";
/// The Zhou lab counts positions from 0.
const FROM_ZERO: &str = "cpgbeg";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Locus {
    /// A position in [`Locus::CHROMOSOMES`].
    pub chromosome: u8,
    /// Counted from 1.
    pub position: u32,
}

impl Locus {
    pub const CHROMOSOMES: [&str; 25] = [
        "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18",
        "19", "20", "21", "22", "X", "Y", "M",
    ];
}

/// For each row of the expression table.
pub(super) struct Sites {
    /// Joined by `;`. None if the manifest has no genes.
    pub genes: Option<Arc<[String]>>,
    pub loci: Arc<[Option<Locus>]>,
}

struct Columns {
    line: usize,
    id: usize,
    chromosome: usize,
    position: usize,
    first_position: u32,
    genes: Option<usize>,
}

impl Columns {
    fn find(head: &[TextRow]) -> Option<Self> {
        head.iter().find_map(|row| {
            let column = |headings: &str| {
                headings
                    .split(' ')
                    .find_map(|heading| row.cells.iter().position(|cell| is_among(cell, heading)))
            };
            let (id, chromosome, position) = (column(IDS)?, column(CHROMOSOME)?, column(POSITION)?);
            let first_position = u32::from(!is_among(row.cell(position), FROM_ZERO));
            Some(Self { line: row.line, id, chromosome, position, first_position, genes: column(GENES) })
        })
    }
}

/// A table of values may carry the same annotation, but then its rows hold several beta values too.
pub(super) fn is_manifest(head: &[TextRow]) -> bool {
    const FEWEST_SAMPLES: usize = 4;
    Columns::find(head).is_some_and(|columns| {
        let rows = || head.iter().filter(|row| row.line > columns.line);
        let is_fraction =
            |cell: &&String| parse_number(cell, None).is_some_and(|value| value.fract().abs() > 0.0);
        let is_site = |row: &TextRow| row.cell(columns.id).starts_with("cg");
        rows().any(is_site) && rows().all(|row| row.cells.iter().filter(is_fraction).count() < FEWEST_SAMPLES)
    })
}

/// The id without the ending that tells EPIC v2's probes of one site apart.
fn site_of(id: &str) -> &str {
    id.split_once('_').filter(|_| id.starts_with("cg")).map_or(id, |(site, _)| site)
}

pub(super) fn read(
    file: &InputFile,
    expression: &Expression,
    progress: &Progress,
    notices: &mut Vec<Notice>,
) -> Result<Sites, DataError> {
    let name = file.name();
    let mut rows =
        Rows::open_with(&*file.source, &file.choices.read_options(), &file.content.limits, progress)?;
    let columns = Columns::find(rows.head()).ok_or_else(|| {
        let problem = "no line names the sites' ids, chromosomes and positions; bring Illumina's manifest (IlmnID, CHR, \
                       MAPINFO) or the Zhou lab's annotation (Probe_ID, CpG_chrm, CpG_beg)";
        DataError::in_file(name, problem)
    })?;
    let mut places = HashMap::with_capacity(expression.genes());
    let mut place = |id| {
        let next = places.len();
        *places.entry(site_of(id)).or_insert(next)
    };
    let place_of: Vec<usize> = expression.gene_names().map(&mut place).collect();
    let mut found: Vec<Option<(Option<Locus>, String)>> = vec![None; places.len()];
    while let Some(row) = rows.next_row()? {
        let Some(&place) = places.get(site_of(row.cell(columns.id))) else { continue };
        let chromosome = row.cell(columns.chromosome).trim_start_matches("chr").trim_end_matches('T');
        let chromosome = Locus::CHROMOSOMES.iter().position(|&known| known == chromosome);
        let position = row.number(columns.position).ok().filter(|position| (0.0..4e9).contains(position));
        let locus = chromosome.zip(position).map(|(chromosome, position)| Locus {
            chromosome: chromosome as u8,
            position: position as u32 + 1 - columns.first_position,
        });
        let mut genes: Vec<&str> = Vec::new();
        for gene in columns.genes.iter().flat_map(|&column| row.cell(column).split(';')).map(str::trim) {
            genes.extend((!is_missing(gene) && !genes.contains(&gene)).then_some(gene));
        }
        // Of a site's probes, some may not be mapped.
        if found[place].as_ref().is_none_or(|(locus, _)| locus.is_none()) {
            found[place] = Some((locus, genes.join(";")));
        }
    }
    let own = || place_of.iter().map(|&place| found[place].as_ref());
    let (known, all) = (own().flatten().count(), expression.genes());
    if known == 0 {
        let examples = list(expression.gene_names().take(3));
        return Err(DataError::in_file(
            name,
            format!(
                "it has none of the study's sites, such as {examples}; bring the manifest of their array, or leave it out"
            ),
        ));
    }
    notices.push(match 10 * known >= 9 * all {
        true => Notice::info(format!("{name} describes {known} of the {}.", count(all, "site"))),
        false => Notice::warning(format!(
            "Only {known} of the {all} sites are in {name}; it may be of another array."
        )),
    });
    let genes = || own().map(|site| site.map(|(_, genes)| genes.clone()).unwrap_or_default()).collect();
    Ok(Sites { genes: columns.genes.map(|_| genes()), loci: own().map(|site| site?.0).collect() })
}
