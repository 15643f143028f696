//! csSAM (Shen-Orr et al., 2010): a moderated difference of two regressions, judged by permuting the labels.

mod labelling;
mod null;
mod scores;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::labelling::Cohort;
use self::null::Null;
use self::scores::Scores;
use super::{About, MethodError};
use crate::notice::{Notice, count};
use crate::parallel;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::random::stream;
use crate::study::{Study, label_shuffler};

pub const ABOUT: About = About {
    name: "csSAM",
    summary: "The first method of its kind: a linear model in each of two groups, with an FDR from shuffled labels.",
    citation: "Shen-Orr et al. (2010), doi:10.1038/nmeth.1439",
    caveat: Some(
        "Its score favours highly expressed genes. P-values cannot fall below 1 / (permutations + 1), so rank genes \
         by FDR or by the size of the statistic.",
    ),
    numeric_phenotype: false,
    cost: 1.8,
    ..About::REGRESSION
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FdrRule {
    /// # Fine
    /// 10,000 thresholds, and the real labels count as one more permutation, so that no FDR is zero.
    Fine,
    /// # Coarse
    /// The package's 100 thresholds, which leave many genes tied.
    Coarse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Permutations
    /// How often the labels are shuffled. More give a steadier FDR and take longer.
    #[schemars(range(min = 20, max = 100_000))]
    pub permutations: u32,
    /// # Raise negative levels to zero
    /// Applies without covariates or pairs, and when the data have no negative value.
    pub non_negative: bool,
    /// # FDR thresholds
    /// How the permutations are turned into an FDR.
    #[schemars(extend("fault" = true))]
    pub fdr: FdrRule,
    /// # Seed
    /// The same seed gives the same permutations.
    pub seed: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { permutations: 200, non_negative: true, fdr: FdrRule::Fine, seed: 1 }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { fdr: FdrRule::Coarse, ..Self::default() }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let cohort = Cohort::new(study, options.non_negative)?;
    let shuffle = label_shuffler(&cohort.study);
    let shuffled = |index: usize| {
        shuffle(&mut stream(options.seed, "cssam", index))
            .into_iter()
            .map(|source| cohort.labels[source])
            .collect()
    };
    test(&cohort, options.fdr, options.permutations as usize, shuffled, progress)
}

/// [`run`] on given permutations, each saying which of the compared samples are in the tested group.
#[cfg(test)]
pub(crate) fn run_with_labels(
    study: &Study,
    options: &Options,
    permutations: &[Vec<bool>],
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let cohort = Cohort::new(study, options.non_negative)?;
    test(&cohort, options.fdr, permutations.len(), |index| permutations[index].clone(), progress)
}

fn test(
    cohort: &Cohort,
    rule: FdrRule,
    permutations: usize,
    labels: impl Fn(usize) -> Vec<bool> + Sync,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let types = cohort.study.cell_types.len();
    // The real labels cost about as much as five permutations.
    let each = 1.0 / (permutations + 5) as f64;
    let real = [cohort.labelling(&cohort.labels)?];
    let mut effects = scores::estimates(cohort, &real[0], &progress.part(3.0 * each))?;
    let mut scores = Scores::new(cohort, permutations);
    scores.fill(cohort, &real, &progress.part(2.0 * each))?;
    let pooled_errors = scores.errors_of_first();
    let mut nulls = parallel::map(0..types, |k| Null::new(&scores, k, rule));

    let mut unusable = 0;
    for first in (0..permutations).step_by(scores.capacity()) {
        let batch = first..permutations.min(first + scores.capacity());
        let labellings: Vec<_> =
            parallel::map(batch.clone(), |i| cohort.labelling(&labels(i))).into_iter().flatten().collect();
        unusable += batch.len() - labellings.len();
        scores.fill(cohort, &labellings, &progress.part(each * batch.len() as f64))?;
        parallel::for_each(nulls.iter_mut().enumerate(), |(k, null)| {
            (0..labellings.len())
                .filter(|&i| labellings[i].compares(k))
                .for_each(|i| null.add(&scores, i, k));
        });
    }

    for (k, null) in nulls.iter().enumerate().filter(|&(k, _)| real[0].compares(k)) {
        for (estimate, (statistic, p_value, fdr)) in
            effects.estimates[k..].iter_mut().step_by(types).zip(null.tests())
        {
            let status = if statistic.is_nan() { Status::NoVariance } else { estimate.status };
            *estimate = Estimate { statistic, p_value, fdr, status, ..*estimate };
        }
    }
    effects.extras.push(Extra::new(
        "pooled_se",
        "The error in the denominator of csSAM's score.",
        pooled_errors,
    ));
    if unusable > 0 {
        effects.notices.push(Notice::warning(format!(
            "csSAM left out {} of {permutations}, under which the cell types could not be told apart.",
            count(unusable, "permutation")
        )));
    }
    Ok(effects)
}
