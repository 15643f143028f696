//! Regenerates the figures on real profiles in `docs/methods/sift.md`, as sums over the runs.
//!
//! `cargo bench --bench profiles -- [STUDIES] [METHODS] [SEEDS] [SOURCES]`, each list with commas.

use cellsift::methods::Method;
use cellsift::progress::Progress;
use cellsift_testing::remix::{Kind, Profiles, Remix, Remixed, Tally};

const STUDIES: &str = "real,random,shift,shift+rough,shift+missing,shift+big,shift+big+8,spike,spike+rough,\
                       spike+missing,spike+tpm,spike+big,spike+16,spike+8,programme";
const SEEDS: &str = "8301,8302,8303,8304,8305,8306,8307,8308,8309,8310";
const SOURCES: &str = "covid-liu,primates,covid-bonn,onek1k";
const FIGURES: [&str; 10] =
    ["runs", "with_calls", "with_cells", "right", "calls", "yield", "cells", "true", "holds", "single"];

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let list = |place: usize, default| arguments.get(place).map_or(default, String::as_str).split(',');

    println!("source\tstudy\tmethod\t{}", FIGURES.join("\t"));
    for source in list(3, SOURCES) {
        let profiles = Profiles::load(source).expect("the source's folder");
        for name in list(0, STUDIES) {
            let remix = Remix::named(name);
            let seeds = list(2, SEEDS).take(if remix.kind == Kind::Real { 1 } else { usize::MAX });
            let draws: Vec<_> =
                seeds.filter_map(|seed| profiles.remix(remix, seed.parse().unwrap())).collect();
            for method in list(1, "sift") {
                let runs = draws.iter().filter_map(|draw| measure(method.parse().unwrap(), draw));
                if let Some(sums) = runs.reduce(|a, b| std::array::from_fn(|i| a[i] + b[i])) {
                    println!("{source}\t{name}\t{method}\t{}", sums.map(|sum| sum.to_string()).join("\t"));
                }
            }
        }
    }
}

/// None if the method refuses the study.
fn measure(method: Method, draw: &Remixed) -> Option<[usize; FIGURES.len()]> {
    let effects = method.run(&draw.study, &Default::default(), &Progress::silent()).ok()?;
    let Tally { calls, right, r#yield, cells, truly, holds, single } = draw.tally(&effects);
    Some([1, calls.min(1), cells.min(1), right, calls, r#yield, cells, truly, holds, single])
}
