//! From a dataset to the studies that methods are given: which genes are tested, and at what depth.

use super::{DataError, DataRecipe, Dataset, Normalisation, Plan, Proportions};
use crate::notice::{Notice, count};
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, median};
use crate::study::{DataKind, DesignRecipe, Study, Variable, depth};

/// The reads, at the median depth, with which a gene counts as expressed in a sample.
const EXPRESSED: f64 = 5.0;

/// Whether a gene is in the studies, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneStatus {
    Ok,
    MissingValues,
    Constant,
    LowExpression,
}

#[derive(Clone, Debug)]
pub struct Prepared {
    /// One for each comparison, all with the same genes, samples and depth.
    pub studies: Vec<Study>,
    /// Every gene of the dataset, in the order of the file.
    pub genes: Vec<String>,
    pub gene_status: Vec<GeneStatus>,
    /// Zero in every sample, and so not in the studies.
    pub absent_cell_types: Vec<String>,
    /// The sheet's columns that have a value for every sample of the studies.
    pub variables: Vec<Variable>,
    /// Those of this step alone; the dataset and the proportions have their own.
    pub notices: Vec<Notice>,
}

impl Dataset {
    /// `proportions` are used as they are, so apply [`Proportions::edited`] first. Without any, the studies
    /// have the one cell type "bulk".
    pub fn prepare(
        &self,
        proportions: Option<&Proportions>,
        recipe: &DataRecipe,
        design: &DesignRecipe,
        progress: &Progress,
    ) -> Result<Prepared, DataError> {
        self.check_scale()?;
        let plan = Plan::new(self, proportions, recipe, design)?;
        plan.check_model()?;
        let screen = Screen::new(self, &plan, recipe);
        let gene_status = screen.all_genes(&progress.part(0.2))?;
        let tested: Vec<usize> =
            (0..gene_status.len()).filter(|&gene| gene_status[gene] == GeneStatus::Ok).collect();
        if tested.is_empty() {
            screen.check_any_gene()?;
        }
        let mut notices: Vec<Notice> =
            plan.notices.iter().cloned().chain(screen.notices(&gene_status)).collect();

        let first = &plan.studies[0];
        let mut expression = first.expression.select_genes(&tested);
        let totals = screen.totals;
        if self.kind == DataKind::Counts && recipe.normalisation != Normalisation::None {
            let study = Study { expression: expression.clone(), ..first.clone() };
            expression = expression.with_depth(&size_factors(
                &study,
                &totals,
                recipe.normalisation,
                &progress.part(0.8),
                &mut notices,
            )?);
        } else {
            progress.advance(0.8)?;
        }
        Ok(Prepared {
            studies: plan
                .studies
                .into_iter()
                .map(|study| Study { expression: expression.clone(), ..study })
                .collect(),
            genes: self.expression.gene_names().map(str::to_owned).collect(),
            gene_status,
            absent_cell_types: plan.absent_cell_types,
            variables: plan.variables,
            notices,
        })
    }
}

/// Decides which genes are tested.
pub(in crate::study) struct Screen<'a> {
    study: &'a Study,
    totals: Vec<f64>,
    /// For each sample, the count at which a gene is expressed in it.
    thresholds: Vec<f64>,
    /// In how many samples a gene must be expressed.
    needed: usize,
}

impl<'a> Screen<'a> {
    pub fn new(dataset: &Dataset, plan: &'a Plan, recipe: &DataRecipe) -> Self {
        let study = &plan.studies[0];
        let totals: Vec<f64> = plan.kept.iter().map(|&sample| dataset.totals()[sample]).collect();
        let typical = median(&mut totals.clone());
        let thresholds = totals.iter().map(|total| EXPRESSED * total / typical).collect();
        // Half of the smallest group, so that a gene that is on in one group only stays.
        let sizes = study.design.groups.iter().flat_map(|groups| {
            (0..groups.factor.levels.len()).map(|level| groups.factor.members(level).count())
        });
        let smallest = sizes.min().unwrap_or(totals.len() / 2);
        let filters = recipe.filter_low_counts && dataset.kind == DataKind::Counts;
        Self { study, totals, thresholds, needed: if filters { smallest.div_ceil(2).max(2) } else { 0 } }
    }

