//! Reference studies and the authors' results on them, read without the product's own readers.

pub mod remix;
pub mod studies;

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cellsift_math::linalg::Matrix;
use cellsift_model::results::{Effects, Estimate};
use cellsift_model::study::{
    CovariateChoice, DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable,
};

/// A folder of reference files.
pub struct Reference(PathBuf);

impl Reference {
    /// A simulated study in `tests/reference`, such as "sim-counts".
    pub fn simulated(name: &str) -> Self {
        Self(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference").join(name))
    }

    /// A published study in the folder that `CELLSIFT_REAL_DATA` names; says so when there is none.
    pub fn real(name: &str) -> Option<Self> {
        let folder = std::env::var_os("CELLSIFT_REAL_DATA").map(|root| Path::new(&root).join(name));
        if !folder.as_ref().is_some_and(|folder| folder.is_dir()) {
            // Written directly, because the test runner hides `eprintln!`.
            let message = format!("skipped: {name} is not in the folder that CELLSIFT_REAL_DATA names\n");
            std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
            return None;
        }
        folder.map(Self)
    }

    /// The path of `file`, or of its gzipped form.
    pub fn path(&self, file: &str) -> PathBuf {
        let plain = self.0.join(file);
        if plain.exists() { plain } else { self.0.join(format!("{file}.gz")) }
    }

    pub fn text(&self, file: &str) -> String {
        let path = self.path(file);
        let bytes = std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        if path.extension().is_none_or(|extension| extension != "gz") {
            return String::from_utf8(bytes).unwrap();
        }
        let mut text = String::new();
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
        text
    }

    pub fn table(&self, file: &str) -> Tsv {
        Tsv::parse(&self.text(file))
    }

    /// `expected/<name>.tsv`.
    pub fn expected(&self, name: &str) -> Tsv {
        self.table(&format!("expected/{name}.tsv"))
    }

    /// Case against control, with nothing filtered or normalised.
    pub fn study(&self, kind: DataKind, covariates: &[&str]) -> Study {
        let covariates =
            covariates.iter().map(|&column| CovariateChoice { column: column.into(), role: None }).collect();
        self.study_with(kind, &DesignRecipe { group: "group".into(), covariates, ..DesignRecipe::default() })
    }

    /// The first comparison of `recipe`, with nothing filtered or normalised.
    pub fn study_with(&self, kind: DataKind, recipe: &DesignRecipe) -> Study {
        let (bulk, proportions) = (self.table("bulk.tsv"), self.table("proportions.tsv"));
        Study {
            expression: Expression::new(Arc::new(bulk.matrix()), bulk.ids().into()),
            kind,
            samples: bulk.header[1..].to_vec(),
            cell_types: proportions.header[1..].to_vec(),
            proportions: proportions.matrix(),
            design: Design::comparisons(&self.variables(), recipe).unwrap().remove(0),
            signature_genes: None,
            reference: None,
            proportion_errors: None,
            lineages: Default::default(),
        }
    }

    pub fn variables(&self) -> Vec<Variable> {
        let sheet = self.table("samples.tsv");
        let variable = |name: &String| {
            let numbers: Result<Vec<f64>, _> = sheet.texts(name).map(str::parse).collect();
            let values = numbers
                .map_or_else(|_| Values::Groups(Factor::from_labels(sheet.texts(name))), Values::Numbers);
            Variable { name: name.clone(), values }
        };
        sheet.header[1..].iter().map(variable).collect()
    }
}

/// A clean tab-separated table.
pub struct Tsv {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

fn number(text: &str) -> f64 {
    if text == "NA" { f64::NAN } else { text.parse().unwrap_or_else(|_| panic!("{text:?} is not a number")) }
}

impl Tsv {
    pub fn parse(text: &str) -> Self {
        let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned).collect());
        Self { header: lines.next().unwrap(), rows: lines.collect() }
    }

    pub fn ids(&self) -> Vec<String> {
        self.rows.iter().map(|row| row[0].clone()).collect()
    }

    pub fn texts(&self, column: &str) -> impl Iterator<Item = &str> + use<'_> {
        let position = self
            .header
            .iter()
            .position(|name| name == column)
            .unwrap_or_else(|| panic!("no column {column}"));
        self.rows.iter().map(move |row| row[position].as_str())
    }

    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.texts(column).map(number).collect()
    }

    /// Every column but the first.
    pub fn matrix(&self) -> Matrix {
        Matrix::from_fn(self.rows.len(), self.header.len() - 1, |row, col| number(&self.rows[row][col + 1]))
    }

    /// For each row of a table with `gene` and `cell_type` columns, its position among a method's estimates.
    pub fn positions(&self, study: &Study, effects: &Effects) -> Vec<usize> {
        let genes: HashMap<&str, usize> = study.expression.gene_names().zip(0..).collect();
        let cell_type = |name: &str| effects.cell_types.iter().position(|other| other == name).unwrap();
        let rows = self.texts("gene").zip(self.texts("cell_type"));
        rows.map(|(gene, name)| genes[gene] * effects.cell_types.len() + cell_type(name)).collect()
    }

    /// One field of a method's estimates, in the order of this table's rows.
    pub fn aligned(&self, study: &Study, effects: &Effects, field: impl Fn(&Estimate) -> f64) -> Vec<f64> {
        self.positions(study, effects)
            .into_iter()
            .map(|position| field(&effects.estimates[position]))
            .collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Absolute(f64),
    Relative(f64),
    /// Relative to the larger of the expected size and a floor: `(tolerance, floor)`.
    RelativeAbove(f64, f64),
}

impl Tolerance {
    pub fn allows(self, actual: f64, expected: f64) -> bool {
        let limit = match self {
            Self::Absolute(limit) => limit,
            Self::Relative(limit) => limit * expected.abs(),
            Self::RelativeAbove(limit, floor) => limit * expected.abs().max(floor),
        };
        actual == expected
            || (actual.is_nan() && expected.is_nan())
            || (expected.is_finite() && (actual - expected).abs() <= limit)
    }
}

/// Every value must agree, and NaN must meet NaN.
#[track_caller]
pub fn assert_close(what: &str, actual: &[f64], expected: &[f64], tolerance: Tolerance) {
    assert!(!expected.is_empty(), "{what}: nothing to compare");
    assert_eq!(actual.len(), expected.len(), "{what}: lengths differ");
    let wrong: Vec<usize> =
        (0..actual.len()).filter(|&i| !tolerance.allows(actual[i], expected[i])).collect();
    if let Some(&i) = wrong.first() {
        let (count, all) = (wrong.len(), actual.len());
        panic!(
            "{what}: {count} of {all} are outside {tolerance:?}; at {i}, {:e} should be {:e}",
            actual[i], expected[i]
        );
    }
}

/// Runs `work` on exactly `threads` threads.
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
