//! The report's tables of verdicts and programmes.

use super::Report;
use super::html::{Html, number};
use crate::analysis::explore::{
    BATCH_CAUTION, Explorer, ProgrammeView, ResultRow, RowFilter, RowKind, RowOrder, View,
};
use crate::results::Part;

/// The genes that are listed for each verdict.
const TOP: usize = 15;

impl Report<'_> {
    pub(super) fn verdicts(&self, html: &mut Html) {
        let views = (0..self.outcome.comparisons.len())
            .filter_map(|position| View::new(self.outcome, position, None).ok());
        html.element("h2", "Top genes");
        html.element(
            "p",
            &format!("Up to {TOP} with each verdict, the surest first. genes.tsv has them all."),
        );
        for view in views.clone() {
            self.top_verdicts(&view, html);
        }
        let programmes =
            Vec::from_iter(views.map(|view| (&view.comparison.label, view.programmes(&self.thresholds))));
        if programmes.iter().any(|(_, programmes)| !programmes.is_empty()) {
            html.element("h2", "Programmes");
            html.element(
                "p",
                &format!("These are genes that move together from sample to sample. {BATCH_CAUTION}"),
            );
        }
        for (label, programmes) in programmes.iter().filter(|(_, programmes)| !programmes.is_empty()) {
            let header =
                ["Programme", "Place", "Follows", "Genes", "Hits that rest on it", "p, given the mix"];
            html.table(label, &header, 3, &Vec::from_iter(programmes.iter().map(programme_row)));
        }
    }

    fn top_verdicts(&self, view: &View, html: &mut Html) {
        let (mut explorer, order) =
            (Explorer::default(), RowOrder { column: "verdict".to_owned(), descending: false });
        let has_causes = view.comparison.with_causes().is_some();
        let kinds = [
            (RowKind::Cells, "Changed inside cells"),
            (RowKind::Mix, "Accounted for by the mix of cells"),
            (RowKind::Unclear, if has_causes { "Of unclear cause" } else { "Different in the whole tissue" }),
        ];
        let header =
            ["Gene", "Place", "Tissue", "Tissue FDR", "From the mix", "Inside cells", "FDR inside cells"];
        for (kind, caption) in kinds {
            let shown =
                |column: usize| if column == 1 { kind == RowKind::Cells } else { has_causes || column < 4 };
            let filter = RowFilter { kind, ..RowFilter::default() };
            let rows = explorer.rows(view, &self.thresholds, &order, &filter, 0..TOP).rows;
            let cells = |row| {
                gene_row(view, row)
                    .into_iter()
                    .zip(0..)
                    .filter(|(_, at)| shown(*at))
                    .map(|(cell, _)| cell)
                    .collect()
            };
            let header = Vec::from_iter((0..header.len()).filter(|&at| shown(at)).map(|at| header[at]));
            let unit = if view.is_methylation() { "changes in beta" } else { "log2 fold changes" };
            if !rows.is_empty() {
                let caption = format!("{caption}: {} ({unit})", view.comparison.label);
                html.table(
                    &caption,
                    &header,
                    1 + usize::from(shown(1)),
                    &Vec::from_iter(rows.into_iter().map(cells)),
                );
            }
        }
    }
}

fn gene_row(view: &View, row: ResultRow) -> Vec<String> {
    let ResultRow { id, label, cause, effect, log2_fold_change, fdr, .. } = row;
    let cause = cause.expect("a row of the whole tissue has a cause");
    let part = |Part { change, lower, upper }| {
        format!("{} ({} to {})", number(change), number(lower), number(upper))
    };
    let rests_on = cause.programme.map(|name| format!(" (in {name})")).unwrap_or_default();
    vec![
        if label == id { id } else { format!("{label} ({id})") },
        cause.place.unwrap_or_default() + &rests_on,
        number(if view.is_methylation() { effect } else { log2_fold_change }),
        number(fdr),
        part(cause.mix),
        part(cause.within),
        number(cause.within_fdr),
    ]
}

fn programme_row(programme: &ProgrammeView) -> Vec<String> {
    let ProgrammeView { name, title, place, follows, genes, hits, p_value, .. } = programme;
    vec![
        format!("{name}: {title}"),
        place.clone(),
        follows.clone().unwrap_or_default(),
        genes.len().to_string(),
        hits.to_string(),
        number(*p_value),
    ]
}
