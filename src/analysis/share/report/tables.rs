//! The report's tables: top genes, the mix of cells, and the settings.

use serde_json::{Value, json};

use super::Report;
use super::html::{Html, number};
use crate::options::{OptionField, as_typed, fields};
use crate::order::Order;
use crate::proportions::EstimatorOptions;
use crate::results::{Block, Estimate, Status};

/// The genes that are listed for each cell type.
const TOP: usize = 10;

impl Report<'_> {
    pub(super) fn top_genes(&self, html: &mut Html) {
        let outcome = self.outcome;
        if outcome.recipe.methods.is_empty() {
            return;
        }
        html.element("h2", "Top genes of each cell type");
        html.element(
            "p",
            &format!("Up to {TOP} in each cell type, the surest first. results.tsv has them all."),
        );
        let header = ["Cell type", "Gene", "Effect", "95% interval", "log2 fold change", "p", "FDR"];
        for comparison in &outcome.comparisons {
            for fit in &comparison.fits {
                let block = outcome.block(comparison, fit);
                let rows =
                    Vec::from_iter((0..fit.effects.cell_types.len()).flat_map(|k| self.top_rows(&block, k)));
                let caption = format!("{}, {}", fit.method.about().name, comparison.label);
                if rows.is_empty() {
                    html.element("p", &format!("{caption}: no gene passes the thresholds."));
                } else {
                    html.table(&caption, &header, 2, &rows);
                }
            }
        }
    }

    fn top_rows(&self, block: &Block, cell_type: usize) -> Vec<Vec<String>> {
        let genes = block.genes;
        let estimate = |gene: usize| block.estimate(gene, cell_type);
        let mut hits =
            Vec::from_iter((0..genes.ids.len()).filter(|&gene| self.thresholds.is_hit(&estimate(gene))));
        hits.order_by(|&a, &b| {
            let (first, second) = (estimate(a), estimate(b));
            let by_evidence = first.fdr.total_cmp(&second.fdr).then(first.p_value.total_cmp(&second.p_value));
            by_evidence.then_with(|| genes.ids[a].cmp(&genes.ids[b]))
        });
        let row = |&gene: &usize| {
            let Estimate { effect, lower, upper, log2_fold_change, p_value, fdr, status, .. } =
                estimate(gene);
            let id = &genes.ids[gene];
            let symbol =
                genes.symbols.as_ref().map(|symbols| &symbols[gene]).filter(|s| !s.is_empty() && *s != id);
            let mut name = symbol.map_or_else(|| id.clone(), |symbol| format!("{symbol} ({id})"));
            name += match status {
                Status::Ambiguous => " (may be another cell type's)",
                Status::NotConverged => " (not converged)",
                _ => "",
            };
            let interval = if lower.is_nan() {
                number(lower)
            } else {
                format!("{} to {}", number(lower), number(upper))
            };
            let mut row = vec![block.effects.cell_types[cell_type].clone(), name, number(effect), interval];
            row.extend([log2_fold_change, p_value, fdr].map(number));
            row
        };
        hits.iter().take(TOP).map(row).collect()
    }

    pub(super) fn cell_mix(&self, html: &mut Html) {
        let tests = self.outcome.comparisons.iter().filter_map(|comparison| comparison.composition.as_ref());
        for (position, test) in tests.enumerate() {
            if position == 0 {
                html.element("h2", "The mix of cells");
            }
            let groups = test.groups.iter().map(String::as_str);
            let header = Vec::from_iter(["Cell type"].into_iter().chain(groups).chain(["p", "FDR"]));
            let rows = Vec::from_iter(test.cell_types.iter().map(|share| {
                let mut row = vec![share.cell_type.clone()];
                row.extend(share.means.iter().map(|mean| format!("{:.1}%", 100.0 * mean)));
                row.extend([share.p_value, share.fdr].map(number));
                row
            }));
            let caption = format!("{} (any difference: p = {})", test.comparison, number(test.p_value));
            html.table(&caption, &header, 1, &rows);
        }
    }

    pub(super) fn settings(&self, html: &mut Html) {
        let recipe = &self.outcome.recipe;
        html.element("h2", "Settings");
        let files = self.inputs.files().iter().filter_map(|file| {
            Some(vec![
                shown(&json!(file.role?)).replace('_', " "),
                file.name().to_owned(),
                file.source.size().to_string(),
            ])
        });
        html.table("Files", &["Role", "Name", "Bytes"], 2, &Vec::from_iter(files));

        let mut rows = Vec::new();
        let parts = [("Design", json!(recipe.design)), ("Data", json!(recipe.data))];
        for (step, values) in &parts {
            for (name, value) in values.as_object().into_iter().flatten() {
                let value = shown(value);
                if !value.is_empty() {
                    rows.push(vec![(*step).to_owned(), name.replace('_', " "), value]);
                }
            }
        }
        let mut add_options = |step: &str, fields: Vec<OptionField>, values: &Value| {
            for OptionField { name, label, .. } in fields {
                let value =
                    if values[&name].is_null() { "automatic".to_owned() } else { shown(&values[&name]) };
                rows.push(vec![step.to_owned(), label, value]);
            }
        };
        if self.estimator().is_some() {
            add_options("Proportions", fields::<EstimatorOptions>(), &json!(recipe.estimation.options));
        }
        let options = json!(recipe.options);
        for method in &recipe.methods {
            add_options(method.about().name, method.option_fields(), &options[method.id()]);
        }
        html.table("Choices", &["Step", "Setting", "Value"], 3, &rows);
    }
}

/// A setting in words; empty if it is not set.
fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(is_on) => (if *is_on { "yes" } else { "no" }).to_owned(),
        Value::Array(items) => Vec::from_iter(items.iter().map(shown)).join("; "),
        Value::Object(entries) => {
            let set = entries.iter().filter(|(_, value)| !value.is_null());
            Vec::from_iter(set.map(|(name, value)| format!("{name}: {}", shown(value)))).join(", ")
        }
        _ => as_typed(value),
    }
}
