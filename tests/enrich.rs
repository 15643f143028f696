//! Gene set tests, against fgsea 1.39.4 and exact answers.

use cellsift_testing as common;

use std::collections::HashMap;
use std::process::Command;

use cellsift::enrich::*;
use cellsift::genes::GeneMap;
use cellsift::io::{DiskFile, Limits, MemoryFile, ReadError};
use cellsift::progress::Progress;
use common::Tolerance::{Absolute, Relative};
use common::{Reference, Tsv, assert_close, with_threads};

fn reference() -> Reference {
    Reference::simulated("sim-genesets")
}

fn read_sets(text: &str) -> Result<GeneSets, ReadError> {
    GeneSets::read(&MemoryFile::new("sets.gmt", text.as_bytes()), &Limits::PAGE, &Progress::silent())
}

fn read_scores(text: &str, choice: &ScoreChoice) -> Result<GeneScores, ReadError> {
    GeneScores::read(
        &MemoryFile::new("ranks.tsv", text.as_bytes()),
        choice,
        &Limits::PAGE,
        &Progress::silent(),
    )
}

fn inputs() -> (GeneSets, GeneScores) {
    let text = |file| reference().text(file);
    (read_sets(&text("sets.gmt")).unwrap(), read_scores(&text("ranks.tsv"), &ScoreChoice::default()).unwrap())
}

fn matched<'a>(sets: &'a GeneSets, ranks: &'a GeneScores) -> MatchedSets<'a> {
    MatchedSets::new(sets, ranks.genes.iter().map(String::as_str), None).unwrap()
}

fn test(sets: &GeneSets, ranks: &GeneScores, options: &EnrichOptions) -> Gsea {
    gsea(&matched(sets, ranks), &ranks.scores, options, &Progress::silent()).unwrap()
}

/// The table that the command writes.
fn command(flags: &[&std::ffi::OsStr]) -> Tsv {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.tsv");
    let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
    command
        .arg("enrich")
        .arg("--ranks")
        .arg(reference().path("ranks.tsv"))
        .arg("--sets")
        .arg(reference().path("sets.gmt"));
    let output = command.arg("--out").arg(&out).args(flags).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Tsv::parse(&std::fs::read_to_string(out).unwrap())
}

/// Both tables in order of their sets, which must be the same.
fn paired(mut actual: Tsv, name: &str) -> (Tsv, Tsv) {
    let mut expected = reference().expected(name);
    actual.rows.sort();
    expected.rows.sort();
    assert_eq!((actual.ids(), actual.numbers("size")), (expected.ids(), expected.numbers("size")));
    (actual, expected)
}

fn assert_matches_fgsea(actual: Tsv, name: &str) {
    let (actual, expected) = paired(actual, name);
    assert_close("es", &actual.numbers("es"), &expected.numbers("es"), Absolute(1e-9));
    assert_close("nes", &actual.numbers("nes"), &expected.numbers("nes"), Relative(0.05));
    assert!(actual.texts("leading_edge").eq(expected.texts("leading_edge")));
    let [ours, theirs] =
        [&actual, &expected].map(|table| (table.numbers("p_value"), table.numbers("log2_error")));
    for (row, set) in actual.ids().iter().enumerate() {
        // Both p-values are random, and each states its error unless it is at the floor.
        let (apart, allowed) = (
            (ours.0[row] / theirs.0[row]).log2().abs(),
            0.2 + 4.0 * ours.1[row].max(0.0).hypot(theirs.1[row].max(0.0)),
        );
        assert!(apart <= allowed, "{name}, {set}: {:e} should be {:e}", ours.0[row], theirs.0[row]);
    }
}

#[test]
fn the_command_matches_fgsea() {
    assert_matches_fgsea(command(&[]), "fgsea.precise");
    let flags = ["--weight", "0", "--min-size", "15", "--max-size", "200"].map(AsRef::as_ref);
    assert_matches_fgsea(command(&flags), "fgsea.unweighted");
}

#[test]
fn one_ended_tests_match_fgsea_and_mirror_each_other() {
    let (sets, mut ranks) = inputs();
    ranks.scores.iter_mut().for_each(|score| *score = score.abs());
    let top = test(&sets, &ranks, &EnrichOptions { ends: RankingEnds::Top, ..EnrichOptions::default() });
    assert_matches_fgsea(Tsv::parse(std::str::from_utf8(top.to_tsv().bytes()).unwrap()), "fgsea.absolute");
    ranks.scores.iter_mut().for_each(|score| *score = -*score);
    let bottom =
        test(&sets, &ranks, &EnrichOptions { ends: RankingEnds::Bottom, ..EnrichOptions::default() });
    let scores: HashMap<_, _> = bottom.sets.iter().map(|set| (set.index, -set.es)).collect();
    assert!(top.sets.iter().all(|set| scores[&set.index] == set.es));
}

#[test]
fn over_representation_matches_fora() {
    let selected = reference().path("selected.txt");
    let (actual, expected) = paired(command(&["--selected".as_ref(), selected.as_os_str()]), "fora");
    for column in ["overlap", "fold_enrichment", "p_value", "fdr"] {
        assert_close(column, &actual.numbers(column), &expected.numbers(column), Relative(1e-8));
    }
}

