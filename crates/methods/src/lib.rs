//! The tests of cell type-specific change: one module each, and one line in the list below.
//!
//! A module has an `ABOUT`, an `Options` with `Default` and `published()`, and a `run`. Forms and flags are
//! made from the options' schema: a field's doc comment starts with a `# Label` line, and then gives its help.

pub mod bulk;
pub mod carseq;
pub mod cedar;
pub mod celldmc;
mod count_model;
pub mod cssam;
pub mod deseq2;
pub mod hire;
pub mod islet;
mod linear;
pub mod lrcde;
pub mod scadie;
mod suitability;
pub mod tca;
#[cfg(test)]
mod tests;
pub mod toast;
pub mod unico;

use cellsift_math::{linalg, order, parallel, progress, stats};
use cellsift_model::{notice, options, results, study};
use cellsift_proportions::proportions;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use cellsift_model::about::*;
pub use cellsift_sift as sift;
pub use linear::uncalibrated;

use crate::notice::{Notice, count};
use crate::options::{OptionError, OptionField};
use crate::progress::Progress;
use crate::results::{Effects, Estimate, Status};
use crate::study::{DataKind, Study};

macro_rules! methods {
    ($($module:ident $variant:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema, TS)]
        #[serde(rename_all = "lowercase")]
        pub enum Method {
            $($variant,)*
        }

        /// The options of every method.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct MethodOptions {
            $(pub $module: $module::Options,)*
        }

        impl MethodOptions {
            /// The choices of the authors' packages, for comparing with the literature.
            pub fn published() -> Self {
                Self { $($module: $module::Options::published(),)* }
            }

            pub fn check(&self, method: Method) -> Result<(), OptionError> {
                match method { $(Method::$variant => options::check(&self.$module),)* }
            }

            /// Sets one option from its value as typed on a command line.
            pub fn set(&mut self, method: Method, name: &str, text: &str) -> Result<(), OptionError> {
                match method { $(Method::$variant => options::set(&mut self.$module, name, text),)* }
            }

            /// The `(name, text)` pairs with which [`Self::set`] turns `base`'s options for `method` into these.
            pub fn differences(&self, base: &Self, method: Method) -> Vec<(String, String)> {
                match method { $(Method::$variant => options::differences(&self.$module, &base.$module),)* }
            }
        }

        impl Method {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in flags and files.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => stringify!($module),)* }
            }

            pub fn about(self) -> &'static About {
                match self { $(Self::$variant => &$module::ABOUT,)* }
            }

            pub fn option_fields(self) -> Vec<OptionField> {
                match self { $(Self::$variant => options::fields::<$module::Options>(),)* }
            }

            fn fit(self, study: &Study, options: &MethodOptions, progress: &Progress) -> Result<Effects, MethodError> {
                match self { $(Self::$variant => $module::run(study, &options.$module, progress),)* }
            }
        }
    };
}

methods! {
    sift Sift,
    toast Toast,
    celldmc Celldmc,
    cedar Cedar,
    tca Tca,
    carseq Carseq,
    deseq2 Deseq2,
    cssam Cssam,
    lrcde Lrcde,
    scadie Scadie,
    unico Unico,
    islet Islet,
    hire Hire,
}

/// The work of a study of this size, if the baseline study's is 1.
pub fn relative_size(genes: f64, samples: f64, cell_types: f64) -> f64 {
    /// A gene's small matrices and its tests cost as much as this many samples.
    const EACH_GENE: f64 = 60.0;
    genes / 30_000.0 * (samples + EACH_GENE) / (200.0 + EACH_GENE) * (cell_types / 6.0).powf(1.5)
}

impl Method {
    /// A rough time on two threads in the page.
    pub fn seconds(self, genes: f64, samples: f64, cell_types: f64) -> f64 {
        let work = |genes: f64| if self == Self::Sift { genes + sift::learning_work(genes) } else { genes };
        self.about().cost * relative_size(30_000.0 * work(genes) / work(30_000.0), samples, cell_types)
    }

    /// Runs the method, or says why it cannot serve this study and which methods can.
    pub fn run(
        self,
        study: &Study,
        options: &MethodOptions,
        progress: &Progress,
    ) -> Result<Effects, MethodError> {
        self.check(study)?;
        let mut effects = self.fit_what_it_can(study, options, progress)?;
        if study.kind == DataKind::Methylation {
            effects.mark_means_above_one();
        }
        if self.about().needs_proportions {
            let types = study.cell_types.len();
            for k in (0..types).filter(|&k| !study.is_comparable(k)) {
                effects.estimates[k..]
                    .iter_mut()
                    .step_by(types)
                    .for_each(|e| *e = Estimate::untested(Status::CellTypeAbsent));
            }
        }
        Ok(effects)
    }

    /// A method that cannot take missing values gets the complete genes, and says how many it lost.
    fn fit_what_it_can(
        self,
        study: &Study,
        options: &MethodOptions,
        progress: &Progress,
    ) -> Result<Effects, MethodError> {
        let complete = (!self.about().missing_values).then(|| study.expression.complete_genes());
        let Some(complete) = complete.filter(|complete| complete.len() < study.genes()) else {
            return self.fit(study, options, progress);
        };
        let lost = format!(
            "cannot take missing values, and so loses {} of {}",
            study.genes() - complete.len(),
            count(study.genes(), "gene")
        );
        if complete.is_empty() {
            return Err(MethodError::Unsuitable(format!(
                "{} {lost}; choose another method",
                self.about().name
            )));
        }
        let mut effects = self.fit(&study.select_genes(&complete), options, progress)?;
        effects.spread(&complete, study.genes(), Status::MissingValues);
        effects.notices.push(Notice::warning(format!("It {lost}.")));
        Ok(effects)
    }
}

impl std::str::FromStr for Method {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.iter().copied().find(|method| method.id().eq_ignore_ascii_case(name.trim()));
        known.ok_or_else(|| {
            format!("the methods are {}", Self::ALL.iter().map(|m| m.id()).collect::<Vec<_>>().join(", "))
        })
    }
}
