//! Sift: an empirical Bayes model of which cell types each gene changes in. See `docs/methods/sift.md`.

mod gene;
mod layout;
mod learn;
mod link;
mod lobes;
mod mode;
mod noise;
mod overall;
mod patterns;
mod priors;
mod quadratic;
mod report;
mod search;
mod subjects;

use cellsift_math::{linalg, order, parallel, progress, stats};
use cellsift_model::{about, notice, results, study};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::gene::Gene;
use self::layout::Layout;
use self::priors::Priors;
use self::report::Posterior;
use self::search::Search;
use crate::about::{About, MethodError};
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::running_mean_fdr;
use crate::study::{CovariateRole, MixtureModel, Study};

pub const ABOUT: About = About {
    name: "Sift",
    summary: "Learns from all genes how noisy each cell type is and how genes tend to change, and allows for \
              outlying samples and hidden factors.",
    citation: "cellsift's own method, described in docs/methods/sift.md",
    caveat: Some(
        "Fold changes are shrunk towards zero by how doubtful they are. The FDR comes from the false sign \
         rates, not from the p-values.",
    ),
    overall_test: true,
    repeated: true,
    max_cell_types: 25,
    cost: 3.0,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Adjust for hidden factors
    /// Finds what moves many genes together, such as an unrecorded batch or error in the proportions, and
    /// allows for it. Without this, real studies give many false calls.
    pub hidden_factors: bool,
    /// # Mend the proportions
    /// When the hidden factors turn out to be error in the proportions, corrects the proportions from the genes.
    pub refine_proportions: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { hidden_factors: true, refine_proportions: true }
    }
}

