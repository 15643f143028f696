use super::ReadError;
use crate::notice::count;

const MB: u64 = 1_000_000;
const GB: u64 = 1000 * MB;

/// How large an input may be. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub file_size: u64,
    /// Of the text inside a gzip file.
    pub unpacked_size: u64,
    /// Of the parts of a workbook, unpacked. Unlike text, a sheet is held whole while it is read.
    pub workbook_size: u64,
    pub line_size: u64,
    /// Of all that is kept as text: ids, annotation and the cells of a sample sheet.
    pub label_size: u64,
    pub rows: u64,
    pub columns: u64,
    /// Of a table that is held in memory.
    pub cells: u64,
    /// The same if its values have few digits, and it needs no copy.
    pub short_cells: u64,
    pub samples: u64,
    pub cell_types: u64,
}

/// One of the [`Limits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    FileSize,
    UnpackedSize,
    WorkbookSize,
    LineSize,
    LabelSize,
    Rows,
    Columns,
    Cells,
    ShortCells,
    Samples,
    CellTypes,
}

impl Limits {
    pub const PAGE: Self = Self {
        file_size: 6 * GB,
        unpacked_size: 6 * GB,
        workbook_size: 500 * MB,
        line_size: 20 * MB,
        label_size: 300 * MB,
        rows: 1_200_000,
        columns: 1_000_000,
        cells: 200_000_000,
        short_cells: 500_000_000,
        samples: 5_000,
        cell_types: 100,
    };

    pub const COMMAND_LINE: Self = Self {
        file_size: 32 * GB,
        unpacked_size: 32 * GB,
        workbook_size: GB,
        line_size: 32 * MB,
        label_size: GB,
        rows: 5_000_000,
        columns: 1_000_000,
        cells: 1_000_000_000,
        short_cells: 1_000_000_000,
        samples: 20_000,
        cell_types: 100,
    };

    pub fn get(&self, limit: Limit) -> u64 {
        match limit {
            Limit::FileSize => self.file_size,
            Limit::UnpackedSize => self.unpacked_size,
            Limit::WorkbookSize => self.workbook_size,
            Limit::LineSize => self.line_size,
            Limit::LabelSize => self.label_size,
            Limit::Rows => self.rows,
            Limit::Columns => self.columns,
            Limit::Cells => self.cells,
            Limit::ShortCells => self.short_cells,
            Limit::Samples => self.samples,
            Limit::CellTypes => self.cell_types,
        }
    }

    /// Refuses `file` if `amount` is past the limit, and suggests the command line if that allows it.
    pub fn check(&self, limit: Limit, amount: u64, file: &str) -> Result<(), ReadError> {
        if amount <= self.get(limit) {
            return Ok(());
        }
        let (problem, advice) = limit.wording();
        let mut problem = format!("{problem} {}, which is the limit; {advice}", limit.show(self.get(limit)));
        if amount <= Self::COMMAND_LINE.get(limit) {
            let more = limit.show(Self::COMMAND_LINE.get(limit));
            problem += &format!(", or use the cellsift command line, which takes {more}");
        }
        Err(ReadError::in_file(file, problem))
    }
}

impl Limit {
    fn wording(self) -> (&'static str, &'static str) {
        const FEWER: &str = "keep fewer genes or samples";
        match self {
            Self::FileSize => ("the file is larger than", FEWER),
            Self::UnpackedSize => ("the file unpacks to more than", FEWER),
            Self::WorkbookSize => ("the workbook unpacks to more than", "save the sheet as text"),
            Self::LineSize => {
                ("a line is longer than", "check that the file is a table with a row on each line")
            }
            Self::LabelSize => ("its names and other text take more than", "remove columns of annotation"),
            Self::CellTypes => ("the table has more than", "merge cell types"),
            Self::Rows | Self::Columns | Self::Cells | Self::ShortCells | Self::Samples => {
                ("the table has more than", FEWER)
            }
        }
    }

    fn show(self, amount: u64) -> String {
        let noun = match self {
            Self::Rows => "row",
            Self::Columns => "column",
            Self::Cells | Self::ShortCells => "value",
            Self::Samples => "sample",
            Self::CellTypes => "cell type",
            _ if amount >= GB => return format!("{} GB", amount as f64 / GB as f64),
            _ => return format!("{} MB", amount as f64 / MB as f64),
        };
        count(amount as usize, noun)
    }
}
