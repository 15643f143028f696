//! A design in words.

use super::{Covariate, Design, Groups, Stratum, Subjects};
use crate::notice::list;
use crate::study::Interaction;

impl Design {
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
