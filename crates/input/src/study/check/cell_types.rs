//! Cell types about which the data can say little.

use super::{Finding, Remedy, Request};
use crate::notice::list;
use crate::order::Order;
use crate::stats::{correlation, mean, variance};
use crate::study::Study;
use crate::study::dataset::{Plan, often_negative, tied_cell_types};

/// The mean share below which a cell type adds less to a sample than its noise.
const RARE: f64 = 0.02;
/// The coefficient of variation below which a proportion is as good as constant.
const STEADY: f64 = 0.03;
/// The unexplained share of a cell type's length at which its standard errors grow twentyfold.
const NEARLY_TIED: f64 = 0.05;

impl Request<'_> {
    pub(super) fn cell_type_doubts(&self, plan: &Plan) -> Vec<Finding> {
        let (Some(proportions), study) = (self.proportions, &plan.studies[0]) else { return Vec::new() };
        let drop = |name: &String| Remedy::DropCellType { cell_type: name.clone() };
        let mut found = Vec::new();
        for name in &plan.absent_cell_types {
            found.push(Finding::warning(
                format!("{name} is zero in every sample, so it cannot be tested."),
                [drop(name)],
            ));
        }
        if study.cell_types.len() < 2 {
            return found;
        }
        let mut any_steady = false;
        for (k, name) in study.cell_types.iter().enumerate() {
            let shares = shares(study, k);
            let (level, spread) = (mean(&shares), variance(&shares).sqrt());
            let negative =
                proportions.notices.iter().find(|notice| notice.text.starts_with(&often_negative(name)));
            let text = if let Some(notice) = negative {
                found.push(Finding::warning(notice.text.clone(), [drop(name)]));
                continue;
            } else if plan.studies.iter().any(|study| !study.is_comparable(k)) {
                format!(
                    "{name} is absent from a whole group, so it cannot be tested there; the other cell types can."
                )
            } else if level < RARE {
                format!(
                    "{name} makes up only {:.2}% of a sample on average, so only very large changes in it can be found.",
                    100.0 * level
                )
            } else if spread < STEADY * level {
                any_steady = true;
                format!(
                    "{name} is about {:.0}% of every sample. A cell type is told from the others by how its share varies, so its results will be uncertain.",
                    100.0 * level
                )
            } else {
                continue;
            };
            found.push(Finding::warning(text, [merge_with_closest(study, k), drop(name)]));
        }
        if let Some(tied) = tied_cell_types(&study.proportions, NEARLY_TIED)
            .filter(|_| !any_steady && plan.check_model().is_ok())
        {
            let names: Vec<String> = tied.iter().map(|&k| study.cell_types[k].clone()).collect();
            let text = format!(
                "The proportions of {} move almost in step, so a change in one is easily put down to another.",
                list(&names)
            );
            found.push(Finding::warning(text, merge_or_drop(&names, study)));
        }
        found
    }
}

fn shares(study: &Study, cell_type: usize) -> Vec<f64> {
    study.proportions.column(cell_type).collect()
}

/// Merging is offered unless it would leave a single cell type.
pub(super) fn merge_or_drop(cell_types: &[String], study: &Study) -> Vec<Remedy> {
    let merge = (2..study.cell_types.len())
        .contains(&cell_types.len())
        .then(|| Remedy::MergeCellTypes { cell_types: cell_types.to_vec() });
    merge
        .into_iter()
        .chain(cell_types.iter().map(|name| Remedy::DropCellType { cell_type: name.clone() }))
        .collect()
}

/// Merges a cell type with the one whose share follows its own most closely. There must be another.
fn merge_with_closest(study: &Study, cell_type: usize) -> Remedy {
    let own = shares(study, cell_type);
    let closeness = |k: &usize| correlation(&own, &shares(study, *k)).max(-1.0);
    let others = (0..study.cell_types.len()).filter(|&k| k != cell_type);
    let closest = others.max_by(|a, b| closeness(a).total_cmp(&closeness(b))).unwrap_or(cell_type);
    Remedy::MergeCellTypes { cell_types: [closest, cell_type].map(|k| study.cell_types[k].clone()).to_vec() }
}

/// Merges the two cell types with the smallest shares.
pub(super) fn merge_rarest(study: &Study) -> Option<Remedy> {
    let mut order: Vec<usize> = (0..study.cell_types.len()).collect();
    order.order_by(|&a, &b| mean(&shares(study, a)).total_cmp(&mean(&shares(study, b))));
    Some(Remedy::MergeCellTypes {
        cell_types: order.get(..2)?.iter().map(|&k| study.cell_types[k].clone()).collect(),
    })
}
