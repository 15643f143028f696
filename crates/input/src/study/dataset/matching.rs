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

/// Without the marks between its parts, and without the zeros that pad its numbers.
fn bare(name: &str) -> String {
    let (name, mut bare) = (as_in_r(name), String::new());
    let runs = name
        .split('.')
        .flat_map(|part| part.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()));
    for run in runs.map(String::from_utf8_lossy) {
        bare.push_str(run.trim_start_matches('0'));
        bare.extend(run.starts_with(|c: char| c.is_ascii_digit()).then_some('.'));
    }
    bare
}

/// Without the part that names a sequencing lane or run, such as `_L001`.
pub(super) fn without_lane(name: &str) -> String {
    let is_lane = |part: &str| {
        let part = part.trim_end_matches(['_', '.', '-']).to_lowercase();
        ["l", "lane", "run"]
            .iter()
            .any(|word| part.strip_prefix(word).is_some_and(|rest| rest.parse::<u8>().is_ok()))
    };
    let parts = name.split_inclusive(['_', '.', '-']);
    if !parts.clone().skip(1).any(is_lane) {
        return name.to_owned();
    }
    parts.filter(|part| !is_lane(part)).collect::<String>().trim_end_matches(['_', '.', '-']).to_owned()
}

/// Ever looser forms of a name.
const KEYS: [fn(&str) -> String; 5] =
    [str::to_owned, str::to_lowercase, as_in_r, |name| as_in_r(sample_in_path(name)), bare];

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
    // Parts of ids count only where they are the rule: beside whole matches, S1_old is another sample than S1.
    for anywhere in [false, true] {
        if 2 * matches.iter().flatten().count() <= names.len().min(others.len()) {
            let (own, other) = (
                Vec::from_iter(names.iter().map(|name| as_in_r(name.as_ref()))),
                Vec::from_iter(others.iter().map(|name| as_in_r(name.as_ref()))),
            );
            let reversed = contained(&other, &own, anywhere).into_iter().map(|(other, name)| (name, other));
            let was_taken = taken.clone();
            for (name, other) in contained(&own, &other, anywhere).into_iter().chain(reversed) {
                if matches[name].is_none() && !was_taken[other] {
                    (matches[name], taken[other]) = (Some(other), true);
                }
            }
        }
    }
    matches
}

/// Pairs of a long id and the short one that it starts with, or else has `anywhere` in it, where neither has
/// another such partner. Repeats of an id are all paired, the first ones first.
fn contained(long: &[String], short: &[String], anywhere: bool) -> Vec<(usize, usize)> {
    const MOST_PARTS: usize = 24;
    let mut positions: HashMap<&str, Vec<usize>> = HashMap::new();
    short.iter().enumerate().for_each(|(at, id)| positions.entry(id).or_default().push(at));
    let partner = |id: &String| {
        let bytes = id.as_bytes();
        // A TCGA sample's number runs into the letter of its vial.
        let is_end = |&at: &usize| {
            bytes.get(at).is_none_or(|&next| {
                next == b'.' || bytes[at - 1].is_ascii_digit() && next.is_ascii_alphabetic()
            })
        };
        let starts =
            (0..bytes.len()).filter(|&at| at == 0 || anywhere && bytes[at - 1] == b'.').take(MOST_PARTS);
        let longest = |start: usize| {
            let parts = (start + 1..=bytes.len()).filter(is_end).take(MOST_PARTS).map(|end| &id[start..end]);
            // A small number within an id is as likely a replicate's.
            let is_telling = |part: &&str| start == 0 || part.len() > 3 || part.contains(char::is_alphabetic);
            parts.filter(is_telling).filter_map(|part| Some(*positions.get_key_value(part)?.0)).last()
        };
        let mut found = starts.filter_map(longest);
        let first = found.next()?;
        found.all(|other| first.contains(other)).then_some(first)
    };
    let partners: Vec<Option<&str>> = long.iter().map(partner).collect();
    let mut claims: HashMap<&str, Option<&String>> = HashMap::new();
    for (id, partner) in long.iter().zip(&partners) {
        let Some(partner) = partner else { continue };
        let claim = claims.entry(partner).or_insert(Some(id));
        *claim = claim.filter(|&first| first == id);
    }
    let is_sole =
        |at: usize| partners[at].filter(|partner| claims[partner].is_some() && *partner != long[at]);
    let pairs = |at: usize| {
        is_sole(at)
            .into_iter()
            .flat_map(|partner| &positions[partner])
            .take(MOST_PARTS)
            .map(move |&other| (at, other))
    };
    (0..long.len()).flat_map(pairs).collect()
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
    (!pairs.is_empty())
        .then(|| Notice::repair(format!("Sample ids in {file} were matched: {}.", list(pairs))))
}

/// The first few names, to show what a file's ids look like.
pub(super) fn examples<T: AsRef<str>>(names: &[T]) -> String {
    names.iter().take(3).map(|name| crate::io::excerpt(name.as_ref())).collect::<Vec<_>>().join(", ")
}