/// Only one set of each size is the very top of the ranking. Sizes 19 and 23 lie between two ladders.
#[test]
fn tiny_p_values_agree_with_counting() {
    let genes: Vec<String> = (0..120).map(|gene| format!("G{gene}")).collect();
    let sizes = [3, 19, 23];
    let sets = read_sets(&sizes.map(|size| format!("top{size}\t\t{}\n", genes[..size].join("\t"))).concat())
        .unwrap();
    let ranks = GeneScores {
        genes,
        scores: (0..120).map(|rank| f64::from(200 - rank)).collect(),
        notices: Vec::new(),
    };
    for set in test(&sets, &ranks, &EnrichOptions { ends: RankingEnds::Top, ..EnrichOptions::default() }).sets
    {
        let exact: f64 = (0..set.size).map(|i| (i + 1) as f64 / (120 - i) as f64).product();
        assert!(
            (set.p_value / exact).log2().abs() < 3.0 * set.log2_error,
            "{:e} should be {exact:e}",
            set.p_value
        );
    }
}

#[test]
fn order_and_threads_do_not_matter_even_with_ties() {
    let (sets, mut ranks) = inputs();
    ranks.scores.iter_mut().for_each(|score| *score = score.round());
    let options = EnrichOptions { min_size: 15, max_size: Some(40), ..EnrichOptions::default() };
    let forwards = with_threads(1, || test(&sets, &ranks, &options));
    ranks.genes.reverse();
    ranks.scores.reverse();
    let sets = read_sets(&reference().text("sets.gmt").lines().rev().collect::<Vec<_>>().join("\n")).unwrap();
    assert_eq!(with_threads(3, || test(&sets, &ranks, &options)).to_tsv().bytes(), forwards.to_tsv().bytes());
}

#[test]
fn the_score_follows_the_definition() {
    let sets = read_sets("set\t\ta\tC\tunknown\n").unwrap();
    let ranks =
        read_scores("A\t3\nB\t2\nC\t1\nD\t-1\nE\t-2\nF\t-4\nG\tNA\n", &ScoreChoice::default()).unwrap();
    let matched = matched(&sets, &ranks);
    assert_eq!((matched.coverage.set_genes, matched.coverage.set_genes_found), (3, 2));
    let found = gsea(&matched, &ranks.scores, &EnrichOptions::default(), &Progress::silent()).unwrap();
    assert_eq!((found.ranked, found.sets[0].es, found.sets[0].leading_edge.concat()), (6, 0.75, "A".into()));
}

#[test]
fn bundled_sets_meet_versioned_ensembl_ids() {
    for bundled in GeneSets::BUNDLED {
        let file =
            DiskFile::new(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("www").join(bundled.path))
                .unwrap();
        let sets = GeneSets::read(&file, &Limits::PAGE, &Progress::silent()).unwrap();
        assert!(sets.sets.len() >= 50);
        let has_sizes = sets.sets.iter().all(|set| (10..=500).contains(&set.members.len()));
        assert!(has_sizes || !bundled.path.contains("go-"));
        let tp53 = ["ENSG00000141510.17"];
        assert_eq!(
            MatchedSets::new(&sets, tp53, Some(GeneMap::bundled())).unwrap().coverage.tested_genes_found,
            1
        );
        assert!(
            MatchedSets::new(&sets, tp53, None).is_err_and(|error| error.to_string().contains("look like"))
        );
    }
}

#[test]
fn a_ranking_is_taken_from_a_results_table_or_refused_with_a_reason() {
    let table = "method\tgene\tcell_type\tstatistic\nx\tA\tB\t1\nx\tA\tNK\t2\nx\tC\tB\t3\nx\tC\tNK\t-4\n";
    let choice = ScoreChoice { column: None, rows: vec![("cell_type".into(), "NK".into())] };
    assert_eq!(read_scores(table, &choice).unwrap().scores, [2.0, -4.0]);
    assert_eq!(
        read_scores("baseMean,stat\nA,10,1\nB,20,2\n", &ScoreChoice::default()).unwrap().scores,
        [1.0, 2.0]
    );
    let refusal = |text| read_scores(text, &ScoreChoice::default()).unwrap_err().to_string();
    assert!(refusal(table).contains("also on line 2"));
    assert!(refusal("A\nB\nC\n").contains("one column"));
    assert!(refusal("A\t1\nB\thigh\n").contains("line 2"));
    assert!(read_sets("set,about,A,B\n").unwrap_err().to_string().contains("line 1"));

    let (sets, ranks) =
        (read_sets("set\t\tA\n").unwrap(), read_scores("A\t1\nB\t1\n", &ScoreChoice::default()).unwrap());
    let refused =
        gsea(&matched(&sets, &ranks), &ranks.scores, &EnrichOptions::default(), &Progress::silent());
    assert!(refused.unwrap_err().to_string().contains("all equal"));
}
