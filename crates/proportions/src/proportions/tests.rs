//! Forms of the authors' packages that no option reaches.

use std::rc::Rc;

use cellsift_input::io::cells::{CellChoices, summarise};
use cellsift_input::io::{DiskFile, Limits, Source};
use cellsift_testing::{Reference, Tolerance, assert_close};

use super::icedt::{Icedt, first_quiet_round};
use super::{EstimatorOptions, Mixtures, music};
use crate::progress::Progress;
use crate::study::{DataKind, Expression};

fn files() -> Reference {
    Reference::simulated("sim-singlecell")
}

#[track_caller]
fn assert_matches(name: &str, actual: &[f64], tolerance: f64) {
    let expected = files().expected(&format!("proportions.{name}")).matrix();
    assert_close(name, actual, expected.values(), Tolerance::Absolute(tolerance));
}

#[test]
fn icedt_with_the_signatures_variances_matches_r() {
    let [bulk, signature, variances] =
        ["bulk.tumour.tsv", "signature.tsv", "signature_variance.tsv"].map(|name| files().table(name));
    let genes = bulk.ids();
    let row = |gene: &String| genes.iter().position(|other| other == gene).unwrap();
    let samples = bulk.matrix().select_rows(&Vec::from_iter(signature.ids().iter().map(row))).transposed();
    let icedt = Icedt::new(&signature.matrix().transposed(), Some(&variances.matrix()));
    let paths =
        Vec::from_iter(samples.iter_rows().map(|sample| icedt.path(sample, f64::NAN, false).unwrap()));
    let fractions = paths.iter().map(|path| &path[first_quiet_round(paths.iter())].fractions);
    let rows =
        fractions.flat_map(|fractions| [&[1.0 - fractions.iter().sum::<f64>()], &fractions[..]].concat());
    // The package starts its variances with the wrong genes' weights, hence the wide tolerance.
    assert_matches("icedt-weighted", &Vec::from_iter(rows), 3e-3);
}

#[test]
fn music_without_weights_and_run_to_the_end_matches_r() {
    let [counts, labels] = ["cells.tsv", "cell_labels.tsv"]
        .map(|name| [Rc::new(DiskFile::new(&files().path(name)).unwrap()) as Rc<dyn Source>]);
    let (published, progress) = (EstimatorOptions::published(), Progress::silent());
    let cells = summarise(&counts, &labels, &CellChoices::default(), &Limits::PAGE, &progress).unwrap();
    let bulk = files().table("bulk.tsv");
    let expression = &Expression::new(bulk.matrix().into(), bulk.ids().into());
    let mixtures = Mixtures {
        expression,
        symbols: None,
        samples: &bulk.header[1..],
        kind: DataKind::Counts,
        purity: None,
    };
    for (name, tolerance, fits) in [("music-unweighted", 0.01, 0), ("music-long", 1e-10, 1001)] {
        let found =
            music::estimate_to(tolerance, fits, &mixtures, &cells, None, &published, &progress).unwrap();
        assert_matches(name, found.proportions.values.values(), 1e-8);
    }
}
