//! One group's own regression on its proportions, for the methods that fit each group apart.

use crate::MethodError;
use crate::linalg::{Dependent, LeastSquares, Matrix};
use crate::notice::{count, list};
use crate::study::{DesignError, Groups, Study};

pub struct Group {
    pub samples: Vec<usize>,
    /// The cell types that some sample of the group has.
    pub present: Vec<usize>,
    /// Their proportions, a cell type in each row.
    pub columns: Matrix,
    pub solver: LeastSquares,
}

impl Group {
    /// The reference group and the tested group.
    pub fn both(study: &Study) -> Result<[Self; 2], MethodError> {
        let [reference, tested] = sides(study)?.map(|samples| Self::new(study, samples));
        Ok([reference?, tested?])
    }

    pub fn new(study: &Study, samples: Vec<usize>) -> Result<Self, MethodError> {
        let is_present = |&k: &usize| samples.iter().any(|&sample| study.proportions[(sample, k)] > 0.0);
        let present: Vec<usize> = (0..study.cell_types.len()).filter(is_present).collect();
        if samples.len() <= present.len() {
            let level = |groups: &Groups| groups.factor.levels[groups.factor.codes[samples[0]]].clone();
            return Err(MethodError::Unsuitable(format!(
                "this method fits each group apart, and group {:?} has {} for {}: it needs at least {}; merge cell types",
                study.design.groups.as_ref().map(level).unwrap_or_default(),
                count(samples.len(), "sample"),
                count(present.len(), "cell type"),
                present.len() + 1
            )));
        }
        let columns = study.proportions.select_rows(&samples).select_columns(&present).transposed();
        let solver = LeastSquares::factor(&columns).map_err(|Dependent(involved)| {
            DesignError::CollinearCellTypes {
                cell_types: list(involved.iter().map(|&j| &study.cell_types[present[j]])),
            }
        })?;
        Ok(Self { samples, present, columns, solver })
    }

    /// Where a cell type is among the group's coefficients.
    pub fn position(&self, cell_type: usize) -> Option<usize> {
        self.present.iter().position(|&k| k == cell_type)
    }
}

/// The samples of the reference group and of the tested group.
pub fn sides(study: &Study) -> Result<[Vec<usize>; 2], MethodError> {
    study
        .design
        .sides()
        .ok_or_else(|| MethodError::Unsuitable("this method compares two groups; choose two".to_owned()))
}
