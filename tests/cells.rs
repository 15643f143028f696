//! Single-cell references in every format, and MuSiC, the signature builder and the commands on top of them.

use cellsift_testing as common;

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use cellsift::io::cells::{self, CellChoices, CellSummary};
use cellsift::io::{DiskFile, Limits, MemoryFile, ReadError, Source};
use cellsift::linalg::Matrix;
use cellsift::progress::Progress;
use cellsift::proportions::signature::{self, SubjectMoments};
use cellsift::proportions::{self, Estimator, EstimatorOptions, Mixtures};
use cellsift::study::DataKind;
use common::{Reference, Tolerance, Tsv, assert_close};

type Files = Vec<Rc<dyn Source>>;

fn case() -> Reference {
    Reference::simulated("sim-singlecell")
}

fn disk(path: &Path) -> Files {
    vec![Rc::new(DiskFile::new(path).unwrap())]
}

fn memory(name: &str, bytes: impl AsRef<[u8]>) -> Rc<dyn Source> {
    Rc::new(MemoryFile::new(name, bytes.as_ref()))
}

fn labels() -> Files {
    disk(&case().path("cell_labels.tsv"))
}

fn read(files: &Files, labels: &Files) -> Result<CellSummary, ReadError> {
    let summary =
        cells::summarise(files, labels, &CellChoices::default(), &Limits::PAGE, &Progress::silent())?;
    Ok(CellSummary { notices: Vec::new(), ..summary })
}

fn all_cells() -> CellSummary {
    read(&disk(&case().path("cells.tsv")), &labels()).unwrap()
}

/// The corner of the cells that the small fixtures hold, as lines of cells.
fn few() -> Vec<Vec<String>> {
    let Tsv { header, rows } = case().table("cells.tsv");
    let thin = |row: &Vec<String>| row[..1].iter().chain(row[1..].iter().step_by(10)).cloned().collect();
    [&header].into_iter().chain(&rows[..40]).map(thin).collect()
}

fn text(lines: &[Vec<String>]) -> Files {
    vec![memory("cells.csv", lines.iter().map(|line| line.join(",") + "\n").collect::<String>())]
}

fn market(lines: &[Vec<String>], lost_entries: usize) -> Files {
    let places = (1..lines.len()).flat_map(|gene| (1..lines[0].len()).map(move |cell| (gene, cell)));
    let entries: Vec<_> = places
        .filter(|&(g, c)| lines[g][c] != "0")
        .map(|(g, c)| format!("{g} {c} {}\n", lines[g][c]))
        .collect();
    let sizes = format!("{} {} {}", lines.len() - 1, lines[0].len() - 1, entries.len());
    let matrix = format!(
        "%%MatrixMarket matrix coordinate integer general\n%\n{sizes}\n{}",
        entries[lost_entries..].concat()
    );
    let features: String = lines[1..].iter().map(|line| format!("{}\n", line[0])).collect();
    vec![
        memory("features.tsv", features),
        memory("matrix.mtx", matrix),
        memory("barcodes.tsv", lines[0][1..].join("\n")),
    ]
}

#[test]
fn every_format_gives_the_same_sums() {
    let (lines, fixtures) = (few(), Reference::simulated("cells"));
    let expected = read(&text(&lines), &labels()).unwrap();
    assert_eq!(expected.pools.iter().map(|pool| pool.cells).sum::<usize>(), 39);
    let turned: Vec<Vec<String>> =
        (0..lines[0].len()).map(|at| lines.iter().map(|line| line[at].clone()).collect()).collect();
    assert_eq!(read(&text(&turned), &labels()).unwrap(), expected);
    assert_eq!(read(&market(&lines, 0), &labels()).unwrap(), expected);
    for name in ["csr", "csc-gzip", "dense-lzf", "layer", "raw"] {
        assert_eq!(
            read(&disk(&fixtures.path(&format!("{name}.h5ad"))), &Files::new()),
            Ok(expected.clone()),
            "{name}"
        );
    }
    assert_eq!(read(&disk(&case().path("cells.h5ad")), &Files::new()).unwrap(), all_cells());
}

#[test]
fn label_columns_are_offered_with_a_guess() {
    let found = cells::columns(&disk(&case().path("cells.h5ad")), &[], &Limits::PAGE).unwrap();
    assert_eq!(
        (found.guess.cell_type.as_deref(), found.guess.subject.as_deref()),
        (Some("cell_type"), Some("subject"))
    );
    assert_eq!((found.cells, found.columns[0].levels, found.columns[1].levels), (390, 4, 6));
}

#[test]
fn bad_references_are_refused_clearly() {
    let refusal = |files: &Files, labels: &Files| read(files, labels).unwrap_err().to_string();
    let (mut lines, fixtures, none) = (few(), Reference::simulated("cells"), Files::new());
    assert!(refusal(&disk(&fixtures.path("logs.h5ad")), &none).contains("logarithms"));
    let bytes = std::fs::read(case().path("cells.h5ad")).unwrap();
    assert!(refusal(&vec![memory("cut.h5ad", &bytes[..bytes.len() / 2])], &none).contains("cut short"));
    assert!(refusal(&market(&lines, 1), &labels()).contains("cut short"));
    assert!(refusal(&market(&lines, 0)[..2].to_vec(), &labels()).contains("barcodes"));
    assert!(refusal(&text(&lines), &none).contains("no labels"));
    let strangers = vec![memory("other.tsv", "cell\tcell_type\nx1\tB\nx2\tT\nx3\tT\n")];
    assert!(refusal(&text(&lines), &strangers).contains("x1, x2 and x3"));
    lines[20][3] = "many".into();
    assert!(refusal(&text(&lines), &labels()).contains("line 21, column 4"));
}

