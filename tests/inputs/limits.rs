//! Input past a limit is refused before it fills the memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::rc::Rc;

use cellsift::io::{Limits, MemoryFile};
use cellsift::progress::Progress;
use cellsift::study::Expression;
use cellsift::study::dataset::*;

use crate::support::*;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes each thread's largest allocation.
struct Watchful;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

fn refusal(bytes: Vec<u8>, limits: Limits) -> String {
    // One thread, so that it makes all the allocations.
    crate::common::with_threads(1, || {
        let file = Rc::new(MemoryFile::new("big", bytes));
        let error =
            Inputs::default().add(file, FileChoices::default(), &limits, &Progress::silent()).unwrap_err();
        assert!(LARGEST.get() < 150_000_000, "{error} only after taking {} bytes at once", LARGEST.get());
        error.to_string()
    })
}

#[test]
fn each_limit_is_named_with_the_command_line_if_that_would_cope() {
    let [bulk, _, proportions] = clean();
    let page = Limits::PAGE;
    for (bytes, limits, words) in [
        (bulk.tsv(), Limits { file_size: 1000, ..page }, "larger than 0.001 MB"),
        (gzip(&bulk.tsv()), Limits { unpacked_size: 1000, ..page }, "unpacks"),
        (bulk.xlsx(), Limits { workbook_size: 1000, ..page }, "workbook"),
        (bulk.tsv(), Limits { label_size: 1000, ..page }, "names"),
        (bulk.tsv(), Limits { rows: 79, ..page }, "79 rows"),
        (bulk.tsv(), Limits { columns: 64, ..page }, "64 columns"),
        (bulk.tsv(), Limits { cells: 4000, short_cells: 5000, ..page }, "5,000 values"),
        (bulk.tsv(), Limits { samples: 63, ..page }, "63 samples"),
        (proportions.tsv(), Limits { cell_types: 5, ..page }, "5 cell types"),
        (format!("#1.2\n850000\t1000\n{}", bulk.write("\t")).into(), page, "500,000,000 values"),
    ] {
        assert_mentions(refusal(bytes, limits), &["big", words, "command line"]);
    }
    let beyond_both = refusal(format!("#1.2\n850000\t9000\n{}", bulk.write("\t")).into(), page);
    assert!(!beyond_both.contains("command line"), "{beyond_both}");
}

#[test]
fn a_table_too_large_for_full_numbers_keeps_every_digit_or_is_refused() {
    let table = |scale: f64| {
        let value = |site: usize, sample: usize| match (site * 7919 + sample * 104_729) % 100_003 {
            0..500 => "NA".to_owned(),
            digits => format!("{}", digits as f64 / scale),
        };
        let row =
            |site| (0..40).fold(format!("cg{site}"), |row, sample| row + "\t" + &value(site, sample)) + "\n";
        let header = (0..40).fold("site".to_owned(), |header, sample| format!("{header}\ts{sample}")) + "\n";
        (header + &(0..8000).map(row).collect::<String>()).into_bytes()
    };
    let join = |limits: Limits, recipe: &DataRecipe| {
        let (mut inputs, file) = (Inputs::default(), Rc::new(MemoryFile::new("big", table(1e6))));
        let choices = FileChoices { role: Some(Role::Expression), ..FileChoices::default() };
        inputs.add(file, choices, &limits, &Progress::silent()).unwrap();
        Dataset::join(&inputs, recipe, &Progress::silent())
    };
    let small = Limits { cells: 100_000, ..Limits::PAGE };
    let [full, short] =
        [Limits::PAGE, small].map(|limits| join(limits, &DataRecipe::default()).unwrap().expression);
    assert_eq!(full.source().bytes(), 2.0 * short.source().bytes());
    let text = |expression: &Expression, samples: &[usize]| {
        format!("{:?}", expression.select_samples(samples).to_matrix())
    };
    for samples in [&Vec::from_iter(0..40)[..], &[5, 6, 7], &[39, 2]] {
        assert!(text(&full, samples) == text(&short, samples));
    }

    assert_mentions(refusal(table(700_001.0), small), &["big", "100,000 values", "8 digits", "command line"]);
    let logs = DataRecipe { scale: Some(Scale::MValues), ..DataRecipe::default() };
    assert_mentions(join(small, &logs).unwrap_err().to_string(), &["big", "linear scale", "command line"]);
}

#[test]
fn a_gzip_of_gigabytes_is_refused_in_little_memory() {
    let bomb = |start: &str, unit: &str| {
        let megabyte = gzip(unit.repeat((1 << 20) / unit.len()).as_bytes());
        [gzip(start.as_bytes()), megabyte.repeat(3000)].concat()
    };
    let header = (0..500).fold("gene".to_owned(), |header, sample| format!("{header}\ts{sample}")) + "\n";
    let row = format!("g{}\n", "\t1".repeat(500));
    for (bytes, words) in [
        (bomb("gene\ta\nG1\t", "7"), "a line is longer"),
        (bomb("gene\ta\nG1\t\"", "x\n"), "never closed"),
        (bomb("gene\ta\n", "\n"), "rows"),
        (bomb("gene\ta\tb\ng\t1\t2\n", "g\t1\t2\n"), "rows"),
        (bomb(&header, &row), "values"),
    ] {
        assert_mentions(refusal(bytes, Limits::PAGE), &[words]);
    }
}

#[test]
fn a_workbook_with_a_giant_or_stray_cell_is_refused() {
    let with = |cell: String| {
        repack(&clean()[1].xlsx(), |name, bytes| {
            if name.ends_with("sheet1.xml") {
                *bytes = String::from_utf8_lossy(bytes)
                    .replace("</sheetData>", &format!("<row>{cell}</row></sheetData>"))
                    .into();
            }
        })
    };
    assert_mentions(
        refusal(with(format!("<c r=\"A99\"><v>{}</v></c>", "7".repeat(2_000_000))), Limits::PAGE),
        &["longer than Excel"],
    );
    assert_mentions(refusal(with("<c r=\"A4000000\"><v>1</v></c>".to_owned()), Limits::PAGE), &["damaged"]);
}

#[test]
fn reading_can_be_cancelled() {
    let (progress, file) = (Progress::silent(), Rc::new(MemoryFile::new("bulk", clean()[0].tsv())));
    progress.cancel();
    let result = Inputs::default().add(file, FileChoices::default(), &Limits::PAGE, &progress);
    assert!(matches!(result, Err(DataError::Cancelled(_))));
}
