//! Gene sets tested on the samples themselves. See `docs/methods/pathways.md`.
//!
//! A set's genes are pooled into one score for each sample, whose noise holds all the correlation between them.

mod cells;
mod contrast;
mod genes;
mod place;
mod tissue;

use self::cells::Cells;
use self::contrast::Layout;
use self::genes::Genes;
use self::tissue::Tissue;
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::parallel::map_blocks;
use crate::progress::{Cancelled, Progress};
use crate::results::CellTypeSet;
use crate::stats::benjamini_hochberg;
use crate::study::{Expression, Study};
use crate::{EnrichError, EnrichOptions, MatchedSets};

/// A set with a larger FDR for a change inside cells is not worth placing.
const WORTH_PLACING: f64 = 0.25;
/// Sets in one parallel task.
const BLOCK: usize = 8;

/// A set's change in the tissue or in one cell type. NaN stands for no value.
#[derive(Clone, Debug, PartialEq)]
pub struct SetShift {
    /// Its genes' mean change beyond that of all genes: in log2, or in beta for methylation.
    pub effect: f64,
    pub p_value: f64,
    pub fdr: f64,
    /// The genes that clearly move its way, by their positions in [`MatchedSets`], those that count most first.
    pub leading: Vec<u32>,
    /// For each of the study's samples; none in a cell type if the set is far from changed.
    pub scores: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SetAnswer {
    /// The set's position in [`crate::GeneSets::sets`].
    pub index: usize,
    pub members: Vec<u32>,
    pub tissue: SetShift,
    /// Of a change inside any cells.
    pub within_fdr: f64,
    /// The smallest set that holds a changed type with a chance of 95%; None if that takes them all.
    pub place: Option<CellTypeSet>,
    /// None if the study cannot tell the mix from the cells.
    pub cell_types: Vec<SetShift>,
}

impl SetShift {
    fn unchanged() -> Self {
        Self { effect: f64::NAN, p_value: f64::NAN, fdr: 1.0, leading: Vec::new(), scores: Vec::new() }
    }
}

/// Tests every set of a fitting size. `features` has the study's rows for each gene of `matched`: one, or its sites.
/// `tissue` is the study's expression at the depths of the test of the whole tissue. `levels` has each
/// row's linear level or beta value in each cell type; without them, only the tissue is tested.
pub fn test_in_samples(
    (study, tissue): (&Study, &Expression),
    levels: Option<&Matrix>,
    (matched, features): (&MatchedSets, &[Vec<usize>]),
    options: &EnrichOptions,
    progress: &Progress,
) -> Result<(Vec<SetAnswer>, Vec<Notice>), EnrichError> {
    let mut notices = matched.notices.clone();
    let sets = matched.testable(features.len(), |gene| Some(gene as u32), options, &mut notices)?;
    let layout = Layout::new(study);
    let genes = Genes::new(&layout, &matched.genes, features, &sets);
    let too_few = || {
        EnrichError::Unsuitable(
            "there are too few samples to measure a set's noise; it takes two in each group, and one more for each covariate"
                .to_owned(),
        )
    };
    let tissue = Tissue::new(&layout, &genes, tissue).ok_or_else(too_few)?;
    let shifts = for_sets(sets.len(), &progress.part(0.2), |set| tissue.test(&sets[set].1))?;
    drop(tissue);
    let rates = benjamini_hochberg(&Vec::from_iter(shifts.iter().map(|shift| shift.p_value)));
    let answer = |(((index, members), shift), fdr)| SetAnswer {
        index,
        members,
        tissue: SetShift { fdr, ..shift },
        within_fdr: f64::NAN,
        place: None,
        cell_types: Vec::new(),
    };
    let mut answers: Vec<SetAnswer> = sets.into_iter().zip(shifts).zip(rates).map(answer).collect();

    let inside = progress.part(0.8);
    match levels.map(|levels| Cells::new(&layout, &genes, levels)) {
        Some(Some(cells)) => answer_for_cells(&mut answers, &cells, &inside)?,
        cells => {
            inside.advance(1.0)?;
            notices.extend(cells.map(|_| {
                Notice::info(
                    "Sets are tested in the whole tissue only, as the mix all but tells the groups apart.",
                )
            }));
        }
    }
    Ok((answers, notices))
}

fn answer_for_cells(answers: &mut [SetAnswer], cells: &Cells, progress: &Progress) -> Result<(), Cancelled> {
    let p_values = for_sets(answers.len(), &progress.part(0.7), |set| cells.p_value(&answers[set].members))?;
    let rates = benjamini_hochberg(&p_values);
    let places = for_sets(answers.len(), &progress.part(0.3), |set| match rates[set] {
        fdr if fdr < WORTH_PLACING => cells.place(&answers[set].members, fdr),
        _ => (None, vec![SetShift::unchanged(); cells.types()]),
    })?;
    for ((answer, fdr), (place, shifts)) in answers.iter_mut().zip(rates).zip(places) {
        (answer.within_fdr, answer.place, answer.cell_types) = (fdr, place, shifts);
    }
    Ok(())
}

fn for_sets<T: Send>(
    sets: usize,
    progress: &Progress,
    work: impl Fn(usize) -> T + Sync + Send,
) -> Result<Vec<T>, Cancelled> {
    let blocks = map_blocks(sets, BLOCK, progress, || (), |(), sets| Vec::from_iter(sets.map(&work)))?;
    Ok(blocks.into_iter().flatten().collect())
}
