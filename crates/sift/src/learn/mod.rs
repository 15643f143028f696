//! Learns the priors from a spread of the genes (empirical Bayes).

mod balance;
mod chance;
mod changes;
mod factors;
mod levels;
mod proportions;
mod unlisted;
mod unseen;

use super::Options;
use super::design::Design;
use super::fitter::{Fitter, Step};
use super::gene::{Fit, Gene};
use super::layout::Layout;
use super::priors::Priors;
use super::search::Search;
use crate::linalg::simd::dot;
use crate::linalg::vectors::Vectors;
use crate::order::Order;
use crate::parallel::{self, fill_blocks};
use crate::progress::{Cancelled, Progress};
use crate::stats::{mean, variance, varies};

/// Enough to know every prior far better than any one gene is known.
pub const GENES: usize = 3000;
/// The early rounds, which only have to come near, use this many.
const FIRST_GENES: usize = 600;

/// Learns the priors, and refines the layout's proportions if the genes clearly know them better.
pub fn learn(layout: &mut Layout, options: &Options, progress: &Progress) -> Result<Priors, Cancelled> {
    let (genes, levels) = spread_of_genes(layout, progress)?;
    if genes.is_empty() {
        return progress.advance(1.0).map(|()| Priors::vague(layout, 0.0, 1.0));
    }
    let level_variance = if levels.len() > 1 { variance(&levels) } else { 1.0 };
    let start = Priors::vague(layout, mean(&levels), level_variance);
    let fits = genes.iter().map(|&gene| (gene, Fit::default())).collect();
    let (few, all) = (genes.len().min(FIRST_GENES), genes.len());
    let least_contrast =
        layout.reference.as_ref().map_or(0.0, |reference| reference.typical_contrast(&genes));
    let mut learner =
        Learner { layout, priors: start.clone(), start, fits, least_contrast, last_step: Default::default() };

    // A second pass for an unlisted cell type is not known beforehand, so it does not move the progress bar.
    let early = progress.part(if learner.layout.unlisted.is_some() { 0.0 } else { 0.3 });
    for rounds in [3, 2] {
        learner.learn_levels(few, rounds, &early.part(0.15))?;
        learner.balance(few, progress)?;
    }
    learner.learn_levels(all, 1, &early.part(0.7))?;
    if options.hidden_factors
        && let Some(markers) = learner.learn_hidden_factors(options.refine_proportions, progress)?
    {
        unlisted::add(layout, markers);
        return learn(layout, options, progress);
    }
    progress.advance(0.1)?;
    learner.learn_changes(few, 5, &progress.part(0.2))?;
    learner.learn_changes(all, 1, &progress.part(0.4))?;
    Ok(learner.priors)
}

/// Genes evenly spaced in order of their mean, which the order of the file cannot alter, and their levels.
/// The first [`FIRST_GENES`] are evenly spaced too.
fn spread_of_genes(layout: &Layout, progress: &Progress) -> Result<(Vec<usize>, Vec<f64>), Cancelled> {
    let expression = &layout.expression;
    let mut keys = vec![(0.0, 0.0, 0); expression.genes()];
    let scratch = || vec![0.0; layout.samples()];
    fill_blocks(&mut keys, 1, 1024, &progress.part(0.0), scratch, |values, genes, keys| {
        for (gene, key) in genes.zip(keys) {
            values.resize(layout.samples(), 0.0);
            expression.read(gene, values);
            values.retain(|value| !value.is_nan());
            // Rounded, so that equal means stay equal in any order of summing.
            *key = (
                f64::from(mean(values) as f32),
                if varies(values) { dot(values, values) } else { 0.0 },
                gene,
            );
        }
    })?;
    keys.retain(|key| key.1 > 0.0);
    keys.order_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let count = keys.len().min(GENES);
    let mut ranks: Vec<usize> = (0..count).collect();
    ranks.order_by_key(|rank| rank * FIRST_GENES % count >= FIRST_GENES);
    let chosen = ranks.iter().map(|&i| keys[((i as f64 + 0.5) * keys.len() as f64 / count as f64) as usize]);
    Ok(chosen.map(|(mean, _, gene)| (gene, layout.link.apply(layout.link.confine(mean)))).unzip())
}

struct Learner<'a> {
    layout: &'a mut Layout,
    start: Priors,
    priors: Priors,
    /// The genes learned from, each with its fit so far.
    fits: Vec<(usize, Fit)>,
    /// The least variance between the cell types' levels of a gene with no reference. Few samples or rough proportions
    /// cannot show how far they differ, and would make them alike.
    least_contrast: f64,
    /// On the priors of changes.
    last_step: [f64; changes::PARAMETERS],
}

impl Learner<'_> {
    /// Takes a `step` with the first `genes` genes and `visit`s them. Returns what each block gathered, in order.
    fn gather<T: Send>(
        &mut self,
        genes: usize,
        step: Step,
        progress: &Progress,
        empty: impl Fn(&Design) -> T + Sync + Send,
        visit: impl Fn(&Gene, &Search, &mut T) + Sync + Send,
    ) -> Result<Vec<T>, Cancelled> {
        let design = Design::new(self.layout, &self.priors);
        let block = Fitter::block(genes, 32);
        let scratch = || Fitter::new(Vectors::widest(), &design, block);
        parallel::try_map(self.fits[..genes].chunks_mut(block), scratch, |fitter, fits| {
            let mut gathered = empty(&design);
            fitter.revisit(fits, step, &mut |gene, search| visit(gene, search, &mut gathered));
            progress.advance(fits.len() as f64 / genes as f64).map(|()| gathered)
        })
    }

    /// Returns the markers of an unlisted cell type, if there is one.
    ///
    /// Whether these rounds are needed is not known beforehand, so they do not move the progress bar.
    fn learn_hidden_factors(
        &mut self,
        mend: bool,
        progress: &Progress,
    ) -> Result<Option<Vec<usize>>, Cancelled> {
        let (all, progress) = (self.fits.len(), &progress.part(0.0));
        let adjust = |learner: &mut Self| {
            let (residuals, found) = learner.find_factors(progress)?;
            if learner.priors.factors.count() > 0 {
                learner.learn_levels(all, 1, progress)?;
                learner.balance(all.min(2 * FIRST_GENES), progress)?;
                learner.learn_levels(all, 1, progress)?;
            }
            Ok(unlisted::markers(learner.layout, &found, &residuals).filter(|_| mend))
        };
        let markers = adjust(self)?;
        if mend && self.priors.factors.count() > 0 && self.refine_proportions(progress)? {
            adjust(self)
        } else {
            Ok(markers)
        }
    }
}
