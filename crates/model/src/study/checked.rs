//! From matrices to a study that every method can be given.

use super::depth::{Normalisation, size_factors};
use super::{DataKind, Design, Expression, Lineages, NoGenes, Screen, Study};
use crate::linalg::Matrix;
use crate::linalg::simd::{add_scaled, sum};
use crate::progress::{Cancelled, Progress};
use crate::tables::Labelled;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StudyError {
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    #[error(transparent)]
    NoGenes(#[from] NoGenes),
    #[error("{part} has {found} {what}, where {expected} are named")]
    Shape { part: &'static str, what: &'static str, found: usize, expected: usize },
    #[error("the proportions of sample {sample:?} must be at least 0 and sum to 1")]
    NotProportions { sample: String },
    #[error("cell type {cell_type:?} is zero in every sample; leave it out")]
    AbsentCellType { cell_type: String },
    #[error("gene {gene:?} has the value {value}, which {} cannot have", kind.describe())]
    ImpossibleValue { gene: String, value: f64, kind: DataKind },
    #[error("sample {sample:?} has no reads; leave it out")]
    EmptySample { sample: String },
}

impl Study {
    /// Checks that the parts fit, and sets aside the genes that are constant or have too many NaNs.
    ///
    /// `proportions` has a row for each column of `expression`, in the same order, and names the samples.
    pub fn new(
        expression: Expression,
        kind: DataKind,
        proportions: Labelled,
        design: Design,
    ) -> Result<Self, StudyError> {
        let Labelled { rows: samples, columns: cell_types, values } = proportions;
        let design_samples = design.tested.first().map_or(0, |term| term.values.len());
        for (part, what, found, expected) in [
            ("the expression matrix", "samples", expression.samples(), samples.len()),
            ("the design", "samples", design_samples, samples.len()),
            ("the table of proportions", "rows", values.rows(), samples.len()),
            ("the table of proportions", "columns", values.cols(), cell_types.len()),
        ] {
            if found != expected {
                return Err(StudyError::Shape { part, what, found, expected });
            }
        }
        check_proportions(&values, &samples, &cell_types)?;
        check_values(&expression, kind)?;
        let lineages = Lineages::of(&cell_types, None);
        let study = Self {
            expression,
            kind,
            samples,
            cell_types,
            proportions: values,
            design,
            signature_genes: None,
            reference: None,
            proportion_errors: None,
            lineages,
        };
        study.screened(study.totals(), false, &Progress::silent())
    }

    /// The study as cellsift tests it by default: counts lose their weakest genes, and samples get their depths.
    pub fn prepared(&self, progress: &Progress) -> Result<Self, StudyError> {
        let totals = self.totals();
        let is_counts = self.kind == DataKind::Counts;
        if let Some(sample) = totals.iter().position(|&total| is_counts && total == 0.0) {
            return Err(StudyError::EmptySample { sample: self.samples[sample].clone() });
        }
        let mut study = self.screened(totals.clone(), true, &progress.part(0.2))?;
        let depth =
            size_factors(&study, &totals, Normalisation::default(), &progress.part(0.8), &mut Vec::new())?;
        study.expression = study.expression.with_depth(&depth);
        Ok(study)
    }

    fn screened(&self, totals: Vec<f64>, filter: bool, progress: &Progress) -> Result<Self, StudyError> {
        let screen = Screen::new(self, totals, filter);
        Ok(self.select_genes(&screen.tested(&screen.all_genes(progress)?)?))
    }

    fn totals(&self) -> Vec<f64> {
        let [mut totals, mut values] = [(); 2].map(|()| vec![0.0; self.samples.len()]);
        for gene in 0..self.genes() {
            self.expression.read_raw(gene, &mut values);
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
            add_scaled(&mut totals, 1.0, &values);
        }
        totals
    }
}

fn check_proportions(values: &Matrix, samples: &[String], cell_types: &[String]) -> Result<(), StudyError> {
    /// What rounding to three decimals can leave.
    const SLACK: f64 = 0.01;
    let is_mix = |row: &[f64]| row.iter().all(|&share| share >= 0.0) && (sum(row) - 1.0).abs() <= SLACK;
    if let Some(sample) = (0..samples.len()).find(|&sample| !is_mix(values.row(sample))) {
        return Err(StudyError::NotProportions { sample: samples[sample].clone() });
    }
    match (0..cell_types.len()).find(|&k| values.column(k).all(|share| share == 0.0)) {
        Some(k) => Err(StudyError::AbsentCellType { cell_type: cell_types[k].clone() }),
        None => Ok(()),
    }
}

fn check_values(expression: &Expression, kind: DataKind) -> Result<(), StudyError> {
    let possible = match kind {
        DataKind::Counts => 0.0..=f64::MAX,
        DataKind::Continuous => f64::MIN..=f64::MAX,
        DataKind::Methylation => 0.0..=1.0,
    };
    let mut values = vec![0.0; expression.samples()];
    for gene in 0..expression.genes() {
        expression.read_raw(gene, &mut values);
        if let Some(&value) = values.iter().find(|value| !value.is_nan() && !possible.contains(value)) {
            return Err(StudyError::ImpossibleValue {
                gene: expression.gene_name(gene).to_owned(),
                value,
                kind,
            });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::study::{DesignRecipe, Factor, Values, Variable};

    fn study(counts: &[[f64; 4]], shares: &[[f64; 2]]) -> Result<Study, StudyError> {
        let names = |prefix: &str, n: usize| (0..n).map(|i| format!("{prefix}{i}")).collect::<Vec<_>>();
        let values = Values::Groups(Factor::from_labels(["a", "a", "b", "b"]));
        let recipe = DesignRecipe { group: "group".into(), ..DesignRecipe::default() };
        let design = Design::comparisons(&[Variable { name: "group".into(), values }], &recipe).unwrap();
        let (rows, columns) = (names("s", shares.len()), names("t", 2));
        Study::new(
            Expression::new(Matrix::from_rows(4, counts).into(), names("g", counts.len()).into()),
            DataKind::Counts,
            Labelled { rows, columns, values: Matrix::from_rows(2, shares) },
            design[0].clone(),
        )
    }

    const SHARES: [[f64; 2]; 4] = [[0.2, 0.8], [0.5, 0.5], [0.3, 0.7], [0.6, 0.4]];
    const GENE: [f64; 4] = [50.0, 60.0, 70.0, 80.0];

    #[test]
    fn untestable_and_then_weak_genes_are_set_aside() {
        let study =
            study(&[[7.0; 4], GENE, [1.0, f64::NAN, 2.0, 3.0], [0.0, 1.0, 0.0, 2.0]], &SHARES).unwrap();
        assert!(study.expression.gene_names().eq(["g1", "g3"]));
        assert!(study.prepared(&Progress::silent()).unwrap().expression.gene_names().eq(["g1"]));
    }

    #[test]
    fn parts_that_do_not_fit_are_refused_by_name() {
        let refusal =
            |counts: &[[f64; 4]], shares: &[[f64; 2]]| study(counts, shares).unwrap_err().to_string();
        assert!(refusal(&[GENE], &SHARES[..3]).contains("4 samples, where 3"));
        assert!(refusal(&[GENE], &[SHARES[0], [20.0, 80.0], SHARES[2], SHARES[3]]).contains("\"s1\""));
        assert!(refusal(&[GENE], &[[1.0, 0.0]; 4]).contains("\"t1\""));
        assert!(refusal(&[GENE, [1.0, -2.0, 3.0, 4.0]], &SHARES).contains("\"g1\" has the value -2"));
        assert!(refusal(&[[7.0; 4]], &SHARES).contains("constant"));
    }
}
