//! The running sums that every reader of cells feeds.

use std::collections::{BTreeSet, HashMap};

use super::labels::{CellChoices, Labels};
use super::{CellSummary, Pool};
use crate::io::{Limit, Limits, ReadError};
use crate::linalg::Matrix;
use crate::notice::{Notice, count, list};

/// Counts go far beyond this, and their logarithms never do.
const LARGEST_LOG: f64 = 25.0;

/// Where a cell's values go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Target {
    pool: usize,
    cell_type: usize,
}

pub(super) struct Sums<'a> {
    file: &'a str,
    labels: &'a Labels,
    limits: &'a Limits,
    /// For each row of the labels.
    targets: Vec<Option<Target>>,
    /// The row of each cell id; None where the id has rows with different labels.
    rows: HashMap<String, Option<usize>>,
    slots: HashMap<String, usize>,
    sums: Vec<Vec<f64>>,
    squares: Vec<Vec<f64>>,
    unlabelled: usize,
    largest: f64,
    negative: bool,
    fractional: bool,
    summary: CellSummary,
}

/// R turns the `-` of a barcode into `.` in column names.
fn key(id: &str) -> String {
    id.replace('-', ".")
}

impl<'a> Sums<'a> {
    pub fn new(
        file: &'a str,
        labels: &'a Labels,
        choices: &CellChoices,
        limits: &'a Limits,
    ) -> Result<Self, ReadError> {
        let (types, subjects) = labels.choose(choices)?;
        if types.levels.len() as u64 > limits.cell_types {
            let (name, found) = (&types.name, count(types.levels.len(), "label"));
            let problem = format!(
                "column {name:?} has {found}, and {} cell types is the limit; choose a coarser column",
                limits.cell_types
            );
            return Err(ReadError::in_file(&labels.file, problem));
        }
        let pair =
            |cell: usize| Some((types.label(cell)?, subjects.map_or(Some(""), |column| column.label(cell))?));
        let pairs: Vec<_> =
            (0..labels.ids.len()).filter_map(pair).collect::<BTreeSet<_>>().into_iter().collect();
        let cell_types = sorted(pairs.iter().map(|pair| pair.0));
        let subject_names = sorted(pairs.iter().map(|pair| pair.1));
        let pool = |&(cell_type, subject): &(&str, &str)| Pool {
            cell_type: position(&cell_types, cell_type),
            subject: position(&subject_names, subject),
            cells: 0,
        };
        let pools: Vec<Pool> = pairs.iter().map(pool).collect();
        let target = |cell: usize| {
            let pool = pairs.binary_search(&pair(cell)?).ok()?;
            Some(Target { pool, cell_type: pools[pool].cell_type })
        };
        let targets: Vec<_> = (0..labels.ids.len()).map(target).collect();
        let mut rows = HashMap::new();
        for (row, id) in labels.ids.iter().enumerate() {
            let first = rows.entry(key(id)).or_insert(Some(row));
            *first = first.filter(|&first| targets[first] == targets[row]);
        }
        let subjects =
            subjects.map(|column| format!(" and subjects from {:?}", column.name)).unwrap_or_default();
        let notices = vec![Notice::info(format!(
            "Cell types were taken from {:?}{subjects} in {}.",
            types.name, labels.file
        ))];
        Ok(Self {
            file,
            labels,
            limits,
            targets,
            rows,
            slots: HashMap::new(),
            sums: vec![Vec::new(); pools.len()],
            squares: vec![Vec::new(); cell_types.len()],
            unlabelled: 0,
            largest: 0.0,
            negative: false,
            fractional: false,
            summary: CellSummary {
                cell_types,
                subjects: subject_names,
                pools,
                notices,
                ..CellSummary::default()
            },
        })
    }

    pub fn has_label(&self, id: &str) -> bool {
        self.rows.contains_key(&key(id))
    }

    /// Counts a cell in. None if it has no label.
    pub fn cell(&mut self, id: &str) -> Result<Option<Target>, ReadError> {
        let row = self.rows.get(&key(id)).map(|row| {
            let problem =
                || format!("cell {id:?} has two rows with different labels; give each cell an id of its own");
            row.ok_or_else(|| ReadError::in_file(&self.labels.file, problem()))
        });
        row.transpose().map(|row| self.count_in(row))
    }

    /// Counts in all of a file's cells.
    pub fn cells(&mut self, ids: &[String]) -> Result<Vec<Option<Target>>, ReadError> {
        // Barcodes recur across the runs in one file, so lists that are the same are paired by position.
        let targets = if ids == self.labels.ids {
            (0..ids.len()).map(|row| self.count_in(Some(row))).collect()
        } else {
            ids.iter().map(|id| self.cell(id)).collect::<Result<_, _>>()?
        };
        self.check_labelled().map(|()| targets)
    }

    fn count_in(&mut self, row: Option<usize>) -> Option<Target> {
        let target = row.and_then(|row| self.targets[row]);
        *target.map_or(&mut self.unlabelled, |target| &mut self.summary.pools[target.pool].cells) += 1;
        target
    }

