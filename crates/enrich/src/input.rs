//! Rankings and lists of genes from files.

use std::collections::HashMap;

use crate::genes::{GeneIndex, GeneMap};
use crate::io::{Limit, Limits, ReadError, Rows, Source, TextRow, excerpt, is_missing, parse_number};
use crate::notice::{Notice, count, list};
use crate::progress::Progress;
use crate::study::position_of;

/// Names of the column of ids, and of the scores, in order of preference.
const GENE_COLUMNS: [&str; 2] = ["gene", "gene_id"];
const SCORE_COLUMNS: [&str; 4] = ["statistic", "stat", "score", "t"];

/// Distinct genes, each with a score or NaN.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GeneScores {
    pub genes: Vec<String>,
    pub scores: Vec<f64>,
    pub notices: Vec<Notice>,
}

/// Which part of a table holds the ranking.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ScoreChoice {
    /// By default the only column besides the genes, or one named like "statistic".
    pub column: Option<String>,
    /// Only rows that have these values in these columns.
    pub rows: Vec<(String, String)>,
}

impl GeneScores {
    /// Reads a table of genes and scores, with or without a header.
    pub fn read(
        source: &dyn Source,
        choice: &ScoreChoice,
        limits: &Limits,
        progress: &Progress,
    ) -> Result<Self, ReadError> {
        let (file, mut rows) = (source.name(), Rows::open(source, limits, progress)?);
        let columns = Columns::find(&rows, choice).map_err(|problem| ReadError::in_file(file, problem))?;
        let (mut all, mut lines) =
            (Self { notices: rows.notices().to_vec(), ..Self::default() }, HashMap::new());
        while let Some(row) = rows.next_row()? {
            let wanted = columns.filters.iter().all(|&(column, value)| row.cell(column) == value);
            if row.line() < columns.first_line || row.cell(0).starts_with('#') || !wanted {
                continue;
            }
            let gene = row.cell(columns.gene);
            if is_missing(gene) {
                continue;
            }
            if let Some(line) = lines.insert(gene.to_owned(), row.line()) {
                let problem = format!(
                    "gene {:?} is also on line {line}; give each gene one score, as by choosing the rows of one method and cell type",
                    excerpt(gene)
                );
                return Err(row.error(columns.gene, problem));
            }
            all.genes.push(gene.to_owned());
            all.scores.push(row.number(columns.score)?);
            limits.check(Limit::Rows, all.genes.len() as u64, file)?;
        }
        match all.scores.iter().filter(|score| score.is_nan()).count() {
            missing if missing == all.scores.len() => {
                return Err(ReadError::in_file(file, "none of the chosen rows has a gene and a score"));
            }
            0 => {}
            missing => all.notices.push(Notice::repair(format!(
                "Left out {} without a score in {file}.",
                count(missing, "gene")
            ))),
        }
        Ok(all)
    }

    /// For each gene, whether it is among `ids`; None if it has no score. Says which of `ids` are not tested genes.
    pub fn choose(
        &self,
        ids: &[String],
        map: Option<&GeneMap>,
        notices: &mut Vec<Notice>,
    ) -> Vec<Option<bool>> {
        let index = GeneIndex::new(self.genes.iter().map(String::as_str), map);
        let mut chosen: Vec<_> = self.scores.iter().map(|score| (!score.is_nan()).then_some(false)).collect();
        let mut unknown = Vec::new();
        for id in ids {
            match index.find(id).and_then(|gene| chosen[gene].as_mut()) {
                Some(chosen) => *chosen = true,
                None => unknown.push(excerpt(id)),
            }
        }
        if !unknown.is_empty() {
            notices.push(Notice::repair(format!(
                "Left out {} not among the tested ones: {}.",
                count(unknown.len(), "chosen gene"),
                list(&unknown)
            )));
        }
        chosen
    }
}

/// The first cell of each line.
pub fn read_gene_list(
    source: &dyn Source,
    limits: &Limits,
    progress: &Progress,
) -> Result<Vec<String>, ReadError> {
    let (mut rows, mut genes) = (Rows::open(source, limits, progress)?, Vec::new());
    while let Some(row) = rows.next_row()? {
        let id = row.cell(0);
        let is_header = genes.is_empty() && position_of(GENE_COLUMNS.into_iter(), id).is_some();
        if !(id.is_empty() || id.starts_with('#') || is_header) {
            genes.push(id.to_owned());
            limits.check(Limit::Rows, genes.len() as u64, source.name())?;
        }
    }
    Ok(genes)
}

struct Columns<'a> {
    first_line: usize,
    gene: usize,
    score: usize,
    filters: Vec<(usize, &'a str)>,
}

impl<'a> Columns<'a> {
    fn find(rows: &Rows, choice: &'a ScoreChoice) -> Result<Self, String> {
        let head: Vec<&TextRow> = rows.head().iter().filter(|row| !row.is_comment()).take(2).collect();
        let [first, second] = head[..] else {
            return Err("a ranking needs a line for each gene, with its id and its score".to_owned());
        };
        let has_header = parse_number(first.cell(1), rows.decimal_mark()).is_none();
        // R leaves the column of row names out of the header.
        let unnamed = usize::from(has_header && second.cells.len() == first.cells.len() + 1);
        let names = || first.cells.iter().map(String::as_str);
        let position = |name: &str| position_of(names(), name).map(|column| column + unnamed);
        let required = |name: &str| {
            position(name).ok_or_else(|| {
                format!("there is no column {name:?}; the first line has {}", list(names().map(excerpt)))
            })
        };
        let gene = GENE_COLUMNS.into_iter().find_map(position).unwrap_or(0);
        let score = match (&choice.column, first.extent() + unnamed) {
            (Some(name), _) => required(name)?,
            (None, ..=1) => {
                return Err(
                    "there is only one column; a ranking needs each gene's id and its score".to_owned()
                );
            }
            (None, 2) => 1 - gene.min(1),
            (None, _) => SCORE_COLUMNS.into_iter().find_map(position).ok_or_else(|| {
                format!("say which column has the scores; the first line has {}", list(names().map(excerpt)))
            })?,
        };
        let filters = choice
            .rows
            .iter()
            .map(|(name, value)| Ok((required(name)?, value.as_str())))
            .collect::<Result<_, String>>()?;
        Ok(Self { first_line: if has_header { second.line } else { first.line }, gene, score, filters })
    }
}
