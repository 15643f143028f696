//! Each sample's sex, told from XIST and the Y chromosome's genes, against the sheet and the groups.

use super::confounding::{FOLLOWS, explained};
use super::{Finding, Remedy, Request, same_column};
use crate::io::is_among;
use crate::notice::{count, list};
use crate::stats::mean;
use crate::study::dataset::Plan;
use crate::study::{DataKind, Variable};

/// In people and mice, these are on in nearly every tissue of males.
const Y_GENES: [&str; 7] = ["RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY", "UTY", "USP9Y", "EIF2S3Y"];
/// The sexes are told apart only if they lie this many times apart, with no sample between.
const GAP: f64 = 4.0;

pub(super) fn is_sex_column(variable: &Variable) -> bool {
    variable.name.split(|c: char| !c.is_alphabetic()).any(|word| is_among(word, "sex gender"))
}

impl Request<'_> {
    pub(super) fn sex_doubts(&self, plan: &Plan) -> Vec<Finding> {
        let (study, column) =
            (&plan.studies[0], plan.variables.iter().find(|variable| is_sex_column(variable)));
        let (seen, mut found) = (self.males(plan), Vec::new());
        let named = |is_wanted: &dyn Fn(usize) -> bool| -> Vec<String> {
            (0..study.samples.len()).filter(|&i| is_wanted(i)).map(|i| study.samples[i].clone()).collect()
        };
        let stated = column.map(Variable::as_factor);
        if let (Some(seen), Some(column), Some(stated)) = (&seen, column, &stated) {
            let samples = named(&|i| is_male(&stated.levels[stated.codes[i]]) == Some(!seen[i]));
            let text = format!(
                "By XIST and the genes of the Y chromosome, the sex of {} is not the one in column {}: {}. Samples may \
                 have been swapped; correct the sheet, or leave them out.",
                count(samples.len(), "sample"),
                column.name,
                list(&samples)
            );
            found.extend(
                (!samples.is_empty()).then(|| Finding::warning(text, [Remedy::DropSamples { samples }])),
            );
        }

        let is_modelled = column
            .is_some_and(|column| self.design.columns().iter().any(|used| same_column(used, &column.name)));
        let from_sheet = || {
            stated.as_ref().filter(|sexes| sexes.levels.len() == 2).map(|sexes| sexes.indicator(0).collect())
        };
        let from_data = seen.as_ref().map(|seen| seen.iter().map(|&male| f64::from(male)).collect());
        let Some(sexes) = from_data.or_else(from_sheet).filter(|_| !is_modelled).map(|sexes| [sexes]) else {
            return found;
        };
        let share = plan.studies.iter().map(|study| explained(study, &sexes)).fold(0.0, f64::max);
        if share > FOLLOWS {
            let tested = &study.design.variable;
            let can_adjust = share < 1.0 - 1e-9;
            let advice = match (column, &seen) {
                _ if !can_adjust => " No analysis can tell the two apart.".to_owned(),
                (None, Some(seen)) => format!(
                    " Add a column for sex and adjust for it; by their genes, the males are {}.",
                    list(named(&|i| seen[i]))
                ),
                _ => String::new(),
            };
            let text = format!(
                "The sexes are unbalanced: sex accounts for {:.0}% of the variation in {tested}, so its effects may be put \
                 down to {tested}.{advice}",
                100.0 * share
            );
            let remedy = column
                .filter(|_| can_adjust)
                .map(|column| Remedy::AddCovariate { column: column.name.clone() });
            found.push(Finding::warning(text, remedy));
        }
        found
    }

    /// Whether each sample is male. None unless the samples clearly fall into two sexes.
    fn males(&self, plan: &Plan) -> Option<Vec<bool>> {
        let (dataset, expression) = (self.dataset, &plan.studies[0].expression);
        if dataset.kind == DataKind::Methylation {
            return None;
        }
        let totals: Vec<f64> = plan.kept.iter().map(|&sample| dataset.totals()[sample]).collect();
        let [mut y, mut xist, mut values] = [(); 3].map(|()| vec![0.0; totals.len()]);
        for (gene, id) in expression.gene_names().enumerate() {
            let symbol = dataset.symbols.as_ref().map_or(id, |symbols| &symbols[gene]);
            let is = |name: &&str| id.eq_ignore_ascii_case(name) || symbol.eq_ignore_ascii_case(name);
            let sums = match () {
                () if is(&"XIST") => &mut xist,
                () if Y_GENES.iter().any(is) => &mut y,
                () => continue,
            };
            expression.read_raw(gene, &mut values);
            sums.iter_mut()
                .zip(values.iter().zip(&totals))
                .for_each(|(sum, (value, total))| *sum += (value / total).max(0.0));
        }
        // Keeps a few stray reads from making a gap: a fiftieth of the highest level, of an average gene's, or five reads.
        let highest = y.iter().chain(&xist).copied().fold(1.0 / expression.genes() as f64, f64::max);
        let reads = if dataset.kind == DataKind::Counts { 5.0 / mean(&totals) } else { 0.0 };
        let floor = (0.02 * highest).max(reads);
        let scores: Vec<f64> = y.iter().zip(&xist).map(|(y, xist)| (y + floor) / (xist + floor)).collect();
        let mut sorted = scores.clone();
        sorted.sort_by(f64::total_cmp);
        let gap = sorted.windows(2).max_by(|a, b| (a[1] / a[0]).total_cmp(&(b[1] / b[0])))?;
        let above = |male: bool, sums: &[f64]| {
            mean(
                &sums
                    .iter()
                    .zip(&scores)
                    .filter(|pair| (*pair.1 > gap[0]) == male)
                    .map(|pair| *pair.0)
                    .collect::<Vec<_>>(),
            )
        };
        // XIST alone can be lost in women's tumours and cell lines, so the Y chromosome must agree.
        let y_agrees = above(true, &y) + floor > 2.0 * (above(false, &y) + floor);
        (gap[1] > GAP * gap[0] && y_agrees).then(|| scores.iter().map(|&score| score > gap[0]).collect())
    }
}

/// None for a label that names no sex, such as a number.
fn is_male(label: &str) -> Option<bool> {
    let is = |words| is_among(label, words);
    (is("m male man men boy") || is("f female woman women girl w")).then(|| is("m male man men boy"))
}
