//! What the values, ids and labels are taken to mean, and the repairs that follow.

use cellsift::progress::Progress;
use cellsift::study::GeneStatus;
use cellsift::study::dataset::*;
use cellsift::study::{DataKind, Values};

use crate::common::{Tolerance, assert_close};
use crate::support::*;

fn study([bulk, samples, proportions]: [&Text; 3]) -> Inputs {
    inputs(&[bulk.tsv(), samples.tsv(), proportions.tsv()]).unwrap()
}

fn bulk_alone(bulk: &Text, recipe: &DataRecipe) -> Dataset {
    join(&inputs(&[bulk.tsv()]).unwrap(), recipe)
}

fn values(dataset: &Dataset) -> Vec<f64> {
    dataset.expression.to_matrix().into_values()
}

fn given(proportions: &Text, recipe: &DataRecipe) -> Proportions {
    let inputs = inputs(&[clean()[0].tsv(), proportions.tsv()]).unwrap();
    join(&inputs, recipe).given_proportions(&inputs, recipe).unwrap().unwrap()
}

#[test]
fn logarithms_wait_for_the_user_and_are_then_undone() {
    let [bulk, samples, proportions] = clean();
    let bulk = bulk.with_cell(1, 1, "0");
    let inputs = study([&bulk.map_numbers(|_, _, count| (count + 1.0).log2()), &samples, &proportions]);
    assert!(join(&inputs, &unnormalised()).summary().needs_scale);
    assert_mentions(prepare(&inputs, &unnormalised(), &design(&[])).unwrap_err(), &["--scale log2-plus-one"]);

    let undone = join(&inputs, &DataRecipe { scale: "log2-plus-one".parse().ok(), ..unnormalised() });
    assert_close(
        "counts",
        &values(&undone),
        &values(&bulk_alone(&bulk, &unnormalised())),
        Tolerance::Relative(1e-12),
    );
    assert_eq!(undone.kind, DataKind::Counts);
    assert!(
        prepare(&inputs, &DataRecipe { scale: Some(Scale::Linear), ..unnormalised() }, &design(&[])).is_ok()
    );
}

#[test]
fn counts_tpm_and_beta_values_are_told_apart() {
    let [bulk, ..] = clean();
    let totals = bulk_alone(&bulk, &unnormalised()).totals().to_vec();
    for (text, kind, reason) in [
        (bulk.clone(), DataKind::Counts, "whole numbers"),
        (
            bulk.map_numbers(|r, _, count| count + if r % 2 == 0 { 0.25 } else { 0.0 }),
            DataKind::Counts,
            "salmon",
        ),
        (bulk.map_numbers(|_, c, count| 1e6 * count / totals[c - 1]), DataKind::Continuous, "a million"),
        (bulk.map_numbers(|_, _, count| (count * 13.7).round() / 100.0), DataKind::Continuous, "not whole"),
        (bulk.map_numbers(|_, _, count| count / (count + 100.0)), DataKind::Methylation, "between 0 and 1"),
    ] {
        let summary = bulk_alone(&text, &unnormalised()).summary();
        assert_eq!((summary.kind, summary.needs_scale), (kind, false));
        assert_mentions(summary.kind_reason, &[reason]);
    }
}

#[test]
fn m_values_become_beta_values_which_are_not_normalised() {
    let [bulk, samples, proportions] = clean();
    let m_values = bulk
        .map_numbers(|_, _, count| ((count + 1.0) / 100.0).log2())
        .map(|_, _, cell| cell.replace("G0", "cg0"));
    let inputs = study([&m_values.with_cell(2, 1, "NA"), &samples, &proportions]);
    assert_eq!(join(&inputs, &DataRecipe::default()).summary().suspected_scale, Some(Scale::MValues));
    let prepared =
        prepare(&inputs, &DataRecipe { scale: Some(Scale::MValues), ..DataRecipe::default() }, &design(&[]))
            .unwrap();
    let study = &prepared.studies[0];
    assert_eq!((study.kind, prepared.gene_status[1]), (DataKind::Methylation, GeneStatus::Ok));
    assert_close(
        "beta",
        &study.expression.to_matrix().values()[..1],
        &[123.0 / 223.0],
        Tolerance::Relative(1e-12),
    );
}

