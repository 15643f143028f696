//! Fits every gene under the learned priors, and gathers what is reported.

use super::cause::{self, Split};
use super::design::Design;
use super::fitter::Fitter;
use super::layout::Layout;
use super::link::Link::Logit;
use super::priors::Priors;
use super::programmes::Findings;
use super::report::{self, COLUMNS, FALSE_SIGN_RATE, Posterior};
use crate::linalg::vectors::Vectors;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::running_mean_fdr;
use crate::study::Study;

/// The FDR at which a row is a hit, for its status and its programme.
const HIT: f64 = 0.05;
const ANY_CHANGE: &str = "any_change";
const CHANGED_SHARE: &str = "changed_share";

#[derive(Clone, Copy, Default)]
struct Weighed {
    /// The log Bayes factor of some change against none.
    log_factor: f64,
    split: Split,
}

pub fn of_all_genes(
    study: &Study,
    layout: &Layout,
    priors: &Priors,
    progress: &Progress,
) -> Result<Effects, Cancelled> {
    let (posteriors, weighed) = weigh_genes(layout, priors, &|_| true, progress)?;
    let tested =
        || weighed.iter().map(|gene| gene.unwrap_or(Weighed { log_factor: f64::NAN, ..Weighed::default() }));
    let log_factors: Vec<f64> = tested().map(|gene| gene.log_factor).collect();
    let (none, changed_share) = report::chances_of_no_change(&log_factors);
    let mut effects = tabulate(study, layout, &posteriors, &weighed, &none);
    let meaning = "The chance that the gene changes in at least one cell type.";
    effects.gene_extras = vec![Extra::new(ANY_CHANGE, meaning, none.iter().map(|none| 1.0 - none).collect())];
    effects.scalars.push((CHANGED_SHARE.to_owned(), changed_share));

    let splits: Vec<Split> = tested().map(|gene| gene.split).collect();
    effects.causes = cause::causes(&splits, &log_factors, &none, changed_share, layout);
    let rows = effects.estimates.chunks_exact(layout.listed()).zip(&effects.causes);
    let is_hit: Vec<bool> =
        rows.map(|(rows, cause)| cause.within_fdr < HIT || rows.iter().any(|row| row.fdr < HIT)).collect();
    let findings = Findings { layout, posteriors: &posteriors, none: &none, is_hit: &is_hit };
    effects.programmes = findings.programmes(study.samples.len(), &mut effects.causes);
    Ok(effects)
}

/// Each gene's log Bayes factor in an earlier answer. None for a test of all groups, which has none.
pub fn log_factors_of(earlier: &Effects) -> Option<Vec<f64>> {
    let prior = Logit.apply(earlier.scalar(CHANGED_SHARE)?);
    Some(earlier.extra(ANY_CHANGE)?.iter().map(|&chance| Logit.apply(chance) - prior).collect())
}

/// The rows of only those genes whose `earlier` log Bayes factors are for a change. The others keep theirs.
pub fn of_likely_genes(
    study: &Study,
    layout: &Layout,
    priors: &Priors,
    earlier: &[f64],
    progress: &Progress,
) -> Result<Effects, Cancelled> {
    let (posteriors, weighed) = weigh_genes(layout, priors, &|gene| earlier[gene] > 0.0, progress)?;
    let log_factor = |(gene, &earlier): (&Verdict, &f64)| gene.map_or(earlier, |gene| gene.log_factor);
    let (none, _) =
        report::chances_of_no_change(&Vec::from_iter(weighed.iter().zip(earlier).map(log_factor)));
    Ok(tabulate(study, layout, &posteriors, &weighed, &none))
}

/// A gene as it was weighed, or why it was not.
type Verdict = Result<Weighed, Status>;

fn weigh_genes(
    layout: &Layout,
    priors: &Priors,
    is_wanted: &(dyn Fn(usize) -> bool + Sync),
    progress: &Progress,
) -> Result<(Vec<Posterior>, Vec<Verdict>), Cancelled> {
    let (genes, types, design) = (layout.expression.genes(), layout.types(), Design::new(layout, priors));
    let block = Fitter::block(genes, 256);
    let (mut posteriors, mut verdicts) = (Vec::new(), vec![Err(Status::Constant); genes]);
    parallel::extend(&mut posteriors, Posterior::default(), genes * types);
    let scratch = || (Fitter::new(Vectors::widest(), &design, block), Vec::new(), vec![0.0; 2 * types]);
    let blocks = posteriors.chunks_mut(block * types).zip(verdicts.chunks_mut(block)).enumerate();
    parallel::try_for_each(blocks, scratch, |(fitter, weights, slopes), (place, (posteriors, verdicts))| {
        let first = place * block;
        fitter.answer(
            (first..first + verdicts.len()).filter(|&gene| is_wanted(gene)),
            &mut |gene, search| {
                let i = gene.index - first;
                let log_factor = report::summarise(gene, search, weights, &mut posteriors[i * types..]);
                let weighed = Weighed { log_factor, split: Split::of(gene, search, weights, slopes) };
                verdicts[i] = if log_factor.is_finite() { Ok(weighed) } else { Err(Status::NotConverged) };
            },
        );
        progress.advance(verdicts.len() as f64 / genes as f64)
    })?;
    Ok((posteriors, verdicts))
}

fn tabulate(
    study: &Study,
    layout: &Layout,
    posteriors: &[Posterior],
    verdicts: &[Verdict],
    none: &[f64],
) -> Effects {
    const BLOCK: usize = 4096;
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let mut columns = COLUMNS.map(|_| Vec::new());
    columns.iter_mut().for_each(|column| parallel::extend(column, f64::NAN, effects.estimates.len()));
    let mut column_blocks = columns.each_mut().map(|column| column.chunks_mut(BLOCK));
    let blocks = effects.estimates.chunks_mut(BLOCK).enumerate().map(|(block, estimates)| {
        (block * BLOCK, estimates, column_blocks.each_mut().map(|blocks| blocks.next().unwrap_or_default()))
    });
    parallel::for_each(blocks, |(first, estimates, mut columns)| {
        for (i, estimate) in estimates.iter_mut().enumerate() {
            let (gene, k) = ((first + i) / layout.listed(), (first + i) % layout.listed());
            match verdicts[gene] {
                _ if !layout.testable.contains(&k) => *estimate = Estimate::untested(Status::CellTypeAbsent),
                Err(status) => *estimate = Estimate::untested(status),
                Ok(_) => {
                    let row = posteriors[gene * layout.types() + k].row(none[gene], layout);
                    *estimate = row.estimate;
                    columns.iter_mut().zip(row.extras).for_each(|(column, value)| column[i] = value);
                }
            }
        }
    });
    effects.set_fdr(&columns[FALSE_SIGN_RATE], running_mean_fdr);
    let borrowed = effects
        .estimates
        .iter_mut()
        .filter(|row| row.status == Status::Ok && row.fdr < HIT && row.p_value > HIT);
    borrowed.for_each(|row| row.status = Status::Borrowed);
    effects.extras = COLUMNS
        .iter()
        .zip(columns)
        .map(|((name, meaning), values)| Extra::new(name, meaning, values))
        .collect();
    effects
}
