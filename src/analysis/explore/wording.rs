//! Words that the answers share.

use crate::notice::count;
use crate::study::{DataKind, Design, Groups};

pub fn noun(kind: DataKind) -> &'static str {
    if kind == DataKind::Methylation { "site" } else { "gene" }
}

/// What "higher" refers to, such as "in case".
pub fn side(design: &Design) -> String {
    match (&design.interaction, &design.groups) {
        (Some(interaction), _) => format!("with {} {}", interaction.column, interaction.levels()[1]),
        (_, Some(Groups { factor, tested: Some(tested), .. })) => format!("in {}", factor.levels[*tested]),
        (_, Some(_)) => format!("between levels of {}", design.variable),
        (_, None) => format!("as {} rises", design.variable),
    }
}

pub fn digits(number: usize) -> String {
    count(number, "").trim_end_matches([' ', 's']).to_owned()
}

/// The verb that agrees with `number`.
pub fn agreeing(number: usize, one: &'static str, many: &'static str) -> &'static str {
    if number == 1 { one } else { many }
}

pub fn rounded(value: f64, places: i32) -> f64 {
    (value * 10_f64.powi(places)).round() / 10_f64.powi(places)
}

/// For our own words, which start with an ASCII letter.
pub fn capitalised(text: &str) -> String {
    text[..1].to_ascii_uppercase() + &text[1..]
}
