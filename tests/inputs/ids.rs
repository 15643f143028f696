//! Which ids are one sample, which column holds them, and which columns are samples, genes or cell types at all.

use cellsift::progress::Progress;
use cellsift::study::dataset::*;

use crate::support::*;

fn load(texts: [&Text; 3]) -> Inputs {
    inputs(&texts.map(Text::tsv)).unwrap()
}

fn rename_rows(text: &Text, name: impl Fn(usize, &str) -> String) -> Text {
    text.map(|r, c, cell| if r > 0 && c == 0 { name(r, cell) } else { cell.into() })
}

fn rename_columns(text: &Text, name: impl Fn(usize, &str) -> String) -> Text {
    rename_rows(&text.transposed(), name).transposed()
}

fn numbered(text: &Text, heading: &str) -> Text {
    text.with_column(0, heading, |r| r.to_string())
}

/// The numbers 1 to 64 in another order.
fn shuffled(row: usize, _: &str) -> String {
    (row * 7 % 64 + 1).to_string()
}

#[test]
fn ids_match_as_a_person_would_match_them() {
    let none = None;
    for (names, others, expected) in [
        ("TCGA-A1-0001-01A-11R TCGA-A1-0002-01B-21R", "TCGA.A1.0002.01 TCGA.A1.0001.01", [Some(1), Some(0)]),
        ("S1 S10", "S10_S2_R1.fastq S1_S10_R1.fastq", [Some(1), Some(0)]),
        ("GSM1_liver0 GSM2_liver1", "liver1 liver0", [Some(1), Some(0)]),
        ("a_1.cram.bai a_1_2.cram.bai", "a_1_2 a_1", [Some(1), Some(0)]),
        ("Sample_01 sample-2", "Sample2 Sample1", [Some(1), Some(0)]),
        ("P1_tumour P1_normal", "P1 P2", [none, none]),
        ("ctrl_1 case_2", "1 2", [none, none]),
        ("S10 S20", "S1 S2", [none, none]),
        ("1_11 2_1", "11_1 21", [none, none]),
    ] {
        let [names, others] = [names, others].map(|ids| Vec::from_iter(ids.split(' ')));
        assert_eq!(match_samples(&names, &others), expected, "{names:?}");
    }
    assert_eq!(match_samples(&["S1_old", "S2", "S3"], &["S1", "S2", "S3"]), [None, Some(1), Some(2)]);
}

