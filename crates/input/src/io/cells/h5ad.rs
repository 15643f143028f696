//! Cells in an AnnData file, as written by anndata 0.7 and later.

use hdf5_pure::{DType, Dataset};

use super::hdf5::Hdf5;
use super::labels::{Column, Labels};
use super::sums::{Sums, Target};
use crate::io::{Limit, Limits, ReadError, Source};
use crate::notice::Notice;
use crate::order::Order;
use crate::progress::Progress;

/// Values are read this many at a time.
const PIECE: u64 = 1 << 21;
/// Where raw counts are kept, the likeliest first, each with the table of its genes.
const MATRICES: [(&str, &str); 4] =
    [("layers/counts", "var"), ("layers/raw_counts", "var"), ("raw/X", "raw/var"), ("X", "var")];
const SYMBOL_COLUMNS: [&str; 7] =
    ["feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol", "gene_ids", "gene_id"];

pub(super) struct H5ad {
    pub name: String,
    file: Hdf5,
    limits: Limits,
}

/// A failure that does not yet name its file.
enum Fault {
    Parser(hdf5_pure::Error),
    Inconsistent,
    Read(ReadError),
}

impl From<hdf5_pure::Error> for Fault {
    fn from(error: hdf5_pure::Error) -> Self {
        Self::Parser(error)
    }
}

impl From<ReadError> for Fault {
    fn from(error: ReadError) -> Self {
        Self::Read(error)
    }
}

impl Fault {
    fn in_file(self, file: &str) -> ReadError {
        match self {
            Self::Parser(error) => ReadError::unreadable(file, error),
            Self::Inconsistent => ReadError::unreadable(file, "its counts do not fit its cells and genes"),
            Self::Read(error) => error,
        }
    }
}

impl H5ad {
    pub fn open(source: &dyn Source, limits: &Limits) -> Result<Self, ReadError> {
        let name = source.name().to_owned();
        let file = Hdf5::open(source).map_err(|error| ReadError::unreadable(&name, error))?;
        if file
            .group("obs")
            .and_then(|obs| obs.attrs())
            .is_ok_and(|attributes| attributes.contains_key("_index"))
        {
            return Ok(Self { name, file, limits: *limits });
        }
        let problem = "this HDF5 file is not an h5ad file of anndata 0.7 or later; open it in Scanpy and save it with write_h5ad";
        Err(ReadError::in_file(&name, problem))
    }

    pub fn labels(&self) -> Result<Labels, ReadError> {
        self.read_labels().map_err(|fault| fault.in_file(&self.name))
    }

    pub fn read(&self, sums: &mut Sums, progress: &Progress) -> Result<(), ReadError> {
        self.read_counts(sums, progress).map_err(|fault| fault.in_file(&self.name))
    }

    fn read_labels(&self) -> Result<Labels, Fault> {
        let (ids, obs) = (self.index("obs")?, self.file.group("obs")?);
        let mut names = [obs.groups()?, obs.datasets()?].concat();
        names.order_by(Ord::cmp);
        let column = |name: &String| {
            let labels =
                self.column("obs", name).ok().filter(|labels| labels.len() == ids.len() && *labels != ids)?;
            Some(Column::new(name, labels.iter().map(String::as_str))).filter(Column::holds_labels)
        };
        Ok(Labels { file: self.name.clone(), columns: names.iter().filter_map(column).collect(), ids })
    }

    fn index(&self, table: &str) -> Result<Vec<String>, Fault> {
        let attributes = self.file.group(table)?.attrs()?;
        self.column(table, attributes.get("_index").and_then(|name| name.as_str()).unwrap_or("_index"))
    }

    /// A column of text, categories or whole numbers; empty where a value is missing.
    fn column(&self, table: &str, name: &str) -> Result<Vec<String>, Fault> {
        let path = format!("{table}/{name}");
        let categorical = [
            (format!("{path}/categories"), format!("{path}/codes")),
            (format!("{table}/__categories/{name}"), path.clone()),
        ];
        for (categories, codes) in categorical {
            if let (Ok(categories), Ok(codes)) = (self.texts(&categories), self.list(&codes)) {
                let label =
                    |code: i64| usize::try_from(code).ok().and_then(|code| categories.get(code).cloned());
                return Ok(codes
                    .read_i64()?
                    .into_iter()
                    .map(|code| label(code).unwrap_or_default())
                    .collect());
            }
        }
        self.texts(&path)
    }

    fn texts(&self, path: &str) -> Result<Vec<String>, Fault> {
        if let Ok(mask) = self.list(&format!("{path}/mask")) {
            let texts = self.texts(&format!("{path}/values"))?.into_iter().zip(mask.read_raw()?);
            return Ok(texts.map(|(text, masked)| if masked == 0 { text } else { String::new() }).collect());
        }
        let list = self.list(path)?;
        match list.dtype()? {
            DType::String | DType::VariableLengthString => Ok(list.read_string()?),
            DType::F32 | DType::F64 => Err(Fault::Inconsistent),
            _ => Ok(list.read_i64()?.iter().map(i64::to_string).collect()),
        }
    }

    /// A dataset that is short enough to read whole.
    fn list(&self, path: &str) -> Result<Dataset, Fault> {
        let dataset = self.file.dataset(path)?;
        let [length] = dataset.shape()?[..] else { return Err(Fault::Inconsistent) };
        self.limits.check(Limit::Rows, length, &self.name)?;
        Ok(dataset)
    }

