//! A run on a simulated study, scored against what was simulated.

use serde::Serialize;
use ts_rs::TS;

use super::{AnalysisError, Fit, Session};
use crate::benchmark::{Score, VerdictScore, score_genes};
use crate::genes::GeneIndex;
use crate::io::Source;
use crate::methods::Method;
use crate::progress::Progress;
use crate::study::Design;
use crate::study::dataset::DataError;

#[derive(Clone, Debug, Default, Serialize, TS)]
pub struct Scores {
    /// Of each method's hits by cell type.
    pub methods: Vec<(Method, Score)>,
    pub verdicts: Option<VerdictScore>,
}

impl Session {
    /// The scores in the comparison at `position`. `truth` has genes in rows, and 0 where nothing changed.
    ///
    /// A method whose cell types are not the truth's, such as after a merge, has none. Nor has any in another
    /// comparison than the one that was simulated: case against control.
    pub fn score(&self, truth: &dyn Source, position: usize) -> Result<Scores, AnalysisError> {
        let mut scores = Scores::default();
        let comparison = self.outcome.as_ref().and_then(|outcome| outcome.comparisons.get(position));
        let Some(comparison) = comparison.filter(|comparison| is_simulated(&comparison.study.design)) else {
            return Ok(scores);
        };
        let table = crate::io::read_labelled(truth, &self.host.limits, &Progress::silent())
            .map_err(DataError::from)?;
        let index = GeneIndex::new(table.rows.iter().map(String::as_str), None);
        let row = |gene| {
            index
                .find(gene)
                .ok_or_else(|| AnalysisError::Recipe(format!("{} has no row for gene {gene}", truth.name())))
        };
        let rows = comparison.study.expression.gene_names().map(row).collect::<Result<Vec<_>, _>>()?;
        for Fit { method, effects, .. } in &comparison.fits {
            let column = |name| table.columns.iter().position(|other| other == name);
            let Some(columns) = effects.cell_types.iter().map(column).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let changes = table.values.select_columns(&columns);
            scores.methods.push((*method, score_genes(effects, &rows, &changes)));
            scores.verdicts = scores.verdicts.or(VerdictScore::of(effects, &rows, &changes));
        }
        Ok(scores)
    }
}

fn is_simulated(design: &Design) -> bool {
    design.variable == "group"
        && design.interaction.is_none()
        && design.shown_groups().iter().map(|(name, _)| name).eq(["control", "case"])
}
