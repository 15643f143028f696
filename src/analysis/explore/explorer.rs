//! What is worth keeping between questions about one outcome.

use std::cell::OnceCell;
use std::ops::Range;

use super::{
    Answer, GeneDetail, Reach, RowFilter, RowOrder, RowWindow, Ruler, SampleMap, StudyAnswer, Thresholds,
    View,
};
use crate::analysis::run::tissue_expression;
use crate::methods::Method;
use crate::study::Expression;

/// Serves one outcome only: make a new one for each.
#[derive(Default)]
pub struct Explorer {
    /// The same for every comparison and method.
    levels: OnceCell<Vec<f64>>,
    tissue: OnceCell<Expression>,
    reach: Latest<usize, Reach>,
    detectable: Latest<Shown, Vec<f64>>,
    by_evidence: Latest<Shown, Vec<u32>>,
    sorted: Latest<(Shown, RowOrder, Option<Thresholds>), Vec<u32>>,
    filtered: Latest<(Shown, RowOrder, RowFilter, Thresholds), Vec<u32>>,
}

/// A comparison's position, and a method or the whole tissue.
type Shown = (usize, Option<Method>);

/// The answer to the last question asked.
struct Latest<K, V>(Option<(K, V)>);

impl<K, V> Default for Latest<K, V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, V> Latest<K, V> {
    fn get(&mut self, key: K, make: impl FnOnce() -> V) -> &V {
        self.0.take_if(|(kept, _)| *kept != key);
        &self.0.get_or_insert_with(|| (key, make())).1
    }
}

impl Explorer {
    pub fn ruler<'a>(&'a self, view: &View<'a>) -> Ruler<'a> {
        Ruler::new(*view, self.levels.get_or_init(|| view.levels()))
    }

    /// As [`super::answer`], but quick to ask again.
    pub fn answer(&mut self, view: &View, thresholds: &Thresholds) -> Answer {
        view.answer(
            thresholds,
            self.detectable.get((view.position, view.method), || view.detectable_changes()),
        )
    }

    /// `view` is of the whole tissue.
    pub fn study_answer(&mut self, view: &View, thresholds: &Thresholds) -> StudyAnswer {
        let reach = self.reach.get(view.position, || Reach::of(&view.comparison.study));
        view.study_answer(thresholds, reach, &view.programmes(thresholds))
    }

    /// The `most` surest of the `chosen` genes, or without a choice, of all that changed.
    pub fn sample_map(
        &self,
        view: &View,
        chosen: Option<&[usize]>,
        most: usize,
        thresholds: &Thresholds,
    ) -> SampleMap {
        view.sample_map(self.tissue(view), chosen, most, thresholds)
    }

    pub fn gene(&self, view: &View, gene: usize, thresholds: &Thresholds) -> GeneDetail {
        view.gene(self.tissue(view), gene, thresholds)
    }

    fn tissue(&self, view: &View) -> &Expression {
        self.tissue.get_or_init(|| tissue_expression(&view.comparison.study, &view.outcome.recipe))
    }

    /// The `wanted` rows of the table. If they lie past its end, the last window of that size.
    pub fn rows(
        &mut self,
        view: &View,
        thresholds: &Thresholds,
        order: &RowOrder,
        filter: &RowFilter,
        wanted: Range<usize>,
    ) -> RowWindow {
        let shown = (view.position, view.method);
        let by_evidence = self.by_evidence.get(shown, || view.rows_by_evidence());
        let key = (shown, order.clone(), (order.column == "verdict").then_some(*thresholds));
        let sorted = self.sorted.get(key, || view.sorted(by_evidence, order, thresholds));
        let key = (shown, order.clone(), filter.clone(), *thresholds);
        let rows = self.filtered.get(key, || view.filtered(sorted, filter, thresholds));
        let (size, types) = (wanted.len().max(1), view.rows_a_gene());
        let start =
            if wanted.start < rows.len() { wanted.start } else { rows.len().saturating_sub(1) / size * size };
        let row = |&row: &u32| view.row(row as usize / types, row as usize % types, thresholds);
        RowWindow {
            total: rows.len(),
            start,
            rows: rows[start..].iter().take(wanted.len()).map(row).collect(),
        }
    }
}
