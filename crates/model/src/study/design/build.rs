//! Makes the designs that a recipe asks for.

use super::{
    Contrast, Covariate, CovariateRole, Design, DesignError, DesignRecipe, Groups, Stratum, Subjects, Term,
};
use crate::linalg::{LeastSquares, Matrix};
use crate::stats::mean;
use crate::stats::random::order_by_id;
use crate::study::{Factor, Values, Variable};

/// Each level is a column of most methods' models, whose time is cubic in the columns.
pub(super) const MOST_COVARIATE_LEVELS: usize = 500;

impl Design {
    /// The comparisons that `recipe` asks for, among samples that have a value in every column it uses.
    pub fn comparisons(variables: &[Variable], recipe: &DesignRecipe) -> Result<Vec<Self>, DesignError> {
        let used = recipe.columns();
        if let Some(twice) = used.iter().enumerate().find(|(i, column)| used[..*i].contains(column)) {
            return Err(DesignError::UsedTwice { column: (*twice.1).to_owned() });
        }
        let tested = Variable::find(variables, &recipe.group)?;
        if let Some(value) = tested.only_value() {
            return Err(DesignError::OneValue { column: tested.name.clone(), value });
        }
        let mut designs = match &tested.values {
            Values::Numbers(_) if recipe.reference.is_some() || recipe.contrast != Contrast::EachLevel => {
                return Err(DesignError::NotGroups { column: tested.name.clone() });
            }
            Values::Numbers(_) => vec![Self::new(tested, terms_of(tested), Vec::new(), None)],
            Values::Groups(factor) => group_comparisons(tested, factor, recipe)?,
        };
        for design in &mut designs {
            design.tested.iter_mut().chain(&mut design.other_groups).for_each(|term| term.typical = 0.0);
            if let Some(stratum) = &recipe.within {
                design.restrict(Variable::find(variables, &stratum.column)?, stratum)?;
            }
            for choice in recipe.adjusted_for() {
                design.covariates.push(covariate(Variable::find(variables, &choice.column)?, choice.role)?);
            }
        }
        if let Some(column) = &recipe.interaction {
            designs = Self::crossed(&designs, Variable::find(variables, column)?)?;
        }
        let used: Vec<&Variable> = used.iter().flat_map(|column| Variable::find(variables, column)).collect();
        for design in &mut designs {
            if let Some(column) = &recipe.subject {
                design.subjects = Some(subjects(Variable::find(variables, column)?, design));
            }
            design.unused = variables.iter().filter(|variable| !used.contains(variable)).cloned().collect();
        }
        Ok(designs)
    }

    fn new(variable: &Variable, tested: Vec<Term>, other_groups: Vec<Term>, groups: Option<Groups>) -> Self {
        let variable = variable.name.clone();
        Self {
            variable,
            tested,
            other_groups,
            covariates: Vec::new(),
            groups,
            within: None,
            interaction: None,
            subjects: None,
            unused: Vec::new(),
        }
    }

    /// Gives every stratum its own baseline and group effects, and tests those of one.
    fn restrict(&mut self, variable: &Variable, stratum: &Stratum) -> Result<(), DesignError> {
        let factor = variable.factor()?;
        let chosen = variable.level(&stratum.level)?;
        let inside: Vec<bool> = factor.codes.iter().map(|&code| code == chosen).collect();
        if let Some(Groups { factor: groups, reference, tested }) = &self.groups {
            let compared = |level: &usize| tested.is_none_or(|tested| [tested, *reference].contains(level));
            let empty = |&level: &usize| !groups.members(level).any(|sample| inside[sample]);
            if let Some(level) = (0..groups.levels.len()).filter(compared).find(empty) {
                return Err(DesignError::EmptyLevel {
                    column: self.variable.clone(),
                    level: groups.levels[level].clone(),
                });
            }
        }
        let split = |term: &Term, level: usize| {
            let values =
                term.values.iter().zip(factor.indicator(level)).map(|(x, inside)| x * inside).collect();
            Term { values, ..term.clone() }
        };
        let mut others = Vec::new();
        for level in 0..factor.levels.len() {
            if level != chosen {
                others.push(Term { typical: 0.0, ..indicator(variable, factor, level) });
                others.extend(self.tested.iter().map(|term| split(term, level)));
            }
            others.extend(self.other_groups.iter().map(|term| split(term, level)));
        }
        self.other_groups = independent_terms(others);
        self.tested = self.tested.iter().map(|term| split(term, chosen)).collect();
        self.within = Some((stratum.clone(), inside));
        Ok(())
    }
}