impl Options {
    /// Sift has no other published form.
    pub fn published() -> Self {
        Self::default()
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    // Priors would give an answer to a design that the data cannot support, so it is refused here.
    MixtureModel::new(
        &Study { design: study.design.without_subjects(), ..study.clone() },
        CovariateRole::Shared,
    )?;
    match &study.design.groups {
        Some(groups) if groups.tested.is_none() => overall::test(study, groups, options, progress),
        _ => compare(study, options, progress),
    }
}

/// Learning the priors takes about as long as fitting this many more genes.
pub fn learning_work(genes: f64) -> f64 {
    4.0 * genes.min(learn::GENES as f64)
}

/// Compares two groups, or the two ends of a numeric phenotype.
fn compare(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    let mut layout = Layout::new(study)?;
    if layout.testable.is_empty() {
        let estimates = vec![Estimate::untested(Status::CellTypeAbsent); study.genes() * layout.types()];
        progress.advance(1.0)?;
        return Ok(Effects { estimates, ..Effects::empty(0, &study.cell_types) });
    }
    let learning = learning_work(study.genes() as f64);
    let learning = learning / (learning + study.genes() as f64);
    let priors = learn::learn(&mut layout, options, &progress.part(learning))?;
    let (posteriors, verdicts) = weigh_genes(&layout, &priors, &progress.part(1.0 - learning))?;
    let mut effects = tabulate(study, &layout, &posteriors, &verdicts);
    describe_fit(study, &layout, &priors, &mut effects);
    Ok(effects)
}

/// A gene's log Bayes factor of some change against none, or why it has none.
type Verdict = Result<f64, Status>;

fn weigh_genes(
    layout: &Layout,
    priors: &Priors,
    progress: &Progress,
) -> Result<(Vec<Posterior>, Vec<Verdict>), Cancelled> {
    const BLOCK: usize = 32;
    let (genes, types) = (layout.expression.genes(), layout.types());
    let (mut posteriors, mut verdicts) = (vec![Posterior::default(); genes * types], vec![Ok(0.0); genes]);
    let scratch = || (Gene::new(layout, priors), Search::new(layout), Vec::new());
    let blocks = posteriors.chunks_mut(BLOCK * types).zip(verdicts.chunks_mut(BLOCK)).enumerate();
    parallel::try_for_each(blocks, scratch, |(gene, search, weights), (block, (posteriors, verdicts))| {
        for (i, (out, verdict)) in posteriors.chunks_exact_mut(types).zip(&mut *verdicts).enumerate() {
            *verdict = if gene.start(block * BLOCK + i) {
                gene.converge();
                search.run(gene);
                let factor = report::summarise(search, layout, priors, weights, out);
                if factor.is_finite() { Ok(factor) } else { Err(Status::NotConverged) }
            } else {
                Err(Status::Constant)
            };
        }
        progress.advance(verdicts.len() as f64 / genes as f64)
    })?;
    Ok((posteriors, verdicts))
}

fn tabulate(study: &Study, layout: &Layout, posteriors: &[Posterior], verdicts: &[Verdict]) -> Effects {
    const BLOCK: usize = 4096;
    let log_factors: Vec<f64> = verdicts.iter().map(|verdict| verdict.unwrap_or(f64::NAN)).collect();
    let (none, changed_share) = report::chances_of_no_change(&log_factors);
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let mut columns = [(); 4].map(|()| vec![f64::NAN; posteriors.len()]);
    let mut column_blocks = columns.each_mut().map(|column| column.chunks_mut(BLOCK));
    let blocks = effects.estimates.chunks_mut(BLOCK).enumerate().map(|(block, estimates)| {
        (block * BLOCK, estimates, column_blocks.each_mut().map(|blocks| blocks.next().unwrap_or_default()))
    });
    parallel::for_each(blocks, |(first, estimates, [lower, upper, false_sign, ambiguous])| {
        for (i, estimate) in estimates.iter_mut().enumerate() {
            let (gene, k) = ((first + i) / layout.types(), (first + i) % layout.types());
            match verdicts[gene] {
                _ if !layout.testable.contains(&k) => *estimate = Estimate::untested(Status::CellTypeAbsent),
                Err(status) => *estimate = Estimate::untested(status),
                Ok(_) => {
                    let row = posteriors[first + i].row(none[gene], layout);
                    (*estimate, [lower[i], upper[i]]) = (row.estimate, row.fold_interval);
                    (false_sign[i], ambiguous[i]) = (row.false_sign_rate, row.ambiguous_with);
                }
            }
        }
    });
    let [lower, upper, false_sign, ambiguous] = columns;
    effects.set_fdr(&false_sign, running_mean_fdr);
    effects.extras = vec![
        Extra::new(
            "log2_fold_change_lower",
            "The lower end of the 95% interval of the log2 fold change.",
            lower,
        ),
        Extra::new(
            "log2_fold_change_upper",
            "The upper end of the 95% interval of the log2 fold change.",
            upper,
        ),
        Extra::new(
            "false_sign_rate",
            "The chance that the gene does not change this way in this cell type.",
            false_sign,
        ),
        Extra::new(
            "ambiguous_with",
            "The cell type that may have changed instead, counting from 0.",
            ambiguous,
        ),
    ];
    let meaning = "The chance that the gene changes in at least one cell type.";
    effects.gene_extras =
        vec![Extra::new("any_change", meaning, none.iter().map(|none| 1.0 - none).collect())];
    effects.scalars.push(("changed_share".to_owned(), changed_share));
    effects
}

/// Tells the user what was allowed for.
fn describe_fit(study: &Study, layout: &Layout, priors: &Priors, effects: &mut Effects) {
    const NOISY: f64 = 3.0;
    let factors = priors.factors.rows();
    effects.scalars.push(("hidden_factors".to_owned(), factors as f64));
    effects
        .scalars
        .push(("largest_inflation".to_owned(), priors.inflation.iter().copied().fold(1.0, f64::max)));
    if !layout.subjects.is_empty() {
        effects.scalars.push(("subject_share".to_owned(), priors.subject_share.0));
    }
    if layout.refined {
        let mut proportions = study.proportions.clone();
        for (i, &sample) in layout.members.iter().enumerate() {
            let total: f64 = layout.proportions.column(i).sum();
            proportions
                .row_mut(sample)
                .iter_mut()
                .zip(layout.proportions.column(i))
                .for_each(|(to, p)| *to = p / total);
        }
        effects.proportions = Some(proportions);
        effects.notices.push(Notice::info(
            "Sift found error in the proportions, and mended them from the unchanged genes.",
        ));
    }
    if factors > 0 {
        let factors = count(factors, "hidden factor");
        effects
            .notices
            .push(Notice::info(format!("Sift found and adjusted for {factors} that many genes share.")));
    }
    let noisy = layout.members.iter().zip(&priors.sample_noise).filter(|&(_, &noise)| noise > NOISY);
    let mut noisy: Vec<&String> = noisy.map(|(&sample, _)| &study.samples[sample]).collect();
    noisy.order_by(Ord::cmp);
    if !noisy.is_empty() {
        effects.notices.push(Notice::info(format!(
            "Sift gave less weight to {}, with over {NOISY} times the usual variance: {}.",
            count(noisy.len(), "sample"),
            list(noisy)
        )));
    }
}
