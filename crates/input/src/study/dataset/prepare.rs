//! From a dataset to the studies that methods are given: which genes are tested, and at what depth.

use super::{DataError, DataRecipe, Dataset, Plan, Proportions};
use crate::notice::Notice;
use crate::progress::Progress;
use crate::study::depth::size_factors;
use crate::study::{DesignRecipe, GeneStatus, NoGenes, Screen, Study, Variable};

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
    /// The studies of [`Self::prepare`] with every gene and no depths: enough to ask whether a method can serve them.
    pub fn outline(
        &self,
        proportions: &Proportions,
        recipe: &DataRecipe,
        design: &DesignRecipe,
    ) -> Result<Vec<Study>, DataError> {
        let plan = Plan::new(self, Some(proportions), recipe, design)?;
        plan.check_model().map(|()| plan.studies)
    }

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
        let screen = plan.screen(self, recipe);
        let gene_status = screen.all_genes(&progress.part(0.2))?;
        let tested = screen.tested(&gene_status)?;
        let mut notices: Vec<Notice> =
            plan.notices.iter().cloned().chain(screen.notices(&gene_status)).collect();

        let first = plan.studies[0].select_genes(&tested);
        let depth =
            size_factors(&first, &screen.totals, recipe.normalisation, &progress.part(0.8), &mut notices)?;
        let expression = first.expression.with_depth(&depth);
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

impl Plan {
    pub fn screen(&self, dataset: &Dataset, recipe: &DataRecipe) -> Screen<'_> {
        let totals = self.kept.iter().map(|&sample| dataset.totals()[sample]).collect();
        Screen::new(&self.studies[0], totals, recipe.filter_low_counts)
    }
}

impl From<NoGenes> for DataError {
    fn from(cause: NoGenes) -> Self {
        match cause {
            NoGenes::TooFewReads => Self::AllGenesFiltered,
            NoGenes::NoneVaries => Self::Unusable(cause.to_string()),
        }
    }
}
