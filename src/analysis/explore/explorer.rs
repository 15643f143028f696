//! What is worth keeping between questions about one outcome.

use std::cell::OnceCell;
use std::ops::Range;

use super::{Answer, RowFilter, RowOrder, RowWindow, Ruler, Thresholds, View};
use crate::methods::Method;

/// Serves one outcome only: make a new one for each.
#[derive(Default)]
pub struct Explorer {
    /// The same for every comparison and method.
    levels: OnceCell<Vec<f64>>,
    detectable: Latest<(usize, Method), Vec<f64>>,
    by_evidence: Latest<(usize, Method), Vec<u32>>,
    sorted: Latest<(usize, Method, RowOrder), Vec<u32>>,
    filtered: Latest<(usize, Method, RowOrder, RowFilter, Thresholds), Vec<u32>>,
}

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
            self.detectable.get((view.position, view.fit.method), || view.detectable_changes()),
        )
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
        let (comparison, method) = (view.position, view.fit.method);
        let by_evidence = self.by_evidence.get((comparison, method), || view.rows_by_evidence());
        let sorted = self.sorted.get((comparison, method, order.clone()), || view.sorted(by_evidence, order));
        let rows =
            self.filtered.get((comparison, method, order.clone(), filter.clone(), *thresholds), || {
                view.filtered(
                    sorted,
                    filter,
                    thresholds,
                    &Ruler::new(*view, self.levels.get_or_init(|| view.levels())),
                )
            });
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
