//! The sample sheet's columns, typed and put in the order of the samples.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::column_type::{CODE_WORDS, absent_labels, guess_type, level_key, numbers};
use super::{ColumnType, DataError, DataRecipe};
use crate::io::{DecimalMark, Grid, ReadError, excerpt, is_among, plain_name};
use crate::notice::{Notice, list};
use crate::order::Order;
use crate::study::{Factor, Values, Variable, position_of};

const GROUP_HEADINGS: &str =
    "group condition diagnosis disease diseasestate status treatment phenotype genotype";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SheetColumn {
    pub name: String,
    pub column_type: ColumnType,
    /// Whether the user may set the type to numbers.
    pub may_be_numbers: bool,
    /// Of groups, in the order of the sheet.
    pub levels: Vec<String>,
    pub missing: u32,
    /// One for each sample of the dataset.
    pub values: Vec<Option<String>>,
    /// NaN where there is none.
    #[serde(skip)]
    numbers: Vec<f64>,
    /// The words that were read as no value.
    #[serde(skip)]
    pub(super) marks: Vec<String>,
    /// Why the column cannot be used: a sample has several rows, which differ in it.
    #[serde(skip)]
    pub(super) clash: Option<ReadError>,
}

/// The columns of `grid` besides its ids; `rows` has each sample's rows, of which lanes and runs give it several.
pub(super) fn columns(
    grid: &Grid,
    samples: &[String],
    rows: &[Vec<usize>],
    recipe: &DataRecipe,
    notices: &mut Vec<Notice>,
) -> Vec<SheetColumn> {
    let mut columns = Vec::new();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    let order: Vec<usize> = rows.iter().map(|rows| rows[0]).collect();
    let is_repeated = |rows: &[usize]| rows.iter().any(|&row| row != rows[0]);
    let repeated = list(samples.iter().zip(rows).filter(|(_, rows)| is_repeated(rows)).map(|(id, _)| id));
    if !repeated.is_empty() {
        notices.push(Notice::repair(format!(
            "These have several rows in {}, and count once each: {repeated}.",
            grid.file
        )));
    }
    for (position, name) in grid.header.iter().enumerate() {
        let mut clash = None;
        let agreed = |(id, rows): (&String, &Vec<usize>)| {
            let mut filled =
                rows.iter().map(|&row| &grid.rows[row]).filter(|row| !row.cell(position).is_empty());
            let Some(first) = filled.next() else { return "" };
            let Some(other) = filled.find(|row| row.cell(position) != first.cell(position)) else {
                return first.cell(position);
            };
            let problem = format!(
                "sample {id} is also on line {}, with another {name}; correct it, or leave the sample out",
                first.line
            );
            clash.get_or_insert(ReadError::at_cell(&grid.file, other.line, position + 1, problem));
            ""
        };
        let cells: Vec<&str> = samples.iter().zip(rows).map(agreed).collect();
        let is_filler = name.is_empty() && (position == 0 || cells.iter().all(|cell| cell.is_empty()));
        if position == grid.id_column || is_filler || grid.row_numbers.contains(&position) {
            continue;
        }
        let name = match *uses.entry(name).and_modify(|uses| *uses += 1).or_insert(1) {
            _ if name.is_empty() => format!("column {}", position + 1),
            1 => name.clone(),
            nth => {
                notices.push(Notice::repair(format!(
                    "{} repeats the heading {name}; the later column is called {name} ({nth}).",
                    grid.file
                )));
                format!("{name} ({nth})")
            }
        };
        columns.push(SheetColumn {
            clash,
            ..SheetColumn::new(name, &cells, &order, grid.decimal_mark, recipe, notices)
        });
    }
    columns
}

/// The groups that the user assigned by hand, as a column beside `others`.
pub(super) fn assigned_column(
    samples: &[String],
    others: &[SheetColumn],
    recipe: &DataRecipe,
) -> Option<SheetColumn> {
    let cells: Vec<&str> =
        samples.iter().map(|id| recipe.assigned_groups.get(id).map_or("", |group| group.trim())).collect();
    let name =
        if others.iter().any(|column| is_among(&column.name, "group")) { "assigned group" } else { "group" };
    let order: Vec<usize> = (0..samples.len()).collect();
    let is_used = cells.iter().any(|cell| !cell.is_empty());
    is_used.then(|| SheetColumn::new(name.to_owned(), &cells, &order, None, recipe, &mut Vec::new()))
}

fn setting<'a, T>(settings: &'a BTreeMap<String, T>, column: &str) -> Option<&'a T> {
    settings.values().nth(position_of(settings.keys().map(String::as_str), column)?)
}

