//! What a column of the sample sheet holds: amounts or groups, and which cells say that there is no value.

use std::collections::HashSet;

use super::ColumnType;
use crate::io::{DecimalMark, has_word, is_among, is_missing, is_unrecorded, parse_number, words_of};

/// Whole numbers under a heading that ends in one of these words are codes, not amounts.
pub(super) const CODE_WORDS: &str = "batch plate run lane site centre center cohort chip slide flowcell pool id subject \
    donor patient individual participant pair family litter cage group condition cluster genotype sex gender \
    replicate rep barcode sentrix array well mouse animal race ethnicity technician operator kit lot";
/// What may follow such a word, as in `batch_no`.
const TRAILING_WORDS: &str = "no nr num number code label name ch";
/// What makes an amount of it, as in `reads_per_lane` or `age_of_donor`.
const AMOUNT_WORDS: &str = "per since age days weeks months years hours weight reads count size distance";
/// Labels beside which `null` is a knockout.
const ALLELE_WORDS: &str =
    "wt wild wildtype het hets hetero heterozygous heterozygote hom ko knockout flox floxed mutant";

/// Each cell's number: NaN if it has no value, None if it holds words.
pub(super) fn numbers(cells: &[&str], mark: Option<DecimalMark>) -> Vec<Option<f64>> {
    let read = |cell: &str| parse_number(cell, mark).or(is_unrecorded(cell).then_some(f64::NAN));
    let mut numbers: Vec<Option<f64>> = cells.iter().map(|cell| read(cell)).collect();
    // One unit after many different numbers, as in "54 years".
    let amount =
        |cell: &'_ str| cell.trim_end_matches(|c: char| c.is_alphabetic() || c == ' ' || c == '/').len();
    let worded = || cells.iter().zip(&numbers).filter(|(_, number)| number.is_none()).map(|(cell, _)| *cell);
    let units: HashSet<&str> =
        worded().map(|cell| cell[amount(cell)..].trim().trim_end_matches('s')).collect();
    let has_amounts = worded().all(|cell| read(&cell[..amount(cell)]).is_some_and(f64::is_finite));
    let distinct = worded().collect::<HashSet<_>>().len();
    if units.len() == 1 && has_amounts && distinct > 5 && 3 * distinct > worded().count() {
        numbers =
            cells.iter().zip(numbers).map(|(cell, number)| number.or(read(&cell[..amount(cell)]))).collect();
    }
    // Surveys write a row of nines, far outside the real values.
    let is_nines = |number: f64| [-9.0, -99.0, -999.0, -9999.0, 999.0, 9999.0].contains(&number);
    let mut real =
        numbers.iter().flatten().filter(|&&number| number.is_finite() && !is_nines(number)).peekable();
    if real.peek().is_some() && real.all(|number| (0.0..150.0).contains(number)) {
        numbers
            .iter_mut()
            .flatten()
            .filter(|number| is_nines(**number))
            .for_each(|number| *number = f64::NAN);
    }
    numbers
}

pub(super) fn guess_type(name: &str, cells: &[&str], parsed: &[Option<f64>]) -> ColumnType {
    let numbers = || parsed.iter().flatten().filter(|number| number.is_finite());
    let (present, words) = (numbers().count(), parsed.iter().filter(|number| number.is_none()).count());
    let distinct = numbers().map(|number| number.to_bits()).collect::<HashSet<_>>().len();
    let last_word =
        words_of(name).into_iter().rfind(|word| word.len() > 1 && !is_among(word, TRAILING_WORDS));
    let is_code_heading = is_among(name, CODE_WORDS)
        || last_word.is_some_and(|word| is_among(&word, CODE_WORDS)) && !has_word(name, AMOUNT_WORDS)
        || has_word(name, "batch") && !has_word(name, AMOUNT_WORDS);
    let is_padded = |cell: &&str| matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..]);
    // No measurement of six digits or more comes out the same again and again, unless it is round.
    let are_barcodes = numbers().all(|&number| number >= 1e5)
        && numbers().any(|number| number % 100.0 != 0.0)
        && 2 * distinct <= present;
    let are_whole = numbers().all(|number| number.fract() == 0.0);
    let are_codes =
        are_whole && (distinct <= 2 || is_code_heading || are_barcodes || cells.iter().any(is_padded));
    // A few words among many different numbers ("90+") are slips, to be named if the column is used.
    let are_words = words > 0 && (4 * words > present || distinct <= 5);
    if are_codes || are_words { ColumnType::Groups } else { ColumnType::Numbers }
}

/// Which cells of a column of groups have no value. If the user chose its type, only the plainest marks do.
pub(super) fn absent_labels(
    name: &str,
    cells: &[&str],
    parsed: &[Option<f64>],
    is_chosen: bool,
) -> Vec<bool> {
    let is_mark = |at: usize| {
        let cell = cells[at];
        is_missing(cell)
            || !is_chosen
                && (is_unrecorded(cell)
                    || cell == "-"
                    || cell != "None" && parsed[at].is_some_and(f64::is_nan))
    };
    let labels: HashSet<&str> = (0..cells.len()).filter(|&at| !is_mark(at)).map(|at| cells[at]).collect();
    let is_genotype = has_word(name, "genotype allele gt")
        || labels.iter().any(|label| has_word(label, ALLELE_WORDS) || label.contains("+/"));
    // A mark is a level where the other labels call for it.
    let is_level = |cell: &str| match cell {
        "-" => labels.len() == 1 || labels.iter().any(|label| label.contains('+')),
        _ => cell.eq_ignore_ascii_case("null") && (is_chosen || is_genotype || labels.len() == 1),
    };
    (0..cells.len()).map(|at| is_mark(at) && !is_level(cells[at])).collect()
}

/// What labels of one level have in common. In alleles, such as `Aa` or `Fa/fa`, the case is the meaning.
pub(super) fn level_key(label: &str) -> String {
    let pairs = label.as_bytes().chunks(2);
    let is_alleles =
        label.contains('/') || pairs.clone().all(|pair| matches!(pair, [a, b] if a.eq_ignore_ascii_case(b)));
    let key = label.split_whitespace().collect::<Vec<_>>().join(" ");
    if is_alleles { key } else { key.to_lowercase() }
}