fn group_comparisons(
    variable: &Variable,
    factor: &Factor,
    recipe: &DesignRecipe,
) -> Result<Vec<Design>, DesignError> {
    let reference =
        recipe.reference.as_ref().map_or(Ok(factor.default_reference()), |name| variable.level(name))?;
    let levels = || (0..factor.levels.len()).filter(move |&level| level != reference);
    let tested: Vec<Option<usize>> = match &recipe.contrast {
        Contrast::AnyLevel if levels().count() > 1 => vec![None],
        Contrast::AnyLevel | Contrast::EachLevel => levels().map(Some).collect(),
        Contrast::Level(name) if variable.level(name)? == reference => {
            return Err(DesignError::SameLevel { level: name.clone() });
        }
        Contrast::Level(name) => vec![Some(variable.level(name)?)],
    };
    let design = |tested: Option<usize>| {
        let (chosen, others): (Vec<_>, Vec<_>) =
            levels().partition(|&level| tested.is_none_or(|t| t == level));
        let terms =
            |levels: Vec<usize>| levels.into_iter().map(|level| indicator(variable, factor, level)).collect();
        Design::new(
            variable,
            terms(chosen),
            terms(others),
            Some(Groups { factor: factor.clone(), reference, tested }),
        )
    };
    Ok(tested.into_iter().map(design).collect())
}

fn covariate(variable: &Variable, role: Option<CovariateRole>) -> Result<Covariate, DesignError> {
    if let Ok(Factor { levels, .. }) = variable.factor()
        && levels.len() > MOST_COVARIATE_LEVELS
    {
        return Err(DesignError::TooManyLevels { column: variable.name.clone(), levels: levels.len() });
    }
    match variable.only_value() {
        Some(value) => Err(DesignError::ConstantCovariate { column: variable.name.clone(), value }),
        None => Ok(Covariate { name: variable.name.clone(), role, terms: terms_of(variable) }),
    }
}

fn subjects(variable: &Variable, design: &Design) -> Subjects {
    let factor = variable.as_factor();
    let varies = |subject: usize| {
        let mut own = factor.members(subject).filter(|&sample| design.compares(sample));
        let differ = |a: usize, b: usize| design.tested.iter().any(|term| term.values[a] != term.values[b]);
        own.next().is_some_and(|first| own.any(|sample| differ(first, sample)))
    };
    Subjects { name: variable.name.clone(), paired: (0..factor.levels.len()).any(varies), factor }
}

/// A number as it is; groups as an indicator for each level but the alphabetically first.
pub fn terms_of(variable: &Variable) -> Vec<Term> {
    match &variable.values {
        Values::Numbers(values) => {
            vec![Term {
                variable: variable.name.clone(),
                level: None,
                typical: mean(values),
                values: values.clone(),
            }]
        }
        Values::Groups(factor) => {
            let order = order_by_id(&factor.levels);
            order[1..].iter().map(|&level| indicator(variable, factor, level)).collect()
        }
    }
}

pub fn indicator(variable: &Variable, factor: &Factor, level: usize) -> Term {
    let values: Vec<f64> = factor.indicator(level).collect();
    Term {
        variable: variable.name.clone(),
        level: Some(factor.levels[level].clone()),
        typical: mean(&values),
        values,
    }
}

/// Drops the terms of combinations of levels that no sample has.
pub fn independent_terms(terms: Vec<Term>) -> Vec<Term> {
    let mut kept: Vec<Term> = Vec::new();
    for term in terms {
        let columns = Matrix::from_rows(term.values.len(), kept.iter().chain([&term]).map(|t| &t.values));
        if LeastSquares::factor(&columns).is_ok() {
            kept.push(term);
        }
    }
    kept
}
