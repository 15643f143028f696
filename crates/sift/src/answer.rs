//! Fits every gene under the learned priors, and gathers what is reported.

use super::cause::{self, Split};
use super::design::Design;
use super::fitter::Fitter;
use super::layout::Layout;
use super::link::Link::Logit;
use super::priors::Priors;
use super::programmes::{Findings, Leading};
use super::report::{self, COLUMNS, FALSE_SIGN_RATE, Posterior};
use crate::linalg::vectors::Vectors;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::running_mean_fdr;
use crate::study::Study;

/// The FDR at which a row is a hit, for its status and its programme.
pub const HIT: f64 = 0.05;
const ANY_CHANGE: &str = "any_change";
const CHANGED_SHARE: &str = "changed_share";
const LEADING: &str = "leading_programme_genes";
/// A gene with less chance of changing with the leading programme is not fitted again for its place.
const LEAST_FOLLOWING: f64 = 0.05;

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
    let mut all = Weighings::new(layout);
    all.weigh(layout, priors, &|_| true, None, progress)?;
    let mut log_factors =
        Vec::from_iter(all.verdicts.iter().map(|gene| gene.map_or(f64::NAN, |gene| gene.log_factor)));
    let (mut none, changed_share) = report::chances_of_no_change(&log_factors);
    let samples = study.samples.len();
    let findings = Findings { layout, priors, posteriors: &all.posteriors, none: &none };
    let leading = findings.leading(samples, changed_share);
    if let Some(leading) = &leading {
        let follows = |gene: usize| leading.chance(gene) > LEAST_FOLLOWING;
        all.weigh(layout, priors, &follows, Some(leading), &progress.part(0.0))?;
        none = (0..none.len()).map(|gene| leading.no_change(gene)).collect();
        log_factors.iter_mut().enumerate().for_each(|(gene, log_factor)| *log_factor += leading.lift(gene));
    }
    let mut effects = tabulate(study, layout, &all, &none);
    let meaning = "The chance that the gene changes in at least one cell type.";
    effects.gene_extras = vec![Extra::new(ANY_CHANGE, meaning, none.iter().map(|none| 1.0 - none).collect())];
    effects.scalars.push((CHANGED_SHARE.to_owned(), changed_share));

    let splits = Vec::from_iter(all.verdicts.iter().map(|gene| gene.unwrap_or_default().split));
    effects.causes = cause::causes(&splits, &log_factors, &none, changed_share, layout);
    let rows = effects.estimates.chunks_exact(layout.listed()).zip(&effects.causes);
    let is_hit: Vec<bool> =
        rows.map(|(rows, cause)| cause.within_fdr < HIT || rows.iter().any(|row| row.fdr < HIT)).collect();
    let leading = leading.map(|leading| leading.programme);
    effects.scalars.extend(leading.iter().map(|leading| (LEADING.to_owned(), leading.genes.len() as f64)));
    let findings = Findings { layout, priors, posteriors: &all.posteriors, none: &none };
    effects.programmes = findings.programmes(samples, &is_hit, leading, &mut effects.causes);
    Ok(effects)
}

/// Each gene's log Bayes factor in an earlier answer. None for a test of all groups, which has none, and where
/// a leading programme made them depend on one another.
pub fn log_factors_of(earlier: &Effects) -> Option<Vec<f64>> {
    if earlier.scalar(LEADING).is_some() {
        return None;
    }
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
    let mut likely = Weighings::new(layout);
    likely.weigh(layout, priors, &|gene| earlier[gene] > 0.0, None, progress)?;
    let log_factor = |(gene, &earlier): (&Verdict, &f64)| gene.map_or(earlier, |gene| gene.log_factor);
    let (none, _) =
        report::chances_of_no_change(&Vec::from_iter(likely.verdicts.iter().zip(earlier).map(log_factor)));
    Ok(tabulate(study, layout, &likely, &none))
}

/// A gene as it was weighed, or why it was not.
type Verdict = Result<Weighed, Status>;

struct Weighings {
    /// For each gene, those of its cell types.
    posteriors: Vec<Posterior>,
    verdicts: Vec<Verdict>,
}

impl Weighings {
    fn new(layout: &Layout) -> Self {
        let (genes, mut posteriors) = (layout.expression.genes(), Vec::new());
        parallel::extend(&mut posteriors, Posterior::default(), genes * layout.types());
        Self { posteriors, verdicts: vec![Err(Status::Constant); genes] }
    }

    fn weigh(
        &mut self,
        layout: &Layout,
        priors: &Priors,
        is_wanted: &(dyn Fn(usize) -> bool + Sync),
        leading: Option<&Leading>,
        progress: &Progress,
    ) -> Result<(), Cancelled> {
        let (genes, types, design) = (self.verdicts.len(), layout.types(), Design::new(layout, priors));
        let block = Fitter::block(genes, 256);
        let scratch = || (Fitter::new(Vectors::widest(), &design, block), Vec::new(), vec![0.0; 2 * types]);
        let blocks =
            self.posteriors.chunks_mut(block * types).zip(self.verdicts.chunks_mut(block)).enumerate();
        parallel::try_for_each(
            blocks,
            scratch,
            |(fitter, weights, slopes), (place, (posteriors, verdicts))| {
                let first = place * block;
                let wanted = (first..first + verdicts.len()).filter(|&gene| is_wanted(gene));
                fitter.answer(wanted, &mut |gene, search| {
                    let (i, log_factor) = (gene.index - first, report::weigh(gene, search, weights));
                    if let Some(leading) = leading {
                        leading.place(gene.index, &search.candidates, weights);
                    }
                    for &k in &layout.testable {
                        posteriors[i * types + k] = Posterior::of(k, gene, search, weights);
                    }
                    let weighed = Weighed { log_factor, split: Split::of(gene, search, weights, slopes) };
                    verdicts[i] =
                        if log_factor.is_finite() { Ok(weighed) } else { Err(Status::NotConverged) };
                });
                progress.advance(verdicts.len() as f64 / genes as f64)
            },
        )
    }
}

fn tabulate(
    study: &Study,
    layout: &Layout,
    Weighings { posteriors, verdicts }: &Weighings,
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
