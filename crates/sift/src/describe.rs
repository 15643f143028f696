//! Tells the user what was allowed for.

use super::layout::Layout;
use super::priors::Priors;
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::results::Effects;
use crate::study::Study;

/// A sample is named if it has this many times the usual variance.
const NOISY: f64 = 3.0;
/// Less trust in places than this is worth a word.
const DOUBTED: f64 = 0.95;

pub fn fit(study: &Study, layout: &Layout, priors: &Priors, effects: &mut Effects) {
    let mut scalar = |name: &str, value: f64| effects.scalars.push((name.to_owned(), value));
    scalar("hidden_factors", priors.factors.count() as f64);
    scalar("largest_inflation", priors.inflation.iter().copied().fold(1.0, f64::max));
    if layout.reference.is_some() {
        scalar("reference_trust", priors.baselines[1].trust);
    }
    if !layout.subjects.is_empty() {
        scalar("subject_share", priors.subject_share.0);
    }
    if layout.refined {
        let mut proportions = study.proportions.clone();
        for (i, &sample) in layout.members.iter().enumerate() {
            let listed = || layout.proportions.column(i).take(layout.listed());
            let total: f64 = listed().sum();
            proportions.row_mut(sample).iter_mut().zip(listed()).for_each(|(to, p)| *to = p / total);
        }
        effects.proportions = Some(proportions);
    }
    effects.notices = notices(study, layout, priors, effects);
}

fn notices(study: &Study, layout: &Layout, priors: &Priors, effects: &Effects) -> Vec<Notice> {
    let mut notices = Vec::new();
    if let Some(markers) = &layout.unlisted {
        let names = markers.iter().take(5).map(|&gene| layout.expression.gene_name(gene));
        notices.push(Notice::warning(format!(
            "A cell type seems to be missing from the proportions; its genes include {}. Sift estimated its share and \
             allowed for it, but reports no changes in it.",
            list(names)
        )));
    }
    let mut tell = |text: String| notices.push(Notice::info(text));
    if layout.refined {
        tell("Sift found error in the proportions, and mended them from the unchanged genes.".to_owned());
    }
    if priors.place_trust < DOUBTED {
        tell("The genes show error in the proportions that Sift could not mend, so it names a cell type less readily.".to_owned());
    }
    if priors.factors.count() > 0 {
        let factors = count(priors.factors.count(), "hidden factor");
        tell(format!(
            "Sift found {factors} that many genes share, and removed their chance differences between the groups."
        ));
    }
    if !priors.factors.records.is_empty() {
        tell(format!(
            "A hidden factor that differs between the groups follows {} more closely than it does them, so Sift \
             adjusted for all of it.",
            list(&priors.factors.records)
        ));
    }
    let resting = effects.causes.iter().filter(|cause| cause.programme.is_some()).count();
    if resting > 0 {
        tell(format!(
            "The hits in {} rest on programmes of genes that move together, and are marked. An unrecorded batch \
             that follows the groups would look the same.",
            count(resting, "gene")
        ));
    }
    if layout.fenced > 0 {
        tell(format!(
            "Sift drew in the far-out values of {} in {}, so that no one sample decides the slope.",
            study.design.variable,
            count(layout.fenced, "sample")
        ));
    }
    let noisy = layout.members.iter().zip(&priors.sample_noise).filter(|&(_, &noise)| noise > NOISY);
    let mut noisy: Vec<&String> = noisy.map(|(&sample, _)| &study.samples[sample]).collect();
    noisy.order_by(Ord::cmp);
    if !noisy.is_empty() {
        let samples = count(noisy.len(), "sample");
        tell(format!(
            "Sift gave less weight to {samples}, with over {NOISY} times the usual variance: {}.",
            list(noisy)
        ));
    }
    notices
}
