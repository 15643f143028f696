//! However the three files are written, they give the clean study or a message that names the cause.

use cellsift::io::*;
use cellsift::progress::Progress;
use proptest::prelude::*;

use crate::common::with_threads;
use crate::support::*;

const BULK: usize = 0;
const SAMPLES: usize = 1;
const PROPORTIONS: usize = 2;

fn clean_but(file: usize, bytes: Vec<u8>) -> [Vec<u8>; 3] {
    let mut files = clean().map(|text| text.tsv());
    files[file] = bytes;
    files
}

#[track_caller]
fn assert_clean(form: &str, files: &[Vec<u8>]) {
    let expected = outcome(&inputs(&clean().map(|text| text.tsv())).unwrap()).unwrap();
    let actual =
        inputs(files).and_then(|inputs| outcome(&inputs)).unwrap_or_else(|error| panic!("{form}: {error}"));
    assert!(actual == expected, "{form} was misread");
}

#[track_caller]
fn assert_refused(files: &[Vec<u8>], words: &[&str]) {
    assert_mentions(inputs(files).and_then(|inputs| outcome(&inputs)).expect_err("a refusal"), words);
}

fn without_corner(text: &Text) -> Text {
    let mut text = text.quoted();
    text.0[0].remove(0);
    text
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn any_file_may_come_in_any_form() {
    type Writer = fn(&Text) -> Vec<u8>;
    let forms: [(&str, Writer); 21] = [
        ("a title as wide as the table", |text| {
            text.with_row(0, "Study", |c| format!("note {c}")).write(",").into()
        }),
        ("semicolons within cells", |text| text.with_column(99, "chr", |_| "1;1".into()).write(",").into()),
        ("R's table", |text| without_corner(text).tsv()),
        ("R's table with spaces", |text| without_corner(text).write(" ").into()),
        ("R's table saved by Excel", |text| without_corner(text).write(",").replacen('\n', ",\n", 1).into()),
        ("R's CSV", |text| text.with_cell(0, 0, "").quoted().write(",").into()),
        ("row numbers", |text| text.with_column(0, "", |row| row.to_string()).quoted().write(",").into()),
        ("gzip", |text| gzip(&text.tsv())),
        ("gzip in two members", |text| text.tsv().chunks(700).flat_map(gzip).collect()),
        ("workbook", Text::xlsx),
        ("decimal commas", |text| text.write(";").replace('.', ",").into()),
        ("quoted decimal commas", |text| {
            text.map(|_, _, cell| format!("\"{}\"", cell.replace('.', ","))).write(",").into()
        }),
        ("byte order mark and CRLF", |text| {
            format!("\u{feff}{}", text.write(",").replace('\n', "\r\n")).into()
        }),
        ("lone CR", |text| text.write(",").replace('\n', "\r").into()),
        ("UTF-16", |text| utf16(&text.write("\t"))),
        ("aligned columns", |text| text.map(|_, _, cell| format!("{cell:>14}")).write(" ").into()),
        ("stray spaces", |text| text.write(" , ").replace('\n', "\u{a0}\n").into()),
        ("titles and empty rows", |text| {
            format!("Study 7, day 2\n,,,\n\n{}", text.write(",").replace('\n', "\n,,\n")).into()
        }),
        ("a separator at each line's end", |text| text.write(";").replace('\n', ";\n").into()),
        ("a commented header", |text| format!("# made today\n#{}", text.write("\t")).into()),
        ("transposed", |text| text.transposed().with_cell(0, 0, "id").tsv()),
    ];
    for (form, write) in forms {
        assert_clean(form, &clean().each_ref().map(write));
    }
}

#[test]
fn the_output_of_counting_tools_and_archives_is_read() {
    let [bulk, ..] = clean();
    let bams = |pattern: &str| {
        bulk.map(|r, c, cell| if r == 0 && c > 0 { pattern.replace("{}", cell) } else { cell.into() })
    };
    let mut counts = bams("aligned/{}.sorted.bam").with_cell(0, 0, "Geneid");
    for (name, cell) in
        [("Length", "1200"), ("Strand", "+;+"), ("End", "1499"), ("Start", "1000"), ("Chr", "1")]
    {
        counts = counts.with_column(1, name, |_| cell.to_owned());
    }
    let summary = |position: usize, names: &[&str]| {
        names
            .iter()
            .fold(bulk.clone(), |text, name| text.with_row(position, name, |c| (40_000 * c).to_string()))
    };
    let symbols = |name: &str| bulk.with_column(1, name, |row| format!("SYM{}", row / 2));
    let around =
        |before: &str, text: &Text, after: &str| format!("{before}{}{after}", text.write("\t")).into_bytes();
    let geo = "!Series_title\t\"A study, with commas\"\n\n!series_matrix_table_begin\n";
    for (form, bytes) in [
        ("featureCounts", around("# Program:featureCounts; Command:\"featureCounts\" \"-a\"\n", &counts, "")),
        ("STAR's BAM names", bams("/data/{}_Aligned.sortedByCoord.out.bam").tsv()),
        ("a folder for each sample", bams("star/{}/Aligned.sortedByCoord.out.bam").tsv()),
        ("HTSeq", summary(usize::MAX, &["__no_feature", "__ambiguous", "__not_aligned"]).tsv()),
        ("STAR", summary(1, &["N_ambiguous", "N_noFeature", "N_multimapping", "N_unmapped"]).tsv()),
        ("gene names", symbols("gene_name").tsv()),
        ("Entrez ids", bulk.with_column(30, "entrez_id", |row| (7000 + row).to_string()).tsv()),
        ("biotype first", bulk.with_column(0, "biotype", |_| "protein_coding".to_owned()).tsv()),
        ("GEO", around(geo, &bulk.with_cell(0, 0, "ID_REF").quoted(), "!series_matrix_table_end\n")),
        ("GCT", around("#1.2\n80\t64\n", &symbols("Description").with_cell(0, 0, "Name"), "")),
        ("samples in rows", bulk.transposed().with_cell(0, 0, "sample").tsv()),
    ] {
        assert_clean(form, &clean_but(BULK, bytes));
    }
}

#[test]
fn thousands_marks_are_not_taken_for_decimals() {
    let [bulk, ..] = clean();
    for (mark, separator) in [(",", "\t"), (".", ";"), (".", "\t"), ("\u{a0}", ";"), ("'", ",")] {
        let grouped = bulk.map(|r, c, cell| match cell.len().checked_sub(3) {
            Some(end @ 1..) if r > 0 && c > 0 => format!("{}{mark}{}", &cell[..end], &cell[end..]),
            _ => cell.to_owned(),
        });
        assert_clean(mark, &clean_but(BULK, grouped.write(separator).into()));
    }
}

#[test]
fn proportions_come_as_tools_write_them() {
    let [_, _, proportions] = clean();
    let fit = ["P-value", "Correlation", "RMSE", "Absolute score (sig.score)"];
    for (form, text) in [
        (
            "CIBERSORTx",
            fit.iter().fold(proportions.clone(), |text, name| text.with_column(99, name, |_| "0.4".into())),
        ),
        ("immunedeconv", proportions.transposed().with_cell(0, 0, "cell_type")),
        ("percentages", proportions.map_numbers(|_, _, share| 100.0 * share)),
        (
            "percent signs",
            proportions
                .map_numbers(|_, _, share| 100.0 * share)
                .map(|r, c, cell| format!("{cell}{}", if r * c > 0 { "%" } else { "" })),
        ),
        (
            "covariates beside them",
            proportions
                .with_column(1, "group", |_| "any".into())
                .with_column(1, "age", |row| row.to_string()),
        ),
        ("extra rows", proportions.with_row(1, "pilot", |_| "0.1".into())),
    ] {
        assert_clean(form, &clean_but(PROPORTIONS, text.tsv()));
    }
}

#[test]
fn samples_are_matched_by_id_however_it_was_mangled() {
    let [bulk, samples, proportions] = clean();
    let reversed = |text: &Text| Text(text.0[..1].iter().chain(text.0[1..].iter().rev()).cloned().collect());
    assert_clean("order", &[bulk.tsv(), reversed(&samples).tsv(), reversed(&proportions).tsv()]);

    let renamed = |text: &Text, start: &str| {
        text.map(|_, _, cell| cell.strip_prefix("S0").map_or(cell.into(), |rest| format!("{start}{rest}")))
    };
    let files =
        [renamed(&bulk, "X17.0").tsv(), renamed(&samples, "17-0").tsv(), renamed(&proportions, "17-0").tsv()];
    assert_clean("make.names", &files);
    assert_notice(&join(&inputs(&files).unwrap(), &unnormalised()).notices, &["X17.001 as 17-001"]);
    assert_clean("numbers", &[&bulk, &samples, &proportions].map(|text| renamed(text, "10").xlsx()));
    assert_clean(
        "lost zeros",
        &[renamed(&bulk, "0").tsv(), renamed(&samples, "0").xlsx(), renamed(&proportions, "0").tsv()],
    );
    let with_names = samples.with_column(0, "name", |row| format!("person {row}"));
    assert_clean("ids in a later column", &clean_but(SAMPLES, with_names.tsv()));
}

#[test]
fn a_loose_match_counts_only_when_it_is_the_one_possible() {
    let matches =
        cellsift::study::dataset::match_samples(&["a.1", "B2", "c.3"], &["a-1", "a_1", "b2", "c.3", "c-3"]);
    assert_eq!(matches, [None, Some(2), Some(3)]);
}

#[test]
fn accents_survive_a_windows_code_page() {
    let [_, samples, _] = clean();
    let text = samples.write(";").replace("control", "témoin").replace("case", "traité");
    let files = clean_but(SAMPLES, encoding_rs::WINDOWS_1252.encode(&text).0.into_owned());
    assert_eq!(join(&inputs(&files).unwrap(), &unnormalised()).columns[0].levels, ["témoin", "traité"]);
}

#[test]
fn a_malformed_file_is_refused_with_its_line_and_column() {
    let [bulk, samples, proportions] = clean();
    let refused = |text: Text, words: &[&str]| assert_refused(&clean_but(BULK, text.tsv()), words);
    refused(
        bulk.with_cell(27, 12, "repeat run"),
        &["file0, line 28, column 13", "G00027", "S012", "repeat run"],
    );
    refused(bulk.with_cell(27, 12, "3\t4"), &["line 28, column 66", "G00027"]);
    refused(bulk.with_cell(27, 0, "\"G00027"), &["line 28", "quotation mark"]);
    refused(bulk.with_cell(27, 0, "\"G00027").with_cell(30, 0, "\"G00030"), &["line 28", "quotation mark"]);
    refused(bulk.with_column(99, "S004", |row| row.to_string()), &["S004", "twice"]);
    refused(bulk.map(|r, c, cell| if r > 0 && c == 5 { "failed" } else { cell }.into()), &["S005", "failed"]);
    let mut nameless = bulk.clone();
    nameless.0[0].remove(9);
    refused(nameless, &["more cells than the header"]);
    let mut short = bulk.clone();
    short.0[27].truncate(60);
    refused(short, &["line 28, column 61", "G00027", "S060"]);

    let packed = gzip(&bulk.tsv());
    assert_refused(&clean_but(BULK, packed[..packed.len() * 2 / 3].to_vec()), &["file0", "cut short"]);
    assert_refused(&clean_but(BULK, format!("#1.2\n90\t64\n{}", bulk.write("\t")).into()), &["90 rows"]);
    assert_refused(
        &clean_but(SAMPLES, samples.with_cell(9, 0, "S002").tsv()),
        &["line 10", "S002", "line 3"],
    );
    assert_refused(
        &clean_but(SAMPLES, samples.with_cell(9, 2, "54,5").write(",").into()),
        &["line 10", "more cells"],
    );
    assert_refused(
        &clean_but(PROPORTIONS, proportions.with_cell(0, 2, "B").tsv()),
        &["cell type B", "twice"],
    );
    assert_refused(
        &clean_but(PROPORTIONS, proportions.with_cell(3, 2, "").tsv()),
        &["S003", "no value for CD4"],
    );
}

#[test]
fn a_study_that_cannot_be_fitted_is_refused_in_the_users_labels() {
    let [_, samples, proportions] = clean();
    let column = |column: usize, cell: &dyn Fn(usize) -> &'static str| {
        samples.map(|r, c, old| if r > 0 && c == column { cell(r) } else { old }.into())
    };
    assert_refused(
        &clean_but(PROPORTIONS, proportions.keep_rows(|row| row != 7).tsv()),
        &["S007", "leave out"],
    );
    assert_refused(&clean_but(SAMPLES, column(1, &|_| "control").tsv()), &["group", "control"]);
    assert_refused(
        &clean_but(SAMPLES, column(3, &|r| if samples.0[r][1] == "case" { "a" } else { "b" }).tsv()),
        &["batch"],
    );

    let share = |row: usize, column: usize| proportions.0[row][column].parse::<f64>().unwrap();
    let twin = proportions.with_column(99, "NK_twin", |row| (share(row, 6) / 2.0).to_string());
    assert_refused(&clean_but(PROPORTIONS, twin.tsv()), &["of NK, NK_twin are"]);
    let gate = proportions.with_column(99, "T", |row| (share(row, 2) + share(row, 3)).to_string());
    let rounded = gate.map_numbers(|_, _, share| (1000.0 * share).round() / 10.0);
    assert_refused(&clean_but(PROPORTIONS, rounded.tsv()), &["of CD4, CD8, T are"]);
}

