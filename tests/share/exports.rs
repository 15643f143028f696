//! The workbook, the profiles and the report.

use super::*;

#[test]
fn the_workbook_has_the_numbers_of_the_text_file_and_keeps_text_as_text() {
    let session = analysed(json!({ "methods": ["toast"] }));
    let outcome = session.outcome().unwrap();
    let mut book =
        Xlsx::new(Cursor::new(written(|out| share::write_excel(outcome, &Progress::silent(), out)))).unwrap();
    assert_eq!(book.sheet_names(), ["Genes", "TOAST", "Bulk test", "Proportions", "Notes"]);

    let (sheet, table) = (book.worksheet_range("TOAST").unwrap(), Tsv::parse(&results_of(outcome)));
    assert_eq!(sheet.get_size(), (GENES * 6 + 1, table.header.len()));
    for (cells, texts) in sheet.rows().skip(1).zip(&table.rows) {
        for (cell, text) in cells.iter().zip(texts).skip(2) {
            let expected = text.parse().map_or_else(|_| Data::String(text.clone()), Data::Float);
            assert_eq!(*cell, if text == "NA" { Data::Empty } else { expected });
        }
    }
    let samples = book.worksheet_range("Proportions").unwrap();
    for (position, name) in [IMAGE, FORMULA, QUOTE].into_iter().enumerate() {
        assert_eq!(sheet[(1 + 6 * position, 1)], Data::String(name.to_owned()));
        assert_eq!(samples[(1 + position, 0)], Data::String(name.to_owned()));
    }
    assert!(book.worksheet_formula("TOAST").unwrap().is_empty());
}

#[test]
fn a_table_too_long_for_a_sheet_goes_on_in_the_next() {
    let bytes = written(|out| {
        let mut workbook = Workbook::new(out);
        workbook.table("Long", &["n"])?;
        (1..1 << 20).try_for_each(|_| workbook.row(&[]))?;
        workbook.row(&[Cell::Text("bell \u{7} & _x0041_"), Cell::Number(f64::INFINITY)])?;
        workbook.finish()
    });
    let mut book = Xlsx::new(Cursor::new(bytes)).unwrap();
    assert_eq!(book.sheet_names(), ["Long", "Long (2)"]);
    let cells = Vec::from_iter(
        book.worksheet_range("Long (2)").unwrap().used_cells().map(|(.., cell)| cell.to_string()),
    );
    assert_eq!(cells, ["n", "bell \u{7} & _x0041_", "Inf"]);
}

#[test]
fn profiles_are_one_matrix_for_each_cell_type() {
    let session = analysed(json!({ "methods": ["toast", "tca"] }));
    let (outcome, progress) = (session.outcome().unwrap(), Progress::silent());
    let files = texts(&share::profiles(outcome, &progress).unwrap());
    assert_eq!((files.len(), &files[2].0[..]), (7, "profiles/tca/2-CD4.tsv"));
    assert!(files[0].1.contains("not fit for a t test") && progress.done() > 0.999);

    let (study, effects) = (&outcome.comparisons[0].study, &outcome.comparisons[0].fits[1].effects);
    let (matrix, gene) = (Tsv::parse(&files[2].1).matrix(), study.genes() - 1);
    let profile = Method::Tca.about().profile.unwrap()(study, effects.parameters.as_ref().unwrap()).of(gene);
    // Files keep ten digits.
    assert_close("CD4", matrix.row(gene), profile.levels.row(1), Tolerance::Relative(1e-9));
    assert!(share::check_profiles(&[Method::Toast]).unwrap_err().contains("TCA"));
}

#[test]
fn the_report_gives_the_answer_and_keeps_text_as_text() {
    let session =
        analysed(json!({ "methods": ["toast", "celldmc"], "data": { "dropped_samples": [IMAGE] } }));
    let (outcome, thresholds) =
        (session.outcome().unwrap(), Thresholds { fdr: 0.9, fold_change: 0.1, difference: 0.0 });
    let figures = [Figure { caption: IMAGE.to_owned(), svg: "\"><script>alert(1)</script>".to_owned() }];
    let html = Report { outcome, inputs: session.inputs(), thresholds, figures: &figures, further: &[] }
        .html()
        .unwrap();

    let headline = answer(outcome, 0, Method::Toast, &thresholds).unwrap().headline;
    let citation = Method::Toast.about().citation;
    for part in [
        &headline,
        citation,
        "FDR below 90%",
        "size factors",
        "cellsift run",
        "<td>&lt;img src=x",
        "a&quot;; b",
    ] {
        assert!(html.contains(part), "{part}");
    }
    assert_eq!(html.matches("<p>The mix of cells shifts").count(), 1);
    for part in ["<script", "<img src=x", "<b>", "\"http", "url("] {
        assert!(!html.contains(part), "{part}");
    }
}
