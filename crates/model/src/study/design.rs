//! What is compared and what is adjusted for, as numeric columns that every method can use.
//!
//! Whatever the contrast, it is recoded so that the question is about the coefficients of [`Design::tested`].

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Factor, Values, Variable};
use crate::linalg::{LeastSquares, Matrix};
use crate::notice::list;
use crate::stats::mean;
use crate::stats::random::order_by_id;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct DesignRecipe {
    /// The sample sheet column to test: groups or a number.
    pub group: String,
    /// The level that others are compared with. By default one named like "control", else the first.
    pub reference: Option<String>,
    pub contrast: Contrast,
    /// Compare only within one level of another column.
    pub within: Option<Stratum>,
    pub covariates: Vec<CovariateChoice>,
    /// The column that says which samples come from the same person.
    pub subject: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Contrast {
    /// Each level against the reference, in turn.
    #[default]
    EachLevel,
    /// One level against the reference.
    Level(String),
    /// One test of whether any level differs.
    AnyLevel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Stratum {
    pub column: String,
    pub level: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CovariateChoice {
    pub column: String,
    /// None leaves the role to each method.
    pub role: Option<CovariateRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CovariateRole {
    /// One effect on the whole tissue.
    Shared,
    /// An effect of its own in each cell type.
    PerCellType,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DesignError {
    #[error("the sample sheet has no column {column:?}; its columns are {available}")]
    NoSuchColumn { column: String, available: String },
    #[error("column {column:?} has no level {level:?}; its levels are {available}")]
    NoSuchLevel { column: String, level: String, available: String },
    #[error(
        "column {column:?} has the one value {value:?} in all samples, so there is nothing to compare; choose another column"
    )]
    OneValue { column: String, value: String },
    #[error("covariate {column:?} has the one value {value:?} in all samples; leave it out")]
    ConstantCovariate { column: String, value: String },
    #[error("column {column:?} holds numbers, not groups; treat it as groups to choose a level of it")]
    NotGroups { column: String },
    #[error("column {column:?} is used twice in the design; keep one use")]
    UsedTwice { column: String },
    #[error("level {level:?} is both tested and the reference; choose two different levels")]
    SameLevel { level: String },
    #[error("no sample with {column} = {level:?} is in the comparison; choose other levels")]
    EmptyLevel { column: String, level: String },
    #[error("{samples} samples cannot support {coefficients} coefficients: at least {} samples are needed; merge cell types or drop a covariate", coefficients + 1)]
    TooFewSamples { samples: usize, coefficients: usize },
    #[error(
        "the proportions of {cell_types} are tied to one another, so their genes cannot be told apart; merge these cell types or drop one"
    )]
    CollinearCellTypes { cell_types: String },
    #[error(
        "the effects of {variables} cannot be told apart from each other or from the cell mix; leave out a covariate"
    )]
    Confounded { variables: String },
}

/// One numeric column of a design: a number as given, or the indicator of a level.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The sample sheet column that it comes from.
    pub variable: String,
    pub level: Option<String>,
    pub values: Vec<f64>,
    /// Its value in a typical sample of the reference group.
    pub typical: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Covariate {
    pub name: String,
    pub role: Option<CovariateRole>,
    pub terms: Vec<Term>,
}

/// The tested column, when it holds groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    pub factor: Factor,
    pub reference: usize,
    /// None when the test is of all levels at once.
    pub tested: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subjects {
    pub name: String,
    pub factor: Factor,
    /// Whether some subject has samples on more than one side of the comparison.
    pub paired: bool,
}

/// One comparison.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// The name of the tested column.
    pub variable: String,
    /// One term, whose coefficient is tested minus reference; several for [`Contrast::AnyLevel`].
    pub tested: Vec<Term>,
    /// The other groups and strata, which each cell type may differ in freely.
    pub other_groups: Vec<Term>,
    pub covariates: Vec<Covariate>,
    /// None for a numeric phenotype.
    pub groups: Option<Groups>,
    /// The stratum that the comparison is made in, and which samples are in it.
    pub within: Option<(Stratum, Vec<bool>)>,
    pub subjects: Option<Subjects>,
}

