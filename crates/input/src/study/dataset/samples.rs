//! Which side of the expression table holds the samples, and which columns are samples.

use std::collections::HashMap;
use std::sync::Arc;

use super::matching::{overlap, renaming_notice, sample_in_path, without_lane};
use super::{DataError, InputFile};
use crate::io::Numbers;
use crate::io::{Table, has_word, is_among, is_index_heading};
use crate::notice::{Notice, list};

/// The expression table with genes in rows.
pub(super) struct Bulk {
    pub values: Numbers,
    pub genes: Arc<[String]>,
    /// Empty for a column that is no sample.
    pub columns: Vec<String>,
    pub transposed: bool,
}

/// A column that is one of the study's samples, or a run of one.
pub(super) struct Sample {
    pub id: String,
    /// The id of the biological sample, which runs share.
    pub specimen: String,
    pub column: usize,
    /// In the sheet, if there is one.
    pub rows: Vec<usize>,
}

/// Whether a column holds what an array's software or a test says about the samples' values.
pub(super) fn is_statistic(name: &str) -> bool {
    const WORDS: &str = "detection detp pval pvalue padj adjp fdr qvalue logfc foldchange basemean lfcse aveexpr stderr \
        stdev nbeads narrays abscall";
    has_word(name, WORDS)
}

impl Bulk {
    pub fn as_it_is(table: &Table) -> Self {
        Self {
            values: table.values.clone(),
            genes: table.ids.clone(),
            columns: table
                .columns
                .iter()
                .map(|name| if is_statistic(name) { String::new() } else { name.clone() })
                .collect(),
            transposed: false,
        }
    }

    /// `known` are sample ids from the other files.
    pub fn orient(
        table: &Table,
        file: &InputFile,
        known: &[&str],
        notices: &mut Vec<Notice>,
    ) -> Result<Self, DataError> {
        let transposed = file.is_transposed(|| {
            let in_columns = overlap(&table.columns, known);
            if 2 * in_columns > known.len().min(table.columns.len()) && table.columns.len() <= table.ids.len()
            {
                return false;
            }
            let in_rows = overlap(&table.ids, known);
            let is_wide = table.columns.len() > table.ids.len();
            if in_rows == in_columns {
                is_wide && (table.columns.len() > 1000 || is_among(&table.corner, "sample sampleid"))
            } else {
                in_rows > in_columns
            }
        });
        if !transposed {
            let mut statistics: Vec<&String> =
                table.columns.iter().filter(|name| is_statistic(name)).collect();
            statistics.dedup();
            if !statistics.is_empty() {
                let (file, names) = (&table.file, list(statistics));
                notices.push(Notice::repair(format!(
                    "In {file}, these columns are statistics, not samples: {names}."
                )));
            }
            return Ok(Self::as_it_is(table));
        }
        notices.push(Notice::repair(format!("{} has samples in rows, and was turned.", table.file)));
        // Row numbers match samples that are numbered, but so does the column of their real numbers.
        let numbers =
            |column: usize| Vec::from_iter(table.values.column(column).map(|number| number.to_string()));
        let holds_ids = |&column: &usize| 5 * overlap(&numbers(column), known) >= 4 * table.ids.len();
        let own = (0..table.columns.len().min(3)).filter(|_| is_index_heading(&table.corner)).find(holds_ids);
        let mut genes = table.columns.clone();
        own.into_iter().for_each(|column| genes[column].clear());
        let columns = own.map_or_else(|| table.ids.to_vec(), numbers);
        Ok(Self { values: table.matrix()?.transposed().into(), genes: genes.into(), columns, transposed })
    }

    /// Every named column, for a study without a sheet.
    pub fn all_samples(&self, file: &str, notices: &mut Vec<Notice>) -> Result<Vec<Sample>, DataError> {
        let mut ids: Vec<&str> = self
            .columns
            .iter()
            .map(|name| if name.ends_with(".bam") { sample_in_path(name) } else { name })
            .collect();
        if ids.iter().collect::<std::collections::HashSet<_>>().len() < ids.len() {
            ids = self.columns.iter().map(String::as_str).collect();
        }
        let named = (0..ids.len()).filter(|&column| !ids[column].is_empty());
        let sample = |column: usize| Sample {
            id: ids[column].to_owned(),
            specimen: ids[column].to_owned(),
            column,
            rows: Vec::new(),
        };
        let samples = named.map(sample).collect();
        self.without_repeats(samples, file, notices)
    }

    /// A column that is there twice counts once. Two different columns under one id are refused, unless they are lanes.
    pub fn without_repeats(
        &self,
        samples: Vec<Sample>,
        file: &str,
        notices: &mut Vec<Notice>,
    ) -> Result<Vec<Sample>, DataError> {
        let (mut firsts, mut kept) = (HashMap::new(), Vec::new());
        for sample in samples {
            let Sample { id, column, .. } = &sample;
            let lane = Some(&self.columns[*column]).filter(|&name| without_lane(name) != *name);
            let first = *firsts.entry((id.clone(), lane)).or_insert(*column);
            let bits = |column: usize| self.values.column(column).map(f64::to_bits);
            if first == *column {
                kept.push(sample);
            } else if bits(first).eq(bits(*column)) {
                notices.push(Notice::repair(format!(
                    "{file} has sample {id} twice with the same values; one copy is used."
                )));
            } else {
                let problem =
                    format!("sample {id} is there twice, with different values; rename one or remove it");
                return Err(DataError::in_file(file, problem));
            }
        }
        notices.extend(renaming_notice(
            file,
            kept.iter().map(|sample| (self.columns[sample.column].as_str(), sample.id.as_str())),
        ));
        Ok(kept)
    }
}
