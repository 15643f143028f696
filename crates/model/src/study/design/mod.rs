//! What is compared and what is adjusted for, as numeric columns that every method can use.
//!
//! Whatever the contrast, it is recoded so that the question is about the coefficients of [`Design::tested`].

mod build;
mod error;
mod fences;
mod recipe;
mod wording;

use self::build::terms_of;
pub(super) use self::build::{independent_terms, indicator};
pub use self::error::*;
pub use self::recipe::*;
use super::{Factor, Interaction, Values, Variable};
use crate::stats::median;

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
}
