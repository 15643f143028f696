//! Gene sets tested on one comparison: in the whole tissue, inside cells, and in each cell type.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use ts_rs::TS;

use super::{Gene, comparison_at, missing};
use crate::analysis::run::tissue_expression;
use crate::analysis::{AnalysisError, Comparison, Session, Timed};
use crate::enrich::{EnrichError, EnrichOptions, GeneSets, MatchedSets, SetAnswer, test_in_samples};
use crate::genes::needs_map;
use crate::io::Source;
use crate::linalg::Matrix;
use crate::methods::{Method, MethodOptions};
use crate::notice::Notice;
use crate::order::Order;
use crate::progress::Progress;
use crate::results::Effects;
use crate::study::DataKind;

const NO_GENES: &str = "gene sets need each site's genes; add the array's manifest from Illumina, or the Zhou lab's gene \
                        annotation of it, as one more file (--sites on the command line)";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PathwayQuestion {
    pub comparison: usize,
    /// Limits on a set's tested genes.
    pub min_size: u32,
    pub max_size: u32,
}

impl Default for PathwayQuestion {
    fn default() -> Self {
        Self { comparison: 0, min_size: 10, max_size: 2000 }
    }
}

pub struct Pathways {
    pub(super) sets: GeneSets,
    /// Without its fits.
    pub(super) comparison: Comparison,
    /// Each gene's name, and its rows' positions in the outcome's list.
    pub(super) genes: Vec<(String, Vec<usize>)>,
    /// The surest first.
    pub(super) answers: Vec<SetAnswer>,
    pub notices: Vec<Notice>,
    pub(super) seconds: f64,
}

impl From<EnrichError> for AnalysisError {
    fn from(error: EnrichError) -> Self {
        match error {
            EnrichError::Cancelled(cancelled) => cancelled.into(),
            EnrichError::Unsuitable(problem) => Self::Recipe(problem),
        }
    }
}

impl Session {
    pub fn read_sets(&self, gmt: &dyn Source, progress: &Progress) -> Result<GeneSets, AnalysisError> {
        Ok(GeneSets::read(gmt, &self.host.limits, progress)?)
    }

    /// Tests `sets` on the latest results.
    pub fn pathways(
        &self,
        sets: GeneSets,
        question: &PathwayQuestion,
        progress: &Progress,
    ) -> Result<Pathways, AnalysisError> {
        let outcome = self.outcome().ok_or_else(|| missing("genes to test"))?;
        let (comparison, tested) = (comparison_at(outcome, question.comparison)?, Gene::tested(outcome));
        let (matched, features) = self.matched(&sets, &tested, comparison.study.kind)?;
        let PathwayQuestion { min_size, max_size, .. } = *question;
        let options = EnrichOptions { min_size, max_size: Some(max_size), ..EnrichOptions::default() };
        let Timed { value: (mut answers, notices), seconds } = self.host.time(|| {
            let fit = fit_with_levels(comparison, &outcome.recipe.options, &progress.part(0.5))?;
            let levels = fit.as_deref().ok().map(levels);
            let (study, progress) = (&comparison.study, progress.part(0.5));
            let tissue = tissue_expression(study, &outcome.recipe);
            let mut found = test_in_samples(
                (study, &tissue),
                levels.as_ref(),
                (&matched, &features),
                &options,
                &progress,
            )?;
            let why = |reason| Notice::info(format!("Sets are tested in the whole tissue only. {reason}"));
            found.1.extend(fit.as_ref().err().map(why));
            Ok::<_, AnalysisError>(found)
        })?;
        // `min` passes over a missing value.
        let key = |answer: &SetAnswer| (answer.tissue.fdr.min(answer.within_fdr), answer.tissue.p_value);
        answers.order_by(|a, b| key(a).0.total_cmp(&key(b).0).then(key(a).1.total_cmp(&key(b).1)));
        let gene = |(name, rows): (&&str, &Vec<usize>)| {
            (name.to_string(), rows.iter().map(|&row| tested[row].listed).collect())
        };
        let genes = matched.genes.iter().zip(&features).map(gene).collect();
        let comparison = Comparison { fits: Vec::new(), ..comparison.clone() };
        Ok(Pathways { sets, comparison, genes, answers, notices, seconds })
    }

    /// The sets in terms of the genes' symbols, or else their ids; and each such gene's rows in the study.
    fn matched<'a>(
        &self,
        sets: &'a GeneSets,
        tested: &[Gene<'a>],
        kind: DataKind,
    ) -> Result<(MatchedSets<'a>, Vec<Vec<usize>>), AnalysisError> {
        let of_sets = || sets.genes.iter().map(String::as_str);
        let by = |names_of: &dyn Fn(Gene<'a>) -> Vec<&'a str>| {
            let mut rows = BTreeMap::<&str, Vec<usize>>::new();
            for (row, &gene) in tested.iter().enumerate() {
                names_of(gene).into_iter().for_each(|name| rows.entry(name).or_default().push(row));
            }
            let map =
                needs_map(rows.keys().copied(), of_sets()).then(|| self.needed_gene_map()).transpose()?;
            let matched = MatchedSets::new(sets, rows.keys().copied(), map)?;
            Ok::<_, AnalysisError>((matched, rows.into_values().collect()))
        };
        let by_ids = || by(&|gene| vec![gene.id]);
        let is_of_sites = kind == DataKind::Methylation;
        // A site can lie in several genes, or in none.
        let by_symbols = || match is_of_sites {
            true => by(&|gene| gene.symbol.iter().flat_map(|symbols| symbols.split(';')).collect()),
            false => by(&|gene| vec![gene.name()]),
        };
        if tested.iter().all(|gene| gene.symbol.is_none()) {
            return by_ids().map_err(|error| match error {
                AnalysisError::Recipe(_) if is_of_sites => AnalysisError::Recipe(NO_GENES.to_owned()),
                error => error,
            });
        }
        if !is_of_sites && needs_map(tested.iter().map(|gene| gene.name()), of_sets()) {
            let are_ids_alike = !needs_map(tested.iter().map(|gene| gene.id), of_sets());
            if let Some(Ok(found)) = are_ids_alike.then(by_ids) {
                return Ok(found);
            }
        }
        by_symbols()
            .or_else(|error| if error.is_interruption() { Err(error) } else { by_ids().map_err(|_| error) })
    }
}

/// Sift's fit, made now if the run had none; or why there can be none.
fn fit_with_levels<'a>(
    comparison: &'a Comparison,
    options: &MethodOptions,
    progress: &Progress,
) -> Result<Result<Cow<'a, Effects>, String>, AnalysisError> {
    let (study, method) = (&comparison.study, Method::ALL[0]);
    let obstacle = match study.cell_types.len() {
        1 => Some("Placing them takes a reference for this tissue, or its proportions.".to_owned()),
        _ if study.design.tested.len() > 1 => Some("To place them, compare two of the groups.".to_owned()),
        _ => method.obstacle(study),
    };
    let fit = match (obstacle, comparison.with_causes()) {
        (Some(obstacle), _) => Err(obstacle),
        (None, Some(effects)) => Ok(Cow::Borrowed(effects)),
        (None, None) => return Ok(Ok(Cow::Owned(method.run(study, options, progress)?))),
    };
    progress.advance(1.0)?;
    Ok(fit)
}

/// Each type's level is the mean of its two sides.
fn levels(effects: &Effects) -> Matrix {
    Matrix::from_fn(effects.genes(), effects.cell_types.len(), |gene, k| {
        let estimate = effects.get(gene, k);
        (0.5 * (estimate.mean_reference + estimate.mean_tested)).max(0.0)
    })
}
