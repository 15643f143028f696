//! The level of the tree at which cell types are tested.

use super::Knowledge;
use crate::analysis::{AnalysisError, Recipe};
use crate::io::Labelled;
use crate::linalg::Matrix;
use crate::methods::Method;
use crate::notice::{count, list};
use crate::order::Order;
use crate::study::dataset::{DataError, DataRecipe, Dataset, Proportions};
use crate::study::{Lineage, MixtureModel, Study, position_of};

/// A built-in cell type is left out if its mean share is under the first, and no sample's reaches the second.
const NEXT_TO_ABSENT: (f64, f64) = (0.002, 0.005);
/// Once cell types must be merged, so is every lineage that loses less than this by it, and then more
/// until each type has so many samples.
const RARE: f64 = 0.02;
const SAMPLES_A_TYPE: usize = 3;
/// Sift's priors would serve more cell types than this with few samples, but could place nothing among them.
const FEW_TYPES: usize = 10;

/// Cell types, each the sum of some of the original ones.
#[derive(Clone)]
struct Level {
    names: Vec<String>,
    parts: Vec<Vec<usize>>,
}

pub(super) struct Grouping<'a> {
    knowledge: &'a Knowledge,
    /// After the recipe's own merges and drops.
    edited: Proportions,
    /// Finest first. Each has one more lineage merged.
    levels: Vec<Level>,
    absent: Vec<String>,
    /// For each original cell type, the column of `edited` that holds it.
    columns: Vec<Option<usize>>,
    chosen: usize,
    reason: &'static str,
}

impl<'a> Grouping<'a> {
    pub fn new(
        knowledge: &'a Knowledge,
        recipe: &Recipe,
        dataset: &Dataset,
        is_built_in: bool,
    ) -> Result<Self, AnalysisError> {
        let edits = knowledge.with_lineages_spelt_out(&recipe.data);
        let edited = knowledge.unedited.edited(&edits)?;
        let mut finest = knowledge.level_after(&edits)?;
        let column = |own: usize| finest.parts.iter().position(|part| part.contains(&own));
        let columns = (0..knowledge.unedited.table.columns.len()).map(column).collect();
        let absent = if is_built_in { finest.remove_absent(&edited.table) } else { Vec::new() };
        if is_built_in {
            knowledge.merge_confused(&mut finest);
        }
        let levels = Vec::from_iter(std::iter::successors(Some(finest), |level| knowledge.coarser(level)));
        let mut grouping = Self { knowledge, edited, levels, absent, columns, chosen: 0, reason: "" };
        (grouping.chosen, grouping.reason) = match recipe.estimation.most_cell_types {
            Some(most) => {
                let fits = grouping.levels.iter().position(|level| level.names.len() <= most as usize);
                (fits.unwrap_or(grouping.levels.len() - 1), "as you chose")
            }
            None if !is_built_in && grouping.overlaps(recipe, dataset) => (0, ""),
            None => (grouping.finest_supported(recipe, dataset), "the finest level that this study supports"),
        };
        Ok(grouping)
    }

    /// Whether common cell types are tied, as a parent gate is to its subsets. Merging would count those cells twice.
    fn overlaps(&self, recipe: &Recipe, dataset: &Dataset) -> bool {
        let Labelled { rows, columns, values } = &self.edited.table;
        let is_common = |k: usize| 2 * values.column(k).filter(|&share| share > 0.0).count() > rows.len();
        match dataset.outline(&self.edited, &recipe.data, &recipe.design) {
            Err(DataError::TiedCellTypes { cell_types }) => {
                (0..columns.len()).all(|k| !cell_types.contains(&columns[k]) || is_common(k))
            }
            _ => false,
        }
    }