fn read(bytes: Vec<u8>) -> Labelled {
    cellsift::io::read_labelled(&MemoryFile::new("table", bytes), &Limits::PAGE, &Progress::silent()).unwrap()
}

#[test]
fn a_file_of_many_blocks_is_read_exactly_on_any_number_of_threads() {
    let value = |row: usize, column: usize| {
        ((row * 7919 + column * 104_729) % 100_003) as f64 / [1.0, 8.0, 1e4][row % 3]
    };
    let mut text = (0..40).fold("gene".to_owned(), |header, column| format!("{header},s{column}"));
    for row in 0..12_000 {
        text += &format!("\r\n\"gene, {row}\"");
        (0..40).for_each(|column| text += &format!(",{}", value(row, column)));
    }
    for (threads, bytes) in [(1, text.clone().into_bytes()), (3, gzip(text.as_bytes()))] {
        let table = with_threads(threads, || read(bytes));
        assert!(table.values == cellsift::linalg::Matrix::from_fn(12_000, 40, value));
        assert_eq!(table.rows[11_999], "gene, 11999");
    }
    let file = MemoryFile::new("table", (text + "x").into_bytes());
    assert_mentions(
        cellsift::io::read_labelled(&file, &Limits::PAGE, &Progress::silent()).unwrap_err(),
        &["line 12001, column 41"],
    );
    let (mut rows, mut lines) = (Rows::open(&file, &Limits::PAGE, &Progress::silent()).unwrap(), 0);
    while let Some(row) = rows.next_row().unwrap() {
        lines += 1;
        assert_eq!((row.line(), row.width()), (lines, 41));
    }
    assert_eq!(lines, 12_001);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn numbers_are_read_to_the_last_bit(cells in prop::collection::vec("-?[0-9]{1,10}(\\.[0-9]{1,12})?(e-?[0-9]{1,2})?", 12)) {
        let expected: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        let rows: String = cells.chunks(4).map(|row| format!("g;0.5;{}\n", row.join(";"))).collect();
        for mark in [".", ","] {
            let table = read(format!("gene;half;a;b;c;d\n{rows}").replace('.', mark).into());
            prop_assert_eq!(table.values.select_columns(&[1, 2, 3, 4]).into_values(), expected.clone());
        }
    }
}
