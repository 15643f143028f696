//! Results as one long table: a row for each method, comparison, gene and cell type.

use std::io::{self, Write};

use super::{Effects, Estimate, Status};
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
        let Effects { extras, gene_extras, cell_types, .. } = self.effects;
        let value = self.position(gene, cell_type).ok().and_then(|position| {
            let own = extras.iter().find(|extra| extra.name == name).map(|extra| extra.values[position]);
            own.or_else(|| {
                Some(gene_extras.iter().find(|extra| extra.name == name)?.values[position / cell_types.len()])
            })
        });
        match value {
            Some(value) if name == AMBIGUOUS_WITH && !value.is_nan() => {
                Cell::Text(&cell_types[value as usize])
            }
            _ => Cell::Number(value.unwrap_or(f64::NAN)),
        }
    }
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
    pub fn row(&self, block: &Block<'a>, gene: usize, cell_type: usize, mut cell: impl FnMut(Cell<'a>)) {
        let estimate = block.estimate(gene, cell_type);
        cell(Cell::Text(block.method));
        cell(Cell::Text(&block.genes.ids[gene]));
        block.genes.symbols.iter().for_each(|symbols| cell(Cell::Text(&symbols[gene])));
        cell(Cell::Text(block.cell_types().nth(cell_type).expect("a cell type of the block")));
        cell(Cell::Text(block.comparison));
        ESTIMATE_COLUMNS.iter().for_each(|(_, field)| cell(Cell::Number(field(&estimate))));
        cell(Cell::Text(estimate.status.code()));
        self.extras.iter().for_each(|name| cell(block.extra(name, gene, cell_type)));
    }

    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        // Pieces are formatted in parallel and written in order, a few megabytes at a time.
        const PIECE: usize = 256;
        let mut pieces = vec![TsvLines::default(); 32];
        pieces[0].texts(self.header()).end();
        for block in &self.blocks {
            let (genes, types) = (block.genes.ids.len(), block.cell_types().count());
            for start in (0..genes).step_by(PIECE * pieces.len()) {
                parallel::for_each(pieces.iter_mut().enumerate(), |(piece, lines)| {
                    for gene in (start + piece * PIECE..genes).take(PIECE) {
                        (0..types).for_each(|cell_type| self.write_row(block, gene, cell_type, lines));
                    }
                });
                pieces.iter_mut().try_for_each(|lines| lines.write(out))?;
            }
        }
        Ok(())
    }

    fn write_row(&self, block: &Block<'a>, gene: usize, cell_type: usize, lines: &mut TsvLines) {
        self.row(block, gene, cell_type, |cell| match cell {
            Cell::Text(text) => _ = lines.text(text),
            Cell::Number(value) => _ = lines.number(value),
        });
        lines.end();
    }
}
