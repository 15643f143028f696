//! One test of whether any of several groups differ: Simes' combination of every pair's test.

use super::{Options, compare};
use crate::about::MethodError;
use crate::notice::Notice;
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::stats::simes;
use crate::study::{Groups, Study, Term};

/// All pairs are compared, so the time grows as the square of this.
const MOST_GROUPS: usize = 12;

pub fn test(
    study: &Study,
    groups: &Groups,
    options: &Options,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let levels = groups.factor.levels.len();
    if levels > MOST_GROUPS {
        return Err(MethodError::Unsuitable(format!(
            "Sift tests at most {MOST_GROUPS} groups at once, and {} has {levels}; merge groups or compare two of them",
            study.design.variable
        )));
    }
    let pairs: Vec<(usize, usize)> = (0..levels).flat_map(|b| (0..b).map(move |a| (a, b))).collect();
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    let mut p_values = vec![f64::NAN; effects.estimates.len() * pairs.len()];
    for (pair, &(reference, tested)) in pairs.iter().enumerate() {
        let mut study = study.clone();
        let term =
            Term { values: groups.factor.indicator(tested).collect(), ..study.design.tested[0].clone() };
        study.design.tested = vec![term];
        study.design.groups = Some(Groups { reference, tested: Some(tested), ..groups.clone() });
        let found = compare(&study, options, None, &progress.part(1.0 / pairs.len() as f64))?;
        for Notice { level, text } in &found.notices {
            let text = format!("{}: {text}", study.design.label());
            effects.notices.push(Notice { level: *level, text });
        }
        for (i, estimate) in found.estimates.iter().enumerate() {
            p_values[i * pairs.len() + pair] = estimate.p_value;
            effects.estimates[i].status = estimate.status;
        }
    }
    for (i, (estimate, p_values)) in
        effects.estimates.iter_mut().zip(p_values.chunks_exact_mut(pairs.len())).enumerate()
    {
        if !study.is_comparable(i % study.cell_types.len()) {
            estimate.status = Status::CellTypeAbsent;
        } else if let Some(p_value) = simes(p_values) {
            *estimate = Estimate { p_value, ..Estimate::untested(Status::OverallTest) };
        }
    }
    effects.adjust_p_values();
    Ok(effects)
}