#[test]
fn genes_that_cannot_be_tested_are_set_aside_with_the_reason() {
    use GeneStatus::*;
    let [bulk, samples, proportions] = clean();
    let bulk = bulk.map(|r, c, cell| match (r, c) {
        (1..=4, 9..=40) => ["NA", "", "null", "NaN"][r - 1].to_owned(),
        (5 | 6, 1..) => (r - 5).to_string(),
        (7, 1..) => (c % 3).to_string(),
        (8, 1..) => if samples.0[c][1] == "case" { "30" } else { "0" }.to_owned(),
        _ => cell.to_owned(),
    });
    let inputs = study([&bulk, &samples, &proportions]);
    let prepared = prepare(&inputs, &unnormalised(), &design(&[])).unwrap();
    assert_eq!(prepared.gene_status[3..8], [MissingValues, Constant, Constant, LowExpression, Ok]);
    assert_eq!(prepared.studies[0].expression.gene_name(0), "G00008");
    assert_notice(&prepared.notices, &["4 genes with missing values"]);
    let mut published = DataRecipe::default();
    published.apply_published();
    assert_eq!(prepare(&inputs, &published, &design(&[])).unwrap().gene_status[6], Ok);
}

#[test]
fn every_normalisation_finds_a_doubled_sample() {
    let [bulk, samples, proportions] = clean();
    let doubled = bulk.map_numbers(|_, c, count| if c == 1 { 2.0 * count } else { count });
    for normalisation in
        [Normalisation::CompositionAware, Normalisation::MedianOfRatios, Normalisation::CountsPerMillion]
    {
        let ratio = |bulk: &Text| {
            let recipe = DataRecipe { normalisation, ..DataRecipe::default() };
            let prepared = prepare(&study([bulk, &samples, &proportions]), &recipe, &design(&[])).unwrap();
            prepared.studies[0].expression.depth()[0] / prepared.studies[0].expression.depth()[1]
        };
        // The composition-aware factors weigh counts by their size, so doubling moves them a little otherwise.
        assert_close("depth", &[ratio(&doubled) / ratio(&bulk)], &[2.0], Tolerance::Relative(0.01));
    }
}

#[test]
fn tpm_in_which_one_gene_soars_is_brought_back_to_the_counts() {
    let [bulk, samples, proportions] = clean();
    let soaring =
        bulk.with_row(1, "BIG", |c| if samples.0[c][1] == "case" { "900000" } else { "9" }.to_owned());
    let totals = bulk_alone(&soaring, &unnormalised()).totals().to_vec();
    for normalisation in [Normalisation::CompositionAware, Normalisation::MedianOfRatios] {
        let depths = |unit: f64| {
            let tpm = soaring.map_numbers(|_, c, count| unit * count / totals[c - 1]);
            let recipe = DataRecipe { normalisation, ..DataRecipe::default() };
            let prepared = prepare(&study([&tpm, &samples, &proportions]), &recipe, &design(&[])).unwrap();
            assert_eq!(prepared.studies[0].kind, DataKind::Continuous);
            prepared.studies[0].expression.depth().to_vec()
        };
        // Each sample was divided by its total, which varies a hundredfold; its reads were about even.
        let left = Vec::from_iter(depths(1e6).iter().zip(&totals).map(|(depth, total)| (depth * total).ln()));
        assert!(cellsift::stats::variance(&left).sqrt() < 0.4, "{left:?}");
        assert_close("depth in any unit", &depths(1e3), &depths(1e6), Tolerance::Relative(1e-6));
    }
}