impl SheetColumn {
    fn new(
        name: String,
        cells: &[&str],
        rows: &[usize],
        mark: Option<DecimalMark>,
        recipe: &DataRecipe,
        notices: &mut Vec<Notice>,
    ) -> Self {
        let (parsed, chosen) = (numbers(cells, mark), setting(&recipe.column_types, &name).copied());
        let column_type = chosen.unwrap_or_else(|| guess_type(&name, cells, &parsed));
        let absent = match column_type {
            ColumnType::Numbers => parsed.iter().map(|number| number.is_some_and(f64::is_nan)).collect(),
            ColumnType::Groups => absent_labels(&name, cells, &parsed, chosen.is_some()),
        };
        let mut marks: Vec<String> = Vec::new();
        for (cell, _) in
            cells.iter().zip(&absent).filter(|&(cell, &absent)| absent && !["", "NA"].contains(cell))
        {
            marks.extend(Some(format!("{cell:?}")).filter(|mark| !marks.contains(mark)));
        }
        let values: Vec<Option<String>> =
            cells.iter().zip(absent).map(|(&cell, absent)| (!absent).then(|| cell.to_owned())).collect();
        let numbers: Vec<f64> = parsed.iter().map(|number| number.unwrap_or(f64::NAN)).collect();
        let mut column = Self {
            may_be_numbers: 2 * numbers.iter().filter(|number| number.is_finite()).count()
                > values.iter().flatten().count(),
            missing: values.iter().filter(|value| value.is_none()).count() as u32,
            levels: Vec::new(),
            clash: None,
            marks,
            name,
            column_type,
            values,
            numbers,
        };
        if column_type == ColumnType::Groups {
            column.find_levels(rows, recipe, notices);
        }
        column
    }

    /// Labels that differ only in letter case or spacing become the one that the sheet has first.
    fn find_levels(&mut self, rows: &[usize], recipe: &DataRecipe, notices: &mut Vec<Notice>) {
        let renamed = setting(&recipe.renamed_levels, &self.name);
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.order_by_key(|&sample| rows[sample]);
        let (mut spellings, mut merged) = (HashMap::new(), Vec::new());
        for sample in order {
            let Some(label) = &mut self.values[sample] else { continue };
            let first: &String = spellings.entry(level_key(label)).or_insert_with(|| label.clone());
            if first != label {
                merged.extend(Some(format!("{label:?} as {first:?}")).filter(|pair| !merged.contains(pair)));
            }
            *label = renamed.and_then(|names| names.get(first)).unwrap_or(first).clone();
            if !self.levels.contains(label) {
                self.levels.push(label.clone());
            }
        }
        if !merged.is_empty() {
            notices.push(Notice::repair(format!("In column {}, read {}.", self.name, list(merged))));
        }
    }

    /// One for each sample of the dataset; NaN where there is none.
    pub fn numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// The column for these samples; None if one of them has no value.
    pub(super) fn variable(&self, kept: &[usize], samples: &[String]) -> Option<Result<Variable, DataError>> {
        let labels: Vec<&String> =
            kept.iter().map(|&sample| self.values[sample].as_ref()).collect::<Option<_>>()?;
        let values = match self.column_type {
            ColumnType::Numbers => {
                if let Some(position) = kept.iter().position(|&sample| self.numbers[sample].is_nan()) {
                    let (column, sample) = (self.name.clone(), samples[kept[position]].clone());
                    return Some(Err(DataError::NotANumber {
                        column,
                        sample,
                        value: excerpt(labels[position]),
                    }));
                }
                Values::Numbers(kept.iter().map(|&sample| self.numbers[sample]).collect())
            }
            ColumnType::Groups => {
                let mut codes: HashMap<&String, usize> = labels.iter().map(|&label| (label, 0)).collect();
                let levels: Vec<String> =
                    self.levels.iter().filter(|level| codes.contains_key(level)).cloned().collect();
                levels
                    .iter()
                    .enumerate()
                    .for_each(|(code, level)| codes.get_mut(level).into_iter().for_each(|slot| *slot = code));
                Values::Groups(Factor { codes: labels.iter().map(|label| codes[label]).collect(), levels })
            }
        };
        Some(Ok(Variable { name: self.name.clone(), values }))
    }
}

/// The column that is most likely the one to compare.
pub(super) fn likely_group(columns: &[SheetColumn]) -> Option<&SheetColumn> {
    let has_control = |column: &SheetColumn| {
        let labels = [String::new()].into_iter().chain(column.levels.iter().cloned());
        Factor::from_labels(labels).default_reference() > 0
    };
    let merit = |column: &&SheetColumn| {
        let heading =
            GROUP_HEADINGS.split(' ').rev().position(|word| plain_name(&column.name).ends_with(word));
        (heading, has_control(column), !is_among(&column.name, CODE_WORDS), column.levels.len() == 2)
    };
    let has_groups =
        |column: &&SheetColumn| (2..=column.values.len().div_ceil(2).max(2)).contains(&column.levels.len());
    let best =
        columns.iter().filter(|column| column.clash.is_none()).filter(has_groups).rev().max_by_key(merit);
    // A column that says it is the groups is refused for having one value, rather than passed over for a batch.
    let named = || columns.iter().find(|c| c.levels.len() == 1 && is_among(&c.name, "group condition"));
    let mut numeric = columns.iter().filter(|column| column.column_type == ColumnType::Numbers);
    let only_number = numeric.next().filter(|_| numeric.next().is_none());
    best.filter(|best| merit(best).0.is_some()).or_else(named).or(best).or(only_number)
}
