//! A paragraph for a paper's methods section, with its citations.

use super::Report;
use super::html::Html;
use crate::VERSION;
use crate::analysis::run::tissue_finds_depth;
use crate::analysis::share::has;
use crate::analysis::{Comparison, Fit, Recipe};
use crate::atlas::Tissue;
use crate::methods::bulk;
use crate::notice::{count, list};
use crate::proportions::Estimator;
use crate::results::Status;
use crate::study::dataset::{Normalisation, Role, Scale};
use crate::study::{DataKind, Study, Subjects, depth};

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
            self.filter(),
            self.whole_tissue(&mut citations),
            self.proportions(&mut citations),
            self.outcome.origin.level.clone(),
            self.tests(&mut citations),
            self.causes(),
            Some(self.calls()),
        ];
        let paragraph =
            Vec::from_iter(sentences.into_iter().flatten().chain(self.further.iter().cloned())).join(" ");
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
        let (study, data) = (self.study(), &self.outcome.recipe.data);
        let scale = data.scale.filter(|&scale| scale != Scale::Linear);
        let left_out = match data.dropped_samples.len() {
            0 => String::new(),
            samples => {
                format!(", after leaving out {} ({})", count(samples, "sample"), list(&data.dropped_samples))
            }
        };
        let sizes = |Comparison { label, study, .. }: &Comparison| {
            let groups = study.design.shown_groups();
            let sizes = match study.design.groups {
                Some(_) => Vec::from_iter(groups.iter().map(|(name, own)| format!("{name}: {}", own.len())))
                    .join("; "),
                None => count(groups.iter().map(|(_, own)| own.len()).sum(), "sample"),
            };
            format!("{label} ({sizes})")
        };
        let (design, mut clauses) = (&study.design, String::new());
        if let Some(interaction) = &design.interaction {
            clauses += &format!(", as the interaction of {} with {}", design.variable, interaction.column);
        }
        if let Some((only, _)) = &design.within {
            clauses += &format!(", using only the samples whose {} is {}", only.column, only.level);
        }
        if !design.chosen_covariates().is_empty() {
            clauses +=
                &format!(", adjusting for {}", list(design.chosen_covariates().iter().map(|c| c.describe())));
        }
        if let Some(Subjects { name, paired, .. }) = &design.subjects {
            clauses += &format!(", with samples {} by {name}", if *paired { "paired" } else { "grouped" });
        }
        format!(
            "The data were {}{} for {}{left_out}. They were analysed with cellsift {}, testing {}{clauses}.",
            study.kind.describe(),
            scale.map(|scale| format!(", converted from {},", scale.describe())).unwrap_or_default(),
            count(self.outcome.genes.ids.len(), self.noun()),
            self.outcome.version,
            list(self.outcome.comparisons.iter().map(sizes)),
        )
    }

    fn filter(&self) -> Option<String> {
        let reasons = [
            (
                Status::LowExpression,
                "too few reads (under 5, at the median depth, in all but about half of the smallest group)",
            ),
            (Status::Constant, "one value in every sample"),
            (Status::MissingValues, "missing values"),
        ];
        let phrase = |(status, reason): (Status, &str)| {
            let genes = self.outcome.genes.tested.iter().filter(|&&tested| tested == Err(status)).count();
            (genes > 0).then(|| format!("{} with {reason}", count(genes, self.noun())))
        };
        let (set_aside, left) =
            (list(reasons.into_iter().filter_map(phrase)), count(self.study().genes(), self.noun()));
        (!set_aside.is_empty()).then(|| format!("Setting aside {set_aside} left {left} to test."))
    }

    fn whole_tissue(&self, citations: &mut Citations) -> Option<String> {
        self.outcome.comparisons[0].bulk.as_ref()?;
        let [moderation, weights, trimming] = bulk::CITATIONS;
        let (study, recipe) = (self.study(), &self.outcome.recipe);
        let values = if study.kind == DataKind::Methylation { "beta values" } else { "log values" };
        let mark = citations.cite("Moderated variances", moderation);
        let mut text = format!(
            "The whole tissue was tested by linear models of the {values} with moderated variances {mark}"
        );
        // Results from before 0.3 had neither weights nor depths of their own.
        if ["0.1.", "0.2."].iter().any(|old| self.outcome.version.starts_with(old))
            && self.outcome.version != VERSION
        {
            return Some(
                text + &self
                    .scaling()
                    .map(|scaling| format!(", after they were {scaling}"))
                    .unwrap_or_default()
                    + ".",
            );
        }
        if study.kind == DataKind::Counts {
            text += &format!(" and precision weights {}", citations.cite("Precision weights", weights));
        }
        if tissue_finds_depth(recipe) && depth::trimmed_ratios(&study.expression, study.kind).is_some() {
            text += &format!(
                ", with depths from trimmed means of log ratios {}",
                citations.cite("Trimmed means", trimming)
            );
        } else if let Some(scaling) = self.scaling() {
            text += &format!(", after they were {scaling}");
        }
        Some(text + ".")
    }

    /// What the study's own depths did to its values, if anything.
    fn scaling(&self) -> Option<&'static str> {
        // Where size factors cannot be found, the totals serve, and only a notice records it.
        let by_totals = self.outcome.notices.iter().any(|notice| notice.text.contains("each sample's total"));
        self.study().expression.depth().iter().any(|&depth| depth != 1.0).then_some(())?;
        match self.outcome.recipe.data.normalisation {
            Normalisation::None => None,
            _ if by_totals => Some("scaled by each sample's total"),
            Normalisation::CompositionAware => {
                Some("normalised by size factors that allow for the mix of cells")
            }
            Normalisation::MedianOfRatios => Some("normalised by median-of-ratios size factors"),
            Normalisation::CountsPerMillion => Some("scaled to a total of a million"),
        }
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
        let (cell_types, data) = (&self.study().cell_types, &self.outcome.recipe.data);
        let merged = data
            .merged_cell_types
            .iter()
            .map(|merge| format!("{} being {}", merge.name, merge.cell_types.join(" + ")));
        let dropped = data.dropped_cell_types.iter().map(|name| format!("{name} left out"));
        let edits = list(merged.chain(dropped));
        let edits = if edits.is_empty() { edits } else { format!(", with {edits}") };
        let has_test = self.outcome.comparisons[0].composition.is_some();
        Some(format!(
            "The proportions of {} ({}) were {origin}{edits}.{}",
            count(cell_types.len(), "cell type"),
            list(cell_types),
            if has_test { " Differences in them were tested by linear models of log-ratios." } else { "" }
        ))
    }

    fn tests(&self, citations: &mut Citations) -> Option<String> {
        let recipe = &self.outcome.recipe;
        let base = Recipe::default().with_preset(recipe.as_published).options;
        let (mut methods, mut is_changed) = (Vec::new(), false);
        for &method in &recipe.methods {
            let about = method.about();
            let changes = recipe.options.differences(&base, method);
            is_changed |= !changes.is_empty();
            let changes = list(changes.iter().map(|(name, value)| format!("{name} = {value}")));
            let changes = if changes.is_empty() { changes } else { format!(" ({changes})") };
            methods.push(format!("{} {}{changes}", about.name, citations.cite(about.name, about.citation)));
        }
        (!methods.is_empty()).then(|| {
            let text = format!(
                "Changes within each cell type were tested with {}, {}using {}, on values {}.",
                list(methods),
                if is_changed { "otherwise " } else { "" },
                if recipe.as_published {
                    "the choices of the authors' packages"
                } else {
                    "the default settings"
                },
                self.scaling().unwrap_or("as they were given"),
            );
            Vec::from_iter(
                [text].into_iter().chain(self.outcome.comparisons[0].fits.iter().filter_map(adjustments)),
            )
            .join(" ")
        })
    }

    fn causes(&self) -> Option<String> {
        self.outcome.comparisons.iter().find_map(Comparison::with_causes)?;
        Some(format!(
            "Each {}'s change was split into the part that the mix of cells explains and the part inside cells, and a \
             change inside cells was placed in the smallest set of cell types that holds it with a chance of 95%.",
            self.noun()
        ))
    }

    fn calls(&self) -> String {
        format!("Calls were made with the {}.", self.thresholds.in_words())
    }
}

/// What a method found in the data and allowed for.
fn adjustments(Fit { method, effects, .. }: &Fit) -> Option<String> {
    let factors = effects.scalar("hidden_factors").filter(|&factors| factors > 0.0);
    let programmes = effects.programmes.len();
    let steps = [
        factors.map(|factors| format!("allowed for {}", count(factors as usize, "hidden factor"))),
        (programmes > 0)
            .then(|| format!("kept {} of correlated genes as findings", count(programmes, "programme"))),
        effects.proportions.as_ref().map(|_| "estimated its own proportions from the genes".to_owned()),
    ];
    let steps = list(steps.into_iter().flatten());
    (!steps.is_empty()).then(|| format!("{} {steps}.", method.about().name))
}
