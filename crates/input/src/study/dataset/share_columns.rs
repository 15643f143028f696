//! Which columns of a table of proportions are cell types.

use std::collections::HashSet;

use super::roles::SHEET_HEADINGS;
use super::{DataError, DataRecipe, tied_cell_types};
use crate::io::{Labelled, has_word, is_among};
use crate::linalg::Matrix;
use crate::notice::{Notice, list};
use crate::stats::median;
use crate::study::position_of;

/// Words in the headings under which deconvolution tools report their fit.
const FIT_WORDS: &str = "pvalue pval correlation rmse rsquared residual residuals absolutescore immunescore stromascore \
    stromalscore microenvironmentscore estimatescore cytotoxicityscore";
const METHODS: &str = "timer cibersort cibersortabs cibersortx quantiseq mcpcounter xcell epic abis music bisque dwls \
    nnls rpc cbs consensustme estimate";
/// How far from their whole rounding can leave a sum of shares.
pub(super) const ROUNDING: f64 = 0.015;

/// Columns in which deconvolution tools report their fit, or people their totals and covariates.
pub(super) fn is_fit_column(name: &str) -> bool {
    has_word(name, FIT_WORDS) || is_among(name, "total sum") || is_among(name, SHEET_HEADINGS)
}

/// A name without its ending, and the ending.
fn parts(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once(['_', '|'])
}

/// The endings by which a table such as TIMER2's keeps several methods' estimates apart; none for other tables.
pub(super) fn stacked_methods(names: &[String]) -> Vec<&str> {
    let mut seen = HashSet::new();
    let endings = names.iter().filter_map(|name| Some(parts(name)?.1));
    let methods: Vec<&str> =
        endings.filter(|ending| is_among(ending, METHODS) && seen.insert(*ending)).collect();
    if methods.len() > 1 { methods } else { Vec::new() }
}

/// The position among `methods` of the one that the user chose; a question if they have not.
pub(super) fn chosen_method(methods: &[&str], recipe: &DataRecipe, file: &str) -> Result<usize, DataError> {
    let chosen =
        recipe.proportions_method.as_ref().and_then(|name| position_of(methods.iter().copied(), name));
    let methods = || methods.iter().map(|&method| method.to_owned()).collect();
    chosen.ok_or_else(|| DataError::WhichMethod { file: file.to_owned(), methods: methods() })
}

/// The cell types alone, and whether the table says that they are scores.
pub(super) fn cell_types(
    mut given: Labelled,
    recipe: &DataRecipe,
    file: &str,
    notices: &mut Vec<Notice>,
) -> Result<(Labelled, bool), DataError> {
    let names = given.columns.clone();
    let mut kept: Vec<usize> = (0..names.len()).collect();
    let ending = |column: usize| parts(&names[column]).map(|(_, ending)| ending);
    let methods =
        Some(stacked_methods(&names)).filter(|known| !known.is_empty()).unwrap_or_else(|| whole_sets(&given));
    let method = (!methods.is_empty())
        .then(|| chosen_method(&methods, recipe, file))
        .transpose()?
        .map(|at| methods[at].to_owned());
    if let Some(method) = &method {
        kept.retain(|&column| ending(column) == Some(method));
        notices.push(Notice::repair(format!("Of the methods in {file}, {method} is used, as chosen.")));
    }
    let are_scores = kept.iter().any(|&column| has_word(&names[column], "absolutescore"));
    let mut others: Vec<usize> = kept.extract_if(.., |column| is_fit_column(&names[*column])).collect();
    // An ending that the fit has too names the method, not a cell type.
    let shared = others
        .iter()
        .find_map(|&column| ending(column))
        .filter(|&end| kept.iter().all(|&at| ending(at) == Some(end)));
    if method.is_some() || shared.is_some() {
        kept.iter().for_each(|&column| {
            given.columns[column].truncate(parts(&names[column]).map_or(0, |(stem, _)| stem.len()))
        });
    }
    if let Some(shares) = shares_among(&given.values.select_columns(&kept)).filter(|_| !are_scores) {
        let shares: Vec<usize> = shares.into_iter().map(|at| kept[at]).collect();
        others.extend(kept.extract_if(.., |column| !shares.contains(column)));
    }
    if !others.is_empty() {
        let others = list(others.iter().map(|&column| &names[column]));
        notices
            .push(Notice::repair(format!("In {file}, these are not cell types and were dropped: {others}.")));
    }
    let columns = kept.iter().map(|&column| given.columns[column].clone()).collect();
    Ok((Labelled { columns, values: given.values.select_columns(&kept), rows: given.rows }, are_scores))
}

