//! The sample sheet's columns, typed and put in the order of the samples.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{ColumnType, DataError, DataRecipe};
use crate::io::{DecimalMark, Grid, Table, TextRow, excerpt, is_among, is_missing, parse_number, plain_name};
use crate::notice::{Notice, list};
use crate::order::Order;
use crate::study::{Factor, Values, Variable, position_of};

/// Whole numbers under a heading with one of these words are codes, not amounts.
const CODE_WORDS: &str = "batch plate run lane site centre center cohort chip slide flowcell pool id subject donor \
    patient individual participant pair family litter cage group condition cluster genotype sex gender replicate rep";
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
}

/// The columns of `grid` besides its ids; `rows` has each sample's row.
pub(super) fn columns(
    grid: &Grid,
    rows: &[usize],
    recipe: &DataRecipe,
    notices: &mut Vec<Notice>,
) -> Vec<SheetColumn> {
    let mut columns = Vec::new();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for (position, name) in grid.header.iter().enumerate() {
        let cells: Vec<&str> = rows.iter().map(|&row| grid.rows[row].cell(position)).collect();
        if position == grid.id_column
            || name.is_empty() && (position == 0 || cells.iter().all(|cell| cell.is_empty()))
        {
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
        columns.push(SheetColumn::new(name, &cells, rows, grid.decimal_mark, recipe, notices));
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
        let parsed: Vec<Option<f64>> = cells.iter().map(|cell| parse_number(cell, mark)).collect();
        let column_type = setting(&recipe.column_types, &name)
            .copied()
            .unwrap_or_else(|| guess_type(&name, cells, &parsed));
        let is_absent = |sample: usize| match column_type {
            ColumnType::Numbers => parsed[sample].is_some_and(f64::is_nan),
            ColumnType::Groups => is_missing(cells[sample]),
        };
        let values: Vec<Option<String>> =
            (0..cells.len()).map(|sample| (!is_absent(sample)).then(|| cells[sample].to_owned())).collect();
        let numbers: Vec<f64> = parsed.iter().map(|number| number.unwrap_or(f64::NAN)).collect();
        let mut column = Self {
            may_be_numbers: 2 * numbers.iter().filter(|number| number.is_finite()).count()
                > values.iter().flatten().count(),
            missing: values.iter().filter(|value| value.is_none()).count() as u32,
            levels: Vec::new(),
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
        // In genotypes such as AA, Aa and aa, the case is the meaning.
        let is_genotype =
            |label: &String| matches!(label.as_bytes(), [a, b] if a != b && a.eq_ignore_ascii_case(b));
        let keeps_case = self.values.iter().flatten().any(is_genotype);
        let renamed = setting(&recipe.renamed_levels, &self.name);
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.order_by_key(|&sample| rows[sample]);
        let (mut spellings, mut merged) = (HashMap::new(), Vec::new());
        for sample in order {
            let Some(label) = &mut self.values[sample] else { continue };
            let key = label.split_whitespace().collect::<Vec<_>>().join(" ");
            let first: &String = spellings
                .entry(if keeps_case { key } else { key.to_lowercase() })
                .or_insert_with(|| label.clone());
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

fn guess_type(name: &str, cells: &[&str], parsed: &[Option<f64>]) -> ColumnType {
    let mut numbers: Vec<f64> =
        parsed.iter().flatten().copied().filter(|number| number.is_finite()).collect();
    let (present, words) = (numbers.len(), parsed.iter().filter(|number| number.is_none()).count());
    numbers.order_by(f64::total_cmp);
    numbers.dedup();
    let is_code_heading = is_among(name, CODE_WORDS)
        || name.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, CODE_WORDS));
    let is_padded = |cell: &&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let are_whole = numbers.iter().all(|number| number.fract() == 0.0);
    let are_codes = are_whole
        && (numbers.len() <= 2
            || is_code_heading && !plain_name(name).contains("age")
            || is_among(name, "cage")
            || cells.iter().any(is_padded));
    // A few words among many different numbers ("90+", "unknown") are slips, to be named if the column is used.
    let are_words = words > 0 && (4 * words > present || numbers.len() <= 5);
    if are_codes || are_words { ColumnType::Groups } else { ColumnType::Numbers }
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
    let best = columns.iter().filter(has_groups).rev().max_by_key(merit);
    // A column that says it is the groups is refused for having one value, rather than passed over for a batch.
    let named = || columns.iter().find(|c| c.levels.len() == 1 && is_among(&c.name, "group condition"));
    let mut numeric = columns.iter().filter(|column| column.column_type == ColumnType::Numbers);
    let only_number = numeric.next().filter(|_| numeric.next().is_none());
    best.filter(|best| merit(best).0.is_some()).or_else(named).or(best).or(only_number)
}

/// The `!Sample_` lines of a GEO series matrix as a sheet, with a column for each characteristic.
pub(super) fn from_geo(table: &Table) -> Option<Grid> {
    let mut columns: Vec<(String, Vec<String>)> = vec![("sample".to_owned(), table.columns.clone())];
    let samples = table.columns.len();
    for row in table.preamble.iter().filter(|row| row.cells.len() == samples + 1) {
        let Some(key) = row.cell(0).strip_prefix("!Sample_") else { continue };
        let cells = &row.cells[1..];
        if key.starts_with("characteristics") {
            // Samples need not list their characteristics in the same order.
            for (sample, (name, value)) in
                cells.iter().enumerate().filter_map(|(i, cell)| Some((i, cell.split_once(':')?)))
            {
                let known = columns.iter().skip(1).position(|(other, _)| other == name.trim());
                if known.is_none() && columns.len() < 500 {
                    columns.push((name.trim().to_owned(), vec![String::new(); samples]));
                } else if known.is_none() {
                    continue;
                }
                let column = known.map_or(columns.len() - 1, |position| position + 1);
                value.trim().clone_into(&mut columns[column].1[sample]);
            }
        } else if matches!(key, "title" | "source_name_ch1") {
            columns.push((key.trim_end_matches("_ch1").to_owned(), cells.to_vec()));
        }
    }
    let row = |sample: usize| TextRow {
        line: sample + 1,
        cells: columns.iter().map(|(_, cells)| cells[sample].clone()).collect(),
    };
    (columns.len() > 1).then(|| Grid {
        file: table.file.clone(),
        header: columns.iter().map(|(name, _)| name.clone()).collect(),
        rows: (0..samples).map(row).collect(),
        notices: vec![Notice::info(format!(
            "The !Sample_ lines of {} serve as the sample sheet.",
            table.file
        ))],
        ..Grid::default()
    })
}