#[test]
fn a_method_that_cannot_take_missing_values_says_how_many_genes_it_lost() {
    use cellsift::methods::{Method, MethodOptions};
    use cellsift::results::Status;
    let [bulk, samples, proportions] = clean();
    let gappy = bulk.map(|r, c, cell| if (1..=7).contains(&r) && c == r { "NA" } else { cell }.to_owned());
    let fit = |bulk: &Text, recipe: &DataRecipe| {
        let study =
            prepare(&study([bulk, &samples, &proportions]), recipe, &design(&[])).unwrap().studies.remove(0);
        (Method::Tca.run(&study, &MethodOptions::default(), &Progress::silent()).unwrap(), study)
    };
    let unfiltered = DataRecipe { filter_low_counts: false, ..unnormalised() };
    let ((all, study), (rest, _)) = (fit(&gappy, &unfiltered), fit(&bulk.keep_rows(|r| r > 7), &unfiltered));
    assert_eq!((study.genes(), all.get(6, 5).status), (80, Status::MissingValues));
    assert_eq!(all.get(7, 0).p_value, rest.get(0, 0).p_value);
    assert_notice(&all.notices, &["loses 7 of 80 genes"]);
    let [gappy, whole] = [&gappy, &bulk].map(|bulk| fit(bulk, &DataRecipe::default()).1.expression);
    assert_close("depth", gappy.depth(), whole.depth(), Tolerance::Relative(0.03));
}

#[test]
fn samples_that_lack_something_are_left_out_by_name() {
    let [bulk, samples, proportions] = clean();
    let samples =
        samples.with_cell(1, 1, "").with_cell(2, 2, "NA").with_cell(3, 0, "S999").with_cell(4, 3, "NA");
    let inputs = study([&bulk, &samples, &proportions]);
    let recipe = DataRecipe { dropped_samples: vec!["S005".to_owned()], ..unnormalised() };
    let notices = join(&inputs, &recipe).notices;
    ["S999", "S003", "S005"].iter().for_each(|id| assert_notice(&notices, &["Left out", id]));
    let prepared = prepare(&inputs, &recipe, &design(&["age"])).unwrap();
    assert_eq!(prepared.studies[0].samples[..2], ["S004", "S006"]);
    assert_eq!(prepared.studies[0].expression.to_matrix()[(0, 1)].to_string(), bulk.0[1][6]);
    assert_notice(&prepared.notices, &["group: S001"]);
    assert_notice(&prepared.notices, &["age: S002"]);
    assert_eq!(
        prepared.variables.iter().map(|variable| &variable.name).collect::<Vec<_>>(),
        ["group", "age"]
    );
}

#[test]
fn repeated_genes_are_summed_for_counts_and_chosen_for_arrays() {
    let counts = Text::of("gene,symbol,a,b|G1,X,1,2|G2,Y,50,60|G1,Z,30,40");
    let summed = bulk_alone(&counts, &unnormalised());
    assert_eq!(values(&summed), [31.0, 42.0, 50.0, 60.0]);
    assert_notice(&summed.notices, &["1 row", "G1", "added up"]);
    let chosen = bulk_alone(&counts, &DataRecipe { kind: Some(DataKind::Continuous), ..unnormalised() });
    assert_eq!(values(&chosen), [30.0, 40.0, 50.0, 60.0]);
    assert_eq!(*chosen.symbols.unwrap(), ["Z", "Y"]);
}

#[test]
fn ids_are_kept_as_written_and_dates_are_listed_but_not_merged() {
    let dataset = bulk_alone(
        &Text::of("gene,a,b|ENSG01.12,1,2|ENSG01.12_PAR_Y,3,4|1-Mar,5,6|1-Mar,7,8"),
        &unnormalised(),
    );
    assert_eq!(
        dataset.expression.gene_names().collect::<Vec<_>>(),
        ["ENSG01.12", "ENSG01.12_PAR_Y", "1-Mar", "1-Mar"]
    );
    assert_notice(&dataset.notices, &["dates: 1-Mar and 1-Mar."]);

    let mut book = rust_xlsxwriter::Workbook::new();
    clean()[0].add_to(&mut book, "counts", (0, 0));
    let (date, format) =
        (rust_xlsxwriter::ExcelDateTime::from_ymd(2024, 9, 2).unwrap(), rust_xlsxwriter::Format::new());
    book.worksheet_from_index(0)
        .unwrap()
        .write_with_format(1, 0, &date, &format.set_num_format("d-mmm"))
        .unwrap();
    assert_notice(
        &join(&inputs(&[book.save_to_buffer().unwrap()]).unwrap(), &unnormalised()).notices,
        &["2-Sep-2024"],
    );
}

