//! What the user is told about a fit.

use super::fit::Fit;
use super::groups::{Group, present};
use super::{Errors, Options, ProportionUpdate};
use crate::notice::{Notice, count, list};
use crate::results::Effects;
use crate::study::{DataKind, Study};

/// A mean move of the proportions that is no longer a refinement.
const LARGE_MOVE: f64 = 0.05;

/// Whether each cell type is present, after the fit, in all of the first `compared` groups.
pub fn surviving(fit: &Fit, compared: usize) -> Vec<bool> {
    let present: Vec<Vec<usize>> = fit.proportions[..compared].iter().map(present).collect();
    (0..fit.proportions[0].rows()).map(|k| present.iter().all(|types| types.contains(&k))).collect()
}

/// Adds the refined proportions, and how far they are from the given ones.
pub fn add_proportions(effects: &mut Effects, study: &Study, groups: &[Group], fit: &Fit) {
    let (mut refined, mut moves) = (study.proportions.clone(), Vec::new());
    for (group, proportions) in groups.iter().zip(&fit.proportions) {
        for (position, &sample) in group.samples.iter().enumerate() {
            for (k, share) in proportions.column(position).enumerate() {
                moves.push(((share - refined[(sample, k)]).abs(), &study.samples[sample], k));
                refined[(sample, k)] = share;
            }
        }
    }
    let mean = moves.iter().map(|&(size, ..)| size).sum::<f64>() / moves.len() as f64;
    let (most, sample, k) = moves.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("some samples");
    let text = format!(
        "SCADIE moved the proportions by {:.1} percentage points on average, and by {:.1} at most ({} in {sample}).",
        100.0 * mean,
        100.0 * most,
        study.cell_types[k]
    );
    effects.notices.push(if mean < LARGE_MOVE {
        Notice::info(text)
    } else {
        Notice::warning(format!(
            "{text} That is far enough to change what each cell type means; hold the proportions if you trust them."
        ))
    });
    effects
        .scalars
        .extend([("mean_proportion_move".to_owned(), mean), ("largest_proportion_move".to_owned(), most)]);
    effects.proportions = Some(refined);
}

pub fn cautions(
    study: &Study,
    options: &Options,
    groups: &[Group],
    fit: &Fit,
    surviving: &[bool],
    set_aside: usize,
) -> Vec<Notice> {
    let (mut notices, types) = (Vec::new(), study.cell_types.len());
    if study.kind == DataKind::Counts && !options.scale_genes && options.proportions != ProportionUpdate::Held
    {
        notices.push(Notice::warning(
            "As published, SCADIE is unreliable on read counts: the loudest genes rule the proportions, and many \
             calls are false. Use the calibrated default unless you are reproducing a result.",
        ));
    }
    let small = groups.iter().filter(|group| 2 * group.samples.len() < 3 * types);
    notices.extend(small.map(|Group { name, samples, .. }| {
        Notice::warning(format!(
            "Group {name:?} has {} for {}; SCADIE's authors advise at least {}.",
            count(samples.len(), "sample"),
            count(types, "cell type"),
            (3 * types).div_ceil(2)
        ))
    }));
    let lost = (0..types).filter(|&k| study.is_comparable(k) && !surviving[k]);
    let lost: Vec<&String> = lost.map(|k| &study.cell_types[k]).collect();
    if !lost.is_empty() {
        notices.push(Notice::warning(format!(
            "Refining took {} to zero in a whole group, so nothing there is tested; hold the proportions to test it.",
            list(lost)
        )));
    }
    if set_aside > 0 {
        let genes = count(set_aside, "gene");
        notices.push(Notice::repair(format!(
            "SCADIE set aside {genes} with no noise to measure a change against."
        )));
    }
    if fit.joint_rounds > 1 && !fit.converged {
        notices.push(Notice::info(format!(
            "SCADIE's profiles were still moving after {} joint rounds.",
            fit.joint_rounds
        )));
    }
    if options.errors == Errors::None {
        notices.push(Notice::info("SCADIE ran without standard errors, so it gives no p-values."));
    }
    notices
}
