//! Which file is which, and what adding one does to the others.

use cellsift::study::dataset::*;

use crate::common::Reference;
use crate::support::*;

fn roles(inputs: &Inputs) -> Vec<Option<Role>> {
    inputs.files().iter().map(|file| file.role).collect()
}

#[test]
fn roles_are_found_in_any_order_of_arrival() {
    use Role::*;
    let usual =
        [("bulk", Expression), ("samples", Samples), ("proportions", Proportions), ("signature", Signature)];
    let single_cell =
        [("bulk", Expression), ("cells", Cells), ("cell_labels", CellLabels), ("signature", Signature)];
    for (set, files) in [
        ("sim-counts", usual),
        ("sim-methylation", usual),
        ("sim-scadie", usual),
        ("sim-singlecell", single_cell),
    ] {
        let mut files = files.map(|(name, role)| {
            (Reference::simulated(set).text(&format!("{name}.tsv")).into_bytes(), Some(role))
        });
        for turn in 0..8 {
            if turn == 4 {
                files.reverse()
            } else {
                files.rotate_left(1)
            }
            let (bytes, expected): (Vec<_>, Vec<_>) = files.iter().cloned().unzip();
            assert_eq!(roles(&inputs(&bytes).unwrap()), expected, "{set}");
        }
    }
}

#[test]
fn references_and_gene_sets_are_recognised_and_kept_whole() {
    let mut inputs = Inputs::default();
    for (name, bytes) in [
        ("matrix.mtx.gz", gzip(b"%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 1 5\n")),
        ("b", b"AAACCTGAGAAACCAT-1\nAAACCTGAGAAACCGC-1\n".to_vec()),
        ("f", b"ENSG01\tCD4\tGene Expression\nENSG02\tCD8A\tGene Expression\n".to_vec()),
        ("g", b"T_CELL\thttp://example.org\tCD4\tCD8A\nB_CELL\thttp://example.org\tCD19\n".to_vec()),
    ] {
        add(&mut inputs, name, &bytes, FileChoices::default()).unwrap();
    }
    assert_eq!([Role::Cells, Role::GeneSets].map(|role| inputs.sources(role).len()), [3, 1]);
    add(&mut inputs, "atlas.h5ad", b"\x89HDF\r\n\x1a\n", FileChoices::with_role(Role::Cells)).unwrap();
    assert_eq!(roles(&inputs), [Some(Role::GeneSets), Some(Role::Cells)]);
}

#[test]
fn files_without_a_table_are_named_with_the_way_to_one() {
    for (bytes, words) in [
        (gzip(b"X\n\0\0\0\x03\0\x04"), "write.csv"),
        (gzip(b"RDX3\nX\n"), ".RData"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec(), ".xlsx"),
        (gzip(b"@read1\nACGT\n+\nIIII\n"), "FASTQ"),
        (gzip(b"BAM\x01\0\0"), "featureCounts"),
        (b"IDAT\x03\0\0\0".to_vec(), "minfi"),
        (Vec::new(), "no table"),
    ] {
        assert_mentions(inputs(&[bytes]).err().unwrap(), &["file0", words]);
    }
}

#[test]
fn a_bad_or_stray_file_leaves_the_study_as_it_was() {
    let [bulk, samples, proportions] = clean();
    let mut inputs = inputs(&[bulk.tsv(), samples.tsv(), proportions.tsv()]).unwrap();
    let (before, expected) = (inputs.previews(), outcome(&inputs));
    for bad in [bulk.with_cell(3, 3, "oops"), bulk.with_cell(0, 3, "S001"), samples.clone()] {
        assert!(add(&mut inputs, "file0", &bad.tsv(), FileChoices::with_role(Role::Expression)).is_err());
        assert_eq!(inputs.previews(), before);
    }
    for (name, stray) in [("ranks", "gene,score|G1,2.5|G2,-1"), ("notes", "who,what|me,this|you,that")] {
        add(&mut inputs, name, &Text::of(stray).tsv(), FileChoices::default()).unwrap();
    }
    assert!(outcome(&inputs) == expected);
    assert_notice(&join(&inputs, &unnormalised()).notices, &["Not used", "ranks and notes"]);
}

#[test]
fn a_chosen_role_corrects_a_guess_and_displaces_its_holder() {
    let [bulk, _, proportions] = clean();
    let mut inputs = inputs(&[bulk.tsv(), proportions.tsv()]).unwrap();
    add(&mut inputs, "file1", &proportions.tsv(), FileChoices::with_role(Role::Samples)).unwrap();
    add(&mut inputs, "new", &bulk.tsv(), FileChoices::with_role(Role::Expression)).unwrap();
    assert_eq!(roles(&inputs), [Some(Role::Samples), Some(Role::Expression)]);
    inputs.remove("file1");
    let [preview] = &inputs.previews()[..] else { panic!("one file is left") };
    assert_eq!((preview.guessed, preview.rows, preview.columns), (false, Some(80), Some(64)));
    assert_eq!(preview.cells[1][..2], ["G00001", "122"]);
}

#[test]
fn a_workbook_offers_its_sheets() {
    let mut book = rust_xlsxwriter::Workbook::new();
    clean()
        .iter()
        .zip(["counts", "people", "cells"])
        .for_each(|(text, name)| text.add_to(&mut book, name, (2, 1)));
    let (bytes, mut inputs) = (book.save_to_buffer().unwrap(), Inputs::default());
    let sheet = |name: Option<&str>| FileChoices { sheet: name.map(str::to_owned), ..FileChoices::default() };
    for (file, name) in [("a", None), ("b", Some("people")), ("c", Some("cells"))] {
        add(&mut inputs, file, &bytes, sheet(name)).unwrap();
    }
    assert_eq!(inputs.previews()[0].sheets, ["counts", "people", "cells"]);
    assert!(outcome(&inputs) == outcome(&crate::support::inputs(&clean().map(|text| text.tsv())).unwrap()));
    assert_mentions(add(&mut inputs, "a", &bytes, sheet(Some("genes"))).unwrap_err(), &["genes", "people"]);
}

#[test]
fn a_signature_has_each_gene_once_and_complete() {
    let text = Text::of("gene,B,NK|G1,1,2|G2,NA,3|G1,5,6|G3,7,8");
    for text in [text.transposed(), text] {
        let mut inputs = Inputs::default();
        add(&mut inputs, "signature", &text.tsv(), FileChoices::with_role(Role::Signature)).unwrap();
        let signature = inputs.signature().unwrap().unwrap();
        assert_eq!(
            (signature.rows.join(" "), signature.columns.join(" ")),
            ("G1 G3".to_owned(), "B NK".to_owned())
        );
        assert_eq!(signature.values.values(), [5.0, 6.0, 7.0, 8.0]);
    }
}
