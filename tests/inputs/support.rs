//! A small study as text, ways to write it, and ways to load it.

use std::io::Write;
use std::rc::Rc;

use cellsift::io::{Limits, MemoryFile};
use cellsift::linalg::Matrix;
use cellsift::notice::Notice;
use cellsift::progress::Progress;
use cellsift::study::dataset::*;
use cellsift::study::{CovariateChoice, Design, DesignRecipe};

use crate::common::Reference;

/// Rows of cells, header first.
#[derive(Clone)]
pub struct Text(pub Vec<Vec<String>>);

impl Text {
    /// Lines end at `|` and cells at a comma.
    pub fn of(text: &str) -> Self {
        Self(text.split('|').map(|line| line.split(',').map(str::to_owned).collect()).collect())
    }

    pub fn write(&self, separator: &str) -> String {
        self.0.iter().map(|row| row.join(separator) + "\n").collect()
    }

    pub fn tsv(&self) -> Vec<u8> {
        self.write("\t").into_bytes()
    }

    /// Changes each cell, given its row and column.
    pub fn map(&self, change: impl Fn(usize, usize, &str) -> String) -> Self {
        let row = |(r, row): (usize, &Vec<String>)| {
            row.iter().enumerate().map(|(c, cell)| change(r, c, cell)).collect()
        };
        Self(self.0.iter().enumerate().map(row).collect())
    }

    /// Changes each number below the header and right of the ids.
    pub fn map_numbers(&self, change: impl Fn(usize, usize, f64) -> f64) -> Self {
        self.map(
            |r, c, cell| {
                if r > 0 && c > 0 { change(r, c, cell.parse().unwrap()).to_string() } else { cell.into() }
            },
        )
    }

    pub fn with_cell(&self, row: usize, column: usize, cell: &str) -> Self {
        self.map(|r, c, old| if (r, c) == (row, column) { cell } else { old }.to_owned())
    }

    pub fn with_column(&self, position: usize, name: &str, cell: impl Fn(usize) -> String) -> Self {
        let mut text = self.clone();
        for (r, row) in text.0.iter_mut().enumerate() {
            row.insert(position.min(row.len()), if r == 0 { name.to_owned() } else { cell(r) });
        }
        text
    }

    pub fn with_row(&self, position: usize, id: &str, cell: impl Fn(usize) -> String) -> Self {
        self.transposed().with_column(position, id, cell).transposed()
    }

    pub fn keep_rows(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self((0..self.0.len()).filter(|&r| r == 0 || keep(r)).map(|r| self.0[r].clone()).collect())
    }

    pub fn transposed(&self) -> Self {
        Self((0..self.0[0].len()).map(|c| self.0.iter().map(|row| row[c].clone()).collect()).collect())
    }

    /// A row for each value, under `header`.
    pub fn long(&self, header: [&str; 3]) -> Self {
        let cells = (1..self.0.len()).flat_map(|r| (1..self.0[0].len()).map(move |c| (r, c)));
        let rows = cells.map(|(r, c)| vec![self.0[r][0].clone(), self.0[0][c].clone(), self.0[r][c].clone()]);
        Self([header.map(str::to_owned).to_vec()].into_iter().chain(rows).collect())
    }

    /// Words in quotes, as R writes them.
    pub fn quoted(&self) -> Self {
        self.map(|r, c, cell| {
            if r == 0 || c == 0 || cell.parse::<f64>().is_err() { format!("\"{cell}\"") } else { cell.into() }
        })
    }

    pub fn add_to(&self, book: &mut rust_xlsxwriter::Workbook, name: &str, corner: (u32, u16)) {
        let sheet = book.add_worksheet().set_name(name).unwrap();
        for (r, row) in (corner.0..).zip(&self.0) {
            for (c, cell) in (corner.1..).zip(row) {
                match cell.parse::<f64>() {
                    Ok(number) => sheet.write_number(r, c, number).unwrap(),
                    Err(_) => sheet.write_string(r, c, cell).unwrap(),
                };
            }
        }
    }

