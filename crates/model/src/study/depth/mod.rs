//! Size factors: how deeply each sample was sequenced.

mod composition;
mod trimmed;

pub use composition::composition_aware;
pub use trimmed::trimmed_ratios;

use super::Expression;
use crate::linalg::Matrix;
use crate::linalg::simd::{Lanes, map_in_place};
use crate::parallel;
use crate::stats::{mean, median};

/// Each sample's median ratio to the genes' geometric means (Anders and Huber, 2010), as in DESeq2.
///
/// Only genes without a zero take part; None if there is no such gene.
pub fn median_of_ratios(expression: &Expression) -> Option<Vec<f64>> {
    let mut logs = vec![0.0; expression.samples()];
    let mut ratios = Vec::new();
    for gene in 0..expression.genes() {
        expression.read_raw(gene, &mut logs);
        if logs.iter().all(|&count| count > 0.0) {
            map_in_place(&mut logs, Lanes::ln);
            let level = mean(&logs);
            ratios.extend(logs.iter().map(|log| log - level));
        }
    }
    let ratios = Matrix::new(ratios.len() / logs.len(), logs.len(), ratios);
    let factor = |sample| median(&mut ratios.column(sample).collect::<Vec<_>>()).exp();
    (ratios.rows() > 0).then(|| parallel::map(0..ratios.cols(), factor))
}
