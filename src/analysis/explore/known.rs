//! A pasted list of genes that the user expects to change.

use std::collections::HashSet;

use serde::Serialize;
use ts_rs::TS;

use super::thresholds::direction;
use super::{Thresholds, View};
use crate::analysis::AnalysisError;
use crate::genes::{GeneIndex, GeneMap, needs_map};
use crate::linalg::Nnls;
use crate::linalg::simd::dot;
use crate::methods::Method;
use crate::results::GeneList;

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct KnownGenes {
    /// Each once, in the order of the list.
    pub found: Vec<KnownGene>,
    /// Names that the study lacks.
    pub missing: Vec<String>,
    pub cell_types: Vec<KnownInCellType>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct KnownGene {
    pub gene: usize,
    pub label: String,
    /// 1 for up, -1 for down, 0 if the list does not say.
    pub expected: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct KnownInCellType {
    pub cell_type: String,
    pub hits: usize,
    /// The genes that have both an expected direction and an estimate.
    pub directed: usize,
    /// Those of them that move the expected way, hits or not.
    pub agreeing: usize,
    /// For SCADIE, the same in the profiles that it starts from.
    pub agreeing_at_start: Option<usize>,
    pub p_values: Vec<f64>,
}

impl View<'_> {
    /// Reads names separated by lines, spaces or commas. A name may be followed by `up`, `down`, `+`, `-` or a
    /// number.
    pub fn known_genes(
        &self,
        text: &str,
        map: Option<&GeneMap>,
        thresholds: &Thresholds,
    ) -> Result<KnownGenes, AnalysisError> {
        let mut known = KnownGenes::default();
        let mut seen = HashSet::new();
        for (name, gene, expected) in read_list(text, &self.outcome.genes, map) {
            match gene {
                Some(gene) if seen.insert(gene) => {
                    let expected = expected.unwrap_or(0.0);
                    known.found.push(KnownGene { gene, label: self.label(gene).to_owned(), expected });
                }
                Some(_) => {}
                None => known.missing.push(name.to_owned()),
            }
        }
        let ids = self.outcome.genes.ids.iter().map(String::as_str);
        if map.is_none()
            && !known.missing.is_empty()
            && needs_map(ids, known.missing.iter().map(String::as_str))
        {
            return Err(AnalysisError::NeedsData(GeneMap::FILE.to_owned()));
        }
        let initial = self.initial_effects(&known.found);
        let tally = |(k, name): (usize, &String)| {
            let mut tally = KnownInCellType { cell_type: name.clone(), ..KnownInCellType::default() };
            let mut at_start = 0;
            for (position, &KnownGene { gene, expected, .. }) in known.found.iter().enumerate() {
                let estimate = self.block.estimate(gene, k);
                tally.hits += usize::from(thresholds.is_hit(&estimate));
                tally.p_values.extend((!estimate.p_value.is_nan()).then_some(estimate.p_value));
                if expected != 0.0 && !direction(&estimate).is_nan() {
                    tally.directed += 1;
                    tally.agreeing += usize::from(expected * direction(&estimate) > 0.0);
                    at_start +=
                        usize::from(initial.as_ref().is_some_and(|all| expected * all[position][k] > 0.0));
                }
            }
            KnownInCellType { agreeing_at_start: initial.is_some().then_some(at_start), ..tally }
        };
        let cell_types = self.cell_types().iter().enumerate().map(tally).collect();
        Ok(KnownGenes { cell_types, ..known })
    }

    /// The difference between SCADIE's initial profiles, for each gene and cell type: those are non-negative
    /// least squares in each group, on the given proportions.
    fn initial_effects(&self, genes: &[KnownGene]) -> Option<Vec<Vec<f64>>> {
        let study = &self.comparison.study;
        let sides = study.design.sides().filter(|_| self.method == Some(Method::Scadie))?;
        let types = study.cell_types.len();
        let mut effects = vec![vec![0.0; types]; genes.len()];
        let (mut solver, mut levels) = (Nnls::new(types), vec![0.0; types]);
        for (samples, sign) in sides.iter().zip([-1.0, 1.0]) {
            let shares = study.proportions.select_rows(samples).transposed();
            let products = |values: &[f64]| Vec::from_iter(shares.iter_rows().map(|row| dot(row, values)));
            let gram = Vec::from_iter(shares.iter_rows().flat_map(products));
            let (expression, mut values) =
                (study.expression.select_samples(samples), vec![0.0; samples.len()]);
            for (known, effects) in genes.iter().zip(&mut effects) {
                let Ok(tested) = self.outcome.genes.tested[known.gene] else { continue };
                expression.read(tested, &mut values);
                if values.iter().any(|value| value.is_nan()) {
                    continue;
                }
                solver.solve(&gram, &products(&values), &mut levels);
                effects.iter_mut().zip(&levels).for_each(|(effect, level)| *effect += sign * level);
            }
        }
        Some(effects)
    }
}

/// Each name, its gene and its expected sign.
fn read_list<'a>(
    text: &'a str,
    genes: &GeneList,
    map: Option<&GeneMap>,
) -> Vec<(&'a str, Option<usize>, Option<f64>)> {
    if text.trim().is_empty() {
        return Vec::new();
    }
    let lists = [Some(&genes.ids), genes.symbols.as_ref()].into_iter().flatten();
    let indexes = Vec::from_iter(lists.map(|names| GeneIndex::new(names.iter().map(String::as_str), map)));
    let find = |name: &str| indexes.iter().find_map(|index| index.find(name));
    // Whole numbers in a row are Entrez ids.
    let is_whole = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
    let mut entries: Vec<(&str, Option<usize>, Option<f64>)> = Vec::new();
    for line in text.lines() {
        let before = entries.len();
        for field in line.split('\t').map(str::trim).filter(|field| !field.is_empty()) {
            // An id may itself hold a separator.
            let is_id = find(field).is_some();
            let words = field.split(|c: char| !is_id && " ,;".contains(c));
            for word in
                words.map(|word| if is_id { word } else { unquoted(word) }).filter(|word| !word.is_empty())
            {
                match (expected_sign(word), entries[before..].last_mut()) {
                    // A pasted table may go on with p-values, so only the first counts.
                    (Some(sign), Some((name, _, expected))) if !(is_whole(name) && is_whole(word)) => {
                        _ = expected.get_or_insert(sign);
                    }
                    _ => entries.push((word, find(word), None)),
                }
            }
        }
    }
    entries
}

/// A name as R, Python or a spreadsheet prints it in a list.
pub(super) fn unquoted(word: &str) -> &str {
    word.strip_prefix("c(").unwrap_or(word).trim_matches(['"', '\'', '“', '”', '‘', '’', '[', ']', '(', ')'])
}

fn expected_sign(word: &str) -> Option<f64> {
    match &word.to_lowercase().replace('−', "-")[..] {
        "up" | "+" | "↑" => Some(1.0),
        "down" | "-" | "↓" => Some(-1.0),
        // Words such as INF and NAN would parse too.
        number if number.contains(|c: char| c.is_ascii_digit()) => {
            number.parse::<f64>().ok().map(|value| f64::from(i8::from(value > 0.0) - i8::from(value < 0.0)))
        }
        _ => None,
    }
}