    pub fn xlsx(&self) -> Vec<u8> {
        let mut book = rust_xlsxwriter::Workbook::new();
        self.add_to(&mut book, "Sheet1", (0, 0));
        book.save_to_buffer().unwrap()
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// A workbook in which each part is changed, given its name.
pub fn repack(workbook: &[u8], mut change: impl FnMut(&str, &mut Vec<u8>)) -> Vec<u8> {
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(workbook)).unwrap();
    let mut packer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let (mut part, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        std::io::copy(&mut part, &mut bytes).unwrap();
        let name = String::from_utf8_lossy(part.name_raw()).into_owned();
        change(&name, &mut bytes);
        packer.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        packer.write_all(&bytes).unwrap();
    }
    packer.finish().unwrap().into_inner()
}

/// The first 80 genes of the simulated counts, with their 64 samples and 6 cell types.
pub fn clean() -> [Text; 3] {
    let reference = Reference::simulated("sim-counts");
    ["bulk.tsv", "samples.tsv", "proportions.tsv"].map(|file| {
        let text = reference.text(file);
        Text(text.lines().take(81).map(|line| line.split('\t').map(str::to_owned).collect()).collect())
    })
}

pub fn add(inputs: &mut Inputs, name: &str, bytes: &[u8], choices: FileChoices) -> Result<(), DataError> {
    inputs.add(Rc::new(MemoryFile::new(name, bytes)), choices, &Limits::PAGE, &Progress::silent())
}

/// Leaves every role to be worked out; the names give nothing away.
pub fn inputs(files: &[Vec<u8>]) -> Result<Inputs, DataError> {
    let mut inputs = Inputs::default();
    for (number, bytes) in files.iter().enumerate() {
        add(&mut inputs, &format!("file{number}"), bytes, FileChoices::default())?;
    }
    Ok(inputs)
}

pub fn join(inputs: &Inputs, recipe: &DataRecipe) -> Dataset {
    Dataset::join(inputs, recipe, &Progress::silent()).unwrap()
}

pub fn design(covariates: &[&str]) -> DesignRecipe {
    let covariates =
        covariates.iter().map(|&column| CovariateChoice { column: column.to_owned(), role: None });
    DesignRecipe { group: "group".to_owned(), covariates: covariates.collect(), ..DesignRecipe::default() }
}

pub fn unnormalised() -> DataRecipe {
    DataRecipe { normalisation: Normalisation::None, ..DataRecipe::default() }
}

pub fn prepare(inputs: &Inputs, recipe: &DataRecipe, design: &DesignRecipe) -> Result<Prepared, DataError> {
    let dataset = Dataset::join(inputs, recipe, &Progress::silent())?;
    let proportions =
        dataset.given_proportions(inputs, recipe)?.map(|given| given.edited(recipe)).transpose()?;
    dataset.prepare(proportions.as_ref(), recipe, design, &Progress::silent())
}

/// All that a method is given, but for the samples' names. Proportions are in billionths.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    genes: Vec<String>,
    values: Matrix,
    cell_types: Vec<String>,
    proportions: Vec<f64>,
    design: [Vec<Vec<f64>>; 2],
}

/// Case against control, adjusted for age and batch.
pub fn outcome(inputs: &Inputs) -> Result<Outcome, DataError> {
    outcome_with(inputs, &unnormalised())
}

pub fn outcome_with(inputs: &Inputs, recipe: &DataRecipe) -> Result<Outcome, DataError> {
    let Prepared { mut studies, genes, .. } = prepare(inputs, recipe, &design(&["age", "batch"]))?;
    let study = studies.remove(0);
    let Design { tested, covariates, .. } = study.design;
    let adjusted = covariates.into_iter().flat_map(|covariate| covariate.terms).collect();
    Ok(Outcome {
        genes,
        values: study.expression.to_matrix(),
        cell_types: study.cell_types,
        proportions: study.proportions.values().iter().map(|share| (share * 1e9 + 0.123).round()).collect(),
        design: [tested, adjusted].map(|terms: Vec<_>| terms.into_iter().map(|term| term.values).collect()),
    })
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{words:?} in: {text}");
}

#[track_caller]
pub fn assert_notice(notices: &[Notice], words: &[&str]) {
    let found = notices.iter().any(|notice| words.iter().all(|word| notice.text.contains(word)));
    assert!(found, "{words:?} in: {notices:#?}");
}
