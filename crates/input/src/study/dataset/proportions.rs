//! Cell type proportions: as a file gives them, and as the user edits them.

use std::collections::{HashMap, HashSet};

use super::share_columns::{ROUNDING, cell_types};
use super::share_rows::Keyed;
use super::{DataError, DataRecipe, Dataset, Inputs, Role};
use crate::io::{Labelled, Limit};
use crate::linalg::Matrix;
use crate::notice::{Notice, count, list};
use crate::stats::median;
use crate::study::position_of;

/// What a solver leaves of a zero.
const DUST: f64 = 1e-10;
/// A negative estimate beyond this is more than noise around zero.
const CLEARLY_NEGATIVE: f64 = -0.02;

/// Each sample's share of each cell type.
#[derive(Clone, Debug, PartialEq)]
pub struct Proportions {
    /// Its rows are ids of the dataset's samples; a sample without proportions has no row.
    pub table: Labelled,
    pub notices: Vec<Notice>,
    /// Whether the cell types' levels of most genes are known, so that they need not be found from the samples.
    pub have_profiles: bool,
}

impl Dataset {
    /// The proportions file, matched to the samples, with no negative share and rows that sum to 1.
    pub fn given_proportions(
        &self,
        inputs: &Inputs,
        recipe: &DataRecipe,
    ) -> Result<Option<Proportions>, DataError> {
        let Some(file) = inputs.with_role(Role::Proportions).next() else { return Ok(None) };
        let (name, table) = (file.name(), file.numbers()?);

        let mut notices: Vec<Notice> =
            table.notices.iter().cloned().chain(table.annotation_notice()).collect();
        let Keyed { given, rows, by_method } = self.key_proportions(file, recipe, &mut notices)?;
        let (mut given, are_scores) = cell_types(
            given,
            recipe.proportions_method.as_deref().filter(|_| !by_method),
            name,
            &mut notices,
        )?;
        file.content.limits.check(Limit::CellTypes, given.columns.len() as u64, name)?;
        given
            .values
            .values_mut()
            .iter_mut()
            .filter(|share| share.abs() < DUST)
            .for_each(|share| *share = 0.0);
        let mut proportions =
            Proportions::new(self.rows_of_samples(&given, &rows, name, &mut notices)?, notices);
        proportions.repair(name, are_scores, recipe)?;
        Ok(Some(proportions))
    }

    /// A row for each sample that has usable ones in `rows`; that of a sample with several runs is their mean.
    fn rows_of_samples(
        &self,
        given: &Labelled,
        rows: &[Vec<usize>],
        file: &str,
        notices: &mut Vec<Notice>,
    ) -> Result<Labelled, DataError> {
        if given.columns.is_empty() {
            return Err(DataError::in_file(
                file,
                "none of its columns holds a cell type's proportions; add them",
            ));
        }
        let bits = |row: usize| given.values.row(row).iter().map(|share| share.to_bits());
        let mut firsts = HashMap::new();
        let differs =
            |&(row, id): &(usize, &String)| !bits(*firsts.entry(id.clone()).or_insert(row)).eq(bits(row));
        let clashing: HashSet<&String> =
            given.rows.iter().enumerate().filter(differs).map(|(_, id)| id).collect();
        let mut pairs: Vec<(&String, Vec<f64>)> = Vec::new();
        for (id, rows) in self.samples.iter().zip(rows).filter(|(_, rows)| !rows.is_empty()) {
            if rows.iter().any(|&row| clashing.contains(&given.rows[row])) {
                return Err(DataError::in_file(
                    file,
                    format!("sample {id} is there twice, with different proportions; keep one"),
                ));
            }
            let mean =
                |k: usize| rows.iter().map(|&row| given.values[(row, k)]).sum::<f64>() / rows.len() as f64;
            pairs.push((id, (0..given.columns.len()).map(mean).collect()));
        }
        pairs.retain(|(id, shares)| {
            let gap = match shares.iter().position(|share| share.is_nan()) {
                Some(column) => format!("no value for {}", given.columns[column]),
                None if shares.iter().all(|&share| share <= 0.0) => "no cell type above zero".to_owned(),
                None => return true,
            };
            notices.push(Notice::warning(format!("{}{file} gives it {gap}.", unusable_row(id))));
            false
        });
        if pairs.is_empty() {
            let gaps = (0..given.columns.len())
                .filter(|&k| given.values.column(k).any(|share| share.is_nan() || share <= 0.0));
            let gaps = list(gaps.map(|k| &given.columns[k]));
            return Err(DataError::in_file(
                file,
                format!("no sample has a value for every cell type; fill in or remove {gaps}"),
            ));
        }
        let (ids, rows): (Vec<String>, Vec<Vec<f64>>) =
            pairs.into_iter().map(|(id, row)| (id.clone(), row)).unzip();
        Ok(Labelled {
            rows: ids,
            columns: given.columns.clone(),
            values: Matrix::from_rows(given.columns.len(), rows),
        })
    }
}