/// The terms that a method adjusts for.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub per_cell_type: Vec<Term>,
    pub shared: Vec<Term>,
}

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
            for choice in &recipe.covariates {
                design.covariates.push(covariate(Variable::find(variables, &choice.column)?, choice.role)?);
            }
            if let Some(column) = &recipe.subject {
                design.subjects = Some(subjects(Variable::find(variables, column)?, tested, design));
            }
        }
        Ok(designs)
    }

    fn new(variable: &Variable, tested: Vec<Term>, other_groups: Vec<Term>, groups: Option<Groups>) -> Self {
        let variable = variable.name.clone();
        Self { variable, tested, other_groups, covariates: Vec::new(), groups, within: None, subjects: None }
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

    /// What to adjust for. Covariates for which the user chose no role get `role`, and paired subjects are
    /// main effects; a method with its own model of subjects takes [`Self::without_subjects`] first.
    pub fn terms(&self, role: CovariateRole) -> Terms {
        let mut terms = Terms { per_cell_type: self.other_groups.clone(), shared: Vec::new() };
        for covariate in &self.covariates {
            match covariate.role.unwrap_or(role) {
                CovariateRole::Shared => terms.shared.extend_from_slice(&covariate.terms),
                CovariateRole::PerCellType => terms.per_cell_type.extend_from_slice(&covariate.terms),
            }
        }
        if let Some(Subjects { name, factor, paired: true }) = &self.subjects {
            terms
                .shared
                .extend(terms_of(&Variable { name: name.clone(), values: Values::Groups(factor.clone()) }));
        }
        terms
    }

    pub fn without_subjects(&self) -> Self {
        Self { subjects: None, ..self.clone() }
    }

    /// The design in which sample `i` has the label of sample `source[i]`. Covariates and subjects stay.
    /// With a stratum, exchange labels only among samples inside it.
    pub fn relabelled(&self, source: &[usize]) -> Self {
        let mut design = self.clone();
        for term in design.tested.iter_mut().chain(&mut design.other_groups) {
            term.values = source.iter().map(|&i| term.values[i]).collect();
        }
        if let Some(Groups { factor, .. }) = &mut design.groups {
            factor.codes = source.iter().map(|&i| factor.codes[i]).collect();
        }
        design
    }

    /// Whether the sample is in the chosen stratum, if there is one.
    pub fn in_stratum(&self, sample: usize) -> bool {
        self.within.as_ref().is_none_or(|(_, inside)| inside[sample])
    }

    /// Whether the sample is in the chosen stratum and in one of the compared groups.
    pub fn compares(&self, sample: usize) -> bool {
        let in_groups = |Groups { factor, reference, tested }: &Groups| {
            tested.is_none_or(|tested| [tested, *reference].contains(&factor.codes[sample]))
        };
        self.in_stratum(sample) && self.groups.as_ref().is_none_or(in_groups)
    }

    /// The samples of the reference group and of the tested group, if the comparison is of two groups.
    pub fn sides(&self) -> Option<[Vec<usize>; 2]> {
        let groups = self.groups.as_ref()?;
        let inside = |&sample: &usize| self.compares(sample);
        Some(
            [groups.reference, groups.tested?]
                .map(|level| groups.factor.members(level).filter(inside).collect()),
        )
    }

    /// A short name, such as "case vs control".
    pub fn label(&self) -> String {
        let within =
            self.within.as_ref().map(|(s, _)| format!(" in {} {}", s.column, s.level)).unwrap_or_default();
        match &self.groups {
            Some(Groups { factor, reference, tested: Some(tested) }) => {
                format!("{} vs {}{within}", factor.levels[*tested], factor.levels[*reference])
            }
            Some(_) => format!("any {}{within}", self.variable),
            None => format!("per unit of {}{within}", self.variable),
        }
    }

    /// Says what will be tested and which way the sign points.
    pub fn sentence(&self) -> String {
        let variable = &self.variable;
        let (question, sign) = match &self.groups {
            Some(Groups { factor, reference, tested: Some(tested) }) => {
                let (tested, reference) = (&factor.levels[*tested], &factor.levels[*reference]);
                (
                    format!("differ between {tested} and {reference}"),
                    format!("A positive effect means higher in {tested} than in {reference}, the reference."),
                )
            }
            Some(groups) => (
                format!("differ among {}", list(&groups.factor.levels)),
                "This test has no direction.".to_owned(),
            ),
            None => (
                format!("change with {variable}"),
                format!("A positive effect means higher with more {variable}, for each unit of it."),
            ),
        };
        let mut clauses = String::new();
        if let Some((Stratum { column, level }, _)) = &self.within {
            clauses += &format!(" where {column} is {level}");
        }
        if !self.covariates.is_empty() {
            clauses += &format!(", adjusting for {}", list(self.covariates.iter().map(|c| &c.name)));
        }
        if let Some(Subjects { name, paired, .. }) = &self.subjects {
            clauses += &format!(", with samples {} by {name}", if *paired { "paired" } else { "grouped" });
        }
        format!("Tests, in each cell type, which genes {question}{clauses}. {sign}")
    }
}

impl DesignRecipe {
    /// The sample sheet columns that the design uses.
    pub fn columns(&self) -> Vec<&str> {
        let optional = self.within.iter().map(|stratum| &stratum.column).chain(&self.subject);
        let covariates = self.covariates.iter().map(|choice| &choice.column);
        [&self.group].into_iter().chain(covariates).chain(optional).map(String::as_str).collect()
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
    match variable.only_value() {
        Some(value) => Err(DesignError::ConstantCovariate { column: variable.name.clone(), value }),
        None => Ok(Covariate { name: variable.name.clone(), role, terms: terms_of(variable) }),
    }
}

fn subjects(variable: &Variable, tested: &Variable, design: &Design) -> Subjects {
    let (factor, tested) = (variable.as_factor(), tested.as_factor());
    let varies = |subject: usize| {
        let mut labels = factor
            .members(subject)
            .filter(|&sample| design.compares(sample))
            .map(|sample| tested.codes[sample]);
        labels.next().is_some_and(|first| labels.any(|label| label != first))
    };
    Subjects { name: variable.name.clone(), paired: (0..factor.levels.len()).any(varies), factor }
}

/// A number as it is; groups as an indicator for each level but the alphabetically first.
fn terms_of(variable: &Variable) -> Vec<Term> {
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

fn indicator(variable: &Variable, factor: &Factor, level: usize) -> Term {
    let values: Vec<f64> = factor.indicator(level).collect();
    Term {
        variable: variable.name.clone(),
        level: Some(factor.levels[level].clone()),
        typical: mean(&values),
        values,
    }
}

/// Drops the terms of combinations of levels that no sample has.
fn independent_terms(terms: Vec<Term>) -> Vec<Term> {
    let mut kept: Vec<Term> = Vec::new();
    for term in terms {
        let columns = Matrix::from_rows(term.values.len(), kept.iter().chain([&term]).map(|t| &t.values));
        if LeastSquares::factor(&columns).is_ok() {
            kept.push(term);
        }
    }
    kept
}
