//! genes.tsv: a row for each comparison and gene, with its verdict.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Comparison, GeneVerdict, Outcome, VERDICT_FDR};
use crate::results::{Cause, Cell, CellTypeSet, Part, write_genes, write_header};
use crate::study::DataKind;
use crate::study::dataset::Locus;

/// Each column's name and meaning.
const COLUMNS: [(&str, &str); 20] = [
    ("gene", "The id in the expression file."),
    ("symbol", "Its symbol, if one is known."),
    ("comparison", "What was tested."),
    (
        "verdict",
        "At an FDR of 5%: cells (changed inside cells), mix (the tissue differs, and the mix of cells accounts for it), unclear (it differs, and the data cannot say why) or none.",
    ),
    (
        "cell_types",
        "For the verdict cells, the smallest set that holds a changed type with a chance of 95%; none if that takes all of them.",
    ),
    ("place", "That set in words."),
    ("programme", "The programme that the gene's hit rests on, if any."),
    ("tissue_log2_fold_change", "The change in the whole tissue."),
    ("tissue_statistic", "Its moderated t, or F for a test of all groups."),
    ("tissue_p_value", "Its p-value."),
    ("tissue_fdr", "Its false discovery rate."),
    ("mix_log2_fold_change", "The change that the shift in the mix of cells would make by itself."),
    ("mix_lower", "The lower end of its 95% interval."),
    ("mix_upper", "The upper end of its 95% interval."),
    ("mix_fdr", "Small when there is evidence that the change inside cells is a small part of the tissue's."),
    ("within_log2_fold_change", "The part of the tissue's change that the mix does not explain."),
    ("within_lower", "The lower end of its 95% interval."),
    ("within_upper", "The upper end of its 95% interval."),
    ("within_fdr", "The false discovery rate of a change inside cells."),
    ("status", "Why the tissue's values are missing, if they are."),
];
/// For methylation only.
const DIFFERENCES: [(&str, &str); 3] = [
    ("tissue_difference", "The whole tissue's change in beta."),
    ("mix_difference", "The mix's part of it."),
    ("within_difference", "The part that the mix does not explain."),
];
/// With a manifest only.
const LOCUS: [(&str, &str); 2] =
    [("chromosome", "The site's, from the manifest."), ("position", "Counted from 1.")];

pub struct GeneTable<'a> {
    outcome: &'a Outcome,
    is_methylation: bool,
    /// The columns `cell_types` and `place` of each set that occurs. All comparisons have the same cell types.
    sets: BTreeMap<Option<CellTypeSet>, [String; 2]>,
}

impl<'a> GeneTable<'a> {
    pub fn new(outcome: &'a Outcome) -> Self {
        let mut sets = BTreeMap::new();
        for comparison in &outcome.comparisons {
            for &Cause { cell_types, .. } in
                comparison.with_causes().iter().flat_map(|effects| &effects.causes)
            {
                let members = || cell_types.map(|set| comparison.members(set).join(";")).unwrap_or_default();
                sets.entry(cell_types).or_insert_with(|| [members(), comparison.place(cell_types)]);
            }
        }
        Self { outcome, is_methylation: outcome.comparisons[0].study.kind == DataKind::Methylation, sets }
    }

    /// Each column's name and meaning.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let locus = LOCUS.into_iter().filter(|_| self.outcome.loci.is_some());
        COLUMNS.into_iter().chain(DIFFERENCES.into_iter().filter(|_| self.is_methylation)).chain(locus)
    }

    /// Hands `cell` the cells of a gene of the file, in the order of the columns.
    pub fn row<'b>(&'b self, comparison: &'b Comparison, gene: usize, mut cell: impl FnMut(Cell<'b>)) {
        let genes = &self.outcome.genes;
        let (tissue, cause) = (comparison.tissue(genes.tested[gene]), comparison.cause(genes.tested[gene]));
        let verdict = GeneVerdict::of(&tissue, &cause, VERDICT_FDR);
        let set = self.sets.get(&cause.cell_types).filter(|_| verdict == GeneVerdict::Cells);
        let programme =
            cause.programme.zip(comparison.with_causes()).map(|(at, all)| &all.programmes[at].name);
        let symbol = genes.symbols.as_ref().map(|symbols| &symbols[gene]);
        let text = |text: Option<&'b String>| {
            text.filter(|text| !text.is_empty()).map_or(Cell::Number(f64::NAN), |text| Cell::Text(text))
        };
        [
            Cell::Text(&genes.ids[gene]),
            text(symbol),
            Cell::Text(&comparison.label),
            Cell::Text(verdict.code()),
        ]
        .into_iter()
        .chain([set.map(|set| &set[0]), set.map(|set| &set[1]), programme].map(text))
        .for_each(&mut cell);

        let folds = |Part { change, lower, upper }| {
            let of_beta = |difference: f64| (1.0 + difference / tissue.mean_reference).log2();
            [change, lower, upper].map(|value| if self.is_methylation { of_beta(value) } else { value })
        };
        let numbers = [tissue.log2_fold_change, tissue.statistic, tissue.p_value, tissue.fdr].into_iter();
        let numbers = numbers.chain(folds(cause.mix)).chain([cause.mix_fdr]);
        numbers.chain(folds(cause.within)).chain([cause.within_fdr]).map(Cell::Number).for_each(&mut cell);
        cell(Cell::Text(tissue.status.code()));
        if self.is_methylation {
            [tissue.effect, cause.mix.change, cause.within.change]
                .into_iter()
                .map(Cell::Number)
                .for_each(&mut cell);
        }
        if let Some(loci) = &self.outcome.loci {
            let cells = |Locus { chromosome, position }| {
                [Cell::Text(Locus::CHROMOSOMES[usize::from(chromosome)]), Cell::Number(f64::from(position))]
            };
            loci.get(gene)
                .copied()
                .flatten()
                .map_or([Cell::Number(f64::NAN); 2], cells)
                .into_iter()
                .for_each(cell);
        }
    }

    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        write_header(self.columns().map(|(name, _)| name), out)?;
        self.outcome.comparisons.iter().try_for_each(|comparison| {
            write_genes(self.outcome.genes.ids.len(), out, &|gene, lines| {
                self.row(comparison, gene, |cell| cell.write(lines));
                lines.end();
            })
        })
    }
}