/// The start of the warning about a cell type that is often negative, by which the study check finds it.
pub(crate) fn often_negative(cell_type: &str) -> String {
    format!("The proportion of {cell_type} is below {CLEARLY_NEGATIVE} in")
}

/// The start of the warning about a sample whose row cannot be used; the reason follows.
pub(super) fn unusable_row(sample: &str) -> String {
    format!("Sample {sample} has no proportions: ")
}

impl Proportions {
    pub fn new(table: Labelled, notices: Vec<Notice>) -> Self {
        Self { table, notices, have_profiles: false }
    }

    fn repair(&mut self, file: &str, are_scores: bool, recipe: &DataRecipe) -> Result<(), DataError> {
        let mut sums = self.sums();
        let (typical, largest) = (median(&mut sums), sums.iter().copied().fold(0.0, f64::max));
        let are_even = recipe.add_other || sums.iter().all(|&sum| 4.0 * sum > largest);
        if !are_scores && are_even && typical > 20.0 && largest < 120.0 {
            self.table.values.values_mut().iter_mut().for_each(|share| *share /= 100.0);
            self.notices
                .push(Notice::repair(format!("{file} holds percentages, which were divided by 100.")));
        }
        let clipped = self.clip_negatives(file);
        if recipe.add_other && (are_scores || largest > 120.0 || !self.add_other()) {
            self.notices.push(Notice::warning(format!(
                "No cell type Other was added, as {file} leaves no remainder of a whole."
            )));
        }
        let sums = self.sums();
        let (low, high) =
            sums.iter().fold((f64::INFINITY, 0.0f64), |(low, high), &sum| (low.min(sum), high.max(sum)));
        if !high.is_finite() {
            return Err(DataError::in_file(
                file,
                "its values are too large to be proportions; bring fractions or percentages",
            ));
        }
        let is_rounding = low >= 1.0 - ROUNDING && high <= 1.0 + ROUNDING;
        if are_scores {
            self.notices.push(Notice::repair(format!(
                "{file} holds absolute scores, not fractions; each row was divided by its sum."
            )));
        } else if !is_rounding {
            let other = if high <= 1.0 + ROUNDING && are_even {
                " If the rest are cells of other types, add them as \"Other\"."
            } else {
                ""
            };
            self.notices.push(Notice::repair(format!(
                "The rows of {file} sum to between {low:.3} and {high:.3}, and were rescaled to 1.{other}"
            )));
        }
        if !are_scores && (high > 1.5 * low || high > 1.5) {
            self.notices.push(Notice::warning(format!(
                "{file} may hold scores. Enrichment scores, such as those of xCell or MCP-counter, are not fractions \
                 of a sample, and rescaling does not make them so."
            )));
        }
        if !(is_rounding && recipe.keep_rounded_proportions && !clipped) {
            self.rescale();
        }
        Ok(())
    }

    fn sums(&self) -> Vec<f64> {
        self.table.values.iter_rows().map(|row| row.iter().sum()).collect()
    }

    fn rescale(&mut self) {
        for (row, sum) in self.sums().into_iter().enumerate() {
            self.table.values.row_mut(row).iter_mut().for_each(|share| *share /= sum);
        }
    }

