//! What is compared and what is adjusted for, as numeric columns that every method can use.
//!
//! Whatever the contrast, it is recoded so that the question is about the coefficients of [`Design::tested`].

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Factor, Interaction, Values, Variable};
use crate::linalg::{LeastSquares, Matrix};
use crate::notice::{count, list};
use crate::stats::random::order_by_id;
use crate::stats::{mean, median};

/// Each level is a column of most methods' models, whose time is cubic in the columns.
const MOST_COVARIATE_LEVELS: usize = 2000;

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
    /// Test how the effect in each later level of this column differs from that in its first.
    pub interaction: Option<String>,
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
    #[error(
        "covariate {column:?} has {levels} levels, and the limit is {MOST_COVARIATE_LEVELS}; name it as the subject, which may have any number, or merge levels"
    )]
    TooManyLevels { column: String, levels: usize },
    #[error("column {column:?} is used twice in the design; keep one use")]
    UsedTwice { column: String },
    #[error(
        "an interaction needs every combination of levels, and no sample is {name:?}; leave that level out"
    )]
    EmptyCombination { name: String },
    #[error(
        "an interaction is of one group against another, not of all groups at once; choose a level to test"
    )]
    InteractionOfAllLevels,
    #[error("level {level:?} is both tested and the reference; choose two different levels")]
    SameLevel { level: String },
    #[error("no sample with {column} = {level:?} is in the comparison; choose other levels")]
    EmptyLevel { column: String, level: String },
    #[error("{samples} samples cannot support {coefficients} coefficients: at least {} samples are needed; merge cell types or drop a covariate", coefficients + 1)]
    TooFewSamples { samples: usize, coefficients: usize },
    #[error("group {level:?} has {} for {cell_types} cell types; leave it out, or merge cell types", count(*samples, "sample"))]
    SmallGroup { level: String, samples: usize, cell_types: usize },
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

impl Covariate {
    /// Its name and how it is fitted, such as "batch (4 groups)".
    pub fn describe(&self) -> String {
        match self.terms.first().and_then(|term| term.level.as_ref()) {
            Some(_) => format!("{} ({} groups)", self.name, self.terms.len() + 1),
            None => format!("{} (as an amount)", self.name),
        }
    }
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
    /// The user's, and after them an interaction's two main effects.
    pub covariates: Vec<Covariate>,
    /// None for a numeric phenotype.
    pub groups: Option<Groups>,
    /// The stratum that the comparison is made in, and which samples are in it.
    pub within: Option<(Stratum, Vec<bool>)>,
    /// If set, the tested term is the product of the group's and the second level's indicators.
    pub interaction: Option<Interaction>,
    pub subjects: Option<Subjects>,
    /// The sample sheet's other columns, which the model leaves out.
    pub unused: Vec<Variable>,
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

    /// The covariates that the user chose.
    pub fn chosen_covariates(&self) -> &[Covariate] {
        &self.covariates[..self.covariates.len() - self.interaction.as_ref().map_or(0, |_| 2)]
    }

    /// How many subjects there are, if they are paired.
    pub fn paired_subjects(&self) -> usize {
        self.subjects
            .as_ref()
            .filter(|subjects| subjects.paired)
            .map_or(0, |subjects| subjects.factor.levels.len())
    }

    pub fn without_subjects(&self) -> Self {
        Self { subjects: None, ..self.clone() }
    }

    /// The design in which sample `i` has the label of sample `source[i]`. Covariates and subjects stay.
    /// With a stratum, exchange labels only among samples inside it. An interaction's two labels move together.
    pub fn relabelled(&self, source: &[usize]) -> Self {
        let mut design = self.clone();
        let main_effects =
            design.covariates[self.chosen_covariates().len()..].iter_mut().flat_map(|c| &mut c.terms);
        for term in design.tested.iter_mut().chain(&mut design.other_groups).chain(main_effects) {
            term.values = source.iter().map(|&i| term.values[i]).collect();
        }
        let crossed = design.interaction.iter_mut().map(|interaction| &mut interaction.factor);
        for factor in design.groups.iter_mut().map(|groups| &mut groups.factor).chain(crossed) {
            factor.codes = source.iter().map(|&i| factor.codes[i]).collect();
        }
        design
    }

