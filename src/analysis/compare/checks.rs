//! Both checks of one method on the user's own data, with a verdict for each cell type.

use std::io::{self, Write};

use serde::Serialize;
use ts_rs::TS;

use super::{Gene, comparison_at, fit_of};
use crate::analysis::{AnalysisError, Outcome};
use crate::io::TsvLines;
use crate::methods::{Method, MethodError};
use crate::notice::Notice;
use crate::order::Order;
use crate::progress::Progress;
use crate::robustness::{
    ChanceCalls, Finished, HitSurvival, RobustnessOptions, StableHits, chance_calls, perturb_proportions,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CheckVerdict {
    NoHits,
    TooFewRuns,
    Sound,
    Mixed,
    Doubtful,
}

impl CheckVerdict {
    pub fn of_shuffles(calls: &ChanceCalls) -> Self {
        let share = calls.mean / f64::from(calls.real);
        let often_matched = calls.as_many as usize * 20 > calls.shuffled.len();
        match calls.real {
            0 => Self::NoHits,
            _ if often_matched || share >= 0.5 => Self::Doubtful,
            _ if share > 0.1 => Self::Mixed,
            _ => Self::Sound,
        }
    }

    pub fn of_survival(hits: &StableHits) -> Self {
        match f64::from(hits.stable) / f64::from(hits.hits) {
            0.8.. => Self::Sound,
            0.5.. => Self::Mixed,
            0.0.. => Self::Doubtful,
            _ => Self::NoHits,
        }
    }

    /// Withholds the verdict if it rests on fewer than five runs, in which one run is more than its margins.
    fn after(self, runs: u32) -> Self {
        if runs < 5 && self != Self::NoHits { Self::TooFewRuns } else { self }
    }

    /// The word used in files.
    fn code(self) -> &'static str {
        match self {
            Self::NoHits => "no_hits",
            Self::TooFewRuns => "too_few_runs",
            Self::Sound => "sound",
            Self::Mixed => "mixed",
            Self::Doubtful => "doubtful",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct MethodChecks {
    pub method: Method,
    pub comparison: String,
    pub options: RobustnessOptions,
    /// For each cell type; empty if that check could not be made, as a notice then says.
    pub shuffles: Vec<(ChanceCalls, CheckVerdict)>,
    pub survival: Vec<(StableHits, CheckVerdict)>,
    pub notices: Vec<Notice>,
    /// False if the labels were shuffled instead.
    pub keeps_mix: bool,
    /// Least stable first.
    #[serde(skip)]
    pub hits: Vec<CheckedHit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct CheckedHit {
    /// A position in the outcome's list of genes.
    pub gene: usize,
    pub id: String,
    pub name: String,
    pub cell_type: String,
    pub fdr: f64,
    /// The share of the runs with perturbed proportions in which it remains a hit.
    pub survival: f64,
}

impl Outcome {
    /// Draws data without changes and perturbs the proportions, each `options.runs` times. It fails only if neither can be done.
    pub fn check_method(
        &self,
        comparison: usize,
        method: Method,
        options: &RobustnessOptions,
        progress: &Progress,
    ) -> Result<MethodChecks, AnalysisError> {
        crate::options::check(options).map_err(|error| AnalysisError::Recipe(error.to_string()))?;
        let comparison = comparison_at(self, comparison)?;
        let effects = &*fit_of(comparison, method)?.effects;
        let run = Finished { study: &comparison.study, method, options: &self.recipe.options, effects };
        let mut checks = MethodChecks {
            method,
            comparison: comparison.label.clone(),
            options: options.clone(),
            shuffles: Vec::new(),
            survival: Vec::new(),
            notices: Vec::new(),
            keeps_mix: false,
            hits: Vec::new(),
        };

        progress.stage("Counting hits by chance");
        match chance_calls(run, options, &progress.part(0.5)) {
            Ok(check) => {
                checks.note_lost_runs(check.runs, "draws without changes");
                checks.keeps_mix = check.keeps_mix;
                checks.notices.extend((!check.keeps_mix).then(|| {
                    Notice::info(
                        "This study's mix could not be modelled, so its labels were shuffled. That cannot reveal false \
                         hits which a shift in the mix causes.",
                    )
                }));
                let judged =
                    |calls: &ChanceCalls| (calls.clone(), CheckVerdict::of_shuffles(calls).after(check.runs));
                checks.shuffles = check.cell_types.iter().map(judged).collect();
            }
            Err(error) => checks.note_refusal(error, "Hits by chance were not counted")?,
        }

        progress.stage("Perturbing the proportions");
        match perturb_proportions(run, options, &progress.part(0.5)) {
            Ok(check) => {
                checks.note_lost_runs(check.runs, "sets of perturbed proportions");
                let judged =
                    |hits: &StableHits| (hits.clone(), CheckVerdict::of_survival(hits).after(check.runs));
                checks.survival = check.cell_types.iter().map(judged).collect();
                checks.hits = self.named_hits(run, &check.hits);
            }
            Err(error) if checks.shuffles.is_empty() => return Err(error.into()),
            Err(error) => checks.note_refusal(error, "The proportions were not perturbed")?,
        }
        Ok(checks)
    }

    fn named_hits(&self, run: Finished, hits: &[HitSurvival]) -> Vec<CheckedHit> {
        let genes = Gene::tested(self);
        let named = |&HitSurvival { gene, cell_type, share }: &HitSurvival| CheckedHit {
            gene: genes[gene].listed,
            id: genes[gene].id.to_owned(),
            name: genes[gene].name().to_owned(),
            cell_type: run.effects.cell_types[cell_type].clone(),
            fdr: run.effects.get(gene, cell_type).fdr,
            survival: share,
        };
        let mut hits = Vec::from_iter(hits.iter().map(named));
        hits.order_by(|a, b| {
            let by_labels = || (&a.id, &a.cell_type).cmp(&(&b.id, &b.cell_type));
            a.survival.total_cmp(&b.survival).then(a.fdr.total_cmp(&b.fdr)).then_with(by_labels)
        });
        hits
    }
}

impl MethodChecks {
    /// For a report's methods.
    pub fn method_sentence(&self) -> String {
        let chance = match self.keeps_mix {
            true => {
                "data drawn from the fit without the tested variable (a wild bootstrap that keeps the mix)"
            }
            false => "shuffled labels",
        };
        let error =
            format!("proportions given log-normal errors of {:.0}%", 100.0 * self.options.proportion_error);
        let made = [(&self.shuffles.len(), chance), (&self.survival.len(), &error)];
        let made = made.into_iter().filter(|&(&cell_types, _)| cell_types > 0).map(|(_, words)| words);
        let (name, runs) = (self.method.about().name, self.options.runs);
        let made = Vec::from_iter(made).join(", and with ");
        format!("As a check for {}, {name} was repeated {runs} times with {made}.", self.comparison)
    }

    fn note_lost_runs(&mut self, served: u32, what: &str) {
        let (name, runs) = (self.method.about().name, self.options.runs);
        if served < runs {
            self.notices.push(Notice::info(format!("{name} could serve {served} of the {runs} {what}.")));
        }
    }

    fn note_refusal(&mut self, error: MethodError, lead: &str) -> Result<(), AnalysisError> {
        if matches!(error, MethodError::Cancelled(_)) {
            return Err(error.into());
        }
        self.notices.push(Notice::warning(format!("{lead}: {error}.")));
        Ok(())
    }

    /// One table of any number of checks, with a row for each cell type.
    pub fn write_tsv(all: &[Self], out: &mut dyn Write) -> io::Result<()> {
        let mut lines = TsvLines::default();
        lines.texts([
            "method",
            "comparison",
            "cell_type",
            "hits",
            "shuffles",
            "shuffled_mean",
            "shuffled_most",
        ]);
        lines.texts(["shuffles_with_as_many", "shuffle_verdict", "stable_hits", "stability_verdict"]).end();
        for checks in all {
            for k in 0..checks.shuffles.len().max(checks.survival.len()) {
                checks.write_row(k, &mut lines);
            }
        }
        lines.write(out)
    }

    fn write_row(&self, k: usize, lines: &mut TsvLines) {
        let (cell_type, hits) = match self.shuffles.get(k) {
            Some((calls, _)) => (&calls.cell_type, calls.real),
            None => (&self.survival[k].0.cell_type, self.survival[k].0.hits),
        };
        lines.text(self.method.id()).text(&self.comparison).text(cell_type).number(hits.into());
        match self.shuffles.get(k) {
            Some((ChanceCalls { shuffled, mean, as_many, .. }, verdict)) => {
                let most = shuffled.iter().copied().max().unwrap_or(0);
                lines
                    .numbers([shuffled.len() as f64, *mean, most.into(), (*as_many).into()])
                    .text(verdict.code())
            }
            None => lines.texts(["NA"; 5]),
        };
        match self.survival.get(k) {
            Some((hits, verdict)) => lines.number(hits.stable.into()).text(verdict.code()),
            None => lines.texts(["NA"; 2]),
        }
        .end();
    }

    /// A row for each hit.
    pub fn write_hits(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = TsvLines::default();
        lines.texts(["gene", "name", "cell_type", "fdr", "survival"]).end();
        for hit in &self.hits {
            lines.texts([&hit.id, &hit.name, &hit.cell_type]).numbers([hit.fdr, hit.survival]).end();
            lines.write_if_long(out)?;
        }
        lines.write(out)
    }
}