    fn clip_negatives(&mut self, file: &str) -> bool {
        let Labelled { rows, columns, values } = &mut self.table;
        for (column, name) in columns.iter().enumerate() {
            let times = values.column(column).filter(|&share| share < CLEARLY_NEGATIVE).count();
            if times > 0 && 10 * times >= rows.len() {
                let start = often_negative(name);
                self.notices.push(Notice::warning(format!(
                    "{start} {}, so it is poorly estimated; consider dropping it.",
                    count(times, "sample")
                )));
            }
        }
        let negatives =
            values.values_mut().iter_mut().filter(|share| **share < 0.0).map(|share| *share = 0.0).count();
        if negatives > 0 {
            self.notices.push(Notice::repair(format!(
                "Set {} in {file} to 0, and rescaled the rest.",
                count(negatives, "negative proportion")
            )));
        }
        negatives > 0
    }

    /// Whether there was anything to add.
    fn add_other(&mut self) -> bool {
        let rest: Vec<f64> = self.sums().iter().map(|sum| (1.0 - sum).max(0.0)).collect();
        if rest.iter().all(|&rest| rest <= ROUNDING) {
            return false;
        }
        let Labelled { columns, values, .. } = &mut self.table;
        let other = position_of(columns.iter().map(String::as_str), "Other").unwrap_or_else(|| {
            columns.push("Other".to_owned());
            columns.len() - 1
        });
        let share = |row: usize, column: usize| {
            values.row(row).get(column).unwrap_or(&0.0) + if column == other { rest[row] } else { 0.0 }
        };
        *values = Matrix::from_fn(values.rows(), columns.len(), share);
        self.notices
            .push(Notice::repair("What the proportions lack of 1 is counted as the cell type Other."));
        true
    }

    /// With the recipe's merges and then its drops; what is left after a drop is rescaled to 1.
    pub fn edited(&self, recipe: &DataRecipe) -> Result<Self, DataError> {
        let mut notices = self.notices.clone();
        let Labelled { rows, columns, values } = &self.table;
        let mut types: Vec<(String, Vec<f64>)> =
            columns.iter().enumerate().map(|(k, name)| (name.clone(), values.column(k).collect())).collect();
        let find = |types: &[(String, Vec<f64>)], name: &str| {
            let names = types.iter().map(|(name, _)| name.as_str());
            position_of(names.clone(), name)
                .ok_or_else(|| DataError::NoSuchCellType { name: name.to_owned(), available: list(names) })
        };
        for merge in &recipe.merged_cell_types {
            let (mut sum, mut place) = (vec![0.0; rows.len()], types.len());
            for name in &merge.cell_types {
                let position = find(&types, name)?;
                sum.iter_mut().zip(types.remove(position).1).for_each(|(sum, share)| *sum += share);
                place = place.min(position);
            }
            if types.iter().any(|(name, _)| *name == merge.name) || merge.name.is_empty() {
                return Err(DataError::Unusable(format!(
                    "merged cell types cannot be called {:?}; choose a name that no other has",
                    merge.name
                )));
            }
            types.insert(place, (merge.name.clone(), sum));
            notices.push(Notice::repair(format!("Merged {} into {}.", list(&merge.cell_types), merge.name)));
        }
        for name in &recipe.dropped_cell_types {
            types.remove(find(&types, name)?);
        }
        let kept: Vec<usize> =
            (0..rows.len()).filter(|&row| types.iter().any(|(_, shares)| shares[row] > 0.0)).collect();
        if kept.is_empty() {
            return Err(DataError::Unusable(
                "every cell type has been dropped; keep at least one".to_owned(),
            ));
        }
        let table = Labelled {
            rows: kept.iter().map(|&row| rows[row].clone()).collect(),
            values: Matrix::from_fn(kept.len(), types.len(), |row, k| types[k].1[kept[row]]),
            columns: types.into_iter().map(|(name, _)| name).collect(),
        };
        let mut edited = Self { table, notices, ..*self };
        if !recipe.dropped_cell_types.is_empty() {
            edited.rescale();
            edited.notices.push(Notice::repair(format!(
                "Dropped {}, and rescaled the other proportions to 1.",
                list(&recipe.dropped_cell_types)
            )));
        }
        Ok(edited)
    }
}
