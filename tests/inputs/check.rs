//! The study check finds what is wrong, and its remedies mend it.

use cellsift::stats::correlation;
use cellsift::study::DesignRecipe;
use cellsift::study::check::*;
use cellsift::study::dataset::*;

use crate::common::{Tolerance, assert_close};
use crate::support::*;

fn check(inputs: &Inputs, recipe: &DataRecipe, design: &DesignRecipe) -> Vec<Finding> {
    let dataset = join(inputs, recipe);
    let proportions =
        dataset.given_proportions(inputs, recipe).unwrap().map(|given| given.edited(recipe).unwrap());
    findings(&dataset, proportions.as_ref(), recipe, design)
}

/// The finding that has `words` offers `flag` first, and after that remedy it is gone and the study can run.
#[track_caller]
fn assert_found(files: [&Text; 3], covariates: &[&str], severity: Severity, words: &str, flag: &str) {
    let (inputs, mut recipe, mut design) =
        (inputs(&files.map(Text::tsv)).unwrap(), unnormalised(), design(covariates));
    let found = check(&inputs, &recipe, &design);
    let finding = found
        .iter()
        .find(|finding| finding.text.contains(words))
        .unwrap_or_else(|| panic!("{words} in {found:#?}"));
    assert_eq!(finding.severity, severity);
    assert_eq!(prepare(&inputs, &recipe, &design).is_err(), severity == Severity::Blocks);
    assert_mentions(finding.remedies[0].flag(), &[flag]);
    finding.remedies[0].apply(&mut recipe, &mut design);
    assert!(check(&inputs, &recipe, &design).iter().all(|finding| !finding.text.contains(words)));
    prepare(&inputs, &recipe, &design).unwrap();
}

#[test]
fn a_sound_study_has_no_findings() {
    let inputs = inputs(&clean().map(|text| text.tsv())).unwrap();
    assert_eq!(check(&inputs, &unnormalised(), &design(&["age", "batch"])), []);
}

#[test]
fn what_blocks_a_study_has_a_remedy_that_unblocks_it() {
    use Severity::Blocks;
    let [bulk, samples, shares] = &clean();
    let logs = bulk.map_numbers(|_, _, count| (count + 0.5).log2());
    assert_found([&logs, samples, shares], &[], Blocks, "look like", "--scale log2");
    let empty = bulk.map_numbers(|_, c, count| if c == 3 { 0.0 } else { count });
    assert_found([&empty, samples, shares], &[], Blocks, "no reads", "--drop-sample S003");
    let shallow = bulk.map_numbers(|r, c, _| ((r + c) % 3) as f64);
    assert_found([&shallow, samples, shares], &[], Blocks, "too few reads", "--no-filter");
    assert_found(
        [bulk, samples, &shares.keep_rows(|row| row != 7)],
        &[],
        Blocks,
        "no cell type proportions",
        "--drop-sample S007",
    );
    let twin = shares.with_column(99, "NK twin", |row| shares.0[row][6].clone());
    assert_found([bulk, samples, &twin], &[], Blocks, "tied", "--merge 'NK+NK twin'");
    let site = samples.with_column(99, "site", |row| samples.0[row][1].clone());
    assert_found([bulk, &site, shares], &["age", "site"], Blocks, "told apart", "without site");
    let lab = samples.with_column(99, "lab", |_| "ours".to_owned());
    assert_found([bulk, &lab, shares], &["lab"], Blocks, "one value", "without lab");
    assert_found(
        [bulk, &samples.with_cell(5, 2, "90+"), shares],
        &["age"],
        Blocks,
        "90+",
        "--drop-sample S005",
    );
}

#[test]
fn few_samples_block_nothing() {
    let [bulk, samples, shares] = &clean();
    let slip = samples.with_cell(5, 1, "contrl");
    assert_found([bulk, &slip, shares], &[], Severity::Warns, "spelt right", "--drop-sample S005");
    let four =
        inputs(&[bulk, &samples.keep_rows(|row| !(3..63).contains(&row)), shares].map(Text::tsv)).unwrap();
    assert_eq!(prepare(&four, &unnormalised(), &design(&[])).unwrap().studies[0].samples.len(), 4);
}

#[test]
fn doubtful_cell_types_are_named() {
    use Severity::Warns;
    let [bulk, samples, shares] = &clean();
    let share = |row: usize, column: usize| shares.0[row][column].parse::<f64>().unwrap();
    let with_b = |b: &dyn Fn(usize) -> f64| {
        shares.map_numbers(|r, c, old| if c == 1 { b(r) } else { old * (1.0 - b(r)) / (1.0 - share(r, 1)) })
    };
    assert_found(
        [bulk, samples, &with_b(&|r| share(r, 1) / 50.0)],
        &[],
        Warns,
        "B makes up only",
        "--merge B+CD4+CD8+NK",
    );
    assert_found(
        [bulk, samples, &with_b(&|r| 0.2 + 0.002 * (r % 5) as f64)],
        &[],
        Warns,
        "B is about 20%",
        "--merge B+CD4+CD8+NK",
    );
    assert_found(
        [bulk, samples, &with_b(&|r| share(r, 1) - 0.15)],
        &[],
        Warns,
        "B is below",
        "--drop-cell-type B",
    );
    assert_found([bulk, samples, &with_b(&|_| 0.0)], &[], Warns, "B is zero", "--drop-cell-type B");
    let echo = shares
        .map_numbers(|r, c, old| if c == 1 { share(r, 2) * (1.0 + 0.01 * (r % 5) as f64) } else { old });
    assert_found([bulk, samples, &echo], &[], Warns, "in step", "--merge B+CD4");
}

