//! Cells in an AnnData file, as written by anndata 0.7 and later.

use hdf5_pure::{DType, Dataset};

use super::hdf5::Hdf5;
use super::labels::{Column, Labels};
use super::sums::{Sums, Target};
use crate::io::{Limit, Limits, ReadError, Source, excerpt, has_word, is_among};
use crate::notice::{Notice, count};
use crate::order::Order;
use crate::progress::Progress;

/// Values are read this many at a time.
const PIECE: u64 = 1 << 21;
/// The columns of genes that tell RNA from antibodies, guides and peaks, and what they call RNA.
const FEATURE_COLUMNS: [&str; 4] = ["feature_types", "feature_type", "modality", "assay"];
const RNA: &str = "geneexpression gex rna";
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
            Self::Parser(error) => unparsed(file, &error),
            Self::Inconsistent => ReadError::unreadable(file, "its counts do not fit its cells and genes"),
            Self::Read(error) => error,
        }
    }
}

/// HDF5 has more layouts, filters and types than the parser knows, so only a short or garbled file is called damaged.
fn unparsed(file: &str, error: &hdf5_pure::Error) -> ReadError {
    use hdf5_pure::FormatError::*;
    match error {
        hdf5_pure::Error::Format(
            TruncatedFile { .. }
            | UnexpectedEof { .. }
            | UnexpectedSourceEof { .. }
            | ChecksumMismatch { .. }
            | Source(_),
        ) => ReadError::unreadable(file, error),
        _ => ReadError::in_file(
            file,
            format!(
                "it uses a part of HDF5 that is not supported ({}), such as the layout of HDF5 2.0, zstd or \
                 float16; read it with anndata and save it again with float32 values and no compression",
                excerpt(&error.to_string())
            ),
        ),
    }
}

impl H5ad {
    pub fn open(source: &dyn Source, limits: &Limits) -> Result<Self, ReadError> {
        let name = source.name().to_owned();
        let file = Hdf5::open(source).map_err(|error| unparsed(&name, &error))?;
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

    pub fn read(&self, layer: Option<&str>, sums: &mut Sums, progress: &Progress) -> Result<(), ReadError> {
        self.read_counts(layer, sums, progress).map_err(|fault| fault.in_file(&self.name))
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

    /// The likeliest matrix that starts with whole numbers; else X.
    fn likeliest_matrix(&self) -> String {
        let first_values = |path: &str| {
            let values =
                self.file.dataset(&format!("{path}/data")).or_else(|_| self.file.dataset(path)).ok()?;
            let width: u64 = values.shape().ok()?.get(1).copied().unwrap_or(1);
            (width <= self.limits.rows)
                .then(|| values.read_f64_rows(0, 50_000_u64.div_ceil(width.max(1))).ok())?
        };
        let holds_counts = |path: &&String| {
            first_values(path)
                .is_some_and(|values| values.iter().all(|&value| value >= 0.0 && value.fract() == 0.0))
        };
        let layers = self.file.group("layers").ok();
        let mut layers = Vec::from_iter(
            layers.iter().flat_map(|group| [group.groups(), group.datasets()]).flatten().flatten(),
        );
        layers.order_by_key(|name| (name != "counts", name.clone()));
        // Other layers may hold a part of the reads, such as the unspliced.
        let (named, others): (Vec<_>, Vec<_>) = layers
            .iter()
            .map(|name| format!("layers/{name}"))
            .partition(|path| has_word(path, "count counts umi umis raw"));
        let all = [&named[..], &["raw/X".to_owned(), "X".to_owned()], &others].concat();
        // Counts that were corrected for ambient RNA are fractional.
        let corrected = || named.iter().find(|path| *path == "layers/counts");
        all.iter().find(holds_counts).or_else(corrected).map_or("X", String::as_str).to_owned()
    }

    fn read_counts(&self, layer: Option<&str>, sums: &mut Sums, progress: &Progress) -> Result<(), Fault> {
        let path = &match layer {
            Some(path @ ("X" | "raw/X")) => path.to_owned(),
            Some(layer) => format!("layers/{layer}"),
            None => self.likeliest_matrix(),
        };
        if self.file.group(path).is_err() && self.file.dataset(path).is_err() {
            return Err(ReadError::in_file(
                &self.name,
                format!("it has no {path}; choose a layer that it has (--cell-layer)"),
            )
            .into());
        }
        let table = if path == "raw/X" { "raw/var" } else { "var" };
        sums.note([Notice::info(format!("The cells' values were read from {path} in {}.", self.name))]);
        let (cells, ids) = (sums.cells(&self.index("obs")?)?, self.index(table)?);
        let symbols = SYMBOL_COLUMNS
            .iter()
            .find_map(|name| self.column(table, name).ok().filter(|s| s.len() == ids.len()));
        let mut kinds = FEATURE_COLUMNS.iter().filter_map(|name| self.column(table, name).ok());
        let kinds =
            kinds.find(|kinds| kinds.len() == ids.len() && kinds.iter().any(|kind| is_among(kind, RNA)));
        let is_rna = |at: usize| kinds.as_ref().is_none_or(|kinds| is_among(&kinds[at], RNA));
        let others = Some((0..ids.len()).filter(|&at| !is_rna(at)).count()).filter(|&others| others > 0);
        sums.note(others.map(|others| {
            Notice::repair(format!("Left out {} of {} other than RNA.", count(others, "feature"), self.name))
        }));
        let slot = |(at, id): (usize, &String)| {
            is_rna(at)
                .then(|| sums.gene(id, symbols.as_ref().map(|symbols| symbols[at].as_str())))
                .transpose()
        };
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
                gene.into_iter().for_each(|gene| to.sums.add(cell, gene, value));
            }
            to.progress.advance(length as f64 / total as f64).map_err(ReadError::from)?;
        }
        Ok(())
    }
}

struct Destination<'a, 'b> {
    sums: &'a mut Sums<'b>,
    cells: Vec<Option<Target>>,
    /// None for a feature that is not RNA.
    genes: Vec<Option<usize>>,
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
                let of_rna = genes_here.iter().zip(row).filter_map(|(&gene, &value)| Some((gene?, value)));
                of_rna.for_each(|(gene, value)| to.sums.add(cell, gene, value));
            }
            to.progress.advance(tile.len() as f64 / (cells * genes) as f64).map_err(ReadError::from)?;
        }
    }
    Ok(())
}