    fn status(&self, gene: usize, values: &mut [f64]) -> GeneStatus {
        self.study.expression.read_raw(gene, values);
        let (mut missing, mut varies, mut expressed) = (false, false, 0);
        for (&value, &threshold) in values.iter().zip(&self.thresholds) {
            missing |= value.is_nan();
            varies |= value != values[0];
            expressed += usize::from(value >= threshold);
        }
        match () {
            () if missing => GeneStatus::MissingValues,
            () if !varies => GeneStatus::Constant,
            () if expressed < self.needed => GeneStatus::LowExpression,
            () => GeneStatus::Ok,
        }
    }

    fn all_genes(&self, progress: &Progress) -> Result<Vec<GeneStatus>, Cancelled> {
        let mut status = vec![GeneStatus::Ok; self.study.genes()];
        fill_blocks(
            &mut status,
            1,
            512,
            progress,
            || vec![0.0; self.totals.len()],
            |values, genes, out| {
                genes.zip(out).for_each(|(gene, out)| *out = self.status(gene, values));
            },
        )?;
        Ok(status)
    }

    /// Refuses a study in which no gene can be tested. It stops at the first that can.
    pub fn check_any_gene(&self) -> Result<(), DataError> {
        let (mut values, mut any_low) = (vec![0.0; self.totals.len()], false);
        for gene in 0..self.study.genes() {
            match self.status(gene, &mut values) {
                GeneStatus::Ok => return Ok(()),
                status => any_low |= status == GeneStatus::LowExpression,
            }
        }
        let problem =
            "every gene is constant or has a missing value; leave out the samples with many empty cells";
        Err(if any_low { DataError::AllGenesFiltered } else { DataError::Unusable(problem.to_owned()) })
    }

    fn notices(&self, status: &[GeneStatus]) -> Vec<Notice> {
        let low = format!(
            "too few reads (under {EXPRESSED}, at the median depth, in all but {} or fewer)",
            count(self.needed.saturating_sub(1), "sample")
        );
        let reasons = [
            (GeneStatus::MissingValues, "missing values"),
            (GeneStatus::Constant, "the same value in every sample"),
            (GeneStatus::LowExpression, &low),
        ];
        let notice = |(reason, words): (GeneStatus, &str)| {
            let genes = status.iter().filter(|&&status| status == reason).count();
            (genes > 0).then(|| Notice::repair(format!("Set aside {} with {words}.", count(genes, "gene"))))
        };
        reasons.into_iter().filter_map(notice).collect()
    }
}

fn size_factors(
    study: &Study,
    totals: &[f64],
    normalisation: Normalisation,
    progress: &Progress,
    notices: &mut Vec<Notice>,
) -> Result<Vec<f64>, Cancelled> {
    let (factors, name) = match normalisation {
        Normalisation::CompositionAware => {
            (Some(depth::composition_aware(study, progress)?), "size factors that allow for the cell mix")
        }
        Normalisation::MedianOfRatios => {
            (depth::median_of_ratios(&study.expression), "median-of-ratios size factors")
        }
        Normalisation::CountsPerMillion => {
            (Some(totals.iter().map(|total| total / 1e6).collect()), "millions of reads")
        }
        Normalisation::None => (Some(vec![1.0; totals.len()]), "1"),
    };
    if normalisation != Normalisation::CompositionAware {
        progress.advance(1.0)?;
    }
    if let Some(factors) =
        factors.filter(|factors| factors.iter().all(|factor| factor.is_normal() && *factor > 0.0))
    {
        notices.push(Notice::info(format!("Counts are divided by {name}.")));
        return Ok(factors);
    }
    notices.push(Notice::warning(format!(
        "There are too many zeros to find {name}, so counts are scaled by each sample's total."
    )));
    let typical = mean(totals);
    Ok(totals.iter().map(|total| total / typical).collect())
}
