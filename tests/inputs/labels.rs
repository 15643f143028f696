//! What a column of the sheet, or a table of values, is taken for.

use cellsift::study::DataKind;
use cellsift::study::dataset::*;

use crate::support::*;

/// The levels of a column that has `cells` twice over, or else its numbers; and how many of `cells` have no value.
fn read(name: &str, cells: &str) -> (String, u32) {
    let cells: Vec<&str> = cells.split(',').collect();
    let [bulk, samples, _] = clean();
    let sheet = samples
        .keep_rows(|r| r <= 2 * cells.len())
        .with_column(1, name, |r| cells[(r - 1) % cells.len()].into());
    let column = join(&inputs(&[bulk.tsv(), sheet.tsv()]).unwrap(), &unnormalised()).columns.remove(0);
    let numbers =
        column.numbers()[..cells.len()].iter().filter(|number| !number.is_nan()).map(f64::to_string);
    let amounts = format!("amounts {}", Vec::from_iter(numbers).join(" "));
    (if column.levels.is_empty() { amounts } else { column.levels.join(" ") }, column.missing / 2)
}

#[test]
fn columns_are_groups_or_amounts_with_their_marks_for_no_value() {
    for (name, cells, expected, missing) in [
        ("line", "WT,het,null", "WT het null", 0),
        ("arm", "case,control,null", "case control", 1),
        ("drug", "None,aspirin,[Not Applicable],not reported,--,?", "None aspirin", 4),
        ("er", "+,-,Unknown", "+ -", 1),
        ("smoker", "yes,no,-", "yes no", 1),
        ("alleles", "Ob/ob,ob/ob,AaBb,aabb,Wt,WT", "Ob/ob ob/ob AaBb aabb Wt", 0),
        ("weight", "61,'--,-999,70,82", "amounts 61 70 82", 2),
        ("onset", "54 years,1 year,33 years,40 years,41 years,77 years", "amounts 54 1 33 40 41 77", 0),
        ("visit", "0h,6h,24h", "0h 6h 24h", 0),
        ("BeadChip", "1,2,3", "1 2 3", 0),
        ("scan", "20190312,20190419,20200101", "20190312 20190419 20200101", 0),
        ("plate_no", "1,2,3", "1 2 3", 0),
        ("patient_height", "160,171,182", "amounts 160 171 182", 0),
        ("days_since_run", "1,5,9", "amounts 1 5 9", 0),
        ("cells_loaded", "100000,200000,500000", "amounts 100000 200000 500000", 0),
    ] {
        assert_eq!(read(name, cells), (expected.to_owned(), missing), "{name}");
    }
}

#[test]
fn rows_of_one_sample_may_differ_only_in_unused_columns() {
    let [bulk, samples, mix] = clean();
    let mut sheet = samples.clone();
    sheet.0.push(samples.with_cell(1, 2, "99").0.remove(1));
    let inputs = inputs(&[bulk.tsv(), sheet.tsv(), mix.tsv()]).unwrap();
    assert!(prepare(&inputs, &unnormalised(), &design(&[])).is_ok());
    assert_mentions(
        prepare(&inputs, &unnormalised(), &design(&["age"])).unwrap_err(),
        &["S001", "another age"],
    );
}

#[test]
fn merged_cells_give_their_value_but_a_title_stays_one_cell() {
    let [bulk, samples, _] = clean();
    let mut book = rust_xlsxwriter::Workbook::new();
    samples.transposed().keep_rows(|r| r == 1).add_to(&mut book, "turned", (1, 0));
    let (sheet, format) = (&mut book.worksheets_mut()[0], Default::default());
    sheet.merge_range(0, 0, 0, 64, "Our samples", &format).unwrap();
    sheet
        .merge_range(2, 1, 2, 30, "early", &format)
        .unwrap()
        .merge_range(2, 31, 2, 64, "late", &format)
        .unwrap();
    let column = join(&inputs(&[bulk.tsv(), book.save_to_buffer().unwrap()]).unwrap(), &unnormalised())
        .columns
        .remove(0);
    assert_eq!((column.levels.join(" "), column.missing), ("early late".to_owned(), 0));
}

#[test]
fn z_scores_and_shares_are_named_for_what_they_are() {
    let [bulk, samples, mix] = clean();
    let row = |r: usize| Vec::from_iter(bulk.0[r][1..].iter().map(|cell| cell.parse::<f64>().unwrap()));
    let z = bulk.map_numbers(|r, _, count| {
        (count - cellsift::stats::mean(&row(r))) / cellsift::stats::variance(&row(r)).sqrt().max(1.0)
    });
    let error =
        prepare(&inputs(&[z.tsv(), samples.tsv(), mix.tsv()]).unwrap(), &unnormalised(), &design(&[]))
            .unwrap_err();
    assert_mentions(error, &["z-scores"]);

    let alone = |text: &Text| {
        let mut inputs = Inputs::default();
        add(&mut inputs, "bulk", &text.tsv(), FileChoices::with_role(Role::Expression)).unwrap();
        join(&inputs, &unnormalised())
    };
    let totals = alone(&bulk).totals().to_vec();
    assert_eq!(alone(&bulk.map_numbers(|_, c, count| count / totals[c - 1])).kind, DataKind::Continuous);
    let percent = bulk
        .map_numbers(|_, _, count| 100.0 * count / (count + 100.0))
        .map(|_, _, cell| cell.replace("G0", "chr2:1"));
    assert_eq!(alone(&percent).kind, DataKind::Methylation);
}

#[test]
fn the_weights_in_enrichr_sets_are_no_part_of_the_genes() {
    use cellsift::io::{Limits, MemoryFile};
    let file = MemoryFile::new("sets.txt", *b"T cell\t\tCD4,1.0\tCD8A,0.25\t\n");
    let sets =
        cellsift::enrich::GeneSets::read(&file, &Limits::PAGE, &cellsift::progress::Progress::silent());
    assert_eq!(sets.unwrap().genes, ["CD4", "CD8A"]);
}
