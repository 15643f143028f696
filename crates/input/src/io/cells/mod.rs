//! Labelled single cells or sorted samples, streamed into sums for each cell type and subject.
//!
//! `files` is a table, an h5ad file, or a Matrix Market file with its barcodes and features. `label_files`
//! is empty or holds a table with a row for each cell, which takes the place of any labels in `files`.

mod h5ad;
mod hdf5;
mod labels;
mod market;
mod sums;
mod table;

use std::rc::Rc;

pub use cellsift_model::tables::{CellSummary, Pool};
pub use labels::{CellChoices, CellColumns, LabelColumn};

use super::{Format, Limits, Packaging, ReadError, Source};
use crate::progress::Progress;
use h5ad::H5ad;
use labels::Labels;
use market::Market;
use sums::Sums;

/// The label columns on offer, with a guess at the two that matter. Reads no counts.
pub fn columns(
    files: &[Rc<dyn Source>],
    label_files: &[Rc<dyn Source>],
    limits: &Limits,
) -> Result<CellColumns, ReadError> {
    Ok(Counts::open(files, limits)?.labels(label_files, limits)?.describe())
}

/// Reads every cell once.
pub fn summarise(
    files: &[Rc<dyn Source>],
    label_files: &[Rc<dyn Source>],
    choices: &CellChoices,
    limits: &Limits,
    progress: &Progress,
) -> Result<CellSummary, ReadError> {
    let counts = Counts::open(files, limits)?;
    let labels = counts.labels(label_files, limits)?;
    let mut sums = Sums::new(counts.file(), &labels, choices, limits)?;
    match &counts {
        Counts::H5ad(file) => file.read(choices.layer.as_deref(), &mut sums, progress)?,
        Counts::Market(files) => files.read(&mut sums, limits, progress)?,
        Counts::Table(file) => table::read(*file, &mut sums, limits, progress)?,
    }
    sums.finish()
}

enum Counts<'a> {
    H5ad(H5ad),
    Market(Market<'a>),
    Table(&'a dyn Source),
}

impl<'a> Counts<'a> {
    fn open(files: &'a [Rc<dyn Source>], limits: &Limits) -> Result<Self, ReadError> {
        for (position, file) in files.iter().enumerate() {
            match Packaging::of(&**file, limits)?.format {
                Format::MatrixMarket => return Market::find(files, position).map(Self::Market),
                Format::Hdf5 if files.len() == 1 => return H5ad::open(&**file, limits).map(Self::H5ad),
                _ if files.len() == 1 => return Ok(Self::Table(&**file)),
                _ => {}
            }
        }
        Err(ReadError::in_file(
            files.first().map_or("cells", |file| file.name()),
            "give the cells as one table, one h5ad file, or matrix.mtx with its barcodes and features",
        ))
    }

    fn file(&self) -> &str {
        match self {
            Self::H5ad(file) => &file.name,
            Self::Market(files) => files.matrix.name(),
            Self::Table(file) => file.name(),
        }
    }

    fn labels(&self, label_files: &[Rc<dyn Source>], limits: &Limits) -> Result<Labels, ReadError> {
        match (label_files.first(), self) {
            (Some(file), _) => Labels::read(&**file, limits),
            (None, Self::H5ad(file)) => file.labels(),
            (None, Self::Table(file)) => table::labels_from_header(*file, limits),
            (None, Self::Market(_)) => Err(ReadError::in_file(self.file(), labels::NO_LABELS)),
        }
    }
}