#[test]
fn proportions_are_clipped_and_rescaled_with_a_notice() {
    let sheet = |cells: [&str; 3]| {
        let text =
            Text::of(&(1..=64).fold("sample".to_owned(), |text, sample| format!("{text}|S{sample:03}")));
        (0..3).fold(text, |text, k| text.with_column(99, ["B", "T", "NK"][k], |_| cells[k].to_owned()))
    };
    let first = |proportions: &Proportions| proportions.table.values.row(0).to_vec();
    let negative = given(&sheet(["0.75", "0.75", "-0.5"]), &unnormalised());
    assert_eq!(first(&negative), [0.5, 0.5, 0.0]);
    assert_notice(&negative.notices, &["NK", "dropping"]);

    let flow = sheet(["25", "12.5", "12.5"]);
    assert_eq!(first(&given(&flow, &unnormalised())), [0.5, 0.25, 0.25]);
    assert_notice(&given(&flow, &unnormalised()).notices, &["rescaled", "Other"]);
    assert_eq!(
        first(&given(&flow, &DataRecipe { add_other: true, ..unnormalised() })),
        [0.25, 0.125, 0.125, 0.5]
    );
    assert_notice(&given(&sheet(["1.5", "0.7", "0.2"]), &unnormalised()).notices, &["xCell"]);

    let rounded = sheet(["0.333", "0.333", "0.333"]);
    assert_eq!(
        first(&given(&rounded, &DataRecipe { keep_rounded_proportions: true, ..unnormalised() })),
        [0.333; 3]
    );
    assert_close(
        "shares",
        &first(&given(&rounded, &unnormalised())),
        &[1.0 / 3.0; 3],
        Tolerance::Relative(1e-15),
    );
}

#[test]
fn cell_types_are_merged_and_dropped() {
    let given = given(&clean()[2], &unnormalised());
    let merged_cell_types = ["cd4+CD8", "Lymphoid=B,cd4+CD8"].map(|merge| merge.parse().unwrap()).to_vec();
    let recipe =
        DataRecipe { merged_cell_types, dropped_cell_types: vec!["NK".to_owned()], ..unnormalised() };
    let (edited, old) = (given.edited(&recipe).unwrap().table, given.table.values.row(0));
    assert_eq!(edited.columns, ["Lymphoid", "Monocyte", "Neutrophil"]);
    let expected = [old[0] + old[1] + old[2], old[3], old[4]].map(|share| share / (1.0 - old[5]));
    assert_close("shares", edited.values.row(0), &expected, Tolerance::Relative(1e-12));
    let unknown = DataRecipe { dropped_cell_types: vec!["Mast".to_owned()], ..unnormalised() };
    assert_mentions(given.edited(&unknown).unwrap_err(), &["Mast", "Monocyte"]);
}

#[test]
fn an_absent_cell_type_is_marked_and_the_rest_are_tested() {
    let [bulk, samples, proportions] = clean();
    let proportions = proportions
        .map_numbers(|r, c, share| if c == 1 || c == 2 && samples.0[r][1] == "case" { 0.0 } else { share });
    let prepared =
        prepare(&study([&bulk, &samples, &proportions]), &DataRecipe::default(), &design(&[])).unwrap();
    assert_eq!(prepared.absent_cell_types, ["B"]);
    assert_eq!([0, 1].map(|k| prepared.studies[0].is_comparable(k)), [false, true]);
    assert_notice(&prepared.notices, &["whole group: CD4"]);
}