    fn check_labelled(&self) -> Result<(), ReadError> {
        if self.summary.pools.iter().any(|pool| pool.cells > 0) {
            return Ok(());
        }
        let (labels, examples) = (&self.labels.file, list(self.labels.ids.iter().take(3)));
        let problem = format!(
            "no cell has a label in {labels}, whose ids are like {examples}; use the same ids in both"
        );
        Err(ReadError::in_file(self.file, problem))
    }

    /// The gene's position in the sums. A repeated id shares one, so that its counts add up.
    pub fn gene(&mut self, id: &str, symbol: Option<&str>) -> Result<usize, ReadError> {
        if let Some(&slot) = self.slots.get(id) {
            return Ok(slot);
        }
        let slot = self.slots.len();
        self.limits.check(Limit::Rows, slot as u64 + 1, self.file)?;
        let most = self.limits.cells / 10;
        if (slot as u64 + 1) * self.sums.len() as u64 > most {
            let (pools, most) = (count(self.sums.len(), "pair"), count(most as usize, "sum"));
            let problem = format!(
                "its genes and {pools} of cell type and subject need more than {most}, which is the limit; choose coarser columns, or pool the subjects"
            );
            return Err(ReadError::in_file(self.file, problem));
        }
        self.slots.insert(id.to_owned(), slot);
        self.summary.genes.push(id.to_owned());
        if let Some(symbol) = symbol {
            self.summary.symbols.get_or_insert_default().push(symbol.to_owned());
        }
        self.sums.iter_mut().chain(&mut self.squares).for_each(|sums| sums.push(0.0));
        Ok(slot)
    }

    #[inline]
    pub fn add(&mut self, cell: Option<Target>, gene: usize, value: f64) {
        let Some(Target { pool, cell_type }) = cell.filter(|_| value != 0.0) else { return };
        self.sums[pool][gene] += value;
        self.squares[cell_type][gene] += value * value;
        self.largest = self.largest.max(value);
        self.negative |= value < 0.0;
        self.fractional |= (value - value as i64 as f64) > 0.0;
    }

    pub fn note(&mut self, notices: impl IntoIterator<Item = Notice>) {
        self.summary.notices.extend(notices);
    }

    pub fn finish(mut self) -> Result<CellSummary, ReadError> {
        self.check_labelled()?;
        let methylation = self.fractional && self.largest <= 1.0;
        if self.negative || (self.fractional && !methylation && self.largest < LARGEST_LOG) {
            let problem = "the values look like logarithms or scaled scores, but cell types mix on a linear scale; \
                           bring the raw counts (in an h5ad file, as X, raw.X or a layer)";
            return Err(ReadError::in_file(self.file, problem));
        }
        let all = 0..self.summary.genes.len();
        let (genes, incomplete): (Vec<_>, Vec<_>) =
            all.partition(|&gene| self.squares.iter().all(|s| s[gene].is_finite()));
        let dropped = [
            (self.unlabelled, "cell", "without a label"),
            (incomplete.len(), "gene", "with a missing value"),
        ];
        for (number, noun, why) in dropped.into_iter().filter(|entry| entry.0 > 0) {
            self.note([Notice::repair(format!("Left out {} of {} {why}.", count(number, noun), self.file))]);
        }

        let CellSummary { genes: ids, symbols, cell_types, subjects, pools, notices, .. } = self.summary;
        let (pools, sums): (Vec<Pool>, Vec<_>) = pools
            .into_iter()
            .zip(self.sums)
            .filter(|(_, sums)| genes.iter().any(|&gene| sums[gene] > 0.0))
            .unzip();
        let (types, people) =
            (sorted_positions(&pools, |p| p.cell_type), sorted_positions(&pools, |p| p.subject));
        let renumbered = |pool: &Pool| Pool {
            cell_type: types.partition_point(|&other| other < pool.cell_type),
            subject: people.partition_point(|&other| other < pool.subject),
            cells: pool.cells,
        };
        let mut packed = Vec::with_capacity(pools.len() * genes.len());
        sums.into_iter().for_each(|sums| packed.extend(genes.iter().map(|&gene| sums[gene])));
        let pick = |names: &[String], kept: &[usize]| kept.iter().map(|&at| names[at].clone()).collect();
        Ok(CellSummary {
            genes: pick(&ids, &genes),
            symbols: symbols.map(|symbols| pick(&symbols, &genes)),
            cell_types: pick(&cell_types, &types),
            subjects: pick(&subjects, &people),
            sums: Matrix::new(pools.len(), genes.len(), packed),
            squares: Matrix::from_fn(types.len(), genes.len(), |k, gene| self.squares[types[k]][genes[gene]]),
            pools: pools.iter().map(renumbered).collect(),
            methylation,
            notices,
        })
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    names.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

fn position(sorted: &[String], name: &str) -> usize {
    sorted.partition_point(|other| other.as_str() < name)
}

fn sorted_positions(pools: &[Pool], field: impl Fn(&Pool) -> usize) -> Vec<usize> {
    pools.iter().map(field).collect::<BTreeSet<_>>().into_iter().collect()
}
