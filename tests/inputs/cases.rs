//! Small studies in the forms that people report trouble with, on the command line. Their values are invented.
//!
//! In most, ten genes are up in `Tcell`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::Tsv;
use crate::support::assert_mentions;

/// The noise of these studies is even, and the plain test parts their changed genes most clearly from the rest.
const STUDY: &str = "run --bulk bulk.csv --samples samples.csv --proportions proportions.csv --group group \
    --method toast --set toast.robust_errors=false";
const ESTIMATE: &str = "proportions --bulk bulk.csv --signature signature.csv";
const SIGNATURE: &str = "signature --cells cells.h5ad";

struct Outcome {
    said: String,
    /// The results of a run, or the one table of another command; None after a refusal.
    table: Option<Tsv>,
}

/// Runs `command` in a case's folder. Each of `changes` is a flag to add or replace; `*` ends the start of several files' names.
fn call(case: &str, command: &str, changes: &[&str]) -> Outcome {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/cases").join(case);
    let mut flags: Vec<&str> = command.split(" --").collect();
    for change in changes {
        flags.retain(|flag| flag.split(' ').next() != change.split(' ').next());
        flags.push(change);
    }
    let files = |word: &str| match word.strip_suffix('*') {
        Some(start) => {
            let names =
                fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
            names.filter(|name| name.starts_with(start)).collect()
        }
        None => vec![word.to_owned()],
    };
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("out");
    let output = Command::new(env!("CARGO_BIN_EXE_cellsift"))
        .args(flags.join(" --").split(' ').flat_map(files))
        .arg("--out")
        .arg(&out)
        .current_dir(&folder)
        .output()
        .unwrap();
    let table = fs::read_to_string(if out.is_dir() { out.join("results.tsv") } else { out }).ok();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.success(), table.is_some(), "{case}: {said}");
    Outcome { said: format!("{case}: {said}"), table: table.map(|text| Tsv::parse(&text)) }
}

impl Outcome {
    #[track_caller]
    fn table(&self) -> &Tsv {
        self.table.as_ref().expect(&self.said)
    }

    fn cells(&self, name: &str) -> impl Iterator<Item = &str> {
        let column = self.table().header.iter().position(|other| other == name).expect(name);
        self.table().rows.iter().map(move |row| row[column].as_str())
    }