#[test]
fn doubtful_designs_are_named() {
    use Severity::Warns;
    let [bulk, samples, shares] = &clean();
    let dose = samples.with_column(99, "dose", |row| {
        (row % 7 + if samples.0[row][1] == "case" { 9 } else { 0 }).to_string()
    });
    assert_found([bulk, &dose, shares], &["dose"], Warns, "dose accounts for", "without dose");
    let donors = samples.with_column(99, "donor_id", |row| format!("D{}", row.div_ceil(2)));
    assert_found([bulk, &donors, shares], &[], Warns, "32 different values", "--subject donor_id");
    assert_found(
        [bulk, &samples.keep_rows(|row| row % 2 == 0), shares],
        &[],
        Warns,
        "only large changes",
        "--merge",
    );
    let plates = samples.with_column(99, "plate", |row| (row % 11).to_string());
    assert_found([bulk, &plates, shares], &["plate"], Warns, "within each cell type", "--merge");
    assert_found(
        [bulk, &samples.with_cell(5, 3, "bb"), shares],
        &["batch"],
        Warns,
        "spelt right",
        "--drop-sample S005",
    );
}

#[test]
fn outlying_samples_are_named() {
    let [bulk, samples, shares] = &clean();
    let changed = |change: &dyn Fn(usize, &str) -> String| {
        bulk.map(|r, c, cell| if r > 0 && c == 9 { change(r, cell) } else { cell.into() })
    };
    for (text, words) in [
        (changed(&|_, cell| (cell.parse::<u32>().unwrap() / 20).to_string()), "of the reads"),
        (changed(&|r, _| bulk.0[81 - r][9].clone()), "unlike the others"),
        (changed(&|r, cell| if r % 3 == 0 { "NA" } else { cell }.into()), "no value for 26 genes"),
    ] {
        assert_found([&text, samples, shares], &[], Severity::Warns, words, "--drop-sample S009");
    }
}

#[test]
fn the_overview_matches_a_direct_computation() {
    let beta = clean()[0].map_numbers(|_, _, count| count / (count + 100.0));
    let dataset = join(&inputs(&[beta.tsv()]).unwrap(), &unnormalised());
    let (overview, values) = (overview(&dataset), dataset.expression.to_matrix());
    let samples = values.transposed();
    assert_close(
        "correlation",
        &[overview.correlations[(3, 7)]],
        &[correlation(samples.row(3), samples.row(7))],
        Tolerance::Relative(1e-10),
    );

    let mut centred = values.to_nalgebra();
    centred.row_iter_mut().for_each(|mut gene| gene.add_scalar_mut(-gene.mean()));
    let exact = centred.svd(false, true);
    let shares: Vec<f64> = exact
        .singular_values
        .iter()
        .map(|value| value * value / exact.singular_values.norm_squared())
        .collect();
    // Power iteration stops once the size of a component has settled, which is ample for a plot.
    assert_close("variance", &overview.explained, &shares[..4], Tolerance::Relative(1e-4));
    let first: Vec<f64> = exact.v_t.unwrap().row(0).iter().copied().collect();
    assert!(correlation(&first, &overview.components[0]).abs() > 0.9999);
}

#[test]
fn in_a_large_study_every_sample_is_placed_among_some_of_them() {
    let value = |gene: usize, sample: usize| {
        let level = if sample == 7 { gene * 37 % 60 } else { gene };
        100 + 20 * level + 300 * (sample % 2) * (gene % 2) + (gene * gene + 13) * (sample + 5) % 709 / 40
    };
    let line = |start: String, cell: &dyn Fn(usize) -> String| {
        (0..700).fold(start, |line, i| line + "\t" + &cell(i)) + "\n"
    };
    let rows = (0..60).map(|gene| line(format!("g{gene}"), &|sample| value(gene, sample).to_string()));
    let text = line("gene".to_owned(), &|sample| format!("s{sample}")) + &rows.collect::<String>();
    let overview = overview(&join(&inputs(&[text.into_bytes()]).unwrap(), &unnormalised()));
    assert_eq!((overview.compared.len(), overview.correlations.rows()), (500, 500));
    assert_eq!(Vec::from_iter((0..700).filter(|&sample| overview.outlying[sample])), [7]);
    let halves = Vec::from_iter((0..700).map(|sample| f64::from(sample % 2)));
    assert!(correlation(&halves, &overview.components[0]).abs() > 0.99);
}