    /// Whether the sample is in the chosen stratum, if there is one, and in one of an interaction's two levels.
    pub fn in_stratum(&self, sample: usize) -> bool {
        self.within.as_ref().is_none_or(|(_, inside)| inside[sample])
            && self.interaction.as_ref().is_none_or(|interaction| interaction.side(sample).is_some())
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

    /// The samples that are compared, by name: each group, the reference first, or the lower and the upper half of
    /// a numeric phenotype. An interaction splits each in two.
    pub fn shown_groups(&self) -> Vec<(String, Vec<usize>)> {
        let groups = match &self.groups {
            Some(Groups { factor, reference, tested }) => {
                let is_tested = |&level: &usize| level != *reference && tested.is_none_or(|t| t == level);
                let members =
                    |level| factor.members(level).filter(|&sample| self.in_stratum(sample)).collect();
                let levels = [*reference].into_iter().chain((0..factor.levels.len()).filter(is_tested));
                levels.map(|level| (factor.levels[level].clone(), members(level))).collect()
            }
            None => self.halves(),
        };
        let Some(interaction) = &self.interaction else { return groups };
        let part = |side: usize, (name, samples): &(String, Vec<usize>)| {
            let own = samples.iter().copied().filter(|&sample| interaction.side(sample) == Some(side));
            (format!("{name}, {}", interaction.levels()[side]), own.collect())
        };
        (0..2).flat_map(|side| groups.iter().map(move |group| part(side, group))).collect()
    }

    fn halves(&self) -> Vec<(String, Vec<usize>)> {
        let main_effect =
            self.covariates.get(self.chosen_covariates().len()).map(|covariate| &covariate.terms);
        let values = &main_effect.unwrap_or(&self.tested)[0].values;
        let samples = (0..values.len()).filter(|&sample| self.in_stratum(sample));
        let mut compared = Vec::from_iter(samples.clone().map(|sample| values[sample]));
        let middle = median(&mut compared);
        // Where most samples share the top value, it is they who make the upper half.
        let any_above = compared.iter().any(|&value| value > middle);
        let is_high =
            |&sample: &usize| if any_above { values[sample] > middle } else { values[sample] == middle };
        let (high, low) = samples.partition(is_high);
        vec![(format!("lower {}", self.variable), low), (format!("higher {}", self.variable), high)]
    }

    /// A short name, such as "case vs control".
    pub fn label(&self) -> String {
        let mut within =
            self.within.as_ref().map(|(s, _)| format!(" in {} {}", s.column, s.level)).unwrap_or_default();
        if let Some([first, second]) = self.interaction.as_ref().map(Interaction::levels) {
            within += &format!(", {second} minus {first}");
        }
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
        let (mut question, mut sign) = match &self.groups {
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
        if let Some(interaction) = &self.interaction {
            let [first, second] = interaction.levels();
            question += &format!(" by a different amount in {} {second} than in {first}", interaction.column);
            sign = format!("The effect is {}, in {second} minus in {first}.", self.effect_in_words());
        }
        let mut clauses = String::new();
        if let Some((Stratum { column, level }, _)) = &self.within {
            clauses += &format!(" where {column} is {level}");
        }
        if !self.chosen_covariates().is_empty() {
            clauses += &format!(
                ", adjusting for {}",
                list(self.chosen_covariates().iter().map(Covariate::describe))
            );
        }
        if let Some(Subjects { name, paired, .. }) = &self.subjects {
            clauses += &format!(", with samples {} by {name}", if *paired { "paired" } else { "grouped" });
        }
        format!("Tests which genes {question}{clauses}. {sign}")
    }

    /// Such as "the change from control to case".
    pub fn effect_in_words(&self) -> String {
        match &self.groups {
            Some(Groups { factor, reference, tested: Some(tested) }) => {
                format!("the change from {} to {}", factor.levels[*reference], factor.levels[*tested])
            }
            _ => format!("the change per unit of {}", self.variable),
        }
    }
}

impl DesignRecipe {
    /// The sample sheet columns that the design uses.
    pub fn columns(&self) -> Vec<&str> {
        let optional =
            self.within.iter().map(|stratum| &stratum.column).chain(&self.interaction).chain(&self.subject);
        let covariates = self.adjusted_for().map(|choice| &choice.column);
        [&self.group].into_iter().chain(covariates).chain(optional).map(String::as_str).collect()
    }

    /// An interaction already adjusts for its column.
    fn adjusted_for(&self) -> impl Iterator<Item = &CovariateChoice> {
        self.covariates.iter().filter(|choice| Some(&choice.column) != self.interaction.as_ref())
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

pub(super) fn indicator(variable: &Variable, factor: &Factor, level: usize) -> Term {
    let values: Vec<f64> = factor.indicator(level).collect();
    Term {
        variable: variable.name.clone(),
        level: Some(factor.levels[level].clone()),
        typical: mean(&values),
        values,
    }
}

/// Drops the terms of combinations of levels that no sample has.
pub(super) fn independent_terms(terms: Vec<Term>) -> Vec<Term> {
    let mut kept: Vec<Term> = Vec::new();
    for term in terms {
        let columns = Matrix::from_rows(term.values.len(), kept.iter().chain([&term]).map(|t| &t.values));
        if LeastSquares::factor(&columns).is_ok() {
            kept.push(term);
        }
    }
    kept
}
