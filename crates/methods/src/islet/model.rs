//! The fixed design and the subjects.

use super::frame::Frame;
use crate::MethodError;
use crate::linalg::{LeastSquares, Matrix};
use crate::notice::{count, list};
use crate::order::Order;
use crate::stats::mean;
use crate::stats::random::order_by_id;
use crate::study::{CovariateRole, MixtureModel, Study, Term, position_of};

pub struct Model {
    pub types: usize,
    /// The position among the covariates of the time, if slopes are tested.
    pub time: Option<usize>,
    pub mixture: MixtureModel,
    pub frame: Frame,
    /// Each subject's name and samples, all sorted by name so that the order of rows cannot matter.
    pub subjects: Vec<(String, Vec<usize>)>,
    /// Samples in rows.
    pub proportions: Matrix,
    /// For each cell type, the weights on the coefficients that give its reference level.
    pub reference_levels: Vec<Vec<f64>>,
}

/// The position among the covariates of the numeric one called `name`.
pub fn find_time(study: &Study, name: &str) -> Result<usize, MethodError> {
    let covariates = &study.design.covariates;
    let names = || covariates.iter().map(|covariate| covariate.name.as_str());
    let Some(time) = position_of(names(), name) else {
        let others =
            if covariates.is_empty() { String::new() } else { format!(", which are {}", list(names())) };
        return Err(MethodError::Unsuitable(format!(
            "ISLET's time column {name:?} is not among the covariates{others}; add it to them"
        )));
    };
    if covariates[time].terms.iter().any(|term| term.level.is_some()) {
        return Err(MethodError::Unsuitable(format!(
            "ISLET's time column {name:?} holds groups; a slope needs numbers"
        )));
    }
    Ok(time)
}

impl Model {
    pub fn new(study: &Study, time: Option<usize>) -> Result<Self, MethodError> {
        let Some(subjects) = &study.design.subjects else {
            return Err(MethodError::Unsuitable("ISLET needs a subject column; choose one".to_owned()));
        };
        let mixture = MixtureModel::new(&fixed_part(study, time), CovariateRole::Shared)?;
        let mut members: Vec<_> =
            subjects.factor.levels.iter().map(|name| (name.clone(), Vec::new())).collect();
        order_by_id(&study.samples)
            .into_iter()
            .for_each(|sample| members[subjects.factor.codes[sample]].1.push(sample));
        members.order_by(Ord::cmp);

        let reference_level = |k: usize| {
            let mut weights = mixture.reference_level(k);
            if let (None, &[tested]) = (&study.design.groups, &mixture.tested[k][..]) {
                weights[tested] = mean(&study.design.tested[0].values);
            }
            weights
        };
        let types = study.cell_types.len();
        Ok(Self {
            types,
            time,
            frame: Frame::new(mixture.columns.clone(), mixture.solver.clone(), &study.proportions, &members),
            reference_levels: (0..types).map(reference_level).collect(),
            mixture,
            subjects: members,
            proportions: study.proportions.clone(),
        })
    }

    /// Refuses a design whose groups account for every difference between subjects.
    pub fn check_subjects(&self, study: &Study) -> Result<(), MethodError> {
        let groups = 1 + study.design.tested.len() + study.design.other_groups.len();
        if self.subjects.len() > groups {
            return Ok(());
        }
        Err(MethodError::Unsuitable(format!(
            "with {}, differences between groups cannot be told from those between subjects; ISLET needs at least {}",
            count(self.subjects.len(), "subject"),
            groups + 1
        )))
    }

    /// The position of the cell type's tested coefficient.
    pub fn tested(&self, cell_type: usize) -> Option<usize> {
        self.mixture.tested[cell_type].first().copied()
    }

    /// For each cell type, the design without its tested column.
    pub fn reduced_frames(&self, study: &Study) -> Vec<Option<Frame>> {
        let without = |k: usize| {
            let tested = self.tested(k)?;
            let kept: Vec<usize> = (0..self.frame.size).filter(|&column| column != tested).collect();
            let columns = self.mixture.columns.select_rows(&kept);
            let solver = LeastSquares::factor(&columns).ok()?;
            Some(Frame::new(columns, solver, &study.proportions, &self.subjects))
        };
        (0..self.types).map(without).collect()
    }
}

/// The study without its subjects. With a time, every group gets a slope, and the slopes are compared.
fn fixed_part(study: &Study, time: Option<usize>) -> Study {
    let mut design = study.design.without_subjects();
    if let Some(time) = time {
        let time = design.covariates.remove(time).terms.remove(0);
        let slope = |term: &Term| Term {
            variable: format!("{} × {}", term.variable, time.variable),
            values: term.values.iter().zip(&time.values).map(|(x, t)| x * t).collect(),
            ..term.clone()
        };
        let slopes: Vec<Term> = design.other_groups.iter().map(slope).chain([time.clone()]).collect();
        let tested = design.tested.iter().map(slope).collect();
        let levels = std::mem::replace(&mut design.tested, tested);
        design.other_groups.extend(levels.into_iter().chain(slopes));
    }
    Study { design, ..study.clone() }
}
