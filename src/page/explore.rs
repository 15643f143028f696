//! Views of the results. Typed arrays have an entry for each gene of the file.

use serde::Deserialize;
use ts_rs::TS;

use super::{Bytes, Engine, Floats, Refusal, Reply};
use crate::analysis::Outcome;
use crate::analysis::explore::{
    Answer, FitOverview, GeneDetail, HeatCell, KnownGenes, Measure, ProgrammeView, ResultRow, RowFilter,
    RowOrder, RowWindow, SampleMap, StudyAnswer, Thresholds, View,
};
use crate::methods::Method;

#[derive(Clone, Deserialize, TS)]
pub struct Selection {
    pub comparison: usize,
    /// None for the whole tissue.
    pub method: Option<Method>,
    pub thresholds: Thresholds,
}

impl Selection {
    fn view<'a>(&self, outcome: &'a Outcome) -> Reply<View<'a>> {
        Ok(View::new(outcome, self.comparison, self.method)?)
    }
}

/// A question about the last run can arrive just after the next.
fn check_gene(view: &View, gene: usize) -> Reply<()> {
    if gene < view.genes() { Ok(()) } else { Err(Refusal::because("these results have no such gene")) }
}

calls!(
    impl Engine {
        pub fn explore_answer(&mut self, selection: Selection) -> Reply<Answer> {
            let outcome = self.outcome()?.clone();
            Ok(self.views.explore.answer(&selection.view(&outcome)?, &selection.thresholds))
        }

        pub fn explore_study_answer(&mut self, selection: Selection) -> Reply<StudyAnswer> {
            let outcome = self.outcome()?.clone();
            let tissue = View::new(&outcome, selection.comparison, None)?;
            Ok(self.views.explore.study_answer(&tissue, &selection.thresholds))
        }

        /// Each gene's number among the answer's classes, from 1.
        pub fn explore_classes(&self, selection: Selection) -> Reply<Bytes> {
            Ok(Bytes(selection.view(self.outcome()?)?.classes(&selection.thresholds).1))
        }

        pub fn explore_named_causes(&self, selection: Selection, most: usize) -> Reply<Vec<(usize, String)>> {
            Ok(selection.view(self.outcome()?)?.named_causes(most, &selection.thresholds))
        }

        pub fn name_programmes(&mut self) -> Reply<()> {
            Ok(self.session.name_programmes()?)
        }

        pub fn explore_programmes(&self, selection: Selection) -> Reply<Vec<ProgrammeView>> {
            Ok(selection.view(self.outcome()?)?.programmes(&selection.thresholds))
        }

        pub fn explore_sample_map(&self, selection: Selection, genes: Option<Vec<usize>>, most: usize) -> Reply<SampleMap> {
            let view = selection.view(self.outcome()?)?;
            Ok(self.views.explore.sample_map(&view, genes.as_deref(), most, &selection.thresholds))
        }

        pub fn explore_overview(&self, selection: Selection) -> Reply<FitOverview> {
            let view = selection.view(self.outcome()?)?;
            Ok(view.overview(&self.views.explore.ruler(&view)))
        }

        pub fn explore_measure(&self, selection: Selection, cell_type: usize, measure: Measure) -> Reply<Floats> {
            let view = selection.view(self.outcome()?)?;
            Ok(Floats(self.views.explore.ruler(&view).column(measure, cell_type)))
        }

        pub fn explore_verdicts(&self, selection: Selection, cell_type: usize) -> Reply<Bytes> {
            Ok(Bytes(selection.view(self.outcome()?)?.verdicts(cell_type, &selection.thresholds)))
        }

        pub fn explore_named_hits(&self, selection: Selection, cell_type: usize, most: usize) -> Reply<Vec<(usize, String)>> {
            Ok(selection.view(self.outcome()?)?.named_hits(cell_type, most, &selection.thresholds))
        }

        pub fn explore_top_genes(&self, selection: Selection, each: usize) -> Reply<Vec<Vec<HeatCell>>> {
            let view = selection.view(self.outcome()?)?;
            Ok(view.top_genes(&self.views.explore.ruler(&view), each, &selection.thresholds))
        }

        pub fn explore_rows(&mut self, selection: Selection, order: RowOrder, filter: RowFilter, start: usize, size: usize) -> Reply<RowWindow> {
            let outcome = self.outcome()?.clone();
            let (view, wanted) = (selection.view(&outcome)?, start..start.saturating_add(size));
            Ok(self.views.explore.rows(&view, &selection.thresholds, &order, &filter, wanted))
        }

        pub fn explore_row(&self, selection: Selection, gene: usize, cell_type: usize) -> Reply<ResultRow> {
            let view = selection.view(self.outcome()?)?;
            check_gene(&view, gene)?;
            Ok(view.row(gene, cell_type, &selection.thresholds))
        }

        pub fn explore_gene(&self, selection: Selection, gene: usize) -> Reply<GeneDetail> {
            let view = selection.view(self.outcome()?)?;
            check_gene(&view, gene)?;
            Ok(self.views.explore.gene(&view, gene, &selection.thresholds))
        }

        pub fn explore_known(&self, selection: Selection, text: String) -> Reply<KnownGenes> {
            let view = selection.view(self.outcome()?)?;
            Ok(view.known_genes(&text, self.session.gene_map(), &selection.thresholds)?)
        }
    }
);
