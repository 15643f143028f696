//! The flags that name a single-cell reference.

use std::path::PathBuf;

use cellsift::io::cells::CellChoices;

#[derive(clap::Args)]
pub struct CellFiles {
    /// Counts of single cells or sorted samples: a table, an h5ad file, or matrix.mtx with its barcodes and features
    #[arg(long, value_name = "FILE", num_args = 1..=3)]
    pub cells: Vec<PathBuf>,
    /// A table with each cell's id, its cell type and, for MuSiC, its subject
    #[arg(long, value_name = "FILE", requires = "cells")]
    pub cell_labels: Option<PathBuf>,
}

impl CellFiles {
    /// The files of counts. A lone Matrix Market file brings the lists that lie beside it.
    pub fn counts(&self) -> Vec<PathBuf> {
        let mut files = self.cells.clone();
        if let [matrix] = &self.cells[..]
            && let Some((prefix, _)) =
                matrix.file_name().and_then(|name| name.to_str()?.split_once("matrix.mtx"))
        {
            let beside = |name: &&str| {
                ["tsv", "tsv.gz"].map(|end| matrix.with_file_name(format!("{prefix}{name}.{end}")))
            };
            for names in [&["barcodes"][..], &["features", "genes"]] {
                files.extend(names.iter().flat_map(beside).find(|path| path.exists()));
            }
        }
        files
    }
}

#[derive(clap::Args)]
pub struct CellColumnFlags {
    /// The labels' column of cell types [default: guessed from the names]
    #[arg(long, value_name = "COLUMN", requires = "cells")]
    cell_type_column: Option<String>,
    /// The labels' column of subjects [default: guessed from the names]
    #[arg(long, value_name = "COLUMN", requires = "cells")]
    cell_subject_column: Option<String>,
    /// Take all cells as one subject's
    #[arg(long, requires = "cells", conflicts_with = "cell_subject_column")]
    pool_subjects: bool,
    /// Where an h5ad file has its counts: a layer, X or raw/X [default: wherever there are whole numbers]
    #[arg(long, value_name = "LAYER", requires = "cells")]
    cell_layer: Option<String>,
}

impl CellColumnFlags {
    pub fn over(self, base: CellChoices) -> CellChoices {
        CellChoices {
            cell_type: self.cell_type_column.or(base.cell_type),
            subject: self.cell_subject_column.or(base.subject),
            pool_subjects: self.pool_subjects || base.pool_subjects,
            layer: self.cell_layer.or(base.layer),
        }
    }
}
