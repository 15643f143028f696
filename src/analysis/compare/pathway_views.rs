//! Tested gene sets, cut to what the page draws.

use std::io::{self, Write};
use std::ops::Range;

use serde::Serialize;
use ts_rs::TS;

use super::missing;
use super::pathways::{PathwayTest, Pathways, texts};
use crate::analysis::AnalysisError;
use crate::enrich::{MatchedSets, RankingEnds, RunningScore, SetOverlap, SetScore, running_score};
use crate::io::TsvLines;
use crate::notice::Notice;

/// A set stands out below this FDR, which is over the sets within one cell type.
const SET_FDR: f64 = 0.05;
const PLOTTED_SETS: usize = 15;

/// One set in one cell type.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PathwayRow {
    pub set: String,
    pub description: String,
    pub cell_type: String,
    /// For [`Pathways::curve`]; None for over-representation.
    pub index: Option<usize>,
    /// The set's tested genes.
    pub size: usize,
    /// The normalised enrichment score, or the fold enrichment.
    pub score: f64,
    pub p_value: f64,
    pub fdr: f64,
    /// The leading edge, or the set's called genes.
    pub genes: Vec<String>,
    #[serde(skip)]
    es: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PathwaySummary {
    pub fdr: f64,
    /// False for a test of all groups at once, where a score says nothing of direction.
    pub signed: bool,
    /// Each tested cell type, and how many sets stand out in it.
    pub cell_types: Vec<(String, usize)>,
    /// The leading sets in every cell type; the row with the smallest p-value is first.
    pub plotted: Vec<PathwayRow>,
    pub notices: Vec<Notice>,
    pub seconds: f64,
}

impl PathwayRow {
    pub(super) fn of_score(cell_type: &str, found: SetScore) -> Self {
        let SetScore { index, set, description, size, es, nes, p_value, fdr, leading_edge, .. } = found;
        let (cell_type, index) = (cell_type.to_owned(), Some(index));
        Self { set, description, cell_type, index, size, score: nes, p_value, fdr, genes: leading_edge, es }
    }

    pub(super) fn of_overlap(cell_type: &str, found: SetOverlap) -> Self {
        let SetOverlap { set, description, size, fold_enrichment: score, p_value, fdr, genes } = found;
        let cell_type = cell_type.to_owned();
        Self { set, description, cell_type, index: None, size, score, p_value, fdr, genes, es: f64::NAN }
    }
}

impl Pathways {
    pub fn summary(&self) -> PathwaySummary {
        let standing_out = |name: &str| {
            Vec::from_iter(self.rows.iter().filter(|row| row.fdr < SET_FDR && row.cell_type == name))
        };
        let found = Vec::from_iter(self.cell_types.iter().map(|tested| standing_out(&tested.name)));
        // Cell types take turns, so that one with many sets does not hide the others.
        let in_turn =
            (0..PLOTTED_SETS).flat_map(|place| found.iter().filter_map(move |rows| rows.get(place)));
        let mut sets = Vec::new();
        for row in in_turn.copied().chain(self.rows.iter().filter(|row| row.p_value < 1.0)) {
            if sets.len() < PLOTTED_SETS && !sets.contains(&&row.set) {
                sets.push(&row.set);
            }
        }
        let counts =
            self.cell_types.iter().zip(&found).map(|(tested, rows)| (tested.name.clone(), rows.len()));
        // A file may give thousands of sets one name.
        let plotted =
            self.rows.iter().filter(|row| sets.contains(&&row.set)).take(PLOTTED_SETS * found.len());
        PathwaySummary {
            fdr: SET_FDR,
            signed: self.options.ends == RankingEnds::Both,
            cell_types: counts.collect(),
            plotted: plotted.cloned().collect(),
            notices: self.notices.clone(),
            seconds: self.seconds,
        }
    }

    /// How many rows have `search` in their set's name or description, and a stretch of them.
    pub fn rows(&self, search: &str, stretch: Range<usize>) -> (usize, Vec<&PathwayRow>) {
        let search = search.trim().to_lowercase();
        let has = |text: &str| search.is_empty() || text.to_lowercase().contains(&search);
        let found = Vec::from_iter(self.rows.iter().filter(|row| has(&row.set) || has(&row.description)));
        (found.len(), found.into_iter().take(stretch.end).skip(stretch.start).collect())
    }

    /// The running score of the row with this cell type and `index`.
    pub fn curve(&self, cell_type: &str, index: usize) -> Result<RunningScore, AnalysisError> {
        let tested = self.cell_types.iter().find(|tested| tested.name == cell_type);
        let scores = &tested.ok_or_else(|| missing("such cell type"))?.scores;
        let matched = MatchedSets::new(&self.sets, texts(&self.genes), self.map)?;
        Ok(running_score(&matched, scores, index, &self.options)?)
    }

    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        let ranked = self.test == PathwayTest::Ranking;
        let [first, score, genes] =
            if ranked { ["es", "nes", "leading_edge"] } else { ["overlap", "fold_enrichment", "genes"] };
        let mut lines = TsvLines::default();
        lines.texts(["set", "cell_type", "size", first, score, "p_value", "fdr", genes, "description"]).end();
        for row in &self.rows {
            let first = if ranked { row.es } else { row.genes.len() as f64 };
            lines.text(&row.set).text(&row.cell_type);
            lines.numbers([row.size as f64, first, row.score, row.p_value, row.fdr]);
            lines.text(&row.genes.join(",")).text(&row.description).end();
            lines.write_if_long(out)?;
        }
        lines.write(out)
    }
}