    /// The first matrix that starts with whole numbers; else X.
    fn likeliest_matrix(&self) -> (&'static str, &'static str) {
        let first_values = |path: &str| {
            let values =
                self.file.dataset(&format!("{path}/data")).or_else(|_| self.file.dataset(path)).ok()?;
            let width: u64 = values.shape().ok()?.get(1).copied().unwrap_or(1);
            (width <= self.limits.rows)
                .then(|| values.read_f64_rows(0, 50_000_u64.div_ceil(width.max(1))).ok())?
        };
        let holds_counts = |(path, _): &(&str, &str)| {
            first_values(path)
                .is_some_and(|values| values.iter().all(|&value| value >= 0.0 && value.fract() == 0.0))
        };
        // Counts that were corrected for ambient RNA are fractional.
        let named_counts = || first_values(MATRICES[0].0).map(|_| MATRICES[0]);
        MATRICES.into_iter().find(holds_counts).or_else(named_counts).unwrap_or(MATRICES[3])
    }

    fn read_counts(&self, sums: &mut Sums, progress: &Progress) -> Result<(), Fault> {
        let (path, table) = self.likeliest_matrix();
        sums.note([Notice::info(format!("The cells' values were read from {path} in {}.", self.name))]);
        let (cells, ids) = (sums.cells(&self.index("obs")?)?, self.index(table)?);
        let symbols = SYMBOL_COLUMNS
            .iter()
            .find_map(|name| self.column(table, name).ok().filter(|s| s.len() == ids.len()));
        let slot =
            |(at, id): (usize, &String)| sums.gene(id, symbols.as_ref().map(|symbols| symbols[at].as_str()));
        let genes = ids.iter().enumerate().map(slot).collect::<Result<Vec<_>, _>>()?;
        let mut matrix = Destination { sums, cells, genes, progress };
        match self.file.dataset(&format!("{path}/data")) {
            Ok(values) => self.read_sparse(path, &values, &mut matrix),
            Err(_) => read_dense(&self.file.dataset(path)?, &mut matrix),
        }
    }

    fn read_sparse(&self, path: &str, values: &Dataset, to: &mut Destination) -> Result<(), Fault> {
        let attributes = self.file.group(path)?.attrs()?;
        let by_gene = attributes.get("encoding-type").and_then(|kind| kind.as_str()) == Some("csc_matrix");
        let indices = self.file.dataset(&format!("{path}/indices"))?;
        let starts = self.list(&format!("{path}/indptr"))?.read_u64()?;
        let lines = if by_gene { to.genes.len() } else { to.cells.len() };
        if starts.len() != lines + 1 || starts[0] != 0 || !starts.is_sorted() {
            return Err(Fault::Inconsistent);
        }
        let (total, mut line) = (starts[lines], 0);
        for first in (0..total).step_by(PIECE as usize) {
            let length = PIECE.min(total - first);
            let (values, indices) =
                (values.read_f64_rows(first, length)?, indices.read_i32_rows(first, length)?);
            if values.len() as u64 != length || indices.len() as u64 != length {
                return Err(Fault::Inconsistent);
            }
            for (entry, (value, index)) in (first..).zip(values.into_iter().zip(indices)) {
                while starts[line + 1] <= entry {
                    line += 1;
                }
                let (cell, gene) = if by_gene { (index as usize, line) } else { (line, index as usize) };
                let (&cell, &gene) = to.cells.get(cell).zip(to.genes.get(gene)).ok_or(Fault::Inconsistent)?;
                to.sums.add(cell, gene, value);
            }
            to.progress.advance(length as f64 / total as f64).map_err(ReadError::from)?;
        }
        Ok(())
    }
}

struct Destination<'a, 'b> {
    sums: &'a mut Sums<'b>,
    cells: Vec<Option<Target>>,
    genes: Vec<usize>,
    progress: &'a Progress,
}

/// Reads tiles made of whole chunks, so that none is unpacked twice.
fn read_dense(values: &Dataset, to: &mut Destination) -> Result<(), Fault> {
    let (cells, genes) = (to.cells.len() as u64, to.genes.len() as u64);
    if values.shape()? != [cells, genes] || genes == 0 {
        return Err(Fault::Inconsistent);
    }
    let chunk = values.chunk_shape()?.unwrap_or_else(|| vec![1, genes]);
    let [chunk_height, chunk_width] = chunk[..] else { return Err(Fault::Inconsistent) };
    let fill = |step: u64, across: u64| (step * (PIECE / (step * across).max(1))).clamp(1, PIECE);
    let width = fill(chunk_width, chunk_height).max(chunk_width).clamp(1, genes);
    let height = fill(chunk_height, width).max(chunk_height.min(8 * PIECE / width));
    for (top, cells_here) in (0..).step_by(height as usize).zip(to.cells.chunks(height as usize)) {
        for (left, genes_here) in (0..).step_by(width as usize).zip(to.genes.chunks(width as usize)) {
            let tile =
                values.read_f64_region(&[top, left], &[cells_here.len() as u64, genes_here.len() as u64])?;
            for (&cell, row) in cells_here.iter().zip(tile.chunks(genes_here.len())) {
                genes_here.iter().zip(row).for_each(|(&gene, &value)| to.sums.add(cell, gene, value));
            }
            to.progress.advance(tile.len() as f64 / (cells * genes) as f64).map_err(ReadError::from)?;
        }
    }
    Ok(())
}
