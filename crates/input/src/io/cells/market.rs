//! Cells in a Matrix Market file, with a list of barcodes and one of features.

use std::rc::Rc;

use super::sums::Sums;
use crate::io::{Limit, Limits, ReadError, ReadOptions, Row, Rows, Source};
use crate::notice::count;
use crate::progress::Progress;

pub(super) struct Market<'a> {
    pub matrix: &'a dyn Source,
    barcodes: &'a dyn Source,
    features: &'a dyn Source,
}

impl<'a> Market<'a> {
    /// Tells the two lists that go with the file at `matrix` apart by name.
    pub fn find(files: &'a [Rc<dyn Source>], matrix: usize) -> Result<Self, ReadError> {
        let named = |words: &[&str]| {
            let has_word =
                |at: usize| words.iter().any(|word| files[at].name().to_lowercase().contains(word));
            (0..files.len()).find(|&at| at != matrix && has_word(at))
        };
        let other = |known: usize| (0..files.len()).find(|&at| at != matrix && at != known);
        let barcodes = named(&["barcodes"]).or_else(|| other(named(&["features", "genes"])?));
        match barcodes.and_then(|barcodes| Some((barcodes, other(barcodes)?))) {
            Some((barcodes, features)) => {
                Ok(Self { matrix: &*files[matrix], barcodes: &*files[barcodes], features: &*files[features] })
            }
            None => Err(ReadError::in_file(
                files[matrix].name(),
                "a Matrix Market file names neither cells nor genes; add its barcodes.tsv and features.tsv",
            )),
        }
    }

    pub fn read(&self, sums: &mut Sums, limits: &Limits, progress: &Progress) -> Result<(), ReadError> {
        let file = self.matrix.name();
        let open = |separator: u8, progress: &Progress| {
            let options = ReadOptions { separator: Some(separator), ..ReadOptions::default() };
            Rows::open_with(self.matrix, &options, limits, progress)
        };
        let has_tabs = open(b'\t', &progress.part(0.0))?.head().last().is_some_and(|row| row.extent() > 1);
        let mut rows = open(if has_tabs { b'\t' } else { b' ' }, progress)?;
        let [height, width, declared] = read_sizes(&mut rows)?;
        let (barcodes, features) = (read_list(self.barcodes, limits)?, read_list(self.features, limits)?);
        // Either list may have a header.
        let fits =
            |list: &[[String; 3]], size: usize| list.len().checked_sub(size).is_some_and(|extra| extra <= 1);
        let genes_in_rows = fits(&features, height) && fits(&barcodes, width);
        let (genes, cells) = if genes_in_rows { (height, width) } else { (width, height) };
        if !(fits(&features, genes) && fits(&barcodes, cells)) {
            let (features, barcodes) = (count(features.len(), "feature"), count(barcodes.len(), "barcode"));
            let problem = format!(
                "the matrix is {height} by {width}, but there are {features} and {barcodes}; bring the lists that belong to it"
            );
            return Err(ReadError::in_file(file, problem));
        }
        let ids: Vec<String> = barcodes[barcodes.len() - cells..].iter().map(|[id, ..]| id.clone()).collect();
        let cells = sums.cells(&ids)?;
        let features = &features[features.len() - genes..];
        let has_symbols = features.iter().all(|[_, symbol, _]| !symbol.is_empty());
        // Antibody and guide counts are not RNA.
        let mixed = features.iter().any(|[.., kind]| kind == "Gene Expression");
        let slot = |[id, symbol, kind]: &[String; 3]| {
            (!mixed || kind == "Gene Expression")
                .then(|| sums.gene(id, has_symbols.then_some(symbol)))
                .transpose()
        };
        let genes = features.iter().map(slot).collect::<Result<Vec<_>, _>>()?;

        let (gene_column, mut entries) = (usize::from(!genes_in_rows), 0);
        while let Some(row) = rows.next_row()? {
            let cell = entry(row, 1 - gene_column, &cells)?;
            if let Some(gene) = entry(row, gene_column, &genes)? {
                sums.add(cell, gene, row.number(2)?);
            }
            entries += 1;
        }
        if entries != declared {
            return Err(ReadError::unreadable(file, format!("it has {entries} of {declared} entries")));
        }
        Ok(())
    }
}

/// The numbers of rows, columns and entries.
fn read_sizes(rows: &mut Rows) -> Result<[usize; 3], ReadError> {
    let banner = rows.next_row()?.map(|row| row.to_text().cells.concat().to_lowercase()).unwrap_or_default();
    if ["coordinate", "general"].iter().all(|word| banner.contains(word)) {
        while let Some(row) = rows.next_row()? {
            if !row.cell(0).starts_with('%') {
                let mut sizes = row.cells().flat_map(str::split_whitespace).map(|size| size.parse().ok());
                let mut next = || {
                    sizes.next().flatten().ok_or_else(|| row.error(0, "expected the matrix's three sizes"))
                };
                return Ok([next()?, next()?, next()?]);
            }
        }
    }
    Err(ReadError::in_file(
        rows.file(),
        "this is not a general sparse matrix; save it in the coordinate format",
    ))
}

/// The first three cells of each row.
fn read_list(source: &dyn Source, limits: &Limits) -> Result<Vec<[String; 3]>, ReadError> {
    let (mut rows, mut list, mut size) = (Rows::open(source, limits, &Progress::silent())?, Vec::new(), 0);
    while let Some(row) = rows.next_row()? {
        let cells = [0, 1, 2].map(|at| row.cell(at).to_owned());
        size += (size_of_val(&cells) + cells.iter().map(String::len).sum::<usize>()) as u64;
        limits.check(Limit::LabelSize, size, source.name())?;
        list.push(cells);
    }
    Ok(list)
}

/// The item that a cell counts to, from 1.
fn entry<T: Copy>(row: &Row, column: usize, items: &[T]) -> Result<T, ReadError> {
    let item = row.cell(column).parse::<usize>().ok().and_then(|number| items.get(number.checked_sub(1)?));
    item.copied().ok_or_else(|| {
        row.error(column, format!("expected a position from 1 to {}; save the matrix again", items.len()))
    })
}
