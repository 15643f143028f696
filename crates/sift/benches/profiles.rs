//! Regenerates the figures on real profiles in `docs/methods/sift.md`.
//!
//! `cargo bench --bench profiles -- [STUDIES] [SOURCES] [FIRST_SEED] [SEEDS]`, each list with commas.

use cellsift_math::progress::Progress;
use cellsift_testing::remix::{Kind, Profiles, Remix, Tally};

const STUDIES: &str = "real,random,shift,shift+rough,shift+missing,shift+big,shift+big+8,spike,spike+rough,\
                       spike+missing,spike+tpm,spike+big,spike+16,spike+8,programme";
const SOURCES: &str = "covid-liu,primates,covid-bonn,onek1k";

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let argument = |place: usize, default| arguments.get(place).map_or(default, String::as_str);
    let [first, seeds] = [argument(2, "301"), argument(3, "10")].map(|number| number.parse::<u32>().unwrap());

    println!("source\tstudy\truns\twith_calls\twith_cells\tright\tcalls\tyield\tcells\ttrue\tholds\tsingle");
    for source in argument(1, SOURCES).split(',') {
        let profiles = Profiles::load(source).expect("the source's folder");
        for name in argument(0, STUDIES).split(',') {
            let remix = Remix::named(name);
            let seeds = first..first + if remix.kind == Kind::Real { 1 } else { seeds };
            let tallies = seeds.filter_map(|seed| profiles.remix(remix, seed)).map(|remixed| {
                let effects = cellsift_sift::run(&remixed.study, &Default::default(), &Progress::silent());
                let Tally { calls, right, r#yield, cells, truly, holds, single } =
                    remixed.tally(&effects.unwrap());
                [1, calls.min(1), cells.min(1), right, calls, r#yield, cells, truly, holds, single]
            });
            if let Some(sums) = tallies.reduce(|a, b| std::array::from_fn(|i| a[i] + b[i])) {
                println!("{source}\t{name}\t{}", sums.map(|sum| sum.to_string()).join("\t"));
            }
        }
    }
}
