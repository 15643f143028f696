//! Results as one long table: a row for each method, comparison, gene and cell type.

use std::io::{self, Write};

use super::{Effects, Estimate, Extra, Status};
use crate::parallel;
use crate::tables::TsvLines;

/// Every gene of the bulk file, tested or not, in the file's order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeneList {
    pub ids: Vec<String>,
    pub symbols: Option<Vec<String>>,
    /// Each gene's position among those tested, or why it was set aside.
    pub tested: Vec<Result<usize, Status>>,
}

/// One method's rows for one comparison, including the genes and cell types that it never saw.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub method: &'a str,
    pub comparison: &'a str,
    pub genes: &'a GeneList,
    /// Cell types that no sample has. They follow the method's own.
    pub absent_cell_types: &'a [String],
    pub effects: &'a Effects,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Text(&'a str),
    /// NaN for no value.
    Number(f64),
}

/// The extra column whose values are positions of cell types; tables show their names.
pub const AMBIGUOUS_WITH: &str = "ambiguous_with";

/// The extra column of a method that shrinks its fold changes; `_lower` and `_upper` follow for its interval.
pub const UNSHRUNK: &str = "unshrunk_log2_fold_change";

/// The column that names the programme that a gene's hit rests on.
const PROGRAMME: &str = "programme";

type Field = fn(&Estimate) -> f64;

/// The numeric columns that every method has.
pub const ESTIMATE_COLUMNS: [(&str, Field); 10] = [
    ("effect", |e| e.effect),
    ("log2_fold_change", |e| e.log2_fold_change),
    ("statistic", |e| e.statistic),
    ("p_value", |e| e.p_value),
    ("fdr", |e| e.fdr),
    ("standard_error", |e| e.standard_error),
    ("effect_lower", |e| e.lower),
    ("effect_upper", |e| e.upper),
    ("mean_reference", |e| e.mean_reference),
    ("mean_tested", |e| e.mean_tested),
];

impl<'a> Block<'a> {
    pub fn cell_types(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.effects.cell_types.iter().chain(self.absent_cell_types)
    }

    /// Where a gene of the file and a cell type are among the method's estimates, or why they are not.
    pub fn position(&self, gene: usize, cell_type: usize) -> Result<usize, Status> {
        let types = self.effects.cell_types.len();
        let tested = self.genes.tested[gene]?;
        if cell_type < types { Ok(tested * types + cell_type) } else { Err(Status::CellTypeAbsent) }
    }

    pub fn estimate(&self, gene: usize, cell_type: usize) -> Estimate {
        self.position(gene, cell_type)
            .map_or_else(Estimate::untested, |position| self.effects.estimates[position])
    }

    /// The value in the method's extra column `name`, if it has that column.
    pub fn extra(&self, name: &str, gene: usize, cell_type: usize) -> Cell<'a> {
        self.cell(self.source(name), gene, self.position(gene, cell_type).ok())
    }

    fn source(&self, name: &str) -> Source<'a> {
        let find = |extras: &'a [Extra]| {
            extras.iter().find(|extra| extra.name == name).map(|extra| &extra.values[..])
        };
        match (find(&self.effects.extras), find(&self.effects.gene_extras)) {
            _ if name == PROGRAMME => Source::Programme,
            (Some(values), _) if name == AMBIGUOUS_WITH => Source::CellTypes(values),
            (Some(values), _) => Source::Rows(values),
            (None, Some(values)) => Source::Genes(values),
            (None, None) => Source::Absent,
        }
    }

    #[inline]
    fn cell(&self, source: Source, gene: usize, position: Option<usize>) -> Cell<'a> {
        let (Effects { cell_types, causes, programmes, .. }, none) = (self.effects, Cell::Number(f64::NAN));
        match (source, self.genes.tested[gene], position) {
            (Source::Programme, Ok(tested), _) => {
                let programme = causes.get(tested).and_then(|cause| cause.programme);
                programme.map_or(none, |at| Cell::Text(&programmes[at].name))
            }
            (Source::Rows(values), _, Some(position)) => Cell::Number(values[position]),
            (Source::Genes(values), Ok(tested), Some(_)) => Cell::Number(values[tested]),
            (Source::CellTypes(values), _, Some(position)) if !values[position].is_nan() => {
                Cell::Text(&cell_types[values[position] as usize])
            }
            _ => none,
        }
    }
}

