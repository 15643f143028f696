//! Whether an effect differs between the levels of a second column, recoded as one tested term.

use super::design::{independent_terms, indicator};
use super::{Covariate, CovariateRole, Design, DesignError, Factor, Term, Variable};
use crate::stats::mean;

/// The second column of a factorial design. The effect in its level `second` is compared with that in its first.
#[derive(Clone, Debug, PartialEq)]
pub struct Interaction {
    pub column: String,
    pub factor: Factor,
    pub second: usize,
}

impl Interaction {
    /// The names of the two levels, the first first.
    pub fn levels(&self) -> [&str; 2] {
        [0, self.second].map(|level| &self.factor.levels[level][..])
    }

    /// 0 for a sample of the first level and 1 for one of the second.
    pub fn side(&self, sample: usize) -> Option<usize> {
        [0, self.second].iter().position(|&level| level == self.factor.codes[sample])
    }
}

impl Design {
    /// Each of `designs` crossed with each later level of `variable`.
    pub(super) fn crossed(designs: &[Self], variable: &Variable) -> Result<Vec<Self>, DesignError> {
        let factor = variable.factor()?;
        if let Some(value) = variable.only_value() {
            return Err(DesignError::OneValue { column: variable.name.clone(), value });
        }
        let seconds = || 1..factor.levels.len();
        let each =
            designs.iter().flat_map(|design| seconds().map(|second| design.cross(variable, factor, second)));
        each.collect()
    }

    /// Every combination of levels has a mean of its own, so those outside the two-by-two only measure the noise.
    fn cross(&self, variable: &Variable, factor: &Factor, second: usize) -> Result<Self, DesignError> {
        let [effect] = &self.tested[..] else { return Err(DesignError::InteractionOfAllLevels) };
        let level_term = |level: usize| Term { typical: 0.0, ..indicator(variable, factor, level) };
        // About its mean, a number is not nearly tied to the level's own term.
        let centre = if self.groups.is_none() { mean(&effect.values) } else { 0.0 };
        let effect = Term { values: effect.values.iter().map(|x| x - centre).collect(), ..effect.clone() };
        let product = |term: &Term, level: usize| Term {
            values: term.values.iter().zip(factor.indicator(level)).map(|(x, inside)| x * inside).collect(),
            ..term.clone()
        };
        let mut others = self.other_groups.clone();
        for level in 1..factor.levels.len() {
            others.extend(self.other_groups.iter().map(|term| product(term, level)));
            if level != second {
                others.extend([level_term(level), product(&effect, level)]);
            }
        }
        let mut design = Self {
            tested: vec![product(&effect, second)],
            other_groups: independent_terms(others),
            interaction: Some(Interaction { column: variable.name.clone(), factor: factor.clone(), second }),
            ..self.clone()
        };
        // The tested cell is compared with what it would be without an interaction, which has both main effects.
        let typical = f64::from(self.groups.is_some());
        for term in [Term { typical, ..effect }, Term { typical: 1.0, ..level_term(second) }] {
            let (name, role) = (term.variable.clone(), Some(CovariateRole::PerCellType));
            design.covariates.push(Covariate { name, role, terms: vec![term] });
        }
        match design.shown_groups().into_iter().find(|(_, samples)| samples.is_empty()) {
            Some((name, _)) if design.groups.is_some() => Err(DesignError::EmptyCombination { name }),
            _ => Ok(design),
        }
    }
}
