//! A column of the sample sheet, with a value for every sample of a study.

use std::collections::HashMap;

use super::DesignError;
use crate::notice::list;

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub values: Values,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Numbers(Vec<f64>),
    Groups(Factor),
}

/// Labels as positions in a list of levels, each of which some sample has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Factor {
    /// In the order of the sample sheet.
    pub levels: Vec<String>,
    pub codes: Vec<usize>,
}

impl Factor {
    pub fn from_labels<T: AsRef<str>>(labels: impl IntoIterator<Item = T>) -> Self {
        let (mut levels, mut known) = (Vec::new(), HashMap::new());
        let mut code = |label: &str| {
            known.get(label).copied().unwrap_or_else(|| {
                known.insert(label.to_owned(), levels.len());
                levels.push(label.to_owned());
                levels.len() - 1
            })
        };
        let codes = labels.into_iter().map(|label| code(label.as_ref())).collect();
        Self { levels, codes }
    }

    /// The samples that have `level`.
    pub fn members(&self, level: usize) -> impl Iterator<Item = usize> {
        (0..self.codes.len()).filter(move |&sample| self.codes[sample] == level)
    }

    pub fn indicator(&self, level: usize) -> impl Iterator<Item = f64> {
        self.codes.iter().map(move |&code| f64::from(code == level))
    }

    /// The level named like a control, else the first.
    pub fn default_reference(&self) -> usize {
        const CONTROLS: [&str; 10] =
            ["control", "controls", "ctrl", "ctl", "healthy", "normal", "wt", "wildtype", "untreated", "0"];
        let names: Vec<String> = self.levels.iter().map(|level| level.to_lowercase()).collect();
        let has_word = |name: &String| {
            !name.starts_with("non")
                && name.split(|c: char| !c.is_alphabetic()).any(|word| CONTROLS.contains(&word))
        };
        let exact = CONTROLS.iter().find_map(|control| names.iter().position(|name| name == control));
        exact.or_else(|| names.iter().position(has_word)).unwrap_or(0)
    }
}

impl Variable {
    /// The column called `name`; letter case matters only where two columns differ in nothing else.
    pub fn find<'a>(variables: &'a [Self], name: &str) -> Result<&'a Self, DesignError> {
        let names = || variables.iter().map(|variable| variable.name.as_str());
        match position_of(names(), name) {
            Some(position) => Ok(&variables[position]),
            None => Err(DesignError::NoSuchColumn { column: name.to_owned(), available: list(names()) }),
        }
    }

    pub fn factor(&self) -> Result<&Factor, DesignError> {
        match &self.values {
            Values::Groups(factor) => Ok(factor),
            Values::Numbers(_) => Err(DesignError::NotGroups { column: self.name.clone() }),
        }
    }

    /// The column as groups, each distinct number being one.
    pub fn as_factor(&self) -> Factor {
        match &self.values {
            Values::Groups(factor) => factor.clone(),
            Values::Numbers(values) => Factor::from_labels(values.iter().map(f64::to_string)),
        }
    }

    pub fn level(&self, name: &str) -> Result<usize, DesignError> {
        let levels = &self.factor()?.levels;
        position_of(levels.iter().map(String::as_str), name).ok_or_else(|| DesignError::NoSuchLevel {
            column: self.name.clone(),
            level: name.to_owned(),
            available: list(levels),
        })
    }

    /// The value that all samples share, if they do.
    pub fn only_value(&self) -> Option<String> {
        let mut levels = self.as_factor().levels;
        if levels.len() > 1 { None } else { Some(levels.pop().unwrap_or_default()) }
    }
}

/// Where `name` is among `names`, exactly or else apart from letter case and outer spaces.
pub fn position_of<'a>(mut names: impl Iterator<Item = &'a str> + Clone, name: &str) -> Option<usize> {
    let folded = name.trim().to_lowercase();
    names
        .clone()
        .position(|other| other == name)
        .or_else(|| names.position(|other| other.to_lowercase() == folded))
}