    /// The finest level of all if the methods can serve it, and otherwise one that they serve with room to spare.
    fn finest_supported(&self, recipe: &Recipe, dataset: &Dataset) -> usize {
        if self.levels.len() == 1 {
            return 0;
        }
        let genes = Vec::from_iter(0..dataset.expression.genes());
        let studies = |level: &Level| {
            let mut studies = dataset.outline(&self.proportions(level), &recipe.data, &recipe.design).ok()?;
            self.knowledge.inform(&mut studies, &genes, &level.names, &level.parts);
            Some(studies)
        };
        let are_served = |studies: &[Study]| {
            let serves = |method: &Method, study: &Study| method.obstacle(study).is_none();
            match &recipe.methods[..] {
                [] => studies.iter().any(|study| serves(&Method::ALL[0], study)),
                methods => methods.iter().all(|method| studies.iter().all(|study| serves(method, study))),
            }
        };
        let (mut sound, mut served) = (None, None);
        for (at, level) in self.levels.iter().enumerate() {
            let Some(studies) = studies(level) else { continue };
            sound.get_or_insert(at);
            if are_served(&studies) {
                let has_room = studies[0].samples.len() >= SAMPLES_A_TYPE * level.names.len()
                    && self.knowledge.cheapest(level).is_none_or(|(loss, _)| loss >= RARE);
                let can_be_told = level.names.len() <= FEW_TYPES
                    || studies.iter().any(|study| MixtureModel::check(study).is_ok());
                if at == 0 && can_be_told || has_room {
                    return at;
                }
                served = Some(at);
            }
        }
        served.or(sound).unwrap_or(0)
    }

    fn proportions(&self, level: &Level) -> Proportions {
        let Labelled { rows, columns: names, values } = &self.edited.table;
        if level.names == *names {
            return self.edited.clone();
        }
        let holds =
            |k: usize, column: usize| level.parts[k].iter().any(|&own| self.columns[own] == Some(column));
        let members = Vec::from_iter(
            (0..level.parts.len())
                .map(|k| Vec::from_iter((0..names.len()).filter(|&column| holds(k, column)))),
        );
        let share = |row: usize, k: usize| members[k].iter().map(|&column| values[(row, column)]).sum();
        let values = crate::atlas::reweighted(&Matrix::from_fn(rows.len(), members.len(), share), |_| 1.0);
        let table = Labelled { rows: rows.clone(), columns: level.names.clone(), values };
        Proportions { table, notices: self.edited.notices.clone(), ..self.edited }
    }

    pub fn names(&self) -> Vec<Vec<String>> {
        self.levels.iter().map(|level| level.names.clone()).collect()
    }

    pub fn sentence(&self) -> Option<String> {
        let (all, tested) =
            (self.edited.table.columns.len() - self.absent.len(), &self.levels[self.chosen].names);
        let reason =
            if self.chosen == 0 { "as the estimates cannot tell the others apart" } else { self.reason };
        let merged = (tested.len() < all).then(|| {
            format!(
                "The {} are tested as {}, {reason}: {}.",
                count(all, "cell type"),
                tested.len(),
                tested.join(", ")
            )
        });
        let absent = (!self.absent.is_empty())
            .then(|| format!("Left out, being next to absent: {}.", list(&self.absent)));
        Some(Vec::from_iter(merged.into_iter().chain(absent)).join(" "))
            .filter(|sentence| !sentence.is_empty())
    }

    /// The tested cell types' proportions, and the original ones that each is made of.
    pub fn into_chosen(mut self) -> (Proportions, Vec<Vec<usize>>) {
        let level = self.levels.swap_remove(self.chosen);
        (self.proportions(&level), level.parts)
    }
}

impl Level {
    /// Keeps at least two. `table` has this level's cell types.
    fn remove_absent(&mut self, table: &Labelled) -> Vec<String> {
        let mut absent = Vec::new();
        for k in (0..self.names.len()).rev() {
            let mean = table.values.column(k).sum::<f64>() / table.rows.len() as f64;
            let is_absent =
                mean < NEXT_TO_ABSENT.0 && table.values.column(k).all(|share| share < NEXT_TO_ABSENT.1);
            if is_absent && self.names.len() > 2 {
                self.parts.remove(k);
                absent.insert(0, self.names.remove(k));
            }
        }
        absent
    }

    /// With one cell type for a lineage of this level's.
    fn merged(&self, Lineage { name, cell_types }: &Lineage) -> Self {
        let mut level = self.clone();
        for &k in cell_types[1..].iter().rev() {
            level.names.remove(k);
            let part = level.parts.remove(k);
            level.parts[cell_types[0]].extend(part);
        }
        level.names[cell_types[0]].clear();
        let is_taken = level.names.contains(name);
        level.names[cell_types[0]] = if is_taken { format!("{name} (merged)") } else { name.clone() };
        level
    }
}