    fn distinct(&self, name: &str) -> Vec<&str> {
        self.cells(name).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The genes that are up in a cell type, at an FDR of 1%.
    fn up_in(&self, cell_type: &str) -> usize {
        let number = |cell: &str| cell.parse().unwrap_or(f64::NAN);
        let rows = self.cells("cell_type").zip(self.cells("effect").zip(self.cells("fdr")));
        rows.filter(|&(own, (effect, fdr))| own == cell_type && number(effect) > 0.0 && number(fdr) < 0.01)
            .count()
    }
}

#[test]
fn untidy_studies_give_their_ten_genes() {
    let cases: &[(&str, &[&str], usize, &[&str])] = &[
        ("absolute-scores-as-percent", &["add-other"], 90, &["absolute scores", "No cell type Other"]),
        ("betas-just-outside", &[], 90, &["methylation", "1.004 at cg90000740"]),
        (
            "chip-barcode-as-amount",
            &["shared-covariates SentrixBarcode_A,age"],
            90,
            &["SentrixBarcode_A (4 groups)", "age (as an amount)"],
        ),
        (
            "clinical-missing-marks",
            &["shared-covariates smoker"],
            90,
            &["Positive and Negative", "group: S01, S08", "smoker: S04"],
        ),
        ("covariate-as-cell-type", &["proportions-method EPIC"], 90, &["age and BMI", "EPIC has no effect"]),
        ("duplicated-samples", &[], 60, &["S21 (of S13)", "S24 (of S16)"]),
        ("fit-columns-with-suffix", &[], 60, &["RMSE_CIBERSORT"]),
        ("gct-numbered-rows", &["bulk bulk.gct"], 90, &[]),
        ("gct-sample-rows-as-genes", &["bulk bulk.gct"], 90, &["2 rows of sample data"]),
        ("genotype-letter-case", &[], 90, &["Fa/fa and wt", "fa/fa and wt"]),
        ("geo-matrix-as-sheet", &["samples series_matrix.txt", "group disease"], 60, &[]),
        ("htseq-gene-names", &["bulk S*"], 60, &[]),
        ("illumina-sentrix-ids", &["group Sample_Group"], 90, &["Sentrix_ID and Sentrix_Position"]),
        ("long-counts", &[], 40, &["long table"]),
        ("merged-group-cells", &["samples samples.xlsx"], 60, &[]),
        ("null-genotype", &[], 90, &["null and wt"]),
        ("one-workbook", &["bulk study.xlsx", "samples study.xlsx", "proportions study.xlsx"], 60, &[]),
        ("same-file-twice", &["proportions samples.csv"], 90, &["Slide and BMI"]),
        ("sheet-bang-header", &[], 90, &[]),
        ("sheet-row-numbers", &[], 90, &["matched by mouse"]),
        ("sheet-row-per-lane", &[], 90, &["count once"]),
        ("two-id-columns", &[], 30, &["S01 as SRR9900000"]),
        ("xlsx-date-format", &["bulk bulk.xlsx"], 30, &[]),
    ];
    for &(case, changes, genes, words) in cases {
        let outcome = call(case, STUDY, changes);
        assert_eq!((outcome.up_in("Tcell"), outcome.distinct("gene").len()), (10, genes), "{}", outcome.said);
        assert_eq!(outcome.distinct("cell_type"), ["Bcell", "Mono", "Tcell"], "{case}");
        assert_mentions(outcome.said, words);
    }
    assert_eq!(call("numbered-cell-types", STUDY, &[]).up_in("1"), 10);
    assert_mentions(
        call("geo-prefixed-files", STUDY, &["bulk GSM*"]).said,
        &["GSM9900007_liver7 as GSM9900007", "Tests which"],
    );
    let gct = call("gct-numbered-rows", STUDY, &["bulk bulk.gct"]);
    assert_eq!([gct.distinct("gene")[0], gct.distinct("symbol")[0]], ["ENSG99000000000.3", "GENE1"]);
}

#[test]
fn depth_and_runs_make_no_false_calls() {
    for (case, changes, words) in [
        ("length-scaled-counts", &[][..], &["read counts", "totals"][..]),
        ("length-scaled-counts", &["kind continuous"], &["divided by"]),
        ("sra-runs-as-samples", &[], &["BioSample and Sample Name", "12 samples for 48 runs"]),
        ("sra-runs-as-samples", &["subject BioSample"], &[]),
    ] {
        let outcome = call(case, STUDY, changes);
        assert!(outcome.cells("fdr").all(|fdr| fdr.parse::<f64>().unwrap() > 0.05), "{}", outcome.said);
        assert_mentions(outcome.said, words);
    }
    for changes in [&["normalise median-of-ratios"][..], &[]] {
        let outcome = call("normalise-ignored", STUDY, changes);
        let hits = outcome
            .cells("gene")
            .zip(outcome.cells("fdr"))
            .filter(|(_, fdr)| fdr.parse::<f64>().unwrap() < 0.01);
        assert_eq!(hits.map(|(gene, _)| gene).collect::<BTreeSet<_>>(), ["BIG1"].into());
    }
}

#[test]
fn methylation_is_known_by_its_ids_and_held_to_its_range() {
    let fractions = call("percent-methylation", STUDY, &["bulk fractions.csv"]);
    for changes in [&[][..], &["kind methylation"], &["scale percent"]] {
        assert_eq!(call("percent-methylation", STUDY, changes).table().rows, fractions.table().rows);
    }
    let ignored = call("percent-methylation", STUDY, &["normalise median-of-ratios"]);
    assert_mentions(ignored.said, &["not normalised", "methylation"]);

    let outcome = call(
        "impossible-methylation-ok",
        STUDY,
        &["group genotype", "as-numbers genotype", "method celldmc"],
    );
    let means = outcome.cells("mean_reference").chain(outcome.cells("mean_tested"));
    let statuses = outcome.cells("status").chain(outcome.cells("status"));
    assert!(
        means
            .zip(statuses)
            .all(|(mean, status)| status != "ok" || (0.0..=1.0).contains(&mean.parse::<f64>().unwrap()))
    );
    assert!(outcome.distinct("status").contains(&"mean_above_one"));

    let dust = call("rounding-dust-cell-type", STUDY, &["method celldmc"]);
    assert!(
        dust.cells("cell_type")
            .zip(dust.cells("fdr"))
            .all(|(cell_type, fdr)| (cell_type == "NK") == (fdr == "NA"))
    );
}

#[test]
fn a_refusal_names_its_true_cause_beside_the_notices() {
    for (case, command, words) in [
        ("scores-warning-lost", STUDY, &["MCP-counter", "tied to one another"][..]),
        ("timer2-all-methods", STUDY, &["7 methods", "CIBERSORT-ABS", "--proportions-method"]),
        ("cells-latest-layout", SIGNATURE, &["not supported", "save it again"]),
    ] {
        let Outcome { said, table } = call(case, command, &[]);
        assert!(table.is_none() && !said.contains("damaged") && !said.contains("percent"), "{said}");
        assert_mentions(said, words);
    }
    assert_eq!(
        call("timer2-all-methods", STUDY, &["proportions-method epic"]).distinct("cell_type").len(),
        8
    );
    assert_mentions(
        call("geo-matrix-as-sheet", STUDY, &["bulk series_matrix.txt", "samples proportions.csv"]).said,
        &["no values", "sample sheet"],
    );
}

#[test]
fn genes_and_samples_are_found_for_a_signature() {
    for (case, samples) in [
        ("detection-p-columns", 24),
        ("epic-v2-suffix", 24),
        ("piped-gene-ids", 24),
        ("row-numbers-as-entrez", 6),
    ] {
        let outcome = call(case, ESTIMATE, &[]);
        let first = outcome.table().rows[0][1..].iter().map(|share| share.parse::<f64>().unwrap());
        assert!(first.zip([0.3, 0.3, 0.4]).all(|(share, truth)| (share - truth).abs() < 0.03), "{case}");
        assert_eq!(outcome.table().rows.len(), samples);
        assert_mentions(outcome.said, &["80 of the reference's 80"]);
    }
    let [dead_first, dead_last] = ["bulk bulk.csv", "bulk reversed.csv"]
        .map(|bulk| call("repeated-symbols-first-row", ESTIMATE, &[bulk]));
    assert_eq!(dead_first.table().rows, dead_last.table().rows);
    assert!(!dead_first.said.contains("poorly"), "{}", dead_first.said);
}

#[test]
fn a_reference_of_cells_has_only_rna_and_labelled_cells() {
    for (case, changes) in [
        ("cells-antibodies", &[][..]),
        ("cells-named-layer", &[]),
        ("cells-named-layer", &["cell-layer UMIs"]),
        ("cells-unknown-label", &[]),
        ("market-with-tabs", &["cells matrix.mtx", "cell-labels labels.csv"]),
    ] {
        let outcome = call(case, SIGNATURE, changes);
        assert_eq!(outcome.table().header, ["gene", "B", "Mono", "T"], "{case}");
        assert!(outcome.cells("gene").all(|gene| gene.starts_with('G')), "{case}");
    }
    assert_mentions(call("cells-named-layer", SIGNATURE, &["cell-layer X"]).said, &["logarithms"]);
}

#[test]
fn a_batch_that_nearly_equals_the_group_is_named_with_its_flag() {
    let files = ["bulk bulk.tsv.gz", "samples samples.tsv", "proportions proportions.tsv"];
    assert_mentions(
        call("undeclared-batch", STUDY, &files).said,
        &["batch nearly equals group", "(--covariates batch)"],
    );
}
