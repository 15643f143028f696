use std::path::PathBuf;

use anyhow::Context;
use cellsift::enrich::{
    EnrichOptions, GeneScores, GeneSets, MatchedSets, RankingEnds, ScoreChoice, gsea, over_representation,
    read_gene_list,
};
use cellsift::genes::GeneMap;
use cellsift::io::{DiskFile, Limits};
use cellsift::progress::Progress;

use crate::bar::{print_notices, with_progress};
use crate::output::Outputs;

#[derive(clap::Args)]
pub struct Args {
    /// Every tested gene and its score, such as a test statistic
    #[arg(long, value_name = "FILE")]
    ranks: PathBuf,
    /// Gene sets: on each line a name, a description and genes
    #[arg(long, value_name = "GMT")]
    sets: PathBuf,
    /// The table to write, with a row for each set
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Test these genes (one a line) for over-representation among those of --ranks, and not the ranking
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ends", "weight", "permutations", "seed"])]
    selected: Option<PathBuf>,
    /// The column of --ranks with the scores [default: the second of two, or "statistic"]
    #[arg(long, value_name = "COLUMN")]
    score: Option<String>,
    /// Use only these rows of --ranks, as in --where cell_type=B; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = condition)]
    rows: Vec<(String, String)>,
    /// Leave out sets with fewer of the tested genes
    #[arg(long, value_name = "N", default_value_t = EnrichOptions::default().min_size)]
    min_size: u32,
    /// Leave out sets with more of the tested genes
    #[arg(long, value_name = "N")]
    max_size: Option<u32>,
    /// Where in the ranking a set's genes may gather: both, top or bottom
    #[arg(long, default_value = "both", value_parser = ends)]
    ends: RankingEnds,
    /// Each gene counts as the size of its score to this power; 0 uses the order alone
    #[arg(long, value_name = "POWER", default_value_t = EnrichOptions::default().weight)]
    weight: f64,
    /// Random sets of each size; small p-values do not depend on it
    #[arg(long, value_name = "N", default_value_t = EnrichOptions::default().permutations)]
    permutations: u32,
    /// The same seed gives the same p-values
    #[arg(long, value_name = "N", default_value_t = EnrichOptions::default().seed)]
    seed: u32,
}

fn condition(text: &str) -> anyhow::Result<(String, String)> {
    let (column, value) = text.split_once('=').context("write it as COLUMN=VALUE")?;
    Ok((column.to_owned(), value.to_owned()))
}

fn ends(text: &str) -> serde_json::Result<RankingEnds> {
    serde_json::from_value(text.into())
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let Args { min_size, max_size, ends, weight, permutations, seed, .. } = args;
    let options = EnrichOptions { min_size, max_size, ends, weight, permutations, seed };
    let mut outputs = Outputs::sparing([&args.ranks, &args.sets].into_iter().chain(&args.selected));
    outputs.check(&args.out)?;

    let (limits, silent, map) = (&Limits::COMMAND_LINE, &Progress::silent(), Some(GeneMap::bundled()));
    let choice = ScoreChoice { column: args.score, rows: args.rows };
    let ranks = GeneScores::read(&DiskFile::new(&args.ranks)?, &choice, limits, silent)?;
    let sets = GeneSets::read(&DiskFile::new(&args.sets)?, limits, silent)?;
    let matched = MatchedSets::new(&sets, ranks.genes.iter().map(String::as_str), map)?;

    let mut notices = ranks.notices.clone();
    let (mut table, found) = if let Some(path) = &args.selected {
        let chosen = ranks.choose(&read_gene_list(&DiskFile::new(path)?, limits, silent)?, map, &mut notices);
        print_notices(&std::mem::take(&mut notices));
        let result = over_representation(&matched, &chosen, &options)?;
        (result.to_tsv(), result.notices)
    } else {
        let result = with_progress(|progress| gsea(&matched, &ranks.scores, &options, progress))?;
        (result.to_tsv(), result.notices)
    };
    print_notices(notices.iter().chain(&found));
    outputs.write(&args.out, |out| table.write(out))?;
    outputs.finish()
}
