//! A run on a simulated study, scored against what was simulated.

use super::{AnalysisError, Session};
use crate::benchmark::{Score, score_genes};
use crate::genes::GeneIndex;
use crate::io::Source;
use crate::methods::Method;
use crate::progress::Progress;
use crate::study::dataset::DataError;

impl Session {
    /// Each method's score in the first comparison. `truth` has genes in rows, and 0 where nothing changed.
    ///
    /// A method whose cell types are not the truth's, such as after a merge, has none.
    pub fn score(&self, truth: &dyn Source) -> Result<Vec<(Method, Score)>, AnalysisError> {
        let Some(outcome) = &self.outcome else { return Ok(Vec::new()) };
        let comparison = &outcome.comparisons[0];
        let table = crate::io::read_labelled(truth, &self.host.limits, &Progress::silent())
            .map_err(DataError::from)?;
        let index = GeneIndex::new(table.rows.iter().map(String::as_str), None);
        let row = |gene| {
            index
                .find(gene)
                .ok_or_else(|| AnalysisError::Recipe(format!("{} has no row for gene {gene}", truth.name())))
        };
        let rows = comparison.study.expression.gene_names().map(row).collect::<Result<Vec<_>, _>>()?;
        let scores = comparison.fits.iter().filter_map(|fit| {
            let column = |name| table.columns.iter().position(|other| other == name);
            let columns = fit.effects.cell_types.iter().map(column).collect::<Option<Vec<_>>>()?;
            Some((fit.method, score_genes(&fit.effects, &rows, &table.values.select_columns(&columns))))
        });
        Ok(scores.collect())
    }
}
