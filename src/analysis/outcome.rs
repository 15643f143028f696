use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use ts_rs::TS;

use super::{Origin, Recipe};
use crate::io::Labelled;
use crate::methods::Method;
use crate::notice::Notice;
use crate::proportions::composition::CompositionTest;
use crate::results::{Block, Effects, GeneList, LongTable};
use crate::study::dataset::Locus;
use crate::study::{Study, Variable};

/// Everything that one run found. The screen, the files and the report are all made from this.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Of the cellsift that made it, which for an opened project may be an earlier one.
    pub version: String,
    /// With the group, the reference level, the estimator and the methods spelt out.
    pub recipe: Recipe,
    pub genes: GeneList,
    /// For each of the genes, if they are sites and there is a manifest.
    pub loci: Option<Arc<[Option<Locus>]>>,
    /// Where the cell types come from, or why there are none.
    pub origin: Origin,
    /// Cell types that no sample has, and so no study.
    pub absent_cell_types: Vec<String>,
    /// The sample sheet's columns, for the samples that were used.
    pub variables: Vec<Variable>,
    /// At least one; all have the same genes, samples and methods.
    pub comparisons: Vec<Comparison>,
    /// About the files and their preparation. Each method's are with its effects.
    pub notices: Vec<Notice>,
    pub timings: Vec<Timing>,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    /// Such as "case vs control".
    pub label: String,
    pub study: Study,
    /// Whether the mix of cells differs; None if there are no proportions, or the design allows no such test.
    pub composition: Option<CompositionTest>,
    /// The ordinary test that ignores cell types; None if the design allows no such test.
    pub bulk: Option<Arc<Effects>>,
    pub fits: Vec<Fit>,
}

#[derive(Clone, Debug)]
pub struct Fit {
    pub method: Method,
    pub effects: Arc<Effects>,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Timing {
    /// `read`, `proportions`, `prepare`, `bulk` or a method's id.
    pub step: String,
    pub seconds: f64,
}

/// What the page knows of a run before it asks for any rows.
#[derive(Clone, Debug, Serialize, TS)]
pub struct RunSummary {
    pub recipe: Recipe,
    pub comparisons: Vec<String>,
    pub timings: Vec<Timing>,
}

impl Outcome {
    pub fn summary(&self) -> RunSummary {
        let comparisons = self.comparisons.iter().map(|comparison| comparison.label.clone()).collect();
        RunSummary { recipe: self.recipe.clone(), comparisons, timings: self.timings.clone() }
    }

    pub fn block<'a>(&'a self, comparison: &'a Comparison, fit: &'a Fit) -> Block<'a> {
        let absent_cell_types =
            if fit.method.about().needs_proportions { &self.absent_cell_types[..] } else { &[] };
        Block {
            method: fit.method.id(),
            comparison: &comparison.label,
            genes: &self.genes,
            absent_cell_types,
            effects: &fit.effects,
        }
    }

    pub fn bulk_block<'a>(&'a self, comparison: &'a Comparison) -> Option<Block<'a>> {
        let effects = comparison.bulk.as_ref()?;
        Some(Block {
            method: "bulk",
            comparison: &comparison.label,
            genes: &self.genes,
            absent_cell_types: &[],
            effects,
        })
    }

    /// A row for each comparison, method, gene and cell type.
    pub fn results(&self) -> LongTable<'_> {
        LongTable::new(
            self.comparisons.iter().flat_map(|c| c.fits.iter().map(|fit| self.block(c, fit))).collect(),
        )
    }

    /// The ordinary test's rows, in the same form.
    pub fn bulk_results(&self) -> LongTable<'_> {
        LongTable::new(self.comparisons.iter().filter_map(|comparison| self.bulk_block(comparison)).collect())
    }

    /// The proportions that the methods were given, or without any, those that a method found for itself.
    pub fn proportions(&self) -> Labelled {
        let Comparison { study, fits, .. } = &self.comparisons[0];
        let found = fits.iter().filter(|_| study.cell_types.len() < 2).find_map(|fit| fit.proportions(study));
        found.unwrap_or_else(|| Labelled {
            rows: study.samples.clone(),
            columns: study.cell_types.clone(),
            values: study.proportions.clone(),
        })
    }

    /// Every notice, each method's under its name.
    pub fn all_notices(&self) -> Vec<Notice> {
        let mut notices = self.notices.clone();
        for fit in self.comparisons.iter().flat_map(|comparison| &comparison.fits) {
            let about = fit.method.about();
            for Notice { level, text } in
                about.caveat.map(Notice::info).into_iter().chain(fit.effects.notices.clone())
            {
                let is_named = text.starts_with(about.name);
                let notice =
                    Notice { level, text: if is_named { text } else { format!("{}: {text}", about.name) } };
                notices.extend((!notices.contains(&notice)).then_some(notice));
            }
        }
        notices
    }

    /// The record of a run: version, recipe, what was compared, notices and seconds.
    pub fn write_record(&self, out: &mut dyn Write) -> io::Result<()> {
        let comparison = |c: &Comparison| {
            let scalars = |fit: &Fit| {
                serde_json::Map::from_iter(
                    fit.effects.scalars.iter().map(|(name, value)| (name.clone(), json!(value))),
                )
            };
            let fit = |fit: &Fit| {
                (fit.method.id().to_owned(), json!({ "scalars": scalars(fit), "tree": fit.effects.tree }))
            };
            let fits = serde_json::Map::from_iter(c.fits.iter().map(fit));
            json!({ "label": c.label, "question": c.study.design.sentence(), "composition": c.composition, "fits": fits })
        };
        let record = json!({
            "version": self.version,
            "recipe": self.recipe,
            "tissue": self.origin.tissue,
            "cell_types": self.origin,
            "kind": self.comparisons[0].study.kind,
            "comparisons": Vec::from_iter(self.comparisons.iter().map(comparison)),
            "notices": self.all_notices(),
            "seconds": serde_json::Map::from_iter(self.timings.iter().map(|timing| (timing.step.clone(), json!(timing.seconds)))),
        });
        serde_json::to_writer_pretty(&mut *out, &record)?;
        writeln!(out)
    }
}

impl Fit {
    /// The method's own proportions, if it refines or estimates them.
    pub fn proportions(&self, study: &Study) -> Option<Labelled> {
        let values = self.effects.proportions.clone()?;
        Some(Labelled { rows: study.samples.clone(), columns: self.effects.cell_types.clone(), values })
    }
}