/// Where a method has an extra column.
#[derive(Clone, Copy)]
enum Source<'a> {
    Rows(&'a [f64]),
    Genes(&'a [f64]),
    /// Rows of positions among the cell types.
    CellTypes(&'a [f64]),
    Programme,
    Absent,
}

/// Blocks one below another, under the union of their columns.
pub struct LongTable<'a> {
    pub blocks: Vec<Block<'a>>,
    extras: Vec<&'a str>,
}

impl<'a> LongTable<'a> {
    pub fn new(blocks: Vec<Block<'a>>) -> Self {
        let mut extras = Vec::new();
        for extra in
            blocks.iter().flat_map(|block| block.effects.extras.iter().chain(&block.effects.gene_extras))
        {
            if !extras.contains(&&extra.name[..]) {
                extras.push(&extra.name[..]);
            }
        }
        extras.extend(blocks.iter().any(|block| !block.effects.causes.is_empty()).then_some(PROGRAMME));
        Self { blocks, extras }
    }

    pub fn header(&self) -> Vec<&'a str> {
        let symbol = self.blocks.iter().any(|block| block.genes.symbols.is_some()).then_some("symbol");
        let labels = ["method", "gene"].into_iter().chain(symbol).chain(["cell_type", "comparison"]);
        labels
            .chain(ESTIMATE_COLUMNS.map(|(name, _)| name))
            .chain(["status"])
            .chain(self.extras.iter().copied())
            .collect()
    }

    /// Hands `cell` one row's cells, in the order of the header.
    pub fn row(&self, block: &Block<'a>, gene: usize, cell_type: usize, cell: impl FnMut(Cell<'a>)) {
        Self::row_with(block, self.extras.iter().map(|name| block.source(name)), gene, cell_type, cell);
    }

    #[inline]
    fn row_with(
        block: &Block<'a>,
        extras: impl Iterator<Item = Source<'a>>,
        gene: usize,
        cell_type: usize,
        mut cell: impl FnMut(Cell<'a>),
    ) {
        let (estimate, position) = (block.estimate(gene, cell_type), block.position(gene, cell_type).ok());
        cell(Cell::Text(block.method));
        cell(Cell::Text(&block.genes.ids[gene]));
        block.genes.symbols.iter().for_each(|symbols| cell(Cell::Text(&symbols[gene])));
        cell(Cell::Text(block.cell_types().nth(cell_type).expect("a cell type of the block")));
        cell(Cell::Text(block.comparison));
        ESTIMATE_COLUMNS.iter().for_each(|(_, field)| cell(Cell::Number(field(&estimate))));
        cell(Cell::Text(estimate.status.code()));
        extras.for_each(|source| cell(block.cell(source, gene, position)));
    }

    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        write_header(self.header(), out)?;
        self.blocks.iter().try_for_each(|block| {
            let types = block.cell_types().count();
            let extras = Vec::from_iter(self.extras.iter().map(|name| block.source(name)));
            write_genes(block.genes.ids.len(), out, &|gene, lines| {
                for cell_type in 0..types {
                    Self::row_with(block, extras.iter().copied(), gene, cell_type, |cell| cell.write(lines));
                    lines.end();
                }
            })
        })
    }
}

impl Cell<'_> {
    #[inline]
    pub fn write(self, lines: &mut TsvLines) {
        match self {
            Self::Text(text) => lines.text(text),
            Self::Number(value) => lines.number(value),
        };
    }
}

pub fn write_header<'a>(names: impl IntoIterator<Item = &'a str>, out: &mut dyn Write) -> io::Result<()> {
    let mut line = TsvLines::default();
    line.texts(names).end();
    line.write(out)
}

/// Formats each gene's lines in parallel, and meanwhile writes the last few megabytes of them in order.
pub fn write_genes(
    genes: usize,
    out: &mut dyn Write,
    format: &(dyn Fn(usize, &mut TsvLines) + Sync),
) -> io::Result<()> {
    const PIECE: usize = 32;
    const PIECES: usize = 64;
    let [mut done, mut next] = [(); 2].map(|()| vec![TsvLines::default(); PIECES]);
    // The last round formats nothing.
    for start in (0..genes + PIECE * PIECES).step_by(PIECE * PIECES) {
        let write = || done.iter_mut().try_for_each(|lines| lines.write(out));
        parallel::beside(write, &mut || {
            parallel::for_each(next.iter_mut().enumerate(), |(piece, lines)| {
                // Neighbours share a cache line, so each is filled out of the way.
                let mut own = std::mem::take(lines);
                (start + piece * PIECE..genes).take(PIECE).for_each(|gene| format(gene, &mut own));
                *lines = own;
            });
        })?;
        std::mem::swap(&mut done, &mut next);
    }
    Ok(())
}