#[test]
fn sheet_columns_get_a_type_and_levels_that_the_user_can_change() {
    let bulk = Text::of("gene,a,b,c,d|G1,1,2,3,4|G2,5,6,7,9|G3,1,1,2,2|G4,8,2,2,1");
    let sheet = Text::of(
        "sample,batch,age,Group,genotype|d,1,31,Control,AA|c,2,42,case,Aa|b,3,NA,control ,aa|a,1,57,CASE,AA",
    );
    let inputs = inputs(&[bulk.tsv(), sheet.tsv()]).unwrap();
    let summary = join(&inputs, &unnormalised()).summary();
    let levels: Vec<String> = summary.columns.iter().map(|column| column.levels.join(" ")).collect();
    assert_eq!(levels, ["1 2 3", "", "Control case", "AA Aa aa"]);
    assert_eq!((summary.columns[1].column_type, summary.columns[1].missing), (ColumnType::Numbers, 1));
    assert_eq!(summary.likely_group.unwrap(), "Group");
    assert_notice(&summary.notices, &["\"CASE\" as \"case\""]);

    let mut recipe = DataRecipe { filter_low_counts: false, ..unnormalised() };
    recipe.column_types.insert("batch".to_owned(), ColumnType::Numbers);
    recipe.renamed_levels.insert("genotype".to_owned(), [("aa".to_owned(), "Aa".to_owned())].into());
    let variables = prepare(&inputs, &recipe, &design(&[])).unwrap().variables;
    assert_eq!(variables[0].values, Values::Numbers(vec![1.0, 3.0, 2.0, 1.0]));
    assert_eq!(variables[1].as_factor().codes, [1, 0, 1, 0]);
    assert_eq!(variables[2].as_factor().levels, ["AA", "Aa"]);
}

#[test]
fn groups_can_be_assigned_without_a_sheet() {
    let [bulk, samples, _] = clean();
    let inputs = inputs(&[bulk.tsv()]).unwrap();
    assert_eq!(prepare(&inputs, &unnormalised(), &design(&[])).unwrap_err(), DataError::NoGroups);
    let assigned_groups = samples.0[2..].iter().map(|row| (row[0].clone(), row[1].clone())).collect();
    let study = prepare(&inputs, &DataRecipe { assigned_groups, ..DataRecipe::default() }, &design(&[]))
        .unwrap()
        .studies
        .remove(0);
    assert_eq!((study.samples.len(), study.design.label()), (63, "case vs control".to_owned()));
    assert_eq!(study.cell_types, ["bulk"]);
}

#[test]
fn a_series_matrix_brings_its_own_sheet() {
    let notes =
        "!Sample_characteristics_ch1,disease: RA,sex: F|!Sample_characteristics_ch1,sex: M,disease: normal";
    let text = Text::of(&format!(
        "{notes}|!series_matrix_table_begin|ID_REF,GSM1,GSM2|p1,51.5,2|p2,3,4|!series_matrix_table_end"
    ));
    let summary = bulk_alone(&text, &unnormalised()).summary();
    assert_eq!(
        summary.columns.iter().map(|column| column.levels.join(" ")).collect::<Vec<_>>(),
        ["RA normal", "M F"]
    );
    assert_eq!(summary.likely_group.unwrap(), "disease");
}

#[test]
fn files_of_one_sample_each_are_joined_by_gene() {
    let load = |files: &[(&str, &str)], strand: Option<Strand>| {
        let mut inputs = Inputs::default();
        for (name, text) in files {
            add(&mut inputs, name, &Text::of(text).tsv(), FileChoices { strand, ..FileChoices::default() })
                .unwrap();
        }
        let dataset = Dataset::join(&inputs, &unnormalised(), &Progress::silent()).unwrap();
        assert_eq!(dataset.samples, ["s1", "s2"]);
        values(&dataset)
    };
    let htseq =
        [("s2.htseq.txt", "G2,4|G1,2|__no_feature,99"), ("s1_counts.txt", "G1,1|G2,3|__no_feature,99")];
    assert_eq!(load(&htseq, None), [1.0, 2.0, 3.0, 4.0]);
    let star = [
        ("s1_ReadsPerGene.out.tab", "N_unmapped,9,9,9|G1,21,1,20"),
        ("s2.ReadsPerGene.out.tab", "N_unmapped,9,9,9|G1,32,2,30"),
    ];
    assert_eq!(load(&star, None), [20.0, 30.0]);
    assert_eq!(load(&star, Some(Strand::Unstranded)), [21.0, 32.0]);
    let salmon = ["41.5", "70"]
        .map(|reads| format!("Name,Length,EffectiveLength,TPM,NumReads|G1,900,750.2,3.25,{reads}"));
    assert_eq!(load(&[("s1.quant.sf", &salmon[0]), ("s2.quant.sf", &salmon[1])], None), [41.5, 70.0]);
}
