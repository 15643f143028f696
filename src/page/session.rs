//! Files in, a review of each step, and the run.

use std::io::Read;
use std::rc::Rc;

use super::{Download, Engine, PageFile, Partial, Reply, TSV};
use crate::analysis::{
    Catalogue, Edit, Edited, Recipe, Review, RunSummary, Scores, Session, Settled, catalogue,
};
use crate::io::Labelled;
use crate::io::cells::CellColumns;
use crate::progress::Progress;
use crate::proportions::EstimatorAgreement;
use crate::simulate::{Scenario, Simulation};
use crate::study::check::{Remedy, SampleOverview, overview};
use crate::study::dataset::{FileChoices, FilePreview, Role};

calls!(
    impl Engine {
        pub fn catalogue(&self) -> Reply<Catalogue> {
            Ok(catalogue())
        }

        /// Answers `Refusal::Needs`.
        pub fn supply(&mut self, file: PageFile) -> Reply<()> {
            let (source, mut bytes) = (file.source(), Vec::new());
            source.open()?.read_to_end(&mut bytes)?;
            Ok(self.session.supply(source.name(), bytes)?)
        }

        pub fn add_file(&mut self, file: PageFile, choices: Partial<FileChoices>) -> Reply<()> {
            self.session.add_file(file.source(), choices.0, &self.progress)?;
            self.release_stale_views();
            Ok(())
        }

        /// Lets these files take their roles from any others, whose names it returns once they are removed.
        pub fn prefer_files(&mut self, names: Vec<String>) -> Reply<Vec<String>> {
            let replaced = self.session.prefer_files(&names);
            self.release_stale_views();
            Ok(replaced)
        }

        pub fn remove_file(&mut self, name: String) -> Reply<()> {
            self.session.remove_file(&name);
            self.release_stale_views();
            Ok(())
        }

        pub fn clear(&mut self) -> Reply<()> {
            self.session.clear();
            self.release_stale_views();
            Ok(())
        }

        pub fn previews(&self) -> Reply<Vec<FilePreview>> {
            Ok(self.session.inputs().previews())
        }

        /// The files of a simulated study; `changes` are to the baseline scenario.
        pub fn simulate(&self, changes: Partial<Scenario>) -> Reply<Vec<PageFile>> {
            files_of(&changes.0.draw(&self.progress)?)
        }

        /// Analyses a small simulated study and forgets it. A browser optimises only code that it has seen at work.
        pub fn rehearse(&self) -> Reply<()> {
            let (mut session, progress) = (Session::new(self.host), Progress::silent());
            let scenario = Scenario { genes: 3000, ..Scenario::default() }.with_group_size(30);
            for (file, role) in scenario.draw(&progress)?.files().into_iter().zip([Role::Expression, Role::Samples, Role::Proportions]) {
                session.add_file(Rc::new(file), FileChoices::with_role(role), &progress)?;
            }
            session.run(&Recipe::default(), &progress)?;
            Ok(())
        }

        pub fn edited(&mut self, recipe: Recipe, edit: Edit) -> Reply<Edited> {
            Ok(self.session.edited(recipe, edit, &self.progress)?)
        }

        /// What the loaded files allow of the recipe, and what that amounts to.
        pub fn review(&mut self, recipe: Recipe) -> Reply<(Settled, Review)> {
            let settled = self.session.settle(recipe, &self.progress)?;
            let review = self.session.review(&settled.recipe, &self.progress)?;
            Ok((settled, review))
        }

        pub fn sample_overview(&mut self, recipe: Recipe) -> Reply<SampleOverview> {
            Ok(overview(&self.session.dataset(&recipe, &self.progress)?.value).clone())
        }

        pub fn score(&self, truth: PageFile, comparison: usize) -> Reply<Scores> {
            Ok(self.session.score(&*truth.source(), comparison)?)
        }

        pub fn cell_columns(&self) -> Reply<CellColumns> {
            Ok(self.session.cell_columns()?)
        }

        pub fn estimator_agreement(&mut self, recipe: Recipe) -> Reply<EstimatorAgreement> {
            Ok(self.session.estimator_agreement(&recipe, &self.progress)?)
        }

        pub fn remedy_labels(&self, remedies: Vec<Remedy>) -> Reply<Vec<String>> {
            Ok(remedies.iter().map(Remedy::label).collect())
        }

        pub fn run(&mut self, recipe: Recipe) -> Reply<RunSummary> {
            let outcome = self.session.run(&recipe, &self.progress)?;
            self.views = Default::default();
            Ok(outcome.summary())
        }

        pub fn run_summary(&self) -> Reply<Option<RunSummary>> {
            Ok(self.session.outcome().map(|outcome| outcome.summary()))
        }

        pub fn table_file(&self, table: Labelled, corner: String) -> Reply<Download> {
            Download::of(TSV, |out| table.write_tsv(&corner, out))
        }
    }
);

impl Engine {
    fn release_stale_views(&mut self) {
        if self.session.outcome().is_none() {
            self.views = Default::default();
        }
    }
}

pub(super) fn files_of(simulation: &Simulation) -> Reply<Vec<PageFile>> {
    simulation.files().iter().map(|file| Ok(PageFile::copied(&file.name, &mut file.bytes())?)).collect()
}
