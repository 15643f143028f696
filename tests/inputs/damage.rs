//! Files damaged at random give a result or a message, never a panic.

use cellsift::progress::Progress;
use cellsift::stats::random::{Stream, stream};
use cellsift::study::check::{Severity, findings};
use cellsift::study::dataset::*;
use rand::RngExt;

use crate::support::*;

const PIECES: &str = "\t|,|;| |\"|\"\"|\n|\r|\r\n|#|!|#1.2\n|NA|-|.|0|1|-1|e308|1e999|99999999999|%|é|\u{feff}|\0|gene|\
    sample|total|N_unmapped|__x|1-Mar|!Sample_title|!series_matrix_table_begin\n|#1.3\n9\t9\t1\t2\n|_L001|_EPIC|Run|null|<|>|</c>|<c r=\"XFD1048576\"><v>1</v></c>| t=\"s\"| s=\"9\"|&#10;";

fn damage(bytes: &mut Vec<u8>, random: &mut Stream) {
    let pieces: Vec<&str> = PIECES.split('|').collect();
    for _ in 0..1 << random.random_range(0..4) {
        let reach = if random.random_bool(0.3) { bytes.len().min(150) } else { bytes.len() };
        let start = random.random_range(0..=reach);
        let end = bytes.len().min(start + (1 << random.random_range(0..9)) - 1);
        let piece = pieces[random.random_range(0..pieces.len())].as_bytes();
        match random.random_range(0..12) {
            0 => bytes.truncate(start),
            1 | 2 => _ = bytes.drain(start..end),
            3 => _ = bytes.splice(start..start, bytes[start..end].to_vec()),
            4 => _ = bytes.splice(start..end.min(start + 1), [random.random::<u8>()]),
            5 => {
                let old = bytes.get(start).copied();
                *bytes = bytes
                    .iter()
                    .flat_map(|&byte| if Some(byte) == old { piece.to_vec() } else { vec![byte] })
                    .collect();
            }
            6 | 7 => _ = bytes.splice(start..end, piece.iter().copied()),
            _ => _ = bytes.splice(start..start, piece.iter().copied()),
        }
    }
}

pub struct Fuzzer {
    /// For each of the three files, several ways to write it.
    texts: [Vec<Vec<u8>>; 3],
    workbooks: [Vec<u8>; 3],
}

impl Fuzzer {
    pub fn new() -> Self {
        let [bulk, samples, proportions] = clean();
        let some = |text: &Text| text.keep_rows(|row| row % 4 == 0);
        let bulk = some(&some(&bulk).transposed()).transposed();
        let proportions = some(&proportions.transposed().keep_rows(|row| row < 4).transposed());
        let tables = [bulk, some(&samples), proportions];
        let ways = |text: &Text| {
            let annotated = text.with_column(1, "gene_name", |row| format!("SYM{}", row / 2));
            vec![
                text.tsv(),
                text.quoted().write(",").into_bytes(),
                text.quoted().write(" ").into_bytes(),
                text.write(";").replace('.', ",").into_bytes(),
                text.transposed().tsv(),
                [b"!Sample_title\ta\n# note\n".to_vec(), annotated.tsv()].concat(),
                text.with_column(0, "", |row| row.to_string())
                    .with_column(0, "X", |row| (2 * row).to_string())
                    .tsv(),
                text.long(["gene", "sample", "count"]).tsv(),
                text.map(|row, column, cell| {
                    if row == 0 || column == 0 { format!("#{cell}_L00{}", row % 2) } else { cell.into() }
                })
                .tsv(),
                [b"#1.3\n5\t16\t1\t1\n".to_vec(), annotated.tsv()].concat(),
                [b"!Sample_characteristics_ch1\tgroup: a\n!series_matrix_table_begin\n".to_vec(), text.tsv()]
                    .concat(),
            ]
        };
        let workbook = |text: &Text| {
            let mut book = rust_xlsxwriter::Workbook::new();
            text.add_to(&mut book, "first", (1, 0));
            book.worksheets_mut()[0].merge_range(0, 0, 0, 2, "Title", &Default::default()).unwrap();
            tables[1].add_to(&mut book, "second", (0, 0));
            book.save_to_buffer().unwrap()
        };
        Self { texts: tables.each_ref().map(ways), workbooks: tables.each_ref().map(workbook) }
    }

    fn damaged(&self, file: usize, random: &mut Stream) -> Vec<u8> {
        let mut bytes = self.texts[file][random.random_range(0..self.texts[file].len())].clone();
        match random.random_range(0..16) {
            0 => bytes = gzip(&bytes),
            1 => bytes.clone_from(&self.workbooks[file]),
            2 | 3 => {
                let part = ["sheet1.xml", "sheet1.xml", "sharedStrings.xml", "workbook.xml", "styles.xml"]
                    [random.random_range(0..5)];
                return repack(&self.workbooks[file], |name, bytes| {
                    if name.ends_with(part) {
                        damage(bytes, random)
                    }
                });
            }
            _ => {}
        }
        damage(&mut bytes, random);
        bytes
    }

    /// Whether the study could be prepared.
    pub fn run(&self, case: usize) -> bool {
        let (random, progress) = (&mut stream(1, "damage", case), Progress::silent());
        let (mut inputs, victim) = (Inputs::default(), random.random_range(0..3));
        for (file, role) in [Role::Expression, Role::Samples, Role::Proportions].into_iter().enumerate() {
            let bytes = if file == victim { self.damaged(file, random) } else { self.texts[file][0].clone() };
            let role = if random.random_bool(0.03) {
                Some(Role::Signature)
            } else {
                Some(role).filter(|_| random.random_bool(0.5))
            };
            let before = inputs.previews();
            if add(
                &mut inputs,
                &format!("file{file}"),
                &bytes,
                FileChoices { role, ..FileChoices::default() },
            )
            .is_err()
            {
                assert_eq!(inputs.previews(), before, "case {case}");
            }
        }
        let (recipe, design) = (DataRecipe::default(), design(&["age"]));
        let Ok(dataset) = Dataset::join(&inputs, &recipe, &progress) else { return false };
        let Ok(proportions) = dataset.given_proportions(&inputs, &recipe) else { return false };
        let found = findings(&dataset, proportions.as_ref(), &recipe, &design);
        let prepared = dataset.prepare(proportions.as_ref(), &recipe, &design, &progress);
        assert_eq!(
            found.iter().any(|finding| finding.severity == Severity::Blocks),
            prepared.is_err(),
            "case {case}"
        );
        let Ok(Prepared { studies, .. }) = prepared else { return false };
        let values = studies[0].expression.to_matrix();
        let mut factors = studies[0].expression.depth().iter().chain(studies[0].proportions.values());
        assert!(factors.all(|factor| factor.is_finite()), "case {case}");
        assert!(!values.values().iter().any(|value| value.is_infinite()), "case {case}");
        true
    }
}

#[test]
fn damaged_files_never_panic_and_the_check_agrees_with_preparation() {
    let fuzzer = Fuzzer::new();
    // FUZZ_CASES=100000 looks further.
    let cases = std::env::var("FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap());
    let prepared = (0..cases).filter(|&case| fuzzer.run(case)).count();
    assert!(
        (cases / 10..9 * cases / 10).contains(&prepared),
        "the damage should be neither harmless nor total: {prepared}"
    );
}
