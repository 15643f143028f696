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
    /// With profiles, a cell type is not told from the others by how its share varies, and costs no samples.
    pub(super) fn has_profiles(&self) -> bool {
        self.proportions.is_some_and(|proportions| proportions.have_profiles)
    }

    pub(super) fn cell_type_doubts(&self, plan: &Plan) -> Vec<Finding> {
        let (Some(proportions), study) = (self.proportions, &plan.studies[0]) else { return Vec::new() };
        let drop = |name: &String| Remedy::DropCellType { cell_type: name.clone() };
        let mut found = Vec::new();
        let absent = &plan.absent_cell_types;
        let text = match &absent[..] {
            [name] => format!("{name} is zero in every sample, so it cannot be tested."),
            names => format!("{} are zero in every sample, so they cannot be tested.", list(names)),
        };
        found.extend((!absent.is_empty()).then(|| Finding::warning(text, absent.iter().map(drop))));
        if study.cell_types.len() < 2 {
            return found;
        }
        let (mut any_steady, mut rare) = (false, Vec::new());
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
            } else if self.has_profiles() {
                continue;
            } else if level < RARE {
                rare.push((level, k));
                continue;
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
        rare.order_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(&(level, rarest)) = rare.first() {
            let name = &study.cell_types[rarest];
            let text = match rare.len() {
                1 => format!(
                    "{name} makes up only {:.2}% of a sample on average, so only very large changes in it can be found.",
                    100.0 * level
                ),
                _ => format!(
                    "{} each make up under {}% of a sample on average, so only very large changes in them can be found.",
                    list(rare.iter().map(|&(_, k)| &study.cell_types[k])),
                    100.0 * RARE
                ),
            };
            found.push(Finding::warning(text, [merge_with_closest(study, rarest), drop(name)]));
        }
        if let Some(tied) = tied_cell_types(&study.proportions, NEARLY_TIED)
            .filter(|_| !any_steady && !self.has_profiles() && plan.check_model().is_ok())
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

/// Merges a cell type's lineage, or where it has none, the type and the one whose share follows its own most closely.
/// There must be another.
fn merge_with_closest(study: &Study, cell_type: usize) -> Remedy {
    if let Some(lineage) = study.lineages.above(&[cell_type]) {
        return merge(study, &lineage.cell_types);
    }
    let own = shares(study, cell_type);
    let closeness = |k: &usize| correlation(&own, &shares(study, *k)).max(-1.0);
    let others = (0..study.cell_types.len()).filter(|&k| k != cell_type);
    let closest = others.max_by(|a, b| closeness(a).total_cmp(&closeness(b))).unwrap_or(cell_type);
    merge(study, &[closest, cell_type])
}

/// Merges the lineage of the rarest cell type that has one, or failing that the two with the smallest shares.
pub(super) fn merge_rarest(study: &Study) -> Option<Remedy> {
    let mut order: Vec<usize> = (0..study.cell_types.len()).collect();
    order.order_by(|&a, &b| mean(&shares(study, a)).total_cmp(&mean(&shares(study, b))));
    let lineage =
        order.iter().find_map(|&k| study.lineages.above(&[k])).map(|lineage| &lineage.cell_types[..]);
    Some(merge(study, lineage.or(order.get(..2))?))
}

fn merge(study: &Study, cell_types: &[usize]) -> Remedy {
    Remedy::MergeCellTypes { cell_types: cell_types.iter().map(|&k| study.cell_types[k].clone()).collect() }
}