#[test]
fn other_layouts_give_the_clean_study() {
    let [bulk, samples, mix] = clean();
    let expected = outcome(&load([&bulk, &samples, &mix])).unwrap();
    let by_number = [
        rename_columns(&bulk, shuffled),
        rename_rows(&samples, shuffled).with_cell(0, 0, "animal"),
        rename_rows(&mix, shuffled).with_cell(0, 0, "tag"),
    ];
    let marked = |mark: &str| {
        let name = |_, id: &str| format!("{mark}{id}");
        [rename_columns(&bulk, name), rename_rows(&samples, name), rename_rows(&mix, name)]
    };
    let lanes = bulk.map_numbers(|_, _, count| (count / 3.0).floor());
    let rest = bulk.map_numbers(|_, _, count| count - (count / 3.0).floor());
    let [first, second] = [(lanes, 1), (rest, 2)]
        .map(|(text, lane)| rename_columns(&text, |c, id| format!("{id}_S{c}_L00{lane}")));
    let lanes = Text(first.0.iter().zip(&second.0).map(|(a, b)| [&a[..], &b[1..]].concat()).collect());
    let with_statistics = (1..=64).rev().fold(bulk.clone(), |text, c| {
        text.with_column(c + 1, &format!("S{c:03}.Detection Pval"), |_| "0.01".into())
    });
    let with_bulk = |bulk: Text| [bulk, samples.clone(), mix.clone()];
    let with_mix = |mix: Text| [bulk.clone(), samples.clone(), mix];
    for (form, [bulk, samples, mix]) in [
        ("saved twice", [&bulk, &samples, &mix].map(|text| numbered(&numbered(text, "Unnamed: 0"), ""))),
        ("a late index", with_bulk(bulk.with_column(1, "X", |r| r.to_string()))),
        ("a numbering", with_bulk(numbered(&bulk, "ID"))),
        ("numbers for ids", by_number.each_ref().map(|text| numbered(text, ""))),
        (
            "numbers for ids, turned",
            [
                numbered(&by_number[0].transposed().with_cell(0, 0, "Tier"), ""),
                by_number[1].clone(),
                by_number[2].clone(),
            ],
        ),
        ("a row of groups", with_bulk(bulk.with_row(1, "kind", |c| samples.0[c][1].clone()))),
        ("a small stranger", with_mix(mix.with_column(3, "error", |r| format!("0.00{r}")))),
        ("ids like comments", marked("#")),
        ("ids like notes", marked("!")),
        ("lanes", with_bulk(lanes)),
        (
            "statistics",
            with_bulk(rename_columns(&with_statistics, |c, id| {
                if c % 2 == 1 { format!("{id}.AVG_Signal") } else { id.into() }
            })),
        ),
        ("a row of ages", with_bulk(bulk.with_row(1, "Age", |c| c.to_string()))),
        (
            "long",
            [
                numbered(&bulk.long(["Var1", "Var2", "value"]), ""),
                samples.clone(),
                mix.long(["sample", "cell_type", "fraction"]),
            ],
        ),
        ("long by sample", with_bulk(bulk.transposed().long(["sample", "gene", "n"]))),
        ("purity", with_mix(mix.with_column(3, "purity", |r| format!("0.{}", 30 + r)))),
        (
            "covariates",
            with_mix(
                mix.with_column(2, "RIN", |r| format!("7.{r}"))
                    .with_column(5, "PMI", |r| (3 + r % 9).to_string()),
            ),
        ),
    ] {
        let found = outcome(&load([&bulk, &samples, &mix])).unwrap_or_else(|error| panic!("{form}: {error}"));
        assert!(found == expected, "{form}");
    }
}

#[test]
fn one_file_serves_the_roles_that_no_other_has() {
    let [bulk, samples, mix] = clean();
    let expected = outcome(&load([&bulk, &samples, &mix])).unwrap();
    let both = Text(samples.0.iter().zip(&mix.0).map(|(a, b)| [&a[..], &b[1..]].concat()).collect());
    assert!(outcome(&inputs(&[bulk.tsv(), both.tsv()]).unwrap()).unwrap() == expected);

    let labelled = bulk.with_row(1, "group", |c| samples.0[c][1].clone());
    assert_eq!(
        join(&inputs(&[labelled.tsv()]).unwrap(), &unnormalised()).columns[0].levels,
        ["control", "case"]
    );

    let book = |sheets: &[&Text]| {
        let mut book = rust_xlsxwriter::Workbook::new();
        sheets.iter().zip('a'..).for_each(|(text, name)| text.add_to(&mut book, &name.to_string(), (0, 0)));
        book.save_to_buffer().unwrap()
    };
    let (notes, results) = (
        Text::of("column,meaning|age,in years|batch,of the kit"),
        Text::of("gene,logFC,padj|G00001,1.5,0.1|G00002,-2,0.2"),
    );
    let whole = inputs(&[book(&[&notes, &mix, &results, &bulk, &samples])]).unwrap();
    assert!(outcome(&whole).unwrap() == expected);
    assert_eq!(whole.previews()[0].also, [Role::Samples, Role::Proportions]);
    assert_eq!(inputs(&[book(&[&bulk, &notes, &results])]).unwrap().previews()[0].also, []);
    assert_eq!(
        inputs(&[book(&[&bulk, &samples, &mix]), mix.tsv()]).unwrap().previews()[0].also,
        [Role::Samples]
    );
}

