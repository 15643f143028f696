//! Whether the mix of cells differs between groups.
//!
//! Proportions sum to one, so only their ratios are free. All tests are of log-ratios in the design's
//! linear model: each cell type against the rest, and all types at once by Pillai's trace.

use std::ops::Range;

use serde::Serialize;
use ts_rs::TS;

use crate::linalg::simd::{add_scaled, dot};
use crate::linalg::{LeastSquares, Matrix, principal_axes};
use crate::notice::list;
use crate::stats::tails::fisher_upper;
use crate::stats::{benjamini_hochberg, mean};
use crate::study::{CovariateRole, Design, DesignError, Study, Units};

/// Added to every proportion before its logarithm. Estimates are not accurate below this, so a 0 should
/// not lie far from a trace.
const OFFSET: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct CompositionTest {
    /// Such as "case vs control".
    pub comparison: String,
    /// The compared groups, the reference first. Empty for a numeric phenotype.
    pub groups: Vec<String>,
    /// Of any difference in the mix. NaN if the proportions do not vary.
    pub p_value: f64,
    pub cell_types: Vec<ShareTest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct ShareTest {
    pub cell_type: String,
    /// The mean proportion in each of the compared groups.
    pub means: Vec<f64>,
    /// Tested minus reference, or for each unit of the phenotype, adjusted. None for a test of all groups.
    pub difference: Option<f64>,
    /// NaN if the proportion does not vary.
    pub p_value: f64,
    pub fdr: f64,
}

/// Tests the study's proportions against its design.
pub fn test(study: &Study) -> Result<CompositionTest, DesignError> {
    let model = Model::new(&study.design)?;
    let shares = study.proportions.transposed();
    let (groups, members): (Vec<String>, Vec<Vec<usize>>) =
        compared_groups(&study.design).into_iter().unzip();
    let p_values: Vec<f64> = shares.iter_rows().map(|shares| model.p_value(&log_odds(shares))).collect();
    let fdr = benjamini_hochberg(&p_values);
    let share_test = |(k, shares): (usize, &[f64])| ShareTest {
        cell_type: study.cell_types[k].clone(),
        means: members
            .iter()
            .map(|group| mean(&group.iter().map(|&i| shares[i]).collect::<Vec<_>>()))
            .collect(),
        difference: (model.tested == 1).then(|| model.effect(shares)),
        p_value: p_values[k],
        fdr: fdr[k],
    };
    Ok(CompositionTest {
        comparison: study.design.label(),
        groups,
        p_value: model.p_value(&centred_log_ratios(&shares)),
        cell_types: shares.iter_rows().enumerate().map(share_test).collect(),
    })
}

fn log_odds(shares: &[f64]) -> Matrix {
    Matrix::from_fn(1, shares.len(), |_, i| ((shares[i] + OFFSET) / (1.0 - shares[i] + OFFSET)).ln())
}

fn centred_log_ratios(shares: &Matrix) -> Matrix {
    let log = |share: f64| (share + OFFSET).ln();
    let centres: Vec<f64> =
        (0..shares.cols()).map(|i| shares.column(i).map(log).sum::<f64>() / shares.rows() as f64).collect();
    Matrix::from_fn(shares.rows(), shares.cols(), |k, i| log(shares[(k, i)]) - centres[i])
}

fn compared_groups(design: &Design) -> Vec<(String, Vec<usize>)> {
    let Some(groups) = &design.groups else { return Vec::new() };
    let inside = |sample: &usize| design.in_stratum(*sample);
    let is_tested =
        |&level: &usize| level != groups.reference && groups.tested.is_none_or(|tested| tested == level);
    let levels = [groups.reference].into_iter().chain((0..groups.factor.levels.len()).filter(is_tested));
    levels
        .map(|level| {
            (groups.factor.levels[level].clone(), groups.factor.members(level).filter(inside).collect())
        })
        .collect()
}

/// The linear model, whose last `tested` coefficients are in question.
struct Model {
    rows: Rows,
    fit: LeastSquares,
    tested: usize,
}

/// What is regressed: the units' means, or with paired subjects the contrasts among each subject's units.
struct Rows {
    units: Units,
    /// The units of each paired subject. Taking their level out leaves no column to be made for it.
    subjects: Vec<Range<usize>>,
}

impl Rows {
    fn new(design: &Design) -> Self {
        let (units, mut subjects) = (Units::of(design), Vec::<Range<usize>>::new());
        if let Some(paired) = design.subjects.as_ref().filter(|subjects| subjects.paired) {
            for own in units.0.chunk_by(|a, b| paired.factor.codes[a[0]] == paired.factor.codes[b[0]]) {
                let start = subjects.last().map_or(0, |last| last.end);
                subjects.push(start..start + own.len());
            }
        }
        Self { units, subjects }
    }

    fn count(&self) -> usize {
        self.units.count() - self.subjects.len()
    }

    fn of(&self, values: &[f64]) -> Vec<f64> {
        let means = self.units.means(values);
        if self.subjects.is_empty() {
            return means;
        }
        // Helmert's orthonormal contrasts, of which what is rounding in the means counts as zero.
        let contrast = |own: &[f64]| {
            let (earlier, last) = ((own.len() - 1) as f64, own[own.len() - 1]);
            let difference = last - mean(&own[..own.len() - 1]);
            f64::from(difference.abs() > 1e-12 * last.abs()) * difference * (earlier / (earlier + 1.0)).sqrt()
        };
        let ranges =
            self.subjects.iter().flat_map(|own| (own.start + 1..own.end).map(|last| own.start..last + 1));
        ranges.map(|range| contrast(&means[range])).collect()
    }
}

impl Model {
    fn new(design: &Design) -> Result<Self, DesignError> {
        let rows = Rows::new(design);
        let terms = design.without_subjects().terms(CovariateRole::Shared);
        let adjusted: Vec<_> = terms.per_cell_type.iter().chain(&terms.shared).collect();
        let mut columns = vec![rows.of(&vec![1.0; design.tested[0].values.len()])];
        columns.extend(adjusted.iter().copied().chain(&design.tested).map(|term| rows.of(&term.values)));
        let (tested, samples, subjects) = (design.tested.len(), rows.units.count(), rows.subjects.len());
        let too_few = |columns| DesignError::TooFewSamples { samples, coefficients: columns + subjects };
        loop {
            match LeastSquares::factor(&Matrix::from_rows(rows.count(), &columns)) {
                Ok(fit) if fit.residual_df() == 0 => return Err(too_few(columns.len())),
                Ok(fit) => return Ok(Self { rows, fit, tested }),
                Err(dependent) => match dependent.0.last() {
                    // Such as a covariate that is constant within each subject.
                    Some(&last) if last < columns.len() - tested => _ = columns.remove(last),
                    _ if columns.len() > rows.count() => return Err(too_few(columns.len())),
                    _ => {
                        let names =
                            [&design.variable].into_iter().chain(design.covariates.iter().map(|c| &c.name));
                        return Err(DesignError::Confounded { variables: list(names) });
                    }
                },
            }
        }
    }

    fn project(&self, response: &[f64]) -> Vec<f64> {
        let mut projection = vec![0.0; self.fit.coefficients()];
        self.fit.project(response, &mut projection);
        projection
    }

    /// The last coefficient.
    fn effect(&self, response: &[f64]) -> f64 {
        let mut coefficients = vec![0.0; self.fit.coefficients()];
        self.fit.solve(&self.project(&self.rows.of(response)), &mut coefficients);
        coefficients[coefficients.len() - 1]
    }

    /// Pillai's test of the responses in the rows, which for one response is the F test.
    ///
    /// It is made on the leading principal components of what the adjustments leave. That keeps its level
    /// (Läuter, 1996), and it copes with responses that are tied together or outnumber the samples.
    fn p_value(&self, responses: &Matrix) -> f64 {
        let (basis, adjusted) = (self.fit.basis(), self.fit.coefficients() - self.tested);
        let unexplained = |response: &[f64]| {
            let mut rest = self.rows.of(response);
            let projection = self.project(&rest);
            (0..adjusted).for_each(|j| add_scaled(&mut rest, -projection[j], basis.row(j)));
            rest
        };
        let rests = Matrix::from_rows(self.rows.count(), responses.iter_rows().map(unexplained));
        let (axes, squares) = principal_axes(&rests);
        let leading = squares.iter().filter(|&&square| square > 1e-12).count();
        let leading = leading.min(self.fit.residual_df().div_ceil(2));

        let mut trace = 0.0;
        for direction in basis.iter_rows().skip(adjusted) {
            let effects: Vec<f64> = rests.iter_rows().map(|rest| dot(rest, direction)).collect();
            trace += (0..leading).map(|j| dot(axes.row(j), &effects).powi(2) / squares[j]).sum::<f64>();
        }
        if leading == 0 {
            return f64::NAN;
        }
        let [dimensions, tested, df] = [leading, self.tested, self.fit.residual_df()].map(|n| n as f64);
        let rank = dimensions.min(tested);
        let (above, below) = (dimensions * tested, rank * (df - dimensions + rank));
        fisher_upper(trace / (rank - trace).max(1e-15) * below / above, above, below)
    }
}
