//! The names, help and defaults that the page's forms are made from.

use serde::Serialize;
use ts_rs::TS;

use super::Recipe;
use crate::atlas::Tissue;
use crate::methods::Method;
use crate::options::{OptionField, fields};
use crate::proportions::{Estimator, EstimatorAbout, EstimatorOptions};
use crate::results::Status;
use crate::study::dataset::Scale;

#[derive(Clone, Debug, Serialize, TS)]
pub struct Catalogue {
    pub version: &'static str,
    pub recipe: Recipe,
    pub methods: Vec<MethodEntry>,
    pub estimators: Vec<EstimatorAbout>,
    pub estimator_fields: Vec<OptionField>,
    pub tissues: &'static [Tissue],
    pub scales: Vec<(Scale, &'static str)>,
    /// Each status with its reason, in the order of their numbers.
    pub statuses: Vec<(Status, &'static str)>,
}

#[derive(Clone, Debug, Serialize, TS)]
pub struct MethodEntry {
    pub id: Method,
    pub name: &'static str,
    pub summary: &'static str,
    pub citation: &'static str,
    pub caveat: Option<&'static str>,
    pub has_profiles: bool,
    pub fields: Vec<OptionField>,
}

pub fn catalogue() -> Catalogue {
    let entry = |&id: &Method| {
        let about = id.about();
        let (name, summary, citation, caveat) = (about.name, about.summary, about.citation, about.caveat);
        MethodEntry {
            id,
            name,
            summary,
            citation,
            caveat,
            has_profiles: about.profile.is_some(),
            fields: id.option_fields().into_iter().filter(|field| field.in_form).collect(),
        }
    };
    Catalogue {
        version: crate::VERSION,
        recipe: Recipe::default(),
        methods: Method::ALL.iter().map(entry).collect(),
        estimators: Estimator::ALL.iter().map(|estimator| estimator.about()).collect(),
        estimator_fields: fields::<EstimatorOptions>(),
        tissues: Tissue::ALL,
        scales: Scale::ALL.iter().map(|&scale| (scale, scale.describe())).collect(),
        statuses: Status::ALL.iter().map(|&status| (status, status.reason())).collect(),
    }
}