impl Knowledge {
    /// The recipe's merges and drops, with each name of a lineage replaced by those of its cell types.
    fn with_lineages_spelt_out(&self, recipe: &DataRecipe) -> DataRecipe {
        let (mut recipe, original) = (recipe.clone(), &self.unedited.table.columns);
        let spell_out = |names: &mut Vec<String>, present: &[String]| {
            let members = |name: &String| {
                let is_lineage = position_of(present.iter().map(String::as_str), name).is_none();
                let lineage = self
                    .lineages
                    .0
                    .iter()
                    .find(|lineage| is_lineage && lineage.name.eq_ignore_ascii_case(name));
                let members =
                    lineage.into_iter().flat_map(|lineage| &lineage.cell_types).map(|&k| original[k].clone());
                let members = Vec::from_iter(members.filter(|member| present.contains(member)));
                if members.is_empty() { vec![name.clone()] } else { members }
            };
            *names = names.iter().flat_map(members).collect();
        };
        let mut present = original.clone();
        for merge in &mut recipe.merged_cell_types {
            spell_out(&mut merge.cell_types, &present);
            present.retain(|name| position_of(merge.cell_types.iter().map(String::as_str), name).is_none());
            present.push(merge.name.clone());
        }
        spell_out(&mut recipe.dropped_cell_types, &present);
        recipe
    }

    /// What the edits make of samples that are each one pure cell type shows where each goes.
    fn level_after(&self, edits: &DataRecipe) -> Result<Level, AnalysisError> {
        let names = &self.unedited.table.columns;
        let values = Matrix::from_fn(names.len(), names.len(), |row, k| f64::from(row == k));
        let table = Labelled { rows: names.clone(), columns: names.clone(), values };
        let pure = Proportions::new(table, Vec::new()).edited(edits)?.table;
        let original = |row: usize| names.iter().position(|name| *name == pure.rows[row]);
        let part = |k: usize| {
            (0..pure.rows.len()).filter(|&row| pure.values[(row, k)] > 0.0).filter_map(original).collect()
        };
        Ok(Level { parts: (0..pure.columns.len()).map(part).collect(), names: pure.columns.clone() })
    }

    fn mean_share(&self, part: &[usize]) -> f64 {
        let values = &self.unedited.table.values;
        part.iter().flat_map(|&k| values.column(k)).sum::<f64>() / values.rows() as f64
    }

    /// The lineage whose merging loses least, and that loss: the mean share of all its types but the commonest.
    fn cheapest(&self, level: &Level) -> Option<(f64, Lineage)> {
        let loss = |lineage: Lineage| {
            let mut shares =
                Vec::from_iter(lineage.cell_types.iter().map(|&k| self.mean_share(&level.parts[k])));
            shares.order_by(f64::total_cmp);
            (shares[..shares.len() - 1].iter().sum::<f64>(), lineage)
        };
        self.lineages.over(&level.parts).0.into_iter().map(loss).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn coarser(&self, level: &Level) -> Option<Level> {
        self.cheapest(level).map(|(_, lineage)| level.merged(&lineage))
    }

    /// Merges a type's lineage if the type is lost in a sizeable error, and the lineage's sum is surer.
    fn merge_confused(&self, level: &mut Level) {
        let Some(uncertainty) =
            self.estimated.as_ref().and_then(|estimated| estimated.value.uncertainty.as_ref())
        else {
            return;
        };
        let samples = uncertainty.0.len();
        let error =
            |part: &[usize]| (0..samples).map(|i| uncertainty.error(i, part)).sum::<f64>() / samples as f64;
        let confused = |level: &Level| {
            let lineages = self.lineages.over(&level.parts);
            level.parts.iter().enumerate().find_map(|(k, part)| {
                let lineage = lineages.above(&[k])?;
                let whole = Vec::from_iter(lineage.cell_types.iter().flat_map(|&k| &level.parts[k]).copied());
                (error(part) > self.mean_share(part).max(error(&whole)).max(RARE)).then(|| lineage.clone())
            })
        };
        while let Some(lineage) = confused(level) {
            *level = level.merged(&lineage);
        }
    }
}