#[track_caller]
fn assert_matches(name: &str, actual: &Matrix) {
    let expected = case().expected(&format!("proportions.{name}")).matrix();
    assert_close(name, actual.values(), expected.values(), Tolerance::Absolute(1e-8));
}

#[test]
fn music_matches_r_and_improves_on_it() {
    let (cells, expected) = (all_cells(), case().expected("music.reference"));
    let moments: Vec<_> = (0..4).map(|k| SubjectMoments::of(&cells, k)).collect();
    let position = |names: &[String], name: &str| names.iter().position(|other| other == name).unwrap();
    let moment = |(gene, cell_type)| {
        let (gene, moments) =
            (position(&cells.genes, gene), &moments[position(&cells.cell_types, cell_type)]);
        (moments.means[gene] * moments.cell_size, moments.variances[gene])
    };
    let (design, variances): (Vec<f64>, Vec<f64>) =
        expected.texts("gene").zip(expected.texts("cell_type")).map(moment).unzip();
    assert_close("design", &design, &expected.numbers("design"), Tolerance::Relative(1e-7));
    assert_close("variance", &variances, &expected.numbers("share_variance"), Tolerance::Relative(1e-7));

    let bulk = case().table("bulk.tsv");
    let expression = &cellsift::study::Expression::new(bulk.matrix().into(), bulk.ids().into());
    let mixtures = Mixtures {
        expression,
        symbols: None,
        samples: &bulk.header[1..],
        kind: DataKind::Counts,
        purity: None,
    };
    let (published, progress) = (EstimatorOptions::published(), Progress::silent());

    let reference = proportions::Reference::Cells { cells: &cells, map: None };
    let run = |options| proportions::estimate(&mixtures, &reference, &options, &progress).unwrap();
    let (theirs, ours) = (run(published.clone()), run(EstimatorOptions::default()));
    assert_matches("music", &theirs.proportions.values);
    let rmse = |a: &Matrix, b: &Matrix| {
        (a.values().iter().zip(b.values()).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 80.0).sqrt()
    };
    let truth = case().table("proportions.tsv").matrix();
    assert!(rmse(&ours.proportions.values, &truth) < rmse(&theirs.proportions.values, &truth));

    let dwls = run(EstimatorOptions { estimator: Some(Estimator::Dwls), ..EstimatorOptions::default() });
    let gap = rmse(&dwls.proportions.values, &ours.rna_shares.unwrap());
    println!("MuSiC's RMSE {}, DWLS from it {gap}", rmse(&ours.proportions.values, &truth));
    assert!(gap < 0.06);
}

#[test]
fn the_builder_finds_planted_markers_in_sorted_samples() {
    let header = "gene,A_1,A_2,B_1,B_2,C_1,C_2".split(',').map(str::to_owned).collect();
    let value = |gene: usize, column: usize| {
        (if gene % 10 == column / 2 { 900 } else { 100 } + (gene * 7 + column * 3) % 11).to_string()
    };
    let line = |gene: usize| {
        [format!("g{gene}")].into_iter().chain((0..6).map(|column| value(gene, column))).collect()
    };
    let lines: Vec<Vec<String>> = [header].into_iter().chain((0..200).map(line)).collect();
    let built = signature::build(&read(&text(&lines), &Files::new()).unwrap()).unwrap();
    assert_eq!(built.signature.columns, ["A", "B", "C"]);
    assert_eq!(built.report.genes, 60);
    assert!(built.report.condition_number < 2.0);
    for (k, markers) in built.report.markers.iter().enumerate() {
        assert!(markers.len() == 20 && markers.iter().all(|marker| marker.gene.ends_with(&k.to_string())));
    }
}

#[test]
fn the_commands_go_from_cells_to_proportions() {
    let folder = tempfile::tempdir().unwrap();
    let (bulk, cells) = (case().path("bulk.tsv"), case().path("cells.h5ad"));
    let [bulk, cells] = [&bulk, &cells].map(|path| path.to_str().unwrap());
    let run = |arguments: &[&str], out: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
        let done = command.current_dir(&folder).args(arguments).args(["--out", out]).output().unwrap();
        let table = std::fs::read_to_string(folder.path().join(out)).map(|text| Tsv::parse(&text));
        assert_eq!(done.status.success(), table.is_ok());
        table.map_err(|_| String::from_utf8(done.stderr).unwrap())
    };
    let music =
        run(&["proportions", "--bulk", bulk, "--cells", cells, "--as-published"], "music.tsv").unwrap();
    assert_matches("music", &music.matrix());
    run(&["signature", "--cells", cells], "signature.tsv").unwrap();
    let dwls = run(&["proportions", "--bulk", bulk, "--signature", "signature.tsv"], "dwls.tsv").unwrap();
    assert_eq!((dwls.ids(), &dwls.header), (music.ids(), &music.header));
    let refused = run(&["proportions", "--bulk", bulk, "--estimator", "svr"], "none.tsv");
    assert!(refused.is_err_and(|message| message.contains("needs a signature")));
}