#[test]
fn two_columns_that_would_do_are_a_question() {
    let [bulk, samples, mix] = clean();
    let expected = outcome(&load([&bulk, &samples, &mix])).unwrap();
    let (bulk, mix) = (rename_columns(&bulk, shuffled), rename_rows(&mix, shuffled));
    let by_mouse = rename_rows(&samples, shuffled).with_cell(0, 0, "mouse");
    for (sheet, choices) in
        [(numbered(&by_mouse, "ID"), &["ID", "mouse"][..]), (numbered(&samples, ""), &["column 1"])]
    {
        let inputs = load([&bulk, &sheet, &mix]);
        let choices = choices.iter().map(|&choice| choice.to_owned()).collect();
        assert_eq!(
            outcome(&inputs).unwrap_err().question(),
            Some(Question::IdColumn { file: "file1".into(), choices })
        );
    }
    let recipe = DataRecipe { id_columns: vec!["mouse".into()], ..unnormalised() };
    assert!(outcome_with(&load([&bulk, &numbered(&by_mouse, "ID"), &mix]), &recipe).unwrap() == expected);
    assert!(
        outcome(&load([&bulk, &by_mouse.with_column(1, "order", |r| r.to_string()), &mix])).unwrap()
            == expected
    );
}

#[test]
fn names_that_match_nothing_are_paired_by_hand() {
    let [bulk, samples, mix] = clean();
    let expected = outcome(&load([&bulk, &samples, &mix])).unwrap();
    let (bulk, mix) = (rename_columns(&bulk, |c, _| format!("tube{c}")), mix.with_cell(2, 0, "typo"));
    let mut inputs = Inputs::default();
    for (name, text, role) in [
        ("bulk", &bulk, Role::Expression),
        ("sheet", &samples, Role::Samples),
        ("mix", &mix, Role::Proportions),
    ] {
        add(&mut inputs, name, &text.tsv(), FileChoices::with_role(role)).unwrap();
    }
    let mut recipe = unnormalised();
    let mut answer = |question: Option<Question>| {
        let Some(Question::Pairs(Unpaired { names, ids, .. })) = question else { panic!("{question:?}") };
        recipe.paired_samples.extend(names.into_iter().zip(ids));
        recipe.clone()
    };
    let recipe = answer(outcome(&inputs).unwrap_err().question());
    let recipe = answer(join(&inputs, &recipe).questions(&inputs, &recipe).pop());
    assert!(outcome_with(&inputs, &recipe).unwrap() == expected);
}

#[test]
fn a_first_row_is_never_lost_as_a_header() {
    let [bulk, samples, _] = clean();
    let headless = |text: &Text| Text(text.0[1..].to_vec()).tsv();
    assert_mentions(inputs(&[headless(&bulk)]).err().unwrap(), &["no header"]);
    for sheet in [samples.clone(), samples.transposed().keep_rows(|row| row == 1).transposed()] {
        let inputs = inputs(&[bulk.tsv(), headless(&sheet)]).unwrap();
        assert_eq!(Dataset::join(&inputs, &unnormalised(), &Progress::silent()).unwrap().samples.len(), 64);
    }
}

#[test]
fn entrez_ids_beside_symbols_are_not_row_numbers() {
    let bulk = clean()[0].with_column(1, "symbol", |r| format!("SYM{r}")).with_cell(0, 0, "");
    for (step, first) in [(9000, "9000"), (3, "SYM1")] {
        let dataset = join(
            &inputs(&[rename_rows(&bulk, |r, _| (step * r).to_string()).tsv()]).unwrap(),
            &unnormalised(),
        );
        assert_eq!(dataset.expression.gene_name(0), first);
    }
}

#[test]
fn a_samples_counts_are_not_taken_for_gene_ids() {
    let [bulk, samples, proportions] = clean();
    let without_ids = Text(bulk.0.iter().map(|row| row[1..].to_vec()).collect());
    let refusal = Dataset::join(
        &load([&without_ids, &samples, &proportions]),
        &DataRecipe::default(),
        &Progress::silent(),
    );
    assert_mentions(refusal.unwrap_err(), &["its first column is sample", "gene ids"]);
}
