//! Which sample ids of two files are the same sample.

use std::collections::HashMap;

use crate::notice::{Notice, list};
use crate::order::Order;

/// What aligners, counters and file systems add to a sample's name, in lower case.
const ENDINGS: &str = ".gz .txt .tsv .csv .tab .xlsx .out .bam .sam .cram .sf .results .genes .counts .count _counts _count \
    .htseq _htseq -htseq .featurecounts _featurecounts readspergene .sortedbycoord .totranscriptome aligned .sorted \
    _sorted -sorted .sort .markdup .dedup _dedup .rmdup accepted_hits quant abundance _ . -";

/// A file's name or path without its folders and endings; the folder, if nothing else is left.
pub(super) fn sample_in_path(path: &str) -> &str {
    path.rsplit(['/', '\\']).map(without_endings).find(|name| !name.is_empty()).unwrap_or(path)
}

fn without_endings(mut name: &str) -> &str {
    let strip = |name: &'_ str, ending: &str| {
        let start = name.len().checked_sub(ending.len())?;
        name.get(start..)?.eq_ignore_ascii_case(ending).then_some(start)
    };
    while let Some(start) = ENDINGS.split(' ').find_map(|ending| strip(name, ending)) {
        name = &name[..start];
    }
    name
}

/// The form that a name has both before and after R's `make.names`.
fn as_in_r(name: &str) -> String {
    let name: String =
        name.to_lowercase().chars().map(|c| if c.is_alphanumeric() { c } else { '.' }).collect();
    name.strip_prefix('x').filter(|rest| !rest.starts_with(char::is_alphabetic)).unwrap_or(&name).to_owned()
}

/// Ever looser forms of a name. The last is what a spreadsheet makes of `007`.
const KEYS: [fn(&str) -> String; 5] = [
    str::to_owned,
    str::to_lowercase,
    as_in_r,
    |name| as_in_r(sample_in_path(name)),
    |name| as_in_r(name).trim_start_matches('0').to_owned(),
];

/// For each of `names`, its position in `others`. A loose match counts only if it is the one possible.
pub fn match_samples<A: AsRef<str>, B: AsRef<str>>(names: &[A], others: &[B]) -> Vec<Option<usize>> {
    let mut matches = vec![None; names.len()];
    let mut taken = vec![false; others.len()];
    for key in KEYS {
        if matches.iter().all(Option::is_some) || taken.iter().all(|&taken| taken) {
            break;
        }
        let mut groups: HashMap<String, (Vec<usize>, Vec<usize>)> = HashMap::new();
        for other in (0..others.len()).filter(|&other| !taken[other]) {
            groups.entry(key(others[other].as_ref())).or_default().1.push(other);
        }
        groups.remove("");
        for name in (0..names.len()).filter(|&name| matches[name].is_none()) {
            groups.entry(key(names[name].as_ref())).and_modify(|group| group.0.push(name));
        }
        for (own, other) in groups.values() {
            let alike = |a: &usize| names[*a].as_ref() == names[own[0]].as_ref();
            let others_alike = |b: &usize| others[*b].as_ref() == others[other[0]].as_ref();
            // Repeats of one id all match, so that the caller can name them.
            if !own.is_empty() && own.iter().all(alike) && other.iter().all(others_alike) {
                own.iter().for_each(|&name| matches[name] = Some(other[0]));
                other.iter().for_each(|&other| taken[other] = true);
            }
        }
    }
    matches
}

/// How many of `names` are among `others`. A list too long to be of samples is judged by its start.
pub(super) fn overlap<A: AsRef<str>, B: AsRef<str>>(names: &[A], others: &[B]) -> usize {
    const LONGEST: usize = 20_000;
    let start = |length: usize| if length > LONGEST { 500 } else { length };
    let mut matches = match_samples(&names[..start(names.len())], &others[..start(others.len())]);
    matches.order_by(Ord::cmp);
    matches.dedup();
    matches.into_iter().flatten().count()
}

/// Lists the ids that were matched although they are spelt differently.
pub(super) fn renaming_notice<'a>(
    file: &str,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<Notice> {
    let pairs: Vec<String> =
        pairs.filter(|(from, to)| from != to).map(|(from, to)| format!("{from} as {to}")).collect();
    (!pairs.is_empty()).then(|| {
        Notice::repair(format!("Sample ids in {file} were matched by their spelling: {}.", list(pairs)))
    })
}

/// The first few names, to show what a file's ids look like.
pub(super) fn examples<T: AsRef<str>>(names: &[T]) -> String {
    names.iter().take(3).map(|name| crate::io::excerpt(name.as_ref())).collect::<Vec<_>>().join(", ")
}
