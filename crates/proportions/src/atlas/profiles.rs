//! A built-in reference's file: on each line a gene, its length, whether it can be a marker, and its levels.

use std::io;

use flate2::read::GzDecoder;

use super::Tissue;
use crate::linalg::Matrix;
use crate::tables::Labelled;

#[derive(Clone, Debug)]
pub struct TissueProfiles {
    pub tissue: &'static Tissue,
    /// Genes × cell types, in transcripts per million, or sites × cell types in beta values.
    pub table: Labelled,
    /// In kilobases.
    pub lengths: Vec<f64>,
    pub can_mark: Vec<bool>,
}

impl TissueProfiles {
    pub fn from_gzip(tissue: &'static Tissue, bytes: &[u8]) -> io::Result<Self> {
        let damaged = || io::Error::other(format!("the reference of {} is damaged", tissue.title));
        let text = io::read_to_string(GzDecoder::new(bytes))?;
        let mut lines = text.lines().map(|line| line.split(['\t']));
        let columns: Vec<String> = lines.next().ok_or_else(damaged)?.skip(3).map(str::to_owned).collect();
        let (mut rows, mut lengths, mut can_mark, mut values) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for mut fields in lines {
            rows.extend(fields.next().map(str::to_owned));
            let mut number = || fields.next().and_then(|field| field.parse::<f64>().ok()).ok_or_else(damaged);
            lengths.push(number()?);
            can_mark.push(number()? > 0.0);
            for _ in &columns {
                values.push(number()?);
            }
        }
        let values = Matrix::new(rows.len(), columns.len(), values);
        Ok(Self { tissue, table: Labelled { rows, columns, values }, lengths, can_mark })
    }
}
