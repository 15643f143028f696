//! Two methods against each other, counted on a grid, as there can be millions of rows.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::calls::Calls;
use super::missing;
use crate::analysis::AnalysisError;
use crate::methods::Method;
use crate::stats::{ascending_order, correlation};

/// Odd, so that zero is the middle of a square.
const SIDE: usize = 111;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PairMeasure {
    Evidence,
    FoldChange,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PairScatter {
    /// Rows for which both methods have a value.
    pub rows: usize,
    /// Spearman's.
    pub correlation: f64,
    /// Each axis runs from minus this to this, on a square-root scale.
    pub limits: [f64; 2],
    /// Squares along each axis.
    pub side: usize,
    /// For each square with rows: its place along both axes, its rows, and who calls most of them
    /// (0 neither, 1 the first method, 2 the second, 3 both).
    pub squares: Vec<[usize; 4]>,
}

impl Calls<'_> {
    pub fn scatter(&self, pair: [Method; 2], measure: PairMeasure) -> Result<PairScatter, AnalysisError> {
        let [Some(a), Some(b)] = pair.map(|method| self.fits.iter().position(|fit| fit.method == method))
        else {
            return Err(missing("such pair of methods"));
        };
        let value = |method: usize, row: usize| match measure {
            PairMeasure::Evidence => self.evidence[method].at(row),
            PairMeasure::FoldChange => self.fits[method].effects.estimates[row].log2_fold_change,
        };
        let (mut xs, mut ys, mut callers) = (Vec::new(), Vec::new(), Vec::new());
        for row in self.rows() {
            let (x, y, bits) = (value(a, row), value(b, row), self.votes[row].callers());
            if x.is_finite() && y.is_finite() {
                xs.push(x);
                ys.push(y);
                callers.push((bits >> a & 1 | (bits >> b & 1) << 1) as u8);
            }
        }
        let limits = [&xs, &ys].map(|values| values.iter().fold(1.0, |limit, value| value.abs().max(limit)));
        let mut grid = vec![[0; 4]; SIDE * SIDE];
        for ((&x, &y), callers) in xs.iter().zip(&ys).zip(callers) {
            grid[place(y, limits[1]) * SIDE + place(x, limits[0])][usize::from(callers)] += 1;
        }
        let square = |(index, counts): (usize, &[usize; 4])| {
            let commonest = (0..4).max_by_key(|&callers| counts[callers]).unwrap_or(0);
            [index % SIDE, index / SIDE, counts.iter().sum(), commonest]
        };
        Ok(PairScatter {
            rows: xs.len(),
            correlation: correlation(&ranks(&xs), &ranks(&ys)),
            limits,
            side: SIDE,
            squares: grid.iter().enumerate().map(square).filter(|square| square[2] > 0).collect(),
        })
    }
}

fn place(value: f64, limit: f64) -> usize {
    let root = (value.abs() / limit).sqrt().copysign(value);
    (((root + 1.0) / 2.0 * SIDE as f64) as usize).min(SIDE - 1)
}

/// Equal values share their mean rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in ascending_order(values).chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&i| ranks[i] = below as f64 + (tied.len() + 1) as f64 / 2.0);
        below += tied.len();
    }
    ranks
}