/// The endings of several sets of columns that each sum to a whole.
fn whole_sets(given: &Labelled) -> Vec<&str> {
    let (mut seen, ending) =
        (HashSet::new(), |column: usize| parts(&given.columns[column]).map(|(_, ending)| ending));
    let all = 0..given.columns.len();
    let is_whole = |own: &&str| {
        sum_to_a_whole(&given.values, &Vec::from_iter(all.clone().filter(|&at| ending(at) == Some(own))))
    };
    let sets: Vec<&str> =
        all.clone().filter_map(ending).filter(|own| seen.insert(*own)).take(50).filter(is_whole).collect();
    if sets.len() > 1 { sets } else { Vec::new() }
}

fn sums<'a>(values: &'a Matrix, columns: &'a [usize]) -> impl Iterator<Item = f64> + 'a {
    values.iter_rows().map(|row| columns.iter().map(|&column| row[column]).sum())
}

/// Whether several columns sum to 1, or to 100, in nearly every row.
fn sum_to_a_whole(values: &Matrix, columns: &[usize]) -> bool {
    let is_met = |whole: f64| {
        let misses = sums(values, columns).filter(|sum| sum.is_nan() || (sum / whole - 1.0).abs() > ROUNDING);
        misses.take(values.rows() / 5 + 1).count() <= values.rows() / 5
    };
    columns.len() > 1 && values.rows() > 1 && (is_met(1.0) || is_met(100.0))
}

/// The columns that sum to a whole: all of them, a run of them, or all but one.
pub(super) fn whole_among(values: &Matrix) -> Option<Vec<usize>> {
    let width = Some(values.cols()).filter(|&width| width <= 200)?;
    let runs = (2..=width)
        .rev()
        .flat_map(|length| (0..=width - length).map(move |start| Vec::from_iter(start..start + length)));
    let but_one = (0..width).map(|left| Vec::from_iter((0..width).filter(|&column| column != left)));
    // Of several that do, the nearest to its whole has neither a small stranger in it nor a rare type left out.
    let miss = |columns: &Vec<usize>| {
        let misses =
            sums(values, columns).map(|sum| (sum - 1.0).abs().min((sum / 100.0 - 1.0).abs()).min(1.0));
        ((median(&mut Vec::from_iter(misses)) / (ROUNDING / 10.0)) as u32, usize::MAX - columns.len())
    };
    let all = Vec::from_iter(0..width);
    if sum_to_a_whole(values, &all) {
        return Some(all);
    }
    runs.chain(but_one).filter(|columns| sum_to_a_whole(values, columns)).min_by_key(miss)
}

/// The columns that are shares, if the others are plainly something else.
fn shares_among(values: &Matrix) -> Option<Vec<usize>> {
    let all = 0..values.cols();
    let fractions = || {
        let typical = |values: &mut dyn Iterator<Item = f64>| {
            median(&mut Vec::from_iter(values.filter(|value| !value.is_nan())))
        };
        let small = Vec::from_iter(
            all.clone().filter(|&column| !values.column(column).any(|value| value.abs() > 1.0)),
        );
        let are_large =
            all.clone().filter(|at| !small.contains(at)).all(|at| typical(&mut values.column(at)) > 1.5);
        let fill_most = (0.5..1.0 + ROUNDING).contains(&typical(&mut sums(values, &small)));
        (are_large && fill_most && small.len() > 1 && 2 * small.len() >= values.cols()).then_some(small)
    };
    let shares = whole_among(values).or_else(fractions)?;
    // A parent gate beside its subsets is a cell type too, and the study check asks which to keep.
    let is_parent = |column: usize| {
        let with = values.select_columns(&[&shares[..], &[column]].concat());
        // A column that hardly varies is tied to the sum of all the shares.
        tied_cell_types(&with, 3e-3)
            .is_some_and(|tied| tied.contains(&shares.len()) && tied.len() <= shares.len())
    };
    (!all.filter(|column| !shares.contains(column)).any(is_parent)).then_some(shares)
}
