//! A paragraph for a paper's methods section, with its citations.

use super::Report;
use super::html::{Html, number};
use crate::analysis::share::has;
use crate::analysis::{Comparison, Recipe};
use crate::atlas::Tissue;
use crate::methods::bulk;
use crate::notice::{count, list};
use crate::proportions::Estimator;
use crate::study::dataset::{Normalisation, Role, Scale};
use crate::study::{DataKind, Groups, Study, Subjects};

/// Works in the order of their first mention.
#[derive(Default)]
struct Citations(Vec<String>);

impl Citations {
    fn cite(&mut self, name: &str, citation: &str) -> String {
        self.0.push(format!("{name}: {citation}."));
        format!("[{}]", self.0.len())
    }
}

impl Report<'_> {
    pub(super) fn methods(&self, html: &mut Html) {
        let mut citations = Citations::default();
        let sentences = [
            Some(self.data()),
            self.depth(),
            self.proportions(&mut citations),
            Some(self.tests(&mut citations)),
            Some(self.calls()),
            self.other_tests(&mut citations),
        ];
        let paragraph = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
        html.element("h2", "Methods").element("p", &paragraph);
        html.element("h3", "References").list("ol", &citations.0);
    }

    fn study(&self) -> &Study {
        &self.outcome.comparisons[0].study
    }

    fn noun(&self) -> &'static str {
        if self.study().kind == DataKind::Methylation { "site" } else { "gene" }
    }

    /// None if the proportions were given, or there are none.
    pub(super) fn estimator(&self) -> Option<Estimator> {
        self.outcome.recipe.estimation.options.estimator.filter(|_| !has(self.inputs, Role::Proportions))
    }

    fn data(&self) -> String {
        let study = self.study();
        let sizes = study.design.groups.as_ref().map(|Groups { factor, .. }| {
            let size = |(level, name)| format!("{} {name}", factor.members(level).count());
            format!(" ({})", list(factor.levels.iter().enumerate().map(size)))
        });
        let scale = self.outcome.recipe.data.scale.filter(|&scale| scale != Scale::Linear);
        format!(
            "The data were {}{} for {} in {}{}; {} could be tested.",
            study.kind.describe(),
            scale.map(|scale| format!(", converted from {},", scale.describe())).unwrap_or_default(),
            count(self.outcome.genes.ids.len(), self.noun()),
            count(study.samples.len(), "sample"),
            sizes.unwrap_or_default(),
            count(study.genes(), self.noun()),
        )
    }

    fn depth(&self) -> Option<String> {
        let data = &self.outcome.recipe.data;
        // Where size factors cannot be found, the totals serve, and only a notice records it.
        let by_totals = self.outcome.notices.iter().any(|notice| notice.text.contains("each sample's total"));
        let scaling = match data.normalisation {
            Normalisation::None => "not normalised before they were given to the methods",
            _ if by_totals => "scaled by each sample's total",
            Normalisation::CompositionAware => "normalised by size factors that allow for the mix of cells",
            Normalisation::MedianOfRatios => "normalised by median-of-ratios size factors",
            Normalisation::CountsPerMillion => "scaled to counts per million",
        };
        let start = match self.study().kind {
            DataKind::Counts if data.filter_low_counts => "Genes with few reads were set aside, and counts",
            DataKind::Counts => "Counts",
            _ if self.study().expression.depth().iter().all(|&depth| depth == 1.0) => return None,
            _ => "Values",
        };
        Some(format!("{start} were {scaling}."))
    }

    fn proportions(&self, citations: &mut Citations) -> Option<String> {
        let origin = match self.estimator() {
            Some(estimator) => {
                let tissue = self.outcome.origin.tissue.as_ref().and_then(|name| Tissue::named(name).ok());
                let built_in = tissue.map(|Tissue { title, credit, .. }| {
                    format!("from the built-in reference of {title} ({credit})")
                });
                let reference = match estimator {
                    Estimator::Deconf => "from the bulk data alone",
                    _ if has(self.inputs, Role::Signature) => "from a signature matrix",
                    _ => "from labelled reference cells",
                };
                let about = estimator.about();
                format!(
                    "estimated {} by {} {}",
                    built_in.as_deref().unwrap_or(reference),
                    about.title,
                    citations.cite(about.title, about.citation)
                )
            }
            None => has(self.inputs, Role::Proportions).then(|| "supplied with the data".to_owned())?,
        };
        let cell_types = &self.study().cell_types;
        Some(format!(
            "The proportions of {} ({}) were {origin}.",
            count(cell_types.len(), "cell type"),
            list(cell_types)
        ))
    }

    fn tests(&self, citations: &mut Citations) -> String {
        let (recipe, design) = (&self.outcome.recipe, &self.study().design);
        let base = Recipe::default().with_preset(recipe.as_published).options;
        let mut methods = Vec::new();
        for &method in &recipe.methods {
            let about = method.about();
            let changes = recipe.options.differences(&base, method);
            let changes = list(changes.iter().map(|(name, value)| format!("{name} = {value}")));
            let changes = if changes.is_empty() { changes } else { format!(" ({changes})") };
            methods.push(format!("{} {}{changes}", about.name, citations.cite(about.name, about.citation)));
        }
        let mut clauses = String::new();
        if !design.covariates.is_empty() {
            clauses += &format!(", adjusting for {}", list(design.covariates.iter().map(|c| c.describe())));
        }
        if let Some(Subjects { name, paired, .. }) = &design.subjects {
            clauses += &format!(", with samples {} by {name}", if *paired { "paired" } else { "grouped" });
        }
        let version = &self.outcome.version;
        format!(
            "Changes within each cell type ({}{clauses}) were tested with {}, as implemented in cellsift {version} \
             and otherwise with {}.",
            list(self.outcome.comparisons.iter().map(|comparison| &comparison.label)),
            list(methods),
            if recipe.as_published { "the choices of the authors' packages" } else { "its default settings" },
        )
    }

    fn calls(&self) -> String {
        let size = match self.thresholds.fold_change {
            least if least > 0.0 => {
                format!(" and an absolute log2 fold change of at least {}", number(least))
            }
            _ => String::new(),
        };
        let rate = self.thresholds.fdr;
        format!("A {} was called changed at a false discovery rate below {rate}{size}.", self.noun())
    }

    fn other_tests(&self, citations: &mut Citations) -> Option<String> {
        let Comparison { composition, bulk: in_bulk, .. } = &self.outcome.comparisons[0];
        let mut sentences = Vec::new();
        if composition.is_some() {
            sentences.push(
                "Differences in the mix of cells were tested by linear models of log-ratios.".to_owned(),
            );
        }
        if in_bulk.is_some() {
            let mark = citations.cite("Bulk test", bulk::CITATIONS[0]);
            sentences.push(format!(
                "The whole tissue was tested by linear models with moderated variances {mark}."
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}
