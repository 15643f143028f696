//! Tested gene sets in words, as a table, and cut to what the page draws.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use ts_rs::TS;

use super::missing;
use super::pathways::Pathways;
use crate::analysis::explore::ScoresInGroup;
use crate::analysis::{AnalysisError, VERDICT_FDR};
use crate::enrich::{SetAnswer, SetShift};
use crate::io::TsvLines;
use crate::notice::{Notice, count, list};

/// What stands for the whole tissue among the cell types.
const TISSUE: &str = "tissue";
const PLOTTED_SETS: usize = 15;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PathwayRow {
    /// For [`Pathways::detail`].
    pub index: usize,
    pub set: String,
    /// The set's tested genes.
    pub size: usize,
    /// The effect and the FDR in each of the summary's columns.
    pub shifts: Vec<[f64; 2]>,
    pub within_fdr: f64,
    /// Where it acts, in words, if it changed inside cells.
    pub place: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PathwaySummary {
    pub answer: String,
    pub fdr: f64,
    /// The tissue, and then the cell types if sets can be placed.
    pub columns: Vec<String>,
    /// The leading sets, the surest first.
    pub plotted: Vec<PathwayRow>,
    pub notices: Vec<Notice>,
    pub seconds: f64,
}

/// One set, where its change is clearest.
#[derive(Clone, Debug, Serialize, TS)]
pub struct PathwayDetail {
    pub set: String,
    pub description: String,
    /// One of the summary's columns.
    pub column: String,
    pub groups: Vec<ScoresInGroup>,
    /// The genes that clearly move its way, those that count most first.
    pub leading: Vec<String>,
    /// All its genes, as positions in the outcome's list.
    pub genes: Vec<usize>,
}

fn shifts(answer: &SetAnswer) -> impl Iterator<Item = &SetShift> {
    [&answer.tissue].into_iter().chain(&answer.cell_types)
}

/// The column of the cell type in which the set is surest, if it is placed in any; otherwise the tissue's.
fn clearest(answer: &SetAnswer) -> (usize, &SetShift) {
    let placed = shifts(answer).enumerate().skip(1).filter(|(_, shift)| shift.fdr < VERDICT_FDR);
    placed.min_by(|a, b| a.1.fdr.total_cmp(&b.1.fdr)).unwrap_or((0, &answer.tissue))
}

impl Pathways {
    fn columns(&self) -> Vec<&str> {
        let cell_types = self.comparison.study.cell_types.iter().take(self.answers[0].cell_types.len());
        [TISSUE].into_iter().chain(cell_types.map(String::as_str)).collect()
    }

    fn row(&self, index: usize) -> PathwayRow {
        let answer = &self.answers[index];
        PathwayRow {
            index,
            set: self.sets.sets[answer.index].name.clone(),
            size: answer.members.len(),
            shifts: shifts(answer).map(|shift| [shift.effect, shift.fdr]).collect(),
            within_fdr: answer.within_fdr,
            place: (answer.within_fdr < VERDICT_FDR).then(|| self.comparison.place(answer.place)),
        }
    }

    /// The positions of the sets that stand out in each column.
    fn found(&self) -> Vec<Vec<usize>> {
        let mut found = vec![Vec::new(); self.columns().len()];
        for (index, answer) in self.answers.iter().enumerate() {
            let columns = shifts(answer).zip(&mut found).filter(|(shift, _)| shift.fdr < VERDICT_FDR);
            columns.for_each(|(_, found)| found.push(index));
        }
        found
    }

    pub fn answer(&self) -> String {
        let (columns, found, first) = (self.columns(), self.found(), &self.answers[0]);
        let within = self.answers.iter().filter(|answer| answer.within_fdr < VERDICT_FDR).count();
        let start = format!("Of {}, at an FDR of 5%,", count(self.answers.len(), "gene set"));
        if within + found[0].len() == 0 {
            return format!("{start} none stands out.");
        }
        let placed = columns.iter().zip(&found).skip(1).filter(|(_, sets)| !sets.is_empty());
        let placed = Vec::from_iter(placed.map(|(name, sets)| format!("{} in {name}", sets.len())));
        let inside = match &placed[..] {
            _ if columns.len() == 1 => String::new(),
            [] if within == 0 => ", and none inside cells".to_owned(),
            [] => format!(" and {within} inside cells, though none can be placed in one cell type"),
            placed => format!(" and {within} inside cells: {}", placed.join(", ")),
        };
        let (column, shift) = clearest(first);
        let way = match shift.effect {
            _ if shift.fdr >= VERDICT_FDR => "changes inside cells".to_owned(),
            effect => {
                let verb = [(effect > 0.0, "rises"), (effect < 0.0, "falls")].into_iter().find(|way| way.0);
                let place = if column == 0 { "the tissue" } else { columns[column] };
                format!("{} in {place}", verb.map_or("differs", |way| way.1))
            }
        };
        let name = &self.sets.sets[first.index].name;
        format!(
            "{start} {} shifted in the tissue{inside}. The strongest is “{name}”, which {way}.",
            found[0].len()
        )
    }

    /// For a report's methods.
    pub fn method_sentence(&self) -> String {
        let placing = match &self.columns()[1..] {
            [] => String::new(),
            types => format!(
                " The test was repeated given the mix, with each gene weighted by each cell type's share of its level, \
                 and a changed set was placed by weighing the patterns of {} against one another.",
                list(types)
            ),
        };
        format!(
            "For {}, {} of {} were tested by each sample's sum of their genes' standardised values, which keeps the \
             correlation between genes (Läuter, 1996), and against random genes, with the FDR by Benjamini and Hochberg.{placing}",
            self.comparison.label,
            count(self.answers.len(), "gene set"),
            self.sets.file
        )
    }

    pub fn summary(&self) -> PathwaySummary {
        let (found, mut plotted) = (self.found(), Vec::new());
        // The columns take turns, so that one with many sets does not hide the others.
        let in_turn =
            (0..PLOTTED_SETS).flat_map(|place| found.iter().filter_map(move |sets| sets.get(place)));
        for index in [0].into_iter().chain(in_turn.copied()).chain(0..self.answers.len()) {
            plotted.extend((plotted.len() < PLOTTED_SETS && !plotted.contains(&index)).then_some(index));
        }
        PathwaySummary {
            answer: self.answer(),
            fdr: VERDICT_FDR,
            columns: self.columns().into_iter().map(str::to_owned).collect(),
            plotted: (0..self.answers.len())
                .filter(|at| plotted.contains(at))
                .map(|at| self.row(at))
                .collect(),
            notices: self.notices.clone(),
            seconds: self.seconds,
        }
    }

    /// How many sets have `search` in their name or description, and a stretch of them.
    pub fn rows(&self, search: &str, stretch: Range<usize>) -> (usize, Vec<PathwayRow>) {
        let search = search.trim().to_lowercase();
        let has_it = |&index: &usize| {
            let set = &self.sets.sets[self.answers[index].index];
            search.is_empty()
                || [&set.name, &set.description].iter().any(|text| text.to_lowercase().contains(&search))
        };
        let found = Vec::from_iter((0..self.answers.len()).filter(has_it));
        (
            found.len(),
            found.into_iter().take(stretch.end).skip(stretch.start).map(|at| self.row(at)).collect(),
        )
    }

    pub fn detail(&self, index: usize) -> Result<PathwayDetail, AnalysisError> {
        let answer = self.answers.get(index).ok_or_else(|| missing("such gene set"))?;
        let (set, (column, shift)) = (&self.sets.sets[answer.index], clearest(answer));
        let mut genes =
            Vec::from_iter(answer.members.iter().flat_map(|&gene| &self.genes[gene as usize].1).copied());
        genes.sort_unstable();
        genes.dedup();
        Ok(PathwayDetail {
            set: set.name.clone(),
            description: set.description.clone(),
            column: self.columns()[column].to_owned(),
            groups: ScoresInGroup::of(&self.comparison.study, &shift.scores),
            leading: self.leading(shift).map(str::to_owned).collect(),
            genes,
        })
    }

    fn leading(&self, shift: &SetShift) -> impl Iterator<Item = &str> {
        shift.leading.iter().map(|&gene| &self.genes[gene as usize].0[..])
    }

    /// A row for each comparison, set and column.
    pub fn write_tsv(all: &[Self], out: &mut dyn Write) -> io::Result<()> {
        let mut lines = TsvLines::default();
        lines.texts(["set", "cell_type", "comparison", "size", "effect", "p_value", "fdr", "within_fdr"]);
        lines.texts(["cell_types", "leading_genes", "description"]).end();
        for own in all {
            for answer in &own.answers {
                let set = &own.sets.sets[answer.index];
                let place = answer.place.filter(|_| answer.within_fdr < VERDICT_FDR);
                for (column, shift) in own.columns().into_iter().zip(shifts(answer)) {
                    lines.texts([&set.name, column, &own.comparison.label]);
                    lines.numbers([
                        answer.members.len() as f64,
                        shift.effect,
                        shift.p_value,
                        shift.fdr,
                        answer.within_fdr,
                    ]);
                    match place {
                        Some(place) => lines.text(&own.comparison.members(place).join(";")),
                        None => lines.number(f64::NAN),
                    };
                    lines.text(&Vec::from_iter(own.leading(shift)).join(",")).text(&set.description).end();
                }
                lines.write_if_long(out)?;
            }
        }
        lines.write(out)
    }
}
