//! Choosing markers from the profiles of every gene.

use crate::linalg::Matrix;
use crate::order::Order;
use crate::stats::mean;

/// The markers of each cell type. A quarter as many again mark several related types against the rest.
const EACH_TYPE: usize = 150;
const LEAST_FOLD: f64 = 1.5;
/// This share of the mean level is added to both sides of a fold, or barely detected genes would lead.
const FLOOR: f64 = 0.12;

/// A table with no more genes than this is a signature already.
pub(super) fn most_markers(cell_types: usize) -> usize {
    cell_types * EACH_TYPE * 5 / 4
}

/// The rows of `profiles` (genes × cell types) that best tell the types apart, ascending. Ties go to the first.
pub(super) fn choose(profiles: &Matrix) -> Vec<usize> {
    let (types, floor) = (profiles.cols(), FLOOR * mean(profiles.values()));
    // One list for each type, and a last one for lineages.
    let mut candidates = vec![Vec::new(); types + 1];
    let mut sorted = vec![0.0; types];
    for (gene, levels) in profiles.iter_rows().enumerate() {
        sorted.copy_from_slice(levels);
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        let fold = |below: usize| (sorted[below - 1] + floor) / (sorted[below] + floor);
        let widest = (1..types).max_by(|&a, &b| fold(a).total_cmp(&fold(b))).unwrap_or(1);
        if fold(1) >= LEAST_FOLD {
            candidates[levels.iter().position(|&level| level == sorted[0]).unwrap_or(0)]
                .push((fold(1), gene));
        }
        if (2..=types / 2 + 1).contains(&widest) && fold(widest) >= LEAST_FOLD {
            candidates[types].push((fold(widest), gene));
        }
    }
    let mut markers = Vec::new();
    for (list, mut genes) in candidates.into_iter().enumerate() {
        genes.order_by(|a, b| b.0.total_cmp(&a.0));
        let wanted = if list < types { EACH_TYPE } else { types * EACH_TYPE / 4 };
        markers.extend(genes.iter().take(wanted).map(|&(_, gene)| gene));
    }
    markers.sort_unstable();
    markers.dedup();
    markers
}
