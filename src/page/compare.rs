//! Agreement, pathways and checks.

use super::{Download, Engine, PageFile, Partial, Refusal, Reply, TSV};
use crate::analysis::compare::{
    Calls, CheckedHit, ConsensusCall, FitFacts, Manhattan, MethodAgreement, MethodChecks, PairMeasure,
    PairScatter, PathwayDetail, PathwayQuestion, PathwayRow, PathwaySummary, Pathways, Scope,
};
use crate::enrich::BundledSets;
use crate::methods::Method;
use crate::robustness::RobustnessOptions;

/// What is kept between calls about one outcome.
#[derive(Default)]
pub struct State {
    pub pathways: Option<Pathways>,
    pub checks: Option<MethodChecks>,
}

impl State {
    /// What was done after the run, for a report's methods.
    pub fn method_sentences(&self) -> Vec<String> {
        let checks = self.checks.iter().map(MethodChecks::method_sentence);
        self.pathways.iter().map(Pathways::method_sentence).chain(checks).collect()
    }
}

calls!(
    impl Engine {
        pub fn fit_facts(&self, comparison: usize) -> Reply<Vec<FitFacts>> {
            Ok(self.outcome()?.fit_facts(comparison)?)
        }

        pub fn method_agreement(&self, scope: Scope) -> Reply<MethodAgreement> {
            Ok(self.calls(&scope)?.agreement())
        }

        pub fn pair_scatter(&self, scope: Scope, x: Method, y: Method, measure: PairMeasure) -> Reply<PairScatter> {
            Ok(self.calls(&scope)?.scatter([x, y], measure)?)
        }

        pub fn consensus_calls(&self, scope: Scope, least: usize, start: usize, end: usize) -> Reply<Vec<ConsensusCall>> {
            Ok(self.calls(&scope)?.consensus(least, start..end))
        }

        pub fn consensus_file(&self, scope: Scope, least: usize) -> Reply<Download> {
            let calls = self.calls(&scope)?;
            Download::of(TSV, |out| calls.write_consensus(least, out))
        }

        pub fn manhattan(&self, comparison: usize, column: Option<(Method, usize)>) -> Reply<Option<Manhattan>> {
            Ok(self.outcome()?.manhattan(comparison, column)?)
        }

        pub fn bundled_sets(&self) -> Reply<Vec<BundledSets>> {
            Ok(self.outcome()?.collections())
        }

        /// If it fails or is cancelled, the earlier pathways stay.
        pub fn test_pathways(&mut self, gmt: PageFile, question: PathwayQuestion) -> Reply<PathwaySummary> {
            let sets = self.session.read_sets(&*gmt.source(), &self.progress.part(0.05))?;
            let pathways = self.session.pathways(sets, &question, &self.progress.part(0.95))?;
            Ok(self.views.compare.pathways.insert(pathways).summary())
        }

        /// How many sets match `search`, and some of them.
        pub fn pathway_rows(&self, search: String, start: usize, end: usize) -> Reply<(usize, Vec<PathwayRow>)> {
            Ok(self.latest_pathways()?.rows(&search, start..end))
        }

        pub fn pathway_detail(&self, index: usize) -> Reply<PathwayDetail> {
            Ok(self.latest_pathways()?.detail(index)?)
        }

        pub fn pathways_file(&self) -> Reply<Download> {
            let pathways = self.latest_pathways()?;
            Download::of(TSV, |out| Pathways::write_tsv(std::slice::from_ref(pathways), out))
        }

        pub fn check_method(&mut self, comparison: usize, method: Method, options: Partial<RobustnessOptions>) -> Reply<&MethodChecks> {
            let checks = self.outcome()?.check_method(comparison, method, &options.0, &self.progress)?;
            Ok(self.views.compare.checks.insert(checks))
        }

        pub fn checked_hits(&self, start: usize, end: usize) -> Reply<Vec<&CheckedHit>> {
            Ok(self.latest_checks()?.hits.iter().take(end).skip(start).collect())
        }

        pub fn checks_file(&self) -> Reply<Download> {
            let checks = self.latest_checks()?;
            Download::of(TSV, |out| MethodChecks::write_tsv(std::slice::from_ref(checks), out))
        }

        pub fn checked_hits_file(&self) -> Reply<Download> {
            let checks = self.latest_checks()?;
            Download::of(TSV, |out| checks.write_hits(out))
        }
    }
);

impl Engine {
    fn calls(&self, scope: &Scope) -> Reply<Calls<'_>> {
        Ok(Calls::of_all(self.outcome()?, scope)?)
    }

    fn latest_pathways(&self) -> Reply<&Pathways> {
        self.views
            .compare
            .pathways
            .as_ref()
            .ok_or_else(|| Refusal::because("no gene sets have been tested yet"))
    }

    fn latest_checks(&self) -> Reply<&MethodChecks> {
        self.views.compare.checks.as_ref().ok_or_else(|| Refusal::because("no method has been checked yet"))
    }
}
