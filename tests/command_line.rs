//! `cellsift run` as a user calls it.

use cellsift_testing as common;

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use common::{Reference, Tolerance, Tsv, assert_close};
use tempfile::{TempDir, tempdir};

fn cellsift<S: AsRef<OsStr>>(arguments: impl IntoIterator<Item = S>) -> Output {
    Command::new(env!("CARGO_BIN_EXE_cellsift")).args(arguments).output().unwrap()
}

#[track_caller]
fn succeed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A copy of a study's files, to change freely.
struct Folder(TempDir);

impl Folder {
    fn of(reference: &Reference) -> Self {
        let folder = Self(tempdir().unwrap());
        for name in ["bulk.tsv", "samples.tsv", "proportions.tsv"] {
            fs::write(folder.path(name), reference.text(name)).unwrap();
        }
        folder
    }

    fn counts() -> Self {
        Self::of(&Reference::simulated("sim-counts"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, change: impl FnOnce(String) -> String) {
        fs::write(self.path(name), change(self.read(name))).unwrap();
    }

    fn call(&self, line: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_cellsift"))
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap()
    }

    fn run(&self, flags: &str) -> Output {
        self.call(&format!("run --bulk bulk.tsv --samples samples.tsv --proportions proportions.tsv --group group --out out {flags}"))
    }

    #[track_caller]
    fn results(&self, flags: &str) -> Tsv {
        succeed(self.run(flags));
        let mut table = Tsv::parse(&self.read("out/results.tsv"));
        table.rows.sort();
        table
    }

    #[track_caller]
    fn refusal(&self, flags: &str) -> String {
        let output = self.run(flags);
        assert!(!output.status.success() && !self.path("out").exists());
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn as_published_reproduces_the_packages() {
    let tight = Tolerance::RelativeAbove(1e-6, 1.0);
    for (study, flags, file, column, tolerance) in [
        ("sim-counts", "--method toast", "toast", "statistic", tight),
        ("sim-counts", "--method toast --covariates age,batch", "toast.covariates", "statistic", tight),
        ("sim-counts", "--method celldmc --covariates age,batch", "celldmc.covariates", "statistic", tight),
        ("sim-counts", "--method cedar", "cedar", "posterior", tight),
        ("sim-counts", "--method lrcde", "lrcde", "statistic", tight),
        ("sim-counts", "--method cssam", "cssam", "statistic", tight),
        ("sim-counts", "--method tca", "tca", "statistic", Tolerance::Absolute(1e-3)),
        ("sim-counts", "--method deseq2", "deseq2", "statistic", Tolerance::Absolute(1e-5)),
        ("sim-repeated", "--method islet --subject subject", "islet", "statistic", tight),
        ("sim-scadie", "--method scadie", "scadie", "statistic", tight),
    ] {
        let reference = Reference::simulated(study);
        let mut expected = reference.expected(file);
        expected.rows.sort();
        let actual = Folder::of(&reference).results(&format!("{flags} --as-published"));
        assert_close(file, &actual.numbers(column), &expected.numbers(column), tolerance);
    }
}

#[test]
fn toast_holds_its_fdr_with_and_without_uneven_depth() {
    for scenario in ["base", "depth"] {
        let (mut power, mut fdr) = (0.0, 0.0);
        for seed in 1..=3 {
            let folder = Folder(tempdir().unwrap());
            succeed(
                folder.call(&format!("simulate --scenario {scenario} --genes 10000 --seed {seed} --out .")),
            );
            let printed = succeed(folder.run("--method toast --truth truth.tsv"));
            let score = printed.split("against the truth:").nth(1).unwrap();
            let figure = |name| {
                score
                    .split_whitespace()
                    .skip_while(|&word| word != name)
                    .nth(1)
                    .unwrap()
                    .parse::<f64>()
                    .unwrap()
            };
            (power, fdr) = (power + figure("power") / 3.0, fdr + figure("fdr") / 3.0);
        }
        println!("{scenario}: power {power:.3}, fdr {fdr:.3}");
        assert!(power >= 0.30 && fdr <= 0.075, "{scenario}: power {power}, fdr {fdr}");
    }
}

#[test]
fn the_order_of_the_files_rows_and_columns_does_not_matter() {
    let folder = Folder::counts();
    let flags = "--method toast,sift --covariates batch";
    let expected = folder.results(flags);
    let reversed = |mut parts: Vec<String>, separator| {
        parts[1..].reverse();
        parts.join(separator)
    };
    let columns = |line: &str| reversed(line.split('\t').map(Into::into).collect(), "\t");
    for name in ["bulk.tsv", "samples.tsv", "proportions.tsv"] {
        folder.edit(name, |text| reversed(text.lines().map(columns).collect(), "\n"));
    }
    let actual = folder.results(flags);
    assert_close("fdr", &actual.numbers("fdr"), &expected.numbers("fdr"), Tolerance::Absolute(1e-4));
}

#[test]
fn every_gene_has_its_rows_and_the_record_repeats_the_run() {
    let folder = Folder::counts();
    folder.edit("bulk.tsv", |text| format!("{text}=silent{}\n", "\t0".repeat(64)));
    let first = folder.results(
        "--method celldmc,toast --merge T=CD4,CD8 --drop-sample S003 --set toast.shrink_variance=false",
    );
    assert_eq!(first.rows.len(), 2 * 401 * 5);
    let silent = first.texts("gene").zip(first.texts("status")).filter(|&(gene, _)| gene == "'=silent");
    assert_eq!(Vec::from_iter(silent.map(|(_, status)| status)), ["constant"; 10]);

    let record: serde_json::Value = serde_json::from_str(&folder.read("out/run.json")).unwrap();
    assert!(["read", "prepare", "toast", "celldmc"].iter().all(|step| record["seconds"][step].is_f64()));
    assert_eq!(record["recipe"]["design"]["reference"], "control");
    assert_eq!(folder.results("--recipe out/run.json --threads 1").rows, first.rows);
}

#[test]
fn shuffled_labels_find_less_than_the_true_ones() {
    let folder = Folder::counts();
    succeed(folder.run("--method toast --checks 5"));
    let checks = Tsv::parse(&folder.read("out/checks.tsv"));
    let total = |column| checks.numbers(column).iter().sum::<f64>();
    assert_eq!(checks.numbers("shuffles"), [5.0; 6]);
    assert!(total("shuffled_mean") < total("hits") / 5.0);
}

#[test]
fn a_refusal_says_why_and_leaves_no_results() {
    let folder = Folder::counts();
    assert!(
        folder
            .refusal("--method toast,lrcde --covariates age")
            .contains("LRCDE cannot adjust for covariates. Sift, TOAST")
    );
    assert!(folder.refusal("--method islet").contains("needs a subject column"));
    assert!(folder.refusal("--reference healthy").contains("its levels are control and case"));
    assert!(folder.refusal("--set scadie.zeta=-1").contains("option zeta must be a number from"));
    assert!(folder.refusal("--read bulk.strand=sideways").contains("unstranded"));
    folder.edit("bulk.tsv", |text| text.replacen("\t171\t", "\tfailed\t", 1));
    assert!(folder.refusal("").contains("bulk.tsv, line 2, column 3"));
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = Folder::counts();
    let before = folder.read("proportions.tsv");
    let output = folder.call(
        "run --bulk bulk.tsv --samples samples.tsv --proportions proportions.tsv --group group --out .",
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("is an input"));
    assert_eq!(folder.read("proportions.tsv"), before);
}

#[test]
fn salmon_files_are_named_by_their_folders() {
    let folder = Folder::counts();
    let expected = folder.results("--method toast");
    let bulk = Tsv::parse(&folder.read("bulk.tsv"));
    let mut paths = Vec::new();
    for sample in &bulk.header[1..] {
        let rows = bulk
            .ids()
            .into_iter()
            .zip(bulk.texts(sample))
            .map(|(gene, count)| format!("{gene}\t900\t750.5\t1.5\t{count}\n"));
        fs::create_dir(folder.path(sample)).unwrap();
        paths.push(format!("{sample}/quant.sf"));
        fs::write(
            folder.path(sample).join("quant.sf"),
            format!("Name\tLength\tEffectiveLength\tTPM\tNumReads\n{}", String::from_iter(rows)),
        )
        .unwrap();
    }
    let others = "--samples samples.tsv --proportions proportions.tsv --group group --method toast --out out";
    succeed(folder.call(&format!("run --bulk {} {others}", paths.join(" "))));
    let mut actual = Tsv::parse(&folder.read("out/results.tsv"));
    actual.rows.sort();
    assert_eq!(actual.rows, expected.rows);
}

#[test]
fn a_signature_leads_to_the_same_proportions_in_both_commands() {
    let (folder, reference) = (Folder::counts(), Reference::simulated("sim-counts"));
    fs::write(folder.path("signature.tsv"), reference.text("signature.tsv")).unwrap();
    succeed(folder.call("proportions --bulk bulk.tsv --signature signature.tsv --out estimated.tsv"));
    succeed(folder.call("run --bulk bulk.tsv --samples samples.tsv --signature signature.tsv --group group --method toast --out out"));
    assert_eq!(folder.read("estimated.tsv"), folder.read("out/proportions.tsv"));
    assert_close(
        "shares",
        Tsv::parse(&folder.read("estimated.tsv")).matrix().values(),
        reference.table("proportions.tsv").matrix().values(),
        Tolerance::Absolute(0.3),
    );
}

#[test]
fn pairing_is_judged_among_the_compared_groups() {
    let folder = Folder::counts();
    // Controls are measured again as "after"; cases are other people.
    let row = |i: usize| match i {
        0..32 => format!("S{:03}\t{}\tP{}\n", i + 1, ["control", "after"][i % 2], i / 2),
        _ => format!("S{:03}\tcase\tP{i}\n", i + 1),
    };
    folder.edit("samples.tsv", |_| format!("sample\tgroup\tperson\n{}", String::from_iter((0..64).map(row))));
    assert!(succeed(folder.run("--subject person --tested after")).contains("paired by person"));
    assert!(succeed(folder.run("--subject person --tested case")).contains("grouped by person"));
}

#[test]
fn every_command_has_help() {
    for command in ["run", "methods", "proportions", "signature", "enrich", "simulate", "benchmark"] {
        assert!(succeed(cellsift([command, "--help"])).contains("Usage"));
    }
    assert!(succeed(cellsift(["methods", "scadie"])).contains("--set scadie.zeta=1"));
}
