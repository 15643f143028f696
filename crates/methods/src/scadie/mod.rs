//! SCADIE (Tang, Park and Zhao, 2022): each group's profiles and proportions, fitted in turn under a
//! penalty on the groups' differences, with standard errors from refits.

mod fit;
mod groups;
mod inference;
mod options;
mod panel;
mod products;
mod report;
mod resample;
mod solver;
mod steps;

pub use options::*;
pub use panel::WIDTH;
pub use solver::LaneSolver;

use fit::{Fit, Model, penalty_weight};
use groups::{Group, Noise};
use inference::Inference;
use panel::Panel;
use resample::Series;
use steps::Side;

use super::linear::{confirm, uncalibrated};
use super::{About, MethodError};
use crate::linalg::simd::map_in_place;
use crate::parallel::fill_blocks;
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::tails::critical_value;
use crate::study::Study;

pub const ABOUT: About = About {
    name: "SCADIE",
    summary: "Refines rough proportions while it estimates each group's profiles, and tests their differences with a jackknife.",
    citation: "Tang, Park and Zhao (2022), Genome Biology 23:129",
    covariates: None,
    numeric_phenotype: false,
    overall_test: true,
    paired: false,
    cost: 3.7,
    ..About::REGRESSION
};

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let groups = groups::choose(study, options, &mut effects.notices)?;
    let (types, contrasts) = (study.cell_types.len(), study.design.tested.len());
    let plan = resample::plan(&groups, options);
    let refits: usize = plan.iter().map(Series::refits).sum();
    // Measuring the noise, the full fit, the floor and the two tests each take about as long as a refit.
    let step = progress.part(1.0 / (refits + 5) as f64);

    let noise = Noise::measure(&groups, &groups.iter().map(|group| &group.start).collect::<Vec<_>>(), &step)?;
    let scales = if options.scale_genes { noise.deviations } else { vec![1.0; study.genes()] };
    let model = prepare(study, &groups, &scales, options, progress)?;
    let fit = model.fit(&model.everyone(), None)?;
    step.advance(1.0)?;

    let resampled =
        || resample::covariance(&model, &groups, &fit, &plan, contrasts, &step.part(refits as f64));
    let covariance = (refits > 0).then(resampled).transpose()?;
    drop(model);
    let floor = if options.error_floor && refits > 0 {
        Some(Noise::measure(&groups, &fit.proportions.iter().collect::<Vec<_>>(), &step)?)
    } else {
        step.advance(1.0).map(|()| None)?
    };
    let degrees_of_freedom = options.student.then_some(match options.errors {
        Errors::PairedJackknife => resample::smallest(&groups) - 1,
        _ => noise.degrees_of_freedom,
    } as f64);

    let inference =
        Inference { profiles: &fit.profiles, scales: &scales, covariance, floor, degrees_of_freedom, types };
    let surviving = report::surviving(&fit, contrasts + 1);
    test_genes(&inference, contrasts, &surviving, &mut effects, &step)?;
    if options.robust_errors {
        confirm(study, &mut effects, &step)?;
    } else {
        step.advance(1.0)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }
    effects.adjust_p_values();
    if contrasts == 1 {
        effects.extras.push(penalty_weights(&fit, options, study.genes(), types));
    }
    effects.scalars.push(("joint_rounds".to_owned(), fit.joint_rounds.into()));
    effects.scalars.push(("refits".to_owned(), refits as f64));
    if options.proportions != ProportionUpdate::Held {
        report::add_proportions(&mut effects, study, &groups, &fit);
    }
    let set_aside = scales.iter().filter(|&&scale| scale == 0.0).count();
    effects.notices.extend(report::cautions(study, options, &groups, &fit, &surviving, set_aside));
    Ok(effects)
}

/// Lays out each group's data, with every gene divided by its scale.
fn prepare<'a>(
    study: &Study,
    groups: &'a [Group],
    scales: &[f64],
    options: &'a Options,
    progress: &'a Progress,
) -> Result<Model<'a>, MethodError> {
    let factors: Vec<f64> = scales.iter().map(|&scale| if scale > 0.0 { 1.0 / scale } else { 0.0 }).collect();
    let narrowed = options.signature_only && options.proportions != ProportionUpdate::Held;
    let chosen = narrowed.then(|| signature_mask(study, progress)).transpose()?;
    let side = |group: &'a Group| Side::new(group.pack(&factors, progress)?, &group.start, progress);
    Ok(Model { sides: groups.iter().map(side).collect::<Result<_, _>>()?, chosen, options, progress })
}

fn signature_mask(study: &Study, progress: &Progress) -> Result<Panel, MethodError> {
    let (genes, types) = (study.signature_genes.as_deref().unwrap_or_default(), study.cell_types.len());
    if genes.len() < types {
        return Err(MethodError::Unsuitable(format!(
            "refining on signature genes needs a signature matrix with at least {types} of the tested genes, and there are {}; \
             add a signature or switch that option off",
            genes.len()
        )));
    }
    let mut mask = vec![0.0; study.genes().next_multiple_of(WIDTH)];
    genes.iter().for_each(|&gene| mask[gene] = 1.0);
    let copy =
        |(): &mut (), block: usize, out: &mut [f64]| out.copy_from_slice(&mask[block * WIDTH..][..WIDTH]);
    Ok(Panel::build(mask.len() / WIDTH, 1, progress, || (), copy)?)
}

fn test_genes(
    inference: &Inference,
    contrasts: usize,
    surviving: &[bool],
    effects: &mut Effects,
    progress: &Progress,
) -> Result<(), Cancelled> {
    let (types, critical) = (inference.types, critical_value(0.05, |x| inference.two_sided(x)));
    let scratch = || vec![0.0; contrasts * (contrasts + 1)];
    fill_blocks(&mut effects.estimates, types, 256, progress, scratch, |scratch, genes, out| {
        for (gene, estimates) in genes.zip(out.chunks_mut(types)) {
            for (k, estimate) in estimates.iter_mut().enumerate() {
                *estimate = if inference.scales[gene] == 0.0 {
                    Estimate::untested(Status::NoVariance)
                } else if !surviving[k] {
                    Estimate::untested(Status::Singular)
                } else if contrasts == 1 {
                    inference.contrast(gene, k, critical)
                } else {
                    inference.overall(gene, k, contrasts, scratch)
                };
            }
        }
    })?;
    Ok(())
}

fn penalty_weights(fit: &Fit, options: &Options, genes: usize, types: usize) -> Extra {
    let entries = (0..genes).flat_map(|gene| (0..types).map(move |k| (gene, k)));
    let mut weights: Vec<f64> = entries.map(|(gene, k)| fit.warm_difference(gene, 1, k)).collect();
    map_in_place(&mut weights, |difference| penalty_weight(options, difference));
    Extra::new(
        "penalty_weight",
        "The share of the penalty that this difference bore, from 0 (none) to 1 (all).",
        weights,
    )
}
