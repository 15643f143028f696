//! Which columns of a table of proportions are cell types.

use std::collections::HashSet;

use super::roles::SHEET_HEADINGS;
use super::{DataError, tied_cell_types};
use crate::io::{Labelled, has_word, is_among};
use crate::linalg::Matrix;
use crate::notice::{Notice, list};
use crate::stats::{median, variance};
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

/// Parts a name into the cell type and what may be a method's name.
type Split = fn(&str) -> Option<(&str, &str)>;
const SPLITS: [Split; 2] = [
    |name| name.rsplit_once(['_', '|']).or_else(|| name.rsplit_once('.')),
    |name| name.split_once(['_', '|']).or_else(|| name.split_once('.')).map(|(start, rest)| (rest, start)),
];

/// The known methods whose estimates a table such as TIMER2's keeps apart by `split`.
fn named_methods(names: &[String], split: Split) -> Vec<&str> {
    let mut seen = HashSet::new();
    let marks = names.iter().filter_map(|name| Some(split(name)?.1));
    marks.filter(|mark| is_among(mark, METHODS) && seen.insert(*mark)).collect()
}

pub(super) fn name_several_methods(names: &[String]) -> bool {
    SPLITS.into_iter().any(|split| named_methods(names, split).len() > 1)
}

/// The position among `methods` of the one that the user chose; a question if they have not.
pub(super) fn chosen_method(methods: &[&str], chosen: Option<&str>, file: &str) -> Result<usize, DataError> {
    let chosen = chosen.and_then(|name| position_of(methods.iter().copied(), name));
    let methods = || methods.iter().map(|&method| method.to_owned()).collect();
    chosen.ok_or_else(|| DataError::WhichMethod { file: file.to_owned(), methods: methods() })
}

/// The cell types alone, and whether the table says that they are scores.
pub(super) fn cell_types(
    mut given: Labelled,
    chosen: Option<&str>,
    file: &str,
    notices: &mut Vec<Notice>,
) -> Result<(Labelled, bool), DataError> {
    let names = given.columns.clone();
    let mut kept: Vec<usize> = (0..names.len()).collect();
    let mut stacks = SPLITS.into_iter().flat_map(|split| {
        [(split, named_methods(&names, split)), (split, whole_sets(&given.values, &names, split))]
    });
    let (parts, methods) = stacks.find(|(_, methods)| methods.len() > 1).unwrap_or((SPLITS[0], Vec::new()));
    let ending = |column: usize| parts(&names[column]).map(|(_, ending)| ending);
    let method = (!methods.is_empty())
        .then(|| chosen_method(&methods, chosen, file))
        .transpose()?
        .map(|at| methods[at].to_owned());
    if let Some(method) = &method {
        kept.retain(|&column| ending(column) == Some(method));
        notices.push(Notice::repair(format!("Of the methods in {file}, {method} is used, as chosen.")));
    } else if let Some(chosen) = chosen {
        notices.push(Notice::warning(format!(
            "{file} holds one set of estimates, so the choice of {chosen} has no effect."
        )));
    }
    let are_scores = kept.iter().any(|&column| has_word(&names[column], "absolutescore"));
    let mut others: Vec<usize> = kept.extract_if(.., |column| is_fit_column(&names[*column])).collect();
    // An ending that the fit has too names the method, not a cell type.
    let shared = others
        .iter()
        .find_map(|&column| ending(column))
        .filter(|&end| kept.iter().all(|&at| ending(at) == Some(end)));
    if method.is_some() || shared.is_some() {
        for &column in &kept {
            given.columns[column] = parts(&names[column]).unwrap_or_default().0.to_owned();
        }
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

/// The marks of the sets of columns that each sum to a whole.
fn whole_sets<'a>(values: &Matrix, names: &'a [String], split: Split) -> Vec<&'a str> {
    let (mut seen, mark) = (HashSet::new(), |column: usize| split(&names[column]).map(|(_, mark)| mark));
    let is_whole = |own: &&str| {
        sum_to_a_whole(values, &Vec::from_iter((0..names.len()).filter(|&at| mark(at) == Some(own))))
    };
    (0..names.len()).filter_map(mark).filter(|own| seen.insert(*own)).take(50).filter(is_whole).collect()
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

/// The most columns that sum to a whole exactly, or else within rounding.
pub(super) fn whole_among(values: &Matrix) -> Option<Vec<usize>> {
    const EXACT: f64 = 5e-4;
    let width = Some(values.cols()).filter(|width| (2..=200).contains(width))?;
    let is_exact = |columns: &&Vec<usize>| {
        let is_met = |whole: f64| sums(values, columns).all(|sum| (sum / whole - 1.0).abs() < EXACT);
        is_met(1.0) || is_met(100.0)
    };
    let all = Vec::from_iter(0..width);
    if is_exact(&&all) {
        return Some(all);
    }
    // Strangers lie to the sides of the shares, or else are those without which the sums vary least.
    let runs = (2..=width)
        .flat_map(|length| (0..=width - length).map(move |start| Vec::from_iter(start..start + length)));
    let without_one = |columns: &Vec<usize>| {
        let totals = Vec::from_iter(sums(values, columns));
        let spread = |&left: &usize| {
            let rest = totals.iter().zip(values.column(left)).map(|(total, value)| total - value);
            (variance(&Vec::from_iter(rest.filter(|rest| !rest.is_nan()))), left)
        };
        let (_, left) = columns.iter().map(spread).min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Vec::from_iter(columns.iter().copied().filter(|&column| column != left)))
    };
    let pruned = std::iter::successors(Some(all), without_one).take(20);
    let wholes = Vec::from_iter(runs.chain(pruned).filter(|columns| sum_to_a_whole(values, columns)));
    let longest = |columns: &&Vec<usize>| columns.len();
    wholes.iter().filter(is_exact).max_by_key(longest).or(wholes.iter().max_by_key(longest)).cloned()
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
